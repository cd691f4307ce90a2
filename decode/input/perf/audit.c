// SPDX-License-Identifier: GPL-2.0
/*
 * A stretch is the time that a thread spends on a CPU between two switches. The kernel writes:
 *
 *	ITRACE_START	the thread's trace event has been scheduled in
 *	SWITCH		the thread has come in
 *	SWITCH, out	it is going out
 *	AUX		its event has been scheduled out, and wrote some trace
 *
 * Between two threads with inherited events, perf core may leave the first one's event running.
 * Then neither AUX nor ITRACE_START separates the stretches.
 */
#include "decode/input/perf/audit.h"

/*
 * A thread writes no record from its fork until it first runs, nor from when its events are removed
 * until its EXIT. Neither is taken to last longer than this.
 */
#define SILENCE_NS 500000000

/* The most that Linux can be built for. */
#define MAX_CPUS 8192

struct event {
	u64 time;
	u32 type;
	u32 detail; /* the header's misc, an AUX record's flags, or a mark's type */
	int cpu, pid, tid;
};

struct thread {
	int pid, tid;
	u64 born;     /* or 0 if it is older than the recording */
	u64 last;     /* the time of its latest record, or of its birth */
	bool seen;    /* it has written a record */
	bool in_exec; /* it has begun a program, and mapped nothing yet */
	bool in_gap;  /* a loss has been reported, and no trace has come since */
	bool suspect; /* a CPU's suspects include it */
};

struct cpu {
	bool tracing; /* a trace event is scheduled in */
	bool between; /* the last stretch has ended */
	bool refused; /* the ring was full or the buffer failed, and no trace has come since */
	bool writing; /* a thread with a trace event is on it */
	u64 started;  /* when that event was last scheduled in */
	bool failed;  /* the latter */
	int tid;      /* of the current stretch, or TRBE_NO_ID */
	u64 since;
	GArray *suspects; /* of struct audit_finding; an AUX record would clear them */
};

struct audit {
	audit_report_fn *report;
	void *context;
	GArray *events;
	GHashTable *threads; /* by ID */
	GHashTable *execs;   /* the time of each process's last exec */
	GHashTable *cpus;
	GHashTable *cpus_by_id; /* each event's CPU plus 1, for records that do not name theirs */

	/* What the records say of the whole recording. */
	bool cpu_wide; /* some events are of whole CPUs, and report threads that are not traced */
	bool inherit, from_exec, snapshots, switches;
	bool marked;   /* by trbe record, which says when tracing is on and when it ends */
	bool unmarked; /* by a trbe record whose captures have windows, but no marks */
	bool closed;   /* it has written all that it had */
	u32 start_flags;

	u64 latest;   /* of the records that have been read */
	u64 now;      /* of those that have been judged */
	u64 on_since; /* or UINT64_MAX while tracing is off on request */
	u64 began;    /* of the first exec or ITRACE_START, or UINT64_MAX before that */
	int command;  /* the process that the recording ends with, or 0 */
	bool command_ended, ended;
	bool lost_records, schedule_dropped;

	/* For a sink that the CPUs share. */
	bool framed;
	unsigned int writers;
	bool crowded; /* it has had several at once, since it last had none */
	u64 deserted; /* when the last of those left, if no AUX record has come since; or 0 */
};

static void free_cpu(void *cpu)
{
	g_array_unref(((struct cpu *)cpu)->suspects);
	g_free(cpu);
}

struct audit *audit_new(audit_report_fn *report, void *context)
{
	struct audit *audit = g_new(struct audit, 1);

	*audit = (struct audit){
		.report = report,
		.context = context,
		.events = g_array_new(FALSE, FALSE, sizeof(struct event)),
		.threads = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.execs = g_hash_table_new(NULL, NULL),
		.cpus = g_hash_table_new_full(NULL, NULL, NULL, free_cpu),
		.cpus_by_id = g_hash_table_new(NULL, NULL),
		.on_since = UINT64_MAX,
		.began = UINT64_MAX,
	};
	return audit;
}

void audit_free(struct audit *audit)
{
	if (!audit)
		return;
	g_hash_table_unref(audit->cpus_by_id);
	g_hash_table_unref(audit->cpus);
	g_hash_table_unref(audit->execs);
	g_hash_table_unref(audit->threads);
	g_array_unref(audit->events);
	g_free(audit);
}

