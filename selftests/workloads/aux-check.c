// SPDX-License-Identifier: GPL-2.0
/* Cases that need a reader which does exactly as it is told. Each traces this very program. */
#include <fcntl.h>
#include <linux/hw_breakpoint.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "aux-ring.h"

/* Enough for a CPU with any errata. */
#define SMALL_RING 4

#define STATUS_SKIP 77

#define trace_until(ring, condition)                                         \
	for (time_t give_up = seconds() + PATIENCE_SECONDS; !(condition);) { \
		expect(seconds() < give_up);                                 \
		make_trace(1000);                                            \
		ring_look(ring);                                             \
	}

static void trace_self(struct ring *ring, struct perf_event_attr attr, unsigned long pages)
{
	expect(ring_map(ring, open_event(&attr, 0, -1), pages, false));
	ring_enable(ring, true);
}

/* Nothing unread is touched, the loss has one record, and no system call is needed to resume. */
static void full_ring(unsigned long pages)
{
	struct sched_param realtime = { .sched_priority = 1 };
	struct ring ring;

	/* Being scheduled in would restart trace too, and hide a driver that waits for that. */
	expect(!sched_setscheduler(0, SCHED_FIFO, &realtime));
	trace_self(&ring, trace_attr(), pages ?: SMALL_RING);
	for (unsigned long episode = 1; episode <= 3; episode++) {
		uint64_t tail = ring.page->aux_tail, head, sum;

		trace_until(&ring, ring.tally.full == episode);
		head = ring_head(&ring);
		sum = ring_checksum(&ring, tail, head);
		for (int i = 0; i < 5; i++) {
			make_trace(100000);
			usleep(1000);
		}
		ring_look(&ring);
		expect(ring.tally.full == episode && ring_head(&ring) == head);
		expect(ring_checksum(&ring, tail, head) == sum);

		ring_drain(&ring);
		trace_until(&ring, ring.end > head);
	}
}

/* A write past the limit can reach unread bytes only if the tail is just inside a page. */
static void tail_in_page(unsigned long pages)
{
	struct sched_param realtime = { .sched_priority = 1 };
	uint64_t tail, head, sum;
	struct ring ring;

	/* Being scheduled out could end the last window before it wraps. */
	expect(!sched_setscheduler(0, SCHED_FIFO, &realtime));
	trace_self(&ring, trace_attr(), pages ?: 8);
	trace_until(&ring, ring.tally.full == 1);
	tail = ring.size / 2 + 32;
	head = ring_head(&ring);
	expect(head > tail);
	sum = ring_checksum(&ring, tail, head);

	__atomic_store_n(&ring.page->aux_tail, tail, __ATOMIC_RELEASE);
	trace_until(&ring, ring.tally.full == 2);
	expect(ring_checksum(&ring, tail, head) == sum);
}

/* Nobody enables the event again, so a disable that was not withdrawn would end the trace. */
static void outlive_wraps(unsigned long pages)
{
	struct ring ring;

	trace_self(&ring, trace_attr(), pages ?: SMALL_RING);
	for (unsigned long wraps = 1; wraps <= 20; wraps++) {
		trace_until(&ring, ring.tally.wraps >= wraps);
		ring_drain(&ring);
		usleep(100);
	}
}

/* With keep_enabled=N. Linux 6.12 disables the event only when it is next scheduled out. */
static void disabled_by_wrap(unsigned long pages)
{
	struct ring ring;
	uint64_t head;

	trace_self(&ring, trace_attr(), pages ?: 64);
	trace_until(&ring, ring.tally.wraps);
	usleep(10000);
	ring_drain(&ring);
	head = ring_head(&ring);
	make_trace(100000);
	usleep(10000);
	expect(ring_head(&ring) == head);

	ring_enable(&ring, true);
	trace_until(&ring, ring.end > head);
}

static __attribute__((noinline)) void start_point(void)
{
	__asm__ volatile("nop");
}

static __attribute__((noinline)) void stop_point(void)
{
	__asm__ volatile("nop\n\tnop");
}

/* Sleeping lets the driver start again, and then ends its record. */
static bool is_tracing(struct ring *ring)
{
	uint64_t head;

	ring_drain(ring);
	usleep(10000);
	ring_drain(ring);
	head = ring_head(ring);
	make_trace(20000);
	usleep(10000);
	return ring_head(ring) > head + 1000;
}

