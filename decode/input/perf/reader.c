// SPDX-License-Identifier: GPL-2.0
#include "decode/input/perf/reader.h"

#include <sys/mman.h>

#include "decode/input/clocks.h"
#include "decode/input/perf/audit.h"
#include "decode/input/perf/aux_join.h"
#include "decode/input/perf/branch_samples.h"
#include "decode/input/perf/code_format.h"
#include "decode/input/perf/file.h"
#include "decode/input/perf/units.h"
#include "decode/input/switches.h"

/*
 * Each ring is in time order, but the recorder reads them in turn. Records therefore wait here
 * until none can still arrive from an earlier time.
 */
struct perf_reader {
	struct recording *recording;
	struct perf_stream *stream;
	struct aux_join *join;
	struct audit *audit;
	GArray *sideband;
	GArray *events;
	GHashTable *pids; /* by thread ID, to report each thread once */
	GByteArray *vdso; /* the parts that have arrived */
	bool live;
	u64 records;
	u64 fed;
	u64 latest;	/* the time of the newest record */
	u64 released;	/* all up to this time has been passed on */
	u64 last_round; /* what @latest was when the last round ended */
};

static u64 time_of(struct perf_reader *reader, const struct perf_record *record)
{
	return reader->recording->timed ? record->time : reader->records;
}

static const char *name_at(struct perf_reader *reader, const struct perf_record *record, size_t at)
{
	return recording_intern(reader->recording, record->body + at, record->size - at);
}

static void add_sideband(struct perf_reader *reader, const struct perf_record *record,
			 struct sideband *sideband)
{
	sideband->time = time_of(reader, record);
	g_array_append_vals(reader->sideband, sideband, 1);
}

/* Such a record comes from no ring, so its time does not say how far the rings have been read. */
static bool is_synthesized(const struct perf_record *record)
{
	return (record->type == PERF_RECORD_COMM || record->type == PERF_RECORD_MMAP2) &&
	       record->attr && record->attr->sample_type & PERF_SAMPLE_TID &&
	       record->pid == TRBE_NO_ID;
}

static void read_mmap(struct perf_reader *reader, const struct perf_record *record)
{
	u16 mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	struct sideband sideband = { 0 };
	struct mmap2_body body;

	if (record->misc & PERF_RECORD_MISC_MMAP_DATA || mode > PERF_RECORD_MISC_USER)
		return;

	if (record->type == PERF_RECORD_MMAP && perf_record_get(record, &body.map)) {
		sideband.name = name_at(reader, record, sizeof(body.map));
	} else if (perf_record_get(record, &body)) {
		sideband.name = name_at(reader, record, sizeof(body));
		sideband.writable = body.prot & PROT_WRITE;
		sideband.shared = body.flags & MAP_SHARED;
		if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
			sideband.build_id = build_id_from_bytes(body.build_id, body.build_id_size);
		} else {
			sideband.inode = body.inode;
			sideband.generation = body.generation;
		}
	} else {
		return;
	}

	if (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
		report_warning(
			reader->recording->reporter,
			"%s: perf ran out of time listing a running process's code, so some will be unmapped; record with a longer --proc-map-timeout",
			reader->recording->name);
	sideband.type = mode == PERF_RECORD_MISC_KERNEL ? SIDEBAND_KERNEL_MMAP : SIDEBAND_MMAP;
	sideband.pid = (int)body.map.pid;
	sideband.tid = (int)body.map.tid;
	sideband.start = body.map.start;
	sideband.size = body.map.size;
	sideband.offset = body.map.offset;
	sideband.found = is_synthesized(record);
	add_sideband(reader, record, &sideband);
}

static void read_comm(struct perf_reader *reader, const struct perf_record *record)
{
	struct sideband sideband = { 0 };
	struct comm_body body;

	if (!perf_record_get(record, &body))
		return;
	sideband.type = record->misc & PERF_RECORD_MISC_COMM_EXEC ? SIDEBAND_EXEC : SIDEBAND_THREAD;
	sideband.pid = (int)body.pid;
	sideband.tid = (int)body.tid;
	sideband.name = name_at(reader, record, sizeof(body));
	add_sideband(reader, record, &sideband);
}

