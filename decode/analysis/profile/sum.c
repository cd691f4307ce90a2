// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/sum.h"

#include "decode/analysis/profile/explain.h"
#include "decode/analysis/profile/from_calls.h"
#include "decode/analysis/profile/from_samples.h"
#include "decode/analysis/profile/from_trace.h"

/* A fleet has thousands of inputs. Beyond this many with the same trouble, they are only counted. */
#define MAX_NAMED_INPUTS 10

void profile_sum_init(struct profile_sum *sum, const struct target *target,
		      struct reporter *reporter)
{
	*sum = (struct profile_sum){
		.target = target,
		.reporter = reporter,
		.misses = g_array_new(FALSE, FALSE, sizeof(struct trbe_error)),
	};
	profile_init(&sum->total);
}

void profile_sum_clear(struct profile_sum *sum)
{
	profile_clear(&sum->total);
	g_array_unref(sum->misses);
	g_free(sum->first_input);
}

static const char *source_name(enum profile_source source)
{
	return source == PROFILE_TRACE ? "exact counts from trace" : "sampled branch stacks";
}

static void warn_of_gaps(struct profile_sum *sum, const struct profile *input, const char *name,
			 struct trbe_counts *counts)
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
	report_warning(sum->reporter,
		       "%s: the trace had %" PRIu64
		       " gap%s%s%s, and what ran there is not counted%s",
		       name, input->gaps, input->gaps == 1 ? "" : "s", causes->str,
		       named ? ")" : "", counts ? "; 'trbe report' gives the remedies" : "");
}

/* A wrong binary is the most telling cause, so it gets a place even among very many others. */
static void add_miss(struct profile_sum *sum, const struct trbe_error *miss)
{
	if (sum->missed++ < MAX_NAMED_INPUTS)
		g_array_append_vals(sum->misses, miss, 1);
	else if (miss->code == -ESTALE)
		g_array_index(sum->misses, struct trbe_error, MAX_NAMED_INPUTS - 1) = *miss;
}

static int take_contexts(struct profile_sum *sum, const struct profile *input, const char *name,
			 struct trbe_error *err)
{
	struct profile *total = &sum->total;

	if (sum->contexts == CONTEXTS_IGNORED)
		return 0;
	if (sum->contexts == CONTEXTS_NEEDED && !input->has_contexts)
		return set_error(
			err, -EBADMSG,
			"%s: this counts file has no calling contexts; give the capture, or make it again with --contexts",
			name);
	if (total->source && total->has_contexts != input->has_contexts)
		return set_error(
			err, -EBADMSG,
			"%s has calling contexts and %s has none, so their sum would lose them; count every capture with --contexts",
			input->has_contexts ? name : sum->first_input,
			input->has_contexts ? sum->first_input : name);
	total->has_contexts = input->has_contexts;
	return 0;
}

int profile_sum_add(struct profile_sum *sum, const struct profile *input, const char *name,
		    struct trbe_counts *counts, struct trbe_error *err)
{
	const struct target *target = sum->target;
	struct profile *total = &sum->total;
	struct trbe_error miss;

	if (explain_miss(target, input, name, counts, &miss)) {
		add_miss(sum, &miss);
		return 0;
	}
	if (total->source && total->source != input->source)
		return set_error(
			err, -EBADMSG,
			"%s has %s, but %s has %s; their sum would mean nothing, so make a profile of each kind",
			name, source_name(input->source), sum->first_input,
			source_name(total->source));
	if (take_contexts(sum, input, name, err))
		return -EBADMSG;
	if (!sum->first_input)
		sum->first_input = g_strdup(name);

	profile_merge(total, input, target ? &target->id : NULL);
	if (total->overflowed)
		return set_error(
			err, -EOVERFLOW,
			"%s: with it, a binary's counts overflow 63 bits; merge fewer inputs",
			name);
	if (input->gaps && sum->gapped++ < MAX_NAMED_INPUTS)
		warn_of_gaps(sum, input, name, counts);
	return 0;
}

static int no_trace(const char *name, struct trbe_error *err)
{
	return set_error(
		err, -ENODATA,
		"%s: there is no trace in it, and no branch stacks; record with 'trbe record' or 'perf record -b', and check that the traced code ran",
		name);
}

static bool follows_calls(const struct profile_sum *sum)
{
	return sum->follow_calls || sum->contexts == CONTEXTS_NEEDED;
}

