// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/proc.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "userspace/aux-reader/host.h"

#define PF_EXITING 0x4

static GArray *numbers_in(const char *path)
{
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(int));
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	const char *name;

	while (dir && (name = g_dir_read_name(dir))) {
		int number = strtol(name, NULL, 10);

		if (number > 0)
			g_array_append_val(numbers, number);
	}
	return numbers;
}

GArray *proc_processes(void)
{
	return numbers_in("/proc");
}

GArray *proc_threads(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);

	return numbers_in(path);
}

static int compare_ids(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

unsigned int proc_thread_count(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
	struct stat st;

	return stat(path, &st) ? 0 : st.st_nlink - 2;
}

GArray *proc_family(int pid)
{
	GArray *family = proc_threads(pid);

	if (!family->len || family->len != proc_thread_count(pid)) {
		g_array_unref(family);
		return NULL;
	}
	for (unsigned int i = family->len; i--;) {
		g_autofree char *list =
			host_text("/proc/%d/task/%d/children", pid, g_array_index(family, int, i));
		char *next = list;
		int child;

		while (next && (child = strtol(next, &next, 10)) > 0)
			g_array_append_val(family, child);
	}
	g_array_sort(family, compare_ids);
	return family;
}

int proc_living_thread(int pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);

	for (unsigned int i = 0; i < tids->len; i++)
		if (host_has("/proc/%d/exe", g_array_index(tids, int, i)))
			return g_array_index(tids, int, i);
	return pid;
}

/* "ID (NAME) STATE" and five numbers come before the kernel's flags for the task. */
bool proc_is_exiting(int tid)
{
	g_autofree char *text = host_text("/proc/%d/stat", tid);
	const char *field = text ? strrchr(text, ')') : NULL;

	for (int i = 0; field && i < 7; i++)
		field = strchr(field + 1, ' ');
	return field && strtoul(field, NULL, 10) & PF_EXITING;
}

static uint64_t signal_set(const char *status, const char *field)
{
	const char *line = status ? strstr(status, field) : NULL;

	return line ? strtoull(line + strlen(field), NULL, 16) : 0;
}

bool proc_takes_default_action(int tid, int signal)
{
	g_autofree char *status = host_text("/proc/%d/status", tid);
	uint64_t taken = signal_set(status, "\nSigCgt:") | signal_set(status, "\nSigIgn:");

	return !(taken >> (signal - 1) & 1);
}

int proc_own_pid(int pid)
{
	g_autofree char *status = host_text("/proc/%d/status", pid);
	char *next = status ? strstr(status, "\nNStgid:") : NULL;

	for (next = next ? strchr(next, '\t') : NULL; next && *next == '\t';)
		pid = strtol(next, &next, 10);
	return pid;
}

/* "START-END rwxp OFFSET MAJOR:MINOR INODE NAME" */
static void add_if_code(GArray *mappings, char *line)
{
	struct proc_mapping m;

	m.start = strtoull(line, &line, 16);
	m.end = strtoull(line + 1, &line, 16);
	if (line[3] != 'x')
		return;
	m.prot = PROT_EXEC | (line[1] == 'r' ? PROT_READ : 0) | (line[2] == 'w' ? PROT_WRITE : 0);
	m.flags = line[4] == 's' ? MAP_SHARED : MAP_PRIVATE;
	m.offset = strtoull(line + 5, &line, 16);
	m.major = strtoul(line, &line, 16);
	m.minor = strtoul(line + 1, &line, 16);
	m.inode = strtoull(line, &line, 10);
	m.name = g_strdup(g_strchug(line));
	g_array_append_val(mappings, m);
}

static void clear_mapping(void *mapping)
{
	g_free(((struct proc_mapping *)mapping)->name);
}

GArray *proc_code_mappings(int pid)
{
	GArray *mappings = g_array_new(FALSE, FALSE, sizeof(struct proc_mapping));
	g_autofree char *text = host_text("/proc/%d/maps", pid);
	g_auto(GStrv) lines = g_strsplit(text ? text : "", "\n", -1);

	g_array_set_clear_func(mappings, clear_mapping);
	for (char **line = lines; *line; line++)
		add_if_code(mappings, *line);
	return mappings;
}

static bool leads_to(const char *link, const struct proc_mapping *mapping)
{
	g_autofree char *name = g_file_read_link(link, NULL);
	struct stat status;

	return !g_strcmp0(name, mapping->name) && !stat(link, &status) &&
	       status.st_ino == mapping->inode;
}

char *proc_mapping_path(int pid, const struct proc_mapping *mapping)
{
	g_autofree char *program = g_strdup_printf("/proc/%d/exe", pid);
	g_autofree char *exact = NULL;

	if (mapping->name[0] != '/')
		return NULL;
	/* This link reaches even a file that was replaced, but following it takes privilege. */
	exact = g_strdup_printf("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, pid, mapping->start,
				mapping->end);
	if (!access(exact, R_OK))
		return g_steal_pointer(&exact);
	if (g_str_has_suffix(mapping->name, " (deleted)") && leads_to(program, mapping))
		return g_steal_pointer(&program);
	return g_strdup_printf("/proc/%d/root%s", pid, mapping->name);
}
