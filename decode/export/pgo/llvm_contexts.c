// SPDX-License-Identifier: GPL-2.0
/*
 * LLVM knows a context by its source: "main:2 @ work:1.3 @ leaf" is leaf() as called from the block 3
 * of the first line of work(), as called from the second of main(). Inlined calls count as calls. So
 * one of our contexts may have several blocks, and several may share one.
 */
#include "decode/export/pgo/llvm_contexts.h"

#include "decode/base/a64.h"
#include "decode/export/pgo/clang_profile.h"
#include "decode/export/pgo/text_profiles.h"
#include "decode/image/lines.h"

struct block {
	GArray *ranges, *calls; /* of struct flow_count */
};

struct writer {
	const struct target *target;
	struct source_rules rules;
	GTree *blocks;	     /* by key */
	GPtrArray *prefixes; /* what comes before each context's function in a key, by its number */
	GString *key;
};

static void block_free(void *item)
{
	struct block *block = item;

	g_array_unref(block->ranges);
	g_array_unref(block->calls);
	g_free(block);
}

static int compare_keys(const void *a, const void *b, void *unused G_GNUC_UNUSED)
{
	return strcmp(a, b);
}

static void add_call_site(struct writer *writer, const struct scope *scope,
			  const struct trbe_source *source)
{
	struct source_position position = position_in(&writer->rules, scope, source);

	add_number(g_string_append_c(writer->key, ':'), position.line, 10);
	if (position.block)
		add_number(g_string_append_c(writer->key, '.'), position.block, 10);
	g_string_append(writer->key, " @ ");
}

static void add_scope(struct writer *writer, const struct scope *scope)
{
	if (scope->parent) {
		add_scope(writer, scope->parent);
		add_call_site(writer, scope->parent, &scope->call);
	}
	add_clang_name(writer->key, scope->public.function->linkage_name);
}

/* Leaves the block's key in the writer. Without a @scope, it is the block of calls from outside. */
static struct block *block_of(struct writer *writer, const struct call_context *context,
			      const struct scope *scope)
{
	struct block *block;

	g_string_assign(writer->key, scope ? writer->prefixes->pdata[context->number - 1] : "");
	if (scope)
		add_scope(writer, scope);
	block = g_tree_lookup(writer->blocks, writer->key->str);
	if (!block) {
		block = g_new(struct block, 1);
		block->ranges = g_array_new(FALSE, FALSE, sizeof(struct flow_count));
		block->calls = g_array_new(FALSE, FALSE, sizeof(struct flow_count));
		g_tree_insert(writer->blocks, g_strdup(writer->key->str), block);
	}
	return block;
}

/* A caller without debug information, such as the PLT, counts as outside. */
static void add_call(struct writer *writer, const struct call_context *context)
{
	const struct target *target = writer->target;
	struct flow_count call = { .from = context->site + target->base,
				   .to = context->function + target->base,
				   .count = context->entries };
	const struct scope *scope =
		context->caller ? complete_scope(target, call.from, &(u64){ UINT64_MAX }) : NULL;
	struct block *block = block_of(writer, context->caller, scope);

	if (scope)
		add_call_site(writer, scope,
			      lines_find(lines_of(target->image), call.from) ?:
				      &(struct trbe_source){ 0 });
	else
		call.from = OUTSIDE;
	if (call.count && target_holds(target, call.to, call.to))
		g_array_append_val(block->calls, call);
	g_ptr_array_add(writer->prefixes, g_strdup(writer->key->str));
}

static void add_ranges(struct writer *writer, const struct call_context *context)
{
	const struct target *target = writer->target;
	const struct scope *before = NULL;
	const struct flow_count *range;
	struct block *block = NULL;

	for_each_item(range, context->ranges) {
		u64 from = range->from + target->base, last = range->to + target->base;

		if (from > last || !target_holds(target, from, last))
			continue;
		for (u64 end; from <= last; from = end) {
			const struct scope *scope;
			struct flow_count part = { .from = from, .count = range->count };

			end = last + A64_SIZE;
			scope = complete_scope(target, from, &end);
			end = MAX(end, from + A64_SIZE);
			part.to = end - A64_SIZE;
			if (!scope)
				continue;
			if (scope != before)
				block = block_of(writer, context, scope);
			before = scope;
			g_array_append_val(block->ranges, part);
		}
	}
}

static GBytes *text_of_blocks(const struct writer *writer)
{
	GString *text = g_string_new(NULL);

	for (GTreeNode *node = g_tree_node_first(writer->blocks); node;
	     node = g_tree_node_next(node)) {
		struct block *block = g_tree_node_value(node);

		if (!block->ranges->len && !block->calls->len)
			continue;
		settle_counts(block->ranges);
		settle_counts(block->calls);
		g_string_append(g_string_append_c(text, '['), g_tree_node_key(node));
		g_string_append(text, "]\n");
		add_llvm_counts(text, writer->target, block->ranges, block->calls);
	}
	return g_string_free_to_bytes(text);
}

GBytes *llvm_context_profile_new(const struct binary_profile *profile)
{
	g_autoptr(GTree) blocks = g_tree_new_full(compare_keys, NULL, g_free, block_free);
	g_autoptr(GPtrArray) prefixes = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GPtrArray) contexts = contexts_in_order(profile->contexts);
	g_autoptr(GString) key = g_string_new(NULL);
	struct writer writer = { profile->target, clang_rules(profile->target), blocks, prefixes,
				 key };

	for (guint i = 0; i < contexts->len; i++) {
		add_call(&writer, contexts->pdata[i]);
		add_ranges(&writer, contexts->pdata[i]);
	}
	return text_of_blocks(&writer);
}
