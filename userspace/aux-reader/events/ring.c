// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/events/ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static int map_areas(struct ring *ring, int fd, int flags, size_t data_size, size_t aux_size,
		     int aux_prot)
{
	size_t aux_offset = getpagesize() + data_size;
	uint8_t *base, *aux;

	base = mmap(NULL, aux_offset, PROT_READ | PROT_WRITE, flags, fd, 0);
	if (base == MAP_FAILED)
		return -errno;
	ring->control = (struct perf_event_mmap_page *)base;
	ring->data = (struct area){ base + getpagesize(), data_size };

	if (!aux_size)
		return 0;
	ring->control->aux_offset = aux_offset;
	ring->control->aux_size = aux_size;
	aux = mmap(NULL, aux_size, aux_prot, flags, fd, aux_offset);
	if (aux == MAP_FAILED)
		return -errno;
	ring->aux = (struct area){ aux, aux_size };
	return 0;
}

int ring_map(struct ring *ring, int fd, size_t data_size, size_t aux_size, bool overwrite)
{
	return map_areas(ring, fd, MAP_SHARED, data_size, aux_size,
			 overwrite ? PROT_READ : PROT_READ | PROT_WRITE);
}

/* Shared memory, because a fork would make private pages fault again. */
int ring_alloc(struct ring *ring, size_t data_size, size_t aux_size)
{
	return map_areas(ring, -1, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, data_size, aux_size,
			 PROT_READ | PROT_WRITE);
}

static void area_touch(const struct area *area)
{
	for (size_t i = 0; i < area->size; i += getpagesize())
		(void)((volatile uint8_t *)area->bytes)[i];
}

void ring_touch(struct ring *ring)
{
	area_touch(&ring->data);
	area_touch(&ring->aux);
}

void ring_unmap(struct ring *ring)
{
	if (ring->aux.bytes)
		munmap(ring->aux.bytes, ring->aux.size);
	if (ring->control)
		munmap(ring->control, getpagesize() + ring->data.size);
	*ring = (struct ring){ 0 };
}

static uint8_t *area_at(const struct area *area, uint64_t position)
{
	return area->bytes + (position & (area->size - 1));
}

/* How many of @size bytes come before the area's end. */
static size_t before_end(const struct area *area, uint64_t position, size_t size)
{
	return MIN(size, area->size - (position & (area->size - 1)));
}

void area_read(const struct area *area, uint64_t position, void *to, size_t size)
{
	size_t first = before_end(area, position, size);

	memcpy(to, area_at(area, position), first);
	memcpy((uint8_t *)to + first, area->bytes, size - first);
}

void area_append(const struct area *area, uint64_t position, GByteArray *to, size_t size)
{
	size_t first = before_end(area, position, size);

	g_byte_array_append(to, area_at(area, position), first);
	g_byte_array_append(to, area->bytes, size - first);
}

void area_copy(const struct area *area, uint64_t position, struct area *to, size_t size)
{
	size_t first = before_end(to, position, size);

	if (!size)
		return;
	area_read(area, position, area_at(to, position), first);
	area_read(area, position + first, to->bytes, size - first);
}
