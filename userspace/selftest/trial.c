// SPDX-License-Identifier: GPL-2.0
#include "userspace/selftest/trial.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIN_RING_PAGES 4

/* In the pipe form of perf.data, the features are records, and come before any trace. */
#define FEATURE_HOSTNAME 3

void trials_prepare(void)
{
	struct rlimit files;

	/* The recorder would put the vDSO in perf's cache. Nothing can be made below this path. */
	g_setenv("PERF_BUILDID_DIR", "/dev/null", TRUE);
	g_unsetenv("DEBUGINFOD_URLS");
	signal(SIGXFSZ, SIG_IGN);
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

void trial_fail(struct trial *trial, char *problem)
{
	if (trial->problem)
		g_free(problem);
	else
		trial->problem = problem;
}

static char *start_recording(struct trial *trial)
{
	struct trbe_record_opts *opts = &trial->opts;
	struct trbe_error err;

	trial->fd = memfd_create("trace", MFD_CLOEXEC);
	if (trial->fd < 0)
		return g_strdup_printf("cannot make a file in memory: %s", g_strerror(errno));
	opts->size = sizeof(*opts);
	opts->output = trial->path = g_strdup_printf("/dev/fd/%d", trial->fd);
	opts->pid = trial->workload.pid;
	while (!(trial->recording = trbe_record_start(opts, &err))) {
		if (err.code != -EPERM || opts->ring_size / getpagesize() <= MIN_RING_PAGES)
			return g_strdup(err.message);
		trial->ring_size = opts->ring_size /= 2;
	}
	return NULL;
}

struct trial *trial_start(int cpu, const struct trbe_record_opts *opts)
{
	struct trial *trial = g_new(struct trial, 1);

	*trial = (struct trial){
		.ring_size = opts->ring_size,
		.gaps = json_object(),
		.declined = json_object(),
		.opts = *opts,
		.fd = -1,
	};
	follower_init(&trial->follower);
	trial->problem = workload_start(&trial->workload, cpu) ?: start_recording(trial);
	return trial;
}

/* The library's own thread drains the rings meanwhile, and keeps the trace until the end. */
void trial_run(struct trial *trial, uint32_t rounds)
{
	if (!trial->problem)
		trial->problem = workload_run(&trial->workload, rounds);
}

static char *end_recording(struct trial *trial)
{
	struct trbe_error err;
	int ret;

	trbe_record_stop(trial->recording);
	do
		ret = trbe_record_wait(trial->recording, &err);
	while (ret > 0);
	g_clear_pointer(&trial->recording, trbe_record_free);
	return ret ? g_strdup(err.message) : NULL;
}

/* A table follows a perf.data's data, with a section for each of its features. Each text has a length. */
static bool blank_hostname(char *bytes, size_t size)
{
	struct section {
		uint64_t offset, size;
	} name;
	struct {
		uint64_t magic, size, attr_size;
		struct section attrs, data, unused;
		uint64_t features[4];
	} header;
	uint64_t entry;

	if (size < sizeof(header))
		return false;
	memcpy(&header, bytes, sizeof(header));
	entry = header.data.offset + header.data.size +
		__builtin_popcountll(header.features[0] % (1U << FEATURE_HOSTNAME)) * sizeof(name);
	if (header.size != sizeof(header) || !(header.features[0] >> FEATURE_HOSTNAME & 1) ||
	    entry > size - sizeof(name))
		return false;
	memcpy(&name, bytes + entry, sizeof(name));
	if (name.offset > size || name.size > size - name.offset || name.size < sizeof(uint32_t))
		return false;
	memset(bytes + name.offset + sizeof(uint32_t), 0, name.size - sizeof(uint32_t));
	return true;
}

/* One that might still have the host's name is not kept. */
static void keep_capture(struct trial *trial)
{
	g_autofree char *bytes = NULL;
	size_t size;

	if (g_file_get_contents(trial->path, &bytes, &size, NULL) && blank_hostname(bytes, size))
		trial->capture = g_bytes_new_take(g_steal_pointer(&bytes), size);
}

/* Which function @symbol is, or -1. @seen spares most calls the comparison of names. */
static int function_of(const struct trbe_symbol *symbol, const struct trbe_symbol **seen)
{
	for (int i = 0; symbol && i < NR_FUNCTIONS; i++)
		if (seen[i] == symbol)
			return i;
	for (int i = 0; symbol && i < NR_FUNCTIONS; i++) {
		if (g_str_equal(symbol->name, function_names[i])) {
			seen[i] = symbol;
			return i;
		}
	}
	return -1;
}

static void add_to(json_t *sums, const char *key, uint64_t count)
{
	json_int_t before = json_integer_value(json_object_get(sums, key));

	json_object_set_new(sums, key, json_integer(before + (json_int_t)count));
}

static char *count(struct trial *trial, struct trbe_capture *capture)
{
	const struct trbe_symbol *seen[NR_FUNCTIONS] = { 0 };
	const struct trbe_function *function;
	const struct trbe_decline *decline;
	const struct trbe_loss *loss;
	struct trbe_counts *counts;
	struct trbe_error err;
	bool stray = false;

	counts = trbe_counts_new(capture, NULL, &err);
	if (!counts)
		return g_strdup(err.message);
	trbe_counts_update(counts);
	trial->totals = *trbe_counts_totals(counts);
	for (size_t i = 0; (loss = trbe_counts_loss(counts, i)); i++)
		add_to(trial->gaps, trbe_cause_name(loss->cause), loss->gaps);
	for (size_t i = 0; (decline = trbe_counts_decline(counts, i)); i++)
		add_to(trial->declined, decline->reason, decline->bytes);
	for (size_t i = 0; (function = trbe_counts_function(counts, i)); i++) {
		int which = function_of(function->symbol, seen);

		stray |= which < 0;
		if (which < 0)
			continue;
		trial->decoded.calls[which] += function->entries;
		trial->decoded.instructions[which] += function->instructions;
	}
	trbe_counts_free(counts);
	return stray ? g_strdup("the trace has code that the workload does not run") : NULL;
}

static char *follow(struct trial *trial, struct trbe_capture *capture)
{
	const struct trbe_symbol *seen[NR_FUNCTIONS] = { 0 };
	const struct trbe_event *event;
	struct trbe_events *events;
	struct trbe_error err;

	events = trbe_events_new(capture, NULL, &err);
	if (!events)
		return g_strdup(err.message);
	while ((event = trbe_events_next(events))) {
		const struct trbe_location *start = &event->range.start;
		const struct trbe_symbol *symbol;
		int function;

		if (event->type == TRBE_EVENT_GAP)
			follow_gap(&trial->follower, event->gap.cause);
		if (event->type != TRBE_EVENT_RANGE)
			continue;
		symbol = trbe_symbol_at(start);
		function = function_of(symbol, seen);
		if (function >= 0)
			follow_run(&trial->follower, function,
				   start->image_address == symbol->start,
				   event->range.instructions);
	}
	follow_end(&trial->follower, trial->workload.rounds);
	trbe_events_free(events);
	return NULL;
}

static char *decode(struct trial *trial)
{
	struct trbe_open_opts opts = { .size = sizeof(opts), .jobs = 1 };
	struct trbe_error err;
	struct trbe_capture *capture = trbe_open(trial->path, &opts, &err);
	char *problem;

	if (!capture)
		return g_strdup(err.message);
	problem = count(trial, capture);
	if (!problem && !trial->opts.functions && !trial->opts.start)
		problem = follow(trial, capture);
	trbe_close(capture);
	return problem;
}

/* The workload outlives the recording, which reads its code from it. */
void trial_finish(struct trial *trial)
{
	if (trial->recording) {
		trial_fail(trial, end_recording(trial));
		keep_capture(trial);
	}
	workload_end(&trial->workload);
	trial->ran = tally_of_rounds(0, trial->workload.rounds);
	memcpy(trial->ran.calls, trial->workload.answer.calls,
	       sizeof(trial->workload.answer.calls));
	if (!trial->problem)
		trial->problem = decode(trial);
}

void trial_free(struct trial *trial)
{
	trbe_record_free(trial->recording);
	workload_end(&trial->workload);
	if (trial->fd >= 0)
		close(trial->fd);
	follower_clear(&trial->follower);
	g_bytes_unref(trial->capture);
	json_decref(trial->gaps);
	json_decref(trial->declined);
	g_free(trial->path);
	g_free(trial->problem);
	g_free(trial);
}
