// SPDX-License-Identifier: GPL-2.0
/*
 * The tracker says which frame each run is in, but a run does not say which way it went through its
 * function. The slice's ops do, so they are walked beside the runs. A piece is one run of one op's
 * path; pieces are counted for each context, and turned into ranges only at the end.
 */
#include "decode/analysis/profile/from_calls.h"

#include "decode/analysis/calls/tracker.h"
#include "decode/analysis/counts/counter.h"
#include "decode/analysis/profile/builder.h"

#define CACHE_BITS 15

/* Tallies keep their stores alive, so they are turned into ranges when there are more than these. */
#define MAX_STORES  16
#define MAX_TALLIES BIT(20)

struct tally {
	struct call_context *context;
	const struct run *piece;
	u64 count;
	struct binary_counts *binary;
	const struct path_store *store;
	const struct path *path;
};

/* Counts for a tally, with its key at hand. */
struct recent_tally {
	const struct call_context *context;
	const struct run *piece;
	u64 count;
	struct tally *tally;
};

struct known_call {
	const struct call_context *caller;
	u64 site, function;
	struct call_context *callee;
};

/* What is kept for each frame. */
struct level {
	struct call_context *context; /* NULL if its binary is not wanted */
	struct binary_counts *binary;
	struct trbe_image *image;
	u64 bias; /* an address in it, less the profile's */
	u64 end;  /* the address after its last instruction so far */
};

struct levels {
	guint capacity;
	struct level at[];
};

struct walk {
	struct tracker tracker;
	struct profile_builder builder;
	const struct build_id *only;
	GHashTable *tallies, *stores;

	const struct run *run; /* that the tracker is being given */
	const u32 *op;	       /* the next of the slice */
	const struct path *path;
	const struct run *piece, *pieces_end; /* those of @path that are left */

	struct trbe_image *images[2]; /* the last that were entered from another */
	struct binary_counts *binaries[2];
	struct recent_tally recent_tallies[BIT(CACHE_BITS)];
	struct known_call recent_calls[BIT(CACHE_BITS)];
};

static guint hash_tally(const void *item)
{
	const struct tally *tally = item;

	return hash_pair((uintptr_t)tally->context, (uintptr_t)tally->piece);
}

static gboolean same_tally(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return a->context == b->context && a->piece == b->piece;
}

static void add_place(struct walk *walk, const struct tally *tally, const struct trbe_range *range,
		      const struct place *place)
{
	u64 start = place->location.address, text = text_of(place->location.image);
	u64 last = place->next ? place->next->location.address - A64_SIZE :
				 range->end - range->last_size;
	struct flow_count count = { .from = place->location.image_address - text,
				    .count = tally->count };

	count.to = count.from + (MAX(start, last) - start);
	profile_add_context_range(walk->builder.profile, tally->binary, tally->context, &count);
}

static void add_tally(struct walk *walk, const struct tally *tally)
{
	u64 first = 0, at = 0;

	for (const struct run *run = tally->path->runs->runs; run != tally->piece; run++)
		first += run->instructions;
	for (u32 i = 0; i < tally->path->length; i++) {
		const struct element *element =
			element_at(tally->store, tally->path->steps[i].element);

		for (const struct place *place = element->places; place; place = place->next) {
			if (place->instructions && at - first < tally->piece->instructions)
				add_place(walk, tally, &element->range, place);
			at += place->instructions;
		}
	}
}

static void write_back(struct recent_tally *recent)
{
	if (recent->tally)
		recent->tally->count += recent->count;
	*recent = (struct recent_tally){ 0 };
}

static void add_tallies(struct walk *walk)
{
	const struct tally *tally;

	for (size_t i = 0; i < G_N_ELEMENTS(walk->recent_tallies); i++)
		write_back(&walk->recent_tallies[i]);
	for_each_member(tally, walk->tallies)
		add_tally(walk, tally);
	g_hash_table_remove_all(walk->tallies);
	g_hash_table_remove_all(walk->stores);
}

static G_GNUC_NO_INLINE struct tally *find_tally(struct walk *walk, const struct level *level)
{
	struct path_store *store = walk->tracker.merged->ops->store;
	struct tally key = { level->context, walk->piece, 0, level->binary, store, walk->path };
	struct tally *tally = g_hash_table_lookup(walk->tallies, &key);

	if (tally)
		return tally;
	if (g_hash_table_size(walk->tallies) >= MAX_TALLIES ||
	    g_hash_table_size(walk->stores) > MAX_STORES + walk->tracker.capture->settings.jobs)
		add_tallies(walk);
	if (!g_hash_table_contains(walk->stores, store))
		g_hash_table_add(walk->stores, path_store_ref(store));
	tally = g_memdup2(&key, sizeof(key));
	g_hash_table_add(walk->tallies, tally);
	return tally;
}

static void count_piece(struct walk *walk, const struct level *level)
{
	guint hash = hash_pair((uintptr_t)level->context, (uintptr_t)walk->piece);
	struct recent_tally *recent = &walk->recent_tallies[hash >> (32 - CACHE_BITS)];

	if (G_UNLIKELY(recent->piece != walk->piece || recent->context != level->context)) {
		write_back(recent);
		*recent = (struct recent_tally){ level->context, walk->piece, 0,
						 find_tally(walk, level) };
	}
	recent->count++;
}

