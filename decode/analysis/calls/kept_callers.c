// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/kept_callers.h"

#include "decode/image/load.h"

static struct code find_code(const struct trbe_capture *capture, int tid, u64 time, u64 address)
{
	const struct machine *machine = capture->machine;
	struct when when = { time, time, .tid = tid };
	struct code code;

	machine_find_code(machine, TRBE_NO_ID, machine_task(machine, tid, time), address, &when,
			  &code);
	return code;
}

struct trbe_location locate_address(const struct trbe_capture *capture, int tid, u64 time,
				    u64 address)
{
	struct code code = find_code(capture, tid, time, address);

	return location_in(&code, address);
}

bool is_mapped_code(const struct trbe_capture *capture, int tid, u64 time, u64 address)
{
	struct code code = find_code(capture, tid, time, address);

	return code.bytes || code.failure != TRBE_CAUSE_UNMAPPED;
}

struct trbe_image *mapped_image(const struct trbe_capture *capture, int tid, u64 time, u64 address)
{
	return find_code(capture, tid, time, address).image;
}

void warn_if_missing(const struct trbe_capture *capture, struct trbe_image *image)
{
	if (image && image->kind == IMAGE_FILE && !image_load(image))
		report_warning(
			capture->reporter,
			"%s: %s, so its code has no names and its trace is not decoded; give --symfs the traced machine's files, or run 'trbe pack' there",
			image->name, image->problem ?: "it was not found");
}

/* After a call that never returns, the return address may be outside the function. */
static struct caller locate_caller(const struct trbe_capture *capture,
				   const struct kept_thread *kept, u64 word)
{
	struct caller caller = {
		.interrupted = word & CALLER_INTERRUPTED,
		.after_hole = word & CALLER_AFTER_HOLE,
	};
	u64 back = caller.interrupted ? 0 : A64_SIZE;

	caller.location =
		locate_address(capture, kept->tid, kept->time, caller_address(word) - back);
	caller.symbol = trbe_symbol_at(&caller.location);
	caller.location.address += back;
	caller.location.image_address += back;
	return caller;
}

GArray *kept_callers(const struct trbe_capture *capture, const struct kept_thread *kept)
{
	const u64 *words = (const void *)kept->callers->data;
	guint count = kept->callers->len;
	GArray *callers = g_array_sized_new(FALSE, FALSE, sizeof(struct caller), count);
	struct caller caller = { 0 };
	u64 located = TRBE_NO_ADDRESS;

	for (guint i = 0; i < count; i++) {
		if (i + 1 < count && words[i + 1] & CALLER_INTERRUPTED)
			continue;
		if (words[i] != located)
			caller = locate_caller(capture, kept, located = words[i]);
		g_array_append_val(callers, caller);
	}
	return callers;
}

/* A system call that is to be restarted has the PC at its own instruction. */
bool is_kept_point(const struct kept_thread *kept, u64 address)
{
	u64 pc = kept->registers[REGISTER_PC];

	return address == pc || address == pc + A64_SIZE || address + A64_SIZE == pc;
}

/* Where the thread goes on in user space. */
static u64 user_address(const struct stack *stack)
{
	u64 address = stack->suspension.active ? stack->suspension.resume : stack->onward.target;

	for (guint i = stack->depth; i--;) {
		const struct frame *frame = frame_at(stack, i);

		if (!is_kernel_address(frame->public.location.address))
			break;
		if (frame->interrupted.active)
			address = frame->interrupted.resume;
	}
	return address;
}

bool supply_kept_callers(const struct trbe_capture *capture, const struct kept_thread *kept,
			 struct stack *stack, u64 next)
{
	g_autoptr(GArray) callers = NULL;

	if (!is_kept_point(kept, stack->depth ? user_address(stack) : next))
		return false;
	callers = kept_callers(capture, kept);
	if (stack->depth)
		return stack_supply_callers(stack, (const void *)callers->data, callers->len,
					    kept->whole_stack);
	stack_expect_callers(stack, (const void *)callers->data, callers->len, kept->whole_stack);
	return true;
}