static void read_fork(struct perf_reader *reader, const struct perf_record *record)
{
	struct sideband sideband = { 0 };
	struct fork_body body;

	if (!perf_record_get(record, &body))
		return;
	/* perf synthesizes a FORK for each task that it finds running. That is no real fork. */
	sideband.type = record->misc & PERF_RECORD_MISC_FORK_EXEC ? SIDEBAND_THREAD : SIDEBAND_FORK;
	sideband.pid = (int)body.pid;
	sideband.tid = (int)body.tid;
	sideband.parent_pid = (int)body.parent_pid;
	sideband.parent_tid = (int)body.parent_tid;
	add_sideband(reader, record, &sideband);
}

/* The trace names threads only; any record from one also says which process it is in. */
static void note_thread(struct perf_reader *reader, const struct perf_record *record)
{
	struct sideband sideband = { .type = SIDEBAND_THREAD,
				     .pid = record->pid,
				     .tid = record->tid };
	void *tid = GINT_TO_POINTER(record->tid), *pid = GINT_TO_POINTER(record->pid);

	if (record->tid <= 0 || record->pid <= 0 || g_hash_table_lookup(reader->pids, tid) == pid)
		return;
	g_hash_table_insert(reader->pids, tid, pid);
	add_sideband(reader, record, &sideband);
}

static void read_aux_event(struct perf_reader *reader, const struct perf_record *record)
{
	struct aux_event event = {
		.time = time_of(reader, record),
		.type = record->type,
		.cpu = record->cpu,
		.pid = record->pid,
		.tid = record->tid,
	};

	if (record->type == PERF_RECORD_AUX && !perf_record_get(record, &event.aux))
		return;
	note_thread(reader, record);
	g_array_append_val(reader->events, event);
}

static void read_build_id_record(struct perf_reader *reader, const struct perf_record *record)
{
	struct build_id_body body;
	struct build_id *id;

	if (!perf_record_get(record, &body))
		return;
	id = g_new(struct build_id, 1);
	*id = build_id_from_bytes(body.id,
				  record->misc & MISC_BUILD_ID_SIZE ? body.size : sizeof(body.id));
	g_hash_table_insert(reader->recording->build_ids,
			    (void *)name_at(reader, record, sizeof(body)), id);
}

static void read_vdso(struct perf_reader *reader, const struct perf_record *record)
{
	struct vdso_body body;

	if (!perf_record_get(record, &body) ||
	    memcmp(body.magic, VDSO_MAGIC, sizeof(body.magic)) != 0 ||
	    body.offset != reader->vdso->len || body.total > MAX_VDSO_SIZE ||
	    reader->recording->vdso)
		return;
	g_byte_array_append(reader->vdso, record->body + sizeof(body), record->size - sizeof(body));
	if (reader->vdso->len >= body.total)
		reader->recording->vdso = g_bytes_new(reader->vdso->data, body.total);
}

static void read_clock_pair(struct perf_reader *reader, const struct perf_record *record)
{
	struct clock_pair_body body;

	if (!perf_record_get(record, &body) ||
	    memcmp(body.magic, CLOCK_PAIR_MAGIC, sizeof(body.magic)) != 0)
		return;
	add_clock_pair(reader->recording, &body.pair);
	if (body.wall > body.pair.monotonic)
		reader->recording->wall_lead = body.wall - body.pair.monotonic;
}

/* Only the views of a whole capture need these, and a stream would gather them without end. */
static void read_switch(struct perf_reader *reader, const struct perf_record *record)
{
	enum thread_state state = THREAD_RUNS;

	if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
		state = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? THREAD_PREEMPTED :
									     THREAD_WAITS;
	if (!reader->live && reader->recording->timed)
		add_switch(reader->recording, record->tid, record->time, state);
}

static void read_code(struct perf_reader *reader, const struct perf_record *record)
{
	struct sideband sideband = { .type = SIDEBAND_CODE };
	struct code_body body;

	if (!perf_record_get(record, &body) ||
	    memcmp(body.magic, CODE_MAGIC, sizeof(body.magic)) != 0)
		return;
	sideband.time = body.time;
	sideband.dump = g_bytes_new(record->body, record->size);
	g_ptr_array_add(reader->recording->code_records, sideband.dump);
	g_array_append_val(reader->sideband, sideband);
}

/* A stream has acted on all that it has released, so this cannot be any earlier. */
static void read_blind_mark(struct perf_reader *reader, const struct perf_record *record)
{
	struct sideband sideband = { 0 };
	struct mark_body mark;

	if (!get_mark(record, &mark) || (mark.type != MARK_BLIND && mark.type != MARK_SIGHTED))
		return;
	sideband.type = mark.type == MARK_BLIND ? SIDEBAND_BLIND : SIDEBAND_SIGHTED;
	sideband.time = MAX(mark.time, reader->released);
	g_array_append_val(reader->sideband, sideband);
}

