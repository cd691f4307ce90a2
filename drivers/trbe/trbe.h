/* SPDX-License-Identifier: GPL-2.0 */
/* What the TRBE driver offers to the driver of a trace source. */
#ifndef TRBE_TRBE_H
#define TRBE_TRBE_H

#include <linux/bits.h>
#include <linux/perf_event.h>

/* The sink's one event term, in perf_event_attr::config1. */
#define TRBE_CONFIG1_WATERMARK BIT_ULL(0)

/* With VHE the name TRFCR_EL1 reaches TRFCR_EL2, whose bits mean the same for the host. */
#define TRFCR_USER	   BIT(0)
#define TRFCR_KERNEL	   BIT(1)
#define TRFCR_CONTEXTID2   BIT(3)
#define TRFCR_VIRTUAL_TIME BIT(5)

/**
 * struct trbe_source - the trace unit of the current CPU; called with interrupts off, maybe in NMI
 * @start:	Start with a sync.
 * @stop:	Prohibit trace, and return once all of it has left the unit.
 * @stateful:	Whether what is traced depends on what ran before. The source then goes on
 *		while its trace has to be discarded, so that it misses no start or stop point.
 * @lose_track:	A stateful source cannot run, and so may miss a point.
 * @announce:	A ring is about to get its first trace.
 */
struct trbe_source {
	int (*start)(struct perf_event *event);
	void (*stop)(struct perf_event *event);
	bool (*stateful)(struct perf_event *event);
	void (*lose_track)(struct perf_event *event);
	void (*announce)(struct perf_event *event);
};

bool trbe_present(void);
int trbe_check_coresight(void);
int trbe_check_event(struct perf_event *event);

/* For struct pmu. */
void *trbe_setup_aux(struct perf_event *event, void **pages, int nr_pages, bool snapshot);
void trbe_free_aux(void *aux);

/*
 * An attached event is traced while it is neither PERF_HES_STOPPED nor paused. Attach it stopped,
 * call trbe_update() after each change, and detach it stopped. Interrupts must be off. @losing is
 * for the sink to use: a flag, at first false, that all events of one task share.
 */
int trbe_attach(struct perf_event *event, const struct trbe_source *source, bool *losing);
void trbe_update(struct perf_event *event);
void trbe_detach(struct perf_event *event);

/* The attached event has been stopped while its task ran on. Its next record says so. */
void trbe_report_absence(struct perf_event *event);

/* While no event is attached, keeps a stateful source running for one that is stopped. */
void trbe_watch(struct perf_event *event, const struct trbe_source *source);
void trbe_unwatch(struct perf_event *event);

void trbe_tsb(void);

/* Whether @event can ever be scheduled on @cpu. */
static inline bool trbe_event_covers(struct perf_event *event, int cpu)
{
	return event->cpu < 0 || event->cpu == cpu;
}

#endif
