/* SPDX-License-Identifier: GPL-2.0 */
#ifndef TRBE_INTERNAL_H
#define TRBE_INTERNAL_H

#include <linux/interrupt.h>
#include <linux/percpu.h>

#include "trbe.h"
#include "window.h"

/* Whether a CPU can trace and, if not, why. */
enum trbe_status {
	TRBE_OFFLINE,
	TRBE_OK,
	TRBE_NO_TRBE,
	TRBE_NO_ETE,
	TRBE_OWNED,
	TRBE_KPTI,
	TRBE_BROKEN,
	TRBE_NO_NODE,
	TRBE_BAD_ALIGNMENT,
};

enum trbe_erratum {
	TRBE_OVERWRITES_BASE,
	TRBE_WRITES_PAST_LIMIT,
	TRBE_TSB_MAY_FAIL,
	TRBE_UNUSABLE,
};

enum trbe_counter {
	TRBE_STARTS,
	TRBE_STOPS,
	TRBE_WRAPS,
	TRBE_WATERMARKS,
	TRBE_FAULTS,
	TRBE_RING_FULL,
	TRBE_SPURIOUS,
	TRBE_NR_COUNTERS,
};

/**
 * struct trbe_cpu - one CPU's TRBE
 * @status:	whether it can be used
 * @irq:	its interrupt, or 0 if firmware describes none
 * @midr:	the CPU's MIDR_EL1
 * @dfr0:	its ID_AA64DFR0_EL1
 * @errata:	a bit for each enum trbe_erratum
 * @geometry:	what it demands of a window
 * @counters:	events since the module was loaded; only this CPU writes them
 */
struct trbe_cpu {
	enum trbe_status status;
	int irq;
	u32 midr;
	u64 dfr0;
	unsigned long errata;
	struct trbe_geometry geometry;
	unsigned long counters[TRBE_NR_COUNTERS];
};

DECLARE_PER_CPU(struct trbe_cpu, trbe_cpus);

#define trbe_count(counter) this_cpu_inc(trbe_cpus.counters[counter])

static inline bool trbe_has(const struct trbe_cpu *trbe, enum trbe_erratum erratum)
{
	return trbe->errata & BIT(erratum);
}

/**
 * struct trbe_ring - an AUX ring; perf core lets one CPU at a time write to it
 * @memory:	its pages, twice in a row
 * @spare:	the page that is mapped before them, for TRBBASER_EL1
 * @size:	its size in bytes
 * @snapshot:	old trace is overwritten
 * @announced:	the source has described itself to the reader
 * @losing:	the last record says that trace is lost until the next
 * @faulted:	a fault has been logged
 */
struct trbe_ring {
	u8 *memory;
	struct page *spare;
	u64 size;
	bool snapshot;
	bool announced;
	bool losing;
	bool faulted;
};

/* Why a run of the TRBE ended. */
enum trbe_cause {
	TRBE_BY_REQUEST,
	TRBE_BY_WATERMARK,
	TRBE_BY_SPURIOUS_IRQ,
	TRBE_BY_WRAP,
	TRBE_BY_FAULT,
};

/**
 * struct trbe_result - a finished run
 * @cause:	why it ended
 * @syndrome:	TRBSR_EL1
 * @size:	bytes of good trace from the window's start
 * @spoiled:	the rest of the window may have been written too
 */
struct trbe_result {
	enum trbe_cause cause;
	u64 syndrome;
	u64 size;
	bool spoiled;
};

/* errata.c */
unsigned long trbe_find_errata(u32 midr);
u32 trbe_fatal_erratum(u32 midr);
ssize_t trbe_show_errata(u32 midr, char *buf);

/* firmware.c */
int trbe_request_interrupts(void);
void trbe_free_interrupts(void);

/* hw.c */
void trbe_hw_identify(struct trbe_cpu *trbe);
void trbe_hw_reset(void);
bool trbe_hw_is_quiet(void);
void trbe_hw_start(const struct trbe_ring *ring, const struct trbe_window *window);
void trbe_hw_stop(const struct trbe_ring *ring, const struct trbe_window *window,
		  struct trbe_result *result);
void trbe_hw_start_discarding(void);
bool trbe_hw_wrapped(u64 syndrome);

/* ring.c */
u8 *trbe_ring_base(const struct trbe_ring *ring);
u8 *trbe_ring_address(const struct trbe_ring *ring, u64 position);
void trbe_ring_pad(const struct trbe_ring *ring, u64 from, u64 to);

/* session.c */
void trbe_sessions_init(void);
void trbe_sessions_exit(void);
void trbe_session_refresh(void);
void trbe_session_sleep(void);
void trbe_session_wake(void);
irqreturn_t trbe_interrupt(int irq, void *unused);

/* sysfs.c */
int trbe_sysfs_add(unsigned int cpu);
void trbe_sysfs_remove(unsigned int cpu);

#endif
