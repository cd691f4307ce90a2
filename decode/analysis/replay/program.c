// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/replay/program.h"

#include "decode/image/find.h"

bool module_segment(const struct module *module, u32 type, GElf_Phdr *header)
{
	for (int i = 0; gelf_getphdr(module->image->elf, i, header); i++)
		if (header->p_type == type)
			return true;
	return false;
}

static void add_module(struct program *program, const struct mapping *map)
{
	struct trbe_image *image = map->image;
	const struct image_part *part;

	if ((image->kind != IMAGE_FILE && image->kind != IMAGE_VDSO) || !image_load(image) ||
	    !image->elf)
		return;
	for_each_item(part, image->parts) {
		struct module module = { .image = image, .time = map->time };

		if (part->is_data || part->offset + part->size <= map->offset ||
		    part->offset >= map->offset + (map->end - map->start))
			continue;
		module.path = code_file_home(image);
		module.start = map->start - map->offset + part->offset;
		module.end = module.start + part->size;
		module.bias = module.start - part->address;
		g_array_append_val(program->modules, module);
	}
}

/* The C library can be run too, and so names a dynamic linker as a program does. */
static bool is_executable(const struct module *module)
{
	GElf_Ehdr file;
	GElf_Phdr header;

	return (gelf_getehdr(module->image->elf, &file) && file.e_type == ET_EXEC) ||
	       (module_segment(module, PT_INTERP, &header) &&
		!g_regex_match_simple("\\.so(\\.[0-9.]+)?$", module->image->name, 0, 0));
}

const char *program_interpreter_path(const struct program *program)
{
	const struct module *module = program->executable;
	GElf_Phdr header;
	const char *path;
	size_t size;

	if (!module || !module_segment(module, PT_INTERP, &header))
		return NULL;
	path = (const char *)image_code(module->image, header.p_vaddr, &size);
	return path && memchr(path, '\0', size) ? path : NULL;
}

/* The executable's path for it is mostly a link, which may have another name than the file. */
static bool is_interpreter(const struct module *module)
{
	g_autofree char *name = g_path_get_basename(module->image->name);

	return g_str_has_prefix(name, "ld-");
}

/*
 * The kernel maps the executable first. But a recorder that attaches lists mappings by address, and
 * the executable may be missing here. @first is the oldest mapping of a file.
 */
static void find_roles(struct program *program, const struct mapping *first)
{
	const struct module *module, *starter;
	GElf_Ehdr header;

	for_each_item(module, program->modules) {
		if (!program->executable && is_executable(module))
			program->executable = module;
		if (!program->interpreter && is_interpreter(module))
			program->interpreter = module;
		if (module->image->kind == IMAGE_VDSO)
			program->vdso = module;
	}
	for_each_item(module, program->modules)
		if (!program->executable && first && module->image == first->image)
			program->executable = module;

	starter = program_interpreter_path(program) ? program->interpreter : program->executable;
	program->entry = starter && gelf_getehdr(starter->image->elf, &header) ?
				 starter->bias + header.e_entry :
				 TRBE_NO_ADDRESS;
}

static void make_current(struct program *program, size_t index)
{
	struct module *module = &g_array_index(program->modules, struct module, index);

	for (guint i = 0; i < program->current->len; i++) {
		const struct module *other = program->current->pdata[i];

		if (other->start < module->end && module->start < other->end)
			return;
	}
	g_ptr_array_add(program->current, module);
}

static void choose_current(struct program *program, size_t mapped)
{
	program->mapped = mapped;
	g_ptr_array_set_size(program->current, 0);
	for (size_t i = mapped; i--;)
		make_current(program, i);
	for (size_t i = mapped; i < program->modules->len; i++)
		make_current(program, i);
}

static void module_clear(void *item)
{
	g_free(((struct module *)item)->path);
}

struct program *program_new(const struct machine *machine, const struct task *task)
{
	g_autoptr(GPtrArray) mappings = address_space_mappings(task->space);
	struct program *program = g_new0(struct program, 1);
	const struct mapping *first = NULL;

