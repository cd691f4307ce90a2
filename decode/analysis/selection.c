// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/selection.h"

#include "decode/base/function_name.h"

static GHashTable *set_of(const struct trbe_ids *list)
{
	GHashTable *set = list->count ? g_hash_table_new(NULL, NULL) : NULL;

	for (size_t i = 0; i < list->count; i++)
		g_hash_table_add(set, GINT_TO_POINTER(list->ids[i]));
	return set;
}

static void add_period(struct selection *selection, struct trbe_period period)
{
	period.until = period.until ?: UINT64_MAX;
	g_array_append_val(selection->periods, period);
	selection->from = MIN(selection->from, period.from);
	selection->until = MAX(selection->until, period.until);
}

int selection_init(struct selection *selection, const struct trbe_capture *capture,
		   const struct trbe_events_opts *given, struct trbe_error *err)
{
	struct trbe_events_opts opts;
	int ret = copy_opts(&opts, sizeof(opts), given, err);

	if (ret)
		return ret;
	if ((opts.from || opts.until) && opts.nr_periods)
		return set_error(err, -EINVAL,
				 "select by .from and .until or by .periods, not both");
	if ((opts.from || opts.until || opts.nr_periods) && !capture->stream &&
	    !capture->recording->timed)
		return set_error(
			err, -EINVAL,
			"%s: there are no times in it to select by; record with 'trbe record', or with perf without --per-thread",
			capture->recording->name);
	if (opts.last && capture->stream)
		return set_error(err, -EINVAL,
				 "%s: a stream is read only once, so its end cannot be selected",
				 capture->recording->name);

	*selection = (struct selection){
		.pids = set_of(&opts.pids),
		.tids = set_of(&opts.tids),
		.cpus = set_of(&opts.cpus),
		.periods = g_array_new(FALSE, FALSE, sizeof(struct trbe_period)),
		.from = UINT64_MAX,
		.last = opts.last,
		.bridge = opts.bridge,
		.inlined = opts.flags & TRBE_INLINED,
		.names = g_ptr_array_new_with_free_func(g_free),
		.symbols = g_hash_table_new(NULL, NULL),
		.held = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	if (!opts.nr_periods)
		add_period(selection, (struct trbe_period){ opts.from, opts.until });
	for (size_t i = 0; i < opts.nr_periods; i++)
		add_period(selection, opts.periods[i]);
	if (opts.function)
		g_ptr_array_add(selection->names, g_strdup(opts.function));
	for (const char *const *name = opts.functions; name && *name; name++)
		g_ptr_array_add(selection->names, g_strdup(*name));
	selection->function = selection->names->len;
	return 0;
}

void selection_clear(struct selection *selection)
{
	g_clear_pointer(&selection->pids, g_hash_table_unref);
	g_clear_pointer(&selection->tids, g_hash_table_unref);
	g_clear_pointer(&selection->cpus, g_hash_table_unref);
	g_hash_table_unref(selection->symbols);
	g_hash_table_unref(selection->held);
	g_ptr_array_unref(selection->names);
	g_array_unref(selection->periods);
}

static bool has(GHashTable *set, int id)
{
	return !set || g_hash_table_contains(set, GINT_TO_POINTER(id));
}

static bool may_have(GHashTable *set, int id)
{
	return id == TRBE_NO_ID || has(set, id);
}

/*
 * A wrap that names a thread ended a record of that thread alone. Any other loss of trace may
 * hide a switch to another.
 */
static bool may_hide_selected(const struct selection *selection, const struct trbe_event *gap)
{
	if (!may_have(selection->cpus, gap->cpu))
		return false;
	if (gap->gap.cause != TRBE_CAUSE_WRAP && !lacks_only_code(gap->gap.cause))
		return true;
	return may_have(selection->pids, gap->pid) && may_have(selection->tids, gap->tid);
}

/* Whether any time from @first to @last, both included, is selected. */
static bool selects_time(const struct selection *selection, u64 first, u64 last)
{
	const struct trbe_period *period;

	for_each_item(period, selection->periods)
		if (period->from <= last && first < period->until)
			return true;
	return false;
}

bool selects_place(const struct selection *selection, const struct trbe_event *event)
{
	if (!selects_time(selection, event->time, event->time))
		return false;
	if (event->type == TRBE_EVENT_GAP)
		return may_hide_selected(selection, event);
	return has(selection->cpus, event->cpu) && has(selection->pids, event->pid) &&
	       has(selection->tids, event->tid);
}

static bool selects_name(const struct selection *selection, const struct trbe_symbol *symbol)
{
	for (guint i = 0; i < selection->names->len; i++)
		if (symbol_matches(selection->names->pdata[i], symbol))
			return true;
	return false;
}

bool selects_symbol(struct selection *selection, const struct trbe_symbol *symbol)
{
	void *matches;

	if (!selection->function || !symbol)
		return !selection->function;
	if (!g_hash_table_lookup_extended(selection->symbols, symbol, NULL, &matches)) {
		matches = GINT_TO_POINTER(selects_name(selection, symbol));
		g_hash_table_insert(selection->symbols, (void *)symbol, matches);
	}
	return matches;
}

static gboolean is_any(void *key G_GNUC_UNUSED, void *value G_GNUC_UNUSED,
		       void *context G_GNUC_UNUSED)
{
	return TRUE;
}

static void hold(struct selection *selection, const struct trbe_event *gap)
{
	g_hash_table_insert(selection->held, GINT_TO_POINTER(gap->cpu),
			    g_memdup2(gap, sizeof(*gap)));
}

bool selection_releases(struct selection *selection, const struct trbe_event *event,
			struct trbe_event *gap)
{
	const struct trbe_event *held;
	bool reaches = false;

	if (!selection->from && !selection->last && selection->periods->len == 1)
		return false;

	held = event ? g_hash_table_lookup(selection->held, GINT_TO_POINTER(event->cpu)) :
		       g_hash_table_find(selection->held, is_any, NULL);
	if (held) {
		*gap = *held;
		g_hash_table_remove(selection->held, GINT_TO_POINTER(gap->cpu));
		reaches = !event ||
			  (!selection->skipping && selects_time(selection, gap->time, event->time));
	}

	if (event && event->type == TRBE_EVENT_GAP &&
	    (selection->skipping || !selects_time(selection, event->time, event->time))) {
		/* Another thread's gap does not end the one that was held. */
		if (may_hide_selected(selection, event))
			hold(selection, event);
		else if (held && !reaches)
			hold(selection, gap);
	}
	return reaches;
}
