// SPDX-License-Identifier: GPL-2.0
/*
 * The trace unit's registers. Everything here acts on the current CPU with interrupts off. Each
 * start programs all that it relies on, so nothing needs saving when the CPU loses power.
 */
#include <linux/delay.h>

#include <asm/barrier.h>

#include "compat.h"
#include "ete.h"

#define IDR0_BROADCAST	    BIT(5)
#define IDR0_CYCLE_COUNT    BIT(7)
#define IDR0_RETURN_STACK   BIT(9)
#define IDR0_Q_FILTER	    BIT(14)
#define IDR0_TIMESTAMP_SIZE GENMASK(28, 24)
#define IDR2_CID_SIZE	    GENMASK(9, 5)
#define IDR2_VMID_SIZE	    GENMASK(14, 10)
#define IDR3_MIN_THRESHOLD  GENMASK(11, 0)
#define IDR3_LEVELS	    GENMASK(22, 16)
#define IDR3_FIXED_SYNC	    BIT(25)
#define IDR3_STALL_CONTROL  BIT(26)
#define IDR4_ADDRESS_PAIRS  GENMASK(3, 0)
#define IDR4_PE_COMPARATORS GENMASK(15, 12)
#define IDR4_RESOURCE_PAIRS GENMASK(19, 16)
#define IDR5_COUNTERS	    GENMASK(30, 28)

#define DEVARCH_REVISION GENMASK(19, 16)
#define DEVARCH_ETE	 0x47705a13

#define CONFIGR_RES1	     BIT(0)
#define CONFIGR_BROADCAST    BIT(3)
#define CONFIGR_CYCLE_COUNT  BIT(4)
#define CONFIGR_CID	     BIT(6)
#define CONFIGR_VMID	     (BIT(7) | BIT(15)) /* taken from CONTEXTIDR_EL2 */
#define CONFIGR_TIMESTAMP    BIT(11)
#define CONFIGR_RETURN_STACK BIT(12)

#define PRGCTLR_ENABLE	  BIT(0)
#define STATR_IDLE	  BIT(0)
#define STATR_STABLE	  BIT(1)
#define RSR_TRACE_ACTIVE  BIT(12)
#define EVENT_ALWAYS	  1
#define CNTCTLR_RELOAD	  BIT(16)
#define RSCTLR_COUNTER0	  (BIT(17) | BIT(0))
#define VICTLR_STARTED	  BIT(9)
#define VICTLR_EXCLUDED	  GENMASK(22, 16)
#define VISSCTLR_START	  GENMASK(15, 0)
#define VISSCTLR_STOP	  GENMASK(31, 16)
#define ACATR_EXCLUDED	  GENMASK(14, 8)
#define CLAIM_DEBUGGER	  BIT(0)
#define CLAIM_SELF_HOSTED BIT(1)

/* Exception levels, in the order of TRCIDR3, TRCVICTLR and TRCACATR. */
#define LEVEL_EL0 BIT(4)
#define LEVEL_EL1 BIT(5)
#define LEVEL_EL2 BIT(6)

/* The first resource selector that can be programmed. */
#define TIMESTAMP_SELECTOR 2

/* The values of the timestamp term that ask for a timestamp every 2^(n - 1) cycles. */
#define FASTEST_RATE 2
#define SLOWEST_RATE 14

#define SYNC_PERIOD_LOG2     12
#define DEFAULT_CC_THRESHOLD 256
#define STATUS_TIMEOUT_US    1000

bool ete_hw_identify(struct ete_cpu *ete)
{
	if (!SYS_FIELD_GET(ID_AA64DFR0_EL1, TraceVer, read_sysreg(id_aa64dfr0_el1)))
		return false;
	ete->id[ETE_DEVARCH] = read_sysreg_s(SYS_TRCDEVARCH);
	if ((ete->id[ETE_DEVARCH] & ~DEVARCH_REVISION) != DEVARCH_ETE)
		return false;

	ete->id[ETE_IDR0] = read_sysreg_s(SYS_TRCIDR0);
	ete->id[ETE_IDR1] = read_sysreg_s(SYS_TRCIDR1);
	ete->id[ETE_IDR2] = read_sysreg_s(SYS_TRCIDR2);
	ete->id[ETE_IDR3] = read_sysreg_s(SYS_TRCIDR3);
	ete->id[ETE_IDR4] = read_sysreg_s(SYS_TRCIDR4);
	ete->id[ETE_IDR5] = read_sysreg_s(SYS_TRCIDR5);
	ete->id[ETE_IDR8] = read_sysreg_s(SYS_TRCIDR8);
	ete->id[ETE_AUTHSTATUS] = read_sysreg_s(SYS_TRCAUTHSTATUS);
	return true;
}

