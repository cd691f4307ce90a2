// SPDX-License-Identifier: GPL-2.0
/*
 * This follows a segment packet by packet, and leaves each run of hops to the path cache. Each of
 * its steps returns false if the segment is declined.
 */
#include "decode/flow/walker.h"

const char *decline_name(enum decline reason)
{
	static const char *const names[NR_DECLINES] = {
		[DECLINE_REQUESTED] = "requested",
		[DECLINE_UNSUPPORTED] = "unsupported",
		[DECLINE_AARCH32] = "aarch32",
		[DECLINE_Q_ELEMENT] = "q_element",
		[DECLINE_TRANSACTION] = "transaction",
		[DECLINE_RESET] = "reset",
		[DECLINE_UNKNOWN_OPCODE] = "unknown_opcode",
		[DECLINE_BAD_PACKET] = "bad_packet",
		[DECLINE_INCONSISTENT] = "inconsistent",
	};

	return names[reason];
}

static bool decline(struct walker *walker, enum decline reason)
{
	walker->declined = reason;
	return false;
}

/* Goes on at a sync, knowing nothing of what came before it. */
static bool restart(struct walker *walker, size_t sync)
{
	const struct segment *segment = walker->flow->segment;

	packet_reader_init(&walker->reader, &segment->config, segment->data + sync,
			   segment->size - sync);
	walker->has_info = walker->leads_stamps = false;
	return true;
}

/* With the return stack, the calls in code that cannot be read would leave that wrong. */
static bool lose_code(struct walker *walker, u64 address)
{
	struct flow *flow = walker->flow;
	enum trbe_cause cause;

	/* OpenCSD does not even ask for the last word of the address space. */
	if (address == -(u64)A64_SIZE)
		return decline(walker, DECLINE_INCONSISTENT);
	cause = flow_lose_code(flow, address);
	return !flow->returns.enabled || restart(walker, flow_lose_sync(flow, cause));
}

/* Instructions from the pc on, which may lie in several mappings. */
struct stretch {
	u64 start, end;
	struct a64_instruction
		last;	 /* A64_PLAIN if the stretch ends before one that takes an atom */
	bool unreadable; /* that is because the code ends */
};

/* Goes on through the next instruction that takes an atom, but not beyond @limit. */
static bool extend(struct walker *walker, struct stretch *stretch, u64 limit)
{
	struct locator *locator = &walker->flow->locator;

	stretch->last.class = A64_PLAIN;
	while (stretch->last.class == A64_PLAIN && stretch->end < limit) {
		u64 at = stretch->end;
		const struct code *code = locator_find(locator, at, walker->flow->offset);
		size_t count = code->bytes ? (MIN(code->end, limit) - at) / A64_SIZE : 0;

		stretch->unreadable = !count;
		if (stretch->unreadable)
			break;
		count = a64_scan(code->bytes + (at - code->start), count, at, locator->waits,
				 &stretch->last);
		stretch->end += A64_SIZE * (count + (stretch->last.class != A64_PLAIN));
	}
	return stretch->last.class != A64_UNSURE || decline(walker, DECLINE_UNKNOWN_OPCODE);
}

static bool run_stretch(struct walker *walker, const struct stretch *stretch, bool atom)
{
	struct flow *flow = walker->flow;
	struct trbe_range range = {
		.end = stretch->end,
		.instructions = (stretch->end - stretch->start) / A64_SIZE,
		.kind = stretch->last.class == A64_BRANCH ? stretch->last.kind : TRBE_BRANCH_NONE,
		.last_size = A64_SIZE,
	};

	if (stretch->end != stretch->start) {
		range.start = location_in(
			locator_find(&flow->locator, stretch->start, flow->offset), stretch->start);
		range.taken = atom && range.kind;
		flow_range(flow, &range,
			   range.taken && !is_indirect(range.kind) ? stretch->last.target :
								     TRBE_NO_ADDRESS);
	}
	return !stretch->unreadable || lose_code(walker, stretch->end);
}

/* Comes before each P0 element that runs instructions. */
static bool resolve_branch(struct walker *walker)
{
	struct flow *flow = walker->flow;
	u64 target;

	if (flow->branch.range) {
		target = flow_pop_return(flow);
		if (target == TRBE_NO_ADDRESS)
			return decline(walker, DECLINE_INCONSISTENT);
		flow_address(flow, target);
	}
	if (flow->pc == TRBE_NO_ADDRESS)
		return flow->gap_waits || decline(walker, DECLINE_INCONSISTENT);
	return walker->reader.context.valid || decline(walker, DECLINE_INCONSISTENT);
}

