// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/from_trace.h"

#include "decode/analysis/brbe/correlate.h"
#include "decode/analysis/profile/builder.h"

void profile_add_trace(struct profile *profile, struct trbe_counts *counts)
{
	struct trbe_correlation *samples = correlate_counts(counts);
	const struct counts *flat = counter_counts(counts);
	const struct range_count *range;
	const struct edge_count *edge;
	const struct trbe_loss *loss;
	struct profile_builder builder;

	builder_init(&builder, profile, trbe_counts_capture(counts));
	profile->source = PROFILE_TRACE;
	for_each_member(range, flat->ranges)
		if (range->start < range->end)
			builder_add_range(&builder, range->image, range->start,
					  MAX(range->start, range->end - range->last_size),
					  range->count);
	for_each_member(edge, flat->edges)
		builder_add_branch(&builder, edge, edge_mispredicts(samples, edge));
	trbe_correlation_free(samples);
	for_each_member(loss, flat->losses)
		profile_add_gaps(profile, loss->gaps);
	builder_finish(&builder);
}
