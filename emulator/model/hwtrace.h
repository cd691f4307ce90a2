/* SPDX-License-Identifier: GPL-2.0 */
/*
 * ETE, TRBE and BRBE for QEMU. Each CPU's state belongs to the thread that runs that CPU.
 *
 *   translate.c -> cpu.c -+-> ete.c -> speculation.c -> packets.c -> trbe.c -> guest memory
 *                         +-> brbe.c                                    |
 *                         +-> log.c                                   etr.c -> guest memory
 *
 * A write to a control register acts at the next context synchronization event (an ISB, an
 * exception or a return from one), which is as late as the architecture allows.
 */
#ifndef HWTRACE_H
#define HWTRACE_H

#include "cpu.h"
#include "internals.h"
#include "cpregs.h"
#include "hooks.h"
#include "log-format.h"

#define HWTRACE_MAX_CPUS 512

/* In the power state that CPU_SUSPEND takes. */
#define PSCI_POWER_DOWN BIT(16)

/* In the A64 flags of a translation block, clear of QEMU's own: report its branches. */
#define HWTRACE_TB_WATCH BIT_ULL(63)

/* The properties that the guest may change for one recording. */
struct hwtrace_options {
	char *strict;
	uint32_t irq_delay;
	uint32_t trigger_overshoot;
	uint32_t timestamp_spacing;
	uint32_t fault_every;
	uint32_t abort_every;
	uint32_t overflow_every;
	uint32_t spurious_every;
	uint32_t source_address;
	bool awkward_sync;
	bool idle_shallow;
	bool follow, follow_all;
	bool brbe_isb;
	bool brbe_force;
};

struct hwtrace_machine {
	char *dir;
	char *log;
	char *stats;
	/* Lists with an item for each CPU. */
	char *align;
	char *midr;
	char *ete;
	char *maxspec;
	char *commopt;
	char *trbe;
	char *trbe_ppi;
	char *brbe;
	bool etr;
	bool idle_loss;
	bool ete_node;
	bool trbe_node;
};

enum hwtrace_stat {
	STAT_INSTRUCTIONS,
	STAT_BRANCHES,
	STAT_BRANCHES_LOST,
	STAT_EXCEPTIONS,
	STAT_UNTRACED_INSTRUCTIONS,
	STAT_BYTES,
	STAT_BYTES_DROPPED,
	STAT_SYNCS,
	STAT_TIMESTAMPS,
	STAT_FOREIGN_TIMESTAMPS,
	STAT_TRBE_WRITES,
	STAT_WRAPS,
	STAT_TRIGGERS,
	STAT_INTERRUPTS,
	STAT_FAULTS,
	STAT_ABORTS,
	STAT_SPURIOUS,
	STAT_OVERFLOWS,
	STAT_POWER_DOWNS,
	STAT_FREEZES,
	STAT_FORCED_OVERFLOWS,
	STAT_VIOLATIONS,
	STAT_COUNT,
};

enum hwtrace_erratum {
	ERRATUM_OVERWRITE = BIT(0),
	ERRATUM_OUT_OF_RANGE = BIT(1),
	ERRATUM_TSB = BIT(2),
	ERRATUM_LOST_WRITES = BIT(3),
	ERRATUM_ENABLE_ISB = BIT(4),
	ERRATUM_CORRUPT = BIT(5),
};

/* A P0 element: a branch instruction, taken or not, an ISB, a WFx or an exception. */
struct element {
	uint64_t from;
	uint64_t to;
	enum log_kind kind;
	uint8_t exception_type;
	bool taken;
	bool mispredicted;
};

struct context {
	unsigned int el;
	uint32_t cid;
	uint32_t vmid;
	uint32_t thread;
};

#define PACKET_MAX 24

struct encoder {
	/* Atoms not yet in a packet, oldest in bit 0, and which of them commit a taken branch. */
	uint32_t atoms;
	uint32_t branch_atoms;
	unsigned int atom_count;
	uint64_t history[3];
	unsigned int history_count;
	/* Since the last Trace Info. */
	bool context_given;
	unsigned int sources_given;
	uint64_t timestamp;
	uint64_t bytes;
	/* The newest packet waits here for the next one, or for a flush. */
	uint8_t held[PACKET_MAX];
	unsigned int held_size;
	/* Traced branches that packets commit: all so far, those up to the held one, those gone. */
	uint64_t encoded;
	uint64_t held_upto;
	uint64_t settled;
};

