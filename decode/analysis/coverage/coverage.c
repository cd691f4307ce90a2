// SPDX-License-Identifier: GPL-2.0
/*
 * A line's count is that of its hottest instruction, summed over the copies that the compiler made of
 * its function.
 *
 * A function is said to have run only if its own code did. The compiler moves an inlined copy's
 * instructions out of it and shares them with others, so that those prove nothing. Nor does code that
 * it has given to several functions because they were the same.
 */
#include "decode/analysis/coverage/coverage.h"

#include "decode/analysis/counts/address_counts.h"
#include "decode/base/a64.h"
#include "decode/image/lines.h"

struct line_part {
	unsigned int line;
	const struct scope *scope;
	u64 count;
};

struct file {
	struct covered_file covered;
	GArray *parts;
};

struct reading {
	const struct binary_profile *profile;
	struct trbe_image *image;
	struct lines *lines;
	GArray *levels;
	struct trbe_coverage *coverage;
	GHashTable *by_spelling, *by_path; /* the files */
	GArray *functions;		   /* of struct function */
	GHashTable *inlined;		   /* the functions of which an inlined instruction ran */
};

struct function {
	u64 entry;
	const struct scope *scope;
};

static void free_file(void *item)
{
	struct file *file = item;

	g_array_unref(file->covered.lines);
	g_array_unref(file->covered.functions);
	g_array_unref(file->covered.branches);
	g_array_unref(file->parts);
	g_free(file);
}

/* Units reach one header by different ways, such as "a/../x.h" and "b/../x.h". */
static struct file *file_named(struct reading *reading, const char *spelling)
{
	struct file *file = g_hash_table_lookup(reading->by_spelling, spelling);
	g_autofree char *whole = file ? NULL : g_canonicalize_filename(spelling, "/");
	const char *path;

	if (file)
		return file;
	path = g_string_chunk_insert_const(reading->coverage->strings,
					   *spelling == '/'		    ? whole :
					   g_str_has_prefix(spelling, "..") ? spelling :
									      whole + 1);
	file = g_hash_table_lookup(reading->by_path, path);
	if (!file) {
		file = g_new(struct file, 1);
		file->covered = (struct covered_file){
			.public.file = path,
			.lines = g_array_new(FALSE, FALSE, sizeof(struct covered_line)),
			.functions = g_array_new(FALSE, FALSE, sizeof(struct covered_function)),
			.branches = g_array_new(FALSE, FALSE, sizeof(struct covered_branch)),
		};
		file->parts = g_array_new(FALSE, FALSE, sizeof(struct line_part));
		g_ptr_array_add(reading->coverage->files, file);
		g_hash_table_insert(reading->by_path, (void *)path, file);
	}
	g_hash_table_insert(reading->by_spelling, (void *)spelling, file);
	return file;
}

static u64 times_taken(const GArray *branches, u64 address)
{
	const struct flow_count *all = (void *)branches->data;
	u64 taken = 0;

	for (size_t i = count_while(n, branches->len, all[n].from < address);
	     i < branches->len && all[i].from == address; i++)
		taken += all[i].count;
	return taken;
}

/* Returns whether the row is only the padding after a function, or before a loop. */
static bool add_branches(struct reading *reading, struct file *file, unsigned int line, u64 start,
			 u64 end)
{
	size_t size = 0;
	const u8 *code =
		reading->profile->target->a64 ? image_code(reading->image, start, &size) : NULL;
	bool padding = code;

	for (u64 at = 0; at + A64_SIZE <= MIN(size, end - start); at += A64_SIZE) {
		struct covered_branch branch = { .line = line, .address = start + at };

		padding &= load32(code + at) == A64_NOP;
		if (a64_decode(load32(code + at), branch.address).kind != TRBE_BRANCH_CONDITIONAL)
			continue;
		branch.count = levels_at(reading->levels, branch.address);
		branch.taken =
			MIN(times_taken(reading->profile->branches, branch.address), branch.count);
		g_array_append_val(file->covered.branches, branch);
	}
	return padding;
}

