// SPDX-License-Identifier: GPL-2.0
#include "decode/run/merge.h"

#include "decode/packet/index.h"
#include "decode/packet/timestamps.h"
#include "decode/run/pool.h"

/* The batches that are decoded before they are needed, for each thread. */
#define JOBS_AHEAD 4

/* A batch, and what its first slice inherits from those before. */
struct entrance {
	const struct aux_buffer *aux;
	guint batch;
	int tid;
	u64 time;
};

struct merge_mark {
	u64 time;	/* of the marked slice, which is in the first of the entrances */
	guint next_aux; /* the first AUX buffer whose time had not come */
	guint count;
	struct entrance entrances[];
};

/* One AUX buffer on its way to slices. */
struct queue {
	const struct aux_buffer *aux;
	struct splitter splitter;
	u64 reached; /* about the time that the batches so far have come to */
	GQueue jobs; /* submitted, and not begun to be read */
	struct job *job;
	struct entrance entrance; /* to that job's batch */
	guint next_slice;
	struct merged next;
};

struct merge {
	struct trbe_capture *capture;
	struct merge_scope scope;
	struct pool *pool;
	const struct ops_sink *tap; /* or NULL */
	bool taken;
	GArray *aux_buffers;
	guint next_aux;
	GHashTable
		*last_before; /* for each CPU, its last AUX buffer that starts before the scope */

	GPtrArray *active;   /* queues, by the time of their next slices */
	GQueue early;	     /* those whose time has not come, in order */
	struct queue *given; /* the first of the active ones, if its slice has been handed out */
	unsigned int ahead, max_ahead;
	struct merged untimed;
	u64 done, total;
};

static bool has_cpu(const struct merge_scope *scope, const struct aux_buffer *aux)
{
	return !scope->cpus || aux->cpu == TRBE_NO_ID ||
	       g_hash_table_contains(scope->cpus, GINT_TO_POINTER(aux->cpu));
}

/* A gap that is the last thing on its CPU before the scope may reach into it. */
static bool is_needed(const struct merge *merge, const struct aux_buffer *aux)
{
	const struct merge_scope *scope = &merge->scope;

	if (!has_cpu(scope, aux))
		return false;
	if (aux->end >= scope->from)
		return true;
	return (void *)aux >= g_hash_table_lookup(merge->last_before, GINT_TO_POINTER(aux->cpu));
}

/* Without timestamps, all of an AUX buffer has the time of its beginning. */
static bool is_stamped(const struct aux_buffer *aux, const GArray *index)
{
	const struct index_entry *entry;

	for_each_item(entry, index)
		if (entry->time)
			return true;
	return aux->unit->config.configr & CONFIGR_TIMESTAMP;
}

static void seek(struct merge *merge, struct queue *queue)
{
	const struct merge_scope *scope = &merge->scope;
	const struct aux_buffer *aux = queue->aux;
	g_autoptr(GArray) index = NULL;

	if (aux == scope->first_aux) {
		splitter_seek(&queue->splitter, scope->first_batch);
	} else if (aux->bytes &&
		   (aux->begin < scope->from || (scope->first_aux && aux < scope->first_aux))) {
		index = segment_index_new(merge->capture->recording, aux);
		splitter_seek(&queue->splitter, is_stamped(aux, index) ?
							segment_index_find(index, scope->from) :
							index->len - 1);
	}
	merge->total -= queue->splitter.used;
}

static void tap_job(const struct merge *merge, const struct job *job)
{
	if (merge->tap)
		merge->tap->consume(merge->tap->context, job->worker, job->batch.aux, &job->ops);
}

static void tap_gap(const struct merge *merge, const struct aux_buffer *aux)
{
	struct ops ops;

	if (!merge->tap)
		return;
	ops_init(&ops);
	ops_set_gap(&ops, aux);
	merge->tap->consume(merge->tap->context, 0, aux, &ops);
	ops_clear(&ops);
}

static struct queue *queue_new(const struct aux_buffer *aux)
{
	struct queue *queue = g_new0(struct queue, 1);

