// SPDX-License-Identifier: GPL-2.0
#include "decode/image/machine.h"

#include "decode/image/find.h"
#include "decode/image/jit.h"
#include "decode/image/kernel.h"

/* A mapping is compared with at most this many earlier files of its name, to bound the time. */
#define MAX_BUILDS_COMPARED 64

static struct address_space *add_space(struct machine *machine, const struct address_space *parent,
				       u64 time)
{
	struct address_space *space = address_space_new(parent, time);

	g_ptr_array_add(machine->all_spaces, space);
	return space;
}

struct machine *machine_new(struct recording *recording, const struct trbe_open_opts *opts)
{
	struct machine *machine = g_new0(struct machine, 1);

	machine->source.recording = recording;
	machine->source.symfs = g_strdup(opts->symfs);
	machine->source.vmlinux = g_strdup(opts->vmlinux);
	machine->jits = g_ptr_array_new_with_free_func((GDestroyNotify)jit_free);
	machine->tasks = g_hash_table_new(NULL, NULL);
	machine->processes = g_hash_table_new(NULL, NULL);
	machine->cores = g_hash_table_new(NULL, NULL);
	machine->named = g_hash_table_new(g_str_hash, g_str_equal);
	machine->images = g_ptr_array_new_with_free_func((GDestroyNotify)image_free);
	machine->all_tasks = g_ptr_array_new_with_free_func(g_free);
	machine->all_spaces = g_ptr_array_new_with_free_func((GDestroyNotify)address_space_free);
	machine->kernel = add_space(machine, NULL, 0);
	return machine;
}

void machine_free(struct machine *machine)
{
	g_ptr_array_unref(machine->all_spaces);
	g_ptr_array_unref(machine->all_tasks);
	g_ptr_array_unref(machine->jits);
	g_ptr_array_unref(machine->images);
	g_hash_table_unref(machine->named);
	g_hash_table_unref(machine->cores);
	g_hash_table_unref(machine->processes);
	g_hash_table_unref(machine->tasks);
	kallsyms_free(machine->source.kallsyms);
	g_free(machine->source.vmlinux);
	g_free(machine->source.packed);
	g_free(machine->source.symfs);
	g_free(machine);
}

static struct address_space *space_in(struct machine *machine, GHashTable *spaces, int id)
{
	struct address_space *space = g_hash_table_lookup(spaces, GINT_TO_POINTER(id));

	if (!space) {
		space = add_space(machine, NULL, 0);
		g_hash_table_insert(spaces, GINT_TO_POINTER(id), space);
	}
	return space;
}

static struct task *latest_task(const struct machine *machine, int tid)
{
	return g_hash_table_lookup(machine->tasks, GINT_TO_POINTER(tid));
}

static struct task *add_task(struct machine *machine, const struct sideband *record)
{
	struct task *task = g_new0(struct task, 1);

	task->pid = record->pid;
	task->tid = record->tid;
	task->born = record->time;
	task->space = space_in(machine, machine->processes, record->pid);
	task->previous = latest_task(machine, record->tid);
	g_hash_table_insert(machine->tasks, GINT_TO_POINTER(task->tid), task);
	g_ptr_array_add(machine->all_tasks, task);
	return task;
}

static struct task *task_of(struct machine *machine, const struct sideband *record)
{
	struct task *task = latest_task(machine, record->tid);

	return task && task->pid == record->pid ? task : add_task(machine, record);
}

static void apply_fork(struct machine *machine, const struct sideband *record)
{
	const struct task *parent = latest_task(machine, record->parent_tid);
	struct task *task;

	if (record->pid != record->parent_pid) {
		struct address_space *from =
			space_in(machine, machine->processes, record->parent_pid);

		g_hash_table_insert(machine->processes, GINT_TO_POINTER(record->pid),
				    add_space(machine, from, record->time));
	}
	task = add_task(machine, record);
	task->comm = parent ? parent->comm : NULL;
	task->forked = true;
}

/* Shared and huge anonymous memory has names like a file's. */
static bool names_memory(const char *name)
{
	static const char *const prefixes[] = { "//", "/memfd:", "/dev/zero", "/anon_hugepage",
						"/SYSV" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(name, prefixes[i]))
			return true;
	return name[0] != '/';
}

