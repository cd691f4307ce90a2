/* SPDX-License-Identifier: GPL-2.0 */
/* The text that llvm-profgen, AutoFDO and BOLT read. Each counts addresses from its own base. */
#ifndef TRBE_EXPORT_PGO_TEXT_PROFILES_H
#define TRBE_EXPORT_PGO_TEXT_PROFILES_H

#include "decode/analysis/profile/binary_profile.h"

GBytes *llvm_profile_new(const struct binary_profile *profile);
GBytes *autofdo_profile_new(const struct binary_profile *profile);
GBytes *autofdo_0_19_profile_new(const struct binary_profile *profile);
GBytes *bolt_profile_new(const struct binary_profile *profile);

/* llvm-profgen assumes pages of 4 KiB, whatever the machine had. */
static inline u64 page_start(u64 address)
{
	return address & ~0xfffULL;
}

/* @base is 10 or 16. */
void add_number(GString *text, u64 number, unsigned int base);

/* Appends the two sections that llvm-profgen reads, for arrays of struct flow_count. */
void add_llvm_counts(GString *text, const struct target *target, const GArray *ranges,
		     const GArray *branches);

#endif
