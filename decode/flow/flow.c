// SPDX-License-Identifier: GPL-2.0
#include "decode/flow/flow.h"

#include "decode/base/a64.h"
#include "decode/base/exception.h"
#include "decode/flow/pace.h"
#include "decode/packet/timestamps.h"

/* The most ops that are held back in case a contradiction comes, where syncs are far apart. */
#define MAX_DOUBTFUL_OPS (4 << 20)

void flow_init(struct flow *flow, const struct machine *machine, enum detail detail)
{
	*flow = (struct flow){ .detail = detail };
	locator_init(&flow->locator, machine);
}

void flow_clear(struct flow *flow)
{
	locator_clear(&flow->locator);
}

static u64 here(const struct flow *flow)
{
	return flow->segment->position + flow->offset;
}

static struct slice new_slice(const struct flow *flow, enum trbe_event_type type)
{
	return (struct slice){
		.type = type,
		.pid = flow->locator.pid,
		.tid = flow->locator.tid,
		.position = here(flow),
	};
}

/*
 * The timestamp that a return to a thread requests comes a branch later. Until then the
 * CPU's last one is stale, and may be from before the thread's run on another CPU. So the slices
 * from here on take the time of the next timestamp, if that comes soon.
 */
static void await_timestamp(struct flow *flow)
{
	flow->arrival.waits = !flow_only_counts(flow);
	flow->arrival.doubtful = false;
	flow->arrival.first = flow->ops->slices->len;
	flow->arrival.offset = flow->offset;
}

static bool awaits_timestamp(const struct flow *flow)
{
	return flow->arrival.waits && flow->offset - flow->arrival.offset <= STAMP_REACH;
}

static void see_thread(struct flow *flow, int tid)
{
	if (flow->arrival.tid != tid &&
	    !(flow->arrival.doubtful && flow->arrival.first == flow->ops->slices->len))
		await_timestamp(flow);
	flow->arrival.tid = tid;
}

static struct slice *add_slice(struct flow *flow, const struct slice *like)
{
	struct slice *slice;

	see_thread(flow, like->tid);
	flow->handler_waits = false;
	g_array_append_vals(flow->ops->slices, like, 1);
	slice = slice_at(flow->ops, flow->ops->slices->len - 1);
	slice->time = flow->time;
	slice->cycles = flow->cycles;
	slice->reading = flow->reading;
	flow->time = flow->cycles = 0;
	flow->reading = (struct time_reading){ 0 };
	flow->slice = NULL;
	return slice;
}

static struct slice *add_event(struct flow *flow, enum trbe_event_type type)
{
	struct slice slice = new_slice(flow, type);

	return add_slice(flow, &slice);
}

static G_GNUC_NO_INLINE void open_slice(struct flow *flow, int pid, int tid, u64 position)
{
	struct slice slice = {
		.type = TRBE_EVENT_RANGE,
		.pid = pid,
		.tid = tid,
		.position = position,
		.first_op = flow->ops->count,
	};

	flow->slice = add_slice(flow, &slice);
	flow->position = position;
}

static bool has_slice(const struct flow *flow, int pid, int tid)
{
	return flow->slice && flow->slice->pid == pid && flow->slice->tid == tid;
}

void flow_open_slice(struct flow *flow)
{
	const struct locator *locator = &flow->locator;

	if (!has_slice(flow, locator->pid, locator->tid) ||
	    here(flow) - flow->position > OP_MAX_ADVANCE)
		open_slice(flow, locator->pid, locator->tid, here(flow));
}

static inline void add_op(struct flow *flow, u32 path, u64 position)
{
	struct ops *ops = flow->ops;

	*ops_reserve(ops, 1) = path << OP_ADVANCE_BITS | (position - flow->position);
	ops->count++;
	flow->slice->op_count++;
	flow->position = position;
}

void flow_confirm(struct flow *flow)
{
	if (!flow->doubt.tracked)
		return;
	flow->doubt.first = flow->ops->slices->len;
	flow->slice = NULL;
}

void flow_track_doubt(struct flow *flow)
{
	flow->doubt.tracked = true;
	flow_confirm(flow);
}

static bool is_in_doubt(const struct flow *flow)
{
	return flow->doubt.tracked && flow->doubt.first < flow->ops->slices->len;
}