#define MAXSPEC_LIMIT 255

struct speculation {
	unsigned int max_depth; /* TRCIDR8.MAXSPEC */
	bool commits_in_cycles; /* TRCIDR0.COMMOPT is 0 */
	/* A ring of the uncommitted P0 elements, which says whether each is a taken branch. */
	bool branches[MAXSPEC_LIMIT + 1];
	unsigned int oldest, depth;
	unsigned int until_commit;
	uint64_t random;
};

#define ETE_REGISTERS	 1024
#define ETE_RETURN_STACK 8

struct ete_variant;

struct ete {
	const struct ete_variant *variant; /* NULL when the CPU has no ETE */
	bool running;
	bool visible; /* running, not prohibited, and not at an excluded level */
	bool filtered;
	bool unsynchronized; /* programmed since the last synchronization */
	bool enable_unsynchronized;
	unsigned int polls_to_idle;
	/* What the next traced block must be preceded by, and what its end must be followed by. */
	unsigned int owed;
	bool timestamp_due;
	bool cycles_known;
	bool target_implied; /* the last element's, by the return stack */
	/* Until this cycle, a direct branch calls for an atom and nothing else. */
	uint64_t atoms_until;
	/* N atoms that are held back, since a source address may yet stand for them. */
	unsigned int not_taken;
	uint64_t timestamp_period;
	uint64_t timestamp_cycle;
	uint64_t counted_cycle;
	uint64_t sync_at;
	/* These choose the form of the next periodic sync. */
	unsigned int running_syncs, filtered_syncs;
	uint64_t overflow_from;
	unsigned int overflow_left;
	struct context context; /* as last traced */
	uint64_t returns[ETE_RETURN_STACK];
	unsigned int return_count;
	uint64_t regs[ETE_REGISTERS];
	bool written[ETE_REGISTERS];
};

struct trbe {
	bool present;
	bool owned; /* by a higher level */
	unsigned int align;
	unsigned int ppi;
	uint64_t limitr, ptr, baser, sr, mar, trg;
	/* The values that the hardware left, which software may restore though unaligned. */
	uint64_t last_ptr, last_trg;
	bool enabled;
	bool unsynchronized;
	uint8_t *page; /* where the page of ptr is in the host, or NULL */
	uint32_t overshoot_left;
	bool stopping;
	/* Bytes written since each kind of injected event. */
	uint32_t since_fault, since_abort, since_spurious;
	qemu_irq irq;
	bool line;
	bool spurious;
	uint32_t irq_countdown; /* taken branches until the line rises, or 0 */
};

/* The trace bus carries so many bytes at a time, whatever packets they belong to. */
struct beat {
	uint8_t bytes[4];
	unsigned int size;
};

/* How far software has come through the barriers that must precede a disable. */
struct ordering {
	enum {
		QUIET_NEEDS_DSB,
		QUIET_NEEDS_ISB,
		QUIET_NEEDS_TSB,
		QUIET
	} source;
	enum {
		DRAINED,
		DRAIN_NEEDS_TSB,
		DRAIN_NEEDS_DSB
	} sink, after_disable;
	unsigned int enable_isbs;
	bool after_tsb;
	bool filter_unsynchronized;
};

#define BRBE_MAX_RECORDS 64

struct brbe_record {
	uint64_t info, source, target;
};

struct brbe_controls {
	uint64_t cr[3]; /* by exception level; 0 is unused */
	uint64_t fcr;
};

struct brbe {
	unsigned int size; /* 0 when the CPU has no BRBE */
	struct brbe_controls written, live;
	bool active; /* enabled at this level, though perhaps paused */
	bool cycles_known;
	uint64_t cycle;
	uint64_t timestamp;
	unsigned int newest, valid;
	struct brbe_record records[BRBE_MAX_RECORDS];
	struct brbe_record injected;
};

