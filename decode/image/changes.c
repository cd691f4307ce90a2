// SPDX-License-Identifier: GPL-2.0
#include "decode/image/changes.h"

#include "decode/base/a64.h"
#include "decode/input/perf/code_format.h"

#define WORD 4

/* What choose() returns, other than the number of a copy. */
#define ORIGINAL  (-1)
#define NOT_KNOWN (-2)

void changes_init(struct changes *changes)
{
	history_init(&changes->looks);
	history_init(&changes->copies);
	history_init(&changes->pokes);
}

void changes_clear(struct changes *changes)
{
	history_clear(&changes->looks);
	history_clear(&changes->copies);
	history_clear(&changes->pokes);
}

void changes_add(struct changes *changes, const struct mapping *change)
{
	history_insert(change->kind == CODE_POKE ? &changes->pokes : &changes->looks, change);
	if (change->kind == CODE_BYTES)
		history_insert(&changes->copies, change);
}

/* The answer holds only as far as every history that was consulted stays the same. */
static struct cell consult(const struct versions *versions, const struct history *history)
{
	struct cell cell = history_cell(history, versions->address);

	code_narrow(versions->code, cell.start, cell.end);
	return cell;
}

static void add_copy(struct versions *versions, const struct mapping *copy)
{
	for (unsigned int i = 0; i < versions->count; i++)
		if (versions->copies[i]->bytes == copy->bytes)
			return;
	if (versions->count == MAX_VERSIONS)
		versions->unknown = true;
	else
		versions->copies[versions->count++] = copy;
}

/* A JIT writes its code before it logs that. A look in between says nothing of the older code. */
static bool shows_next_load(const struct versions *versions, const struct mapping *copy)
{
	const struct mapping *next = versions->next_load;
	const struct code *code = versions->code;

	return next && !memcmp(copy->bytes + (code->start - copy->start),
			       (const u8 *)g_bytes_get_data(next->image->bytes, NULL) +
				       next->offset + (code->start - next->start),
			       code->end - code->start);
}

static void add_look(struct versions *versions, const struct changes *changes,
		     const struct mapping *look, bool may_be_early)
{
	const struct mapping *copy = look;

	if (look->kind == CODE_CLEAN) {
		versions->original = true;
		return;
	}
	if (look->flags & CODE_UNKNOWN) {
		copy = NULL;
	} else if (look->kind == CODE_SAME) {
		struct cell cell = consult(versions, &changes->copies);
		guint count = history_count(&changes->copies, look->same_as, false);

		copy = cell_previous(&cell, &count);
		if (copy && copy->time != look->same_as)
			copy = NULL;
	}
	if (!copy)
		versions->unknown = true;
	else if (!may_be_early || !shows_next_load(versions, copy))
		add_copy(versions, copy);
}

/* The times between which looks count. */
struct period {
	u64 from, until;
	bool ends_with_load;
};

/* A look that ends after the next mapping may have seen what was being written for that. */
static bool counts_in(struct period period, const struct mapping *look)
{
	return period.ends_with_load || look->latest < period.until;
}

/*
 * Adds the last look before @when, those during it, and the first after it. Returns the one before,
 * or NULL if the period has none.
 */
static const struct mapping *add_looks(struct versions *versions, const struct changes *changes,
				       struct period period, const struct when *when)
{
	u64 earliest = MAX(MIN(when->earliest, period.until - 1), period.from);
	struct cell cell = consult(versions, &changes->looks);
	guint back = history_count(&changes->looks, earliest, false), forth = back;
	const struct mapping *look;

	while ((look = cell_next(&cell, &forth)) && look->time < period.until) {
		if (!counts_in(period, look))
			continue;
		add_look(versions, changes, look, period.ends_with_load);
		if (look->time >= when->latest)
			break;
	}
	while ((look = cell_previous(&cell, &back)) && look->time >= period.from) {
		if (!counts_in(period, look))
			continue;
		add_look(versions, changes, look, false);
		if (look->latest <= earliest)
			return look;
	}
	return NULL;
}

static const struct mapping *look_from(const struct versions *versions,
				       const struct changes *changes, u64 time)
{
	struct cell cell = consult(versions, &changes->looks);
	guint count = time ? history_count(&changes->looks, time - 1, false) : 0;

	return cell_next(&cell, &count);
}

static u64 time_of(const struct mapping *next)
{
	return next ? next->time : UINT64_MAX;
}

void versions_add_jit(struct versions *versions, const struct changes *changes,
		      const struct when *when)
{
	const struct mapping *load = versions->load, *before;

	if (!load) {
		versions->unknown = true;
		return;
	}
	before = add_looks(versions, changes,
			   (struct period){ load->time, time_of(versions->next_load), true }, when);
	versions->original |= !before || before->time < load->latest;
}

/*
 * The first write to a page of a private mapping gives the process a copy of its own, for good. So
 * a page that is still the file's afterwards was never written. It is the same page only if
 * this mapping and the next are changes of protection, and the next does not reach beyond it.
 */
static bool stayed_clean(const struct versions *versions, const struct changes *changes,
			 const struct tenure *tenure, const struct when *when)
{
	const struct mapping *map = tenure->map, *next = tenure->next;
	const struct mapping *look = look_from(versions, changes, MIN(when->latest, time_of(next)));

	if (map->shared || !look || look->kind != CODE_CLEAN)
		return false;
	return look->latest < time_of(next) || !next ||
	       (tenure->again && next->image == map->image && next->start >= map->start &&
		next->end <= map->end);
}