/* A branch has the thread and the position of the range before it, and is as certain. */
static void add_branch(struct flow *flow, u64 target)
{
	struct trbe_location to = { .address = target };
	struct path_store *store = flow->ops->store;
	u32 range = flow->branch.range;
	bool certain = !is_in_doubt(flow);

	flow->branch.range = 0;
	if (target != TRBE_NO_ADDRESS)
		to = location_in(locator_find(&flow->locator, target, flow->offset), target);
	if (!has_slice(flow, flow->branch.pid, flow->branch.tid))
		open_slice(flow, flow->branch.pid, flow->branch.tid, flow->branch.position);
	add_op(flow, path_store_alone(store, path_store_intern_branch(store, range, &to)),
	       flow->position);
	if (certain)
		flow_confirm(flow);
}

static inline void end_branch(struct flow *flow, u64 target)
{
	if (flow->branch.range)
		add_branch(flow, target);
}

void flow_await_target(struct flow *flow, u32 range, u64 position)
{
	flow->branch.range = range;
	flow->branch.pid = flow->locator.pid;
	flow->branch.tid = flow->locator.tid;
	flow->branch.position = position;
}

/*
 * A gap has the time of its beginning. A timestamp inside it may be from after the thread has moved
 * to another CPU, so that one is left for what follows.
 */
static void add_gap_slice(struct flow *flow)
{
	u64 latest = flow->time;

	add_slice(flow, &flow->gap)->time = flow->gap.time;
	flow->time = latest > flow->gap.time ? latest : 0;
}

static void add_gap(struct flow *flow)
{
	flow->gap_waits = false;
	flow->gap.gap.bytes = here(flow) - MIN(here(flow), flow->gap.position);
	if (flow->gap_slot)
		slice_at(flow->ops, flow->gap_slot - 1)->gap = flow->gap.gap;
	else
		add_gap_slice(flow);
	flow->gap_slot = 0;
	await_timestamp(flow);

	/* An inconsistent gap stays in doubt, so that it grows if all after it is taken back too. */
	if (flow->gap.gap.cause != TRBE_CAUSE_INCONSISTENT)
		flow_confirm(flow);
}

static inline void end_gap(struct flow *flow)
{
	if (flow->gap_waits)
		add_gap(flow);
}

static void open_gap(struct flow *flow, const struct trbe_gap *gap)
{
	end_gap(flow);
	see_thread(flow, flow->locator.tid);
	flow->gap_waits = true;
	flow->gap = new_slice(flow, TRBE_EVENT_GAP);
	flow->gap.time = flow->time;
	flow->gap.gap = *gap;
}

/* Opens the gap where the doubt began. Returns whether it is of the current thread. */
static bool take_back(struct flow *flow, const struct trbe_gap *like)
{
	const struct slice *gap = ops_take_back(flow->ops, flow->doubt.first, like);

	flow->branch.range = 0;
	flow->slice = NULL;
	flow->gap = *gap;
	flow->gap.gap.image = gap->gap.image ?: like->image;
	flow->gap_slot = gap - slice_at(flow->ops, 0) + 1;
	flow->gap_waits = true;
	return gap->tid == flow->locator.tid;
}

void flow_lose(struct flow *flow, enum trbe_cause cause, const struct code *code, u64 address)
{
	struct trbe_image *image = code ? code->image : NULL;
	struct trbe_gap gap = { .cause = cause, .address = address, .image = image };
	bool opened = cause == TRBE_CAUSE_INCONSISTENT && !flow->gap_waits && is_in_doubt(flow) &&
		      take_back(flow, &gap);

	end_branch(flow, address);
	flow->pc = TRBE_NO_ADDRESS;
	flow->running = false;
	flow->returns.depth = 0;
	if (!opened && !(flow->gap_waits && flow->gap.gap.cause == cause &&
			 flow->gap.gap.image == image && flow->gap.tid == flow->locator.tid))
		open_gap(flow, &gap);
}

/* With bytes, the mapping ends inside the instruction. */
enum trbe_cause flow_lose_code(struct flow *flow, u64 address)
{
	const struct code *code = locator_find(&flow->locator, address, flow->offset);

	flow_lose(flow, code->bytes ? TRBE_CAUSE_UNMAPPED : code->failure, code, address);
	return flow->gap.gap.cause;
}

