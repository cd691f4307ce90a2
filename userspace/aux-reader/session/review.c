// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/session/review.h"

#include "decode/input/perf/audit.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/synthesize/code.h"
#include "userspace/aux-reader/synthesize/events.h"

struct review {
	const struct events *events;
	struct perf_stream *stream;
	struct audit *audit;
	u64 latest; /* the time of the newest record */
	u64 untraced, protected_programs, outlived;

	GHashTable *late_units; /* the CPUs that were offline at first, and have written trace */
	GByteArray *additions;	/* for the end of the batch */
	bool sighted;		/* the batch ends a time in which mappings went unrecorded */
};

static void count_finding(void *context, const struct audit_finding *finding)
{
	struct review *review = context;

	review->untraced += finding->cause == TRBE_CAUSE_UNTRACED;
	review->protected_programs += finding->cause == TRBE_CAUSE_PROTECTED_PROGRAM;
	review->outlived += finding->cause == TRBE_CAUSE_OUTLIVED;
}

static int visit(void *context, const struct perf_record *record,
		 struct trbe_error *err G_GNUC_UNUSED)
{
	struct review *review = context;
	struct mark_body mark;

	review->latest = MAX(review->latest, record->time);
	audit_read(review->audit, record, record->time);
	if (record->type == PERF_RECORD_AUX && cpu_list_has(review->events->offline, record->cpu) &&
	    g_hash_table_add(review->late_units, GINT_TO_POINTER(record->cpu)))
		synthesize_late_unit(review->additions, review->events, record->cpu);
	if (record->type == RECORD_OWN && get_mark(record, &mark))
		review->sighted |= mark.type == MARK_SIGHTED;
	return 0;
}

struct review *review_new(const struct events *events)
{
	struct review *review = g_new0(struct review, 1);

	review->events = events;
	review->late_units = g_hash_table_new(NULL, NULL);
	review->additions = g_byte_array_new();
	review->stream = perf_stream_new("the recording", visit, review);
	review->audit = audit_new(count_finding, review);
	return review;
}

void review_free(struct review *review)
{
	audit_free(review->audit);
	perf_stream_free(review->stream);
	g_byte_array_unref(review->additions);
	g_hash_table_unref(review->late_units);
	g_free(review);
}

void review_batch(struct review *review, GByteArray *batch)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(batch->data, batch->len);
	u64 earlier = review->latest;

	perf_stream_feed(review->stream, bytes, 0, NULL);
	/* A batch with newer records has all that were written before the last one was taken. */
	if (review->latest > earlier)
		audit_release(review->audit, earlier);

	g_byte_array_append(batch, review->additions->data, review->additions->len);
	g_byte_array_set_size(review->additions, 0);
	if (review->sighted)
		describe_processes(batch, synthesized_id(review->events),
				   review->events->channels->ring.control);
	review->sighted = false;
}

void review_finish(struct review *review, struct trbe_record_summary *summary)
{
	audit_finish(review->audit, true);
	summary->untraced = review->untraced;
	summary->protected_programs = review->protected_programs;
	summary->outlived = review->outlived;
}
