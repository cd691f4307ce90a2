// SPDX-License-Identifier: GPL-2.0
/*
 * Silicon can fill a small ring before its reader has woken. So the workload runs in bursts with
 * pauses between them, and a burst's length is set by the ring's size and not by the core's speed.
 */
#include "userspace/selftest/checks.h"

#include <inttypes.h>
#include <sched.h>
#include <unistd.h>

#include "userspace/selftest/trial.h"

#define PAUSE_US 5000

/* A run that must not wrap has this ring, and for each round many times the room that it needs. */
#define ROOMY_RING     (1 << 20)
#define ROOM_PER_ROUND 1024

/* One that must wrap has this. Eight pages leave room for the guard page of an erratum. */
#define SMALL_RING	 MAX(64 << 10, 8 * getpagesize())
#define WRAP_BURSTS	 16
#define WATERMARK_BURSTS 4

/* As trbe record's default. */
#define SPEED_RING     (4 << 20)
#define SPEED_BURSTS   9
#define MAX_BURST_NS   2000000
#define WARM_UP_NS     50000000
#define WARM_UP_ROUNDS 500

/* Until the first check has measured it. No trace unit needs less than the minimum. */
#define USUAL_BYTES_PER_ROUND 70
#define MIN_BYTES_PER_ROUND   4

/* Causes of gaps that a check allows. */
#define CAUSE(name) (1U << TRBE_CAUSE_##name)

struct bench {
	const struct core *core;
	double bytes_per_round;
	struct measurements measured;
	struct trial *trial; /* the current check's */
};