static void read_id_index(struct audit *audit, const struct perf_record *record)
{
	struct id_index_entry entry;

	for (size_t at = sizeof(u64), i = 0;
	     at + sizeof(entry) <= record->size && i < load64(record->body);
	     at += sizeof(entry), i++) {
		memcpy(&entry, record->body + at, sizeof(entry));
		g_hash_table_insert(audit->cpus_by_id, GSIZE_TO_POINTER(entry.id),
				    GSIZE_TO_POINTER((entry.cpu + 1) % MAX_CPUS));
		audit->cpu_wide |= (int)entry.tid == TRBE_NO_ID;
	}
}

bool get_mark(const struct perf_record *record, struct mark_body *mark)
{
	return perf_record_get(record, mark) &&
	       !memcmp(mark->magic, MARK_MAGIC, sizeof(mark->magic));
}

static bool read_mark(struct audit *audit, const struct perf_record *record, struct event *event)
{
	struct mark_body mark;

	if (!get_mark(record, &mark)) {
		audit->unmarked = !audit->marked;
		return false;
	}
	event->time = mark.time ?: audit->latest;
	event->detail = mark.type;
	event->cpu = mark.cpu;
	event->pid = mark.pid;
	if (mark.type == MARK_STARTED) {
		audit->marked = true;
		audit->start_flags = mark.flags;
	}
	audit->closed |= mark.type == MARK_CLOSED;
	/* Without its time, a mark cannot say which stretches came after it. */
	return mark.type != MARK_ON || mark.time;
}

/* Returns whether the record is an event of the audit's. */
static bool read_event(struct audit *audit, const struct perf_record *record, struct event *event)
{
	struct fork_body task;
	struct aux_body aux;

	switch (record->type) {
	case PERF_RECORD_ITRACE_START:
		audit->from_exec |= record->attr && record->attr->enable_on_exec;
		audit->inherit |= record->attr && record->attr->inherit;
		return true;
	case PERF_RECORD_AUX:
		if (!perf_record_get(record, &aux))
			return false;
		audit->snapshots |= !!(aux.flags & PERF_AUX_FLAG_OVERWRITE);
		event->detail = aux.flags;
		return true;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		if (!perf_record_get(record, &task))
			return false;
		event->pid = (int)task.pid;
		event->tid = (int)task.tid;
		/* perf synthesizes a FORK for each task that it finds running. */
		return record->type == PERF_RECORD_EXIT ||
		       !(record->misc & PERF_RECORD_MISC_FORK_EXEC);
	case PERF_RECORD_COMM:
		return record->misc & PERF_RECORD_MISC_COMM_EXEC;
	case PERF_RECORD_SWITCH:
		audit->switches = true;
		return true;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
	case PERF_RECORD_LOST:
		return true;
	case RECORD_ID_INDEX:
		read_id_index(audit, record);
		return false;
	case RECORD_OWN:
		return read_mark(audit, record, event);
	default:
		return false;
	}
}

void audit_read(struct audit *audit, const struct perf_record *record, u64 time)
{
	struct event event = {
		time, record->type, record->misc, record->cpu, record->pid, record->tid,
	};

	audit->latest = MAX(audit->latest, time);
	if (event.cpu == TRBE_NO_ID && record->attr)
		event.cpu += GPOINTER_TO_INT(
			g_hash_table_lookup(audit->cpus_by_id, GSIZE_TO_POINTER(record->id)));
	if (read_event(audit, record, &event) && event.cpu >= TRBE_NO_ID && event.cpu < MAX_CPUS)
		g_array_append_val(audit->events, event);
}

static struct thread *find_thread(struct audit *audit, int tid)
{
	return g_hash_table_lookup(audit->threads, GINT_TO_POINTER(tid));
}

static struct thread *add_thread(struct audit *audit, const struct event *event)
{
	struct thread *thread = g_new(struct thread, 1);

	*thread = (struct thread){ .pid = event->pid, .tid = event->tid, .last = event->time };
	g_hash_table_insert(audit->threads, GINT_TO_POINTER(event->tid), thread);
	return thread;
}

static struct cpu *find_cpu(struct audit *audit, int number)
{
	struct cpu *cpu = g_hash_table_lookup(audit->cpus, GINT_TO_POINTER(number));

	if (!cpu) {
		cpu = g_new(struct cpu, 1);
		*cpu = (struct cpu){
			.tracing = audit->schedule_dropped,
			.tid = TRBE_NO_ID,
			.suspects = g_array_new(FALSE, FALSE, sizeof(struct audit_finding)),
		};
		g_hash_table_insert(audit->cpus, GINT_TO_POINTER(number), cpu);
	}
	return cpu;
}

