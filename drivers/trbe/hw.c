// SPDX-License-Identifier: GPL-2.0
/*
 * The TRBE's registers and the order in which they are touched. Everything here acts on the
 * current CPU with interrupts off and, but for identification, with trace prohibited.
 */
#include <linux/bitfield.h>
#include <linux/export.h>
#include <linux/mm_types.h>

#include <asm/barrier.h>
#include <asm/cpufeature.h>
#include <asm/cputype.h>

#include "compat.h"
#include "internal.h"

#define EC_BUFFER_EVENT 0x00
#define EC_STAGE1_ABORT 0x24
#define EC_STAGE2_ABORT 0x25

#define FILL_MODE	  SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, FM, FILL)
#define CIRCULAR_MODE	  SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, FM, CBUF)
#define TRIGGER_INTERRUPT SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, TM, IRQ)
#define TRIGGER_IGNORED	  SYS_FIELD_PREP_ENUM(TRBLIMITR_EL1, TM, IGNR)

/* Takes the trace that any CPU has to discard: a page, and a guard. Never read. */
static u8 bit_bucket[2 * PAGE_SIZE] __aligned(PAGE_SIZE);

static bool has_erratum(enum trbe_erratum erratum)
{
	return trbe_has(this_cpu_ptr(&trbe_cpus), erratum);
}

static enum trbe_status identify(struct trbe_cpu *trbe)
{
	u64 idr;

	/* This comes first: whatever else stands in the way, it must not be remedied. */
	if (trbe_has(trbe, TRBE_UNUSABLE))
		return TRBE_BROKEN;
	if (!SYS_FIELD_GET(ID_AA64DFR0_EL1, TraceBuffer, trbe->dfr0))
		return TRBE_NO_TRBE;
	if (!SYS_FIELD_GET(ID_AA64DFR0_EL1, TraceVer, trbe->dfr0) ||
	    !SYS_FIELD_GET(ID_AA64DFR0_EL1, TraceFilt, trbe->dfr0))
		return TRBE_NO_ETE;

	idr = read_sysreg_s(SYS_TRBIDR_EL1);
	if (idr & TRBIDR_EL1_P)
		return TRBE_OWNED;
	/* The TRBE writes through the kernel's page tables, also while user code runs. */
	if (arm64_kernel_unmapped_at_el0())
		return TRBE_KPTI;
	if (!trbe->irq)
		return TRBE_NO_NODE;

	trbe->geometry = (struct trbe_geometry){
		.page = PAGE_SIZE,
		.align = 1U << SYS_FIELD_GET(TRBIDR_EL1, Align, idr),
		.guard = trbe_has(trbe, TRBE_WRITES_PAST_LIMIT) ? PAGE_SIZE : 0,
	};
	return trbe->geometry.align > TRBE_MAX_ALIGN ? TRBE_BAD_ALIGNMENT : TRBE_OK;
}

void trbe_hw_identify(struct trbe_cpu *trbe)
{
	trbe->midr = read_cpuid_id();
	trbe->dfr0 = read_sysreg(id_aa64dfr0_el1);
	trbe->errata = trbe_find_errata(trbe->midr);
	WRITE_ONCE(trbe->status, identify(trbe));
}

/**
 * trbe_tsb() - TSB CSYNC, as often as this CPU needs
 *
 * The kernel's tsb_csync() repeats it only in some configurations.
 */
void trbe_tsb(void)
{
	if (has_erratum(TRBE_TSB_MAY_FAIL))
		asm volatile("hint #18\n\thint #18" : : : "memory");
	else
		asm volatile("hint #18" : : : "memory");
}
EXPORT_SYMBOL_GPL(trbe_tsb);

/* Completes the writes of all trace that has reached the TRBE, for a reader on any CPU. */
static void drain(void)
{
	trbe_tsb();
	dsb(ish);
}

static void enable(u8 *base, u8 *start, u8 *limit, u32 trigger, u64 fill_mode)
{
	u64 trigger_mode = trigger ? TRIGGER_INTERRUPT : TRIGGER_IGNORED;

	write_sysreg_s(base, SYS_TRBBASER_EL1);
	write_sysreg_s(start, SYS_TRBPTR_EL1);
	/* With TRG already set, the counter runs from the first byte. */
	write_sysreg_s(trigger, SYS_TRBTRG_EL1);
	write_sysreg_s(trigger ? TRBSR_EL1_TRG : 0, SYS_TRBSR_EL1);
	/* Once E is set, writes to those registers may be ignored. */
	isb();

	write_sysreg_s((u64)limit | fill_mode | trigger_mode | TRBLIMITR_EL1_E, SYS_TRBLIMITR_EL1);
	compat_kvm_set_trbe(true);
	/* The source must not start before this has taken effect. */
	isb();
}

