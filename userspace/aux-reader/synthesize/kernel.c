// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/synthesize/kernel.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/input/perf/format.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

static const char *const saved_files[] = { "kcore", "kallsyms", "modules" };

struct kcore {
	int fd;
	GArray *segments;
};

/* A line of kallsyms is "ADDRESS TYPE NAME". */
uint64_t kernel_symbol(const struct kernel *kernel, const char *name)
{
	const char *kallsyms = kernel->kallsyms;
	g_autofree char *ending = g_strdup_printf(" %s\n", name);
	const char *line = strstr(kallsyms, ending);

	while (line && line > kallsyms && line[-1] != '\n')
		line--;
	return line ? strtoull(line, NULL, 16) : 0;
}

static int compare_ranges(const void *a, const void *b)
{
	const struct kernel_range *x = a, *y = b;

	return compare(x->start, y->start);
}

/*
 * A line of /proc/modules is "NAME SIZE USERS USED-BY STATE ADDRESS". The address is that of the
 * text, but the size includes the data, which lie elsewhere: the text ends by the next module's.
 */
static GArray *parse_modules(const char *text)
{
	GArray *modules = g_array_new(FALSE, FALSE, sizeof(struct kernel_range));
	g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
	struct kernel_range *ranges;

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, " ", -1);
		struct kernel_range range;

		if (g_strv_length(fields) < 6)
			continue;
		range.start = strtoull(fields[5], NULL, 16);
		range.end = range.start + strtoull(fields[1], NULL, 10);
		g_snprintf(range.name, sizeof(range.name), "[%s]", fields[0]);
		range.loading = g_str_equal(fields[4], "Loading");
		g_array_append_val(modules, range);
	}
	g_array_sort(modules, compare_ranges);
	ranges = (struct kernel_range *)modules->data;
	for (unsigned int i = 1; i < modules->len; i++)
		ranges[i - 1].end = MIN(ranges[i - 1].end, ranges[i].start);
	return modules;
}

GArray *kernel_modules(void)
{
	g_autofree char *text = host_text("/proc/modules");

	return parse_modules(text ?: "");
}

int kernel_read(struct kernel *kernel, struct trbe_error *err)
{
	struct kernel_range text = { .name = KERNEL_NAME "_text" };
	g_autoptr(GArray) modules = NULL;

	kernel->ranges = g_array_new(FALSE, FALSE, sizeof(text));
	if (!g_file_get_contents("/proc/modules", &kernel->modules, NULL, NULL))
		kernel->modules = g_strdup("");
	if (g_file_get_contents("/proc/kallsyms", &kernel->kallsyms, NULL, NULL)) {
		text.start = kernel_symbol(kernel, "_text");
		text.end = kernel_symbol(kernel, "_etext");
	}
	if (text.end && !text.start) {
		text.start = kernel_symbol(kernel, "_stext");
		g_strlcpy(text.name, KERNEL_NAME "_stext", sizeof(text.name));
	}
	if (!text.start || !text.end)
		return set_error(
			err, -EACCES,
			"cannot trace the kernel: /proc/kallsyms hides its addresses; run as root, with kernel.kptr_restrict below 2");
	g_array_append_val(kernel->ranges, text);
	modules = parse_modules(kernel->modules);
	g_array_append_vals(kernel->ranges, modules->data, modules->len);
	return 0;
}

void kernel_clear(struct kernel *kernel)
{
	g_clear_pointer(&kernel->kallsyms, g_free);
	g_clear_pointer(&kernel->modules, g_free);
	g_clear_pointer(&kernel->ranges, g_array_unref);
}

struct kcore *kcore_open(void)
{
	int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	struct kcore *kcore;
	GElf_Phdr segment;
	Elf *elf;

	if (fd < 0)
		return NULL;
	kcore = g_new(struct kcore, 1);
	kcore->fd = fd;
	kcore->segments = g_array_new(FALSE, FALSE, sizeof(segment));
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			g_array_append_val(kcore->segments, segment);
	elf_end(elf);
	return kcore;
}

void kcore_close(struct kcore *kcore)
{
	close(kcore->fd);
	g_array_unref(kcore->segments);
	g_free(kcore);
}

bool kcore_read(struct kcore *kcore, uint64_t address, void *to, size_t size)
{
	const GElf_Phdr *segment;

	for_each_item(segment, kcore->segments) {
		uint64_t into = address - segment->p_vaddr;

		if (into < segment->p_filesz && size <= segment->p_filesz - into)
			return pread(kcore->fd, to, size, (off_t)(segment->p_offset + into)) ==
			       (ssize_t)size;
	}
	return false;
}

