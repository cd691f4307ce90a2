// SPDX-License-Identifier: GPL-2.0
/*
 * The events of a task are there already on every CPU that is plugged in, and only the trace unit
 * is still to be described. Those of a whole CPU can be opened only once it is online. By then a
 * process may have mapped code there, which the other CPUs' trace then runs.
 */
#include "userspace/aux-reader/session/late_cpus.h"

#include "userspace/aux-reader/events/hotplug.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/synthesize/code.h"
#include "userspace/aux-reader/synthesize/events.h"

/* A CPU runs tasks for a moment before its uevent is sent. */
#define UEVENT_DELAY_NS 50000000

/* A side-band event that has taken another's place. */
struct successor {
	int cpu, fd;
	u64 id, former_id;
};

struct late_cpus {
	const struct events *events;
	bool whole_cpus;
	GArray *chosen; /* the CPUs that the user listed, or NULL */
	int hotplug;	/* or -1 */
	u64 heard;	/* when that last had nothing to say */
	bool blind;	/* some CPU will never have a side band */
	GArray *successors;
	GHashTable *described; /* the CPUs that were offline at first, and have written trace */
	GByteArray *units;
};

static void clear_successor(void *successor)
{
	close_fd(&((struct successor *)successor)->fd);
}

struct late_cpus *late_cpus_new(const struct events *events, const char *cpus,
				struct trbe_error *err)
{
	int hotplug = hotplug_open();
	struct late_cpus *late;

	if (hotplug < 0 && cpus) {
		set_error(
			err, hotplug,
			"cannot watch for CPUs that come online: %s; allow netlink sockets, or trace a process",
			g_strerror(-hotplug));
		return NULL;
	}
	late = g_new(struct late_cpus, 1);
	*late = (struct late_cpus){
		.events = events,
		.whole_cpus = cpus,
		.chosen = cpus ? cpu_list_parse(cpus) : NULL,
		.hotplug = hotplug,
		.successors = g_array_new(FALSE, FALSE, sizeof(struct successor)),
		.described = g_hash_table_new(NULL, NULL),
		.units = g_byte_array_new(),
	};
	g_array_set_clear_func(late->successors, clear_successor);
	return late;
}

void late_cpus_free(struct late_cpus *late)
{
	g_byte_array_unref(late->units);
	g_hash_table_unref(late->described);
	g_array_unref(late->successors);
	close_fd(&late->hotplug);
	g_clear_pointer(&late->chosen, g_array_unref);
	g_free(late);
}

void late_cpus_see(struct late_cpus *late, const struct perf_record *record)
{
	const struct successor *successor;

	if (record->type == PERF_RECORD_AUX && cpu_list_has(late->events->offline, record->cpu) &&
	    g_hash_table_add(late->described, GINT_TO_POINTER(record->cpu)))
		synthesize_late_unit(late->units, late->events, record->cpu);

	/* perf refuses a record whose event is not in the file's header. The ID comes last. */
	for_each_item(successor, late->successors)
		if (record->id == successor->id)
			memcpy((u8 *)record->body + record->size - sizeof(u64),
			       &successor->former_id, sizeof(u64));
}

/* Returns false if the CPU is online, and has no side band. */
static bool reopen(struct late_cpus *late, int cpu)
{
	struct successor new = { .cpu = cpu }, *old;

	for_each_item(old, late->successors)
		if (old->cpu == cpu)
			close_fd(&old->fd);
	new.fd = events_reopen_sideband(late->events, cpu, &new.id, &new.former_id);
	if (new.fd < 0)
		return errno == ENODEV;
	g_array_append_val(late->successors, new);
	return true;
}

static u64 now(const struct late_cpus *late)
{
	return perf_time(late->events->channels->ring.control);
}

static void describe_again(const struct late_cpus *late, GByteArray *batch)
{
	const struct channel *channel = late->events->channels;
	g_autoptr(GArray) pids = proc_processes();
	struct record_id id = {
		.pid = -1,
		.tid = -1,
		.cpu = channel->cpu,
		.id = g_array_index(channel->events, struct event, KIND_SIDEBAND).id,
	};
	const int *pid;

	for_each_item(pid, pids) {
		id.time = now(late);
		if (id.time)
			describe_process(batch, *pid, &id);
	}
}

static void mark(const struct late_cpus *late, GByteArray *batch, enum mark_kind kind, int cpu)
{
	u64 time = late->heard - MIN(late->heard, UEVENT_DELAY_NS);

	append_mark(batch, (struct mark_body){
				   .type = kind, .time = time, .cpu = cpu, .pid = TRBE_NO_ID });
}

static bool is_plugged_in(const struct events *events, int cpu)
{
	return cpu_list_has(events->online, cpu) || cpu_list_has(events->offline, cpu);
}

void late_cpus_add(struct late_cpus *late, GByteArray *batch)
{
	u64 time = now(late);
	unsigned int reopened = 0;
	int cpu;

	g_byte_array_append(batch, late->units->data, late->units->len);
	g_byte_array_set_size(late->units, 0);

	while (late->hotplug >= 0 && hotplug_next(late->hotplug, &cpu)) {
		bool known = is_plugged_in(late->events, cpu);

		if (!late->whole_cpus && (known || cpu < 0 || late->events->channels->cpu < 0))
			continue;
		if (!late->chosen || cpu < 0 || cpu_list_has(late->chosen, cpu))
			mark(late, batch, MARK_UNTRACED, cpu);
		mark(late, batch, MARK_BLIND, cpu);
		late->blind |= !known || !reopen(late, cpu);
		reopened++;
	}
	for (unsigned int i = 0; i < reopened && !late->blind; i++)
		append_mark(batch, (struct mark_body){ .type = MARK_SIGHTED,
						       .time = now(late),
						       .cpu = TRBE_NO_ID,
						       .pid = TRBE_NO_ID });
	if (reopened && !late->blind)
		describe_again(late, batch);
	late->heard = time;
}
