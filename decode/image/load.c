// SPDX-License-Identifier: GPL-2.0
#include "decode/image/load.h"

#include "decode/image/find.h"
#include "decode/image/kernel.h"
#include "decode/image/late_text.h"

bool image_load(struct trbe_image *image)
{
	if (g_once_init_enter(&image->loaded)) {
		if (image->late_text)
			late_text_load(image);
		else if (is_kernel_image(image))
			kernel_load(image);
		else if (image->kind == IMAGE_FILE || image->kind == IMAGE_VDSO)
			find_code_file(image);
		else if (image->kind == IMAGE_ANONYMOUS)
			image_fail(image, TRBE_CAUSE_MISSING_IMAGE,
				   "no file holds this memory, and no jitdump file describes it");
		g_once_init_leave(&image->loaded, 1);
	}
	return image->bytes;
}

const struct found_file *image_debug_file(struct trbe_image *image)
{
	if (g_once_init_enter(&image->debug_loaded)) {
		if (image_load(image) && (image->elf || image->kind == IMAGE_MODULE) &&
		    !image->debug.elf)
			find_debug_file(image);
		g_once_init_leave(&image->debug_loaded, 1);
	}
	return image->debug.elf ? &image->debug : NULL;
}

const u8 *image_code(struct trbe_image *image, u64 address, size_t *size)
{
	return image_load(image) ? image_bytes_at(image, address, size) : NULL;
}

const struct found_file *dwarf_file(struct trbe_image *image)
{
	return find_section(image->elf, ".debug_line") ? &image->file : image_debug_file(image);
}