/*
 * A uprobe or a debugger puts a BRK in place of an instruction. The kernel then emulates that
 * instruction or runs a copy of it, and the thread goes on elsewhere. After a hardware breakpoint
 * or a single step it goes on where it stopped.
 */
static void note_probe(struct flow *flow, u64 address)
{
	const struct code *code;

	if (is_kernel_address(address) || flow->locator.machine->source.recording->literal)
		return;
	code = locator_find(&flow->locator, address, flow->offset);
	if (!code->bytes || code->end - address < A64_SIZE ||
	    is_brk(load32(code->bytes + (address - code->start))))
		return;
	flow->probe.address = address;
	flow->probe.tid = flow->locator.tid;
}

static void leave_probe(struct flow *flow, u64 address)
{
	u64 probe = flow->probe.address;

	flow->probe.address = 0;
	if (address != probe)
		flow_lose(flow, TRBE_CAUSE_CHANGED_CODE,
			  locator_find(&flow->locator, probe, flow->offset), probe);
}

void flow_address(struct flow *flow, u64 address)
{
	if (flow->handler_waits && flow->running)
		slice_at(flow->ops, flow->ops->slices->len - 1)->handler = address;
	flow->handler_waits = false;
	if (flow_contradicts(flow, address)) {
		flow_lose(flow, TRBE_CAUSE_INCONSISTENT,
			  locator_find(&flow->locator, flow->pc, flow->offset), flow->pc);
		end_gap(flow);
	} else if (flow->pc == address && !flow->doubt.anchored) {
		flow_confirm(flow);
	}
	flow->doubt.anchored = true;
	end_branch(flow, address);
	if (flow->probe.address && !is_kernel_address(address) &&
	    flow->probe.tid == flow->locator.tid)
		leave_probe(flow, address);
	flow->pc = address;
}

static void push_return(struct return_stack *stack, u64 address)
{
	if (stack->depth == RETURN_STACK_DEPTH)
		return_stack_trim(stack, RETURN_STACK_DEPTH - 1);
	stack->slots[++stack->depth] = address;
}

u64 flow_pop_return(struct flow *flow)
{
	struct return_stack *stack = &flow->returns;

	if (!stack->depth || is_call(flow_waiting_kind(flow)))
		return TRBE_NO_ADDRESS;
	return stack->slots[stack->depth--];
}

void flow_path(struct flow *flow, u32 path, u32 instructions, u64 end)
{
	flow_open_slice(flow);
	add_op(flow, path, here(flow));
	flow->slice->instructions += instructions;
	flow->running = true;
	flow->doubt.anchored = false;
	flow->pc = end;
}

void flow_range(struct flow *flow, const struct trbe_range *range, u64 target)
{
	u32 element = path_store_intern_range(flow->ops->store, range);

	end_branch(flow, range->start.address);
	end_gap(flow);
	flow_path(flow, path_store_alone(flow->ops->store, element), range->instructions,
		  range->taken ? target : range->end);
	if (!range->taken)
		return;

	if (flow->returns.enabled && is_call(range->kind))
		push_return(&flow->returns, range->end | (range->isa == TRBE_ISA_T32));
	flow_await_target(flow, element, here(flow));
	if (target != TRBE_NO_ADDRESS)
		end_branch(flow, target);
}

/* If a branch still waits, nothing ran after it, and the exception returns to its target. */
void flow_exception(struct flow *flow, unsigned int type, u64 return_address)
{
	end_branch(flow, return_address);
	end_gap(flow);
	if (flow_only_counts(flow) && flow->slice) {
		flow->slice->exceptions++;
	} else {
		struct slice *slice = add_event(flow, TRBE_EVENT_EXCEPTION);

		slice->exception = (struct trbe_exception){ return_address, type };
		slice->handler = TRBE_NO_ADDRESS;
		flow->handler_waits = true;
	}
	flow_confirm(flow);
	if (type == EXCEPTION_INSTRUCTION_DEBUG)
		note_probe(flow, return_address);
	flow->running = true;
	flow->pc = TRBE_NO_ADDRESS;
}

