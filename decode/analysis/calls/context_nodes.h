/* SPDX-License-Identifier: GPL-2.0 */
/* The nodes of a calling-context tree while it is built: each is found by its parent and its key. */
#ifndef TRBE_ANALYSIS_CALLS_CONTEXT_NODES_H
#define TRBE_ANALYSIS_CALLS_CONTEXT_NODES_H

#include "decode/base/util.h"

/* The root's children are threads, by name. Theirs are functions, or "[unknown callers]". */
struct context_node {
	struct context_node *parent;
	const void *key;		      /* tells it from its siblings */
	struct context_node *sibling, *child; /* in the order of their names */
	u64 self, self_pace; /* instructions, and the sum of their paces; see pace.h */
	u64 calls;
	u64 total, total_pace;
	u32 children;
	bool kernel;
	const char *name;		  /* equal names are the same string */
	struct trbe_image *image;	  /* of a function */
	const struct trbe_symbol *symbol; /* or NULL */
};

/* Up to this many children are searched one by one. Only those of larger families have slots. */
#define FEW_CHILDREN 4

struct context_nodes {
	struct context_node **slots; /* at most a quarter are used */
	unsigned int bits;
	size_t count;
	GPtrArray *blocks;
	struct context_node *spare; /* a list, through their siblings */
};

void context_nodes_init(struct context_nodes *nodes);
void context_nodes_clear(struct context_nodes *nodes);

static inline size_t home_slot(const struct context_nodes *nodes, const struct context_node *parent,
			       const void *key)
{
	return hash_pair((uintptr_t)parent, (uintptr_t)key) >> (32 - nodes->bits);
}

/* It holds NULL if there is no such node. */
static inline struct context_node **find_slot(const struct context_nodes *nodes,
					      const struct context_node *parent, const void *key)
{
	size_t index = home_slot(nodes, parent, key);
	struct context_node **slot;

	while (*(slot = &nodes->slots[index]) && ((*slot)->parent != parent || (*slot)->key != key))
		index = (index + 1) & (BIT(nodes->bits) - 1);
	return slot;
}

/* Returns NULL if there is none. */
static inline struct context_node *find_node(const struct context_nodes *nodes,
					     const struct context_node *parent, const void *key)
{
	struct context_node *node = parent->child;

	if (parent->children > FEW_CHILDREN)
		return *find_slot(nodes, parent, key);
	while (node && node->key != key)
		node = node->sibling;
	return node;
}

/* With no @parent, the node is the root of a tree of its own. */
struct context_node *add_node(struct context_nodes *nodes, struct context_node *parent,
			      const void *key, const char *name);

/* Adds all that is under @root to what is under @to, and frees @root. */
void graft_nodes(struct context_nodes *nodes, struct context_node *root, struct context_node *to);

/* Works out the totals, and sorts the children by name. No node can be found or added afterwards. */
void finish_nodes(struct context_nodes *nodes, struct context_node *root);

#endif