unsigned int ete_hw_comparators(const struct ete_cpu *ete)
{
	return min_t(unsigned int, 2 * FIELD_GET(IDR4_ADDRESS_PAIRS, ete->id[ETE_IDR4]),
		     ETE_MAX_COMPARATORS);
}

/* The terms of perf_event_attr::config that this unit can honour. */
u64 ete_hw_terms(const struct ete_cpu *ete)
{
	u32 idr0 = ete->id[ETE_IDR0], idr2 = ete->id[ETE_IDR2];
	bool has_vmid = (idr2 & IDR2_VMID_SIZE) && is_kernel_in_hyp_mode();

	return (idr0 & IDR0_BROADCAST ? ETE_CONFIG_BROADCAST : 0) |
	       (idr0 & IDR0_CYCLE_COUNT ? ETE_CONFIG_CYCACC : 0) |
	       (idr0 & IDR0_RETURN_STACK ? ETE_CONFIG_RETSTACK : 0) |
	       (idr0 & IDR0_TIMESTAMP_SIZE ? ETE_CONFIG_TIMESTAMP : 0) |
	       (idr2 & IDR2_CID_SIZE ? ETE_CONFIG_CONTEXTID1 : 0) |
	       (has_vmid ? ETE_CONFIG_CONTEXTID2 : 0);
}

/* perf derives the decoder's copy of this from the same terms, so nothing may be added. */
static u64 configr(u64 terms)
{
	return CONFIGR_RES1 | (terms & ETE_CONFIG_BROADCAST ? CONFIGR_BROADCAST : 0) |
	       (terms & ETE_CONFIG_CYCACC ? CONFIGR_CYCLE_COUNT : 0) |
	       (terms & ETE_CONFIG_CONTEXTID1 ? CONFIGR_CID : 0) |
	       (terms & ETE_CONFIG_CONTEXTID2 ? CONFIGR_VMID : 0) |
	       (terms & ETE_CONFIG_TIMESTAMP ? CONFIGR_TIMESTAMP : 0) |
	       (terms & ETE_CONFIG_RETSTACK ? CONFIGR_RETURN_STACK : 0);
}

static u64 ccctlr(const struct ete_cpu *ete, const struct perf_event_attr *attr)
{
	u64 threshold =
		FIELD_GET(ETE_CONFIG3_CC_THRESHOLD, compat_config3(attr)) ?: DEFAULT_CC_THRESHOLD;

	return max_t(u64, threshold, FIELD_GET(IDR3_MIN_THRESHOLD, ete->id[ETE_IDR3]));
}

/* perf core has checked that whoever leaves exclude_kernel clear may see the kernel. */
static u64 trfcr(const struct perf_event_attr *attr, u64 terms)
{
	return TRFCR_VIRTUAL_TIME | (attr->exclude_user ? 0 : TRFCR_USER) |
	       (attr->exclude_kernel ? 0 : TRFCR_KERNEL) |
	       (terms & ETE_CONFIG_CONTEXTID2 ? TRFCR_CONTEXTID2 : 0);
}

/* Every level but the two that are ours to trace: no guest kernel, hypervisor or firmware. */
static u64 excluded_levels(const struct ete_cpu *ete, const struct perf_event_attr *attr)
{
	u64 levels = FIELD_GET(IDR3_LEVELS, ete->id[ETE_IDR3]);

	if (!attr->exclude_user)
		levels &= ~LEVEL_EL0;
	if (!attr->exclude_kernel)
		levels &= ~(is_kernel_in_hyp_mode() ? LEVEL_EL2 : LEVEL_EL1);
	return levels;
}

static u64 victlr(const struct ete_event *event, u64 excluded)
{
	const struct ete_comparators *comparators = &event->comparators;
	/* To the hardware no range means every address, but here no range is mapped yet. */
	bool silent = comparators->has_range && !comparators->ranges;
	bool started = !comparators->has_start;

	if (comparators->blind)
		started = true;
	else if (ete_has_section(comparators) && event->flow->section != ETE_SECTION_UNKNOWN)
		started = event->flow->section == ETE_SECTION_INSIDE;
	return (silent ? 0 : EVENT_ALWAYS) | (started ? VICTLR_STARTED : 0) |
	       FIELD_PREP(VICTLR_EXCLUDED, excluded);
}

