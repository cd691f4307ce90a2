// SPDX-License-Identifier: GPL-2.0
/*
 * The events of a task are there already on every CPU that is plugged in. Those of a whole CPU can
 * be opened only once it is online. By then it has run for a moment, and a process may have mapped
 * code there, which the other CPUs' trace then runs.
 */
#include "userspace/aux-reader/drain/late_cpus.h"

#include "userspace/aux-reader/events/hotplug.h"
#include "userspace/aux-reader/host.h"

/* A resume from suspend brings the CPUs back with no uevent. They are checked this often. */
#define CHECK_PERIOD_NS 1000000000

int late_cpus_init(struct late_cpus *late, bool whole_cpus, struct trbe_error *err)
{
	*late = (struct late_cpus){ .hotplug = hotplug_open() };
	if (late->hotplug >= 0 || !whole_cpus)
		return 0;
	return set_error(
		err, late->hotplug,
		"cannot watch for CPUs that come online: %s; allow netlink sockets, or trace a process",
		g_strerror(-late->hotplug));
}

void late_cpus_clear(struct late_cpus *late)
{
	close_fd(&late->hotplug);
}

static void mark(GByteArray *batch, enum mark_kind kind, u64 time, int cpu)
{
	append_mark(batch, (struct mark_body){
				   .type = kind, .time = time, .cpu = cpu, .pid = TRBE_NO_ID });
}

static struct channel *channel_of(const struct events *events, int cpu)
{
	for (unsigned int i = 0; i < events->nr_channels; i++)
		if (events->channels[i].cpu == cpu)
			return &events->channels[i];
	return NULL;
}

/* @cpu is -1 if it is not known. It has had no events @since some time. */
static void welcome(struct late_cpus *late, struct events *events, int cpu, u64 since,
		    enum tracing tracing, GByteArray *batch)
{
	struct channel *channel = cpu < 0 ? NULL : channel_of(events, cpu);

	if (events->tid > 0 && (channel || cpu < 0 || events->channels->cpu < 0))
		return;
	if (!channel || channel->traced)
		mark(batch, MARK_UNTRACED, since, cpu);
	mark(batch, MARK_BLIND, since, cpu);
	late->blind |= !channel || !channel_reopen(events, channel);
	if (channel && tracing == TRACING_ON)
		channel_enable(events, channel);
	if (!late->blind)
		mark(batch, MARK_SIGHTED, events_now(events), cpu);
}

static void check_all(struct late_cpus *late, struct events *events, enum tracing tracing,
		      GByteArray *batch)
{
	g_autoptr(GArray) online = host_cpus("online");

	for (unsigned int i = 0; online && i < events->nr_channels; i++) {
		const struct channel *channel = &events->channels[i];

		if (cpu_list_has(online, channel->cpu) && !channel_is_alive(channel))
			welcome(late, events, channel->cpu, late->checked, tracing, batch);
	}
}

void late_cpus_update(struct late_cpus *late, struct events *events, enum tracing tracing,
		      GByteArray *batch)
{
	u64 time = events_now(events);
	int cpu;

	while (late->hotplug >= 0 && hotplug_next(late->hotplug, &cpu))
		welcome(late, events, cpu, late->heard - MIN(late->heard, UEVENT_DELAY_NS), tracing,
			batch);
	late->heard = time;
	if (events->tid < 0 &&
	    (tracing == TRACING_OVER || time - late->checked >= CHECK_PERIOD_NS)) {
		check_all(late, events, tracing, batch);
		late->checked = time;
	}
}
