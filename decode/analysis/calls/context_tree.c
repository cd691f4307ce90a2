// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/context_tree.h"

#include "decode/analysis/calls/tracker.h"
#include "decode/analysis/display_names.h"

/* The runs ahead whose places are fetched early, since another core may have written them. */
#define PREFETCH_RUNS 8

static const char unknown_callers[] = "[unknown callers]";

struct context_tree {
	struct tracker tracker;
	struct context_node root;
	struct context_nodes nodes;
	GHashTable *names; /* by key */
	GStringChunk *strings;
};

/* What is kept for each thread: its own node, and then that of each frame that it has entered. */
struct thread_nodes {
	guint capacity;
	struct context_node *nodes[];
};

/*
 * What has run on a detached frame. It stays out of the tree until that frame has gone, and with it
 * the last chance to learn its callers.
 */
struct fragment {
	struct context_tree *tree;
	struct context_node *thread;
	struct context_node *under; /* where it goes if they stay unknown */
	GPtrArray *roots;	    /* for each level of the lineage, its frames' parent; or NULL */
	guint lowest;		    /* the first level that has one */
};

static struct context_tree *tree_of(struct tracker *tracker)
{
	return container_of(tracker, struct context_tree, tracker);
}

static struct context_node *label(struct context_tree *tree, struct context_node *parent,
				  const char *text)
{
	const char *name = g_string_chunk_insert_const(tree->strings, text);

	return find_node(&tree->nodes, parent, name) ?: add_node(&tree->nodes, parent, name, name);
}

static G_GNUC_NO_INLINE struct context_node *
add_function(struct context_tree *tree, struct context_node *parent, const struct trbe_frame *frame)
{
	const void *key = function_key(frame->location.image, frame->symbol);
	char *name = g_hash_table_lookup(tree->names, key);
	struct context_node *node;

	if (!name) {
		g_autofree char *text = function_display_name(frame->location.image, frame->symbol);

		name = g_string_chunk_insert_const(tree->strings, text);
		g_hash_table_insert(tree->names, (void *)key, name);
	}
	node = add_node(&tree->nodes, parent, key, name);
	node->image = frame->location.image;
	node->symbol = frame->symbol;
	node->kernel = is_kernel_address(frame->location.address);
	return node;
}

static inline struct context_node *function_node(struct context_tree *tree,
						 struct context_node *parent,
						 const struct trbe_frame *frame)
{
	return find_node(&tree->nodes, parent, function_key(frame->location.image, frame->symbol)) ?:
		       add_function(tree, parent, frame);
}

static struct context_node *copy_node(struct context_tree *tree, struct context_node *parent,
				      const struct trbe_location *site,
				      const struct trbe_inline *copy)
{
	if (!copy)
		return parent;
	return function_node(tree, copy_node(tree, parent, site, copy->outer),
			     &(struct trbe_frame){ *site, .symbol = copy->function });
}

static struct context_node *caller_node(struct context_tree *tree, struct context_node *parent,
					const struct caller *caller)
{
	struct trbe_location site = caller_site(caller);
	struct context_node *node = parent;

	if (site.image)
		node = function_node(tree, node,
				     &(struct trbe_frame){ site, .symbol = caller->symbol });
	if (site.image && tree->tracker.selection.inlined)
		node = copy_node(tree, node, &site, trbe_inline_at(&site));
	if ((!site.image || caller->after_hole) && !g_str_equal(node->name, unknown_callers))
		node = label(tree, node, unknown_callers);
	return node;
}

static struct context_node *root_at(struct fragment *fragment, guint level)
{
	GPtrArray *roots = fragment->roots;

	if (level >= roots->len)
		g_ptr_array_set_size(roots, (int)level + 1);
	if (!roots->pdata[level])
		roots->pdata[level] = add_node(&fragment->tree->nodes, NULL, NULL, "");
	fragment->lowest = MIN(fragment->lowest, level);
	return roots->pdata[level];
}

static void graft_fragment(struct lineage *lineage)
{
	g_autofree struct fragment *fragment = g_steal_pointer(&lineage->own);
	g_autoptr(GPtrArray) roots = fragment->roots;
	struct context_tree *tree = fragment->tree;
	struct context_node *node;

	if (lineage->rooted && lineage->callers->len <= TRBE_MAX_DEPTH)
		node = fragment->thread;
	else if (lineage->rest && lineage->rest->own)
		node = root_at(lineage->rest->own, lineage->rest_level);
	else
		node = label(tree, fragment->under, unknown_callers);

	for (guint level = MIN(lineage->callers->len, roots->len - 1 + TRBE_MAX_DEPTH);; level--) {
		if (level < roots->len && roots->pdata[level])
			graft_nodes(&tree->nodes, roots->pdata[level], node);
		if (level == fragment->lowest)
			return;
		node = caller_node(tree, node, lineage_caller(lineage, level - 1));
	}
}