static inline void count_run(struct tracker *tracker, struct call_thread *thread, u64 instructions)
{
	struct walk *walk = container_of(tracker, struct walk, tracker);
	struct level *level = &((struct levels *)thread->own)->at[thread->shown - 1];

	level->end = walk->run->end;
	for (; instructions; instructions -= walk->piece++->instructions) {
		while (walk->piece == walk->pieces_end) {
			walk->path = path_at(tracker->merged->ops->store, op_path(*walk->op++));
			walk->piece = walk->path->runs->runs;
			walk->pieces_end = walk->piece + walk->path->runs->count;
		}
		if (level->context)
			count_piece(walk, level);
	}
}

static struct level *level_for(struct call_thread *thread)
{
	struct levels *levels = thread->own;
	guint had = levels ? levels->capacity : 0, capacity = 2 * thread->shown + 16;

	if (had <= thread->shown) {
		levels = g_realloc(levels, sizeof(*levels) + capacity * sizeof(*levels->at));
		memset(levels->at + had, 0, (capacity - had) * sizeof(*levels->at));
		levels->capacity = capacity;
		thread->own = levels;
	}
	return &levels->at[thread->shown];
}

static struct call_context *callee_of(struct walk *walk, const struct level *from, u64 link,
				      u64 function)
{
	u64 site = link - A64_SIZE - from->bias;
	struct known_call *call =
		&walk->recent_calls[hash_pair((uintptr_t)from->context + site, function) >>
				    (32 - CACHE_BITS)];

	if (call->caller != from->context || call->site != site || call->function != function)
		*call = (struct known_call){ from->context, site, function,
					     context_called(from->binary->contexts, from->context,
							    site, function) };
	return call->callee;
}

static struct binary_counts *wanted_binary(struct walk *walk, struct trbe_image *image)
{
	struct binary_counts *binary;

	for (size_t i = 0; i < G_N_ELEMENTS(walk->images); i++)
		if (walk->images[i] == image)
			return walk->binaries[i];
	binary = builder_binary(&walk->builder, image);
	if (binary && walk->only && !same_build_id(walk->only, &binary->id))
		binary = NULL;
	walk->images[1] = walk->images[0];
	walk->binaries[1] = walk->binaries[0];
	walk->images[0] = image;
	return walk->binaries[0] = binary;
}

/* A tail call keeps the function that made it in its context, although that has left the stack. */
static void enter(struct tracker *tracker, struct call_thread *thread,
		  const struct trbe_frame *public, bool earlier G_GNUC_UNUSED)
{
	const struct frame *frame = container_of(public, struct frame, public);
	struct walk *walk = container_of(tracker, struct walk, tracker);
	bool is_entry = thread->shown + 1 == thread->view->depth && is_start(walk->run->start) &&
			public->entry != TRBE_ENTRY_RESUMED && !frame->cold;
	bool is_tail_call = is_entry && public->entry == TRBE_ENTRY_TAIL_CALL;
	struct level *level = level_for(thread), from = { 0 };
	struct trbe_image *image = public->location.image;
	u64 link = is_tail_call ? level->end : frame->link, function = 0;

	if (is_tail_call)
		from = *level;
	else if (thread->shown && !public->detached && public->entry != TRBE_ENTRY_HANDLER)
		from = level[-1];
	*level = (struct level){
		.image = image,
		.binary = image == from.image ? from.binary : wanted_binary(walk, image),
	};
	if (!level->binary)
		return;
	level->bias = public->location.address - public->location.image_address + text_of(image);
	if (public->symbol)
		function = public->symbol->start - text_of(image);

	if (image == from.image && frame->cold)
		level->context = from.context;
	else if (image == from.image && public->symbol && link != TRBE_NO_ADDRESS &&
		 public->entry != TRBE_ENTRY_JUMP)
		level->context = callee_of(walk, &from, link, function);
	else
		level->context = context_called(level->binary->contexts, NULL, 0, function);
	if (is_entry)
		profile_add_entries(walk->builder.profile, level->binary, level->context, 1);
}

static const struct call_visitor visitor = {
	.enter = enter, .leave = ignore_leave, .run = count_run, .event = ignore_event
};

void profile_add_contexts(struct profile *profile, struct trbe_counts *counts,
			  const struct build_id *only)
{
	g_autoptr(GHashTable) tallies = g_hash_table_new_full(hash_tally, same_tally, g_free, NULL);
	g_autoptr(GHashTable) stores =
		g_hash_table_new_full(NULL, NULL, (GDestroyNotify)path_store_unref, NULL);
	g_autofree struct walk *walk = g_new0(struct walk, 1);
	struct trbe_capture *capture = trbe_counts_capture(counts);
	struct tracker *tracker = &walk->tracker;

	walk->only = only;
	walk->tallies = tallies;
	walk->stores = stores;
	builder_init(&walk->builder, profile, capture);
	tracker_init(tracker, capture, NULL, &visitor, NULL);
	merge_tap(tracker->merge, counter_delegate(counts));
	while (tracker_advance(tracker)) {
		if (tracker->run == tracker->runs_end)
			continue;
		walk->op = tracker->merged->ops->items + tracker->merged->slice.first_op;
		walk->piece = walk->pieces_end = NULL;
		while (tracker->run != tracker->runs_end) {
			walk->run = tracker->run++;
			tracker_see_run(tracker, walk->run, &visitor);
		}
	}
	add_tallies(walk);
	tracker_clear(tracker);
	builder_finish(&walk->builder);
	profile->has_contexts = true;
}
