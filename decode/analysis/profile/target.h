/* SPDX-License-Identifier: GPL-2.0 */
/* The binary that a profile is for. */
#ifndef TRBE_ANALYSIS_PROFILE_TARGET_H
#define TRBE_ANALYSIS_PROFILE_TARGET_H

#include "decode/run/capture.h"

struct target {
	const char *path;
	struct build_id id; /* see profile_id() */
	struct trbe_image *image;
	Elf *elf;	 /* its file */
	GArray *code;	 /* of struct image_part: the executable segments */
	GArray *stubs;	 /* of struct image_part: the sections of the PLT */
	u64 first_load;	 /* the address of the first segment of any kind */
	u64 base;	 /* a profile's address plus this is the file's */
	u64 module_text; /* where a module's .text is, or TRBE_NO_ADDRESS */
	bool kernel;
	bool module;	  /* its addresses are as module_file.h lays it out */
	bool relocatable; /* a PIE or a shared library */
	bool a64;
	struct machine *machine; /* an empty one, for the image to belong to */
};

/* @path must outlive the target. @symfs, which may be NULL, is searched for its debug file. */
struct target *target_new(const char *path, const char *symfs, struct reporter *reporter,
			  struct trbe_error *err);
void target_free(struct target *target);

/* The newest among its compilation units, or 0 if it has none. */
unsigned int target_dwarf_version(const struct target *target);

/* Whether a file that ran under @name may have been meant: its last component is the target's. */
bool target_is_named(const struct target *target, const char *name);

/*
 * Gives the target's code to the capture's images of that binary, so that they need not be found.
 */
void target_serve(const struct target *target, struct trbe_capture *capture);

/*
 * For the samples of a kernel that was recorded without kcore. Unlike trace, they can be followed
 * past the words that it may have patched.
 */
void ignore_patch_sites(struct trbe_capture *capture);

/* These take addresses as the ELF file has them. */
bool target_holds(const struct target *target, u64 first, u64 last);
bool target_is_stub(const struct target *target, u64 address);
bool target_is_entry(const struct target *target, u64 address);

#endif