static enum image_kind kind_of(const struct sideband *record)
{
	if (g_str_equal(record->name, "[vdso]"))
		return IMAGE_VDSO;
	if (names_memory(record->name) && !record->build_id.size)
		return IMAGE_ANONYMOUS;
	return is_jitdump_name(record->name) ? IMAGE_JIT : IMAGE_FILE;
}

static struct trbe_image *add_image(struct machine *machine, enum image_kind kind, const char *name)
{
	struct trbe_image *image = image_new(&machine->source, kind, name);

	g_ptr_array_add(machine->images, image);
	return image;
}

static bool differ(u64 a, u64 b)
{
	return a && b && a != b;
}

/*
 * Whether the record may be of this image. It has a build ID, or an inode number if the kernel
 * could not read the ID without a page fault.
 */
static bool may_be(const struct trbe_image *image, const struct sideband *record)
{
	if (image->kind == IMAGE_ANONYMOUS)
		return !record->build_id.size;
	if (!record->build_id.size)
		return !differ(image->inode, record->inode) &&
		       !differ(image->generation, record->generation);
	if (image->build_id.size)
		return same_build_id(&image->build_id, &record->build_id);
	return !image->loaded && !image->replaced;
}

static struct trbe_image *image_of(struct machine *machine, const struct sideband *record)
{
	struct trbe_image *latest = g_hash_table_lookup(machine->named, record->name);
	struct trbe_image *image = latest;

	for (int tried = 0; image && !may_be(image, record); tried++)
		image = tried < MAX_BUILDS_COMPARED ? image->older : NULL;
	if (!image) {
		image = add_image(machine, kind_of(record), record->name);
		image->older = latest;
		if (latest)
			latest->replaced = true;
		g_hash_table_insert(machine->named, (void *)record->name, image);
	}
	if (record->build_id.size)
		image->build_id = record->build_id;
	image->inode = record->inode ?: image->inode;
	image->generation = record->generation ?: image->generation;
	return image;
}

/* A memory dump has no link addresses, so its image addresses are those at which it ran. */
static struct trbe_image *image_of_dump(struct machine *machine, const struct sideband *record)
{
	struct trbe_image *image = g_hash_table_lookup(machine->named, record->name);

	if (image)
		return image;
	image = add_image(machine, IMAGE_DUMP, record->name);
	if (record->dump) {
		struct image_part whole = { .size = g_bytes_get_size(record->dump),
					    .address = record->start - record->offset };
		struct found_file file = { .bytes = g_bytes_ref(record->dump) };

		image_take(image, &file);
		g_array_append_val(image->parts, whole);
	}
	g_hash_table_insert(machine->named, (void *)record->name, image);
	return image;
}

static void add_mapping(struct address_space *space, const struct sideband *record,
			struct trbe_image *image)
{
	struct mapping mapping = {
		.time = record->time,
		.tid = record->tid,
		.start = record->start,
		.end = record->start + MIN(record->size, UINT64_MAX - record->start),
		.offset = record->offset,
		.image = image,
	};

	if (!image)
		mapping.end = UINT64_MAX;
	address_space_add(space, &mapping);
}

/* A JIT compiler announces its jitdump file by mapping it as executable. */
static void apply_mmap(struct machine *machine, const struct sideband *record)
{
	struct address_space *space = task_of(machine, record)->space;
	struct trbe_image *image = image_of(machine, record);
	struct jit *jit;

	if (image->kind != IMAGE_JIT) {
		add_mapping(space, record, image);
		return;
	}
	if (address_space_has_jit(space, image))
		return;
	jit = image->jit;
	if (!jit) {
		jit = image->jit = jit_new(image);
		g_ptr_array_add(machine->jits, jit);
	}
	address_space_add_jit(space, jit_loads(jit), image);
}

static int compare_starts(const void *a, const void *b)
{
	return compare(((const struct sideband *)a)->start, ((const struct sideband *)b)->start);
}

/*
 * The recorder lists these before any trace. A module's size includes its data, which lie
 * elsewhere, so that its text ends by the start of the next.
 */
