// SPDX-License-Identifier: GPL-2.0
/*
 * Left to itself, OpenCSD drops atoms in silence while it lacks an address, and walks from a stale
 * address when an exception arrives without one. So this watches the packets as well as the
 * elements that come of them. A packet's elements come before the next packet, since speculation
 * has been resolved, and each range can be checked against where execution must be.
 */
#include "decode/opencsd/adapter.h"

#include "decode/base/a64.h"
#include "decode/opencsd/decode_tree.h"
#include "decode/opencsd/quirks.h"
#include "decode/packet/writer.h"

/* What an address is for, where it is not simply where execution goes on. */
enum purpose {
	FOR_NOTHING,
	FOR_EXCEPTION,
	FOR_Q_ELEMENT,
	FOR_SOURCE,
};

struct opencsd {
	struct flow *flow;
	struct unit_config config;
	dcd_tree_handle_t tree;
	size_t fed;	   /* bytes of the segment */
	size_t packet_end; /* of the last whole packet */
	GByteArray *restated;

	bool literal; /* see struct recording */

	/* Reset at each restart. */
	struct {
		size_t origin; /* the offset of the sync that OpenCSD started at */
		bool failed, discarded;
		enum trbe_cause cause;
		enum purpose awaited;	/* the address packet that must come next */
		enum purpose ends_at;	/* the ranges now lead up to @address */
		u64 address;		/* the last in a packet */
		bool has_address;	/* OpenCSD's own address came from the trace */
		unsigned int atoms;	/* in the last packet, that have not become ranges */
		bool jumped;		/* OpenCSD has an address that the flow has not */
		bool started;		/* there has been a range */
		bool has_cid, has_vmid; /* the IDs in a packet outlive a reset */
		bool aarch32;		/* OpenCSD is reading such code */
		u32 new_opcode;		/* the last one that OpenCSD was not shown, */
		u64 new_opcode_end;	/* and the address after it */
		u64 epochs;		/* the locator's, when OpenCSD last read code */
		struct packet_reader reader;
	} run;
};

/* Gives up until the next sync. */
static void fail(struct opencsd *decoder, enum trbe_cause cause)
{
	if (decoder->run.failed)
		return;
	decoder->run.failed = true;
	decoder->run.cause = cause;
}

static const struct code *find_code(struct opencsd *decoder, u64 address)
{
	return locator_find(&decoder->flow->locator, address, decoder->flow->offset);
}

static struct reporter *reporter_of(const struct opencsd *decoder)
{
	return decoder->flow->locator.machine->source.recording->reporter;
}

static uint32_t read_memory(const void *context, const ocsd_vaddr_t address,
			    const ocsd_mem_space_acc_t space G_GNUC_UNUSED, const uint32_t size,
			    uint8_t *bytes)
{
	struct opencsd *decoder = (struct opencsd *)context;
	const struct code *code = find_code(decoder, address);
	u32 available = code->bytes ? MIN(MIN(size, A64_SIZE), code->end - address) : 0;

	if (available)
		memcpy(bytes, code->bytes + (address - code->start), available);
	if (available == A64_SIZE && !decoder->run.aarch32 &&
	    known_opcode(load32(bytes)) != load32(bytes)) {
		decoder->run.new_opcode = load32(bytes);
		decoder->run.new_opcode_end = address + A64_SIZE;
		memcpy(bytes, &(u32){ known_opcode(load32(bytes)) }, A64_SIZE);
	}
	return available;
}

/* Atoms that OpenCSD had no address for are instructions that it did not report. */
static void check_atoms(struct opencsd *decoder)
{
	if (!decoder->run.atoms)
		return;
	if (!decoder->flow->gap_waits)
		flow_lose(decoder->flow,
			  decoder->run.started ? TRBE_CAUSE_INCONSISTENT : TRBE_CAUSE_NO_SYNC, NULL,
			  TRBE_NO_ADDRESS);
	decoder->run.has_address &= decoder->run.started;
	decoder->run.atoms = 0;
}

/* With the return stack, the calls in code that cannot be read would leave that wrong. */
static void lose_code(struct opencsd *decoder, u64 address)
{
	enum trbe_cause cause = flow_lose_code(decoder->flow, address);

	decoder->run.has_address = false;
	if (decoder->flow->returns.enabled)
		fail(decoder, cause);
}

