// SPDX-License-Identifier: GPL-2.0
#include "decode/image/lines.h"

#include "decode/image/find.h"

/* JIT code comes with its table filled. */
struct lines *lines_of(struct trbe_image *image)
{
	if (g_once_init_enter(&image->lines_loaded)) {
		const struct found_file *file = image_load(image) ? dwarf_file(image) : NULL;
		const struct trbe_symbol *symbol;

		image->lines = image->lines ?: lines_new();
		if (file)
			lines_add_dwarf(image->lines, file, find_supplement(image, file));
		if (file && image->kind == IMAGE_MODULE)
			for_each_symbol(symbol, image)
				lines_place_function(image->lines, symbol);
		lines_finish(image->lines);
		g_once_init_leave(&image->lines_loaded, 1);
	}
	return image->lines;
}

const struct trbe_source *trbe_source_at(const struct trbe_location *location)
{
	if (!location->image)
		return NULL;
	return lines_find(lines_of(location->image), location->image_address);
}

const struct trbe_inline *inline_at(struct trbe_image *image, u64 address, u64 *end)
{
	const struct scope *scope = lines_find_scope(lines_of(image), address, end);

	return scope && scope->parent ? &scope->public : NULL;
}

const struct trbe_inline *trbe_inline_at(const struct trbe_location *location)
{
	if (!location->image)
		return NULL;
	return inline_at(location->image, location->image_address, &(u64){ UINT64_MAX });
}
