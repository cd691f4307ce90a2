// SPDX-License-Identifier: GPL-2.0
/*
 * Does random things to several cs_etm events and their tasks: start, stop, kill, fork, migrate,
 * hotplug, stall, unmap, filter, close. It fails if a record breaks the ABI, unread trace changes, or an
 * event is stuck, and prints the records that it saw as JSON.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "aux-ring.h"

#define SLOTS	 4
#define MAX_CPUS 64

struct slot {
	struct ring ring;
	pid_t task;
	int cpu; /* of the event, or -1 */
	bool enabled;
	bool ended;		 /* by hotplug, or by the death of its task */
	uint64_t held, held_sum; /* the end of the trace that is being left unread */
};

static struct slot slots[SLOTS];
static struct tally total;
static unsigned long actions, progress_checks;
static bool offline[MAX_CPUS];
static int nr_cpus;

/* perf does not allow a CPU's event beside a task's, so a run has one kind. */
static bool cpu_wide;

/* With start and stop points the TRBE also runs for no record, so only some runs have them. */
static bool with_points;

static unsigned long below(unsigned long bound)
{
	return (unsigned long)random() % bound;
}

static __attribute__((noinline)) void work(void)
{
	make_trace(below(100000));
}

static __attribute__((noinline)) void rest(void)
{
	usleep(below(3000));
}

static __attribute__((noreturn)) void be_traced(void)
{
	int self = open("/proc/self/exe", O_RDONLY);
	size_t size = etext - __executable_start;

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGCHLD, SIG_IGN);
	for (;;) {
		/* A second copy of the code changes the filters' addresses. */
		void *copy = mmap(NULL, size, PROT_READ | (below(4) ? 0 : PROT_EXEC), MAP_PRIVATE,
				  self, 0);

		work();
		rest();
		munmap(copy, size);
		if (!below(16) && !fork()) {
			make_trace(below(100000));
			_exit(0);
		}
	}
}

static void bring_online(int cpu)
{
	if (offline[cpu])
		set_online(cpu, true);
	offline[cpu] = false;
}

static bool is_inherited(const struct slot *slot)
{
	return !cpu_wide && slot->cpu >= 0;
}

static int open_random_event(const struct slot *slot)
{
	time_t give_up = seconds() + PATIENCE_SECONDS;
	struct perf_event_attr attr = trace_attr();
	int fd;

	attr.config = below(2) ? CONFIG_TIMESTAMP : 0;
	attr.config1 = below(2) ? CONFIG1_WATERMARK : 0;
	attr.exclude_kernel = below(4) != 0;
	attr.inherit = is_inherited(slot);
	for (;;) {
		fd = open_event(&attr, cpu_wide ? -1 : slot->task, slot->cpu);
		if (fd >= 0 || errno != EBUSY || seconds() >= give_up)
			return fd;
		usleep(2000); /* A new task holds the event that we closed, until its exec. */
	}
}

static void set_enabled(struct slot *slot, bool on)
{
	ring_enable(&slot->ring, on);
	slot->enabled = on;
}

/* Each of these lets some trace through. */
static void set_filter(struct slot *slot)
{
	char filter[2048];

	if (cpu_wide || slot->ended)
		return;
	if (!with_points || below(2))
		snprintf(filter, sizeof(filter), "filter 0/%#tx@%s", etext - __executable_start,
			 own_file());
	else
		snprintf(filter, sizeof(filter), "start %#lx@%s, stop %#lx@%s", file_offset(work),
			 own_file(), file_offset(rest), own_file());
	expect(!ioctl(slot->ring.fd, PERF_EVENT_IOC_SET_FILTER, filter));
}

static void begin(struct slot *slot)
{
	unsigned long pages = 2UL << below(6);

	*slot = (struct slot){ .task = fork() };
	expect(slot->task >= 0);
	if (!slot->task) {
		/* Our copies of the other events and rings would keep them alive. */
		execl("/proc/self/exe", "aux-stress", "--be-traced", NULL);
		err(1, "exec");
	}
	slot->cpu = cpu_wide ? (int)(slot - slots) : (int)below(nr_cpus + 1) - 1;
	if (slot->cpu >= 0)
		bring_online(slot->cpu);

	while (!ring_map(&slot->ring, open_random_event(slot), pages, !below(6))) {
		/* A CPU with errata needs four pages. */
		expect(errno == ENOMEM && pages == 2);
		ring_close(&slot->ring);
		pages = 4;
	}
	slot->ring.inherited = is_inherited(slot);
	set_enabled(slot, true);
}

