// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/builder.h"

#include <gelf.h>

#include "decode/analysis/brbe/correlate.h"
#include "decode/flow/a64.h"
#include "decode/image/code_view.h"
#include "decode/input/perf/branch_samples.h"

/* From _text to _stext on arm64: the boot header, in a segment of its own. */
#define KERNEL_HEAD_SIZE 0x10000

struct profile_builder {
	struct profile *profile;
	struct trbe_capture *capture;
	GHashTable *binaries;	     /* by image; NULL for one that no file stands behind */
	const struct build_id *only; /* the binary that is asked for, or NULL */
	u64 impossible;		     /* ranges between branch records that cannot have run */
};

u64 kernel_text(const struct trbe_image *image)
{
	if (g_str_equal(image->reference, "_stext"))
		return image->reference_address - KERNEL_HEAD_SIZE;
	return image->reference_address;
}

/* An image address less this is a profile's. */
static u64 text_of(const struct trbe_image *image)
{
	return image->kind == IMAGE_KERNEL ? kernel_text(image) - image->slide : 0;
}

const struct build_id *recorded_id(const struct trbe_image *image)
{
	const struct build_id *listed =
		g_hash_table_lookup(image->source->recording->build_ids, image->name);

	return image->build_id.size || image->replaced || !listed ? &image->build_id : listed;
}

/* The ELF header may share a segment with the code, and stripping changes it. */
static void digest_code(const struct trbe_image *image, struct build_id *id)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	const u8 *file = g_bytes_get_data(image->bytes, NULL);
	size_t size = sizeof(id->bytes);
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(image->elf, i, &header); i++) {
		u64 start = MAX(header.p_offset, sizeof(Elf64_Ehdr));
		u64 end = header.p_offset + header.p_filesz;

		if (header.p_type == PT_LOAD && header.p_flags & PF_X && start < end)
			g_checksum_update(sum, file + start, (gssize)(end - start));
	}
	g_checksum_get_digest(sum, id->bytes, &size);
	id->size = size;
}

struct build_id profile_id(const struct trbe_image *image)
{
	struct build_id id = *recorded_id(image);

	if (!id.size && image->elf)
		digest_code(image, &id);
	return id;
}

static struct binary_counts *binary_of(struct profile_builder *builder, struct trbe_image *image)
{
	void *binary = NULL;
	struct build_id id;

	if (!image || g_hash_table_lookup_extended(builder->binaries, image, NULL, &binary))
		return binary;
	id = profile_id(image);
	/* A module is not linked until it is loaded, so that no optimiser can use its addresses. */
	if (id.size && image->kind != IMAGE_MODULE)
		binary = profile_binary(builder->profile, &id, image->name);
	g_hash_table_insert(builder->binaries, image, binary);
	return binary;
}

static void builder_init(struct profile_builder *builder, struct profile *profile,
			 struct trbe_capture *capture)
{
	*builder = (struct profile_builder){
		.profile = profile,
		.capture = capture,
		.binaries = g_hash_table_new(NULL, NULL),
	};
}

/* What was mapped but never ran gets no counts, and explains an empty profile. */
static void builder_finish(struct profile_builder *builder)
{
	GPtrArray *images = builder->capture->machine->images;

	for (guint i = 0; i < images->len; i++) {
		const struct trbe_image *image = images->pdata[i];
		const struct build_id *id = recorded_id(image);

		if (id->size && !g_tree_lookup(builder->profile->binaries, id))
			profile_binary(builder->profile, id, image->name);
	}
	g_hash_table_unref(builder->binaries);
}

static void add_range(struct profile_builder *builder, struct trbe_image *image, u64 first,
		      u64 last, u64 count)
{
	struct binary_counts *binary = binary_of(builder, image);
	struct flow_count range = { .count = count };

	if (!binary)
		return;
	range.from = first - text_of(image);
	range.to = last - text_of(image);
	profile_add_range(builder->profile, binary, &range);
}

/*
 * A branch between two binaries counts in both. A return from an exception only resumes what
 * was interrupted: at a function's first instruction it would pass for a second call.
 */
