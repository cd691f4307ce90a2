// SPDX-License-Identifier: GPL-2.0
#include "decode/input/perf/branch_samples.h"

#include "decode/input/perf/file.h"

#define WRAP_MAGIC 0x31425242 /* "BRB1" */

/* The raw data of brbe:brbe_wrap; see drivers/brbe/trace.h. */
struct wrap_body {
	u64 common;
	u32 magic, state;
	u64 offset;
	u32 count;
	u16 entries_at, entries_size;
};

/* In a stream's spool, this comes before the body of each sample. */
struct kept_sample {
	const struct perf_event_attr *attr; /* which lives as long as the capture */
	u64 time;
	int cpu, pid, tid;
	u16 misc, size;
};

struct walk {
	struct recording *recording;
	bool wraps; /* it visits the BRBE snapshots, and not the branch-stack samples */
	branch_sample_fn *visit;
	void *context;
	GArray *entries; /* an aligned copy of the current sample's records */
	u64 records;
	u64 damaged;
};

struct cursor {
	const u8 *at;
	size_t left;
	bool overrun;
};

/* Steps over @count items, and returns where they start. */
static const u8 *take(struct cursor *cursor, u64 count, size_t size)
{
	const u8 *start = cursor->at;

	if (cursor->overrun || count > cursor->left / size) {
		cursor->overrun = true;
		return NULL;
	}
	cursor->at += count * size;
	cursor->left -= count * size;
	return start;
}

static u64 take_word(struct cursor *cursor)
{
	const u8 *word = take(cursor, 1, sizeof(u64));

	return word ? load64(word) : 0;
}

/* Each of the flags that are set stands for one word. */
static void skip_words(struct cursor *cursor, u64 flags)
{
	take(cursor, __builtin_popcountll(flags), sizeof(u64));
}

static void skip_counters(struct cursor *cursor, u64 format)
{
	size_t words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST));
	u64 counters = format & PERF_FORMAT_GROUP ? take_word(cursor) : 1;

	skip_words(cursor,
		   format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	take(cursor, counters, words * sizeof(u64));
}

/* The size includes the padding that aligns what follows. */
static struct cursor take_raw(struct cursor *cursor)
{
	const u8 *size = take(cursor, 1, sizeof(u32));
	const u8 *raw = size ? take(cursor, load32(size), 1) : NULL;

	return (struct cursor){ .at = raw, .left = raw ? load32(size) : 0 };
}

static bool take_entries(struct walk *walk, struct cursor *cursor, u64 count,
			 struct branch_sample *sample)
{
	const u8 *entries = take(cursor, count, sizeof(struct perf_branch_entry));

	if (!entries) {
		walk->damaged++;
		return false;
	}
	g_array_set_size(walk->entries, 0);
	g_array_append_vals(walk->entries, entries, count);
	sample->entries = (const void *)walk->entries->data;
	sample->count = count;
	return true;
}

/* Returns false for the sample of any other tracepoint. */
static bool read_wrap(struct walk *walk, struct cursor raw, struct branch_sample *sample)
{
	struct wrap_body body;

	if (raw.left < sizeof(body))
		return false;
	memcpy(&body, raw.at, sizeof(body));
	if (body.magic != WRAP_MAGIC)
		return false;
	sample->wrap_offset = body.offset;
	sample->wrap_state = body.state;
	take(&raw, body.entries_at, 1);
	return take_entries(walk, &raw, body.count, sample);
}

/* The fields come in the order that perf_event_open(2) gives for PERF_RECORD_SAMPLE. */
static bool read_sample(struct walk *walk, const struct perf_record *record,
			struct branch_sample *sample)
{
	struct cursor cursor = { .at = record->body, .left = record->size };
	const struct perf_event_attr *attr = record->attr;
	u64 type = attr->sample_type, count;

