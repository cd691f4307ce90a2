// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/kernel_texts.h"

#include <unistd.h>

#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/synthesize/code.h"

#define CHUNK_SIZE (256 * KIB)

/* BRK #0x100, which fills the memory for BPF programs while it is not in use. */
#define BPF_FILL 0xd4202000

#define BPF_ALIGNMENT 64
#define MAX_BPF_SIZE  MIB

struct text {
	char *name;   /* as perf names it */
	char *symbol; /* a line of kallsyms, if it has only that one; or NULL */
	u64 start, size;
	u8 *bytes;	      /* or NULL */
	u64 time, begin, end; /* since when it may have run, and when it was read */
	struct build_id id;   /* of a module that was loaded during the recording */
};

struct difference {
	u64 address;
	u32 word;
};

struct kernel_texts {
	struct outbox *outbox;
	struct kcore *kcore;
	GPtrArray *known; /* the kernel, and then the modules that are loaded */
	GPtrArray *news;
	GArray *inits;	   /* the ranges of init text that has been copied and may still be there */
	GHashTable *poked; /* by address, when the last poke ended */
	u64 listed;	   /* when the modules were last listed */
	u64 reported;	   /* how many texts have been */
};

static void free_text(void *item)
{
	struct text *text = item;

	g_free(text->name);
	g_free(text->symbol);
	g_free(text->bytes);
	g_free(text);
}

/* The kernel gives only the size of a whole module. The guard page after its text reads as zeros. */
static u64 size_up_to_guard(const u8 *bytes, u64 size)
{
	size_t page = getpagesize();

	for (u64 at = page; at + page <= size; at += page)
		if (!bytes[at] && !memcmp(bytes + at, bytes + at + 1, page - 1))
			return at;
	return size;
}

static struct text *read_text(struct kernel_texts *texts, const char *name, u64 start, u64 size)
{
	struct text *text = g_new0(struct text, 1);

	text->name = g_strdup(name);
	text->start = start;
	text->size = size;
	text->bytes = g_malloc(size);
	text->begin = outbox_now(texts->outbox);
	if (!kcore_read(texts->kcore, start, text->bytes, size))
		g_clear_pointer(&text->bytes, g_free);
	text->end = outbox_now(texts->outbox);
	return text;
}

static struct text *read_module(struct kernel_texts *texts, const char *name, u64 start, u64 size)
{
	struct text *text = read_text(texts, name, start, size);

	if (text->bytes)
		text->size = size_up_to_guard(text->bytes, size);
	return text;
}

static const char *start_of_line(const char *text, const char *at)
{
	while (at > text && at[-1] != '\n')
		at--;
	return at;
}

/* kallsyms gives no sizes. Programs are packed together, with BRK instructions between them. */
static u64 size_of_program(struct kcore *kcore, u64 address)
{
	u32 words[BPF_ALIGNMENT / sizeof(u32)];
	u64 size = 0;

	while (size < MAX_BPF_SIZE && kcore_read(kcore, address + size, words, sizeof(words)))
		for (size_t i = 0; i < G_N_ELEMENTS(words); i++, size += sizeof(u32))
			if (words[i] == BPF_FILL || !words[i])
				return size;
	return size;
}

static void add_symbol(struct kernel_texts *texts, const char *name, u64 address, u64 size,
		       u64 time, bool is_final)
{
	struct text *text =
		read_text(texts, g_str_has_prefix(name, "bpf_") ? "[bpf]" : name, address, size);

	text->time = time;
	text->symbol = g_strdup_printf("%" PRIx64 " t %s\n", address, name);
	if (!is_final || size < sizeof(u32) || (text->bytes && load32(text->bytes) == BPF_FILL))
		g_clear_pointer(&text->bytes, g_free);
	g_ptr_array_add(texts->news, text);
}

/* The lines that have this @ending are "ADDRESS TYPE NAME" before it. kcore has none of their code. */
static void add_listed(struct kernel_texts *texts, const char *kallsyms, const char *ending,
		       bool is_bpf)
{
	for (const char *end = kallsyms; (end = strstr(end, ending)); end++) {
		const char *line = start_of_line(kallsyms, end);
		g_autofree char *text = g_strndup(line, end - line);
		u64 address = g_ascii_strtoull(text, NULL, 16);
		const char *space = strrchr(text, ' ');

		if (space)
			add_symbol(texts, space + 1, address,
				   is_bpf ? size_of_program(texts->kcore, address) :
					    (u64)getpagesize(),
				   0, is_bpf);
	}
}