/* A thread gets one gap, however many stretches and CPUs pass until it is traced again. */
static void report(struct audit *audit, const struct audit_finding *finding)
{
	struct thread *thread = find_thread(audit, finding->tid);

	if (thread && thread->in_gap)
		return;
	if (thread)
		thread->in_gap = true;
	audit->report(audit->context, finding);
}

static void report_thread(struct audit *audit, const struct thread *thread, enum trbe_cause cause,
			  u64 time)
{
	struct audit_finding finding = { cause, TRBE_NO_ID, thread->pid, thread->tid, time };

	audit->report(audit->context, &finding);
}

static void judge_suspects(struct audit *audit, struct cpu *cpu, bool guilty)
{
	struct audit_finding *finding;

	for_each_item(finding, cpu->suspects) {
		struct thread *thread = find_thread(audit, finding->tid);

		if (thread)
			thread->suspect = false;
		if (guilty)
			report(audit, finding);
	}
	g_array_set_size(cpu->suspects, 0);
}

/*
 * perf does not say when it turns tracing on and off. It is known to be on throughout only for a
 * command that is not recorded in AUX snapshots, from its exec. It may be switched before that.
 */
static u64 wanted_since(const struct audit *audit)
{
	if (audit->marked)
		return audit->on_since;
	return audit->from_exec && !audit->snapshots && !audit->unmarked ? audit->began :
									   UINT64_MAX;
}

/* The thread has been on the CPU until now. */
static void end_stretch(struct audit *audit, int number, struct cpu *cpu, struct thread *thread)
{
	struct audit_finding finding = {
		.cause = !cpu->refused ? TRBE_CAUSE_UNTRACED :
			 cpu->failed   ? TRBE_CAUSE_FAULT :
					 TRBE_CAUSE_RING_FULL,
		.cpu = cpu->refused ? number : TRBE_NO_ID,
		.pid = thread->pid,
		.tid = thread->tid,
		.time = MAX(cpu->since, wanted_since(audit)),
	};

	cpu->tid = TRBE_NO_ID;
	if (thread->in_gap || finding.time > audit->now || (cpu->tracing && !cpu->refused))
		return;
	if (audit->marked && !cpu->tracing) {
		report(audit, &finding);
	} else if (!thread->suspect) {
		/* Its AUX record may yet come, or perf may be turning all tracing off for good. */
		thread->suspect = true;
		g_array_append_val(cpu->suspects, finding);
	}
}

/*
 * As end_stretch(), for a thread that has not been switched out. If it was exiting when tracing was
 * turned on, there was no event to turn on and nothing left to trace.
 */
static void end_current_stretch(struct audit *audit, int number, struct cpu *cpu)
{
	struct thread *thread = find_thread(audit, cpu->tid);
	u64 wanted = wanted_since(audit);

	if (thread && (cpu->since >= wanted || audit->now - MIN(wanted, audit->now) > SILENCE_NS))
		end_stretch(audit, number, cpu, thread);
	cpu->tid = TRBE_NO_ID;
}

/*
 * The last CPU to stop empties a shared sink. If two stop at once, the in-tree driver lets each
 * leave that to the other, and the trace is lost with no record.
 */
static void set_writing(struct audit *audit, struct cpu *cpu, bool writing)
{
	audit->writers += writing - cpu->writing;
	audit->crowded |= audit->writers > 1;
	cpu->writing = writing;
	if (audit->writers || !audit->crowded)
		return;
	audit->crowded = false;
	audit->deserted = audit->deserted ?: audit->now;
}

static void judge_sink(struct audit *audit, bool emptied)
{
	struct audit_finding finding = {
		TRBE_CAUSE_MISSING_TRACE, TRBE_NO_ID, TRBE_NO_ID, TRBE_NO_ID, audit->deserted,
	};

	if (audit->framed && audit->deserted && !emptied)
		audit->report(audit->context, &finding);
	audit->deserted = 0;
}

static void on_start(struct audit *audit, const struct event *event, struct cpu *cpu)
{
	bool switched_in = cpu->tid == event->tid;

	if (!cpu->tracing)
		end_current_stretch(audit, event->cpu, cpu);
	judge_suspects(audit, cpu, true);
	cpu->tid = switched_in ? event->tid : TRBE_NO_ID;
	cpu->since = cpu->started = event->time;
	cpu->tracing = true;
	set_writing(audit, cpu, audit->marked || audit->switches);
	cpu->between = false;
}

