// SPDX-License-Identifier: GPL-2.0
/* Valgrind's format: the cost of each instruction with its line, each conditional jump, and each call. */
#include "decode/analysis/calls/call_graph.h"
#include "decode/analysis/counts/address_counts.h"
#include "decode/analysis/counts/counter.h"
#include "decode/analysis/display_names.h"
#include "decode/export/calls/call_format.h"
#include "decode/image/lines.h"

#define UNKNOWN "???"

/* A name is written once with a number, and from then on is only that number. */
enum name_kind {
	OBJECT,
	SOURCE,
	FUNCTION,
	NR_KINDS,
};

struct writer {
	GString *text;
	GHashTable *numbers[NR_KINDS];
	u64 instructions;
	u64 pace;	 /* the sum over all instructions so far */
	bool has_cycles; /* the current capture has */

	/* What the last lines were about. */
	struct graph_function function;
	const char *file;
};

static void put_name(struct writer *writer, const char *key, enum name_kind kind, const char *name)
{
	GHashTable *numbers = writer->numbers[kind];
	guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
	g_autofree char *text = number ? NULL : trbe_printable(name);

	if (!number) {
		number = g_hash_table_size(numbers) + 1;
		g_hash_table_insert(numbers, g_strdup(name), GUINT_TO_POINTER(number));
	}
	g_string_append_printf(writer->text, "%s=(%u)%s%s\n", key, number, text ? " " : "",
			       text ?: "");
}

static const struct trbe_source *source_at(struct trbe_image *image, u64 address)
{
	static const struct trbe_source unknown = { .file = UNKNOWN };

	return (image ? lines_find(lines_of(image), address) : NULL) ?: &unknown;
}

/* The line in the function itself, for an address in an inlined copy too. */
static const struct trbe_source *own_source_at(struct trbe_image *image, u64 address)
{
	const struct trbe_inline *copy =
		image ? inline_at(image, address, &(u64){ UINT64_MAX }) : NULL;

	while (copy && copy->outer)
		copy = copy->outer;
	return copy && copy->call ? copy->call : source_at(image, address);
}

static const struct trbe_source *start_of(const struct graph_function *function)
{
	return function->symbol ? own_source_at(function->image, function->symbol->start) :
				  source_at(NULL, 0);
}

/* Overloaded functions must stay apart, so this takes the full name. */
static void put_function(struct writer *writer, const struct graph_function *function,
			 const char *const keys[NR_KINDS])
{
	const struct trbe_symbol *symbol = function->symbol;
	g_autofree char *name = function->label ? g_strdup(function->label) :
				symbol && symbol->linkage_name ?
						  g_strdup(symbol->name) :
						  function_display_name(function->image, symbol);

	put_name(writer, keys[OBJECT], OBJECT, function->image ? function->image->name : UNKNOWN);
	put_name(writer, keys[SOURCE], SOURCE, start_of(function)->file);
	put_name(writer, keys[FUNCTION], FUNCTION, name);
}

static void turn_to(struct writer *writer, const struct graph_function *function, const char *file)
{
	if (!writer->file || function->image != writer->function.image ||
	    function->symbol != writer->function.symbol ||
	    function->label != writer->function.label) {
		put_function(writer, function, (const char *[]){ "\nob", "fl", "fn" });
		writer->function = *function;
		writer->file = start_of(function)->file;
	}
	if (file != writer->file)
		put_name(writer, file == start_of(function)->file ? "fe" : "fi", SOURCE, file);
	writer->file = file;
}

static void end_costs(struct writer *writer, u64 cycles)
{
	if (writer->has_cycles)
		g_string_append_printf(writer->text, " %" PRIu64, cycles);
	g_string_append_c(writer->text, '\n');
}

