// SPDX-License-Identifier: GPL-2.0
/* The ETE as software sees it: its registers, and the rules for programming them. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "hwtrace.h"
#include "ete.h"

#define STATR_IDLE	BIT(0)
#define STATR_PMSTABLE	BIT(1)
#define OSLSR_LOCKED	BIT(1)
#define OSLSR_PE_MODEL	BIT(4)
#define CPACR_TTA	BIT(28)
#define CLAIM_TAGS	0xf
#define MIN_THRESHOLD	4
#define RESOURCE_PAIRS	8
#define EVENT_TRUE	1
#define GROUP_COUNTERS	2
#define CNTCTLR_RELOADS BIT(16)

/* After a disable TRCSTATR reads as busy, then as stable, and only then as idle. */
#define POLLS_TO_IDLE 3

static const struct ete_variant variants[] = {
	{ .name = "full",
	  .address_pairs = 4,
	  .counters = 2,
	  .single_shots = 1,
	  .return_stack = true,
	  .wait_is_p0 = true },
	{ .name = "lean", .address_pairs = 1, .counters = 1 },
	{ .name = "marks",
	  .revision = 1,
	  .address_pairs = 8,
	  .counters = 4,
	  .single_shots = 1,
	  .return_stack = true,
	  .timestamp_markers = true,
	  .stall_control = true,
	  .wait_is_p0 = true },
};

static void set_id_registers(struct hwtrace *t)
{
	const struct ete_variant *v = t->ete.variant;
	uint64_t *regs = t->ete.regs;
	unsigned int levels = arm_feature(t->env, ARM_FEATURE_EL2) ? 7 : 3;

	/* 64-bit timestamps, three events, cycle counts, branch broadcast */
	regs[TRCIDR0] = 0x080008a1 | v->return_stack << 9 | v->timestamp_markers << 23 |
			!t->speculation.commits_in_cycles << 29;
	regs[TRCIDR1] = 0x4100fff0;
	/* 64-bit addresses, 32-bit context IDs and VMIDs, a 12-bit cycle counter */
	regs[TRCIDR2] = 0x40001088 | (uint32_t)v->wait_is_p0 << 31;
	regs[TRCIDR3] = BIT(24) | levels << 20 | MIN_THRESHOLD | (v->stall_control ? 3 << 26 : 0);
	/* one comparator each for the context ID and the VMID */
	regs[TRCIDR4] =
		0x11000000 | v->single_shots << 20 | (RESOURCE_PAIRS - 1) << 16 | v->address_pairs;
	/* four sequencer states, 7-bit trace IDs, four input selectors */
	regs[TRCIDR5] = 0x080709ff | v->counters << 28;
	regs[TRCIDR8] = t->speculation.max_depth;
	regs[TRCAUTHSTATUS] = 0x88;
	regs[TRCDEVARCH] = 0x47705a13 | v->revision << 16;
}

static bool within(unsigned int n, unsigned int first, unsigned int count)
{
	return n - first < count;
}

static bool is_read_only(unsigned int n)
{
	return n == TRCSTATR || within(n, TRCIDR8, 6) || within(n, TRCIDR0, 8) || n == TRCOSLSR ||
	       n == TRCAUTHSTATUS || n == TRCDEVARCH || n == TRCDEVID;
}

