/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ETE_ETE_H
#define ETE_ETE_H

#include <linux/bitfield.h>
#include <linux/device.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "trbe/trbe.h"

/* The event terms. Older versions of perf have these positions built in. */
#define ETE_CONFIG_BROADCAST	 BIT_ULL(8)
#define ETE_CONFIG_CYCACC	 BIT_ULL(12)
#define ETE_CONFIG_CONTEXTID1	 BIT_ULL(14)
#define ETE_CONFIG_CONTEXTID2	 BIT_ULL(15)
#define ETE_CONFIG_TIMESTAMP	 BIT_ULL(28)
#define ETE_CONFIG_RETSTACK	 BIT_ULL(29)
#define ETE_CONFIG2_SINKID	 GENMASK_ULL(31, 0)
#define ETE_CONFIG3_CC_THRESHOLD GENMASK_ULL(11, 0)

#define ETE_MAX_FILTERS	    8
#define ETE_MAX_COMPARATORS 16

enum ete_id {
	ETE_IDR0,
	ETE_IDR1,
	ETE_IDR2,
	ETE_IDR3,
	ETE_IDR4,
	ETE_IDR8,
	ETE_AUTHSTATUS,
	ETE_DEVARCH,
	ETE_NR_IDS,
};

/**
 * struct ete_cpu - one CPU's trace unit
 * @described:	firmware lists it, and so vouches that its registers can be reached
 * @ready:	it has been identified, and the rest is valid
 * @id:		its ID registers
 * @directory:	cs_etm/cpuN
 * @sink:	cs_etm/sinks/trbeN
 * @sink_name:	that file's name
 */
struct ete_cpu {
	bool described;
	bool ready;
	u32 id[ETE_NR_IDS];
	struct kobject *directory;
	struct dev_ext_attribute sink;
	char sink_name[16];
};

DECLARE_PER_CPU(struct ete_cpu, ete_cpus);

/**
 * struct ete_filters - address filters, as the hardware takes them
 * @address:	values for the comparators: ranges in pairs, then start and stop points
 * @used:	how many of them
 * @ranges:	a bit for each pair that is a range to trace
 * @starts:	a bit for each comparator that is a start point
 * @stops:	likewise for stop points
 * @has_range:	there is a range filter, though its file may not be mapped
 * @has_start:	likewise a start filter
 * @has_stop:	likewise a stop filter
 */
struct ete_filters {
	u64 address[ETE_MAX_COMPARATORS];
	u8 used;
	u8 ranges;
	u16 starts;
	u16 stops;
	bool has_range;
	bool has_start;
	bool has_stop;
};

/* Where execution is, as to the start and stop filters. */
enum ete_section {
	ETE_SECTION_UNKNOWN,
	ETE_SECTION_INSIDE,
	ETE_SECTION_OUTSIDE
};

/**
 * struct ete_flow - the state of what is traced: a task, or else a CPU
 * @section:	as to the start and stop filters
 * @losing:	for trbe_attach()
 */
struct ete_flow {
	enum ete_section section;
	bool losing;
};

enum ete_role {
	ETE_TRACED,
	ETE_READER
};

/**
 * struct ete_shared - what the events of one task have in common
 * @node:	in the table of all
 * @task:	the task
 * @role:	whether the events trace it, or were opened by it
 * @users:	the number of events
 * @flow:	for ETE_TRACED
 * @announced:	for ETE_READER: it has had a trace ID
 */
struct ete_shared {
	struct hlist_node node;
	struct task_struct *task;
	enum ete_role role;
	unsigned int users;
	struct ete_flow flow;
	atomic_t announced;
};

/**
 * struct ete_event - perf_event::pmu_private
 * @config:	the terms in force
 * @filters:	the address filters
 * @flow:	in @traced if there is a task, or else @cpu_flow
 * @cpu_flow:	see @flow
 * @traced:	for a task's event
 * @reader:	for an event that follows its task to any CPU
 */
struct ete_event {
	u64 config;
	struct ete_filters filters;
	struct ete_flow *flow;
	struct ete_flow cpu_flow;
	struct ete_shared *traced;
	struct ete_shared *reader;
};

static inline bool ete_has_section(const struct ete_filters *filters)
{
	return filters->has_start || filters->has_stop;
}

/* The return stack only shortens trace, which decodes the same without it. */
static inline u64 ete_needed_terms(u64 config)
{
	return config & ~ETE_CONFIG_RETSTACK;
}

/* The TRBE ignores the trace ID. This is the one that perf assumes for a CPU. */
static inline u8 ete_trace_id(unsigned int cpu)
{
	return 0x10 + 2 * (cpu % 48);
}

static inline u32 ete_sink_id(unsigned int cpu)
{
	return cpu + 1;
}

/* filter.c */
int ete_filters_validate(struct list_head *list);
void ete_filters_sync(struct perf_event *event);

/* hw.c */
bool ete_hw_identify(struct ete_cpu *ete);
unsigned int ete_hw_comparators(const struct ete_cpu *ete);
u64 ete_hw_terms(const struct ete_cpu *ete);
int ete_hw_start(struct perf_event *event);
void ete_hw_stop(struct perf_event *event);

/* pmu.c */
extern struct pmu ete_pmu;

/* shared.c */
struct ete_shared *ete_shared_get(struct task_struct *task, enum ete_role role);
void ete_shared_put(struct ete_shared *shared);

/* sysfs.c */
extern const struct attribute_group *ete_pmu_groups[];
int ete_sysfs_add(unsigned int cpu);
void ete_sysfs_remove(unsigned int cpu);

#endif
