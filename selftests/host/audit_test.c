// SPDX-License-Identifier: GPL-2.0
/*
 * The audit, on records spelt as words. A word is NAME, then .TID and @CPU where those are not 10
 * and 0. Threads 10 to 19 are process 10, and so on. Each record comes 1 ms after the last.
 */
#include "decode/input/perf/audit.h"
#include "selftests/lib/story.h"

#define RAW	  PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW
#define TRUNCATED PERF_AUX_FLAG_TRUNCATED

/* One stretch, as our driver leaves it, and a command's first. */
#define STRETCH(who) " start" who " in" who " out" who " aux" who " "
#define EXEC	     " start exec mmap out aux "
#define EXIT	     " start in aux exit "

enum recorder {
	OURS,	      /* trbe record, with our driver */
	IN_TREE,      /* trbe record, with the in-tree one */
	PERF_COMMAND, /* perf record COMMAND */
	PERF_PIPE,
	PERF_ATTACHED,
	PERF_WIDE,
};

static const struct word {
	const char *name;
	u32 type;
	u64 detail;
} words[] = {
	{ "start", PERF_RECORD_ITRACE_START, 0 },
	{ "in", PERF_RECORD_SWITCH, 0 },
	{ "out", PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT },
	{ "aux", PERF_RECORD_AUX, RAW },
	{ "full", PERF_RECORD_AUX, RAW | TRUNCATED },
	{ "failed", PERF_RECORD_AUX, RAW | TRUNCATED | PERF_AUX_FLAG_PARTIAL },
	{ "frames", PERF_RECORD_AUX, 0 },
	{ "overrun", PERF_RECORD_AUX, TRUNCATED },
	{ "overwrite", PERF_RECORD_AUX, RAW | PERF_AUX_FLAG_OVERWRITE },
	{ "exec", PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC },
	{ "mmap", PERF_RECORD_MMAP2, 0 },
	{ "fork", PERF_RECORD_FORK, 0 },
	{ "exit", PERF_RECORD_EXIT, 0 },
	{ "lost", PERF_RECORD_LOST, 0 },
	{ "started", RECORD_OWN, MARK_STARTED },
	{ "on", RECORD_OWN, MARK_ON },
	{ "off", RECORD_OWN, MARK_OFF },
	{ "missed", RECORD_OWN, MARK_UNTRACED },
	{ "stopped", RECORD_OWN, MARK_FINISHED },
	{ "ended", RECORD_OWN, MARK_FINISHED },
	{ "vdso", RECORD_OWN, 0 },
	{ "closed", RECORD_OWN, MARK_CLOSED },
	{ "wait", RECORD_FINISHED_ROUND, 0 },
};

static int number_after(const char *text, char sign, int otherwise)
{
	const char *at = strchr(text, sign);

	return at ? (int)strtol(at + 1, NULL, 10) : otherwise;
}

static const struct word *find_word(const char *text)
{
	g_autofree char *name = g_strndup(text, strcspn(text, ".@"));

	for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
		if (g_str_equal(words[i].name, name))
			return &words[i];
	g_error("no word '%s'", text);
}

/* As in perf's files, the side band names its CPU only through its event's ID. */
static void read_word(struct audit *audit, enum recorder recorder, const char *text, u64 time)
{
	const struct word *word = find_word(text);
	int tid = number_after(text, '.', 10), pid = tid - tid % 10;
	int cpu = number_after(text, '@', 0);
	struct perf_event_attr attr = { .inherit = 1, .enable_on_exec = recorder != PERF_ATTACHED };
	union {
		struct aux_body aux;
		struct fork_body task;
		struct mark_body mark;
	} body = { .task = { .pid = pid, .tid = tid } };
	struct perf_record record = {
		.type = word->type,
		.misc = word->detail,
		.body = (u8 *)&body,
		.size = sizeof(body),
		.attr = &attr,
		.pid = pid,
		.tid = tid,
		.cpu = word->type == PERF_RECORD_AUX ? cpu : TRBE_NO_ID,
		.id = 100 + cpu,
	};

	if (word->type == PERF_RECORD_AUX)
		body.aux = (struct aux_body){ 0, 64, word->detail };
	if (word->type == RECORD_OWN && !g_str_equal(word->name, "vdso"))
		body.mark = (struct mark_body){
			.magic = MARK_MAGIC,
			.type = word->detail,
			.flags = recorder == OURS ? MARK_EACH_STRETCH : 0,
			.time = time,
			.cpu = cpu,
			.pid = g_str_equal(word->name, "ended") ? pid : TRBE_NO_ID,
		};
	audit_read(audit, &record, time);
}

