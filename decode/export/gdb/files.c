// SPDX-License-Identifier: GPL-2.0
#include "decode/export/gdb/files.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>

#include "decode/export/gdb/connection.h"
#include "decode/export/gdb/symbol_file.h"
#include "decode/image/find.h"

/* The protocol has its own numbers for errors. */
#define FAILED_ENOENT "F-1,2"
#define FAILED_EBADF  "F-1,9"
#define FAILED_EROFS  "F-1,1e"

/* The protocol's struct stat, which is big-endian. */
struct __attribute__((packed)) wire_stat {
	u32 device, inode, mode, links, user, group, special;
	u64 size, block_size, blocks;
	u32 times[3];
};

/* GDB asks for all that fits in a packet, though mostly it needs little. */
#define FIRST_READ_SIZE 4096

struct open_file {
	GBytes *bytes;
	u64 next, size; /* the end of the last read, and its limit */
};

static void append_pair(GString *text, u64 type, u64 value)
{
	u64 pair[] = { type, value };

	g_string_append_len(text, (const char *)pair, sizeof(pair));
}

/* GDB works out from these where the executable and the dynamic linker were loaded. */
void describe_auxv(const struct program *program, GString *text)
{
	const struct module *module = program->executable;
	const struct image_part *part;
	GElf_Ehdr header;

	if (module && gelf_getehdr(module->image->elf, &header)) {
		for_each_item(part, module->image->parts)
			if (header.e_phoff - part->offset < part->size)
				append_pair(text, AT_PHDR,
					    module->bias + part->address + header.e_phoff -
						    part->offset);
		append_pair(text, AT_PHENT, header.e_phentsize);
		append_pair(text, AT_PHNUM, header.e_phnum);
		append_pair(text, AT_ENTRY, module->bias + header.e_entry);
	}
	if (program->interpreter)
		append_pair(text, AT_BASE, program->interpreter->bias);
	append_pair(text, AT_NULL, 0);
}

void append_attribute(GString *text, const char *name)
{
	g_autofree char *printable = trbe_printable(name);
	g_autofree char *escaped = g_markup_escape_text(printable, -1);

	g_string_append_printf(text, "\"%s\"", escaped);
}

/* A file with two segments of code is two modules. */
static bool is_listed(const struct program *program, guint index)
{
	const struct module *module = program->current->pdata[index];

	while (index--)
		if (is_same_file(module, program->current->pdata[index]))
			return true;
	return is_same_file(module, program->executable);
}

/* "lm" should be the library's struct link_map. GDB only tells libraries apart by it. */
void describe_libraries(const struct program *program, GString *text)
{
	g_string_append(text, "<library-list-svr4 version=\"1.0\">");
	for (guint i = program->current->len; i--;) {
		const struct module *module = program->current->pdata[i];
		GElf_Phdr dynamic;

		if (is_listed(program, i))
			continue;
		if (!module_segment(module, PT_DYNAMIC, &dynamic))
			dynamic.p_vaddr = 0;
		g_string_append(text, "<library name=");
		append_attribute(text, module->path);
		g_string_append_printf(text,
				       " lm=\"0x%" PRIx64 "\" l_addr=\"0x%" PRIx64
				       "\" l_ld=\"0x%" PRIx64 "\" lmid=\"0x0\"/>",
				       module->start, module->bias, module->bias + dynamic.p_vaddr);
	}
	g_string_append(text, "</library-list-svr4>");
}

/* GDB tries several folders for a debug file: by its build ID, and then by the debug link's name. */
static GBytes *find_debug_bytes(struct trbe_image *image, const char *path)
{
	g_autofree char *name = g_path_get_basename(path);
	g_autofree char *ending =
		image->build_id.size ? build_id_path(&image->build_id, "", ".debug") : NULL;
	bool by_id = ending && g_str_has_suffix(path, ending);
	const struct found_file *debug;
	GElf_Word crc;

	if (!by_id && g_strcmp0(name, dwelf_elf_gnu_debuglink(image->elf, &crc)))
		return NULL;
	debug = image_debug_file(image);
	if (debug)
		return g_bytes_ref(debug->bytes);
	return by_id ? make_symbol_file(image) : NULL;
}

static bool is_named(const char *path, const char *name)
{
	g_autofree char *printable = trbe_printable(name);

	return g_str_equal(path, name) || g_str_equal(path, printable);
}