static void on_aux(struct audit *audit, const struct event *event, struct cpu *cpu,
		   struct thread *thread)
{
	bool truncated = event->detail & PERF_AUX_FLAG_TRUNCATED;

	audit->framed |= !(event->detail & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	audit->crowded = false;
	set_writing(audit, cpu, false);
	judge_sink(audit, cpu->started < audit->deserted);
	judge_suspects(audit, cpu, false);
	thread->in_gap = truncated;
	/* CPUs that share an ETR write no AUX record of their own, so its absence says nothing. */
	cpu->refused = truncated && event->detail & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW &&
		       !(audit->start_flags & MARK_EACH_STRETCH);
	cpu->failed = event->detail & PERF_AUX_FLAG_PARTIAL;
	cpu->tracing = !cpu->between;
}

static void on_switch(struct audit *audit, const struct event *event, struct cpu *cpu,
		      struct thread *thread)
{
	cpu->between = event->detail & PERF_RECORD_MISC_SWITCH_OUT;
	if (cpu->between) {
		end_stretch(audit, event->cpu, cpu, thread);
		cpu->tracing &= !(audit->start_flags & MARK_EACH_STRETCH);
	} else {
		cpu->tid = event->tid;
	}
	/* With no ITRACE_START, the event of the thread before has gone on. */
	if (!cpu->between && !cpu->writing && cpu->since == audit->deserted) {
		audit->deserted = 0;
		audit->crowded = true;
	}
	set_writing(audit, cpu, !cpu->between && cpu->tracing);
	cpu->since = event->time;
}

static void on_exec(struct audit *audit, const struct event *event, struct thread *thread)
{
	thread->in_exec = true;
	g_hash_table_insert(audit->execs, GINT_TO_POINTER(event->pid),
			    GSIZE_TO_POINTER(event->time));
	if (!audit->marked && !audit->command)
		audit->command = event->pid;
	audit->command_ended &= event->pid != audit->command;
}

/*
 * The kernel takes all events from a task that begins a setuid or unreadable program. That looks
 * like an exit between the exec and the program's first mapping.
 */
static void on_task_exit(struct audit *audit, const struct event *event, struct cpu *cpu,
			 struct thread *thread)
{
	if (cpu->tid == event->tid) {
		end_current_stretch(audit, event->cpu, cpu);
		judge_suspects(audit, cpu, !cpu->tracing);
		cpu->tracing = false;
		set_writing(audit, cpu, false);
	}
	if (thread->in_exec)
		report_thread(audit, thread, TRBE_CAUSE_PROTECTED_PROGRAM, event->time);
	audit->command_ended |= event->tid == audit->command;
	g_hash_table_remove(audit->threads, GINT_TO_POINTER(event->tid));
}

/* The lost records have a gap of their own. What they said is unknown, so nobody is accused. */
static void on_lost(struct audit *audit, struct cpu *cpu)
{
	judge_suspects(audit, cpu, false);
	g_hash_table_remove_all(audit->threads);
	cpu->tracing = true;
	audit->lost_records = true;
}

static void end_all_stretches(struct audit *audit)
{
	GHashTableIter iter;
	void *number, *value;

	g_hash_table_iter_init(&iter, audit->cpus);
	while (g_hash_table_iter_next(&iter, &number, &value)) {
		struct cpu *cpu = value;
		int tid = cpu->tid;

		end_current_stretch(audit, GPOINTER_TO_INT(number), cpu);
		cpu->tid = tid;
	}
}

/* A thread that calls exec takes over its process's ID, and no EXIT record ends its own. */
static bool was_renamed(struct audit *audit, const struct thread *thread)
{
	return thread->last <
	       GPOINTER_TO_SIZE(g_hash_table_lookup(audit->execs, GINT_TO_POINTER(thread->pid)));
}

static int compare_threads(const void *a, const void *b)
{
	return compare(((const struct thread *)a)->tid, ((const struct thread *)b)->tid);
}

/* Judges the threads that have no EXIT record when tracing ends. */
static void judge_survivors(struct audit *audit)
{
	g_autoptr(GList) threads = g_hash_table_get_values(audit->threads);

	if (!audit->inherit || audit->lost_records)
		return;
	threads = g_list_sort(threads, compare_threads);
	for (GList *link = threads; link; link = link->next) {
		const struct thread *thread = link->data;
		bool died = audit->marked && audit->command_ended && thread->pid == audit->command;
		bool silent =
			!thread->seen && audit->switches && audit->now - thread->born > SILENCE_NS;

		if (thread->seen && was_renamed(audit, thread))
			continue;
		if (died || silent)
			report_thread(audit, thread, TRBE_CAUSE_UNTRACED,
				      thread->seen ? audit->now : thread->born);
		else if (audit->command_ended && thread->pid != audit->command)
			report_thread(audit, thread, TRBE_CAUSE_OUTLIVED, audit->now);
	}
}

/* The trace of that time was overwritten, so there is nothing to hold the side band against. */
static void forget_schedule(struct audit *audit)
{
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, audit->cpus);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		struct cpu *cpu = value;

