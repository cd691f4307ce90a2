// SPDX-License-Identifier: GPL-2.0
/* The calling-context tree as folded stacks, a line for each, which flame-graph tools read. */
#include "decode/analysis/calls/context_tree.h"
#include "decode/export/picture.h"

struct folder {
	FILE *out;
	GString *stack;
	GHashTable *printable; /* each name as it is written */
	bool cycles;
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
	u64 weight = folder->cycles ? cycles_of_pace(node->self_pace) : node->self;
	size_t length = stack->len;

	g_string_append(stack, printable(folder, node->name));
	if (weight) {
		fwrite(stack->str, 1, stack->len, folder->out);
		fprintf(folder->out, " %" PRIu64 "\n", weight);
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
	struct trbe_events_opts own;
	bool cycles;

	if (!tree)
		return ret ?: -EINVAL;
	root = context_tree_root(tree);
	cycles = !copy_opts(&own, sizeof(own), opts, NULL) && (own.flags & TRBE_CYCLES);
	for (const struct context_node *thread = root->child; thread; thread = thread->sibling)
		fold(&(struct folder){ file->stream, stack, names, cycles }, thread);
	if (cycles && root->total && !root->total_pace)
		ret = set_error(err, -ENOTSUP,
				"%s: it has no cycle counts; record with 'trbe record --cycles'",
				capture->recording->name);
	else
		ret = picture_commit(capture, file, !root->total, err);
	context_tree_free(tree);
	return ret;
}
