// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/path_cache.h"

/*
 * More atom packets in a hop mean fewer lookups, but on unpredictable code exponentially more
 * hops to learn.
 */
#define MAX_ATOM_BYTES 4

/* The loop reads this far ahead without looking for the end. */
#define READ_AHEAD (MAX_ATOM_BYTES + 1 + sizeof(u64))

/* The table grows from 128 KiB to 16 MiB, and is kept sparse so that probes are predictable. */
#define MIN_BITS 12
#define MAX_BITS 19
#define SPARSITY 4

/* In a key, above the atom bytes: no address follows them. Then comes the view. */
#define KEY_OPEN       BIT(32)
#define KEY_VIEW_SHIFT 33

struct hop {
	u64 key; /* 0 in a free slot */
	u64 start;
	u64 end; /* the address that closes it, or else where its atoms lead */
	int32_t count;
	u32 instructions;
};

/* How an A64 address packet's payload and the history make an address. */
struct address_form {
	u64 keep;	 /* of the history entry */
	u64 high;	 /* the payload's bits that are in place already */
	uint16_t second; /* those of its second byte, which go one bit up */
	u8 first;	 /* those of its first byte, which go two bits up */
	u8 entry;
};

/* By the header's low four bits. A short address with a second byte counts as the next header. */
static const struct address_form forms[16] = {
	[0x0] = { .keep = ~0ULL, .entry = 0 },
	[0x1] = { .keep = ~0ULL, .entry = 1 },
	[0x2] = { .keep = ~0ULL, .entry = 2 },
	[0x5] = { .keep = ~0x1ffULL, .first = 0x7f },
	[0x6] = { .keep = ~0x1ffffULL, .first = 0x7f, .second = 0xff00 },
	[0xa] = { .keep = ~0xffffffffULL, .first = 0x7f, .second = 0x7f00, .high = 0xffff0000 },
	[0xd] = { .first = 0x7f, .second = 0x7f00, .high = ~0xffffULL },
};

/* The packets' sizes, four bits for each of those headers; 0 for any other packet. */
#define ADDRESS_SIZES 0x0090050000200111ULL

static size_t table_size(const struct hops *hops)
{
	return (size_t)1 << hops->bits;
}

void hops_init(struct hops *hops, struct graph *graph)
{
	*hops = (struct hops){ .graph = graph, .bits = MIN_BITS };
	hops->table = g_aligned_alloc0(table_size(hops), sizeof(struct hop), sizeof(struct hop));
}

void hops_clear(struct hops *hops)
{
	g_aligned_free(hops->table);
}

/* @end is 0 for an open hop. */
static inline size_t first_slot(unsigned int bits, u64 key, u64 start, u64 end)
{
	return ((key * 0x9e3779b97f4a7c15ULL) + (start + (end << 21)) * 0xd6e8feb86659fd93ULL) >>
	       (64 - bits);
}

static struct hop *free_slot(struct hops *hops, const struct hop *hop)
{
	size_t slot =
		first_slot(hops->bits, hop->key, hop->start, hop->key & KEY_OPEN ? 0 : hop->end);

	while (hops->table[slot].key)
		slot = (slot + 1) & (table_size(hops) - 1);
	return &hops->table[slot];
}

static void flush_hop(struct graph *graph, const struct hop *hop)
{
	u32 view = hop->key >> KEY_VIEW_SHIFT;
	struct block *block = graph_lookup(graph, view, hop->start);
	u64 count = (s64)hop->count;

	for (u32 bytes = hop->key; bytes; bytes >>= 8) {
		struct atoms atoms = atoms_of(bytes);

		for (unsigned int i = 0; i < atoms.count; i++) {
			bool taken = (atoms.bits >> i) & 1;

			block->count[taken] += count;
			if (is_indirect(block->kind))
				graph_count_edge(graph, block, graph_lookup(graph, view, hop->end),
						 count);
			else
				block = block->next[taken];
		}
	}
}

void hops_flush(struct hops *hops)
{
	if (!hops->used)
		return;
	for (size_t i = 0; i < table_size(hops); i++)
		if (hops->table[i].count)
			flush_hop(hops->graph, &hops->table[i]);
	memset(hops->table, 0, table_size(hops) * sizeof(struct hop));
	hops->used = 0;
}

static void make_room(struct hops *hops)
{
	struct hop *old = hops->table;
	size_t old_size = table_size(hops);

	if (hops->bits == MAX_BITS) {
		if (hops->used > old_size / 2)
			hops_flush(hops);
		return;
	}
	if (hops->used <= old_size / SPARSITY)
		return;

	hops->bits++;
	hops->table = g_aligned_alloc0(table_size(hops), sizeof(struct hop), sizeof(struct hop));
	for (size_t i = 0; i < old_size; i++)
		if (old[i].key)
			*free_slot(hops, &old[i]) = old[i];
	g_aligned_free(old);
}

