// SPDX-License-Identifier: GPL-2.0
/* An image's source lines, which are read on first use. */
#include "decode/image/load.h"

/* JIT code comes with its table filled. */
static struct lines *lines_of(struct trbe_image *image)
{
	const struct found_file *file;

	if (image->lines_loaded)
		return image->lines;
	image->lines = image->lines ?: lines_new();
	file = dwarf_file(image);
	if (file)
		lines_add_dwarf(image->lines, file, image->kind == IMAGE_MODULE);
	lines_finish(image->lines);
	image->lines_loaded = true;
	return image->lines;
}

const struct trbe_source *trbe_source_at(const struct trbe_location *location)
{
	u64 address = location->image_address;
	struct lines *lines;

	if (!location->image || !image_load(location->image))
		return NULL;
	lines = lines_of(location->image);
	if (location->image->kind == IMAGE_MODULE)
		address = lines_address_in_module(lines, trbe_symbol_at(location), address);
	return lines_find(lines, address);
}