struct kernel_texts *kernel_texts_new(struct outbox *outbox, struct kcore *kcore,
				      const struct kernel *kernel)
{
	struct kernel_texts *texts = g_new0(struct kernel_texts, 1);
	const struct kernel_range *range;

	texts->outbox = outbox;
	texts->kcore = kcore;
	texts->known = g_ptr_array_new_with_free_func(free_text);
	texts->news = g_ptr_array_new_with_free_func(free_text);
	texts->inits = g_array_new(FALSE, FALSE, sizeof(struct kernel_range));
	texts->poked = g_hash_table_new(NULL, NULL);
	texts->listed = outbox_now(outbox);
	for_each_item(range, kernel->ranges) {
		u64 size = range->end - range->start;

		g_ptr_array_add(texts->known,
				texts->known->len ?
					read_module(texts, range->name, range->start, size) :
					read_text(texts, range->name, range->start, size));
	}
	add_listed(texts, kernel->kallsyms, "\t[bpf]\n", true);
	add_listed(texts, kernel->kallsyms, "\t[__builtin__kprobes]\n", false);
	return texts;
}

void kernel_texts_free(struct kernel_texts *texts)
{
	g_ptr_array_unref(texts->known);
	g_ptr_array_unref(texts->news);
	g_array_unref(texts->inits);
	g_hash_table_unref(texts->poked);
	g_free(texts);
}

void kernel_texts_remove(struct kernel_texts *texts, u64 address, u64 size, u64 time)
{
	struct text none = { .name = g_strdup("[freed]"), .start = address, .size = size };

	none.time = time;
	g_ptr_array_add(texts->news, g_memdup2(&none, sizeof(none)));
}

static bool is_at(const struct text *text, const struct kernel_range *range)
{
	return text->start == range->start && g_str_equal(text->name, range->name);
}

static bool is_listed(const struct text *text, const GArray *ranges)
{
	const struct kernel_range *range;

	for_each_item(range, ranges)
		if (is_at(text, range))
			return true;
	return false;
}

static guint index_of(const struct kernel_texts *texts, const struct kernel_range *range)
{
	guint index = 1;

	while (index < texts->known->len && !is_at(texts->known->pdata[index], range))
		index++;
	return index;
}

static bool same_bytes(const struct text *a, const struct text *b)
{
	return a->bytes && b->bytes && a->size == b->size && !memcmp(a->bytes, b->bytes, a->size);
}

/* This is freed as soon as the module is live, so the copy is good only if it was not by the end. */
static void add_init_text(struct kernel_texts *texts, const struct kernel_range *range, u64 time)
{
	g_autofree char *name = g_strndup(range->name + 1, strlen(range->name) - 2);
	g_autofree char *address = host_text("/sys/module/%s/sections/.init.text", name);
	s64 size = host_number(0, "/sys/module/%s/initsize", name);
	struct kernel_range init = *range;
	g_autofree char *state = NULL;
	struct text *text;

	if (!address)
		return;
	text = read_module(texts, range->name, g_ascii_strtoull(address, NULL, 16),
			   MAX(size, getpagesize()));
	text->time = time;
	state = host_text("/sys/module/%s/initstate", name);
	if (g_strcmp0(state, "coming") != 0)
		g_clear_pointer(&text->bytes, g_free);
	init.start = text->start;
	init.end = text->start + text->size;
	g_array_append_val(texts->inits, init);
	g_ptr_array_add(texts->news, text);
}

static bool is_loading(const char *name, const GArray *ranges)
{
	const struct kernel_range *range;

	for_each_item(range, ranges)
		if (range->loading && g_str_equal(range->name, name))
			return true;
	return false;
}