/* Fills in the hop, if its atoms and its address fit the code. */
static bool walk(struct graph *graph, struct hop *hop)
{
	struct block *block = graph_block(graph, hop->start);
	bool open = hop->key & KEY_OPEN;
	u64 instructions = 0;

	for (u32 bytes = hop->key; bytes; bytes >>= 8) {
		struct atoms atoms = atoms_of(bytes);

		for (unsigned int i = 0; i < atoms.count; i++) {
			bool taken = (atoms.bits >> i) & 1;
			bool last = i + 1 == atoms.count && bytes <= 0xff;

			if (!block || !block_accepts(block, taken))
				return false;
			instructions += block->instructions;
			if (!is_indirect(block->kind))
				block = graph_follow(graph, block, taken);
			else if (last && !open)
				block = graph_block(graph, hop->end);
			else
				return false;
		}
	}
	if (!block || (!open && block->start != hop->end) || instructions > UINT32_MAX)
		return false;
	hop->end = block->start;
	hop->instructions = instructions;
	return true;
}

static G_GNUC_NO_INLINE struct hop *find_or_learn(struct hops *hops, u64 key, u64 start, u64 end)
{
	struct hop new = { .key = key, .start = start, .end = end };
	struct hop *hop;

	for (size_t slot = first_slot(hops->bits, key, start, end); hops->table[slot].key;
	     slot = (slot + 1) & (table_size(hops) - 1)) {
		hop = &hops->table[slot];
		if (hop->key == key && hop->start == start && ((key & KEY_OPEN) || hop->end == end))
			return hop;
	}

	if (!walk(hops->graph, &new))
		return NULL;
	make_room(hops);
	hop = free_slot(hops, &new);
	*hop = new;
	hops->used++;
	return hop;
}

/*
 * Which packet comes next is as unpredictable as the traced program, so that a hop's size and its
 * address are computed without a branch. Neither depends on the table, and the lookups of
 * successive hops overlap.
 */
u64 hops_run(struct hops *hops, struct packet_reader *reader, u64 *pc, int step)
{
	const u64 view = (u64)hops->graph->view << KEY_VIEW_SHIFT;
	u64 history[3] = { reader->history[0], reader->history[1], reader->history[2] };
	const u8 *next = reader->next;
	u64 start = *pc, instructions = 0;

	while ((size_t)(reader->end - next) >= READ_AHEAD) {
		u64 word = load64(next);
		/* An atom header is any byte whose top two bits are set. */
		u64 others = (~(word & word << 1) & 0x80808080) | BIT(8 * MAX_ATOM_BYTES + 7);
		unsigned int atom_bits = __builtin_ctzll(others) & ~7;
		u64 key = view | (word & (BIT(atom_bits) - 1));
		u64 rest = word >> atom_bits;
		unsigned int size = (ADDRESS_SIZES >> (4 * (rest & 0xf))) & 0xf;
		struct hop *hop;

		if (G_UNLIKELY(!atom_bits))
			break;

		if ((rest & 0xf0) == 0x90 && size) {
			bool longer = (rest & 0x80ff) == 0x8095;
			const struct address_form *form = &forms[(rest & 0xf) + longer];
			u64 payload = load64(next + atom_bits / 8 + 1);
			u64 end = (history[form->entry] & form->keep) | (payload & form->high) |
				  (payload & form->second) << 1 | (payload & form->first) << 2;

			hop = &hops->table[first_slot(hops->bits, key, start, end)];
			if (G_UNLIKELY((hop->key ^ key) | (hop->start ^ start) | (hop->end ^ end)))
				hop = find_or_learn(hops, key, start, end);
			if (G_UNLIKELY(!hop))
				break;
			history[2] = history[1];
			history[1] = history[0];
			history[0] = start = end;
			next += size + longer;
		} else {
			key |= KEY_OPEN;
			hop = &hops->table[first_slot(hops->bits, key, start, 0)];
			if (G_UNLIKELY((hop->key ^ key) | (hop->start ^ start)))
				hop = find_or_learn(hops, key, start, 0);
			if (G_UNLIKELY(!hop))
				break;
			start = hop->end;
		}
		next += atom_bits / 8;
		hop->count += step;
		instructions += hop->instructions;
	}

	memcpy(reader->history, history, sizeof(history));
	reader->next = next;
	*pc = start;
	return instructions;
}