static void see_address(struct opencsd *decoder, const ocsd_etmv4_i_pkt *packet)
{
	decoder->run.address = packet->v_addr.val;
	decoder->run.ends_at = decoder->run.awaited;
	decoder->run.has_address |= decoder->run.awaited != FOR_EXCEPTION;
	if (decoder->run.awaited == FOR_NOTHING) {
		flow_address(decoder->flow, decoder->run.address);
		decoder->run.jumped = false;
	}
	decoder->run.awaited = FOR_NOTHING;
}

/* OpenCSD does not read the A64 code on the way to a source address. */
static void see_source(struct opencsd *decoder, const ocsd_etmv4_i_pkt *packet)
{
	u64 pc = decoder->flow->pc;

	decoder->run.address = packet->v_addr.val;
	decoder->run.ends_at = FOR_SOURCE;
	if (pc != TRBE_NO_ADDRESS && !find_code(decoder, pc)->bytes)
		lose_code(decoder, pc);
}

static void see_context(struct opencsd *decoder, const etmv4_context_t *context)
{
	decoder->run.has_cid |= context->updated_c;
	decoder->run.has_vmid |= context->updated_v;
	decoder->run.aarch32 = !context->SF;
	locator_set_context(&decoder->flow->locator, decoder->run.has_cid ? context->ctxtID : 0,
			    decoder->run.has_vmid ? context->VMID : 0);
}

/* A JIT, or another thread, replaces code with no change of context that OpenCSD would notice. */
static void forget_old_code(struct opencsd *decoder)
{
	struct locator *locator = &decoder->flow->locator;

	locator_advance(locator, decoder->flow->offset);
	if (decoder->run.epochs != locator->epoch + locator->timed_epoch)
		decode_tree_forget_code(decoder->tree, read_memory, decoder);
	decoder->run.epochs = locator->epoch + locator->timed_epoch;
}

static void see_packet(const void *context, const ocsd_datapath_op_t op,
		       const ocsd_trc_index_t index, const void *data, const uint32_t size,
		       const uint8_t *bytes)
{
	struct opencsd *decoder = (struct opencsd *)context;
	const ocsd_etmv4_i_pkt *packet = data;
	struct flow *flow = decoder->flow;

	if (op != OCSD_OP_DATA || decoder->run.failed || packet->type == ETM4_PKT_I_INCOMPLETE_EOT)
		return;
	check_atoms(decoder);
	flow->offset = decoder->run.origin + index;
	decoder->packet_end = decoder->fed;
	decoder->run.ends_at = FOR_NOTHING;
	if (packet->context.updated)
		see_context(decoder, &packet->context);
	forget_old_code(decoder);

	switch (packet->type) {
	case ETM4_PKT_I_ATOM_F1:
	case ETM4_PKT_I_ATOM_F2:
	case ETM4_PKT_I_ATOM_F3:
	case ETM4_PKT_I_ATOM_F4:
	case ETM4_PKT_I_ATOM_F5:
	case ETM4_PKT_I_ATOM_F6:
		decoder->run.atoms = flow->offset < flow->segment->overlap ? 0 : packet->atom.num;
		break;
	case ETM4_PKT_I_TRACE_INFO:
		if (packet->pkt_valid.bits.spec_depth_valid && packet->curr_spec_depth)
			fail(decoder, TRBE_CAUSE_BAD_PACKET);
		break;
	case ETM4_PKT_I_TRACE_ON:
		flow_pause(flow);
		break;
	case ETM4_PKT_I_TIMESTAMP:
		flow_timestamp(flow, packet->ts.timestamp);
		if (*bytes == HEADER_TIMESTAMP_CYCLES)
			flow_cycles_so_far(flow, packet->cycle_count);
		break;
	case ETM4_PKT_I_CCNT_F1:
	case ETM4_PKT_I_CCNT_F2:
	case ETM4_PKT_I_CCNT_F3:
		flow_cycles(flow, packet->cycle_count);
		break;
	case ETM4_PKT_I_EXCEPT:
		decoder->run.awaited = FOR_EXCEPTION;
		decoder->run.jumped |= packet->exception_info.addr_interp == 2;
		break;
	case ETM4_PKT_I_Q:
		note_q_element(reporter_of(decoder));
		decoder->run.awaited = FOR_Q_ELEMENT;
		decoder->run.jumped = true;
		if (packet->Q_pkt.addr_present)
			see_address(decoder, packet);
		break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		see_source(decoder, packet);
		break;
	case ETE_PKT_I_TRANS_FAIL:
		decoder->run.jumped = true;
		break;
	case ETM4_PKT_I_DISCARD:
		decoder->run.failed = decoder->run.discarded = true;
		break;
	case ETM4_PKT_I_OVERFLOW:
		fail(decoder, TRBE_CAUSE_OVERFLOW);
		break;
	case ETM4_PKT_I_BAD_SEQUENCE:
	case ETM4_PKT_I_BAD_TRACEMODE:
	case ETM4_PKT_I_RESERVED:
	case ETM4_PKT_I_RESERVED_CFG:
	case ETM4_PKT_I_NOTSYNC:
		fail(decoder, TRBE_CAUSE_BAD_PACKET);
		break;
	default:
		if (size && is_address_header(bytes[0]))
			see_address(decoder, packet);
	}
}