	queue->aux = queue->entrance.aux = queue->next.aux = aux;
	queue->reached = queue->next.slice.time = queue->entrance.time = aux->begin;
	queue->next.cpu = aux->cpu;
	splitter_init(&queue->splitter, aux);
	return queue;
}

/* Makes a queue of the next AUX buffer, behind the other early ones. Returns NULL at the end. */
static struct queue *add_queue(struct merge *merge)
{
	while (merge->aux_buffers && merge->next_aux < merge->aux_buffers->len) {
		const struct aux_buffer *aux =
			&g_array_index(merge->aux_buffers, struct aux_buffer, merge->next_aux++);
		struct queue *queue;

		if (!is_needed(merge, aux))
			continue;
		queue = queue_new(aux);
		seek(merge, queue);
		if (!aux->bytes)
			tap_gap(merge, aux);
		g_queue_push_tail(&merge->early, queue);
		return queue;
	}
	return NULL;
}

static void queue_free(void *item, void *context)
{
	struct merge *merge = context;
	struct queue *queue = item;

	if (queue->job)
		pool_release(merge->pool, queue->job);
	while (queue->jobs.length)
		pool_release(merge->pool, g_queue_pop_head(&queue->jobs));
	splitter_clear(&queue->splitter);
	g_free(queue);
}

static void submit(struct merge *merge, struct queue *queue)
{
	size_t used = queue->splitter.used;
	struct segment batch;
	GBytes *owner = splitter_next(&queue->splitter, &batch);

	if (merge->max_ahead && !batch.last && (batch.config.configr & CONFIGR_TIMESTAMP))
		queue->reached =
			MAX(queue->reached, first_timestamp(merge->capture->recording, &batch));
	g_queue_push_tail(&queue->jobs, pool_submit(merge->pool, &batch, owner));
	merge->ahead++;
	merge->done += queue->splitter.used - used;
	report_progress(merge->capture->reporter, merge->done, merge->total);
}

static struct queue *more_urgent(struct queue *best, struct queue *other)
{
	if (other->splitter.done)
		return best;
	if (!best || other->reached < best->reached ||
	    (other->reached == best->reached && other->aux < best->aux))
		return other;
	return best;
}

/* Keeps the threads busy with the batches that will probably be needed first. */
static void work_ahead(struct merge *merge)
{
	while (merge->ahead < merge->max_ahead) {
		const struct queue *newest = g_queue_peek_tail(&merge->early);
		struct queue *best = NULL;

		if ((!newest || newest->splitter.batches || !newest->aux->bytes) &&
		    merge->early.length < 2 * merge->max_ahead && add_queue(merge))
			continue;
		for (guint i = 0; i < merge->active->len; i++)
			best = more_urgent(best, merge->active->pdata[i]);
		for (GList *link = merge->early.head; link; link = link->next)
			best = more_urgent(best, link->data);
		if (!best)
			return;
		submit(merge, best);
	}
}

/* Returns false at the end of the AUX buffer. */
static bool next_ops(struct merge *merge, struct queue *queue)
{
	queue->next_slice = 0;
	if (queue->job && pool_continue(queue->job))
		return true;
	if (queue->job)
		pool_release(merge->pool, g_steal_pointer(&queue->job));
	if (!queue->jobs.length && queue->splitter.done)
		return false;
	if (!queue->jobs.length)
		submit(merge, queue);

	queue->entrance.batch = queue->splitter.batches - queue->jobs.length;
	queue->entrance.tid = queue->next.slice.tid;
	queue->entrance.time = queue->next.slice.time;
	queue->next.opens_batch = true;
	queue->next.opens_buffer |= !queue->entrance.batch;
	queue->job = g_queue_pop_head(&queue->jobs);
	merge->ahead--;
	work_ahead(merge);
	pool_wait(merge->pool, queue->job);
	queue->next.ops = &queue->job->ops;
	return true;
}

static bool is_before_tail(const struct merge *merge, const struct queue *queue)
{
	const struct merge_scope *scope = &merge->scope;
	u64 time = queue->next.slice.time;

	return scope->first_aux &&
	       (time < scope->from || (time == scope->from && queue->aux < scope->first_aux));
}

