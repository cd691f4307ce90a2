/* SPDX-License-Identifier: GPL-2.0 */
/* The end of a story that leads to a profile. Names are those of files in the story's folder. */
#ifndef SELFTESTS_PROFILES_H
#define SELFTESTS_PROFILES_H

#include <trbe/profile.h>

#include "selftests/lib/images.h"

#define assert_has(text, part) g_assert_nonnull(strstr(text, part))

/* Writes the records so far as a capture, and starts an empty one. */
void story_save(struct story *story, const char *name);

/*
 * Makes the profile @output from @inputs, which spaces separate. @binary may be NULL. Returns the
 * error, whose code is 0 if there is none. Warnings gather in the story. An @output that ends
 * in ".cs" gets TRBE_PROFILE_CONTEXTS.
 */
struct trbe_error story_profile(struct story *story, const char *inputs, const char *binary,
				enum trbe_profile_format format, const char *output);

GBytes *story_read(struct story *story, const char *name);

/*
 * Writes the program "/a" and the library "/lib", with DWARF and build IDs of 0xaa and 0xbb, and
 * maps them at 0x400000 and 0x500000:
 *
 *	1000 main: nop		1010 blr	1018 leaf: nop		1000 helper: ret
 *	1004 bl leaf		1014 ret	101c ret
 *	1008 nop
 *	100c b.ne 1004
 */
void story_two_binaries(struct story *story);

/* Two rounds of the loop, with an interrupt in the second, and a call of the library. */
#define TWO_BINARIES_TRACE \
	"start:400000 EE @400008 EE irq:40001c on:40001c E @400008 NE @500000 E @400014 E @900000"

#endif
