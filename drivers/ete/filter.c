// SPDX-License-Identifier: GPL-2.0
/*
 * From perf's address filters to comparator values. Where the addresses are not known, or are more
 * than there are comparators, more is traced than was asked for, never less.
 */
#include <linux/jhash.h>

#include "ete.h"

#define RANGE PERF_ADDR_FILTER_ACTION_FILTER
#define START PERF_ADDR_FILTER_ACTION_START

static const struct inode *file_of(const struct perf_addr_filter *filter)
{
	return filter->path.dentry ? d_inode(filter->path.dentry) : NULL;
}

static unsigned int fewest_comparators(void)
{
	unsigned int fewest = ETE_MAX_COMPARATORS;
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct ete_cpu *ete = per_cpu_ptr(&ete_cpus, cpu);

		if (READ_ONCE(ete->ready))
			fewest = min(fewest, ete_hw_comparators(ete));
	}
	return fewest;
}

/* perf does not say which event the filters are for, so they must fit every CPU. */
int ete_filters_validate(struct list_head *list)
{
	unsigned int ranges = 0, points = 0;
	struct perf_addr_filter *filter;
	struct ete_files files = {};

	list_for_each_entry(filter, list, entry) {
		/* A start or stop point is one instruction. */
		if ((filter->action == RANGE) != !!filter->size)
			return -EOPNOTSUPP;
		if (filter->action == RANGE)
			ranges++;
		else
			points++;
		ete_files_add(&files, file_of(filter));
	}
	if (ranges + points > ETE_MAX_FILTERS || 2 * ranges + points > fewest_comparators())
		return -ENOSPC;
	ete_tasks_expect(&files, points);
	return 0;
}

/* perf core calls this for new filters, and also when it has new addresses for the old. */
void ete_filters_sync(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;
	struct ete_filters *filters = &ete_event->filters;
	u32 old_points = filters->points;
	struct perf_addr_filter *filter;

	memset(filters, 0, sizeof(*filters));
	list_for_each_entry(filter, &perf_event_addr_filters(event)->list, entry) {
		struct ete_filter *copy = &filters->list[filters->count++];

		copy->file = file_of(filter);
		copy->offset = filter->offset;
		copy->size = filter->size;
		copy->action = filter->action;
		filters->name_files |= !!copy->file;
		if (copy->action != RANGE)
			filters->points = jhash(copy, sizeof(*copy), filters->points) ?: 1;
	}
	if (old_points && !filters->points)
		ete_event->flow->points = 0;
	ete_event->placed = false;
}

/**
 * struct placement - comparators in the making
 * @comparators: the result
 * @layout:	the task's, if any filter names a file
 * @available:	the number of comparators that ranges may use
 */
struct placement {
	struct ete_comparators comparators;
	const struct ete_layout *layout;
	unsigned int available;
};

static bool is_searched(const struct placement *p, const struct ete_filter *filter)
{
	return !filter->file || ete_files_have(&p->layout->files, filter->file);
}

static bool is_known(const struct placement *p, const struct ete_filter *filter)
{
	return !filter->file || (is_searched(p, filter) && !p->layout->overflow);
}

/*
 * Gives the first and last address of the next copy of the filter's code. A file that is not
 * mapped has none. @index starts at 0.
 */
static bool next_copy(const struct placement *p, const struct ete_filter *filter,
		      unsigned int *index, u64 *first, u64 *last)
{
	u64 extent = filter->size ? min(filter->size - 1, ~filter->offset) : 0;

	*first = filter->offset;
	*last = filter->offset + extent;
	if (!filter->file)
		return !(*index)++;

	while (*index < p->layout->count) {
		const struct ete_mapping *mapping = &p->layout->mappings[(*index)++];
		u64 from = mapping->start - mapping->bias, to = mapping->end - 1 - mapping->bias;

		if (mapping->file != filter->file && mapping->backing != filter->file)
			continue;
		if (*first <= to && *last >= from) {
			*first = max(*first, from) + mapping->bias;
			*last = min(*last, to) + mapping->bias;
			return true;
		}
	}
	return false;
}

