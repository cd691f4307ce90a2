// SPDX-License-Identifier: GPL-2.0
#include "latency.h"

static const char *const cost_keys[NR_COSTS] = { "nanoseconds", "cycles", "instructions" };

static json_t *json_known(bool known, uint64_t number)
{
	return known ? json_integer((json_int_t)number) : json_null();
}

static json_t *bounds_json(bool known, const struct trbe_estimate *estimate)
{
	if (!known)
		return json_null();
	return json_pack("{sI sI}", "at_least", (json_int_t)estimate->at_least, "at_most",
			 (json_int_t)estimate->at_most);
}

static json_t *cost_json(const struct latency_view *view, enum trbe_cost cost)
{
	static const struct {
		const char *key;
		double percent;
	} points[] = { { "min", 0 },  { "median", 50 }, { "p90", 90 },
		       { "p99", 99 }, { "p999", 99.9 }, { "max", 100 } };
	json_auto_t *bounds = json_object(), *histogram = json_array();
	const struct trbe_bucket *bucket;
	json_t *object;

	if (!has_cost(view->totals, cost) || !view->totals->calls)
		return json_null();
	object = json_object();
	for (size_t i = 0; i < G_N_ELEMENTS(points); i++) {
		struct trbe_estimate point =
			trbe_latency_percentile(view->latency, cost, points[i].percent);

		json_set(object, points[i].key, json_known(true, point.value));
		json_set(bounds, points[i].key, bounds_json(true, &point));
	}
	if (cost == TRBE_COST_TIME)
		json_set(object, "bounds", json_incref(bounds));
	for (size_t i = 0; (bucket = trbe_latency_bucket(view->latency, cost, i)); i++)
		json_array_append_new(histogram,
				      json_pack("{sI sI sI}", "from", (json_int_t)bucket->from,
						"until", (json_int_t)bucket->until, "calls",
						(json_int_t)bucket->calls));
	json_set(object, "histogram", json_incref(histogram));
	return object;
}

static json_t *call_json(const struct trbe_latency_totals *totals, const struct trbe_call *call)
{
	uint64_t off = call->waiting + call->preempted;

	return json_pack("{sI so so sI so so so so so so so so}", "index", (json_int_t)call->index,
			 "pid", json_id(call->pid), "tid", json_id(call->tid), "instructions",
			 (json_int_t)call->instructions, "cycles",
			 json_known(totals->has_cycles, call->cycles), "nanoseconds",
			 json_known(totals->has_time, call->nanoseconds.value), "bounds",
			 bounds_json(totals->has_time, &call->nanoseconds), "start",
			 json_known(totals->has_time, call->start.value), "start_bounds",
			 bounds_json(totals->has_time, &call->start), "running",
			 json_known(totals->has_waits,
				    call->nanoseconds.value - MIN(call->nanoseconds.value, off)),
			 "waiting", json_known(totals->has_waits, call->waiting), "preempted",
			 json_known(totals->has_waits, call->preempted));
}

static json_t *extra_json(const struct trbe_latency_totals *totals, const struct trbe_extra *extra)
{
	json_t *object = json_pack("{so so sI so}", "name", json_name(extra->name), "binary",
				   json_image(extra->image), "count", (json_int_t)extra->count,
				   "nanoseconds", json_known(totals->has_time, extra->nanoseconds));
	json_t *stack;

	if (extra->kind == TRBE_DELAY_WORK) {
		json_set(object, "instructions", json_known(true, extra->instructions));
		json_set(object, "total_instructions", json_known(true, extra->total_instructions));
		return object;
	}
	stack = json_array();
	for (const char *const *name = extra->stack; *name; name++)
		json_array_append_new(stack, json_name(*name));
	json_set(object, "kind", json_string(trbe_delay_name(extra->kind)));
	json_set(object, "stack", stack);
	return object;
}

static json_t *slow_call_json(const struct latency_view *view, const struct trbe_call *call)
{
	json_t *object = call_json(view->totals, call), *functions = json_array();
	g_autofree char *command = g_strdup_printf("%s %" PRIu64, view->command, call->index);
	json_t *events = json_array();

	for (const struct trbe_extra *const *extra = call->extras; *extra; extra++)
		json_array_append_new((*extra)->kind == TRBE_DELAY_WORK ? functions : events,
				      extra_json(view->totals, *extra));
	json_set(object, "cause", json_name(call->cause ? trbe_delay_name(call->cause) : NULL));
	json_set(object, "culprit",
		 call->culprit ? extra_json(view->totals, call->culprit) : json_null());
	json_set(object, "extra", functions);
	json_set(object, "events", events);
	json_set(object, "command", json_name(command));
	return object;
}

/* There may be millions of calls, so they are printed one by one after the rest. */
void print_latency_json(const struct latency_view *view)
{
	const struct trbe_latency_totals *totals = view->totals;
	g_autoptr(GString) text = g_string_new(NULL);
	json_t *object =
		json_pack("{so sI sI sI ss ss}", "function", json_name(view->functions), "calls",
			  (json_int_t)totals->calls, "cut", (json_int_t)totals->cut, "gaps",
			  (json_int_t)totals->gaps, "clock", cli_clock_name(), "ranked_by",
			  cost_keys[totals->ranked_by]);
	json_t *slowest = json_array();
	const struct trbe_call *call;

	for (int cost = NR_COSTS; cost--;)
		json_set(object, cost_keys[cost], cost_json(view, cost));
	for (size_t i = 0; (call = trbe_latency_slowest(view->latency, i)); i++)
		json_array_append_new(slowest, slow_call_json(view, call));
	json_set(object, "slowest", slowest);
	if (!view->each) {
		print_json(object);
		return;
	}
	append_json(text, object);
	printf("%s,\"each\":[", g_string_truncate(text, text->len - 1)->str);
	for (guint i = 0; i < view->each->len; i++) {
		g_string_assign(text, i ? "," : "");
		append_json(text,
			    call_json(totals, &g_array_index(view->each, struct trbe_call, i)));
		fputs(text->str, stdout);
	}
	puts("]}");
}
