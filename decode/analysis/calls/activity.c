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

/* Where the axis counts instructions, those of one slice may fill many bins. */
static void add_instructions(struct strips *strips, struct strip *strip, u64 count)
{
	strip->instructions += count;
	while (count) {
		struct bin *bin = bin_at_end(strips, strip);
		u64 room = strips->bin_width - strips->length % strips->bin_width;
		u64 some = strips->timed ? count : MIN(count, room);

		bin->instructions += some;
		count -= some;
		if (!strips->timed)
			strips->length += some;
	}
}

void strips_add(struct strips *strips, const struct slice *slice, int cpu)
{
	struct strip *strip;
	struct bin *bin;

	if (slice->type != TRBE_EVENT_GAP &&
	    (slice->type != TRBE_EVENT_RANGE || !slice->instructions))
		return;
	strip = g_tree_lookup(strips->by_cpu, GINT_TO_POINTER(cpu));
	if (!strip) {
		strip = g_new0(struct strip, 1);
		strip->cpu = cpu;
		g_tree_insert(strips->by_cpu, GINT_TO_POINTER(cpu), strip);
	}

	strips->origin = strips->origin ?: slice->time;
	if (strips->timed && slice->time > strips->origin)
		strips->length = MAX(strips->length, slice->time - strips->origin);
	if (slice->type == TRBE_EVENT_RANGE)
		add_instructions(strips, strip, slice->instructions);
	bin = bin_at_end(strips, strip);
	if (slice->type == TRBE_EVENT_GAP) {
		bin->hole = true;
		bin->cause = slice->gap.cause;
		strip->gaps++;
		/* After a wrap or missing code the CPU was traced again, even if it then stood idle. */
		strip->losing = bin->cause != TRBE_CAUSE_WRAP && !lacks_only_code(bin->cause);
	}
}

unsigned int strips_finish(struct strips *strips)
{
	g_tree_foreach(strips->by_cpu, end_hole, strips);
	return strips->length / strips->bin_width + 1;
}
