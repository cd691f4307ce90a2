// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/drain/collector.h"

#include "userspace/aux-reader/drain/cpu_drainer.h"
#include "userspace/aux-reader/drain/drain.h"
#include "userspace/aux-reader/drain/sink_pace.h"
#include "userspace/aux-reader/drain/withheld.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

/*
 * How much may wait in memory. Beyond it trace is lost, or in a lossless recording the program
 * waits.
 */
#define BACKLOG		 (256 * MIB)
#define LOSSLESS_BACKLOG (32 * MIB)

#define MAX_BATCH_SIZE (8 * MIB)

/* A short stretch on a CPU leaves about four times as many bytes of records as of trace. */
#define MIN_WITHHELD (256 * KIB)

/* How long to sleep if no ring wakes us: briefly after a truncation, then longer each time. */
#define MIN_SLEEP_US 2000
#define MAX_SLEEP_US 250000

/* A decoder takes trace once two more rounds have ended. */
#define ROUNDS_TO_RELEASE 2

/* A 32-bit program may have no vDSO to show that it has been loaded. */
#define MAX_EXEC_US 2000000

/* A record this long may hold only a sync, and the page fault on the program's first instruction. */
#define IDLE_RECORD_SIZE 96

/* The rings are not saved while the disk is far behind, and nobody waits for that. */
#define MAX_SAVE_US  2000000
#define SAVE_POLL_US 200

#define NO_ENDING (-1)

enum {
	POLL_WAKE,
	POLL_PROCESS,
	POLL_HOTPLUG,
	POLL_RINGS
};

struct collector {
	struct events *events;
	struct collector_plan plan;
	struct cpu_drainers *drainers; /* or NULL */
	pthread_t thread;
	bool running;
	int wake_fd;

	/* Shared with other threads. */
	bool going;
	bool snapshot_wanted;
	unsigned int saves_wanted, saves_done;
	int ending;
	size_t backlog; /* bytes in @queue */
	size_t max_backlog;
	GAsyncQueue *queue;

	struct drain *drains;
	struct pollfd *fds;
	GByteArray *batch;
	GByteArray *round; /* the records of this one, on their way into @withheld */
	struct withheld withheld;
	unsigned int rounds_owed;
	s64 sleep_us;
	bool window_open;
	s64 window_change; /* when it next opens or closes */
	s64 exec_deadline; /* 0 unless the first window waits for an exec */
	bool loaded;	   /* that was over at the last look */
	struct sink_pace pace;
	struct trbe_record_summary summary;
};

static void hand_over(struct collector *c)
{
	if (!c->batch->len)
		return;
	__atomic_add_fetch(&c->backlog, c->batch->len, __ATOMIC_SEQ_CST);
	g_async_queue_push(c->queue, c->batch);
	c->batch = g_byte_array_new();
}

static bool is_backlogged(struct collector *c)
{
	return __atomic_load_n(&c->backlog, __ATOMIC_SEQ_CST) > c->max_backlog;
}

static void drain_side_band(struct collector *c, bool trace)
{
	bool withhold = c->plan.long_wait && !trace;
	GByteArray *records = withhold ? g_byte_array_set_size(c->round, 0) : c->batch;

	if (!withhold)
		withheld_release(&c->withheld, c->batch);
	events_take_marks(c->events, records);
	for (unsigned int i = 0; i < c->events->nr_channels; i++)
		drain_records(&c->drains[i], records);
	if (withhold) {
		withheld_add(&c->withheld, records);
		g_byte_array_append(c->batch, records->data, records->len);
	}
}

/*
 * One round: every ring's records, and then with @trace every ring's trace. In that order, a file
 * that is cut short still says what code the trace in it ran.
 */
static void drain_all(struct collector *c, bool trace)
{
	if (c->drainers)
		cpu_drainers_sync(c->drainers);
	drain_side_band(c, trace);
	for (unsigned int i = 0; trace && i < c->events->nr_channels; i++) {
		drain_trace(&c->drains[i], c->batch);
		if (c->batch->len)
			c->rounds_owed = 1 + ROUNDS_TO_RELEASE;
		if (c->batch->len > MAX_BATCH_SIZE)
			hand_over(c);
	}
	if (c->drainers)
		cpu_drainers_release(c->drainers);
	/*
	 * Between AUX snapshots the AUX records have no trace yet. No round ends then, or a stream
	 * would report that trace as missing.
	 */
	if (c->rounds_owed && trace) {
		c->rounds_owed--;
		append_clock_pair(c->batch);
		append_record(c->batch, RECORD_FINISHED_ROUND, 0, NULL, 0, NULL, NULL);
	}
}

