// SPDX-License-Identifier: GPL-2.0
#include "decode/run/pool.h"

struct pool {
	struct trbe_capture *capture;
	enum detail detail;
	struct decoder *decoder; /* the consumer's, or NULL */
	GPtrArray *threads;
	GPtrArray *spare; /* jobs that were released */

	GMutex lock; /* for what follows, and for each job's state */
	GCond submitted, finished;
	GQueue waiting;
	unsigned int started; /* threads that have taken a number */
	bool closing;
};

static void job_free(void *item, void *unused G_GNUC_UNUSED)
{
	ops_clear(&((struct job *)item)->ops);
	g_free(item);
}

struct pool *pool_new(struct trbe_capture *capture, enum detail detail)
{
	struct pool *pool = g_new0(struct pool, 1);

	pool->capture = capture;
	pool->detail = detail;
	pool->threads = g_ptr_array_new();
	pool->spare = g_ptr_array_new();
	g_mutex_init(&pool->lock);
	g_cond_init(&pool->submitted);
	g_cond_init(&pool->finished);
	return pool;
}

void pool_free(struct pool *pool)
{
	g_mutex_lock(&pool->lock);
	pool->closing = true;
	g_cond_broadcast(&pool->submitted);
	g_mutex_unlock(&pool->lock);
	for (guint i = 0; i < pool->threads->len; i++)
		g_thread_join(pool->threads->pdata[i]);

	g_clear_pointer(&pool->decoder, decoder_free);
	g_ptr_array_foreach(pool->spare, job_free, NULL);
	g_ptr_array_unref(pool->spare);
	g_ptr_array_unref(pool->threads);
	g_cond_clear(&pool->submitted);
	g_cond_clear(&pool->finished);
	g_mutex_clear(&pool->lock);
	g_free(pool);
}

/* Called and left with the lock held. A batch that is not done keeps the decoder. */
static void run_job(struct pool *pool, struct job *job, unsigned int worker,
		    struct decoder **decoder)
{
	struct trbe_capture *capture = pool->capture;

	g_queue_unlink(&pool->waiting, &job->link);
	job->state = JOB_RUNNING;
	job->worker = worker;
	g_mutex_unlock(&pool->lock);

	g_rw_lock_reader_lock(&capture->feeding);
	if (!*decoder)
		*decoder = decoder_new(capture->machine, capture->settings.engine, pool->detail);
	decoder_begin(*decoder, &job->batch);
	if (decoder_fill(*decoder, &job->ops))
		job->unfinished = g_steal_pointer(decoder);
	g_rw_lock_reader_unlock(&capture->feeding);

	g_mutex_lock(&pool->lock);
	job->state = JOB_DONE;
	g_cond_signal(&pool->finished);
}

static void *work(void *context)
{
	struct decoder *decoder = NULL;
	struct pool *pool = context;
	unsigned int worker;

	g_mutex_lock(&pool->lock);
	worker = ++pool->started;
	while (!pool->closing) {
		if (pool->waiting.head)
			run_job(pool, pool->waiting.head->data, worker, &decoder);
		else
			g_cond_wait(&pool->submitted, &pool->lock);
	}
	g_mutex_unlock(&pool->lock);
	g_clear_pointer(&decoder, decoder_free);
	return NULL;
}

unsigned int pool_grow(struct pool *pool, u64 bytes)
{
	const struct decode_settings *settings = &pool->capture->settings;
	GThread *thread;

	while (settings->in_background && pool->threads->len + 1 < jobs_for(settings, bytes) &&
	       (thread = start_worker(work, pool)))
		g_ptr_array_add(pool->threads, thread);
	return pool->threads->len;
}

struct job *pool_submit(struct pool *pool, const struct segment *batch, GBytes *owner)
{
	struct job *job;

	if (pool->spare->len) {
		job = g_ptr_array_steal_index(pool->spare, pool->spare->len - 1);
	} else {
		job = g_new0(struct job, 1);
		job->link.data = job;
		ops_init(&job->ops);
	}
	job->batch = *batch;
	job->owner = owner;
	job->state = JOB_WAITING;

	g_mutex_lock(&pool->lock);
	g_queue_push_tail_link(&pool->waiting, &job->link);
	g_mutex_unlock(&pool->lock);
	if (pool->threads->len)
		g_cond_signal(&pool->submitted);
	return job;
}

void pool_wait(struct pool *pool, struct job *job)
{
	g_mutex_lock(&pool->lock);
	while (job->state != JOB_DONE) {
		if (job->state == JOB_WAITING)
			run_job(pool, job, 0, &pool->decoder);
		else if (pool->waiting.head)
			run_job(pool, pool->waiting.head->data, 0, &pool->decoder);
		else
			g_cond_wait(&pool->finished, &pool->lock);
	}
	g_mutex_unlock(&pool->lock);
}

bool pool_continue(struct job *job)
{
	if (!job->unfinished)
		return false;
	if (!decoder_fill(job->unfinished, &job->ops))
		g_clear_pointer(&job->unfinished, decoder_free);
	return true;
}

void pool_release(struct pool *pool, struct job *job)
{
	g_mutex_lock(&pool->lock);
	if (job->state == JOB_WAITING)
		g_queue_unlink(&pool->waiting, &job->link);
	while (job->state == JOB_RUNNING)
		g_cond_wait(&pool->finished, &pool->lock);
	g_mutex_unlock(&pool->lock);

	g_clear_pointer(&job->unfinished, decoder_free);
	g_clear_pointer(&job->owner, g_bytes_unref);
	ops_reset(&job->ops, NULL);
	g_ptr_array_add(pool->spare, job);
}
