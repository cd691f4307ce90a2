// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/contexts.h"

static guint hash_context(const void *item)
{
	const struct call_context *context = item;

	return hash_pair((uintptr_t)context->caller + context->site, context->function);
}

static gboolean same_context(const void *left, const void *right)
{
	const struct call_context *a = left, *b = right;

	return a->caller == b->caller && a->site == b->site && a->function == b->function;
}

static void context_free(void *item)
{
	g_array_unref(((struct call_context *)item)->ranges);
	g_free(item);
}

GHashTable *contexts_new(void)
{
	return g_hash_table_new_full(hash_context, same_context, context_free, NULL);
}

static struct call_context *find_or_add(GHashTable *contexts, struct call_context *caller, u64 site,
					u64 function)
{
	struct call_context key = { .caller = caller,
				    .site = caller ? site : 0,
				    .function = function };
	struct call_context *context = g_hash_table_lookup(contexts, &key);

	if (!context) {
		key.depth = caller ? caller->depth + 1 : 1;
		key.ranges = g_array_new(FALSE, FALSE, sizeof(struct flow_count));
		context = g_memdup2(&key, sizeof(key));
		g_hash_table_add(contexts, context);
	}
	return context;
}

/* The context that has only the @depth inner functions of this one. */
static struct call_context *shortened(GHashTable *contexts, const struct call_context *context,
				      guint depth)
{
	return find_or_add(contexts,
			   depth > 1 && context->caller ?
				   shortened(contexts, context->caller, depth - 1) :
				   NULL,
			   context->site, context->function);
}

struct call_context *context_called(GHashTable *contexts, struct call_context *caller, u64 site,
				    u64 function)
{
	struct call_context key = { .caller = caller, .site = site, .function = function };

	if (!caller || g_hash_table_contains(contexts, &key))
		return find_or_add(contexts, caller, site, function);
	for (struct call_context *outer = caller; outer->caller; outer = outer->caller)
		if (outer->site == site && outer->function == function)
			return outer;
	if (g_hash_table_size(contexts) >= MAX_CONTEXTS)
		caller = shortened(contexts, caller, 1);
	else if (caller->depth == MAX_CONTEXT_DEPTH)
		caller = shortened(contexts, caller, MAX_CONTEXT_DEPTH / 2);
	return find_or_add(contexts, caller, site, function);
}

static int compare_contexts(const struct call_context *a, const struct call_context *b)
{
	if (a == b)
		return 0;
	return compare(a->depth, b->depth)		      ?:
		       compare_contexts(a->caller, b->caller) ?:
		       compare(a->site, b->site)	      ?:
								compare(a->function, b->function);
}

static int compare_items(const void *a, const void *b)
{
	return compare_contexts(*(struct call_context *const *)a, *(struct call_context *const *)b);
}

GPtrArray *contexts_in_order(GHashTable *contexts)
{
	GPtrArray *all = g_ptr_array_sized_new(g_hash_table_size(contexts));
	struct call_context *context;

	for_each_member(context, contexts)
		g_ptr_array_add(all, context);
	g_ptr_array_sort(all, compare_items);
	for (guint i = 0; i < all->len; i++)
		((struct call_context *)all->pdata[i])->number = i + 1;
	return all;
}