static bool is_announced(const struct ete_variant *v, unsigned int n)
{
	switch (n) {
	case TRCPRGCTLR:
	case TRCCONFIGR:
	case TRCAUXCTLR:
	case TRCEVENTCTL0R ... TRCRSR:
	case TRCTSCTLR ... TRCTRACEIDR:
	case TRCVICTLR ... TRCVISSCTLR:
	case TRCSEQEVR ... TRCSEQEVR + 2:
	case TRCSEQRSTEVR ... TRCEXTINSELR + 3:
	case TRCIMSPEC0:
	case TRCRSCTLR + 2 ... TRCRSCTLR + 2 * RESOURCE_PAIRS - 1:
	case TRCCIDCVR:
	case TRCVMIDCVR:
	case TRCCIDCCTLR0:
	case TRCVMIDCCTLR0:
	case TRCCLAIMSET:
	case TRCCLAIMCLR:
		return true;
	case TRCSTALLCTLR:
		return v->stall_control;
	case TRCSSCCR:
	case TRCSSCSR:
		return v->single_shots;
	case TRCCNTRLDVR ... TRCCNTVR + 3:
		return n % 4 < v->counters;
	case TRCACVR ... TRCACATR + 31:
		return n % 2 == 0 && n % 32 < 4 * v->address_pairs;
	default:
		return is_read_only(n);
	}
}

static unsigned int index_of(const ARMCPRegInfo *reg)
{
	return reg->crn << 7 | reg->opc2 << 4 | reg->crm;
}

static bool check_announced(struct hwtrace *t, unsigned int n)
{
	if (t->ete.variant && is_announced(t->ete.variant, n))
		return true;
	violation(t, "unannounced", "the ID registers announce no ETE register 0x%03x", n * 4);
	return false;
}

static bool os_locked(struct hwtrace *t)
{
	return t->env->cp15.oslsr_el1 & OSLSR_LOCKED;
}

static uint64_t read_status(struct hwtrace *t)
{
	struct ete *e = &t->ete;

	if (e->enable_unsynchronized)
		violation(t, "ete-status-early", "TRCSTATR read with no ISB after TRCPRGCTLR");
	if (e->running)
		return 0;
	if (e->polls_to_idle)
		e->polls_to_idle--;
	return (e->polls_to_idle <= 1 ? STATR_PMSTABLE : 0) | (e->polls_to_idle ? 0 : STATR_IDLE);
}

/* The registers that the unit itself changes. */
static bool is_dynamic(unsigned int n)
{
	return n == TRCVICTLR || n == TRCSEQSTR || n == TRCSSCSR || within(n, TRCCNTVR, 4);
}

static uint64_t ete_read(CPUARMState *env, const ARMCPRegInfo *reg)
{
	struct hwtrace *t = hwtrace_of(env);
	struct ete *e = &t->ete;
	unsigned int n = index_of(reg);

	if (!check_announced(t, n))
		return 0;
	if (is_dynamic(n) && (e->running || e->polls_to_idle > 1))
		violation(t, "ete-not-stable", "register 0x%03x read before PMSTABLE", n * 4);
	switch (n) {
	case TRCSTATR:
		return read_status(t);
	case TRCOSLSR:
		return OSLSR_PE_MODEL | (os_locked(t) ? OSLSR_LOCKED : 0);
	case TRCCLAIMSET:
		return CLAIM_TAGS;
	default:
		return e->regs[n];
	}
}

static void require(struct hwtrace *t, unsigned int n)
{
	if (!t->ete.written[n])
		violation(t, "ete-unprogrammed", "register 0x%03x is unknown since reset", n * 4);
}

static void check_comparators(struct hwtrace *t)
{
	const uint64_t *regs = t->ete.regs;
	uint32_t pairs = (regs[TRCVIIECTLR] | regs[TRCVIIECTLR] >> 16) & 0xff;
	uint32_t singles = (regs[TRCVISSCTLR] | regs[TRCVISSCTLR] >> 16) & 0xffff;

	if (regs[TRCCONFIGR] & CONFIGR_BROADCAST)
		pairs |= regs[TRCBBCTLR] & 0xff;
	for (unsigned int i = 0; i < 16; i++) {
		if (!(singles & BIT(i)) && !(pairs & BIT(i / 2)))
			continue;
		if (!check_announced(t, TRCACVR + 2 * i))
			return;
		require(t, TRCACVR + 2 * i);
		require(t, TRCACATR + 2 * i);
		if (regs[TRCACATR + 2 * i] & ACATR_CONTEXT_MASK)
			violation(t, "unmodelled", "an address comparator that compares context");
	}
}

