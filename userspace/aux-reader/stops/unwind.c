// SPDX-License-Identifier: GPL-2.0
/*
 * The stacks that matter here are broken, and a debugger's unwinder ends at the first bad frame. So
 * each return address is checked to follow a call. Where the chain breaks, the stack above is
 * searched for a frame record from which it leads, unbroken, to the thread's first frame.
 *
 * Each address is looked up once, since an overflowed stack repeats a few of them many times over.
 */
#include "userspace/aux-reader/stops/unwind.h"

#include <sys/uio.h>

#include "decode/base/a64.h"
#include "userspace/aux-reader/stops/frame_rules.h"

#define MAX_CALLERS  BIT(20)
#define SEARCH_BYTES BIT(20)
#define MAX_FRAME    BIT(26) /* a frame record is taken to lie no further from the next */
#define CHUNK_SIZE   4096
#define RECORD_SIZE  16 /* a frame record is the caller's x29 and the return address */

/* A signal handler returns to "mov x8, #139; svc #0". */
#define SIGRETURN_CODE 0xd4000001d2801168ULL

/* Where x0 is in the kernel's signal frame, which starts at the handler's first stack pointer. */
#define SIGNAL_FRAME_REGISTERS 312

struct unwinder {
	int tid;
	struct frame_rules *rules;
	GHashTable *sites;
	u64 steps_left; /* for this thread, counting the searches that lead nowhere */
	u64 chunk_address;
	bool chunk_valid;
	u8 chunk[CHUNK_SIZE];
};

/* What is known of a return address. */
struct site {
	u64 address;
	bool plausible, sigreturn;
	struct frame_rule rule;
};

struct frame {
	u64 known;
	u64 registers[NR_KEPT_REGISTERS];
	bool interrupted; /* the PC is no return address, and x30 may still hold one */
	u64 floor;	  /* all the frames of callers lie at or above this address */
};

enum step {
	STEP_CALLER,
	STEP_CALLER_AFTER_HOLE,
	STEP_OUTERMOST,
	STEP_BROKEN,
};

struct unwinder *unwinder_new(int tid)
{
	struct unwinder *u = g_new0(struct unwinder, 1);

	u->tid = tid;
	u->rules = frame_rules_new(tid);
	u->sites = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
	return u;
}

void unwinder_free(struct unwinder *unwinder)
{
	g_hash_table_unref(unwinder->sites);
	frame_rules_free(unwinder->rules);
	g_free(unwinder);
}

u64 strip_signature(u64 address)
{
#ifdef __aarch64__
	register u64 x30 asm("x30") = address;

	asm("hint #7" : "+r"(x30)); /* XPACLRI */
	address = x30;
#endif
	return address;
}

