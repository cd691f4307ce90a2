// SPDX-License-Identifier: GPL-2.0
/*
 * The state of each traced task. A tool opens an event for each task on each CPU, and perf core
 * does not relate them; but a thread that passed a start point on one CPU is past it on all.
 */
#include <linux/cleanup.h>
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "compat.h"
#include "ete.h"

/* Covers changes to the table, which is read under RCU, and to each task's list of events. */
static DEFINE_MUTEX(tasks_lock);
static DEFINE_HASHTABLE(tasks, 10);

struct ete_task *ete_task_find(const struct task_struct *target)
{
	struct ete_task *task;

	hash_for_each_possible_rcu(tasks, task, node, (unsigned long)target,
				   lockdep_is_held(&tasks_lock))
		if (task->task == target)
			return task;
	return NULL;
}

static struct ete_task *new_task(struct perf_event *event)
{
	const struct ete_task *creator = event->parent ? ete_task_find(current) : NULL;
	struct ete_task *task = kzalloc(sizeof(*task), GFP_KERNEL);

	if (!task)
		return NULL;
	task->task = get_task_struct(event->hw.target);
	task->has_points = creator && creator->has_points;
	raw_spin_lock_init(&task->lock);
	INIT_LIST_HEAD(&task->events);
	INIT_LIST_HEAD(&task->outdated);
	/* In this order, an exec() meanwhile is seen either here or by its probe. */
	hash_add_rcu(tasks, &task->node, (unsigned long)task->task);
	smp_mb(); /* Pairs with the locks that exec() takes after it has changed task->mm. */
	ete_maps_add(task, creator);
	return task;
}

int ete_task_join(struct ete_event *ete_event)
{
	struct ete_task *task;

	guard(mutex)(&tasks_lock);
	task = ete_task_find(ete_event->event->hw.target) ?: new_task(ete_event->event);
	if (!task)
		return -ENOMEM;
	ete_event->task = task;
	ete_event->flow = &task->flow;
	scoped_guard(raw_spinlock_irqsave, &task->lock)
		list_add_tail(&ete_event->node, &task->events);
	return 0;
}

void ete_task_leave(struct ete_event *ete_event)
{
	struct ete_task *task = ete_event->task;

	guard(mutex)(&tasks_lock);
	scoped_guard(raw_spinlock_irqsave, &task->lock)
		list_del(&ete_event->node);
	ete_stop_watching_for(ete_event);
	if (!list_empty(&task->events))
		return;
	hash_del_rcu(&task->node);
	ete_maps_remove(task);
	put_task_struct(task->task);
	kfree_rcu(task, rcu);
}

static bool is_ready_for(const struct ete_task *task, const struct ete_files *files, bool points)
{
	for (int i = 0; i < ETE_MAX_FILES && files->inode[i]; i++)
		if (!ete_files_have(&task->wanted, files->inode[i]))
			return false;
	return task->has_points || !points;
}

/*
 * perf core does not say which event new filters are for, but the caller holds the mutex of that
 * event's context. One that another task holds does not count: anybody's filters could then crowd
 * out the files of that context's tasks.
 */
static bool may_be_getting_filters(const struct ete_task *task)
{
	const struct ete_event *ete_event;

	guard(rcu)();
	list_for_each_entry(ete_event, &task->events, node) {
		struct perf_event *event = ete_event->event->parent ?: ete_event->event;
		struct perf_event_context *ctx = READ_ONCE(event->ctx);

		if (ctx && compat_holds_mutex(&ctx->mutex))
			return true;
	}
	return false;
}

/* Filters are being set that name @files, and among which there may be start or stop @points. */
void ete_tasks_expect(const struct ete_files *files, bool points)
{
	struct ete_task *task;
	int bucket;

	guard(mutex)(&tasks_lock);
	hash_for_each(tasks, bucket, task, node) {
		if (is_ready_for(task, files, points) || !may_be_getting_filters(task))
			continue;
		if (points)
			WRITE_ONCE(task->has_points, true);
		ete_maps_want(task, files);
	}
}
