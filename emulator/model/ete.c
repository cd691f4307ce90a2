// SPDX-License-Identifier: GPL-2.0
/*
 * What the ETE traces: filtering, and which packets each element calls for.
 *
 * The model hears of a block of instructions at its end. So what has to precede a block, such as
 * the target of the branch before it, is owed until then.
 */
#include "qemu/osdep.h"
#include "hwtrace.h"
#include "ete.h"

#define OWES_ADDRESS  BIT(0)
#define OWES_CONTEXT  BIT(1)
#define OWES_TRACE_ON BIT(2)
#define OWES_SYNC     BIT(3)
/* The sync fell due in filtered code, so it has an address of its own before the Trace On. */
#define OWES_SYNC_ADDRESS BIT(4)

/* How many elements an injected overflow swallows. */
#define OVERFLOW_ELEMENTS 40

/* How long direct branches may go without a look at whether a sync is due. */
#define PLAIN_CYCLES 256

/* This close to a sync, in bytes, every branch looks, so that a sync can meet any kind of atom. */
#define SYNC_APPROACH 32

/* One periodic sync in so many has an atom after its Trace Info, or before it, as on a Juno. */
#define ATOM_AFTER_INFO_PERIOD	3
#define ATOM_BEFORE_INFO_PERIOD 32

static bool configured(const struct ete *e, uint64_t feature)
{
	return e->regs[TRCCONFIGR] & feature;
}

void ete_start(struct hwtrace *t)
{
	struct ete *e = &t->ete;

	e->owed = OWES_SYNC | OWES_TRACE_ON;
	e->overflow_left = 0;
	e->filtered = e->regs[TRCVIIECTLR] || e->regs[TRCVISSCTLR] ||
		      !(e->regs[TRCVICTLR] & VICTLR_STARTED);
}

/* The target of the last traced branch is not given when it lies where nothing may be traced. */
void ete_enter_region(struct hwtrace *t)
{
	struct ete *e = &t->ete;
	uint64_t victlr = e->regs[TRCVICTLR];

	e->visible = e->running && !t->prohibited && (victlr & VICTLR_EVENT_MASK) &&
		     !(victlr & VICTLR_EXCLUDES(t->context.el));
	e->atoms_until = 0;
	t->predicting = e->visible && (configured(e, CONFIGR_CYCLES) || t->speculation.max_depth);
	if (!e->visible)
		e->owed = (e->owed & OWES_SYNC) | OWES_TRACE_ON;
	else if (t->context.el != e->context.el ||
		 (configured(e, CONFIGR_CID) && t->context.cid != e->context.cid) ||
		 (configured(e, CONFIGR_VMID) && t->context.vmid != e->context.vmid))
		e->owed |= OWES_CONTEXT;
}

static bool comparator_applies(struct hwtrace *t, unsigned int comparator)
{
	return !(t->ete.regs[TRCACATR + 2 * comparator] & ACATR_EXCLUDES(t->context.el));
}

/* Whether one of the ranges in @pairs starts by @low and ends at or after @high. */
static bool ranges_span(struct hwtrace *t, uint32_t pairs, uint64_t low, uint64_t high)
{
	for (pairs &= 0xff; pairs; pairs &= pairs - 1) {
		unsigned int first = 2 * ctz32(pairs);
		const uint64_t *range = &t->ete.regs[TRCACVR + 2 * first];

		if (comparator_applies(t, first) && range[0] <= low && high <= range[2])
			return true;
	}
	return false;
}

/* The address of the last comparator in @singles that the block reaches, plus 1; or 0. */
static uint64_t last_match(struct hwtrace *t, uint32_t singles, uint64_t first, uint64_t last)
{
	uint64_t match = 0;

	for (singles &= 0xffff; singles; singles &= singles - 1) {
		unsigned int comparator = ctz32(singles);
		uint64_t address = t->ete.regs[TRCACVR + 2 * comparator];

		if (comparator_applies(t, comparator) && address >= first && address <= last)
			match = MAX(match, address + 1);
	}
	return match;
}

