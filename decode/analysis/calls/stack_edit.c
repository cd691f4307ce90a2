// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/stack_edit.h"

#include "decode/image/load.h"

/* Only so many detached frames of a stack learn their callers, which bounds the depth of all. */
#define MAX_LEARNING 3

/* The C library's two frames below a thread's function, and that function. */
#define THREAD_FRAMES 3

#define A64_MOV_FP_ZERO 0xd280001d

void stack_init(struct stack *stack)
{
	*stack = (struct stack){
		.onward = ONWARD_NOWHERE,
		.max_depth = TRBE_MAX_DEPTH,
		.lineages = g_ptr_array_new_with_free_func((GDestroyNotify)lineage_unref),
		.before = g_array_new(FALSE, FALSE, sizeof(struct frame)),
		.parked = parked_new(),
	};
}

void stack_clear(struct stack *stack)
{
	struct frame *frame;

	g_free(stack->frames);
	g_ptr_array_unref(stack->lineages);
	g_clear_pointer(&stack->expected, lineage_unref);
	for_each_item(frame, stack->before)
		g_clear_pointer(&frame->lineage, lineage_unref);
	g_array_unref(stack->before);
	g_clear_pointer(&stack->candidates, g_array_unref);
	parked_unref(stack->parked);
}

static void *copy_lineage(const void *lineage, void *unused G_GNUC_UNUSED)
{
	return lineage_ref((struct lineage *)lineage);
}

void stack_copy(struct stack *to, const struct stack *from)
{
	struct frame *frame;

	*to = *from;
	to->capacity = from->depth;
	to->frames = g_memdup2(from->frames, from->depth * sizeof(*from->frames));
	to->lineages = g_ptr_array_copy(from->lineages, copy_lineage, NULL);
	to->expected = from->expected ? lineage_ref(from->expected) : NULL;
	to->before = g_array_copy(from->before);
	for_each_item(frame, to->before)
		if (frame->lineage)
			lineage_ref(frame->lineage);
	to->candidates = from->candidates ? candidates_copy(from->candidates) : NULL;
	to->parked = parked_copy(from->parked);
}

/* A function that begins by clearing the frame pointer is its thread's first, says the ABI. */
static bool is_outermost(const struct trbe_frame *frame)
{
	size_t size;
	const u8 *code = frame->symbol ?
				 image_code(frame->location.image, frame->symbol->start, &size) :
				 NULL;

	return code && size >= 2UL * A64_SIZE &&
	       (load32(code) == A64_MOV_FP_ZERO || load32(code + A64_SIZE) == A64_MOV_FP_ZERO);
}

static bool begins_thread(const struct trbe_frame *frame)
{
	return is_outermost(frame) ||
	       (frame->symbol && g_str_equal(frame->symbol->name, "ret_from_fork"));
}

static void drop(struct lineage *lineage)
{
	lineage->settled = true;
	if (lineage->dropped)
		lineage->dropped(lineage);
}

/* The lineages of the frames from before a gap stay open for as long as those are kept. */
static void keep_before(struct stack *stack, guint keep)
{
	for (guint i = stack->before->len; i-- > keep;) {
		struct lineage *lineage = g_array_index(stack->before, struct frame, i).lineage;

		if (lineage) {
			drop(lineage);
			lineage_unref(lineage);
		}
	}
	g_array_set_size(stack->before, MIN(keep, stack->before->len));
}

/* The first frame's returns have told all that they will. */
static void join_first(struct stack *stack)
{
	if (!stack->joined)
		keep_before(stack, lineage_join(frame_at(stack, 0), stack->before));
	stack->joined = true;
}

void stack_join(struct stack *stack)
{
	if (stack->depth && frame_at(stack, 0)->public.detached &&
	    frame_at(stack, 0)->lineage->settled)
		join_first(stack);
}

static void cut_to(struct stack *stack, guint keep)
{
	stack->depth = keep;
	stack->unchanged = MIN(stack->unchanged, keep);
}

void unwind_to(struct stack *stack, guint keep)
{
	GPtrArray *lineages = stack->lineages;

	while (lineages->len) {
		struct lineage *lineage = lineages->pdata[lineages->len - 1];

		if (lineage->index < keep)
			break;
		if (!lineage->index) {
			join_first(stack);
			g_clear_pointer(&stack->candidates, g_array_unref);
		}
		drop(lineage);
		g_ptr_array_set_size(lineages, (int)lineages->len - 1);
	}
	cut_to(stack, keep);
}

