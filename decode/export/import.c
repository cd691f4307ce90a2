// SPDX-License-Identifier: GPL-2.0
/* Describes a bare dump as an Arm snapshot, in which every core sees the same memory. */
#include <trbe/import.h>

#include "decode/base/elf_file.h"
#include "decode/base/file.h"
#include "decode/base/output_folder.h"
#include "decode/base/replace.h"
#include "decode/image/symbol_table.h"
#include "decode/input/frames.h"
#include "decode/input/input.h"
#include "decode/input/snapshot/arm_snapshot.h"
#include "decode/input/trace_port.h"

/* What most units have: no speculation, and context IDs of 32 bits. VMIDs have 8, or on an ETE 32. */
static const struct {
	const char *name;
	u32 etm, ete;
} usual_registers[] = {
	{ "TRCCONFIGR", 0x1, 0x1 },
	{ "TRCIDR0", 0x28000ea1, 0x28000ea1 },
	{ "TRCIDR1", 0x4100f403, 0x4100fff0 },
	{ "TRCIDR2", 0x488, 0xc0001088 },
	{ "TRCIDR8", 0, 0 },
	{ "TRCDEVARCH", 0x47704a13, 0x47705a13 },
};

#define NR_REGISTERS G_N_ELEMENTS(usual_registers)

struct import {
	struct trbe_import_opts opts;
	struct output_folder folder;
	u32 registers[NR_REGISTERS];
	GString *dumps; /* the sections that say what was in memory */
	GArray *taken;	/* of struct extent: the addresses that those cover */
};

static int set_register(struct import *import, const char *text, struct trbe_error *err)
{
	g_auto(GStrv) parts = g_strsplit(text, "=", 2);
	const char *value = *parts && parts[1] ? g_strstrip(parts[1]) : "";
	bool hex = !g_ascii_strncasecmp(value, "0x", 2);
	guint64 number;

	for (size_t i = 0; *parts && i < NR_REGISTERS; i++) {
		if (!g_ascii_strcasecmp(g_strstrip(*parts), usual_registers[i].name) &&
		    g_ascii_string_to_unsigned(value + 2 * hex, hex ? 16 : 10, 0, UINT32_MAX,
					       &number, NULL)) {
			import->registers[i] = number;
			return 0;
		}
	}
	return set_error(
		err, -EINVAL,
		"'%s' sets no register; write TRCCONFIGR, TRCIDR0, TRCIDR1, TRCIDR2, TRCIDR8 or TRCDEVARCH, then = and a number such as 0x1001",
		text);
}

static int check_opts(struct import *import, struct trbe_error *err)
{
	struct trbe_import_opts *opts = &import->opts;
	const struct trbe_ids *ids = &opts->trace_ids;
	int ret = 0;

	if (!opts->nr_images)
		return set_error(
			err, -EINVAL,
			"trace cannot be decoded without its code; name the files that ran");
	if (opts->source != TRBE_DUMP_MEMORY && !ids->count)
		return set_error(err, -EINVAL, "trace from a port is framed; give its trace ID");
	for (size_t i = 0; i < ids->count; i++) {
		if (ids->ids[i] < 1 || ids->ids[i] > LAST_TRACE_ID)
			return set_error(err, -EINVAL, "a trace ID is from 0x1 to %#x, and not %#x",
					 LAST_TRACE_ID, ids->ids[i]);
		for (size_t earlier = 0; earlier < i; earlier++)
			if (ids->ids[earlier] == ids->ids[i])
				return set_error(err, -EINVAL, "trace ID %#x is given twice",
						 ids->ids[i]);
	}
	opts->ete |= !ids->count;
	for (size_t i = 0; i < NR_REGISTERS; i++)
		import->registers[i] = opts->ete ? usual_registers[i].ete : usual_registers[i].etm;
	for (const char *const *text = opts->registers; !ret && text && *text; text++)
		ret = set_register(import, *text, err);
	return ret;
}

static int add_dump(struct import *import, const char *path, const char *name,
		    const GElf_Phdr *part)
{
	struct extent new = { part->p_vaddr, part->p_vaddr + part->p_filesz };
	const struct extent *old;

	for_each_item(old, import->taken)
		if (new.start < old->end && old->start < new.end)
			return set_error(import->folder.err, -EINVAL,
					 "%s: its code at 0x%" PRIx64
					 " would lie over another image's; check the addresses",
					 path, new.start);
	g_string_append_printf(import->dumps,
			       "\n[dump%u]\nfile=%s\naddress=0x%" PRIx64 "\noffset=0x%" PRIx64
			       "\nlength=0x%" PRIx64 "\n",
			       import->taken->len, name, part->p_vaddr, part->p_offset,
			       part->p_filesz);
	g_array_append_val(import->taken, new);
	return 0;
}