/* Both the block that starts tracing and the block that stops it are traced. */
static bool start_stop(struct hwtrace *t, uint64_t first, uint64_t last)
{
	uint64_t *regs = t->ete.regs;
	uint64_t start = last_match(t, regs[TRCVISSCTLR], first, last);
	uint64_t stop = last_match(t, regs[TRCVISSCTLR] >> 16, first, last);
	bool active = (regs[TRCVICTLR] & VICTLR_STARTED) || start;

	if (start > stop)
		regs[TRCVICTLR] |= VICTLR_STARTED;
	else if (stop)
		regs[TRCVICTLR] &= ~VICTLR_STARTED;
	return active;
}

/* Gives the N atoms that were held back. It must come before any packet but a source address. */
static void end_run(struct hwtrace *t)
{
	for (; t->ete.not_taken; t->ete.not_taken--)
		packet_atom(t, false, speculation_add(t, false));
}

static void give_atom(struct hwtrace *t, const struct element *element)
{
	end_run(t);
	packet_atom(t, element->taken, speculation_add(t, is_taken_branch(element)));
}

/* A source address says that its instruction was taken, and that none on the way to it was. */
static void give_outcome(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;
	unsigned int shortest_run = hwtrace_options.source_address;

	if (shortest_run && !element->taken) {
		e->not_taken++;
	} else if (shortest_run && e->not_taken >= shortest_run) {
		e->not_taken = 0;
		packets_credit(t, speculation_add(t, is_taken_branch(element)));
		packet_source_address(t, element->from);
	} else {
		give_atom(t, element);
	}
}

static void give_mispredicted(struct hwtrace *t, const struct element *branch)
{
	end_run(t);
	if (branch->kind == LOG_CONDITIONAL) {
		speculation_mispredict(t, branch);
	} else {
		speculation_stray(t, branch);
		give_atom(t, branch);
	}
}

static void pay_target(struct hwtrace *t)
{
	struct ete *e = &t->ete;

	if (e->owed == OWES_ADDRESS)
		packet_address(t, t->block);
	e->owed &= ~OWES_ADDRESS;
}

static bool sync_is_due(struct hwtrace *t)
{
	return t->encoder.bytes >= t->ete.sync_at;
}

/* A block is traced whole if any instruction in it passes the filters. */
bool ete_filter(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;
	uint32_t ranges = e->regs[TRCVIIECTLR];
	uint64_t first = t->block, last = element->from;
	bool active;

	if (element->kind == LOG_EXCEPTION && last == first) {
		active = e->regs[TRCVICTLR] & VICTLR_STARTED;
	} else {
		last -= element->kind == LOG_EXCEPTION ? 4 : 0;
		active = start_stop(t, first, last);
	}
	if (active && (!(ranges & 0xff) || ranges_span(t, ranges, last, first)) &&
	    !ranges_span(t, ranges >> 16, first, last))
		return true;
	pay_target(t);
	/* After a branch with no address, the sync's address would read as that branch's target. */
	if (!e->owed && !e->target_implied && sync_is_due(t) && hwtrace_options.awkward_sync)
		e->owed = OWES_SYNC_ADDRESS;
	e->owed |= OWES_TRACE_ON;
	return false;
}

static void give_trace_info(struct hwtrace *t)
{
	struct ete *e = &t->ete;
	uint64_t period = e->regs[TRCSYNCPR] & 0x1f;
	unsigned int threshold = e->regs[TRCCCCTLR] & ETE_CYCLE_COUNT_MASK;

	packet_trace_info(t, configured(e, CONFIGR_CYCLES) ? threshold : 0);
	e->sync_at = period ? t->encoder.bytes + BIT_ULL(period) : UINT64_MAX;
	t->stats[STAT_SYNCS]++;
}

/* Gives all that a decoder needs to begin at @address. */
static void start_afresh(struct hwtrace *t, uint64_t address)
{
	struct ete *e = &t->ete;

	packet_address_context(t, address, configured(e, CONFIGR_CID), configured(e, CONFIGR_VMID));
	e->context = t->context;
	e->return_count = 0;
	e->timestamp_due = true;
}