static bool run_atom(struct walker *walker, bool atom)
{
	struct stretch stretch = { 0 };

	if (!resolve_branch(walker))
		return false;
	stretch.start = stretch.end = walker->flow->pc;
	if (stretch.start == TRBE_NO_ADDRESS)
		return true;
	if (!extend(walker, &stretch, UINT64_MAX))
		return false;
	if (!atom && !stretch.unreadable && !a64_may_fall_through(&stretch.last, stretch.end))
		return decline(walker, DECLINE_INCONSISTENT);
	return run_stretch(walker, &stretch, atom);
}

/* The first @skip of the atoms are done already. */
static bool run_atoms(struct walker *walker, struct atoms atoms, unsigned int skip)
{
	struct flow *flow = walker->flow;

	if (flow->offset < flow->segment->overlap)
		return true;
	if (!walker->reader.context.valid && !flow->gap_waits)
		flow_lose(flow, TRBE_CAUSE_NO_SYNC, NULL, TRBE_NO_ADDRESS);
	for (unsigned int i = skip; i < atoms.count && walker->has_info; i++)
		if (!run_atom(walker, (atoms.bits >> i) & 1))
			return false;
	return true;
}

/* All up to the source is one range, as it is for OpenCSD. */
static bool run_to_source(struct walker *walker, u64 source)
{
	struct flow *flow = walker->flow;
	struct stretch stretch = { 0 };
	const struct code *code;

	if (!resolve_branch(walker))
		return false;
	if (!walker->reader.context.valid || source >= -(u64)(2 * A64_SIZE))
		return decline(walker, DECLINE_INCONSISTENT);
	if (flow->pc != TRBE_NO_ADDRESS) {
		code = locator_find(&flow->locator, flow->pc, flow->offset);
		if (!code->bytes && (!lose_code(walker, flow->pc) || !walker->has_info))
			return !walker->declined;
	}

	/* After a gap, only the source itself is known to have run. */
	stretch.start = stretch.end = flow->pc == TRBE_NO_ADDRESS ? source : flow->pc;
	do {
		if (!extend(walker, &stretch, source + A64_SIZE))
			return false;
	} while (stretch.end <= source && !stretch.unreadable &&
		 a64_may_fall_through(&stretch.last, stretch.end));

	if (stretch.unreadable ?
		    flow->pc != TRBE_NO_ADDRESS :
		    stretch.end != source + A64_SIZE || stretch.last.class == A64_PLAIN)
		return decline(walker, DECLINE_INCONSISTENT);
	return run_stretch(walker, &stretch, true);
}

static bool go_to(struct walker *walker, u64 address)
{
	if (flow_contradicts(walker->flow, address))
		return decline(walker, DECLINE_INCONSISTENT);
	flow_address(walker->flow, address);
	return true;
}

/* The instructions from the pc up to an exception. None of them may be one that takes an atom. */
static bool run_up_to(struct walker *walker, u64 end)
{
	struct flow *flow = walker->flow;
	struct stretch stretch = { .start = flow->pc, .end = flow->pc };

	if (flow->pc == TRBE_NO_ADDRESS || path_cache_run_up_to(walker->cache, flow, end))
		return true;
	if (!extend(walker, &stretch, end))
		return false;
	if (flow->pc > end || stretch.last.class != A64_PLAIN)
		return decline(walker, DECLINE_INCONSISTENT);
	return run_stretch(walker, &stretch, false);
}

static bool run_exception(struct walker *walker, const struct packet *packet, u64 address)
{
	if (!packet->exception)
		return decline(walker, DECLINE_RESET);
	if (!walker->reader.context.valid)
		return decline(walker, DECLINE_INCONSISTENT);
	if (packet->is_target ? !go_to(walker, address) : !run_up_to(walker, address))
		return false;
	if (walker->has_info)
		flow_exception(walker->flow, packet->exception, address);
	return true;
}

static bool take_context(struct walker *walker, const struct packet *packet)
{
	const struct context *context = &walker->reader.context;

	if ((packet->has_address && (walker->reader.history[0] & 1)) ||
	    (packet->context_size && !context->aarch64))
		return decline(walker, DECLINE_AARCH32);
	if (packet->context_size)
		locator_set_context(&walker->flow->locator, context->cid, context->vmid);
	return true;
}