static enum trbe_branch_kind kind_of(const ocsd_generic_trace_elem *element)
{
	bool link = element->last_i_subtype == OCSD_S_INSTR_BR_LINK;

	if (element->last_i_type == OCSD_INSTR_BR && link)
		return TRBE_BRANCH_CALL;
	if (element->last_i_type == OCSD_INSTR_BR)
		return element->last_instr_cond ? TRBE_BRANCH_CONDITIONAL : TRBE_BRANCH_JUMP;
	if (element->last_i_type != OCSD_INSTR_BR_INDIRECT)
		return TRBE_BRANCH_NONE;
	if (element->last_i_subtype == OCSD_S_INSTR_NONE)
		return TRBE_BRANCH_INDIRECT_JUMP;
	if (element->last_i_subtype == OCSD_S_INSTR_V8_ERET)
		return TRBE_BRANCH_EXCEPTION_RETURN;
	return link ? TRBE_BRANCH_INDIRECT_CALL : TRBE_BRANCH_RETURN;
}

/* Its class is A64_UNSURE if it cannot be read. */
static struct a64_instruction instruction_at(struct opencsd *decoder, u64 address)
{
	u32 opcode;

	if (read_memory(decoder, address, OCSD_MEM_SPACE_ANY, A64_SIZE, (u8 *)&opcode) < A64_SIZE)
		return (struct a64_instruction){ .class = A64_UNSURE };
	return a64_decode(opcode, address);
}

/* An unconditional branch is always taken, and no branch runs before an exception without an atom. */
static bool fits_a64_code(struct opencsd *decoder, const struct trbe_range *range)
{
	enum purpose ends_at = decoder->run.ends_at;
	struct a64_instruction instruction;

	for (u64 at = range->start.address; ends_at == FOR_EXCEPTION && at < range->end;
	     at += A64_SIZE)
		if (instruction_at(decoder, at).class == A64_BRANCH)
			return false;
	for (u64 at = range->start.address; ends_at == FOR_SOURCE && at + A64_SIZE < range->end;
	     at += A64_SIZE) {
		instruction = instruction_at(decoder, at);
		if (instruction.class == A64_UNSURE ||
		    !a64_may_fall_through(&instruction, at + A64_SIZE))
			return false;
	}
	if (range->taken || !range->kind || range->kind == TRBE_BRANCH_CONDITIONAL)
		return true;
	instruction = instruction_at(decoder, range->end - A64_SIZE);
	return a64_may_fall_through(&instruction, range->end);
}

/* Whether the trace, and not some stale state, has led OpenCSD to @address. */
static bool is_founded(const struct opencsd *decoder, u64 address)
{
	const struct flow *flow = decoder->flow;

	/* Only OpenCSD knows the target of a direct branch in A32 or T32. */
	return decoder->run.jumped || flow->pc == address ||
	       (flow->branch.range && !is_indirect(flow_waiting_kind(flow)));
}