static void pay_debts(struct hwtrace *t)
{
	struct ete *e = &t->ete;

	end_run(t);
	if (e->owed & OWES_SYNC) {
		packet_alignment(t);
		give_trace_info(t);
	}
	if (e->owed & OWES_SYNC_ADDRESS) {
		if (e->filtered_syncs++ % 2)
			start_afresh(t, t->block);
		else
			packet_address(t, t->block);
	}
	if (e->owed & OWES_TRACE_ON) {
		packet_trace_on(t);
		e->cycles_known = false;
	}
	if (e->owed & (OWES_SYNC | OWES_TRACE_ON)) {
		start_afresh(t, t->block);
	} else if (e->owed == OWES_ADDRESS) {
		packet_address(t, t->block);
	} else {
		bool cid = t->context.cid != e->context.cid;
		bool vmid = t->context.vmid != e->context.vmid;

		packet_address_context(t, t->block, cid && configured(e, CONFIGR_CID),
				       vmid && configured(e, CONFIGR_VMID));
		e->context = t->context;
	}
	e->owed = 0;
}

static bool broadcasts(struct hwtrace *t, uint64_t address)
{
	uint32_t control = t->ete.regs[TRCBBCTLR];

	return configured(&t->ete, CONFIGR_BROADCAST) &&
	       ranges_span(t, control, address, address) == !!(control & BBCTLR_INCLUDE);
}

/* True if the return stack predicts the target, which then needs no packet. */
static bool use_return_stack(struct ete *e, const struct element *branch)
{
	if (branch->kind == LOG_CALL || branch->kind == LOG_INDIRECT_CALL) {
		if (e->return_count == ETE_RETURN_STACK)
			memmove(e->returns, e->returns + 1,
				--e->return_count * sizeof(*e->returns));
		e->returns[e->return_count++] = branch->from + 4;
		return false;
	}
	if ((branch->kind != LOG_RETURN && branch->kind != LOG_INDIRECT) || !e->return_count ||
	    e->returns[e->return_count - 1] != branch->to)
		return false;
	e->return_count--;
	return true;
}

static void trace_instruction(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;
	bool indirect = element->kind >= LOG_INDIRECT && element->kind <= LOG_ERET;

	if (element->mispredicted && t->speculation.max_depth)
		give_mispredicted(t, element);
	else
		give_outcome(t, element);
	if (!element->taken)
		return;
	if (broadcasts(t, element->from)) {
		e->return_count = 0;
		e->owed |= OWES_ADDRESS;
	} else if (configured(e, CONFIGR_RETURN_STACK) && use_return_stack(e, element)) {
		e->target_implied = true;
	} else if (indirect) {
		e->owed |= OWES_ADDRESS;
	}
}

static void trace_element(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;
	/* An exception at a branch's target gives the one address for both. */
	bool at_target = element->kind == LOG_EXCEPTION && element->from == t->block &&
			 e->owed == OWES_ADDRESS;

	if (e->owed && !at_target)
		pay_debts(t);
	if (element->kind == LOG_EXCEPTION) {
		end_run(t);
		if (t->speculation.max_depth && !at_target)
			speculation_stray(t, element);
		packets_credit(t, speculation_add(t, false));
		packet_exception(t, element->exception_type, element->from, at_target);
		e->owed = OWES_ADDRESS;
	} else {
		trace_instruction(t, element);
	}
}

/*
 * A real unit does not hold up atoms for a periodic sync, so one may fall inside it. The sync's
 * address is then where that branch led, and the branch leaves the return stack alone.
 */
static void trace_with_sync(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;
	bool before_info = false, after_info = false;

	pay_target(t);
	if (hwtrace_options.awkward_sync && !e->owed && element->kind < LOG_ERET) {
		e->running_syncs++;
		before_info = e->running_syncs % ATOM_BEFORE_INFO_PERIOD == 0;
		after_info = !before_info && e->running_syncs % ATOM_AFTER_INFO_PERIOD == 0;
	}
	if (!before_info && !after_info) {
		e->owed |= OWES_SYNC;
		trace_element(t, element);
		return;
	}
	end_run(t);
	packet_alignment(t);
	if (after_info)
		give_trace_info(t);
	give_atom(t, element);
	if (before_info)
		give_trace_info(t);
	start_afresh(t, element->to);
}

static int64_t uncounted_cycles(struct hwtrace *t)
{
	uint64_t cycles = t->cycles - t->ete.counted_cycle;

	return t->ete.cycles_known && cycles <= ETE_CYCLE_COUNT_MASK ? cycles : -1;
}

