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

int selection_init(struct selection *selection, const struct trbe_capture *capture,
		   const struct trbe_events_opts *given, struct trbe_error *err)
{
	struct trbe_events_opts opts;
	int ret = copy_opts(&opts, sizeof(opts), given, err);

	if (ret)
		return ret;
	if ((opts.from || opts.until) && !capture->stream && !capture->recording->timed)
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
		.from = opts.from,
		.until = opts.until ?: UINT64_MAX,
		.last = opts.last,
		.bridge = opts.bridge,
		.function = g_strdup(opts.function),
		.symbols = g_hash_table_new(NULL, NULL),
		.held = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	return 0;
}

void selection_clear(struct selection *selection)
{
	g_clear_pointer(&selection->pids, g_hash_table_unref);
	g_clear_pointer(&selection->tids, g_hash_table_unref);
	g_clear_pointer(&selection->cpus, g_hash_table_unref);
	g_hash_table_unref(selection->symbols);
	g_hash_table_unref(selection->held);
	g_free(selection->function);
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

bool selects_place(const struct selection *selection, const struct trbe_event *event)
{
	if (event->time < selection->from || is_past(selection, event))
		return false;
	if (event->type == TRBE_EVENT_GAP)
		return may_hide_selected(selection, event);
	return has(selection->cpus, event->cpu) && has(selection->pids, event->pid) &&
	       has(selection->tids, event->tid);
}

bool selects_symbol(struct selection *selection, const struct trbe_symbol *symbol)
{
	void *matches;

	if (!selection->function || !symbol)
		return !selection->function;
	if (!g_hash_table_lookup_extended(selection->symbols, symbol, NULL, &matches)) {
		matches = GINT_TO_POINTER(function_name_matches(selection->function, symbol->name,
								NAME_WILDCARDS | NAME_PARAMETERS));
		g_hash_table_insert(selection->symbols, (void *)symbol, matches);
	}
	return matches;
}

static gboolean is_any(void *key G_GNUC_UNUSED, void *value G_GNUC_UNUSED,
		       void *context G_GNUC_UNUSED)
{
	return TRUE;
}

bool selection_releases(struct selection *selection, const struct trbe_event *event,
			struct trbe_event *gap)
{
	bool early = event && (selection->skipping || event->time < selection->from);
	const struct trbe_event *held;

	if (!selection->from && !selection->last)
		return false;
	if (early && event->type == TRBE_EVENT_GAP) {
		if (may_hide_selected(selection, event))
			g_hash_table_insert(selection->held, GINT_TO_POINTER(event->cpu),
					    g_memdup2(event, sizeof(*event)));
		return false;
	}

	held = event ? g_hash_table_lookup(selection->held, GINT_TO_POINTER(event->cpu)) :
		       g_hash_table_find(selection->held, is_any, NULL);
	if (!held)
		return false;
	*gap = *held;
	g_hash_table_remove(selection->held, GINT_TO_POINTER(gap->cpu));
	return !early;
}
