// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/stops/faults.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "userspace/aux-reader/events/ring.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/open_event.h"
#include "userspace/aux-reader/proc.h"

/* The share of the limit on descriptors that is not needed more elsewhere. */
#define FILES_DIVISOR 8

/* The registers up to the PC. perf has no PSTATE. */
#define NR_SAMPLED REGISTER_PSTATE

/* The record of a fault's outcome ends before @address. */
struct sample {
	struct perf_event_header header;
	u64 pc;
	int pid, tid;
	u64 time;
	u64 address;
	u64 abi, registers[NR_SAMPLED];
};

#define OUTCOME_TYPE (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)
#define OUTCOME_SIZE offsetof(struct sample, address)

struct faults {
	GArray *fds;
	GArray *rings; /* of struct ring, one for each CPU */
};

static int add_event(struct faults *faults, const struct perf_event_attr *attr, int tid, int cpu)
{
	int fd = open_event(attr, tid, cpu);

	if (fd >= 0)
		g_array_append_val(faults->fds, fd);
	return fd;
}

/* A ring that is mapped read-only overwrites itself. */
static bool add_ring(struct faults *faults, int fd)
{
	size_t page = getpagesize();
	u8 *map = mmap(NULL, 2 * page, PROT_READ, MAP_SHARED, fd, 0);
	struct ring ring = { .control = (void *)map, .data = { map + page, page } };

	if (map != MAP_FAILED)
		g_array_append_val(faults->rings, ring);
	return map != MAP_FAILED;
}

static bool follow_on_cpu(struct faults *faults, const struct perf_event_attr *attrs,
			  unsigned int count, const GArray *tids, int cpu)
{
	int first = -1;
	const int *tid;

	for_each_item(tid, tids) {
		for (unsigned int i = 0; i < count; i++) {
			int fd = add_event(faults, &attrs[i], *tid, cpu);

			if (fd < 0 && errno == ESRCH)
				break;
			if (fd < 0 || (first < 0 ? !add_ring(faults, fd) :
						   ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, first)))
				return false;
			first = first < 0 ? fd : first;
		}
	}
	return true;
}

static struct perf_event_attr fault_event(u64 config, bool after_exec)
{
	struct perf_event_attr attr = dummy_event_attr(getpagesize());

	attr.config = config;
	attr.sample_period = 1;
	attr.sample_type = OUTCOME_TYPE;
	attr.inherit = attr.write_backward = 1;
	attr.disabled = attr.enable_on_exec = after_exec;
	return attr;
}

struct faults *faults_new(int pid, bool after_exec, bool outcomes)
{
	struct perf_event_attr attrs[] = {
		fault_event(PERF_COUNT_SW_PAGE_FAULTS, after_exec),
		fault_event(PERF_COUNT_SW_PAGE_FAULTS_MIN, after_exec),
		fault_event(PERF_COUNT_SW_PAGE_FAULTS_MAJ, after_exec),
	};
	unsigned int count = outcomes ? G_N_ELEMENTS(attrs) : 1;
	g_autoptr(GArray) tids = proc_threads(pid), cpus = host_cpus("present");
	struct faults *faults;
	struct rlimit files;
	const int *cpu;

	if (!cpus || getrlimit(RLIMIT_NOFILE, &files) ||
	    (u64)count * tids->len * cpus->len > files.rlim_cur / FILES_DIVISOR)
		return NULL;
	attrs->sample_type |= PERF_SAMPLE_ADDR | (outcomes ? PERF_SAMPLE_REGS_USER : 0);
	attrs->sample_regs_user = outcomes ? BIT(NR_SAMPLED) - 1 : 0;
	faults = g_new(struct faults, 1);
	faults->fds = g_array_new(FALSE, FALSE, sizeof(int));
	faults->rings = g_array_new(FALSE, FALSE, sizeof(struct ring));
	for_each_item(cpu, cpus) {
		if (!follow_on_cpu(faults, attrs, count, tids, *cpu)) {
			faults_free(faults);
			return NULL;
		}
	}
	return faults;
}

void faults_free(struct faults *faults)
{
	struct ring *ring;
	int *fd;

	if (!faults)
		return;
	for_each_item(ring, faults->rings)
		munmap(ring->control, 2 * ring->data.size);
	for_each_item(fd, faults->fds)
		close_fd(fd);
	g_array_unref(faults->rings);
	g_array_unref(faults->fds);
	g_free(faults);
}

/* The head moves down, so the newest record comes first. Other processes may still be writing. */
static void read_ring(const struct ring *ring, GHashTable *latest)
{
	u64 head = load_acquire(&ring->control->data_head);
	struct sample sample;

	for (u64 at = head;; at += sample.header.size) {
		const struct sample *known;

		area_read(&ring->data, at, &sample, sizeof(sample));
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (!sample.header.size ||
		    at + sample.header.size - load_acquire(&ring->control->data_head) >
			    ring->data.size - sizeof(sample))
			return;
		known = g_hash_table_lookup(latest, GINT_TO_POINTER(sample.tid));
		if (sample.header.type == PERF_RECORD_SAMPLE &&
		    (!known || known->time < sample.time))
			g_hash_table_insert(latest, GINT_TO_POINTER(sample.tid),
					    g_memdup2(&sample, sizeof(sample)));
	}
}

/* Each thread's last sample, by its ID. */
static GHashTable *latest_samples(const struct faults *faults)
{
	GHashTable *latest = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	for (guint i = 0; faults && i < faults->rings->len; i++)
		read_ring(&g_array_index(faults->rings, struct ring, i), latest);
	return latest;
}

u64 faults_address(struct faults *faults, int tid, u64 pc)
{
	g_autoptr(GHashTable) latest = latest_samples(faults);
	const struct sample *sample = g_hash_table_lookup(latest, GINT_TO_POINTER(tid));

	return sample && sample->header.size > OUTCOME_SIZE && sample->pc == pc ? sample->address :
										  TRBE_NO_ADDRESS;
}

bool faults_find_fatal(struct faults *faults, int pid, struct kept_thread *thread, u64 *address)
{
	g_autoptr(GHashTable) latest = latest_samples(faults);
	const struct sample *fatal = NULL;
	GHashTableIter iter;
	void *value;

	g_hash_table_iter_init(&iter, latest);
	while (g_hash_table_iter_next(&iter, NULL, &value)) {
		const struct sample *sample = value;

		if (sample->pid != pid || sample->header.size != sizeof(*sample))
			continue;
		if (fatal)
			return false;
		fatal = sample;
	}
	if (!fatal || fatal->abi != PERF_SAMPLE_REGS_ABI_64)
		return false;
	*thread =
		(struct kept_thread){ .pid = pid, .tid = fatal->tid, .known = BIT(NR_SAMPLED) - 1 };
	memcpy(thread->registers, fatal->registers, sizeof(fatal->registers));
	*address = fatal->address;
	return true;
}