/*
 * perf core disables an event after a TRUNCATED record, unless the driver takes that back. It does
 * so some time later, perhaps after we have enabled the event, and then nothing wakes us. So do it
 * in every round, which costs little if the event is on, and come back soon after such a record.
 */
static void reenable_events(struct collector *c)
{
	c->sleep_us = MIN(4 * c->sleep_us, MAX_SLEEP_US);
	for (unsigned int i = 0; i < c->events->nr_channels; i++) {
		struct drain *drain = &c->drains[i];

		if (drain->traced && c->window_open && !c->plan.passive)
			channel_enable(c->events, &c->events->channels[i]);
		if (drain->truncated)
			c->sleep_us = MIN_SLEEP_US;
		drain->truncated = false;
	}
}

/*
 * An event that waits for an exec must not be enabled before it. Any record shows that it happened.
 */
static bool has_begun(const struct collector *c)
{
	for (unsigned int i = 0; i < c->events->nr_channels; i++)
		if (c->drains[i].last.id)
			return true;
	return !c->events->kinds[KIND_TRACE].attr.enable_on_exec;
}

static bool is_loaded(const struct collector *c)
{
	for (unsigned int i = 0; i < c->events->nr_channels; i++)
		if (c->drains[i].loaded)
			return true;
	return false;
}

static bool has_trace(const struct collector *c)
{
	for (unsigned int i = 0; i < c->events->nr_channels; i++)
		if (c->drains[i].longest > IDLE_RECORD_SIZE)
			return true;
	return false;
}

/*
 * An exec can take longer than a window. So the first one ends only if the program has been loaded
 * and has run. A record of its trace is sure to be there only when tracing has been turned off.
 */
static bool close_first_window(struct collector *c, s64 now)
{
	if (!has_begun(c))
		c->exec_deadline = now + MAX_EXEC_US;
	if (now >= c->exec_deadline)
		return true;
	if (!c->loaded) {
		c->loaded = is_loaded(c);
		return false;
	}
	events_disable(c->events);
	drain_all(c, false);
	if (!has_trace(c))
		events_enable(c->events);
	return has_trace(c);
}

static void follow_duty_cycle(struct collector *c)
{
	s64 now = g_get_monotonic_time();

	if (!c->plan.off_us || now < c->window_change)
		return;
	if (!c->exec_deadline || close_first_window(c, now)) {
		c->exec_deadline = 0;
		c->window_open = !c->window_open;
		if (c->window_open)
			events_enable(c->events);
		else
			events_disable(c->events);
	}
	c->window_change =
		g_get_monotonic_time() + (c->window_open ? c->plan.on_us : c->plan.off_us);
}

static bool needs_flushes(const struct collector *c)
{
	if (c->events->aux_snapshots || c->plan.passive || !c->window_open)
		return false;
	for (unsigned int i = 0; i < c->events->nr_channels; i++)
		if (c->drains[i].running)
			return true;
	return false;
}

static void flush_sink(struct collector *c)
{
	bool forced = c->summary.trace_bytes == c->pace.bytes && needs_flushes(c);
	s64 now = g_get_monotonic_time();

	if (forced) {
		if (now < sink_pace_deadline(&c->pace))
			return;
		events_mark_untraced(c->events, TRBE_NO_ID, c->events->tid);
		events_disable(c->events);
		events_enable(c->events);
		drain_all(c, true);
	}
	sink_pace_update(&c->pace, now, c->summary.trace_bytes, forced);
}

static void pause_tracing(void *events)
{
	events_disable(events);
}

static void take_aux_snapshot(struct collector *c, bool inspect)
{
	drain_all(c, false);
	c->summary.snapshots++;
	if (!has_begun(c))
		return;
	if (inspect && c->plan.inspect)
		c->plan.inspect(c->plan.context, pause_tracing, c->events);
	else
		events_disable(c->events);
	drain_all(c, true);
	if (c->window_open)
		events_enable(c->events);
}

static void take_aux_snapshots(struct collector *c)
{
	unsigned int saves = load_acquire(&c->saves_wanted);

	if (saves != c->saves_done) {
		take_aux_snapshot(c, false);
		store_release(&c->saves_done, saves);
	}
	if (__atomic_exchange_n(&c->snapshot_wanted, false, __ATOMIC_ACQUIRE))
		take_aux_snapshot(c, true);
}

