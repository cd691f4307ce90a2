// SPDX-License-Identifier: GPL-2.0
/* This reads the files itself: to ask their dynamic linker would run another user's code. */
#include "userspace/aux-reader/trigger/linked.h"

#include <fcntl.h>
#include <gelf.h>

#include "decode/base/util.h"
#include "userspace/aux-reader/proc.h"
#include "userspace/aux-reader/thread.h"

/* Appends the strings of the file's dynamic entries that have @tag. */
static void add_names(GPtrArray *names, const char *path, int tag)
{
	bool regular = path && g_file_test(path, G_FILE_TEST_IS_REGULAR);
	int fd = regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Dyn entry;

	while ((section = elf_nextscn(elf, section)) && gelf_getshdr(section, &header)) {
		if (header.sh_type != SHT_DYNAMIC)
			continue;
		for (int i = 0; gelf_getdyn(elf_getdata(section, NULL), i, &entry); i++) {
			const char *name = elf_strptr(elf, header.sh_link, entry.d_un.d_val);

			if (entry.d_tag == tag && name)
				g_ptr_array_add(names, g_strdup(name));
		}
	}
	elf_end(elf);
	close_fd(&fd);
}

static bool is_needed(GPtrArray *needed, const char *path)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	add_names(names, path, DT_SONAME);
	return names->len &&
	       g_ptr_array_find_with_equal_func(needed, names->pdata[0], g_str_equal, NULL);
}

bool is_linked_code(int pid, uint64_t address)
{
	g_autoptr(GPtrArray) needed = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *program = g_file_read_link(link, NULL);
	g_autoptr(GArray) rest = proc_code_mappings(pid);
	guint before;

	elf_version(EV_CURRENT);
	do {
		before = rest->len;
		for (guint i = rest->len; i--;) {
			struct proc_mapping *m = &g_array_index(rest, struct proc_mapping, i);
			g_autofree char *path = proc_mapping_path(pid, m);

			if (g_strcmp0(m->name, program) && !is_needed(needed, path))
				continue;
			if (address >= m->start && address < m->end)
				return true;
			add_names(needed, path, DT_NEEDED);
			g_array_remove_index(rest, i);
		}
	} while (rest->len < before);
	return false;
}