int profile_sum_add_counts(struct profile_sum *sum, struct trbe_counts *counts,
			   struct trbe_error *err)
{
	const struct trbe_capture *capture = trbe_counts_capture(counts);
	const char *name = capture->recording->name;
	const struct trbe_totals *totals;
	g_auto(profile_t) input = { 0 };

	if (follows_calls(sum) && capture->stream)
		return set_error(
			err, -EINVAL,
			"this profile needs call stacks, and a stream is read only once; record to a file");
	profile_init(&input);
	if (sum->follow_calls)
		sum->follow_calls(sum->context, counts);
	if (sum->contexts == CONTEXTS_NEEDED)
		profile_add_contexts(&input, counts, sum->target ? &sum->target->id : NULL);
	if (!capture->stream)
		trbe_counts_update(counts);
	totals = trbe_counts_totals(counts);
	if (!totals->instructions && !totals->gaps)
		return no_trace(name, err);
	profile_add_trace(&input, counts);
	return profile_sum_add(sum, &input, name, counts, err);
}

static int add_trace(struct profile_sum *sum, struct trbe_capture *capture,
		     const struct trbe_counts_opts *opts, struct trbe_error *err)
{
	struct trbe_counts *counts = trbe_counts_new(capture, opts, err);
	int ret;

	if (!counts)
		return -EINVAL;
	ret = profile_sum_add_counts(sum, counts, err);
	trbe_counts_free(counts);
	return ret;
}

/* Where a capture has both, the trace is the better source. */
int profile_sum_add_capture(struct profile_sum *sum, struct trbe_capture *capture,
			    const struct trbe_counts_opts *opts, struct trbe_error *err)
{
	const struct target *target = sum->target;
	g_auto(profile_t) input = { 0 };
	int ret;

	if (target)
		target_serve(target, capture);
	if (aux_buffers_size(capture->recording->aux_buffers))
		return add_trace(sum, capture, opts, err);

	if (follows_calls(sum))
		return set_error(
			err, -ENODATA,
			"%s: there is no trace in it to follow calls in; record with 'trbe record'",
			capture->recording->name);
	ignore_patch_sites(capture);
	profile_init(&input);
	ret = profile_add_samples(&input, capture, target ? &target->id : NULL, err);
	if (ret)
		return ret;
	if (!input.source)
		return add_trace(sum, capture, opts, err);
	return profile_sum_add(sum, &input, capture->recording->name, NULL, err);
}

/* An input that adds nothing is an error only if all are such; then the most telling one is. */
static int report_misses(struct profile_sum *sum, struct trbe_error *err)
{
	const struct trbe_error *miss, *fatal = NULL;

	if (!sum->total.source) {
		if (!sum->misses->len)
			return set_error(err, -EINVAL, "the profile has no input");
		for_each_item(miss, sum->misses)
			if (!fatal || (miss->code == -ESTALE && fatal->code != -ESTALE))
				fatal = miss;
	}
	for_each_item(miss, sum->misses)
		if (miss != fatal)
			report_warning(sum->reporter, "%s", miss->message);
	if (sum->missed > MAX_NAMED_INPUTS)
		report_warning(sum->reporter, "%" PRIu64 " inputs in all added nothing",
			       sum->missed);
	return fatal ? set_error(err, fatal->code, "%s", fatal->message) : 0;
}

static void summarize(const struct profile_sum *sum, struct trbe_profile_summary *summary)
{
	const struct binary_counts *binary;

	*summary = (struct trbe_profile_summary){
		.gaps = sum->total.gaps,
		.scale = 1,
		.sampled = sum->total.source == PROFILE_SAMPLES,
		.kernel = sum->target && sum->target->kernel,
	};
	for_each_binary(binary, &sum->total) {
		summary->binaries++;
		summary->ranges += binary->ranges->len;
		summary->branches += binary->branches->len;
	}
}

int profile_sum_finish(struct profile_sum *sum, struct trbe_profile_summary *summary,
		       struct trbe_error *err)
{
	int ret = report_misses(sum, err);

	if (ret)
		return ret;
	if (sum->gapped > MAX_NAMED_INPUTS)
		report_warning(sum->reporter, "%" PRIu64 " inputs in all had gaps", sum->gapped);
	profile_settle(&sum->total);
	summarize(sum, summary);
	return 0;
}
