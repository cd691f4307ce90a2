// SPDX-License-Identifier: GPL-2.0
/* The public profile: reads each input by its kind, and writes the sum in the chosen format. */
#include <trbe/profile.h>

#include "decode/analysis/counts/counter.h"
#include "decode/analysis/profile/binary_profile.h"
#include "decode/analysis/profile/sum.h"
#include "decode/base/output.h"
#include "decode/base/replace.h"
#include "decode/export/calls/call_format.h"
#include "decode/export/pgo/clang_profile.h"
#include "decode/export/pgo/converter.h"
#include "decode/export/pgo/counts_file.h"
#include "decode/export/pgo/gcc_profile.h"
#include "decode/export/pgo/inputs.h"
#include "decode/export/pgo/llvm_contexts.h"
#include "decode/export/pgo/perf_profile.h"
#include "decode/export/pgo/propeller_profile.h"
#include "decode/export/pgo/requirements.h"
#include "decode/export/pgo/text_profiles.h"

struct trbe_profile {
	struct trbe_profile_opts opts;
	struct trbe_open_opts open;
	struct reporter *reporter;
	struct target *target; /* NULL for all binaries */
	struct profile_sum sum;
	const struct call_format *call_format; /* or NULL, if the format is flat */
	struct trbe_profile_summary summary;
};

static const struct call_format *call_format_of(enum trbe_profile_format format)
{
	if (format == TRBE_PROFILE_CALLGRIND)
		return &callgrind_format;
	return format == TRBE_PROFILE_PPROF ? &pprof_format : NULL;
}

static bool is_derived_profile(GBytes *start)
{
	return is_perf_profile(start) || is_pprof_profile(start) || is_gcc_profile(start) ||
	       is_binary_clang_profile(start);
}

static bool is_any_profile(GBytes *start)
{
	return is_derived_profile(start) || is_counts_file(start);
}

/* A counts file may be all that is kept of a recording, so only new counts replace one. */
static int may_replace(const struct trbe_profile_opts *opts, struct trbe_error *err)
{
	return output_may_replace(
		opts->output,
		opts->format == TRBE_PROFILE_COUNTS ? is_any_profile : is_derived_profile, err);
}

/* A recording must not run for an hour only to find that its profile cannot be written. */
static int check_output(const struct trbe_profile_opts *opts, struct trbe_error *err)
{
	g_autoptr(output_file_t) probe = NULL;
	struct trbe_error problem;

	if ((opts->binary && output_file_spares(opts->output, opts->binary, err)) ||
	    may_replace(opts, err))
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
	if (!opts->output || (unsigned int)opts->format > TRBE_PROFILE_LLVM_CS)
		return set_error(err, -EINVAL, "a profile needs an output and a format");
	if (opts->flags & ~(opts->format == TRBE_PROFILE_COUNTS ? TRBE_PROFILE_CONTEXTS : 0))
		return set_error(
			err, -EINVAL,
			"only the format counts takes --contexts; llvm-cs always has them");
	if (!opts->binary && opts->format != TRBE_PROFILE_COUNTS && !call_format_of(opts->format))
		return set_error(
			err, -EINVAL,
			"name the binary to profile with --binary; only the formats counts, callgrind and pprof hold several");
	return check_output(opts, err) ?:
		       opts->converter ? converter_check(opts->converter, err) :
					 0;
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
	profile->target =
		copy.binary ? target_new(copy.binary, open.symfs, profile->reporter, err) : NULL;
	profile_sum_init(&profile->sum, profile->target, profile->reporter);
	if (copy.format == TRBE_PROFILE_LLVM_CS || copy.flags & TRBE_PROFILE_CONTEXTS)
		profile->sum.contexts = CONTEXTS_NEEDED;
	else if (copy.format == TRBE_PROFILE_COUNTS)
		profile->sum.contexts = CONTEXTS_KEPT;
	profile->call_format = call_format_of(copy.format);
	if (profile->call_format) {
		profile->sum.follow_calls = profile->call_format->add;
		profile->sum.context = profile->call_format->start();
	}
	if (!copy.binary)
		return profile;
	if (!profile->target ||
	    check_target(profile->target, copy.format, profile->reporter, err)) {
		trbe_profile_free(profile);
		return NULL;
	}
	return profile;
}

