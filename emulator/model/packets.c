// SPDX-License-Identifier: GPL-2.0
/* The ETE's packet encoder, and the one-packet queue between it and the trace buffer. */
#include "qemu/osdep.h"
#include "hwtrace.h"

#define MAX_ATOMS 24

struct packet {
	uint8_t bytes[PACKET_MAX];
	unsigned int size;
};

static void put(struct packet *p, uint64_t value, unsigned int size)
{
	for (; size; size--, value >>= 8)
		p->bytes[p->size++] = value;
}

static void put_varint(struct packet *p, uint64_t value)
{
	for (; value > 0x7f; value >>= 7)
		put(p, value | 0x80, 1);
	put(p, value, 1);
}

static void settle_as_lost(struct hwtrace *t, uint64_t upto)
{
	uint64_t count = upto - t->encoder.settled;

	if (count) {
		t->stats[STAT_BRANCHES_LOST] += count;
		log_lost(t, count, t->stats[STAT_BRANCHES] - upto);
	}
	t->encoder.settled = upto;
}

static inline void release(struct hwtrace *t)
{
	struct encoder *e = &t->encoder;

	if (!e->held_size)
		return;
	if (trbe_write(t, e->held, e->held_size))
		e->settled = e->held_upto;
	else
		settle_as_lost(t, e->held_upto);
	e->held_size = 0;
}

static inline void queue(struct hwtrace *t, const uint8_t *bytes, unsigned int size)
{
	struct encoder *e = &t->encoder;

	release(t);
	memcpy(e->held, bytes, size);
	e->held_size = size;
	e->held_upto = e->encoded;
	e->bytes += size;
}

/* The header of the packet that holds the most of the oldest atoms, and how many it holds. */
static uint8_t atom_header(uint32_t atoms, unsigned int *count)
{
	static const struct {
		uint8_t count, atoms, header;
	} patterns[] = {
		{ 5, 0x00, 0xd5 }, { 5, 0x0a, 0xd6 }, { 5, 0x15, 0xd7 }, { 5, 0x1e, 0xf5 },
		{ 4, 0x0e, 0xdc }, { 4, 0x00, 0xdd }, { 4, 0x0a, 0xde }, { 4, 0x05, 0xdf },
	};
	static const uint8_t plain[] = { [1] = 0xf6, [2] = 0xd8, [3] = 0xf8 };
	unsigned int run = cto32(atoms);

	if (run >= 3 && *count > 3) {
		if (run == *count)
			return 0xc0 + run - 4;
		*count = run + 1;
		return 0xe0 + run - 3;
	}
	for (unsigned int i = 0; *count > 3 && i < ARRAY_SIZE(patterns); i++) {
		if (patterns[i].count <= *count &&
		    patterns[i].atoms == extract32(atoms, 0, patterns[i].count)) {
			*count = patterns[i].count;
			return patterns[i].header;
		}
	}
	*count = MIN(*count, 3);
	return plain[*count] | extract32(atoms, 0, *count);
}

/* What atom_header() makes of five atoms, looked up because guest branches are unpredictable. */
static struct {
	uint8_t header, count, ones;
} fives[32];

static void __attribute__((constructor)) tabulate_fives(void)
{
	for (unsigned int atoms = 0; atoms < ARRAY_SIZE(fives); atoms++) {
		unsigned int count = 5;

		fives[atoms].header = atom_header(atoms, &count);
		fives[atoms].count = count;
		fives[atoms].ones = ctpop32(atoms);
	}
}

static void pack_atoms(struct hwtrace *t)
{
	struct encoder *e = &t->encoder;
	unsigned int count = e->atom_count;
	uint8_t header;

	if (likely(count == 5)) {
		header = fives[e->atoms].header;
		count = fives[e->atoms].count;
	} else {
		header = atom_header(e->atoms, &count);
	}
	if (likely(count <= 5))
		e->encoded += fives[extract32(e->branch_atoms, 0, count)].ones;
	else
		e->encoded += ctpop32(extract32(e->branch_atoms, 0, count));
	e->atoms >>= count;
	e->branch_atoms >>= count;
	e->atom_count -= count;
	queue(t, &header, 1);
}

static void pack_all_atoms(struct hwtrace *t)
{
	while (t->encoder.atom_count)
		pack_atoms(t);
}

static void emit(struct hwtrace *t, const struct packet *p)
{
	pack_all_atoms(t);
	queue(t, p->bytes, p->size);
}

void packet_atom(struct hwtrace *t, bool executed, bool branch)
{
	struct encoder *e = &t->encoder;

	e->atoms |= executed << e->atom_count;
	e->branch_atoms |= branch << e->atom_count;
	e->atom_count++;
	/* Only a run of E atoms can make a packet of more than five. */
	if (e->atom_count == MAX_ATOMS || (e->atom_count >= 5 && cto32(e->atoms) < e->atom_count))
		pack_atoms(t);
}

