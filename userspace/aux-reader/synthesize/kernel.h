/* SPDX-License-Identifier: GPL-2.0 */
/* The running kernel's code. It is patched at run time, so no file on disk holds what ran. */
#ifndef TRBE_AUX_READER_SYNTHESIZE_KERNEL_H
#define TRBE_AUX_READER_SYNTHESIZE_KERNEL_H

#include <glib.h>
#include <stdbool.h>
#include <trbe/trbe.h>

struct kernel_range {
	uint64_t start;
	uint64_t end;
	char name[72]; /* as perf names it in an MMAP record */
	bool loading;  /* a module whose init has not returned */
};

struct kernel {
	char *kallsyms;
	char *modules;
	GArray *ranges; /* of struct kernel_range: the kernel, then its modules */
};

/* Clear it after a failure too. */
int kernel_read(struct kernel *kernel, struct trbe_error *err);
void kernel_clear(struct kernel *kernel);

/* The address of a symbol of the kernel itself, or 0. */
uint64_t kernel_symbol(const struct kernel *kernel, const char *name);

/* The modules that are there now, by address, as an array of struct kernel_range. */
GArray *kernel_modules(void);

/* /proc/kcore. kcore_open() returns NULL if that cannot be read. */
struct kcore;

struct kcore *kcore_open(void);
void kcore_close(struct kcore *kcore);

/* Returns whether all of it was read. Memory that is not mapped reads as zeros. */
bool kcore_read(struct kcore *kcore, uint64_t address, void *to, size_t size);

/* Writes @folder/kcore_dir, in the form of perf record --kcore. */
int kernel_save(const struct kernel *kernel, const char *folder, struct trbe_error *err);

/* Removes what kernel_save() wrote. */
void kernel_unsave(const char *folder);

#endif
