// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/processes.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "decode/image/jit.h"
#include "userspace/aux-reader/code/look.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

/*
 * A JIT may change the protection of all its code for each function. Looks may cost this much each
 * second, which is a few percent of a CPU, and as much again may be saved up.
 */
#define COST_PER_SECOND (64 * MIB)

/* Programs are held open for no more processes than this, to leave descriptors for the recording. */
#define MAX_HELD_PROGRAMS 256

/* A page that is not a file's, as it was last seen. */
struct page {
	u64 begin, end;
	u64 copied; /* when the look began that gave the capture these bytes */
	u16 flags;
	bool stale; /* the capture has later or other bytes for it */
	u8 bytes[];
};

struct process {
	GHashTable *pages; /* by address */
	u64 last_heard;	   /* a time at which it existed, and since which no look is on record */
	u64 clean_begin, clean_end; /* of the last full look, if it has mapped nothing since */
	bool keep;		    /* its files may be copied */
	int program;		    /* its file, or -1 */
	s64 cpu_time;		    /* when it was found, unless @keep is set */
	bool has_jitdump;
	bool file_written; /* so it seemed at the last review */
	bool patches;	   /* it has written to a file's code, or made that writable */
	bool owed;	   /* a new mapping has had no look */
};

struct processes {
	struct outbox *outbox;
	struct files *files;
	GMutex lock;
	GHashTable *by_pid;
	unsigned int held_programs;
	s64 credit, credited; /* what may be spent, and when that was worked out */
};

/* Joins the pages of a look that have the same to say into one record. */
struct report {
	struct outbox *outbox;
	struct process *process;
	struct code_body body;
	const u8 *bytes;
	bool everything; /* pages that have not changed are news too, since the mapping is new */
	u16 flags;
};

static void free_process(void *item)
{
	struct process *process = item;

	close_fd(&process->program);
	g_hash_table_unref(process->pages);
	g_free(process);
}

struct processes *processes_new(struct outbox *outbox, struct files *files)
{
	struct processes *all = g_new0(struct processes, 1);

	all->outbox = outbox;
	all->files = files;
	g_mutex_init(&all->lock);
	all->by_pid = g_hash_table_new_full(NULL, NULL, NULL, free_process);
	all->credit = COST_PER_SECOND;
	all->credited = g_get_monotonic_time();
	return all;
}

void processes_free(struct processes *processes)
{
	g_hash_table_unref(processes->by_pid);
	g_mutex_clear(&processes->lock);
	g_free(processes);
}

/* The caller holds the lock, here and up to report_look(). */
static struct process *process_of(struct processes *all, int pid)
{
	struct process *process = g_hash_table_lookup(all->by_pid, GINT_TO_POINTER(pid));

	if (!process) {
		process = g_new0(struct process, 1);
		process->pages = g_hash_table_new_full(NULL, NULL, NULL, g_free);
		process->last_heard = outbox_now(all->outbox);
		process->program = -1;
		process->keep = true;
		g_hash_table_insert(all->by_pid, GINT_TO_POINTER(pid), process);
	}
	return process;
}

static bool has_credit(struct processes *all)
{
	s64 now = g_get_monotonic_time();

	all->credit += (now - all->credited) * (s64)(COST_PER_SECOND / G_USEC_PER_SEC);
	all->credit = MIN(all->credit, (s64)COST_PER_SECOND);
	all->credited = now;
	return all->credit > 0;
}

static void flush(struct report *report)
{
	if (report->bytes)
		outbox_add_parts(report->outbox, &report->body, report->bytes);
	else if (report->body.size)
		outbox_add(report->outbox, &report->body, NULL, 0);
	report->body.size = 0;
	report->bytes = NULL;
}

/* @page is the one that a CODE_SAME refers to. */
static void say(struct report *report, enum code_kind kind, u16 flags, u64 address, const u8 *bytes,
		const struct page *page)
{
	struct code_body *body = &report->body;
	u64 copied = page ? page->copied : 0;

	flags |= report->flags;
	if (body->kind != kind || body->flags != flags || body->value != copied ||
	    body->address + body->size != address)
		flush(report);
	if (!body->size) {
		body->kind = kind;
		body->flags = flags;
		body->value = copied;
		body->address = address;
		report->bytes = bytes;
	}
	body->size += getpagesize();
}

