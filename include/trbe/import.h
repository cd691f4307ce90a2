/* SPDX-License-Identifier: GPL-2.0 */
/* libtrbe: make a capture of a bare dump of trace and the files that ran. The rules of trbe.h hold. */
#ifndef TRBE_IMPORT_H
#define TRBE_IMPORT_H

#include <trbe/trbe.h>

#ifdef __cplusplus
extern "C" {
#endif

/* This struct never changes. */
struct trbe_import_image {
	const char *path; /* an ELF file, or raw code */
	uint64_t
		address; /* of its first byte; TRBE_NO_ADDRESS for an ELF file that ran as linked */
};

enum trbe_dump_source {
	TRBE_DUMP_MEMORY,  /* a TRBE's buffer; with trace IDs, an ETR's, ETB's or ETF's */
	TRBE_DUMP_TPIU,	   /* a trace port's pins */
	TRBE_DUMP_DSTREAM, /* the same, through Arm's probe */
};

struct trbe_import_opts {
	size_t size;
	const struct trbe_import_image *images;
	size_t nr_images;
	struct trbe_ids trace_ids;    /* one for each CPU in a framed dump; none for raw trace */
	const char *const *registers; /* such as "TRCCONFIGR=0x1001", ending with NULL; or NULL */
	enum trbe_dump_source source;
	unsigned int ete; /* the unit is an ETE, which it is taken to be anyway without trace IDs */
};

/*
 * Writes an Arm snapshot with copies of all the files to @folder, which must be absent or empty, and
 * appears whole or not at all.
 */
int trbe_import(const char *dump, const char *folder, const struct trbe_import_opts *opts,
		struct trbe_error *err);

#ifdef __cplusplus
}
#endif

#endif