/* The next module's init text is likely to take the same place, and may be gone before it is read. */
static void remove_init_texts(struct kernel_texts *texts, const GArray *ranges, u64 time)
{
	for (guint i = texts->inits->len; i--;) {
		const struct kernel_range *init =
			&g_array_index(texts->inits, struct kernel_range, i);

		if (is_loading(init->name, ranges))
			continue;
		kernel_texts_remove(texts, init->start, init->end - init->start, time);
		g_array_remove_index(texts->inits, i);
	}
}

/* One that is loading may have been unloaded, rebuilt and put in the same place since the last list. */
static void add_module(struct kernel_texts *texts, const struct kernel_range *range, u64 time)
{
	guint index = index_of(texts, range);
	struct text *text, *news;

	if (index < texts->known->len && !range->loading)
		return;
	add_init_text(texts, range, time);
	text = read_module(texts, range->name, range->start, range->end - range->start);
	text->time = time;
	text->id = module_build_id(range->name);
	if (index < texts->known->len) {
		if (same_bytes(text, texts->known->pdata[index])) {
			free_text(text);
			return;
		}
		g_ptr_array_remove_index(texts->known, index);
	}
	news = g_memdup2(text, sizeof(*text));
	news->name = g_strdup(text->name);
	news->bytes = g_memdup2(text->bytes, text->size);
	g_ptr_array_add(texts->known, text);
	g_ptr_array_add(texts->news, news);
}

static void list_modules(struct kernel_texts *texts, u64 time, bool with_loading)
{
	u64 now = outbox_now(texts->outbox);
	g_autoptr(GArray) ranges = kernel_modules();
	const struct kernel_range *range;

	remove_init_texts(texts, ranges, with_loading ? time : outbox_now(texts->outbox));
	for (guint i = texts->known->len; --i;)
		if (!is_listed(texts->known->pdata[i], ranges))
			g_ptr_array_remove_index(texts->known, i);
	for_each_item(range, ranges)
		if (with_loading || !range->loading)
			add_module(texts, range, time);
	texts->listed = now;
}

void kernel_texts_find_modules(struct kernel_texts *texts, u64 time)
{
	list_modules(texts, time, true);
}

/* A trampoline is announced before it is written, and the slots of kprobes are written ever anew. */
void kernel_texts_add_symbol(struct kernel_texts *texts, const char *name, u64 address, u64 size,
			     u64 time)
{
	add_symbol(texts, name, address, size, time, g_str_has_prefix(name, "bpf_prog_"));
}

/* Whether other text had taken its place by the time that it was read. */
static bool was_replaced(const GPtrArray *news, const struct text *text)
{
	for (guint i = 0; i < news->len; i++) {
		const struct text *other = news->pdata[i];

		if (other->symbol && other->time > text->time && other->time < text->end &&
		    other->start < text->start + text->size &&
		    text->start < other->start + other->size)
			return true;
	}
	return false;
}

static void report_line(struct kernel_texts *texts, struct code_body body, const char *line,
			size_t size)
{
	body.kind = CODE_KERNEL_SYMBOLS;
	body.size = MIN(size, CODE_PART_SIZE);
	outbox_add(texts->outbox, &body, line, body.size);
}

static void report_id(struct kernel_texts *texts, struct code_body body, const struct build_id *id)
{
	body.kind = CODE_KERNEL_ID;
	body.size = id->size;
	outbox_add(texts->outbox, &body, id->bytes, id->size);
}

/* The lines of one module follow each other, and each ends with its name. */
static void report_symbols(struct kernel_texts *texts, const struct code_body *body,
			   const struct text *text, const char *kallsyms)
{
	g_autofree char *ending = g_strdup_printf("\t%s\n", text->name);
	g_autoptr(GString) lines = g_string_new(NULL);

	for (const char *end = kallsyms; (end = strstr(end, ending));) {
		const char *line = start_of_line(kallsyms, end);

		end += strlen(ending);
		if (g_ascii_strtoull(line, NULL, 16) - text->start >= text->size)
			continue;
		if (lines->len + (end - line) > CODE_PART_SIZE) {
			report_line(texts, *body, lines->str, lines->len);
			g_string_truncate(lines, 0);
		}
		g_string_append_len(lines, line, end - line);
	}
	if (lines->len)
		report_line(texts, *body, lines->str, lines->len);
}

