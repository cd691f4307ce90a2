// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/latency/explain.h"

#include "decode/analysis/display_names.h"

#define DELAYS (TRBE_DELAY_PREEMPTED + 1)

/* A site that a call came to no more often than others matters if it took this part of the time. */
#define NOTABLE_PART 10

/* Slow functions are put down to work if the call ran this part more instructions than is typical. */
#define WORK_PART 4

const char *trbe_delay_name(enum trbe_delay delay)
{
	static const char *const names[DELAYS] = {
		"none", "work", "stall", "system_call", "fault", "interrupt", "wait", "preempted",
	};

	return (size_t)delay < DELAYS ? names[delay] : "unknown";
}

static int compare_numbers(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

/* Of one field of @shares, and of a zero for each of the @calls that has no such share. */
static u64 median_of(const GPtrArray *shares, guint calls, size_t offset)
{
	g_autofree u64 *values = g_new0(u64, calls);

	for (guint i = 0; i < shares->len; i++)
		values[i] = G_STRUCT_MEMBER(u64, shares->pdata[i], offset);
	qsort(values, calls, sizeof(*values), compare_numbers);
	return values[(calls - 1) / 2];
}

void explainer_init(struct explainer *explainer, const struct breakdown *breakdown,
		    const GPtrArray *sample, bool timed)
{
	g_autoptr(GHashTable) by_key =
		g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	GHashTableIter iter;
	GPtrArray *shares;
	void *key;

	*explainer = (struct explainer){
		.breakdown = breakdown,
		.timed = timed,
		.typical = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.owned = g_ptr_array_new_with_free_func(g_free),
	};
	if (sample->len)
		explainer->typical_time = median_of(
			sample, sample->len, offsetof(struct kept_call, public.nanoseconds.value));
	for (guint i = 0; i < sample->len; i++) {
		struct kept_call *call = sample->pdata[i];

		for (size_t j = 0; j < call->count; j++) {
			key = GUINT_TO_POINTER(call->shares[j].key);
			if (!g_hash_table_contains(by_key, key))
				g_hash_table_insert(by_key, key, g_ptr_array_new());
			g_ptr_array_add(g_hash_table_lookup(by_key, key), &call->shares[j]);
		}
	}

#define MEDIAN(field) .field = median_of(shares, sample->len, offsetof(struct share, field))
	for (g_hash_table_iter_init(&iter, by_key);
	     g_hash_table_iter_next(&iter, &key, (void **)&shares);) {
		struct share typical = { .key = GPOINTER_TO_UINT(key),
					 MEDIAN(count),
					 MEDIAN(instructions),
					 MEDIAN(total_instructions),
					 MEDIAN(nanoseconds) };

		g_hash_table_insert(explainer->typical, key, g_memdup2(&typical, sizeof(typical)));
	}
}

void explainer_clear(struct explainer *explainer)
{
	g_hash_table_unref(explainer->typical);
	g_ptr_array_unref(explainer->owned);
}

static void *own(struct explainer *explainer, void *memory)
{
	g_ptr_array_add(explainer->owned, memory);
	return memory;
}

static void name_after(struct explainer *explainer, struct trbe_extra *extra, u32 number)
{
	const struct timeline_label *label = label_at(&explainer->breakdown->sink, number);

	extra->name = own(explainer, function_display_name(label->image, label->symbol));
	extra->image = label->image;
}

static struct trbe_extra *keep_extra(struct explainer *explainer, struct trbe_extra extra, u32 key)
{
	const struct site *site = is_site(key) ? site_at(explainer->breakdown, key) : NULL;
	const char **stack = own(explainer, g_new0(const char *, 1 + (site ? site->depth : 0)));

	if (!site)
		name_after(explainer, &extra, key / 2);
	for (u32 i = 0; site && i < site->depth; i++) {
		name_after(explainer, &extra, site->labels[i]);
		stack[i] = extra.name;
	}
	extra.stack = stack;
	return own(explainer, g_memdup2(&extra, sizeof(extra)));
}

static int compare_extras(const void *left, const void *right)
{
	const struct trbe_extra *a = *(void *const *)left, *b = *(void *const *)right;

	return compare(a->kind != TRBE_DELAY_WORK, b->kind != TRBE_DELAY_WORK) ?:
		       compare(b->instructions, a->instructions)	       ?:
		       compare(b->nanoseconds, a->nanoseconds)		       ?:
		       compare(b->count, a->count);
}

static u64 excess(u64 value, u64 typical)
{
	return value - MIN(value, typical);
}

/* What a call's extras add up to. */
struct verdict {
	s64 nanoseconds[DELAYS];
	u64 typical_instructions;
	u64 typical_work; /* the time that those take */
	const struct trbe_extra
		*unusual; /* the largest function that a typical call does not run */
};

/* A few more instructions are work too, if at a typical pace they take half of the extra time. */
static bool does_more_work(const struct trbe_call *call, const struct verdict *verdict)
{
	u64 more = excess(call->instructions, verdict->typical_instructions);
	double pace = (double)verdict->typical_work / (double)MAX(verdict->typical_instructions, 1);

	return more > verdict->typical_instructions / WORK_PART ||
	       2 * (double)more * pace >= (double)verdict->nanoseconds[TRBE_DELAY_WORK];
}

/* All that ran between two timestamps shares the time of a stall, so only the bounds can show one. */
static bool surely_stalls(const struct explainer *explainer, const struct trbe_call *call,
			  const struct verdict *verdict)
{
	u64 explained = explainer->typical_time;

	for (enum trbe_delay kind = TRBE_DELAY_SYSTEM_CALL; kind < DELAYS; kind++)
		explained += MAX(verdict->nanoseconds[kind], 0);
	return call->nanoseconds.at_least > explained;
}

static enum trbe_delay cause_of(const struct explainer *explainer, const struct trbe_call *call,
				const struct verdict *verdict)
{
	enum trbe_delay cause = TRBE_DELAY_NONE;

	if (!explainer->timed)
		return call->instructions > verdict->typical_instructions ? TRBE_DELAY_WORK :
									    TRBE_DELAY_NONE;
	for (enum trbe_delay kind = TRBE_DELAY_WORK; kind < DELAYS; kind++)
		if (verdict->nanoseconds[kind] > verdict->nanoseconds[cause])
			cause = kind;
	if (cause != TRBE_DELAY_WORK || does_more_work(call, verdict))
		return cause;
	return surely_stalls(explainer, call, verdict) ? TRBE_DELAY_STALL : TRBE_DELAY_NONE;
}

/* Extra work is best named by the function that set it off, which may have done little itself. */
static const struct trbe_extra *culprit_of(const struct trbe_call *call,
					   const struct verdict *verdict)
{
	const struct trbe_extra *const *extra = call->extras;

	if (call->cause == TRBE_DELAY_WORK && verdict->unusual &&
	    verdict->unusual->total_instructions >=
		    excess(call->instructions, verdict->typical_instructions) / 2)
		return verdict->unusual;
	while (*extra && (*extra)->kind != call->cause)
		extra++;
	return *extra;
}

void explain_call(struct explainer *explainer, struct kept_call *call)
{
	GPtrArray *extras = g_ptr_array_new();
	struct verdict verdict = { 0 };
	const struct share *typical;
	GHashTableIter iter;

	for (g_hash_table_iter_init(&iter, explainer->typical);
	     g_hash_table_iter_next(&iter, NULL, (void **)&typical);) {
		verdict.typical_instructions += typical->instructions;
		verdict.typical_work += is_site(typical->key) ? 0 : typical->nanoseconds;
	}

	for (const struct share *share = call->shares; share < call->shares + call->count;
	     share++) {
		static const struct share none;
		struct trbe_extra extra, *kept;

		typical = g_hash_table_lookup(explainer->typical, GUINT_TO_POINTER(share->key)) ?:
				  &none;
		extra = (struct trbe_extra){
			.kind = is_site(share->key) ?
					site_at(explainer->breakdown, share->key)->kind :
					TRBE_DELAY_WORK,
			.count = excess(share->count, typical->count),
			.instructions = excess(share->instructions, typical->instructions),
			.total_instructions =
				excess(share->total_instructions, typical->total_instructions),
			.nanoseconds = explainer->timed ?
					       excess(share->nanoseconds, typical->nanoseconds) :
					       0,
		};
		verdict.nanoseconds[extra.kind] += (s64)(share->nanoseconds - typical->nanoseconds);
		if (is_site(share->key) ?
			    !extra.count && extra.nanoseconds <=
						    call->public.nanoseconds.value / NOTABLE_PART :
			    !extra.instructions)
			continue;
		kept = keep_extra(explainer, extra, share->key);
		g_ptr_array_add(extras, kept);
		if (!typical->total_instructions &&
		    extra.total_instructions >
			    (verdict.unusual ? verdict.unusual->total_instructions : 0))
			verdict.unusual = kept;
	}
	g_ptr_array_sort(extras, compare_extras);
	g_ptr_array_add(extras, NULL);
	call->public.extras = own(explainer, g_ptr_array_free(extras, FALSE));
	call->public.cause = cause_of(explainer, &call->public, &verdict);
	call->public.culprit = culprit_of(&call->public, &verdict);
}
