// SPDX-License-Identifier: GPL-2.0
/* The TRBE as software sees it: its registers, and the rules for programming them. */
#include "qemu/osdep.h"
#include "hwtrace.h"
#include "trbe.h"

/* By op2. */
enum {
	TRBLIMITR,
	TRBPTR,
	TRBBASER,
	TRBSR,
	TRBMAR,
	TRBTRG = 6,
	TRBIDR
};

static const char *const names[] = {
	[TRBLIMITR] = "TRBLIMITR_EL1", [TRBPTR] = "TRBPTR_EL1", [TRBBASER] = "TRBBASER_EL1",
	[TRBSR] = "TRBSR_EL1",	       [TRBMAR] = "TRBMAR_EL1", [TRBTRG] = "TRBTRG_EL1",
	[TRBIDR] = "TRBIDR_EL1",
};

#define IDR_OWNED	    BIT(4)
#define IDR_UPDATES_FLAGS   BIT(5)
#define IDR_REPORTS_ABORTS  (2 << 8)
#define UNKNOWN_AFTER_RESET 0x5a5a5a5a5a5a5a5aULL

static uint64_t *register_of(struct trbe *b, unsigned int op2)
{
	uint64_t *const registers[TRBIDR] = {
		[TRBLIMITR] = &b->limitr, [TRBPTR] = &b->ptr, [TRBBASER] = &b->baser,
		[TRBSR] = &b->sr,	  [TRBMAR] = &b->mar, [TRBTRG] = &b->trg,
	};

	assert(op2 < TRBIDR);
	return registers[op2];
}

static bool check_accessible(struct hwtrace *t, const ARMCPRegInfo *reg)
{
	if (!t->trbe.present)
		violation(t, "unannounced", "%s on a CPU with no TRBE", reg->name);
	else if (t->trbe.owned && reg->opc2 != TRBIDR)
		violation(t, "trbe-owned", "%s belongs to a higher level", reg->name);
	else
		return true;
	return false;
}

static uint64_t trbe_read(CPUARMState *env, const ARMCPRegInfo *reg)
{
	struct hwtrace *t = hwtrace_of(env);
	struct trbe *b = &t->trbe;
	bool el2_owns = arm_current_el(env) == 1 && trbe_owner(t) == 2;

	if (!check_accessible(t, reg))
		return 0;
	if (reg->opc2 == TRBIDR)
		return IDR_REPORTS_ABORTS | IDR_UPDATES_FLAGS | b->align |
		       (b->owned || el2_owns ? IDR_OWNED : 0);
	if (reg->opc2 != TRBLIMITR && b->enabled && !(b->limitr & LIMITR_ENABLE))
		violation(t, "trbe-read-early", "%s read with no ISB after clearing E", reg->name);
	/* An interrupt without a cause lasts until software has looked for one. */
	if (reg->opc2 == TRBSR && b->spurious) {
		b->spurious = false;
		trbe_update_line(t);
	}
	return *register_of(b, reg->opc2);
}

static bool check_geometry(struct hwtrace *t, uint64_t limitr)
{
	struct trbe *b = &t->trbe;
	uint64_t limit = LIMITR_LIMIT(limitr), alignment = BIT(b->align);

	if (b->baser % TRBE_PAGE_SIZE || (b->ptr % alignment && b->ptr != b->last_ptr))
		violation(t, "trbe-misaligned",
			  "base 0x%" PRIx64 ", pointer 0x%" PRIx64 ", alignment %" PRIu64, b->baser,
			  b->ptr, alignment);
	else if ((b->sr & SR_TRIGGERED) && b->trg % alignment && b->trg != b->last_trg)
		violation(t, "trbe-misaligned", "trigger count %" PRIu64 ", alignment %" PRIu64,
			  b->trg, alignment);
	else if (b->ptr < b->baser || b->ptr >= limit)
		violation(t, "trbe-range",
			  "base 0x%" PRIx64 ", pointer 0x%" PRIx64 ", limit 0x%" PRIx64, b->baser,
			  b->ptr, limit);
	else if (LIMITR_FILL_MODE(limitr) == MODE_RESERVED ||
		 LIMITR_TRIGGER_MODE(limitr) == MODE_RESERVED)
		violation(t, "trbe-reserved", "TRBLIMITR_EL1 0x%" PRIx64, limitr);
	else
		return true;
	return false;
}