	skip_words(&cursor, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = type & PERF_SAMPLE_IP ? take_word(&cursor) : TRBE_NO_ADDRESS;
	skip_words(&cursor, type & (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
				    PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
	if (type & PERF_SAMPLE_PERIOD)
		sample->period = take_word(&cursor);
	else if (!attr->freq)
		sample->period = attr->sample_period;
	if (type & PERF_SAMPLE_READ)
		skip_counters(&cursor, attr->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		take(&cursor, take_word(&cursor), sizeof(u64));
	if (walk->wraps)
		return read_wrap(walk, take_raw(&cursor), sample);
	if (type & PERF_SAMPLE_RAW)
		take_raw(&cursor);

	count = take_word(&cursor);
	skip_words(&cursor, attr->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
	return take_entries(walk, &cursor, count, sample);
}

/* A sample of any tracepoint passes here. Only its data tells whether it is a BRBE snapshot. */
static bool is_wanted(const struct perf_record *record, bool wraps)
{
	const struct perf_event_attr *attr = record->attr;

	if (record->type != PERF_RECORD_SAMPLE || !attr)
		return false;
	if (wraps)
		return attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW;
	return attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
}

static int visit_sample(struct walk *walk, const struct perf_record *record, u64 time,
			struct trbe_error *err)
{
	struct branch_sample sample = {
		.attr = record->attr,
		.misc = record->misc,
		.cpu = record->cpu,
		.pid = record->pid,
		.tid = record->tid,
		.time = time,
	};

	if (!is_wanted(record, walk->wraps) || !read_sample(walk, record, &sample))
		return 0;
	return walk->visit(walk->context, &sample, err);
}

static int visit_record(void *context, const struct perf_record *record, struct trbe_error *err)
{
	struct walk *walk = context;

	walk->records++;
	return visit_sample(walk, record, walk->recording->timed ? record->time : walk->records,
			    err);
}

static int walk_file(struct walk *walk, u64 *position, struct trbe_error *err)
{
	struct recording *recording = walk->recording;
	struct perf_stream *stream;
	int ret;

	if (*position)
		return 0;
	*position = g_bytes_get_size(recording->file);
	stream = perf_stream_new(recording->name, visit_record, walk);
	ret = perf_stream_read_file(stream, recording->file, err);
	perf_stream_free(stream);
	/* Opening the recording has reported a cut already. */
	return ret == -ENODATA ? 0 : ret;
}

void keep_branch_sample(struct recording *recording, const struct perf_record *record, u64 time)
{
	struct kept_sample kept = {
		.attr = record->attr,
		.time = time,
		.cpu = record->cpu,
		.pid = record->pid,
		.tid = record->tid,
		.misc = record->misc,
		.size = record->size,
	};

	if (!is_wanted(record, false) && !is_wanted(record, true))
		return;
	spool_add(&recording->samples, &kept, sizeof(kept));
	spool_add(&recording->samples, record->body, record->size);
}

void flush_branch_samples(struct recording *recording)
{
	struct trbe_error problem;

	if (spool_flush(&recording->samples, BRANCH_RECORDS, &problem))
		report_warning(recording->reporter, "%s", problem.message);
}

static int walk_spool(struct walk *walk, u64 *position, struct trbe_error *err)
{
	struct spool *spool = &walk->recording->samples;
	int ret = spool_map(spool, BRANCH_RECORDS, err);
	const u8 *next;

	while (!ret && (next = spool_at(spool, *position))) {
		struct perf_record record;
		struct kept_sample kept;

		memcpy(&kept, next, sizeof(kept));
		record = (struct perf_record){
			.type = PERF_RECORD_SAMPLE,
			.misc = kept.misc,
			.body = next + sizeof(kept),
			.size = kept.size,
			.attr = kept.attr,
			.pid = kept.pid,
			.tid = kept.tid,
			.cpu = kept.cpu,
		};
		*position += sizeof(kept) + kept.size;
		ret = visit_sample(walk, &record, kept.time, err);
	}
	return ret;
}

static int walk_from(struct walk *walk, u64 *position, struct trbe_error *err)
{
	struct recording *recording = walk->recording;
	int ret;

	walk->entries = g_array_new(FALSE, FALSE, sizeof(struct perf_branch_entry));
	ret = recording->file ? walk_file(walk, position, err) : walk_spool(walk, position, err);
	g_array_unref(walk->entries);

	if (walk->damaged)
		report_warning(
			recording->reporter,
			"%s: %" PRIu64
			" damaged branch samples are left out; copy or record the file again",
			recording->name, walk->damaged);
	return ret;
}

int for_each_branch_sample(struct recording *recording, branch_sample_fn *visit, void *context,
			   struct trbe_error *err)
{
	struct walk walk = { .recording = recording, .visit = visit, .context = context };
	u64 position = 0;

	return walk_from(&walk, &position, err);
}

int for_each_wrap_snapshot(struct recording *recording, u64 *position, branch_sample_fn *visit,
			   void *context, struct trbe_error *err)
{
	struct walk walk = { recording, .wraps = true, .visit = visit, .context = context };

	return walk_from(&walk, position, err);
}

bool is_plain_record(const struct perf_branch_entry *entry)
{
	return entry->from && entry->to && !((entry->from ^ entry->to) & BIT(63)) &&
	       entry->type <= PERF_BR_RET;
}

bool records_every_branch(const struct perf_event_attr *attr)
{
	u64 type = attr->branch_sample_type;

	/* The stacks that "perf inject" makes of trace name no kind of branch. */
	if (!(type & ~PERF_SAMPLE_BRANCH_HW_INDEX))
		return true;
	return (type & PERF_SAMPLE_BRANCH_ANY) && !(type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

u8 perf_branch_type(enum trbe_branch_kind kind)
{
	static const u8 types[] = {
		[TRBE_BRANCH_NONE] = PERF_BR_UNKNOWN,
		[TRBE_BRANCH_JUMP] = PERF_BR_UNCOND,
		[TRBE_BRANCH_CONDITIONAL] = PERF_BR_COND,
		[TRBE_BRANCH_CALL] = PERF_BR_CALL,
		[TRBE_BRANCH_INDIRECT_JUMP] = PERF_BR_IND,
		[TRBE_BRANCH_INDIRECT_CALL] = PERF_BR_IND_CALL,
		[TRBE_BRANCH_RETURN] = PERF_BR_RET,
		[TRBE_BRANCH_EXCEPTION_RETURN] = PERF_BR_ERET,
	};

	return types[kind];
}