static void read_dropped_mark(struct perf_reader *reader, const struct perf_record *record)
{
	struct mark_body mark;

	if (get_mark(record, &mark) && mark.type == MARK_DROPPED)
		reader->recording->totals.overwritten_bytes += mark.bytes;
}

/* A string feature is a 32-bit size, and then the string with padding. */
static void read_feature(struct perf_reader *reader, const struct perf_record *record)
{
	struct recording *recording = reader->recording;

	if (record->size < sizeof(u32))
		return;
	if (record->feature == FEATURE_HOSTNAME)
		recording->hostname = name_at(reader, record, sizeof(u32));
	else if (record->feature == FEATURE_OSRELEASE)
		recording->release = name_at(reader, record, sizeof(u32));
	else if (record->feature == FEATURE_ARCH)
		recording->arch = name_at(reader, record, sizeof(u32));
}

static void read_clock(struct perf_reader *reader, const struct perf_record *record)
{
	struct time_conv_body clock = { 0 };

	memcpy(&clock, record->body, MIN(record->size, sizeof(clock)));
	if (clock.shift < 64)
		reader->recording->clock = clock;
}

/* The ID index tells whether the rings follow threads or CPUs, even before any trace has come. */
static void read_id_index(struct perf_reader *reader, const struct perf_record *record)
{
	struct {
		u64 count;
		struct id_index_entry first;
	} body;

	if (perf_record_get(record, &body) && body.count && (int)body.first.cpu == TRBE_NO_ID)
		aux_join_set_per_thread(reader->join);
}

static int compare_sideband(const void *a, const void *b)
{
	return compare(((const struct sideband *)a)->time, ((const struct sideband *)b)->time);
}

static int compare_events(const void *a, const void *b)
{
	return compare(((const struct aux_event *)a)->time, ((const struct aux_event *)b)->time);
}

static int compare_aux_buffers(const void *a, const void *b)
{
	return compare(((const struct aux_buffer *)a)->begin,
		       ((const struct aux_buffer *)b)->begin);
}

/* Passes on all that happened up to @limit. g_array_sort() is stable. */
static void release(struct perf_reader *reader, u64 limit)
{
	GArray *sideband = reader->sideband, *events = reader->events;
	guint n;

	reader->released = limit;
	g_array_sort(sideband, compare_sideband);
	for (n = 0; n < sideband->len; n++)
		if (g_array_index(sideband, struct sideband, n).time > limit)
			break;
	g_array_append_vals(reader->recording->sideband, sideband->data, n);
	g_array_remove_range(sideband, 0, n);

	g_array_sort(events, compare_events);
	for (n = 0; n < events->len; n++) {
		const struct aux_event *event = &g_array_index(events, struct aux_event, n);

		if (event->time > limit)
			break;
		aux_join_add_event(reader->join, event);
	}
	g_array_remove_range(events, 0, n);
	audit_release(reader->audit, limit);
	g_array_sort(reader->recording->aux_buffers, compare_aux_buffers);
}

static void add_finding(void *context, const struct audit_finding *finding)
{
	struct perf_reader *reader = context;
	struct aux_buffer where = {
		.cpu = finding->cpu,
		.pid = finding->pid,
		.tid = finding->tid,
		.begin = finding->time,
		.end = finding->time,
	};

	recording_add_gap(reader->recording, &where, finding->cause, 0);
}

static void finish(struct perf_reader *reader, bool cut_short)
{
	struct audit_finding end = {
		TRBE_CAUSE_CUT_SHORT, TRBE_NO_ID, TRBE_NO_ID, TRBE_NO_ID, reader->latest,
	};
	GBytes *file = reader->recording->file;

	cut_short |= !audit_finish(reader->audit, file && !is_perf_pipe(file));
	release(reader, UINT64_MAX);
	aux_join_finish(reader->join, reader->latest);
	if (cut_short)
		add_finding(reader, &end);
}

/*
 * A round is one pass of the recorder over all rings. So every record that is older than the newest
 * of one round has been read by the end of the next.
 */