static void make_room(struct stack *stack)
{
	if (stack->depth < stack->capacity)
		return;
	stack->capacity = MAX(MIN(2 * stack->capacity + 16, stack->max_depth), 1);
	stack->frames = g_renew(struct frame, stack->frames, stack->capacity);
}

/* Gives the top frame a lineage. */
static void detach(struct stack *stack)
{
	struct frame *frame = top(stack);

	frame->public.detached = true;
	frame->level = 0;
	frame->lineage = g_steal_pointer(&stack->expected) ?: lineage_new();
	frame->lineage->origin = frame->public.symbol;
	frame->lineage->index = stack->depth - 1;
	stack->joined &= stack->depth > 1;
	g_ptr_array_add(stack->lineages, frame->lineage);
}

/* If the only frame turns out to be its thread's first, its lineage is complete. */
static void check_root(struct stack *stack, const struct place *here)
{
	struct frame *frame = top(stack);

	if (stack->depth > 1 || !frame->public.detached || !begins_thread(&frame->public))
		return;
	frame->lineage->rooted = frame->lineage->settled = true;
	unwind_to(stack, 0);
	keep_before(stack, 0);
	stack_push(stack, here, TRBE_ENTRY_START, false);
}

struct frame *push_frame(struct stack *stack, const struct place *here, enum trbe_entry entry)
{
	if (stack->depth == stack->max_depth) {
		unwind_to(stack, 0);
		keep_before(stack, 0);
		stack->abandoned = stack->overflowed = true;
	}
	make_room(stack);
	stack_push(stack, here, entry, false);
	if (entry == TRBE_ENTRY_START) {
		keep_before(stack, 0);
		g_clear_pointer(&stack->expected, lineage_unref);
	} else if (entry == TRBE_ENTRY_UNSEEN || stack->depth == 1) {
		detach(stack);
		check_root(stack, here);
	}
	return top(stack);
}

void replace_frame(struct stack *stack, const struct place *here, enum trbe_entry entry)
{
	guint index = running(stack);
	struct frame old = *frame_at(stack, index), *frame;

	if (entry == TRBE_ENTRY_UNSEEN) {
		unwind_to(stack, index);
		frame = push_frame(stack, here, entry);
	} else {
		cut_to(stack, index);
		frame = stack_push(stack, here, entry, old.public.detached);
		frame->lineage = old.lineage;
		frame->level = old.level;
	}
	frame->link = old.link;
	frame->replaced = old.public.symbol;
	frame->sets_jump |= old.sets_jump;
	frame->interrupted = old.interrupted;
	check_root(stack, here);
}

void attach_to(struct stack *stack, guint keep, u64 address)
{
	const struct frame *frame = frame_at(stack, running(stack));
	struct caller caller = caller_in(frame_at(stack, keep - 1), address);
	struct lineage *lineage = frame->lineage;

	if (!lineage->settled && stack->lineages->len <= MAX_LEARNING) {
		g_array_set_size(lineage->callers, frame->level);
		g_array_append_val(lineage->callers, caller);
		lineage_settle(lineage, stack->frames, keep - 1);
	}
	unwind_to(stack, keep);
}

/* If just one of the candidates is left, the stack becomes that one. */
static bool resume(struct stack *stack, const struct place *here)
{
	const struct candidate *only = parked_take(stack->parked, stack->candidates);
	g_autoptr(GArray) held = only ? g_steal_pointer(&stack->candidates) : NULL;
	const struct frame *frames;

	if (!held)
		return false;
	frames = (const void *)only->frames->data;
	if (stack->depth && !top(stack)->lineage->settled)
		lineage_settle(top(stack)->lineage, frames, only->depth - 1);
	unwind_to(stack, 0);
	for (guint i = 0; i < only->depth && i < stack->max_depth; i++) {
		make_room(stack);
		stack->frames[stack->depth++] = frames[i];
		top(stack)->public.entry = TRBE_ENTRY_RESUMED;
		if (frames[i].public.detached)
			detach(stack);
	}
	if (!is_function_of(&top(stack)->public, here))
		replace_frame(stack, here, TRBE_ENTRY_RESUMED);
	return true;
}

/* Returns false if the lineage cannot take @caller, or has another at that level. */
static bool learn(struct stack *stack, const struct frame *frame, const struct caller *caller)
{
	struct lineage *lineage = frame->lineage;

	if (frame->level < lineage->callers->len)
		return lineage_caller(lineage, frame->level)->location.address ==
		       caller->location.address;
	if (lineage->settled || frame->level >= stack->max_depth ||
	    stack->lineages->len > MAX_LEARNING)
		return false;
	g_array_append_val(lineage->callers, *caller);
	return true;
}

