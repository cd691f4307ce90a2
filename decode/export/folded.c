// SPDX-License-Identifier: GPL-2.0
/* The calling-context tree as folded stacks, a line for each, which flame-graph tools read. */
#include "decode/analysis/calls/context_tree.h"
#include "decode/export/picture.h"

struct folder {
	FILE *out;
	GString *stack;
	GHashTable *printable; /* each name as it is written */
};

/* A semicolon would split the name in two. */
static const char *printable(struct folder *folder, const char *name)
{
	char *text = g_hash_table_lookup(folder->printable, name);

	if (!text) {
		text = g_strdelimit(trbe_printable(name), ";", ':');
		g_hash_table_insert(folder->printable, (void *)name, text);
	}
	return text;
}

/* The recursion is bounded by a few times TRBE_MAX_DEPTH. */
static void fold(struct folder *folder, const struct context_node *node)
{
	GString *stack = folder->stack;
	size_t length = stack->len;

	g_string_append(stack, printable(folder, node->name));
	if (node->self) {
		fwrite(stack->str, 1, stack->len, folder->out);
		fprintf(folder->out, " %" PRIu64 "\n", node->self);
	}
	g_string_append_c(stack, ';');
	for (const struct context_node *child = node->child; child; child = child->sibling)
		fold(folder, child);
	g_string_truncate(stack, length);
}

int trbe_write_folded(struct trbe_capture *capture, const struct trbe_events_opts *opts,
		      const char *path, struct trbe_error *err)
{
	g_autoptr(GHashTable) names = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	g_autoptr(GString) stack = g_string_new(NULL);
	g_autoptr(output_file_t) file = NULL;
	int ret = picture_open(capture, path, &file, err);
	struct context_tree *tree = file ? context_tree_new(capture, opts, NULL, NULL, err) : NULL;
	const struct context_node *root;

	if (!tree)
		return ret ?: -EINVAL;
	root = context_tree_root(tree);
	for (const struct context_node *thread = root->child; thread; thread = thread->sibling)
		fold(&(struct folder){ file->stream, stack, names }, thread);
	ret = picture_commit(capture, file, !root->total, err);
	context_tree_free(tree);
	return ret;
}
