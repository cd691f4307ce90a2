/* SPDX-License-Identifier: GPL-2.0 */
/* One binary's counts by source line, as compilers take them: each inlined copy has its own. */
#ifndef TRBE_ANALYSIS_PROFILE_SOURCE_PROFILE_H
#define TRBE_ANALYSIS_PROFILE_SOURCE_PROFILE_H

#include "decode/analysis/profile/binary_profile.h"
#include "decode/image/scope_table.h"

struct source_position {
	u16 line; /* less the line that declares the function */
	u32 block;
};

struct source_callee {
	const char *name;
	u64 count;
};

struct source_line {
	struct source_position position;
	u64 count;
	GArray *callees; /* of struct source_callee, by name */
};

struct source_function {
	struct source_position position; /* of the call, if it is inlined */
	const char *name;		 /* as the linker knows it */
	u64 entries;			 /* 0 if it is inlined */
	u64 bytes;			 /* of code that ran, with that of the inlined copies */
	GTree *lines;			 /* struct source_line, by position */
	GTree *inlined;			 /* struct source_function, by position and name */
};

/* What a DWARF discriminator says. That depends on the compiler. */
struct discriminator {
	u32 block; /* tells the source's blocks on one line apart */
	u32 copy;  /* tells the optimiser's copies of a block apart; their counts add up */
	u32 factor; /* one run of the code stands for this many of the block, as in an unrolled loop */
};

struct source_rules {
	struct discriminator (*split)(u32 discriminator);
	bool direct_callees; /* list those of every call, and not only of the indirect ones */
};

/*
 * Returns a nameless function whose @inlined are all that ran and have debug information. A line of
 * theirs that never ran is there with a count of 0. The names last as long as the target.
 */
struct source_function *source_profile_new(const struct binary_profile *profile,
					   const struct source_rules *rules);
void source_function_free(struct source_function *function);

typedef struct source_function source_function_t;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(source_function_t, source_function_free)

/* As lines_find_scope(), but NULL unless DWARF names and places every function around it. */
const struct scope *complete_scope(const struct target *target, u64 address, u64 *end);

struct source_position position_in(const struct source_rules *rules, const struct scope *scope,
				   const struct trbe_source *source);

/* Whether DWARF gives a function and a line for any of the code that ran. */
bool has_source_lines(const struct binary_profile *profile);

#define for_each_in_tree(item, tree)                     \
	for (GTreeNode *node_ = g_tree_node_first(tree); \
	     node_ && ((item) = g_tree_node_key(node_)); node_ = g_tree_node_next(node_))

#endif
