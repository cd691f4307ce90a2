// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/frame.h"

#include "decode/image/load.h"

struct caller caller_in(const struct frame *frame, u64 address)
{
	const struct trbe_location *seen = &frame->public.location;

	return (struct caller){
		.location = { address, seen->image, address - seen->address + seen->image_address },
		.symbol = frame->public.symbol,
	};
}

/* An exception may come between a branch and its target, which is then in no frame yet. */
static void append_interrupted(GArray *callers, const struct frame *frame,
			       const struct suspension *suspension)
{
	struct caller caller = caller_in(frame, suspension->resume);
	size_t size;

	if (suspension->onward.kind != TRBE_BRANCH_NONE) {
		if (!image_code(caller.location.image, caller.location.image_address, &size))
			caller.location = (struct trbe_location){ .address = suspension->resume };
		caller.symbol = trbe_symbol_at(&caller.location);
	}
	caller.interrupted = true;
	g_array_append_val(callers, caller);
	if (is_call(suspension->onward.kind)) {
		caller = caller_in(frame, suspension->onward.link);
		g_array_append_val(callers, caller);
	}
}

guint append_callers(GArray *callers, const struct frame *frames, guint index)
{
	while ((index = owner_of(frames, index)) && !frames[index].public.detached) {
		const struct frame *callee = &frames[index--];
		struct caller caller = caller_in(&frames[index], callee->link);

		if (callee->interrupted.active)
			append_interrupted(callers, &frames[index], &callee->interrupted);
		else
			g_array_append_val(callers, caller);
	}
	return index;
}

/* @caller may be NULL. */
static void link_to(struct frame *frame, const struct caller *caller)
{
	u64 address = caller ? caller->location.address : TRBE_NO_ADDRESS;

	frame->public.detached = !caller || caller->after_hole || !caller->location.image;
	frame->link = TRBE_NO_ADDRESS;
	if (frame->public.detached)
		return;
	if (caller->interrupted)
		frame->interrupted = (struct suspension){
			.active = true,
			.resume = address,
			.onward = { TRBE_BRANCH_NONE, address, address },
		};
	else
		frame->link = address;
}

void append_frames(GArray *frames, const struct caller *callers, guint count, bool rooted,
		   struct frame *callee)
{
	for (guint i = count + 1; i--;) {
		struct frame frame = { .landing = TRBE_NO_ADDRESS }, *linked = i ? &frame : callee;

		link_to(linked, i < count ? &callers[i] : NULL);
		if (i == count && rooted)
			linked->public.detached = false;
		if (!i || !callers[i - 1].location.image)
			continue;
		frame.public.location = callers[i - 1].location;
		frame.public.symbol = callers[i - 1].symbol;
		frame.public.entry = TRBE_ENTRY_UNSEEN;
		g_array_append_val(frames, frame);
	}
}
