// SPDX-License-Identifier: GPL-2.0
/*
 * A thread's shares form a stack: those of a wanted call inside another come after the outer one's,
 * and are added to them at its end. Each key remembers where its newest share is.
 */
#include "decode/analysis/latency/breakdown.h"

#include "decode/base/exception.h"
#include "decode/base/vector.h"

/* A site has at most this many of the innermost frames, so that recursion makes no end of sites. */
#define MAX_SITE_DEPTH 48

struct open_frame {
	u32 key;
	u32 timed_key; /* what its time goes to: in a traced handler, the exception's site */
	u64 instructions;
	bool ends_call;
	u32 share; /* where its key's is */
};

struct open_call {
	struct timeline_mark start;
	struct timeline_span span;
	u64 waiting, preempted, gaps; /* the thread's, at the start */
	u32 first_share;
	bool is_rest; /* of a call that has been counted as cut already */
};

struct thread {
	VECTOR(struct open_frame) frames;
	VECTOR(struct open_call) calls;
	VECTOR(struct share) shares;
	VECTOR(u32) places; /* in @shares, by key; one that is not of that key means none */
	u32 first_share;    /* of the innermost call */

	u64 instructions, time; /* at the last mark */
	u64 waiting, preempted, gaps;
	u32 exception; /* the site of the last mark, if that was an exception */
	u32 away;      /* the site that the time goes to while the thread is out of sight */
	u32 wait;      /* and the one while it is off its CPU */
	bool in_gap;
	bool recurses;
	u64 unended; /* calls whose ends were not seen, and that may yet be found running */
	struct open_frame replaced; /* by the next frame, in a tail call; or else all 0 */
};

static void clear_thread(void *item)
{
	struct thread *thread = item;

	g_free(thread->frames.items);
	g_free(thread->calls.items);
	g_free(thread->shares.items);
	g_free(thread->places.items);
}

static G_GNUC_NO_INLINE void reach_key(struct thread *thread, u32 key)
{
	while (key >= thread->places.count)
		*vector_add(&thread->places) = 0;
}

/* The innermost call's share of @key. */
static inline struct share *share_of(struct thread *thread, u32 key)
{
	struct share *share;
	u32 place;

	if (G_UNLIKELY(key >= thread->places.count))
		reach_key(thread, key);
	place = thread->places.items[key];
	if (place >= thread->first_share && place < thread->shares.count &&
	    thread->shares.items[place].key == key)
		return &thread->shares.items[place];
	thread->places.items[key] = thread->shares.count;
	share = vector_add(&thread->shares);
	*share = (struct share){ .key = key, .hidden = place };
	return share;
}

static u32 frames_below_handlers(const struct thread *thread)
{
	u32 count = thread->frames.count;

	while (count && is_site(thread->frames.items[count - 1].timed_key))
		count--;
	return count;
}

/* Counts one more at the site of this kind that the thread is at. Returns its key. */
static u32 visit_site(struct breakdown *breakdown, struct thread *thread, enum trbe_delay kind)
{
	bool anywhere = kind == TRBE_DELAY_INTERRUPT || kind == TRBE_DELAY_PREEMPTED;
	u32 own = anywhere ? 0 : frames_below_handlers(thread), depth = MIN(own, MAX_SITE_DEPTH);
	size_t size = sizeof(struct site) + depth * sizeof(u32);
	struct site *site = g_malloc(size);
	g_autoptr(GBytes) bytes = g_bytes_new_take(site, size);
	u32 key;

	*site = (struct site){ kind, depth };
	for (u32 i = 0; i < depth; i++)
		site->labels[i] = thread->frames.items[own - depth + i].key / 2;
	key = GPOINTER_TO_UINT(g_hash_table_lookup(breakdown->site_keys, bytes));
	if (!key) {
		key = 2 * breakdown->sites->len + 1;
		g_ptr_array_add(breakdown->sites, g_bytes_ref(bytes));
		g_hash_table_insert(breakdown->site_keys, bytes, GUINT_TO_POINTER(key));
	}
	share_of(thread, key)->count++;
	return key;
}

