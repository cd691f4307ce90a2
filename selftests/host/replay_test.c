// SPDX-License-Identifier: GPL-2.0
/* A replay goes through the states that a simulated run had, in either direction. */
#include "decode/analysis/replay/replay.h"
#include "selftests/lib/story.h"

#define TURNS	  1300 /* of the two threads, which alternate */
#define FILLER	  1000 /* bytes of Ignore packets in each turn, which make many batches cheaply */
#define MAX_CALLS 12
#define WINDOW	  1000

/*
 * 1000 main: nop        100c f: nop          1018 bl g      1020 g: nop
 * 1004       bl f       1010    b.ne 101c    101c ret       1024    ret
 * 1008       b main     1014    bl f                        1028 handler: nop; ret
 */
static struct story *new_story(void)
{
	struct story *story = story_new();

	PROGRAM(story, "/a", "main=0 f=3 g=8 handler=10", NOP, BL(2), B(-2), NOP, BNE(3), BL(-2),
		BL(2), RET, NOP, RET, NOP, RET);
	story_mmap(story, "/a", 0x1000);
	story_fork(story, 10, 11);
	return story;
}

/* A thread just before an instruction. */
struct state {
	int tid;
	u64 pc;
	guint depth;
	u64 links[MAX_CALLS + 2];
};

static void call(struct state *state, u64 target)
{
	state->links[state->depth++] = state->pc + 4;
	state->pc = target;
}

/* Runs up to a branch and through it. */
static void run_block(struct state *state, struct encoder *encoder, GRand *rand, GArray *truth)
{
	bool taken = true, returns = false;

	if (state->pc == 0x1000 || state->pc == 0x100c || state->pc == 0x1020) {
		g_array_append_val(truth, *state);
		state->pc += 4;
	}
	g_array_append_val(truth, *state);
	if (state->pc == 0x1004 || state->pc == 0x1014) {
		call(state, 0x100c);
	} else if (state->pc == 0x1018) {
		call(state, 0x1020);
	} else if (state->pc == 0x1008) {
		state->pc = 0x1000;
	} else if (state->pc == 0x1010) {
		taken = state->depth == MAX_CALLS || !g_rand_int_range(rand, 0, 4);
		state->pc = taken ? 0x101c : 0x1014;
	} else {
		state->pc = state->links[--state->depth];
		returns = true;
	}
	encode_atoms(encoder, taken ? "E" : "N");
	if (returns)
		encode_address(encoder, state->pc);
}

/* Each thread has a CPU and an AUX buffer. Returns every state, in the order of time. */
static GArray *simulate(struct story *story, bool framed)
{
	GArray *truth = g_array_new(FALSE, FALSE, sizeof(struct state));
	struct state states[] = { { .tid = 10, .pc = 0x1000 }, { .tid = 11, .pc = 0x1000 } };
	struct encoder encoders[] = { { .bytes = g_byte_array_new(), .tid = 10 },
				      { .bytes = g_byte_array_new(), .tid = 11 } };
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (int turn = 0; turn < TURNS; turn++) {
		struct encoder *encoder = &encoders[turn % 2];
		struct state *state = &states[turn % 2];
		g_autofree char *head =
			g_strdup_printf("%s:%" PRIx64, turn < 2 ? "start" : "sync", state->pc);

		encode(encoder, head);
		encode_timestamp(encoder, story->time += 10);
		for (int blocks = g_rand_int_range(rand, 1, 16); blocks--;)
			run_block(state, encoder, rand, truth);
		for (int filled = 0; filled < FILLER; filled++)
			encode_byte(encoder, 0x70);
	}
	for (story->cpu = 0; story->cpu < 2; story->cpu++) {
		g_autoptr(GByteArray) trace = encoders[story->cpu].bytes;
		g_autoptr(GByteArray) frames = g_byte_array_new();

		story->tid = 10 + story->cpu;
		encode_frames(frames, story->units[story->cpu].trace_id, trace->data, trace->len);
		story_bytes(story, framed ? 0 : PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW,
			    framed ? frames : trace);
	}
	return truth;
}

