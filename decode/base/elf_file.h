/* SPDX-License-Identifier: GPL-2.0 */
/* A mapped file that may be ELF, and its sections and symbol tables. */
#ifndef TRBE_BASE_ELF_FILE_H
#define TRBE_BASE_ELF_FILE_H

#include <gelf.h>

#include "decode/base/util.h"

struct found_file {
	const char *root; /* the folder that @path is resolved in, as for map_file(); or NULL */
	char *path;	  /* NULL if the bytes are from memory */
	GBytes *bytes;
	Elf *elf; /* or NULL */
};

/* Returns 0 or a negative errno. */
int found_file_open(struct found_file *file, const char *root, const char *path);
struct found_file found_file_in_memory(GBytes *bytes);
void found_file_clear(struct found_file *file);

/* What messages call the file. Free it with g_free(). */
char *found_file_name(const struct found_file *file);

/* The section of that name, if the file holds its bytes; or NULL. */
Elf_Scn *find_section(Elf *elf, const char *name);

/* Whether it is an object that has yet to be linked, as a kernel module is. */
bool is_relocatable(Elf *elf);

/* A position in one symbol table. */
struct elf_symbols {
	Elf *elf;
	Elf_Data *data;
	size_t names; /* the index of the section with the symbols' names */
	int next;
};

/* Starts at the first symbol. A @section of NULL has none. */
struct elf_symbols elf_symbols_in(Elf *elf, Elf_Scn *section);

/* Fills in the next symbol and returns its name, which may be empty. Returns NULL at the end. */
const char *elf_symbols_next(struct elf_symbols *symbols, GElf_Sym *sym);

#endif
