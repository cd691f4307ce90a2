// SPDX-License-Identifier: GPL-2.0
/* The calling-context tree as pprof's profile.proto: a sample for each stack, and a location for each function. */
#include <zlib.h>

#include "decode/analysis/calls/context_tree.h"
#include "decode/analysis/counts/counter.h"
#include "decode/export/calls/call_format.h"
#include "decode/export/protobuf.h"
#include "decode/image/lines.h"

/* The name in the gzip header, by which an earlier output is known. It follows ten other bytes. */
#define GZIP_NAME	 "trbe.pprof"
#define GZIP_NAME_OFFSET 10
#define GZIP_WINDOW	 (16 + MAX_WBITS)

#define BLOCK_SIZE 65536

enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE,
	PROFILE_MAPPING,
	PROFILE_LOCATION,
	PROFILE_FUNCTION,
	PROFILE_STRING,
	PROFILE_DEFAULT_TYPE = 14
};
enum {
	TYPE_NAME = 1,
	TYPE_UNIT
};
enum {
	SAMPLE_LOCATIONS = 1,
	SAMPLE_VALUES,
	SAMPLE_LABEL
};
enum {
	LABEL_KEY = 1,
	LABEL_TEXT
};
enum {
	MAPPING_ID = 1,
	MAPPING_FILE = 5,
	MAPPING_BUILD_ID,
	MAPPING_HAS_FUNCTIONS
};
enum {
	LOCATION_ID = 1,
	LOCATION_MAPPING,
	LOCATION_LINE = 4
};
enum {
	LINE_FUNCTION = 1,
	LINE_NUMBER
};
enum {
	FUNCTION_ID = 1,
	FUNCTION_NAME,
	FUNCTION_LINKAGE_NAME,
	FUNCTION_FILE,
	FUNCTION_LINE
};

struct writer {
	z_stream stream;
	gz_header header;
	GByteArray *compressed;
	GByteArray *profile; /* its fields that have yet to be compressed */
	GHashTable *strings; /* the index of each */
	guint locations, mappings;
	bool started,
		has_cycles; /* every sample must have the same types, so the first capture decides */
	u64 pace; /* the sum over all samples so far, by which their rounding is carried along */

	/* For the current capture. */
	GHashTable *location_ids, *mapping_ids;
	GByteArray *stack; /* the current node's locations, leaf first */
	u64 thread;	   /* the index of its name */
};

static void compress_profile(struct writer *writer, int flush)
{
	z_stream *stream = &writer->stream;
	u8 block[BLOCK_SIZE];

	stream->next_in = writer->profile->data;
	stream->avail_in = writer->profile->len;
	do {
		stream->next_out = block;
		stream->avail_out = sizeof(block);
		deflate(stream, flush);
		g_byte_array_append(writer->compressed, block, sizeof(block) - stream->avail_out);
	} while (!stream->avail_out);
	g_byte_array_set_size(writer->profile, 0);
}

static u64 string_index(struct writer *writer, const char *name)
{
	char *text = trbe_printable(name);
	void *index;

	if (g_hash_table_lookup_extended(writer->strings, text, NULL, &index)) {
		free(text);
		return GPOINTER_TO_UINT(index);
	}
	proto_text(writer->profile, PROFILE_STRING, text);
	index = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
	g_hash_table_insert(writer->strings, text, index);
	return GPOINTER_TO_UINT(index);
}

static u64 mapping_id(struct writer *writer, struct trbe_image *image)
{
	guint id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->mapping_ids, image));
	g_autoptr(GByteArray) mapping = NULL;
	g_autofree char *build_id = NULL;

	if (id || !image)
		return id;
	id = ++writer->mappings;
	g_hash_table_insert(writer->mapping_ids, image, GUINT_TO_POINTER(id));
	mapping = g_byte_array_new();
	build_id = build_id_text(&image->build_id);
	proto_number(mapping, MAPPING_ID, id);
	proto_number(mapping, MAPPING_FILE, string_index(writer, image->name));
	proto_number(mapping, MAPPING_BUILD_ID, string_index(writer, build_id));
	proto_number(mapping, MAPPING_HAS_FUNCTIONS, true);
	proto_nest(writer->profile, PROFILE_MAPPING, mapping);
	return id;
}

static struct trbe_source declaration_of(const struct context_node *node)
{
	const struct scope *scope =
		node->symbol && !node->symbol->inlined ?
			lines_find_scope(lines_of(node->image), node->symbol->start,
					 &(u64){ UINT64_MAX }) :
			NULL;

	while (scope && scope->parent)
		scope = scope->parent;
	return scope && scope->declaration.file ? scope->declaration :
						  (struct trbe_source){ .file = "" };
}

/* A location and its function have the same ID. */
static u64 add_location(struct writer *writer, const struct context_node *node)
{
	g_autoptr(GByteArray) outer = g_byte_array_new(), inner = g_byte_array_new();
	const char *linkage_name = node->symbol ? node->symbol->linkage_name : NULL;
	struct trbe_source source = declaration_of(node);
	guint id = ++writer->locations;

	g_hash_table_insert(writer->location_ids, (void *)node->key, GUINT_TO_POINTER(id));
	proto_number(outer, FUNCTION_ID, id);
	proto_number(outer, FUNCTION_NAME, string_index(writer, node->name));
	proto_number(outer, FUNCTION_LINKAGE_NAME,
		     string_index(writer, linkage_name ?: node->name));
	proto_number(outer, FUNCTION_FILE, string_index(writer, source.file));
	proto_number(outer, FUNCTION_LINE, source.line);
	proto_nest(writer->profile, PROFILE_FUNCTION, outer);

	proto_number(inner, LINE_FUNCTION, id);
	proto_number(inner, LINE_NUMBER, source.line);
	proto_number(outer, LOCATION_ID, id);
	proto_number(outer, LOCATION_MAPPING, mapping_id(writer, node->image));
	proto_nest(outer, LOCATION_LINE, inner);
	proto_nest(writer->profile, PROFILE_LOCATION, outer);
	return id;
}

