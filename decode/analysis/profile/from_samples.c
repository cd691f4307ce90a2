// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/from_samples.h"

#include "decode/analysis/profile/binary_id.h"
#include "decode/analysis/profile/builder.h"
#include "decode/base/a64.h"
#include "decode/image/code_view.h"
#include "decode/input/perf/branch_samples.h"

struct reader {
	struct profile_builder builder;
	const struct build_id *only; /* the binary that is asked for, or NULL */
	u64 impossible;		     /* ranges between branch records that cannot have run */
};

static bool is_wanted(const struct reader *reader, const struct trbe_image *image)
{
	const struct build_id *id = recorded_id(image);

	if (reader->only)
		return same_build_id(id, reader->only);
	return image->kind == IMAGE_FILE || image->kind == IMAGE_KERNEL;
}

static struct trbe_location locate(struct reader *reader, struct code_view *view, u64 address)
{
	const struct code *code;

	if (!address || address % A64_SIZE)
		return (struct trbe_location){ .address = address };
	code = view_find(view, address);
	if (!code->bytes && code->image && is_wanted(reader, code->image))
		report_warning(reader->builder.capture->reporter,
			       "%s: the samples in %s are left out (%s). %s",
			       reader->builder.capture->recording->name, code->image->name,
			       trbe_cause_name(code->failure), trbe_cause_remedy(code->failure));
	return location_in(code, address);
}

static struct a64_instruction instruction_at(const struct trbe_location *location)
{
	size_t size = 0;
	const u8 *code = image_code(location->image, location->image_address, &size);

	if (!code || size < A64_SIZE)
		return (struct a64_instruction){ .class = A64_PLAIN };
	return a64_decode(load32(code), location->address);
}

/*
 * Records go missing where recording pauses, as it does at a task switch. The kernel's text may
 * come from vmlinux, which lacks the branches that it patches in and out.
 */
static bool runs_straight(struct trbe_image *image, u64 first, u64 last)
{
	size_t size = 0;
	const u8 *code = image_code(image, first, &size);

	if (!code || last < first || last - first >= size)
		return false;
	for (u64 at = 0; !is_kernel_image(image) && at + A64_SIZE <= last - first; at += A64_SIZE) {
		struct a64_instruction instruction = a64_decode(load32(code + at), 0);

		if (instruction.class == A64_BRANCH && instruction.kind != TRBE_BRANCH_CONDITIONAL)
			return false;
	}
	return true;
}

static enum trbe_branch_kind kind_of(const struct perf_branch_entry *entry,
				     const struct trbe_location *from)
{
	for (enum trbe_branch_kind kind = TRBE_BRANCH_JUMP; kind <= TRBE_BRANCH_EXCEPTION_RETURN;
	     kind++)
		if (entry->type == perf_branch_type(kind))
			return kind;
	return from->image ? instruction_at(from).kind : TRBE_BRANCH_NONE;
}

/* The type is optional, but an exception also shows by its addresses. */
static bool is_exception(const struct perf_branch_entry *entry, const struct trbe_location *from)
{
	if (entry->type == PERF_BR_SYSCALL || entry->type == PERF_BR_IRQ ||
	    entry->type == PERF_BR_SERROR || entry->type == PERF_BR_EXTEND_ABI)
		return true;
	if (kind_of(entry, from) == TRBE_BRANCH_EXCEPTION_RETURN)
		return false;
	if (!entry->to || (is_kernel_address(entry->to) && !is_kernel_address(entry->from)))
		return true;
	return from->image && !kind_of(entry, from);
}

/* A direct branch goes where its instruction says. */
static bool is_possible(const struct trbe_location *from, u64 to)
{
	struct a64_instruction instruction;

	if (!from->image || is_kernel_image(from->image))
		return true;
	instruction = instruction_at(from);
	return instruction.kind && (is_indirect(instruction.kind) || instruction.target == to);
}

static void add_record(struct reader *reader, const struct perf_branch_entry *entry,
		       const struct trbe_location *from, const struct trbe_location *to)
{
	struct edge_count edge = {
		.from_image = from->image,
		.to_image = to->image,
		.from = from->image_address,
		.to = to->image_address,
		.kind = kind_of(entry, from),
		.count = 1,
	};

	if (!entry->from || (is_kernel_address(entry->from) && !is_kernel_address(entry->to)))
		return;
	if (is_possible(from, entry->to))
		builder_add_branch(&reader->builder, &edge, entry->mispred);
}

/* An exception's source is its return address: the first instruction that has not run. */
static void add_run(struct reader *reader, const struct trbe_location *start,
		    const struct trbe_location *end, bool exception)
{
	u64 last = end->image_address - (exception ? A64_SIZE : 0);

	if (!start->image || !end->address || (exception && start->address == end->address))
		return;
	if (start->image == end->image && runs_straight(start->image, start->image_address, last))
		builder_add_range(&reader->builder, start->image, start->image_address, last, 1);
	else
		reader->impossible++;
}

static int add_sample(void *context, const struct branch_sample *sample, struct trbe_error *err)
{
	struct reader *reader = context;
	struct code_view view =
		view_of(reader->builder.capture->machine, sample->cpu, sample->tid, sample->time);
	struct trbe_location start = { 0 };

	if (!records_every_branch(sample->attr))
		return set_error(
			err, -EBADMSG,
			"%s: its branch stacks keep only some kinds of branch, and so do not tell what ran; record with 'perf record -b'",
			reader->builder.capture->recording->name);
	reader->builder.profile->source = PROFILE_SAMPLES;

	for (size_t i = sample->count; i--;) {
		const struct perf_branch_entry *entry = &sample->entries[i];
		struct trbe_location from = locate(reader, &view, entry->from);
		struct trbe_location to = locate(reader, &view, entry->to);
		bool exception = is_exception(entry, &from);

		add_run(reader, &start, &from, exception);
		if (!exception)
			add_record(reader, entry, &from, &to);
		start = to;
	}
	return 0;
}

int profile_add_samples(struct profile *profile, struct trbe_capture *capture,
			const struct build_id *only, struct trbe_error *err)
{
	struct reader reader = { .only = only };
	int ret;

	builder_init(&reader.builder, profile, capture);
	ret = for_each_branch_sample(capture->recording, add_sample, &reader, err);
	builder_finish(&reader.builder);
	if (reader.impossible)
		report_warning(
			capture->reporter,
			"%s: left out %" PRIu64
			" ranges between branch records that the code cannot have run straight through",
			capture->recording->name, reader.impossible);
	return ret;
}
