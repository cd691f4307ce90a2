// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/trigger/functions.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/function_name.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/thread.h"

static void clear_site(void *site)
{
	close_fd(&((struct site *)site)->fd);
}

GArray *sites_new(void)
{
	GArray *sites = g_array_new(FALSE, FALSE, sizeof(struct site));

	g_array_set_clear_func(sites, clear_site);
	return sites;
}

/* The dynamic linker that a program asks for, or NULL. */
static char *interpreter_of(const char *program)
{
	int fd = open(program, O_RDONLY | O_CLOEXEC);
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	char *interpreter = NULL;
	GElf_Phdr phdr;

	for (int i = 0; !interpreter && gelf_getphdr(elf, i, &phdr); i++) {
		Elf_Data *data;

		if (phdr.p_type != PT_INTERP)
			continue;
		data = elf_getdata_rawchunk(elf, phdr.p_offset, phdr.p_filesz, ELF_T_BYTE);
		if (data)
			interpreter = g_strndup(data->d_buf, data->d_size);
	}
	elf_end(elf);
	close_fd(&fd);
	return interpreter;
}

/* Only the dynamic linker knows its search rules. It lists "NAME => PATH (ADDRESS)". */
static void add_linked_libraries(GPtrArray *files, const char *program)
{
	g_autofree char *interpreter = interpreter_of(program);
	g_autofree char *path = realpath(program, NULL);
	char *argv[] = { interpreter, "--list", path, NULL };
	g_autofree char *listing = NULL;
	g_auto(GStrv) lines = NULL;

	if (!interpreter || !g_spawn_sync(NULL, argv, NULL, G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
					  &listing, NULL, NULL, NULL))
		return;
	lines = g_strsplit(listing, "\n", -1);
	for (char **line = lines; *line; line++) {
		char *arrow = strstr(*line, " => ");
		char *start = arrow ? arrow + strlen(" => ") : *line + strspn(*line, "\t");
		char *end = g_strrstr(start, " (0x");

		if (end && strchr(start, '/'))
			g_ptr_array_add(files, g_strndup(start, end - start));
	}
}

static void add_mapped_files(GPtrArray *files, int pid)
{
	g_autoptr(GArray) mappings = proc_code_mappings(pid);

	g_ptr_array_add(files, g_strdup_printf("/proc/%d/exe", pid));
	for (unsigned int i = 0; i < mappings->len; i++) {
		char *path =
			proc_mapping_path(pid, &g_array_index(mappings, struct proc_mapping, i));

		if (path)
			g_ptr_array_add(files, path);
	}
}

static bool file_offset(Dwfl_Module *module, uint64_t address, uint64_t *offset)
{
	GElf_Addr bias;
	Elf *elf = dwfl_module_getelf(module, &bias);
	GElf_Phdr phdr;

	for (int i = 0; gelf_getphdr(elf, i, &phdr); i++) {
		if (phdr.p_type == PT_LOAD && address - bias - phdr.p_vaddr < phdr.p_filesz) {
			*offset = address - bias - phdr.p_vaddr + phdr.p_offset;
			return true;
		}
	}
	return false;
}

static bool has_offset(const GArray *sites, unsigned int from, uint64_t offset)
{
	for (unsigned int i = from; i < sites->len; i++)
		if (g_array_index(sites, struct site, i).offset == offset)
			return true;
	return false;
}

/*
 * Returns how many functions it appended, or an error. There are no wildcards, since a trace unit
 * can watch only a few functions and "operator*" must mean just that one.
 */
static int search_module(GArray *sites, Dwfl_Module *module, int fd, const char *name,
			 struct trbe_error *err)
{
	unsigned int before = sites->len;
	int symbols = dwfl_module_getsymtab(module);

	for (int i = 1; i < symbols; i++) {
		struct site site;
		GElf_Addr address;
		GElf_Word section;
		GElf_Sym sym;
		const char *symbol =
			dwfl_module_getsym_info(module, i, &sym, &address, &section, NULL, NULL);
		int type = symbol ? GELF_ST_TYPE(sym.st_info) : STT_NOTYPE;

		if ((type != STT_FUNC && type != STT_GNU_IFUNC) || section == SHN_UNDEF ||
		    !function_name_matches(name, symbol, NAME_COPIES | NAME_MANGLED))
			continue;
		if (type == STT_GNU_IFUNC)
			return set_error(
				err, -EINVAL,
				"%s only chooses one of several implementations; name the one that trbe report shows",
				name);
		if (!file_offset(module, address, &site.offset) ||
		    has_offset(sites, before, site.offset))
			continue;
		site.size = sym.st_size;
		site.exact = !strcmp(name, symbol);
		site.fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
		g_array_append_val(sites, site);
	}
	return sites->len - before;
}

static int search_file(GArray *sites, const char *path, const char *name, struct trbe_error *err)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = dwfl_standard_find_debuginfo };
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	Dwfl_Module *module;
	Dwfl *dwfl;
	int found;

	if (fd < 0 || !g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
		close_fd(&fd);
		return 0;
	}
	dwfl = dwfl_begin(&callbacks);
	module = dwfl_report_elf(dwfl, path, path, -1, 0, true);
	found = module ? search_module(sites, module, fd, name, err) : 0;
	dwfl_end(dwfl);
	close(fd);
	return found;
}

/*
 * On overlayfs and btrfs, the device that a mapping shows is not stat()'s. But without privilege,
 * the inode number is all that there is of a deleted file.
 */
