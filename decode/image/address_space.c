// SPDX-License-Identifier: GPL-2.0
#include "decode/image/address_space.h"

#include "decode/base/a64.h"
#include "decode/image/changes.h"

/* These bound the time that an answer takes where the same memory is mapped again and again. */
#define MAX_TENURES  64
#define MAX_REMAPPED 16

struct jit_layer {
	const struct history *loads;
	struct trbe_image *dump;
	guint execs;
};

struct address_space {
	struct history history;
	struct changes changes;
	bool writes_files; /* it has had a mapping of a file that was writable */
	GArray *jits;
	guint execs;
	const struct address_space *parent;
	guint inherited; /* how many of the parent's mappings came before the fork */
	u64 born;
};

/* A place in the mappings of one address, from which to go back through a process's ancestors. */
struct cursor {
	const struct address_space *space;
	guint count;
	u64 address;
	struct code *code;
};

/* A walk back in time, to the mapping that was in force at the earliest time. */
struct search {
	u64 address;
	struct when when;
	struct code *code;
	const struct mapping *found;
	const struct history *history; /* that holds it */
	struct cursor before;	       /* is just before it, unless it is a JIT's */
	unsigned int candidates;
	bool ambiguous;
	bool forgotten; /* one of the candidates stands for mappings that were not recorded */
};

struct address_space *address_space_new(const struct address_space *parent, u64 time)
{
	struct address_space *space = g_new0(struct address_space, 1);

	history_init(&space->history);
	changes_init(&space->changes);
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
	changes_clear(&space->changes);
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
	space->writes_files |= map.writable && !is_anonymous(&map);
	history_add(&space->history, &map);
}

