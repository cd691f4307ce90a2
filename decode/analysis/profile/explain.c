// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/explain.h"

/* A message names at most this many of the binaries that ran in place of the target. */
#define MAX_NAMED 4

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

/*
 * A loss that names an image explains the most. Otherwise, take the one that cost the most trace.
 */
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

int explain_miss(const struct target *target, const struct profile *input, const char *name,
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