static void add_finding(void *found, const struct audit_finding *finding)
{
	g_string_append_printf(found, " %s.%d", trbe_cause_name(finding->cause), finding->tid);
}

/* The findings are the same whether the records are judged at the end, or as they come. */
static void check(enum recorder recorder, const char *text, const char *expected)
{
	g_auto(GStrv) list = g_strsplit(text, " ", -1);
	u64 tid = recorder == PERF_WIDE ? UINT64_MAX : 10;
	u64 index[] = { 2, 100, 0, 0, tid, 101, 1, 1, tid };
	struct perf_record record = { .type = RECORD_ID_INDEX,
				      .body = (u8 *)index,
				      .size = sizeof(index) };

	for (int live = 0; live < 2; live++) {
		g_autoptr(GString) found = g_string_new(NULL);
		struct audit *audit = audit_new(add_finding, found);
		u64 time = 1000000;
		bool killed = false;

		audit_read(audit, &record, 0);
		if (recorder <= IN_TREE)
			read_word(audit, recorder, "started", time);
		for (char **word = list; *word; word++) {
			killed |= g_str_equal(*word, "killed");
			if (!**word || killed)
				continue;
			time += g_str_equal(*word, "wait") ? 1000000000 : 1000000;
			read_word(audit, recorder, *word, time);
			if (live)
				audit_release(audit, time);
		}
		if (recorder <= IN_TREE && !killed)
			read_word(audit, recorder, "closed", time);
		if (!audit_finish(audit, recorder != PERF_PIPE))
			g_string_append(found, " cut_short");
		g_assert_cmpstr(g_strchug(found->str), ==, expected);
		audit_free(audit);
	}
}

static void test_whole(void)
{
	for (enum recorder recorder = OURS; recorder <= IN_TREE; recorder++)
		check(recorder, "on" EXEC STRETCH("@1") EXIT "off ended", "");
	check(PERF_COMMAND, EXEC STRETCH("@1") EXIT, "");
	check(PERF_PIPE, EXEC STRETCH("@1") EXIT, "");
}

/* A stretch that ran only the kernel's code, or none within a filter, writes no trace. */
static void test_stretch_without_trace(void)
{
	check(OURS, "on" EXEC "start in out" EXIT "off ended", "");
	check(PERF_COMMAND, EXEC "start in out" EXIT, "");
}

static void test_event_stuck_off(void)
{
	check(OURS, "on" EXEC "fork.11 in.11 out.11 in.11 out.11 in.11 exit.11" EXIT "off ended",
	      "untraced.11");
	check(PERF_COMMAND, EXEC "fork.11 in.11 out.11 in.11 exit.11" EXIT, "untraced.11");
	check(OURS, "on" EXEC "in out" STRETCH("") "in out" EXIT "off ended",
	      "untraced.10 untraced.10");
}

/* The first release of trbe record did not mark its windows. */
static void test_windows_without_marks(void)
{
	check(PERF_COMMAND, "vdso" EXEC "in out" STRETCH("") EXIT, "");
	check(PERF_COMMAND, EXEC "in out" STRETCH("") EXIT, "untraced.10");
	check(PERF_COMMAND, "in out in@1 out@1 in" EXEC EXIT, "");
}

#define BOTH_IN	 "on start exec mmap fork.11 start.11@1 in.11@1 "
#define BOTH_END " start.11@1 in.11@1 frames.11@1 exit.11@1 start in frames exit off ended"

static void test_shared_sink(void)
{
	check(IN_TREE, BOTH_IN "out.11@1 out frames" BOTH_END, "");
	check(IN_TREE, BOTH_IN "out.11@1 out frames.11@1" BOTH_END, "");
	check(IN_TREE, BOTH_IN "out.11@1 out" BOTH_END, "missing_trace.-1");
	check(IN_TREE, "on start exec mmap out frames fork.11 start in out" BOTH_END, "");
}

static void test_fault_goes_on(void)
{
	check(IN_TREE,
	      "on" EXEC
	      "fork.11 start in failed out in.11 out.11 start in aux exit.11 exit off ended",
	      "fault.11");
}

static void test_still_running_at_the_end(void)
{
	check(OURS, "on" EXEC "in off stopped", "untraced.10");
	check(OURS, "on" EXEC "start in off aux stopped", "");
}

static void test_exiting_as_tracing_begins(void)
{
	check(OURS, "in.11 on exit.11 off stopped", "");
	check(OURS, "in.11 on off exit.11 stopped", "");
	check(OURS, "in.11 on wait exit.11 off stopped", "untraced.11");
}

static void test_swapped_contexts(void)
{
	const char *swap = "on" EXEC "fork.11 start in out in.11 out.11 aux.11 off stopped";

	check(IN_TREE, swap, "");
	check(OURS, swap, "untraced.11");
}