static int compare_numbers(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Sorts @numbers. */
static uint64_t median(uint64_t *numbers, size_t count)
{
	qsort(numbers, count, sizeof(*numbers), compare_numbers);
	return numbers[count / 2];
}

static uint64_t gaps_of(const struct trial *trial, enum trbe_cause cause)
{
	return json_integer_value(json_object_get(trial->gaps, trbe_cause_name(cause)));
}

/* Fails the trial if it has gaps with other causes than the @allowed. */
static void judge_gaps(struct trial *trial, unsigned int allowed)
{
	g_autoptr(GString) list = g_string_new(NULL);
	const char *cause;
	json_t *count;

	json_object_foreach(trial->gaps, cause, count)
	{
		bool is_allowed = false;

		for (int i = 0; allowed >> i; i++)
			is_allowed |= (allowed >> i & 1) && g_str_equal(cause, trbe_cause_name(i));
		if (!is_allowed)
			g_string_append_printf(list, "%s%s %" JSON_INTEGER_FORMAT,
					       list->len ? ", " : "", cause,
					       json_integer_value(count));
	}
	if (list->len)
		trial_fail(trial, g_strdup_printf("the trace has gaps (%s)", list->str));
}

/* For a trial with no filter: the trace is exact, but for gaps with the @allowed causes. */
static void judge(struct trial *trial, unsigned int allowed)
{
	trial_finish(trial);
	trial_fail(trial, g_strdup(trial->follower.problem));
	judge_gaps(trial, allowed);
	if (!trial->totals.gaps)
		trial_fail(trial, tally_difference(&trial->decoded, &trial->ran, ALL_COUNTED, 0));
}

static struct trial *start(struct bench *bench, struct trbe_record_opts opts)
{
	bench->trial = trial_start(bench->core->cpu, &opts);
	return bench->trial;
}

static struct trial *run_once(struct bench *bench, struct trbe_record_opts opts)
{
	opts.ring_size = ROOMY_RING;
	start(bench, opts);
	trial_run(bench->trial, bench->trial->ring_size / ROOM_PER_ROUND);
	return bench->trial;
}

/* The rounds of one of @bursts bursts, if each is to fill this @share of the ring. */
static uint32_t burst_rounds(const struct bench *bench, double share, unsigned int bursts)
{
	uint32_t rounds = share * bench->trial->ring_size / bench->bytes_per_round;

	return CLAMP(rounds, 1, MAX_ROUNDS / bursts);
}

static void run_bursts(struct bench *bench, double share, unsigned int bursts)
{
	for (unsigned int i = 0; i < bursts; i++) {
		trial_run(bench->trial, burst_rounds(bench, share, bursts));
		g_usleep(PAUSE_US);
	}
}

/* Each check returns what it saw, which matters only if its trial has no problem. */

static char *check_counts(struct bench *bench)
{
	struct trial *trial = run_once(bench, (struct trbe_record_opts){ 0 });

	judge(trial, 0);
	if (!trial->problem)
		bench->bytes_per_round =
			MAX((double)trial->totals.trace_bytes / trial->workload.rounds,
			    MIN_BYTES_PER_ROUND);
	return g_strdup_printf("all %" PRIu64 " instructions are there, in order",
			       tally_sum(&trial->ran, ALL_COUNTED));
}

/* The buffer wraps after each half of the ring. A shorter burst leaves the reader time. */
static char *check_wraps(struct bench *bench)
{
	struct trial *trial = start(bench, (struct trbe_record_opts){
						   .ring_size = SMALL_RING,
						   .no_watermark = true,
					   });
	struct measurements *measured = &bench->measured;
	GArray *losses = trial->follower.wrap_losses;

	run_bursts(bench, 0.4, WRAP_BURSTS);
	judge(trial, CAUSE(WRAP) | CAUSE(RING_FULL));
	if (!losses->len)
		trial_fail(trial, g_strdup("the trace has no wrap after which it goes on"));
	if (!trial->problem) {
		measured->wraps = losses->len;
		measured->median_loss = median((uint64_t *)losses->data, losses->len);
		measured->max_loss = g_array_index(losses, uint64_t, losses->len - 1);
	}
	return g_strdup_printf("%" PRIu64 " wraps; whatever is missing lies in a gap",
			       gaps_of(trial, TRBE_CAUSE_WRAP));
}

/*
 * A burst is longer than the ring, so that an interrupt which is too late or never comes leads to a
 * wrap. A late reader leads to a full ring, which is no fault of the watermark.
 */
static char *check_watermark(struct bench *bench)
{
	uint64_t before = watermark_count(bench->core->cpu), interrupts, late;
	struct trial *trial = start(bench, (struct trbe_record_opts){
						   .ring_size = SMALL_RING,
					   });

	run_bursts(bench, 1.5, WATERMARK_BURSTS);
	judge(trial, CAUSE(RING_FULL));
	interrupts = watermark_count(bench->core->cpu) - before;
	if (!interrupts)
		trial_fail(trial, g_strdup("the watermark never interrupted"));
	late = gaps_of(trial, TRBE_CAUSE_RING_FULL);
	if (late)
		return g_strdup_printf(
			"%" PRIu64 " interrupts lost nothing; gaps from a late reader: %" PRIu64,
			interrupts, late);
	return g_strdup_printf("%" PRIu64 " interrupts lost nothing", interrupts);
}

/* The hardware filters whole blocks, so the functions at an @edge may be traced in part. */
static char *check_filter(struct bench *bench, struct trbe_record_opts opts, unsigned int inside,
			  unsigned int edge)
{
	struct trial *trial = run_once(bench, opts);

	trial_finish(trial);
	judge_gaps(trial, 0);
	trial_fail(trial, tally_difference(&trial->decoded, &trial->ran, inside, ~(inside | edge)));
	return g_strdup_printf("all %" PRIu64 " instructions inside are there, and no others",
			       tally_sum(&trial->ran, inside));
}

static char *check_range(struct bench *bench)
{
	static const char *const functions[] = { "churn", NULL };

	return check_filter(bench, (struct trbe_record_opts){ .functions = functions },
			    FUNCTION(CHURN), 0);
}

static char *check_start_stop(struct bench *bench)
{
	return check_filter(bench, (struct trbe_record_opts){ .start = "spell", .stop = "spelt" },
			    FUNCTION(SPELL) | FUNCTION(ZERO) | FUNCTION(ONE), FUNCTION(SPELT));
}

/* Lets the core reach its speed, and returns how many rounds it then runs in the longest burst. */
static uint32_t warm_up(struct trial *trial, struct workload *twin)
{
	uint64_t best = UINT64_MAX;

	for (uint64_t spent = 0; !trial->problem && spent < WARM_UP_NS;) {
		uint64_t took;

		trial_fail(trial, workload_run(twin, WARM_UP_ROUNDS));
		took = MAX(workload_nanoseconds(twin), 1000);
		best = MIN(best, took);
		spent += took;
	}
	return MAX((uint64_t)MAX_BURST_NS * WARM_UP_ROUNDS / best, 1);
}

/* An untraced twin takes turns with the workload, so that a change of clock speed strikes both. */
static char *check_speed(struct bench *bench)
{
	struct trial *trial = start(bench, (struct trbe_record_opts){ .ring_size = SPEED_RING });
	uint64_t traced[SPEED_BURSTS], untraced[SPEED_BURSTS];
	uint32_t rounds = burst_rounds(bench, 0.4, SPEED_BURSTS), quickest;
	struct measurements *measured = &bench->measured;
	double decoded, ran, nanoseconds;
	struct workload twin;

	trial_fail(trial, workload_start(&twin, bench->core->cpu));
	quickest = warm_up(trial, &twin);
	rounds = MIN(rounds, quickest);
	for (int i = 0; !trial->problem && i < SPEED_BURSTS; i++) {
		trial_fail(trial, workload_run(&twin, rounds));
		untraced[i] = workload_nanoseconds(&twin);
		g_usleep(PAUSE_US);
		trial_run(trial, rounds);
		traced[i] = workload_nanoseconds(&trial->workload);
		g_usleep(PAUSE_US);
	}
	workload_end(&twin);
	judge(trial, CAUSE(WRAP) | CAUSE(RING_FULL));
	decoded = tally_sum(&trial->decoded, ALL_COUNTED);
	ran = tally_sum(&trial->ran, ALL_COUNTED);
	if (!decoded)
		trial_fail(trial, g_strdup("all the trace was lost"));
	if (trial->problem)
		return NULL;

	nanoseconds = median(traced, SPEED_BURSTS);
	measured->slowdown = nanoseconds / median(untraced, SPEED_BURSTS);
	measured->instructions_per_byte = decoded / trial->totals.trace_bytes;
	measured->bytes_per_second =
		ran / SPEED_BURSTS / measured->instructions_per_byte / nanoseconds * 1e9;
	return g_strdup_printf("%.2f%% of %.0f instructions are there; gaps: %" PRIu64,
			       100 * decoded / ran, ran, trial->totals.gaps);
}

enum need {
	NEEDS_NOTHING,
	NEEDS_TRBE,
	NEEDS_WATERMARK,
	NEEDS_COMPARATORS,
};

static const struct check {
	const char *name;
	enum need need;
	char *(*run)(struct bench *bench);
} checks[] = {
	{ "counts", NEEDS_NOTHING, check_counts },
	{ "wraps", NEEDS_TRBE, check_wraps },
	{ "watermark", NEEDS_WATERMARK, check_watermark },
	{ "range", NEEDS_COMPARATORS, check_range },
	{ "start_stop", NEEDS_COMPARATORS, check_start_stop },
	{ "speed", NEEDS_NOTHING, check_speed },
};

static const char *unmet(const struct core *core, enum need need)
{
	if ((need == NEEDS_TRBE || need == NEEDS_WATERMARK) && !core->has_trbe)
		return "this core writes to a shared sink, not to a TRBE";
	if (need == NEEDS_WATERMARK && !core->has_watermark)
		return "the in-tree driver has no watermark";
	if (need == NEEDS_COMPARATORS && !core->has_comparators)
		return "this trace unit has no address comparators";
	return NULL;
}

static json_t *figures_of(const struct trial *trial)
{
	return json_pack("{sI sI sI sI sI sO sI sO}", "ring_size", (json_int_t)trial->ring_size,
			 "rounds", (json_int_t)trial->workload.rounds, "instructions_run",
			 (json_int_t)tally_sum(&trial->ran, ALL_COUNTED), "instructions_decoded",
			 (json_int_t)tally_sum(&trial->decoded, ALL_COUNTED), "trace_bytes",
			 (json_int_t)trial->totals.trace_bytes, "gaps", trial->gaps,
			 "accelerated_bytes", (json_int_t)trial->totals.accelerated_bytes,
			 "declined", trial->declined);
}

/* Returns whether there was a recording. */
static bool run_check(struct bench *bench, const struct check *check,
		      void (*visit)(void *context, const struct result *result), void *context)
{
	g_autofree char *seen = check->run(bench);
	struct trial *trial = bench->trial;
	json_auto_t *figures = trial->capture ? figures_of(trial) : NULL;

	bench->measured.trace_bytes += trial->totals.trace_bytes;
	bench->measured.accelerated_bytes += trial->totals.accelerated_bytes;
	visit(context, &(struct result){ check->name, trial->problem ? STATUS_FAILED : STATUS_OK,
					 trial->problem ?: seen, figures, trial->capture });
	g_clear_pointer(&bench->trial, trial_free);
	return figures;
}

/* The recorder's threads inherit this, and so take none of the workload's time. */
static void keep_off(int cpu, cpu_set_t *before)
{
	cpu_set_t others;

	CPU_ZERO(before);
	sched_getaffinity(0, sizeof(*before), before);
	others = *before;
	CPU_CLR(cpu, &others);
	if (CPU_COUNT(&others))
		sched_setaffinity(0, sizeof(others), &others);
}

struct measurements checks_run(const struct core *core,
			       void (*visit)(void *context, const struct result *result),
			       void *context)
{
	struct bench bench = { .core = core, .bytes_per_round = USUAL_BYTES_PER_ROUND };
	const char *obstacle = core->obstacle;
	cpu_set_t before;

	keep_off(core->cpu, &before);
	for (size_t i = 0; i < G_N_ELEMENTS(checks); i++) {
		struct result skipped = { .name = checks[i].name,
					  .status = STATUS_SKIPPED,
					  .detail = obstacle ?: unmet(core, checks[i].need) };

		if (skipped.detail)
			visit(context, &skipped);
		else if (!run_check(&bench, &checks[i], visit, context) && !i)
			obstacle = "the first check could not record";
	}
	sched_setaffinity(0, sizeof(before), &before);
	return bench.measured;
}