static int add_segments(struct import *import, const struct trbe_import_image *image,
			const char *name, Elf *elf)
{
	guint before = import->taken->len;
	bool placed = image->address == TRBE_NO_ADDRESS;
	GElf_Ehdr header = { 0 };
	GElf_Phdr part;
	u64 bias = 0;
	int ret = 0;

	gelf_getehdr(elf, &header);
	for (int i = 0; !ret && gelf_getphdr(elf, i, &part); i++) {
		if (part.p_type != PT_LOAD)
			continue;
		/* Firmware's first segment often lies far into its file, and is known by its own address. */
		if (!placed && header.e_type == ET_EXEC && part.p_offset &&
		    image->address == part.p_vaddr)
			return set_error(
				import->folder.err, -EINVAL,
				"%s: that is the address of its first segment, and not of the file's first byte; give none if it ran as it was linked",
				image->path);
		if (!placed)
			bias = image->address - (part.p_vaddr - part.p_offset);
		placed = true;
		part.p_vaddr += bias;
		if (part.p_flags & PF_X && part.p_filesz)
			ret = add_dump(import, image->path, name, &part);
	}
	if (!ret && (import->taken->len == before ||
		     (header.e_machine != EM_AARCH64 && header.e_machine != EM_ARM)))
		return set_error(import->folder.err, -ENOEXEC,
				 "%s: it holds no Arm code; give the program or library that ran",
				 image->path);
	if (!ret && image->address == TRBE_NO_ADDRESS && header.e_type == ET_DYN)
		return set_error(
			import->folder.err, -EINVAL,
			"%s: it can run at any address; add the one that it had, as FILE@ADDRESS",
			image->path);
	return ret;
}

/* The copy keeps the file's name, as far as an INI file can hold that. */
static char *name_of_copy(const struct import *import, size_t index)
{
	g_autofree char *name = g_path_get_basename(import->opts.images[index].path);
	g_autofree char *line = NULL;

	g_strcanon(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "+,-.@_", '_');
	line = g_strdup_printf("file=code/%s\n", name);
	return strstr(import->dumps->str, line) ? g_strdup_printf("code%zu/%s", index, name) :
						  g_strconcat("code/", name, NULL);
}

static int add_image(struct import *import, size_t index)
{
	const struct trbe_import_image *image = &import->opts.images[index];
	g_autofree char *name = name_of_copy(import, index);
	struct found_file file;
	int ret = found_file_open(&file, NULL, image->path);

	if (ret)
		return set_error(import->folder.err, ret, "%s: %s; give a file that ran",
				 image->path, file_error(ret));
	if (elf_kind(file.elf) == ELF_K_ELF)
		ret = add_segments(import, image, name, file.elf);
	else if (image->address == TRBE_NO_ADDRESS)
		ret = set_error(
			import->folder.err, -EINVAL,
			"%s: it is no ELF file; for raw code, add its address, as FILE@ADDRESS",
			image->path);
	else
		ret = add_dump(import, image->path, name,
			       &(GElf_Phdr){ .p_vaddr = image->address,
					     .p_filesz = g_bytes_get_size(file.bytes) });
	if (!ret)
		ret = output_folder_add(&import->folder, name, file.bytes);
	found_file_clear(&file);
	return ret;
}

static int G_GNUC_PRINTF(3, 4)
	add_text(struct import *import, const char *name, const char *format, ...)
{
	g_autoptr(GBytes) bytes = NULL;
	va_list args;
	char *text;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	bytes = g_bytes_new_take(text, strlen(text));
	return output_folder_add(&import->folder, name, bytes);
}

static int add_cpu(struct import *import, size_t cpu, int trace_id)
{
	g_autofree char *core = g_strdup_printf("cpu%zu.ini", cpu);
	g_autofree char *unit = g_strdup_printf("unit%zu.ini", cpu);
	g_autoptr(GString) registers = g_string_new(NULL);

	for (size_t i = 0; i < NR_REGISTERS; i++)
		g_string_append_printf(registers, "%s=0x%x\n", usual_registers[i].name,
				       import->registers[i]);
	return add_text(import, core, "[device]\nname=cpu%zu\nclass=core\ntype=ARM-AA64\n%s", cpu,
			import->dumps->str) ?:
	       add_text(import, unit,
			"[device]\nname=unit%zu\nclass=trace_source\ntype=%s\n\n[regs]\nTRCTRACEIDR=0x%x\n%s",
			cpu, import->opts.ete ? "ETE" : "ETM4", trace_id, registers->str);
}

