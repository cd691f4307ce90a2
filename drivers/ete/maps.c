// SPDX-License-Identifier: GPL-2.0
/*
 * Keeping each traced task's layout in step with its memory map.
 *
 * perf core's own addresses will not do. It updates only the thread that calls mmap(), and gives a
 * new task those of the task that the event was opened on. Nor can the driver search a map when an
 * event starts, since that happens inside the scheduler.
 *
 * So the search is made as the mmap lock is about to be released, from that tracepoint. The map is
 * then stable, and no thread has yet been told of new code in it. CPUs that run the other threads
 * are updated before the probe returns.
 */
#include <linux/hashtable.h>
#include <linux/sched.h>
#include <trace/events/mmap_lock.h>

#include "compat.h"
#include "ete.h"

/* Covers all that follows, and each task's mm, wanted files and links. */
static DEFINE_RAW_SPINLOCK(maps_lock);
static DEFINE_HASHTABLE(by_mm, 10);
/* The tasks whose layouts await a search. */
static LIST_HEAD(outdated);
/* The number of tasks that want any file. */
static unsigned int followers;

static struct hlist_head *bucket(const struct mm_struct *mm)
{
	return &by_mm[hash_ptr(mm, HASH_BITS(by_mm))];
}

static bool is_follower(const struct ete_task *task)
{
	return task->wanted.inode[0];
}

static void outdate(struct ete_task *task)
{
	if (is_follower(task) && list_empty(&task->outdated))
		list_add_tail(&task->outdated, &outdated);
}

static void move_to(struct ete_task *task, const struct mm_struct *mm)
{
	hlist_del_init(&task->by_mm);
	WRITE_ONCE(task->mm, mm);
	hlist_add_head(&task->by_mm, bucket(mm));
}

/* @creator is the current task's state if that is now making @task, or else NULL. */
void ete_maps_add(struct ete_task *task, const struct ete_task *creator)
{
	guard(raw_spinlock_irqsave)(&maps_lock);
	move_to(task, creator ? current->mm : READ_ONCE(task->task->mm));
	if (!creator)
		return;

	task->creator = current;
	task->wanted = creator->wanted;
	task->layout = creator->layout;
	WRITE_ONCE(followers, followers + is_follower(task));
	if (!list_empty(&creator->outdated))
		outdate(task);
}

void ete_maps_remove(struct ete_task *task)
{
	guard(raw_spinlock_irqsave)(&maps_lock);
	hlist_del_init(&task->by_mm);
	list_del_init(&task->outdated);
	WRITE_ONCE(followers, followers - is_follower(task));
}

/* The search comes when perf core, with the new filters in place, looks at the map itself. */
void ete_maps_want(struct ete_task *task, const struct ete_files *files)
{
	guard(raw_spinlock_irqsave)(&maps_lock);
	/* The count is read without the lock, so it must not dip meanwhile. */
	if (files->inode[0] && !is_follower(task))
		WRITE_ONCE(followers, followers + 1);
	for (int i = 0; i < ETE_MAX_FILES && files->inode[i]; i++)
		ete_files_add(&task->wanted, files->inode[i]);
	outdate(task);
}

/* exec() changes its new map before any code runs there. */
static void follow_exec(struct ete_task *task, const struct mm_struct *mm)
{
	guard(raw_spinlock_irqsave)(&maps_lock);
	/* The task's last event may have been closed since it was looked up. */
	if (!hlist_unhashed(&task->by_mm))
		move_to(task, mm);
}

/* fork() has filled the child's map, which it has yet to hand over. */
static void follow_fork(const struct mm_struct *mm)
{
	struct hlist_node *next;
	struct ete_task *task;

	guard(raw_spinlock_irqsave)(&maps_lock);
	hlist_for_each_entry_safe(task, next, bucket(current->mm), by_mm)
		if (task->mm == current->mm && task->creator == current &&
		    !READ_ONCE(task->task->mm))
			move_to(task, mm);
}

static void map_written(const struct mm_struct *mm)
{
	struct ete_task *task;

	scoped_guard(rcu) {
		task = ete_task_find(current);
		if (task && mm != current->mm)
			follow_fork(mm);
		else if (task && mm != READ_ONCE(task->mm))
			follow_exec(task, mm);
	}

	/* Whoever adds a follower later will have it searched, and waits for our lock to do so. */
	if (!READ_ONCE(followers) || hlist_empty(bucket(mm)))
		return;
	guard(raw_spinlock_irqsave)(&maps_lock);
	hlist_for_each_entry(task, bucket(mm), by_mm)
		if (task->mm == mm)
			outdate(task);
}

static bool take_outdated(const struct mm_struct *mm, struct ete_layout *layout)
{
	struct ete_task *task;

	guard(raw_spinlock_irqsave)(&maps_lock);
	hlist_for_each_entry(task, bucket(mm), by_mm) {
		if (task->mm == mm && !list_empty(&task->outdated)) {
			*layout = task->layout;
			layout->files = task->wanted;
			return true;
		}
	}
	return false;
}

/* One search serves all threads that want the same files. Returns whether it was news to any. */
static bool publish(const struct mm_struct *mm, const struct ete_layout *layout)
{
	struct ete_task *task;
	bool changed = false;

	guard(raw_spinlock_irqsave)(&maps_lock);
	hlist_for_each_entry(task, bucket(mm), by_mm) {
		if (task->mm != mm || list_empty(&task->outdated) ||
		    memcmp(&task->wanted, &layout->files, sizeof(task->wanted)))
			continue;
		if (memcmp(&task->layout, layout, sizeof(*layout))) {
			guard(raw_spinlock)(&task->lock);
			task->layout = *layout;
			task->layout_version++;
			changed = true;
		}
		/* Last, since another reader who finds the list empty goes on to use the layout. */
		list_del_init(&task->outdated);
	}
	return changed;
}

static noinline bool update_layouts(struct mm_struct *mm)
{
	struct ete_layout layout;
	bool changed = false;

	while (take_outdated(mm, &layout)) {
		ete_layout_scan(&layout, mm);
		changed |= publish(mm, &layout);
	}
	return changed;
}

static void on_release(void *unused, struct mm_struct *mm, bool write)
{
	/* BPF programs have their read locks released from an interrupt. */
	if (!in_task())
		return;
	/* Nothing will run there again, and after a failed fork() it points to the parent's areas. */
	if (!atomic_read(&mm->mm_users))
		return;
	if (write)
		map_written(mm);
	if (list_empty(&outdated) || hlist_empty(bucket(mm)))
		return;
	/* A reader finds news only after new filters, and then perf core restarts the events. */
	if (update_layouts(mm) && write)
		ete_refresh_cpus();
}

static void on_release_with_cgroup(void *unused, struct mm_struct *mm, const char *path, bool write)
{
	on_release(unused, mm, write);
}

#define PROBE compat_mmap_lock_probe(mmap_lock_released, on_release, on_release_with_cgroup)

int ete_maps_hook(void)
{
	return register_trace_mmap_lock_released(PROBE, NULL);
}

void ete_maps_unhook(void)
{
	unregister_trace_mmap_lock_released(PROBE, NULL);
}
