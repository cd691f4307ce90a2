// SPDX-License-Identifier: GPL-2.0
/* For the guest only: commits the bug that its parameter names, for the debug kernel to find. */
#include <linux/module.h>
#include <linux/mutex.h>
#include <linux/rcupdate.h>
#include <linux/slab.h>
#include <linux/string.h>

static char *bug = "none";
module_param(bug, charp, 0);

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);
static char __rcu *shared;

static void nest(struct mutex *outer, struct mutex *inner)
{
	mutex_lock(outer);
	mutex_lock(inner);
	mutex_unlock(inner);
	mutex_unlock(outer);
}

static int read_beyond_end(void)
{
	char *bytes = kzalloc(8, GFP_KERNEL);

	if (!bytes)
		return -ENOMEM;
	OPTIMIZER_HIDE_VAR(bytes);
	pr_info("read %d\n", bytes[8]);
	kfree(bytes);
	return 0;
}

static int __init bugs_init(void)
{
	nest(&first, &second);
	if (!strcmp(bug, "lock-order"))
		nest(&second, &first);
	if (!strcmp(bug, "rcu"))
		pr_info("read %p\n", rcu_dereference(shared));
	if (!strcmp(bug, "overrun"))
		return read_beyond_end();
	return 0;
}
module_init(bugs_init);

MODULE_DESCRIPTION("Bugs for the debug kernel to find");
MODULE_LICENSE("GPL");
