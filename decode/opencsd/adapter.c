// SPDX-License-Identifier: GPL-2.0
/*
 * Left to itself, OpenCSD drops atoms in silence while it lacks an address, and walks from a stale
 * address when an exception arrives without one. So this watches the packets as well as the
 * elements that come of them. Without speculation a packet's elements come before the next
 * packet, and each range can be checked against where execution must be.
 */
#include "decode/opencsd/adapter.h"

#include "decode/flow/a64.h"
#include "decode/packet/packet.h"
#include "decode/opencsd/quirks.h"
#include "decode/opencsd/speculation.h"
#include "decode/opencsd/decode_tree.h"

#define STEP_SIZE 8192

enum awaited {
	AWAIT_PACKET,
	AWAIT_EXCEPTION_ADDRESS,
	AWAIT_Q_ADDRESS,
};

struct opencsd {
	struct flow flow;
	struct unit_config config;
	dcd_tree_handle_t tree;
	size_t fed;	   /* bytes of the segment */
	size_t packet_end; /* of the last whole packet */
	bool in_step;	   /* the unit does not speculate */
	bool interposing;  /* what OpenCSD now reads is not the capture's */

	bool literal; /* see struct recording */

	/* Reset at each restart. */
	struct {
		size_t origin;
		bool failed;
		enum trbe_cause cause;
		enum awaited awaited;
		enum awaited
			ends_at; /* the ranges now lead up to an exception's or a Q's address */
		u64 address;	 /* the last in a packet */
		bool has_address;
		unsigned int atoms;	/* in the last packet, that have not become ranges */
		bool jumped;		/* OpenCSD has an address that the flow has not */
		bool started;		/* there has been a range */
		bool has_cid, has_vmid; /* an element's own flags for these outlive a reset */
		bool aarch32;		/* OpenCSD may be reading such code */
		u32 new_opcode;		/* the last that it was not shown, */
		u64 new_opcode_end;	/* and the address after it */
		guint generation;	/* of the address space, at the last timestamp */
		struct speculation speculation;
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
	return locator_find(&decoder->flow.locator, address, decoder->flow.offset);
}

static struct reporter *reporter_of(const struct opencsd *decoder)
{
	return decoder->flow.locator.machine->source.recording->reporter;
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
	if (decoder->run.atoms && !decoder->flow.gap_waits)
		flow_lose(&decoder->flow,
			  decoder->run.started ? TRBE_CAUSE_INCONSISTENT : TRBE_CAUSE_NO_SYNC, NULL,
			  TRBE_NO_ADDRESS);
	decoder->run.atoms = 0;
}

static void see_address(struct opencsd *decoder, const ocsd_etmv4_i_pkt *packet)
{
	decoder->run.address = packet->v_addr.val;
	decoder->run.ends_at = decoder->in_step ? decoder->run.awaited : AWAIT_PACKET;
	decoder->run.has_address |= decoder->run.awaited != AWAIT_EXCEPTION_ADDRESS;
	if (decoder->run.awaited == AWAIT_PACKET && decoder->in_step) {
		flow_address(&decoder->flow, decoder->run.address);
		decoder->run.jumped = false;
	}
	decoder->run.awaited = AWAIT_PACKET;
}

/* A JIT, or another thread, replaces code with no change of context that OpenCSD would notice. */
static void forget_old_code(struct opencsd *decoder, u64 timestamp)
{
	const struct locator *locator = &decoder->flow.locator;
	guint generation;

	if (!locator->timed_to || !locator->task)
		return;
	generation = address_space_generation(locator->task->space,
					      recording_time(locator->machine->source.recording,
							     locator->segment->aux, timestamp));
	if (generation != decoder->run.generation)
		decode_tree_forget_code(decoder->tree, read_memory, decoder);
	decoder->run.generation = generation;
}

static void see_packet(const void *context, const ocsd_datapath_op_t op,
		       const ocsd_trc_index_t index, const void *data, const uint32_t size,
		       const uint8_t *bytes)
{
	struct opencsd *decoder = (struct opencsd *)context;
	const ocsd_etmv4_i_pkt *packet = data;

	if (op != OCSD_OP_DATA || decoder->run.failed || decoder->interposing ||
	    packet->type == ETM4_PKT_I_INCOMPLETE_EOT)
		return;
	check_atoms(decoder);
	decoder->flow.offset = decoder->run.origin + index;
	decoder->packet_end = decoder->fed;
	decoder->run.ends_at = AWAIT_PACKET;
	if (!decoder->in_step)
		speculation_see(&decoder->run.speculation, packet, decoder->config.idr8);
	decoder->run.has_cid |= packet->context.updated_c;
	decoder->run.has_vmid |= packet->context.updated_v;
	if (packet->context.updated)
		decoder->run.aarch32 =
			!packet->context.SF || (decoder->run.aarch32 && !decoder->in_step);

	switch (packet->type) {
	case ETM4_PKT_I_ATOM_F1:
	case ETM4_PKT_I_ATOM_F2:
	case ETM4_PKT_I_ATOM_F3:
	case ETM4_PKT_I_ATOM_F4:
	case ETM4_PKT_I_ATOM_F5:
	case ETM4_PKT_I_ATOM_F6:
		decoder->run.atoms = decoder->in_step ? packet->atom.num : 0;
		break;
	case ETM4_PKT_I_TRACE_INFO:
		if (packet->pkt_valid.bits.spec_depth_valid &&
		    packet->curr_spec_depth > decoder->config.idr8)
			fail(decoder, TRBE_CAUSE_BAD_PACKET);
		break;
	case ETM4_PKT_I_TRACE_ON:
		if (decoder->in_step)
			flow_pause(&decoder->flow);
		break;
	case ETM4_PKT_I_TIMESTAMP:
		flow_timestamp(&decoder->flow, packet->ts.timestamp);
		forget_old_code(decoder, packet->ts.timestamp);
		break;
	case ETM4_PKT_I_EXCEPT:
		decoder->run.awaited = AWAIT_EXCEPTION_ADDRESS;
		decoder->run.jumped |= packet->exception_info.addr_interp == 2;
		break;
	case ETM4_PKT_I_Q:
		note_q_element(reporter_of(decoder));
		decoder->run.awaited = AWAIT_Q_ADDRESS;
		decoder->run.jumped = true;
		if (packet->Q_pkt.addr_present)
			see_address(decoder, packet);
		break;
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
	case ETE_PKT_I_TRANS_FAIL:
		decoder->run.jumped = true;
		break;
	case ETM4_PKT_I_OVERFLOW:
		fail(decoder, TRBE_CAUSE_OVERFLOW);
		break;
	case ETM4_PKT_I_BAD_SEQUENCE:
	case ETM4_PKT_I_BAD_TRACEMODE:
	case ETM4_PKT_I_RESERVED:
	case ETM4_PKT_I_RESERVED_CFG:
	case ETM4_PKT_I_NOTSYNC:
		if (size && is_too_new(reporter_of(decoder), &decoder->config, bytes[0]))
			fail(decoder, TRBE_CAUSE_UNSUPPORTED);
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

static struct a64_instruction instruction_at(struct opencsd *decoder, u64 address)
{
	u32 opcode = 0;

	read_memory(decoder, address, OCSD_MEM_SPACE_ANY, sizeof(opcode), (u8 *)&opcode);
	return a64_decode(opcode, address);
}

/* An unconditional branch is always taken, and no branch runs without an atom. */
static bool fits_a64_code(struct opencsd *decoder, const struct trbe_range *range)
{
	if (decoder->run.ends_at == AWAIT_EXCEPTION_ADDRESS) {
		for (u64 at = range->start.address; at < range->end; at += A64_SIZE)
			if (instruction_at(decoder, at).class == A64_BRANCH)
				return false;
		return true;
	}
	if (range->taken || !range->kind || range->kind == TRBE_BRANCH_CONDITIONAL)
		return true;
	/* Some cores trace a branch to the next instruction as not taken. */
	return !is_indirect(range->kind) &&
	       instruction_at(decoder, range->end - A64_SIZE).target == range->end;
}

/* Whether the trace, and not some stale state, has led OpenCSD to @address. */
static bool is_founded(const struct opencsd *decoder, u64 address)
{
	const struct flow *flow = &decoder->flow;

	if (!decoder->in_step || decoder->run.jumped || flow->pc == address)
		return true;
	if (!flow->branch_waits)
		return false;
	return !is_indirect(flow->branch.branch.kind) ||
	       (decoder->config.configr & CONFIGR_RETURN_STACK);
}

static void lose_way(struct opencsd *decoder)
{
	if (!decoder->flow.gap_waits)
		flow_lose(&decoder->flow, TRBE_CAUSE_INCONSISTENT, NULL, TRBE_NO_ADDRESS);
}

/* Whether to go along with OpenCSD at @address. If it should not be there, that is a gap. */
static bool follow(struct opencsd *decoder, u64 address)
{
	/* Before 1.4 it walks on even from beyond an exception's return address. */
	bool beyond =
		decoder->run.ends_at == AWAIT_EXCEPTION_ADDRESS && address > decoder->run.address;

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
	if (decoder->run.ends_at == AWAIT_Q_ADDRESS) {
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
		.start = location_in(find_code(decoder, element->st_addr), element->st_addr),
		.end = element->en_addr,
		.instructions = element->num_instr_range,
		.isa = isa_of(element),
		.kind = kind_of(element),
		.last_size = element->last_instr_sz,
	};
	u64 target;

	range.taken = range.kind && element->last_instr_exec;
	if (!range.start.image)
		lose_way(decoder);
	if (!range.start.image || !follow(decoder, element->st_addr))
		return;
	if (range.isa == TRBE_ISA_A64 && !fits_a64_code(decoder, &range)) {
		flow_lose(&decoder->flow, TRBE_CAUSE_INCONSISTENT,
			  find_code(decoder, element->st_addr), element->st_addr);
		if (!decoder->literal) {
			fail(decoder, TRBE_CAUSE_INCONSISTENT);
			return;
		}
	}

	target = settle_branch(decoder, &range);
	if (range.end == decoder->run.new_opcode_end)
		note_new_opcode(reporter_of(decoder), decoder->run.new_opcode);
	flow_range(&decoder->flow, &range, target);
	decoder->run.atoms -= !!decoder->run.atoms;
	decoder->run.started = true;
	if (decoder->run.jumped || !decoder->in_step)
		decoder->flow.pc = TRBE_NO_ADDRESS;
}

static void see_unreadable(struct opencsd *decoder, u64 address)
{
	const struct code *code = find_code(decoder, address);
	enum trbe_cause cause = code->bytes ? TRBE_CAUSE_UNMAPPED : code->failure;

	if (!follow(decoder, address))
		return;
	flow_lose(&decoder->flow, cause, code, address);
	/* The calls that cannot be seen would leave the return stack wrong. */
	if ((decoder->config.configr & CONFIGR_RETURN_STACK) && !decoder->literal)
		fail(decoder, cause);
}

static void see_exception(struct opencsd *decoder, const ocsd_generic_trace_elem *element)
{
	u64 address = element->en_addr;

	/* A reset has no return address. */
	if (!element->excep_ret_addr || decoder->run.ends_at != AWAIT_EXCEPTION_ADDRESS)
		address = element->exception_number ? address : TRBE_NO_ADDRESS;
	else if (element->excep_ret_addr_br_tgt)
		flow_address(&decoder->flow, address);
	else if (!is_founded(decoder, address))
		lose_way(decoder);
	flow_exception(&decoder->flow, element->exception_number, address);
	decoder->run.jumped = false;
}

static void see_context(struct opencsd *decoder, const ocsd_pe_context *context)
{
	locator_set_context(&decoder->flow.locator, decoder->run.has_cid ? context->context_id : 0,
			    decoder->run.has_vmid ? context->vmid : 0);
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
		flow_lose(&decoder->flow, TRBE_CAUSE_NO_PATH, NULL, element->st_addr);
		break;
	case OCSD_GEN_TRC_ELEM_EXCEPTION:
		see_exception(decoder, element);
		break;
	case OCSD_GEN_TRC_ELEM_PE_CONTEXT:
		see_context(decoder, &element->context);
		break;
	case OCSD_GEN_TRC_ELEM_TRACE_ON:
		if (!decoder->in_step)
			flow_pause(&decoder->flow);
		break;
	case OCSD_GEN_TRC_ELEM_MEMTRANS:
		if (element->mem_trans == OCSD_MEM_TRANS_FAIL)
			flow_pause(&decoder->flow);
		break;
	case OCSD_GEN_TRC_ELEM_NO_SYNC:
		if (element->unsync_eot_info == UNSYNC_DISCARD)
			flow_pause(&decoder->flow);
		else if (element->unsync_eot_info > UNSYNC_RESET_DECODER)
			fail(decoder, TRBE_CAUSE_BAD_PACKET);
		break;
	default:
		break;
	}
	return OCSD_RESP_CONT;
}

struct opencsd *opencsd_new(const struct machine *machine)
{
	struct opencsd *decoder = g_new0(struct opencsd, 1);

	locator_init(&decoder->flow.locator, machine);
	decoder->literal = machine->source.recording->literal;
	return decoder;
}

void opencsd_free(struct opencsd *decoder)
{
	decode_tree_free(decoder->tree);
	locator_clear(&decoder->flow.locator);
	g_free(decoder);
}

static void restart(struct opencsd *decoder, size_t offset)
{
	decode_tree_reset(decoder->tree);
	memset(&decoder->run, 0, sizeof(decoder->run));
	decoder->run.origin = decoder->fed = decoder->packet_end = offset;
}

void opencsd_begin(struct opencsd *decoder, const struct segment *segment, struct sink *sink)
{
	static const struct decode_tree_callbacks callbacks = { see_packet, see_element,
								read_memory };
	const struct unit_config *config = &segment->aux->unit->config;

	if (!decoder->tree || memcmp(config, &decoder->config, sizeof(*config)) != 0) {
		decode_tree_free(decoder->tree);
		decoder->config = *config;
		decoder->tree = decode_tree_new(config, &callbacks, decoder);
		decoder->in_step = !config->idr8;
	}

	flow_begin(&decoder->flow, segment, sink);
	if (decoder->tree)
		restart(decoder, flow_skip_to_sync(&decoder->flow));
	else
		flow_lose(&decoder->flow, TRBE_CAUSE_UNSUPPORTED, NULL, TRBE_NO_ADDRESS);
}

/* A run of zeros is a bad packet to OpenCSD, but it is padding, and no loss. */
static void recover(struct opencsd *decoder)
{
	struct flow *flow = &decoder->flow;
	const u8 *data = flow->segment->data;
	size_t from = MAX(flow->offset, decoder->run.origin + 1);
	size_t sync = from + find_sync(data + from, flow->segment->size - from);
	bool reported = flow->gap_waits && flow->gap.gap.cause == decoder->run.cause;

	if (decoder->run.cause == TRBE_CAUSE_BAD_PACKET && decoder->run.awaited == AWAIT_PACKET &&
	    is_padding(data + flow->offset, sync - flow->offset))
		flow_pause(flow);
	else if (!reported)
		flow_lose(flow, decoder->run.cause, NULL, TRBE_NO_ADDRESS);
	flow->offset = sync;
	restart(decoder, sync);
}

/*
 * OpenCSD runs off its stack of elements if an address that it waits for does not come, or if a
 * packet resolves speculation where there is none.
 */
static bool may_follow(struct opencsd *decoder, const u8 *data, size_t size)
{
	if (decoder->fed != decoder->packet_end)
		return true;
	if (decoder->run.awaited == AWAIT_EXCEPTION_ADDRESS)
		return is_address_header(*data);
	if (!is_resolution_header(*data))
		return true;
	return !decoder->in_step && decoder->run.awaited == AWAIT_PACKET &&
	       !is_absurd_cancel(data, size) &&
	       (speculation_resolve(&decoder->run.speculation, data, size) ||
		takes_any_mispredict(reporter_of(decoder)));
}

/*
 * An exception that gives a branch's target leaves the return stack alone, but OpenCSD pops it
 * unless an address packet came first. So give it some. The exception overrides them, and taking
 * the oldest of three remembered addresses three times leaves those as they were.
 */
static void spare_return_stack(struct opencsd *decoder, const u8 *data, size_t size)
{
	static const u8 oldest_address = 0x92;

	if (!(decoder->config.configr & CONFIGR_RETURN_STACK) ||
	    decoder->fed != decoder->packet_end || decoder->run.awaited != AWAIT_PACKET ||
	    !is_exception_at_target(data, size))
		return;
	decoder->interposing = true;
	for (int i = 0; i < 3; i++)
		decode_tree_feed(decoder->tree, decoder->fed - decoder->run.origin, &oldest_address,
				 1);
	decoder->interposing = false;
}

static void finish(struct opencsd *decoder)
{
	struct flow *flow = &decoder->flow;
	const struct segment *segment = flow->segment;
	size_t whole = decoder->packet_end;
	bool awaited = decoder->run.awaited != AWAIT_PACKET;

	check_atoms(decoder);
	/* Whatever is still speculative was never committed, so nothing more may come of it. */
	decoder->run.failed = true;
	decode_tree_end(decoder->tree);

	if ((awaited || !is_padding(segment->data + whole, segment->size - whole)) &&
	    !(segment->last && segment->aux->cut)) {
		flow->offset = awaited ? flow->offset : whole;
		flow_lose(flow, segment->last ? TRBE_CAUSE_CUT_SHORT : TRBE_CAUSE_BAD_PACKET, NULL,
			  TRBE_NO_ADDRESS);
	}
}

/* A byte at a time, since a packet's watcher cannot stop OpenCSD. */
bool opencsd_step(struct opencsd *decoder)
{
	const struct segment *segment = decoder->flow.segment;

	for (int i = 0; decoder->tree && decoder->fed < segment->size; i++) {
		const u8 *byte = segment->data + decoder->fed;

		if (i == STEP_SIZE)
			return true;
		spare_return_stack(decoder, byte, segment->size - decoder->fed);
		if (!may_follow(decoder, byte, segment->size - decoder->fed)) {
			check_atoms(decoder);
			decoder->flow.offset = decoder->fed;
			fail(decoder, TRBE_CAUSE_BAD_PACKET);
		} else if (!decode_tree_feed(decoder->tree, decoder->fed++ - decoder->run.origin,
					     byte, 1)) {
			fail(decoder, TRBE_CAUSE_BAD_PACKET);
		}
		if (decoder->run.failed)
			recover(decoder);
	}
	if (decoder->tree)
		finish(decoder);
	flow_end(&decoder->flow);
	return false;
}