static void put_instruction(struct writer *writer, const struct image_counts *counts, u64 address)
{
	struct graph_function function = { .image = counts->image,
					   .symbol = symbol_at(counts->image, address) };
	const struct trbe_source *source = source_at(counts->image, address);
	u64 count = levels_at(counts->levels, address);
	size_t edges;
	const struct edge_count *edge = edges_from(counts, address, &edges);

	turn_to(writer, &function, source->file);
	g_string_append_printf(writer->text, "0x%" PRIx64 " %u %" PRIu64, address, source->line,
			       count);
	end_costs(writer, next_cycles(counts, address, &writer->pace));
	writer->instructions += count;
	if (edge && edge->kind == TRBE_BRANCH_CONDITIONAL && edge->to_image == counts->image &&
	    symbol_at(counts->image, edge->to) == function.symbol)
		g_string_append_printf(
			writer->text,
			"jcnd=%" PRIu64 "/%" PRIu64 " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u\n",
			edge->count, count, edge->to, source_at(counts->image, edge->to)->line,
			address, source->line);
}

static void put_image(struct writer *writer, const struct image_counts *counts)
{
	const struct range_count *range;
	u64 at = 0;

	for_each_item(range, counts->ranges)
		for (at = MAX(at, range->start); at < range->end;
		     at += instruction_size(range->image, range->isa, at))
			put_instruction(writer, counts, at);
}

/* A reader takes the cost after "calls=0" for the caller's own, so a function that was found running has one. */
static void put_call(struct writer *writer, const struct graph_call *call)
{
	const struct trbe_source *site =
		own_source_at(call->caller->symbol ? call->caller->image : NULL, call->site);
	const struct trbe_symbol *callee = call->callee->symbol;

	turn_to(writer, call->caller, start_of(call->caller)->file);
	put_function(writer, call->callee, (const char *[]){ "cob", "cfi", "cfn" });
	g_string_append_printf(
		writer->text, "calls=%" PRIu64 " 0x%" PRIx64 " %u\n0x%" PRIx64 " %u %" PRIu64,
		MAX(call->calls, 1), callee ? callee->start : 0, start_of(call->callee)->line,
		call->site, site->file == writer->file ? site->line : 0, call->instructions);
	end_costs(writer, cycles_of_pace(call->pace));
}

static void add(void *context, struct trbe_counts *counts)
{
	struct trbe_capture *capture = trbe_counts_capture(counts);
	g_autoptr(GHashTable) images = NULL;
	const struct trbe_function *function;
	struct writer *writer = context;
	struct call_graph graph;

	call_graph_init(&graph, capture, counter_delegate(counts));
	trbe_counts_update(counts);
	images = counts_by_image(counter_counts(counts));
	writer->file = NULL;
	writer->has_cycles = trbe_counts_totals(counts)->cycles;
	for (size_t i = 0; (function = trbe_counts_function(counts, i)); i++) {
		if (g_hash_table_contains(images, function->image))
			put_image(writer, g_hash_table_lookup(images, function->image));
		g_hash_table_remove(images, function->image);
	}
	for (guint i = 0; i < graph.calls->len; i++)
		put_call(writer, graph.calls->pdata[i]);
	call_graph_clear(&graph);
}

static void *start(void)
{
	struct writer *writer = g_new0(struct writer, 1);

	writer->text = g_string_new(NULL);
	for (int kind = 0; kind < NR_KINDS; kind++)
		writer->numbers[kind] =
			g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return writer;
}

static GBytes *finish(void *context)
{
	struct writer *writer = context;
	GString *text = g_string_new(NULL);

	g_string_printf(
		text,
		"# callgrind format\nversion: 1\ncreator: trbe\npositions: instr line\nevents: Ir%s\nsummary: %" PRIu64,
		writer->pace ? " Cycles" : "", writer->instructions);
	if (writer->pace)
		g_string_append_printf(text, " %" PRIu64, cycles_of_pace(writer->pace));
	g_string_append_c(text, '\n');
	return g_string_free_to_bytes(
		g_string_append_len(text, writer->text->str, (gssize)writer->text->len));
}

static void free_writer(void *context)
{
	struct writer *writer = context;

	for (int kind = 0; kind < NR_KINDS; kind++)
		g_hash_table_unref(writer->numbers[kind]);
	g_string_free(writer->text, TRUE);
	g_free(writer);
}

const struct call_format callgrind_format = { start, add, finish, free_writer };