void flow_pause(struct flow *flow)
{
	end_branch(flow, TRBE_NO_ADDRESS);
	end_gap(flow);
	if (!flow_only_counts(flow)) {
		if (flow->running)
			add_event(flow, TRBE_EVENT_PAUSE);
		await_timestamp(flow);
		flow->slice = NULL;
	}
	flow_confirm(flow);
	flow->running = false;
	flow->pc = TRBE_NO_ADDRESS;
	flow->returns.depth = 0;
}

/* Returns the first slice that waits for a timestamp, or NULL. */
static struct slice *first_untimed(struct flow *flow)
{
	if (!awaits_timestamp(flow))
		return NULL;
	if (flow->arrival.first < flow->ops->slices->len)
		return slice_at(flow->ops, flow->arrival.first);
	return flow->gap_waits ? &flow->gap : NULL;
}

void flow_timestamp(struct flow *flow, u64 timestamp)
{
	const struct recording *recording = flow->locator.machine->source.recording;
	u64 time = flow_only_counts(flow) ?
			   0 :
			   recording_time(recording, flow->segment->aux, timestamp);
	struct slice *first;

	flow->timestamp = timestamp;
	if (!time)
		return;
	first = first_untimed(flow);
	if (first && flow->arrival.doubtful)
		first->arrival = time;
	else if (first)
		first->time = MAX(first->time, time);
	flow->arrival.waits = flow->arrival.doubtful = false;
	flow->time = MAX(flow->time, time);
	if (!flow->reading.stamp && flow->offset >= flow->segment->overlap)
		flow->reading.stamp = time;
	flow->slice = NULL;
}

static bool takes_cycles(const struct flow *flow)
{
	return !flow_only_counts(flow) && flow->offset >= flow->segment->overlap;
}

void flow_cycles(struct flow *flow, u32 cycles)
{
	if (!takes_cycles(flow))
		return;
	flow->cycles += cycles;
	flow->reading.uncounted |= !cycles;
	flow->reading.since_count = 0;
	flow->slice = NULL;
}

void flow_cycles_so_far(struct flow *flow, u32 cycles)
{
	if (!takes_cycles(flow) || flow->reading.since_count)
		return;
	flow->reading.since_count = 1 + cycles;
	flow->slice = NULL;
}

static size_t next_sync(const struct flow *flow, size_t from)
{
	return from + find_sync(flow->segment->data + from, flow->segment->size - from);
}

/*
 * Gives each stretch that a thread runs before @end a gap like the open one. It needs its own time,
 * since the thread may have run on another CPU in between.
 */
static void lose_stretches(struct flow *flow, size_t end)
{
	const struct segment *segment = flow->segment;
	struct trbe_gap gap = flow->gap.gap;
	struct packet_reader reader;
	enum packet_type type;
	struct packet packet;
	bool paused = false;

	packet_reader_init(&reader, &segment->config, segment->data + flow->offset,
			   end - flow->offset);
	reader.context.cid = reader.context.vmid = flow->locator.tid;
	reader.timestamp = flow->timestamp;
	while (is_packet(type = packet_read(&reader, &packet))) {
		if (type == PACKET_TIMESTAMP)
			flow_timestamp(flow, reader.timestamp);
		if (packet.context_size)
			locator_set_context(&flow->locator, reader.context.cid,
					    reader.context.vmid);
		paused |= type == PACKET_TRACE_ON;
		if (flow->locator.tid != flow->gap.tid || (paused && packet.has_address)) {
			open_gap(flow, &gap);
			paused = false;
		}
		flow->offset = reader.next - segment->data;
	}
}

size_t flow_lose_sync(struct flow *flow, enum trbe_cause cause)
{
	size_t sync = next_sync(flow, flow->offset);

	if (!flow->gap_waits || flow->gap.gap.cause != cause)
		flow_lose(flow, cause, NULL, TRBE_NO_ADDRESS);
	if (cause != TRBE_CAUSE_BAD_PACKET && cause != TRBE_CAUSE_OVERFLOW)
		lose_stretches(flow, sync);
	flow->pc = TRBE_NO_ADDRESS;
	return flow->offset = sync;
}

size_t flow_discard(struct flow *flow, size_t from)
{
	size_t sync = next_sync(flow, from);

	flow_pause(flow);
	flow->offset = from;
	if (!is_padding(flow->segment->data + from, sync - from))
		flow_lose(flow, TRBE_CAUSE_NO_SYNC, NULL, TRBE_NO_ADDRESS);
	return flow->offset = sync;
}

