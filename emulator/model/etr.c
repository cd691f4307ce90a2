// SPDX-License-Identifier: GPL-2.0
/*
 * A CoreSight Trace Memory Controller, built as an ETR: one sink for all CPUs, which packs their
 * trace into frames and writes those round a buffer in physical memory.
 */
#include "qemu/osdep.h"
#include "qemu/lockable.h"
#include "qemu/rcu.h"
#include "exec/address-spaces.h"
#include "exec/memory.h"
#include "hwtrace.h"
#include "ete.h"

/* A register's index is its offset, divided by 4. */
enum etr_register {
	RSZ = 0x004 / 4,
	STS = 0x00c / 4,
	RRP = 0x014 / 4,
	RWP = 0x018 / 4,
	CTL = 0x020 / 4,
	MODE = 0x028 / 4,
	RRPHI = 0x038 / 4,
	RWPHI = 0x03c / 4,
	AXICTL = 0x110 / 4,
	DBALO = 0x118 / 4,
	DBAHI = 0x11c / 4,
	FFCR = 0x304 / 4,
	CLAIMSET = 0xfa0 / 4,
	CLAIMCLR = 0xfa4 / 4,
	AUTHSTATUS = 0xfb8 / 4,
	DEVID = 0xfc8 / 4,
	DEVTYPE = 0xfcc / 4,
	PIDR0 = 0xfe0 / 4,
};

#define STS_FULL	      BIT(0)
#define STS_READY	      BIT(2)
#define STS_MEMORY_ERROR      BIT(5)
#define CTL_CAPTURE	      BIT(0)
#define AXICTL_SCATTER_GATHER BIT(7)
#define FFCR_FORMAT	      BIT(0)
#define FFCR_FLUSH	      BIT(6)
#define FFCR_STOP_ON_FLUSH    BIT(12)
#define CLAIM_TAGS	      0xf

#define FRAME_SIZE 16
#define FRAME_AUX  15

/* A reader that starts in the middle of the buffer has to learn the ID within so many frames. */
#define ID_REPEAT_FRAMES 16
#define ID_PADDING	 0
#define ID_NONE		 0xff

static struct {
	MemoryRegion region;
	QemuMutex lock; /* over all that follows */
	uint32_t regs[ETR_SIZE / 4];
	uint8_t *buffer; /* in the host; NULL unless trace is being captured */
	uint64_t base, size, offset;
	uint8_t frame[FRAME_SIZE];
	unsigned int position;
	uint8_t id;
} etr;

static void advance(void)
{
	if (++etr.position < FRAME_AUX)
		return;
	memcpy(etr.buffer + etr.offset, etr.frame, FRAME_SIZE);
	memset(etr.frame, 0, FRAME_SIZE);
	etr.position = 0;
	etr.offset += FRAME_SIZE;
	if (etr.offset == etr.size) {
		etr.offset = 0;
		etr.regs[STS] |= STS_FULL;
	}
	if (etr.offset % (ID_REPEAT_FRAMES * FRAME_SIZE) == 0)
		etr.id = ID_NONE;
}

/* Bit 0 of an even byte tells an ID from data, so the data's own bit 0 goes in the last byte. */
static void put_data(uint8_t byte)
{
	if (etr.position % 2) {
		etr.frame[etr.position] = byte;
	} else {
		etr.frame[etr.position] = byte & ~1;
		etr.frame[FRAME_AUX] |= (byte & 1) << etr.position / 2;
	}
	advance();
}

/* An ID needs an even byte. It may swap places with the data before it, which its bit then says. */
static void put_id(uint8_t id)
{
	unsigned int pair = etr.position / 2;

	if (etr.position % 2) {
		etr.frame[etr.position] = etr.frame[2 * pair] | (etr.frame[FRAME_AUX] >> pair & 1);
		etr.frame[FRAME_AUX] |= BIT(pair);
	}
	etr.frame[2 * pair] = id << 1 | 1;
	etr.id = id;
	advance();
}

static void send_beat(struct hwtrace *t)
{
	uint8_t id = t->ete.regs[TRCTRACEIDR] & 0x7f;

	for (unsigned int i = 0; etr.buffer && i < t->beat.size; i++) {
		while (etr.id != id)
			put_id(id);
		put_data(t->beat.bytes[i]);
	}
	t->stats[etr.buffer ? STAT_BYTES : STAT_BYTES_DROPPED] += t->beat.size;
	t->beat.size = 0;
}

/* Takes one packet. True if the ETR is capturing. */
bool etr_write(struct hwtrace *t, const uint8_t *bytes, unsigned int size)
{
	QEMU_LOCK_GUARD(&etr.lock);
	for (unsigned int i = 0; i < size; i++) {
		t->beat.bytes[t->beat.size++] = bytes[i];
		if (t->beat.size == sizeof(t->beat.bytes))
			send_beat(t);
	}
	return etr.buffer;
}