static void wait_for_work(struct collector *c, bool watch_rings)
{
	unsigned int rings = watch_rings && !c->drainers ? c->events->nr_channels : 0;
	s64 us = c->sleep_us;
	struct timespec timeout;

	if (c->plan.off_us)
		us = MIN(us, MAX(c->window_change - g_get_monotonic_time(), 0));
	if (watch_rings && c->events->shared_sink)
		us = MIN(us, MAX(sink_pace_deadline(&c->pace) - g_get_monotonic_time(), 0));
	timeout = (struct timespec){ us / G_USEC_PER_SEC, us % G_USEC_PER_SEC * 1000 };
	c->fds[POLL_HOTPLUG] =
		(struct pollfd){ .fd = watch_rings ? c->plan.late->hotplug : -1, .events = POLLIN };
	for (unsigned int i = 0; i < rings; i++)
		channel_poll(&c->events->channels[i], &c->fds[POLL_RINGS + i]);
	if (ppoll(c->fds, POLL_RINGS + rings, &timeout, NULL) <= 0)
		return;
	if (c->fds[POLL_WAKE].revents)
		eventfd_clear(c->wake_fd);
	if (c->fds[POLL_PROCESS].revents)
		collector_end(c, TRBE_ENDING_EXITED);
}

static void finish(struct collector *c)
{
	enum trbe_ending ending = load_acquire(&c->ending);

	if (ending == TRBE_ENDING_STOPPED && c->plan.inspect && load_acquire(&c->going))
		c->plan.inspect(c->plan.context, pause_tracing, c->events);
	events_freeze(c->events);
	late_cpus_update(c->plan.late, c->events, TRACING_OVER, c->batch);
	events_mark(c->events, MARK_FINISHED,
		    ending == TRBE_ENDING_EXITED ? c->events->tid : TRBE_NO_ID);
	/* The first round makes room in the drainers' copies for all that is left. */
	drain_all(c, true);
	drain_all(c, true);
	for (unsigned int i = 0; i < c->events->nr_channels; i++)
		drain_settle(&c->drains[i], channel_lost_records(&c->events->channels[i]),
			     c->batch);
	g_clear_pointer(&c->drainers, cpu_drainers_free);
	c->summary.snapshots += c->events->aux_snapshots;
	c->summary.ending = ending;
	hand_over(c);
	g_async_queue_push(c->queue, g_byte_array_new());
}

static void *run(void *collector)
{
	struct collector *c = collector;

	while (!load_acquire(&c->going) && load_acquire(&c->ending) == NO_ENDING)
		wait_for_work(c, false);
	c->pace = sink_pace_start(c->events->ring_size, g_get_monotonic_time());
	c->window_change = g_get_monotonic_time() + c->plan.on_us;
	if (c->events->kinds[KIND_TRACE].attr.enable_on_exec)
		c->exec_deadline = c->window_change + MAX_EXEC_US;

	while (load_acquire(&c->ending) == NO_ENDING) {
		bool keeping_up = !is_backlogged(c);

		if (keeping_up) {
			late_cpus_update(c->plan.late, c->events,
					 c->window_open ? TRACING_ON : TRACING_OFF, c->batch);
			take_aux_snapshots(c);
			drain_all(c, !c->events->aux_snapshots);
			if (c->events->shared_sink)
				flush_sink(c);
			reenable_events(c);
			hand_over(c);
		}
		follow_duty_cycle(c);
		wait_for_work(c, keeping_up);
	}
	finish(c);
	return NULL;
}

static void set_up_drains(struct collector *c)
{
	struct events *events = c->events;
	size_t rings_size = events->nr_channels * events->ring_size;
	size_t backlog = c->drainers ? LOSSLESS_BACKLOG : BACKLOG;

	c->max_backlog = c->plan.passive ? SIZE_MAX : MAX(backlog, 2 * rings_size);
	c->withheld.limit = MAX(MIN_WITHHELD, 4 * rings_size);
	c->fds[POLL_WAKE] = (struct pollfd){ .fd = c->wake_fd, .events = POLLIN };
	c->fds[POLL_PROCESS] = (struct pollfd){ .fd = c->plan.pidfd, .events = POLLIN };
	for (unsigned int i = 0; i < events->nr_channels; i++)
		c->drains[i] = (struct drain){
			.ring = c->drainers ? cpu_drainers_ring(c->drainers, i) :
					      &events->channels[i].ring,
			.label = { .index = i, .tid = events->tid, .cpu = events->channels[i].cpu },
			.summary = &c->summary,
			.vague_losses = !driver_is_ours(),
			.first_ids = events->first_ids,
		};
}

