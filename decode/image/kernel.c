// SPDX-License-Identifier: GPL-2.0
#include "decode/image/kernel.h"

#include <gelf.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/image/find.h"
#include "decode/image/module_file.h"
#include "decode/image/patch_sites.h"

#define MAX_TEXT_SIZE BIT(30)
#define MAX_SEGMENTS  65536

static char *read_kallsyms(const struct recording *recording)
{
	g_autoptr(GBytes) bytes = NULL;
	char *text = NULL;

	if (is_live(recording))
		g_file_get_contents("/proc/kallsyms", &text, NULL, NULL);
	else if (recording->folder &&
		 !map_file(recording->folder, KCORE_FOLDER "/kallsyms", &bytes))
		text = g_strndup(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
	return text;
}

static const struct kallsyms *kallsyms_of(const struct trbe_image *image)
{
	struct kallsyms **kallsyms = (struct kallsyms **)&image->source->kallsyms;

	if (g_once_init_enter(kallsyms))
		g_once_init_leave(kallsyms,
				  kallsyms_parse(read_kallsyms(image->source->recording)));
	return *kallsyms;
}

bool kernel_add_symbols(struct trbe_image *image, struct symbols *symbols)
{
	const struct kallsyms *kallsyms = image->kallsyms ?: kallsyms_of(image);
	size_t first = kallsyms_below(kallsyms, image->start);
	size_t end = kallsyms_below(kallsyms, image->end);

	for (size_t i = first; i < end; i++) {
		const struct kernel_symbol *symbol = kallsyms_item(kallsyms, i);

		symbols_add(symbols, symbol->name, symbol->address - image->slide,
			    image->end - image->slide, symbol->global);
	}
	return first < end;
}

int check_vmlinux(const char *path, struct trbe_error *err)
{
	struct found_file file = { 0 };
	int ret = found_file_open(&file, NULL, path);
	GElf_Ehdr header;

	if (ret)
		return set_error(err, ret, "%s: %s; --vmlinux takes the kernel's ELF file", path,
				 file_error(ret));
	if (!gelf_getehdr(file.elf, &header) || header.e_machine != EM_AARCH64 ||
	    !symbol_value(file.elf, "_stext"))
		ret = set_error(
			err, -ENOEXEC,
			"%s: not an arm64 vmlinux with symbols; give the one at the top of the kernel's build or in its debug package, not Image or vmlinuz",
			path);
	found_file_clear(&file);
	return ret;
}

/*
 * Without a build ID, a vmlinux is checked against kallsyms. That omits a few functions even of the
 * right build, but in any other build most functions are at other addresses.
 */
static bool has_same_layout(const struct trbe_image *image, Elf *elf, u64 slide)
{
	struct elf_symbols symbols = elf_symbols_in(elf, find_section(elf, ".symtab"));
	const struct kallsyms *kallsyms = kallsyms_of(image);
	size_t functions = 0, moved = 0;
	GElf_Sym sym;

	while (elf_symbols_next(&symbols, &sym)) {
		u64 address = sym.st_value + slide;

		if (sym.st_info != GELF_ST_INFO(STB_GLOBAL, STT_FUNC) || address < image->start ||
		    address >= image->end)
			continue;
		functions++;
		moved += kallsyms_below(kallsyms, address) == kallsyms_below(kallsyms, address + 1);
	}
	return functions && moved <= functions / 1000;
}

static bool accept_vmlinux(struct trbe_image *image, const struct found_file *file)
{
	u64 linked = symbol_value(file->elf, *image->reference ? image->reference : "_text");
	u64 slide = image->reference_address - linked;
	struct build_id id = read_build_id(file->elf);

	if (linked && (image->build_id.size ? same_build_id(&id, &image->build_id) :
					      has_same_layout(image, file->elf, slide))) {
		image->build_id = id;
		image->slide = slide;
		return true;
	}
	if (image->source->vmlinux)
		report_warning(
			image->source->recording->reporter,
			"%s is not the kernel that was traced (its %s), and is not used; pass that very build",
			image->source->vmlinux,
			image->build_id.size ? "build ID differs" : "symbols differ from kallsyms");
	return false;
}

static int compare_segments(const void *a, const void *b)
{
	return compare(((const GElf_Phdr *)a)->p_vaddr, ((const GElf_Phdr *)b)->p_vaddr);
}

/* The segments of a core file or of vmlinux, moved by @slide, cut to the image's text, in order and without overlap. */
static GArray *text_segments(const struct trbe_image *image, Elf *core, u64 slide)
{
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	GArray *kept = g_array_new(FALSE, FALSE, sizeof(GElf_Phdr));
	u64 limit = image->start + MIN(image->end - image->start, MAX_TEXT_SIZE);
	u64 done = image->start;
	GElf_Phdr header, *segment;

	for (int i = 0; i < MAX_SEGMENTS && gelf_getphdr(core, i, &header); i++) {
		header.p_vaddr += slide;
		if (header.p_type == PT_LOAD)
			g_array_append_val(all, header);
	}
	g_array_sort(all, compare_segments);

	for_each_item(segment, all) {
		u64 start = MAX(segment->p_vaddr, done), skipped = start - segment->p_vaddr;

		if (start >= limit || skipped >= segment->p_filesz)
			continue;
		header.p_vaddr = start;
		header.p_offset = segment->p_offset + skipped;
		header.p_filesz = MIN(segment->p_filesz - skipped, limit - start);
		g_array_append_val(kept, header);
		done = start + header.p_filesz;
	}
	return kept;
}

/* /proc/kcore cannot be mapped. The copy is laid out as memory is, from the image's start. */
static void read_text(struct trbe_image *image, int fd, u64 slide)
{
	Elf *core = elf_begin(fd, ELF_C_READ, NULL);
	g_autoptr(GArray) segments = text_segments(image, core, slide);
	const GElf_Phdr *segment;
	g_autofree u8 *text = NULL;
	size_t size = 0;

	elf_end(core);
	for_each_item(segment, segments)
		size = segment->p_vaddr - image->start + segment->p_filesz;
	text = g_malloc0(size);

	for_each_item(segment, segments) {
		struct image_part part = { .offset = segment->p_vaddr - image->start };
		ssize_t got =
			pread(fd, text + part.offset, segment->p_filesz, (off_t)segment->p_offset);

		part.size = got;
		if (got > 0)
			g_array_append_val(image->parts, part);
	}
	if (image->parts->len)
		image_take(image, &(struct found_file){ .bytes = g_bytes_new_take(
								g_steal_pointer(&text), size) });
}

static int open_kcore(const struct recording *recording)
{
	if (is_live(recording))
		return open_file(NULL, "/proc/kcore");
	return recording->folder ? open_file(recording->folder, KCORE_FOLDER "/kcore") : -ENOENT;
}

static void place_parts(struct trbe_image *image)
{
	struct image_part *part;

	for_each_item(part, image->parts)
		part->address = image->start + part->offset - image->slide;
}

static void load_from_vmlinux(struct trbe_image *image)
{
	int fd;

	find_vmlinux(image, accept_vmlinux);
	fd = image->debug.elf ? open_file(image->debug.root, image->debug.path) : -ENOENT;
	if (fd < 0)
		return;
	read_text(image, fd, image->slide);
	close(fd);
	if (!image->bytes)
		return;
	place_parts(image);
	image->patch_sites = g_array_new(FALSE, FALSE, sizeof(u64));
	add_vmlinux_patch_sites(image, image->debug.elf);
	sort_patch_sites(image);
}

static void load_from_file(struct trbe_image *image)
{
	image_fail(
		image, TRBE_CAUSE_MISSING_IMAGE,
		"the capture has no kcore, and %s; record with 'perf record --kcore' or 'trbe record --kernel'",
		!image->build_id.size	    ? "no build ID to know the file by" :
		image->kind == IMAGE_KERNEL ? "no vmlinux of that build was found" :
					      "no .ko of that build was found");
	if (!image->build_id.size)
		return;
	if (image->kind == IMAGE_KERNEL) {
		load_from_vmlinux(image);
	} else {
		find_module(image);
		if (image->debug.elf)
			module_load_text(image);
	}
	if (image->bytes)
		image->problem = g_strdup(
			"its text is the file's, in which the kernel's patches and calls from a module to outside it are unknown");
}

static void load_from_kcore(struct trbe_image *image, int fd)
{
	read_text(image, fd, 0);
	if (!image->bytes) {
		image_fail(image, TRBE_CAUSE_MISSING_IMAGE,
			   "the capture's kcore does not hold it, or is damaged");
		return;
	}
	if (image->kind == IMAGE_KERNEL)
		find_vmlinux(image, accept_vmlinux);
	place_parts(image);
}

void kernel_load(struct trbe_image *image)
{
	int fd = open_kcore(image->source->recording);

	elf_version(EV_CURRENT);
	take_listed_build_id(image);
	if (image->kind == IMAGE_MODULE)
		image->slide = image->start;
	if (fd == -ENOENT) {
		load_from_file(image);
	} else if (fd < 0) {
		image_fail(image, TRBE_CAUSE_MISSING_IMAGE, "kcore: %s", g_strerror(-fd));
	} else {
		load_from_kcore(image, fd);
		close(fd);
	}
}