static void put_sample(struct writer *writer, const struct context_node *node)
{
	g_autoptr(GByteArray) sample = g_byte_array_new(), inner = g_byte_array_new();

	proto_bytes(sample, SAMPLE_LOCATIONS, writer->stack->data, writer->stack->len);
	append_varint(inner, node->calls);
	append_varint(inner, node->self);
	if (writer->has_cycles)
		append_varint(inner, cycles_of_pace(writer->pace + node->self_pace) -
					     cycles_of_pace(writer->pace));
	writer->pace += node->self_pace;
	proto_nest(sample, SAMPLE_VALUES, inner);
	proto_number(inner, LABEL_KEY, string_index(writer, "thread"));
	proto_number(inner, LABEL_TEXT, writer->thread);
	proto_nest(sample, SAMPLE_LABEL, inner);
	proto_nest(writer->profile, PROFILE_SAMPLE, sample);
	if (writer->profile->len >= BLOCK_SIZE)
		compress_profile(writer, Z_NO_FLUSH);
}

/* The recursion is bounded as that of the tree is. */
static void put_children(struct writer *writer, const struct context_node *parent)
{
	for (const struct context_node *node = parent->child; node; node = node->sibling) {
		u64 id = GPOINTER_TO_UINT(g_hash_table_lookup(writer->location_ids, node->key)) ?:
				 add_location(writer, node);
		u8 bytes[MAX_VARINT_SIZE];
		guint size = put_varint(bytes, id) - bytes;

		g_byte_array_prepend(writer->stack, bytes, size);
		if (node->self || node->calls)
			put_sample(writer, node);
		put_children(writer, node);
		g_byte_array_remove_range(writer->stack, 0, size);
	}
}

static void put_sample_type(struct writer *writer, const char *name)
{
	g_autoptr(GByteArray) type = g_byte_array_new();

	proto_number(type, TYPE_NAME, string_index(writer, name));
	proto_number(type, TYPE_UNIT, string_index(writer, "count"));
	proto_nest(writer->profile, PROFILE_SAMPLE_TYPE, type);
}

/* pprof takes the first mapping for the program's, and shows that in its heading. */
static void add(void *context, struct trbe_counts *counts)
{
	struct trbe_events_opts opts = { .size = sizeof(opts), .flags = counter_flags(counts) };
	struct context_tree *tree = context_tree_new(trbe_counts_capture(counts), &opts, NULL,
						     counter_delegate(counts), NULL);
	struct writer *writer = context;

	trbe_counts_update(counts);
	if (!writer->started && trbe_counts_totals(counts)->cycles) {
		writer->has_cycles = true;
		put_sample_type(writer, "cycles");
	}
	writer->started = true;
	if (trbe_counts_function(counts, 0))
		mapping_id(writer, trbe_counts_function(counts, 0)->image);
	for (const struct context_node *thread = context_tree_root(tree)->child; thread;
	     thread = thread->sibling) {
		writer->thread = string_index(writer, thread->name);
		put_children(writer, thread);
	}
	g_hash_table_remove_all(writer->location_ids);
	g_hash_table_remove_all(writer->mapping_ids);
	context_tree_free(tree);
}

/* The first string must be empty. */
static void *start(void)
{
	struct writer *writer = g_new0(struct writer, 1);

	deflateInit2(&writer->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW, 8, Z_DEFAULT_STRATEGY);
	writer->header.name = (u8 *)GZIP_NAME;
	deflateSetHeader(&writer->stream, &writer->header);
	writer->compressed = g_byte_array_new();
	writer->profile = g_byte_array_new();
	writer->stack = g_byte_array_new();
	writer->strings = g_hash_table_new_full(g_str_hash, g_str_equal, free, NULL);
	writer->location_ids = g_hash_table_new(NULL, NULL);
	writer->mapping_ids = g_hash_table_new(NULL, NULL);
	string_index(writer, "");
	put_sample_type(writer, "calls");
	put_sample_type(writer, "instructions");
	proto_number(writer->profile, PROFILE_DEFAULT_TYPE, string_index(writer, "instructions"));
	return writer;
}

static GBytes *finish(void *context)
{
	struct writer *writer = context;

	compress_profile(writer, Z_FINISH);
	return g_bytes_new(writer->compressed->data, writer->compressed->len);
}

static void free_writer(void *context)
{
	struct writer *writer = context;

	deflateEnd(&writer->stream);
	g_byte_array_unref(writer->compressed);
	g_byte_array_unref(writer->profile);
	g_byte_array_unref(writer->stack);
	g_hash_table_unref(writer->strings);
	g_hash_table_unref(writer->location_ids);
	g_hash_table_unref(writer->mapping_ids);
	g_free(writer);
}

const struct call_format pprof_format = { start, add, finish, free_writer };

bool is_pprof_profile(GBytes *bytes)
{
	size_t size;
	const u8 *data = g_bytes_get_data(bytes, &size);

	return size >= GZIP_NAME_OFFSET + sizeof(GZIP_NAME) &&
	       !memcmp(data + GZIP_NAME_OFFSET, GZIP_NAME, sizeof(GZIP_NAME));
}