static void lose_way(struct opencsd *decoder)
{
	if (!decoder->flow->gap_waits)
		flow_lose(decoder->flow, TRBE_CAUSE_INCONSISTENT, NULL, TRBE_NO_ADDRESS);
}

/* Whether to go along with OpenCSD at @address. If it should not be there, that is a gap. */
static bool follow(struct opencsd *decoder, u64 address)
{
	/* Before 1.4 it walks on even from beyond an exception's return address. */
	bool beyond = decoder->run.ends_at == FOR_EXCEPTION && address > decoder->run.address;

	if (!beyond && is_founded(decoder, address))
		return true;
	lose_way(decoder);
	return !beyond && decoder->literal && decoder->run.has_address;
}

/* Returns the target of the range's taken branch, if that is known by now. */
static u64 settle_branch(struct opencsd *decoder, struct trbe_range *range)
{
	struct a64_instruction last;

	/* A Q element has no atom: only the address after it tells. */
	if (decoder->run.ends_at == FOR_Q_ELEMENT) {
		range->taken = range->taken && decoder->run.address != range->end;
		return decoder->run.address;
	}
	if (range->isa != TRBE_ISA_A64 || !range->taken || is_indirect(range->kind))
		return TRBE_NO_ADDRESS;
	last = instruction_at(decoder, range->end - A64_SIZE);
	return last.class == A64_BRANCH ? last.target : TRBE_NO_ADDRESS;
}

static enum trbe_isa isa_of(const ocsd_generic_trace_elem *element)
{
	if (element->isa == ocsd_isa_aarch64)
		return TRBE_ISA_A64;
	return element->isa == ocsd_isa_arm ? TRBE_ISA_A32 : TRBE_ISA_T32;
}

static void see_range(struct opencsd *decoder, const ocsd_generic_trace_elem *element)
{
	struct trbe_range range = {
		.end = element->en_addr,
		.instructions = element->num_instr_range,
		.isa = isa_of(element),
		.kind = kind_of(element),
		.last_size = element->last_instr_sz,
	};
	bool from_source = decoder->run.ends_at == FOR_SOURCE;
	u64 start = element->st_addr, target;

	/* Whatever came before it, the instruction at a source address ran. */
	if (from_source && !is_founded(decoder, start)) {
		lose_way(decoder);
		start = range.end - range.last_size;
		range.instructions = 1;
	}
	range.start = location_in(find_code(decoder, start), start);
	range.taken = range.kind && element->last_instr_exec;
	if (!range.start.image || range.end <= start) {
		lose_way(decoder);
		return;
	}
	if (!from_source && !follow(decoder, start))
		return;
	if (range.isa == TRBE_ISA_A64 && !fits_a64_code(decoder, &range)) {
		flow_lose(decoder->flow, TRBE_CAUSE_INCONSISTENT, find_code(decoder, start), start);
		if (!decoder->literal || from_source) {
			fail(decoder, TRBE_CAUSE_INCONSISTENT);
			return;
		}
	}

	target = settle_branch(decoder, &range);
	if (range.end == decoder->run.new_opcode_end)
		note_new_opcode(reporter_of(decoder), decoder->run.new_opcode);
	flow_range(decoder->flow, &range, target);
	if (from_source)
		flow_confirm(decoder->flow);
	decoder->run.atoms -= !!decoder->run.atoms;
	decoder->run.started = true;
	decoder->run.has_address |= from_source;
	if (decoder->run.jumped)
		decoder->flow->pc = TRBE_NO_ADDRESS;
}

static void see_unreadable(struct opencsd *decoder, u64 address)
{
	if (decoder->run.ends_at == FOR_SOURCE || follow(decoder, address))
		lose_code(decoder, address);
}

static void see_exception(struct opencsd *decoder, const ocsd_generic_trace_elem *element)
{
	u64 address = element->en_addr;

	/* A reset has no return address. */
	if (!element->excep_ret_addr || decoder->run.ends_at != FOR_EXCEPTION)
		address = element->exception_number ? address : TRBE_NO_ADDRESS;
	else if (element->excep_ret_addr_br_tgt)
		flow_address(decoder->flow, address);
	else if (!is_founded(decoder, address))
		lose_way(decoder);
	flow_exception(decoder->flow, element->exception_number, address);
	decoder->run.jumped = false;
}

