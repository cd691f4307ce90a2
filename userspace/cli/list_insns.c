// SPDX-License-Identifier: GPL-2.0
/* A line for each instruction. */
#include <trbe/annotate.h>

#include "listing.h"

struct disassembler {
	struct trbe_capture *capture;
	bool json;
	struct trbe_correlation *samples; /* or NULL */
	struct trbe_disassembler *library;

	/* What the last heading said. */
	int cpu, tid;
	const struct trbe_image *image;
	const struct trbe_symbol *symbol;
	const struct trbe_source *source;
};

struct instruction {
	struct trbe_location location;
	const struct trbe_disassembly *code;
	bool taken;
	const struct trbe_branch_cost *cost; /* of a taken branch that was sampled */
};

struct disassembler *disassembler_new(struct trbe_capture *capture, bool json)
{
	struct trbe_correlation_opts opts = { .size = sizeof(opts), .samples_only = true };
	struct disassembler *disassembler = g_new0(struct disassembler, 1);

	disassembler->capture = capture;
	disassembler->json = json;
	disassembler->samples = trbe_correlate(capture, &opts, NULL);
	disassembler->library = trbe_disassembler_new();
	return disassembler;
}

void disassembler_free(struct disassembler *disassembler)
{
	trbe_disassembler_free(disassembler->library);
	trbe_correlation_free(disassembler->samples);
	g_free(disassembler);
}

static void disassemble(const struct disassembler *disassembler, const struct trbe_event *event,
			struct instruction *instruction)
{
	size_t size = 0;
	const uint8_t *code =
		trbe_event_code(disassembler->capture, event, &instruction->location, &size);

	instruction->code = trbe_disassemble(disassembler->library, event->range.isa, code, size,
					     instruction->location.address);
}

static void print_instruction_json(const struct trbe_event *event,
				   const struct instruction *instruction)
{
	const struct trbe_symbol *symbol = trbe_symbol_at(&instruction->location);
	const struct trbe_source *source = trbe_source_at(&instruction->location);
	json_t *line = line_json("instruction", event->cpu, event->pid, event->tid, event->time);

	json_set(line, "address", json_address(instruction->location.address));
	json_set(line, "opcode", json_string(instruction->code->opcode));
	json_set(line, "text", json_string(instruction->code->text));
	json_set(line, "taken", json_boolean(instruction->taken));
	json_set(line, "function", json_function(symbol));
	json_set(line, "binary", json_image(instruction->location.image));
	json_set(line, "file", json_name(source ? source->file : NULL));
	json_set(line, "line", source ? json_integer(source->line) : json_null());
	if (instruction->cost) {
		json_set(line, "sampled", json_integer((json_int_t)instruction->cost->sampled));
		json_set(line, "mispredicted",
			 json_integer((json_int_t)instruction->cost->mispredicted));
		json_set(line, "mean_cycles", mean_cycles_json(instruction->cost));
	}
	if (event->inferred)
		json_set(line, "inferred", json_true());
	print_json(line);
}

static bool same_line(const struct trbe_source *a, const struct trbe_source *b)
{
	return a == b || (a && b && a->line == b->line && g_str_equal(a->file, b->file));
}

/* A heading comes whenever the thread, the function or the source line changes. */
static void print_heading(struct disassembler *last, const struct trbe_event *event,
			  const struct trbe_location *location)
{
	const struct trbe_symbol *symbol = trbe_symbol_at(location);
	const struct trbe_source *source = trbe_source_at(location);

	if (last->cpu == event->cpu && last->tid == event->tid && last->image == location->image &&
	    last->symbol == symbol && same_line(last->source, source))
		return;
	last->cpu = event->cpu;
	last->tid = event->tid;
	last->image = location->image;
	last->symbol = symbol;
	last->source = source;

	line_start(event->cpu, event->pid, event->tid, event->time);
	line_flush();
	print_location(stdout, location);
	if (source) {
		g_autofree char *file = trbe_printable(source->file);

		printf(" %s:%u", file, source->line);
	}
	putchar('\n');
}

/* What is known of a branch goes in a column of notes, after the instruction. */
static void print_instruction(const struct instruction *instruction, bool inferred)
{
	const struct trbe_branch_cost *cost = instruction->cost;

	printf("%20" PRIx64 "  %-8s  ", instruction->location.address, instruction->code->opcode);
	if (!instruction->taken && !inferred) {
		puts(instruction->code->text);
		return;
	}
	printf("%-32s ;%s", instruction->code->text, instruction->taken ? " taken" : "");
	if (cost)
		printf(", mispredicted in %s of %s samples", grouped(cost->mispredicted),
		       grouped(cost->sampled));
	if (cost && cost->timed)
		printf(", %.1f cycles", (double)cost->cycles / cost->timed);
	puts(inferred ? " [inferred]" : "");
}

void print_instructions(struct disassembler *disassembler, const struct trbe_event *event)
{
	const struct trbe_range *range = &event->range;
	struct instruction instruction = { .location = range->start };

	for (uint32_t left = range->instructions; left--;) {
		disassemble(disassembler, event, &instruction);
		instruction.taken = !left && range->taken;
		if (instruction.taken && disassembler->samples)
			instruction.cost =
				trbe_correlation_at(disassembler->samples, &instruction.location);
		if (disassembler->json) {
			print_instruction_json(event, &instruction);
		} else {
			print_heading(disassembler, event, &instruction.location);
			print_instruction(&instruction, event->inferred);
		}
		instruction.location.address += instruction.code->size;
		instruction.location.image_address += instruction.code->size;
	}
}
