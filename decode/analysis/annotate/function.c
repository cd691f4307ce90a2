// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/annotate/function.h"

#include "decode/analysis/annotate/loops.h"
#include "decode/analysis/brbe/correlate.h"
#include "decode/base/a64.h"
#include "decode/image/lines.h"
#include "decode/image/source_files.h"

/* A symbol without a size may reach to the end of its section. */
#define MAX_FUNCTION_SIZE BIT(22)

/* Lines without code are shown where no more than this many lie between two that have some. */
#define MAX_LINES_BETWEEN 8

void annotator_init(struct annotator *annotator, struct trbe_counts *counts)
{
	*annotator = (struct annotator){
		.images = counts_by_image(counter_counts(counts)),
		.samples = correlate_counts(counts),
		.disassembler = trbe_disassembler_new(),
		.sources = source_files_new(),
		.strings = g_string_chunk_new(4096),
		.owned = g_ptr_array_new_with_free_func(g_free),
	};
}

void annotator_clear(struct annotator *annotator)
{
	g_ptr_array_unref(annotator->owned);
	g_string_chunk_free(annotator->strings);
	source_files_free(annotator->sources);
	trbe_disassembler_free(annotator->disassembler);
	trbe_correlation_free(annotator->samples);
	g_hash_table_unref(annotator->images);
}

static void *own(struct annotator *annotator, void *memory)
{
	g_ptr_array_add(annotator->owned, memory);
	return memory;
}

bool is_copy_of(const struct trbe_inline *copy, const struct trbe_symbol *function)
{
	while (copy && copy->function != function)
		copy = copy->outer;
	return copy;
}

static void add_branches(struct annotator *annotator, const struct image_counts *counts,
			 struct trbe_instruction *instruction)
{
	const struct edge_count *edges =
		edges_from(counts, instruction->location.address, &instruction->nr_targets);
	struct trbe_target *targets;

	if (!edges)
		return;
	targets = own(annotator, g_new(struct trbe_target, instruction->nr_targets));
	for (size_t i = 0; i < instruction->nr_targets; i++) {
		targets[i] = (struct trbe_target){ { edges[i].to, edges[i].to_image, edges[i].to },
						   edges[i].count };
		instruction->taken += edges[i].count;
		instruction->mispredicts += edge_mispredicts(annotator->samples, &edges[i]);
	}
	instruction->targets = targets;
	instruction->kind = edges->kind ?: instruction->kind;
	if (annotator->samples)
		instruction->cost = trbe_correlation_at(annotator->samples, &instruction->location);
}

/* That of the last range that starts in the function or before it. */
static enum trbe_isa isa_of(const struct image_counts *counts, const struct trbe_symbol *symbol)
{
	const struct range_count *all = (void *)counts->ranges->data;
	size_t count = count_while(i, counts->ranges->len, all[i].start < symbol->end);

	return count ? all[count - 1].isa : TRBE_ISA_A64;
}

/* Code that only the capture has, such as a JIT's, has counts but no bytes at an image address. */
static void add_instructions(struct annotator *annotator, const struct image_counts *counts,
			     const struct trbe_symbol *symbol, GArray *instructions)
{
	u64 length = MIN(symbol->end - symbol->start, MAX_FUNCTION_SIZE), paces = 0;
	enum trbe_isa isa = isa_of(counts, symbol);

	for (u64 at = symbol->start; at - symbol->start < length;) {
		struct trbe_instruction instruction = {
			.location = { at, counts->image, at },
			.opcode = "",
			.text = "(in no file)",
			.count = levels_at(counts->levels, at),
			.cycles = next_cycles(counts, at, &paces),
		};
		size_t size = 0;
		const u8 *code = image_code(counts->image, at, &size);
		const struct trbe_disassembly *text =
			code ? trbe_disassemble(annotator->disassembler, isa, code, size, at) :
			       NULL;

		if (text) {
			instruction.opcode =
				g_string_chunk_insert(annotator->strings, text->opcode);
			instruction.text = g_string_chunk_insert(annotator->strings, text->text);
		}
		if (code && isa == TRBE_ISA_A64 && size >= A64_SIZE)
			instruction.kind = a64_decode(load32(code), at).kind;
		instruction.source = trbe_source_at(&instruction.location);
		instruction.copy = trbe_inline_at(&instruction.location);
		add_branches(annotator, counts, &instruction);
		g_array_append_val(instructions, instruction);
		at += text ? text->size : A64_SIZE;
	}
}