static bool read_memory(const struct unwinder *u, u64 address, void *to, size_t size)
{
	struct iovec here = { to, size }, there = { GSIZE_TO_POINTER(address), size };

	return process_vm_readv(u->tid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

static bool read_stack(struct unwinder *u, u64 address, u64 *word)
{
	u64 start = address - address % CHUNK_SIZE;

	if (address % sizeof(*word))
		return false;
	if (!u->chunk_valid || u->chunk_address != start) {
		u->chunk_address = start;
		u->chunk_valid = read_memory(u, start, u->chunk, CHUNK_SIZE);
	}
	*word = load64(u->chunk + address % CHUNK_SIZE);
	return u->chunk_valid;
}

static bool is_outermost(const struct frame_rule *rule)
{
	return rule->known && rule->return_address.how == SAVED_NOWHERE;
}

static void examine(struct unwinder *u, struct site *site)
{
	u64 address = site->address, code;
	u32 before;

	site->sigreturn = read_memory(u, address, &code, sizeof(code)) && code == SIGRETURN_CODE;
	if (site->sigreturn) {
		site->plausible = true;
	} else if (read_memory(u, address - A64_SIZE, &before, sizeof(before)) &&
		   is_call(a64_decode(before, address - A64_SIZE).kind)) {
		site->plausible = true;
		site->rule = frame_rule_at(u->rules, address - A64_SIZE);
	} else {
		/* makecontext() makes up a return address, in code that says that it has no caller. */
		site->rule = frame_rule_at(u->rules, address);
		site->plausible = is_outermost(&site->rule);
	}
}

/* Returns NULL for what cannot be a return address. */
static const struct site *site_at(struct unwinder *u, u64 address)
{
	struct site *site = g_hash_table_lookup(u->sites, &address);

	if (!site) {
		if (address % A64_SIZE || !frame_rules_mapping(u->rules, address))
			return NULL;
		site = g_new0(struct site, 1);
		site->address = address;
		examine(u, site);
		g_hash_table_insert(u->sites, &site->address, site);
	}
	return site->plausible ? site : NULL;
}

static bool get(const struct frame *frame, unsigned int number, u64 *value)
{
	*value = frame->registers[number];
	return frame->known >> number & 1;
}

static void set(struct frame *frame, unsigned int number, u64 value)
{
	frame->registers[number] = value;
	frame->known |= BIT(number);
}

/* Makes @frame that of the caller, of which only the PC is known so far. */
static bool return_to(struct unwinder *u, struct frame *frame, u64 address, u64 floor)
{
	address = strip_signature(address);
	if (!site_at(u, address))
		return false;
	frame->known = 0;
	frame->interrupted = false;
	frame->floor = floor;
	set(frame, REGISTER_PC, address);
	return true;
}

static bool restore(struct unwinder *u, const struct frame *frame, struct saved saved, u64 top,
		    u64 *value)
{
	if (saved.how == SAVED_ON_STACK)
		return read_stack(u, top + saved.where, value);
	return saved.how == SAVED_IN_REGISTER && get(frame, saved.where, value);
}

/* Where the stack pointer is unknown, x29 points at the place where the caller's x29 was saved. */
static bool find_top(const struct frame *frame, const struct frame_rule *rule, u64 *top)
{
	if (get(frame, rule->base, top)) {
		*top += rule->size;
		return true;
	}
	if (rule->fp.how != SAVED_ON_STACK || !get(frame, REGISTER_FP, top))
		return false;
	*top -= rule->fp.where;
	return true;
}

static enum step step_by_rule(struct unwinder *u, struct frame *frame,
			      const struct frame_rule *rule)
{
	u64 top, fp = 0, address;
	bool has_fp;

	if (is_outermost(rule))
		return STEP_OUTERMOST;
	if (!find_top(frame, rule, &top) || top < frame->floor + !frame->interrupted ||
	    !restore(u, frame, rule->return_address, top, &address))
		return STEP_BROKEN;
	has_fp = restore(u, frame, rule->fp, top, &fp);
	if (!return_to(u, frame, address, top))
		return STEP_BROKEN;
	set(frame, REGISTER_SP, top);
	if (has_fp)
		set(frame, REGISTER_FP, fp);
	return STEP_CALLER;
}

static bool follow_record(struct unwinder *u, struct frame *frame, u64 record)
{
	u64 fp, address;

	if (record < frame->floor || !read_stack(u, record, &fp) ||
	    !read_stack(u, record + sizeof(fp), &address) ||
	    !return_to(u, frame, address, record + RECORD_SIZE))
		return false;
	set(frame, REGISTER_FP, fp);
	return true;
}

static enum step step_by_record(struct unwinder *u, struct frame *frame)
{
	u64 fp;

	if (!get(frame, REGISTER_FP, &fp))
		return STEP_BROKEN;
	if (!fp)
		return STEP_OUTERMOST;
	return follow_record(u, frame, fp) ? STEP_CALLER : STEP_BROKEN;
}

/*
 * Code without a table may or may not have made its frame record. If x30 leads out of the code's
 * mapping, it has made no call yet, so x30 is its return address. If x30 leads into it, a caller
 * may be left out.
 */
static enum step step_out_of_bare_code(struct unwinder *u, struct frame *frame)
{
	const struct proc_mapping *here =
		frame_rules_mapping(u->rules, frame->registers[REGISTER_PC]);
	u64 lr, fp, sp, saved;
	bool has_sp = get(frame, REGISTER_SP, &sp);
	enum step step;

	if (!get(frame, REGISTER_LR, &lr) || !get(frame, REGISTER_FP, &fp))
		return STEP_BROKEN;
	lr = strip_signature(lr);
	if (here && read_stack(u, fp + sizeof(fp), &saved) && strip_signature(saved) == lr)
		return step_by_record(u, frame);
	if (frame_rules_mapping(u->rules, lr) != here && return_to(u, frame, lr, frame->floor)) {
		set(frame, REGISTER_FP, fp);
		/* After a jump to where there is no code, nothing has moved the stack pointer. */
		if (!here && has_sp)
			set(frame, REGISTER_SP, sp);
		return STEP_CALLER;
	}
	step = here ? step_by_record(u, frame) : STEP_BROKEN;
	return step == STEP_CALLER ? STEP_CALLER_AFTER_HOLE : STEP_BROKEN;
}

/* The handler may have had a stack of its own. */
static enum step step_out_of_signal(struct unwinder *u, struct frame *frame)
{
	u64 registers[NR_KEPT_REGISTERS], sp;

	if (!get(frame, REGISTER_SP, &sp) ||
	    !read_memory(u, sp + SIGNAL_FRAME_REGISTERS, registers, sizeof(registers)))
		return STEP_BROKEN;
	memcpy(frame->registers, registers, sizeof(registers));
	frame->known = BIT(NR_KEPT_REGISTERS) - 1;
	frame->interrupted = true;
	frame->floor = registers[REGISTER_SP];
	return STEP_CALLER;
}

/* Leaves @frame as it is if the chain breaks. */
static enum step step(struct unwinder *u, struct frame *frame)
{
	u64 pc = frame->registers[REGISTER_PC];
	const struct site *site;
	struct frame_rule rule;

	if (frame->interrupted) {
		rule = frame_rule_at(u->rules, pc);
		return rule.known ? step_by_rule(u, frame, &rule) : step_out_of_bare_code(u, frame);
	}
	site = site_at(u, pc);
	if (site->sigreturn)
		return step_out_of_signal(u, frame);
	return site->rule.known ? step_by_rule(u, frame, &site->rule) : step_by_record(u, frame);
}

static void add_caller(GArray *callers, const struct frame *frame, bool after_hole)
{
	u64 caller = caller_address(frame->registers[REGISTER_PC]) |
		     (frame->interrupted ? CALLER_INTERRUPTED : 0) |
		     (after_hole ? CALLER_AFTER_HOLE : 0);

	g_array_append_val(callers, caller);
}

/* Appends the callers of @frame, and returns whether they end with the outermost. */
static bool follow(struct unwinder *u, struct frame *frame, GArray *callers)
{
	for (; u->steps_left && callers->len < MAX_CALLERS; u->steps_left--) {
		enum step next = step(u, frame);

		if (next == STEP_OUTERMOST || next == STEP_BROKEN)
			return next == STEP_OUTERMOST;
		add_caller(callers, frame, next == STEP_CALLER_AFTER_HOLE);
	}
	return false;
}

static bool search(struct unwinder *u, u64 floor, GArray *callers)
{
	guint before = callers->len;
	u64 fp;

	for (u64 at = floor & ~7ULL; at < floor + SEARCH_BYTES && u->steps_left; at += sizeof(fp)) {
		struct frame frame = { .floor = at };

		if (!read_stack(u, at, &fp))
			break;
		if (fp - at - 1 >= MAX_FRAME || !follow_record(u, &frame, at))
			continue;
		add_caller(callers, &frame, true);
		if (follow(u, &frame, callers))
			return true;
		g_array_set_size(callers, before);
	}
	return false;
}

void unwind(struct unwinder *unwinder, struct kept_thread *thread)
{
	struct frame frame = {
		.known = thread->known,
		.interrupted = true,
		.floor = thread->registers[REGISTER_SP],
	};

	memcpy(frame.registers, thread->registers, sizeof(frame.registers));
	unwinder->steps_left = 2 * MAX_CALLERS;
	unwinder->chunk_valid = false;
	thread->whole_stack = follow(unwinder, &frame, thread->callers) ||
			      (thread->callers->len < MAX_CALLERS &&
			       search(unwinder, frame.floor, thread->callers));
}