	program->machine = machine;
	program->task = task;
	program->modules = g_array_new(FALSE, FALSE, sizeof(struct module));
	g_array_set_clear_func(program->modules, module_clear);
	program->current = g_ptr_array_new();
	program->cfi = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)cfi_free);
	for (guint i = mappings->len; i--;) {
		const struct mapping *map = mappings->pdata[i];

		if (!first && map->image->kind == IMAGE_FILE)
			first = map;
		add_module(program, map);
	}
	program->first_file = first ? first->image : NULL;
	find_roles(program, first);
	choose_current(program, program->modules->len);
	return program;
}

void program_free(struct program *program)
{
	g_hash_table_unref(program->cfi);
	g_ptr_array_unref(program->current);
	g_array_unref(program->modules);
	g_free(program);
}

const struct module *program_module_at(const struct program *program, u64 address)
{
	for (guint i = 0; i < program->current->len; i++) {
		const struct module *module = program->current->pdata[i];

		if (address >= module->start && address < module->end)
			return module;
	}
	return NULL;
}

static bool holds(const struct module *module, const struct trbe_location *location)
{
	return module->image == location->image &&
	       module->bias == location->address - location->image_address;
}

void program_seek(struct program *program, u64 time, const struct trbe_location *running)
{
	const struct module *all = (const void *)program->modules->data, *found;
	size_t count = program->modules->len, mapped = count_while(i, count, all[i].time <= time);

	program->time = time;
	if (mapped != program->mapped)
		choose_current(program, mapped);
	found = program_module_at(program, running->address);
	if (!found || !running->image || holds(found, running))
		return;
	for (size_t away = 0; away < count; away++) {
		if (mapped + away < count && holds(&all[mapped + away], running))
			return choose_current(program, mapped + away + 1);
		if (away < mapped && holds(&all[mapped - away - 1], running))
			return choose_current(program, mapped - away);
	}
}

/* Times are coarse, so the code too must be none of this program's. */
bool program_replaced(const struct program *program, u64 time, const struct trbe_location *running)
{
	const struct module *module = (const void *)program->modules->data;

	if (!time || !program->modules->len || time >= module->time || !running->image ||
	    running->image->kind != IMAGE_FILE || !running->image->elf)
		return false;
	for_each_item(module, program->modules)
		if (holds(module, running))
			return false;
	return true;
}

static const u8 *read_constant(const struct module *module, u64 address, size_t *size)
{
	u64 linked = address - module->bias;
	GElf_Phdr header;

	for (int i = 0; gelf_getphdr(module->image->elf, i, &header); i++)
		if (header.p_type == PT_LOAD && !(header.p_flags & PF_W) &&
		    linked - header.p_vaddr < header.p_filesz)
			return image_code(module->image, linked, size);
	return NULL;
}

/* The image layer knows of generated and patched code, and the modules know of data. */
const u8 *program_read(const struct program *program, u64 address, size_t *size)
{
	const struct module *module = program_module_at(program, address);
	struct when when = { program->time, program->time, .tid = program->task->tid };
	const u8 *bytes = NULL;
	struct code code;

	if (is_kernel_address(address))
		return NULL;
	machine_find_code(program->machine, TRBE_NO_ID, program->task, address, &when, &code);
	if (!module || code.image == module->image) {
		if (code.bytes) {
			*size = code.end - address;
			return code.bytes + (address - code.start);
		}
		if (code.failure == TRBE_CAUSE_CHANGED_CODE)
			return NULL;
	}
	for (guint i = 0; !bytes && i < program->current->len; i++)
		bytes = read_constant(module ?: program->current->pdata[i], address, size);
	return bytes;
}

const struct unwind_row *program_unwind_row(struct program *program, const struct module *module,
					    u64 address)
{
	struct cfi *table = g_hash_table_lookup(program->cfi, module->image);

	if (!table) {
		table = cfi_new(module->image);
		g_hash_table_insert(program->cfi, module->image, table);
	}
	return cfi_find(table, address - module->bias);
}
