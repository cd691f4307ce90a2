// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/parked.h"

/* A switch looks at every distinct stack. Past this many, no switch is followed any more. */
#define MAX_STACKS 1024

/* The count of a stack that may or may not have been taken. It stays a candidate for good. */
#define UNCOUNTED G_MAXUINT

struct parked {
	GHashTable *stacks; /* for each distinct array of frames, how many stacks are like it */
	bool overfull;
};

static const struct frame *frames_of(const GArray *frames)
{
	return (const void *)frames->data;
}

static guint hash_frames(const void *key)
{
	const struct frame *frame;
	guint hash = 0;

	for_each_item(frame, (const GArray *)key)
		hash = hash_pair(hash, frame->link + (uintptr_t)frame->public.symbol);
	return hash;
}

static gboolean equal_frames(const void *left, const void *right)
{
	const struct frame *a = frames_of(left), *b = frames_of(right);
	guint count = ((const GArray *)left)->len;

	if (count != ((const GArray *)right)->len)
		return false;
	for (; count--; a++, b++)
		if (a->link != b->link || a->landing != b->landing ||
		    a->public.symbol != b->public.symbol ||
		    a->public.detached != b->public.detached)
			return false;
	return true;
}

struct parked *parked_new(void)
{
	struct parked *parked = g_rc_box_new0(struct parked);

	parked->stacks = g_hash_table_new_full(hash_frames, equal_frames,
					       (GDestroyNotify)g_array_unref, NULL);
	return parked;
}

struct parked *parked_ref(struct parked *parked)
{
	return g_rc_box_acquire(parked);
}

static void copy_stack(void *frames, void *count, void *stacks)
{
	g_hash_table_insert(stacks, g_array_ref(frames), count);
}

struct parked *parked_copy(const struct parked *parked)
{
	struct parked *copy = parked_new();

	g_hash_table_foreach(parked->stacks, copy_stack, copy->stacks);
	copy->overfull = parked->overfull;
	return copy;
}

static void parked_clear(void *item)
{
	g_hash_table_unref(((struct parked *)item)->stacks);
}

void parked_unref(struct parked *parked)
{
	g_rc_box_release_full(parked, parked_clear);
}

void parked_forget(struct parked *parked)
{
	g_hash_table_remove_all(parked->stacks);
}

bool parked_is_empty(const struct parked *parked)
{
	return !g_hash_table_size(parked->stacks);
}

static guint count_of(const struct parked *parked, const GArray *frames)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(parked->stacks, frames));
}

/* Takes over @frames. */
static void set_count(struct parked *parked, GArray *frames, guint count)
{
	g_hash_table_insert(parked->stacks, frames, GUINT_TO_POINTER(count));
	parked->overfull |= g_hash_table_size(parked->stacks) > MAX_STACKS;
	if (parked->overfull)
		parked_forget(parked);
}

void parked_add(struct parked *parked, GArray *frames)
{
	guint count = count_of(parked, frames);

	set_count(parked, frames, count + (count != UNCOUNTED));
}

void parked_add_each(struct parked *parked, const GArray *candidates, const struct frame *frames,
		     guint count)
{
	const struct candidate *candidate;

	for_each_item(candidate, candidates) {
		GArray *joined = g_array_new(FALSE, FALSE, sizeof(struct frame));
		guint kept = candidate->depth;
		struct frame *first;

		/* The first of @frames is the candidate's top, or has taken its place by a tail call. */
		g_array_append_vals(joined, candidate->frames->data, kept);
		g_array_append_vals(joined, frames + !!kept, count - !!kept);
		first = &g_array_index(joined, struct frame, kept - !!kept);
		first->public.location = frames->public.location;
		first->public.symbol = frames->public.symbol;
		set_count(parked, joined, UNCOUNTED);
		set_count(parked, g_array_ref(candidate->frames), UNCOUNTED);
	}
}

/*
 * A stack goes on where its switch was to return, elsewhere in the function that went on to the
 * switch, or where it called setjmp(). Returns how many of its frames are then left, or 0.
 */
static guint resumed_depth(const GArray *array, const struct place *here)
{
	const struct frame *frames = frames_of(array);
	u64 address = here->location.address;
	guint top = array->len - 1;

	for (guint i = array->len; i--;)
		if (frames[i].landing == address)
			return i + 1;
	if (frames[top].link == address)
		return top;
	if (!here->symbol || is_start(here))
		return 0;
	if (frames[top].public.entry == TRBE_ENTRY_TAIL_CALL &&
	    frames[top].replaced == here->symbol)
		return top + 1;
	return top && is_function_of(&frames[top - 1].public, here) ? top : 0;
}

static void candidate_clear(void *item)
{
	g_array_unref(((struct candidate *)item)->frames);
}

static GArray *add_candidate(GArray *candidates, GArray *frames, guint depth)
{
	struct candidate candidate = { g_array_ref(frames), depth };

	if (!candidates) {
		candidates = g_array_new(FALSE, FALSE, sizeof(candidate));
		g_array_set_clear_func(candidates, candidate_clear);
	}
	return g_array_append_val(candidates, candidate);
}

GArray *parked_find(const struct parked *parked, const struct place *here)
{
	GArray *candidates = NULL;
	GHashTableIter iter;
	void *frames;

	g_hash_table_iter_init(&iter, parked->stacks);
	while (g_hash_table_iter_next(&iter, &frames, NULL)) {
		guint depth = resumed_depth(frames, here);

		if (depth)
			candidates = add_candidate(candidates, frames, depth);
	}
	return candidates;
}

void candidates_return(GArray *candidates, u64 address)
{
	for (guint i = candidates->len; i--;) {
		struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
		const struct frame *frames = frames_of(candidate->frames);

		if (!candidate->depth)
			continue;
		candidate->depth = owner_of(frames, candidate->depth - 1);
		if (frames[candidate->depth].public.detached)
			candidate->depth = 0;
		else if (frames[candidate->depth].link != address)
			g_array_remove_index_fast(candidates, i);
	}
}

GArray *candidates_copy(const GArray *candidates)
{
	const struct candidate *candidate;
	GArray *copy = NULL;

	for_each_item(candidate, candidates)
		copy = add_candidate(copy, candidate->frames, candidate->depth);
	return copy;
}

const struct candidate *parked_take(struct parked *parked, const GArray *candidates)
{
	const struct candidate *only = (const void *)candidates->data;
	guint count;

	if (candidates->len != 1 || !only->depth)
		return NULL;
	count = count_of(parked, only->frames);
	if (count <= 1)
		g_hash_table_remove(parked->stacks, only->frames);
	else if (count != UNCOUNTED)
		set_count(parked, g_array_ref(only->frames), count - 1);
	return only;
}