/* With no pair left, the last one grows to take this range in. */
static void place_range(struct placement *p, u64 first, u64 last)
{
	struct ete_comparators *c = &p->comparators;

	if (c->used + 2 <= p->available) {
		c->ranges |= BIT(c->used / 2);
		c->address[c->used++] = first;
		c->address[c->used++] = last;
	} else {
		c->address[c->used - 2] = min(c->address[c->used - 2], first);
		c->address[c->used - 1] = max(c->address[c->used - 1], last);
	}
}

static u16 open_bit(u16 mask, unsigned int position)
{
	u16 below = BIT(position) - 1;

	return (mask & below) | (mask & ~below) << 1;
}

/* The architecture wants the start and stop comparators in the order of their addresses. */
static void place_point(struct ete_comparators *c, u64 address, bool start)
{
	unsigned int first = 2 * hweight8(c->ranges), i;

	for (i = c->used++; i > first && c->address[i - 1] > address; i--)
		c->address[i] = c->address[i - 1];
	c->address[i] = address;
	c->starts = open_bit(c->starts, i) | start << i;
	c->stops = open_bit(c->stops, i) | !start << i;
}

/* Finds out which kinds of filter can be honoured, and keeps comparators back for the points. */
static void plan(struct placement *p, const struct ete_filters *filters)
{
	struct ete_comparators *c = &p->comparators;
	unsigned int points = 0;
	bool ranges_known = true;
	u64 first, last;

	for (const struct ete_filter *f = filters->list; f < filters->list + filters->count; f++) {
		if (f->action == RANGE) {
			c->has_range = true;
			ranges_known &= is_known(p, f);
			continue;
		}
		c->has_start |= f->action == START;
		c->has_stop |= f->action != START;
		c->early |= !is_searched(p, f);
		c->blind |= !is_known(p, f);
		for (unsigned int i = 0; next_copy(p, f, &i, &first, &last);)
			points++;
	}

	p->available = fewest_comparators();
	c->blind |= points > p->available;
	if (!c->blind)
		p->available -= points;
	c->has_range &= ranges_known && p->available >= 2;
}

/* Ranges come first, since they need aligned pairs. */
static void place(struct placement *p, const struct ete_filters *filters)
{
	const struct ete_filter *f, *end = filters->list + filters->count;
	struct ete_comparators *c = &p->comparators;
	u64 first, last;

	plan(p, filters);
	for (f = filters->list; c->has_range && f < end; f++)
		for (unsigned int i = 0; f->action == RANGE && next_copy(p, f, &i, &first, &last);)
			place_range(p, first, last);
	for (f = filters->list; !c->blind && f < end; f++)
		for (unsigned int i = 0; f->action != RANGE && next_copy(p, f, &i, &first, &last);)
			place_point(c, first, f->action == START);
}

/* Returns false if neither the filters nor the layout have changed. */
static bool place_anew(struct ete_event *ete_event, struct placement *p)
{
	struct ete_task *task = ete_event->task;
	bool outdated = !ete_event->placed;

	/* perf core lets only a task's filters name files. */
	if (!ete_event->filters.name_files) {
		if (outdated)
			place(p, &ete_event->filters);
		return outdated;
	}

	raw_spin_lock(&task->lock);
	outdated |= ete_event->layout_version != task->layout_version;
	if (outdated) {
		ete_event->layout_version = task->layout_version;
		p->layout = &task->layout;
		place(p, &ete_event->filters);
	}
	raw_spin_unlock(&task->lock);
	return outdated;
}

/*
 * Each of a task's events learns of new points in its own time, so the state records which points it
 * is about. They do not count until their addresses are known. The unit must have stopped, since a
 * stop saves the state that it had.
 */
void ete_filters_adopt_section(struct ete_event *ete_event)
{
	struct ete_flow *flow = ete_event->flow;
	u32 points = ete_event->filters.points;

	if (!points || points == flow->points)
		return;
	flow->section = ETE_SECTION_UNKNOWN;
	flow->points = ete_event->comparators.early ? 0 : points;
}

/* Brings the event's comparators up to date, and returns whether they changed. */
bool ete_filters_place(struct ete_event *ete_event)
{
	struct placement p;
	bool changed;

	memset(&p, 0, sizeof(p));
	if (!place_anew(ete_event, &p))
		return false;
	changed = memcmp(&ete_event->comparators, &p.comparators, sizeof(p.comparators));
	ete_event->comparators = p.comparators;
	ete_event->placed = true;
	return changed;
}
