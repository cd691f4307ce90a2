// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/diff/diff.h"

#include "decode/base/function_name.h"

bool is_same_image(const struct trbe_image *a, const struct trbe_image *b)
{
	if (!a || !b)
		return a == b;
	if (a->build_id.size || b->build_id.size)
		return same_build_id(&a->build_id, &b->build_id);
	if (a->checksum && b->checksum)
		return a->checksum == b->checksum;
	return a->bytes && b->bytes &&
	       (a->kind == IMAGE_JIT ? b->kind == IMAGE_JIT : g_bytes_equal(a->bytes, b->bytes));
}

int check_has_trace(struct trbe_counts *counts, const char *job, struct trbe_error *err)
{
	const struct trbe_capture *capture = trbe_counts_capture(counts);

	if (!capture->stream && capture->recording->aux_buffers->len)
		return 0;
	return set_error(
		err, -EINVAL,
		"%s: this has only counts, and %s needs the order of the trace; give a capture",
		capture->recording->name, job);
}

/* One file name, and a binary of each side that has it. */
struct namesakes {
	const struct trbe_image *images[NR_SIDES];
};

static struct namesakes *namesakes_of(GHashTable *files, const struct trbe_image *image)
{
	g_autofree char *name = g_path_get_basename(image->name);
	struct namesakes *namesakes = g_hash_table_lookup(files, name);

	if (!namesakes) {
		namesakes = g_new0(struct namesakes, 1);
		g_hash_table_insert(files, g_steal_pointer(&name), namesakes);
	}
	return namesakes;
}

static const char *stem(struct trbe_diff *diff, const char *name)
{
	g_autofree char *text = name_without_copy(name);

	return g_string_chunk_insert_const(diff->names, text);
}

/* A part that was split off a function is entered from that, and is no call of it. */
static bool is_part(const struct trbe_symbol *symbol)
{
	return symbol && (strstr(symbol->name, ".cold") || strstr(symbol->name, ".part."));
}

static void add_function(struct trbe_diff *diff, GHashTable *changes, const struct namesakes *file,
			 enum side side, const struct trbe_function *function)
{
	const struct trbe_symbol *symbol = function->symbol;
	bool on_both_sides = file->images[BEFORE] && file->images[AFTER];
	struct trbe_change like = { .address = TRBE_NO_ADDRESS }, *change;
	char *key;

	if (symbol && symbol->linkage_name) {
		like.name = stem(diff, symbol->name);
		like.short_name = stem(diff, symbol->short_name);
	} else if (symbol && is_same_image(file->images[BEFORE], file->images[AFTER])) {
		like.address = symbol->start;
	}
	key = g_strdup_printf("%p %p %" PRIx64, on_both_sides ? (void *)file : NULL,
			      (void *)like.name, like.address);
	change = g_hash_table_lookup(changes, key);
	if (!change) {
		change = g_memdup2(&like, sizeof(like));
		g_ptr_array_add(diff->changes, change);
	}
	g_hash_table_insert(changes, key, change);
	if (!change->instructions[side])
		change->image = function->image;
	change->instructions[side] += function->instructions;
	change->entries[side] += is_part(symbol) ? 0 : function->entries;
}

static int compare_changes(const void *left, const void *right)
{
	const struct trbe_change *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(distance(b->instructions[BEFORE], b->instructions[AFTER]), distance(a->instructions[BEFORE], a->instructions[AFTER])) ?:
		       compare(b->instructions[AFTER], a->instructions[AFTER]);
}

struct trbe_diff *trbe_diff_counts(struct trbe_counts *before, struct trbe_counts *after)
{
	g_autoptr(GHashTable) files =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	g_autoptr(GHashTable) changes =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	struct trbe_diff *diff = g_new(struct trbe_diff, 1);
	const struct trbe_function *function;

	*diff = (struct trbe_diff){ { before, after },
				    g_ptr_array_new_with_free_func(g_free),
				    g_string_chunk_new(4096) };
	for (int side = 0; side < NR_SIDES; side++)
		for (size_t i = 0; (function = trbe_counts_function(diff->counts[side], i)); i++)
			namesakes_of(files, function->image)->images[side] = function->image;
	for (int side = 0; side < NR_SIDES; side++)
		for (size_t i = 0; (function = trbe_counts_function(diff->counts[side], i)); i++)
			add_function(diff, changes, namesakes_of(files, function->image), side,
				     function);
	g_ptr_array_sort(diff->changes, compare_changes);
	return diff;
}

const struct trbe_change *trbe_diff_function(const struct trbe_diff *diff, size_t index)
{
	return index < diff->changes->len ? diff->changes->pdata[index] : NULL;
}

void trbe_diff_free(struct trbe_diff *diff)
{
	if (!diff)
		return;
	g_ptr_array_unref(diff->changes);
	g_string_chunk_free(diff->names);
	g_free(diff);
}
