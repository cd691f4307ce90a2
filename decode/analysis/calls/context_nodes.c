// SPDX-License-Identifier: GPL-2.0
/* The recursions here are bounded by a few times TRBE_MAX_DEPTH. */
#include "decode/analysis/calls/context_nodes.h"

#include "decode/flow/huge_pages.h"

#define FIRST_BLOCK_SIZE (128UL << 10)
#define BLOCK_DOUBLINGS	 7
#define MIN_BITS	 10

static struct context_node **new_slots(unsigned int bits)
{
	size_t size = BIT(bits) * sizeof(struct context_node *);

	return memset(alloc_scattered(size), 0, size);
}

void context_nodes_init(struct context_nodes *nodes)
{
	*nodes = (struct context_nodes){
		.slots = new_slots(MIN_BITS),
		.bits = MIN_BITS,
		.blocks = g_ptr_array_new_with_free_func(g_aligned_free),
	};
}

void context_nodes_clear(struct context_nodes *nodes)
{
	g_aligned_free(nodes->slots);
	g_ptr_array_unref(nodes->blocks);
}

static void grow_slots(struct context_nodes *nodes)
{
	struct context_node **old = nodes->slots;
	size_t size = BIT(nodes->bits++);

	nodes->slots = new_slots(nodes->bits);
	for (size_t i = 0; i < size; i++)
		if (old[i])
			*find_slot(nodes, old[i]->parent, old[i]->key) = old[i];
	g_aligned_free(old);
}

static void list(struct context_nodes *nodes, struct context_node *node)
{
	if (nodes->count++ >= BIT(nodes->bits) / 4)
		grow_slots(nodes);
	*find_slot(nodes, node->parent, node->key) = node;
}

static void adopt(struct context_nodes *nodes, struct context_node *parent,
		  struct context_node *node)
{
	node->parent = parent;
	node->sibling = parent->child;
	parent->child = node;
	if (parent->children > FEW_CHILDREN)
		list(nodes, node);
	else if (parent->children == FEW_CHILDREN)
		for (; node; node = node->sibling)
			list(nodes, node);
	parent->children++;
}

/* The nodes that were put after it for lack of room are put in again. */
static void unlist(struct context_nodes *nodes, const struct context_node *node)
{
	size_t index = find_slot(nodes, node->parent, node->key) - nodes->slots;
	struct context_node *next;

	nodes->count--;
	nodes->slots[index] = NULL;
	while (index = (index + 1) & (BIT(nodes->bits) - 1),
	       (next = g_steal_pointer(&nodes->slots[index])))
		*find_slot(nodes, next->parent, next->key) = next;
}

static void release(struct context_nodes *nodes, struct context_node *node)
{
	node->sibling = nodes->spare;
	nodes->spare = node;
}

/* Returns its first node. The others are spare. */
static struct context_node *add_block(struct context_nodes *nodes)
{
	size_t size = FIRST_BLOCK_SIZE << MIN(nodes->blocks->len, BLOCK_DOUBLINGS);
	struct context_node *block = alloc_scattered(size);

	g_ptr_array_add(nodes->blocks, block);
	for (size_t i = size / sizeof(*block) - 1; i; i--)
		release(nodes, &block[i]);
	return block;
}

struct context_node *add_node(struct context_nodes *nodes, struct context_node *parent,
			      const void *key, const char *name)
{
	struct context_node *node = nodes->spare;

	if (node)
		nodes->spare = node->sibling;
	else
		node = add_block(nodes);
	*node = (struct context_node){ .key = key, .name = name };
	if (parent)
		adopt(nodes, parent, node);
	return node;
}

void graft_nodes(struct context_nodes *nodes, struct context_node *root, struct context_node *to)
{
	for (struct context_node *child; (child = root->child);) {
		struct context_node *twin = find_node(nodes, to, child->key);

		root->child = child->sibling;
		if (root->children > FEW_CHILDREN)
			unlist(nodes, child);
		if (twin) {
			twin->self += child->self;
			twin->self_pace += child->self_pace;
			twin->calls += child->calls;
			graft_nodes(nodes, child, twin);
		} else {
			adopt(nodes, to, child);
		}
	}
	release(nodes, root);
}

static int compare_names(const void *left, const void *right)
{
	const struct context_node *const *a = left, *const *b = right;

	return strcmp((*b)->name, (*a)->name);
}

/* Children come newest first and the sort is stable, so namesakes end up oldest first. */
static void sort_children(struct context_node *node, GPtrArray *scratch)
{
	g_ptr_array_set_size(scratch, 0);
	for (struct context_node *child = node->child; child; child = child->sibling)
		g_ptr_array_add(scratch, child);
	g_ptr_array_sort(scratch, compare_names);

	node->child = NULL;
	for (guint i = 0; i < scratch->len; i++) {
		struct context_node *child = scratch->pdata[i];

		child->sibling = node->child;
		node->child = child;
	}
}

static u64 finish_node(struct context_node *node, GPtrArray *scratch)
{
	if (node->child && node->child->sibling)
		sort_children(node, scratch);
	node->total = node->self;
	node->total_pace = node->self_pace;
	for (struct context_node *child = node->child; child; child = child->sibling) {
		node->total += finish_node(child, scratch);
		node->total_pace += child->total_pace;
	}
	return node->total;
}

void finish_nodes(struct context_nodes *nodes, struct context_node *root)
{
	g_autoptr(GPtrArray) scratch = g_ptr_array_new();

	g_clear_pointer(&nodes->slots, g_aligned_free);
	finish_node(root, scratch);
}
