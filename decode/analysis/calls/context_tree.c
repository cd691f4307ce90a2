// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/calls/context_tree.h"

#include "decode/analysis/calls/tracker.h"
#include "decode/analysis/display_names.h"

#define BLOCK_NODES 1024
#define MIN_BITS    10

/* The runs ahead whose places are fetched early, since another core may have written them. */
#define PREFETCH_RUNS 8

static const char unknown_callers[] = "[unknown callers]";

struct context_tree {
	struct tracker tracker;
	struct context_node root;
	GPtrArray *blocks; /* of nodes, each of which comes after its parent */
	size_t count;

	/* All nodes by their parent and key. At most a quarter of the slots are used. */
	struct context_node **slots;
	unsigned int bits;

	GHashTable *names; /* by key */
	GStringChunk *strings;
};

/* What is kept for each thread: its own node, and then that of each frame that it has entered. */
struct thread_nodes {
	guint capacity;
	struct context_node *nodes[];
};

static struct context_tree *tree_of(struct tracker *tracker)
{
	return container_of(tracker, struct context_tree, tracker);
}

static struct context_node *node_at(const struct context_tree *tree, size_t index)
{
	return (struct context_node *)tree->blocks->pdata[index / BLOCK_NODES] +
	       index % BLOCK_NODES;
}

static inline struct context_node **find_slot(const struct context_tree *tree,
					      const struct context_node *parent, const void *key)
{
	size_t index = hash_pair((uintptr_t)parent, (uintptr_t)key) >> (32 - tree->bits);
	struct context_node **slot;

	while (*(slot = &tree->slots[index]) && ((*slot)->parent != parent || (*slot)->key != key))
		index = (index + 1) & (BIT(tree->bits) - 1);
	return slot;
}

static void resize_slots(struct context_tree *tree, unsigned int bits)
{
	g_free(tree->slots);
	tree->bits = bits;
	tree->slots = g_new0(struct context_node *, BIT(bits));
	for (size_t i = 0; i < tree->count; i++)
		*find_slot(tree, node_at(tree, i)->parent, node_at(tree, i)->key) =
			node_at(tree, i);
}

static struct context_node *add_node(struct context_tree *tree, struct context_node *parent,
				     const void *key, const char *name)
{
	struct context_node *node;

	if (tree->count >= BIT(tree->bits) / 4)
		resize_slots(tree, tree->bits + 1);
	if (tree->count % BLOCK_NODES == 0)
		g_ptr_array_add(tree->blocks, g_new(struct context_node, BLOCK_NODES));
	node = node_at(tree, tree->count++);
	*node = (struct context_node){ .parent = parent, .key = key, .name = name };
	return *find_slot(tree, parent, key) = node;
}

static struct context_node *label(struct context_tree *tree, struct context_node *parent,
				  const char *text)
{
	const char *name = g_string_chunk_insert_const(tree->strings, text);

	return *find_slot(tree, parent, name) ?: add_node(tree, parent, name, name);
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
	node = add_node(tree, parent, key, name);
	node->image = frame->location.image;
	node->symbol = frame->symbol;
	node->kernel = is_kernel_address(frame->location.address);
	return node;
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
		parent = label(tree, parent, unknown_callers);
	own->nodes[thread->shown + 1] =
		*find_slot(tree, parent, function_key(frame->location.image, frame->symbol)) ?:
			add_function(tree, parent, frame);
	own->nodes[thread->shown + 1]->calls += !earlier && is_call_entry(frame->entry);
}

static inline void leave(struct tracker *tracker G_GNUC_UNUSED,
			 struct call_thread *thread G_GNUC_UNUSED, bool cut G_GNUC_UNUSED)
{
}

static inline void count(struct tracker *tracker G_GNUC_UNUSED, struct call_thread *thread,
			 u64 instructions)
{
	((struct thread_nodes *)thread->own)->nodes[thread->shown]->self += instructions;
}

static void ignore(struct tracker *tracker G_GNUC_UNUSED, struct call_thread *thread G_GNUC_UNUSED,
		   const struct trbe_event *event G_GNUC_UNUSED)
{
}

static const struct call_visitor builder = { enter, leave, count, ignore };

static void see_runs(struct tracker *tracker)
{
	for (const struct run *run = tracker->run, *end = tracker->runs_end; run != end; run++) {
		if (end - run > PREFETCH_RUNS)
			__builtin_prefetch(run[PREFETCH_RUNS].start);
		tracker_see_run(tracker, run, &builder);
	}
}

static int compare_names(const void *left, const void *right)
{
	const struct context_node *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name);
}

/* The sort is stable, so siblings of one name stay in the order in which they first ran. */
static void sort_children(struct context_node *node, GPtrArray *scratch)
{
	if (!node->child || !node->child->sibling)
		return;
	g_ptr_array_set_size(scratch, 0);
	for (struct context_node *child = node->child; child; child = child->sibling)
		g_ptr_array_add(scratch, child);
	g_ptr_array_sort(scratch, compare_names);

	node->child = NULL;
	for (guint i = scratch->len; i--;) {
		struct context_node *child = scratch->pdata[i];

		child->sibling = node->child;
		node->child = child;
	}
}

static void link_nodes(struct context_tree *tree)
{
	g_autoptr(GPtrArray) scratch = g_ptr_array_new();

	for (size_t i = tree->count; i--;) {
		struct context_node *node = node_at(tree, i);

		sort_children(node, scratch);
		node->total += node->self;
		node->parent->total += node->total;
		node->sibling = node->parent->child;
		node->parent->child = node;
	}
	sort_children(&tree->root, scratch);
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
	tree->blocks = g_ptr_array_new_with_free_func(g_free);
	tree->names = g_hash_table_new(NULL, NULL);
	tree->strings = g_string_chunk_new(4096);
	resize_slots(tree, MIN_BITS);

	while (tracker_advance(tracker)) {
		if (strips && tracker->merged)
			strips_add(strips, &tracker->merged->slice, tracker->merged->cpu);
		see_runs(tracker);
	}
	tracker_clear(tracker);
	g_clear_pointer(&tree->slots, g_free);
	g_clear_pointer(&tree->names, g_hash_table_unref);
	link_nodes(tree);
	return g_steal_pointer(&tree);
}

void context_tree_free(struct context_tree *tree)
{
	g_string_chunk_free(tree->strings);
	g_ptr_array_unref(tree->blocks);
	g_free(tree);
}

const struct context_node *context_tree_root(const struct context_tree *tree)
{
	return &tree->root;
}
