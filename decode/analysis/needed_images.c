// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/needed_images.h"

#include "decode/analysis/calls/kept_callers.h"

/* The first files that a program maps are its executable and its dynamic linker. */
#define FIRST_FILES 2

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

/* A debugger needs those, whether or not the trace reaches them. */
static void load_first_files(const struct task *task)
{
	g_autoptr(GPtrArray) mappings = address_space_mappings(task->space);
	const struct trbe_image *last = NULL;

	for (guint i = mappings->len, count = 0; i-- && count < FIRST_FILES;) {
		struct trbe_image *image = ((const struct mapping *)mappings->pdata[i])->image;

		if (image->kind == IMAGE_FILE && image != last) {
			image_load(image);
			last = image;
			count++;
		}
	}
}

/* The callers that the recorder kept may be in code that ran before the trace. */
static void load_kept_code(const struct trbe_capture *capture, const struct stop *stop)
{
	const struct task *task =
		machine_task(capture->machine, stop->public.pid, stop->public.time);

	if (task)
		load_first_files(task);
	for (guint i = 0; i < stop->threads->len; i++) {
		const struct kept_thread *kept = stop->threads->pdata[i];

		locate_address(capture, kept->tid, kept->time, kept->registers[REGISTER_PC]);
		g_array_unref(kept_callers(capture, kept));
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
	for (guint i = 0; i < capture->recording->stops->len; i++)
		load_kept_code(capture, capture->recording->stops->pdata[i]);

	for (guint i = 0; i < images->len; i++) {
		struct needed_image found = { .image = images->pdata[i] };

		if (is_used(found.image))
			g_array_append_val(needed, found);
	}
	return needed;
}
