// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/stops/journal.h"

#include "decode/export/stop_records.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/records.h"

#define RECENT_CRASHES 16

struct journal {
	const struct perf_event_mmap_page *clock;
	GMutex lock;
	GByteArray *records;
	u32 stops, crashes;
	int crashed[RECENT_CRASHES];
	bool has_final, final_callers;
	struct trbe_stop final;
	char *final_thread;
};

struct journal *journal_new(const struct perf_event_mmap_page *clock)
{
	struct journal *journal = g_new0(struct journal, 1);

	journal->clock = clock;
	journal->records = g_byte_array_new();
	g_mutex_init(&journal->lock);
	return journal;
}

void journal_free(struct journal *journal)
{
	g_mutex_clear(&journal->lock);
	g_byte_array_unref(journal->records);
	g_free(journal->final_thread);
	g_free(journal);
}

u64 journal_now(const struct journal *journal)
{
	return perf_time(journal->clock);
}

struct trbe_stop journal_stop(const struct journal *journal, enum trbe_stop_kind kind, int pid)
{
	return (struct trbe_stop){
		.kind = kind,
		.pid = pid,
		.tid = TRBE_NO_ID,
		.time = journal_now(journal),
		.fault_address = TRBE_NO_ADDRESS,
		.pc = TRBE_NO_ADDRESS,
	};
}

static void keep_if_final(struct journal *journal, const struct trbe_stop *stop,
			  const GArray *threads)
{
	if (!stop_outranks(stop, journal->has_final ? &journal->final : NULL))
		return;
	journal->has_final = true;
	journal->final = *stop;
	journal->final_callers = false;
	for (guint i = 0; threads && i < threads->len; i++)
		journal->final_callers |=
			g_array_index(threads, struct kept_thread, i).callers->len > 0;
	g_free(journal->final_thread);
	journal->final_thread = host_text("/proc/%d/comm", stop->tid);
}

void journal_add(struct journal *journal, const struct trbe_stop *stop, const GArray *threads)
{
	g_mutex_lock(&journal->lock);
	append_stop(journal->records, journal->stops, stop);
	for (guint i = 0; threads && i < threads->len; i++)
		append_kept_thread(journal->records, journal->stops,
				   &g_array_index(threads, struct kept_thread, i));
	journal->stops++;
	if (stop->kind == TRBE_STOP_CRASH)
		journal->crashed[journal->crashes++ % RECENT_CRASHES] = stop->pid;
	keep_if_final(journal, stop, threads);
	g_mutex_unlock(&journal->lock);
}

bool journal_has_crash(struct journal *journal, int pid)
{
	bool found = false;

	g_mutex_lock(&journal->lock);
	for (int i = 0; i < RECENT_CRASHES; i++)
		found |= journal->crashed[i] == pid;
	g_mutex_unlock(&journal->lock);
	return found;
}

GByteArray *journal_take(struct journal *journal)
{
	GByteArray *records = NULL;

	g_mutex_lock(&journal->lock);
	if (journal->records->len) {
		records = journal->records;
		journal->records = g_byte_array_new();
	}
	g_mutex_unlock(&journal->lock);
	return records;
}

void journal_summarize(const struct journal *journal, struct trbe_record_summary *summary)
{
	summary->final_stop = journal->has_final ? &journal->final : NULL;
	summary->final_thread = journal->final_thread;
	summary->final_callers = journal->final_callers;
}