/* A register's number is part of the instruction. */
#define COMPARATOR_CASE(n)                                  \
	case n:                                             \
		write_sysreg_s(address, SYS_TRCACVR(n));    \
		write_sysreg_s(attribute, SYS_TRCACATR(n)); \
		break

static void write_comparator(unsigned int n, u64 address, u64 attribute)
{
	switch (n) {
		COMPARATOR_CASE(0);
		COMPARATOR_CASE(1);
		COMPARATOR_CASE(2);
		COMPARATOR_CASE(3);
		COMPARATOR_CASE(4);
		COMPARATOR_CASE(5);
		COMPARATOR_CASE(6);
		COMPARATOR_CASE(7);
		COMPARATOR_CASE(8);
		COMPARATOR_CASE(9);
		COMPARATOR_CASE(10);
		COMPARATOR_CASE(11);
		COMPARATOR_CASE(12);
		COMPARATOR_CASE(13);
		COMPARATOR_CASE(14);
		COMPARATOR_CASE(15);
	}
}

static void program_comparators(const struct ete_comparators *comparators, u64 excluded)
{
	for (unsigned int i = 0; i < comparators->used; i++)
		write_comparator(i, comparators->address[i], FIELD_PREP(ACATR_EXCLUDED, excluded));
	write_sysreg_s(comparators->ranges, SYS_TRCVIIECTLR);
	write_sysreg_s(FIELD_PREP(VISSCTLR_START, comparators->starts) |
			       FIELD_PREP(VISSCTLR_STOP, comparators->stops),
		       SYS_TRCVISSCTLR);
}

/* These start out unknown. One that the ID registers do not announce is UNDEFINED. */
static void program_unused_features(const struct ete_cpu *ete)
{
	write_sysreg_s(0, SYS_TRCAUXCTLR);
	write_sysreg_s(0, SYS_TRCEVENTCTL1R);
	if (ete->id[ETE_IDR4] & IDR4_RESOURCE_PAIRS)
		write_sysreg_s(0, SYS_TRCEVENTCTL0R);
	if (ete->id[ETE_IDR4] & IDR4_PE_COMPARATORS)
		write_sysreg_s(0, SYS_TRCVIPCSSCTLR);
	if (ete->id[ETE_IDR3] & IDR3_STALL_CONTROL)
		write_sysreg_s(0, SYS_TRCSTALLCTLR);
	if (ete->id[ETE_IDR0] & IDR0_Q_FILTER)
		write_sysreg_s(0, SYS_TRCQCTLR);
}

/*
 * Syncs and exceptions have timestamps anyway, and a counter adds more. The in-tree driver takes 1
 * for the highest rate, but perf asks for 1 by itself, and that rate multiplies the trace.
 */
static void program_timestamps(const struct ete_cpu *ete, unsigned int rate)
{
	bool has_counter =
		(ete->id[ETE_IDR5] & IDR5_COUNTERS) && (ete->id[ETE_IDR4] & IDR4_RESOURCE_PAIRS);

	if (!has_counter || rate < FASTEST_RATE || rate > SLOWEST_RATE) {
		write_sysreg_s(0, SYS_TRCTSCTLR);
		return;
	}
	write_sysreg_s(BIT(rate - 1), SYS_TRCCNTRLDVR(0));
	write_sysreg_s(BIT(rate - 1), SYS_TRCCNTVR(0));
	write_sysreg_s(CNTCTLR_RELOAD | EVENT_ALWAYS, SYS_TRCCNTCTLR(0));
	write_sysreg_s(RSCTLR_COUNTER0, SYS_TRCRSCTLR(TIMESTAMP_SELECTOR));
	write_sysreg_s(TIMESTAMP_SELECTOR, SYS_TRCTSCTLR);
}

static void program(const struct ete_cpu *ete, struct perf_event *event, u64 terms)
{
	const struct ete_event *ete_event = event->pmu_private;
	u64 excluded = excluded_levels(ete, &event->attr);

	program_unused_features(ete);
	write_sysreg_s(configr(terms), SYS_TRCCONFIGR);
	write_sysreg_s(ete_trace_id(smp_processor_id()), SYS_TRCTRACEIDR);
	write_sysreg_s(RSR_TRACE_ACTIVE, SYS_TRCRSR);
	write_sysreg_s(victlr(ete_event, excluded), SYS_TRCVICTLR);
	if (!(ete->id[ETE_IDR3] & IDR3_FIXED_SYNC))
		write_sysreg_s(SYNC_PERIOD_LOG2, SYS_TRCSYNCPR);
	if (ete->id[ETE_IDR0] & IDR0_TIMESTAMP_SIZE)
		program_timestamps(ete, ete_timestamp_rate(event->attr.config));
	if (terms & ETE_CONFIG_CYCACC)
		write_sysreg_s(ccctlr(ete, &event->attr), SYS_TRCCCCTLR);
	if (!ete_hw_comparators(ete))
		return;
	program_comparators(&ete_event->comparators, excluded);
	/* Excluding no range broadcasts everywhere. */
	if (terms & ETE_CONFIG_BROADCAST)
		write_sysreg_s(0, SYS_TRCBBCTLR);
}

