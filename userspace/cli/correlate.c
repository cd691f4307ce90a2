// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <trbe/correlate.h>

#include "listing.h"

#define DEFAULT_TOP 20

/* More conflicts than this are only counted. */
#define MAX_CONFLICTS 10

enum {
	OPT_TOP = OPT_OWN,
	OPT_SAMPLES,
	OPT_HISTORY,
};

static const char *const placements[] = {
	[TRBE_MATCHED] = "matched",
	[TRBE_AMBIGUOUS] = "ambiguous",
	[TRBE_OUTSIDE_TRACE] = "outside_trace",
	[TRBE_CONFLICTING] = "conflicting",
};

struct request {
	bool json, samples;
	unsigned int top;
	struct trbe_branch conflicts[MAX_CONFLICTS]; /* different ones */
	unsigned int nr_conflicts;
};

static json_t *branch_json(const struct trbe_branch *branch)
{
	return json_pack("{so so ss}", "from", json_address(branch->from.address), "to",
			 json_address(branch->to.address), "kind", trbe_branch_name(branch->kind));
}

static json_t *described_json(const struct trbe_branch *branch)
{
	const struct trbe_location *from = &branch->from;
	const struct trbe_symbol *symbol = trbe_symbol_at(from);
	const struct trbe_source *source = trbe_source_at(from);
	json_t *item = branch_json(branch);

	json_set(item, "binary", json_image(from->image));
	json_set(item, "binary_address",
		 json_address(from->image ? from->image_address : TRBE_NO_ADDRESS));
	json_set(item, "function", json_function(symbol));
	json_set(item, "file", json_name(source ? source->file : NULL));
	json_set(item, "line", source ? json_integer(source->line) : json_null());
	return item;
}

static void print_branch(const char *indent, const struct trbe_branch *branch)
{
	fputs(indent, stdout);
	print_location(stdout, &branch->from);
	fputs(" => ", stdout);
	print_location(stdout, &branch->to);
	putchar('\n');
}

static void print_sample_json(const struct trbe_sample *sample)
{
	json_t *line = line_json("sample", sample->cpu, sample->pid, sample->tid, sample->time);
	json_t *history = json_array();

	for (size_t i = 0; i < sample->history_length; i++)
		json_array_append_new(history, branch_json(&sample->history[i]));
	json_set(line, "placement", json_string(placements[sample->placement]));
	json_set(line, "records", json_integer((json_int_t)sample->records));
	json_set(line, "branch_index",
		 sample->placement == TRBE_MATCHED ?
			 json_integer((json_int_t)sample->branch_index) :
			 json_null());
	json_set(line, "history", history);
	json_set(line, "conflict",
		 sample->placement == TRBE_CONFLICTING ? described_json(&sample->conflict) :
							 json_null());
	print_json(line);
}

static void print_sample(const struct trbe_sample *sample)
{
	line_start(sample->cpu, sample->pid, sample->tid, sample->time);
	line_flush();
	printf("%zu records, %s", sample->records, placements[sample->placement]);
	if (sample->placement == TRBE_MATCHED)
		printf(" at branch %s", grouped(sample->branch_index));
	putchar('\n');
	if (sample->placement == TRBE_CONFLICTING)
		print_branch("    ", &sample->conflict);
	for (size_t i = 0; i < sample->history_length; i++)
		print_branch("    ", &sample->history[i]);
}

static void visit(void *context, const struct trbe_sample *sample)
{
	struct request *request = context;

	if (request->samples && request->json)
		print_sample_json(sample);
	else if (request->samples)
		print_sample(sample);

	if (sample->placement != TRBE_CONFLICTING || request->nr_conflicts == MAX_CONFLICTS)
		return;
	for (unsigned int i = 0; i < request->nr_conflicts; i++)
		if (request->conflicts[i].from.address == sample->conflict.from.address)
			return;
	request->conflicts[request->nr_conflicts++] = sample->conflict;
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
	json_set(object, key, json_integer((json_int_t)count));
}

static void print_summary_json(const struct request *request, struct trbe_correlation *correlation)
{
	const struct trbe_correlation_totals *totals = trbe_correlation_totals(correlation);
	json_t *summary = json_object(), *branches = json_array(), *conflicts = json_array();
	const struct trbe_branch_cost *cost;

	for (size_t i = 0; (cost = trbe_correlation_branch(correlation, i)); i++) {
		json_t *item = described_json(&cost->branch);

		set_count(item, "taken", cost->taken);
		set_count(item, "sampled", cost->sampled);
		set_count(item, "mispredicted", cost->mispredicted);
		set_count(item, "estimated_mispredicts", trbe_estimated_mispredicts(cost));
		set_count(item, "cycles", cost->cycles);
		json_set(item, "mean_cycles", mean_cycles_json(cost));
		json_array_append_new(branches, item);
	}
	for (unsigned int i = 0; i < request->nr_conflicts; i++)
		json_array_append_new(conflicts, described_json(&request->conflicts[i]));

	set_count(summary, "samples", totals->samples);
	set_count(summary, placements[TRBE_MATCHED], totals->matched);
	set_count(summary, placements[TRBE_AMBIGUOUS], totals->ambiguous);
	set_count(summary, placements[TRBE_OUTSIDE_TRACE], totals->outside_trace);
	set_count(summary, placements[TRBE_CONFLICTING], totals->conflicting);
	json_set(summary, "conflicts", conflicts);
	json_set(summary, "branches", branches);
	print_json(summary);
}

