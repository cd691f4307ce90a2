// SPDX-License-Identifier: GPL-2.0
/* The public coverage: sums the inputs, and writes a tracefile that lcov 1 and 2 both take. */
#include "decode/analysis/coverage/coverage.h"
#include "decode/base/output.h"
#include "decode/base/replace.h"
#include "decode/export/pgo/inputs.h"
#include "decode/image/lines.h"

/* A comma ends a function's name. */
static void put_functions(FILE *out, const struct covered_file *file)
{
	const struct covered_function *function;

	for_each_item(function, file->functions) {
		g_autofree char *name = g_strdelimit(trbe_printable(function->name), ",", ';');

		if (!function->undecided)
			fprintf(out, "FN:%u,%s\nFNDA:%" PRIu64 ",%s\n", function->line, name,
				function->count, name);
	}
}

/* Each instruction is a block, in which branch 0 is taken and 1 is not. "-" is for a line that never ran. */
static void put_line(FILE *out, const struct covered_line *line, const GArray *branches,
		     guint *next)
{
	fprintf(out, "DA:%u,%" PRIu64 "\n", line->line, line->count);
	for (guint block = 0; *next < branches->len; block++, ++*next) {
		const struct covered_branch *branch =
			&g_array_index(branches, struct covered_branch, *next);
		const u64 ways[] = { branch->taken, branch->count - branch->taken };

		if (branch->line != line->line)
			return;
		for (unsigned int way = 0; way < G_N_ELEMENTS(ways); way++) {
			fprintf(out, "BRDA:%u,%u,%u,", line->line, block, way);
			if (line->count)
				fprintf(out, "%" PRIu64 "\n", ways[way]);
			else
				fputs("-\n", out);
		}
	}
}

static void put_ratio(FILE *out, const char *what, struct trbe_ratio ratio)
{
	fprintf(out, "%sF:%" PRIu64 "\n%sH:%" PRIu64 "\n", what, ratio.found, what, ratio.hit);
}

static void put_file(FILE *out, const struct covered_file *file)
{
	g_autofree char *path = trbe_printable(file->public.file);
	const struct covered_line *line;
	guint next_branch = 0;

	fprintf(out, "TN:\nSF:%s\n", path);
	put_functions(out, file);
	put_ratio(out, "FN", file->public.functions);
	for_each_item(line, file->lines)
		put_line(out, line, file->branches, &next_branch);
	put_ratio(out, "BR", file->public.branches);
	put_ratio(out, "L", file->public.lines);
	fputs("end_of_record\n", out);
}

static int open_output(const struct trbe_coverage_opts *opts, struct output_file **file,
		       struct trbe_error *err)
{
	int ret = output_file_spares(opts->output, opts->binary, err);

	for (const char *const *input = opts->inputs; !ret && *input; input++)
		ret = output_file_spares(opts->output, *input, err);
	if (!ret)
		ret = output_may_replace(opts->output, NULL, err);
	if (!ret)
		*file = output_file_open(opts->output, err);
	return *file ? 0 : -EINVAL;
}

static struct trbe_coverage *cover(struct profile_sum *sum, const struct trbe_coverage_opts *opts,
				   const struct trbe_open_opts *open, struct trbe_error *err)
{
	const struct target *target = sum->target;
	struct trbe_profile_summary summary;
	struct trbe_coverage *coverage;
	struct binary_profile profile;

	if (lines_are_empty(lines_of(target->image))) {
		set_error(
			err, -ENODATA,
			"%s has no source lines, and no debug file was found for it; build it with -g, or give its unstripped twin",
			target->path);
		return NULL;
	}
	for (const char *const *input = opts->inputs; *input; input++)
		if (profile_sum_add_input(sum, *input, open, NULL, err))
			return NULL;
	if (profile_sum_finish(sum, &summary, err))
		return NULL;
	if (summary.sampled) {
		set_error(
			err, -EBADMSG,
			"%s has sampled branch stacks, which miss most of what ran; record a trace with 'trbe record'",
			sum->first_input);
		return NULL;
	}
	if (binary_profile_init(&profile, target, g_tree_lookup(sum->total.binaries, &target->id),
				PROFILE_TRACE, err))
		return NULL;
	coverage = coverage_new(&profile);
	coverage->gaps = summary.gaps;
	binary_profile_clear(&profile);
	return coverage;
}

struct trbe_coverage *trbe_coverage_new(const struct trbe_coverage_opts *opts,
					struct trbe_error *err)
{
	g_autoptr(output_file_t) file = NULL;
	struct trbe_coverage *coverage = NULL;
	struct trbe_coverage_opts own;
	struct trbe_open_opts open;
	struct trbe_error unused;
	struct reporter *reporter;
	struct profile_sum sum;
	struct target *target;

	err = err ?: &unused;
	if (copy_opts(&own, sizeof(own), opts, err) ||
	    copy_opts(&open, sizeof(open), own.open, err))
		return NULL;
	if (!own.binary || !own.inputs) {
		set_error(err, -EINVAL, "coverage needs a binary and inputs");
		return NULL;
	}
	if (own.output && open_output(&own, &file, err))
		return NULL;
	open.size = sizeof(open);
	reporter = reporter_new(&open);
	target = target_new(own.binary, open.symfs, reporter, err);
	profile_sum_init(&sum, target, reporter);
	if (target)
		coverage = cover(&sum, &own, &open, err);
	profile_sum_clear(&sum);
	target_free(target);
	reporter_free(reporter);

	for (guint i = 0; file && coverage && i < coverage->files->len; i++)
		put_file(file->stream, coverage->files->pdata[i]);
	if (file && coverage && output_file_commit(file, err))
		g_clear_pointer(&coverage, trbe_coverage_free);
	return coverage;
}
