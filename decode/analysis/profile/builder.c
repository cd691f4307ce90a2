// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/builder.h"

struct binary_counts *builder_binary(struct profile_builder *builder, struct trbe_image *image)
{
	void *binary = NULL;
	struct build_id id;

	if (!image || g_hash_table_lookup_extended(builder->binaries, image, NULL, &binary))
		return binary;
	id = profile_id(image);
	if (id.size)
		binary = profile_binary(builder->profile, &id, image->name);
	g_hash_table_insert(builder->binaries, image, binary);
	return binary;
}

void builder_init(struct profile_builder *builder, struct profile *profile,
		  struct trbe_capture *capture)
{
	*builder = (struct profile_builder){
		.profile = profile,
		.capture = capture,
		.binaries = g_hash_table_new(NULL, NULL),
	};
}

/* A binary that was mapped but never ran is listed with no counts, to explain an empty profile. */
void builder_finish(struct profile_builder *builder)
{
	GPtrArray *images = builder->capture->machine->images;

	for (guint i = 0; i < images->len; i++) {
		const struct trbe_image *image = images->pdata[i];
		const struct build_id *id = recorded_id(image);

		if (id->size && !g_tree_lookup(builder->profile->binaries, id))
			profile_binary(builder->profile, id, image->name);
	}
	g_hash_table_unref(builder->binaries);
}

void builder_add_range(struct profile_builder *builder, struct trbe_image *image, u64 first,
		       u64 last, u64 count)
{
	struct binary_counts *binary = builder_binary(builder, image);
	struct flow_count range = { .count = count };

	if (!binary)
		return;
	range.from = first - text_of(image);
	range.to = last - text_of(image);
	profile_add_range(builder->profile, binary, &range);
}

/*
 * A branch between two binaries counts in both. A return from an exception only resumes what
 * was interrupted: at a function's first instruction it would pass for a second call.
 */
void builder_add_branch(struct profile_builder *builder, const struct edge_count *edge,
			u64 mispredicts)
{
	struct binary_counts *source = builder_binary(builder, edge->from_image);
	struct binary_counts *target = builder_binary(builder, edge->to_image);
	struct flow_count branch = {
		.from = source ? edge->from - text_of(edge->from_image) : OUTSIDE,
		.to = target ? edge->to - text_of(edge->to_image) : OUTSIDE,
		.kind = edge->kind,
		.count = edge->count,
		.mispredicts = mispredicts,
	};
	struct flow_count leaving = branch;

	if (edge->kind == TRBE_BRANCH_EXCEPTION_RETURN)
		return;
	if (source != target) {
		leaving.to = OUTSIDE;
		branch.from = OUTSIDE;
		if (source)
			profile_add_branch(builder->profile, source, &leaving);
	}
	if (target)
		profile_add_branch(builder->profile, target, &branch);
}
