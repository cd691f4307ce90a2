/* SPDX-License-Identifier: GPL-2.0 */
/* Memory that is read all over. In small pages it would mostly miss the TLB, and fault more often. */
#ifndef TRBE_FLOW_HUGE_PAGES_H
#define TRBE_FLOW_HUGE_PAGES_H

#include <sys/mman.h>

#include "decode/base/util.h"

#define HUGE_PAGE_SIZE	(2UL << 20)
#define CACHE_LINE_SIZE 64

/* Uses huge pages if @size fills one. The memory is not cleared, and is for g_aligned_free(). */
static inline void *alloc_scattered(size_t size)
{
	bool huge = size >= HUGE_PAGE_SIZE;
	void *memory = g_aligned_alloc(1, size, huge ? HUGE_PAGE_SIZE : CACHE_LINE_SIZE);

	if (huge)
		madvise(memory, size, MADV_HUGEPAGE);
	return memory;
}

#endif