static int start(struct collector *c)
{
	int ret;

	if (c->wake_fd < 0)
		return -errno;
	if (c->events->priority) {
		c->drainers = cpu_drainers_start(c->events, c->wake_fd);
		if (!c->drainers)
			return -errno;
	}
	set_up_drains(c);
	/*
	 * Its priority is below the drainers' but above the program's, so they seldom have to stop
	 * that.
	 */
	ret = thread_start(&c->thread, run, c, c->drainers ? 1 : 0);
	c->running = !ret;
	return ret;
}

struct collector *collector_new(struct events *events, const struct collector_plan *plan,
				struct trbe_error *err)
{
	struct collector *c = g_new(struct collector, 1);
	int ret;

	*c = (struct collector){
		.events = events,
		.plan = *plan,
		.ending = NO_ENDING,
		.queue = g_async_queue_new_full((GDestroyNotify)g_byte_array_unref),
		.drains = g_new0(struct drain, events->nr_channels),
		.fds = g_new0(struct pollfd, POLL_RINGS + events->nr_channels),
		.batch = g_byte_array_new(),
		.round = g_byte_array_new(),
		.sleep_us = MAX_SLEEP_US,
		.window_open = true,
		.window_change = INT64_MAX,
	};
	c->wake_fd = eventfd_open();
	ret = start(c);
	if (ret) {
		set_error(err, ret, "cannot start the threads that drain the rings: %s",
			  g_strerror(-ret));
		g_clear_pointer(&c, collector_free);
	}
	return c;
}

void collector_go(struct collector *collector)
{
	struct events *events = collector->events;

	if (events->kinds[KIND_TRACE].attr.enable_on_exec)
		events_mark(events, MARK_ON, TRBE_NO_ID);
	else if (!collector->plan.passive)
		events_enable(events);
	store_release(&collector->going, true);
	eventfd_signal(collector->wake_fd);
}

void collector_end(struct collector *collector, enum trbe_ending why)
{
	int none = NO_ENDING;

	__atomic_compare_exchange_n(&collector->ending, &none, why, false, __ATOMIC_RELEASE,
				    __ATOMIC_RELAXED);
	eventfd_signal(collector->wake_fd);
}

void collector_snapshot(struct collector *collector)
{
	store_release(&collector->snapshot_wanted, collector->events->aux_snapshots);
	eventfd_signal(collector->wake_fd);
}

void collector_save(struct collector *collector)
{
	unsigned int wanted = __atomic_add_fetch(&collector->saves_wanted, 1, __ATOMIC_RELEASE);
	s64 deadline = g_get_monotonic_time() + MAX_SAVE_US;

	eventfd_signal(collector->wake_fd);
	while ((int)(load_acquire(&collector->saves_done) - wanted) < 0 &&
	       load_acquire(&collector->ending) == NO_ENDING && g_get_monotonic_time() < deadline)
		g_usleep(SAVE_POLL_US);
}

GByteArray *collector_take(struct collector *collector, bool wait)
{
	GByteArray *batch = wait ? g_async_queue_pop(collector->queue) :
				   g_async_queue_try_pop(collector->queue);

	if (batch && __atomic_fetch_sub(&collector->backlog, batch->len, __ATOMIC_SEQ_CST) >
			     collector->max_backlog)
		eventfd_signal(collector->wake_fd);
	return batch;
}

const struct trbe_record_summary *collector_summary(const struct collector *collector)
{
	return &collector->summary;
}

void collector_free(struct collector *collector)
{
	if (!collector)
		return;
	if (collector->running) {
		collector_end(collector, TRBE_ENDING_STOPPED);
		pthread_join(collector->thread, NULL);
	}
	cpu_drainers_free(collector->drainers);
	for (unsigned int i = 0; i < collector->events->nr_channels; i++)
		drain_clear(&collector->drains[i]);
	close_fd(&collector->wake_fd);
	withheld_clear(&collector->withheld);
	g_byte_array_unref(collector->round);
	g_byte_array_unref(collector->batch);
	g_async_queue_unref(collector->queue);
	g_free(collector->fds);
	g_free(collector->drains);
	g_free(collector);
}
