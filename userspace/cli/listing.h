/* SPDX-License-Identifier: GPL-2.0 */
/* What the commands that walk a capture in order share: selections, and the lines of a listing. */
#ifndef TRBE_CLI_LISTING_H
#define TRBE_CLI_LISTING_H

#include <trbe/calls.h>
#include <trbe/correlate.h>

#include "line.h"

/* Selections, in selection.c. */

enum selection_option {
	OPT_PID = OPT_OWN,
	OPT_TID,
	OPT_CPU,
	OPT_CLOCK,
	OPT_TIME,
	OPT_FUNCTION,
	OPT_INLINE,
	OPT_AFTER_SELECTION, /* a subcommand's own start here */
};

/* clang-format off */
#define SELECTION_OPTIONS					\
	{ "pid", required_argument, NULL, OPT_PID },		\
	{ "tid", required_argument, NULL, OPT_TID },		\
	{ "cpu", required_argument, NULL, OPT_CPU },		\
	{ "time", required_argument, NULL, OPT_TIME },		\
	{ "function", required_argument, NULL, OPT_FUNCTION },	\
	{ "inline", no_argument, NULL, OPT_INLINE }
/* clang-format on */

#define SELECTION_ADDS_UP (const int[]){ OPT_PID, OPT_TID, OPT_CPU, OPT_TIME, OPT_FUNCTION, 0 }

#define SELECTION_HELP                                                                      \
	"      --pid LIST       only these processes, as in 812,815-817\n"                  \
	"      --tid LIST       only these threads\n"                                       \
	"      --cpu LIST       only these CPUs\n"                                          \
	"      --time FROM,TO   only this time, in seconds; either end may be left out\n"   \
	"      --function NAME  only this function (* and ? are wildcards); in a tree of\n" \
	"                       calls, all that it calls as well\n"                         \
	"                       (each of these five may be repeated, to select more)\n"     \
	"      --inline         count inlined copies as their functions, in calls and for --function\n"

/* Takes what getopt_long() returned, and returns whether it was one of these. May exit. */
bool cli_selection_option(struct trbe_events_opts *opts, int option);
bool cli_selects(const struct trbe_events_opts *opts);
void cli_selection_clear(struct trbe_events_opts *opts);

/* Says why a walk met no instruction, and returns the exit status. */
int explain_nothing(struct trbe_capture *capture, const char *input);

/* The exit status for what a trbe_write_*() function returned. Prints its error. */
int picture_status(int ret, const struct trbe_error *err, struct trbe_capture *capture,
		   const char *input);

/* Times, in times.c. A command with CLOCK_OPTION calls cli_apply_clock() once it has its capture. */

/* clang-format off */
#define CLOCK_OPTION { "clock", required_argument, NULL, OPT_CLOCK }
/* clang-format on */

#define CLOCK_HELP \
	"      --clock CLOCK    give and take times on perf's (the default), monotonic or wall\n"

void cli_choose_clock(const char *text);
enum trbe_clock cli_clock(void);
const char *cli_clock_name(void);

/* Puts the selected times on perf's clock. Returns the exit status. */
int cli_apply_clock(struct trbe_capture *capture, struct trbe_events_opts *selection);

/* From perf's clock to the chosen one. */
uint64_t cli_shown_time(uint64_t time);

/* "1.23 ms", in storage that lasts until the end of the calling block. Bounds round outwards. */
#define duration(nanoseconds)	   format_duration((char[32]){ 0 }, nanoseconds, 0)
#define duration_down(nanoseconds) format_duration((char[32]){ 0 }, nanoseconds, -1)
#define duration_up(nanoseconds)   format_duration((char[32]){ 0 }, nanoseconds, 1)
const char *format_duration(char *text, uint64_t nanoseconds, int rounding);

/* Events, in list_events.c. */

/* The start of a line, as an object to add to. */
json_t *line_json(const char *type, int cpu, int pid, int tid, uint64_t time);
void json_set(json_t *object, const char *key, json_t *value);

json_t *mean_cycles_json(const struct trbe_branch_cost *cost);

/* The text ends a line that has been started. */
void print_event_text(const struct trbe_event *event);
void print_event(const struct trbe_event *event, bool json);

/* Calls, in list_calls.c. */

void print_step(const struct trbe_step *step, bool json);

/* Instructions, in list_insns.c. */

struct disassembler;

/* Branches get notes from the branch-stack samples of @capture, if it has any. */
struct disassembler *disassembler_new(struct trbe_capture *capture, bool json);
void disassembler_free(struct disassembler *disassembler);
void print_instructions(struct disassembler *disassembler, const struct trbe_event *event);

#endif
