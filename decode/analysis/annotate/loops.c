// SPDX-License-Identifier: GPL-2.0
/* The dominators are found by iteration, as Cooper, Harvey and Kennedy describe. */
#include "decode/analysis/annotate/loops.h"

#include "decode/base/a64.h"

#define NONE G_MAXUINT

/* Control went from one instruction to another so often. */
struct arc {
	guint from, to;
	u64 count;
	guint next_out, next_in; /* the next arc with the same source, and with the same target */
};

struct node {
	guint first_out, first_in;
	guint order;	 /* in which the search left it, from 1; 0 until it is seen */
	guint dominator; /* the nearest, or NONE */
	guint loop;	 /* the last head whose body was found to hold it, or NONE */
};

/* The node after the instructions leads to each one at which the function is entered. */
struct graph {
	struct trbe_instruction *instructions;
	guint root;
	struct node *nodes;
	GArray *arcs;
	GArray *finished; /* the nodes, in the order in which the search left them */
};

static const struct arc *arc_at(const struct graph *graph, guint index)
{
	return index == NONE ? NULL : &g_array_index(graph->arcs, struct arc, index);
}

#define for_each_arc(arc, graph, node, way)                                                    \
	for (const struct arc *(arc) = arc_at(graph, (graph)->nodes[node].first_##way); (arc); \
	     (arc) = arc_at(graph, (arc)->next_##way))

static void add_arc(struct graph *graph, guint from, guint to, u64 count)
{
	struct arc arc = { from, to, count, graph->nodes[from].first_out,
			   graph->nodes[to].first_in };

	graph->nodes[from].first_out = graph->nodes[to].first_in = graph->arcs->len;
	g_array_append_val(graph->arcs, arc);
}

static void add_arcs_from(struct graph *graph, guint from)
{
	const struct trbe_instruction *all = graph->instructions, *own = &all[from];
	u64 onward = is_call(own->kind) ? own->count : own->count - MIN(own->count, own->taken);

	if (from + 1 < graph->root && onward && own[1].count &&
	    own[1].location.address - own->location.address <= A64_SIZE)
		add_arc(graph, from, from + 1, MIN(onward, own[1].count));
	if (is_call(own->kind) || own->kind >= TRBE_BRANCH_RETURN)
		return;
	for (size_t n = 0; n < own->nr_targets; n++) {
		const struct trbe_location *target = &own->targets[n].location;
		size_t to = count_while(i, graph->root, all[i].location.address < target->address);

		if (target->image == own->location.image && to < graph->root &&
		    all[to].location.address == target->address && all[to].count)
			add_arc(graph, from, to, own->targets[n].count);
	}
}

static void finish(struct graph *graph, guint node)
{
	graph->nodes[node].order = g_array_append_val(graph->finished, node)->len;
}

/* A search in depth. The stack holds the arc that each open node has come to. */
static void search_from(struct graph *graph, guint start)
{
	g_autoptr(GArray) stack = g_array_new(FALSE, FALSE, sizeof(struct arc));
	struct arc step = { .from = start, .next_out = graph->nodes[start].first_out };

	add_arc(graph, graph->root, start, 0);
	graph->nodes[start].order = NONE;
	for (g_array_append_val(stack, step); stack->len;) {
		struct arc *top = &g_array_index(stack, struct arc, stack->len - 1);
		const struct arc *arc = arc_at(graph, top->next_out);

		if (!arc) {
			finish(graph, top->from);
			g_array_set_size(stack, stack->len - 1);
			continue;
		}
		top->next_out = arc->next_out;
		if (graph->nodes[arc->to].order)
			continue;
		graph->nodes[arc->to].order = NONE;
		step = (struct arc){ .from = arc->to, .next_out = graph->nodes[arc->to].first_out };
		g_array_append_val(stack, step);
	}
}

static guint common_dominator(const struct node *nodes, guint a, guint b)
{
	while (a != b) {
		if (nodes[a].order < nodes[b].order)
			a = nodes[a].dominator;
		else
			b = nodes[b].dominator;
	}
	return a;
}

static bool improve_dominators(struct graph *graph)
{
	struct node *nodes = graph->nodes;
	bool changed = false;

	for (guint i = graph->finished->len - 1; i--;) {
		guint node = g_array_index(graph->finished, guint, i), best = NONE;

		for_each_arc(arc, graph, node, in)
			if (nodes[arc->from].dominator != NONE)
				best = best == NONE ? arc->from :
						      common_dominator(nodes, arc->from, best);
		changed |= nodes[node].dominator != best;
		nodes[node].dominator = best;
	}
	return changed;
}

static bool dominates(const struct node *nodes, guint head, guint node)
{
	while (nodes[node].order < nodes[head].order)
		node = nodes[node].dominator;
	return node == head;
}

/* The body is all that leads back to the head without passing it. */
static void mark_body(struct graph *graph, guint head, guint latch)
{
	g_autoptr(GArray) waiting = g_array_new(FALSE, FALSE, sizeof(guint));

	graph->nodes[head].loop = head;
	for (g_array_append_val(waiting, latch); waiting->len;) {
		guint node = g_array_index(waiting, guint, waiting->len - 1);

		g_array_set_size(waiting, waiting->len - 1);
		if (node == graph->root || graph->nodes[node].loop == head)
			continue;
		graph->nodes[node].loop = head;
		for_each_arc(arc, graph, node, in)
			g_array_append_vals(waiting, &arc->from, 1);
	}
}

/*
 * How often the loop was left by the first branch after its head. Unless that branch also closes the
 * loop, it is the test that comes before each trip.
 */
static u64 exits_before_body(const struct graph *graph, guint head)
{
	guint test = head;
	u64 exits = 0;

	while (test + 1 < graph->root && graph->nodes[test + 1].loop == head &&
	       (!graph->instructions[test].kind || is_call(graph->instructions[test].kind)))
		test++;
	for_each_arc(arc, graph, test, out) {
		if (arc->to == head)
			return 0;
		exits += graph->nodes[arc->to].loop == head ? 0 : arc->count;
	}
	return exits;
}

static void measure_loop(struct graph *graph, guint head)
{
	struct trbe_instruction *instruction = &graph->instructions[head];
	u64 repeats = 0;

	for_each_arc(arc, graph, head, in) {
		if (arc->from == graph->root || !dominates(graph->nodes, head, arc->from))
			continue;
		repeats += arc->count;
		mark_body(graph, head, arc->from);
	}
	if (!repeats)
		return;
	/* The trace may begin inside a loop. */
	instruction->loop_entries = MAX(instruction->count - MIN(instruction->count, repeats), 1);
	instruction->loop_trips =
		instruction->count - MIN(instruction->count, exits_before_body(graph, head));
}

void find_loops(struct trbe_instruction *instructions, size_t count, size_t entry)
{
	g_autoptr(GArray) arcs = g_array_new(FALSE, FALSE, sizeof(struct arc));
	g_autoptr(GArray) finished = g_array_new(FALSE, FALSE, sizeof(guint));
	g_autofree struct node *nodes = g_new(struct node, count + 1);
	struct graph graph = { instructions, count, nodes, arcs, finished };

	for (guint i = 0; i <= count; i++)
		nodes[i] = (struct node){ NONE, NONE, 0, NONE, NONE };
	for (guint i = 0; i < count; i++)
		add_arcs_from(&graph, i);
	/* What the entry does not lead to is a landing pad, or follows a gap. */
	for (guint i = 0; i < count; i++) {
		guint node = (entry + i) % count;

		if (instructions[node].count && !nodes[node].order)
			search_from(&graph, node);
	}
	finish(&graph, graph.root);
	nodes[graph.root].dominator = graph.root;
	while (improve_dominators(&graph))
		;
	for (guint i = 0; i < count; i++)
		if (instructions[i].count)
			measure_loop(&graph, i);
}
