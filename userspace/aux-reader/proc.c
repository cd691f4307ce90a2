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

bool proc_is_alive(int tid)
{
	return host_has("/proc/%d/exe", tid);
}

int proc_living_thread(int pid)
{
	g_autoptr(GArray) tids = proc_threads(pid);

	for (unsigned int i = 0; i < tids->len; i++)
		if (proc_is_alive(g_array_index(tids, int, i)))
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

static uint64_t status_field(const char *status, const char *field, int base)
{
	const char *line = status ? strstr(status, field) : NULL;

	return line ? strtoull(line + strlen(field), NULL, base) : 0;
}

struct proc_signals proc_signals(int tid)
{
	g_autofree char *text = host_text("/proc/%d/status", tid);
	bool alone = status_field(text, "\nThreads:", 10) == 1;

	return (struct proc_signals){
		.pid = status_field(text, "\nTgid:", 10),
		.pending = status_field(text, "\nSigPnd:", 16) |
			   (alone ? status_field(text, "\nShdPnd:", 16) : 0),
		.blocked = status_field(text, "\nSigBlk:", 16),
		.handled =
			status_field(text, "\nSigCgt:", 16) | status_field(text, "\nSigIgn:", 16),
		.dumping = status_field(text, "\nCoreDumping:", 10),
	};
}

/* "running"; or the call's number, its arguments if there is one, the stack pointer and the PC. */
bool proc_sleep(int tid, struct proc_sleep *sleep)
{
	g_autofree char *text = host_text("/proc/%d/syscall", tid);
	g_auto(GStrv) words = g_strsplit(text ?: "", " ", -1);
	unsigned int count = g_strv_length(words);

	if (count < 3)
		return false;
	sleep->call = strtol(words[0], NULL, 10);
	sleep->sp = strtoull(words[count - 2], NULL, 16);
	sleep->pc = strtoull(words[count - 1], NULL, 16);
	return true;
}

uint64_t proc_switches(int tid)
{
	g_autofree char *text = host_text("/proc/%d/status", tid);

	return status_field(text, "\nvoluntary_ctxt_switches:", 10) +
	       status_field(text, "\nnonvoluntary_ctxt_switches:", 10);
}

/* The state follows the name, and the status is the 49th field after that. */
bool proc_zombie_status(int pid, int *status)
{
	g_autofree char *text = host_text("/proc/%d/stat", pid);
	const char *field = text ? strrchr(text, ')') : NULL;

	if (!field || !g_str_has_prefix(field, ") Z"))
		return false;
	for (int i = 0; field && i < 50; i++)
		field = strchr(field + 1, ' ');
	if (field)
		*status = strtol(field, NULL, 10);
	return field;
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
