/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A bare cs_etm event for the drivers' tests. It shares no code with the project's reader, reads
 * only when told to, and checks each AUX record against the driver's ABI.
 */
#ifndef AUX_RING_H
#define AUX_RING_H

#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define DATA_BYTES (512UL * 1024)

/* Only a driver that is stuck makes a test wait this long. */
#define PATIENCE_SECONDS 30

#define CONFIG_TIMESTAMP	      (1ULL << 28)
#define CONFIG1_WATERMARK	      1
#define CONFIG1_FREEZE(signal, group) ((uint64_t)(signal) << 8 | (uint64_t)(group) << 32)

#define expect(condition)                                                             \
	do {                                                                          \
		if (!(condition))                                                     \
			errx(1, "%s:%d: not so: %s", __FILE__, __LINE__, #condition); \
	} while (0)

/* Records by kind, as Documentation/driver-abi.md has them. */
struct tally {
	unsigned long clean, wraps, full, faults, dropped;
};

struct ring {
	int fd;
	struct perf_event_mmap_page *page;
	uint8_t *aux;
	uint64_t size;
	bool snapshot;
	bool inherited; /* each of several tasks may say that the ring is full */
	uint64_t end;	/* of the last record */
	bool losing;	/* that record said that the ring was full */
	struct tally tally;
};

struct aux_record {
	struct perf_event_header header;
	uint64_t offset, size, flags;
};

static inline struct perf_event_attr trace_attr(void)
{
	struct perf_event_attr attr = { .size = sizeof(attr), .disabled = 1, .exclude_kernel = 1 };
	FILE *file = fopen("/sys/bus/event_source/devices/cs_etm/type", "r");
	char text[16];

	if (!file || !fgets(text, sizeof(text), file))
		err(1, "the cs_etm PMU");
	fclose(file);
	attr.type = strtoul(text, NULL, 10);
	return attr;
}

static inline int open_event(struct perf_event_attr *attr, pid_t pid, int cpu)
{
	return (int)syscall(SYS_perf_event_open, attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
}

static inline bool ring_map_aux(struct ring *ring)
{
	ring->aux = mmap(NULL, ring->size, PROT_READ | (ring->snapshot ? 0 : PROT_WRITE),
			 MAP_SHARED, ring->fd, (off_t)ring->page->aux_offset);
	if (ring->aux == MAP_FAILED)
		ring->aux = NULL;
	return ring->aux;
}

/* Returns false, with errno set, if the AUX area is refused. */
static inline bool ring_map(struct ring *ring, int fd, unsigned long pages, bool snapshot)
{
	unsigned long page = getpagesize();

	*ring = (struct ring){ .fd = fd, .size = pages * page, .snapshot = snapshot };
	if (fd < 0)
		err(1, "perf_event_open");
	ring->page = mmap(NULL, page + DATA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (ring->page == MAP_FAILED)
		err(1, "mmap");
	ring->page->aux_offset = page + DATA_BYTES;
	ring->page->aux_size = ring->size;
	return ring_map_aux(ring);
}

static inline void ring_unmap_aux(struct ring *ring)
{
	if (ring->aux)
		munmap(ring->aux, ring->size);
	ring->aux = NULL;
}

static inline void ring_close(struct ring *ring)
{
	ring_unmap_aux(ring);
	munmap(ring->page, getpagesize() + DATA_BYTES);
	close(ring->fd);
}

static inline void ring_enable(struct ring *ring, bool on)
{
	expect(!ioctl(ring->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0));
}

static inline uint64_t ring_head(const struct ring *ring)
{
	return __atomic_load_n(&ring->page->aux_head, __ATOMIC_ACQUIRE);
}

static inline uint8_t ring_byte(const struct ring *ring, uint64_t position)
{
	return ring->aux[position & (ring->size - 1)];
}

static inline uint64_t ring_checksum(const struct ring *ring, uint64_t from, uint64_t to)
{
	uint64_t sum = 0;

	for (; from < to; from++)
		sum = sum * 131 + ring_byte(ring, from);
	return sum;
}

static inline void check_bytes(const struct ring *ring, const struct aux_record *record)
{
	static const uint8_t sync[12] = { [11] = 0x80 };

	expect(record->offset + record->size - ring->page->aux_tail <= ring->size);
	for (uint64_t at = ring->end; at < record->offset && !ring->tally.dropped; at++)
		expect(ring_byte(ring, at) == 0x70);
	for (uint64_t i = 0; i < sizeof(sync) && i < record->size; i++)
		expect(ring_byte(ring, record->offset + i) == sync[i]);
}

static inline void check_record(struct ring *ring, struct aux_record *record)
{
	uint64_t loss =
		record->flags & ~(PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW | PERF_AUX_FLAG_OVERWRITE);
	bool full = loss == PERF_AUX_FLAG_TRUNCATED && !record->size;

	expect(record->flags & PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	expect(!!(record->flags & PERF_AUX_FLAG_OVERWRITE) == ring->snapshot);
	if (ring->snapshot)
		record->offset -= record->size;
	expect(record->offset >= ring->end);
	if (ring->aux && !ring->snapshot)
		check_bytes(ring, record);
	expect(!(full && ring->losing) || ring->inherited || ring->tally.dropped);
	ring->losing = full;
	ring->end = record->offset + record->size;

	if (full) {
		ring->tally.full++;
	} else if (loss == PERF_AUX_FLAG_TRUNCATED) {
		ring->tally.wraps++;
	} else if (loss) {
		expect(loss == (PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL));
		ring->tally.faults++;
	} else {
		ring->tally.clean++;
	}
}

/* Checks and counts the new records, but leaves their trace unread. */
static inline void ring_look(struct ring *ring)
{
	const uint8_t *data = (uint8_t *)ring->page + ring->page->data_offset;
	uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
	uint64_t tail = ring->page->data_tail;
	struct aux_record record;

	for (; tail < head; tail += record.header.size) {
		for (size_t i = 0; i < sizeof(record); i++)
			((uint8_t *)&record)[i] = data[(tail + i) % DATA_BYTES];
		if (record.header.type == PERF_RECORD_AUX)
			check_record(ring, &record);
		else if (record.header.type == PERF_RECORD_LOST)
			ring->tally.dropped++;
	}
	__atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}

static inline void ring_drain(struct ring *ring)
{
	ring_look(ring);
	__atomic_store_n(&ring->page->aux_tail, ring->end, __ATOMIC_RELEASE);
}

static inline time_t seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec;
}

/* Makes a byte of trace for every few rounds, and no system call. */
static inline void make_trace(unsigned long rounds)
{
	static uint64_t state = 1;

	while (rounds--) {
		state = state * 6364136223846793005 + 1;
		if (state >> 63)
			__asm__ volatile("nop");
	}
}

/* The linker's names for where the text begins and ends. */
extern char __executable_start[], etext[]; /* NOLINT(bugprone-reserved-identifier,cert-*) */

static inline unsigned long file_offset(void (*function)(void))
{
	return (uintptr_t)function - (uintptr_t)__executable_start;
}

/* For filters. perf core follows a link in /proc under a lock, which lockdep objects to in 7.3. */
static inline const char *own_file(void)
{
	static char path[512];

	expect(*path || readlink("/proc/self/exe", path, sizeof(path) - 1) > 0);
	return path;
}

static inline bool pin(pid_t pid, int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return !sched_setaffinity(pid, sizeof(set), &set);
}

static inline void set_online(int cpu, bool online)
{
	char path[64];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	file = fopen(path, "w");
	if (!file || fprintf(file, "%d\n", online) < 0 || fclose(file))
		err(1, "%s", path);
}

#endif
