// SPDX-License-Identifier: GPL-2.0
/*
 * This follows a segment packet by packet, and leaves each run of plain hops to hops.c. It takes
 * only trace that is in perfect order, apart from code that is missing: at anything else it
 * declines. Every count is a sum, so that it then takes back what it has counted by going over the
 * same packets again with a step of -1, and the usual case keeps no log.
 */
#include "decode/flow/walker.h"

#include "decode/flow/path_cache.h"

#define RETURN_STACK_SIZE 16

/* With its hash table this is some 30 MiB. */
#define MAX_BLOCKS 250000

/* An exception's address packet comes after its two bytes. */
#define EXCEPTION_SIZE 2

struct walker {
	struct graph graph;
	struct hops hops;
	u64 bytes;			 /* since the hops were flushed */
	const struct aux_buffer *narrow; /* the last one that was ambiguous */
};

/* One pass over one segment. Its state mirrors struct flow. */
struct pass {
	struct graph *graph;
	struct hops *hops;
	struct packet_reader reader;
	const struct segment *segment;
	u64 step;
	size_t offset;

	bool new_context; /* it takes effect at the next atom or exception */
	bool has_view;
	u64 instructions; /* of the current thread */
	u64 pc;
	bool running;
	struct block *block;  /* at the pc, if that has been looked up */
	struct block *branch; /* an indirect one, that waits for its target */

	bool in_gap;
	struct trbe_loss gap;
	size_t gap_offset;
	int gap_tid;

	bool has_return_stack;
	unsigned int top, depth;
	u64 return_stack[RETURN_STACK_SIZE];
};

static void count_thread(struct pass *pass, int pid, int tid)
{
	struct trbe_thread thread = { pid, tid, NULL, pass->instructions * pass->step };

	if (pass->instructions)
		counts_add_thread(pass->graph->counts, &thread);
	pass->instructions = 0;
}

static bool apply_context(struct pass *pass)
{
	const struct context *context = &pass->reader.context;
	struct locator *locator = &pass->graph->locator;
	int pid = locator->pid, tid = locator->tid;

	if (!pass->new_context)
		return context->valid;
	pass->new_context = false;
	locator_set_context(locator, context->cid, context->vmid);
	if (locator->tid != tid) {
		count_thread(pass, pid, tid);
		pass->has_view = false;
		pass->block = NULL;
	}
	return true;
}

static struct block *block_at(struct pass *pass, u64 address)
{
	if (!pass->has_view || is_kernel_address(address) != pass->graph->kernel)
		pass->has_view = graph_select(pass->graph, address);
	return pass->has_view ? graph_block(pass->graph, address) : NULL;
}

static void end_gap(struct pass *pass)
{
	if (!pass->in_gap)
		return;
	pass->in_gap = false;
	pass->gap.gaps = pass->step;
	pass->gap.bytes = (pass->offset - pass->gap_offset) * pass->step;
	counts_add_loss(pass->graph->counts, &pass->gap);
}

static void lose_pc(struct pass *pass)
{
	pass->pc = TRBE_NO_ADDRESS;
	pass->block = NULL;
}

static bool lose(struct pass *pass, const struct block *block)
{
	int tid = pass->graph->locator.tid;

	lose_pc(pass);
	pass->running = false;
	if (!pass->in_gap || pass->gap.cause != block->failure || pass->gap.image != block->image ||
	    pass->gap_tid != tid) {
		end_gap(pass);
		pass->in_gap = true;
		pass->gap.cause = block->failure;
		pass->gap.image = block->image;
		pass->gap_offset = pass->offset;
		pass->gap_tid = tid;
	}
	/* OpenCSD does not even ask for the last word of the address space. */
	return !pass->has_return_stack && block->start != -(u64)A64_SIZE;
}

static bool go_to(struct pass *pass, u64 address)
{
	if (address & 1 || (pass->running && pass->pc != TRBE_NO_ADDRESS && pass->pc != address))
		return false;
	pass->pc = address;
	pass->block = NULL;
	if (!pass->branch)
		return true;

	pass->block = block_at(pass, address);
	if (!pass->block)
		return false;
	graph_count_edge(pass->graph, pass->branch, pass->block, pass->step);
	pass->branch = NULL;
	return true;
}