/* Appends the part of @range that /proc/kcore's @segment holds to @body, and describes it. */
static int copy_overlap(int kcore, const GElf_Phdr *segment, const struct kernel_range *range,
			GArray *segments, GByteArray *body)
{
	uint64_t start = MAX(range->start, segment->p_vaddr);
	uint64_t end = MIN(range->end, segment->p_vaddr + segment->p_filesz);
	Elf64_Phdr copy = {
		.p_type = PT_LOAD,
		.p_flags = PF_R | PF_X,
		.p_offset = body->len,
		.p_vaddr = start,
		.p_filesz = end - start,
		.p_memsz = end - start,
		.p_align = 1,
	};
	ssize_t got;

	if (segment->p_type != PT_LOAD || start >= end)
		return 0;
	g_byte_array_set_size(body, body->len + copy.p_filesz);
	got = pread(kcore, body->data + copy.p_offset, copy.p_filesz,
		    segment->p_offset + start - segment->p_vaddr);
	if (got != (ssize_t)copy.p_filesz)
		return got < 0 ? -errno : -EIO;
	g_array_append_val(segments, copy);
	return 1;
}

/* Makes @core a core file with just the kernel's and the modules' text. */
static int extract_text(const struct kernel *kernel, int kcore, GByteArray *core)
{
	g_autoptr(GArray) segments = g_array_new(FALSE, FALSE, sizeof(Elf64_Phdr));
	Elf *elf = elf_begin(kcore, ELF_C_READ, NULL);
	GElf_Ehdr header;
	int ret = gelf_getehdr(elf, &header) ? 0 : -ENOEXEC;
	size_t headers_size;

	for (unsigned int i = 0; ret >= 0 && i < kernel->ranges->len; i++) {
		GElf_Phdr segment;

		/* The kernel's text is in two segments: its own, and that of all of vmalloc. */
		ret = 0;
		for (int j = 0; !ret && gelf_getphdr(elf, j, &segment); j++)
			ret = copy_overlap(kcore, &segment,
					   &g_array_index(kernel->ranges, struct kernel_range, i),
					   segments, core);
	}
	elf_end(elf);
	if (ret < 0)
		return ret;

	header.e_phoff = sizeof(header);
	header.e_phnum = segments->len;
	headers_size = sizeof(header) + segments->len * sizeof(Elf64_Phdr);
	for (unsigned int i = 0; i < segments->len; i++)
		g_array_index(segments, Elf64_Phdr, i).p_offset += headers_size;
	g_byte_array_prepend(core, (uint8_t *)segments->data, headers_size - sizeof(header));
	g_byte_array_prepend(core, (uint8_t *)&header, sizeof(header));
	return 0;
}

static int save_file(const char *dir, const char *name, const void *bytes, ssize_t size,
		     struct trbe_error *err)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autoptr(GError) error = NULL;

	if (!g_file_set_contents_full(path, bytes, size, G_FILE_SET_CONTENTS_NONE, 0600, &error))
		return set_error(err, -EIO, "cannot keep the kernel's text: %s", error->message);
	return 0;
}

int kernel_save(const struct kernel *kernel, const char *folder, struct trbe_error *err)
{
	g_autofree char *dir = g_build_filename(folder, KCORE_FOLDER, NULL);
	g_autoptr(GByteArray) core = g_byte_array_new();
	int kcore = open("/proc/kcore", O_RDONLY | O_CLOEXEC);
	int ret = kcore < 0 ? -errno : 0;

	elf_version(EV_CURRENT);
	if (!ret)
		ret = extract_text(kernel, kcore, core);
	close_fd(&kcore);
	if (ret)
		return set_error(
			err, ret,
			"cannot copy the kernel's text from /proc/kcore: %s; run as root, on a kernel that is not locked down",
			g_strerror(-ret));
	mkdir(dir, 0700);
	ret = save_file(dir, "kcore", core->data, core->len, err);
	if (!ret)
		ret = save_file(dir, "kallsyms", kernel->kallsyms, -1, err);
	if (!ret)
		ret = save_file(dir, "modules", kernel->modules, -1, err);
	return ret;
}

void kernel_unsave(const char *folder)
{
	g_autofree char *dir = g_build_filename(folder, KCORE_FOLDER, NULL);

	for (size_t i = 0; i < G_N_ELEMENTS(saved_files); i++) {
		g_autofree char *path = g_build_filename(dir, saved_files[i], NULL);

		unlink(path);
	}
	rmdir(dir);
}
