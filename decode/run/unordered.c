// SPDX-License-Identifier: GPL-2.0
#include "decode/run/unordered.h"

struct worker {
	struct unordered *unordered;
	unsigned int number;
	GThread *thread;
	struct decoder *decoder; /* or NULL until it is needed */
	struct ops ops;
};

struct unordered {
	struct trbe_capture *capture;
	struct decode_settings settings;
	enum detail detail;
	struct ops_sink sink;
	struct worker *workers;
	bool taken;

	GMutex lock; /* for what follows, while the workers run */
	GArray *aux_buffers;
	guint next_aux;
	struct splitter splitter;
	u64 done, total;
};

struct unordered *unordered_new(struct trbe_capture *capture,
				const struct decode_settings *settings, enum detail detail,
				struct ops_sink sink)
{
	struct unordered *unordered = g_new(struct unordered, 1);

	*unordered = (struct unordered){
		.capture = capture,
		.settings = *settings,
		.detail = detail,
		.sink = sink,
		.workers = g_new0(struct worker, settings->jobs),
		.splitter.done = true,
	};
	g_mutex_init(&unordered->lock);
	return unordered;
}

void unordered_free(struct unordered *unordered)
{
	for (struct worker *worker = unordered->workers;
	     worker < unordered->workers + unordered->settings.jobs && worker->decoder; worker++) {
		ops_clear(&worker->ops);
		decoder_free(worker->decoder);
	}
	g_mutex_clear(&unordered->lock);
	g_free(unordered->workers);
	g_free(unordered);
}

/* Returns false at the end. For an AUX buffer without bytes, @owner is NULL. */
static bool next_batch(struct unordered *unordered, struct segment *batch, GBytes **owner)
{
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&unordered->lock);
	struct splitter *splitter = &unordered->splitter;
	size_t used;

	if (splitter->done) {
		splitter_clear(splitter);
		if (unordered->next_aux == unordered->aux_buffers->len)
			return false;
		splitter_init(splitter, &g_array_index(unordered->aux_buffers, struct aux_buffer,
						       unordered->next_aux++));
	}
	used = splitter->used;
	batch->aux = splitter->aux;
	*owner = splitter_next(splitter, batch);
	unordered->done += splitter->used - used;
	report_progress(unordered->capture->reporter, unordered->done, unordered->total);
	return true;
}

static void *work(void *context)
{
	struct worker *worker = context;
	struct unordered *unordered = worker->unordered;
	struct segment batch;
	GBytes *owner;
	bool more;

	while (next_batch(unordered, &batch, &owner)) {
		if (owner)
			decoder_begin(worker->decoder, &batch);
		else
			ops_set_gap(&worker->ops, batch.aux);
		do {
			more = owner && decoder_fill(worker->decoder, &worker->ops);
			unordered->sink.consume(unordered->sink.context, worker->number, batch.aux,
						&worker->ops);
		} while (more);
		g_bytes_unref(owner);
	}
	return NULL;
}

void unordered_run(struct unordered *unordered)
{
	struct worker *workers = unordered->workers;
	unsigned int jobs;
	u64 size;

	unordered->aux_buffers = capture_next_aux_buffers(unordered->capture, &unordered->taken);
	if (!unordered->aux_buffers)
		return;
	unordered->next_aux = 0;
	size = aux_buffers_size(unordered->aux_buffers);
	unordered->total += size;

	jobs = jobs_for(&unordered->settings, size);
	for (unsigned int i = 0; i < jobs; i++) {
		if (workers[i].decoder)
			continue;
		workers[i] = (struct worker){ .unordered = unordered, .number = i };
		workers[i].decoder = decoder_new(unordered->capture->machine,
						 unordered->settings.engine, unordered->detail);
		ops_init(&workers[i].ops);
	}

	/* If a thread cannot start, the others do its share. */
	for (unsigned int i = 1; i < jobs; i++)
		workers[i].thread = start_worker(work, &workers[i]);
	work(&workers[0]);
	for (unsigned int i = 1; i < jobs; i++)
		if (workers[i].thread)
			g_thread_join(workers[i].thread);
	g_clear_pointer(&unordered->aux_buffers, g_array_unref);
}

const struct ops_sink *unordered_delegate(struct unordered *unordered)
{
	const struct trbe_capture *capture = unordered->capture;

	if (unordered->taken || capture->stream ||
	    unordered->settings.engine != capture->settings.engine ||
	    unordered->settings.jobs < capture->settings.jobs)
		return NULL;
	unordered->taken = true;
	return &unordered->sink;
}