static int add_devices(struct import *import)
{
	g_autoptr(GString) devices = g_string_new(NULL), buffers = g_string_new(NULL),
			   sources = g_string_new(NULL);
	const struct trbe_ids *ids = &import->opts.trace_ids;
	int ret = 0;

	for (size_t cpu = 0; !ret && cpu < MAX(ids->count, 1); cpu++) {
		g_string_append_printf(devices, "device%zu=cpu%zu.ini\ndevice%zu=unit%zu.ini\n",
				       2 * cpu, cpu, 2 * cpu + 1, cpu);
		g_string_append_printf(buffers, "unit%zu=dump\n", cpu);
		g_string_append_printf(sources, "cpu%zu=unit%zu\n", cpu, cpu);
		ret = add_cpu(import, cpu, ids->count ? ids->ids[cpu] : 1);
	}
	if (ret)
		return ret;
	return add_text(import, "snapshot.ini", "[snapshot]\nversion=1.0\n" IMPORTED_KEY "=trbe\n\n[device_list]\n%s\n[trace]\nmetadata=trace.ini\n", devices->str) ?:
		       add_text(
			       import, "trace.ini",
			       "[trace_buffers]\nbuffers=buffer0\n\n[buffer0]\nname=dump\nfile=trace.bin\nformat=%s\n\n[source_buffers]\n%s\n[core_trace_sources]\n%s",
			       ids->count ? "coresight" : "source_data", buffers->str,
			       sources->str);
}

/* A wrong ID would otherwise make a capture with nothing in it. */
static int check_ids(const struct import *import, const char *dump, GBytes *frames)
{
	const struct trbe_ids *ids = &import->opts.trace_ids;
	g_autoptr(GString) found = g_string_new(NULL);
	bool present[MAX_TRACE_IDS] = { false }, any = !ids->count;

	frames_find_ids(frames, present);
	for (size_t i = 0; i < ids->count; i++)
		any |= present[ids->ids[i]];
	for (int id = 1; id <= LAST_TRACE_ID; id++)
		if (present[id])
			g_string_append_printf(found, " %#x", id);
	return any ? 0 :
		     set_error(
			     import->folder.err, -EBADMSG,
			     "%s: no frame has that trace ID; give none if the trace is raw, or one of these:%s",
			     dump, found->str);
}

static int add_trace(struct import *import, const char *dump)
{
	enum trbe_dump_source source = import->opts.source;
	struct trbe_error *err = import->folder.err;
	g_autoptr(GBytes) bytes = NULL, frames = NULL;
	int ret = map_input_file(dump, &bytes, err);

	if (ret)
		return ret;
	if (!g_bytes_get_size(bytes))
		return set_error(err, -EBADMSG, "%s: the dump is empty; save it again",
				 input_name(dump));
	if (starts_as_perf_data(bytes))
		return set_error(err, -EBADMSG,
				 "%s: this is a capture already; give it to 'trbe report'",
				 input_name(dump));
	if (g_bytes_get_size(bytes) >= SELFMAG &&
	    !memcmp(g_bytes_get_data(bytes, NULL), ELFMAG, SELFMAG))
		return set_error(
			err, -EBADMSG,
			"%s: this is an ELF file; give it as an image, and the trace as the dump",
			input_name(dump));
	ret = source == TRBE_DUMP_MEMORY ?
		      0 :
		      frames_from_port(bytes, source == TRBE_DUMP_DSTREAM, &frames);
	if (ret)
		return set_error(err, -EBADMSG, "%s: %s", input_name(dump), trace_port_error(ret));
	return check_ids(import, input_name(dump), frames ?: bytes) ?:
		       output_folder_add(&import->folder, "trace.bin", frames ?: bytes);
}

int trbe_import(const char *dump, const char *folder, const struct trbe_import_opts *opts,
		struct trbe_error *err)
{
	g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(struct extent));
	g_autoptr(GString) dumps = g_string_new(NULL);
	struct import import = { .dumps = dumps, .taken = taken };
	int ret =
		copy_opts(&import.opts, sizeof(import.opts), opts, err) ?: check_opts(&import, err);

	if (!ret)
		ret = output_folder_open(&import.folder, folder, err);
	if (ret)
		return ret;
	for (size_t i = 0; !ret && i < import.opts.nr_images; i++)
		ret = add_image(&import, i);
	if (!ret)
		ret = add_trace(&import, dump) ?: add_devices(&import);
	return output_folder_close(&import.folder, ret);
}