static void set_points_in(struct ring *ring, const char *file, void (*start)(void),
			  void (*stop)(void))
{
	char filter[2048];

	snprintf(filter, sizeof(filter), "start %#lx@%s, stop %#lx@%s", file_offset(start), file,
		 file_offset(stop), file);
	expect(!ioctl(ring->fd, PERF_EVENT_IOC_SET_FILTER, filter));
}

static void set_points(struct ring *ring, void (*start)(void), void (*stop)(void))
{
	set_points_in(ring, own_file(), start, stop);
}

/* The first of each pair of points passes right after the disable, and the second after a switch. */
static void points_while_disabled(unsigned long pages)
{
	struct ring ring;

	trace_self(&ring, trace_attr(), pages ?: 64);
	set_points(&ring, start_point, stop_point);
	for (int round = 0; round < 4; round++) {
		bool inside = round % 2 == 0;
		uint64_t head;

		ring_enable(&ring, false);
		head = ring_head(&ring);
		if (round >= 2)
			usleep(1000);
		(inside ? start_point : stop_point)();
		make_trace(10000);
		usleep(1000);
		expect(ring_head(&ring) == head);
		ring_enable(&ring, true);
		expect(is_tracing(&ring) == inside);
	}
	/* The event is freed while it stands by. */
	ring_enable(&ring, false);
	ring_close(&ring);
}

static void replaced_points(unsigned long pages)
{
	struct ring ring;
	char filter[600];

	trace_self(&ring, trace_attr(), pages ?: 64);
	set_points(&ring, start_point, stop_point);
	start_point();
	expect(is_tracing(&ring));

	set_points(&ring, stop_point, start_point);
	expect(!is_tracing(&ring));
	stop_point();
	expect(is_tracing(&ring));

	/* The same points, but with a time without any in between. */
	snprintf(filter, sizeof(filter), "filter 0/0x100000@%s", own_file());
	expect(!ioctl(ring.fd, PERF_EVENT_IOC_SET_FILTER, filter));
	set_points(&ring, stop_point, start_point);
	expect(!is_tracing(&ring));
}

/* This program runs from an overlay, and $LOWER is the file underneath. */
static void two_names(unsigned long pages)
{
	const char *names[] = { own_file(), getenv("LOWER") };
	struct ring ring;

	trace_self(&ring, trace_attr(), pages ?: 64);
	for (int i = 0; i < 2; i++) {
		expect(names[i]);
		set_points_in(&ring, names[i], start_point, stop_point);
		start_point();
		expect(is_tracing(&ring));
		stop_point();
		expect(!is_tracing(&ring));
	}
}

/* Gives an event of its own one filter after another, each for a new file. */
static void set_many_filters(unsigned long files)
{
	struct perf_event_attr attr = trace_attr();
	int fd = open_event(&attr, 0, -1);

	while (files--) {
		char filter[] = "filter 0/16@/dev/shm/aux-check-XXXXXX";
		char *path = strchr(filter, '@') + 1;
		int ret;

		expect(mkstemp(path) >= 0);
		ret = ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter);
		unlink(path);
		expect(!ret);
	}
}

