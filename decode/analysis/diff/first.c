// SPDX-License-Identifier: GPL-2.0
/*
 * Where two runs first took different paths. Only one binary is compared, because the dynamic linker and
 * the C library go other ways in every run, with each address and each string in the environment.
 */
#include "decode/analysis/diff/diff.h"
#include "decode/analysis/selection.h"
#include "decode/flow/path_store.h"
#include "decode/image/find.h"

struct course {
	struct trbe_counts *counts;
	struct trbe_capture *capture;
	struct selection selection; /* of the functions */
	GHashTable *images;	    /* those that are compared */
	GArray *tids;
	struct trbe_events *events;
	const struct trbe_image *last_image; /* the one that @plt is of */
	GElf_Shdr plt;
};

static bool is_program(const struct trbe_image *image)
{
	g_autofree char *name = g_path_get_basename(image->name);

	return image->kind == IMAGE_DUMP ||
	       (image->kind == IMAGE_FILE &&
		!g_regex_match_simple("\\.so($|[. ])", name, G_REGEX_RAW, 0));
}

static bool user_chose_code(const struct course *run)
{
	return run->selection.function || run->capture->machine->source.binaries;
}

static bool is_compared(struct course *run, const struct trbe_function *function)
{
	if (run->selection.function)
		return selects_symbol(&run->selection, function->symbol) &&
		       is_given(function->image);
	if (run->capture->machine->source.binaries)
		return is_given(function->image);
	return is_program(function->image);
}

static void choose_images(struct course *run)
{
	g_autoptr(GHashTable) totals = g_hash_table_new(NULL, NULL);
	bool only_hottest = !user_chose_code(run);
	const struct trbe_function *function;
	u64 most = 0;

	for (size_t i = 0; (function = trbe_counts_function(run->counts, i)); i++) {
		u64 total = GPOINTER_TO_SIZE(g_hash_table_lookup(totals, function->image)) +
			    function->instructions;

		if (!is_compared(run, function))
			continue;
		g_hash_table_insert(totals, function->image, GSIZE_TO_POINTER(total));
		if (only_hottest && total <= most)
			continue;
		if (only_hottest)
			g_hash_table_remove_all(run->images);
		g_hash_table_add(run->images, function->image);
		most = total;
	}
}

static int compare_ids(const void *a, const void *b)
{
	return compare(*(const int *)a, *(const int *)b);
}

static void run_init(struct course *run, struct trbe_counts *counts, const char *const *functions)
{
	struct trbe_events_opts opts = { .size = sizeof(opts), .functions = functions };
	const struct trbe_thread *thread;

	*run = (struct course){
		.counts = counts,
		.capture = trbe_counts_capture(counts),
		.images = g_hash_table_new(NULL, NULL),
		.tids = g_array_new(FALSE, FALSE, sizeof(int)),
	};
	selection_init(&run->selection, run->capture, &opts, NULL);
	choose_images(run);
	for (size_t i = 0; (thread = trbe_counts_thread(counts, i)); i++)
		g_array_append_vals(run->tids, &thread->tid, 1);
	g_array_sort(run->tids, compare_ids);
}

static void run_clear(struct course *run)
{
	trbe_events_free(run->events);
	selection_clear(&run->selection);
	g_hash_table_unref(run->images);
	g_array_unref(run->tids);
}

static gboolean is_like(void *image, void *value G_GNUC_UNUSED, void *other)
{
	return is_same_image(image, other);
}

static gboolean lacks_twin(void *image, void *value G_GNUC_UNUSED, void *others)
{
	return !g_hash_table_find(others, is_like, image);
}

static int check_images(struct course runs[NR_SIDES], struct trbe_error *err)
{
	for (int side = 0; side < NR_SIDES; side++)
		if (!g_hash_table_size(runs[side].images))
			return set_error(
				err, -ENODATA,
				"%s: none of the code to compare ran; name a function that 'trbe report' lists, or its binary",
				runs[side].capture->recording->name);
	for (int side = 0; side < NR_SIDES; side++) {
		const struct trbe_image *image =
			g_hash_table_find(runs[side].images, lacks_twin, runs[!side].images);

		if (image)
			return set_error(
				err, -ESTALE,
				"%s ran in %s, and that build did not in %s; paths can be compared only within one binary",
				image->name, runs[side].capture->recording->name,
				runs[!side].capture->recording->name);
	}
	return 0;
}

/* Whether the event is a branch that had a choice. A return has none, but for the calls before it. */
static bool is_decision(const struct trbe_event *event, struct trbe_turn *turn)
{
	static const struct trbe_location nowhere = { .address = TRBE_NO_ADDRESS };

	turn->taken = event->type == TRBE_EVENT_BRANCH;
	turn->time = event->time;
	if (turn->taken) {
		turn->branch = event->branch;
		return event->branch.kind == TRBE_BRANCH_CONDITIONAL ||
		       event->branch.kind == TRBE_BRANCH_INDIRECT_JUMP ||
		       event->branch.kind == TRBE_BRANCH_INDIRECT_CALL;
	}
	if (event->type != TRBE_EVENT_RANGE || event->range.taken ||
	    event->range.kind != TRBE_BRANCH_CONDITIONAL)
		return false;
	turn->branch = branch_from(&event->range, &nowhere);
	return true;
}

