// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/session/review.h"

#include "decode/input/perf/audit.h"
#include "userspace/aux-reader/session/late_cpus.h"

struct review {
	struct late_cpus *late_cpus;
	struct perf_stream *stream;
	struct audit *audit;
	u64 latest; /* the time of the newest record */
	u64 untraced, protected_programs, outlived;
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

	review->latest = MAX(review->latest, record->time);
	audit_read(review->audit, record, record->time);
	late_cpus_see(review->late_cpus, record);
	return 0;
}

struct review *review_new(const struct events *events, const char *cpus, struct trbe_error *err)
{
	struct late_cpus *late_cpus = late_cpus_new(events, cpus, err);
	struct review *review;

	if (!late_cpus)
		return NULL;
	review = g_new0(struct review, 1);
	review->late_cpus = late_cpus;
	review->stream = perf_stream_new("the recording", visit, review);
	review->audit = audit_new(count_finding, review);
	return review;
}

void review_free(struct review *review)
{
	if (!review)
		return;
	audit_free(review->audit);
	perf_stream_free(review->stream);
	late_cpus_free(review->late_cpus);
	g_free(review);
}

static void read_from(struct review *review, const GByteArray *batch, size_t start)
{
	g_autoptr(GBytes) bytes = g_bytes_new_static(batch->data + start, batch->len - start);

	perf_stream_feed(review->stream, bytes, 0, NULL);
}

void review_batch(struct review *review, GByteArray *batch)
{
	size_t size = batch->len;
	u64 earlier = review->latest, latest;

	read_from(review, batch, 0);
	latest = review->latest;
	late_cpus_add(review->late_cpus, batch);
	read_from(review, batch, size);

	/* A batch with newer records has all that were written before the last one was taken. */
	review->latest = latest;
	if (latest > earlier)
		audit_release(review->audit, earlier);
}

void review_finish(struct review *review, struct trbe_record_summary *summary)
{
	audit_finish(review->audit, true);
	summary->untraced = review->untraced;
	summary->protected_programs = review->protected_programs;
	summary->outlived = review->outlived;
}
