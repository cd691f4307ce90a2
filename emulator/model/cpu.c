// SPDX-License-Identifier: GPL-2.0
/* Turns what a CPU executes into elements, and hands each to the ETE, to BRBE and to the log. */
#include "qemu/osdep.h"
#include "qemu/bitmap.h"
#include "hwtrace.h"
#include "ete.h"

#define HELPER_H "target/arm/hwtrace/helpers.h"
#include "exec/helper-proto.h.inc"
#undef HELPER_H

/* An instruction takes one cycle, and a mispredicted branch this many more. */
#define MISPREDICT_CYCLES 11

/* The threads that were traced at EL0. Linux has no more IDs than this. */
#define THREAD_IDS (1 << 22)
static DECLARE_BITMAP(traced_threads, THREAD_IDS);

void cpu_forget_threads(void)
{
	bitmap_zero(traced_threads, THREAD_IDS);
}

static bool is_followed(struct hwtrace *t)
{
	unsigned int thread = t->context.thread % THREAD_IDS;

	if (hwtrace_options.follow_all)
		return !t->context.el;
	if (!hwtrace_options.follow || t->context.el)
		return false;
	if (t->ete.visible)
		set_bit_atomic(thread, traced_threads);
	return test_bit(thread, traced_threads);
}

/* Every element passes here, in the state that held before it. */
static void retire(struct hwtrace *t, struct element *element, unsigned int target_el)
{
	uint64_t count = (element->from - t->block) / 4 + (element->kind != LOG_EXCEPTION);
	bool branch = is_taken_branch(element);
	bool traced = t->ete.visible && (!t->ete.filtered || ete_filter(t, element));
	unsigned int flags = 0;

	if (t->watching)
		t->cycles += count;
	if (t->predicting && predictor_missed(&t->predictor, element)) {
		element->mispredicted = true;
		t->cycles += MISPREDICT_CYCLES;
		flags |= LOG_MISPREDICTED;
	}
	if (traced) {
		t->stats[STAT_INSTRUCTIONS] += count;
		t->stats[STAT_BRANCHES] += branch;
		t->stats[STAT_EXCEPTIONS] += element->kind == LOG_EXCEPTION;
		flags |= LOG_TRACED;
	} else if (t->followed) {
		t->stats[STAT_UNTRACED_INSTRUCTIONS] += count;
		flags |= LOG_UNTRACED;
	}
	if ((t->brbe.active || target_el != t->context.el) && brbe_record(t, element, target_el))
		flags |= LOG_RECORDED;

	/* The log comes first: a loss that the encoder reports may include this very branch. */
	if (log_file && (branch || element->kind == LOG_EXCEPTION || (flags & LOG_RECORDED)) &&
	    ((flags & ~LOG_MISPREDICTED) || t->brbe.active))
		log_element(t, element, flags);
	if (t->trbe.irq_countdown && branch) {
		t->trbe.irq_countdown--;
		trbe_update_line(t);
	}
	if (traced)
		ete_trace(t, element);
	t->block = element->to;
}

/* A WFx is an element only if it did not trap, which is known when the next one comes. */
static void finish_wait(struct hwtrace *t)
{
	struct element wait = {
		.from = t->wait_pc, .to = t->wait_pc + 4, .kind = LOG_WAIT, .taken = true
	};

	t->waiting = false;
	retire(t, &wait, t->context.el);
}

static void execute(struct hwtrace *t, struct element *element, unsigned int target_el)
{
	if (unlikely(t->waiting))
		finish_wait(t);
	retire(t, element, target_el);
}

static void read_context(struct hwtrace *t)
{
	CPUARMState *env = t->env;
	unsigned int el = arm_current_el(env);
	uint32_t thread = env->cp15.contextidr_el[el_is_in_host(env, el) ? 2 : 1];

	/* Another CPU may run this thread next, so its entries have to be in the file by then. */
	if (t->log.size && (el != t->context.el || thread != t->context.thread))
		log_flush(t);
	t->context.el = el;
	t->context.thread = thread;
	t->context.cid = env->cp15.contextidr_el[1];
}

/* A context synchronization event: all that software has written so far takes effect. */
void cpu_synchronize(struct hwtrace *t)
{
	CPUARMState *env = t->env;

	read_context(t);
	ordering_synchronize(t);
	trbe_synchronize(t);
	trfcr_synchronize(t);
	ete_synchronize(t);
	ete_enter_region(t);
	brbe_synchronize(t);
	t->forcer.pmu_was_running = env->cp15.c9_pmcr & PMCRE;

	t->followed = is_followed(t);
	t->watching = is_a64(env) && (t->ete.visible || t->brbe.active || t->followed);
	if (is_a64(env)) {
		env->hflags.flags2 &= ~HWTRACE_TB_WATCH;
		env->hflags.flags2 |= t->watching ? HWTRACE_TB_WATCH : 0;
	}
}

/* What retire() comes to for most direct branches, without a test of whether they were taken. */
static void retire_as_atom(struct hwtrace *t, const struct element *branch)
{
	uint64_t count = (branch->from - t->block) / 4 + 1;

	t->cycles += count;
	t->stats[STAT_INSTRUCTIONS] += count;
	t->stats[STAT_BRANCHES] += branch->taken;
	t->block = branch->to;
	if (log_file && branch->taken)
		log_element(t, branch, LOG_TRACED);
	packet_atom(t, branch->taken, branch->taken);
}

