// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/backtrace.h"

#include "decode/image/load.h"
#include "decode/image/machine.h"

/* A stretch of callers that ends with a detached frame, or with the stack's first. */
struct stretch {
	guint end;		 /* in the backtrace's callers */
	struct lineage *lineage; /* of that frame, or NULL */
	guint level;
};

struct backtrace {
	GArray *callers;
	GArray *stretches;
};

struct backtrace *backtrace_new(const struct stack *stack)
{
	struct backtrace *backtrace = g_new(struct backtrace, 1);

	backtrace->callers = g_array_new(FALSE, FALSE, sizeof(struct caller));
	backtrace->stretches = g_array_new(FALSE, FALSE, sizeof(struct stretch));
	for (guint index = stack->depth; index--;) {
		const struct frame *frame = frame_at(stack, index);
		struct caller vague = caller_in(frame, frame->public.location.address);
		struct stretch stretch = { 0 };

		vague.after_hole = vague.vague = true;
		if (backtrace->stretches->len)
			g_array_append_val(backtrace->callers, vague);
		index = append_callers(backtrace->callers, stack->frames, index);
		frame = frame_at(stack, index);
		if (frame->public.detached)
			stretch = (struct stretch){ 0, lineage_ref(frame->lineage), frame->level };
		stretch.end = backtrace->callers->len;
		g_array_append_val(backtrace->stretches, stretch);
	}
	return backtrace;
}

void backtrace_free(struct backtrace *backtrace)
{
	struct stretch *stretch;

	for_each_item(stretch, backtrace->stretches)
		g_clear_pointer(&stretch->lineage, lineage_unref);
	g_array_unref(backtrace->stretches);
	g_array_unref(backtrace->callers);
	g_free(backtrace);
}

bool backtrace_read(const struct backtrace *backtrace, GArray *callers)
{
	const struct stretch *stretch;
	guint done = 0;

	for_each_item(stretch, backtrace->stretches) {
		if (done < stretch->end)
			g_array_append_vals(callers,
					    &g_array_index(backtrace->callers, struct caller, done),
					    stretch->end - done);
		done = stretch->end;
		if (!stretch->lineage || lineage_read(stretch->lineage, stretch->level, callers))
			return true;
		/* It has the frames below already. */
		if (stretch->lineage->rest)
			break;
	}
	return false;
}

/*
 * Appends the return addresses that the trace has shown in user space, and returns the frame at
 * which they end; or NULL. A call whose first instruction has not run has one too.
 */
static const struct frame *traced_callers(const struct stack *stack, GArray *callers)
{
	const struct suspension *suspension = &stack->suspension;
	const struct onward *onward;
	guint depth = stack->depth;

	while (depth && is_kernel_address(frame_at(stack, depth - 1)->public.location.address))
		suspension = &frame_at(stack, --depth)->interrupted;
	if (!depth)
		return NULL;
	onward = suspension->active ? &suspension->onward : &stack->onward;
	if (is_call(onward->kind)) {
		struct caller caller = caller_in(frame_at(stack, depth - 1), onward->link);

		g_array_append_val(callers, caller);
	}
	return frame_at(stack, append_callers(callers, stack->frames, depth - 1));
}

static u64 address_at(const GArray *callers, guint index)
{
	return g_array_index(callers, struct caller, index).location.address;
}

/* Whether the traced callers from @skip on are the first of @callers. */
static bool begins_with(const struct caller *callers, guint count, const GArray *traced, guint skip)
{
	for (guint i = 0; skip + i < traced->len; i++)
		if (i == count || callers[i].location.address != address_at(traced, skip + i))
			return false;
	return true;
}

static bool calls_directly(const struct caller *caller, const struct trbe_frame *callee)
{
	u64 site = caller->location.image_address - A64_SIZE;
	struct a64_instruction call;
	const u8 *code;
	size_t size;

	if (!callee->symbol || caller->location.image != callee->location.image)
		return false;
	code = image_code(caller->location.image, site, &size);
	if (!code || size < A64_SIZE)
		return false;
	call = a64_decode(load32(code), site);
	return call.kind == TRBE_BRANCH_CALL && call.target == callee->symbol->start;
}

bool stack_supply_callers(struct stack *stack, const struct caller *callers, guint count,
			  bool rooted)
{
	g_autoptr(GArray) traced = g_array_new(FALSE, FALSE, sizeof(struct caller));
	const struct frame *last = traced_callers(stack, traced);
	struct lineage *lineage;
	guint skip = 0, known;

	if (!last || !last->public.detached || last->lineage->settled)
		return last;

	/* Where the stack was smashed, they go on with the first frame that is intact. */
	if (!begins_with(callers, count, traced, 0)) {
		for (; count && !callers->after_hole; callers++, count--)
			skip += skip < traced->len &&
				address_at(traced, skip) == callers->location.address;
		if (!count)
			return false;
		while (!begins_with(callers, count, traced, skip))
			skip++;
	}

	lineage = last->lineage;
	known = traced->len - skip;
	g_array_set_size(lineage->callers, last->level);
	if (known < count)
		g_array_append_vals(lineage->callers, callers + known, count - known);
	if (known < count && calls_directly(&callers[known], &last->public))
		g_array_index(lineage->callers, struct caller, last->level).after_hole = false;
	lineage->rooted = lineage->settled = rooted;
	stack_join(stack);
	return true;
}

void stack_expect_callers(struct stack *stack, const struct caller *callers, guint count,
			  bool rooted)
{
	g_clear_pointer(&stack->expected, lineage_unref);
	stack->expected = lineage_new();
	g_array_append_vals(stack->expected->callers, callers, count);
	stack->expected->rooted = stack->expected->settled = rooted;
}
