// SPDX-License-Identifier: GPL-2.0
#include "decode/input/switches.h"

#include "decode/base/thread_key.h"

void add_switch(struct recording *recording, int tid, u64 time, enum thread_state state)
{
	struct thread_switch item = { time, state };
	GArray *switches;

	if (is_per_cpu_thread(tid))
		return;
	if (!recording->switches)
		recording->switches =
			g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
	switches = g_hash_table_lookup(recording->switches, GINT_TO_POINTER(tid));
	if (!switches) {
		switches = g_array_new(FALSE, FALSE, sizeof(item));
		g_hash_table_insert(recording->switches, GINT_TO_POINTER(tid), switches);
	}
	g_array_append_val(switches, item);
}

static int compare_switches(const void *left, const void *right)
{
	const struct thread_switch *a = left, *b = right;

	return compare(a->time, b->time);
}

/* The records of a thread that moves come from the rings of several CPUs, and so out of order. */
const GArray *switches_of(struct recording *recording, int tid)
{
	GArray *switches = recording->switches ?
				   g_hash_table_lookup(recording->switches, GINT_TO_POINTER(tid)) :
				   NULL;

	if (switches)
		g_array_sort(switches, compare_switches);
	return switches;
}