/* Looks that find no change leave no record. The last of those is what dates a change. */
static void say_until_when(struct report *report, const struct page_run *run, u64 address,
			   const struct page *page)
{
	struct code_body body = report->body;

	body.kind = page ? CODE_SAME : CODE_CLEAN;
	body.flags = page ? page->flags : 0;
	body.begin = page ? page->begin : report->process->clean_begin;
	body.end = page ? page->end : report->process->clean_end;
	body.value = page ? page->copied : 0;
	body.address = address;
	body.size = getpagesize();
	if (page ? !page->stale : run->of_file && body.end)
		outbox_add(report->outbox, &body, NULL, 0);
}

static bool is_zero(const u8 *bytes, size_t size)
{
	return !*bytes && !memcmp(bytes, bytes + 1, size - 1);
}

static void report_own_page(struct report *report, const struct page_run *run, u64 address,
			    struct page *page)
{
	const u8 *bytes = run->bytes + (address - run->start);
	size_t size = getpagesize();

	if (!page && !run->of_file && is_zero(bytes, size))
		return;
	/* Another thread's look began later, but was reported first. */
	if (page && page->begin > report->body.begin) {
		say(report, CODE_BYTES, run->flags, address, bytes, NULL);
		page->stale = true;
		return;
	}
	if (page && !page->stale && !memcmp(page->bytes, bytes, size)) {
		if (report->everything)
			say(report, CODE_SAME, run->flags, address, NULL, page);
	} else {
		say_until_when(report, run, address, page);
		say(report, CODE_BYTES, run->flags, address, bytes, NULL);
		if (!page) {
			page = g_malloc(sizeof(*page) + size);
			g_hash_table_insert(report->process->pages, GSIZE_TO_POINTER(address),
					    page);
		}
		*page = (struct page){ .copied = report->body.begin };
		memcpy(page->bytes, bytes, size);
	}
	page->begin = report->body.begin;
	page->end = report->body.end;
	page->flags = run->flags;
}

static void report_run(struct report *report, const struct page_run *run)
{
	struct process *process = report->process;

	for (u64 address = run->start; address < run->start + run->size; address += getpagesize()) {
		struct page *page = g_hash_table_lookup(process->pages, GSIZE_TO_POINTER(address));

		if (run->bytes) {
			report_own_page(report, run, address, page);
			continue;
		}
		if (!run->clean && run->of_file)
			say(report, CODE_SAME, CODE_UNKNOWN, address, NULL, NULL);
		else if (run->clean && (page || run->writable || report->everything))
			say(report, CODE_CLEAN, run->flags, address, NULL, NULL);
		if (page)
			g_hash_table_remove(process->pages, GSIZE_TO_POINTER(address));
	}
	flush(report);
}

/* In most processes every page of code is its file's, of which the decoder need not be told. */
static bool is_ordinary(const struct process *process, const struct look *look)
{
	const struct page_run *run;

	for_each_item(run, look->runs)
		if (!run->clean)
			return false;
	return !process->patches && !g_hash_table_size(process->pages);
}

/*
 * A stream holds back side-band records that are later than the trace which it lets go. A look says
 * something of all trace since the one before, so it takes its place there.
 */
static void report_look(struct processes *all, int pid, struct look *look, u64 begin, bool prompt)
{
	struct report report = { .outbox = all->outbox, .flags = prompt ? CODE_PROMPT : 0 };
	const struct page_run *run;
	struct process *process;
	bool ordinary;
	u64 end;

	g_mutex_lock(&all->lock);
	ordinary = is_ordinary(process_of(all, pid), look);
	g_mutex_unlock(&all->lock);
	if (!ordinary)
		look_confirm(look);
	end = outbox_now(all->outbox);

	g_mutex_lock(&all->lock);
	process = report.process = process_of(all, pid);
	report.everything = prompt || (process->owed && process->patches);
	report.body = (struct code_body){
		.pid = pid,
		.time = MIN(process->last_heard, begin),
		.begin = begin,
		.end = end,
	};
	for_each_item(run, look->runs) {
		process->patches |= !run->clean;
		if (!ordinary)
			report_run(&report, run);
	}
	if (!prompt && look->runs->len) {
		process->last_heard = process->clean_begin = begin;
		process->clean_end = end;
		process->owed = false;
	}
	all->credit -= (s64)look->cost;
	g_mutex_unlock(&all->lock);
}

