// SPDX-License-Identifier: GPL-2.0
/* The state of a channel's events during a recording, and their replacement when a CPU returns. */
#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "userspace/aux-reader/events/events.h"

/* As kinds.c asks for them. */
struct counts {
	u64 value, time_enabled, id, lost;
};

static struct counts read_counts(const struct event *event)
{
	struct counts counts;

	return read(event->fd, &counts, sizeof(counts)) == sizeof(counts) ? counts :
									    (struct counts){ 0 };
}

uint64_t channel_lost_records(const struct channel *channel)
{
	struct event *event;
	uint64_t total = channel->lost_before;

	for_each_item(event, channel->events)
		total += read_counts(event).lost;
	return total;
}

bool channel_is_alive(const struct channel *channel)
{
	const struct event *event;

	for_each_item(event, channel->events) {
		u64 before = event->kind == KIND_SIDEBAND ? read_counts(event).time_enabled : 0;

		if (before && read_counts(event).time_enabled > before)
			return true;
	}
	return false;
}

/*
 * Only the event that mapped a ring may add the AUX area, so a trace event cannot use a stand-in's.
 * That one stays mapped for a drainer that is reading it. Both are empty, and look the same.
 */
static int replace_ring(const struct events *events, struct channel *channel, int fd)
{
	struct ring ring = { 0 };
	int ret = channel->ring.control->data_head ?
			  -EBUSY :
			  ring_map(&ring, fd, events->data_size, events->ring_size,
				   events->aux_snapshots);

	if (ret) {
		ring_unmap(&ring);
		return ret;
	}
	channel->unused_ring = channel->ring;
	channel->ring.data = ring.data;
	channel->ring.aux = ring.aux;
	store_release(&channel->ring.control, ring.control);
	return 0;
}

/* The new event takes over the old one's descriptor, which a drainer may be polling. */
static int replace_event(struct events *events, struct channel *channel, struct event *event)
{
	int fd = events_open_kind(events, event->kind, -1, channel->cpu), ret;
	u64 id = 0;

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_ID, &id))
		ret = -errno;
	else if (event->kind == KIND_TRACE && !channel->ring.aux.size)
		ret = replace_ring(events, channel, fd);
	else
		ret = channel_share_ring(channel, fd);
	if (!ret) {
		g_hash_table_insert(events->first_ids, GSIZE_TO_POINTER(id),
				    GSIZE_TO_POINTER(event->id));
		channel->lost_before += read_counts(event).lost;
		dup3(fd, event->fd, O_CLOEXEC);
	}
	close_fd(&fd);
	return ret;
}

bool channel_reopen(struct events *events, struct channel *channel)
{
	struct event *event;
	bool sighted = true;

	for_each_item(event, channel->events) {
		int ret = replace_event(events, channel, event);

		if (event->kind == KIND_SIDEBAND)
			sighted = !ret || ret == -ENODEV;
	}
	return sighted;
}