static void pause_flow(struct pass *pass)
{
	if (pass->branch)
		graph_count_edge(pass->graph, pass->branch, NULL, pass->step);
	end_gap(pass);
	lose_pc(pass);
	pass->branch = NULL;
	pass->running = false;
	pass->depth = 0;
}

static void push_return(struct pass *pass, u64 address)
{
	pass->return_stack[++pass->top % RETURN_STACK_SIZE] = address;
	pass->depth = MIN(pass->depth + 1, RETURN_STACK_SIZE);
}

/* An indirect branch with no address after it went to the top of the return stack. */
static bool pop_return(struct pass *pass, u64 *address)
{
	if (!pass->depth)
		return false;
	pass->depth--;
	*address = pass->return_stack[pass->top-- % RETURN_STACK_SIZE];
	return true;
}

static bool resolve_branch(struct pass *pass)
{
	u64 address;

	return !pass->branch || (pop_return(pass, &address) && go_to(pass, address));
}

static bool run_atom(struct pass *pass, bool taken)
{
	struct block *block;

	if (!resolve_branch(pass))
		return false;
	if (pass->pc == TRBE_NO_ADDRESS)
		return pass->in_gap;

	block = pass->block ?: block_at(pass, pass->pc);
	if (block && block->state == BLOCK_UNREADABLE)
		return lose(pass, block);
	if (!block || !block_accepts(block, taken))
		return false;

	if (is_indirect(block->kind)) {
		lose_pc(pass);
		pass->branch = block;
	} else {
		pass->block = graph_follow(pass->graph, block, taken);
		if (!pass->block)
			return false;
		pass->pc = pass->block->start;
	}
	if (pass->has_return_stack &&
	    (block->kind == TRBE_BRANCH_CALL || block->kind == TRBE_BRANCH_INDIRECT_CALL))
		push_return(pass, block_end(block));

	end_gap(pass);
	block->count[taken] += pass->step;
	pass->instructions += block->instructions;
	pass->running = true;
	return true;
}

static bool run_atoms(struct pass *pass, struct atoms atoms)
{
	if (!apply_context(pass))
		return false;
	for (unsigned int i = 0; i < atoms.count; i++)
		if (!run_atom(pass, (atoms.bits >> i) & 1))
			return false;
	return true;
}

/* The instructions from the pc up to an exception. None of them may be one that takes an atom. */
static bool run_up_to(struct pass *pass, u64 end)
{
	struct range_count range = { .last_size = A64_SIZE, .count = pass->step };
	const struct block *block;

	if (pass->pc == TRBE_NO_ADDRESS)
		return pass->in_gap && !pass->graph->locator.machine->source.recording->literal;
	if (pass->pc >= end)
		return pass->pc == end;

	block = block_at(pass, pass->pc);
	if (block && block->state == BLOCK_UNREADABLE)
		return lose(pass, block);
	if (!block || end > block_end(block) - (block->state == BLOCK_WHOLE ? A64_SIZE : 0))
		return false;

	range.image = block->image;
	range.start = block->start - block->bias;
	range.end = end - block->bias;
	range.instructions = (end - block->start) / A64_SIZE;
	counts_add_range(pass->graph->counts, &range);
	pass->instructions += range.instructions;
	return true;
}

static bool run_exception(struct pass *pass, const struct packet *packet)
{
	u64 address = pass->reader.history[0];

	pass->offset += EXCEPTION_SIZE;
	if (packet->has_context || address & 1 || !apply_context(pass))
		return false;

	if (!packet->is_target) {
		if (!resolve_branch(pass) || !run_up_to(pass, address))
			return false;
	} else if (!go_to(pass, address)) {
		return false;
	}
	end_gap(pass);
	lose_pc(pass);
	pass->running = true;
	pass->graph->counts->exceptions += pass->step;
	return true;
}

static bool run_packet(struct pass *pass, enum packet_type type, const struct packet *packet)
{
	if ((type == PACKET_CONTEXT || type == PACKET_ADDRESS) && packet->has_context) {
		if (!pass->reader.context.aarch64)
			return false;
		pass->new_context = true;
	}

	switch (type) {
	case PACKET_ATOMS:
		return run_atoms(pass, packet->atoms);
	case PACKET_ADDRESS:
		return go_to(pass, pass->reader.history[0]);
	case PACKET_EXCEPTION:
		return run_exception(pass, packet);
	case PACKET_TRACE_ON:
		pause_flow(pass);
		return true;
	case PACKET_OTHER:
	case PACKET_TIMESTAMP:
	case PACKET_CONTEXT:
		return true;
	default:
		return false;
	}
}