struct session {
	struct trbe_capture *capture;
	struct replay *replay;
	struct pose pose;
	GArray *breakpoints;
	bool interrupting;
	int widened;
	u64 decoded, progress; /* in bytes */
};

static bool is_interrupting(void *session)
{
	return ((struct session *)session)->interrupting;
}

static void add_progress(void *context, uint64_t done, uint64_t total G_GNUC_UNUSED)
{
	struct session *session = context;

	session->decoded += done > session->progress ? done - session->progress : done;
	session->progress = done;
}

static struct session *session_new(struct story *story, unsigned int jobs)
{
	struct session *session = g_new0(struct session, 1);
	struct replay_setup setup = { 10, 0, { is_interrupting, session }, WINDOW };
	g_autoptr(GByteArray) file = story_pipe(story);
	struct trbe_open_opts opts = {
		.size = sizeof(opts),
		.symfs = story->folder,
		.progress = add_progress,
		.context = session,
		.jobs = jobs,
	};

	session->capture =
		trbe_open(story_file(story, "perf.data", file->data, file->len), &opts, NULL);
	session->replay = replay_new(session->capture, &setup, NULL);
	g_assert_nonnull(session->replay);
	session->breakpoints = g_array_new(FALSE, FALSE, sizeof(u64));
	pose_init(&session->pose);
	return session;
}

static void session_free(struct session *session)
{
	pose_clear(&session->pose);
	g_array_unref(session->breakpoints);
	replay_free(session->replay);
	trbe_close(session->capture);
	g_free(session);
}

typedef struct session session_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(session_t, session_free)

static struct halt move(struct session *session, struct motion motion)
{
	struct halt halt;

	motion.breakpoints = session->breakpoints;
	while ((halt = replay_move(session->replay, &motion)).reason == HALT_HORIZON) {
		g_assert_true(replay_widen(session->replay));
		session->widened++;
	}
	return halt;
}

/* Until all has been read, the outer callers may be missing. */
static void expect_state(struct session *session, const struct state *state)
{
	const GArray *callers = session->pose.callers;

	g_assert_true(replay_pose(session->replay, state->tid, &session->pose));
	g_assert_cmphex(session->pose.pc, ==, state->pc);
	g_assert_cmpuint(callers->len, <=, state->depth);
	if (session->widened)
		g_assert_cmpuint(callers->len, ==, state->depth);
	for (guint i = 0; i < callers->len; i++)
		g_assert_cmphex(g_array_index(callers, struct return_point, i).address, ==,
				state->links[state->depth - 1 - i]);
}

/* The other thread must be seen to wait at its next instruction. */
static void expect_both(struct session *session, const GArray *truth, guint index)
{
	const struct state *states = (const void *)truth->data;
	guint other = index;

	expect_state(session, &states[index]);
	while (other < truth->len && states[other].tid == states[index].tid)
		other++;
	if (other < truth->len && session->widened && index > 100)
		expect_state(session, &states[other]);
}

static void test_steps(const void *framed)
{
	g_autoptr(story_t) story = new_story();
	g_autoptr(GArray) truth = simulate(story, framed);
	g_autoptr(session_t) session = session_new(story, framed ? 1 : 3);
	const struct state *states = (const void *)truth->data;
	struct motion back = { .backward = true, .step = true }, on = { .step = true };

	for (guint i = truth->len; i--;) {
		back.tid = states[i].tid;
		g_assert_cmpint(move(session, back).reason, ==, HALT_STEPPED);
		expect_both(session, truth, i);
	}
	g_assert_cmpint(session->widened, ==, 1);
	g_assert_cmpint(move(session, back).reason, ==, HALT_THREAD_EDGE);

	for (guint i = 0; i < truth->len; i++) {
		on.tid = states[i].tid;
		if (!replay_pose(session->replay, on.tid, &session->pose))
			g_assert_cmpint(move(session, on).reason, ==, HALT_STEPPED);
		expect_both(session, truth, i);
		g_assert_cmpint(move(session, on).reason, ==, HALT_STEPPED);
	}
	g_assert_cmpint(move(session, on).reason, ==, HALT_THREAD_EDGE);
}

