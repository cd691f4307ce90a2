// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/session/review.h"

#include "decode/input/perf/audit.h"
#include "userspace/aux-reader/events/hotplug.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/synthesize/events.h"
#include "userspace/aux-reader/thread.h"

struct review {
	const struct events *events;
	bool whole_cpus;
	GArray *cpus; /* those that the user chose, or NULL */
	int hotplug;  /* or -1 */
	struct perf_stream *stream;
	struct audit *audit;
	GHashTable
		*described; /* the CPUs that were offline at first, and have since written trace */
	GByteArray *additions;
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
	if (record->type == PERF_RECORD_AUX && cpu_list_has(review->events->offline, record->cpu) &&
	    g_hash_table_add(review->described, GINT_TO_POINTER(record->cpu)))
		synthesize_late_unit(review->additions, review->events, record->cpu);
	return 0;
}

struct review *review_new(const struct events *events, const char *cpus, struct trbe_error *err)
{
	struct review *review = g_new(struct review, 1);

	*review = (struct review){
		.events = events,
		.whole_cpus = cpus,
		.cpus = cpus ? cpu_list_parse(cpus) : NULL,
		.hotplug = hotplug_open(),
		.stream = perf_stream_new("the recording", visit, review),
		.audit = audit_new(count_finding, review),
		.described = g_hash_table_new(NULL, NULL),
		.additions = g_byte_array_new(),
	};
	/* The events of a task cover every CPU that is plugged in, online or not. */
	if (review->hotplug < 0 && cpus) {
		set_error(
			err, review->hotplug,
			"cannot watch for CPUs that come online: %s; allow netlink sockets, or trace a process",
			g_strerror(-review->hotplug));
		g_clear_pointer(&review, review_free);
	}
	return review;
}

void review_free(struct review *review)
{
	if (!review)
		return;
	g_byte_array_unref(review->additions);
	g_hash_table_unref(review->described);
	audit_free(review->audit);
	perf_stream_free(review->stream);
	close_fd(&review->hotplug);
	g_clear_pointer(&review->cpus, g_array_unref);
	g_free(review);
}

/* The kernel removes the events of a whole CPU for good when that goes offline. */
static bool is_missed(const struct review *review, int cpu)
{
	const struct events *events = review->events;

	if (review->whole_cpus)
		return !review->cpus || cpu < 0 || cpu_list_has(review->cpus, cpu);
	return cpu >= 0 && events->channels->cpu >= 0 && !cpu_list_has(events->online, cpu) &&
	       !cpu_list_has(events->offline, cpu);
}

void review_batch(struct review *review, GByteArray *batch)
{
	u64 earlier = review->latest;
	GBytes *bytes;
	int cpu;

	while (review->hotplug >= 0 && hotplug_next(review->hotplug, &cpu))
		if (is_missed(review, cpu))
			append_mark(batch, (struct mark_body){ .type = MARK_UNTRACED,
							       .cpu = cpu,
							       .pid = TRBE_NO_ID });

	bytes = g_bytes_new_static(batch->data, batch->len);
	perf_stream_feed(review->stream, bytes, 0, NULL);
	g_bytes_unref(bytes);
	/* A batch with newer records has all that were written before the last one was taken. */
	if (review->latest > earlier)
		audit_release(review->audit, earlier);

	g_byte_array_append(batch, review->additions->data, review->additions->len);
	g_byte_array_set_size(review->additions, 0);
}

void review_finish(struct review *review, struct trbe_record_summary *summary)
{
	audit_finish(review->audit, true);
	summary->untraced = review->untraced;
	summary->protected_programs = review->protected_programs;
	summary->outlived = review->outlived;
}