static void end_round(struct perf_reader *reader)
{
	aux_join_end_round(reader->join);
	if (reader->live)
		release(reader, reader->last_round);
	reader->last_round = reader->latest;
}

static int visit(void *context, const struct perf_record *record, struct trbe_error *err)
{
	struct perf_reader *reader = context;
	struct auxtrace_body auxtrace;

	reader->records++;
	reader->recording->timed = perf_stream_is_timed(reader->stream);
	if (!is_synthesized(record))
		reader->latest = MAX(reader->latest, time_of(reader, record));
	if (record->attr && record->attr->use_clockid)
		reader->recording->clock_id = record->attr->clockid;
	audit_read(reader->audit, record, time_of(reader, record));

	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_mmap(reader, record);
		break;
	case PERF_RECORD_COMM:
		read_comm(reader, record);
		break;
	case PERF_RECORD_FORK:
		read_fork(reader, record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		note_thread(reader, record);
		read_switch(reader, record);
		break;
	case PERF_RECORD_AUX:
	case PERF_RECORD_ITRACE_START:
	case PERF_RECORD_LOST:
		read_aux_event(reader, record);
		break;
	case PERF_RECORD_SAMPLE:
		if (reader->live)
			keep_branch_sample(reader->recording, record, time_of(reader, record));
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		units_read_hw_id(reader->recording, record);
		break;
	case RECORD_AUXTRACE_INFO:
		return units_read_info(reader->recording, record, err);
	case RECORD_AUXTRACE:
		if (perf_record_get(record, &auxtrace))
			aux_join_add_trace(reader->join, &auxtrace, record->trace);
		break;
	case RECORD_BUILD_ID:
		read_build_id_record(reader, record);
		break;
	case RECORD_OWN:
		read_vdso(reader, record);
		read_clock_pair(reader, record);
		read_code(reader, record);
		read_blind_mark(reader, record);
		read_dropped_mark(reader, record);
		stops_read(reader->recording->stops, record->body, record->size);
		units_read_late(reader->recording, record);
		break;
	case RECORD_FEATURE:
		read_feature(reader, record);
		break;
	case RECORD_TIME_CONV:
		read_clock(reader, record);
		break;
	case RECORD_ID_INDEX:
		read_id_index(reader, record);
		break;
	case RECORD_FINISHED_ROUND:
		end_round(reader);
		break;
	default:
		break;
	}
	return 0;
}

struct perf_reader *perf_reader_new(struct recording *recording)
{
	struct perf_reader *reader = g_new0(struct perf_reader, 1);

	reader->recording = recording;
	reader->stream = perf_stream_new(recording->name, visit, reader);
	reader->join = aux_join_new(recording);
	reader->audit = audit_new(add_finding, reader);
	reader->sideband = g_array_new(FALSE, FALSE, sizeof(struct sideband));
	reader->events = g_array_new(FALSE, FALSE, sizeof(struct aux_event));
	reader->pids = g_hash_table_new(NULL, NULL);
	reader->vdso = g_byte_array_new();
	return reader;
}

void perf_reader_free(struct perf_reader *reader)
{
	g_byte_array_unref(reader->vdso);
	g_hash_table_unref(reader->pids);
	g_array_unref(reader->events);
	g_array_unref(reader->sideband);
	audit_free(reader->audit);
	aux_join_free(reader->join);
	perf_stream_free(reader->stream);
	g_free(reader);
}

int perf_reader_feed(struct perf_reader *reader, const void *records, size_t size,
		     struct trbe_error *err)
{
	g_autoptr(GBytes) bytes = g_bytes_new(records, size);
	int ret = 0;

	reader->live = true;
	if (size)
		ret = perf_stream_feed(reader->stream, bytes, reader->fed, err);
	else
		finish(reader, false);
	reader->fed += size;
	reader->recording->ended = !size;
	flush_branch_samples(reader->recording);
	return ret;
}

int perf_read(struct recording *recording, struct trbe_error *err)
{
	struct perf_reader *reader = perf_reader_new(recording);
	struct trbe_error problem;
	int ret = perf_stream_read_file(reader->stream, recording->file, &problem);

	finish(reader, ret == -ENODATA);
	perf_reader_free(reader);

	if (ret == -ENODATA && recording->totals.trace_bytes) {
		report_warning(recording->reporter, "%s", problem.message);
		return 0;
	}
	if (ret)
		return set_error(err, ret == -ENODATA ? -EBADMSG : ret, "%s", problem.message);
	return 0;
}
