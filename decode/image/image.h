/* SPDX-License-Identifier: GPL-2.0 */
/* The code of one file or dump. It is found and read on first use, from any thread. */
#ifndef TRBE_IMAGE_IMAGE_H
#define TRBE_IMAGE_IMAGE_H

#include "decode/base/elf_file.h"
#include "decode/image/line_table.h"
#include "decode/image/symbol_table.h"
#include "decode/input/recording.h"

enum image_kind {
	IMAGE_FILE,
	IMAGE_VDSO,
	IMAGE_KERNEL,
	IMAGE_MODULE,
	IMAGE_ANONYMOUS,
	IMAGE_DUMP,
	IMAGE_JIT, /* a jitdump file; its image addresses are offsets in that */
};

/* Where images are looked for. */
struct image_source {
	struct recording *recording;
	char *symfs;   /* or NULL */
	char *packed;  /* the like folder inside a packed capture, or NULL */
	char *vmlinux; /* or NULL */
	struct kallsyms *kallsyms;
};

/* Bytes of the file, and the address at which they were linked. */
struct image_part {
	u64 offset, size, address;
	bool is_data;
};

struct trbe_image {
	const struct image_source *source;
	enum image_kind kind;
	const char *name;
	struct build_id build_id; /* as recorded, and once it is loaded as found */
	bool identified;	  /* the capture gave one */
	u64 inode, generation;
	struct trbe_image *older; /* another file that had the same name */
	bool replaced;		  /* a newer one has */

	struct jit *jit; /* what has been read from a jitdump */

	/* For the kernel and modules. */
	u64 start, end;	       /* as executed */
	const char *reference; /* the name of a symbol of the kernel, */
	u64 reference_address; /* and where it was */
	u64 slide;	       /* an address as executed, less its image address */

	gsize loaded;		/* the fields below are valid after image_load() */
	GBytes *bytes;		/* NULL if there is no usable file */
	Elf *elf;		/* or NULL */
	struct found_file file; /* which holds these two */
	GArray *parts;
	enum trbe_cause failure;
	char *problem; /* what is wrong, for the user */

	gsize symbols_loaded;
	struct symbols *symbols;
	gsize debug_loaded;
	struct found_file debug;
	bool lines_loaded;
	struct lines *lines;
};

static inline bool is_kernel_image(const struct trbe_image *image)
{
	return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE;
}

struct trbe_image *image_new(const struct image_source *source, enum image_kind kind,
			     const char *name);
void image_free(struct trbe_image *image);

/* Takes the build ID from the capture's list by name, if no mapping gave one. */
void take_listed_build_id(struct trbe_image *image);

/* Takes over @file as the image's code. */
void image_take(struct trbe_image *image, struct found_file *file);

/* Notes why the image has no bytes. A file that is wrong says more than one that is absent. */
void image_fail(struct trbe_image *image, enum trbe_cause cause, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Whether @file is an ELF file with the image's code. If not, notes why not. */
bool image_accepts(struct trbe_image *image, const struct found_file *file);

#endif
