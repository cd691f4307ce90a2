// SPDX-License-Identifier: GPL-2.0
/* The memory of an AUX ring. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/export.h>
#include <linux/mm.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "internal.h"

#define ETE_IGNORE_PACKET 0x70

static unsigned int pages_needed(struct perf_event *event)
{
	unsigned int pages = 2;
	int cpu;

	for_each_possible_cpu(cpu)
		if (trbe_event_covers(event, cpu))
			pages = max(pages, trbe_min_pages(&per_cpu(trbe_cpus, cpu).geometry));
	return pages;
}

/* The TRBE takes virtual addresses, so with two views the ring's end is no reason to stop. */
static bool map_ring(struct trbe_ring *ring, void **pages, size_t nr_pages)
{
	struct page **list = kvmalloc_array(1 + 2 * nr_pages, sizeof(*list), GFP_KERNEL);
	u8 *base;

	if (!list)
		return false;
	list[0] = ring->spare;
	for (size_t i = 0; i < 2 * nr_pages; i++)
		list[1 + i] = virt_to_page(pages[i % nr_pages]);
	base = vmap(list, 1 + 2 * nr_pages, VM_MAP, PAGE_KERNEL);
	kvfree(list);
	if (base)
		ring->memory = base + PAGE_SIZE;
	return base;
}

void *trbe_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool snapshot)
{
	unsigned int needed = pages_needed(event);
	struct trbe_ring *ring;

	if (nr_pages < needed) {
		/* perf core reports every failure as ENOMEM. */
		pr_info_once("refusing an AUX ring of under %u pages\n", needed);
		return NULL;
	}

	ring = kzalloc(sizeof(*ring), GFP_KERNEL);
	if (!ring)
		return NULL;
	ring->spare = alloc_page(GFP_KERNEL);
	if (!ring->spare || !map_ring(ring, pages, nr_pages)) {
		trbe_free_aux(ring);
		return NULL;
	}
	ring->size = (u64)nr_pages << PAGE_SHIFT;
	ring->snapshot = snapshot;
	return ring;
}
EXPORT_SYMBOL_GPL(trbe_setup_aux);

void trbe_free_aux(void *aux)
{
	struct trbe_ring *ring = aux;

	if (ring->memory)
		vunmap(trbe_ring_base(ring));
	if (ring->spare)
		__free_page(ring->spare);
	kfree(ring);
}
EXPORT_SYMBOL_GPL(trbe_free_aux);

/*
 * The TRBE stops at a wrap, so the base matters only to errata 2119858 and 2139208, which write a
 * few more cache lines there. With the base on a page of its own, a run can start anywhere.
 */
u8 *trbe_ring_base(const struct trbe_ring *ring)
{
	return ring->memory - PAGE_SIZE;
}

/* A whole ring's worth of bytes is contiguous from the address returned. */
u8 *trbe_ring_address(const struct trbe_ring *ring, u64 position)
{
	return ring->memory + (position & (ring->size - 1));
}

void trbe_ring_pad(const struct trbe_ring *ring, u64 from, u64 to)
{
	memset(trbe_ring_address(ring, from), ETE_IGNORE_PACKET, to - from);
}
