/* SPDX-License-Identifier: GPL-2.0 */
/* What the parts of trbe record share. */
#ifndef TRBE_CLI_RECORD_H
#define TRBE_CLI_RECORD_H

#include <trbe/record.h>

#include "profile.h"

struct request {
	struct trbe_record_opts opts;
	struct shared shared;
	GPtrArray *functions;		       /* behind opts.functions */
	char **command;			       /* or NULL */
	bool live;			       /* print the report */
	struct trbe_profile_opts profile_opts; /* without --profile, the output is NULL */
	const char *converter;		       /* see profile_start() */
	struct trbe_profile *profile;
};

extern const char record_help[];

/* In record_options.c. Exits for --help and for wrong usage. */
void record_parse(struct request *request, int argc, char **argv);

/* In record_summary.c: the lines that say how the program ended, if that is news; or NULL. */
char *record_final_stop(const struct request *request, const struct trbe_record_summary *summary);

/* The last line. @counts is NULL if the trace has not been decoded. */
void record_summarize(const struct request *request, const struct trbe_record_summary *summary,
		      struct trbe_counts *counts);

#endif