/* A few zeros only align what follows. More stand where one stretch of trace meets another. */
size_t flow_skip_padding(struct flow *flow, size_t from)
{
	size_t sync = next_sync(flow, from);

	if (!is_padding(flow->segment->data + from, sync - from))
		return from;
	flow->offset = from;
	if (sync - from >= SYNC_SIZE)
		flow_pause(flow);
	return sync;
}

void flow_cut_packet(struct flow *flow)
{
	const struct segment *segment = flow->segment;

	if (!segment->last || !segment->aux->cut)
		flow_lose(flow, segment->last ? TRBE_CAUSE_CUT_SHORT : TRBE_CAUSE_BAD_PACKET, NULL,
			  TRBE_NO_ADDRESS);
}

/* If the first sync is the next segment's, the atoms after it have no address to go on from. */
static size_t skip_to_sync(struct flow *flow)
{
	const struct segment *segment = flow->segment;
	size_t skipped = find_sync(segment->data, segment->size);

	if (skipped >= segment->size - segment->next_overlap)
		skipped = segment->size;
	if (!is_padding(segment->data, skipped)) {
		if (segment->aux->start == START_FRESH)
			flow_lose(flow, TRBE_CAUSE_NO_SYNC, NULL, TRBE_NO_ADDRESS);
		else
			flow->ops->skipped_bytes += skipped;
	}
	flow->offset = skipped;
	end_gap(flow);
	return skipped;
}

size_t flow_begin(struct flow *flow, const struct segment *segment, struct ops *ops)
{
	flow->ops = ops;
	flow->segment = segment;
	flow->has_cycles = flow->detail != DETAIL_COUNTS && segment_counts_cycles(segment);
	flow->only_counts = flow->detail <= DETAIL_CYCLES && !flow->has_cycles;
	flow->offset = 0;
	flow->pc = TRBE_NO_ADDRESS;
	flow->running = flow->gap_waits = flow->handler_waits = false;
	flow->gap_slot = 0;
	flow->doubt.tracked = false;
	flow->branch.range = 0;
	flow->probe.address = 0;
	flow->returns.enabled = segment->config.configr & CONFIGR_RETURN_STACK;
	flow->returns.depth = 0;
	flow->slice = NULL;
	flow->time = flow->cycles = flow->timestamp = 0;
	flow->reading = (struct time_reading){ 0 };
	locator_enter(&flow->locator, segment);
	flow->arrival.tid = flow->locator.tid;
	await_timestamp(flow);
	flow->arrival.doubtful = !segment->first;
	return skip_to_sync(flow);
}

bool flow_hand_over(struct flow *flow)
{
	if (awaits_timestamp(flow) || flow->branch.range || flow->gap_slot || flow->handler_waits)
		return false;

	/* Short of a confirmation, the best place is where the trace has just given the address. */
	if (is_in_doubt(flow) && !flow->doubt.anchored && flow->ops->count < MAX_DOUBTFUL_OPS)
		return false;
	flow->doubt.first = 0;
	flow->arrival.waits = flow->arrival.doubtful = false;
	flow->slice = NULL;
	return true;
}

/* An Arm snapshot is taken at any moment, so that its trace may well end in speculation. */
static bool ends_unresolved(const struct flow *flow)
{
	return flow->segment->unresolved && !flow->locator.machine->source.recording->literal;
}

void flow_end(struct flow *flow)
{
	const struct segment *segment = flow->segment;

	flow->offset = segment->size;
	if (ends_unresolved(flow))
		flow_cut_packet(flow);
	if (segment->next_address != TRBE_NO_ADDRESS)
		flow_address(flow, segment->next_address);
	/*
	 * The next segment will not know of the probe. An AUX snapshot often ends at a hardware
	 * breakpoint, that of its trigger.
	 */
	if (flow->probe.address && !flow->locator.machine->source.recording->aux_snapshots)
		leave_probe(flow, TRBE_NO_ADDRESS);
	if (segment->next_address != TRBE_NO_ADDRESS || (segment->last && segment->aux->cut))
		flow->running = false;
	flow_pause(flow);

	/* An empty slice carries these to whatever comes next. */
	if (flow->time || flow->cycles || flow->reading.since_count || flow->reading.uncounted)
		flow_open_slice(flow);
}
