/* SPDX-License-Identifier: GPL-2.0 */
/* Enters counts of one capture's images into an empty profile, under their binaries' IDs. */
#ifndef TRBE_ANALYSIS_PROFILE_BUILDER_H
#define TRBE_ANALYSIS_PROFILE_BUILDER_H

#include "decode/analysis/profile/binary_id.h"
#include "decode/analysis/profile/profile.h"
#include "decode/analysis/counts/counts.h"
#include "decode/run/capture.h"

struct profile_builder {
	struct profile *profile;
	struct trbe_capture *capture;
	GHashTable *binaries; /* by image; NULL for an image that no optimiser could use */
};

void builder_init(struct profile_builder *builder, struct profile *profile,
		  struct trbe_capture *capture);

/* NULL if no optimiser could use the image. */
struct binary_counts *builder_binary(struct profile_builder *builder, struct trbe_image *image);

/* What to subtract from an image address to get the address that a profile uses. */
static inline u64 text_of(const struct trbe_image *image)
{
	return image->kind == IMAGE_KERNEL ? kernel_text(image) - image->slide : 0;
}

/* @first and @last are the image addresses of the range's first and last instruction. */
void builder_add_range(struct profile_builder *builder, struct trbe_image *image, u64 first,
		       u64 last, u64 count);
void builder_add_branch(struct profile_builder *builder, const struct edge_count *edge,
			u64 mispredicts);

/* Completes the profile, and frees what the builder holds. */
void builder_finish(struct profile_builder *builder);

#endif