static bool wait_for_status(u64 mask, u64 value)
{
	for (int us = 0; us < STATUS_TIMEOUT_US; us++) {
		if ((read_sysreg_s(SYS_TRCSTATR) & mask) == value)
			return true;
		udelay(1);
		/* A read of a system register need not see a change until the next ISB. */
		isb();
	}
	return false;
}

static bool disable(void)
{
	write_sysreg_s(0, SYS_TRCPRGCTLR);
	isb();
	return wait_for_status(STATR_IDLE | STATR_STABLE, STATR_IDLE | STATR_STABLE);
}

static void release_claim(void)
{
	write_sysreg_s(CLAIM_SELF_HOSTED, SYS_TRCCLAIMCLR);
}

/* The protocol shared with external debuggers: set our tag, and back off if theirs is set. */
static bool claim(void)
{
	write_sysreg_s(CLAIM_SELF_HOSTED, SYS_TRCCLAIMSET);
	isb();
	if (!(read_sysreg_s(SYS_TRCCLAIMCLR) & CLAIM_DEBUGGER))
		return true;
	release_claim();
	return false;
}

static void set_trace_filter(u64 value)
{
	write_sysreg_s(value, SYS_TRFCR_EL1);
	isb();
	/* A guest is never traced: its code is not in the host's files, nor the host's to see. */
	compat_kvm_set_guest_filter(TRFCR_VIRTUAL_TIME);
}

/* Ends trace on a packet boundary, with all of it handed to the TRBE. */
static void prohibit_and_flush(void)
{
	/* The flush may bring out a last timestamp, and a last context. */
	set_trace_filter(read_sysreg_s(SYS_TRFCR_EL1) & ~(TRFCR_USER | TRFCR_KERNEL));
	/* Instructions that ran while trace was allowed must complete, to be traced at all. */
	dsb(sy);
	isb();
	/* This flushes only in a prohibited region, and only while the unit is enabled. */
	trbe_tsb();
}

/* Does what CONFIG_PID_IN_CONTEXTIDR would. With VHE this name reaches CONTEXTIDR_EL2. */
void ete_hw_set_thread(pid_t id)
{
	if (compat_kernel_writes_context_id())
		return;
	write_sysreg(id, contextidr_el1);
	isb();
}

int ete_hw_start(struct perf_event *event)
{
	const struct ete_cpu *ete = this_cpu_ptr(&ete_cpus);
	const struct ete_event *ete_event = event->pmu_private;
	u64 terms = ete_event->config & ete_hw_terms(ete);

	/* A CPU that came online after the event was opened may lack what the others have. */
	if (!ete->ready || ete_needed_terms(ete_event->config) & ~terms ||
	    ete_event->comparators.used > ete_hw_comparators(ete))
		return -ENODEV;
	if (!claim())
		return -EBUSY;
	/* Firmware or an earlier kernel may have left it running. */
	if (!(read_sysreg_s(SYS_TRCSTATR) & STATR_IDLE) && !disable())
		goto release;

	program(ete, event, terms);
	set_trace_filter(trfcr(&event->attr, terms));
	write_sysreg_s(PRGCTLR_ENABLE, SYS_TRCPRGCTLR);
	isb();
	if (wait_for_status(STATR_IDLE, 0)) {
		/* Instructions are sure to be traced only after this. */
		isb();
		return 0;
	}

	prohibit_and_flush();
	disable();
release:
	release_claim();
	return -ETIMEDOUT;
}

void ete_hw_stop(struct perf_event *event)
{
	struct ete_event *ete_event = event->pmu_private;

	prohibit_and_flush();
	if (WARN_ONCE(!disable(), "the trace unit does not become idle\n"))
		goto release;
	if (ete_has_section(&ete_event->comparators))
		ete_event->flow->section = read_sysreg_s(SYS_TRCVICTLR) & VICTLR_STARTED ?
						   ETE_SECTION_INSIDE :
						   ETE_SECTION_OUTSIDE;
release:
	release_claim();
}