static bool maps(int pid, const struct proc_mapping *mapping, const struct stat *file)
{
	g_autofree char *path = proc_mapping_path(pid, mapping);
	struct stat mapped;

	if (!path || stat(path, &mapped))
		return path && !file->st_nlink && mapping->inode == file->st_ino;
	return mapped.st_dev == file->st_dev && mapped.st_ino == file->st_ino;
}

/* Whether the process has only a former file of this name, whose functions lie elsewhere. */
static bool has_former_file(int pid, const char *file)
{
	g_autoptr(GArray) mappings = proc_code_mappings(proc_living_thread(pid));
	g_autofree char *path = realpath(file, NULL);
	g_autofree char *deleted = g_strconcat(path ?: file, " (deleted)", NULL);
	const struct proc_mapping *mapping;
	bool former = false;

	for_each_item(mapping, mappings) {
		if (!g_strcmp0(mapping->name, path))
			return false;
		former |= g_str_equal(mapping->name, deleted);
	}
	return former;
}

int sites_find(GArray *sites, const char *name, const struct trbe_record_opts *opts,
	       struct trbe_error *err)
{
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *function = g_strndup(name, strcspn(name, "@"));
	const char *file = strchr(name, '@');

	elf_version(EV_CURRENT);
	if (file) {
		if (access(++file, R_OK))
			return set_error(err, -errno, "cannot look for %s in %s: %s", function,
					 file, g_strerror(errno));
		if (!opts->program && has_former_file(opts->pid, file))
			return set_error(
				err, -ESTALE,
				"%s has been replaced since process %d loaded it; restart that, or leave out @%s",
				file, opts->pid, file);
		g_ptr_array_add(files, g_strdup(file));
	} else if (opts->program) {
		g_ptr_array_add(files, g_strdup(opts->program));
		add_linked_libraries(files, opts->program);
	} else {
		add_mapped_files(files, proc_living_thread(opts->pid));
	}
	for (unsigned int i = 0; i < files->len; i++) {
		int found = search_file(sites, files->pdata[i], function, err);

		if (found)
			return MIN(found, 0);
	}
	if (file)
		return set_error(err, -ENOENT,
				 "%s has no function %s; it may be inlined, or the file stripped",
				 file, function);
	return set_error(
		err, -ENOENT,
		"there is no function %s in %s or its libraries; it may be inlined, or the file stripped. For one in a plug-in or a child program, write %s@FILE",
		name, (char *)files->pdata[0], name);
}

int sites_find_one(GArray *sites, const char *name, const struct trbe_record_opts *opts,
		   struct trbe_error *err)
{
	int ret = sites_find(sites, name, opts, err);
	const struct site *site;
	bool exact = false;

	for_each_item(site, sites)
		exact |= site->exact;
	for (unsigned int i = sites->len; exact && i--;)
		if (!g_array_index(sites, struct site, i).exact)
			g_array_remove_index(sites, i);
	if (!ret && sites->len > 1)
		ret = set_error(err, -ENOTUNIQ,
				"%u functions are called %s; give the symbol that nm shows for one",
				sites->len, name);
	return ret;
}

uint64_t site_address(const struct site *site, int pid)
{
	g_autoptr(GArray) mappings = proc_code_mappings(pid);
	const struct proc_mapping *m;
	struct stat wanted;

	if (fstat(site->fd, &wanted))
		return 0;
	for_each_item(m, mappings)
		if (site->offset - m->offset < m->end - m->start && maps(pid, m, &wanted))
			return m->start + site->offset - m->offset;
	return 0;
}

/*
 * perf core resolves the name with the event's context locked, and a link in /proc takes a lock that
 * exec holds in the other order. So such a link names only a file that is deleted, is in another mount
 * namespace, or has a character in its path at which the kernel would split the filter.
 */
static char *name_for_filter(const struct site *site)
{
	g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", site->fd);
	g_autofree char *path = g_file_read_link(link, NULL);
	struct stat named, wanted;

	if (path && !strpbrk(path, " ,\n") && !stat(path, &named) && !fstat(site->fd, &wanted) &&
	    named.st_dev == wanted.st_dev && named.st_ino == wanted.st_ino)
		return g_steal_pointer(&path);
	return g_steal_pointer(&link);
}

static int add_filters(GString *filter, GArray *sites, const char *action, const char *name,
		       const struct trbe_record_opts *opts, struct trbe_error *err)
{
	bool range = !strcmp(action, "filter");
	unsigned int first = sites->len;
	int ret = name ? sites_find(sites, name, opts, err) : 0;

	for (unsigned int i = first; !ret && i < sites->len; i++) {
		const struct site *site = &g_array_index(sites, struct site, i);
		g_autofree char *file = name_for_filter(site);

		if (range && site->size < 2)
			return set_error(err, -EINVAL,
					 "the symbol %s has no size; give it one with .size", name);
		g_string_append_printf(filter, "%s 0x%" PRIx64, action, site->offset);
		/* The in-tree driver takes the end as inclusive, and would trace the next function too. */
		if (range)
			g_string_append_printf(filter, "/0x%" PRIx64, site->size - 1);
		g_string_append_printf(filter, "@%s ", file);
	}
	return ret;
}

int filter_build(GString *filter, GArray *sites, const struct trbe_record_opts *opts,
		 struct trbe_error *err)
{
	int ret = 0;

	for (const char *const *name = opts->functions; !ret && name && *name; name++)
		ret = add_filters(filter, sites, "filter", *name, opts, err);
	if (!ret)
		ret = add_filters(filter, sites, "start", opts->start, opts, err);
	if (!ret)
		ret = add_filters(filter, sites, "stop", opts->stop, opts, err);
	return ret;
}
