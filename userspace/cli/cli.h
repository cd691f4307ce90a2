/* SPDX-License-Identifier: GPL-2.0 */
/* What the subcommands share. They use the library through its public headers only. */
#ifndef TRBE_CLI_H
#define TRBE_CLI_H

#include <getopt.h>
#include <glib.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <trbe/trbe.h>

/* Beside EXIT_SUCCESS (done, even with gaps) and EXIT_FAILURE (failed, or nothing decoded). */
#define EXIT_USAGE 2

struct command {
	const char *name;
	const char *summary;
	const char *help; /* the usage line, the options and an example */
	int (*run)(int argc, char **argv);
};

/* commands.h lists these. */
#define COMMAND(name) extern const struct command name##_command;
#include "commands.h"
#undef COMMAND

/* Messages, in messages.c. All go to standard error, as printable text. */

void cli_set_command(const struct command *command);
void cli_print_help(void); /* to standard output */
void cli_warn(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* These two return the exit status. */
int cli_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);
int cli_usage(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Either, by whether the error is the caller's mistake. */
int cli_error(const struct trbe_error *err);

/* A line that only a terminal sees, and only after half a second. */
void cli_progress(void *context, uint64_t done, uint64_t total);
void cli_end_progress(void);

/* In memory.c. From then on, a stack that cannot grow gives a message, as the heap does. */
void cli_watch_memory(void);

/* Options, in options.c. */

enum shared_option {
	OPT_SYMFS = 256,
	OPT_VMLINUX,
	OPT_BUFFER,
	OPT_ENGINE,
	OPT_JSON,
	OPT_SHORT_NAMES,
	OPT_EXTRA_BINARY,
	OPT_SOURCES,
	OPT_OWN, /* a subcommand's own start here */
};

#define SHARED_LETTERS ":hj:"

/* clang-format off */
#define SHARED_OPTIONS						\
	{ "symfs", required_argument, NULL, OPT_SYMFS },	\
	{ "vmlinux", required_argument, NULL, OPT_VMLINUX },	\
	{ "buffer", required_argument, NULL, OPT_BUFFER },	\
	{ "engine", required_argument, NULL, OPT_ENGINE },	\
	{ "jobs", required_argument, NULL, 'j' },		\
	{ "json", no_argument, NULL, OPT_JSON },		\
	{ "short-names", no_argument, NULL, OPT_SHORT_NAMES },	\
	{ "help", no_argument, NULL, 'h' }
/* clang-format on */

#define SHARED_HELP                                                                            \
	"      --symfs DIR      the traced machine's files; its vDSO is DIR/[vdso]\n"          \
	"      --vmlinux FILE   the traced kernel, for its addresses and source lines\n"       \
	"      --buffer NAME    a buffer of an Arm snapshot; repeat for more (default: all)\n" \
	"      --engine ENGINE  auto, or opencsd to decode with OpenCSD alone\n"               \
	"  -j, --jobs N         threads to decode with (default: one for each CPU)\n"          \
	"      --json           print JSON\n"                                                  \
	"      --short-names    show C++ and Rust names without templates and parameters\n"    \
	"  -h, --help           print this help\n"

/* For the commands that show code. cli_shared_option() takes these too. */
/* clang-format off */
#define CODE_OPTIONS						\
	{ "binary", required_argument, NULL, OPT_EXTRA_BINARY },	\
	{ "source", required_argument, NULL, OPT_SOURCES }
/* clang-format on */

#define CODE_HELP                                                                           \
	"      --binary ELF     a file that ran, or its unstripped twin; may be repeated\n" \
	"      --source DIR     where the source files are, if they have moved since the build\n"

#define INPUT_HELP                                                                           \
	"INPUT is a perf.data file or folder, - for a pipe, or an Arm snapshot folder. It\n" \
	"defaults to perf.data.\n"

struct shared {
	struct trbe_open_opts open;
	bool json;
};

struct shared cli_shared_defaults(void);

/*
 * As getopt_long(), but exits if a second value of an option would hide the first. The options in
 * @adding_up, which ends with 0 and may be NULL, keep all their values, and so does --buffer.
 */
int cli_next_option(int argc, char **argv, const char *letters, const struct option *options,
		    const int *adding_up);

/* Takes what getopt_long() returned. Exits for --help and for wrong usage. */
void cli_shared_option(struct shared *shared, int option, char **argv);

/* @list, which may be NULL, a comma and @item. The result lasts until the end. */
const char *cli_join(const char *list, const char *item);

/* These exit for wrong usage. @choices ends with NULL. */
uint64_t cli_number(const char *option, const char *text, uint64_t min, uint64_t max);
int cli_choice(const char *option, const char *text, const char *const *choices);
const char *cli_one_input(int argc, char **argv);

/* The nanoseconds in a text such as "2.5ms". Exits for wrong usage. */
uint64_t cli_duration(const char *option, const char *text);

/* Prints the error and returns NULL if it fails. */
struct trbe_capture *cli_open(const struct shared *shared, const char *input);

/* The same for counts, of a capture or a counts file. @flags are of enum trbe_flag. */
struct trbe_counts *cli_count(const struct shared *shared, const char *input, uint64_t flags);

/* Output, in output.c. */

/* What to call a function, which is its short name once --short-names has been seen. */
void use_short_names(void);
const char *function_name(const struct trbe_symbol *symbol);

/* The same for JSON: null if @symbol is NULL or unnamed. */
json_t *json_function(const struct trbe_symbol *symbol);
json_t *json_count(uint64_t count);
const char *plural(uint64_t count);

/* Two columns of text, with their heading; and the keys "cycles" and "ipc", if there are any. */
#define CYCLES_HEADING "          Cycles   IPC"
void print_cycles(FILE *out, uint64_t instructions, uint64_t cycles);
json_t *with_cycles(json_t *object, uint64_t instructions, uint64_t cycles);

/* JSON for a name from a capture, an address and an ID; null for each that is unknown. */
json_t *json_name(const char *name);
json_t *json_address(uint64_t address);
json_t *json_id(int id);
json_t *json_image(const struct trbe_image *image);

/* These put @value on one line, and free it. */
void append_json(GString *text, json_t *value);
void print_json(json_t *value);

/* The address and "function+0x10 (binary)", or as much of that as is known. */
void describe_location(GString *text, const struct trbe_location *location);
void print_location(FILE *out, const struct trbe_location *location);

/* "[CPU]" and "PID/TID", with dashes for what is unknown. Free them with g_free(). */
char *cpu_label(int cpu);
char *thread_label(int pid, int tid);

/* "1,234,567", in storage that lasts until the end of the calling block. */
#define grouped(number) format_grouped((char[32]){ 0 }, number)
const char *format_grouped(char *text, uint64_t number);

/* @path may be NULL. */
bool is_standard_output(const char *path);

/* What trbe doctor prints, in doctor.c. Both tell whether this user can trace. */

bool print_diagnosis(void);
json_t *diagnosis_json(bool *can_trace);

/* After a crash, the thread's stack and what went wrong, in history_print.c. May print nothing. */
void print_history_brief(FILE *out, struct trbe_capture *capture);

/* The report, in report_print.c. */

void print_report(FILE *out, struct trbe_counts *counts, unsigned int top);
json_t *report_json(struct trbe_counts *counts);

/* Stops, in stops.c. */

/* Whether a person wants to hear of it before all else, unlike of an exit or a snapshot. */
bool is_news(const struct trbe_stop *stop);
void print_stops(FILE *out, struct trbe_capture *capture);
json_t *stop_json(struct trbe_capture *capture, const struct trbe_stop *stop); /* null for NULL */
json_t *stops_json(struct trbe_capture *capture);

/* Which engine decoded how much. */
void print_engine_stats(FILE *out, struct trbe_counts *counts);
json_t *engine_stats_json(struct trbe_counts *counts);

/* Says so, unless @gaps is 0. */
void warn_of_gaps(const char *input, uint64_t gaps);

/* Returns EXIT_SUCCESS if anything was decoded. Otherwise says why not, and fails. */
int check_decoded(const char *input, struct trbe_counts *counts);

#endif