static void print_cost(const struct trbe_branch_cost *cost)
{
	const struct trbe_source *source = trbe_source_at(&cost->branch.from);

	printf("%13s %13s %9s %6.1f%% ", grouped(trbe_estimated_mispredicts(cost)),
	       grouped(cost->taken), grouped(cost->sampled),
	       100.0 * cost->mispredicted / cost->sampled);
	if (cost->timed)
		printf("%7.1f  ", (double)cost->cycles / cost->timed);
	else
		printf("%7s  ", "-");
	printf("%-13s ", trbe_branch_name(cost->branch.kind));
	print_location(stdout, &cost->branch.from);
	if (source) {
		g_autofree char *file = trbe_printable(source->file);

		printf(" %s:%u", file, source->line);
	}
	printf(" => %" PRIx64 "\n", cost->branch.to.address);
}

static void print_summary(const struct request *request, struct trbe_correlation *correlation)
{
	const struct trbe_correlation_totals *totals = trbe_correlation_totals(correlation);
	const struct trbe_branch_cost *cost;
	unsigned int listed = 0;

	printf("%s samples: %s matched, %s ambiguous, %s outside the trace, %s conflicting.\n",
	       grouped(totals->samples), grouped(totals->matched), grouped(totals->ambiguous),
	       grouped(totals->outside_trace), grouped(totals->conflicting));
	printf("\n%13s %13s %9s %7s %7s  %s\n", "Mispredicts", "Taken", "Sampled", "Missed",
	       "Cycles", "Branch");
	for (size_t i = 0; (cost = trbe_correlation_branch(correlation, i)); i++)
		if (cost->sampled && listed++ < request->top)
			print_cost(cost);
	if (listed > request->top)
		printf("%55s... and %s more\n", "", grouped(listed - request->top));

	if (request->nr_conflicts)
		puts("\nThese records contradict the code or the trace:");
	for (unsigned int i = 0; i < request->nr_conflicts; i++)
		print_branch("  ", &request->conflicts[i]);
}

static int conclude(struct trbe_capture *capture, const char *input,
		    const struct trbe_correlation_totals *totals)
{
	if (totals->conflicting)
		cli_warn(
			"%s: %s samples conflict, so a binary is probably not the one that ran; check --symfs",
			input, grouped(totals->conflicting));
	return totals->taken_branches ? EXIT_SUCCESS : explain_nothing(capture, input);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "top", required_argument, NULL, OPT_TOP },
		{ "samples", no_argument, NULL, OPT_SAMPLES },
		{ "history", required_argument, NULL, OPT_HISTORY },
		SHARED_OPTIONS,
		{ 0 },
	};
	struct request request = { .top = DEFAULT_TOP };
	struct trbe_correlation_opts opts = { sizeof(opts), .visit = visit, .context = &request };
	struct shared shared = cli_shared_defaults();
	struct trbe_correlation *correlation;
	struct trbe_capture *capture;
	struct trbe_error err;
	const char *input;
	int option, status;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, NULL)) != -1) {
		if (option == OPT_TOP)
			request.top = cli_number("--top", optarg, 1, UINT32_MAX);
		else if (option == OPT_HISTORY)
			opts.history = cli_number("--history", optarg, 1, TRBE_MAX_HISTORY);
		else if (option == OPT_SAMPLES)
			request.samples = true;
		else
			cli_shared_option(&shared, option, argv);
	}
	request.json = shared.json;
	request.samples |= opts.history > 0;
	input = cli_one_input(argc, argv);
	capture = cli_open(&shared, input);
	if (!capture)
		return EXIT_FAILURE;

	correlation = trbe_correlate(capture, &opts, &err);
	if (correlation && !request.samples)
		(request.json ? print_summary_json : print_summary)(&request, correlation);
	status = correlation ? conclude(capture, input, trbe_correlation_totals(correlation)) :
			       cli_fail("%s", err.message);
	trbe_correlation_free(correlation);
	trbe_close(capture);
	return status;
}

const struct command correlate_command = {
	.name = "correlate",
	.summary = "join branch records with the trace",
	.help = "Usage: trbe correlate [OPTIONS] [INPUT]\n\n"
		"Places each branch-stack sample in its thread's trace, and lists the branches worst\n"
		"first: the exact count of each beside its sampled mispredict rate and cycles.\n\n" INPUT_HELP
		"\n"
		"Options:\n"
		"      --top N          branches to list (default: 20; JSON has all)\n"
		"      --samples        list each sample and its place instead\n"
		"      --history N      as --samples, with the N branches that led to each placed one\n" SHARED_HELP
		"\nExample:\n"
		"  trbe correlate --top 5 perf.data\n",
	.run = run,
};
