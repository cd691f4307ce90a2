// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <trbe/annotate.h>

#include "listing.h"

/* Of an indirect branch, in the text. */
#define MAX_TARGETS 8

#define NOTE_COLUMN 36

static bool is_indirect(const struct trbe_instruction *instruction)
{
	return instruction->kind == TRBE_BRANCH_INDIRECT_JUMP ||
	       instruction->kind == TRBE_BRANCH_INDIRECT_CALL;
}

static double mean_trips(const struct trbe_instruction *instruction)
{
	return (double)instruction->loop_trips / (double)instruction->loop_entries;
}

static void print_heading(const struct trbe_annotated *function, uint64_t all)
{
	g_autofree char *name = trbe_printable(function_name(function->symbol));
	g_autofree char *binary = trbe_printable(trbe_image_name(function->image));
	g_autofree char *inlined =
		function->inlined ? trbe_printable(function_name(function->inlined)) : NULL;

	if (inlined)
		printf("%s, inlined in %s (%s): ", inlined, name, binary);
	else
		printf("%s (%s): %s entr%s, ", name, binary, grouped(function->entries),
		       function->entries == 1 ? "y" : "ies");
	printf("%s instruction%s, %.2f%% of all", grouped(function->total), plural(function->total),
	       100.0 * function->total / all);
	if (function->cycles)
		printf("; %s cycles, at %.2f instructions per cycle", grouped(function->cycles),
		       (double)function->total / (double)function->cycles);
	putchar('\n');
}

static void print_lines(const struct trbe_line *const *lines, bool cycles)
{
	for (const struct trbe_line *line, *last = NULL; (line = *lines++); last = line) {
		g_autofree char *text = trbe_source_printable(line->text ?: "");

		if (!last || !g_str_equal(last->file, line->file)) {
			g_autofree char *file = trbe_printable(line->file);

			printf("\n%15s %15s%s %6s  %s\n", "Count", "Instructions",
			       cycles ? CYCLES_HEADING : "", "Line", file);
		} else if (line->text && line->line != last->line + 1) {
			printf("%*s\n", 38 + (cycles ? (int)strlen(CYCLES_HEADING) : 0), "...");
		}
		printf("%15s %15s", line->has_code ? grouped(line->count) : "",
		       line->has_code ? grouped(line->instructions) : "");
		if (cycles)
			print_cycles(stdout, line->instructions, line->cycles);
		printf(" %6u%s%s\n", line->line, *text ? "  " : "", text);
	}
}

static void print_source(const struct trbe_instruction *instruction,
			 const struct trbe_instruction *last)
{
	const struct trbe_source *source = instruction->source, *old = last ? last->source : NULL;
	g_autofree char *base = NULL, *file = NULL, *name = NULL;

	if (!source || (old && old->line == source->line && old->file == source->file &&
			last->copy == instruction->copy))
		return;
	base = g_path_get_basename(source->file);
	file = trbe_printable(base);
	name = instruction->copy ? trbe_printable(instruction->copy->function->short_name) : NULL;
	printf("%16s%s:%u%s%s\n", "", file, source->line, name ? ", inlined from " : "",
	       name ?: "");
}

static void describe_target(GString *text, const struct trbe_target *target)
{
	if (target->location.image)
		describe_location(text, &target->location);
	else
		g_string_append(text, "elsewhere");
}

static void describe_branch(GString *note, const struct trbe_instruction *instruction)
{
	const struct trbe_branch_cost *cost = instruction->cost;
	const struct trbe_symbol *callee =
		instruction->kind == TRBE_BRANCH_CALL && instruction->targets ?
			trbe_symbol_at(&instruction->targets->location) :
			NULL;
	g_autofree char *name = callee ? trbe_printable(function_name(callee)) : NULL;

	if (instruction->kind == TRBE_BRANCH_CONDITIONAL && instruction->count)
		g_string_append_printf(
			note, "taken %s (%.1f%%), not taken %s", grouped(instruction->taken),
			100.0 * instruction->taken / instruction->count,
			grouped(instruction->count - MIN(instruction->count, instruction->taken)));
	g_string_append(note, name ?: "");
	if (cost && cost->mispredicted)
		g_string_append_printf(note, "%sabout %s mispredicted (%s of %s samples)",
				       note->len ? "; " : "", grouped(instruction->mispredicts),
				       grouped(cost->mispredicted), grouped(cost->sampled));
}