void trbe_profile_free(struct trbe_profile *profile)
{
	if (!profile)
		return;
	if (profile->call_format)
		profile->call_format->free(profile->sum.context);
	profile_sum_clear(&profile->sum);
	target_free(profile->target);
	reporter_free(profile->reporter);
	g_free(profile);
}

int trbe_profile_add_counts(struct trbe_profile *profile, struct trbe_counts *counts,
			    struct trbe_error *err)
{
	return profile_sum_add_counts(&profile->sum, counts, err);
}

int trbe_profile_add_input(struct trbe_profile *profile, const char *path, struct trbe_error *err)
{
	struct trbe_error unused;

	return output_file_spares(profile->opts.output, path, err) ?:
		       profile_sum_add_input(&profile->sum, path, &profile->open,
					     profile->opts.counts, err ?: &unused);
}

static GBytes *format_binary(struct trbe_profile *profile, const struct binary_profile *binary)
{
	switch (profile->opts.format) {
	case TRBE_PROFILE_LLVM:
		return llvm_profile_new(binary);
	case TRBE_PROFILE_LLVM_CS:
		return llvm_context_profile_new(binary);
	case TRBE_PROFILE_AUTOFDO:
		return autofdo_profile_new(binary);
	case TRBE_PROFILE_AUTOFDO_0_19:
		return autofdo_0_19_profile_new(binary);
	case TRBE_PROFILE_BOLT:
		return bolt_profile_new(binary);
	case TRBE_PROFILE_PROPELLER:
		return propeller_profile_new(binary);
	case TRBE_PROFILE_GCC:
		return gcc_profile_new(binary);
	case TRBE_PROFILE_CLANG:
		return clang_profile_new(binary);
	default:
		return perf_profile_new(binary, &profile->summary.scale);
	}
}

static GBytes *contents_of(struct trbe_profile *profile, struct trbe_error *err)
{
	const struct profile *sum = &profile->sum.total;
	const struct target *target = profile->target;
	enum trbe_profile_format format = profile->opts.format;
	struct binary_profile binary;
	GBytes *contents;

	if (profile->call_format)
		return profile->call_format->finish(profile->sum.context);
	if (format == TRBE_PROFILE_COUNTS)
		return counts_file_new(sum);
	if (binary_profile_init(&binary, target, g_tree_lookup(sum->binaries, &target->id),
				sum->source, err))
		return NULL;

	contents = check_counts(&binary, format, profile->reporter, err) ?
			   NULL :
			   format_binary(profile, &binary);
	binary_profile_clear(&binary);
	return contents;
}

const struct trbe_profile_summary *trbe_profile_write(struct trbe_profile *profile,
						      struct trbe_error *err)
{
	g_autoptr(output_file_t) output = NULL;
	g_autoptr(GBytes) contents = NULL;

	/* A recording may have put a capture there since the output was checked. */
	if (profile_sum_finish(&profile->sum, &profile->summary, err) ||
	    may_replace(&profile->opts, err))
		return NULL;
	contents = contents_of(profile, err);
	if (contents && profile->opts.converter) {
		g_autoptr(GBytes) unconverted = contents;

		contents =
			converter_run(profile->opts.converter, unconverted, profile->reporter, err);
	}
	output = contents ? output_file_open(profile->opts.output, err) : NULL;
	if (!output)
		return NULL;
	fwrite(g_bytes_get_data(contents, NULL), 1, g_bytes_get_size(contents), output->stream);
	return output_file_commit(output, err) ? NULL : &profile->summary;
}