void packet_alignment(struct hwtrace *t)
{
	emit(t, &(struct packet){ { [11] = 0x80 }, 12 });
}

void packet_trace_info(struct hwtrace *t, unsigned int cycle_threshold)
{
	unsigned int depth = t->speculation.depth;
	uint8_t sections = 0x01 | (depth ? 0x04 : 0) | (cycle_threshold ? 0x08 : 0);
	struct packet info = { { 0x01, sections, !!cycle_threshold }, 3 };

	if (depth)
		put_varint(&info, depth);
	if (cycle_threshold)
		put_varint(&info, cycle_threshold);
	emit(t, &info);
	t->encoder.history_count = 0;
	t->encoder.context_given = false;
	t->encoder.sources_given = 0;
	t->encoder.timestamp = 0;
}

void packet_trace_on(struct hwtrace *t)
{
	emit(t, &(struct packet){ { 0x04 }, 1 });
}

/* How many low bits tell @address from the latest one. */
static unsigned int changed_bits(const struct encoder *e, uint64_t address)
{
	return e->history_count ? 64 - clz64(address ^ e->history[0]) : 64;
}

static void remember(struct encoder *e, uint64_t address)
{
	e->history[2] = e->history[1];
	e->history[1] = e->history[0];
	e->history[0] = address;
	e->history_count = MIN(e->history_count + 1, ARRAY_SIZE(e->history));
}

/* The headers of one kind of address packet, for each form that the address can take. */
struct address_headers {
	uint8_t exact, brief, long32, long64;
};

static const struct address_headers target_headers = { 0x90, 0x95, 0x9a, 0x9d };
static const struct address_headers source_headers = { 0xb0, 0xb4, 0xb6, 0xb8 };
static const struct address_headers context_headers = { .long32 = 0x82, .long64 = 0x85 };

static void put_long_address(struct packet *p, const struct address_headers *headers,
			     uint64_t address, unsigned int bits)
{
	put(p, bits > 32 ? headers->long64 : headers->long32, 1);
	put(p, extract64(address, 2, 7), 1);
	put(p, extract64(address, 9, 7), 1);
	put(p, address >> 16, bits > 32 ? 6 : 2);
}

static inline void put_address(struct encoder *e, struct packet *p,
			       const struct address_headers *headers, uint64_t address)
{
	unsigned int bits, entry = 0;

	address &= ~3ULL;
	bits = changed_bits(e, address);
	while (entry < e->history_count && e->history[entry] != address)
		entry++;
	if (entry < e->history_count) {
		put(p, headers->exact + entry, 1);
	} else if (bits <= 9) {
		put(p, headers->brief, 1);
		put(p, extract64(address, 2, 7), 1);
	} else if (bits <= 17) {
		put(p, headers->brief, 1);
		put(p, extract64(address, 2, 7) | 0x80, 1);
		put(p, address >> 9, 1);
	} else {
		put_long_address(p, headers, address, bits);
	}
	remember(e, address);
}

void packet_address(struct hwtrace *t, uint64_t address)
{
	struct packet p = {};

	put_address(&t->encoder, &p, &target_headers, address);
	emit(t, &p);
}

/* The first after a Trace Info has all 64 bits, as on a Juno, even if an address came before it. */
void packet_address_context(struct hwtrace *t, uint64_t address, bool cid, bool vmid)
{
	const uint8_t aarch64_non_secure = 0x30;
	struct encoder *e = &t->encoder;
	struct packet p = {};

	address &= ~3ULL;
	put_long_address(&p, &context_headers, address,
			 e->context_given ? changed_bits(e, address) : 64);
	remember(e, address);
	e->context_given = true;
	put(&p, t->context.el | aarch64_non_secure | vmid << 6 | cid << 7, 1);
	put(&p, t->context.vmid, vmid ? 4 : 0);
	put(&p, t->context.cid, cid ? 4 : 0);
	emit(t, &p);
}

/* The first two after a Trace Info take the long forms, which few programs would ever call for. */
void packet_source_address(struct hwtrace *t, uint64_t address)
{
	struct encoder *e = &t->encoder;
	struct packet p = {};

	if (e->sources_given == 2) {
		put_address(e, &p, &source_headers, address);
	} else {
		put_long_address(&p, &source_headers, address,
				 e->sources_given++ ? changed_bits(e, address) : 64);
		remember(e, address);
	}
	emit(t, &p);
}

void packet_exception(struct hwtrace *t, unsigned int type, uint64_t address, bool is_target)
{
	struct packet p = { { 0x06, type << 1 | (is_target ? 0x40 : 0x01) }, 2 };

	put_address(&t->encoder, &p, &target_headers, address);
	emit(t, &p);
}