static void print_instruction(const struct trbe_instruction *instruction, bool cycles)
{
	g_autoptr(GString) note = g_string_new(NULL);
	size_t targets = is_indirect(instruction) ? instruction->nr_targets : 0;

	if (instruction->loop_entries)
		printf("%16sloop: %.1f trips on average, entered %s time%s\n", "",
		       mean_trips(instruction), grouped(instruction->loop_entries),
		       plural(instruction->loop_entries));
	describe_branch(note, instruction);
	printf("%15s", grouped(instruction->count));
	if (cycles)
		print_cycles(stdout, instruction->count, instruction->cycles);
	printf(" %10" PRIx64 "  %-*s%s%s\n", instruction->location.address,
	       note->len ? NOTE_COLUMN : 0, instruction->text, note->len ? " ; " : "", note->str);
	for (size_t i = 0; i < MIN(targets, MAX_TARGETS); i++) {
		describe_target(g_string_truncate(note, 0), &instruction->targets[i]);
		printf("%28s%s to %s\n", "", grouped(instruction->targets[i].count), note->str);
	}
	if (targets > MAX_TARGETS)
		printf("%28sand %zu more targets\n", "", targets - MAX_TARGETS);
}

static void print_text(struct trbe_annotation *annotation, uint64_t all)
{
	const struct trbe_annotated *function;

	for (size_t i = 0; (function = trbe_annotation_function(annotation, i)); i++) {
		fputs(i ? "\n" : "", stdout);
		print_heading(function, all);
		if (function->cycles)
			puts("Each cycle count is shared evenly by the instructions that it covers.");
		print_lines(function->lines, function->cycles);
		printf("\n%15s%s %10s  %s\n", "Count", function->cycles ? CYCLES_HEADING : "",
		       "Address", "Instruction");
		for (size_t n = 0; function->instructions[n]; n++) {
			print_source(function->instructions[n],
				     n ? function->instructions[n - 1] : NULL);
			print_instruction(function->instructions[n], function->cycles);
		}
	}
}

static json_t *targets_json(const struct trbe_instruction *instruction)
{
	json_t *array = json_array();

	for (size_t i = 0; i < instruction->nr_targets; i++) {
		const struct trbe_location *to = &instruction->targets[i].location;

		json_array_append_new(
			array, json_pack("{so so so so}", "address",
					 json_address(to->image ? to->address : TRBE_NO_ADDRESS),
					 "function", json_function(trbe_symbol_at(to)), "binary",
					 json_image(to->image), "count",
					 json_count(instruction->targets[i].count)));
	}
	return array;
}

static json_t *instruction_json(const struct trbe_instruction *instruction, size_t function)
{
	const struct trbe_source *source = instruction->source;
	json_t *item = json_pack(
		"{sI so ss ss so so so so so}", "function", (json_int_t)function, "address",
		json_address(instruction->location.address), "opcode", instruction->opcode, "text",
		instruction->text, "count", json_count(instruction->count), "taken",
		instruction->kind ? json_count(instruction->taken) : json_null(), "file",
		json_name(source ? source->file : NULL), "line",
		source ? json_integer(source->line) : json_null(), "inlined",
		json_function(instruction->copy ? instruction->copy->function : NULL));

	if (is_indirect(instruction))
		json_set(item, "targets", targets_json(instruction));
	if (instruction->cost) {
		json_set(item, "sampled", json_count(instruction->cost->sampled));
		json_set(item, "mispredicted", json_count(instruction->cost->mispredicted));
		json_set(item, "estimated_mispredicts", json_count(instruction->mispredicts));
	}
	if (instruction->loop_entries)
		json_set(item, "loop",
			 json_pack("{so so sf}", "entries", json_count(instruction->loop_entries),
				   "trips", json_count(instruction->loop_trips), "mean_trips",
				   mean_trips(instruction)));
	return with_cycles(item, instruction->count, instruction->cycles);
}

