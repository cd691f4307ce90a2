// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/needed_images.h"

static void add_missing(GArray *needed, struct trbe_counts *counts)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	const struct trbe_loss *loss;

	for (size_t i = 0; (loss = trbe_counts_loss(counts, i)); i++) {
		struct needed_image missing = { loss->image,
						loss->detail ?: trbe_cause_meaning(loss->cause) };

		if (loss->image && !loss->image->bytes && g_hash_table_add(seen, loss->image))
			g_array_append_val(needed, missing);
	}
}

/* Decoding loads just the images that the trace reaches. A jitdump is read in any case. */
static bool is_used(const struct trbe_image *image)
{
	return image->bytes && image->kind != IMAGE_DUMP &&
	       (image->loaded || image->kind == IMAGE_JIT);
}

GArray *needed_images(struct trbe_capture *capture, const struct trbe_counts_opts *opts,
		      struct trbe_error *err)
{
	struct trbe_counts *counts = trbe_counts_new(capture, opts, err);
	GPtrArray *images = capture->machine->images;
	GArray *needed;

	if (!counts)
		return NULL;
	needed = g_array_new(FALSE, FALSE, sizeof(struct needed_image));
	trbe_counts_update(counts);
	add_missing(needed, counts);
	trbe_counts_free(counts);

	for (guint i = 0; i < images->len; i++) {
		struct needed_image found = { .image = images->pdata[i] };

		if (is_used(found.image))
			g_array_append_val(needed, found);
	}
	return needed;
}