static void hold(struct slot *slot)
{
	struct ring *ring = &slot->ring;

	if (ring->snapshot || !ring->aux)
		return;
	expect(ring_checksum(ring, ring->page->aux_tail, slot->held) == slot->held_sum);
	ring_look(ring);
	slot->held = ring->end;
	slot->held_sum = ring_checksum(ring, ring->page->aux_tail, slot->held);
}

static void drain(struct slot *slot)
{
	hold(slot);
	ring_drain(&slot->ring);
	slot->held = slot->held_sum = 0;
}

static void kill_task(struct slot *slot)
{
	if (!slot->task)
		return;
	kill(slot->task, SIGKILL);
	waitpid(slot->task, NULL, 0);
	slot->task = 0;
	slot->ended = true;
}

/*
 * An event that is enabled must still be recording, whatever it went through. Where aborts come
 * more often than a window fills, no trace survives; but a second abort shows that it restarted.
 */
static void check_progress(struct slot *slot)
{
	time_t give_up = seconds() + PATIENCE_SECONDS;
	unsigned long faults;
	uint64_t end;

	if (!slot->enabled || slot->ended)
		return;
	if (slot->cpu >= 0) {
		bring_online(slot->cpu);
		expect(pin(slot->task, slot->cpu));
	}
	drain(slot);
	end = slot->ring.end;
	faults = slot->ring.tally.faults;
	while (slot->ring.end == end && slot->ring.tally.faults < faults + 2) {
		expect(seconds() < give_up);
		usleep(2000);
		drain(slot);
	}
	progress_checks++;
}

static void finish(struct slot *slot)
{
	const struct tally *tally = &slot->ring.tally;

	check_progress(slot);
	if (!below(3))
		ring_unmap_aux(&slot->ring);
	if (below(2))
		kill_task(slot);
	ring_enable(&slot->ring, false);
	drain(slot);
	total.clean += tally->clean;
	total.wraps += tally->wraps;
	total.full += tally->full;
	total.faults += tally->faults;
	total.dropped += tally->dropped;
	ring_close(&slot->ring);
	kill_task(slot);
}

static void toggle_cpu(int cpu)
{
	offline[cpu] = !offline[cpu];
	set_online(cpu, !offline[cpu]);
	if (cpu_wide && cpu < SLOTS)
		slots[cpu].ended = true;
}

static void act(struct slot *slot)
{
	unsigned long dice = below(100);

	if (dice < 40) {
		drain(slot);
	} else if (dice < 55) {
		hold(slot);
		usleep(below(10000));
	} else if (dice < 70) {
		set_enabled(slot, below(4));
	} else if (dice < 73) {
		set_filter(slot);
	} else if (dice < 85) {
		/* The CPU may be offline. */
		if (slot->task)
			pin(slot->task, (int)below(nr_cpus));
	} else if (dice < 90) {
		check_progress(slot);
	} else if (dice < 92) {
		kill_task(slot);
	} else if (dice < 94) {
		toggle_cpu(1 + (int)below(nr_cpus - 1));
	} else {
		finish(slot);
		begin(slot);
	}
	actions++;
}

int main(int argc, char **argv)
{
	time_t end;

	if (argc == 2 && !strcmp(argv[1], "--be-traced")) {
		srandom(getpid());
		be_traced();
	}
	if (argc != 3)
		errx(2, "usage: aux-stress SEED SECONDS");
	srandom(strtoul(argv[1], NULL, 0));
	end = seconds() + strtol(argv[2], NULL, 0);
	nr_cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
	expect(nr_cpus >= SLOTS && nr_cpus <= MAX_CPUS);
	cpu_wide = !below(3);
	with_points = !cpu_wide && below(2);

	for (int i = 0; i < SLOTS; i++)
		begin(&slots[i]);
	while (seconds() < end)
		act(&slots[below(SLOTS)]);
	for (int i = 0; i < SLOTS; i++)
		finish(&slots[i]);
	for (int cpu = 0; cpu < nr_cpus; cpu++)
		bring_online(cpu);

	printf("{\"actions\": %lu, \"progress_checks\": %lu, \"clean\": %lu, \"wraps\": %lu, "
	       "\"full\": %lu, \"faults\": %lu, \"dropped\": %lu, \"with_points\": %d}\n",
	       actions, progress_checks, total.clean, total.wraps, total.full, total.faults,
	       total.dropped, with_points);
	return 0;
}
