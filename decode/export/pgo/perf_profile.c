// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/perf_profile.h"

#include <sys/mman.h>

#include "decode/analysis/profile/branch_stacks.h"
#include "decode/base/replace.h"
#include "decode/export/perf_data.h"
#include "decode/export/pgo/text_profiles.h"

#define PID 1000

#define PERIOD 2 /* each sample has its own; perf takes 1 for Intel BTS */
#define SAMPLE_TYPE \
	(PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_BRANCH_STACK)

/* Where a PIE or a library is loaded; aligned for any page size and any linker. */
#define LOAD_ADDRESS 0xaaaa00000000

/* AutoFDO's reader drops a sample with an unmapped address, so all that is outside goes here. */
#define OUTSIDE_ADDRESS 0xffff00000000
#define OUTSIDE_SIZE	0x1000

struct writer {
	const struct target *target;
	char *name;
	GByteArray *out;
	u64 bias;
	u64 scale;
	u16 mode;
};

static void put_mapping(struct writer *writer, u64 start, u64 size, u64 offset, const char *name)
{
	struct mmap2_body body = {
		.map = { PID, PID, start, size, offset },
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};

	append_record(writer->out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &body, sizeof(body),
		      name, NULL);
}

/* The kernel has one mapping, whose offset is the address of the symbol that its name ends in. */
static void put_kernel(struct writer *writer)
{
	const GArray *code = writer->target->code;
	const struct image_part *last = &g_array_index(code, struct image_part, code->len - 1);
	u64 start = page_start(g_array_index(code, struct image_part, 0).address);
	struct mmap_body body = {
		.pid = (u32)TRBE_NO_ID,
		.start = start,
		.size = last->address + last->size - start,
		.offset = writer->target->base,
	};

	append_record(writer->out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &body, sizeof(body),
		      KERNEL_NAME "_text", NULL);
}

static void put_process(struct writer *writer)
{
	g_autofree char *base = g_path_get_basename(writer->target->path);
	g_autofree char *comm = g_strndup(base, 15);
	struct comm_body body = { PID, PID };
	const struct image_part *part;

	append_record(writer->out, PERF_RECORD_COMM, 0, &body, sizeof(body), comm, NULL);
	if (writer->target->kernel) {
		put_kernel(writer);
	} else {
		for_each_item(part, writer->target->code) {
			u64 start = page_start(part->address);

			put_mapping(writer, writer->bias + start,
				    page_start(part->address + part->size + 0xfff) - start,
				    page_start(part->offset), writer->name);
		}
	}
	put_mapping(writer, OUTSIDE_ADDRESS, OUTSIDE_SIZE, 0, "[outside]");
}

static u64 as_executed(const struct writer *writer, u64 address)
{
	return address == OUTSIDE ? OUTSIDE_ADDRESS : writer->bias + address;
}

static void put_sample(void *context, const struct perf_branch_entry *records, size_t count)
{
	const struct perf_branch_entry *newest = &records[count - 1];
	struct writer *writer = context;
	struct {
		struct perf_event_header header;
		u64 ip;
		u32 pid, tid;
		u64 period, count;
	} sample = {
		.header = { PERF_RECORD_SAMPLE, writer->mode,
			    sizeof(sample) + count * sizeof(*records) },
		.ip = as_executed(writer, newest->to == OUTSIDE ? newest->from : newest->to),
		.pid = PID,
		.tid = PID,
		.period = count * writer->scale,
		.count = count,
	};

	append_value(writer->out, sample);
	while (count--) {
		struct perf_branch_entry record = records[count];

		record.from = as_executed(writer, record.from);
		record.to = as_executed(writer, record.to);
		append_value(writer->out, record);
	}
}

static void add_event(const struct writer *writer, struct perf_layout *layout)
{
	bool kernel = writer->target->kernel;
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.sample_period = PERIOD,
		.sample_type = SAMPLE_TYPE,
		.exclude_user = kernel,
		.exclude_kernel = !kernel,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | (kernel ? PERF_SAMPLE_BRANCH_KERNEL :
									 PERF_SAMPLE_BRANCH_USER),
	};

	perf_layout_add_event(layout, &attr, NULL, 0);
}

static void add_features(const struct writer *writer, struct perf_layout *layout)
{
	const struct build_id *id = &writer->target->image->build_id;
	static const u32 available_and_online[] = { 1, 1 };

	perf_layout_feature(layout, FEATURE_BUILD_ID);
	if (id->size)
		perf_layout_add_build_id(layout, writer->mode, id, writer->name);
	append_string(perf_layout_feature(layout, FEATURE_ARCH),
		      writer->target->a64 ? "aarch64" : "armv8l", sizeof(u64));
	append_value(perf_layout_feature(layout, FEATURE_NRCPUS), available_and_online);
	perf_layout_feature(layout, FEATURE_BRANCH_STACK);
}

GBytes *perf_profile_new(const struct binary_profile *profile, u64 *scale)
{
	const struct target *target = profile->target;
	g_autofree char *path = g_canonicalize_filename(target->path, NULL);
	struct writer writer = {
		.target = target,
		.name = target->kernel ? KERNEL_NAME : path,
		.bias = target->relocatable ? LOAD_ADDRESS : 0,
		.scale = stacks_scale(profile),
		.mode = target->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
	};
	g_autoptr(GByteArray) tail = NULL;
	struct perf_layout layout;
	struct perf_header header;

	perf_layout_init(&layout);
	add_event(&writer, &layout);
	add_features(&writer, &layout);

	writer.out = perf_layout_head(&layout);
	put_process(&writer);
	for_each_stack(profile, writer.scale, put_sample, &writer);
	tail = perf_layout_tail(&layout, writer.out->len, &header);
	g_byte_array_append(writer.out, tail->data, tail->len);
	perf_layout_clear(&layout);
	memcpy(writer.out->data, &header, sizeof(header));
	*scale = writer.scale;
	return g_byte_array_free_to_bytes(writer.out);
}

/* No machine can take a branch stack at every second branch, so no recording has this event. */
bool is_perf_profile(GBytes *start)
{
	size_t size;
	const u8 *data = g_bytes_get_data(start, &size);
	struct perf_event_attr attr = { 0 };
	struct perf_header header;

	if (!starts_as_perf_data(start) || size < sizeof(header) + PERF_ATTR_SIZE_VER0)
		return false;
	memcpy(&header, data, sizeof(header));
	if (header.size != sizeof(header) || header.attrs.size != header.attr_size ||
	    header.attrs.offset > size - PERF_ATTR_SIZE_VER0)
		return false;
	memcpy(&attr, data + header.attrs.offset, PERF_ATTR_SIZE_VER0);
	return attr.type == PERF_TYPE_HARDWARE &&
	       attr.config == PERF_COUNT_HW_BRANCH_INSTRUCTIONS && !attr.freq &&
	       attr.sample_period == PERIOD && attr.sample_type == SAMPLE_TYPE;
}