static json_t *source_line_json(const struct trbe_line *line, size_t function)
{
	json_t *item = json_pack("{sI so sI so so so}", "function", (json_int_t)function, "file",
				 json_name(line->file), "line", (json_int_t)line->line, "count",
				 json_count(line->count), "instructions",
				 json_count(line->instructions), "text", json_name(line->text));

	return with_cycles(item, line->instructions, line->cycles);
}

static json_t *annotation_json(struct trbe_annotation *annotation, uint64_t gaps)
{
	json_t *functions = json_array(), *lines = json_array(), *instructions = json_array();
	const struct trbe_annotated *function;

	for (size_t i = 0; (function = trbe_annotation_function(annotation, i)); i++) {
		json_array_append_new(
			functions,
			with_cycles(json_pack("{so so so so so so}", "name",
					      json_function(function->symbol), "binary",
					      json_image(function->image), "address",
					      json_address(function->symbol->start), "inlined",
					      json_function(function->inlined), "entries",
					      json_count(function->entries), "instructions",
					      json_count(function->total)),
				    function->total, function->cycles));
		for (size_t n = 0; function->lines[n]; n++)
			if (function->lines[n]->has_code)
				json_array_append_new(lines,
						      source_line_json(function->lines[n], i));
		for (size_t n = 0; function->instructions[n]; n++)
			json_array_append_new(instructions,
					      instruction_json(function->instructions[n], i));
	}
	return json_pack("{so so so so}", "gaps", json_count(gaps), "functions", functions, "lines",
			 lines, "instructions", instructions);
}

static int annotate(struct trbe_counts *counts, const char *input, const char *const *names,
		    bool json)
{
	const struct trbe_totals *totals = trbe_counts_totals(counts);
	struct trbe_annotation *annotation;
	struct trbe_error err;

	if (check_decoded(input, counts))
		return EXIT_FAILURE;
	annotation = trbe_annotate(counts, names, &err);
	if (!annotation)
		return cli_fail("%s", err.message);
	if (json)
		print_json(annotation_json(annotation, totals->gaps));
	else
		print_text(annotation, totals->instructions);
	warn_of_gaps(input, totals->gaps);
	trbe_annotation_free(annotation);
	return EXIT_SUCCESS;
}

static int run(int argc, char **argv)
{
	static const struct option options[] = {
		{ "function", required_argument, NULL, OPT_FUNCTION },
		CODE_OPTIONS,
		SHARED_OPTIONS,
		{ 0 },
	};
	g_autoptr(GArray) names = g_array_new(TRUE, FALSE, sizeof(char *));
	struct shared shared = cli_shared_defaults();
	struct trbe_counts *counts;
	const char *input;
	int option, status;

	while ((option = cli_next_option(argc, argv, SHARED_LETTERS, options, SELECTION_ADDS_UP)) !=
	       -1) {
		if (option == OPT_FUNCTION)
			g_array_append_val(names, optarg);
		else
			cli_shared_option(&shared, option, argv);
	}
	if (!names->len)
		return cli_usage("name a function with --function; 'trbe report' lists them");
	input = cli_one_input(argc, argv);
	counts = cli_count(&shared, input, TRBE_CYCLES);
	status = counts ? annotate(counts, input, (void *)names->data, shared.json) : EXIT_FAILURE;
	trbe_counts_free(counts);
	return status;
}

const struct command annotate_command = {
	.name = "annotate",
	.summary = "a function's source and instructions, with exact counts",
	.help = "Usage: trbe annotate [OPTIONS] [INPUT] --function NAME\n\n"
		"Shows how often each line and each instruction ran, which way each branch went, the\n"
		"targets of indirect branches, the trips of each loop, and BRBE's mispredicts.\n\n" INPUT_HELP
		"It may also be a counts file. With --binary, only functions of those files are shown.\n\n"
		"Options:\n"
		"      --function NAME  a function as 'trbe report' shows it, or an inlined one;\n"
		"                       * and ? are wildcards; may be repeated\n" CODE_HELP SHARED_HELP
		"\nExample:\n"
		"  trbe annotate --function main perf.data\n",
	.run = run,
};
