// SPDX-License-Identifier: GPL-2.0
/*
 * backtraces CAPTURE SYMFS FUNCTION: a line for each call of FUNCTION, with its return addresses,
 * innermost first. It ends with "?" if they do not reach the thread's first frame.
 */
#include <stdio.h>

#include "decode/analysis/calls/backtrace.h"
#include "decode/analysis/calls/tracker.h"

static const char *function;
static GPtrArray *backtraces;

static void enter(struct tracker *tracker G_GNUC_UNUSED, struct call_thread *thread,
		  const struct trbe_frame *frame, bool earlier G_GNUC_UNUSED)
{
	if (is_call_entry(frame->entry) && frame->symbol &&
	    g_str_equal(frame->symbol->name, function))
		g_ptr_array_add(backtraces, backtrace_new(&thread->stack));
}

static void print_backtrace(const struct backtrace *backtrace)
{
	g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(struct caller));
	bool whole = backtrace_read(backtrace, callers);
	const struct caller *caller;

	for_each_item(caller, callers) {
		whole &= !caller->after_hole;
		if (caller->after_hole)
			break;
		printf(" %" PRIx64, caller->location.address);
	}
	puts(whole ? "" : " ?");
}

int main(int argc, char **argv)
{
	static const struct call_visitor visitor = { enter, ignore_leave, ignore_run,
						     ignore_event };
	struct trbe_open_opts opts = { .size = sizeof(opts) };
	struct trbe_capture *capture;
	struct tracker tracker;
	struct trbe_error err;

	if (argc != 4) {
		fputs("usage: backtraces CAPTURE SYMFS FUNCTION\n", stderr);
		return 2;
	}
	opts.symfs = argv[2];
	function = argv[3];
	capture = trbe_open(argv[1], &opts, &err);
	if (!capture || tracker_init(&tracker, capture, NULL, &visitor, &err)) {
		fprintf(stderr, "backtraces: %s\n", err.message);
		return 1;
	}

	backtraces = g_ptr_array_new_with_free_func((GDestroyNotify)backtrace_free);
	while (tracker_advance(&tracker))
		while (tracker.run != tracker.runs_end)
			tracker_see_run(&tracker, tracker.run++, &visitor);
	tracker_finish(&tracker);
	for (guint i = 0; i < backtraces->len; i++)
		print_backtrace(backtraces->pdata[i]);

	g_ptr_array_unref(backtraces);
	tracker_clear(&tracker);
	trbe_close(capture);
	return 0;
}