struct forcer {
	bool masked;
	bool pmu_was_running;
	unsigned int step, target;
};

#define PREDICTOR_SITES	   1024
#define PREDICTOR_COUNTERS 16384
#define PREDICTOR_RETURNS  32

struct predictor {
	uint8_t history[PREDICTOR_SITES];
	uint8_t counters[PREDICTOR_COUNTERS];
	uint64_t targets[PREDICTOR_SITES];
	uint64_t returns[PREDICTOR_RETURNS];
	unsigned int top;
};

struct log_buffer {
	uint64_t last_to;
	unsigned int size;
	uint8_t data[32768];
};

struct hwtrace {
	CPUARMState *env;
	unsigned int index;
	unsigned int errata;
	bool watching; /* the translated code reports its branches */
	bool followed;
	bool predicting;
	bool prohibited;
	bool waiting; /* a WFx at wait_pc has begun, and may yet trap */
	uint64_t wait_pc;
	uint64_t block; /* the first instruction since the last element */
	uint64_t cycles;
	uint64_t exception_return;
	uint64_t trfcr[3]; /* as written, by exception level */
	unsigned int timestamp_source;
	struct context context;
	uint64_t stats[STAT_COUNT];
	struct encoder encoder;
	struct trbe trbe;
	struct beat beat;
	struct ordering ordering;
	struct ete ete;
	struct speculation speculation;
	struct brbe brbe;
	struct forcer forcer;
	struct predictor predictor;
	struct log_buffer log;
};

extern struct hwtrace *hwtrace_cpus[HWTRACE_MAX_CPUS];
extern unsigned int hwtrace_cpu_count;
extern struct hwtrace_options hwtrace_options;
extern struct hwtrace_machine hwtrace_machine;

static inline struct hwtrace *hwtrace_of(CPUARMState *env)
{
	return hwtrace_cpus[env_cpu(env)->cpu_index];
}

static inline bool is_taken_branch(const struct element *element)
{
	return element->taken && element->kind <= LOG_ERET;
}

/* True where the names of EL1's registers reach EL2's. */
static inline bool in_vhe_host(CPUARMState *env)
{
	return arm_current_el(env) == 2 && (arm_hcr_el2_eff(env) & HCR_E2H);
}

/* properties.c */
void properties_load(void);
bool properties_override(const char *assignment, Error **errp);
void properties_restore(void);
char *properties_item(const char *list, unsigned int cpu);

/* setup.c */
#define SYSREG(op0, op1, crn, crm, op2) \
	ENCODE_AA64_CP_REG(CP_REG_ARM64_SYSREG_CP, crn, crm, op0, op1, op2)

void hwtrace_write_register(struct hwtrace *t, uint32_t sysreg, uint64_t value);
void hwtrace_define(struct hwtrace *t, ARMCPRegInfo reg);
CPAccessResult hwtrace_access_el12(CPUARMState *env, const ARMCPRegInfo *reg, bool read);

/* cpu.c */
enum barrier {
	BARRIER_DSB,
	BARRIER_TSB,
};

void cpu_hooks_register(struct hwtrace *t);
void cpu_synchronize(struct hwtrace *t);
void cpu_forget_threads(void);

/* trfcr.c */
void trfcr_define(struct hwtrace *t);
void trfcr_synchronize(struct hwtrace *t);
uint64_t trfcr_time(struct hwtrace *t, unsigned int source);

/* ete-regs.c */
void ete_define(struct hwtrace *t, const char *variant);
void ete_reset(struct hwtrace *t);
void ete_synchronize(struct hwtrace *t);

/* ete.c */
void ete_start(struct hwtrace *t);
void ete_flush(struct hwtrace *t);
void ete_enter_region(struct hwtrace *t);
bool ete_filter(struct hwtrace *t, const struct element *element);
void ete_trace(struct hwtrace *t, const struct element *element);

/* speculation.c */
bool speculation_push(struct speculation *s, bool branch);
void speculation_mispredict(struct hwtrace *t, const struct element *branch);
void speculation_stray(struct hwtrace *t, const struct element *element);
void speculation_advance(struct hwtrace *t);
void speculation_count_cycles(struct hwtrace *t, int64_t above_threshold);
void speculation_commit_all(struct hwtrace *t);