void etr_flush_source(struct hwtrace *t)
{
	if (t->beat.size) {
		QEMU_LOCK_GUARD(&etr.lock);
		send_beat(t);
	}
}

static void finish_frame(void)
{
	if (etr.position)
		put_id(ID_PADDING);
	while (etr.position)
		put_data(0);
}

/* Where the buffer is in the host, or NULL if not all of it is RAM. */
static uint8_t *find_buffer(void)
{
	hwaddr offset, size = etr.size;
	MemoryRegion *region;

	RCU_READ_LOCK_GUARD();
	region = address_space_translate(&address_space_memory, etr.base, &offset, &size, true,
					 MEMTXATTRS_UNSPECIFIED);
	if (!memory_access_is_direct(region, true, MEMTXATTRS_UNSPECIFIED) || size < etr.size)
		return NULL;
	return qemu_map_ram_ptr(region->ram_block, offset);
}

static void start(struct hwtrace *t)
{
	etr.base = deposit64(etr.regs[DBALO], 32, 32, etr.regs[DBAHI]);
	etr.size = etr.regs[RSZ] * 4ULL;
	etr.offset = 0;
	etr.id = ID_NONE;
	if (etr.regs[MODE] || (etr.regs[AXICTL] & AXICTL_SCATTER_GATHER) ||
	    !(etr.regs[FFCR] & FFCR_FORMAT) || !etr.size || etr.size % FRAME_SIZE)
		violation(t, "unmodelled", "an ETR buffer other than a flat ring of whole frames");
	else
		etr.buffer = find_buffer();
	etr.regs[STS] = etr.buffer ? 0 : STS_MEMORY_ERROR;
}

static void stop(void)
{
	finish_frame();
	etr.buffer = NULL;
}

/* The read pointer is at the oldest frame. */
static uint64_t read_pointer(void)
{
	return etr.base + (etr.regs[STS] & STS_FULL ? etr.offset : 0);
}

static uint64_t etr_read_register(void *unused, hwaddr offset, unsigned int size)
{
	QEMU_LOCK_GUARD(&etr.lock);
	switch (offset / 4) {
	case STS:
		return etr.regs[STS] | (etr.buffer ? 0 : STS_READY);
	case RRP:
		return (uint32_t)read_pointer();
	case RRPHI:
		return read_pointer() >> 32;
	case RWP:
		return (uint32_t)(etr.base + etr.offset);
	case RWPHI:
		return (etr.base + etr.offset) >> 32;
	default:
		return etr.regs[offset / 4];
	}
}

static void etr_write_register(void *unused, hwaddr offset, uint64_t value, unsigned int size)
{
	unsigned int n = offset / 4;

	QEMU_LOCK_GUARD(&etr.lock);
	switch (n) {
	case CTL:
		if (!(value & CTL_CAPTURE))
			stop();
		else if (!etr.regs[CTL] && current_cpu)
			start(hwtrace_of(cpu_env(current_cpu)));
		etr.regs[CTL] = value & CTL_CAPTURE;
		break;
	case FFCR:
		/* A flush is over at once, so its bit never reads as set. */
		if ((value & FFCR_FLUSH) && (value & FFCR_STOP_ON_FLUSH))
			stop();
		else if (value & FFCR_FLUSH)
			finish_frame();
		etr.regs[FFCR] = value & ~FFCR_FLUSH;
		break;
	case CLAIMSET:
		etr.regs[CLAIMCLR] |= value & CLAIM_TAGS;
		break;
	case CLAIMCLR:
		etr.regs[CLAIMCLR] &= ~value;
		break;
	default:
		if (n != STS && n < CLAIMSET)
			etr.regs[n] = value;
	}
}

void etr_create(void)
{
	static const MemoryRegionOps ops = {
		.read = etr_read_register,
		.write = etr_write_register,
		.endianness = DEVICE_LITTLE_ENDIAN,
		.valid = { .min_access_size = 4, .max_access_size = 4 },
	};
	/* The peripheral ID of Arm's part 0x961, then the component ID of a CoreSight device. */
	static const uint32_t ids[] = { 0x61, 0xb9, 0x0b, 0x00, 0x0d, 0x90, 0x05, 0xb1 };

	qemu_mutex_init(&etr.lock);
	memcpy(&etr.regs[PIDR0], ids, sizeof(ids));
	etr.regs[CLAIMSET] = CLAIM_TAGS;
	/* It may write to Non-secure memory. */
	etr.regs[AUTHSTATUS] = 0x3;
	/* no scatter-gather, a 64-bit memory interface, built as an ETR */
	etr.regs[DEVID] = BIT(24) | 3 << 8 | 1 << 6;
	/* a sink that is a buffer */
	etr.regs[DEVTYPE] = 0x21;
	memory_region_init_io(&etr.region, NULL, &ops, NULL, "etr", ETR_SIZE);
	memory_region_add_subregion(get_system_memory(), ETR_BASE, &etr.region);
}