void address_space_add_change(struct address_space *space, const struct mapping *change)
{
	changes_add(&space->changes, change);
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

GPtrArray *address_space_mappings(const struct address_space *space)
{
	GPtrArray *mappings = g_ptr_array_new();

	for (guint count = space->history.mappings->len; space;
	     count = space->inherited, space = space->parent) {
		while (count--) {
			struct mapping *map = history_item(&space->history, count);

			if (!map->image)
				return mappings;
			g_ptr_array_add(mappings, map);
		}
	}
	return mappings;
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

static void consider(struct search *search, const struct history *history,
		     const struct mapping *map)
{
	bool rival = search->found && !same_code(map, search->found);

	if (rival && !has_code(search, map))
		return;
	search->ambiguous = rival && has_code(search, search->found);
	search->forgotten |= map->image->kind == IMAGE_FORGOTTEN;
	search->found = map;
	search->history = history;
	search->candidates++;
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
			consider(search, history, map);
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

	for (;;) {
		bool settled = search_history(search, &space->history, count);

		if (search->history == &space->history)
			search->before =
				(struct cursor){ space,
						 search->found - history_item(search->history, 0),
						 search->address, search->code };
		if (settled || !space->parent)
			return;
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

/* Leaves of the stretch what lies between two patch sites, or else just the one at @address. */
static void avoid_patch_sites(const GArray *patch_sites, u64 address, struct code *code)
{
	const u64 *sites = (const u64 *)patch_sites->data;
	size_t count = count_while(i, patch_sites->len, sites[i] + code->bias <= address);
	u64 last = count ? sites[count - 1] + code->bias : 0;

	if (count && address - last < A64_SIZE) {
		code_narrow(code, last, last + A64_SIZE);
		code->bytes = NULL;
		code->failure = TRBE_CAUSE_CHANGED_CODE;
		return;
	}
	code_narrow(code, count ? last + A64_SIZE : 0,
		    count < patch_sites->len ? sites[count] + code->bias : UINT64_MAX);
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
		code->image = part->member ?: map->image;
		if (map->image->patch_sites)
			avoid_patch_sites(map->image->patch_sites, address, code);
		return;
	}
	code->start = address;
	code->end = address + 1;
}

static void conclude(const struct search *search)
{
	if (search->ambiguous) {
		search->code->image = NULL;
		search->code->failure =
			search->forgotten ? TRBE_CAUSE_UNTRACED : TRBE_CAUSE_AMBIGUOUS_IMAGE;
	} else if (search->found) {
		find_bytes(search->found, search->address, search->code);
	}
}

static struct cell cell_of(const struct cursor *cursor)
{
	struct cell cell = history_cell(&cursor->space->history, cursor->address);

	code_narrow(cursor->code, cell.start, cell.end);
	return cell;
}

static const struct mapping *step_back(struct cursor *cursor)
{
	for (;;) {
		struct cell cell = cell_of(cursor);
		const struct mapping *map = cell_previous(&cell, &cursor->count);

		if (map || !cursor->space->parent)
			return map;
		cursor->count = cursor->space->inherited;
		cursor->space = cursor->space->parent;
	}
}

/*
 * Whether a mapping has just a part of a segment of code. A loader maps whole segments, so if those
 * addresses had that code already, someone has made them writable, which perf does not record, and
 * then executable again.
 */
static bool is_partial(const struct mapping *map)
{
	const struct image_part *part;

	if (map->image->kind != IMAGE_FILE)
		return false;
	for_each_item(part, map->image->parts) {
		u64 end = map->offset + (map->end - map->start);

		if (!part->is_data && part->offset < end &&
		    map->offset < part->offset + part->size &&
		    (part->offset < map->offset || end < part->offset + part->size))
			return true;
	}
	return false;
}

static bool follows_exec(const struct cursor *cursor)
{
	return cursor->count && !history_item(&cursor->space->history, cursor->count - 1)->image;
}

/*
 * The same for a whole segment. It cannot have been unloaded and loaded again if it is the program's,
 * or if the loader's first mapping of the file was larger. A loader itself maps code again only to put
 * each later segment in its place, and to turn on BTI. @cursor is just before @map.
 */
static bool is_reprotected(const struct mapping *map, struct cursor cursor)
{
	int repeats = !map->found;

	for (int i = 0; map->image->kind == IMAGE_FILE && i < MAX_REMAPPED; i++) {
		const struct mapping *earlier = step_back(&cursor);

		if (!earlier || !same_code(earlier, map) || earlier->start > map->start ||
		    earlier->end < map->end)
			return false;
		if (earlier->end - earlier->start > map->end - map->start || follows_exec(&cursor))
			return repeats > (map->start > earlier->start) + map->image->may_use_bti;
		repeats += !earlier->found;
	}
	return false;
}

/* @cursor is just before the tenure's mapping. */
static void review_past(struct tenure *tenure, struct cursor cursor)
{
	const struct mapping *map = tenure->map;

	tenure->again = tenure->doubtful = is_reprotected(map, cursor);
	for (int i = 0; i < MAX_REMAPPED && !tenure->doubtful; i++) {
		const struct mapping *earlier = step_back(&cursor);

		if (earlier && earlier->image && earlier->image->kind == IMAGE_FORGOTTEN)
			continue;
		if (!earlier || !same_code(earlier, map))
			return;
		tenure->again = true;
		tenure->doubtful = earlier->writable || is_partial(map);
		map = earlier;
	}
}

/* Goes through the same mappings as search_history(), and returns what that does. */
static bool add_tenures(struct versions *versions, const struct search *files, struct cursor cursor,
			const struct when *when)
{
	const struct changes *changes = &cursor.space->changes;
	struct cell cell = cell_of(&cursor);
	guint later = cursor.count, tenures = 0;
	const struct mapping *next = cell_next(&cell, &later), *map;

	for (; (map = cell_previous(&cell, &cursor.count)); next = map) {
		struct tenure tenure = { .map = map, .next = next };
		bool own = when->anchor && map->tid == when->tid;

		if (own && map->time > when->anchor)
			continue;
		if (!versions->from_file && ++tenures > MAX_TENURES) {
			versions_add_jit(versions, changes, when);
			return true;
		}
		if (same_code(map, files->found)) {
			if (versions->from_file)
				review_past(&tenure, cursor);
			versions_add_tenure(versions, changes, &tenure, when);
		}
		if (own || map->time <= when->earliest)
			return true;
	}
	versions_add_child(versions, changes, cursor.space->born, next, when);
	return false;
}

static void add_versions(struct versions *versions, const struct search *files,
			 const struct address_space *space, struct when when)
{
	struct cursor cursor = { space, history_count(&space->history, when.latest, false),
				 files->address, files->code };

	while (!add_tenures(versions, files, cursor, &when) && cursor.space->parent) {
		when = (struct when){ .earliest = cursor.space->born,
				      .latest = cursor.space->born };
		cursor.count = cursor.space->inherited;
		cursor.space = cursor.space->parent;
	}
}

static bool may_have_changed(const struct address_space *space, const struct search *files,
			     bool from_file)
{
	if (from_file && (files->candidates > 1 || is_partial(files->found) ||
			  is_reprotected(files->found, files->before)))
		return true;
	for (; space && space->execs >= files->found->execs; space = space->parent)
		if (has_changes(&space->changes) || (from_file && space->writes_files))
			return true;
	return false;
}

/* A program that wants huge pages for its text copies that to anonymous memory in the same place. */
static void recognise_file(const struct address_space *space, u64 address, u64 time,
			   struct code *code)
{
	struct cursor cursor = { space, history_count(&space->history, time, false), address,
				 code };
	struct code file = { .end = UINT64_MAX };
	struct search edges = { .address = address, .code = &file };
	const struct mapping *map;

	while ((map = step_back(&cursor)) && is_anonymous(map))
		cursor.count = map->first_anonymous;
	if (!map || !map->image)
		return;
	has_code(&edges, map);
	code_narrow(code, file.start, file.end);
	file = (struct code){ .start = code->start, .end = code->end };
	find_bytes(map, address, &file);
	if (file.bytes && file.start == code->start && file.end == code->end &&
	    !memcmp(file.bytes, code->bytes, code->end - code->start))
		*code = file;
}

static const struct mapping *next_load(const struct search *jit)
{
	struct cell cell = history_cell(jit->history, jit->address);
	guint count = jit->found - history_item(jit->history, 0) + 1;

	return cell_next(&cell, &count);
}

/* For a file's own bytes, which stay until the next mapping. */
static struct lifetime lifetime_of(const struct address_space *space, const struct search *files)
{
	struct cell cell = history_cell(&space->history, files->address);
	bool inherited = files->before.space != space;
	guint count = inherited ? 0 : files->before.count + 1;
	const struct mapping *next = cell_next(&cell, &count);

	return (struct lifetime){ inherited ? 0 : files->found->time,
				  next ? next->time : UINT64_MAX };
}

static void follow_changes(const struct address_space *space, const struct search *files,
			   const struct search *jit, const struct when *when)
{
	struct code *code = files->code;
	struct versions versions = { .address = files->address, .code = code };
	bool had_bytes = code->bytes;

	versions.from_file = had_bytes && !jit->found;
	if (!may_have_changed(space, files, versions.from_file)) {
		if (versions.from_file)
			code->lifetime = lifetime_of(space, files);
		return;
	}
	if (jit->found) {
		versions.load = jit->found;
		versions.next_load = next_load(jit);
	}
	if (!is_kernel_image(files->found->image))
		add_versions(&versions, files, space, *when);
	else if (had_bytes)
		versions_add_pokes(&versions, &space->changes, files->found, when);
	versions_settle(&versions);
	if (code->bytes && !had_bytes)
		recognise_file(space, files->address, when->latest, code);
}

void address_space_find(const struct address_space *space, u64 address, const struct when *when,
			struct code *code)
{
	struct search files = { .address = address, .when = *when, .code = code };
	struct search jit = files;

	*code = (struct code){ .end = UINT64_MAX, .failure = TRBE_CAUSE_UNMAPPED };
	search_mappings(&files, space);
	conclude(&files);
	if (!files.found || files.ambiguous)
		return;
	if (!code->bytes) {
		/* A JIT logs its code from user space, so that the anchor says nothing. */
		jit.when.anchor = 0;
		search_jits(&jit, space, files.found->execs);
		conclude(&jit);
	}
	if (!jit.ambiguous)
		follow_changes(space, &files, &jit, when);
}
