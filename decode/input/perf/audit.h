/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Looks for losses that no AUX record flags. The side band says when each thread was on a CPU and
 * how it ended, whatever became of its trace event, so the two can be held against each other.
 */
#ifndef TRBE_INPUT_PERF_AUDIT_H
#define TRBE_INPUT_PERF_AUDIT_H

#include "decode/input/perf/stream.h"

struct audit_finding {
	enum trbe_cause cause;
	int cpu, pid, tid; /* or TRBE_NO_ID */
	u64 time;
};

typedef void audit_report_fn(void *context, const struct audit_finding *finding);

/* Copies the body of one of the recorder's own records, if that is a mark. */
bool get_mark(const struct perf_record *record, struct mark_body *mark);

struct audit;

struct audit *audit_new(audit_report_fn *report, void *context);
void audit_free(struct audit *audit);

/* Takes every record, in the order of the file. @time is as in a recording. */
void audit_read(struct audit *audit, const struct perf_record *record, u64 time);

/* Judges the records up to @limit. None that is still to come may be earlier. */
void audit_release(struct audit *audit, u64 limit);

/*
 * Judges the rest. Returns false if the recorder was killed, or for all that the records show may
 * have been; @sealed says that the file's header rules that out.
 */
bool audit_finish(struct audit *audit, bool sealed);

#endif
