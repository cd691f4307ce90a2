// SPDX-License-Identifier: GPL-2.0
#include "decode/image/machine.h"

#include "decode/image/find.h"
#include "decode/image/jit.h"
#include "decode/image/kernel.h"
#include "decode/image/late_text.h"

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
	machine->source.binaries = g_strdupv((char **)opts->binaries);
	machine->source.sources = g_strdup(opts->sources);
	machine->anonymous_code = g_hash_table_new(NULL, NULL);
	machine->source.kept = kept_new();
	machine->late_texts = g_hash_table_new(NULL, NULL);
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
	g_hash_table_unref(machine->late_texts);
	kept_free(machine->source.kept);
	kallsyms_free(machine->source.kallsyms);
	g_hash_table_unref(machine->anonymous_code);
	g_clear_pointer(&machine->source.loose_files, g_hash_table_unref);
	g_strfreev(machine->source.binaries);
	g_free(machine->source.sources);
	g_free(machine->source.vmlinux);
	g_free(machine->source.packed);
	g_free(machine->source.symfs);
	g_free(machine);
}

/* While records are missed, nothing is known of any user address, whatever else is recorded. */
static void forget_mappings(const struct machine *machine, struct address_space *space, u64 time)
{
	struct mapping unknown = {
		.time = time,
		.tid = TRBE_NO_ID,
		.end = KERNEL_START,
		.image = machine->forgotten,
	};

	address_space_add(space, &unknown);
}

static struct address_space *space_in(struct machine *machine, GHashTable *spaces, int id)
{
	struct address_space *space = g_hash_table_lookup(spaces, GINT_TO_POINTER(id));