/* @cycles is negative when there is no count to give. */
void packet_timestamp(struct hwtrace *t, uint64_t time, bool marker, int64_t cycles)
{
	struct packet p = { { cycles < 0 ? 0x02 : 0x03 }, 1 };
	uint64_t changed = time ^ t->encoder.timestamp;
	unsigned int shift = 0;

	if (marker)
		emit(t, &(struct packet){ { 0x88 }, 1 });
	for (; shift < 56 && changed >> shift > 0x7f; shift += 7)
		put(&p, time >> shift | 0x80, 1);
	put(&p, shift < 56 ? extract64(time, shift, 7) : time >> shift, 1);
	if (cycles >= 0)
		put_varint(&p, cycles);
	t->encoder.timestamp = time;
	emit(t, &p);
}

/*
 * Format 2 of the cycle count gives its commits in four bits, either counted from 1 or, with
 * header 0x0d, so that 15 means MAXSPEC. False if @commits fits neither way.
 */
static bool put_cycles_format2(struct packet *p, unsigned int cycles, unsigned int commits,
			       unsigned int max_depth)
{
	if (!commits) {
		put(p, 0x0d, 1);
		put(p, 0xf0 | cycles, 1);
	} else if (commits > max_depth / 2 && max_depth - commits < 16) {
		put(p, 0x0d, 1);
		put(p, (15 - (max_depth - commits)) << 4 | cycles, 1);
	} else if (commits <= 16) {
		put(p, 0x0c, 1);
		put(p, (commits - 1) << 4 | cycles, 1);
	}
	return p->size;
}

/* @above_threshold is negative when the count is unknown. @commits is 0 just when COMMOPT is 1. */
void packet_cycles(struct hwtrace *t, int64_t above_threshold, unsigned int commits)
{
	bool known = above_threshold >= 0;
	struct packet p = {};

	if (known && above_threshold < 4 && commits <= 4) {
		put(&p, 0x10 | (commits ? commits - 1 : 0) << 2 | above_threshold, 1);
	} else if (!known || above_threshold >= 16 ||
		   !put_cycles_format2(&p, above_threshold, commits, t->speculation.max_depth)) {
		put(&p, known ? 0x0e : 0x0f, 1);
		if (commits)
			put_varint(&p, commits);
		if (known)
			put_varint(&p, above_threshold);
	}
	emit(t, &p);
}

void packet_commit(struct hwtrace *t, unsigned int count)
{
	struct packet p = { { 0x2d }, 1 };

	put_varint(&p, count);
	emit(t, &p);
}

/* Format 1. With @mispredict, it also inverts the newest atom that is left. */
void packet_cancel(struct hwtrace *t, unsigned int count, bool mispredict)
{
	struct packet p = { { 0x2e | mispredict }, 1 };

	put_varint(&p, count);
	emit(t, &p);
}

/* Moves the newest atoms into the next packet, if there are @count and they are @atoms. */
static bool take_atoms(struct hwtrace *t, uint32_t atoms, unsigned int count)
{
	struct encoder *e = &t->encoder;
	unsigned int branches;

	if (e->atom_count < count || e->atoms >> (e->atom_count - count) != atoms)
		return false;
	e->atom_count -= count;
	branches = ctpop32(e->branch_atoms >> e->atom_count);
	e->atoms &= BIT(e->atom_count) - 1;
	e->branch_atoms &= BIT(e->atom_count) - 1;
	packets_credit(t, branches);
	return true;
}

/*
 * Cancels so many elements and inverts the atom before them, in one byte if it can. That byte has
 * room for the newest atoms too, which count as coming before it.
 */
void packet_mispredict(struct hwtrace *t, unsigned int cancels, bool with_atoms)
{
	uint8_t header;

	if (cancels > 5) {
		packet_cancel(t, cancels, true);
		return;
	}
	if (cancels >= 2) {
		header = 0x38 | (cancels - 2) << 1 | (with_atoms && take_atoms(t, 0x1, 1));
	} else {
		header = cancels ? 0x34 : 0x30;
		if (with_atoms && take_atoms(t, 0x3, 2))
			header |= 2;
		else if (with_atoms && take_atoms(t, 0x1, 1))
			header |= 1;
		else if (with_atoms && take_atoms(t, 0x0, 1))
			header |= 3;
	}
	emit(t, &(struct packet){ { header }, 1 });
}

void packet_overflow(struct hwtrace *t)
{
	emit(t, &(struct packet){ { 0x00, 0x05 }, 2 });
	release(t);
}

/* The next packet, which is not an atom packet, commits so many taken branches. */
void packets_credit(struct hwtrace *t, unsigned int branches)
{
	pack_all_atoms(t);
	t->encoder.encoded += branches;
}

void packets_flush(struct hwtrace *t)
{
	pack_all_atoms(t);
	release(t);
}

/* Accounts for a traced branch that gets no atom. The queue is empty after an overflow. */
void packets_skip_branch(struct hwtrace *t)
{
	settle_as_lost(t, ++t->encoder.encoded);
}

/* Power is lost, and with it all that was not flushed. */
void packets_discard(struct hwtrace *t)
{
	uint64_t branches = t->stats[STAT_BRANCHES];

	settle_as_lost(t, branches);
	t->encoder = (struct encoder){ .encoded = branches, .settled = branches };
}