static enum trbe_delay kind_of_exception(unsigned int type)
{
	if (type == EXCEPTION_CALL)
		return TRBE_DELAY_SYSTEM_CALL;
	return type == EXCEPTION_IRQ || type == EXCEPTION_FIQ ? TRBE_DELAY_INTERRUPT :
								TRBE_DELAY_FAULT;
}

/* Gives out what has passed since the last mark. */
static inline void charge(struct thread *thread, const struct timeline_mark *mark)
{
	const struct open_frame *frame = vector_last(&thread->frames);
	struct share *share = &thread->shares.items[frame->share];
	u32 timed = thread->wait ?: thread->away ?: frame->timed_key;

	share->instructions += mark->instructions - thread->instructions;
	if (G_UNLIKELY(timed != frame->key))
		share = share_of(thread, timed);
	share->nanoseconds += mark->time - thread->time;
}

static inline void open_frame(struct breakdown *breakdown, struct thread *thread,
			      const struct timeline_mark *mark, const struct timeline_span *span)
{
	struct open_frame frame = { 2 * mark->label, 2 * mark->label, mark->instructions,
				    .ends_call = mark->wanted || thread->replaced.ends_call };
	struct share *share;

	if (mark->wanted) {
		bool is_rest = mark->type != MARK_CALL && thread->unended;

		thread->unended -= is_rest;
		thread->recurses |= thread->calls.count;
		if (mark->type == MARK_CALL && !thread->recurses)
			thread->unended = 0;
		thread->first_share = thread->shares.count;
		*vector_add(&thread->calls) =
			(struct open_call){ *mark,	     *span,
					    thread->waiting, thread->preempted,
					    thread->gaps,    thread->first_share,
					    is_rest };
	} else if (G_UNLIKELY(thread->exception) &&
		   label_at(&breakdown->sink, mark->label)->kernel) {
		frame.timed_key = thread->exception;
	} else if (G_UNLIKELY(is_site(thread->replaced.timed_key))) {
		frame.timed_key = thread->replaced.timed_key;
	} else if (thread->frames.count && is_site(vector_last(&thread->frames)->timed_key)) {
		frame.timed_key = vector_last(&thread->frames)->timed_key;
	}
	thread->replaced = (struct open_frame){ 0 };
	share = share_of(thread, frame.key);
	frame.share = share - thread->shares.items;
	*vector_add(&thread->frames) = frame;
	share->count += mark->type == MARK_CALL;
	share->open++;
}

/* Adds the shares of a call that has ended to those of the one around it, in place. */
static void merge_shares(struct thread *thread)
{
	u32 first = thread->first_share, end = thread->shares.count;

	thread->first_share = vector_last(&thread->calls)->first_share;
	thread->shares.count = first;
	for (u32 i = first; i < end; i++) {
		struct share inner = thread->shares.items[i], *outer;

		thread->places.items[inner.key] = inner.hidden;
		outer = share_of(thread, inner.key);
		outer->count += inner.count;
		outer->instructions += inner.instructions;
		outer->nanoseconds += inner.nanoseconds;
		outer->total_instructions += outer->open ? 0 : inner.total_instructions;
	}
}

static void end_call(struct breakdown *breakdown, const struct timeline_track *track,
		     struct thread *thread, const struct timeline_mark *end,
		     const struct timeline_span *span)
{
	const struct open_call *open = &thread->calls.items[--thread->calls.count];
	const struct timeline_mark *start = &open->start;
	struct trbe_call call = {
		.index = start->number,
		.pid = track->pid,
		.tid = track->tid,
		.instructions = end->instructions - start->instructions,
		.cycles = span->counted ? end->cycles - start->cycles : 0,
		.start = { MIN(start->time, open->span.latest), open->span.earliest,
			   open->span.latest },
		.nanoseconds = time_between(start->time, &open->span, end->time, span),
		.waiting = thread->waiting - open->waiting,
		.preempted = thread->preempted - open->preempted,
	};

	breakdown->counted |= span->counted;
	thread->unended += end->cut;
	if (end->cut || start->type != MARK_CALL || thread->gaps != open->gaps)
		breakdown->cut += !open->is_rest;
	else
		breakdown->take(breakdown, &call, thread->shares.items + thread->first_share,
				thread->shares.count - thread->first_share);
	if (thread->calls.count)
		merge_shares(thread);
	else
		thread->shares.count = 0;
}

