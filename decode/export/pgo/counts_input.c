// SPDX-License-Identifier: GPL-2.0
/* Counts from any input. Those of a counts file are tied to their binaries again. */
#include "decode/analysis/counts/counter.h"
#include "decode/analysis/profile/binary_id.h"
#include "decode/base/a64.h"
#include "decode/export/pgo/counts_file.h"
#include "decode/image/find.h"
#include "decode/image/module_file.h"

/* The file knows a binary without a build ID by a digest of its code. */
static struct trbe_image *find_binary(struct machine *machine, const struct binary_counts *binary)
{
	struct trbe_image *image = machine_add_file(machine, binary->name, &binary->id), *other;
	struct build_id digest;

	if (image_load(image))
		return image;
	other = machine_add_file(machine, binary->name, &(struct build_id){ 0 });
	if (image_load(other)) {
		digest = profile_id(other);
		if (same_build_id(&digest, &binary->id))
			return other;
	}
	other = machine_add_file(machine, binary->name, &binary->id);
	other->kind = IMAGE_MODULE;
	other->loaded = true;
	find_module(other);
	if (other->debug.elf)
		module_load_text(other);
	return other->bytes ? other : image;
}

static bool is_a64(const struct trbe_image *image)
{
	return !image->elf || gelf_getclass(image->elf) == ELFCLASS64;
}

/* A kernel's counts are from the start of its text. */
static u64 base_of(const struct trbe_image *image)
{
	u64 first = image->bytes ? g_array_index(image->parts, struct image_part, 0).address : 0;

	return is_kernel_address(first) ? first : 0;
}

static void add_binary(struct counts *counts, struct trbe_image *image,
		       const struct binary_counts *binary)
{
	const struct flow_count *item;
	u64 base = base_of(image);

	for_each_item(item, binary->ranges) {
		u64 size = item->to - item->from + A64_SIZE;
		struct trbe_range range = {
			.start = { 0, image, base + item->from },
			.end = size,
			.instructions = size / A64_SIZE,
			.last_size = A64_SIZE,
		};

		counts_add_range(counts, &range, item->count, 0);
	}
	for_each_item(item, binary->branches) {
		struct trbe_branch branch = { .from = { 0, image, base + item->from },
					      .kind = item->kind };

		if (item->to != OUTSIDE)
			branch.to = (struct trbe_location){ 0, image, base + item->to };
		if (item->from == OUTSIDE)
			continue;
		counts_add_branch(counts, &branch, item->count);
		image->source->recording->totals.taken_branches += item->count;
	}
}

static int add_file(struct trbe_capture *capture, struct counts *counts, struct trbe_error *err)
{
	struct recording *recording = capture->recording;
	g_auto(profile_t) profile = { 0 };
	const struct binary_counts *binary;
	int ret;

	profile_init(&profile);
	ret = counts_file_read(&profile, recording->file, recording->name, err);
	if (ret)
		return ret;
	if (profile.source != PROFILE_TRACE)
		return set_error(
			err, -EBADMSG,
			"%s: its counts are sampled, and this needs exact ones; make them from a trace",
			recording->name);
	recording->totals.gaps = profile.gaps;
	for_each_binary(binary, &profile) {
		struct trbe_image *image = find_binary(capture->machine, binary);

		if (!is_a64(image))
			return set_error(
				err, -ENOTSUP,
				"%s: %s is 32-bit code, whose instructions a counts file does not number; give the capture",
				recording->name, binary->name);
		if (!image->bytes)
			report_warning(
				capture->reporter,
				"%s: %s was not found (%s), so its functions have no names; give that build with --binary or --symfs",
				recording->name, binary->name, image->problem);
		add_binary(counts, image, binary);
	}
	return 0;
}

struct trbe_counts *trbe_counts_open(const char *path, const struct trbe_open_opts *open,
				     const struct trbe_counts_opts *opts, struct trbe_error *err)
{
	g_autoptr(GBytes) file = NULL;
	struct trbe_capture *capture;
	struct trbe_counts *counts;
	struct counts *flat;
	bool is_counted;

	/* A pipe can be read only once, so an input is mapped before its kind is known. */
	if (!input_is_folder(path) && map_input_file(path, &file, err))
		return NULL;
	is_counted = file && is_counts_file(file);
	capture = is_counted ? capture_without_trace(path, file, open, err) :
			       capture_open(path, file, open, err);
	counts = capture ? trbe_counts_new(capture, opts, err) : NULL;
	if (!counts) {
		trbe_close(capture);
		return NULL;
	}
	flat = counter_take_capture(counts);
	if (is_counted && add_file(capture, flat, err))
		g_clear_pointer(&counts, trbe_counts_free);
	else
		trbe_counts_update(counts);
	return counts;
}
