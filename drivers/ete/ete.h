/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ETE_ETE_H
#define ETE_ETE_H

#include <linux/bitfield.h>
#include <linux/device.h>
#include <linux/percpu.h>
#include <linux/perf_event.h>

#include "layout.h"
#include "trbe/trbe.h"

/* The event terms. Older versions of perf have these positions built in. */
#define ETE_CONFIG_RATE_IN_TREE	 GENMASK_ULL(7, 4)
#define ETE_CONFIG_BROADCAST	 BIT_ULL(8)
#define ETE_CONFIG_CYCACC	 BIT_ULL(12)
#define ETE_CONFIG_CONTEXTID1	 BIT_ULL(14)
#define ETE_CONFIG_CONTEXTID2	 BIT_ULL(15)
#define ETE_CONFIG_TIMESTAMP	 BIT_ULL(28)
#define ETE_CONFIG_RETSTACK	 BIT_ULL(29)
#define ETE_CONFIG_RATE_HIGH	 GENMASK_ULL(32, 30)
#define ETE_CONFIG1_FREEZE	 GENMASK_ULL(14, 8)
#define ETE_CONFIG1_FREEZE_GROUP GENMASK_ULL(63, 32)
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
	ETE_IDR5,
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
 * struct ete_filter - an address filter
 * @file:	the file that it names, or NULL for an address in the kernel
 * @offset:	in the file, or that address
 * @size:	of a range
 * @action:	whether it is a range, a start point or a stop point
 */
struct ete_filter {
	const struct inode *file;
	unsigned long offset;
	unsigned long size;
	enum perf_addr_filter_action_t action;
};

/**
 * struct ete_filters - a copy of an event's address filters
 * @list:	the filters
 * @count:	how many of them
 * @points:	a hash of the start and stop points, or 0 if there are none
 * @name_files:	at least one names a file
 */
struct ete_filters {
	struct ete_filter list[ETE_MAX_FILTERS];
	unsigned int count;
	u32 points;
	bool name_files;
};

/**
 * struct ete_comparators - address filters, as the hardware takes them
 * @address:	values for the comparators: ranges in pairs, then start and stop points
 * @used:	how many of them
 * @ranges:	a bit for each pair that is a range to trace
 * @starts:	a bit for each comparator that is a start point
 * @stops:	likewise for stop points
 * @has_range:	there is a range filter, though its file may not be mapped
 * @has_start:	likewise a start filter
 * @has_stop:	likewise a stop filter
 * @early:	a file of the points has yet to be searched for
 * @blind:	the points cannot be watched, so all counts as inside the section
 */