static void check_configuration(struct hwtrace *t)
{
	static const unsigned int required[] = { TRCCONFIGR, TRCEVENTCTL0R, TRCEVENTCTL1R,
						 TRCRSR,     TRCSYNCPR,	    TRCTRACEIDR,
						 TRCTSCTLR,  TRCVICTLR,	    TRCVIIECTLR,
						 TRCVISSCTLR };
	const struct ete_variant *v = t->ete.variant;
	const uint64_t *regs = t->ete.regs;
	uint64_t config = regs[TRCCONFIGR];
	uint64_t known = BIT(0) | CONFIGR_BROADCAST | CONFIGR_CYCLES | CONFIGR_CID | CONFIGR_VMID |
			 CONFIGR_TIMESTAMP | CONFIGR_VMIDOPT;

	for (unsigned int i = 0; i < ARRAY_SIZE(required); i++)
		require(t, required[i]);
	if (v->stall_control)
		require(t, TRCSTALLCTLR);
	if (config & CONFIGR_BROADCAST)
		require(t, TRCBBCTLR);
	if (config & ~(known | (v->return_stack ? CONFIGR_RETURN_STACK : 0)))
		violation(t, "unannounced", "TRCCONFIGR 0x%" PRIx64 " asks for too much", config);
	if ((config & CONFIGR_CYCLES) && (regs[TRCCCCTLR] & ETE_CYCLE_COUNT_MASK) < MIN_THRESHOLD)
		violation(t, "ete-reserved", "the cycle count threshold is below CCITMIN");
	if (regs[TRCSYNCPR] && !within(regs[TRCSYNCPR], 8, 13))
		violation(t, "ete-reserved", "TRCSYNCPR is neither 0 nor from 8 to 20");
	if ((regs[TRCVICTLR] & VICTLR_EVENT_MASK) > EVENT_TRUE || regs[TRCEVENTCTL1R])
		violation(t, "unmodelled", "a resource that filters trace or inserts events");
	check_comparators(t);
}

static void write_enable(struct hwtrace *t, bool enable)
{
	struct ete *e = &t->ete;

	if (enable == e->regs[TRCPRGCTLR])
		return;
	if (enable) {
		if (e->unsynchronized && !os_locked(t))
			violation(t, "ete-enable-early", "no ISB between programming and enabling");
		ordering_check_source_start(t);
	} else if (e->running) {
		ordering_check_source_stop(t);
	}
	e->regs[TRCPRGCTLR] = enable;
	e->enable_unsynchronized = true;
}

static void ete_write(CPUARMState *env, const ARMCPRegInfo *reg, uint64_t value)
{
	struct hwtrace *t = hwtrace_of(env);
	struct ete *e = &t->ete;
	unsigned int n = index_of(reg);

	if (!check_announced(t, n))
		return;
	/* This erratum's ISBs must follow at once, so one that the ETE needs anyway does not count. */
	if (t->errata & ERRATUM_ENABLE_ISB)
		ordering_check_source_start(t);
	if (n == TRCPRGCTLR) {
		write_enable(t, value & 1);
	} else if (n == TRCCLAIMSET) {
		e->regs[TRCCLAIMCLR] |= value & CLAIM_TAGS;
	} else if (n == TRCCLAIMCLR) {
		e->regs[TRCCLAIMCLR] &= ~value;
	} else if (is_read_only(n)) {
		violation(t, "ete-reserved", "register 0x%03x is read-only", n * 4);
	} else if (e->running || e->polls_to_idle || (e->regs[TRCPRGCTLR] && !os_locked(t))) {
		violation(t, "ete-not-idle", "register 0x%03x written before TRCSTATR showed IDLE",
			  n * 4);
	} else {
		e->regs[n] = value;
		e->written[n] = true;
		e->unsynchronized = true;
	}
}

