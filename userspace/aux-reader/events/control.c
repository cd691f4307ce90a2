// SPDX-License-Identifier: GPL-2.0
/* Turns tracing on and off, and leaves marks that say when. */
#include <sys/ioctl.h>

#include "userspace/aux-reader/events/events.h"

/* Longer than it takes a fork to inherit an event. */
#define INHERIT_US 100

static void control(const struct channel *channel, unsigned long request)
{
	struct event *event;

	for_each_item(event, channel->events)
		if (event->kind != KIND_SIDEBAND)
			ioctl(event->fd, request, 0);
}

static void control_all(const struct events *events, unsigned long request)
{
	for (unsigned int i = 0; i < events->nr_channels; i++)
		control(&events->channels[i], request);
}

static void leave_mark(struct events *events, enum mark_kind type, int cpu, int pid)
{
	struct mark_body mark = {
		.type = type, .time = events_now(events), .cpu = cpu, .pid = pid
	};

	g_mutex_lock(&events->marks_lock);
	append_mark(events->marks, mark);
	g_mutex_unlock(&events->marks_lock);
}

void events_mark(struct events *events, enum mark_kind type, int pid)
{
	leave_mark(events, type, TRBE_NO_ID, pid);
}

void events_mark_untraced(struct events *events, int cpu, int pid)
{
	leave_mark(events, MARK_UNTRACED, cpu, pid);
}

void events_take_marks(struct events *events, GByteArray *batch)
{
	g_mutex_lock(&events->marks_lock);
	g_byte_array_append(batch, events->marks->data, events->marks->len);
	g_byte_array_set_size(events->marks, 0);
	g_mutex_unlock(&events->marks_lock);
}

void channel_enable(struct events *events, struct channel *channel)
{
	g_mutex_lock(&events->lock);
	if (!events->frozen)
		control(channel, PERF_EVENT_IOC_ENABLE);
	g_mutex_unlock(&events->lock);
}

/*
 * A descendant's fork reads the state of the event that it inherits before it waits for the lock
 * that enabling holds. Its child's event then stays off, so we go round a second time.
 */
void events_enable(struct events *events)
{
	for (unsigned int i = 0; events->kinds->attr.inherit && i < events->nr_channels; i++)
		channel_enable(events, &events->channels[i]);
	if (events->kinds->attr.inherit)
		g_usleep(INHERIT_US);

	g_mutex_lock(&events->lock);
	if (!events->frozen) {
		control_all(events, PERF_EVENT_IOC_ENABLE);
		events_mark(events, MARK_ON, TRBE_NO_ID);
	}
	g_mutex_unlock(&events->lock);
}

void events_disable(struct events *events)
{
	events_mark(events, MARK_OFF, TRBE_NO_ID);
	control_all(events, PERF_EVENT_IOC_DISABLE);
}

void events_freeze(struct events *events)
{
	g_mutex_lock(&events->lock);
	events->frozen = true;
	g_mutex_unlock(&events->lock);
	events_disable(events);
}
