// SPDX-License-Identifier: GPL-2.0
#include "decode/image/symbols.h"

#include "decode/image/kernel.h"

static void add_file_symbols(struct symbols *symbols, struct trbe_image *image)
{
	const struct found_file *debug =
		find_section(image->elf, ".symtab") ? NULL : image_debug_file(image);

	symbols_add_elf(symbols, image->elf);
	if (debug)
		symbols_add_elf(symbols, debug->elf);
	symbols_add_plt(symbols, image->elf);
}

/* JIT code comes with its table filled. The kernel's comes from kallsyms, or else from vmlinux. */
static struct symbols *symbols_of(struct trbe_image *image)
{
	if (g_once_init_enter(&image->symbols_loaded)) {
		struct symbols *symbols = image->symbols ?: symbols_new();

		if (image_load(image) && image->elf)
			add_file_symbols(symbols, image);
		else if (image->bytes && is_kernel_image(image) &&
			 !kernel_add_symbols(image, symbols) && image->kind == IMAGE_KERNEL)
			symbols_add_elf(symbols, image->debug.elf);
		symbols_finish(symbols);
		image->symbols = symbols;
		g_once_init_leave(&image->symbols_loaded, 1);
	}
	return image->symbols;
}

const struct trbe_symbol *symbol_from(struct trbe_image *image, u64 address)
{
	return symbols_find(symbols_of(image), address);
}

const struct trbe_symbol *trbe_symbol_at(const struct trbe_location *location)
{
	const struct trbe_symbol *symbol =
		location->image ? symbol_from(location->image, location->image_address) : NULL;

	return symbol && symbol->start <= location->image_address ? symbol : NULL;
}