static ocsd_datapath_resp_t see_element(const void *context,
					const ocsd_trc_index_t index G_GNUC_UNUSED,
					const uint8_t id G_GNUC_UNUSED,
					const ocsd_generic_trace_elem *element)
{
	struct opencsd *decoder = (struct opencsd *)context;

	if (decoder->run.failed)
		return OCSD_RESP_CONT;

	switch (element->elem_type) {
	case OCSD_GEN_TRC_ELEM_INSTR_RANGE:
		see_range(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_ADDR_NACC:
		see_unreadable(decoder, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_I_RANGE_NOPATH:
		flow_lose(decoder->flow, TRBE_CAUSE_NO_PATH, NULL, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		see_exception(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		if (element->mem_trans == OCSD_MEM_TRANS_FAIL)
			flow_pause(decoder->flow);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (element->unsync_eot_info > UNSYNC_RESET_DECODER)
			fail(decoder, TRBE_CAUSE_BAD_PACKET);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

struct opencsd *opencsd_new(struct flow *flow)
{
	struct opencsd *decoder = g_new0(struct opencsd, 1);

	decoder->flow = flow;
	decoder->restated = g_byte_array_new();
	decoder->literal = flow->locator.machine->source.recording->literal;
	return decoder;
}

void opencsd_free(struct opencsd *decoder)
{
	decode_tree_free(decoder->tree);
	g_byte_array_unref(decoder->restated);
	g_free(decoder);
}

static void restart(struct opencsd *decoder, size_t offset)
{
	const struct segment *segment = decoder->flow->segment;

	decode_tree_reset(decoder->tree);
	memset(&decoder->run, 0, sizeof(decoder->run));
	decoder->run.origin = decoder->fed = decoder->packet_end = offset;
	packet_reader_init(&decoder->run.reader, &segment->config, segment->data, segment->size);
}

void opencsd_begin(struct opencsd *decoder, size_t sync)
{
	static const struct decode_tree_callbacks callbacks = { see_packet, see_element,
								read_memory };
	struct flow *flow = decoder->flow;
	struct unit_config config = flow->segment->config;

	if (!decoder->literal)
		flow_track_doubt(flow);
	config.configr &= ~CONFIGR_RETURN_STACK;
	if (!decoder->tree || memcmp(&config, &decoder->config, sizeof(config)) != 0) {
		decode_tree_free(decoder->tree);
		decoder->config = config;
		decoder->tree = decode_tree_new(&config, &callbacks, decoder);
	}
	if (decoder->tree)
		restart(decoder, sync);
	else
		flow_lose(flow, TRBE_CAUSE_UNSUPPORTED, NULL, TRBE_NO_ADDRESS);
}

static void recover(struct opencsd *decoder)
{
	struct flow *flow = decoder->flow;

	flow->offset = MAX(flow->offset, decoder->run.origin + 1);
	restart(decoder, decoder->run.discarded ? flow_discard(flow, decoder->fed) :
						  flow_lose_sync(flow, decoder->run.cause));
}

/* A byte at a time, since a packet's watcher cannot stop OpenCSD. */
static void feed(struct opencsd *decoder, size_t offset, const u8 *bytes, size_t size)
{
	for (size_t i = 0; i < size && !decoder->run.failed; i++)
		if (!decode_tree_feed(decoder->tree, offset + i - decoder->run.origin, bytes + i,
				      1))
			fail(decoder, TRBE_CAUSE_BAD_PACKET);
}

static void reject_packet(struct opencsd *decoder, size_t offset)
{
	decoder->flow->offset = offset;
	fail(decoder, TRBE_CAUSE_BAD_PACKET);
}

/*
 * OpenCSD's return stack goes wrong at a sync, at a source address, and at an exception that gives
 * a branch's target. So it is told that there is none, and is given an address packet for each
 * return. Those would upset the compression of the others, so all addresses are given in full.
 */
static struct packet_writer new_packet(struct opencsd *decoder)
{
	return (struct packet_writer){ g_byte_array_set_size(decoder->restated, 0),
				       TRBE_NO_ADDRESS };
}

static void feed_return(struct opencsd *decoder, size_t offset)
{
	struct packet_writer writer = new_packet(decoder);
	struct flow *flow = decoder->flow;
	u64 target;

	if (decoder->run.failed || !flow->branch.range || !is_indirect(flow_waiting_kind(flow)))
		return;
	target = flow_pop_return(flow);
	if (target == TRBE_NO_ADDRESS) {
		flow->offset = offset;
		fail(decoder, TRBE_CAUSE_INCONSISTENT);
		return;
	}
	packet_write_address(&writer, target);
	feed(decoder, offset, writer.bytes->data, writer.bytes->len);
}

static void feed_restated(struct opencsd *decoder, size_t offset, const struct held_packet *held)
{
	struct atoms atoms = held->packet.atoms;
	struct packet_writer writer;

	for (unsigned int i = 0; i < atoms.count; i++) {
		feed_return(decoder, offset);
		writer = new_packet(decoder);
		packet_write_atoms(&writer, (struct atoms){ (atoms.bits >> i) & 1, 1 });
		feed(decoder, offset, writer.bytes->data, writer.bytes->len);
	}
	if (atoms.count)
		return;
	if (held->type != PACKET_ADDRESS && !held->packet.is_target)
		feed_return(decoder, offset);
	writer = new_packet(decoder);
	packet_write(&writer, held);
	feed(decoder, offset, writer.bytes->data, writer.bytes->len);
}

/* Deals with the next packet if OpenCSD is not to see it as it is. Returns whether it did. */
static bool intercept_packet(struct opencsd *decoder)
{
	struct packet_reader *reader = &decoder->run.reader;
	struct flow *flow = decoder->flow;
	size_t offset = decoder->fed;
	u8 header = flow->segment->data[offset];
	struct held_packet held;

	check_atoms(decoder);
	/* OpenCSD runs off its stack of elements at each of these. */
	if (is_resolution_header(header) ||
	    (decoder->run.awaited == FOR_EXCEPTION && !is_address_header(header))) {
		reject_packet(decoder, offset);
		return true;
	}
	if (!decoder->run.awaited &&
	    (!header || (header == HEADER_IGNORE && !is_at_least_etm(&decoder->config, 3))))
		decoder->fed = decoder->packet_end = flow_skip_padding(flow, offset);
	if (decoder->fed != offset || (!flow->returns.enabled && header != HEADER_INSTRUMENTATION))
		return decoder->fed != offset;

	reader->next = flow->segment->data + offset;
	packet_hold(reader, &held);
	if (held.type == PACKET_UNKNOWN) {
		reject_packet(decoder, offset);
		return true;
	}
	/* Before 1.4, OpenCSD takes an instrumentation packet for damage. */
	if (held.type != PACKET_INSTRUMENTATION && held.type != PACKET_ATOMS &&
	    !held.packet.has_address)
		return false;
	decoder->fed = decoder->packet_end = offset + held.size;
	if (held.type != PACKET_INSTRUMENTATION)
		feed_restated(decoder, offset, &held);
	return true;
}

static void finish(struct opencsd *decoder)
{
	struct flow *flow = decoder->flow;

	check_atoms(decoder);
	decoder->run.failed = true;
	decode_tree_end(decoder->tree);
	if (!decoder->run.awaited)
		flow->offset = decoder->packet_end;
	if (flow->offset < flow->segment->size)
		flow_cut_packet(flow);
}

bool opencsd_run(struct opencsd *decoder, size_t until)
{
	struct flow *flow = decoder->flow;
	const struct segment *segment = flow->segment;

	while (decoder->tree && decoder->fed < segment->size) {
		size_t offset = decoder->fed;
		bool between_packets = offset == decoder->packet_end;

		if (between_packets && offset >= until && flow_hand_over(flow))
			return true;
		if (!between_packets || !intercept_packet(decoder)) {
			decoder->fed++;
			feed(decoder, offset, segment->data + offset, 1);
		}
		if (decoder->run.failed)
			recover(decoder);
	}
	if (decoder->tree)
		finish(decoder);
	flow_end(flow);
	return false;
}
