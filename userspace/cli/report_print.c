// SPDX-License-Identifier: GPL-2.0
/* The report as text and as JSON. */
#include <stdlib.h>

#include "cli.h"

/* The losses of one cause lie together. Adds them up, and returns the index after them. */
static size_t sum_cause(struct trbe_counts *counts, size_t index, struct trbe_loss *sum)
{
	const struct trbe_loss *loss;

	*sum = (struct trbe_loss){ .cause = trbe_counts_loss(counts, index)->cause };
	for (; (loss = trbe_counts_loss(counts, index)) && loss->cause == sum->cause; index++) {
		sum->gaps += loss->gaps;
		sum->bytes += loss->bytes;
	}
	return index;
}

static void print_verdict(FILE *out, struct trbe_counts *counts)
{
	const struct trbe_totals *totals = trbe_counts_totals(counts);
	struct trbe_loss sum;

	if (totals->gaps && !trbe_counts_loss(counts, 0)) {
		fprintf(out, "The trace behind the counts had %s gap%s.\n", grouped(totals->gaps),
			plural(totals->gaps));
		return;
	}
	if (!totals->gaps) {
		fputs(totals->instructions ? "The trace is complete: nothing was lost.\n" :
					     "The trace is empty.\n",
		      out);
		return;
	}
	fprintf(out, "The trace is incomplete: %s gap%s (", grouped(totals->gaps),
		plural(totals->gaps));
	for (size_t i = 0; trbe_counts_loss(counts, i);) {
		fputs(i ? ", " : "", out);
		i = sum_cause(counts, i, &sum);
		fprintf(out, "%s %s", trbe_cause_name(sum.cause), grouped(sum.gaps));
	}
	fputs(").\n", out);
}

static void print_totals(FILE *out, const struct trbe_totals *totals)
{
	if (totals->instructions && !totals->trace_bytes) {
		fprintf(out, "%s instruction%s and %s taken branch%s, from a counts file.\n",
			grouped(totals->instructions), plural(totals->instructions),
			grouped(totals->taken_branches), totals->taken_branches == 1 ? "" : "es");
		return;
	}
	fprintf(out,
		"%s instruction%s, %s taken branch%s and %s exception%s, from %s bytes of trace.\n",
		grouped(totals->instructions), plural(totals->instructions),
		grouped(totals->taken_branches), totals->taken_branches == 1 ? "" : "es",
		grouped(totals->exceptions), plural(totals->exceptions),
		grouped(totals->trace_bytes));
	if (totals->cycles)
		fprintf(out, "%s cycles, at %.2f instructions per cycle (IPC).\n",
			grouped(totals->cycles),
			(double)totals->instructions / (double)totals->cycles);
	if (totals->overwritten_bytes)
		fprintf(out, "Snapshot mode overwrote %s bytes of earlier history.\n",
			grouped(totals->overwritten_bytes));
}

static void print_share(FILE *out, struct trbe_counts *counts, uint64_t instructions,
			uint64_t cycles)
{
	fprintf(out, "%15s %6.2f%%", grouped(instructions),
		100.0 * instructions / trbe_counts_totals(counts)->instructions);
	if (trbe_counts_totals(counts)->cycles)
		print_cycles(out, instructions, cycles);
}

static void print_heading(FILE *out, struct trbe_counts *counts, const char *number,
			  const char *name)
{
	fprintf(out, "\n%15s %7s%s %13s  %s\n", "Instructions", "Share",
		trbe_counts_totals(counts)->cycles ? CYCLES_HEADING : "", number, name);
}

static void print_functions(FILE *out, struct trbe_counts *counts, unsigned int top)
{
	const struct trbe_function *function;
	size_t i;

	print_heading(out, counts, "Entries", "Function");
	for (i = 0; (function = trbe_counts_function(counts, i)); i++) {
		g_autofree char *name = NULL;
		g_autofree char *binary = NULL;

		if (i >= top)
			continue;
		name = trbe_printable(function_name(function->symbol));
		binary = trbe_printable(trbe_image_name(function->image));
		print_share(out, counts, function->instructions, function->cycles);
		fprintf(out, " %13s  %s (%s)\n",
			!function->symbol	  ? "-" :
			function->symbol->inlined ? "inlined" :
						    grouped(function->entries),
			name, binary);
	}
	if (i > top)
		fprintf(out, "%39s... and %s more\n", "", grouped(i - top));
}

