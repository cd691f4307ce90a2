// SPDX-License-Identifier: GPL-2.0
/* A history as text. */
#include <trbe/annotate.h>

#include "history.h"

/* A recursion is folded if it has up to this many frames, and comes at least so many times. */
#define MAX_CYCLE  32
#define MIN_CYCLES 4

/* Of a deeper stack, only so many lines are printed from each end. */
#define END_LINES   48
#define BRIEF_LINES 12

static void print_name(FILE *out, const char *name)
{
	g_autofree char *text = trbe_printable(name);

	fputs(text, out);
}

static void print_function(FILE *out, const struct trbe_symbol *symbol,
			   const struct trbe_location *location)
{
	if (symbol)
		print_name(out, symbol->linkage_name ? function_name(symbol) : symbol->short_name);
	else if (location->address == TRBE_NO_ADDRESS)
		fputs("an unknown address", out);
	else
		fprintf(out, "0x%" PRIx64, location->address);
}

/* "parse at lexer.c:12"; or without a line, "parse+0x1c (libfoo.so)". */
static void print_place(FILE *out, const struct trbe_location *location,
			const struct trbe_symbol *symbol, const struct trbe_source *source)
{
	g_autofree char *file = NULL;

	if (source && source->line) {
		file = g_path_get_basename(source->file);
		print_function(out, symbol, location);
		fputs(" at ", out);
		print_name(out, file);
		fprintf(out, ":%u", source->line);
		return;
	}
	if (!location->image) {
		print_function(out, NULL, location);
		return;
	}
	file = g_path_get_basename(trbe_image_name(location->image));
	if (!symbol || !symbol->linkage_name) {
		print_name(out, file);
		fprintf(out, "+0x%" PRIx64, location->image_address);
		return;
	}
	print_function(out, symbol, location);
	if (!symbol->inlined)
		fprintf(out, "+0x%" PRIx64, location->image_address - symbol->start);
	fputs(" (", out);
	print_name(out, file);
	fputs(")", out);
}

const struct trbe_symbol *source_function(const struct trbe_location *location)
{
	const struct trbe_inline *copy = location->image ? trbe_inline_at(location) : NULL;

	return copy ? copy->function : trbe_symbol_at(location);
}

static void print_code(FILE *out, const struct trbe_location *location)
{
	print_place(out, location, source_function(location), trbe_source_at(location));
}

bool is_same_frame(const struct trbe_stack_frame *a, const struct trbe_stack_frame *b)
{
	return a && b && a->location.address == b->location.address && a->symbol == b->symbol &&
	       a->source == b->source && a->inlined == b->inlined &&
	       a->interrupted == b->interrupted && a->after_hole == b->after_hole;
}

/* A frame; or with @repeats, how many more times the @size frames before it come. */
struct stack_line {
	size_t index, size, repeats;
};

static struct stack_line find_cycle(const struct trbe_stack *stack, size_t first)
{
	for (size_t size = 1; size <= MAX_CYCLE; size++) {
		size_t same = 0;

		while (is_same_frame(trbe_stack_frame(stack, first + same),
				     trbe_stack_frame(stack, first + same + size)))
			same++;
		if (same / size + 1 >= MIN_CYCLES)
			return (struct stack_line){ first + size, size, same / size };
	}
	return (struct stack_line){ first + 1, 1, 0 };
}

static GArray *fold_stack(const struct trbe_stack *stack)
{
	GArray *lines = g_array_new(FALSE, FALSE, sizeof(struct stack_line));

	for (size_t index = 0; trbe_stack_frame(stack, index);) {
		struct stack_line cycle = find_cycle(stack, index);

		for (struct stack_line line = { index, 1, 0 }; line.index < cycle.index;
		     line.index++)
			g_array_append_val(lines, line);
		if (cycle.repeats)
			g_array_append_val(lines, cycle);
		index = cycle.index + cycle.size * cycle.repeats;
	}
	return lines;
}

static void print_stack_line(FILE *out, const struct trbe_stack *stack,
			     const struct stack_line *line)
{
	const struct trbe_stack_frame *frame = trbe_stack_frame(stack, line->index);

	if (line->repeats) {
		if (line->size == 1)
			fputs("       the frame", out);
		else
			fprintf(out, "       the %zu frames", line->size);
		fprintf(out, " above × %s\n", grouped(line->repeats + 1));
		return;
	}
	if (frame->after_hole)
		fputs("       frames may be missing here\n", out);
	if (frame->interrupted)
		fputs("       a signal or an exception came here\n", out);
	fprintf(out, "  #%-3zu ", line->index);
	print_place(out, &frame->location, frame->symbol, frame->source);
	fputs(frame->inlined ? " [inlined]\n" : "\n", out);
}

static void print_stack(FILE *out, const struct trbe_stack *stack, guint end_lines)
{
	g_autoptr(GArray) lines = fold_stack(stack);

	for (guint i = 0; i < lines->len; i++) {
		if (i == end_lines && lines->len > 2 * end_lines + 1) {
			fputs("       ...\n", out);
			i = lines->len - end_lines;
		}
		print_stack_line(out, stack, &g_array_index(lines, struct stack_line, i));
	}
	if (!trbe_stack_is_whole(stack))
		fputs("       the callers from before the trace are unknown\n", out);
}

static bool is_same_stack(const struct trbe_stack *a, const struct trbe_stack *b)
{
	size_t index = 0;

	while (is_same_frame(trbe_stack_frame(a, index), trbe_stack_frame(b, index)))
		index++;
	return !trbe_stack_frame(a, index) && !trbe_stack_frame(b, index);
}

