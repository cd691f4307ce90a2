/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Joins the kernel's AUX records, which say where trace starts, ends and was lost, with the
 * recorder's AUXTRACE records, which hold the bytes.
 */
#ifndef TRBE_INPUT_PERF_AUX_JOIN_H
#define TRBE_INPUT_PERF_AUX_JOIN_H

#include "decode/input/recording.h"

/* An AUX, ITRACE_START or LOST record. */
struct aux_event {
	u64 time;
	u32 type;
	int cpu, pid, tid;
	struct aux_body aux;
};

struct aux_join;

struct aux_join *aux_join_new(struct recording *recording);
void aux_join_free(struct aux_join *join);

/* Says that each ring follows a thread, not a CPU. An AUXTRACE record says so too. */
void aux_join_set_per_thread(struct aux_join *join);

void aux_join_add_trace(struct aux_join *join, const struct auxtrace_body *body, GBytes *trace);
void aux_join_end_round(struct aux_join *join);

/* Makes AUX buffers of an event. They must come in time order, and after their trace. */
void aux_join_add_event(struct aux_join *join, const struct aux_event *event);

/* Reports the trace that no AUX record has claimed as gaps. */
void aux_join_finish(struct aux_join *join, u64 time);

/* Whether a loss follows a record of raw trace, and if so its cause. */
bool aux_loss_after(const struct aux_body *aux, enum trbe_cause *cause);

#endif