/* A stub's jump goes to the dynamic linker in whichever thread comes first, which is no choice of the program. */
static bool is_in_plt(struct course *run, const struct trbe_location *location)
{
	const struct trbe_image *image = location->image;

	if (image != run->last_image &&
	    (!image->elf || !gelf_getshdr(find_section(image->elf, ".plt"), &run->plt)))
		run->plt.sh_size = 0;
	run->last_image = image;
	return location->image_address - run->plt.sh_addr < run->plt.sh_size;
}

/* A program that could not be read has no instructions, but it may be the one that was meant. */
static bool may_hide_turns(const struct course *run, const struct trbe_gap *gap)
{
	return !lacks_only_code(gap->cause) || !gap->image ||
	       g_hash_table_contains(run->images, gap->image) ||
	       (!user_chose_code(run) && is_program(gap->image));
}

static int next_turn(struct course *run, struct trbe_turn *turn, u64 branches,
		     struct trbe_error *err)
{
	const struct trbe_event *event;

	while (run->events && (event = trbe_events_next(run->events))) {
		if (event->type == TRBE_EVENT_GAP && may_hide_turns(run, &event->gap))
			return set_error(err, -ENODATA,
					 "%s: the runs agree for %" PRIu64
					 " branches, and then this has a gap (%s). %s",
					 run->capture->recording->name, branches,
					 trbe_cause_name(event->gap.cause),
					 trbe_cause_remedy(event->gap.cause));
		if (is_decision(event, turn) &&
		    g_hash_table_contains(run->images, turn->branch.from.image) &&
		    !is_in_plt(run, &turn->branch.from) &&
		    (!run->selection.function ||
		     selects_symbol(&run->selection, trbe_symbol_at(&turn->branch.from))))
			return 0;
	}
	*turn = (struct trbe_turn){ .tid = turn->tid, .ended = true };
	return 0;
}

/* Outside the binary, a call goes to the dynamic linker or to another build of a library, as may be. */
static bool is_same_place(const struct course *run, const struct trbe_location *a,
			  const struct trbe_location *b)
{
	if (!g_hash_table_contains(run[BEFORE].images, a->image) &&
	    !g_hash_table_contains(run[AFTER].images, b->image))
		return true;
	return a->image_address == b->image_address &&
	       (g_hash_table_size(run[BEFORE].images) == 1 ?
			g_hash_table_contains(run[BEFORE].images, a->image) &&
				g_hash_table_contains(run[AFTER].images, b->image) :
			is_same_image(a->image, b->image));
}

static int compare_threads(struct course runs[NR_SIDES], struct trbe_parting *parting,
			   struct trbe_error *err)
{
	const struct trbe_turn *a = &parting->turns[BEFORE], *b = &parting->turns[AFTER];

	for (parting->branches = 0;; parting->branches++) {
		int ret =
			next_turn(&runs[BEFORE], &parting->turns[BEFORE], parting->branches, err) ?:
				next_turn(&runs[AFTER], &parting->turns[AFTER], parting->branches,
					  err);

		if (ret)
			return ret;
		if (a->ended || b->ended)
			return a->ended != b->ended;
		if (a->taken != b->taken ||
		    !is_same_place(runs, &a->branch.from, &b->branch.from) ||
		    !is_same_place(runs, &a->branch.to, &b->branch.to))
			return 1;
	}
}

static void start_thread(struct course *run, guint index, struct trbe_turn *turn)
{
	struct trbe_events_opts opts = { .size = sizeof(opts), .tids = { &turn->tid, 1 } };

	g_clear_pointer(&run->events, trbe_events_free);
	*turn = (struct trbe_turn){ .tid = TRBE_NO_ID };
	if (index >= run->tids->len)
		return;
	turn->tid = g_array_index(run->tids, int, index);
	run->events = trbe_events_new(run->capture, &opts, NULL);
}

static int check_has_start(struct trbe_counts *counts, struct trbe_error *err)
{
	if (!trbe_counts_totals(counts)->overwritten_bytes)
		return check_has_trace(counts, "comparing paths", err);
	return set_error(
		err, -ENODATA,
		"%s: snapshot mode overwrote the start of the run, from which paths are compared; record the whole run",
		trbe_counts_capture(counts)->recording->name);
}

int trbe_first_difference(struct trbe_counts *before, struct trbe_counts *after,
			  const char *const *functions, struct trbe_parting *parting,
			  struct trbe_error *err)
{
	int ret = check_has_start(before, err) ?: check_has_start(after, err);
	struct course runs[NR_SIDES];
	u64 branches = 0;

	if (ret)
		return ret;
	run_init(&runs[BEFORE], before, functions);
	run_init(&runs[AFTER], after, functions);
	ret = check_images(runs, err);
	for (guint i = 0; !ret && i < MAX(runs[BEFORE].tids->len, runs[AFTER].tids->len); i++) {
		start_thread(&runs[BEFORE], i, &parting->turns[BEFORE]);
		start_thread(&runs[AFTER], i, &parting->turns[AFTER]);
		ret = compare_threads(runs, parting, err);
		branches += parting->branches;
	}
	if (!ret)
		parting->branches = branches;
	run_clear(&runs[BEFORE]);
	run_clear(&runs[AFTER]);
	return ret;
}
