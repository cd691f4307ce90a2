// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <unistd.h>

#include "listing.h"

enum {
	OPT_FORMAT = OPT_AFTER_SELECTION,
	OPT_BRIDGE,
	OPT_LAST,
};

enum format {
	FORMAT_BRANCHES,
	FORMAT_RANGES,
	FORMAT_INSNS,
	FORMAT_CALLS,
	FORMAT_PACKETS,
};

static const char *const formats[] = { "branches", "ranges", "insns", "calls", "packets", NULL };

struct listing {
	struct trbe_capture *capture;
	const char *input;
	struct trbe_events_opts selection;
	enum format format;
	bool json;
	bool any; /* of what the format is meant to show */
	uint64_t gaps;
};

static int conclude(const struct listing *listing)
{
	if (!listing->any)
		return explain_nothing(listing->capture, listing->input);
	warn_of_gaps(listing->input, listing->gaps);
	return EXIT_SUCCESS;
}

static int list_events(struct listing *listing)
{
	enum trbe_event_type hidden =
		listing->format == FORMAT_BRANCHES ? TRBE_EVENT_RANGE : TRBE_EVENT_BRANCH;
	struct disassembler *disassembler = NULL;
	const struct trbe_event *event;
	struct trbe_events *events;
	struct trbe_error err;

	events = trbe_events_new(listing->capture, &listing->selection, &err);
	if (!events)
		return cli_fail("%s", err.message);
	if (listing->format == FORMAT_INSNS)
		disassembler = disassembler_new(listing->capture, listing->json);

	while (!ferror_unlocked(stdout) && (event = trbe_events_next(events))) {
		listing->any |= event->type == TRBE_EVENT_RANGE;
		listing->gaps += event->type == TRBE_EVENT_GAP;
		if (event->type == TRBE_EVENT_RANGE && listing->format == FORMAT_INSNS)
			print_instructions(disassembler, event);
		else if (event->type != hidden && event->type != TRBE_EVENT_PAUSE)
			print_event(event, listing->json);
	}
	g_clear_pointer(&disassembler, disassembler_free);
	trbe_events_free(events);
	return conclude(listing);
}

static int list_calls(struct listing *listing)
{
	const struct trbe_step *step;
	struct trbe_calls *calls;
	struct trbe_error err;

	calls = trbe_calls_new(listing->capture, &listing->selection, &err);
	if (!calls)
		return cli_fail("%s", err.message);
	while (!ferror_unlocked(stdout) && (step = trbe_calls_next(calls))) {
		listing->any |= step->type == TRBE_STEP_RUN;
		listing->gaps += step->event && step->event->type == TRBE_EVENT_GAP;
		print_step(step, listing->json);
	}
	trbe_calls_free(calls);
	return conclude(listing);
}

static bool selects_cpu(const struct trbe_ids *cpus, int cpu)
{
	for (size_t i = 0; i < cpus->count; i++)
		if (cpus->ids[i] == cpu)
			return true;
	return !cpus->count;
}

static int print_packet(void *context, const struct trbe_packet *packet)
{
	struct listing *listing = context;
	g_autoptr(GString) bytes = g_string_new(NULL);

	if (!selects_cpu(&listing->selection.cpus, packet->cpu))
		return 0;
	for (size_t i = 0; i < packet->size; i++)
		g_string_append_printf(bytes, "%02x", packet->bytes[i]);
	if (listing->json) {
		print_json(json_pack("{ss so sn sn sI ss so}", "type", "packet", "cpu",
				     json_id(packet->cpu), "pid", "tid", "offset",
				     (json_int_t)packet->position, "bytes", bytes->str, "text",
				     json_name(packet->text)));
	} else {
		g_autofree char *cpu = cpu_label(packet->cpu);

		printf("%s %10" PRIu64 "  %-24s  %s\n", cpu, packet->position, bytes->str,
		       packet->text);
	}
	listing->any = true;
	return ferror(stdout);
}

static int list(struct listing *listing)
{
	if (cli_apply_clock(listing->capture, &listing->selection))
		return EXIT_FAILURE;
	if (listing->format == FORMAT_CALLS)
		return list_calls(listing);
	if (listing->format != FORMAT_PACKETS)
		return list_events(listing);
	trbe_for_each_packet(listing->capture, print_packet, listing);
	return conclude(listing);
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "format", required_argument, NULL, OPT_FORMAT },
		{ "bridge", no_argument, NULL, OPT_BRIDGE },
		{ "last", required_argument, NULL, OPT_LAST },
		CLOCK_OPTION,
		SELECTION_OPTIONS,
		SHARED_OPTIONS,
		{ 0 },
	};
	static char buffer[1 << 16];
	struct listing listing = { .selection.size = sizeof(listing.selection) };
	struct shared shared = cli_shared_defaults();
	struct trbe_events_opts beside_cpus;
	int option, status;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, SELECTION_ADDS_UP)) !=
	       -1) {
		if (option == OPT_FORMAT)
			listing.format = cli_choice("--format", optarg, formats);
		else if (option == OPT_BRIDGE)
			listing.selection.bridge = true;
		else if (option == OPT_LAST)
			listing.selection.last = cli_number("--last", optarg, 1, UINT64_MAX);
		else if (!cli_selection_option(&listing.selection, option))
			cli_shared_option(&shared, option, argv);
	}
	listing.input = cli_one_input(argc, argv);
	listing.json = shared.json;

	if (listing.selection.bridge && listing.format >= FORMAT_CALLS)
		exit(cli_usage("--bridge goes with the formats branches, ranges and insns"));
	if (listing.selection.last && listing.format >= FORMAT_CALLS)
		exit(cli_usage("--last goes with the formats branches, ranges and insns"));
	beside_cpus = listing.selection;
	beside_cpus.cpus.count = 0;
	if (listing.format == FORMAT_PACKETS && cli_selects(&beside_cpus))
		exit(cli_usage("packets can be selected only by --cpu"));

	/* A listing on the terminal is its own sign of progress. */
	if (isatty(STDOUT_FILENO))
		shared.open.progress = NULL;
	else
		setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	listing.capture = cli_open(&shared, listing.input);
	status = listing.capture ? list(&listing) : EXIT_FAILURE;
	line_forget();
	trbe_close(listing.capture);
	cli_selection_clear(&listing.selection);
	return status;
}

const struct command decode_command = {
	.name = "decode",
	.summary = "list the execution",
	.help = "Usage: trbe decode [OPTIONS] [INPUT]\n\n"
		"Lists the execution in time order, with every exception and gap.\n\n" INPUT_HELP
		"\n"
		"Options:\n"
		"      --format FORMAT  branches (the default), ranges, insns, calls or packets\n"
		"      --bridge         fill gaps at wraps from BRBE's snapshots, marked as inferred\n"
		"      --last N         only the end of the selection: its last N taken branches\n" CLOCK_HELP
			SELECTION_HELP SHARED_HELP "\nExample:\n"
		"  trbe decode --format calls --function main perf.data\n",
	.run = run,
};
