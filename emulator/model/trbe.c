// SPDX-License-Identifier: GPL-2.0
/* The TRBE at work: writing through the page tables, its management events, and its interrupt. */
#include "qemu/osdep.h"
#include "qemu/main-loop.h"
#include "qemu/rcu.h"
#include "exec/address-spaces.h"
#include "exec/memory.h"
#include "hw/irq.h"
#include "hwtrace.h"
#include "trbe.h"

/* The errata scribble a header that no ETE packet has, as far as they are allowed to. */
#define STRAY_BYTE	   0x07
#define OVERWRITE_BYTES	   256
#define OUT_OF_RANGE_BYTES 64

unsigned int trbe_owner(struct hwtrace *t)
{
	return arm_is_el2_enabled(t->env) && !(E2TB(t->env->cp15.mdcr_el2) & E2TB_EL1_OWNS) ? 2 : 1;
}

void trbe_update_line(struct hwtrace *t)
{
	struct trbe *b = &t->trbe;
	bool line = b->spurious || ((b->sr & SR_IRQ) && !b->irq_countdown);

	if (line == b->line)
		return;
	b->line = line;
	if (line) {
		t->stats[STAT_INTERRUPTS]++;
		log_marker(t, LOG_INTERRUPT, 0);
	}
	BQL_LOCK_GUARD();
	qemu_set_irq(b->irq, line);
}

/* Ends the delay of a pending interrupt. */
void trbe_deliver(struct hwtrace *t)
{
	if (t->trbe.irq_countdown) {
		t->trbe.irq_countdown = 0;
		trbe_update_line(t);
	}
}

/*
 * The delay counts from the last branch that reached the buffer, so that it is also the number of
 * branches that a stop loses.
 */
static void interrupt(struct hwtrace *t)
{
	struct trbe *b = &t->trbe;
	int64_t in_flight = t->stats[STAT_BRANCHES] - t->encoder.settled;

	if (b->sr & SR_IRQ)
		return;
	b->sr |= SR_IRQ;
	b->irq_countdown = MAX(hwtrace_options.irq_delay - in_flight, 0);
	trbe_update_line(t);
}

static void stop(struct hwtrace *t, uint64_t syndrome)
{
	t->trbe.sr = (t->trbe.sr & ~SR_SYNDROME_MASK) | SR_STOPPED | syndrome;
	t->trbe.stopping = false;
	interrupt(t);
}

static void fail(struct hwtrace *t, uint64_t syndrome)
{
	t->stats[syndrome == SR_EXTERNAL_ABORT ? STAT_ABORTS : STAT_FAULTS]++;
	stop(t, syndrome);
	log_marker(t, LOG_FAULT, t->trbe.sr);
}

static ARMMMUIdx owning_regime(struct hwtrace *t)
{
	if (trbe_owner(t) == 1)
		return ARMMMUIdx_E10_1;
	return arm_hcr_el2_eff(t->env) & HCR_E2H ? ARMMMUIdx_E20_2 : ARMMMUIdx_E2;
}

/* Where the page at @address is in the host; or NULL, and why in @syndrome. */
static uint8_t *translate(struct hwtrace *t, uint64_t address, uint64_t *syndrome)
{
	GetPhysAddrResult result = { .f.phys_addr = ROUND_DOWN(address, TRBE_PAGE_SIZE) };
	hwaddr offset, size = TRBE_PAGE_SIZE;
	ARMMMUFaultInfo fault = {};
	MemoryRegion *region;

	RCU_READ_LOCK_GUARD();
	if (!(t->trbe.limitr & LIMITR_PHYSICAL) &&
	    get_phys_addr(t->env, result.f.phys_addr, MMU_DATA_STORE, MO_8, owning_regime(t),
			  &result, &fault)) {
		*syndrome =
			(fault.stage2 ? SR_STAGE2_ABORT : SR_STAGE1_ABORT) | arm_fi_to_lfsc(&fault);
		return NULL;
	}
	region = address_space_translate(&address_space_memory, result.f.phys_addr, &offset, &size,
					 true, result.f.attrs);
	if (!memory_access_is_direct(region, true, result.f.attrs) || size < TRBE_PAGE_SIZE) {
		*syndrome = SR_EXTERNAL_ABORT;
		return NULL;
	}
	return qemu_map_ram_ptr(region->ram_block, offset);
}

static bool scribble(struct hwtrace *t, uint64_t page_address, size_t size)
{
	uint64_t syndrome;
	uint8_t *page = translate(t, page_address, &syndrome);

	if (page)
		memset(page, STRAY_BYTE, size);
	return page;
}

static void wrap(struct hwtrace *t)
{
	struct trbe *b = &t->trbe;

	if ((t->errata & ERRATUM_OUT_OF_RANGE) && !scribble(t, b->ptr, OUT_OF_RANGE_BYTES))
		violation(t, "erratum-2253138", "no writable page follows the limit");
	b->ptr = b->baser;
	b->sr |= SR_WRAP;
	t->stats[STAT_WRAPS]++;
	log_marker(t, LOG_WRAP, 0);

	if (LIMITR_FILL_MODE(b->limitr) == MODE_INTERRUPT)
		interrupt(t);
	if (LIMITR_FILL_MODE(b->limitr) != MODE_STOP)
		return;
	stop(t, SR_FILLED);
	if ((t->errata & ERRATUM_OVERWRITE) && scribble(t, b->ptr, OVERWRITE_BYTES))
		b->ptr += OVERWRITE_BYTES;
}