		judge_suspects(audit, cpu, false);
		cpu->tid = TRBE_NO_ID;
		cpu->tracing = true;
	}
	g_hash_table_remove_all(audit->threads);
	audit->schedule_dropped = true;
}

static void on_mark(struct audit *audit, const struct event *event)
{
	struct audit_finding finding = {
		TRBE_CAUSE_UNTRACED, event->cpu, event->pid, TRBE_NO_ID, event->time,
	};

	switch (event->detail) {
	case MARK_ON:
		audit->on_since = MIN(audit->on_since, event->time);
		break;
	case MARK_OFF:
		end_all_stretches(audit);
		audit->on_since = UINT64_MAX;
		break;
	case MARK_UNTRACED:
		audit->report(audit->context, &finding);
		break;
	case MARK_DROPPED:
		forget_schedule(audit);
		break;
	case MARK_FINISHED:
		if (audit->ended)
			break;
		audit->ended = true;
		audit->command = event->pid;
		audit->command_ended = event->pid > 0;
		judge_survivors(audit);
		break;
	default:
		break;
	}
}

static void on_thread_event(struct audit *audit, const struct event *event, struct cpu *cpu)
{
	struct thread *thread = find_thread(audit, event->tid) ?: add_thread(audit, event);

	thread->seen = true;
	thread->last = event->time;
	if (event->type == PERF_RECORD_COMM || event->type == PERF_RECORD_ITRACE_START)
		audit->began = MIN(audit->began, event->time);
	switch (event->type) {
	case PERF_RECORD_COMM:
		on_exec(audit, event, thread);
		break;
	case PERF_RECORD_ITRACE_START:
		on_start(audit, event, cpu);
		break;
	case PERF_RECORD_AUX:
		on_aux(audit, event, cpu, thread);
		break;
	case PERF_RECORD_SWITCH:
		if (event->cpu != TRBE_NO_ID)
			on_switch(audit, event, cpu, thread);
		break;
	case PERF_RECORD_EXIT:
		on_task_exit(audit, event, cpu, thread);
		break;
	default:
		thread->in_exec = false;
		break;
	}
}

static void judge(struct audit *audit, const struct event *event)
{
	struct cpu *cpu = find_cpu(audit, event->cpu);

	audit->now = MAX(audit->now, event->time);
	if (event->type == RECORD_OWN)
		on_mark(audit, event);
	else if (event->type == PERF_RECORD_LOST)
		on_lost(audit, cpu);
	else if (!g_hash_table_size(audit->cpus_by_id) || audit->cpu_wide || event->tid <= 0)
		return;
	else if (event->type == PERF_RECORD_FORK)
		add_thread(audit, event)->born = event->time;
	else
		on_thread_event(audit, event, cpu);
}

static int compare_events(const void *a, const void *b)
{
	return compare(((const struct event *)a)->time, ((const struct event *)b)->time);
}

void audit_release(struct audit *audit, u64 limit)
{
	const struct event *events = (void *)audit->events->data;
	guint n;

	g_array_sort(audit->events, compare_events);
	for (n = 0; n < audit->events->len && events[n].time <= limit; n++)
		judge(audit, &events[n]);
	g_array_remove_range(audit->events, 0, n);
}

bool audit_finish(struct audit *audit, bool sealed)
{
	audit_release(audit, UINT64_MAX);
	judge_sink(audit, false);
	if (audit->marked)
		return audit->closed;
	audit->command_ended &= audit->from_exec;
	judge_survivors(audit);
	return sealed || !audit->from_exec || !audit->command || audit->command_ended ||
	       audit->lost_records;
}