/* Filters of another recording are set while perf core has this one's context locked. */
static void other_filters(unsigned long files)
{
	struct ring ring;
	int status;
	pid_t child;

	expect(pin(0, 0));
	trace_self(&ring, trace_attr(), 64);
	set_points(&ring, start_point, stop_point);
	child = fork();
	if (!child) {
		expect(pin(0, 1));
		set_many_filters(files ?: 200);
		_exit(0);
	}
	while (waitpid(child, &status, WNOHANG) != child)
		for (int i = 0; i < 100; i++)
			expect(!ioctl(ring.fd, PERF_EVENT_IOC_RESET, 0));
	expect(status == 0);

	/* Any change to the map makes the driver search it again. */
	expect(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	expect(!is_tracing(&ring));
	start_point();
	expect(is_tracing(&ring));
}

/* The program puts an anonymous copy in the place of its text, as one does for huge pages. */
static void copied_text(unsigned long pages)
{
	size_t size = etext - __executable_start;
	char *copy = mmap(NULL, size + getpagesize(), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ring ring;

	trace_self(&ring, trace_attr(), pages ?: 64);
	set_points(&ring, start_point, stop_point);

	size += -size % getpagesize();
	expect(copy != MAP_FAILED);
	memcpy(copy, __executable_start, size);
	__builtin___clear_cache(copy, copy + size);
	expect(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, __executable_start) !=
	       MAP_FAILED);

	expect(!is_tracing(&ring));
	start_point();
	expect(is_tracing(&ring));
}

/* With more copies of the points than comparators, everything is traced. */
static void many_copies(unsigned long copies)
{
	int fd = open("/proc/self/exe", O_RDONLY);
	struct ring ring;

	trace_self(&ring, trace_attr(), 64);
	set_points(&ring, start_point, stop_point);
	expect(!is_tracing(&ring));
	while (copies--)
		expect(mmap(NULL, file_offset(stop_point) + file_offset(start_point),
			    PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0) != MAP_FAILED);
	expect(is_tracing(&ring));
}

/* The trace unit must go on watching for the stop point while there is no room for trace. */
static void stop_point_in_gap(unsigned long pages)
{
	struct ring ring;

	trace_self(&ring, trace_attr(), pages ?: SMALL_RING);
	set_points(&ring, start_point, stop_point);
	expect(!is_tracing(&ring));
	start_point();
	expect(is_tracing(&ring));

	trace_until(&ring, ring.losing);
	stop_point();
	expect(!is_tracing(&ring));
	start_point();
	expect(is_tracing(&ring));
}

struct spinner {
	struct ring ring;
	bool spinning;
};

/* Passes a stop point, and from then on neither makes trace nor leaves its CPU. */
static void *spin(void *argument)
{
	struct sched_param realtime = { .sched_priority = 1 };
	struct spinner *spinner = argument;

	expect(pin(0, 1) && !sched_setscheduler(0, SCHED_FIFO, &realtime));
	trace_self(&spinner->ring, trace_attr(), 64);
	set_points(&spinner->ring, start_point, stop_point);
	for (;;) {
		start_point();
		make_trace(10000);
		stop_point();
		__atomic_store_n(&spinner->spinning, true, __ATOMIC_RELEASE);
		while (__atomic_load_n(&spinner->spinning, __ATOMIC_ACQUIRE))
			;
	}
	return NULL;
}

static void *map_code(void)
{
	void *code = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	expect(code != MAP_FAILED);
	return code;
}

/* An untraced thread swaps code. The other's trace must be in a record once the new code is there. */
static void lost_code(unsigned long rounds)
{
	static struct spinner spinner;
	void *code = map_code();
	pthread_t thread;
	uint64_t head = 0;

	expect(pin(0, 0) && !pthread_create(&thread, NULL, spin, &spinner));
	for (rounds = rounds ?: 10; rounds; rounds--) {
		while (!__atomic_load_n(&spinner.spinning, __ATOMIC_ACQUIRE))
			usleep(100);
		expect(!munmap(code, 1));
		code = map_code();
		expect(ring_head(&spinner.ring) > head + 1000);
		ring_drain(&spinner.ring);
		head = ring_head(&spinner.ring);
		__atomic_store_n(&spinner.spinning, false, __ATOMIC_RELEASE);
	}
	expect(!spinner.ring.tally.full && !spinner.ring.tally.faults);
}

/* perf_event_attr::aux_action, which older headers have no name for. */
enum aux_action {
	START_PAUSED = 1,
	PAUSE = 2,
	RESUME = 4,
};

static void set_action(struct perf_event_attr *attr, enum aux_action action)
{
	uint32_t bits = action;

	memcpy((char *)attr + offsetof(struct perf_event_attr, aux_sample_size) + 4, &bits, 4);
}

static void add_switch(struct ring *ring, struct perf_event_attr attr, enum aux_action action)
{
	attr.size = sizeof(attr);
	attr.sample_period = 1;
	set_action(&attr, action);
	expect(syscall(SYS_perf_event_open, &attr, 0, -1, ring->fd, 0) >= 0);
}

static struct perf_event_attr breakpoint(void (*function)(void))
{
	return (struct perf_event_attr){ .type = PERF_TYPE_BREAKPOINT,
					 .bp_type = HW_BREAKPOINT_X,
					 .bp_addr = (uintptr_t)function,
					 .bp_len = HW_BREAKPOINT_LEN_4,
					 .exclude_kernel = 1 };
}

/* Given the ID of trbe:trbe_wrap, whose pause arrives in the middle of the driver's handler. */
static void pause_and_resume(unsigned long wrap_tracepoint)
{
	struct perf_event_attr at_wrap = { .type = PERF_TYPE_TRACEPOINT,
					   .config = wrap_tracepoint };
	struct perf_event_attr attr = trace_attr();
	struct ring ring;
	int fd;

	set_action(&attr, START_PAUSED);
	fd = open_event(&attr, 0, -1);
	if (fd < 0 && errno == EINVAL)
		errx(STATUS_SKIP, "this kernel cannot pause trace");
	expect(ring_map(&ring, fd, 256, false));
	add_switch(&ring, breakpoint(start_point), RESUME);
	add_switch(&ring, breakpoint(stop_point), PAUSE);
	add_switch(&ring, at_wrap, PAUSE);
	ring_enable(&ring, true);

	expect(!is_tracing(&ring));
	start_point();
	expect(is_tracing(&ring));
	stop_point();
	expect(!is_tracing(&ring) && !ring.tally.wraps && !ring.tally.full);

	start_point();
	trace_until(&ring, ring.tally.wraps);
	expect(!is_tracing(&ring) && ring.tally.wraps == 1);
}

static int refusal(struct perf_event_attr attr, pid_t pid, int cpu)
{
	int fd = open_event(&attr, pid, cpu);

	if (fd < 0)
		return errno;
	close(fd);
	return 0;
}

static void bad_requests(unsigned long pages)
{
	struct perf_event_attr good = trace_attr(), attr;
	char filter[1024];
	struct ring ring;

	expect(refusal(good, 0, -1) == 0);
	attr = good, attr.config = 1;
	expect(refusal(attr, 0, -1) == EINVAL);
	attr = good, attr.config1 = 2;
	expect(refusal(attr, 0, -1) == EINVAL);
	attr = good, attr.config2 = 1ULL << 32;
	expect(refusal(attr, 0, -1) == EINVAL);
	attr = good, attr.exclude_host = 1;
	expect(refusal(attr, 0, -1) == EOPNOTSUPP);

	expect(!ring_map(&ring, open_event(&good, 0, -1), pages ?: 1, false) && errno == ENOMEM);
	snprintf(filter, sizeof(filter), "start 0x1000/0x10@%s", own_file());
	expect(ioctl(ring.fd, PERF_EVENT_IOC_SET_FILTER, filter) && errno == EOPNOTSUPP);
}

/* For a user without privilege, with perf_event_paranoid at 2. */
static void permissions(unsigned long other_users_process)
{
	struct perf_event_attr attr = trace_attr();

	expect(refusal(attr, 0, -1) == 0);
	expect(refusal(attr, (pid_t)other_users_process, -1) == EACCES);
	expect(refusal(attr, -1, 0) == EACCES);
	attr.exclude_kernel = 0;
	expect(refusal(attr, 0, -1) == EACCES);
}

/* A reader that breaks the rules harms nobody, and hears of the loss once it mends its ways. */
static void bad_reader(unsigned long pages)
{
	struct ring ring;
	uint64_t head;

	trace_self(&ring, trace_attr(), pages ?: 64);
	ring_enable(&ring, false);
	ring_drain(&ring);
	head = ring_head(&ring);
	ring.page->aux_tail = head + 12345;
	ring_enable(&ring, true);
	make_trace(100000);
	usleep(1000);
	expect(ring_head(&ring) == head);

	ring_drain(&ring);
	trace_until(&ring, ring.end > head);
	expect(ring.tally.full == 1);
	ring_unmap_aux(&ring);
	head = ring_head(&ring);
	make_trace(100000);
	usleep(1000);
	expect(ring_head(&ring) == head);
}

/* Unmapping the ring stops the event until it is next scheduled in, even if there is a new ring. */
static void new_ring(unsigned long pages)
{
	struct sched_param realtime = { .sched_priority = 1 };
	struct ring ring;
	uint64_t head;

	/* Being scheduled in while there is no ring would report the loss too. */
	expect(!sched_setscheduler(0, SCHED_FIFO, &realtime));
	trace_self(&ring, trace_attr(), pages ?: 64);
	ring_unmap_aux(&ring);
	ring_drain(&ring);
	head = ring_head(&ring);
	expect(ring_map_aux(&ring));
	make_trace(100000);
	usleep(1000);
	/* This ends the new record, which with large pages would take long to fill. */
	make_trace(1000);
	usleep(1000);
	trace_until(&ring, ring.end > head);
	expect(ring.tally.full == 1);
}

/* A CPU's own event ends with the CPU, and says so. A task's event goes on. */
static void hotplug(unsigned long cpu)
{
	struct perf_event_attr attr = trace_attr();
	struct ring ring;

	expect(ring_map(&ring, open_event(&attr, -1, (int)cpu), 64, false));
	ring_enable(&ring, true);
	set_online((int)cpu, false);
	set_online((int)cpu, true);
	ring_look(&ring);
	expect(ring.tally.faults + ring.tally.full == 1);
	ring_close(&ring);

	expect(ring_map(&ring, open_event(&attr, 0, (int)cpu), 64, false));
	ring_enable(&ring, true);
	for (int i = 0; i < 2; i++) {
		unsigned long wraps = ring.tally.wraps;

		expect(pin(0, (int)cpu));
		trace_until(&ring, ring.tally.wraps > wraps);
		set_online((int)cpu, false);
		set_online((int)cpu, true);
		ring_drain(&ring);
	}
	expect(!ring.tally.faults);
}

/* On a CPU that cannot trace. */
static void refused_cpu(unsigned long cpu)
{
	struct ring ring;

	expect(refusal(trace_attr(), -1, (int)cpu) == ENODEV);
	expect(pin(0, (int)cpu));
	trace_self(&ring, trace_attr(), SMALL_RING);
	make_trace(100000);
	usleep(1000);
	ring_look(&ring);
	expect(ring.tally.faults == 1 && !ring.end);

	expect(pin(0, 0));
	trace_until(&ring, ring.end);
}

/* A start point on a CPU that cannot trace passes unseen, and must not cost the section. */
static void unseen_point(unsigned long cpu)
{
	struct ring ring;

	expect(pin(0, 0));
	trace_self(&ring, trace_attr(), 64);
	set_points(&ring, start_point, stop_point);
	expect(!is_tracing(&ring));
	expect(pin(0, (int)cpu));
	start_point();
	expect(pin(0, 0));
	expect(is_tracing(&ring));
	stop_point();
	expect(!is_tracing(&ring));
}

/* However late the reader is, the watermark leaves a margin or reports the ring as full. */
static void late_reader(unsigned long pages)
{
	struct perf_event_attr attr = trace_attr();
	struct ring ring;

	attr.config1 = CONFIG1_WATERMARK;
	trace_self(&ring, attr, pages ?: 8);
	for (unsigned long episode = 1; episode <= 12; episode++) {
		trace_until(&ring, ring.tally.full == episode);
		/* Each time, the last window ends at another distance from the head. */
		ring_drain(&ring);
		trace_until(&ring, !ring.losing);
		make_trace(episode * 700);
		usleep(100);
	}
	expect(!ring.tally.wraps && !ring.tally.faults);
}

/* A ring that overwrites itself goes round and round without a wrap. */
static void snapshot_watermark(unsigned long pages)
{
	struct perf_event_attr attr = trace_attr();
	struct ring ring;

	attr.config1 = CONFIG1_WATERMARK;
	expect(ring_map(&ring, open_event(&attr, 0, -1), pages ?: SMALL_RING, true));
	ring_enable(&ring, true);
	trace_until(&ring, ring.end > 8 * ring.size);
	expect(!ring.tally.wraps && !ring.tally.full && !ring.tally.faults);
}

static void ignore(int signal)
{
	(void)signal;
}

/* Raises signals that are no reason to freeze, and then the one that is. Never returns. */
static void raise_signals(int last)
{
	siginfo_t info = { .si_signo = last, .si_code = POLL_IN };

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	ptrace(PTRACE_TRACEME, 0, 0, 0);
	signal(SIGBUS, ignore);
	raise(SIGSTOP);
	raise(SIGBUS);
	raise(SIGURG);
	syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), last, &info);
	_exit(1);
}