bool trbe_is_circular(struct hwtrace *t)
{
	return t->trbe.enabled && LIMITR_FILL_MODE(t->trbe.limitr) == MODE_CONTINUE;
}

static void trigger(struct hwtrace *t)
{
	struct trbe *b = &t->trbe;

	if (LIMITR_TRIGGER_MODE(b->limitr) == MODE_CONTINUE)
		return;
	t->stats[STAT_TRIGGERS]++;
	log_marker(t, LOG_TRIGGER, 0);
	if (LIMITR_TRIGGER_MODE(b->limitr) == MODE_INTERRUPT) {
		interrupt(t);
	} else if (!(b->sr & SR_STOPPED)) {
		/* The ETE is flushed before the stop, and what it held is written too. */
		b->stopping = true;
		b->overshoot_left = hwtrace_options.trigger_overshoot;
	}
}

static bool write_byte(struct hwtrace *t, uint8_t byte)
{
	struct trbe *b = &t->trbe;
	uint64_t syndrome;

	if (b->sr & SR_STOPPED)
		return false;
	if (unlikely(!b->page)) {
		b->page = translate(t, b->ptr, &syndrome);
		if (!b->page) {
			fail(t, syndrome);
			return false;
		}
	}
	b->page[b->ptr++ % TRBE_PAGE_SIZE] = byte;
	if (unlikely(b->ptr % TRBE_PAGE_SIZE == 0)) {
		b->page = NULL;
		if (b->ptr == LIMITR_LIMIT(b->limitr))
			wrap(t);
	}
	if (b->overshoot_left)
		b->overshoot_left--;
	if ((b->sr & SR_TRIGGERED) && b->trg) {
		if (!--b->trg)
			trigger(t);
	}
	return true;
}

static bool is_due(uint32_t *since, uint32_t every, unsigned int bytes)
{
	*since = every ? *since + bytes : 0;
	if (!every || *since < every)
		return false;
	*since = 0;
	return true;
}

static void inject(struct hwtrace *t, unsigned int bytes)
{
	struct trbe *b = &t->trbe;

	if (is_due(&b->since_fault, hwtrace_options.fault_every, bytes)) {
		fail(t, SR_STAGE1_ABORT | SR_LEVEL3_MISSING);
	} else if (is_due(&b->since_abort, hwtrace_options.abort_every, bytes)) {
		fail(t, SR_EXTERNAL_ABORT);
	} else if (is_due(&b->since_spurious, hwtrace_options.spurious_every, bytes)) {
		t->stats[STAT_SPURIOUS]++;
		b->spurious = true;
		trbe_update_line(t);
	}
}

static bool injecting(void)
{
	return hwtrace_options.fault_every | hwtrace_options.abort_every |
	       hwtrace_options.spurious_every;
}

static bool __attribute__((noinline)) write_with_care(struct hwtrace *t, const uint8_t *bytes,
						      unsigned int size)
{
	struct trbe *b = &t->trbe;
	unsigned int written = 0;

	/* A disabled TRBE leaves the trace to the bus. */
	if (!b->enabled && hwtrace_machine.etr)
		return etr_write(t, bytes, size);
	while (b->enabled && written < size && write_byte(t, bytes[written]))
		written++;
	t->stats[STAT_BYTES] += written;
	t->stats[STAT_BYTES_DROPPED] += size - written;
	if (!written || (b->sr & SR_STOPPED))
		return written == size;

	if (unlikely(b->stopping)) {
		if (!b->overshoot_left)
			stop(t, SR_TRIGGER_STOP);
	} else if (injecting()) {
		inject(t, size);
	}
	return true;
}

/* Takes one packet. True if all of it reached the buffer. */
bool trbe_write(struct hwtrace *t, const uint8_t *bytes, unsigned int size)
{
	struct trbe *b = &t->trbe;
	unsigned int offset = b->ptr % TRBE_PAGE_SIZE;
	bool counting = (b->sr & SR_TRIGGERED) && b->trg;

	/* Nothing can happen in the middle of a page, away from the trigger. */
	if (unlikely(!b->page || offset + size >= TRBE_PAGE_SIZE || (b->sr & SR_STOPPED) ||
		     b->stopping || (counting && b->trg <= size) || injecting()))
		return write_with_care(t, bytes, size);
	b->page[offset] = bytes[0];
	if (size > 1)
		memcpy(b->page + offset, bytes, size);
	b->ptr += size;
	b->trg -= counting ? size : 0;
	t->stats[STAT_BYTES] += size;
	return true;
}

/* Nothing more is on its way, so all that was waiting for that happens now. */
void trbe_flushed(struct hwtrace *t)
{
	if (t->trbe.stopping)
		stop(t, SR_TRIGGER_STOP);
	trbe_deliver(t);
}
