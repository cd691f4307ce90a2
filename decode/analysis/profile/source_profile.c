// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/source_profile.h"

#include "decode/base/a64.h"
#include "decode/image/lines.h"

#define T32_SIZE 2

/* An instruction's count, with what tells its copy of the line's code from the others. */
struct share {
	struct source_line *line;
	const struct scope *scope;
	u32 copy;
	u64 count;
};

struct builder {
	const struct target *target;
	const struct source_rules *rules;
	struct source_function *root;
	unsigned int step; /* the size of the shortest instruction */
	GArray *shares;
};

static u64 capped_sum(u64 a, u64 b)
{
	return MIN(MIN(a, MAX_TOTAL) + MIN(b, MAX_TOTAL), MAX_TOTAL);
}

static u64 capped_product(u64 a, u32 b)
{
	return a > MAX_TOTAL / b ? MAX_TOTAL : a * b;
}

static int compare_positions(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
	const struct source_position *a = left, *b = right;

	return compare(a->line, b->line) ?: compare(a->block, b->block);
}

static int compare_functions(const void *left, const void *right, void *unused)
{
	const struct source_function *a = left, *b = right;

	return compare_positions(&a->position, &b->position, unused) ?: strcmp(a->name, b->name);
}

static void line_free(void *item)
{
	struct source_line *line = item;

	g_array_unref(line->callees);
	g_free(line);
}

void source_function_free(struct source_function *function)
{
	g_tree_unref(function->lines);
	g_tree_unref(function->inlined);
	g_free(function);
}

static struct source_function *function_new(struct source_position position, const char *name)
{
	struct source_function *function = g_new0(struct source_function, 1);

	function->position = position;
	function->name = name;
	function->lines = g_tree_new_full(compare_positions, NULL, line_free, NULL);
	function->inlined = g_tree_new_full(compare_functions, NULL,
					    (GDestroyNotify)source_function_free, NULL);
	return function;
}

struct source_position position_in(const struct source_rules *rules, const struct scope *scope,
				   const struct trbe_source *source)
{
	return (struct source_position){ source->line - scope->declaration.line,
					 rules->split(source->discriminator).block };
}

/*
 * GCC may split a part off a function and then inline it again. DWARF has that as a call of the
 * function by itself, from the line that declares it.
 */
static const struct scope *whole_of(const struct scope *scope)
{
	while (scope && scope->parent && scope->public.function == scope->parent->public.function &&
	       scope->call.line == scope->declaration.line)
		scope = scope->parent;
	return scope;
}

/* Finds or adds the scope's function, and adds @bytes to it and to those around it. */
static struct source_function *function_of(const struct builder *builder, const struct scope *scope,
					   u64 bytes)
{
	struct source_function key = { .name = scope->public.function->linkage_name };
	struct source_function *outer = builder->root, *function;

	if (scope->parent) {
		outer = function_of(builder, whole_of(scope->parent), bytes);
		key.position = position_in(builder->rules, scope->parent, &scope->call);
	}
	function = g_tree_lookup(outer->inlined, &key);
	if (!function) {
		function = function_new(key.position, key.name);
		g_tree_insert(outer->inlined, function, function);
	}
	function->bytes = capped_sum(function->bytes, bytes);
	return function;
}

static struct source_line *line_of(struct source_function *function,
				   struct source_position position)
{
	struct source_line *line = g_tree_lookup(function->lines, &position);

	if (!line) {
		line = g_new0(struct source_line, 1);
		line->position = position;
		line->callees = g_array_new(FALSE, FALSE, sizeof(struct source_callee));
		g_tree_insert(function->lines, line, line);
	}
	return line;
}

const struct scope *complete_scope(const struct target *target, u64 address, u64 *end)
{
	const struct scope *innermost = lines_find_scope(lines_of(target->image), address, end);

	for (const struct scope *scope = innermost; scope; scope = scope->parent)
		if (!scope->declaration.line || !scope->public.function->linkage_name)
			return NULL;
	return whole_of(innermost);
}

static const struct scope *scope_at(const struct target *target, u64 address)
{
	return complete_scope(target, address, &(u64){ UINT64_MAX });
}

static const struct trbe_source *line_at(const struct target *target, u64 address)
{
	const struct trbe_source *source = lines_find(lines_of(target->image), address);

	return source && source->line ? source : NULL;
}

bool has_source_lines(const struct binary_profile *profile)
{
	const struct flow_count *range;

	for_each_item(range, profile->ranges)
		if (line_at(profile->target, range->from) && scope_at(profile->target, range->from))
			return true;
	return false;
}

static void add_instruction(struct builder *builder, u64 address, u64 count)
{
	const struct trbe_source *source = line_at(builder->target, address);
	struct share share = { .scope = scope_at(builder->target, address) };
	struct discriminator discriminator;
	struct source_function *function;

	if (!source || !share.scope)
		return;
	discriminator = builder->rules->split(source->discriminator);
	function = function_of(builder, share.scope, capped_product(count, builder->step));
	share.line = line_of(function, position_in(builder->rules, share.scope, source));
	share.copy = discriminator.copy;
	share.count = capped_product(count, discriminator.factor);
	g_array_append_val(builder->shares, share);
}