	if (!space) {
		space = add_space(machine, NULL, 0);
		/* It may have been made while records were missed, and be gone before it is described. */
		if (machine->forgotten)
			forget_mappings(machine, space, 0);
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

static enum image_kind kind_of(const struct sideband *record, u64 checksum)
{
	if (g_str_equal(record->name, "[vdso]"))
		return IMAGE_VDSO;
	if (names_memory(record->name) && !record->build_id.size && !checksum)
		return IMAGE_ANONYMOUS;
	return is_jitdump_name(record->name) ? IMAGE_JIT : IMAGE_FILE;
}

static struct trbe_image *add_image(struct machine *machine, enum image_kind kind, const char *name)
{
	struct trbe_image *image = image_new(&machine->source, kind, name);

	g_ptr_array_add(machine->images, image);
	return image;
}

struct trbe_image *machine_add_file(struct machine *machine, const char *name,
				    const struct build_id *id)
{
	enum image_kind kind = g_str_equal(name, "[vdso]") ? IMAGE_VDSO : IMAGE_FILE;
	struct trbe_image *image = add_image(
		machine, kind, recording_intern(machine->source.recording, name, SIZE_MAX));

	image->build_id = *id;
	return image;
}

static bool differ(u64 a, u64 b)
{
	return a && b && a != b;
}

/*
 * Whether the record may be of this image. It has a build ID, or an inode number if the kernel
 * could not read the ID without a page fault. A file that has no ID may have a @checksum.
 */
static bool may_be(const struct trbe_image *image, const struct sideband *record, u64 checksum)
{
	if (image->kind == IMAGE_ANONYMOUS)
		return !record->build_id.size && !checksum;
	if (checksum || image->checksum)
		return checksum == image->checksum;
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
	u64 checksum = kept_checksum(machine->source.kept, record);
	struct trbe_image *image = latest;

	for (int tried = 0; image && !may_be(image, record, checksum); tried++)
		image = tried < MAX_BUILDS_COMPARED ? image->older : NULL;
	if (!image) {
		image = add_image(machine, kind_of(record, checksum), record->name);
		image->checksum = checksum;
		image->first_mapped = record->time;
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

/* A raw memory dump has no link addresses, so its image addresses are those at which it ran. */
static struct trbe_image *image_of_dump(struct machine *machine, const struct sideband *record)
{
	struct trbe_image *image = g_hash_table_lookup(machine->named, record->name);

	if (image)
		return image;
	image = add_image(machine, IMAGE_DUMP, record->name);
	if (record->dump) {
		struct image_part whole = { .size = g_bytes_get_size(record->dump),
					    .address = record->start - record->offset };
		struct found_file file = found_file_in_memory(record->dump);

		file.root = machine->source.recording->folder;
		file.path = g_strdelimit(g_strdup(record->name), "\\", '/');
		if (!image_accepts(image, &file)) {
			g_clear_pointer(&file.elf, elf_end);
			g_array_append_val(g_array_set_size(image->parts, 0), whole);
		}
		image_take(image, &file);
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
		.writable = record->writable,
		.shared = record->shared,
		.found = record->found,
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
		if (!machine->blind)
			add_mapping(space, record, image);
		return;
	}
	if (address_space_has_jit(space, image))
		return;
	jit = image->jit;
	if (!jit) {
		jit = image->jit = jit_new(image, record->pid, record->start);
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
		/* Later on, the running kernel would have the changes that are still to be told of. */
		if (is_live(machine->source.recording))
			image_load(image);
	}
}

static struct mapping change_of(const struct code_body *body)
{
	return (struct mapping){
		.time = body->begin,
		.latest = body->end,
		.start = body->address,
		.end = body->address + MIN(body->size, UINT64_MAX - body->address),
		.kind = body->kind,
		.flags = body->flags,
		.same_as = body->value,
	};
}

/* A process's code that no file or jitdump has is counted under one image, which holds no bytes. */
static struct trbe_image *anonymous_code(struct machine *machine, int pid)
{
	struct trbe_image *image =
		g_hash_table_lookup(machine->anonymous_code, GINT_TO_POINTER(pid));

	if (!image) {
		image = add_image(machine, IMAGE_DUMP, "//anon");
		image->pid = pid;
		image_take(image, &(struct found_file){ .bytes = g_bytes_new(NULL, 0) });
		g_hash_table_insert(machine->anonymous_code, GINT_TO_POINTER(pid), image);
	}
	return image;
}

static void apply_look(struct machine *machine, const struct code_record *record)
{
	struct mapping look = change_of(&record->body);

	if (look.kind == CODE_BYTES) {
		if (record->body.size > record->size)
			return;
		look.bytes = record->data;
		look.image = anonymous_code(machine, (int)record->body.pid);
	}
	address_space_add_change(space_in(machine, machine->processes, (int)record->body.pid),
				 &look);
}

static void apply_poke(struct machine *machine, const struct code_record *record)
{
	struct mapping poke = change_of(&record->body);

	if (!(poke.flags & CODE_UNKNOWN)) {
		if (record->body.size > record->size)
			return;
		poke.bytes = record->data;
	}
	address_space_add_change(machine->kernel, &poke);
}

static void apply_code(struct machine *machine, const struct sideband *sideband)
{
	struct code_record record = code_record_of(sideband);
	u16 kind = record.body.kind;

	machine->has_changes |= kind == CODE_BYTES || kind == CODE_POKE;
	if (kind == CODE_BYTES || kind == CODE_SAME || kind == CODE_CLEAN)
		apply_look(machine, &record);
	else if (kind == CODE_POKE)
		apply_poke(machine, &record);
}

static void apply_late_text(struct machine *machine, const struct sideband *sideband)
{
	struct code_record record = code_record_of(sideband);
	void *number = GSIZE_TO_POINTER(record.body.value);
	struct trbe_image *image = g_hash_table_lookup(machine->late_texts, number);
	u16 kind = record.body.kind;

	if (kind == CODE_KERNEL_MAP) {
		struct mapping mapping = { .time = sideband->time, .tid = TRBE_NO_ID };

		image = mapping.image = late_text_new(&machine->source, &record);
		g_ptr_array_add(machine->images, image);
		g_hash_table_insert(machine->late_texts, number, image);
		mapping.start = image->start;
		mapping.end = image->end;
		address_space_add(machine->kernel, &mapping);
	} else if (image && (kind == CODE_KERNEL_BYTES || kind == CODE_KERNEL_SYMBOLS ||
			     kind == CODE_KERNEL_ID)) {
		late_text_add(image, &record);
	}
}

static void go_blind(struct machine *machine, u64 time)
{
	GHashTableIter each;
	void *space;

	if (!machine->forgotten) {
		machine->forgotten = add_image(machine, IMAGE_FORGOTTEN, "[unknown]");
		image_fail(
			machine->forgotten, TRBE_CAUSE_UNTRACED,
			"a CPU came online, and what was mapped on it was not recorded at first");
	}
	machine->blind++;
	g_hash_table_iter_init(&each, machine->processes);
	while (g_hash_table_iter_next(&each, NULL, &space))
		forget_mappings(machine, space, time);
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
		if (record->type == SIDEBAND_EXEC && machine->blind)
			forget_mappings(machine, task->space, record->time);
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
	case SIDEBAND_BLIND:
		go_blind(machine, record->time);
		break;
	case SIDEBAND_SIGHTED:
		machine->blind -= !!machine->blind;
		break;
	case SIDEBAND_CODE:
		apply_code(machine, record);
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
	for_each_item(record, sideband) {
		if (record->type == SIDEBAND_CODE) {
			struct code_record code = code_record_of(record);

			kept_add(machine->source.kept, &code);
		}
	}
	for_each_item(record, sideband)
		apply(machine, record, kernel_mmaps);
	apply_kernel_mmaps(machine, kernel_mmaps);
	for_each_item(record, sideband)
		if (record->type == SIDEBAND_CODE)
			apply_late_text(machine, record);
	g_array_set_size(sideband, 0);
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
	if (is_kernel_address(address))
		code_narrow(code, KERNEL_START, UINT64_MAX);
	else
		code_narrow(code, 0, KERNEL_START);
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
