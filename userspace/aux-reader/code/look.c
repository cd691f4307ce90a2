// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/look.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

/* The bits of an entry in /proc/PID/pagemap. */
#define PAGE_PRESENT	    BIT(63)
#define PAGE_SWAPPED	    BIT(62)
#define PAGE_FILE_OR_SHARED BIT(61)

#define PAGES_PER_READ 4096

/* A look takes no more anonymous memory after this, since a JIT may reserve far more than it uses. */
#define MAX_COST (256 * MIB)

#define COST_OF_QUERY (16 * KIB)
#define COST_OF_LIST  (256 * KIB)

enum page_state {
	ABSENT,
	CLEAN,
	OWN,
};

static int open_in_proc(int tid, const char *name)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", tid, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

static void clear_run(void *run)
{
	g_free(((struct page_run *)run)->bytes);
}

static GArray *new_runs(void)
{
	GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct page_run));

	g_array_set_clear_func(runs, clear_run);
	return runs;
}

void look_init(struct look *look, int tid)
{
	*look = (struct look){
		.tid = tid,
		.pagemap = open_in_proc(tid, "pagemap"),
		.mem = -1,
		.runs = new_runs(),
	};
}

void look_clear(struct look *look)
{
	close_fd(&look->pagemap);
	close_fd(&look->mem);
	g_array_unref(look->runs);
}

bool maps_file(const struct proc_mapping *mapping)
{
	if (g_str_equal(mapping->name, "[vdso]"))
		return true;
	return mapping->inode && !(mapping->flags & MAP_SHARED) &&
	       !g_str_has_prefix(mapping->name, "/dev/zero") &&
	       !g_str_has_prefix(mapping->name, "/anon_hugepage");
}

static enum page_state state_of(u64 entry, bool of_file)
{
	if (!(entry & (PAGE_PRESENT | PAGE_SWAPPED)))
		return of_file ? CLEAN : ABSENT;
	return of_file && (entry & PAGE_FILE_OR_SHARED) ? CLEAN : OWN;
}

static void add_run(struct look *look, struct page_run run, enum page_state state)
{
	if (state == ABSENT)
		return;
	run.clean = state == CLEAN;
	if (!run.clean) {
		if (look->mem < 0)
			look->mem = open_in_proc(look->tid, "mem");
		run.bytes = g_malloc(run.size);
		if (pread(look->mem, run.bytes, run.size, (off_t)run.start) != (ssize_t)run.size)
			g_clear_pointer(&run.bytes, g_free);
		look->cost += run.size;
	}
	g_array_append_val(look->runs, run);
}

void look_at(struct look *look, const struct proc_mapping *mapping)
{
	g_autofree u64 *entries = g_new(u64, PAGES_PER_READ);
	bool of_file = maps_file(mapping);
	u64 page = getpagesize();

	/* The kernel writes there itself, whatever the protection says. */
	if (g_str_equal(mapping->name, "[uprobes]"))
		return;
	for (u64 at = mapping->start; at < mapping->end && (of_file || look->cost < MAX_COST);) {
		size_t count = MIN((mapping->end - at) / page, PAGES_PER_READ);
		ssize_t size = (ssize_t)(count * sizeof(*entries));

		if (!count || pread(look->pagemap, entries, size,
				    (off_t)(at / page * sizeof(*entries))) != size)
			return;
		look->cost += 8 * size;
		for (size_t first = 0, end = 0; first < count; first = end) {
			enum page_state state = state_of(entries[first], of_file);
			struct page_run run = { .start = at + first * page, .of_file = of_file };

			while (end < count && state_of(entries[end], of_file) == state)
				end++;
			run.size = (end - first) * page;
			add_run(look, run, state);
		}
		at += count * page;
	}
}

static void confirm_part(GArray *runs, const struct page_run *run,
			 const struct proc_mapping *mapping)
{
	struct page_run part = *run;

	part.start = MAX(run->start, mapping->start);
	part.size = MIN(run->start + run->size, mapping->end) - part.start;
	if (run->bytes)
		part.bytes = g_memdup2(run->bytes + (part.start - run->start), part.size);
	part.writable = mapping->prot & PROT_WRITE;
	if (!part.writable && !(mapping->flags & MAP_SHARED))
		part.flags = CODE_SEALED;
	g_array_append_val(runs, part);
}

/*
 * The executable mappings among the runs, or NULL if the kernel cannot be asked for just those. That
 * takes Linux 6.11, and is far quicker than a list of them all.
 */
static GArray *query_mappings(const struct look *look G_GNUC_UNUSED)
{
	GArray *mappings = NULL;
#ifdef PROCMAP_QUERY
	int fd = open_in_proc(look->tid, "maps");
	const struct page_run *run;
	u64 done = 0;

	mappings = g_array_new(FALSE, FALSE, sizeof(struct proc_mapping));
	for_each_item(run, look->runs) {
		while (mappings && done < run->start + run->size) {
			struct procmap_query query = {
				.size = sizeof(query),
				.query_flags = PROCMAP_QUERY_COVERING_OR_NEXT_VMA |
					       PROCMAP_QUERY_VMA_EXECUTABLE,
				.query_addr = MAX(done, run->start),
			};
			struct proc_mapping mapping = { 0 };

			if (ioctl(fd, PROCMAP_QUERY, &query)) {
				if (errno == ENOTTY)
					g_clear_pointer(&mappings, g_array_unref);
				break;
			}
			mapping.start = query.vma_start;
			mapping.end = done = query.vma_end;
			mapping.prot =
				query.vma_flags & PROCMAP_QUERY_VMA_WRITABLE ? PROT_WRITE : 0;
			mapping.flags = query.vma_flags & PROCMAP_QUERY_VMA_SHARED ? MAP_SHARED : 0;
			g_array_append_val(mappings, mapping);
		}
	}
	close_fd(&fd);
#endif
	return mappings;
}

void look_confirm(struct look *look)
{
	static const struct proc_mapping anything = { .end = UINT64_MAX, .prot = PROT_WRITE };
	g_autoptr(GArray) mappings = query_mappings(look);
	g_autoptr(GArray) runs = look->runs;
	const struct proc_mapping *all;
	const struct page_run *run;
	bool gone;

	look->cost += mappings ? COST_OF_QUERY : COST_OF_LIST;
	if (!mappings)
		mappings = proc_code_mappings(look->tid);
	all = (void *)mappings->data;
	gone = !mappings->len && !proc_is_alive(look->tid);
	look->runs = new_runs();
	for_each_item(run, runs) {
		size_t i = count_while(n, mappings->len, all[n].end <= run->start);

		if (gone && run->of_file && !run->clean)
			confirm_part(look->runs, run, &anything);
		for (; i < mappings->len && all[i].start < run->start + run->size; i++)
			confirm_part(look->runs, run, &all[i]);
	}
}