static void report_text(struct kernel_texts *texts, const GPtrArray *news, const struct text *text,
			char **kallsyms)
{
	struct code_body body = {
		.kind = CODE_KERNEL_MAP,
		.time = text->time,
		.begin = text->begin,
		.end = text->end,
		.address = text->start,
		.size = text->size,
		.value = ++texts->reported,
	};

	outbox_add(texts->outbox, &body, text->name, strlen(text->name) + 1);
	if (!text->bytes || was_replaced(news, text))
		return;
	body.kind = CODE_KERNEL_BYTES;
	outbox_add_parts(texts->outbox, &body, text->bytes);
	if (text->id.size)
		report_id(texts, body, &text->id);
	if (text->symbol)
		report_line(texts, body, text->symbol, strlen(text->symbol));
	else if (*kallsyms || g_file_get_contents("/proc/kallsyms", kallsyms, NULL, NULL))
		report_symbols(texts, &body, text, *kallsyms);
}

GPtrArray *kernel_texts_take_news(struct kernel_texts *texts)
{
	GPtrArray *news;

	list_modules(texts, texts->listed, false);
	news = texts->news;
	texts->news = g_ptr_array_new_with_free_func(free_text);
	return news;
}

void kernel_texts_report(struct kernel_texts *texts, const GPtrArray *news)
{
	g_autofree char *kallsyms = NULL;

	for (guint i = 0; i < news->len; i++)
		report_text(texts, news, news->pdata[i], &kallsyms);
}

static void report_word(struct kernel_texts *texts, u64 address, u32 word, u64 begin, u64 end)
{
	struct code_body body = {
		.kind = CODE_POKE,
		.time = begin,
		.begin = begin,
		.end = end,
		.address = address,
		.size = sizeof(word),
	};

	outbox_add(texts->outbox, &body, &word, sizeof(word));
}

/* The capture's kcore is copied after tracing has begun, and may have the new word already. */
void kernel_texts_poke(struct kernel_texts *texts, u64 address, u32 word, u64 begin, u64 end)
{
	bool first =
		g_hash_table_insert(texts->poked, GSIZE_TO_POINTER(address), GSIZE_TO_POINTER(end));

	for (guint i = 0; i < texts->known->len; i++) {
		struct text *text = texts->known->pdata[i];
		u64 into = address - text->start;

		if (!text->bytes || end < text->begin || into >= text->size ||
		    text->size - into < sizeof(word))
			continue;
		if (first && begin >= text->end)
			report_word(texts, address, load32(text->bytes + into), text->end,
				    text->end);
		memcpy(text->bytes + into, &word, sizeof(word));
	}
	report_word(texts, address, word, begin, end);
}

static void compare_chunk(GArray *differences, u64 address, const u8 *old, const u8 *new,
			  size_t size)
{
	if (!memcmp(old, new, size))
		return;
	for (size_t at = 0; at + sizeof(u32) <= size; at += sizeof(u32)) {
		struct difference difference = { address + at, load32(new + at) };

		if (difference.word != load32(old + at))
			g_array_append_val(differences, difference);
	}
}

GArray *kernel_texts_compare(struct kernel_texts *texts)
{
	GArray *differences = g_array_new(FALSE, FALSE, sizeof(struct difference));
	g_autofree u8 *chunk = g_malloc(CHUNK_SIZE);

	for (guint i = 0; i < texts->known->len; i++) {
		const struct text *text = texts->known->pdata[i];

		for (u64 at = 0; text->bytes && at < text->size; at += CHUNK_SIZE) {
			size_t size = MIN(text->size - at, CHUNK_SIZE);

			if (kcore_read(texts->kcore, text->start + at, chunk, size))
				compare_chunk(differences, text->start + at, text->bytes + at,
					      chunk, size);
		}
	}
	return differences;
}

void kernel_texts_reconcile(struct kernel_texts *texts, const GArray *differences, u64 since,
			    u64 begin)
{
	u64 now = outbox_now(texts->outbox);
	const struct difference *difference;

	for_each_item(difference, differences) {
		u64 poked = GPOINTER_TO_SIZE(
			g_hash_table_lookup(texts->poked, GSIZE_TO_POINTER(difference->address)));

		if (poked < begin)
			kernel_texts_poke(texts, difference->address, difference->word,
					  MAX(since, poked), now);
	}
}