/* A selected function is the root of its stacks, so its callers are not looked for. */
static G_GNUC_NO_INLINE struct context_node *detached_parent(struct context_tree *tree,
							     const struct call_thread *thread,
							     const struct frame *frame)
{
	struct context_node *const *nodes = ((struct thread_nodes *)thread->own)->nodes;
	struct lineage *lineage = frame->lineage;

	if (tree->tracker.selection.function || frame->level > TRBE_MAX_DEPTH)
		return label(tree, nodes[thread->shown], unknown_callers);
	if (!lineage->own) {
		struct fragment fragment = { tree, nodes[0], nodes[thread->shown],
					     g_ptr_array_new(), G_MAXUINT };

		lineage->own = g_memdup2(&fragment, sizeof(fragment));
		lineage->dropped = graft_fragment;
	}
	return root_at(lineage->own, frame->level);
}

static struct thread_nodes *grow_nodes(struct context_tree *tree, struct call_thread *thread)
{
	guint capacity = 2 * thread->shown + 16;
	struct thread_nodes *own =
		g_realloc(thread->own, sizeof(*own) + (capacity + 1) * sizeof(*own->nodes));

	if (!thread->own) {
		g_autofree char *name =
			thread_display_name(tree->tracker.capture, thread->cpu, thread->tid);

		own->nodes[0] = label(tree, &tree->root, name);
	}
	own->capacity = capacity;
	return thread->own = own;
}

static inline void enter(struct tracker *tracker, struct call_thread *thread,
			 const struct trbe_frame *frame, bool earlier)
{
	struct context_tree *tree = tree_of(tracker);
	struct thread_nodes *own = thread->own;
	struct context_node *parent;

	if (G_UNLIKELY(!own || own->capacity == thread->shown))
		own = grow_nodes(tree, thread);
	parent = own->nodes[thread->shown];
	if (G_UNLIKELY(frame->detached))
		parent = detached_parent(tree, thread, container_of(frame, struct frame, public));
	own->nodes[thread->shown + 1] = function_node(tree, parent, frame);
	own->nodes[thread->shown + 1]->calls += !earlier && is_call_entry(frame->entry);
}

static inline void count(struct tracker *tracker, struct call_thread *thread, u64 instructions)
{
	struct context_node *node = ((struct thread_nodes *)thread->own)->nodes[thread->shown];

	node->self += instructions;
	node->self_pace += instructions * tracker->merged->slice.pace;
}

static const struct call_visitor builder = { enter, ignore_leave, count, ignore_event };

static void see_runs(struct tracker *tracker)
{
	for (const struct run *run = tracker->run, *end = tracker->runs_end; run != end; run++) {
		if (end - run > PREFETCH_RUNS)
			__builtin_prefetch(run[PREFETCH_RUNS].start);
		tracker_see_run(tracker, run, &builder);
	}
}

struct context_tree *context_tree_new(struct trbe_capture *capture,
				      const struct trbe_events_opts *opts, struct strips *strips,
				      const struct ops_sink *tap, struct trbe_error *err)
{
	g_autofree struct context_tree *tree = g_new0(struct context_tree, 1);
	struct tracker *tracker = &tree->tracker;

	if (tracker_init(tracker, capture, opts, &builder, err))
		return NULL;
	merge_tap(tracker->merge, tap);
	tree->root.name = "all";
	tree->names = g_hash_table_new(NULL, NULL);
	tree->strings = g_string_chunk_new(4096);
	context_nodes_init(&tree->nodes);

	while (tracker_advance(tracker)) {
		if (strips && tracker->merged)
			strips_add(strips, &tracker->merged->slice, tracker->merged->cpu);
		see_runs(tracker);
	}
	tracker_finish(tracker);
	tracker_clear(tracker);
	g_clear_pointer(&tree->names, g_hash_table_unref);
	finish_nodes(&tree->nodes, &tree->root);
	return g_steal_pointer(&tree);
}

void context_tree_free(struct context_tree *tree)
{
	g_string_chunk_free(tree->strings);
	context_nodes_clear(&tree->nodes);
	g_free(tree);
}

const struct context_node *context_tree_root(const struct context_tree *tree)
{
	return &tree->root;
}
