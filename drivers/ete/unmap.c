// SPDX-License-Identifier: GPL-2.0
/*
 * Ending records when a process loses code, by munmap(), mprotect() or exec().
 *
 * Other code may come to the same address, and no timestamp need follow the last trace of the old.
 * If the record ends before the new code is mapped, no decoder can take one for the other.
 *
 * The loss is noticed when the mmap lock is next taken for writing, as it must be for any new code.
 * munmap() itself ends with a read lock, and where those are released it may be unsafe to wait for
 * other CPUs.
 */
#include <linux/hash.h>
#include <linux/sched.h>
#include <trace/events/mmap_lock.h>

#include "compat.h"
#include "ete.h"

#define SIZE_BITS 12

/* Half of a map's address, and its pages of code when it was last locked. */
static u64 sizes[1 << SIZE_BITS];

/* A map whose slot another has taken may have lost some too, and the cost is only one more record. */
static bool may_have_lost_code(const struct mm_struct *mm)
{
	u64 *slot = &sizes[hash_ptr(mm, SIZE_BITS)], before = READ_ONCE(*slot);
	u64 now = (u64)(unsigned long)mm << 32 | lower_32_bits(mm->exec_vm);

	if (now != before)
		WRITE_ONCE(*slot, now);
	/* The map that exec() has made has no code, and may have the address of an earlier one. */
	return upper_32_bits(now) != upper_32_bits(before) || now < before || !mm->exec_vm;
}

static void on_acquire(void *unused, struct mm_struct *mm, bool write, bool success)
{
	/* Only its own threads add code to a map. */
	if (write && success && mm == current->mm && may_have_lost_code(mm))
		ete_end_records();
}

static void on_acquire_with_cgroup(void *unused, struct mm_struct *mm, const char *path, bool write,
				   bool success)
{
	on_acquire(unused, mm, write, success);
}

#define PROBE compat_mmap_lock_probe(mmap_lock_acquire_returned, on_acquire, on_acquire_with_cgroup)

int ete_unmap_hook(void)
{
	return register_trace_mmap_lock_acquire_returned(PROBE, NULL);
}

void ete_unmap_unhook(void)
{
	unregister_trace_mmap_lock_acquire_returned(PROBE, NULL);
}