static void test_off_on_request(void)
{
	check(OURS, "in out in start on off aux out in out start in on out aux off stopped", "");
	check(OURS, "start in on off aux out in on out off stopped", "untraced.10");
	check(PERF_ATTACHED, "in out" STRETCH("") "in out" STRETCH(""), "");
	check(PERF_COMMAND, "start exec mmap out overwrite in out" EXIT, "");
	/* At Ctrl-C, perf turns the trace off before the side band. */
	check(PERF_COMMAND, EXEC "in out", "");
}

/* The in-tree driver flags a full ring once, and says nothing of the threads that then find it so. */
static void test_full_ring(void)
{
	check(PERF_COMMAND,
	      EXEC "fork.11 start in out full start.11 in.11 out.11" STRETCH(".11") "exit.11" EXIT,
	      "ring_full.11");
	check(PERF_COMMAND, EXEC "start in out full" STRETCH("@1") "in out" EXIT, "ring_full.10");
	check(PERF_COMMAND, EXEC "start in out full in out" EXIT, "");
	check(PERF_COMMAND, EXEC "start full in out" STRETCH("@1") EXIT, "");
	check(PERF_COMMAND, EXEC "start in out overrun start.11 in.11 out.11 exit.11" EXIT, "");
}

static void test_thread_without_events(void)
{
	check(OURS, "on" EXEC "fork.11" EXIT "off ended", "untraced.11");
	check(OURS, "on" EXEC "fork.11 wait off stopped", "untraced.11");
	check(OURS, "on" EXEC "fork.11 off stopped", "");
	check(PERF_ATTACHED, STRETCH("") "fork.11 wait" STRETCH(""), "untraced.11");
}

static void test_protected_program(void)
{
	const char *setuid = EXEC "fork.20 start.20 in.20 exec.20 aux.20 exit.20" EXIT;

	check(PERF_COMMAND, setuid, "protected_program.20");
	check(PERF_WIDE, setuid, "");
}

static void test_child_outlives(void)
{
	check(OURS, "on" EXEC "fork.20" STRETCH(".20") EXIT "off ended", "outlived.20");
	check(OURS, "on" EXEC "fork.20" STRETCH(".20") "off stopped", "");
	check(PERF_COMMAND, EXEC "fork.20" STRETCH(".20") EXIT, "outlived.20");
	check(PERF_COMMAND, EXEC "fork.20" STRETCH(".20"), "");
}

static void test_exec_by_second_thread(void)
{
	check(OURS,
	      "on" EXEC "fork.11 start.11@1 in.11@1" EXIT "exec@1 mmap@1 aux@1 exit@1 off ended",
	      "");
}

static void test_no_end(void)
{
	check(OURS, "on" EXEC "killed", "cut_short");
	check(OURS, "on" EXEC EXIT "off ended killed", "cut_short");
	check(PERF_PIPE, EXEC, "cut_short");
	check(PERF_COMMAND, EXEC, "");
}

static void test_lost_records(void)
{
	check(OURS, "on" EXEC "fork.11 lost out" EXIT "off ended", "");
}

static void test_recorder_missed(void)
{
	check(OURS, "on missed@1 off stopped", "untraced.-1");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_func("/audit/whole", test_whole);
	g_test_add_func("/audit/stretch-without-trace", test_stretch_without_trace);
	g_test_add_func("/audit/event-stuck-off", test_event_stuck_off);
	g_test_add_func("/audit/still-running-at-the-end", test_still_running_at_the_end);
	g_test_add_func("/audit/exiting-as-tracing-begins", test_exiting_as_tracing_begins);
	g_test_add_func("/audit/swapped-contexts", test_swapped_contexts);
	g_test_add_func("/audit/off-on-request", test_off_on_request);
	g_test_add_func("/audit/full-ring", test_full_ring);
	g_test_add_func("/audit/thread-without-events", test_thread_without_events);
	g_test_add_func("/audit/protected-program", test_protected_program);
	g_test_add_func("/audit/child-outlives", test_child_outlives);
	g_test_add_func("/audit/exec-by-second-thread", test_exec_by_second_thread);
	g_test_add_func("/audit/no-end", test_no_end);
	g_test_add_func("/audit/lost-records", test_lost_records);
	g_test_add_func("/audit/recorder-missed", test_recorder_missed);
	g_test_add_func("/audit/windows-without-marks", test_windows_without_marks);
	g_test_add_func("/audit/shared-sink", test_shared_sink);
	g_test_add_func("/audit/fault-goes-on", test_fault_goes_on);
	return g_test_run();
}
