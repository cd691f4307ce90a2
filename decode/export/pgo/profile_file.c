// SPDX-License-Identifier: GPL-2.0
/* Gathers a profile from its inputs, says why it is empty if it is, and writes it. */
#include <trbe/profile.h>

#include "decode/analysis/profile/builder.h"
#include "decode/base/output.h"
#include "decode/export/pgo/counts_file.h"
#include "decode/analysis/profile/binary_profile.h"

/* Of the binaries that ran in place of the one that was asked for. */
#define MAX_NAMED 4

struct trbe_profile {
	struct trbe_profile_opts opts;
	struct trbe_open_opts open;
	struct reporter *reporter;
	struct target *target; /* NULL for all binaries */
	struct profile sum;
	char *first_input; /* which set the sum's source */
	GArray *misses;	   /* of struct trbe_error: why an input has nothing of the target */
	struct trbe_profile_summary summary;
};

/* A recording must not run for an hour only to find that its profile cannot be written. */
static int check_output(const struct trbe_profile_opts *opts, struct trbe_error *err)
{
	g_autoptr(output_file_t) probe = NULL;
	struct trbe_error problem;

	if (opts->binary && output_file_spares(opts->output, opts->binary, err))
		return -EINVAL;
	/* Opening and closing a FIFO would end it for its reader. */
	if (g_file_test(opts->output, G_FILE_TEST_EXISTS) &&
	    !g_file_test(opts->output, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
		return 0;
	probe = output_file_open(opts->output, &problem);
	return probe ? 0 : set_error(err, problem.code, "%s", problem.message);
}

static int check_opts(const struct trbe_profile_opts *opts, struct trbe_error *err)
{
	if (!opts->output || (unsigned int)opts->format > TRBE_PROFILE_COUNTS)
		return set_error(err, -EINVAL, "a profile needs an output and a format");
	if (!opts->binary && opts->format != TRBE_PROFILE_COUNTS)
		return set_error(
			err, -EINVAL,
			"name the binary to profile with --binary; only --format counts holds several");
	return check_output(opts, err);
}

/* The optimisers would go on to write a profile with no line in it. */
static void check_dwarf(const struct trbe_profile *profile)
{
	const struct target *target = profile->target;
	enum trbe_profile_format format = profile->opts.format;

	if (format != TRBE_PROFILE_LLVM && format != TRBE_PROFILE_AUTOFDO)
		return;
	if (!find_section(target->image->elf, ".debug_info"))
		report_warning(
			profile->reporter,
			"%s has no DWARF, which the next command needs; give it the unstripped file, built with -g",
			target->path);
	else if (format == TRBE_PROFILE_AUTOFDO && target_dwarf_version(target) > 4)
		report_warning(
			profile->reporter,
			"%s has DWARF 5, in which AutoFDO 0.19 finds no lines; for that release, build with -gdwarf-4",
			target->path);
}

/* AutoFDO once added the first segment's address to an offset, and now adds that of its own. */
static void check_layout(const struct trbe_profile *profile)
{
	const struct target *target = profile->target;
	const struct image_part *part;

	for_each_item(part, target->code)
		if (profile->opts.format == TRBE_PROFILE_AUTOFDO &&
		    part->address - part->offset != target->first_load)
			report_warning(
				profile->reporter,
				"releases of AutoFDO disagree on the addresses in %s; this profile is for 0.19, and --format perf is for current ones",
				target->path);
}

struct trbe_profile *trbe_profile_new(const struct trbe_profile_opts *opts, struct trbe_error *err)
{
	struct trbe_profile_opts copy;
	struct trbe_profile *profile;
	struct trbe_open_opts open;

	if (copy_opts(&copy, sizeof(copy), opts, err) ||
	    copy_opts(&open, sizeof(open), copy.open, err) || check_opts(&copy, err))
		return NULL;
	open.size = sizeof(open);

	profile = g_new0(struct trbe_profile, 1);
	profile->opts = copy;
	profile->open = open;
	profile->reporter = reporter_new(&open);
	profile->misses = g_array_new(FALSE, FALSE, sizeof(struct trbe_error));
	profile_init(&profile->sum);
	if (!copy.binary)
		return profile;

	profile->target = target_new(copy.binary, profile->reporter, err);
	if (!profile->target) {
		trbe_profile_free(profile);
		return NULL;
	}
	if (profile->target->kernel)
		profile->open.vmlinux = copy.binary;
	check_dwarf(profile);
	check_layout(profile);
	return profile;
}

void trbe_profile_free(struct trbe_profile *profile)
{
	if (!profile)
		return;
	profile_clear(&profile->sum);
	g_array_unref(profile->misses);
	g_free(profile->first_input);
	target_free(profile->target);
	reporter_free(profile->reporter);
	g_free(profile);
}

/* Why an input has nothing to add */

static char *names_of_those_run(const struct profile *input)
{
	GString *names = g_string_new(NULL);
	const struct binary_counts *binary;
	unsigned int count = 0;

	for_each_binary(binary, input)
		if (has_run(binary) && count++ < MAX_NAMED)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "; it has ",
					       binary->name);
	if (count > MAX_NAMED)
		g_string_append_printf(names, " and %u more", count - MAX_NAMED);
	return g_string_free(names, FALSE);
}

static int explain_absence(const struct target *target, const struct profile *input,
			   const char *name, struct trbe_error *err)
{
	g_autofree char *wanted = build_id_text(&target->id);
	g_autofree char *others = names_of_those_run(input);
	const char *kind = target->image->build_id.size ? "build ID" : "code digest";
	const struct binary_counts *binary;

	for_each_binary(binary, input) {
		g_autofree char *ran = build_id_text(&binary->id);

		if (target_is_named(target, binary->name))
			return set_error(
				err, -ESTALE,
				"%s is the wrong binary: its %s is %s, but %s ran as %s in %s; give that build, or record this one",
				target->path, kind, wanted, ran, binary->name, name);
	}
	return set_error(
		err, -ENODATA,
		"%s never ran in %s, which has no binary with %s %s%s; give a binary that ran, or record this one",
		target->path, name, kind, wanted, others);
}

/* The loss that lies with a binary says most, and otherwise the one that took most trace. */
static const struct trbe_loss *worst_loss(struct trbe_counts *counts)
{
	const struct trbe_loss *loss, *worst = NULL;

	for (size_t i = 0; counts && (loss = trbe_counts_loss(counts, i)); i++)
		if (!worst || (compare(!!loss->image, !!worst->image) ?:
				       compare(loss->bytes, worst->bytes)) > 0)
			worst = loss;
	return worst;
}

static int explain_loss(const struct trbe_loss *loss, const char *name, struct trbe_error *err)
{
	return set_error(err, -ENODATA, "%s: nothing could be decoded (%s%s%s). %s %s", name,
			 trbe_cause_name(loss->cause), loss->image ? ": " : "",
			 loss->image ? loss->image->name : "", trbe_cause_meaning(loss->cause),
			 trbe_cause_remedy(loss->cause));
}

/* @counts is NULL unless the input is trace. Returns 0 if the input has something to add. */
static int explain_miss(const struct target *target, const struct profile *input, const char *name,
			struct trbe_counts *counts, struct trbe_error *err)
{
	const struct binary_counts *binary;

	for_each_binary(binary, input)
		if (has_run(binary) && (!target || same_build_id(&binary->id, &target->id)))
			return 0;
	/* Where no binary is known at all, the target may well have run. */
	if (target && g_tree_nnodes(input->binaries) &&
	    !g_tree_lookup(input->binaries, &target->id))
		return explain_absence(target, input, name, err);
	if (worst_loss(counts) && !trbe_counts_totals(counts)->instructions)
		return explain_loss(worst_loss(counts), name, err);
	if (target && g_tree_nnodes(input->binaries) && input->gaps)
		return set_error(
			err, -ENODATA,
			"%s never ran while %s was recorded, or ran only in the trace's %" PRIu64
			" gap%s; 'trbe report' gives their causes",
			target->path, name, input->gaps, input->gaps == 1 ? "" : "s");
	if (target && g_tree_nnodes(input->binaries))
		return set_error(
			err, -ENODATA,
			"%s never ran while %s was recorded, though it was loaded; record a workload that uses it",
			target->path, name);
	return set_error(
		err, -ENODATA,
		"%s: no code in it could be tied to an ELF file; give the binaries with --symfs, or a perf.data in place of a snapshot folder",
		name);
}

/* Adding */

static const char *source_name(enum profile_source source)
{
	return source == PROFILE_TRACE ? "exact counts from trace" : "sampled branch stacks";
}

static void warn_of_gaps(struct trbe_profile *profile, const struct profile *input,
			 const char *name, struct trbe_counts *counts)
{
	g_autoptr(GString) causes = g_string_new(NULL);
	const struct trbe_loss *loss;
	const char *named = NULL;

	for (size_t i = 0; counts && (loss = trbe_counts_loss(counts, i)); i++) {
		if (trbe_cause_name(loss->cause) != named)
			g_string_append_printf(causes, "%s%s", named ? ", " : " (",
					       trbe_cause_name(loss->cause));
		named = trbe_cause_name(loss->cause);
	}
	report_warning(profile->reporter,
		       "%s: the trace had %" PRIu64
		       " gap%s%s%s, and what ran there is not counted%s",
		       name, input->gaps, input->gaps == 1 ? "" : "s", causes->str,
		       named ? ")" : "", counts ? "; 'trbe report' gives the remedies" : "");
}

static int add_profile(struct trbe_profile *profile, const struct profile *input, const char *name,
		       struct trbe_counts *counts, struct trbe_error *err)
{
	const struct target *target = profile->target;
	struct profile *sum = &profile->sum;
	struct trbe_error miss;

	if (explain_miss(target, input, name, counts, &miss)) {
		g_array_append_val(profile->misses, miss);
		return 0;
	}
	if (sum->source && sum->source != input->source)
		return set_error(
			err, -EBADMSG,
			"%s has %s, but %s has %s; their sum would mean nothing, so make a profile of each kind",
			name, source_name(input->source), profile->first_input,
			source_name(sum->source));
	if (!profile->first_input)
		profile->first_input = g_strdup(name);

	profile_merge(sum, input, target ? &target->id : NULL);
	if (sum->overflowed)
		return set_error(
			err, -EOVERFLOW,
			"%s: with it, a binary's counts overflow 63 bits; merge fewer inputs",
			name);
	if (input->gaps)
		warn_of_gaps(profile, input, name, counts);
	return 0;
}

static int no_trace(const char *name, struct trbe_error *err)
{
	return set_error(
		err, -ENODATA,
		"%s: there is no trace in it, and no branch stacks; record with 'trbe record' or 'perf record -b', and check that the traced code ran",
		name);
}

int trbe_profile_add_counts(struct trbe_profile *profile, struct trbe_counts *counts,
			    struct trbe_error *err)
{
	const char *name = counter_capture(counts)->recording->name;
	const struct trbe_totals *totals = trbe_counts_totals(counts);
	g_auto(profile_t) input = { 0 };

	if (!totals->instructions && !totals->gaps)
		return no_trace(name, err);
	profile_init(&input);
	profile_add_trace(&input, counts);
	return add_profile(profile, &input, name, counts, err);
}

static int add_trace(struct trbe_profile *profile, struct trbe_capture *capture,
		     struct trbe_error *err)
{
	struct trbe_counts *counts = trbe_counts_new(capture, profile->opts.counts, err);
	int ret;

	if (!counts)
		return -EINVAL;
	trbe_counts_update(counts);
	ret = trbe_profile_add_counts(profile, counts, err);
	trbe_counts_free(counts);
	return ret;
}

/* Where a capture has both, the trace is the better source. */
static int add_capture(struct trbe_profile *profile, struct trbe_capture *capture,
		       struct trbe_error *err)
{
	const struct target *target = profile->target;
	g_auto(profile_t) input = { 0 };
	int ret;

	if (target)
		target_serve(target, capture);
	if (aux_buffers_size(capture->recording->aux_buffers))
		return add_trace(profile, capture, err);

	if (target && target->kernel)
		target_serve_kernel(target, capture);
	profile_init(&input);
	ret = profile_add_samples(&input, capture, target ? &target->id : NULL, err);
	if (ret)
		return ret;
	if (!input.source)
		return add_trace(profile, capture, err);
	return add_profile(profile, &input, capture->recording->name, NULL, err);
}

static int add_counts_file(struct trbe_profile *profile, GBytes *file, const char *name,
			   struct trbe_error *err)
{
	g_auto(profile_t) input = { 0 };

	profile_init(&input);
	return counts_file_read(&input, file, name, err) ?:
		       add_profile(profile, &input, name, NULL, err);
}

/* A pipe can be read only once, so an input is mapped before its kind is known. */
static int add_input(struct trbe_profile *profile, const char *path, struct trbe_error *err)
{
	const char *name = input_name(path);
	g_autoptr(GBytes) file = NULL;
	struct trbe_capture *capture;
	int ret;

	if (!input_is_folder(path)) {
		ret = map_input_file(path, &file, err);
		if (ret)
			return ret;
		if (is_counts_file(file))
			return add_counts_file(profile, file, name, err);
	}
	capture = capture_open(path, file, &profile->open, err);
	if (!capture)
		return err->code;
	ret = add_capture(profile, capture, err);
	trbe_close(capture);
	return ret;
}

int trbe_profile_add_input(struct trbe_profile *profile, const char *path, struct trbe_error *err)
{
	struct trbe_error unused;

	return output_file_spares(profile->opts.output, path, err) ?:
		       add_input(profile, path, err ?: &unused);
}

/* Writing */

/* An input that adds nothing is an error only if all are such; then the most telling one is. */
static int report_misses(struct trbe_profile *profile, struct trbe_error *err)
{
	const struct trbe_error *miss, *fatal = NULL;

	if (!profile->sum.source) {
		if (!profile->misses->len)
			return set_error(err, -EINVAL, "the profile has no input");
		for_each_item(miss, profile->misses)
			if (!fatal || (miss->code == -ESTALE && fatal->code != -ESTALE))
				fatal = miss;
	}
	for_each_item(miss, profile->misses)
		if (miss != fatal)
			report_warning(profile->reporter, "%s", miss->message);
	return fatal ? set_error(err, fatal->code, "%s", fatal->message) : 0;
}

static void summarize(struct trbe_profile *profile)
{
	struct trbe_profile_summary *summary = &profile->summary;
	const struct binary_counts *binary;

	*summary = (struct trbe_profile_summary){
		.gaps = profile->sum.gaps,
		.scale = 1,
		.sampled = profile->sum.source == PROFILE_SAMPLES,
		.kernel = profile->target && profile->target->kernel,
	};
	for_each_binary(binary, &profile->sum) {
		summary->binaries++;
		summary->ranges += binary->ranges->len;
		summary->branches += binary->branches->len;
	}
}

static GBytes *contents_of(struct trbe_profile *profile, struct trbe_error *err)
{
	const struct profile *sum = &profile->sum;
	const struct target *target = profile->target;
	enum trbe_profile_format format = profile->opts.format;
	struct binary_profile binary;
	GBytes *contents;

	if (format == TRBE_PROFILE_COUNTS)
		return counts_file_new(sum);
	if (binary_profile_init(&binary, target, g_tree_lookup(sum->binaries, &target->id),
				sum->source, err))
		return NULL;

	if (format == TRBE_PROFILE_LLVM)
		contents = llvm_profile_new(&binary);
	else if (format == TRBE_PROFILE_AUTOFDO)
		contents = autofdo_profile_new(&binary);
	else if (format == TRBE_PROFILE_BOLT)
		contents = bolt_profile_new(&binary);
	else
		contents = perf_profile_new(&binary, &profile->summary.scale);
	binary_profile_clear(&binary);
	return contents;
}

const struct trbe_profile_summary *trbe_profile_write(struct trbe_profile *profile,
						      struct trbe_error *err)
{
	g_autoptr(output_file_t) output = NULL;
	g_autoptr(GBytes) contents = NULL;

	if (report_misses(profile, err))
		return NULL;
	profile_settle(&profile->sum);
	summarize(profile);
	contents = contents_of(profile, err);
	output = contents ? output_file_open(profile->opts.output, err) : NULL;
	if (!output)
		return NULL;
	fwrite(g_bytes_get_data(contents, NULL), 1, g_bytes_get_size(contents), output->stream);
	return output_file_commit(output, err) ? NULL : &profile->summary;
}
