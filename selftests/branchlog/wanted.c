// SPDX-License-Identifier: GPL-2.0
#include "wanted.h"

#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "selftests/workloads/forest.h"

enum want {
	MUST_NOT,
	MAY,
	MUST,
};

struct request {
	bool functions[MARKS];
	bool by_function, start, stop, duty;
};

/* What is wanted of a thread, at the branch being judged. */
struct thread {
	enum want recording, section;
	enum mark function; /* the marked one that it is in, or 0 */
};

static bool jumps_over(const struct log_entry *entry, uint64_t instructions)
{
	return entry->kind == LOG_JUMP && entry->to - entry->from == 4 * (instructions + 1);
}

/* The mark that begins at branch @index, or 0. */
static enum mark mark_at(const GPtrArray *branches, guint index)
{
	const struct log_entry *const *jumps = (void *)(branches->pdata + index);

	if (branches->len - index < 3 || !jumps_over(jumps[0], MARK_FIRST) ||
	    !jumps_over(jumps[1], MARK_SECOND) || jumps[1]->from != jumps[0]->to ||
	    jumps[2]->from != jumps[1]->to)
		return 0;
	for (enum mark mark = MARK_BORN; mark < MARKS; mark++)
		if (jumps_over(jumps[2], mark))
			return mark;
	return 0;
}

static void see_mark(const struct request *request, struct thread *thread, enum mark mark)
{
	if (mark == MARK_ON)
		thread->recording = MUST;
	if (mark == MARK_OFF)
		thread->recording = MAY;
	if (mark >= MARK_WORK)
		thread->function = mark;
	/* A start from before the recorder was known to be ready may have gone unseen. */
	if (mark == MARK_START)
		thread->section = thread->recording;
	if (mark == MARK_STOP && request->stop)
		thread->section = MUST_NOT;
}

static enum want wanted(const struct request *request, const struct thread *thread)
{
	enum want want = request->duty ? MAY : thread->recording;

	if (request->by_function && !request->functions[thread->function])
		return MUST_NOT;
	/* The hardware ends a section at the end of a block. */
	if (request->stop && thread->function == MARK_STOP)
		return MIN(want, MAY);
	return request->start ? MIN(want, thread->section) : want;
}

static bool judge(const struct request *request, GPtrArray *branches)
{
	struct thread thread = { .recording = MAY, .section = MUST_NOT };
	guint stray = 0;

	for (guint i = 0; i < branches->len; i++)
		if (mark_at(branches, i) == MARK_BORN)
			thread.recording = MUST;

	for (guint i = 0; i < branches->len; i++) {
		struct log_entry *entry = branches->pdata[i];
		enum want want;

		see_mark(request, &thread, mark_at(branches, i));
		want = wanted(request, &thread);
		if (want != MUST)
			entry->flags &= ~LOG_UNTRACED;
		if (want == MUST_NOT && entry->flags & LOG_TRACED && !stray++)
			warnx("thread %u: 0x%" PRIx64 " -> 0x%" PRIx64
			      ", its branch %u of %u, was traced and not asked for",
			      entry->thread, entry->from, entry->to, i, branches->len);
		if (entry->kind == LOG_RETURN)
			thread.function = 0;
	}
	return !stray;
}

/* The driver uses circular mode only to throw trace away, while it watches for a start or a stop. */
static void untrace_discarded(GArray *log)
{
	g_autofree bool *discarding = g_new0(bool, UINT16_MAX + 1);

	for (guint i = 0; i < log->len; i++) {
		struct log_entry *entry = &g_array_index(log, struct log_entry, i);

		if (entry->kind == LOG_MARKER && entry->detail == LOG_ETE_ON)
			discarding[entry->cpu] = entry->to;
		if (entry->flags & LOG_TRACED && discarding[entry->cpu]) {
			entry->flags ^= LOG_TRACED | LOG_UNTRACED;
			entry->lost = false;
		}
	}
}

bool keep_wanted(GArray *log, const char *words)
{
	g_autoptr(GHashTable) threads =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	struct request request = {
		.functions = { [MARK_WORK] = strstr(words, "work"),
			       [MARK_PLUG] = strstr(words, "plug") },
		.start = strstr(words, "start"),
		.stop = strstr(words, "stop"),
		.duty = strstr(words, "duty"),
	};
	GHashTableIter iterator;
	bool agrees = true;
	void *branches;

	untrace_discarded(log);
	request.by_function = request.functions[MARK_WORK] || request.functions[MARK_PLUG];
	for (guint i = 0; i < log->len; i++) {
		struct log_entry *entry = &g_array_index(log, struct log_entry, i);

		if (!log_is_branch(entry))
			continue;
		branches = g_hash_table_lookup(threads, GUINT_TO_POINTER(entry->thread));
		if (!branches) {
			branches = g_ptr_array_new();
			g_hash_table_insert(threads, GUINT_TO_POINTER(entry->thread), branches);
		}
		g_ptr_array_add(branches, entry);
	}
	g_hash_table_iter_init(&iterator, threads);
	while (g_hash_table_iter_next(&iterator, NULL, &branches))
		agrees &= judge(&request, branches);
	return agrees;
}