/* Memory that can be written while it runs is of use only as a check on a jitdump. */
static bool is_sealed_or_file(const struct proc_mapping *mapping)
{
	return maps_file(mapping) ||
	       !((mapping->prot & PROT_WRITE) || (mapping->flags & MAP_SHARED));
}

static bool is_alive(int pid)
{
	return proc_is_alive(proc_living_thread(pid));
}

/*
 * A program may be deleted and end before the next look, so its file is held open while it runs.
 * This lets go of that, and takes over @next unless it is -1.
 */
static void change_program(struct processes *all, int pid, int next)
{
	struct process *process;
	int former = -1;

	g_mutex_lock(&all->lock);
	process = g_hash_table_lookup(all->by_pid, GINT_TO_POINTER(pid));
	if (process) {
		former = process->program;
		all->held_programs -= former >= 0;
		process->program = -1;
		if (next >= 0 && process->keep && all->held_programs < MAX_HELD_PROGRAMS) {
			process->program = g_steal_fd(&next);
			all->held_programs++;
		}
	}
	g_mutex_unlock(&all->lock);
	if (former >= 0)
		files_keep_if_gone(all->files, former);
	close_fd(&former);
	close_fd(&next);
}

static void hold_program(struct processes *all, int pid, int tid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/exe", tid);

	change_program(all, pid, open(path, O_RDONLY | O_CLOEXEC));
}

static void forget(struct processes *all, int pid)
{
	change_program(all, pid, -1);
	g_mutex_lock(&all->lock);
	g_hash_table_remove(all->by_pid, GINT_TO_POINTER(pid));
	g_mutex_unlock(&all->lock);
}

static void report_unknown(struct processes *all, int pid, const struct proc_mapping *mapping,
			   u64 time)
{
	struct code_body body = {
		.kind = CODE_SAME,
		.flags = CODE_UNKNOWN,
		.pid = pid,
		.time = time,
		.begin = time,
		.end = time,
		.address = mapping->start,
		.size = mapping->end - mapping->start,
	};

	outbox_add(all->outbox, &body, NULL, 0);
}

enum occasion {
	FOUND,
	REVIEW,
	LAST_LOOK,
};

/*
 * The pages of a file that is written in place are still its own, and its build ID may be the same.
 * But it may have been written before a mapping whose record is still on its way, so one review does
 * not settle that.
 */
static void check_files(struct processes *all, int pid, GArray *mappings, u64 time,
			enum occasion occasion)
{
	const struct proc_mapping *mapping;
	bool settled, written = false;

	g_mutex_lock(&all->lock);
	settled = occasion == LAST_LOOK || process_of(all, pid)->file_written;
	g_mutex_unlock(&all->lock);
	for_each_item(mapping, mappings) {
		if (!maps_file(mapping) || !files_was_written(all->files, mapping))
			continue;
		written = true;
		if (settled)
			report_unknown(all, pid, mapping, time);
	}
	g_mutex_lock(&all->lock);
	process_of(all, pid)->file_written = written;
	g_mutex_unlock(&all->lock);
}

static s64 cpu_time_of(int pid)
{
	struct timespec time;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) || clock_gettime(clock, &time))
		return -1;
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void look_at_all(struct processes *all, int pid, int tid, enum occasion occasion)
{
	u64 begin = outbox_now(all->outbox);
	g_autoptr(GArray) mappings = proc_code_mappings(tid);
	const struct proc_mapping *mapping;
	struct process *process;
	bool has_jitdump, keep, has_woken, compiles = false, found = occasion == FOUND;
	struct look look;

	/* The thread has ended, or is the kernel's. */
	if (!mappings->len) {
		if (!is_alive(pid))
			forget(all, pid);
		return;
	}
	g_mutex_lock(&all->lock);
	process = process_of(all, pid);
	for_each_item(mapping, mappings) {
		process->has_jitdump |= is_jitdump_name(mapping->name);
		process->patches |= maps_file(mapping) && (mapping->prot & PROT_WRITE);
	}
	has_jitdump = process->has_jitdump;
	has_woken = !found && !process->keep && cpu_time_of(pid) != process->cpu_time;
	keep = process->keep |= has_woken;
	g_mutex_unlock(&all->lock);

	look_init(&look, tid);
	for_each_item(mapping, mappings)
		if (has_jitdump || is_sealed_or_file(mapping))
			look_at(&look, mapping);
	report_look(all, pid, &look, begin, false);
	look_clear(&look);

	for_each_item(mapping, mappings)
		compiles |= !maps_file(mapping);
	if (compiles && !has_jitdump && keep)
		files_follow_perf_map(all->files, pid, tid);
	if (!found)
		check_files(all, pid, mappings, begin, occasion);
	for_each_item(mapping, mappings) {
		struct mapped mapped = { mapping, pid, tid, .identify = found, .keep = keep };

		if (found || has_woken || (keep && g_str_has_suffix(mapping->name, " (deleted)")))
			files_note(all->files, &mapped);
		else if (keep && maps_file(mapping))
			files_keep_if_renamed(all->files, mapping);
	}
}

