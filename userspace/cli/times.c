// SPDX-License-Identifier: GPL-2.0
/* Times and durations as the user writes and reads them, and the clock that --clock chooses. */
#include <stdlib.h>

#include "listing.h"

static const char *const clock_names[] = { "perf", "monotonic", "wall", NULL };

static enum trbe_clock chosen_clock;
static struct trbe_capture *clock_capture;

void cli_choose_clock(const char *text)
{
	chosen_clock = cli_choice("--clock", text, clock_names);
}

enum trbe_clock cli_clock(void)
{
	return chosen_clock;
}

const char *cli_clock_name(void)
{
	return clock_names[chosen_clock];
}

int cli_apply_clock(struct trbe_capture *capture, struct trbe_events_opts *selection)
{
	struct trbe_period *periods = (void *)selection->periods;
	struct trbe_error err;

	if (trbe_check_clock(capture, chosen_clock, &err))
		return cli_fail("%s", err.message);
	for (size_t i = 0; i < selection->nr_periods; i++) {
		periods[i].from = trbe_time_from(capture, chosen_clock, periods[i].from);
		periods[i].until = trbe_time_from(capture, chosen_clock, periods[i].until);
	}
	clock_capture = capture;
	return EXIT_SUCCESS;
}

uint64_t cli_shown_time(uint64_t time)
{
	return chosen_clock ? trbe_time_on(clock_capture, chosen_clock, time) : time;
}

static const struct {
	const char *name;
	double nanoseconds;
} units[] = { { "s", 1e9 }, { "ms", 1e6 }, { "us", 1e3 }, { "ns", 1 } };

uint64_t cli_duration(const char *option, const char *text)
{
	char *unit;
	double number = g_ascii_strtod(text, &unit);

	for (size_t i = 0; g_ascii_isdigit(*text) && i < G_N_ELEMENTS(units); i++) {
		double nanoseconds = number * units[i].nanoseconds;

		if (g_str_equal(g_str_equal(unit, "µs") ? "us" : unit, units[i].name) &&
		    nanoseconds < 1e18)
			return ((uint64_t)(2 * nanoseconds) + 1) / 2;
	}
	exit(cli_usage("%s takes a number and then ns, us, ms or s, as in 2.5ms; not '%s'", option,
		       text));
}

const char *format_duration(char *text, uint64_t nanoseconds, int rounding)
{
	size_t i = 0;
	uint64_t step = 1;
	int decimals = 0;

	while (i + 1 < G_N_ELEMENTS(units) && (double)nanoseconds < units[i].nanoseconds)
		i++;
	while (nanoseconds / step >= 1000)
		step *= 10;
	nanoseconds = (nanoseconds + (rounding > 0 ? step - 1 :
				      rounding	   ? 0 :
						     step / 2)) /
		      step * step;
	for (; (double)step < units[i].nanoseconds; step *= 10)
		decimals += nanoseconds % (step * 10) || decimals;
	g_snprintf(text, 32, "%.*f %s", decimals, (double)nanoseconds / units[i].nanoseconds,
		   units[i].name);
	return text;
}
