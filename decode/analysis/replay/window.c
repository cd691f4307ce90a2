// SPDX-License-Identifier: GPL-2.0
/*
 * A window is made by walking again from the checkpoint before it to the one after it. Its call
 * stacks form a tree of nodes, so that an item needs only one number for all its callers.
 */
#include "decode/analysis/replay/window.h"

/* A return address and the callers beyond it; or the callers of a frame whose call was not traced. */
struct node {
	struct return_point point;
	u32 parent;
	guint level;
	struct lineage *lineage; /* a reference, or NULL */
};

/* What the builder keeps for each thread. */
struct trail {
	GArray *nodes; /* for the callers of each frame of its stack */
	guint waiting; /* the number of its last item, counted from 1, if that is a wait */
};

struct builder {
	struct window *window;
	struct walk walk;
	struct follower *follower;
	bool open;	     /* the walk has come to the window */
	GHashTable *trails;  /* by struct followed */
	GHashTable *numbers; /* of the nodes, by their contents */
};

void pose_init(struct pose *pose)
{
	*pose = (struct pose){ .callers = g_array_new(FALSE, FALSE, sizeof(struct return_point)) };
}

void pose_clear(struct pose *pose)
{
	g_array_unref(pose->callers);
}

bool pose_add_callers(struct pose *pose, const GArray *callers)
{
	const struct caller *caller;

	for_each_item(caller, callers) {
		struct return_point point = { caller->location.address, caller->interrupted };

		if (caller->after_hole || caller->vague)
			return false;
		g_array_append_val(pose->callers, point);
	}
	return true;
}

static guint hash_node(const void *item)
{
	const struct node *node = item;

	return hash_pair(node->point.address + (uintptr_t)node->lineage,
			 node->parent + node->level);
}

static gboolean same_node(const void *left, const void *right)
{
	const struct node *a = left, *b = right;

	return a->point.address == b->point.address &&
	       a->point.interrupted == b->point.interrupted && a->parent == b->parent &&
	       a->lineage == b->lineage && a->level == b->level;
}

static u32 intern(struct builder *builder, struct node node)
{
	u32 number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->numbers, &node));

	if (number)
		return number;
	if (node.lineage)
		lineage_ref(node.lineage);
	number = g_array_append_val(builder->window->nodes, node)->len;
	g_hash_table_insert(builder->numbers, g_memdup2(&node, sizeof(node)),
			    GUINT_TO_POINTER(number));
	return number;
}

static u32 add_point(struct builder *builder, u32 parent, u64 address, bool interrupted)
{
	return intern(builder, (struct node){ { address, interrupted }, .parent = parent });
}

/* A call has its frame only once the callee has run. */
static u32 add_pending_call(struct builder *builder, u32 callers, const struct onward *onward)
{
	return is_call(onward->kind) ? add_point(builder, callers, onward->link, false) : callers;
}

/* @below stands for the callers of the frame below. */
static u32 callers_of(struct builder *builder, const struct frame *frame, u32 below)
{
	const struct suspension *signal = &frame->interrupted;

	if (frame->cold)
		return below;
	if (frame->public.detached)
		return intern(builder,
			      (struct node){ .lineage = frame->lineage, .level = frame->level });
	if (signal->active)
		return add_point(builder, add_pending_call(builder, below, &signal->onward),
				 signal->resume, true);
	return frame->link == TRBE_NO_ADDRESS ? 0 : add_point(builder, below, frame->link, false);
}

static void trail_free(void *item)
{
	g_array_unref(((struct trail *)item)->nodes);
	g_free(item);
}

static struct trail *trail_of(struct builder *builder, struct followed *thread)
{
	struct trail *trail = g_hash_table_lookup(builder->trails, thread);

	if (!trail) {
		trail = g_new0(struct trail, 1);
		trail->nodes = g_array_new(FALSE, FALSE, sizeof(u32));
		g_hash_table_insert(builder->trails, thread, trail);
	}
	return trail;
}

/* Takes in the stack's changes, and returns the callers of its top frame. */
static u32 catch_up(struct builder *builder, struct trail *trail, struct stack *stack)
{
	GArray *nodes = trail->nodes;
	u32 callers;

	if (nodes->len > stack->unchanged)
		g_array_set_size(nodes, stack->unchanged);
	callers = nodes->len ? g_array_index(nodes, u32, nodes->len - 1) : 0;
	while (nodes->len < stack->depth) {
		callers = callers_of(builder, frame_at(stack, nodes->len), callers);
		g_array_append_val(nodes, callers);
	}
	stack->unchanged = stack->depth;
	return callers;
}

static struct item wait_of(struct builder *builder, struct followed *thread, u64 tick)
{
	struct stack *stack = &thread->stack;
	const struct suspension *suspension = &stack->suspension;
	const struct onward *onward = suspension->active ? &suspension->onward : &stack->onward;
	u32 callers = catch_up(builder, trail_of(builder, thread), stack);
	u64 pc = suspension->active ? suspension->resume : onward->target;

