// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/inline_stack.h"

struct inline_stack *inline_stack_new(void)
{
	struct inline_stack *inlined = g_new0(struct inline_stack, 1);

	inlined->starts = g_array_new(FALSE, FALSE, sizeof(guint));
	inlined->copies = g_ptr_array_new();
	return inlined;
}

void inline_stack_free(struct inline_stack *inlined)
{
	if (!inlined)
		return;
	g_free(inlined->stack.frames);
	g_array_unref(inlined->starts);
	g_ptr_array_unref(inlined->copies);
	g_free(inlined);
}

static void cut_to(struct inline_stack *inlined, guint depth)
{
	inlined->stack.depth = depth;
	inlined->stack.unchanged = MIN(inlined->stack.unchanged, depth);
	g_ptr_array_set_size(inlined->copies, (int)depth);
}

static void add_frame(struct inline_stack *inlined, const struct frame *frame,
		      const struct trbe_inline *copy)
{
	struct stack *stack = &inlined->stack;

	if (stack->depth == stack->capacity) {
		stack->capacity = 2 * stack->capacity + 16;
		stack->frames = g_renew(struct frame, stack->frames, stack->capacity);
	}
	stack->frames[stack->depth++] = *frame;
	g_ptr_array_add(inlined->copies, (void *)copy);
}

/* Makes @copy and those around it the frames from @index on, and returns the index after them. */
static guint place_copy(struct inline_stack *inlined, guint index, const struct trbe_inline *copy,
			const struct place *here)
{
	struct frame frame = { .link = TRBE_NO_ADDRESS };

	if (!copy)
		return index;
	index = place_copy(inlined, index, copy->outer, here);
	if (index < inlined->stack.depth && inlined->copies->pdata[index] == copy)
		return index + 1;
	cut_to(inlined, index);
	if (index >= TRBE_MAX_DEPTH)
		return index;
	frame.public =
		(struct trbe_frame){ here->location, copy->function, TRBE_ENTRY_INLINED, false };
	add_frame(inlined, &frame, copy);
	return index + 1;
}

void inline_stack_follow(struct inline_stack *inlined, struct stack *real, const struct place *here)
{
	GArray *starts = inlined->starts;

	if (real->unchanged < starts->len) {
		cut_to(inlined, g_array_index(starts, guint, real->unchanged));
		g_array_set_size(starts, real->unchanged);
	}
	while (starts->len < real->depth) {
		g_array_append_val(starts, inlined->stack.depth);
		add_frame(inlined, frame_at(real, starts->len - 1), NULL);
	}
	if (here && starts->len)
		cut_to(inlined,
		       place_copy(inlined, g_array_index(starts, guint, starts->len - 1) + 1,
				  here->copy, here));
	inlined->stack.abandoned |= real->abandoned;
	inlined->stack.overflowed |= real->overflowed;
	real->unchanged = real->depth;
	real->abandoned = real->overflowed = false;
}