void process_found(struct processes *processes, int pid, bool keep)
{
	g_mutex_lock(&processes->lock);
	process_of(processes, pid)->keep = keep;
	process_of(processes, pid)->cpu_time = cpu_time_of(pid);
	g_mutex_unlock(&processes->lock);
	look_at_all(processes, pid, proc_living_thread(pid), FOUND);
	if (keep)
		hold_program(processes, pid, proc_living_thread(pid));
}

void process_forked(struct processes *processes, int pid)
{
	forget(processes, pid);
	g_mutex_lock(&processes->lock);
	process_of(processes, pid);
	g_mutex_unlock(&processes->lock);
}

void process_mapped(struct processes *processes, int pid, int tid,
		    const struct proc_mapping *mapping, u64 time)
{
	struct process *process;
	struct look look;
	bool affordable, has_jitdump;

	g_mutex_lock(&processes->lock);
	process = process_of(processes, pid);
	process->clean_end = 0;
	process->has_jitdump |= is_jitdump_name(mapping->name);
	process->patches |= maps_file(mapping) && (mapping->prot & PROT_WRITE);
	has_jitdump = process->has_jitdump;
	affordable = has_credit(processes);
	process->owed |= !affordable;
	g_mutex_unlock(&processes->lock);

	if (affordable && is_sealed_or_file(mapping) && !(mapping->prot & PROT_WRITE)) {
		u64 begin = outbox_now(processes->outbox);

		look_init(&look, tid);
		look_at(&look, mapping);
		report_look(processes, pid, &look, begin, true);
		/* A JIT has written there and is gone, so nothing shows that its jitdump has it all. */
		if (has_jitdump && !maps_file(mapping) && !look.runs->len && !is_alive(pid))
			report_unknown(processes, pid, mapping, begin);
		look_clear(&look);
	}
	files_note(processes->files, &(struct mapped){ mapping, pid, tid, time, true, true });
	/* That is the last step of an exec. */
	if (g_str_equal(mapping->name, "[vdso]"))
		hold_program(processes, pid, tid);
}

static bool can_afford(struct processes *all)
{
	bool affordable;

	g_mutex_lock(&all->lock);
	affordable = has_credit(all);
	g_mutex_unlock(&all->lock);
	return affordable;
}

/*
 * The memory goes with the last thread, which is the first unless that has left early. An idle CPU
 * would take the thread over and let it finish, so it is tied to this one meanwhile. It runs no
 * more of its program, and cannot tell.
 */
void process_exiting(struct processes *processes, int pid, int tid)
{
	cpu_set_t here, before;
	bool tie;

	if (tid != pid && proc_is_alive(pid))
		return;
	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	tie = tid > 0 && !sched_getaffinity(tid, sizeof(before), &before) &&
	      !sched_setaffinity(tid, sizeof(here), &here);
	/* A thread that begins a setuid program has an EXIT record too, and must be let go at once. */
	if (proc_is_exiting(tid))
		look_at_all(processes, pid, tid, LAST_LOOK);
	if (tie)
		sched_setaffinity(tid, sizeof(before), &before);
	change_program(processes, pid, -1);
}

void processes_review(struct processes *processes, bool needed)
{
	g_autoptr(GList) pids = NULL;

	if (!needed && !can_afford(processes))
		return;
	g_mutex_lock(&processes->lock);
	pids = g_hash_table_get_keys(processes->by_pid);
	g_mutex_unlock(&processes->lock);

	for (const GList *each = pids; each; each = each->next) {
		int pid = GPOINTER_TO_INT(each->data);

		look_at_all(processes, pid, proc_living_thread(pid), needed ? LAST_LOOK : REVIEW);
	}
}