struct ete_comparators {
	u64 address[ETE_MAX_COMPARATORS];
	u8 used;
	u8 ranges;
	u16 starts;
	u16 stops;
	bool has_range;
	bool has_start;
	bool has_stop;
	bool early;
	bool blind;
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
 * @points:	the hash of those that @section is about
 * @last_action: PERF_EF_PAUSE or PERF_EF_RESUME, whichever came last, or else 0
 * @losing:	for trbe_attach()
 */
struct ete_flow {
	enum ete_section section;
	u32 points;
	int last_action;
	bool losing;
};

/**
 * struct ete_task - what the events of one traced task have in common
 * @node:	in the table of all
 * @rcu:	to free it
 * @task:	the task
 * @flow:	its state; only the CPU that it runs on touches this
 * @has_points:	one of its events has had start or stop points
 * @lock:	covers @events, @layout and @layout_version
 * @events:	its struct ete_event
 * @layout:	where the filters' files are
 * @layout_version: changes with @layout
 * @wanted:	the files that @layout should cover
 * @mm:		its memory map; only ever compared
 * @creator:	the task that made it; likewise
 * @by_mm:	in the table of all by @mm
 * @outdated:	in the list of those whose @layout awaits a search
 */
struct ete_task {
	struct hlist_node node;
	struct rcu_head rcu;
	struct task_struct *task;
	struct ete_flow flow;
	bool has_points;
	raw_spinlock_t lock;
	struct list_head events;
	struct ete_layout layout;
	unsigned long layout_version;
	struct ete_files wanted;
	const struct mm_struct *mm;
	const struct task_struct *creator;
	struct hlist_node by_mm;
	struct list_head outdated;
};

#define ETE_ANNOUNCED 0

/**
 * struct ete_shared - a flag for some of the events that one task has opened
 * @node:	in the table of all
 * @task:	the task
 * @key:	which of them: ETE_ANNOUNCED, or a value of the freeze terms
 * @users:	the number of events
 * @flag:	at first 0
 */
struct ete_shared {
	struct hlist_node node;
	struct task_struct *task;
	u64 key;
	unsigned int users;
	atomic_t flag;
};

/**
 * struct ete_event - perf_event::pmu_private
 * @event:	the event
 * @config:	the terms in force
 * @filters:	the address filters
 * @comparators: what they come to
 * @placed:	@comparators are those of @filters,
 * @layout_version: and of this version of the task's layout
 * @flow:	in @task if there is one, or else @cpu_flow
 * @cpu_flow:	see @flow
 * @task:	for a task's event
 * @node:	in its list
 * @standing_by_on: the CPU that watches for its points while it is not scheduled, or -1
 * @announced:	for an event that follows its task to any CPU: its reader has had a trace ID
 * @frozen:	with the freeze term: the trace has ended. An inherited event borrows its parent's
 */
struct ete_event {
	struct perf_event *event;
	u64 config;
	struct ete_filters filters;
	struct ete_comparators comparators;
	bool placed;
	unsigned long layout_version;
	struct ete_flow *flow;
	struct ete_flow cpu_flow;
	struct ete_task *task;
	struct list_head node;
	int standing_by_on;
	struct ete_shared *announced;
	struct ete_shared *frozen;
};

static inline bool ete_has_section(const struct ete_comparators *comparators)
{
	return comparators->has_start || comparators->has_stop;
}

/*
 * The value of the timestamp term. Its low bit stays where perf 6.1 and 6.12 expect the whole term.
 * A program may also use the field of Linux 7.3's own driver.
 */
static inline unsigned int ete_timestamp_rate(u64 config)
{
	unsigned int high = FIELD_GET(ETE_CONFIG_RATE_HIGH, config);
	unsigned int low = FIELD_GET(ETE_CONFIG_TIMESTAMP, config);

	return FIELD_GET(ETE_CONFIG_RATE_IN_TREE, config) ?: high << 1 | low;
}

/* The features that @config asks for, with one bit each. */
static inline u64 ete_terms(u64 config)
{
	return (config & ~(ETE_CONFIG_RATE_IN_TREE | ETE_CONFIG_RATE_HIGH)) |
	       (ete_timestamp_rate(config) ? ETE_CONFIG_TIMESTAMP : 0);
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
bool ete_filters_place(struct ete_event *ete_event);
void ete_filters_adopt_section(struct ete_event *ete_event);

/* freeze.c */
bool ete_freeze_enter(struct perf_event *event);
void ete_freeze_leave(struct perf_event *event);
void ete_freeze_init(void);

/* hw.c */
bool ete_hw_identify(struct ete_cpu *ete);
unsigned int ete_hw_comparators(const struct ete_cpu *ete);
u64 ete_hw_terms(const struct ete_cpu *ete);
void ete_hw_set_thread(pid_t id);
int ete_hw_start(struct perf_event *event);
void ete_hw_stop(struct perf_event *event);

/* maps.c */
void ete_maps_add(struct ete_task *task, const struct ete_task *creator);
void ete_maps_remove(struct ete_task *task);
void ete_maps_want(struct ete_task *task, const struct ete_files *files);
int ete_maps_hook(void);
void ete_maps_unhook(void);

/* pmu.c */
extern struct pmu ete_pmu;
extern const struct trbe_source ete_source;

/* schedule.c */
void ete_prepare(struct perf_event *event);
void ete_refresh_cpus(void);
void ete_stop_watching_for(struct ete_event *ete_event);
int ete_schedule_in(struct perf_event *event);
void ete_schedule_out(struct perf_event *event);
void ete_end_records(void);
void ete_stop_scheduled(void);
int ete_switch_hook(void);
void ete_switch_unhook(void);

/* shared.c */
struct ete_shared *ete_shared_get(struct task_struct *task, u64 key);
void ete_shared_put(struct ete_shared *shared);

/* sysfs.c */
extern const struct attribute_group *ete_pmu_groups[];
int ete_sysfs_add(unsigned int cpu);
void ete_sysfs_remove(unsigned int cpu);

/* task.c */
struct ete_task *ete_task_find(const struct task_struct *target);
int ete_task_join(struct ete_event *ete_event);
void ete_task_leave(struct ete_event *ete_event);
void ete_tasks_expect(const struct ete_files *files, bool points);

/* unmap.c */
int ete_unmap_hook(void);
void ete_unmap_unhook(void);

#endif