static void disable(void)
{
	/* What the TRBE still holds when E is cleared is dropped. */
	drain();
	write_sysreg_s(read_sysreg_s(SYS_TRBLIMITR_EL1) & ~TRBLIMITR_EL1_E, SYS_TRBLIMITR_EL1);
	compat_kvm_set_trbe(false);
	isb(); /* The pointer and the syndrome are final only now. */
}

static void clear_syndrome(void)
{
	write_sysreg_s(0, SYS_TRBSR_EL1);
	/* The interrupt is a level, and must fall before the handler returns. */
	isb();
}

/* Quiets a TRBE in any state: all but E is unknown after a reset, and kexec leaves even that. */
void trbe_hw_reset(void)
{
	write_sysreg_s(0, SYS_TRFCR_EL1);
	isb();
	disable();
	clear_syndrome();
}

/* Whether all that trbe_hw_reset() would clear is clear. */
bool trbe_hw_is_quiet(void)
{
	return !read_sysreg_s(SYS_TRBSR_EL1) &&
	       !(read_sysreg_s(SYS_TRBLIMITR_EL1) & TRBLIMITR_EL1_E) &&
	       !(read_sysreg_s(SYS_TRFCR_EL1) & (TRFCR_USER | TRFCR_KERNEL));
}

void trbe_hw_start(const struct trbe_ring *ring, const struct trbe_window *window)
{
	u8 *start = trbe_ring_address(ring, window->start);

	enable(trbe_ring_base(ring), start, start + (window->limit - window->start),
	       window->trigger, FILL_MODE);
}

/* A disabled TRBE would let trace through to whatever else listens. trbe_hw_reset() ends this. */
void trbe_hw_start_discarding(void)
{
	enable(bit_bucket, bit_bucket, bit_bucket + PAGE_SIZE, 0, CIRCULAR_MODE);
}

/* Whether the window was filled, and nothing else went wrong. */
bool trbe_hw_wrapped(u64 syndrome)
{
	return (syndrome & (TRBSR_EL1_EC | TRBSR_EL1_EA | TRBSR_EL1_WRAP)) == TRBSR_EL1_WRAP;
}

static enum trbe_cause find_cause(u64 syndrome, const struct trbe_window *window)
{
	if (trbe_hw_wrapped(syndrome))
		return TRBE_BY_WRAP;
	/* Nothing but a wrap should stop collection. */
	if (syndrome & (TRBSR_EL1_EC | TRBSR_EL1_EA | TRBSR_EL1_S))
		return TRBE_BY_FAULT;
	if (!(syndrome & TRBSR_EL1_IRQ))
		return TRBE_BY_REQUEST;
	if (window->trigger && !read_sysreg_s(SYS_TRBTRG_EL1))
		return TRBE_BY_WATERMARK;
	return TRBE_BY_SPURIOUS_IRQ;
}

/*
 * An MMU fault is precise: the pointer rests on the byte that could not be written. An external
 * abort may come long after the write that failed, which then is any of them.
 */
static bool all_writes_landed(u64 syndrome)
{
	u64 class = SYS_FIELD_GET(TRBSR_EL1, EC, syndrome);

	return !(syndrome & TRBSR_EL1_EA) &&
	       (class == EC_BUFFER_EVENT || class == EC_STAGE1_ABORT || class == EC_STAGE2_ABORT);
}

void trbe_hw_stop(const struct trbe_ring *ring, const struct trbe_window *window,
		  struct trbe_result *result)
{
	u64 start = (u64)trbe_ring_address(ring, window->start);
	u64 room = window->limit - window->start;

	/* The drain itself can fill the window, so nothing read before this is final. */
	disable();
	result->syndrome = read_sysreg_s(SYS_TRBSR_EL1);
	result->cause = find_cause(result->syndrome, window);

	/* After a wrap the pointer is back at the base or, with errata, somewhere near it. */
	if (result->syndrome & TRBSR_EL1_WRAP)
		result->size = room;
	else
		result->size = read_sysreg_s(SYS_TRBPTR_EL1) - start;

	result->spoiled = result->size > room || !all_writes_landed(result->syndrome);
	if (result->spoiled) {
		result->cause = TRBE_BY_FAULT;
		result->size = 0;
	}
	clear_syndrome();
}
