/* SPDX-License-Identifier: GPL-2.0 */
/* Opens one file with libdwfl, which undoes compression and applies a module's relocations. */
#ifndef TRBE_IMAGE_DWARF_SESSION_H
#define TRBE_IMAGE_DWARF_SESSION_H

#include <elfutils/libdwfl.h>

#include "decode/base/elf_file.h"

/* Returns NULL if it fails. Either way, end @session with dwfl_end(). No other file is searched. */
Dwfl_Module *dwarf_session_open(const struct found_file *file, Dwfl **session);

#endif