/* Adds each instruction of the symbol, given the ranges that start in it. */
static void add_symbol(struct builder *builder, const struct trbe_symbol *symbol,
		       const struct flow_count *ranges, size_t number)
{
	u64 length = (symbol->end - symbol->start) / builder->step, count = 0;
	g_autofree u64 *changes = g_new0(u64, length + 1);

	for (const struct flow_count *range = ranges; range < ranges + number; range++) {
		changes[(range->from - symbol->start) / builder->step] += range->count;
		changes[MIN((range->to - symbol->start) / builder->step + 1, length)] -=
			range->count;
	}
	for (u64 i = 0; i < length; i++) {
		count += changes[i];
		add_instruction(builder, symbol->start + i * builder->step, count);
	}
}

static void add_ranges(struct builder *builder, const GArray *all)
{
	const struct flow_count *ranges = (const struct flow_count *)(const void *)all->data;

	for (size_t first = 0, next; first < all->len; first = next) {
		const struct trbe_symbol *symbol =
			symbol_at(builder->target->image, ranges[first].from);

		next = first + 1;
		if (!symbol || !target_holds(builder->target, symbol->start, symbol->end - 1))
			continue;
		while (next < all->len && ranges[next].from < symbol->end)
			next++;
		add_symbol(builder, symbol, &ranges[first], next - first);
	}
}

static int compare_shares(const void *left, const void *right)
{
	const struct share *a = left, *b = right;

	return compare((uintptr_t)a->line, (uintptr_t)b->line)		 ?:
		       compare((uintptr_t)a->scope, (uintptr_t)b->scope) ?:
									   compare(a->copy, b->copy);
}

/* A copy of a line ran as often as its most frequent instruction, and the line as all its copies. */
static void sum_shares(GArray *shares)
{
	const struct share *share, *before = NULL;
	u64 most = 0;

	g_array_sort(shares, compare_shares);
	for_each_item(share, shares) {
		if (before && compare_shares(before, share))
			most = 0;
		if (share->count > most)
			share->line->count = capped_sum(share->line->count, share->count - most);
		most = MAX(most, share->count);
		before = share;
	}
}

static void add_callee(struct source_line *line, const char *name, u64 count)
{
	const struct source_callee *all = (const void *)line->callees->data;
	size_t at = count_while(i, line->callees->len, strcmp(all[i].name, name) < 0);

	if (at == line->callees->len || !g_str_equal(all[at].name, name))
		g_array_insert_vals(line->callees, at, &(struct source_callee){ name, 0 }, 1);
	g_array_index(line->callees, struct source_callee, at).count += count;
}

/*
 * The function that the branch enters, or NULL. A loop may lead back to a function's first
 * instruction, and compilers give a symbol to each piece that they split off one.
 */
static const struct scope *entered_by(const struct target *target, const struct flow_count *branch)
{
	const struct trbe_symbol *symbol = symbol_at(target->image, branch->to);
	const struct scope *scope;

	if (!symbol || symbol->start != branch->to || branch->kind == TRBE_BRANCH_RETURN ||
	    (!is_call(branch->kind) && symbol_at(target->image, branch->from) == symbol))
		return NULL;
	if (symbol->linkage_name &&
	    (strstr(symbol->linkage_name, ".cold") || strstr(symbol->linkage_name, ".part.")))
		return NULL;
	for (scope = scope_at(target, branch->to); scope && scope->parent;)
		scope = scope->parent;
	return scope;
}

static void add_branch(struct builder *builder, const struct flow_count *branch)
{
	const struct scope *entered = entered_by(builder->target, branch), *caller;
	const struct trbe_source *source;
	struct source_function *callee;

	if (!entered)
		return;
	callee = function_of(builder, entered, 0);
	callee->entries += branch->count;
	if (branch->from == OUTSIDE ||
	    !(builder->rules->direct_callees || is_indirect(branch->kind)))
		return;
	caller = scope_at(builder->target, branch->from);
	source = line_at(builder->target, branch->from);
	if (caller && source)
		add_callee(line_of(function_of(builder, caller, 0),
				   position_in(builder->rules, caller, source)),
			   callee->name, branch->count);
}

struct source_function *source_profile_new(const struct binary_profile *profile,
					   const struct source_rules *rules)
{
	g_autoptr(GArray) shares = g_array_new(FALSE, FALSE, sizeof(struct share));
	struct builder builder = {
		.target = profile->target,
		.rules = rules,
		.root = function_new((struct source_position){ 0 }, NULL),
		.step = profile->target->a64 ? A64_SIZE : T32_SIZE,
		.shares = shares,
	};
	const struct flow_count *branch;

	add_ranges(&builder, profile->ranges);
	sum_shares(shares);
	for_each_item(branch, profile->branches)
		if (branch->to != OUTSIDE)
			add_branch(&builder, branch);
	return builder.root;
}
