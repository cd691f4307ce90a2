/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SELFTESTS_ELF_WRITER_H
#define SELFTESTS_ELF_WRITER_H

#include "decode/base/util.h"

/* Where the code lies in the file, and where it is linked. */
#define CODE_OFFSET 0x1000

/*
 * An AArch64 ELF file around @code. @functions is like "main=0 leaf=4", in words of code, and each
 * runs up to the next. The build ID is 20 bytes of @build_id, or absent for 0.
 */
GBytes *elf_with_code(const u32 *code, size_t words, const char *functions, u8 build_id);

/* The same with DWARF. A function is declared in line 10, and its words are lines 11, 12 and so on. */
GBytes *elf_with_lines(const u32 *code, size_t words, const char *functions, u8 build_id);

#endif