static void add_branch(struct profile_builder *builder, const struct edge_count *edge,
		       u64 mispredicts)
{
	struct binary_counts *source = binary_of(builder, edge->from_image);
	struct binary_counts *target = binary_of(builder, edge->to_image);
	struct flow_count branch = {
		.from = source ? edge->from - text_of(edge->from_image) : OUTSIDE,
		.to = target ? edge->to - text_of(edge->to_image) : OUTSIDE,
		.kind = edge->kind,
		.count = edge->count,
		.mispredicts = mispredicts,
	};
	struct flow_count leaving = branch;

	if (edge->kind == TRBE_BRANCH_EXCEPTION_RETURN)
		return;
	if (source != target) {
		leaving.to = OUTSIDE;
		branch.from = OUTSIDE;
		if (source)
			profile_add_branch(builder->profile, source, &leaving);
	}
	if (target)
		profile_add_branch(builder->profile, target, &branch);
}

void profile_add_trace(struct profile *profile, struct trbe_counts *counts)
{
	struct trbe_correlation *samples = correlate_counts(counts);
	const struct counts *counted = counter_counts(counts);
	const struct range_count *range;
	const struct edge_count *edge;
	const struct trbe_loss *loss;
	struct profile_builder builder;

	builder_init(&builder, profile, counter_capture(counts));
	profile->source = PROFILE_TRACE;
	for_each_member(range, counted->ranges)
		if (range->start < range->end)
			add_range(&builder, range->image, range->start,
				  MAX(range->start, range->end - range->last_size), range->count);
	for_each_member(edge, counted->edges)
		add_branch(&builder, edge, edge_mispredicts(samples, edge));
	trbe_correlation_free(samples);
	for_each_member(loss, counted->losses)
		profile_add_gaps(profile, loss->gaps);
	builder_finish(&builder);
}

/* Branch stacks */

static bool is_wanted(const struct profile_builder *builder, const struct trbe_image *image)
{
	const struct build_id *id = recorded_id(image);

	if (builder->only)
		return same_build_id(id, builder->only);
	return image->kind == IMAGE_FILE || image->kind == IMAGE_KERNEL;
}

static struct trbe_location locate(struct profile_builder *builder, struct code_view *view,
				   u64 address)
{
	const struct code *code;

	if (!address || address % A64_SIZE)
		return (struct trbe_location){ .address = address };
	code = view_find(view, address);
	if (!code->bytes && code->image && is_wanted(builder, code->image))
		report_warning(builder->capture->reporter,
			       "%s: the samples in %s are left out (%s). %s",
			       builder->capture->recording->name, code->image->name,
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

static void add_record(struct profile_builder *builder, const struct perf_branch_entry *entry,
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
		add_branch(builder, &edge, entry->mispred);
}

/* An exception's source is its return address: the first instruction that has not run. */
static void add_run(struct profile_builder *builder, const struct trbe_location *start,
		    const struct trbe_location *end, bool exception)
{
	u64 last = end->image_address - (exception ? A64_SIZE : 0);

	if (!start->image || !end->address || (exception && start->address == end->address))
		return;
	if (start->image == end->image && runs_straight(start->image, start->image_address, last))
		add_range(builder, start->image, start->image_address, last, 1);
	else
		builder->impossible++;
}

static int add_sample(void *context, const struct branch_sample *sample, struct trbe_error *err)
{
	struct profile_builder *builder = context;
	struct code_view view =
		view_of(builder->capture->machine, sample->cpu, sample->tid, sample->time);
	struct trbe_location start = { 0 };

	if (!records_every_branch(sample->attr))
		return set_error(
			err, -EBADMSG,
			"%s: its branch stacks keep only some kinds of branch, and so do not tell what ran; record with 'perf record -b'",
			builder->capture->recording->name);
	builder->profile->source = PROFILE_SAMPLES;

	for (size_t i = sample->count; i--;) {
		const struct perf_branch_entry *entry = &sample->entries[i];
		struct trbe_location from = locate(builder, &view, entry->from);
		struct trbe_location to = locate(builder, &view, entry->to);
		bool exception = is_exception(entry, &from);

		add_run(builder, &start, &from, exception);
		if (!exception)
			add_record(builder, entry, &from, &to);
		start = to;
	}
	return 0;
}

int profile_add_samples(struct profile *profile, struct trbe_capture *capture,
			const struct build_id *only, struct trbe_error *err)
{
	struct profile_builder builder;
	int ret;

	builder_init(&builder, profile, capture);
	builder.only = only;
	ret = for_each_branch_sample(capture->recording, add_sample, &builder, err);
	builder_finish(&builder);
	if (builder.impossible)
		report_warning(
			capture->reporter,
			"%s: left out %" PRIu64
			" ranges between branch records that the code cannot have run straight through",
			capture->recording->name, builder.impossible);
	return ret;
}
