// SPDX-License-Identifier: GPL-2.0
#include "decode/image/address_space.h"

struct jit_layer {
	const struct history *loads;
	struct trbe_image *dump;
	guint execs;
};

struct address_space {
	struct history history;
	GArray *jits;
	guint execs;
	const struct address_space *parent;
	guint inherited; /* how many of the parent's mappings came before the fork */
	u64 born;
};

/* A walk back in time, to the mapping that was in force at the earliest time. */
struct search {
	u64 address;
	struct when when;
	struct code *code;
	const struct mapping *found;
	bool ambiguous;
};

struct address_space *address_space_new(const struct address_space *parent, u64 time)
{
	struct address_space *space = g_new0(struct address_space, 1);

	history_init(&space->history);
	space->jits = g_array_new(FALSE, FALSE, sizeof(struct jit_layer));
	space->parent = parent;
	space->inherited = parent ? parent->history.mappings->len : 0;
	space->execs = parent ? parent->execs : 0;
	space->born = time;
	return space;
}

void address_space_free(struct address_space *space)
{
	history_clear(&space->history);
	g_array_unref(space->jits);
	g_free(space);
}

static bool is_anonymous(const struct mapping *map)
{
	return map->image && map->image->kind == IMAGE_ANONYMOUS;
}

void address_space_add(struct address_space *space, const struct mapping *mapping)
{
	guint count = space->history.mappings->len;
	struct mapping map = *mapping;

	space->execs += !map.image;
	map.execs = space->execs;
	map.first_anonymous = count;
	if (count && is_anonymous(history_item(&space->history, count - 1)))
		map.first_anonymous = history_item(&space->history, count - 1)->first_anonymous;
	history_add(&space->history, &map);
}

void address_space_add_jit(struct address_space *space, const struct history *loads,
			   struct trbe_image *dump)
{
	struct jit_layer layer = { loads, dump, space->execs };

	g_array_append_val(space->jits, layer);
}

bool address_space_has_jit(const struct address_space *space, const struct trbe_image *dump)
{
	const struct jit_layer *layer;

	for_each_item(layer, space->jits)
		if (layer->dump == dump && layer->execs == space->execs)
			return true;
	return false;
}

guint address_space_generation(const struct address_space *space, u64 time)
{
	guint generation = history_count(&space->history, time, false);
	const struct jit_layer *layer;

	for_each_item(layer, space->jits)
		generation += history_count(layer->loads, time, false) +
			      history_count(layer->loads, time, true);
	return generation;
}

static bool same_code(const struct mapping *a, const struct mapping *b)
{
	return (a->image == b->image && a->start - a->offset == b->start - b->offset) ||
	       (is_anonymous(a) && is_anonymous(b));
}

/*
 * A loader first maps the whole span of a file as executable, and then unmaps the holes, which
 * perf does not record. The vDSO often lands in one of ld.so's.
 */
static bool has_code(struct search *search, const struct mapping *map)
{
	u64 file_base = map->start - map->offset;
	struct code *code = search->code;
	const struct image_part *part;
	bool inside = false;

	if (!image_load(map->image))
		return true;
	for_each_item(part, map->image->parts) {
		u64 edges[] = { file_base + part->offset, file_base + part->offset + part->size };

		for (size_t i = 0; i < G_N_ELEMENTS(edges); i++) {
			if (edges[i] <= search->address)
				code->start = MAX(code->start, edges[i]);
			else
				code->end = MIN(code->end, edges[i]);
		}
		inside |= !part->is_data && search->address - edges[0] < part->size;
	}
	return inside;
}

static void consider(struct search *search, const struct mapping *map)
{
	bool rival = search->found && !same_code(map, search->found);

	if (rival && !has_code(search, map))
		return;
	search->ambiguous = rival && has_code(search, search->found);
	search->found = map;
}

/*
 * Goes back through the first @count mappings, and returns whether that settles the search. Code
 * cannot run where nothing is mapped, so that one candidate is an answer whenever it appeared.
 */
static bool search_history(struct search *search, const struct history *history, guint count)
{
	struct cell cell = history_cell(history, search->address);
	const struct when *when = &search->when;
	const struct mapping *map;

	search->code->start = MAX(search->code->start, cell.start);
	search->code->end = MIN(search->code->end, cell.end);

	while ((map = cell_previous(&cell, &count))) {
		bool own = when->anchor && map->tid == when->tid;

		if (own && map->time > when->anchor)
			continue;
		if (map->image)
			consider(search, map);
		if (search->ambiguous)
			return true;
		if (own || MAX(map->time, map->latest) <= when->earliest)
			return true;
		/* A JIT may change the protection of its memory for every function. */
		if (is_anonymous(map) && !when->anchor)
			count = MAX(map->first_anonymous,
				    history_count(history, when->earliest, true));
	}
	return false;
}

static void search_mappings(struct search *search, const struct address_space *space)
{
	guint count = history_count(&space->history, search->when.latest, false);

	while (!search_history(search, &space->history, count) && space->parent) {
		count = space->inherited;
		space = space->parent;
		search->when = (struct when){ .earliest = UINT64_MAX };
	}
}

/* A child sees what its parent had compiled by the fork. */
static void search_jits(struct search *search, const struct address_space *space, guint execs)
{
	struct when *when = &search->when;

	for (; space && space->execs >= execs; space = space->parent) {
		const struct jit_layer *layer;
		bool settled = false;

		for_each_item(layer, space->jits) {
			if (layer->execs != execs)
				continue;
			if (layer->dump->problem)
				search->code->image = layer->dump;
			settled |= search_history(search, layer->loads,
						  history_count(layer->loads, when->latest, false));
		}
		if (settled)
			return;
		when->earliest = when->latest = space->born;
	}
}

static void find_bytes(const struct mapping *map, u64 address, struct code *code)
{
	u64 file_base = map->start - map->offset;
	const struct image_part *part;

	code->image = map->image;
	if (!image_load(map->image)) {
		code->failure = map->image->failure;
		return;
	}

	code->failure = is_kernel_image(map->image) ? TRBE_CAUSE_MISSING_IMAGE :
						      TRBE_CAUSE_MISMATCHED_IMAGE;
	for_each_item(part, map->image->parts) {
		u64 into = address - file_base - part->offset;

		if (into >= part->size)
			continue;
		code->start = address - MIN(address - code->start, into);
		code->end = address + MIN(code->end - address, part->size - into);
		code->bias = address - into - part->address;
		code->bytes = (const u8 *)g_bytes_get_data(map->image->bytes, NULL) +
			      (code->start - file_base);
		return;
	}
	code->start = address;
	code->end = address + 1;
}

static void conclude(const struct search *search)
{
	if (search->ambiguous) {
		search->code->image = NULL;
		search->code->failure = TRBE_CAUSE_AMBIGUOUS_IMAGE;
	} else if (search->found) {
		find_bytes(search->found, search->address, search->code);
	}
}

void address_space_find(const struct address_space *space, u64 address, const struct when *when,
			struct code *code)
{
	struct search files = { .address = address, .when = *when, .code = code };
	struct search jit = files;

	*code = (struct code){ .end = UINT64_MAX, .failure = TRBE_CAUSE_UNMAPPED };
	search_mappings(&files, space);
	conclude(&files);
	if (code->bytes || !files.found || files.ambiguous)
		return;

	/* A JIT logs its code from user space, so that the anchor says nothing. */
	jit.when.anchor = 0;
	search_jits(&jit, space, files.found->execs);
	conclude(&jit);
}
