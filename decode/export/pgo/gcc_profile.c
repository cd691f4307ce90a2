// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/gcc_profile.h"

#include "decode/analysis/profile/source_profile.h"

#define MAGIC	0x67636461
#define VERSION 2

#define TAG_NAMES     0xaa000000
#define TAG_FUNCTIONS 0xac000000
#define TAG_MODULES   0xae000000

#define INDIRECT_CALL_HISTOGRAM 7

/* GCC holds a count in 61 bits, adds many up, and multiplies them by probabilities. */
#define MAX_COUNT (1ULL << 48)

struct writer {
	GByteArray *names, *functions;
	GHashTable *numbers; /* by name */
};

static void put_word(GByteArray *out, u32 word)
{
	word = GUINT32_TO_LE(word);
	g_byte_array_append(out, (const u8 *)&word, sizeof(word));
}

static void put_counter(GByteArray *out, u64 count)
{
	count = MIN(count, MAX_COUNT);
	put_word(out, count);
	put_word(out, count >> 32);
}

/* Since GCC 12 a string's length is in bytes. AutoFDO 0.19 gives it in words, and GCC crashes. */
static u32 number_of(struct writer *writer, const char *name)
{
	void *number;

	if (!g_hash_table_lookup_extended(writer->numbers, name, NULL, &number)) {
		number = GUINT_TO_POINTER(g_hash_table_size(writer->numbers));
		g_hash_table_insert(writer->numbers, (void *)name, number);
		put_word(writer->names, strlen(name) + 1);
		g_byte_array_append(writer->names, (const u8 *)name, strlen(name) + 1);
	}
	return GPOINTER_TO_UINT(number);
}

static void put_line(struct writer *writer, const struct source_line *line)
{
	GByteArray *out = writer->functions;
	const struct source_callee *callee;

	put_word(out, (u32)line->position.line << 16);
	put_word(out, line->callees->len);
	put_counter(out, line->count);
	for_each_item(callee, line->callees) {
		put_word(out, INDIRECT_CALL_HISTOGRAM);
		put_counter(out, number_of(writer, callee->name));
		put_counter(out, callee->count);
	}
}

static void put_function(struct writer *writer, const struct source_function *function)
{
	const struct source_function *inlined;
	GByteArray *out = writer->functions;
	const struct source_line *line;

	put_word(out, number_of(writer, function->name));
	put_word(out, g_tree_nnodes(function->lines));
	put_word(out, g_tree_nnodes(function->inlined));
	for_each_in_tree(line, function->lines)
		put_line(writer, line);
	for_each_in_tree(inlined, function->inlined) {
		put_word(out, (u32)inlined->position.line << 16);
		put_function(writer, inlined);
	}
}

static void put_section(GByteArray *out, u32 tag, u32 items, const u8 *bytes, size_t size)
{
	put_word(out, tag);
	put_word(out, sizeof(items) + size);
	put_word(out, items);
	g_byte_array_append(out, bytes, size);
}

/* These releases look a count up by its line alone. */
static struct discriminator ignore(u32 discriminator G_GNUC_UNUSED)
{
	return (struct discriminator){ .factor = 1 };
}

GBytes *gcc_profile_new(const struct binary_profile *profile)
{
	g_autoptr(source_function_t) all =
		source_profile_new(profile, &(struct source_rules){ .split = ignore });
	g_autoptr(GHashTable) numbers = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GByteArray) functions = g_byte_array_new();
	g_autoptr(GByteArray) names = g_byte_array_new();
	struct writer writer = { names, functions, numbers };
	const struct source_function *function;
	GByteArray *out = g_byte_array_new();

	/* GCC takes the number 0 for no name at all. */
	number_of(&writer, "<unknown>");
	for_each_in_tree(function, all->inlined) {
		put_counter(functions, function->entries);
		put_function(&writer, function);
	}

	put_word(out, MAGIC);
	put_word(out, VERSION);
	put_word(out, 0);
	put_section(out, TAG_NAMES, g_hash_table_size(numbers), names->data, names->len);
	put_section(out, TAG_FUNCTIONS, g_tree_nnodes(all->inlined), functions->data,
		    functions->len);
	put_section(out, TAG_MODULES, 0, NULL, 0);
	return g_byte_array_free_to_bytes(out);
}

/* The counts of an instrumented program have the same magic, but GCC's release for a version. */
bool is_gcc_profile(GBytes *start)
{
	size_t size;
	const u8 *data = g_bytes_get_data(start, &size);

	return size >= 4 * sizeof(u32) && load32(data) == MAGIC &&
	       load32(data + 3 * sizeof(u32)) == TAG_NAMES;
}