static void count_cycles(struct hwtrace *t)
{
	struct ete *e = &t->ete;
	int64_t threshold = e->regs[TRCCCCTLR] & ETE_CYCLE_COUNT_MASK;
	int64_t cycles = uncounted_cycles(t);

	if (cycles >= 0 && cycles < threshold)
		return;
	end_run(t);
	speculation_count_cycles(t, cycles < 0 ? -1 : cycles - threshold);
	e->counted_cycle = t->cycles;
	e->cycles_known = true;
}

static void stamp_time(struct hwtrace *t)
{
	struct ete *e = &t->ete;

	end_run(t);
	packet_timestamp(t, trfcr_time(t, t->timestamp_source), e->variant->timestamp_markers,
			 configured(e, CONFIGR_CYCLES) ? uncounted_cycles(t) : -1);
	t->stats[STAT_TIMESTAMPS]++;
	/* Where TRFCR names no counter, the clock is the implementation's own. */
	t->stats[STAT_FOREIGN_TIMESTAMPS] += !t->timestamp_source;
	e->timestamp_cycle = t->cycles;
	e->timestamp_due = false;
}

static bool wants_timestamp(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;

	return e->timestamp_due || element->kind == LOG_EXCEPTION || element->kind == LOG_ERET ||
	       element->kind == LOG_ISB ||
	       (e->timestamp_period && t->cycles - e->timestamp_cycle >= e->timestamp_period);
}

/* True if the element is lost to an injected overflow of the unit's own buffer. */
static bool overflows(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;

	if (!e->overflow_left) {
		if ((e->owed & OWES_SYNC) ||
		    t->encoder.bytes - e->overflow_from < hwtrace_options.overflow_every)
			return false;
		pay_target(t);
		end_run(t);
		speculation_commit_all(t);
		packet_overflow(t);
		log_marker(t, LOG_OVERFLOW, 0);
		t->stats[STAT_OVERFLOWS]++;
		e->overflow_from = t->encoder.bytes;
		e->overflow_left = OVERFLOW_ELEMENTS;
		e->owed = OWES_SYNC | OWES_TRACE_ON;
	}
	e->overflow_left--;
	if (is_taken_branch(element))
		packets_skip_branch(t);
	return true;
}

static void allow_plain_atoms(struct hwtrace *t)
{
	struct ete *e = &t->ete;
	bool plain = !e->owed && !e->filtered && !t->predicting &&
		     !hwtrace_options.overflow_every && !hwtrace_options.source_address &&
		     t->encoder.bytes + SYNC_APPROACH < e->sync_at &&
		     (!e->timestamp_period || e->timestamp_period > PLAIN_CYCLES) &&
		     !configured(e, CONFIGR_BROADCAST | CONFIGR_RETURN_STACK);

	e->atoms_until = plain ? t->cycles + PLAIN_CYCLES : 0;
	if (e->timestamp_period)
		e->atoms_until = MIN(e->atoms_until, e->timestamp_cycle + e->timestamp_period);
}

void ete_trace(struct hwtrace *t, const struct element *element)
{
	struct ete *e = &t->ete;

	t->ordering.source = QUIET_NEEDS_DSB;
	t->ordering.sink = DRAIN_NEEDS_TSB;
	if (unlikely(hwtrace_options.overflow_every) && overflows(t, element))
		return;
	e->target_implied = false;
	if (unlikely(sync_is_due(t)))
		trace_with_sync(t, element);
	else
		trace_element(t, element);
	if (configured(e, CONFIGR_CYCLES))
		count_cycles(t);
	if (t->speculation.max_depth && !e->not_taken)
		speculation_advance(t);
	if (configured(e, CONFIGR_TIMESTAMP) && wants_timestamp(t, element))
		stamp_time(t);
	allow_plain_atoms(t);
}

void ete_flush(struct hwtrace *t)
{
	struct ete *e = &t->ete;

	end_run(t);
	speculation_commit_all(t);
	if (e->running && configured(e, CONFIGR_TIMESTAMP) && !(e->owed & OWES_SYNC) &&
	    t->encoder.held_size)
		stamp_time(t);
	packets_flush(t);
}
