// SPDX-License-Identifier: GPL-2.0
/* Violations, the order of barriers that starting and stopping need, and the errata. */
#include "qemu/osdep.h"
#include "qemu/error-report.h"
#include "system/runstate.h"
#include "hwtrace.h"

#define VIOLATION_STATUS 97
#define MAX_REPORTS	 100

void violation(struct hwtrace *t, const char *rule, const char *format, ...)
{
	g_autofree char *text = NULL;
	va_list args;

	va_start(args, format);
	text = g_strdup_vprintf(format, args);
	va_end(args);
	if (t->stats[STAT_VIOLATIONS]++ < MAX_REPORTS)
		fprintf(stderr, "hwtrace: violation %s: CPU %u, PC 0x%" PRIx64 ": %s\n", rule,
			t->index, t->env->pc, text);
	if (g_strcmp0(hwtrace_options.strict, "warn"))
		qemu_system_shutdown_request_with_code(SHUTDOWN_CAUSE_HOST_ERROR, VIOLATION_STATUS);
}

static void trace_barrier(struct hwtrace *t)
{
	struct ordering *o = &t->ordering;
	bool first = !o->after_tsb;

	o->after_tsb = true;
	/* The architecture promises a flush only in a prohibited region. */
	if ((first && (t->errata & ERRATUM_TSB)) || (t->ete.running && !t->prohibited))
		return;
	ete_flush(t);
	trbe_flushed(t);
	etr_flush_source(t);
	if (o->source == QUIET_NEEDS_TSB)
		o->source = QUIET;
	if (o->sink == DRAIN_NEEDS_TSB)
		o->sink = DRAIN_NEEDS_DSB;
	if (o->after_disable == DRAIN_NEEDS_TSB)
		o->after_disable = DRAIN_NEEDS_DSB;
}

void ordering_barrier(struct hwtrace *t, enum barrier barrier)
{
	struct ordering *o = &t->ordering;

	if (barrier == BARRIER_TSB) {
		trace_barrier(t);
		return;
	}
	o->after_tsb = false;
	if (o->source == QUIET_NEEDS_DSB && t->prohibited && !o->filter_unsynchronized)
		o->source = QUIET_NEEDS_ISB;
	if (o->sink == DRAIN_NEEDS_DSB)
		o->sink = DRAINED;
	if (o->after_disable == DRAIN_NEEDS_DSB)
		o->after_disable = DRAINED;
}

void ordering_synchronize(struct hwtrace *t)
{
	struct ordering *o = &t->ordering;

	o->after_tsb = false;
	o->filter_unsynchronized = false;
	if (o->source == QUIET_NEEDS_ISB)
		o->source = QUIET_NEEDS_TSB;
	if (o->enable_isbs)
		o->enable_isbs--;
}

void ordering_check_source_start(struct hwtrace *t)
{
	if (!t->ordering.enable_isbs)
		return;
	if (t->trbe.enabled)
		violation(t, "erratum-2038923",
			  "the source is set up with one ISB after setting E");
	else
		violation(t, "sink-not-ready", "the source is set up with no ISB after setting E");
}

void ordering_check_source_stop(struct hwtrace *t)
{
	static const char *const missing[] = {
		[QUIET_NEEDS_DSB] = "DSB",
		[QUIET_NEEDS_ISB] = "ISB",
		[QUIET_NEEDS_TSB] = "TSB",
	};

	if (t->ordering.source != QUIET)
		violation(
			t, "ete-stop-order",
			"disabling the ETE takes prohibit, ISB, DSB, ISB, TSB; got no further than the %s",
			missing[t->ordering.source]);
}

void ordering_check_sink_stop(struct hwtrace *t)
{
	struct ordering *o = &t->ordering;

	if (t->trbe.enabled && o->sink != DRAINED)
		violation(t, "trbe-not-drained", "E cleared with no %s since the last trace",
			  o->sink == DRAIN_NEEDS_TSB ? "TSB in a prohibited region" :
						       "DSB after the TSB");
	o->enable_isbs = 0;
	if (t->errata & ERRATUM_LOST_WRITES)
		o->after_disable = DRAIN_NEEDS_TSB;
}

unsigned int errata_of(uint64_t midr)
{
	static const struct {
		uint8_t implementer;
		uint16_t part;
		uint8_t last_revision; /* 0xVR for rVpR */
		unsigned int errata;
	} cores[] = {
		/* Cortex-A510 */
		{ 0x41, 0xd46, 0x01, ERRATUM_CORRUPT },
		{ 0x41, 0xd46, 0x02, ERRATUM_LOST_WRITES | ERRATUM_ENABLE_ISB },
		/* Cortex-A710, Cortex-X2, Neoverse N2, Cobalt 100 */
		{ 0x41, 0xd47, 0xff, ERRATUM_OVERWRITE | ERRATUM_OUT_OF_RANGE | ERRATUM_TSB },
		{ 0x41, 0xd48, 0x20, ERRATUM_OVERWRITE | ERRATUM_OUT_OF_RANGE },
		{ 0x41, 0xd49, 0xff, ERRATUM_OVERWRITE | ERRATUM_OUT_OF_RANGE | ERRATUM_TSB },
		{ 0x6d, 0xd49, 0xff, ERRATUM_OVERWRITE | ERRATUM_OUT_OF_RANGE | ERRATUM_TSB },
	};
	unsigned int revision = extract64(midr, 20, 4) << 4 | extract64(midr, 0, 4);
	unsigned int errata = 0;

	for (unsigned int i = 0; i < ARRAY_SIZE(cores); i++)
		if (cores[i].implementer == extract64(midr, 24, 8) &&
		    cores[i].part == extract64(midr, 4, 12) && revision <= cores[i].last_revision)
			errata |= cores[i].errata;
	return errata;
}