/* As GDB does, this first takes the thread that is at the breakpoint off it, by itself. */
static struct halt go_on_from(struct session *session, struct halt last, bool backward)
{
	struct motion motion = { backward, .step = true, .alone = true, .tid = last.tid };

	if (last.reason == HALT_BREAKPOINT)
		move(session, motion);
	return move(session, (struct motion){ backward, .tid = last.tid });
}

static void test_breakpoints(void)
{
	g_autoptr(story_t) story = new_story();
	g_autoptr(GArray) truth = simulate(story, false);
	g_autoptr(session_t) session = session_new(story, 2);
	const struct state *states = (const void *)truth->data;
	struct halt halt = { .reason = HALT_EDGE, .tid = 10 };

	/* The start of a range, and the middle of one. */
	g_array_append_vals(session->breakpoints, (u64[]){ 0x1018, 0x1024 }, 2);
	for (int backward = 1; backward >= 0; backward--) {
		for (guint n = 0; n < truth->len; n++) {
			const struct state *state = &states[backward ? truth->len - 1 - n : n];

			if (state->pc != 0x1018 && state->pc != 0x1024)
				continue;
			halt = go_on_from(session, halt, backward);
			g_assert_cmpint(halt.reason, ==, HALT_BREAKPOINT);
			g_assert_cmpint(halt.tid, ==, state->tid);
			expect_state(session, state);
		}
		halt = go_on_from(session, halt, backward);
		g_assert_cmpint(halt.reason, ==, HALT_EDGE);
	}
}

/* A breakpoint that is hit seldom is found by scanning, and not in the window. */
static void test_far_breakpoints(void)
{
	g_autoptr(story_t) story = new_story();
	g_autoptr(session_t) session = NULL;
	struct halt halt = { .reason = HALT_EDGE, .tid = 10 };
	u64 at_start;

	story_fork(story, 10, 12);
	story->cpu = 2;
	story->tid = 12;
	story_trace(story, 0, "start:1028 E @1028 E @1028");
	g_array_unref(simulate(story, false));
	session = session_new(story, 1);
	at_start = session->decoded;
	g_array_append_vals(session->breakpoints, (u64[]){ 0x102c }, 1);

	session->interrupting = true;
	g_assert_false(replay_widen(session->replay));
	session->interrupting = false;
	for (int hit = 0; hit < 2; hit++) {
		halt = go_on_from(session, halt, true);
		g_assert_cmpint(halt.reason, ==, HALT_BREAKPOINT);
		g_assert_cmpint(halt.tid, ==, 12);
	}
	g_assert_cmpuint(at_start, <, TURNS * FILLER / 2);
	g_assert_cmpint(go_on_from(session, halt, false).reason, ==, HALT_BREAKPOINT);

	g_array_set_size(session->breakpoints, 0);
	session->interrupting = true;
	g_assert_cmpint(go_on_from(session, halt, false).reason, ==, HALT_INTERRUPTED);
	expect_state(session, &(struct state){ .tid = 12, .pc = 0x1028 });
	session->interrupting = false;
	g_assert_cmpint(go_on_from(session, halt, false).reason, ==, HALT_EDGE);
}

/*
 * Commands are s and c, and S and C in reverse. Each gives a word: the PC, "<" and each caller, or
 * "^" if that was interrupted; then "!" and the cause at a gap, or "|" at an edge.
 */
