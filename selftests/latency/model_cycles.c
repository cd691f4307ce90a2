// SPDX-License-Identifier: GPL-2.0
/*
 * model-cycles LOG CAPTURE SYMFS FUNCTION: prints the cycles that each call took on the model, as
 * one for each instruction and eleven for each mispredict. It reads no cycle count.
 *
 * The log flags the mispredicts of taken branches only. Those of the others come from running the
 * model's predictor again, which is checked against the log at every taken one. So the capture must
 * be the first with cycle counts since the boot, and of one CPU.
 */
#include <err.h>
#include <inttypes.h>
#include <stdio.h>
#include <trbe/trbe.h>

#include "selftests/branchlog/reader.h"

/* As in emulator/model. */
#define MISPREDICT_CYCLES  11
#define PREDICTOR_SITES	   1024
#define PREDICTOR_COUNTERS 16384

static bool is_mispredicted(uint64_t address, bool taken)
{
	static uint8_t histories[PREDICTOR_SITES], counters[PREDICTOR_COUNTERS];
	uint8_t *history = &histories[address / 4 % PREDICTOR_SITES];
	uint8_t *counter = &counters[(address / 4 * 251 + *history) % PREDICTOR_COUNTERS];
	bool missed = (*counter >= 2) != taken;

	*counter = CLAMP(*counter + (taken ? 1 : -1), 0, 3);
	*history = *history << 1 | taken;
	return missed;
}

static const struct log_entry *next_branch(const GArray *log, uint64_t from)
{
	static guint next;

	while (next < log->len) {
		const struct log_entry *entry = &g_array_index(log, struct log_entry, next++);

		if (!log_is_branch(entry) || !(entry->flags & LOG_TRACED))
			continue;
		if (entry->from == from)
			return entry;
		break;
	}
	errx(1, "the log has no branch from %" PRIx64 " here", from);
}

int main(int argc, char **argv)
{
	uint64_t cycles = 0, start = 0, link = 0, last_end = 0;
	const struct trbe_event *event;
	struct trbe_capture *capture;
	struct trbe_events *events;
	struct trbe_error error;
	GArray *log;

	if (argc != 5)
		errx(2, "usage: model-cycles LOG CAPTURE SYMFS FUNCTION");
	log = log_read(argv[1]);
	capture = trbe_open(
		argv[2],
		&(struct trbe_open_opts){ sizeof(struct trbe_open_opts), .symfs = argv[3] },
		&error);
	events = capture ? trbe_events_new(capture, NULL, &error) : NULL;
	if (!events)
		errx(1, "%s", error.message);

	while ((event = trbe_events_next(events))) {
		const struct trbe_range *range = &event->range;
		const struct trbe_symbol *symbol;
		const struct log_entry *entry;
		bool conditional, missed;

		if (event->type != TRBE_EVENT_RANGE)
			continue;
		if (range->start.address == link) {
			printf("%" PRIu64 "\n", cycles - start);
			link = 0;
		}
		symbol = link ? NULL : trbe_symbol_at(&range->start);
		if (symbol && symbol->start == range->start.image_address &&
		    !g_strcmp0(symbol->name, argv[4])) {
			start = cycles;
			link = last_end;
		}

		conditional = range->kind == TRBE_BRANCH_CONDITIONAL;
		missed = conditional && is_mispredicted(range->end - 4, range->taken);
		if (range->taken) {
			entry = next_branch(log, range->end - 4);
			if (conditional && missed != !!(entry->flags & LOG_MISPREDICTED))
				errx(1, "the predictor differs from the model's at %" PRIx64,
				     entry->from);
			missed = entry->flags & LOG_MISPREDICTED;
		}
		cycles += range->instructions + MISPREDICT_CYCLES * missed;
		last_end = range->end;
	}
	trbe_events_free(events);
	trbe_close(capture);
	g_array_unref(log);
	return 0;
}