/* The signal freezes this process's own event too, but not one of another group. */
static void freeze(unsigned long signal)
{
	struct perf_event_attr attr = trace_attr();
	const int harmless[] = { SIGSTOP, SIGBUS, SIGURG };
	struct ring own, childs;
	pid_t child = fork();
	struct sched_param realtime = { .sched_priority = 1 };
	siginfo_t info;
	uint64_t head;
	int status;

	if (!child)
		raise_signals((int)signal);
	expect(waitpid(child, &status, 0) == child);
	expect(pin(0, 0) && pin(child, 1));
	attr.config1 = CONFIG1_WATERMARK | CONFIG1_FREEZE(SIGURG, 1);
	expect(ring_map(&childs, open_event(&attr, child, -1), 64, false));
	ring_enable(&childs, true);
	trace_self(&own, attr, 64);

	for (size_t i = 1; i < sizeof(harmless) / sizeof(harmless[0]); i++) {
		expect(!ptrace(PTRACE_CONT, child, 0, 0) && waitpid(child, &status, 0) == child);
		expect(WSTOPSIG(status) == harmless[i] && is_tracing(&own));
	}

	/* This thread keeps its CPU, so the freeze has to reach it as it runs. */
	expect(!sched_setscheduler(0, SCHED_FIFO, &realtime));
	expect(!ptrace(PTRACE_CONT, child, 0, 0));
	while (waitpid(child, &status, WNOHANG) != child)
		ring_drain(&own);
	expect(WSTOPSIG(status) == (int)signal);
	/* This returns once the child has left its CPU. */
	expect(!ptrace(PTRACE_GETSIGINFO, child, 0, &info));
	make_trace(20000);
	ring_drain(&own);
	head = ring_head(&own);
	make_trace(20000);
	ring_enable(&own, false);
	expect(ring_head(&own) == head);
	ring_enable(&own, true);
	expect(!is_tracing(&own) && !own.tally.wraps && !own.tally.faults);
	ring_close(&own);

	attr.config1 = CONFIG1_FREEZE(SIGURG, 2);
	trace_self(&own, attr, 64);
	expect(is_tracing(&own));
}

