// SPDX-License-Identifier: GPL-2.0
/* branchlog: checks a decode against the model's branch log, or lists the log. */
#include <err.h>
#include <inttypes.h>

#include "check.h"
#include "samples.h"
#include "wanted.h"

static const char summary[] =
	"  dump        list the log: CPU THREAD EL KIND FROM TO FLAGS\n"
	"With \"trbe decode --json\" on standard input:\n"
	"  equal       the decode has no gap, and is the log, branch for branch\n"
	"  ordered     each stretch between gaps is in the log, and in order\n"
	"  flagged     as ordered, and whatever the decode lacks lies in a gap\n"
	"  wanted      as flagged for each thread of \"forest\", going by its marks and by --request\n"
	"With \"trbe correlate --json --history N\":\n"
	"  placed      each matched sample ends where BRBE froze\n"
	"With \"perf script -F brstack\":\n"
	"  contiguous  the samples are what BRBE held at its freezes, and it never skipped a branch\n"
	"\n"
	"Exit status: 0 if the input agrees, 1 if not or if it holds no branch, 2 for wrong\n"
	"usage or a damaged log.";

static void dump_entry(const struct log_entry *entry)
{
	static const char *const kinds[] = { "jump",	      "conditional", "call", "indirect",
					     "indirect-call", "return",	     "eret", "isb",
					     "wait",	      "exception" };
	static const char *const markers[LOG_MARKERS] = {
		"wrap",	   "trigger",	 "fault",  "overflow",	      "interrupt",  "ete-on",
		"ete-off", "power-down", "freeze", "forced-overflow", "invalidate", "brbe-read",
	};

	printf("%u %u %u ", entry->cpu, entry->thread, entry->el);
	if (entry->kind == LOG_MARKER) {
		printf("%s 0x%" PRIx64 "\n", markers[entry->detail], entry->to);
		return;
	}
	printf("%s 0x%" PRIx64 " 0x%" PRIx64 " %c%c%c%c%c", kinds[entry->kind], entry->from,
	       entry->to, entry->flags & LOG_TRACED ? 'T' : '-', entry->lost ? 'L' : '-',
	       entry->flags & LOG_UNTRACED ? 'U' : '-', entry->flags & LOG_RECORDED ? 'R' : '-',
	       entry->flags & LOG_MISPREDICTED ? 'M' : '-');
	if (entry->kind == LOG_EXCEPTION)
		printf(" %u", entry->detail);
	putchar('\n');
}

static int choice(const char *word, const char *const *words)
{
	for (int i = 0; words[i]; i++)
		if (g_str_equal(word, words[i]))
			return i;
	errx(2, "unknown word '%s'; see --help", word);
}

int main(int argc, char **argv)
{
	static const char *const modes[] = { "equal", "ordered", "flagged", "wanted", NULL };
	static const char *const keys[] = { "default", "cpu", "thread", "all", NULL };
	struct check_options options = { .only = -1 };
	gboolean exceptions = FALSE, indexed = FALSE;
	g_autofree char *by = NULL, *request = NULL;
	bool agrees = true;
	const GOptionEntry entries[] = {
		{ "by", 0, 0, G_OPTION_ARG_STRING, &by,
		  "What makes a stream; by default the CPU, if the decode names it",
		  "cpu|thread|all" },
		{ "only", 0, 0, G_OPTION_ARG_INT64, &options.only, "Check one CPU or thread", "N" },
		{ "exceptions", 0, 0, G_OPTION_ARG_NONE, &exceptions, "Compare exceptions too",
		  NULL },
		{ "indexed", 0, 0, G_OPTION_ARG_NONE, &indexed,
		  "Compare each sample's branch_index too, in a trace with no gap", NULL },
		{ "request", 0, 0, G_OPTION_ARG_STRING, &request, "What the recorder was to select",
		  "work,plug,start,stop,duty" },
		{}
	};
	g_autoptr(GOptionContext) context = g_option_context_new("MODE LOG");
	g_autoptr(GError) error = NULL;
	g_autoptr(GArray) log = NULL;

	g_option_context_set_summary(context, summary);
	g_option_context_add_main_entries(context, entries, NULL);
	if (!g_option_context_parse(context, &argc, &argv, &error) || argc != 3)
		errx(2, "%s; see --help", error ? error->message : "needs a mode and a log");
	log = log_read(argv[2]);
	if (g_str_equal(argv[1], "dump")) {
		for (guint i = 0; i < log->len; i++)
			dump_entry(&g_array_index(log, struct log_entry, i));
		return 0;
	}
	if (g_str_equal(argv[1], "placed"))
		return !check_placed(log, stdin, indexed);
	if (g_str_equal(argv[1], "contiguous"))
		return !check_contiguous(log, stdin);
	options.mode = choice(argv[1], modes);
	options.by = choice(by ?: "default", keys);
	options.exceptions = exceptions;
	if (options.mode == CHECK_WANTED) {
		options.by = BY_THREAD;
		agrees = keep_wanted(log, request ?: "");
	}
	return check(log, stdin, options) && agrees ? 0 : 1;
}
