/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRBE_AUX_READER_TRIGGER_LINKED_H
#define TRBE_AUX_READER_TRIGGER_LINKED_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Whether the code at @address is the program's, or that of a library that it needs, directly or
 * not. Unlike a plug-in, that is never unloaded.
 */
bool is_linked_code(int pid, uint64_t address);

#endif