static inline void close_frame(struct breakdown *breakdown, const struct timeline_track *track,
			       struct thread *thread, const struct timeline_mark *mark,
			       const struct timeline_span *span)
{
	const struct open_frame *frame = &thread->frames.items[--thread->frames.count];
	struct share *share = &thread->shares.items[frame->share];

	if (!--share->open)
		share->total_instructions += mark->instructions - frame->instructions;
	if (mark->tail)
		thread->replaced = *frame;
	else if (frame->ends_call)
		end_call(breakdown, track, thread, mark, span);
}

static void end_wait(const struct breakdown *breakdown, struct thread *thread, u64 time)
{
	if (site_at(breakdown, thread->wait)->kind == TRBE_DELAY_WAIT)
		thread->waiting += time - thread->time;
	else
		thread->preempted += time - thread->time;
	thread->wait = 0;
}

/* Takes a mark that is no function's. Returns the site, if it is an exception. */
static u32 see_other(struct breakdown *breakdown, struct thread *thread,
		     const struct timeline_mark *mark)
{
	const struct timeline_label *label = label_at(&breakdown->sink, mark->label);

	if (mark->type == MARK_END && thread->wait) {
		end_wait(breakdown, thread, mark->time);
	} else if (mark->type == MARK_END || mark->type == MARK_GAP) {
		thread->in_gap = mark->type == MARK_GAP;
		thread->gaps += thread->in_gap;
		breakdown->gaps += thread->in_gap;
	} else if (mark->type == MARK_STOP || mark->type == MARK_RESUME) {
		thread->away = mark->type == MARK_STOP ? thread->exception : 0;
	} else if (mark->type == MARK_WAIT) {
		thread->wait = visit_site(breakdown, thread,
					  label->type == LABEL_WAIT ? TRBE_DELAY_WAIT :
								      TRBE_DELAY_PREEMPTED);
	} else {
		return visit_site(breakdown, thread, kind_of_exception(label->exception));
	}
	return 0;
}

static void take_marks(struct mark_sink *sink, const struct timeline_track *track,
		       const struct timeline_mark *mark, size_t count,
		       const struct timeline_span *span)
{
	struct breakdown *breakdown = container_of(sink, struct breakdown, sink);
	struct thread *thread;

	if (track->index >= breakdown->threads->len)
		g_array_set_size(breakdown->threads, track->index + 1);
	thread = &g_array_index(breakdown->threads, struct thread, track->index);

	for (; count--; mark++) {
		u32 exception = 0;

		if (thread->frames.count)
			charge(thread, mark);
		if (mark->type < MARK_GAP)
			open_frame(breakdown, thread, mark, span);
		else if (mark->type == MARK_END && !thread->wait && !thread->in_gap)
			close_frame(breakdown, track, thread, mark, span);
		else
			exception = see_other(breakdown, thread, mark);
		thread->exception = exception;
		thread->instructions = mark->instructions;
		thread->time = mark->time;
	}
}

void breakdown_init(struct breakdown *breakdown)
{
	*breakdown = (struct breakdown){
		.sink.take = take_marks,
		.sink.labels = g_array_new(FALSE, FALSE, sizeof(struct timeline_label)),
		.threads = g_array_new(FALSE, TRUE, sizeof(struct thread)),
		.sites = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref),
		.site_keys = g_hash_table_new(g_bytes_hash, g_bytes_equal),
	};
	g_array_set_clear_func(breakdown->threads, clear_thread);
}

void breakdown_clear(struct breakdown *breakdown)
{
	g_hash_table_unref(breakdown->site_keys);
	g_ptr_array_unref(breakdown->sites);
	g_array_unref(breakdown->threads);
	g_array_unref(breakdown->sink.labels);
}
