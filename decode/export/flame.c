// SPDX-License-Identifier: GPL-2.0
#include "decode/export/flame.h"

#include "decode/base/thread_key.h"

static const char unknown_callers[] = "[unknown callers]";

struct climber {
	u64 key;
	struct flame_node *node;
};

struct flame {
	struct trbe_capture *capture;
	struct flame_node root;
	GPtrArray *nodes; /* each after its parent */
	GHashTable *index;
	GHashTable *climbers; /* where each thread is */
	GStringChunk *names;
};

static guint node_hash(const void *item)
{
	const struct flame_node *node = item;

	return g_direct_hash(node->parent) * 31 + g_direct_hash(node->key);
}

static gboolean node_equal(const void *left, const void *right)
{
	const struct flame_node *a = left, *b = right;

	return a->parent == b->parent && a->key == b->key;
}

struct flame *flame_new(struct trbe_capture *capture)
{
	struct flame *flame = g_new0(struct flame, 1);

	flame->capture = capture;
	flame->root.name = "all";
	flame->nodes = g_ptr_array_new_with_free_func(g_free);
	flame->index = g_hash_table_new(node_hash, node_equal);
	flame->climbers = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	flame->names = g_string_chunk_new(4096);
	return flame;
}

void flame_free(struct flame *flame)
{
	g_string_chunk_free(flame->names);
	g_hash_table_unref(flame->climbers);
	g_hash_table_unref(flame->index);
	g_ptr_array_unref(flame->nodes);
	g_free(flame);
}

/* A new node's name is left to the caller. */
static struct flame_node *child_of(struct flame *flame, struct flame_node *parent, const void *key)
{
	struct flame_node wanted = { .parent = parent, .key = key };
	struct flame_node *node = g_hash_table_lookup(flame->index, &wanted);

	if (!node) {
		node = g_memdup2(&wanted, sizeof(wanted));
		g_hash_table_add(flame->index, node);
		g_ptr_array_add(flame->nodes, node);
	}
	return node;
}

static struct flame_node *label(struct flame *flame, struct flame_node *parent, const char *name)
{
	struct flame_node *node = child_of(flame, parent, name);

	node->name = name;
	return node;
}

static struct climber *climber_of(struct flame *flame, const struct trbe_step *step)
{
	u64 key = thread_key(step->cpu, step->pid, step->tid);
	struct climber *climber = g_hash_table_lookup(flame->climbers, &key);

	if (!climber) {
		g_autofree char *name = picture_thread_name(flame->capture, step);

		climber = g_new(struct climber, 1);
		climber->key = key;
		climber->node =
			label(flame, &flame->root, g_string_chunk_insert_const(flame->names, name));
		g_hash_table_insert(flame->climbers, &climber->key, climber);
	}
	return climber;
}

static struct flame_node *enter(struct flame *flame, struct flame_node *node,
				const struct trbe_frame *frame)
{
	if (frame->detached)
		node = label(flame, node, unknown_callers);
	node = child_of(flame, node, function_key(frame));
	if (!node->name) {
		g_autofree char *name = picture_function_name(frame->location.image, frame->symbol);

		node->name = g_string_chunk_insert_const(flame->names, name);
		node->image = frame->location.image;
		node->kernel = is_kernel_address(frame->location.address);
	}
	return node;
}

void flame_add(struct flame *flame, const struct trbe_step *step)
{
	struct climber *climber = step->frame ? climber_of(flame, step) : NULL;

	if (!climber)
		return;
	if (step->type == TRBE_STEP_RUN)
		climber->node->self += step->instructions;
	else if (step->type == TRBE_STEP_ENTER)
		climber->node = enter(flame, climber->node, step->frame);
	else if (step->frame->detached)
		climber->node = climber->node->parent->parent;
	else
		climber->node = climber->node->parent;
}

static int compare_names(const void *left, const void *right)
{
	const struct flame_node *const *a = left, *const *b = right;

	return strcmp((*a)->name, (*b)->name);
}

const struct flame_node *flame_finish(struct flame *flame)
{
	for (guint i = flame->nodes->len; i--;) {
		struct flame_node *node = flame->nodes->pdata[i];

		node->total += node->self;
		node->parent->total += node->total;
	}
	g_ptr_array_sort(flame->nodes, compare_names);
	for (guint i = flame->nodes->len; i--;) {
		struct flame_node *node = flame->nodes->pdata[i];

		node->sibling = node->parent->child;
		node->parent->child = node;
	}
	return &flame->root;
}

/* A semicolon would split the name in two. Recursion is bounded by twice TRBE_MAX_DEPTH. */
static void fold(FILE *out, GString *stack, const struct flame_node *node)
{
	g_autofree char *name = trbe_printable(node->name);
	size_t length = stack->len;

	g_string_append(stack, g_strdelimit(name, ";", ':'));
	if (node->self)
		fprintf(out, "%s %" PRIu64 "\n", stack->str, node->self);
	g_string_append_c(stack, ';');
	for (const struct flame_node *child = node->child; child; child = child->sibling)
		fold(out, stack, child);
	g_string_truncate(stack, length);
}

static bool draw_folded(struct trbe_capture *capture, struct trbe_calls *calls, FILE *out)
{
	g_autoptr(GString) stack = g_string_new(NULL);
	struct flame *flame = flame_new(capture);
	const struct flame_node *root;
	const struct trbe_step *step;
	bool any;

	while ((step = trbe_calls_next(calls)))
		flame_add(flame, step);
	root = flame_finish(flame);
	for (const struct flame_node *thread = root->child; thread; thread = thread->sibling)
		fold(out, stack, thread);
	any = root->total;
	flame_free(flame);
	return any;
}

int trbe_write_folded(struct trbe_capture *capture, const struct trbe_events_opts *opts,
		      const char *path, struct trbe_error *err)
{
	return picture_write(capture, opts, path, draw_folded, err);
}