/* Adds a P0 element. True if that commits a taken branch, which without speculation is itself. */
static inline bool speculation_add(struct hwtrace *t, bool branch)
{
	return t->speculation.max_depth ? speculation_push(&t->speculation, branch) : branch;
}

/* packets.c */
void packet_atom(struct hwtrace *t, bool executed, bool branch);
void packet_alignment(struct hwtrace *t);
void packet_trace_info(struct hwtrace *t, unsigned int cycle_threshold);
void packet_trace_on(struct hwtrace *t);
void packet_address(struct hwtrace *t, uint64_t address);
void packet_address_context(struct hwtrace *t, uint64_t address, bool cid, bool vmid);
void packet_source_address(struct hwtrace *t, uint64_t address);
void packet_exception(struct hwtrace *t, unsigned int type, uint64_t address, bool is_target);
void packet_timestamp(struct hwtrace *t, uint64_t time, bool marker, int64_t cycles);
void packet_cycles(struct hwtrace *t, int64_t above_threshold, unsigned int commits);
void packet_commit(struct hwtrace *t, unsigned int count);
void packet_cancel(struct hwtrace *t, unsigned int count, bool mispredict);
void packet_mispredict(struct hwtrace *t, unsigned int cancels, bool with_atoms);
void packet_overflow(struct hwtrace *t);
void packets_credit(struct hwtrace *t, unsigned int branches);
void packets_flush(struct hwtrace *t);
void packets_skip_branch(struct hwtrace *t);
void packets_discard(struct hwtrace *t);

/* trbe-regs.c */
void trbe_define(struct hwtrace *t);
void trbe_reset(struct hwtrace *t);
void trbe_synchronize(struct hwtrace *t);

/* trbe.c */
unsigned int trbe_owner(struct hwtrace *t);
bool trbe_write(struct hwtrace *t, const uint8_t *bytes, unsigned int size);
bool trbe_is_circular(struct hwtrace *t);
void trbe_flushed(struct hwtrace *t);
void trbe_update_line(struct hwtrace *t);
void trbe_deliver(struct hwtrace *t);

/* etr.c */
#define ETR_BASE 0x090c0000
#define ETR_SIZE 0x1000

void etr_create(void);
bool etr_write(struct hwtrace *t, const uint8_t *bytes, unsigned int size);
void etr_flush_source(struct hwtrace *t);

/* rules.c */
void violation(struct hwtrace *t, const char *rule, const char *format, ...) G_GNUC_PRINTF(3, 4);
void ordering_barrier(struct hwtrace *t, enum barrier barrier);
void ordering_synchronize(struct hwtrace *t);
void ordering_check_source_start(struct hwtrace *t);
void ordering_check_source_stop(struct hwtrace *t);
void ordering_check_sink_stop(struct hwtrace *t);
unsigned int errata_of(uint64_t midr);

/* brbe.c */
void brbe_define(struct hwtrace *t);
void brbe_reset(struct hwtrace *t);
void brbe_synchronize(struct hwtrace *t);
void brbe_check_freeze(struct hwtrace *t);
bool brbe_record(struct hwtrace *t, const struct element *element, unsigned int target_el);

/* forcer.c */
enum step {
	STEP_MASK,
	STEP_UNMASK,
	STEP_REGISTER,
	STEP_ISB,
};

void forcer_step(struct hwtrace *t, enum step step);

/* predictor.c */
bool predictor_missed(struct predictor *p, const struct element *element);

/* log.c */
extern FILE *log_file;

FILE *log_create(const char *path, Error **errp);
void log_close(FILE *file);
void log_switch(FILE *file);
void log_element(struct hwtrace *t, const struct element *element, unsigned int flags);
void log_lost(struct hwtrace *t, uint64_t count, uint64_t behind);
void log_marker(struct hwtrace *t, enum log_marker marker, uint64_t value);
void log_flush(struct hwtrace *t);

/* recording.c */
void recording_init(void);
void recording_request(struct hwtrace *t);

#endif