static void expect_session(struct story *story, u64 breakpoint, const char *commands,
			   const char *expected)
{
	g_autoptr(session_t) session = session_new(story, 1);
	g_autoptr(GString) text = g_string_new(NULL);
	struct halt halt = { .tid = replay_first_thread(session->replay) };
	const struct return_point *caller;

	g_array_append_val(session->breakpoints, breakpoint);
	for (;; commands++) {
		g_assert_true(replay_pose(session->replay, halt.tid, &session->pose));
		g_string_append_printf(text, " %" PRIx64, session->pose.pc);
		for_each_item(caller, session->pose.callers)
			g_string_append_printf(text, "%c%" PRIx64, caller->interrupted ? '^' : '<',
					       caller->address);
		if (halt.reason == HALT_GAP)
			g_string_append_printf(text, "!%s", trbe_cause_name(halt.gap.gap.cause));
		if (halt.reason == HALT_EDGE || halt.reason == HALT_THREAD_EDGE)
			g_string_append_c(text, '|');
		if (!*commands)
			break;
		halt = move(session,
			    (struct motion){ g_ascii_isupper(*commands),
					     g_ascii_tolower(*commands) == 's', .tid = halt.tid });
	}
	g_assert_cmpstr(text->str + 1, ==, expected);
}

static const struct tale {
	const char *name, *trace;
	u64 breakpoint;
	const char *commands, *expected;
} tales[] = {
	{ "later-returns-name-the-callers", "start:1020 E @101c E @1008 E", 0, "Css",
	  "1000 1020<101c<1008| 1024<101c<1008 101c<1008" },
	{ "wild-return", "start:1004 EEE @4140 irq:4140", 0, "SS",
	  "4140<1008 101c<1008 1010<1008" },
	{ "signal-between-call-and-callee", "start:1004 E irq:100c on:1028 irq:102c", 0, "SSss",
	  "102c^100c<1008 1028^100c<1008 1004 1028^100c<1008 102c^100c<1008" },
	{ "the-kernel-is-not-shown",
	  "start:1004 E irq:100c el:1 context:ffff800000001000 EE el:0 sync:100c E", 0, "SSSC",
	  "101c<1008 1010<1008 100c<1008 1004 1004|" },
	{ "a-gap-stops-a-run-once", "start:1004 EE overflow start:1020 E @101c", 0x100c, "CCsccc",
	  "101c 1020!overflow 100c<1008 1010<1008 101c<1008!overflow 101c| 101c|" },
	{ "a-gap-stops-a-step-once", "start:1004 EE overflow start:1020 E @101c", 0, "SSSSsss",
	  "101c 1024 1020 1020!overflow 1010<1008 101c<1008 101c<1008!overflow 1020" },
	{ "a-gap-in-the-place-of-a-target", "start:1020 E overflow start:1004 E", 0, "CCccc",
	  "100c<1008 1004!overflow 1020| 1024!overflow 100c<1008| 100c<1008|" },
	{ "an-end-in-a-gap", "start:1004 EE overflow", 0, "Scc",
	  "101c<1008 1010<1008 101c<1008!overflow 101c<1008|" },
};

static void test_tale(const void *item)
{
	const struct tale *tale = item;
	g_autoptr(story_t) story = new_story();

	story_trace(story, 0, tale->trace);
	expect_session(story, tale->breakpoint, tale->commands, tale->expected);
}

/* The trace lacks the new program's first instruction, as if a ring had overwritten it. */
static void test_exec_in_a_gap(void)
{
	g_autoptr(story_t) story = new_story();

	PROGRAM(story, "/b", "main=0", NOP, NOP, B(-1));
	story_trace(story, 0, "start:1004 E time:1150 E");
	story_exec(story, "b");
	story_mmap(story, "/b", 0x5000);
	story_trace(story, 0, "start:5004 E time:1550 irq:5004");
	expect_session(story, 0x100c, "CC", "5004 5004| 5004|");
}

int main(int argc, char **argv)
{
	test_init(&argc, &argv);
	g_test_add_data_func("/replay/steps", NULL, test_steps);
	g_test_add_data_func("/replay/steps-in-frames", "", test_steps);
	g_test_add_func("/replay/breakpoints", test_breakpoints);
	g_test_add_func("/replay/far-breakpoints", test_far_breakpoints);
	g_test_add_func("/replay/exec-in-a-gap", test_exec_in_a_gap);
	for (size_t i = 0; i < G_N_ELEMENTS(tales); i++) {
		g_autofree char *name = g_strconcat("/replay/", tales[i].name, NULL);

		g_test_add_data_func(name, &tales[i], test_tale);
	}
	return g_test_run();
}
