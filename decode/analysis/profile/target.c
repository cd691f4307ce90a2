// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/profile/target.h"

#include <elfutils/libdw.h>
#include <gelf.h>
#include <unistd.h>

#include "decode/analysis/profile/binary_id.h"
#include "decode/base/file.h"
#include "decode/image/module_file.h"
#include "decode/image/symbols.h"

static void read_segments(struct target *target)
{
	bool first = true;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(target->image->elf, i, &header); i++) {
		struct image_part part = {
			.offset = header.p_offset,
			.size = header.p_filesz,
			.address = header.p_vaddr,
		};

		if (header.p_type != PT_LOAD)
			continue;
		if (first)
			target->first_load = header.p_vaddr;
		first = false;
		if (header.p_flags & PF_X)
			g_array_append_val(target->code, part);
	}
}

static void read_stubs(struct target *target, const char *name)
{
	struct image_part part = { 0 };
	GElf_Shdr header;

	if (!gelf_getshdr(find_section(target->image->elf, name), &header))
		return;
	part.address = header.sh_addr;
	part.size = header.sh_size;
	g_array_append_val(target->stubs, part);
}

/* Makes @bytes the code of an image that has none, if they can be that. */
static bool adopt(struct trbe_image *image, GBytes *bytes, const char *path)
{
	struct found_file file = found_file_in_memory(bytes);

	file.path = g_strdup(path);
	if (!image_accepts(image, &file)) {
		found_file_clear(&file);
		return false;
	}
	image_take(image, &file);
	image->loaded = true;
	return true;
}

static bool adopt_module(struct target *target, GBytes *bytes)
{
	struct trbe_image *image = target->image;

	image->kind = IMAGE_MODULE;
	image->loaded = true;
	image->debug = found_file_in_memory(bytes);
	image->debug.path = g_strdup(target->path);
	image->build_id = read_build_id(image->debug.elf);
	module_load_text(image);
	target->module_text = module_section_address(image->debug.elf, ".text");
	g_array_append_vals(target->code, image->parts->data, image->parts->len);
	return image->bytes;
}

static bool is_module(GBytes *bytes)
{
	struct found_file file = found_file_in_memory(bytes);
	bool module = is_relocatable(file.elf) && find_section(file.elf, ".modinfo");

	found_file_clear(&file);
	return module;
}

static int read_target(struct target *target, struct trbe_error *err)
{
	static const char remedy[] = "give the Arm program, library or vmlinux that ran";
	g_autoptr(GBytes) bytes = NULL;
	int ret = map_file(NULL, target->path, &bytes);
	GElf_Ehdr header;

	if (ret)
		return set_error(err, ret, "%s: %s; %s", target->path, file_error(ret), remedy);
	target->module = is_module(bytes);
	if (target->module ? !adopt_module(target, bytes) :
			     !adopt(target->image, bytes, target->path))
		return set_error(err, -ENOEXEC, "%s; %s", target->image->problem, remedy);

	target->elf = target->image->elf ?: target->image->debug.elf;
	read_segments(target);
	read_stubs(target, ".plt");
	read_stubs(target, ".iplt");
	gelf_getehdr(target->elf, &header);
	target->id = profile_id(target->image);
	target->a64 = header.e_machine == EM_AARCH64;
	target->kernel = is_kernel_address(target->first_load);
	target->relocatable = header.e_type == ET_DYN && !target->kernel;
	/* On arm64 the kernel's first segment starts at _text. */
	target->base = target->kernel ? target->first_load : 0;
	return 0;
}

struct target *target_new(const char *path, const char *symfs, struct reporter *reporter,
			  struct trbe_error *err)
{
	struct target *target = g_new0(struct target, 1);

	target->path = path;
	target->machine = machine_new(recording_new(path, reporter),
				      &(struct trbe_open_opts){ .symfs = symfs });
	target->image = image_new(&target->machine->source, IMAGE_FILE, path);
	target->code = g_array_new(FALSE, FALSE, sizeof(struct image_part));
	target->stubs = g_array_new(FALSE, FALSE, sizeof(struct image_part));
	if (read_target(target, err))
		g_clear_pointer(&target, target_free);
	return target;
}

void target_free(struct target *target)
{
	struct recording *recording;

	if (!target)
		return;
	recording = target->machine->source.recording;
	g_array_unref(target->stubs);
	g_array_unref(target->code);
	image_free(target->image);
	machine_free(target->machine);
	recording_free(recording);
	g_free(target);
}

unsigned int target_dwarf_version(const struct target *target)
{
	int fd = open_file(NULL, target->path);
	Dwarf *dwarf = fd < 0 ? NULL : dwarf_begin(fd, DWARF_C_READ);
	Dwarf_Half version, newest = 0;
	Dwarf_CU *unit = NULL;

	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, &version, NULL, NULL, NULL))
		newest = MAX(newest, version);
	dwarf_end(dwarf);
	if (fd >= 0)
		close(fd);
	return newest;
}

bool target_is_named(const struct target *target, const char *name)
{
	g_autofree char *ours = g_path_get_basename(target->path);
	g_autofree char *theirs = g_path_get_basename(name);

	return target->kernel ? g_str_has_prefix(name, KERNEL_NAME) : g_str_equal(ours, theirs);
}

/* Without a build ID, a file that is found in the usual places is the better evidence. */
static void serve_image(const struct target *target, struct trbe_image *image)
{
	const struct recording *recording = image->source->recording;
	const struct build_id *id = recorded_id(image);

	if (id->size) {
		if (same_build_id(id, &target->id))
			adopt(image, target->image->bytes, target->path);
	} else if (target_is_named(target, image->name) && !image_load(image) &&
		   adopt(image, target->image->bytes, target->path)) {
		report_warning(recording->reporter,
			       "%s has no build ID for %s; taking %s for it, by its name alone",
			       recording->name, image->name, target->path);
	}
}

void target_serve(const struct target *target, struct trbe_capture *capture)
{
	GPtrArray *images = capture->machine->images;

	for (guint i = 0; i < images->len; i++) {
		struct trbe_image *image = images->pdata[i];

		if (image->kind == IMAGE_FILE && !image->bytes && !target->module)
			serve_image(target, image);
	}
}

void ignore_patch_sites(struct trbe_capture *capture)
{
	GPtrArray *images = capture->machine->images;

	for (guint i = 0; i < images->len; i++) {
		struct trbe_image *image = images->pdata[i];

		if (is_kernel_image(image) && image_load(image))
			g_clear_pointer(&image->patch_sites, g_array_unref);
	}
}

static bool parts_hold(const GArray *parts, u64 first, u64 last)
{
	const struct image_part *part;

	for_each_item(part, parts)
		if (first - part->address < part->size && last - part->address < part->size)
			return true;
	return false;
}

bool target_holds(const struct target *target, u64 first, u64 last)
{
	return parts_hold(target->code, first, last);
}

bool target_is_stub(const struct target *target, u64 address)
{
	return parts_hold(target->stubs, address, address);
}

bool target_is_entry(const struct target *target, u64 address)
{
	const struct trbe_symbol *symbol = symbol_from(target->image, address);

	return symbol && symbol->start == address;
}
