/* SPDX-License-Identifier: GPL-2.0 */
/* From a function's name to its place in a file, which is what perf's address filters take. */
#ifndef TRBE_AUX_READER_TRIGGER_FUNCTIONS_H
#define TRBE_AUX_READER_TRIGGER_FUNCTIONS_H

#include <glib.h>
#include <trbe/record.h>

struct site {
	int fd; /* the file */
	uint64_t offset;
	uint64_t size;
	bool exact; /* the name is its very symbol, and not that of a copy or an overload */
};

/* An array of struct site, which closes their files. */
GArray *sites_new(void);

/*
 * Appends the functions that @name stands for in what @opts traces: all those of the first file
 * that has any.
 */
int sites_find(GArray *sites, const char *name, const struct trbe_record_opts *opts,
	       struct trbe_error *err);

/* As sites_find(), for an empty array and a name that must stand for one function. */
int sites_find_one(GArray *sites, const char *name, const struct trbe_record_opts *opts,
		   struct trbe_error *err);

/* Where the function starts in a running process, or 0 if it is not mapped. */
uint64_t site_address(const struct site *site, int pid);

/*
 * Appends to @filter what PERF_EVENT_IOC_SET_FILTER needs for the functions, start and stop of
 * @opts. The text is good for as long as @sites is.
 */
int filter_build(GString *filter, GArray *sites, const struct trbe_record_opts *opts,
		 struct trbe_error *err);

#endif
