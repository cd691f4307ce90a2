// SPDX-License-Identifier: GPL-2.0
/* Reads the table of call sites that GCC, Clang and rustc put in .gcc_except_table. */
#include "decode/image/landing_pads.h"

#include <dwarf.h>

#include "decode/image/unwind_table.h"

struct call_sites {
	const u8 *at, *end;
	u8 encoding;
	u64 function;
};

/* Past the end, all bytes read as 0. */
static u8 take_byte(struct call_sites *sites)
{
	return sites->at < sites->end ? *sites->at++ : 0;
}

static u64 take_number(struct call_sites *sites, u8 encoding)
{
	unsigned int bits = encoding == DW_EH_PE_uleb128 ? 7 : 8;
	u64 value = 0;

	for (unsigned int shift = 0; shift < (bits == 7 ? 64 : 32); shift += bits) {
		u8 byte = take_byte(sites);

		value |= (byte & (BIT(bits) - 1)) << shift;
		if (bits == 7 && !(byte & 0x80))
			break;
	}
	return value;
}

static const struct unwind_entry *find_entry(struct trbe_image *image, u64 address)
{
	const struct unwind_entry *entries;
	size_t count;

	if (g_once_init_enter(&image->unwind_entries))
		g_once_init_leave(&image->unwind_entries, read_unwind_entries(image->elf));
	entries = (const void *)image->unwind_entries->data;
	count = count_while(i, image->unwind_entries->len, entries[i].start <= address);
	return count && address < entries[count - 1].end ? &entries[count - 1] : NULL;
}

/* Returns false if the function at @address has no table, or one of a kind that is not known. */
static bool open_call_sites(struct trbe_image *image, u64 address, struct call_sites *sites)
{
	const struct unwind_entry *entry = image->elf ? find_entry(image, address) : NULL;
	size_t size;
	u64 length;

	if (!entry || !entry->exception_table)
		return false;
	sites->at = image_bytes_at(image, entry->exception_table, &size);
	if (!sites->at)
		return false;
	sites->end = sites->at + size;
	sites->function = entry->start;

	/* Where landing pads are counted from, if not from the function; and the table of types. */
	if (take_byte(sites) != DW_EH_PE_omit)
		return false;
	if (take_byte(sites) != DW_EH_PE_omit)
		take_number(sites, DW_EH_PE_uleb128);

	sites->encoding = take_byte(sites);
	length = take_number(sites, DW_EH_PE_uleb128);
	sites->end = sites->at + MIN(length, (u64)(sites->end - sites->at));
	return sites->encoding == DW_EH_PE_uleb128 || sites->encoding == DW_EH_PE_udata4;
}

/* Returns the landing pad of the next stretch of @calls, or TRBE_NO_ADDRESS. */
static u64 take_call_site(struct call_sites *sites, struct extent *calls)
{
	u64 pad;

	calls->start = sites->function + take_number(sites, sites->encoding);
	calls->end = calls->start + take_number(sites, sites->encoding);
	pad = take_number(sites, sites->encoding);
	take_number(sites, DW_EH_PE_uleb128); /* the action */
	return pad ? sites->function + pad : TRBE_NO_ADDRESS;
}

u64 landing_pad_of(struct trbe_image *image, u64 site)
{
	struct call_sites sites;
	struct extent calls;

	if (!open_call_sites(image, site, &sites))
		return TRBE_NO_ADDRESS;
	while (sites.at < sites.end) {
		u64 pad = take_call_site(&sites, &calls);

		if (calls.start <= site && site < calls.end)
			return pad;
	}
	return TRBE_NO_ADDRESS;
}

bool is_landing_pad(struct trbe_image *image, u64 address)
{
	struct call_sites sites;
	struct extent calls;

	if (!open_call_sites(image, address, &sites))
		return false;
	while (sites.at < sites.end)
		if (take_call_site(&sites, &calls) == address)
			return true;
	return false;
}