void climb_to(struct stack *stack, const struct place *here, bool interrupted)
{
	struct caller caller = { here->location, here->symbol, .interrupted = interrupted };
	guint index = running(stack);
	struct frame old = *frame_at(stack, index), *frame;

	if (!learn(stack, &old, &caller)) {
		unwind_to(stack, index);
		push_frame(stack, here, TRBE_ENTRY_UNSEEN);
		return;
	}
	cut_to(stack, index);
	frame = stack_push(stack, here, TRBE_ENTRY_UNSEEN, true);
	frame->lineage = old.lineage;
	frame->level = old.level + 1;
	if (!index && stack->candidates) {
		candidates_return(stack->candidates, here->location.address);
		if (resume(stack, here))
			return;
	}
	check_root(stack, here);
}

/* Returns the frames, and below them those of all the callers that are known. */
static GArray *copy_frames(const struct stack *stack)
{
	GArray *frames = g_array_sized_new(FALSE, FALSE, sizeof(struct frame), stack->depth);
	struct frame first = *frame_at(stack, 0), *frame;

	if (first.public.detached) {
		const struct lineage *lineage = first.lineage;
		guint count = lineage->callers->len - first.level;

		if (count && count + stack->depth <= stack->max_depth)
			append_frames(frames, lineage_caller(lineage, first.level), count,
				      lineage->rooted, &first);
	}
	g_array_append_val(frames, first);
	g_array_append_vals(frames, stack->frames + 1, stack->depth - 1);
	for_each_item(frame, frames)
		frame->lineage = NULL;
	return frames;
}

/* The index of the frame from before the gap at which the part numbered @part begins. */
static guint find_part(const GArray *before, guint part)
{
	guint index = 0;

	while (index < before->len &&
	       (!g_array_index(before, struct frame, index).public.detached || part--))
		index++;
	return index;
}

void set_aside(struct stack *stack)
{
	g_autoptr(GArray) frames = NULL;
	struct lineage *lineage, *open = NULL;
	struct frame *outermost;
	bool joined;

	g_clear_pointer(&stack->expected, lineage_unref);
	if (!stack->depth)
		return;
	lineage = frame_at(stack, 0)->public.detached ? frame_at(stack, 0)->lineage : NULL;
	if (lineage)
		join_first(stack);
	frames = copy_frames(stack);
	outermost = (void *)frames->data;

	/* They take the place of the part that they were joined to, or else go above all parts. */
	if (lineage && !lineage->settled) {
		keep_before(stack, find_part(stack->before, MAX_LEARNING - 1));
		open = g_ptr_array_steal_index(stack->lineages, 0);
	}
	joined = lineage && lineage->rest;
	unwind_to(stack, 0);
	g_clear_pointer(&stack->candidates, g_array_unref);
	if (joined && stack->before->len) {
		open = g_array_index(stack->before, struct frame, stack->before->len - 1).lineage;
		g_array_set_size(stack->before, stack->before->len - 1);
	} else if (!open) {
		keep_before(stack, outermost->public.detached ?
					   find_part(stack->before, MAX_LEARNING - 1) :
					   0);
	}
	outermost->lineage = open;
	outermost->level = open ? open->callers->len : 0;
	g_array_append_vals(stack->before, frames->data, frames->len);
}

void keep_lasting(struct stack *stack)
{
	const struct frame *frames = (const void *)stack->before->data;
	guint rooted = find_part(stack->before, 0), keep = 0;

	if (rooted && is_outermost(&frames->public))
		keep = MIN(rooted, THREAD_FRAMES);
	for (guint i = rooted; i--;)
		if (frames[i].public.symbol && g_str_equal(frames[i].public.symbol->name, "main"))
			keep = i + 1;
	keep_before(stack, keep);
}

void switch_to(struct stack *stack, const struct place *here, GArray *candidates)
{
	g_autoptr(GArray) unsure = g_steal_pointer(&stack->candidates);
	g_autoptr(GArray) frames = NULL;

	if (frame_at(stack, 0)->public.detached)
		join_first(stack);
	frames = copy_frames(stack);
	unwind_to(stack, 0);
	if (unsure && unsure->len)
		parked_add_each(stack->parked, unsure, (const void *)frames->data, frames->len);
	else
		parked_add(stack->parked, g_steal_pointer(&frames));
	keep_before(stack, 0);
	stack->abandoned = true;

	stack->candidates = candidates;
	if (!candidates || !resume(stack, here))
		push_frame(stack, here,
			   !candidates && is_start(here) ? TRBE_ENTRY_START : TRBE_ENTRY_UNSEEN);
}