static bool check_enable(struct hwtrace *t, uint64_t limitr)
{
	if (t->trbe.unsynchronized)
		violation(t, "trbe-enable-early", "no ISB between programming and enabling");
	if (t->errata & ERRATUM_CORRUPT)
		violation(t, "erratum-1902691", "this core's TRBE corrupts trace");
	t->ordering.enable_isbs = t->errata & ERRATUM_ENABLE_ISB ? 2 : 1;
	return check_geometry(t, limitr);
}

static void trbe_write_register(CPUARMState *env, const ARMCPRegInfo *reg, uint64_t value)
{
	struct hwtrace *t = hwtrace_of(env);
	struct trbe *b = &t->trbe;
	bool limitr = reg->opc2 == TRBLIMITR;

	if (!check_accessible(t, reg))
		return;
	t->stats[STAT_TRBE_WRITES]++;
	if (limitr && !(value & LIMITR_ENABLE)) {
		if (b->limitr & LIMITR_ENABLE)
			ordering_check_sink_stop(t);
		b->limitr = value;
	} else if (b->enabled || (b->limitr & LIMITR_ENABLE)) {
		violation(t, "trbe-enabled", "%s written while the TRBE is enabled", reg->name);
	} else if (t->ordering.after_disable != DRAINED) {
		violation(t, "erratum-2064142", "%s written with no TSB and DSB after clearing E",
			  reg->name);
	} else if (!limitr || check_enable(t, value)) {
		*register_of(b, reg->opc2) = reg->opc2 == TRBTRG ? (uint32_t)value : value;
		b->unsynchronized = true;
	}
}

static CPAccessResult trbe_access(CPUARMState *env, const ARMCPRegInfo *reg, bool read)
{
	if (reg->opc2 != TRBIDR && arm_current_el(env) == 1 && arm_is_el2_enabled(env) &&
	    !(E2TB(env->cp15.mdcr_el2) & E2TB_EL1_ACCESS))
		return CP_ACCESS_TRAP_EL2;
	return CP_ACCESS_OK;
}

void trbe_synchronize(struct hwtrace *t)
{
	struct trbe *b = &t->trbe;
	bool enable = b->limitr & LIMITR_ENABLE;

	if (b->unsynchronized && !(b->sr & SR_IRQ)) {
		b->irq_countdown = 0;
		trbe_update_line(t);
	}
	b->unsynchronized = false;
	if (enable == b->enabled)
		return;
	b->enabled = enable;
	b->page = NULL;
	b->stopping = false;
	if (enable) {
		/* Whatever was traced before went nowhere, unless it is still on its way. */
		t->ordering.sink = t->encoder.held_size ? DRAIN_NEEDS_TSB : DRAINED;
	} else {
		b->last_ptr = b->ptr;
		b->last_trg = b->trg;
	}
}

void trbe_reset(struct hwtrace *t)
{
	struct trbe *b = &t->trbe;

	b->limitr = LIMITR_LIMIT(UNKNOWN_AFTER_RESET);
	b->ptr = UNKNOWN_AFTER_RESET;
	b->baser = UNKNOWN_AFTER_RESET;
	b->trg = (uint32_t)UNKNOWN_AFTER_RESET;
	b->sr = SR_STOPPED | SR_WRAP;
	b->enabled = false;
	b->page = NULL;
	b->spurious = false;
	b->irq_countdown = 0;
	trbe_update_line(t);
}

void trbe_define(struct hwtrace *t)
{
	for (unsigned int op2 = 0; op2 < ARRAY_SIZE(names); op2++)
		if (names[op2])
			hwtrace_define(t, (ARMCPRegInfo){ .name = names[op2],
							  .opc0 = 3,
							  .crn = 9,
							  .crm = 11,
							  .opc2 = op2,
							  .accessfn = trbe_access,
							  .readfn = trbe_read,
							  .writefn = op2 == TRBIDR ?
									     NULL :
									     trbe_write_register });
}