static void print_threads(FILE *out, struct trbe_counts *counts, unsigned int top)
{
	const struct trbe_thread *thread;
	size_t i;

	print_heading(out, counts, "PID/TID", "Thread");
	for (i = 0; (thread = trbe_counts_thread(counts, i)); i++) {
		g_autofree char *name = NULL;
		g_autofree char *ids = NULL;

		if (i >= top)
			continue;
		name = trbe_printable(thread->comm ?: "[unknown]");
		ids = thread_label(thread->pid, thread->tid);
		print_share(out, counts, thread->instructions, thread->cycles);
		fprintf(out, " %13s  %s\n", ids, name);
	}
	if (i > top)
		fprintf(out, "%39s... and %s more\n", "", grouped(i - top));
}

static void print_loss(FILE *out, const struct trbe_loss *loss)
{
	fputs("  ", out);
	if (loss->cpu != TRBE_NO_ID)
		fprintf(out, "CPU %d: ", loss->cpu);
	fprintf(out, "%s gap%s", grouped(loss->gaps), plural(loss->gaps));
	if (loss->bytes)
		fprintf(out, ", %s bytes skipped", grouped(loss->bytes));
	if (loss->image) {
		g_autofree char *binary = trbe_printable(trbe_image_name(loss->image));

		fprintf(out, ", in %s", binary);
	}
	if (loss->detail) {
		g_autofree char *detail = trbe_printable(loss->detail);

		fprintf(out, " (%s)", detail);
	}
	fputc('\n', out);
}

static void print_losses(FILE *out, struct trbe_counts *counts)
{
	struct trbe_loss sum;

	for (size_t i = 0; trbe_counts_loss(counts, i);) {
		size_t end = sum_cause(counts, i, &sum);

		fprintf(out, "\nLost to %s: %s\n", trbe_cause_name(sum.cause),
			trbe_cause_meaning(sum.cause));
		for (; i < end; i++)
			print_loss(out, trbe_counts_loss(counts, i));
		fprintf(out, "  Remedy: %s\n", trbe_cause_remedy(sum.cause));
	}
}

void print_report(FILE *out, struct trbe_counts *counts, unsigned int top)
{
	print_stops(out, trbe_counts_capture(counts));
	print_verdict(out, counts);
	print_totals(out, trbe_counts_totals(counts));
	if (trbe_counts_totals(counts)->instructions)
		print_functions(out, counts, top);
	if (trbe_counts_thread(counts, 0))
		print_threads(out, counts, top);
	print_losses(out, counts);
}

static json_t *functions_json(struct trbe_counts *counts)
{
	const struct trbe_function *function;
	json_t *array = json_array();

	for (size_t i = 0; (function = trbe_counts_function(counts, i)); i++) {
		const struct trbe_symbol *symbol = function->symbol;
		json_t *item = json_object();

		json_object_set_new(item, "name", json_function(symbol));
		json_object_set_new(
			item, "address",
			json_address(symbol && !symbol->inlined ? symbol->start : TRBE_NO_ADDRESS));
		json_object_set_new(item, "inlined", json_boolean(symbol && symbol->inlined));
		json_object_set_new(item, "binary", json_image(function->image));
		json_object_set_new(item, "instructions", json_count(function->instructions));
		json_object_set_new(item, "entries", json_count(function->entries));
		json_array_append_new(array,
				      with_cycles(item, function->instructions, function->cycles));
	}
	return array;
}

static json_t *threads_json(struct trbe_counts *counts)
{
	const struct trbe_thread *thread;
	json_t *array = json_array();

	for (size_t i = 0; (thread = trbe_counts_thread(counts, i)); i++)
		json_array_append_new(
			array,
			with_cycles(json_pack("{so so so so}", "pid", json_id(thread->pid), "tid",
					      json_id(thread->tid), "comm", json_name(thread->comm),
					      "instructions", json_count(thread->instructions)),
				    thread->instructions, thread->cycles));
	return array;
}

static json_t *gaps_json(struct trbe_counts *counts)
{
	json_t *object = json_object();
	struct trbe_loss sum;

	for (size_t i = 0; trbe_counts_loss(counts, i);) {
		i = sum_cause(counts, i, &sum);
		json_object_set_new(object, trbe_cause_name(sum.cause), json_count(sum.gaps));
	}
	return object;
}

static json_t *losses_json(struct trbe_counts *counts)
{
	const struct trbe_loss *loss;
	json_t *array = json_array();

	for (size_t i = 0; (loss = trbe_counts_loss(counts, i)); i++) {
		json_t *item = json_object();

		json_object_set_new(item, "cause", json_string(trbe_cause_name(loss->cause)));
		json_object_set_new(item, "cpu", json_id(loss->cpu));
		json_object_set_new(item, "binary", json_image(loss->image));
		json_object_set_new(item, "gaps", json_count(loss->gaps));
		json_object_set_new(item, "bytes",
				    loss->bytes ? json_count(loss->bytes) : json_null());
		json_object_set_new(item, "detail", json_name(loss->detail));
		json_object_set_new(item, "remedy", json_string(trbe_cause_remedy(loss->cause)));
		json_array_append_new(array, item);
	}
	return array;
}

