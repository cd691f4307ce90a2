// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/activity.h"

#include "decode/analysis/selection.h"

static int compare_cpus(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	return compare(GPOINTER_TO_INT(left), GPOINTER_TO_INT(right));
}

void strips_init(struct strips *strips, bool timed)
{
	*strips = (struct strips){
		.timed = timed,
		.by_cpu = g_tree_new_full(compare_cpus, NULL, NULL, g_free),
		.bin_width = 1,
	};
}

void strips_clear(struct strips *strips)
{
	g_tree_unref(strips->by_cpu);
}

static gboolean halve(void *key G_GNUC_UNUSED, void *value, void *unused G_GNUC_UNUSED)
{
	struct bin *bins = ((struct strip *)value)->bins;

	for (int i = 0; i < STRIP_BINS; i += 2) {
		struct bin both = bins[i + bins[i + 1].hole];

		both.instructions = bins[i].instructions + bins[i + 1].instructions;
		bins[i / 2] = both;
	}
	memset(bins + STRIP_BINS / 2, 0, sizeof(*bins) * (STRIP_BINS / 2));
	return FALSE;
}

static gboolean end_hole(void *key G_GNUC_UNUSED, void *value, void *context)
{
	const struct strips *strips = context;
	struct strip *strip = value;
	u64 first = strip->last / strips->bin_width;

	for (u64 i = first + 1; strip->losing && i <= strips->length / strips->bin_width; i++) {
		strip->bins[i].hole = true;
		strip->bins[i].cause = strip->bins[first].cause;
	}
	strip->losing = false;
	return FALSE;
}

static struct bin *bin_at_end(struct strips *strips, struct strip *strip)
{
	while (strips->length / strips->bin_width >= STRIP_BINS) {
		g_tree_foreach(strips->by_cpu, halve, NULL);
		strips->bin_width *= 2;
	}
	end_hole(NULL, strip, strips);
	strip->last = strips->length;
	return &strip->bins[strips->length / strips->bin_width];
}

void strips_add(struct strips *strips, const struct trbe_step *step)
{
	bool is_gap = step->event && step->event->type == TRBE_EVENT_GAP;
	struct strip *strip;
	struct bin *bin;

	if (!is_gap && step->type != TRBE_STEP_RUN)
		return;
	strip = g_tree_lookup(strips->by_cpu, GINT_TO_POINTER(step->cpu));
	if (!strip) {
		strip = g_new0(struct strip, 1);
		strip->cpu = step->cpu;
		g_tree_insert(strips->by_cpu, GINT_TO_POINTER(step->cpu), strip);
	}

	strips->origin = strips->origin ?: step->time;
	if (!strips->timed)
		strips->length += step->instructions;
	else if (step->time > strips->origin)
		strips->length = MAX(strips->length, step->time - strips->origin);

	bin = bin_at_end(strips, strip);
	bin->instructions += step->instructions;
	strip->instructions += step->instructions;
	if (is_gap) {
		bin->hole = true;
		bin->cause = step->event->gap.cause;
		strip->gaps++;
		/* After these the CPU was traced again, even if it then stood idle. */
		strip->losing = bin->cause != TRBE_CAUSE_WRAP && !lacks_only_code(bin->cause);
	}
}

unsigned int strips_finish(struct strips *strips)
{
	g_tree_foreach(strips->by_cpu, end_hole, strips);
	return strips->length / strips->bin_width + 1;
}