void HELPER(hwtrace_direct)(CPUARMState *env, int32_t offset, uint32_t kind_and_taken)
{
	struct hwtrace *t = hwtrace_of(env);
	struct element branch = { .from = env->pc - offset,
				  .to = env->pc,
				  .kind = kind_and_taken >> 1,
				  .taken = kind_and_taken & 1 };

	if (likely(t->cycles < t->ete.atoms_until && !t->trbe.irq_countdown))
		retire_as_atom(t, &branch);
	else
		execute(t, &branch, t->context.el);
}

void HELPER(hwtrace_indirect)(CPUARMState *env, uint64_t from, uint32_t kind)
{
	struct hwtrace *t = hwtrace_of(env);
	struct element branch = { .from = from, .to = env->pc, .kind = kind, .taken = true };

	execute(t, &branch, t->context.el);
}

void HELPER(hwtrace_eret)(CPUARMState *env, uint64_t from)
{
	struct hwtrace *t = hwtrace_of(env);
	struct element eret = { .from = from, .to = env->pc, .kind = LOG_ERET, .taken = true };

	execute(t, &eret, arm_current_el(env));
	forcer_step(t, STEP_UNMASK);
	cpu_synchronize(t);
}

void HELPER(hwtrace_isb)(CPUARMState *env)
{
	struct hwtrace *t = hwtrace_of(env);
	struct element isb = { .from = env->pc, .to = env->pc + 4, .kind = LOG_ISB, .taken = true };

	execute(t, &isb, t->context.el);
	cpu_synchronize(t);
}

void HELPER(hwtrace_wait)(CPUARMState *env)
{
	struct hwtrace *t = hwtrace_of(env);

	if (t->waiting)
		finish_wait(t);
	t->ete.atoms_until = 0;
	t->waiting = t->ete.visible && t->ete.variant->wait_is_p0;
	t->wait_pc = env->pc;
	/* An idle CPU takes no branches, so the delay would never end. */
	trbe_deliver(t);
}

void HELPER(hwtrace_barrier)(CPUARMState *env, uint32_t barrier)
{
	ordering_barrier(hwtrace_of(env), barrier);
}

void HELPER(hwtrace_step)(CPUARMState *env, uint32_t step)
{
	forcer_step(hwtrace_of(env), step);
}

void HELPER(hwtrace_request)(CPUARMState *env)
{
	recording_request(hwtrace_of(env));
}

/* The numbers are those of the ETE's exception packet. */
static unsigned int synchronous_type(uint32_t syndrome)
{
	switch (syn_get_ec(syndrome)) {
	case EC_AA64_SVC:
	case EC_AA64_HVC:
	case EC_AA64_SMC:
		return 2;
	case EC_BREAKPOINT:
	case EC_BREAKPOINT_SAME_EL:
	case EC_SOFTWARESTEP:
	case EC_SOFTWARESTEP_SAME_EL:
	case EC_AA64_BKPT:
		return 6;
	case EC_WATCHPOINT:
	case EC_WATCHPOINT_SAME_EL:
		return 7;
	case EC_PCALIGNMENT:
	case EC_SPALIGNMENT:
		return 10;
	case EC_INSNABORT:
	case EC_INSNABORT_SAME_EL:
		return 11;
	case EC_DATAABORT:
	case EC_DATAABORT_SAME_EL:
		return 12;
	default:
		return 3;
	}
}

static unsigned int exception_type(CPUARMState *env)
{
	switch (env_cpu(env)->exception_index) {
	case EXCP_VSERR:
		return 4;
	case EXCP_IRQ:
	case EXCP_VIRQ:
	case EXCP_NMI:
	case EXCP_VINMI:
		return 14;
	case EXCP_FIQ:
	case EXCP_VFIQ:
	case EXCP_VFNMI:
		return 15;
	default:
		return synchronous_type(env->exception.syndrome);
	}
}

static void before_level_change(ARMCPU *cpu, void *opaque)
{
	struct hwtrace *t = opaque;

	t->exception_return = cpu->env.pc;
}

static void after_level_change(ARMCPU *cpu, void *opaque)
{
	struct hwtrace *t = opaque;
	struct element exception = {
		.from = t->exception_return, .to = cpu->env.pc, .kind = LOG_EXCEPTION, .taken = true
	};

	/* QEMU comes here for exception returns too, which have a helper of their own. */
	if (CPU(cpu)->exception_index < 0)
		return;
	exception.exception_type = exception_type(&cpu->env);
	if (t->waiting && exception.from == t->wait_pc)
		t->waiting = false;
	execute(t, &exception, arm_current_el(&cpu->env));
	cpu_synchronize(t);
}

void cpu_hooks_register(struct hwtrace *t)
{
	arm_register_pre_el_change_hook(env_archcpu(t->env), before_level_change, t);
	arm_register_el_change_hook(env_archcpu(t->env), after_level_change, t);
}