static const struct trbe_symbol *cold_part_of(const struct trbe_symbol *symbol,
					      const GArray *instructions)
{
	const struct trbe_instruction *instruction;

	for_each_item(instruction, instructions) {
		const struct trbe_symbol *target =
			instruction->nr_targets ? trbe_symbol_at(&instruction->targets->location) :
						  NULL;

		if (target && target != symbol && target->linkage_name && symbol->linkage_name &&
		    instruction->targets->location.image == instruction->location.image &&
		    g_str_has_prefix(target->linkage_name, symbol->linkage_name) &&
		    g_str_has_prefix(target->linkage_name + strlen(symbol->linkage_name), ".cold"))
			return target;
	}
	return NULL;
}

/* The order of the lines: the function's own file, then the others by name. */
static int compare_by_line(const void *left, const void *right, void *own_file)
{
	const struct trbe_instruction *const *a = left, *const *b = right;
	const struct trbe_source *first = (*a)->source, *second = (*b)->source;

	return compare(first->file != own_file, second->file != own_file)    ?:
		       strcmp(first->file, second->file)		     ?:
		       compare(first->line, second->line)		     ?:
		       compare((uintptr_t)(*a)->copy, (uintptr_t)(*b)->copy) ?:
		       compare((*b)->count, (*a)->count);
}

static struct trbe_line *add_line(struct annotator *annotator, const struct trbe_image *image,
				  GPtrArray *lines, const char *file, unsigned int number)
{
	struct trbe_line *line = own(annotator, g_new(struct trbe_line, 1));

	*line = (struct trbe_line){ file, number,
				    source_text(annotator->sources, image, file, number),
				    .has_code = false };
	g_ptr_array_add(lines, line);
	return line;
}

static const struct trbe_line **gather_lines(struct annotator *annotator,
					     const struct trbe_annotated *function)
{
	g_autoptr(GPtrArray) sorted = g_ptr_array_new();
	GPtrArray *lines = g_ptr_array_new();
	const struct trbe_instruction *before = NULL;
	struct trbe_line *line = NULL;
	const char *own_file = NULL;

	for (const struct trbe_instruction *const *each = function->instructions; *each; each++) {
		if (!(*each)->source)
			continue;
		g_ptr_array_add(sorted, (void *)*each);
		if (!own_file &&
		    ((*each)->copy ? (*each)->copy->function : NULL) == function->inlined)
			own_file = (*each)->source->file;
	}
	g_ptr_array_sort_with_data(sorted, compare_by_line, (void *)own_file);
	for (guint i = 0; i < sorted->len; before = sorted->pdata[i++]) {
		const struct trbe_instruction *instruction = sorted->pdata[i];
		const struct trbe_source *source = instruction->source;
		bool same_file = line && g_str_equal(line->file, source->file);

		while (same_file && line->text && line->line + 1 < source->line &&
		       source->line - line->line <= MAX_LINES_BETWEEN + 1)
			line = add_line(annotator, function->image, lines, source->file,
					line->line + 1);
		if (!same_file || line->line != source->line)
			line = add_line(annotator, function->image, lines, source->file,
					source->line);
		if (!line->has_code || !before || before->copy != instruction->copy)
			line->count += instruction->count;
		line->has_code = true;
		line->instructions += instruction->count;
		line->cycles += instruction->cycles;
	}
	g_ptr_array_add(lines, NULL);
	return own(annotator, g_ptr_array_free(lines, FALSE));
}

const struct trbe_annotated *annotate_function(struct annotator *annotator,
					       struct trbe_image *image,
					       const struct trbe_symbol *symbol,
					       const struct trbe_symbol *inlined)
{
	const struct image_counts *counts = g_hash_table_lookup(annotator->images, image);
	struct trbe_annotated *function = own(annotator, g_new(struct trbe_annotated, 1));
	GArray *all = g_array_new(FALSE, FALSE, sizeof(struct trbe_instruction));
	GPtrArray *shown = g_ptr_array_new();
	struct trbe_instruction *instruction;
	const struct trbe_symbol *cold;
	guint hot_size;

	*function = (struct trbe_annotated){ image, symbol, inlined,
					     .entries = levels_at(counts->levels, symbol->start) };
	add_instructions(annotator, counts, symbol, all);
	hot_size = all->len;
	cold = cold_part_of(symbol, all);
	if (cold)
		add_instructions(annotator, counts, cold, all);
	g_array_sort(all, compare_u64);
	find_loops((void *)all->data, all->len,
		   cold && cold->start < symbol->start ? all->len - hot_size : 0);

	for_each_item(instruction, all) {
		if (inlined && !is_copy_of(instruction->copy, inlined))
			continue;
		function->total += instruction->count;
		function->cycles += instruction->cycles;
		g_ptr_array_add(shown, instruction);
	}
	g_ptr_array_add(shown, NULL);
	own(annotator, g_array_free(all, FALSE));
	function->instructions = own(annotator, g_ptr_array_free(shown, FALSE));
	function->lines = gather_lines(annotator, function);
	return function;
}
