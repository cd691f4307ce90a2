/* SPDX-License-Identifier: GPL-2.0 */
/* An image is the code of one file or memory dump. load.h finds and reads it on first use. */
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
	IMAGE_JIT,	 /* a jitdump file; its image addresses are offsets in that */
	IMAGE_FORGOTTEN, /* stands for whatever was mapped while records were being missed */
};

/* Where images are looked for. */
struct image_source {
	struct recording *recording;
	char *symfs;		 /* or NULL */
	char *packed;		 /* the symfs folder inside a packed capture, or NULL */
	char *vmlinux;		 /* or NULL */
	GStrv binaries;		 /* those that the user gave */
	char *sources;		 /* or NULL */
	GHashTable *loose_files; /* those at the top of @symfs, by build ID; made on first use */
	struct kallsyms *kallsyms;
	struct kept *kept;
};

/* Bytes of the file, and the address at which they were linked. */
struct image_part {
	u64 offset, size, address;
	bool is_data;
	struct trbe_image *member; /* of an archive: the ELF file in it that the part belongs to */
};

struct trbe_image {
	const struct image_source *source;
	enum image_kind kind;
	const char *name;
	struct build_id build_id; /* as recorded, and once it is loaded as found */
	bool identified;	  /* the capture itself gave a build ID */
	u64 inode, generation;
	u64 first_mapped;	  /* the time of that, or 0 */
	u64 checksum;		  /* of its code, as recorded for a file without a build ID; or 0 */
	struct trbe_image *older; /* another file that had the same name */
	bool replaced;		  /* a later file had the same name */

	struct jit *jit;    /* what has been read from a jitdump */
	int pid;	    /* of anonymous code that the recorder copied; or 0 */
	GPtrArray *members; /* of an archive, which owns them; or NULL */

	/* For the kernel and modules. */
	u64 start, end;	       /* as executed */
	const char *reference; /* the symbol that perf locates the kernel by */
	u64 reference_address; /* that symbol's address as executed */
	u64 slide;	       /* an address as executed, less its image address */
	GArray *patch_sites; /* if the text is a file's: the image addresses of unknown words, ascending */

	/* For one that was loaded during the recording; see late_text.h. */
	GByteArray *late_text;
	GString *late_symbols;
	struct kallsyms *kallsyms;
	u64 copied; /* when the recorder had read its text */

	gsize loaded;		/* the fields below are valid after image_load() */
	GBytes *bytes;		/* NULL if there is no usable file */
	Elf *elf;		/* or NULL */
	bool is_kept;		/* the file is in the capture itself */
	struct found_file file; /* the owner of @bytes and @elf */
	GArray *parts;
	bool may_use_bti;
	enum trbe_cause failure;
	char *problem; /* what is wrong, for the user */

	gsize symbols_loaded;
	struct symbols *symbols;
	struct symbols *unnamed; /* the functions that @symbols lacks; made on first use */
	GArray *unwind_entries;	 /* see landing_pads.c; made on first use */
	gsize debug_loaded;
	struct found_file debug;
	struct found_file supplement; /* to the DWARF; see find_supplement() */
	gsize lines_loaded;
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

/* Notes why the image has no bytes. Of several reasons, a wrong file is kept over a missing one. */
void image_fail(struct trbe_image *image, enum trbe_cause cause, const char *format, ...)
	G_GNUC_PRINTF(3, 4);

/* Whether @file is an ELF file with the image's code. If not, notes why not. */
bool image_accepts(struct trbe_image *image, const struct found_file *file);

/* As image_code(), for an image that has its bytes. */
const u8 *image_bytes_at(const struct trbe_image *image, u64 address, size_t *size);

#endif