static bool run_flow_packet(struct walker *walker, enum packet_type type,
			    const struct packet *packet)
{
	u64 address = walker->reader.history[0];
	struct flow *flow = walker->flow;

	if (walker->leads_stamps)
		stamps_follow(&flow->locator.stamps, &walker->reader, type,
			      flow->segment->data + flow->offset);
	if (type == PACKET_EXCEPTION) {
		if (!packet->is_target && !resolve_branch(walker))
			return false;
		flow->offset += EXCEPTION_SIZE;
	}
	if (!take_context(walker, packet))
		return false;

	switch (type) {
	case PACKET_ADDRESS:
		return go_to(walker, address);
	case PACKET_SOURCE_ADDRESS:
		return run_to_source(walker, address);
	case PACKET_EXCEPTION:
		return run_exception(walker, packet, address);
	case PACKET_TRACE_ON:
		flow_pause(flow);
		return true;
	case PACKET_TIMESTAMP:
		flow_timestamp(flow, walker->reader.timestamp);
		if (packet->has_count)
			flow_cycles_so_far(flow, packet->count);
		return true;
	case PACKET_CYCLES:
		flow_cycles(flow, packet->has_count ? packet->count : 0);
		return true;
	case PACKET_CONTEXT:
		return true;
	case PACKET_DISCARD:
		return restart(walker,
			       flow_discard(flow, walker->reader.next - flow->segment->data));
	case PACKET_Q:
		return decline(walker, DECLINE_Q_ELEMENT);
	case PACKET_TRANSACTION:
		return decline(walker, DECLINE_TRANSACTION);
	case PACKET_RESET:
		return decline(walker, DECLINE_RESET);
	default:
		return decline(walker, DECLINE_BAD_PACKET);
	}
}

/* The bytes that are no packet may be padding, or the start of one that a gap has cut off. */
static bool run_other_bytes(struct walker *walker, enum packet_type type)
{
	struct flow *flow = walker->flow;
	const struct segment *segment = flow->segment;
	size_t offset = flow->offset;
	size_t sync = flow_skip_padding(flow, offset);
	bool cut_off = type == PACKET_INCOMPLETE && segment->last && segment->aux->cut &&
		       !is_resolution_header(segment->data[offset]);

	if (sync == offset && !cut_off)
		return decline(walker, DECLINE_BAD_PACKET);
	walker->leads_stamps = false;
	walker->reader.next = segment->data + (sync == offset ? segment->size : sync);
	return true;
}

static bool run_packet(struct walker *walker, unsigned int skip)
{
	struct packet packet;
	enum packet_type type = packet_read(&walker->reader, &packet);

	switch (type) {
	case PACKET_UNKNOWN:
	case PACKET_INCOMPLETE:
		return run_other_bytes(walker, type);
	case PACKET_END:
	case PACKET_SYNC:
	case PACKET_OTHER:
	case PACKET_INSTRUMENTATION:
		return true;
	case PACKET_ATOMS:
		return run_atoms(walker, packet.atoms, skip);
	case PACKET_OVERFLOW:
		return restart(walker, flow_lose_sync(walker->flow, TRBE_CAUSE_OVERFLOW));
	case PACKET_TRACE_INFO:
		walker->has_info = true;
		if (packet.in_transaction)
			return decline(walker, DECLINE_TRANSACTION);
		return !packet.depth || decline(walker, DECLINE_BAD_PACKET);
	default:
		if (!walker->has_info)
			return decline(walker, DECLINE_BAD_PACKET);
		return run_flow_packet(walker, type, &packet);
	}
}

void walker_begin(struct walker *walker, struct flow *flow, struct path_cache *cache, size_t sync)
{
	const struct unit_config *config = &flow->segment->config;

	*walker = (struct walker){ .flow = flow, .cache = cache };
	restart(walker, sync);
	walker->leads_stamps = flow->locator.stamps.used;
	if ((config->configr & CONFIGR_UNSUPPORTED) ||
	    (!is_ete(config) && FIELD(config->idr1, 11, 8) != 4))
		decline(walker, DECLINE_UNSUPPORTED);
}

static bool is_at_hop(const struct walker *walker)
{
	const struct flow *flow = walker->flow;

	return *walker->reader.next >= HEADER_SOURCE_MATCH && flow->pc != TRBE_NO_ADDRESS &&
	       !flow->gap_waits && walker->reader.context.valid;
}

bool walker_run(struct walker *walker, size_t until)
{
	struct packet_reader *reader = &walker->reader;
	struct flow *flow = walker->flow;
	const struct segment *segment = flow->segment;

	while (!walker->declined && reader->next < reader->end) {
		unsigned int skip = 0;

		flow->offset = reader->next - segment->data;
		if (flow->offset >= until && flow_hand_over(flow))
			return true;
		if (is_at_hop(walker)) {
			skip = path_cache_run(walker->cache, flow, reader);
			flow->offset = reader->next - segment->data;
		}
		run_packet(walker, skip);
	}

	if (!walker->declined && segment->next_address != TRBE_NO_ADDRESS &&
	    flow_contradicts(flow, segment->next_address))
		decline(walker, DECLINE_INCONSISTENT);
	if (!walker->declined)
		flow_end(flow);
	return false;
}
