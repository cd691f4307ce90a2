// SPDX-License-Identifier: GPL-2.0
/* The options that select a part of a capture. */
#include <errno.h>
#include <stdlib.h>

#include "listing.h"

#define NS_PER_SECOND 1000000000
#define MAX_RUN	      65536

/* A list such as 1,4-7. */
static void add_ids(struct trbe_ids *list, const char *option, const char *text)
{
	g_auto(GStrv) items = g_strsplit(*text ? text : ",", ",", 0);

	for (char **item = items; *item; item++) {
		char *dash = **item ? strchr(*item + 1, '-') : NULL;
		uint64_t first, last;
		int *ids;

		if (dash)
			*dash = '\0';
		first = cli_number(option, *item, 0, INT32_MAX);
		last = dash ? cli_number(option, dash + 1, first, MIN(first + MAX_RUN, INT32_MAX)) :
			      first;
		ids = g_renew(int, (int *)list->ids, list->count + last - first + 1);
		while (first <= last)
			ids[list->count++] = (int)first++;
		list->ids = ids;
	}
}

/* A double would round away the last nanoseconds of a long uptime. Nothing at all is 0. */
static bool parse_seconds(const char *text, uint64_t *time)
{
	uint64_t scale = NS_PER_SECOND;
	char *rest;

	if (!g_regex_match_simple("^[0-9]{0,10}(\\.[0-9]{0,9})?\\z", text, G_REGEX_RAW, 0))
		return false;
	*time = g_ascii_strtoull(text, &rest, 10) * NS_PER_SECOND;
	for (rest += *rest == '.'; *rest; rest++) {
		scale /= 10;
		*time += (*rest - '0') * scale;
	}
	return true;
}

static void add_period(struct trbe_events_opts *opts, const char *text)
{
	g_auto(GStrv) ends = g_strsplit(text, ",", 0);
	struct trbe_period period, *periods;

	if (g_strv_length(ends) != 2 || !parse_seconds(ends[0], &period.from) ||
	    !parse_seconds(ends[1], &period.until) || (*ends[1] && period.until <= period.from))
		exit(cli_usage(
			"--time takes START,END in seconds as 'trbe decode' prints them, with END after START or left out; not '%s'",
			text));
	periods = g_renew(struct trbe_period, (void *)opts->periods, opts->nr_periods + 1);
	periods[opts->nr_periods++] = period;
	opts->periods = periods;
}

static void add_function(struct trbe_events_opts *opts, const char *name)
{
	size_t count = opts->functions ? g_strv_length((char **)opts->functions) : 0;
	const char **names = g_renew(const char *, (void *)opts->functions, count + 2);

	names[count] = name;
	names[count + 1] = NULL;
	opts->functions = names;
}

bool cli_selection_option(struct trbe_events_opts *opts, int option)
{
	if (option == OPT_PID)
		add_ids(&opts->pids, "--pid", optarg);
	else if (option == OPT_TID)
		add_ids(&opts->tids, "--tid", optarg);
	else if (option == OPT_CPU)
		add_ids(&opts->cpus, "--cpu", optarg);
	else if (option == OPT_CLOCK)
		cli_choose_clock(optarg);
	else if (option == OPT_TIME)
		add_period(opts, optarg);
	else if (option == OPT_FUNCTION)
		add_function(opts, optarg);
	else if (option == OPT_INLINE)
		opts->flags |= TRBE_INLINED;
	else
		return false;
	return true;
}

bool cli_selects(const struct trbe_events_opts *opts)
{
	return opts->pids.count || opts->tids.count || opts->cpus.count || opts->nr_periods ||
	       opts->functions;
}

void cli_selection_clear(struct trbe_events_opts *opts)
{
	g_free((int *)opts->pids.ids);
	g_free((int *)opts->tids.ids);
	g_free((int *)opts->cpus.ids);
	g_free((void *)opts->periods);
	g_free((void *)opts->functions);
}

/* Counting knows what was lost most, and is quick where nothing decodes. */
int explain_nothing(struct trbe_capture *capture, const char *input)
{
	struct trbe_counts *counts = trbe_counts_new(capture, NULL, NULL);
	int status;

	trbe_counts_update(counts);
	status = check_decoded(input, counts);
	trbe_counts_free(counts);
	return status ?:
			cli_fail(
				"%s: nothing matches the selection; 'trbe report' lists the threads and functions, --inline finds inlined ones, and 'trbe decode' shows CPUs and times",
				input);
}

int picture_status(int ret, const struct trbe_error *err, struct trbe_capture *capture,
		   const char *input)
{
	if (ret == -ENODATA)
		return explain_nothing(capture, input);
	return ret ? cli_fail("%s", err->message) : EXIT_SUCCESS;
}