/* Moves on to the queue's next slice that is not empty. Returns false if there is none. */
static bool advance(struct merge *merge, struct queue *queue)
{
	struct slice *slice = &queue->next.slice;
	struct time_reading reading = { 0 };
	u64 cycles = 0;

	queue->next.opens_batch = queue->next.opens_buffer = false;
	for (;;) {
		u64 time = slice->time;
		int tid = slice->tid;

		if (!queue->aux->bytes) {
			*slice = gap_of_aux(queue->aux);
			slice->time = time;
			return !queue->next_slice++;
		}
		while (!queue->job || queue->next_slice == queue->job->ops.slices->len) {
			if (!next_ops(merge, queue))
				return false;
			tap_job(merge, queue->job);
		}

		*slice = *slice_at(&queue->job->ops, queue->next_slice++);
		slice->time =
			MAX(slice->time, slice->tid == tid ? time : MAX(time, slice->arrival));
		slice_inherit(slice, cycles, &reading);
		if (slice->type != TRBE_EVENT_RANGE || slice->op_count)
			return true;
		cycles = slice->cycles;
		reading = slice->reading;
	}
}

static bool comes_before(const struct queue *a, const struct queue *b)
{
	u64 left = a->next.slice.time, right = b->next.slice.time;

	return left < right || (left == right && a->aux < b->aux);
}

/* Advances the first queue, and puts it in its place. */
static void settle_first(struct merge *merge)
{
	struct queue *queue = merge->active->pdata[0];
	void **queues;
	guint i;

	if (!advance(merge, queue)) {
		queue_free(g_ptr_array_steal_index(merge->active, 0), merge);
		return;
	}
	queues = merge->active->pdata;
	for (i = 0; i + 1 < merge->active->len && comes_before(queues[i + 1], queue); i++)
		queues[i] = queues[i + 1];
	queues[i] = queue;
}

/* Starts each AUX buffer that may hold something earlier than the next slice. */
static void start_queues(struct merge *merge)
{
	const struct queue *queue;

	while ((queue = g_queue_peek_head(&merge->early) ?: add_queue(merge))) {
		const struct queue *first = merge->active->len ? merge->active->pdata[0] : NULL;

		if (first && queue->aux->begin >= first->next.slice.time)
			return;
		g_ptr_array_insert(merge->active, 0, g_queue_pop_head(&merge->early));
		settle_first(merge);
	}
}

static bool take_aux_buffers(struct merge *merge)
{
	const struct aux_buffer *aux;

	g_clear_pointer(&merge->aux_buffers, g_array_unref);
	merge->aux_buffers = capture_next_aux_buffers(merge->capture, &merge->taken);
	if (!merge->aux_buffers)
		return false;
	merge->next_aux = 0;

	g_hash_table_remove_all(merge->last_before);
	for_each_item(aux, merge->aux_buffers)
		if (aux->bytes && aux->begin < merge->scope.from)
			g_hash_table_insert(merge->last_before, GINT_TO_POINTER(aux->cpu),
					    (void *)aux);
	for_each_item(aux, merge->aux_buffers)
		if (aux->bytes && is_needed(merge, aux))
			merge->total += g_bytes_get_size(aux->bytes);
	merge->max_ahead = JOBS_AHEAD * pool_grow(merge->pool, merge->total);
	return true;
}

const struct merged *merge_next(struct merge *merge)
{
	if (g_steal_pointer(&merge->given))
		settle_first(merge);
	for (start_queues(merge); !merge->active->len; start_queues(merge))
		if (!take_aux_buffers(merge))
			return NULL;

	merge->given = merge->active->pdata[0];
	merge->given->next.before_tail = is_before_tail(merge, merge->given);
	if (merge->capture->recording->timed)
		return &merge->given->next;
	merge->untimed = merge->given->next;
	merge->untimed.slice.time = 0;
	return &merge->untimed;
}

