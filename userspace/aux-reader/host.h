/* SPDX-License-Identifier: GPL-2.0 */
/* What sysfs and procfs say about the machine that we run on. */
#ifndef TRBE_AUX_READER_HOST_H
#define TRBE_AUX_READER_HOST_H

#include <glib.h>
#include <linux/perf_event.h>
#include <stdbool.h>
#include <stdint.h>

#define PMU_DIR "/sys/bus/event_source/devices/cs_etm"
#define CPU_DIR "/sys/devices/system/cpu"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* A file's text, without white space at its ends; NULL if it cannot be read. */
char *host_text(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

/* A file's number, decimal or 0x hexadecimal. */
int64_t host_number(int64_t if_absent, const char *path_format, ...) G_GNUC_PRINTF(2, 3);

bool host_has(const char *path_format, ...) G_GNUC_PRINTF(1, 2);

/* The ints in a list such as "0,2-3", ascending and without repeats; NULL if it is no list. */
GArray *cpu_list_parse(const char *text);
GArray *host_cpus(const char *list); /* "online" or "present" */
char *cpu_list_format(const GArray *cpus);
bool cpu_list_has(const GArray *cpus, int cpu);

/* Sets a term of the PMU's format folder to as much of @value as fits. Returns false if the driver lacks it. */
bool pmu_set_term(struct perf_event_attr *attr, const char *term, uint64_t value);

/* Whether the PMU is that of arm_ete, and not the in-tree one. */
bool driver_is_ours(void);

/* Whether the CPU has no TRBE, so that its trace can only go to a sink such as an ETR. */
bool cpu_shares_sink(int cpu);

/* What the kernel lets this process do. */
struct privileges {
	bool sys_admin;
	bool perfmon;
	bool ipc_lock;
	uint64_t locked_bytes;
	int realtime_priority; /* the highest; 0 for none */
};

struct privileges host_privileges(void);

/*
 * The largest AUX ring, up to @wanted, of which @rings fit in the locked memory that is allowed;
 * 0 if none does. @root is "" outside the tests.
 */
size_t host_ring_allowance(const char *root, const struct privileges *may, unsigned int rings,
			   size_t wanted);

/* The smallest AUX ring that every core accepts, and the data ring that goes with an AUX ring. */
size_t smallest_ring_size(void);
size_t data_ring_size(const struct privileges *may, size_t aux_size);

#endif