static void add_row(void *context, u64 start, u64 end, const struct trbe_source *source)
{
	struct reading *reading = context;
	struct line_part part = { source->line,
				  lines_find_scope(reading->lines, start, &(u64){ end }),
				  levels_peak(reading->levels, start, end) };
	struct file *file;

	if (!target_holds(reading->profile->target, start, start))
		return;
	file = file_named(reading, source->file);
	if (add_branches(reading, file, source->line, start, end) && !part.count)
		return;
	g_array_append_val(file->parts, part);
}

static void add_function(void *context, const struct scope *scope, u64 entry)
{
	struct reading *reading = context;
	struct function function = { entry, scope };

	if (scope->declaration.file && scope->declaration.line &&
	    target_holds(reading->profile->target, entry, entry))
		g_array_append_val(reading->functions, function);
}

static void note_inlined(struct reading *reading)
{
	const struct flow_count *range;

	for_each_item(range, reading->profile->ranges) {
		for (u64 at = range->from, end; at <= range->to; at = end) {
			end = range->to + 1;
			for (const struct trbe_inline *copy = inline_at(reading->image, at, &end);
			     copy; copy = copy->outer)
				g_hash_table_add(reading->inlined, (void *)copy->function);
		}
	}
}

/* A function that was running when the trace began has no entry, but it ran. */
static u64 calls_of(const struct reading *reading, u64 entry)
{
	const struct trbe_symbol *symbol = symbol_at(reading->image, entry);

	return levels_at(reading->levels, entry) ?:
		       symbol && levels_peak(reading->levels, symbol->start, symbol->end);
}

static bool is_same_function(const struct scope *a, const struct scope *b)
{
	return a->declaration.line == b->declaration.line &&
	       a->declaration.file == b->declaration.file;
}

static void place_functions(struct reading *reading)
{
	const struct function *all;

	g_array_sort(reading->functions, compare_u64);
	all = (void *)reading->functions->data;
	for (guint first = 0, end; first < reading->functions->len; first = end) {
		u64 count = calls_of(reading, all[first].entry);
		bool shared = false;

		for (end = first;
		     end < reading->functions->len && all[end].entry == all[first].entry; end++)
			shared |= !is_same_function(all[first].scope, all[end].scope);
		for (guint i = first; i < (shared ? end : first + 1); i++) {
			const struct scope *scope = all[i].scope;
			const struct trbe_symbol *symbol = scope->public.function;
			struct covered_function function = {
				.name = g_string_chunk_insert_const(reading->coverage->strings,
								    symbol->linkage_name),
				.line = scope->declaration.line,
				.count = shared ? 0 : count,
				.undecided = (shared && count) ||
					     g_hash_table_contains(reading->inlined, symbol),
			};

			g_array_append_val(
				file_named(reading, scope->declaration.file)->covered.functions,
				function);
		}
	}
}

static int compare_parts(const void *left, const void *right)
{
	const struct line_part *a = left, *b = right;

	return compare(a->line, b->line)				 ?:
		       compare((uintptr_t)a->scope, (uintptr_t)b->scope) ?:
		       compare(b->count, a->count);
}

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct covered_function *)left)->name,
		      ((const struct covered_function *)right)->name);
}

static int compare_functions(const void *left, const void *right)
{
	return compare(((const struct covered_function *)left)->line,
		       ((const struct covered_function *)right)->line);
}

static int compare_branches(const void *left, const void *right)
{
	const struct covered_branch *a = left, *b = right;

	return compare(a->line, b->line) ?: compare(a->address, b->address);
}

static int compare_files(const void *left, const void *right)
{
	const struct covered_file *const *a = left, *const *b = right;

	return strcmp((*a)->public.file, (*b)->public.file);
}