json_t *report_json(struct trbe_counts *counts)
{
	struct trbe_capture *capture = trbe_counts_capture(counts);
	const struct trbe_totals *totals = trbe_counts_totals(counts);
	json_t *report = json_object();

	json_object_set_new(report, "ending", stop_json(capture, trbe_final_stop(capture)));
	json_object_set_new(report, "stops", stops_json(capture));
	json_object_set_new(report, "complete", json_boolean(!totals->gaps));
	json_object_set_new(report, "instructions", json_count(totals->instructions));
	json_object_set_new(report, "cycles", json_null());
	json_object_set_new(report, "ipc", json_null());
	with_cycles(report, totals->instructions, totals->cycles);
	json_object_set_new(report, "ranges", json_count(totals->ranges));
	json_object_set_new(report, "taken_branches", json_count(totals->taken_branches));
	json_object_set_new(report, "exceptions", json_count(totals->exceptions));
	json_object_set_new(report, "trace_bytes", json_count(totals->trace_bytes));
	json_object_set_new(report, "overwritten_bytes", json_count(totals->overwritten_bytes));
	json_object_set_new(report, "aux_records", json_count(totals->aux_records));
	json_object_set_new(report, "aux_wraps", json_count(totals->aux_wraps));
	json_object_set_new(report, "aux_truncated", json_count(totals->aux_truncated));
	json_object_set_new(report, "gaps", gaps_json(counts));
	json_object_set_new(report, "losses", losses_json(counts));
	json_object_set_new(report, "functions", functions_json(counts));
	json_object_set_new(report, "threads", threads_json(counts));
	return report;
}

static double share_of(uint64_t bytes, const struct trbe_totals *totals)
{
	return totals->trace_bytes ? 100.0 * bytes / totals->trace_bytes : 0;
}

void print_engine_stats(FILE *out, struct trbe_counts *counts)
{
	const struct trbe_totals *totals = trbe_counts_totals(counts);
	const struct trbe_decline *decline;

	fprintf(out, "\n%15s %7s  %s\n", "Bytes", "Share", "Decoded by");
	fprintf(out, "%15s %6.2f%%  the walker (accelerated)\n", grouped(totals->accelerated_bytes),
		share_of(totals->accelerated_bytes, totals));
	for (size_t i = 0; (decline = trbe_counts_decline(counts, i)); i++)
		fprintf(out, "%15s %6.2f%%  OpenCSD: %s\n", grouped(decline->bytes),
			share_of(decline->bytes, totals), decline->reason);
}

json_t *engine_stats_json(struct trbe_counts *counts)
{
	const struct trbe_decline *decline;
	json_t *declined = json_object();

	for (size_t i = 0; (decline = trbe_counts_decline(counts, i)); i++)
		json_object_set_new(declined, decline->reason, json_count(decline->bytes));
	return json_pack("{so so}", "accelerated_bytes",
			 json_count(trbe_counts_totals(counts)->accelerated_bytes), "declined",
			 declined);
}

int check_decoded(const char *input, struct trbe_counts *counts)
{
	const struct trbe_loss *loss, *worst = NULL;

	if (trbe_counts_totals(counts)->instructions)
		return EXIT_SUCCESS;

	for (size_t i = 0; (loss = trbe_counts_loss(counts, i)); i++)
		if (!worst || !!loss->image > !!worst->image ||
		    (!!loss->image == !!worst->image && loss->bytes > worst->bytes))
			worst = loss;
	if (!worst)
		return cli_fail(
			"%s: there is no instruction trace in it; record with 'trbe record' or 'perf record -e cs_etm//u', and check that the traced code ran",
			input);
	return cli_fail("%s: nothing could be decoded (%s%s%s). %s %s", input,
			trbe_cause_name(worst->cause), worst->image ? ": " : "",
			worst->image ? trbe_image_name(worst->image) : "",
			trbe_cause_meaning(worst->cause), trbe_cause_remedy(worst->cause));
}

void warn_of_gaps(const char *input, uint64_t gaps)
{
	if (gaps)
		cli_warn("%s: the trace has gaps (%s); 'trbe report' gives the causes and remedies",
			 input, grouped(gaps));
}
