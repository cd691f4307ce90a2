// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/synthesize/code.h"

#include <fcntl.h>
#include <unistd.h>

#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/records.h"
#include "userspace/aux-reader/thread.h"

#define VDSO_PART_SIZE (32 * KIB)

/* Ends @elf, which may be NULL. */
static struct build_id take_build_id(Elf *elf)
{
	struct build_id id = read_uncut_build_id(elf);

	elf_end(elf);
	return id;
}

static void describe_mapping(GByteArray *bytes, int pid, int tid,
			     const struct proc_mapping *mapping, const struct record_id *id)
{
	struct mmap2_body body = {
		.map = { pid, pid, mapping->start, mapping->end - mapping->start, mapping->offset },
		.prot = mapping->prot,
		.flags = mapping->flags,
	};
	g_autofree char *path = proc_mapping_path(tid, mapping);
	bool regular = path && g_file_test(path, G_FILE_TEST_IS_REGULAR);
	int fd = regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	struct build_id build_id = take_build_id(elf_begin(fd, ELF_C_READ_MMAP, NULL));
	u16 misc = PERF_RECORD_MISC_USER;

	close_fd(&fd);
	if (build_id.size) {
		misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
		body.build_id_size = build_id.size;
		memcpy(body.build_id, build_id.bytes, build_id.size);
	} else {
		body.major = mapping->major;
		body.minor = mapping->minor;
		body.inode = mapping->inode;
	}
	append_record(bytes, PERF_RECORD_MMAP2, misc, &body, sizeof(body),
		      *mapping->name ? mapping->name : "//anon", id);
}

void describe_process(GByteArray *bytes, int pid, const struct record_id *id)
{
	int living = proc_living_thread(pid);
	g_autoptr(GArray) mappings = proc_code_mappings(living);
	g_autoptr(GArray) tids = proc_threads(pid);
	const struct proc_mapping *mapping;
	const int *tid;

	elf_version(EV_CURRENT);
	for_each_item(tid, tids) {
		g_autofree char *name = host_text("/proc/%d/task/%d/comm", pid, *tid);
		struct comm_body body = { pid, *tid };

		if (name)
			append_record(bytes, PERF_RECORD_COMM, 0, &body, sizeof(body), name, id);
	}
	for_each_item(mapping, mappings)
		describe_mapping(bytes, pid, living, mapping, id);
}

void describe_processes(GByteArray *bytes, struct record_id id,
			const struct perf_event_mmap_page *clock)
{
	g_autoptr(GArray) pids = proc_processes();
	const int *pid;

	for_each_item(pid, pids) {
		id.time = clock ? perf_time(clock) : 0;
		if (id.time || !clock)
			describe_process(bytes, *pid, &id);
	}
}

/* sysfs has the ELF notes of the kernel and of each module. */
static struct build_id build_id_in_notes(const char *path)
{
	g_autofree char *notes = NULL;
	struct build_id id = { 0 };
	size_t size = 0, next;
	Elf64_Nhdr note;

	g_file_get_contents(path, &notes, &size, NULL);
	for (size_t at = 0; at + sizeof(note) <= size; at = next) {
		const char *owner = notes + at + sizeof(note);

		memcpy(&note, notes + at, sizeof(note));
		next = at + sizeof(note) + ((note.n_namesz + 3ULL) & ~3ULL) +
		       ((note.n_descsz + 3ULL) & ~3ULL);
		if (next > size || note.n_type != NT_GNU_BUILD_ID ||
		    !g_str_equal(owner, ELF_NOTE_GNU) || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    note.n_descsz > sizeof(id.bytes))
			continue;
		id = build_id_from_bytes(owner + note.n_namesz, note.n_descsz);
	}
	return id;
}

struct build_id module_build_id(const char *name)
{
	g_autofree char *path = g_strdup_printf("/sys/module/%.*s/notes/.note.gnu.build-id",
						(int)strlen(name) - 2, name + 1);

	return build_id_in_notes(path);
}

void describe_kernel(GByteArray *bytes, const struct kernel *kernel, const struct record_id *id)
{
	const struct kernel_range *range;

	for_each_item(range, kernel->ranges) {
		struct mmap_body body = { -1, 0, range->start, range->end - range->start, 0 };
		struct build_id build_id;

		/* For the kernel itself, this is the address of the symbol that ends the name. */
		if (range == (void *)kernel->ranges->data)
			body.offset = range->start;
		append_record(bytes, PERF_RECORD_MMAP, PERF_RECORD_MISC_KERNEL, &body, sizeof(body),
			      range->name, id);
		build_id = body.offset ? build_id_in_notes("/sys/kernel/notes") :
					 module_build_id(range->name);
		if (build_id.size)
			append_build_id(bytes, PERF_RECORD_MISC_KERNEL, &build_id,
					body.offset ? KERNEL_NAME : range->name);
	}
}

/* The capture holds the vDSO too, so a cache that cannot be written is no error. */
static void cache_vdso(const char *vdso, size_t size, const struct build_id *id)
{
	g_autofree char *cache = perf_cache_folder();
	g_autofree char *hex = build_id_text(id);
	g_autofree char *dir = g_strdup_printf("%s/[vdso]/%s", cache, hex);
	g_autofree char *file = g_strdup_printf("%s/vdso", dir);
	g_autofree char *link = build_id_path(id, cache, "");
	g_autofree char *links = g_path_get_dirname(link);
	g_autofree char *target = g_strdup_printf("../../[vdso]/%s", hex);

	if (access(link, F_OK) && !g_mkdir_with_parents(dir, 0755) &&
	    !g_mkdir_with_parents(links, 0755) && g_file_set_contents(file, vdso, size, NULL))
		(void)!symlink(target, link);
}

static void describe_vdso_bytes(GByteArray *bytes, const char *vdso, u32 size)
{
	for (u32 offset = 0; offset < size; offset += VDSO_PART_SIZE) {
		struct vdso_body part = { .offset = offset, .total = size };
		g_autoptr(GByteArray) body = g_byte_array_new();

		memcpy(part.magic, VDSO_MAGIC, sizeof(part.magic));
		append_value(body, part);
		g_byte_array_append(body, (const u8 *)vdso + offset,
				    MIN(size - offset, VDSO_PART_SIZE));
		append_record(bytes, RECORD_OWN, 0, body->data, body->len, NULL, NULL);
	}
}

/* Every 64-bit process has the same vDSO, so the recorder's own stands for all. */
void describe_vdso(GByteArray *bytes, bool for_perf)
{
	g_autoptr(GArray) mappings = proc_code_mappings(gettid());
	const struct proc_mapping *mapping;

	elf_version(EV_CURRENT);
	for_each_item(mapping, mappings) {
		size_t size = mapping->end - mapping->start;
		g_autofree char *vdso = NULL;
		struct build_id id;

		if (strcmp(mapping->name, "[vdso]") != 0)
			continue;
		vdso = g_memdup2(GSIZE_TO_POINTER(mapping->start), size);
		describe_vdso_bytes(bytes, vdso, size);
		id = take_build_id(elf_memory(vdso, size));
		if (!id.size)
			return;
		append_build_id(bytes, PERF_RECORD_MISC_USER, &id, "[vdso]");
		if (for_perf)
			cache_vdso(vdso, size, &id);
	}
}