static CPAccessResult ete_access(CPUARMState *env, const ARMCPRegInfo *reg, bool read)
{
	unsigned int el = arm_current_el(env);
	uint64_t el2_traps = arm_hcr_el2_eff(env) & HCR_E2H ? CPACR_TTA : R_CPTR_EL2_TTA_MASK;

	if (el == 1 && (env->cp15.cpacr_el1 & CPACR_TTA))
		return CP_ACCESS_TRAP_EL1;
	if (el == 1 && arm_is_el2_enabled(env) && (env->cp15.cptr_el[2] & el2_traps))
		return CP_ACCESS_TRAP_EL2;
	return CP_ACCESS_OK;
}

/* The only timestamp event that is modelled: a counter that counts cycles and reloads itself. */
static uint64_t timestamp_period(struct hwtrace *t)
{
	const uint64_t *regs = t->ete.regs;
	unsigned int event = regs[TRCTSCTLR] & 0xff;
	uint64_t resource = within(event, 2, 2 * RESOURCE_PAIRS - 2) ? regs[TRCRSCTLR + event] : 0;
	unsigned int counter = ctz32(resource & 0xf);

	if (!event || !(regs[TRCCONFIGR] & CONFIGR_TIMESTAMP))
		return 0;
	if (resource >> 16 != GROUP_COUNTERS || counter >= t->ete.variant->counters ||
	    regs[TRCCNTCTLR + counter] != (CNTCTLR_RELOADS | EVENT_TRUE)) {
		violation(t, "unmodelled", "a timestamp event other than a free-running counter");
		return 0;
	}
	return MAX(regs[TRCCNTRLDVR + counter] + 1, hwtrace_options.timestamp_spacing);
}

void ete_synchronize(struct hwtrace *t)
{
	struct ete *e = &t->ete;
	bool run = e->regs[TRCPRGCTLR] && !os_locked(t);

	e->unsynchronized = false;
	e->enable_unsynchronized = false;
	if (run == e->running)
		return;
	e->running = run;
	log_marker(t, run ? LOG_ETE_ON : LOG_ETE_OFF, run && trbe_is_circular(t));
	if (run) {
		/* Not sooner: under the OS lock, software may set EN first and program afterwards. */
		check_configuration(t);
		e->timestamp_period = timestamp_period(t);
		ete_start(t);
		return;
	}
	e->polls_to_idle = POLLS_TO_IDLE;
	/* A unit may emit packets as it goes idle, so the buffer has to be drained again. */
	if (t->trbe.enabled)
		t->ordering.sink = DRAIN_NEEDS_TSB;
}

void ete_reset(struct hwtrace *t)
{
	const struct ete_variant *variant = t->ete.variant;

	packets_discard(t);
	t->speculation.depth = 0;
	t->beat.size = 0;
	memset(&t->ete, 0, sizeof(t->ete));
	t->ete.variant = variant;
	if (variant)
		set_id_registers(t);
}

void ete_define(struct hwtrace *t, const char *variant)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(variants); i++)
		if (g_str_equal(variant, variants[i].name))
			t->ete.variant = &variants[i];
	if (!t->ete.variant && !g_str_equal(variant, "none")) {
		error_report("hwtrace.ete: '%s' is not full, lean, marks or none", variant);
		exit(EXIT_FAILURE);
	}
	/* The whole encoding space, so that touching an absent register is reported. */
	for (unsigned int crn = 0; crn < 8; crn++)
		hwtrace_define(t, (ARMCPRegInfo){ .name = "TRC",
						  .opc0 = 2,
						  .opc1 = 1,
						  .crn = crn,
						  .crm = CP_ANY,
						  .opc2 = CP_ANY,
						  .accessfn = ete_access,
						  .readfn = ete_read,
						  .writefn = ete_write });
}
