/* SPDX-License-Identifier: GPL-2.0 */
/*
 * libdw keeps a discriminator in 24 bits, and rejects a unit's whole line table if one is wider.
 * Clang's pseudo probes and flow-sensitive discriminators use all 32.
 */
#ifndef TRBE_IMAGE_DISCRIMINATORS_H
#define TRBE_IMAGE_DISCRIMINATORS_H

#include <elfutils/libdw.h>

/* Clears their upper bits in libdwfl's private copy of the file. Call it before reading lines. */
void narrow_discriminators(Dwarf *dwarf);

#endif