/* Returns a reference, or NULL. */
static GBytes *find_file(const struct program *program, const char *path)
{
	const struct module *module;
	GBytes *bytes;

	if (program->interpreter && !g_strcmp0(path, program_interpreter_path(program)))
		return g_bytes_ref(program->interpreter->image->bytes);
	for_each_item(module, program->modules)
		if (is_named(path, module->path))
			return g_bytes_ref(module->image->bytes);
	for_each_item(module, program->modules)
		if ((bytes = find_debug_bytes(module->image, path)))
			return bytes;
	return NULL;
}

static void open_file_free(void *item)
{
	struct open_file *file = item;

	if (file)
		g_bytes_unref(file->bytes);
	g_free(file);
}

GPtrArray *open_files_new(void)
{
	return g_ptr_array_new_with_free_func(open_file_free);
}

static void open_file_for_gdb(const struct program *program, GPtrArray *open_files,
			      const char *arguments, GString *reply)
{
	g_autofree char *path = text_from_hex(arguments);
	const char *flags = strchr(arguments, ',');
	g_autoptr(GBytes) bytes = find_file(program, path);
	guint fd;

	if (!bytes || !flags || g_ascii_strtoull(flags + 1, NULL, 16)) {
		g_string_append(reply, bytes ? FAILED_EROFS : FAILED_ENOENT);
		return;
	}
	if (!g_ptr_array_find(open_files, NULL, &fd)) {
		fd = open_files->len;
		g_ptr_array_add(open_files, NULL);
	}
	open_files->pdata[fd] = g_memdup2(
		&(struct open_file){ g_steal_pointer(&bytes), .size = FIRST_READ_SIZE / 2 },
		sizeof(struct open_file));
	g_string_append_printf(reply, "F%x", fd);
}

static void reply_with_data(GString *reply, const void *data, size_t size)
{
	g_string_append_printf(reply, "F%zx;", size);
	append_binary(reply, data, size);
}

/* Reads grow for as long as each follows the last. */
static void read_file(struct open_file *file, u64 count, u64 offset, GString *reply)
{
	size_t size;
	const u8 *data = g_bytes_get_data(file->bytes, &size);

	file->size = offset == file->next ? MIN(2 * file->size, GDB_PAYLOAD_SIZE) : FIRST_READ_SIZE;
	offset = MIN(offset, size);
	count = MIN(MIN(count, file->size), size - offset);
	file->next = offset + count;
	reply_with_data(reply, data + offset, count);
}

static void stat_file(GBytes *bytes, GString *reply)
{
	struct wire_stat status = {
		.mode = GUINT32_TO_BE(S_IFREG | 0444),
		.links = GUINT32_TO_BE(1),
		.size = GUINT64_TO_BE(g_bytes_get_size(bytes)),
	};

	reply_with_data(reply, &status, sizeof(status));
}

/* Since version 16, GDB asks whether a debug file exists before it opens it. */
static void stat_path(const struct program *program, const char *arguments, GString *reply)
{
	g_autofree char *path = text_from_hex(arguments);
	g_autoptr(GBytes) bytes = find_file(program, path);

	if (bytes)
		stat_file(bytes, reply);
	else
		g_string_append(reply, FAILED_ENOENT);
}

void serve_file(const struct program *program, GPtrArray *open_files, const char *request,
		GString *reply)
{
	const char *arguments = strchr(request, ':');
	struct open_file *file;
	u64 numbers[3];

	if (!arguments++)
		return;
	read_numbers(arguments, numbers, G_N_ELEMENTS(numbers));
	file = numbers[0] < open_files->len ? open_files->pdata[numbers[0]] : NULL;

	if (g_str_has_prefix(request, "open:")) {
		open_file_for_gdb(program, open_files, arguments, reply);
	} else if (g_str_has_prefix(request, "stat:") || g_str_has_prefix(request, "lstat:")) {
		stat_path(program, arguments, reply);
	} else if (g_str_has_prefix(request, "setfs:")) {
		g_string_append(reply, "F0");
	} else if (!g_str_has_prefix(request, "pread:") && !g_str_has_prefix(request, "fstat:") &&
		   !g_str_has_prefix(request, "close:")) {
		return;
	} else if (!file) {
		g_string_append(reply, FAILED_EBADF);
	} else if (g_str_has_prefix(request, "pread:")) {
		read_file(file, numbers[1], numbers[2], reply);
	} else if (g_str_has_prefix(request, "fstat:")) {
		stat_file(file->bytes, reply);
	} else {
		open_file_free(g_steal_pointer(&open_files->pdata[numbers[0]]));
		g_string_append(reply, "F0");
	}
}
