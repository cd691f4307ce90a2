// SPDX-License-Identifier: GPL-2.0
/* Lists a capture's packets, as OpenCSD reads them. */
#include "decode/opencsd/decode_tree.h"
#include "decode/packet/segment.h"
#include "decode/run/capture.h"

#define FEED_SIZE 4096

struct listing {
	int (*visit)(void *context, const struct trbe_packet *packet);
	void *context;
	int result;
	const struct aux_buffer *aux;
	u64 fed; /* bytes of the AUX buffer, up to the end of those being read */
};

static void see_packet(const void *context, const ocsd_datapath_op_t op,
		       const ocsd_trc_index_t index, const void *data, const uint32_t size,
		       const uint8_t *bytes)
{
	struct listing *listing = (struct listing *)context;
	char text[512] = "";
	struct trbe_packet packet = {
		.cpu = listing->aux->cpu,
		/* OpenCSD's index has 32 bits. */
		.position = listing->aux->position + listing->fed - (u32)(listing->fed - index),
		.bytes = bytes,
		.size = size,
		.text = text,
	};

	if (op != OCSD_OP_DATA || listing->result)
		return;
	ocsd_pkt_str(OCSD_PROTOCOL_ETMV4I, data, text, sizeof(text));
	listing->result = listing->visit(listing->context, &packet);
}

static void list_batch(struct listing *listing, dcd_tree_handle_t tree, const struct segment *batch)
{
	for (size_t at = batch->overlap; at < batch->size && !listing->result; at += FEED_SIZE) {
		u32 size = MIN(batch->size - at, FEED_SIZE);

		listing->fed += size;
		if (!decode_tree_feed(tree, listing->fed - size, batch->data + at, size))
			decode_tree_reset(tree);
	}
}

static void list_aux_buffer(struct listing *listing, const struct aux_buffer *aux)
{
	static const struct decode_tree_callbacks callbacks = { .packet = see_packet };
	dcd_tree_handle_t tree = decode_tree_new(&aux->unit->config, &callbacks, listing);
	struct splitter splitter;
	struct segment batch;
	GBytes *owner;

	if (!tree)
		return;
	listing->aux = aux;
	listing->fed = 0;
	splitter_init(&splitter, aux);
	splitter.as_written = true;
	while (!listing->result && (owner = splitter_next(&splitter, &batch))) {
		list_batch(listing, tree, &batch);
		g_bytes_unref(owner);
	}
	splitter_clear(&splitter);
	decode_tree_end(tree);
	decode_tree_free(tree);
}

int trbe_for_each_packet(struct trbe_capture *capture,
			 int (*visit)(void *context, const struct trbe_packet *packet),
			 void *context)
{
	struct listing listing = { .visit = visit, .context = context };
	bool taken = false;
	g_autoptr(GArray) aux_buffers = capture_next_aux_buffers(capture, &taken);
	const struct aux_buffer *aux;

	if (!aux_buffers)
		return 0;
	for_each_item(aux, aux_buffers)
		if (aux->bytes && !listing.result)
			list_aux_buffer(&listing, aux);
	return listing.result;
}