static void sum_lines(struct file *file)
{
	const struct line_part *part, *before = NULL;
	GArray *lines = file->covered.lines;

	g_array_sort(file->parts, compare_parts);
	for_each_item(part, file->parts) {
		if (!before || before->line != part->line)
			g_array_append_vals(lines,
					    &(struct covered_line){ part->line, part->count }, 1);
		else if (before->scope != part->scope)
			g_array_index(lines, struct covered_line, lines->len - 1).count +=
				part->count;
		before = part;
	}
	g_array_set_size(file->parts, 0);
}

/* A function in a header has a copy in each unit that uses it, and the compiler makes more. */
static void sum_functions(GArray *functions)
{
	struct covered_function *function, *last = NULL;
	guint kept = 0;

	g_array_sort(functions, compare_names);
	for_each_item(function, functions) {
		if (last && !compare_names(last, function)) {
			last->count += function->count;
			last->undecided |= function->undecided;
		} else {
			last = &g_array_index(functions, struct covered_function, kept++);
			*last = *function;
		}
		last->undecided &= !last->count;
	}
	g_array_sort(g_array_set_size(functions, kept), compare_functions);
}

static void add_ratio(struct trbe_ratio *own, struct trbe_ratio *total, bool hit)
{
	own->found++;
	total->found++;
	own->hit += hit;
	total->hit += hit;
}

static void finish_file(struct file *file, struct trbe_covered *totals)
{
	struct trbe_covered *own = &file->covered.public;
	const struct covered_function *function;
	const struct covered_branch *branch;
	const struct covered_line *line;

	sum_lines(file);
	sum_functions(file->covered.functions);
	g_array_sort(file->covered.branches, compare_branches);
	for_each_item(line, file->covered.lines)
		add_ratio(&own->lines, &totals->lines, line->count);
	for_each_item(function, file->covered.functions) {
		own->undecided += function->undecided;
		if (!function->undecided)
			add_ratio(&own->functions, &totals->functions, function->count);
	}
	for_each_item(branch, file->covered.branches) {
		add_ratio(&own->branches, &totals->branches, branch->taken);
		add_ratio(&own->branches, &totals->branches, branch->count - branch->taken);
	}
	totals->undecided += own->undecided;
}

struct trbe_coverage *coverage_new(const struct binary_profile *profile)
{
	static const struct line_visitor visitor = { add_row, add_function };
	g_autoptr(GHashTable) by_spelling = g_hash_table_new(NULL, NULL),
			      by_path = g_hash_table_new(NULL, NULL),
			      inlined = g_hash_table_new(NULL, NULL);
	g_autoptr(GArray) levels = levels_new(),
			  functions = g_array_new(FALSE, FALSE, sizeof(struct function));
	struct trbe_coverage *coverage = g_new0(struct trbe_coverage, 1);
	struct trbe_image *image = profile->target->image;
	struct reading reading = { profile,	image,	 lines_of(image), levels, coverage,
				   by_spelling, by_path, functions,	  inlined };
	const struct flow_count *range;

	coverage->files = g_ptr_array_new_with_free_func(free_file);
	coverage->strings = g_string_chunk_new(4096);
	for_each_item(range, profile->ranges)
		levels_add(levels, range->from, range->to + 1, range->count);
	levels_finish(levels);

	lines_visit(reading.lines, &visitor, &reading);
	note_inlined(&reading);
	place_functions(&reading);
	g_ptr_array_sort(coverage->files, compare_files);
	for (guint i = 0; i < coverage->files->len; i++)
		finish_file(coverage->files->pdata[i], &coverage->totals);
	return coverage;
}

const struct trbe_covered *trbe_coverage_totals(const struct trbe_coverage *coverage)
{
	return &coverage->totals;
}

const struct trbe_covered *trbe_coverage_file(const struct trbe_coverage *coverage, size_t index)
{
	return index < coverage->files->len ? coverage->files->pdata[index] : NULL;
}

uint64_t trbe_coverage_gaps(const struct trbe_coverage *coverage)
{
	return coverage->gaps;
}

void trbe_coverage_free(struct trbe_coverage *coverage)
{
	if (!coverage)
		return;
	g_ptr_array_unref(coverage->files);
	g_string_chunk_free(coverage->strings);
	g_free(coverage);
}
