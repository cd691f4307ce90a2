// SPDX-License-Identifier: GPL-2.0
/* Flags that span the events which one task has opened. perf core does not relate those. */
#include <linux/cleanup.h>
#include <linux/hashtable.h>
#include <linux/mutex.h>
#include <linux/sched/task.h>
#include <linux/slab.h>

#include "ete.h"

static DEFINE_HASHTABLE(table, 8);
static DEFINE_MUTEX(table_lock);

/* Returns NULL if out of memory. */
struct ete_shared *ete_shared_get(struct task_struct *task, u64 key)
{
	struct ete_shared *shared;

	guard(mutex)(&table_lock);
	hash_for_each_possible(table, shared, node, (unsigned long)task) {
		if (shared->task == task && shared->key == key) {
			shared->users++;
			return shared;
		}
	}

	shared = kzalloc(sizeof(*shared), GFP_KERNEL);
	if (!shared)
		return NULL;
	shared->task = get_task_struct(task);
	shared->key = key;
	shared->users = 1;
	hash_add(table, &shared->node, (unsigned long)task);
	return shared;
}

void ete_shared_put(struct ete_shared *shared)
{
	if (!shared)
		return;

	guard(mutex)(&table_lock);
	if (--shared->users)
		return;
	hash_del(&shared->node);
	put_task_struct(shared->task);
	kfree(shared);
}
