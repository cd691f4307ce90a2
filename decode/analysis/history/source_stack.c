// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/history/source_stack.h"

struct trbe_stack {
	GArray *frames;
	bool whole;
};

static void add_frames(GArray *frames, const struct caller *caller)
{
	struct trbe_location site = caller_site(caller);
	bool placed = site.image && !caller->vague;
	struct trbe_stack_frame frame = {
		.location = site,
		.source = placed ? trbe_source_at(&site) : NULL,
		.interrupted = caller->interrupted && frames->len,
		.after_hole = caller->after_hole,
		.inlined = true,
	};

	for (const struct trbe_inline *copy = placed ? trbe_inline_at(&site) : NULL; copy;
	     copy = copy->outer) {
		frame.symbol = copy->function;
		g_array_append_val(frames, frame);
		frame.source = copy->call;
		frame.interrupted = frame.after_hole = false;
	}
	frame.symbol = caller->symbol;
	frame.inlined = false;
	g_array_append_val(frames, frame);
}

struct trbe_stack *source_stack_new(const GArray *callers, bool whole)
{
	struct trbe_stack *stack = g_new(struct trbe_stack, 1);
	const struct caller *caller;

	stack->frames =
		g_array_sized_new(FALSE, FALSE, sizeof(struct trbe_stack_frame), callers->len);
	stack->whole = whole;
	for_each_item(caller, callers)
		add_frames(stack->frames, caller);
	return stack;
}

void source_stack_free(struct trbe_stack *stack)
{
	g_array_unref(stack->frames);
	g_free(stack);
}

const struct trbe_stack_frame *trbe_stack_frame(const struct trbe_stack *stack, size_t index)
{
	if (index >= stack->frames->len)
		return NULL;
	return &g_array_index(stack->frames, struct trbe_stack_frame, index);
}

bool trbe_stack_is_whole(const struct trbe_stack *stack)
{
	return stack->whole;
}