	return (struct item){
		.kind = ITEM_WAIT,
		.tick = tick,
		.address = stack->depth && !stack->doubtful ? pc : TRBE_NO_ADDRESS,
		.time = thread->time,
		.callers = add_pending_call(builder, callers, onward),
		.tid = thread->tid,
		.returning = onward->kind == TRBE_BRANCH_RETURN,
	};
}

static struct item *last_wait(struct builder *builder, const struct trail *trail)
{
	GArray *items = builder->window->items;

	return trail->waiting ? &g_array_index(items, struct item, trail->waiting - 1) : NULL;
}

static void add_wait(struct builder *builder, struct followed *thread, u64 tick)
{
	struct item item = wait_of(builder, thread, tick);
	struct trail *trail = trail_of(builder, thread);
	struct item *last = last_wait(builder, trail);

	if (tick >= builder->window->end_tick ||
	    (last && last->address == item.address && last->callers == item.callers))
		return;
	trail->waiting = g_array_append_val(builder->window->items, item)->len;
}

static void add_waits(struct builder *builder, u64 tick)
{
	const GPtrArray *threads = builder->follower->threads;

	for (guint i = 0; i < threads->len; i++)
		add_wait(builder, threads->pdata[i], tick);
}

static void open_window(struct builder *builder)
{
	if (!builder->open)
		add_waits(builder, builder->window->first_tick);
	builder->open = true;
}

static void add_range(struct builder *builder, struct followed *thread, struct trail *trail,
		      const struct place *place, u64 tick)
{
	struct window *window = builder->window;
	u64 first = MAX(tick, window->first_tick);
	struct item item = {
		.kind = ITEM_RANGE,
		.tick = first,
		.address = place->location.address + (first - tick) * A64_SIZE,
		.time = thread->time,
		.image = place->location.image,
		.bias = place->location.address - place->location.image_address,
		.count = MIN(tick + place->instructions, window->end_tick) - first,
		.callers = catch_up(builder, trail, &thread->stack),
		.tid = thread->tid,
	};

	g_array_append_val(window->items, item);
}

static void see_range(struct builder *builder, struct followed *thread, struct trail *trail,
		      const struct element *element, u64 *tick)
{
	const struct window *window = builder->window;

	for (const struct place *place = element->places; place; place = place->next) {
		u64 end = place->next ? place->next->location.address : element->range.end;
		bool reached = *tick + place->instructions > window->first_tick;

		if (reached)
			open_window(builder);
		if (follow_code(thread, place, end)) {
			if (reached && *tick < window->end_tick)
				add_range(builder, thread, trail, place, *tick);
			trail->waiting = 0;
		}
		*tick += place->instructions;
	}
}

/* A branch's target may come in a later slice, and only then is it known where the thread waits. */
static void see_branch(struct builder *builder, struct followed *thread, struct trail *trail,
		       enum trbe_branch_kind kind, u64 target)
{
	struct item *wait = last_wait(builder, trail);

	follow_branch(thread, kind, target);
	if (wait && !thread->in_kernel)
		*wait = wait_of(builder, thread, wait->tick);
}

static void spell_out(struct builder *builder, struct followed *thread)
{
	const struct merged *merged = builder->walk.merged;
	const struct path_store *store = merged->ops->store;
	const u32 *ops = merged->ops->items + merged->slice.first_op;
	struct trail *trail = trail_of(builder, thread);
	u64 tick = builder->walk.tick;

	for (u32 i = 0; i < merged->slice.op_count; i++) {
		const struct path *path = path_at(store, op_path(ops[i]));

		for (u32 j = 0; j < path->length; j++) {
			const struct element *element = element_at(store, path->steps[j].element);

			if (element->is_branch)
				see_branch(builder, thread, trail, element->branch.kind,
					   element->branch.to.address);
			else
				see_range(builder, thread, trail, element, &tick);
		}
	}
}

static void pass_over(struct builder *builder, struct followed *thread)
{
	const struct merged *merged = builder->walk.merged;
	const struct run *run = merged->ops->runs + merged->slice.first_run;
	const struct run *end = run + merged->slice.run_count;

	if (builder->open && run < end) {
		struct trail *trail = trail_of(builder, thread);

		if (!run->start)
			see_branch(builder, thread, trail, run->kind, run->target);
		run += !run->start;
		trail->waiting = run < end ? 0 : trail->waiting;
	}
	for (; run < end; run++)
		follow_run(thread, run);
}

static void add_gap(struct builder *builder)
{
	const struct merged *merged = builder->walk.merged;
	struct trbe_event event = event_of_slice(&merged->slice, merged->cpu);
	struct window *window = builder->window;
	struct item item = {
		.kind = ITEM_GAP,
		.tick = builder->walk.tick,
		.address = window->gaps->len,
		.time = event.time,
		.count = 1,
	};

	g_array_append_val(window->gaps, event);
	g_array_append_val(window->items, item);
	add_waits(builder, builder->walk.next_tick);
}