static void print_misstep(FILE *out, const struct trbe_misstep *misstep)
{
	const struct trbe_branch *branch = &misstep->branch;
	struct trbe_location call = misstep->expected;
	const char *noun = branch->kind == TRBE_BRANCH_RETURN		  ? "return" :
			   strstr(trbe_branch_name(branch->kind), "call") ? "call" :
									    "jump";

	fprintf(out, "%s: the %s in ",
		misstep->kind == TRBE_MISSTEP_BAD_RETURN ? "Bad return" : "Wild jump", noun);
	print_code(out, &branch->from);
	fputs(" went to ", out);
	print_code(out, &branch->to);
	if (misstep->kind == TRBE_MISSTEP_WILD_JUMP) {
		fputs(", where there is no code.\n", out);
		return;
	}
	call.address -= 4;
	call.image_address -= 4;
	fputs(", and not back to ", out);
	print_code(out, &call);
	fputs(".\n", out);
}

static void print_thread_name(FILE *out, struct trbe_capture *capture,
			      const struct trbe_history_thread *thread)
{
	const char *name = trbe_thread_name(capture, thread->tid);

	if (thread->tid == TRBE_NO_ID)
		fputs("A thread", out);
	else
		fprintf(out, "Thread %d", thread->tid);
	if (name) {
		fputs(" (", out);
		print_name(out, name);
		fputs(")", out);
	}
	if (thread->gap)
		fprintf(out, ", last seen before a gap (%s),", trbe_cause_name(thread->gap->cause));
}

char *instruction_text(const struct trbe_history_thread *thread)
{
	struct trbe_disassembler *disassembler = thread->opcode ? trbe_disassembler_new() : NULL;
	char *text;

	if (!disassembler)
		return NULL;
	text = g_strdup(trbe_disassemble(disassembler, TRBE_ISA_A64, thread->opcode, 4,
					 trbe_stack_frame(thread->stack, 0)->location.address)
				->text);
	trbe_disassembler_free(disassembler);
	return text;
}

/* Where the thread was, what went wrong on the way, and its stack. */
static void print_ending(FILE *out, struct trbe_capture *capture,
			 const struct trbe_history *history, guint end_lines)
{
	const struct trbe_history_thread *thread = trbe_history_thread(history, 0);
	const struct trbe_stack_frame *top = trbe_stack_frame(thread->stack, 0);
	g_autofree char *text = instruction_text(thread);
	const struct trbe_misstep *misstep;

	print_thread_name(out, capture, thread);
	fputs(" ended in ", out);
	if (top && !top->after_hole)
		print_place(out, &top->location, top->symbol, top->source);
	else
		print_code(out, &(struct trbe_location){ .address = thread->pc });
	fputs(text ? ":\n" : ".\n", out);
	if (text)
		fprintf(out, "       %" PRIx64 "  %s\n", top->location.address, text);

	for (size_t i = 0; (misstep = trbe_history_misstep(history, i)); i++) {
		print_misstep(out, misstep);
		if (!is_same_stack(misstep->stack, thread->stack))
			print_stack(out, misstep->stack, BRIEF_LINES);
	}
	fputs("\nStack:\n", out);
	print_stack(out, thread->stack, end_lines);
}

static void print_branch(FILE *out, const struct trbe_branch *branch, bool is_call_list)
{
	if (is_call_list) {
		print_function(out, trbe_symbol_at(&branch->to), &branch->to);
		fputs(", from ", out);
		print_code(out, &branch->from);
	} else {
		fprintf(out, "%-13s ", trbe_branch_name(branch->kind));
		print_code(out, &branch->from);
		fputs(" => ", out);
		print_code(out, &branch->to);
	}
	fputs("\n", out);
}

static void print_list(FILE *out, struct trbe_history *history, history_list_fn *list, size_t last)
{
	const struct trbe_history_branch *entry;
	bool calls = list == trbe_history_call;

	if (last && list(history, 0))
		fprintf(out, "\nLast %s, newest first:\n", calls ? "calls" : "branches");
	for (size_t i = 0; i < last && (entry = list(history, i)); i++) {
		if (entry->loop_size)
			fprintf(out, "  × %s%s\n", grouped(entry->repeats),
				entry->at_least ? " or more" : "");
		fputs(entry->repeats > 1 ? "  | " : "  ", out);
		print_branch(out, &entry->branch, calls);
		if (entry->gap)
			fprintf(out, "  GAP %s\n", trbe_cause_name(entry->gap->cause));
	}
}

void print_history(FILE *out, struct trbe_capture *capture, struct trbe_history *history,
		   size_t last)
{
	const struct trbe_history_thread *thread;
	const struct trbe_stop *stop = trbe_final_stop(capture);
	bool whole = true;

	if (stop) {
		g_autofree char *text = trbe_stop_text(stop, trbe_thread_name(capture, stop->tid));

		fprintf(out, "%c%s.\n", g_ascii_toupper(*text), text + 1);
	} else {
		fputs("The capture does not say how it ended.\n", out);
	}
	print_ending(out, capture, history, END_LINES);
	print_list(out, history, trbe_history_call, last);
	print_list(out, history, trbe_history_branch, last);

	for (size_t i = 0; (thread = trbe_history_thread(history, i)); i++) {
		whole &= trbe_stack_is_whole(thread->stack);
		if (!i)
			continue;
		fputs("\n", out);
		print_thread_name(out, capture, thread);
		fputs(" was in:\n", out);
		print_stack(out, thread->stack, END_LINES);
	}
	if (!whole && trbe_history_is_partial(history))
		fputs("\nOnly the end of the trace was decoded; --all may name more callers.\n",
		      out);
}

void print_history_brief(FILE *out, struct trbe_capture *capture)
{
	struct trbe_history *history = trbe_history_new(capture, NULL, NULL);

	if (history)
		print_ending(out, capture, history, BRIEF_LINES);
	trbe_history_free(history);
}