/* The CPU is offline, and may never have been otherwise. */
static void offline_cpu(unsigned long cpu)
{
	struct perf_event_attr attr = trace_attr();
	struct ring ring;

	set_online((int)cpu, false);
	attr.config = CONFIG_TIMESTAMP;
	attr.config1 = CONFIG1_WATERMARK;
	expect(ring_map(&ring, open_event(&attr, 0, (int)cpu), 64, false));
	ring_enable(&ring, true);
	set_online((int)cpu, true);
	expect(pin(0, (int)cpu));
	trace_until(&ring, ring.end);
	expect(!ring.tally.wraps && !ring.tally.full && !ring.tally.faults);
}

static const struct {
	const char *name;
	void (*run)(unsigned long argument);
} cases[] = {
	{ "full-ring", full_ring },
	{ "tail-in-page", tail_in_page },
	{ "outlive-wraps", outlive_wraps },
	{ "disabled-by-wrap", disabled_by_wrap },
	{ "stop-point-in-gap", stop_point_in_gap },
	{ "points-while-disabled", points_while_disabled },
	{ "replaced-points", replaced_points },
	{ "two-names", two_names },
	{ "other-filters", other_filters },
	{ "copied-text", copied_text },
	{ "many-copies", many_copies },
	{ "lost-code", lost_code },
	{ "pause-and-resume", pause_and_resume },
	{ "bad-requests", bad_requests },
	{ "permissions", permissions },
	{ "bad-reader", bad_reader },
	{ "new-ring", new_ring },
	{ "hotplug", hotplug },
	{ "refused-cpu", refused_cpu },
	{ "unseen-point", unseen_point },
	{ "late-reader", late_reader },
	{ "snapshot-watermark", snapshot_watermark },
	{ "freeze", freeze },
	{ "offline-cpu", offline_cpu },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		cases[i].run(argc > 2 ? strtoul(argv[2], NULL, 0) : 0);
		return 0;
	}
	errx(2, "usage: aux-check CASE [NUMBER]");
}