/* The file may have been mapped anew, or the old mapping with its changes may have been restated. */
static void add_either_file(struct versions *versions, const struct changes *changes, u64 time)
{
	struct cell cell = consult(versions, &changes->looks);
	guint count = history_count(&changes->looks, time, false);
	const struct mapping *look = cell_previous(&cell, &count);

	versions->original = true;
	if (look)
		add_look(versions, changes, look, false);
}

static bool is_logged_in(const struct mapping *load, struct period period)
{
	return load && load->time >= period.from && load->latest < period.until;
}

/*
 * Every return to being executable is recorded as a new mapping. So memory that was executable and
 * not writable at a look has been so since the last one, and the look holds from then.
 * Failing a look, what a JIT logs of such memory holds until the next mapping.
 */
void versions_add_tenure(struct versions *versions, const struct changes *changes,
			 const struct tenure *tenure, const struct when *when)
{
	const struct mapping *map = tenure->map;
	const struct mapping *first = look_from(versions, changes, map->time);
	struct period period = { .from = map->time, .until = time_of(tenure->next) };
	bool sealed = first && (first->flags & CODE_SEALED) && first->latest < period.until &&
		      !map->writable;

	if (!versions->from_file) {
		if (sealed)
			add_looks(versions, changes, period, when);
		else if (is_logged_in(versions->load, period) && !map->writable && !map->shared)
			versions->original = true;
		else
			versions_add_jit(versions, changes, when);
	} else if (map->writable) {
		if (stayed_clean(versions, changes, tenure, when))
			versions->original = true;
		else
			versions->unknown = true;
	} else if (!add_looks(versions, changes, period, when)) {
		if (tenure->doubtful)
			versions->unknown |= !sealed;
		else if (!tenure->again)
			versions->original = true;
		else if (!sealed || !(first->flags & CODE_PROMPT))
			add_either_file(versions, changes, map->time);
	}
}

void versions_add_child(struct versions *versions, const struct changes *changes, u64 born,
			const struct mapping *next, const struct when *when)
{
	add_looks(versions, changes, (struct period){ .from = born, .until = time_of(next) }, when);
}

/* A poke without a value stands for any number that were missed, and is followed by their result. */
void versions_add_pokes(struct versions *versions, const struct changes *changes,
			const struct mapping *map, const struct when *when)
{
	struct cell cell = consult(versions, &changes->pokes);
	guint count = history_count(&changes->pokes, when->latest, false);
	const struct mapping *poke;

	while ((poke = cell_previous(&cell, &count)) && poke->latest >= map->time) {
		bool done = poke->latest <= when->earliest;

		if (poke->bytes)
			add_copy(versions, poke);
		else
			versions->unknown |= !done;
		if (versions->unknown || (poke->bytes && done))
			return;
	}
	versions->original = true;

	/* A poke that came before the text was copied has hidden the word that it replaced. */
	count = history_count(&changes->pokes, when->latest, false);
	poke = cell_next(&cell, &count);
	versions->unknown |= poke && poke->time < map->image->copied;
}

/*
 * BRK and UDF, which fill memory that is not in use. The trace would show the exception if one had
 * run, so whatever passed its address without that was another version.
 */
static bool traps(u32 word)
{
	return is_brk(word) || word <= UINT16_MAX;
}

static int choose(const struct versions *versions, u64 address)
{
	const struct code *code = versions->code;
	u32 original = code->bytes ? load32(code->bytes + (address - code->start)) : 0;
	u32 word = versions->original ? original : 0;
	int chosen = 0;

	for (unsigned int i = 0; i < versions->count; i++) {
		const struct mapping *copy = versions->copies[i];
		u32 other = load32(copy->bytes + (address - copy->start));

		if (traps(word) && (!traps(other) || !i)) {
			word = other;
			chosen = (int)i;
		} else if (other != word && !traps(other)) {
			return NOT_KNOWN;
		}
	}
	return code->bytes && (word == original || is_brk(word)) ? ORIGINAL : chosen;
}

static void lose(struct code *code)
{
	code->bytes = NULL;
	code->failure = TRBE_CAUSE_CHANGED_CODE;
}

void versions_settle(const struct versions *versions)
{
	u64 start = versions->address & -(u64)WORD, end = start + WORD;
	struct code *code = versions->code;
	const struct mapping *copy;
	int chosen;

	/* With no version at all, the reason why there are no bytes stands. */
	if (!versions->count && (!code->bytes || !versions->unknown))
		return;
	if (versions->unknown || (versions->original && !code->bytes) || start < code->start ||
	    code->end - start < WORD) {
		lose(code);
		return;
	}

	chosen = choose(versions, start);
	while (start - code->start >= WORD && choose(versions, start - WORD) == chosen)
		start -= WORD;
	while (code->end - end >= WORD && choose(versions, end) == chosen)
		end += WORD;
	code_narrow(code, start, end);
	if (chosen == NOT_KNOWN)
		lose(code);
	if (chosen < 0)
		return;

	copy = versions->copies[chosen];
	if (!code->bytes) {
		code->image = copy->image;
		code->bias = 0;
	}
	code->bytes = copy->bytes + (start - copy->start);
}
