// SPDX-License-Identifier: GPL-2.0
/*
 * A slice is known to be long enough only at its end. So its start is held back until then, or
 * until something inside it is drawn.
 */
#include "decode/analysis/timeline/slices.h"

#include "decode/analysis/timeline/timeline.h"

struct open_slice {
	struct timeline_mark start;
	struct timeline_span span;
	bool hidden; /* for its depth */
};

struct slice_track {
	struct open_slice *open;
	guint depth, capacity;
	guint drawn; /* the outermost so many have been started, or are hidden */

	/* The last exception, while it is held back, and the slices that were open then. */
	bool holds_exception;
	struct timeline_mark exception;
	guint exception_depth;
	u64 handler_start; /* the instructions at which a slice would be its handler, or carry that on */

	bool in_call; /* the one that is asked for */
};

struct slicer {
	struct mark_sink marks;
	struct slice_sink *sink;
	struct trbe_timeline_opts opts;
	unsigned int max_nesting;
	struct slice_totals totals;
	GArray *tracks;
};

static void clear_track(void *track)
{
	g_free(((struct slice_track *)track)->open);
}

static inline bool is_flat(const struct slicer *slicer, guint depth)
{
	return depth >= slicer->max_nesting;
}

static inline void draw_start(struct slicer *slicer, const struct timeline_track *id,
			      const struct open_slice *slice, guint depth)
{
	const struct timeline_mark *start = &slice->start;

	if (G_UNLIKELY(slice->hidden))
		return;
	slicer->sink->start(slicer->sink, id, start->type, start->label, start->time);
	slicer->totals.slices++;
	if (G_UNLIKELY(is_flat(slicer, depth)) && start->type < MARK_GAP) {
		slicer->sink->end(slicer->sink, id, start->time, &(struct slice_cost){ 0 });
		slicer->totals.flattened = true;
	}
}

static inline void draw_held(struct slicer *slicer, const struct timeline_track *id,
			     struct slice_track *track)
{
	for (;; track->drawn++) {
		if (G_UNLIKELY(track->holds_exception) && track->exception_depth <= track->drawn) {
			slicer->sink->start(slicer->sink, id, MARK_EXCEPTION,
					    track->exception.label, track->exception.time);
			track->holds_exception = false;
		}
		if (track->drawn == track->depth)
			return;
		draw_start(slicer, id, &track->open[track->drawn], track->drawn);
	}
}

static inline void open_slice(struct slicer *slicer, const struct timeline_track *id,
			      struct slice_track *track, const struct timeline_mark *mark,
			      const struct timeline_span *span)
{
	bool hidden = slicer->opts.max_depth && track->depth >= slicer->opts.max_depth &&
		      mark->type < MARK_GAP;

	if (G_UNLIKELY(track->holds_exception) && track->depth == track->exception_depth)
		track->holds_exception = mark->instructions == track->handler_start;
	if (G_UNLIKELY(track->depth == track->capacity)) {
		track->capacity = 2 * track->capacity + 16;
		track->open = g_renew(struct open_slice, track->open, track->capacity);
	}
	track->open[track->depth++] = (struct open_slice){ *mark, *span, hidden };
	if (!slicer->opts.min_duration || mark->type == MARK_GAP)
		draw_held(slicer, id, track);
}

static inline void close_slice(struct slicer *slicer, const struct timeline_track *id,
			       struct slice_track *track, const struct timeline_mark *mark,
			       const struct timeline_span *span)
{
	const struct open_slice *slice = &track->open[track->depth - 1];
	const struct timeline_mark *start = &slice->start;

	if (G_UNLIKELY(track->holds_exception)) {
		track->holds_exception = track->depth > track->exception_depth;
		track->handler_start = mark->instructions;
	}
	if (track->drawn < track->depth && mark->time - start->time >= slicer->opts.min_duration)
		draw_held(slicer, id, track);
	track->depth--;
	if (track->drawn <= track->depth)
		return;
	track->drawn--;
	if (slice->hidden || (is_flat(slicer, track->depth) && start->type < MARK_GAP))
		return;
	slicer->sink->end(slicer->sink, id, mark->time,
			  &(struct slice_cost){
				  mark->instructions - start->instructions,
				  span->counted ? mark->cycles - start->cycles : 0,
				  time_between(start->time, &slice->span, mark->time, span),
			  });
}

/* An exception is as long as the thread stays out of sight, or as its handler. */
static void see_other(struct slicer *slicer, const struct timeline_track *id,
		      struct slice_track *track, const struct timeline_mark *mark)
{
	if (mark->type == MARK_EXCEPTION) {
		track->holds_exception = true;
		track->exception = *mark;
		track->exception_depth = track->depth;
		track->handler_start = mark->instructions;
		if (!slicer->opts.min_duration)
			draw_held(slicer, id, track);
	} else if (mark->type == MARK_RESUME && track->holds_exception) {
		if (mark->time >= track->exception.time + slicer->opts.min_duration)
			draw_held(slicer, id, track);
		track->holds_exception = false;
	}
}

static void take_marks(struct mark_sink *marks, const struct timeline_track *id,
		       const struct timeline_mark *mark, size_t count,
		       const struct timeline_span *span)
{
	struct slicer *slicer = container_of(marks, struct slicer, marks);
	bool one_call = slicer->opts.one_call;
	struct slice_track *track;

	if (id->index >= slicer->tracks->len)
		g_array_set_size(slicer->tracks, id->index + 1);
	track = &g_array_index(slicer->tracks, struct slice_track, id->index);

	for (; count--; mark++) {
		if (one_call && !track->in_call) {
			track->in_call = mark->type == MARK_CALL && mark->wanted &&
					 mark->number == slicer->opts.call;
			if (!track->in_call)
				continue;
		}
		if (mark->type < MARK_END)
			open_slice(slicer, id, track, mark, span);
		else if (mark->type == MARK_END)
			close_slice(slicer, id, track, mark, span);
		else
			see_other(slicer, id, track, mark);
		if (one_call && !track->depth && !mark->tail) {
			track->in_call = false;
			marks->done = true;
		}
	}
	marks->done |= slicer->sink->failed;
}

int slices_follow(struct trbe_capture *capture, const struct trbe_timeline_opts *opts,
		  unsigned int max_nesting, struct slice_sink *sink, struct slice_totals *totals,
		  struct trbe_error *err)
{
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct timeline_label));
	g_autoptr(GArray) tracks = g_array_new(FALSE, TRUE, sizeof(struct slice_track));
	struct timeline_request request = { opts->selection, opts->clock, opts->one_call };
	struct slicer slicer = {
		.marks = { .take = take_marks, .labels = labels },
		.sink = sink,
		.opts = *opts,
		.max_nesting = max_nesting,
		.tracks = tracks,
	};
	struct timeline_totals followed = { 0 };
	int ret;

	g_array_set_clear_func(tracks, clear_track);
	sink->marks = &slicer.marks;
	ret = timeline_follow(capture, &request, &slicer.marks, &followed, err);
	sink->marks = NULL;
	*totals = slicer.totals;
	totals->instructions = followed.instructions;
	totals->calls = followed.calls;
	return ret;
}
