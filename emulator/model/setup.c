// SPDX-License-Identifier: GPL-2.0
/* Gives each CPU its units, and resets them. */
#include "qemu/osdep.h"
#include "qemu/cutils.h"
#include "qemu/error-report.h"
#include "hwtrace.h"

#define ICC_IGRPEN1_EL1 SYSREG(3, 0, 12, 12, 7)

/* CONTEXTIDR is unknown after a reset. The most misleading value is that of a real thread. */
#define UNWRITTEN_CONTEXT_ID 1

struct hwtrace *hwtrace_cpus[HWTRACE_MAX_CPUS];
unsigned int hwtrace_cpu_count;

void hwtrace_define(struct hwtrace *t, ARMCPRegInfo reg)
{
	bool el2 = reg.opc1 >= 4;

	if (el2 && !arm_feature(t->env, ARM_FEATURE_EL2))
		return;
	reg.state = ARM_CP_STATE_AA64;
	reg.type = ARM_CP_IO | ARM_CP_NO_RAW | ARM_CP_NO_GDB | ARM_CP_RAISES_EXC;
	if (reg.readfn)
		reg.access |= el2 ? PL2_R : PL1_R;
	if (reg.writefn)
		reg.access |= el2 ? PL2_W : PL1_W;
	define_one_arm_cp_reg(env_archcpu(t->env), &reg);
}

/* For one of QEMU's own registers. The caller holds the big lock. */
void hwtrace_write_register(struct hwtrace *t, uint32_t sysreg, uint64_t value)
{
	const ARMCPRegInfo *reg = get_arm_cp_reginfo(env_archcpu(t->env)->cp_regs, sysreg);

	if (reg)
		reg->writefn(t->env, reg, value);
}

CPAccessResult hwtrace_access_el12(CPUARMState *env, const ARMCPRegInfo *reg, bool read)
{
	return arm_hcr_el2_eff(env) & HCR_E2H ? CP_ACCESS_OK : CP_ACCESS_UNDEFINED;
}

static G_NORETURN void refuse(const char *name, const char *item, const char *wanted)
{
	error_report("hwtrace.%s: '%s' is not %s", name, item, wanted);
	exit(EXIT_FAILURE);
}

static uint64_t number_item(struct hwtrace *t, const char *name, const char *list, uint64_t max)
{
	g_autofree char *item = properties_item(list, t->index);
	uint64_t value;

	if (qemu_strtou64(item, NULL, 0, &value) || value > max)
		refuse(name, item, "a number in range");
	return value;
}

static void choose_units(struct hwtrace *t, ARMCPU *cpu)
{
	const struct hwtrace_machine *m = &hwtrace_machine;
	g_autofree char *ete = properties_item(m->ete ?: "full", t->index);
	g_autofree char *trbe = properties_item(m->trbe ?: "on", t->index);

	cpu->midr = number_item(t, "midr", m->midr ?: "0", UINT32_MAX) ?: cpu->midr;
	t->errata = errata_of(cpu->midr);

	t->speculation.max_depth = number_item(t, "maxspec", m->maxspec ?: "0", MAXSPEC_LIMIT);
	/* The architecture fixes COMMOPT at 1 in a unit that does not speculate. */
	t->speculation.commits_in_cycles =
		!number_item(t, "commopt", m->commopt ?: "1", 1) && t->speculation.max_depth;
	ete_define(t, ete);
	if (t->ete.variant)
		trfcr_define(t);

	t->trbe.owned = g_str_equal(trbe, "owned");
	if (!t->trbe.owned && !g_str_equal(trbe, "on") && !g_str_equal(trbe, "off"))
		refuse("trbe", trbe, "on, owned or off");
	t->trbe.present = t->ete.variant && !g_str_equal(trbe, "off");
	t->trbe.align = number_item(t, "align", m->align ?: "6", 15);
	t->trbe.ppi = number_item(t, "trbe-ppi", m->trbe_ppi ?: "15", 15);
	trbe_define(t);

	t->brbe.size = number_item(t, "brbe", m->brbe ?: "64", BRBE_MAX_RECORDS);
	if (t->brbe.size && (t->brbe.size < 8 || !is_power_of_2(t->brbe.size)))
		refuse("brbe", m->brbe, "made of 0, 8, 16, 32 and 64");
	brbe_define(t);
}

static void announce_units(const struct hwtrace *t, uint64_t *dfr0)
{
	*dfr0 = FIELD_DP64(*dfr0, ID_AA64DFR0, TRACEVER, !!t->ete.variant);
	*dfr0 = FIELD_DP64(*dfr0, ID_AA64DFR0, TRACEFILT, !!t->ete.variant);
	*dfr0 = FIELD_DP64(*dfr0, ID_AA64DFR0, TRACEBUFFER, t->trbe.present);
	*dfr0 = FIELD_DP64(*dfr0, ID_AA64DFR0, BRBE, !!t->brbe.size);
}

void hwtrace_realize(ARMCPU *cpu)
{
	unsigned int index = CPU(cpu)->cpu_index;
	struct hwtrace *t;

	if (!arm_feature(&cpu->env, ARM_FEATURE_AARCH64))
		return;
	assert(index == hwtrace_cpu_count && index < HWTRACE_MAX_CPUS);
	if (!index) {
		properties_load();
		recording_init();
	}
	t = g_new0(struct hwtrace, 1);
	t->env = &cpu->env;
	t->index = index;
	hwtrace_cpus[hwtrace_cpu_count++] = t;
	choose_units(t, cpu);
	announce_units(t, &cpu->isar.id_aa64dfr0);
	cpu_hooks_register(t);
}

static void lose_trace_registers(struct hwtrace *t)
{
	ete_reset(t);
	trbe_reset(t);
	memset(t->trfcr, 0, sizeof(t->trfcr));
	t->ordering = (struct ordering){ .source = QUIET };
	t->waiting = false;
	cpu_synchronize(t);
}

void hwtrace_reset(ARMCPU *cpu)
{
	struct hwtrace *t = hwtrace_of(&cpu->env);

	if (t) {
		cpu->env.cp15.contextidr_el[1] = UNWRITTEN_CONTEXT_ID;
		cpu->env.cp15.contextidr_el[2] = UNWRITTEN_CONTEXT_ID;
		brbe_reset(t);
		lose_trace_registers(t);
	}
}

/* QEMU returns from a power-down state as from WFI, so only these units' state is lost. */
void hwtrace_suspend(ARMCPU *cpu, uint64_t power_state)
{
	struct hwtrace *t = hwtrace_of(&cpu->env);

	if (!t || !hwtrace_machine.idle_loss || !(power_state & PSCI_POWER_DOWN))
		return;
	/* Linux has shut the GIC's CPU interface, and QEMU has no wake request to go round it. */
	hwtrace_write_register(t, ICC_IGRPEN1_EL1, 1);
	if (hwtrace_options.idle_shallow)
		return;
	t->stats[STAT_POWER_DOWNS]++;
	log_marker(t, LOG_POWER_DOWN, 0);
	t->brbe.valid = 0;
	lose_trace_registers(t);
	t->block = t->env->pc;
}