struct merge *merge_new(struct trbe_capture *capture, enum detail detail,
			const struct merge_scope *scope)
{
	struct merge *merge = g_new0(struct merge, 1);

	merge->capture = capture;
	if (scope)
		merge->scope = *scope;
	merge->pool = pool_new(capture, detail);
	merge->active = g_ptr_array_new();
	merge->last_before = g_hash_table_new(NULL, NULL);
	return merge;
}

struct merge_mark *merge_mark(const struct merge *merge)
{
	const struct queue *early = merge->early.head ? merge->early.head->data : NULL;
	const struct aux_buffer *all = (const void *)merge->aux_buffers->data;
	guint count = merge->active->len;
	struct merge_mark *mark = g_malloc(sizeof(*mark) + count * sizeof(struct entrance));

	mark->time = merge->given->next.slice.time;
	mark->next_aux = early ? early->aux - all : merge->next_aux;
	mark->count = count;
	for (guint i = 0; i < count; i++)
		mark->entrances[i] = ((const struct queue *)merge->active->pdata[i])->entrance;
	return mark;
}

/* The other queues start at the batches that they were in, and pass over what had been handed out. */
void merge_resume(struct merge *merge, const struct merge_mark *mark)
{
	struct queue marked = { .aux = mark->entrances[0].aux, .next.slice.time = mark->time };

	take_aux_buffers(merge);
	merge->next_aux = mark->next_aux;
	for (guint i = 0; i < mark->count; i++) {
		const struct entrance *entrance = &mark->entrances[i];
		struct queue *queue = queue_new(entrance->aux);

		queue->reached = queue->next.slice.time = entrance->time;
		queue->next.slice.tid = entrance->tid;
		splitter_seek(&queue->splitter, entrance->batch);
		g_ptr_array_insert(merge->active, 0, queue);
		settle_first(merge);
	}
	while (merge->active->len && comes_before(merge->active->pdata[0], &marked))
		settle_first(merge);
}

void merge_tap(struct merge *merge, const struct ops_sink *sink)
{
	merge->tap = sink;
}

void merge_free(struct merge *merge)
{
	g_ptr_array_foreach(merge->active, queue_free, merge);
	g_queue_foreach(&merge->early, queue_free, merge);
	g_queue_clear(&merge->early);
	g_ptr_array_unref(merge->active);
	pool_free(merge->pool);
	g_hash_table_unref(merge->last_before);
	g_clear_pointer(&merge->aux_buffers, g_array_unref);
	g_free(merge);
}

/*
 * Goes back by @bytes in @aux from the time @until, and lessens @bytes by what it finds. Returns
 * the batch that it has come to, which has a known time, and that time in @time.
 */
static guint go_back(const struct recording *recording, const struct aux_buffer *aux, u64 until,
		     u64 *bytes, u64 *time)
{
	g_autoptr(GArray) index = segment_index_new(recording, aux);
	const struct index_entry *entries = (const void *)index->data;
	bool stamped = is_stamped(aux, index);
	guint batch = stamped ? segment_index_find(index, until) : index->len - 1;
	size_t end =
		batch + 1 < index->len ? entries[batch + 1].used : g_bytes_get_size(aux->bytes);

	while (batch && (end - entries[batch].used < *bytes || (stamped && !entries[batch].time)))
		batch--;
	*bytes -= MIN(*bytes, end - entries[batch].used);
	*time = batch && stamped ? entries[batch].time : aux->begin;
	return batch;
}

bool merge_scope_tail(struct trbe_capture *capture, u64 until, u64 bytes, struct merge_scope *scope)
{
	const GArray *all = capture->recording->aux_buffers;

	for (guint i = all->len; i--;) {
		const struct aux_buffer *aux = &g_array_index(all, struct aux_buffer, i);
		guint batch;
		u64 time;

		if (!aux->bytes || aux->begin >= until || !has_cpu(scope, aux))
			continue;
		batch = go_back(capture->recording, aux, until, &bytes, &time);
		if (bytes)
			continue;
		if (time < scope->from || (time == scope->from && scope->from))
			return false;
		scope->from = time;
		scope->first_aux = aux;
		scope->first_batch = batch;
		return true;
	}
	return false;
}