static void see_slice(struct builder *builder)
{
	const struct walk *walk = &builder->walk;
	const struct window *window = builder->window;
	bool inside = walk->next_tick > window->first_tick && walk->tick < window->end_tick;
	enum trbe_event_type type = walk->merged->slice.type;
	struct followed *thread;

	if (inside && walk->tick >= window->first_tick)
		open_window(builder);
	thread = follower_see(builder->follower, walk->merged);
	if (type == TRBE_EVENT_RANGE && inside)
		spell_out(builder, thread);
	else if (type == TRBE_EVENT_RANGE)
		pass_over(builder, thread);

	if (inside && thread)
		add_wait(builder, thread, walk->next_tick);
	else if (inside)
		add_gap(builder);
}

static void node_clear(void *item)
{
	g_clear_pointer(&((struct node *)item)->lineage, lineage_unref);
}

static struct window *window_new(const struct survey *survey, u64 first_tick, u64 end_tick)
{
	const struct checkpoint *from = checkpoint_at(survey, survey_find(survey, first_tick));
	guint after = survey_find(survey, end_tick) + 1;
	const struct checkpoint *to =
		after < survey->checkpoints->len ? checkpoint_at(survey, after) : NULL;
	struct window *window = g_new(struct window, 1);
	struct builder builder = {
		.window = window,
		.follower = follower_copy(from->follower),
		.trails = g_hash_table_new_full(NULL, NULL, NULL, trail_free),
		.numbers = g_hash_table_new_full(hash_node, same_node, g_free, NULL),
	};

	*window = (struct window){
		.first_tick = first_tick,
		.end_tick = end_tick,
		.items = g_array_new(FALSE, FALSE, sizeof(struct item)),
		.gaps = g_array_new(FALSE, FALSE, sizeof(struct trbe_event)),
		.nodes = g_array_new(FALSE, FALSE, sizeof(struct node)),
	};
	g_array_set_clear_func(window->nodes, node_clear);

	walk_init(&builder.walk, &survey->course, DETAIL_CALLS, &from->where);
	builder.walk.patient = true;
	while (walk_next(&builder.walk) && !(to && walk_is_at(&builder.walk, &to->where)))
		if (builder.walk.ours)
			see_slice(&builder);
	walk_clear(&builder.walk);
	open_window(&builder);
	follower_adopt(builder.follower, to ? to->follower : survey->final);

	follower_free(builder.follower);
	g_hash_table_unref(builder.trails);
	g_hash_table_unref(builder.numbers);
	return window;
}

static void window_free(struct window *window)
{
	g_array_unref(window->items);
	g_array_unref(window->gaps);
	g_array_unref(window->nodes);
	g_free(window);
}

void windows_init(struct windows *windows, const struct survey *survey, u64 size)
{
	*windows = (struct windows){ .survey = survey, .size = size };
}

void windows_clear(struct windows *windows)
{
	for (int i = 0; i < WINDOWS_KEPT; i++)
		g_clear_pointer(&windows->kept[i], window_free);
}

const struct window *window_at(struct windows *windows, u64 tick)
{
	struct window **kept = windows->kept, *window;
	u64 first = tick - tick % windows->size;
	int i = 0;

	while (i < WINDOWS_KEPT - 1 && kept[i] && kept[i]->first_tick != first)
		i++;
	if (kept[i] && kept[i]->first_tick != first)
		g_clear_pointer(&kept[i], window_free);
	window = kept[i] ?: window_new(windows->survey, first, first + windows->size);
	for (; i; i--)
		kept[i] = kept[i - 1];
	return kept[0] = window;
}

guint window_index(const struct window *window, u64 tick)
{
	guint count = count_while(i, window->items->len, window_item(window, i)->tick <= tick);

	return count - !!count;
}

const struct item *window_find(const struct window *window, u64 tick)
{
	const struct item *item =
		window->items->len ? window_item(window, window_index(window, tick)) : NULL;

	return item && tick - item->tick < item->count ? item : NULL;
}

static void read_callers(const struct window *window, u32 number, struct pose *pose)
{
	g_array_set_size(pose->callers, 0);
	pose->rooted = true;
	while (number) {
		const struct node *node = &g_array_index(window->nodes, struct node, number - 1);
		g_autoptr(GArray) rest = NULL;

		if (node->lineage) {
			rest = g_array_new(FALSE, FALSE, sizeof(struct caller));
			pose->rooted = lineage_read(node->lineage, node->level, rest);
			pose->rooted &= pose_add_callers(pose, rest);
			return;
		}
		g_array_append_val(pose->callers, node->point);
		number = node->parent;
	}
}

bool window_pose(const struct window *window, u64 tick, int tid, struct pose *pose)
{
	guint index = window_index(window, tick);
	const struct item *item;

	while (index < window->items->len &&
	       (window_item(window, index)->tid != tid || window_item(window, index)->tick > tick))
		index--;
	if (index >= window->items->len)
		return false;
	item = window_item(window, index);
	pose->pc = item->address;
	pose->kept = NULL;
	if (item->kind == ITEM_RANGE)
		pose->pc += (tick - item->tick) * A64_SIZE;
	read_callers(window, item->callers, pose);
	if (item->returning && pose->callers->len &&
	    g_array_index(pose->callers, struct return_point, 0).address == pose->pc)
		g_array_remove_index(pose->callers, 0);
	return pose->pc != TRBE_NO_ADDRESS;
}