static void apply_kernel_mmaps(struct machine *machine, GArray *records)
{
	g_array_sort(records, compare_starts);
	for (guint i = 0; i < records->len; i++) {
		struct sideband record = g_array_index(records, struct sideband, i);
		bool is_kernel = g_str_has_prefix(record.name, KERNEL_NAME);
		struct trbe_image *image = is_kernel ?
						   add_image(machine, IMAGE_KERNEL, KERNEL_NAME) :
						   add_image(machine, IMAGE_MODULE, record.name);
		u64 limit = i + 1 < records->len ?
				    g_array_index(records, struct sideband, i + 1).start :
				    UINT64_MAX;

		record.size = MIN(record.size, limit - record.start);
		image->start = record.start;
		image->end = record.start + record.size;
		image->build_id = record.build_id;
		if (is_kernel) {
			image->reference = record.name + strlen(KERNEL_NAME);
			image->reference_address = record.offset ?: record.start;
		}
		record.time = record.offset = 0;
		add_mapping(machine->kernel, &record, image);
	}
}

static void apply(struct machine *machine, const struct sideband *record, GArray *kernel_mmaps)
{
	struct task *task;

	switch (record->type) {
	case SIDEBAND_THREAD:
	case SIDEBAND_EXEC:
		task = task_of(machine, record);
		task->comm = record->name ?: task->comm;
		if (record->type == SIDEBAND_EXEC)
			add_mapping(task->space, record, NULL);
		break;
	case SIDEBAND_FORK:
		apply_fork(machine, record);
		break;
	case SIDEBAND_MMAP:
		apply_mmap(machine, record);
		break;
	case SIDEBAND_KERNEL_MMAP:
		g_array_append_vals(kernel_mmaps, record, 1);
		break;
	case SIDEBAND_DUMP:
		add_mapping(space_in(machine, machine->cores, record->cpu), record,
			    image_of_dump(machine, record));
		break;
	default:
		break;
	}
}

void machine_update(struct machine *machine)
{
	GArray *sideband = machine->source.recording->sideband;
	g_autoptr(GArray) kernel_mmaps = g_array_new(FALSE, FALSE, sizeof(struct sideband));
	const struct sideband *record;

	machine->updates++;
	if (!machine->source.packed)
		machine->source.packed = packed_root(machine->source.recording);
	for_each_item(record, sideband)
		apply(machine, record, kernel_mmaps);
	g_array_set_size(sideband, 0);
	apply_kernel_mmaps(machine, kernel_mmaps);
	for (guint i = 0; i < machine->jits->len; i++)
		jit_update(machine->jits->pdata[i]);
}

const struct task *machine_task(const struct machine *machine, int tid, u64 time)
{
	const struct task *task = latest_task(machine, tid);

	while (task && task->previous && task->born > time)
		task = task->previous;
	return task;
}

const struct address_space *machine_space(const struct machine *machine, int cpu,
					  const struct task *task, u64 address)
{
	const struct address_space *core =
		g_hash_table_lookup(machine->cores, GINT_TO_POINTER(cpu));

	if (core)
		return core;
	if (is_kernel_address(address))
		return machine->kernel;
	return task ? task->space : NULL;
}

/* Kernel and user addresses are in different address spaces, so no answer may cover both. */
static void clip_to_half(struct code *code, u64 address)
{
	if (!is_kernel_address(address)) {
		code->end = MIN(code->end, KERNEL_START);
	} else if (!is_kernel_address(code->start)) {
		if (code->bytes)
			code->bytes += KERNEL_START - code->start;
		code->start = KERNEL_START;
	}
}

void machine_find_code(const struct machine *machine, int cpu, const struct task *task, u64 address,
		       const struct when *when, struct code *code)
{
	const struct address_space *space = machine_space(machine, cpu, task, address);

	if (space) {
		address_space_find(space, address, when, code);
	} else {
		*code = (struct code){ .end = UINT64_MAX, .failure = TRBE_CAUSE_UNMAPPED };
		/* If the capture knows of threads, the fault is that the trace did not name one. */
		if (when->tid <= 0 && machine->all_tasks->len)
			code->failure = TRBE_CAUSE_UNKNOWN_THREAD;
	}
	clip_to_half(code, address);
}
