/* SPDX-License-Identifier: GPL-2.0 */
/* The kinds of core that this machine has, from sysfs. */
#ifndef TRBE_SELFTEST_CORES_H
#define TRBE_SELFTEST_CORES_H

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The online CPUs of which sysfs says the same. */
struct core {
	json_t *identity; /* "registers", "status", "features" and "errata" */
	GArray *cpus;
	int cpu;	      /* the one to test; -1 if this process may use none */
	const char *obstacle; /* why there is nothing to test, or NULL */
	bool has_trbe;
	bool has_watermark;
	bool has_comparators;
};

/* An array of struct core, in the order of their first CPUs. */
GPtrArray *cores_find(void);

/* "ours", "in-tree" or NULL. */
const char *driver_name(void);

/* How often the watermark has interrupted @cpu, as our driver counts. */
uint64_t watermark_count(int cpu);

#endif