/* A hop does not know the return stack, nor anything that is still pending. */
static void run_hops(struct pass *pass)
{
	const u8 *from = pass->reader.next;

	if (!pass->running || !pass->block || pass->new_context || pass->has_return_stack)
		return;
	pass->instructions += hops_run(pass->hops, &pass->reader, &pass->pc, (int)pass->step);
	if (pass->reader.next != from)
		pass->block = NULL;
}

static bool run_segment(struct pass *pass)
{
	const struct segment *segment = pass->segment;
	enum packet_type type;
	struct packet packet;

	if (packet_read(&pass->reader, &packet) != PACKET_OTHER ||
	    pass->reader.next != segment->data + SYNC_SIZE ||
	    packet_read(&pass->reader, &packet) != PACKET_TRACE_INFO)
		return false;

	do {
		run_hops(pass);
		pass->offset = pass->reader.next - segment->data;
		type = packet_read(&pass->reader, &packet);
	} while (run_packet(pass, type, &packet));

	if (type != PACKET_END &&
	    (type != PACKET_INCOMPLETE || !segment->last || !segment->aux->cut))
		return false;
	pass->offset = segment->size;
	if (segment->next_address != TRBE_NO_ADDRESS && !go_to(pass, segment->next_address))
		return false;
	pause_flow(pass);
	return true;
}

static bool make_pass(struct walker *walker, const struct segment *segment, int step)
{
	const struct unit_config *config = &segment->aux->unit->config;
	struct locator *locator = &walker->graph.locator;
	struct pass pass = {
		.graph = &walker->graph,
		.hops = &walker->hops,
		.segment = segment,
		.step = (s64)step,
		.pc = TRBE_NO_ADDRESS,
		.gap.cpu = segment->aux->cpu,
		.has_return_stack = config->configr & CONFIGR_RETURN_STACK,
	};
	bool whole;

	packet_reader_init(&pass.reader, config, segment->data, segment->size);
	locator_enter(locator, segment);
	whole = run_segment(&pass);
	count_thread(&pass, locator->pid, locator->tid);
	return whole;
}

static bool try_segment(struct walker *walker, const struct segment *segment)
{
	walker->graph.narrow = walker->narrow == segment->aux;
	walker->graph.ambiguous = false;
	if (make_pass(walker, segment, 1))
		return true;
	make_pass(walker, segment, -1);
	return false;
}

bool walker_count(struct walker *walker, const struct segment *segment)
{
	const struct unit_config *config = &segment->aux->unit->config;

	if (config->idr8 || (config->configr & CONFIGR_UNSUPPORTED) ||
	    (!is_ete(config) && FIELD(config->idr1, 11, 8) != 4) || segment->size > HOPS_MAX_BYTES)
		return false;

	if (g_hash_table_size(walker->graph.blocks) > MAX_BLOCKS) {
		walker_flush(walker);
		graph_forget(&walker->graph);
	} else if (walker->bytes + segment->size > HOPS_MAX_BYTES) {
		walker_flush(walker);
	}
	walker->bytes += segment->size;

	if (try_segment(walker, segment))
		return true;
	if (!walker->graph.ambiguous || walker->graph.narrow)
		return false;
	walker->narrow = segment->aux;
	return try_segment(walker, segment);
}

void walker_flush(struct walker *walker)
{
	hops_flush(&walker->hops);
	graph_flush(&walker->graph);
	counts_drop_zeros(walker->graph.counts);
	walker->bytes = 0;
}

struct walker *walker_new(const struct machine *machine, struct counts *counts)
{
	struct walker *walker = g_new0(struct walker, 1);

	graph_init(&walker->graph, machine, counts);
	hops_init(&walker->hops, &walker->graph);
	return walker;
}

void walker_free(struct walker *walker)
{
	if (!walker)
		return;
	hops_clear(&walker->hops);
	graph_clear(&walker->graph);
	g_free(walker);
}
