// SPDX-License-Identifier: GPL-2.0
/* A perf.data in which one made-up process maps the binary and is sampled with branch stacks. */
#include <sys/mman.h>

#include "decode/analysis/profile/branch_stacks.h"

#define PID 1000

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

static void put(GByteArray *out, const void *data, size_t size)
{
	g_byte_array_append(out, data, size);
}

static size_t padded_size(const char *name)
{
	return (strlen(name) + 8) & ~7UL;
}

static void put_name(GByteArray *out, const char *name)
{
	static const u8 zeros[8];

	put(out, name, strlen(name));
	put(out, zeros, padded_size(name) - strlen(name));
}

static void put_record(GByteArray *out, u32 type, u16 misc, const void *body, size_t size,
		       const char *name)
{
	struct perf_event_header header = { type, misc, sizeof(header) + size + padded_size(name) };

	put(out, &header, sizeof(header));
	put(out, body, size);
	put_name(out, name);
}

static void put_mapping(struct writer *writer, u64 start, u64 size, u64 offset, const char *name)
{
	struct mmap2_body body = {
		.map = { PID, PID, start, size, offset },
		.prot = PROT_READ | PROT_EXEC,
		.flags = MAP_PRIVATE,
	};

	put_record(writer->out, PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &body, sizeof(body),
		   name);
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

	put_record(writer->out, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &body, sizeof(body),
		   "[kernel.kallsyms]_text");
}

static void put_process(struct writer *writer)
{
	g_autofree char *base = g_path_get_basename(writer->target->path);
	g_autofree char *comm = g_strndup(base, 15);
	struct comm_body body = { PID, PID };
	const struct image_part *part;

	put_record(writer->out, PERF_RECORD_COMM, 0, &body, sizeof(body), comm);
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

	put(writer->out, &sample, sizeof(sample));
	while (count--) {
		struct perf_branch_entry record = records[count];

		record.from = as_executed(writer, record.from);
		record.to = as_executed(writer, record.to);
		put(writer->out, &record, sizeof(record));
	}
}

static void put_attr(struct writer *writer)
{
	bool kernel = writer->target->kernel;
	struct perf_section no_ids = { 0 };
	struct perf_event_attr attr = {
		.type = PERF_TYPE_HARDWARE,
		.size = PERF_ATTR_SIZE_VER5,
		.config = PERF_COUNT_HW_BRANCH_INSTRUCTIONS,
		.sample_period = 2, /* each sample has its own; perf takes 1 for Intel BTS */
		.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD |
			       PERF_SAMPLE_BRANCH_STACK,
		.exclude_user = kernel,
		.exclude_kernel = !kernel,
		.exclude_hv = true,
		.mmap = true,
		.mmap2 = true,
		.comm = true,
		.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | (kernel ? PERF_SAMPLE_BRANCH_KERNEL :
									 PERF_SAMPLE_BRANCH_USER),
	};

	put(writer->out, &attr, attr.size);
	put(writer->out, &no_ids, sizeof(no_ids));
}

static void put_build_id(const struct writer *writer, GByteArray *out)
{
	const struct build_id *id = &writer->target->image->build_id;
	struct build_id_body body = { .pid = (u32)TRBE_NO_ID, .size = id->size };

	memcpy(body.id, id->bytes, sizeof(body.id));
	if (id->size)
		put_record(out, 0, writer->mode | MISC_BUILD_ID_SIZE, &body, sizeof(body),
			   writer->name);
}

static void put_cpus(const struct writer *writer G_GNUC_UNUSED, GByteArray *out)
{
	static const u32 available_and_online[] = { 1, 1 };

	put(out, available_and_online, sizeof(available_and_online));
}

static void put_arch(const struct writer *writer, GByteArray *out)
{
	const char *arch = writer->target->a64 ? "aarch64" : "armv8l";
	u32 size = padded_size(arch);

	put(out, &size, sizeof(size));
	put_name(out, arch);
}

/* A table of sections, in the order of the features' numbers, and then their contents. */
static void put_features(struct writer *writer, struct perf_header *header)
{
	static const struct {
		unsigned int number;
		void (*put)(const struct writer *writer, GByteArray *out);
	} features[] = {
		{ FEATURE_BUILD_ID, put_build_id },
		{ FEATURE_ARCH, put_arch },
		{ FEATURE_NRCPUS, put_cpus },
		{ FEATURE_BRANCH_STACK, NULL },
	};
	u64 origin = writer->out->len + G_N_ELEMENTS(features) * sizeof(struct perf_section);
	g_autoptr(GByteArray) contents = g_byte_array_new();

	for (size_t i = 0; i < G_N_ELEMENTS(features); i++) {
		struct perf_section section = { .offset = origin + contents->len };

		if (features[i].put)
			features[i].put(writer, contents);
		section.size = origin + contents->len - section.offset;
		put(writer->out, &section, sizeof(section));
		header->features[0] |= BIT(features[i].number);
	}
	put(writer->out, contents->data, contents->len);
}

GBytes *perf_profile_new(const struct binary_profile *profile, u64 *scale)
{
	const struct target *target = profile->target;
	struct perf_header header = { .size = sizeof(header), .attrs.offset = sizeof(header) };
	g_autofree char *path = g_canonicalize_filename(target->path, NULL);
	struct writer writer = {
		.target = target,
		.name = target->kernel ? "[kernel.kallsyms]" : path,
		.out = g_byte_array_new(),
		.bias = target->relocatable ? LOAD_ADDRESS : 0,
		.scale = stacks_scale(profile),
		.mode = target->kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER,
	};

	memcpy(header.magic, PERF_MAGIC, sizeof(header.magic));
	put(writer.out, &header, sizeof(header));
	put_attr(&writer);
	header.attrs.size = header.attr_size = writer.out->len - header.attrs.offset;

	header.data.offset = writer.out->len;
	put_process(&writer);
	for_each_stack(profile, writer.scale, put_sample, &writer);
	header.data.size = writer.out->len - header.data.offset;

	put_features(&writer, &header);
	memcpy(writer.out->data, &header, sizeof(header));
	*scale = writer.scale;
	return g_byte_array_free_to_bytes(writer.out);
}
