// SPDX-License-Identifier: GPL-2.0
/* Spreads a capture's segments over threads, each of which counts into counts of its own. */
#include "decode/analysis/counts/counter.h"

#include <sched.h>

#include "decode/analysis/counts/summary.h"
#include "decode/flow/walker.h"
#include "decode/opencsd/adapter.h"

#define MAX_JOBS 256

/* Another thread pays only from about this much trace each. */
#define BYTES_PER_JOB (64 * 1024)

struct worker {
	struct trbe_counts *counts;
	GThread *thread;
	struct counts counted;
	struct walker *walker; /* or NULL */
	struct opencsd *opencsd;
	u64 accelerated; /* bytes */
};

struct trbe_counts {
	struct trbe_capture *capture;
	struct trbe_counts_opts opts;
	GPtrArray *workers;
	struct summary *summary; /* NULL while the workers' counts are apart */
	bool taken;

	GMutex lock; /* for what follows, while the workers run */
	GArray *aux_buffers;
	guint next_aux;
	struct splitter splitter;
	u64 done, total;
};

static struct worker *worker_new(struct trbe_counts *counts)
{
	struct worker *worker = g_new0(struct worker, 1);

	worker->counts = counts;
	counts_init(&worker->counted);
	if (counts->opts.engine == TRBE_ENGINE_AUTO)
		worker->walker = walker_new(counts->capture->machine, &worker->counted);
	worker->opencsd = opencsd_new(counts->capture->machine);
	return worker;
}

static void worker_free(void *item)
{
	struct worker *worker = item;

	walker_free(worker->walker);
	opencsd_free(worker->opencsd);
	counts_clear(&worker->counted);
	g_free(worker);
}

/* Gaps between AUX buffers are counted on the way. */
static GBytes *next_batch(struct worker *worker, struct segment *batch)
{
	struct trbe_counts *counts = worker->counts;
	g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&counts->lock);

	for (;;) {
		size_t used = counts->splitter.used;
		GBytes *owner = splitter_next(&counts->splitter, batch);
		const struct aux_buffer *aux;

		if (owner) {
			counts->done += counts->splitter.used - used;
			report_progress(counts->capture->reporter, counts->done, counts->total);
			return owner;
		}
		splitter_clear(&counts->splitter);
		if (counts->next_aux == counts->aux_buffers->len)
			return NULL;

		aux = &g_array_index(counts->aux_buffers, struct aux_buffer, counts->next_aux++);
		if (aux->bytes) {
			splitter_init(&counts->splitter, aux);
		} else {
			struct trbe_event gap = gap_of_aux(aux);

			worker->counted.sink.event(&worker->counted.sink, &gap);
		}
	}
}

static void count_segment(struct worker *worker, const struct segment *segment)
{
	if (worker->walker && walker_count(worker->walker, segment)) {
		worker->accelerated += segment->size;
		return;
	}
	opencsd_begin(worker->opencsd, segment, &worker->counted.sink);
	while (opencsd_step(worker->opencsd))
		;
}

static void *work(void *context)
{
	struct worker *worker = context;
	struct segment batch, segment;
	GBytes *owner;

	while ((owner = next_batch(worker, &batch))) {
		while (batch_take_segment(&batch, &segment))
			count_segment(worker, &segment);
		g_bytes_unref(owner);
	}
	return NULL;
}

static unsigned int usable_cpus(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) ? g_get_num_processors() :
							   (unsigned int)CPU_COUNT(&cpus);
}

struct trbe_counts *trbe_counts_new(struct trbe_capture *capture,
				    const struct trbe_counts_opts *opts, struct trbe_error *err)
{
	struct trbe_counts_opts own;
	struct trbe_counts *counts;

	if (copy_opts(&own, sizeof(own), opts, err))
		return NULL;
	own.jobs = MIN(own.jobs ?: usable_cpus(), MAX_JOBS);

	counts = g_new0(struct trbe_counts, 1);
	counts->capture = capture;
	counts->opts = own;
	counts->workers = g_ptr_array_new_with_free_func(worker_free);
	g_ptr_array_add(counts->workers, worker_new(counts));
	counts->splitter.done = true;
	g_mutex_init(&counts->lock);
	return counts;
}

void trbe_counts_update(struct trbe_counts *counts)
{
	struct worker **workers;
	unsigned int jobs;
	u64 size;

	g_clear_pointer(&counts->summary, summary_free);
	counts->aux_buffers = capture_next_aux_buffers(counts->capture, &counts->taken);
	if (!counts->aux_buffers)
		return;
	counts->next_aux = 0;
	size = aux_buffers_size(counts->aux_buffers);
	counts->total += size;

	jobs = MIN(counts->opts.jobs, 1 + size / BYTES_PER_JOB);
	while (counts->workers->len < jobs)
		g_ptr_array_add(counts->workers, worker_new(counts));
	workers = (struct worker **)counts->workers->pdata;

	/* If a thread cannot start, the others do its share. */
	for (unsigned int i = 1; i < jobs; i++)
		workers[i]->thread = g_thread_try_new("trbe-count", work, workers[i], NULL);
	work(workers[0]);
	for (unsigned int i = 1; i < jobs; i++)
		if (workers[i]->thread)
			g_thread_join(workers[i]->thread);
	g_clear_pointer(&counts->aux_buffers, g_array_unref);
}

const struct counts *counter_counts(struct trbe_counts *counts)
{
	struct worker **workers = (struct worker **)counts->workers->pdata;

	for (guint i = 0; i < counts->workers->len; i++) {
		if (workers[i]->walker)
			walker_flush(workers[i]->walker);
		if (i)
			counts_move(&workers[0]->counted, &workers[i]->counted);
	}
	return &workers[0]->counted;
}

u64 counter_accelerated(const struct trbe_counts *counts)
{
	u64 bytes = 0;

	for (guint i = 0; i < counts->workers->len; i++)
		bytes += ((struct worker *)counts->workers->pdata[i])->accelerated;
	return bytes;
}

struct trbe_capture *counter_capture(const struct trbe_counts *counts)
{
	return counts->capture;
}

static struct summary *summary_of(struct trbe_counts *counts)
{
	if (!counts->summary)
		counts->summary = summary_new(counts->capture, counter_counts(counts));
	return counts->summary;
}

static const void *item_at(GArray *array, size_t index)
{
	return index < array->len ? array->data + index * g_array_get_element_size(array) : NULL;
}

const struct trbe_totals *trbe_counts_totals(struct trbe_counts *counts)
{
	return &summary_of(counts)->totals;
}

const struct trbe_function *trbe_counts_function(struct trbe_counts *counts, size_t index)
{
	return item_at(summary_of(counts)->functions, index);
}

const struct trbe_thread *trbe_counts_thread(struct trbe_counts *counts, size_t index)
{
	return item_at(summary_of(counts)->threads, index);
}

const struct trbe_loss *trbe_counts_loss(struct trbe_counts *counts, size_t index)
{
	return item_at(summary_of(counts)->losses, index);
}

void trbe_counts_free(struct trbe_counts *counts)
{
	if (!counts)
		return;
	g_clear_pointer(&counts->summary, summary_free);
	g_ptr_array_unref(counts->workers);
	g_mutex_clear(&counts->lock);
	g_free(counts);
}
