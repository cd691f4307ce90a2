// SPDX-License-Identifier: GPL-2.0
/* The public annotation: finds the functions that a user's names stand for. */
#include "decode/analysis/annotate/function.h"
#include "decode/analysis/counts/counter.h"
#include "decode/base/function_name.h"
#include "decode/image/find.h"
#include "decode/image/lines.h"
#include "decode/image/symbol_range.h"

struct trbe_annotation {
	struct annotator annotator;
	struct trbe_counts *counts;
	GPtrArray *functions;
};

static void add(struct trbe_annotation *annotation, struct trbe_image *image,
		const struct trbe_symbol *symbol, const struct trbe_symbol *inlined)
{
	for (guint i = 0; i < annotation->functions->len; i++) {
		const struct trbe_annotated *known = annotation->functions->pdata[i];

		if (known->symbol == symbol && known->inlined == inlined)
			return;
	}
	g_ptr_array_add(annotation->functions,
			(void *)annotate_function(&annotation->annotator, image, symbol, inlined));
}

static bool add_functions(struct trbe_annotation *annotation, const char *name)
{
	const struct trbe_function *function;
	bool found = false;

	for (size_t i = 0; (function = trbe_counts_function(annotation->counts, i)); i++) {
		const struct trbe_symbol *symbol = function->symbol;

		if (!symbol || symbol->inlined || !is_given(function->image) ||
		    !symbol_matches(name, symbol))
			continue;
		add(annotation, function->image, symbol, NULL);
		found = true;
	}
	return found;
}

static bool add_copies_in(struct trbe_annotation *annotation, const struct image_counts *counts,
			  const char *name)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const struct range_count *range;
	struct symbol_range part;
	bool found = false;

	for_each_item(range, counts->ranges) {
		struct range_cursor cursor = range_cursor_of_count(range, true);

		while (take_symbol_range(&cursor, &part)) {
			for (const struct trbe_inline *copy = part.copy;
			     part.symbol && copy && g_hash_table_add(seen, (void *)copy);
			     copy = copy->outer) {
				if (!symbol_matches(name, copy->function))
					continue;
				add(annotation, range->image, part.symbol, copy->function);
				found = true;
			}
		}
	}
	return found;
}

static bool add_copies(struct trbe_annotation *annotation, const char *name)
{
	struct trbe_image *image;
	bool found = false;

	for_each_member(image, annotation->annotator.images)
		if (is_given(image))
			found |= add_copies_in(
				annotation,
				g_hash_table_lookup(annotation->annotator.images, image), name);
	return found;
}

static int explain_absence(struct trbe_annotation *annotation, const char *name,
			   struct trbe_error *err)
{
	const struct trbe_capture *capture = trbe_counts_capture(annotation->counts);
	const char *input = capture->recording->name;
	u64 gaps = trbe_counts_totals(annotation->counts)->gaps;
	const struct trbe_image *bare = NULL;
	const struct trbe_symbol *symbol;
	struct trbe_image *image;
	bool any = false;

	for_each_member(image, annotation->annotator.images) {
		if (!is_given(image))
			continue;
		any = true;
		for_each_symbol(symbol, image)
			if (symbol_matches(name, symbol))
				return set_error(
					err, -ENODATA,
					"%s: %s of %s never ran%s; record a workload that calls it",
					input, name, image->name,
					gaps ? ", or ran only in the trace's gaps" : "");
		if (lines_are_empty(lines_of(image)) && image->kind == IMAGE_FILE &&
		    !strstr(image->name, ".so"))
			bare = image;
	}
	if (!any && capture->machine->source.binaries)
		return set_error(
			err, -ESTALE,
			"%s is the wrong binary: no code of that build ran in %s; give one that 'trbe report' lists, as it was built then",
			*capture->machine->source.binaries, input);
	if (bare)
		return set_error(
			err, -ENODATA,
			"%s: no function that ran is called %s, but %s has no debug information; give its unstripped twin with --binary, or take a name from 'trbe report'",
			input, name, bare->name);
	return set_error(
		err, -ENODATA,
		"%s: no function that ran is called %s; 'trbe report --inline' lists them, and * is a wildcard",
		input, name);
}

static int compare_totals(const void *left, const void *right)
{
	const struct trbe_annotated *const *a = left, *const *b = right;

	return compare((*b)->total, (*a)->total)		    ?:
		       strcmp((*a)->image->name, (*b)->image->name) ?:
		       compare((*a)->symbol->start, (*b)->symbol->start);
}

static void warn_of_lacks(const struct trbe_annotated *function, struct reporter *reporter)
{
	if (!*function->lines)
		report_warning(
			reporter,
			"%s has no source lines for %s; build it with -g, or give its unstripped twin with --binary",
			function->image->name, function->symbol->name);
	else if (!function->lines[0]->text)
		report_warning(reporter, "%s was not found; give its folder with --source",
			       function->lines[0]->file);
}

struct trbe_annotation *trbe_annotate(struct trbe_counts *counts, const char *const *names,
				      struct trbe_error *err)
{
	struct trbe_annotation *annotation = g_new(struct trbe_annotation, 1);

	annotation->counts = counts;
	annotation->functions = g_ptr_array_new();
	annotator_init(&annotation->annotator, counts);
	for (; *names; names++) {
		if (add_functions(annotation, *names) || add_copies(annotation, *names))
			continue;
		explain_absence(annotation, *names, err);
		trbe_annotation_free(annotation);
		return NULL;
	}
	g_ptr_array_sort(annotation->functions, compare_totals);
	for (guint i = 0; i < annotation->functions->len; i++)
		warn_of_lacks(annotation->functions->pdata[i],
			      trbe_counts_capture(counts)->reporter);
	return annotation;
}

const struct trbe_annotated *trbe_annotation_function(struct trbe_annotation *annotation,
						      size_t index)
{
	return index < annotation->functions->len ? annotation->functions->pdata[index] : NULL;
}

void trbe_annotation_free(struct trbe_annotation *annotation)
{
	if (!annotation)
		return;
	g_ptr_array_unref(annotation->functions);
	annotator_clear(&annotation->annotator);
	g_free(annotation);
}
