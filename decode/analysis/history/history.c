// SPDX-License-Identifier: GPL-2.0
/*
 * Ever longer tails of the trace are followed until one shows the thread's whole stack. With the
 * callers that the recorder keeps at a crash, the first tail does.
 */
#include "decode/analysis/calls/kept_callers.h"
#include "decode/analysis/history/crash_signs.h"
#include "decode/analysis/history/last_branches.h"
#include "decode/analysis/history/source_stack.h"

#define FIRST_TAIL  (256 * 1024UL)
#define TAIL_GROWTH 8

/* Outer callers are not worth a longer tail than this. */
#define LONGEST_TAIL (FIRST_TAIL * TAIL_GROWTH)

/* A capture up to this size is decoded whole, which takes no time to speak of. */
#define SMALL_CAPTURE (4 << 20)

/* After a crash, one up to this size is decoded whole if need be, which takes about a second. */
#define CRASH_CAPTURE (64 << 20)

/* A tail in which the thread ran fewer has too few branches to show. */
#define MIN_INSTRUCTIONS 2000

#define A64_SVC		0xd4000001
#define A64_MOV_X8_EXIT 0xd2800ba8

/* The most instructions from where the number of a system call is set to the call's end. */
#define EXIT_SIZE 4

struct trbe_history {
	struct trbe_capture *capture;
	const struct stop *stop; /* or NULL */
	u64 until;

	struct merge_scope scope;
	GPtrArray *endings;
	int pid, tid;		      /* of the thread that it is of */
	const struct ending *subject; /* that thread's, or NULL if the scope has no trace of it */

	struct merge_scope branch_scope; /* the shortest in which it ran enough */
	struct last_branches *branches;	 /* made on first use */

	GPtrArray *threads, *missteps, *stacks;
};

static struct trbe_location locate(const struct trbe_history *history, int tid, u64 time,
				   u64 address)
{
	return locate_address(history->capture, tid, time ?: history->until - 1, address);
}

static bool ends_in_fault(const struct ending *ending)
{
	return ending && ending->has_exception && !ending->has_gap &&
	       is_fault(ending->exception.type);
}

static struct caller stopped_at(struct trbe_location location)
{
	return (struct caller){ location, trbe_symbol_at(&location), .interrupted = true };
}

/* A thread that is to go on after a system call is still in that. */
static struct caller stopped_in(struct trbe_location location)
{
	struct trbe_location before = caller_site(&(struct caller){ .location = location });
	size_t size = 0;
	const u8 *code = location.image ? trbe_code_at(&before, &size) : NULL;

	return stopped_at(code && size >= A64_SIZE && load32(code) == A64_SVC ? before : location);
}

/* Puts the running function and its callers in @callers. Returns whether they are all there. */
static bool read_moment(const struct trbe_history *history, int tid, const struct moment *moment,
			bool at_branch, GArray *callers)
{
	struct caller running = moment->running, *caller;
	struct caller next = stopped_at(locate(history, tid, moment->time, moment->pc));
	enum trbe_branch_kind kind = moment->onward.kind;
	bool whole;

	/* With no branch under way, the PC is in the top frame, whose image needs no looking up. */
	if (!kind && moment->pc != TRBE_NO_ADDRESS) {
		running.location.image_address += moment->pc - running.location.address;
		running.location.address = moment->pc;
		next = stopped_at(running.location);
	}
	if (!at_branch && next.location.image)
		g_array_append_val(callers, next);
	if (!callers->len || is_call(kind)) {
		running.vague = moment->onward.link == TRBE_NO_ADDRESS;
		g_array_append_val(callers, running);
	}
	whole = backtrace_read(moment->callers, callers);

	for_each_item(caller, callers)
		if (caller->interrupted && !caller->location.image)
			*caller = stopped_at(
				locate(history, tid, moment->time, caller->location.address));
	return whole;
}

static bool has_hole(const GArray *callers)
{
	const struct caller *caller;

	for_each_item(caller, callers)
		if (caller->after_hole)
			return true;
	return false;
}

static const struct kept_thread *kept_of(const struct trbe_history *history, int tid)
{
	return history->stop ? stop_thread(history->stop, tid) : NULL;
}

static bool ends_as_kept(const struct ending *ending, const struct kept_thread *kept)
{
	return ending && ending->last.callers && !ending->has_gap &&
	       is_kept_point(kept, ending->last.pc);
}

/*
 * The trace knows a stack better than its memory does, which may be smashed. But the trace may not
 * reach back far enough, or up to the end. Either of @ending and @kept may be NULL.
 */
static GArray *read_thread(const struct trbe_history *history, const struct ending *ending,
			   const struct kept_thread *kept, bool *whole)
{
	GArray *callers = g_array_new(FALSE, FALSE, sizeof(struct caller));
	g_autoptr(GArray) unwound = NULL;
	struct caller running;

	*whole = false;
	if (kept ? ends_as_kept(ending, kept) : ending && ending->last.callers)
		*whole = read_moment(history, ending->tid, &ending->last, false, callers);
	if (!kept || (*whole && !has_hole(callers)))
		return callers;

	unwound = kept_callers(history->capture, kept);
	if (callers->len && (!kept->whole_stack || has_hole(unwound)))
		return callers;
	g_array_set_size(callers, 0);
	running = stopped_at(locate(history, kept->tid, kept->time, kept->registers[REGISTER_PC]));
	if (is_mapped_code(history->capture, kept->tid, kept->time, running.location.address))
		g_array_append_val(callers, running);
	*whole = kept->whole_stack;
	return g_array_append_vals(callers, unwound->data, unwound->len);
}

/* Whether its trace ends in a fault, or in raising a signal. */
static bool looks_crashed(const struct trbe_history *history, const struct ending *ending)
{
	g_autoptr(GArray) callers = NULL;
	bool whole;

	if (ends_in_fault(ending))
		return true;
	callers = read_thread(history, ending, NULL, &whole);
	for (guint i = 0; i < MIN(callers->len, RAISE_DEPTH); i++)
		if (raises_signal(g_array_index(callers, struct caller, i).symbol))
			return true;
	return false;
}

/* If the capture does not name the thread, it is the last that seems to crash, or else to run. */
static const struct ending *choose_ending(const struct trbe_history *history, int pid, int tid)
{
	bool may_crash = !history->stop || history->stop->public.kind == TRBE_STOP_CRASH;
	const struct ending *best = NULL;
	u64 best_rank = 0;

	for (guint i = 0; i < history->endings->len; i++) {
		const struct ending *ending = history->endings->pdata[i];
		u64 rank = ending->order + 1;

		if (!ending->last.callers || (tid != TRBE_NO_ID && ending->tid != tid) ||
		    (pid != TRBE_NO_ID && ending->pid != pid))
			continue;
		if (tid == TRBE_NO_ID && may_crash && looks_crashed(history, ending))
			rank |= BIT(63);
		if (rank > best_rank) {
			best = ending;
			best_rank = rank;
		}
	}
	return best;
}

static bool is_crash(const struct trbe_history *history)
{
	if (history->stop)
		return history->stop->public.kind == TRBE_STOP_CRASH;
	return history->subject && looks_crashed(history, history->subject);
}

/* With a stop, the story is that of a process, and what the kernel then did is no part of it. */
static void follow_tail(struct trbe_history *history, u64 bytes)
{
	u64 total = history->capture->recording->totals.trace_bytes;

	history->scope = (struct merge_scope){ 0 };
	if (total > SMALL_CAPTURE && bytes <= total / 2)
		merge_scope_tail(history->capture, history->until, bytes, &history->scope);
	g_clear_pointer(&history->endings, g_ptr_array_unref);
	history->endings =
		find_endings(history->capture, &history->scope, history->until, history->stop);
	history->subject = choose_ending(history, history->pid, history->tid);
}

/* Whether a longer tail than one of @bytes is called for, given that the thread is in this one. */
static bool wants_more_callers(const struct trbe_history *history, u64 bytes)
{
	bool whole;
	g_autoptr(GArray) callers = read_thread(history, history->subject,
						kept_of(history, history->subject->tid), &whole);

	if (whole && !has_hole(callers))
		return false;
	if (bytes < LONGEST_TAIL)
		return true;
	/* Nothing but the trace names the caller of a smashed frame. */
	return is_crash(history) &&
	       (whole || history->capture->recording->totals.trace_bytes <= CRASH_CAPTURE);
}

/* A thread that merely ran last may not be the one that crashed. */
static bool has_subject(const struct trbe_history *history)
{
	if (!history->subject || history->subject->instructions < MIN_INSTRUCTIONS)
		return false;
	return history->tid != TRBE_NO_ID || !is_crash(history) ||
	       looks_crashed(history, history->subject);
}

static void follow_enough(struct trbe_history *history, bool all)
{
	bool found = false;

	for (u64 bytes = FIRST_TAIL;; bytes = found && all ? UINT64_MAX : bytes * TAIL_GROWTH) {
		follow_tail(history, bytes);
		if (!found)
			history->branch_scope = history->scope;
		if (!history->scope.first_aux)
			return;
		found = has_subject(history);
		if (all)
			continue;
		if (found ? !wants_more_callers(history, bytes) :
			    bytes >= LONGEST_TAIL && !is_crash(history) &&
				    (history->subject || kept_of(history, history->tid)))
			return;
	}
}

static const struct trbe_stack *add_stack(struct trbe_history *history, const GArray *callers,
					  bool whole)
{
	struct trbe_stack *stack = source_stack_new(callers, whole);

	g_ptr_array_add(history->stacks, stack);
	return stack;
}

/* The stacks do not keep the instruction set, so only code that cannot be AArch32 is given. */
static const u8 *a64_opcode(const struct trbe_stack_frame *frame)
{
	size_t size = 0;
	const u8 *code = frame ? trbe_code_at(&frame->location, &size) : NULL;

	if (!code || size < A64_SIZE || frame->after_hole)
		return NULL;
	if (frame->location.address > UINT32_MAX)
		return code;
	return gelf_getclass(frame->location.image->elf) == ELFCLASS64 ? code : NULL;
}

/* Nothing else in a history says why it has bare addresses, or ends early. */
static void warn_of_missing_files(const struct trbe_history *history,
				  const struct trbe_history_thread *thread, u64 time)
{
	const struct trbe_stack_frame *frame;

	if (thread->gap)
		warn_if_missing(history->capture, thread->gap->image);
	for (size_t i = 0; (frame = trbe_stack_frame(thread->stack, i)); i++)
		if (!frame->location.image)
			warn_if_missing(history->capture,
					mapped_image(history->capture, thread->tid,
						     time ?: history->until - 1,
						     frame->location.address));
}

/* Either of @ending and @kept may be NULL. */
static void add_thread(struct trbe_history *history, const struct ending *ending,
		       const struct kept_thread *kept)
{
	struct trbe_history_thread *thread = g_new0(struct trbe_history_thread, 1);
	bool whole;
	g_autoptr(GArray) callers = read_thread(history, ending, kept, &whole);
	struct caller *first = (void *)callers->data;

	if (callers->len && first->interrupted && !ends_in_fault(ending))
		*first = stopped_in(first->location);
	thread->pid = kept ? kept->pid : ending->pid;
	thread->tid = kept ? kept->tid : ending->tid;
	thread->pc = kept ? kept->registers[REGISTER_PC] : ending->last.pc;
	thread->stack = add_stack(history, callers, whole);
	thread->opcode = a64_opcode(trbe_stack_frame(thread->stack, 0));
	if ((!kept || ends_as_kept(ending, kept)) && ending->has_exception && !ending->has_gap)
		thread->exception = &ending->exception;
	if (!kept && ending->has_gap)
		thread->gap = &ending->gap;
	warn_of_missing_files(history, thread, kept ? kept->time : ending->last.time);
	g_ptr_array_add(history->threads, thread);
}

/* Whether its trace ends with the system call that ends a thread. */
static bool has_exited(const struct ending *ending)
{
	struct trbe_location location = ending->last.running.location;

	for (int i = 0; i < EXIT_SIZE && ending->has_exception; i++) {
		size_t size = 0;
		const u8 *code;

		location.image_address -= A64_SIZE;
		code = trbe_code_at(&location, &size);
		if (!code || size < A64_SIZE || (!i && load32(code) != A64_SVC))
			break;
		if (load32(code) == A64_MOV_X8_EXIT)
			return true;
	}
	return false;
}

/* The recorder may have kept some threads or none, and the tail may have trace of some. */
static void add_other_threads(struct trbe_history *history)
{
	const struct trbe_history_thread *first = history->threads->pdata[0];
	const GPtrArray *kept = history->stop ? history->stop->threads : NULL;

	for (guint i = 0; kept && i < kept->len; i++) {
		const struct kept_thread *other = kept->pdata[i];

		if (other->tid != first->tid && other->pid == first->pid)
			add_thread(history, choose_ending(history, TRBE_NO_ID, other->tid), other);
	}
	for (guint i = 0; i < history->endings->len; i++) {
		const struct ending *other = history->endings->pdata[i];

		if (other != history->subject && other->pid == first->pid && other->last.callers &&
		    !kept_of(history, other->tid) && !has_exited(other))
			add_thread(history, other, NULL);
	}
}

static struct trbe_misstep *add_misstep(struct trbe_history *history, enum trbe_misstep_kind kind,
					const struct moment *moment)
{
	g_autoptr(GArray) callers = g_array_new(FALSE, FALSE, sizeof(struct caller));
	struct trbe_misstep *misstep = g_new0(struct trbe_misstep, 1);
	int tid = history->subject->tid;
	bool whole = read_moment(history, tid, moment, true, callers);

	misstep->kind = kind;
	misstep->branch = (struct trbe_branch){ caller_site(&moment->running),
						locate(history, tid, moment->time, moment->pc),
						moment->onward.kind };
	misstep->expected.address = TRBE_NO_ADDRESS;
	misstep->stack = add_stack(history, callers, whole);
	g_ptr_array_add(history->missteps, misstep);
	return misstep;
}

/* Code whose file is missing has no image either, but faults at most until its page is there. */
static bool ends_in_wild_jump(const struct trbe_history *history)
{
	const struct ending *ending = history->subject;
	const struct moment *last = &ending->last;

	return ends_in_fault(ending) && last->onward.kind && last->onward.target == last->pc &&
	       (last->pc % 2 || !is_mapped_code(history->capture, ending->tid,
						last->time ?: history->until - 1, last->pc));
}

static void add_missteps(struct trbe_history *history)
{
	const GArray *bad_returns = history->subject->bad_returns;

	if (ends_in_wild_jump(history))
		add_misstep(history, TRBE_MISSTEP_WILD_JUMP, &history->subject->last);
	for (guint i = bad_returns->len; i--;) {
		const struct bad_return *bad = &g_array_index(bad_returns, struct bad_return, i);

		add_misstep(history, TRBE_MISSTEP_BAD_RETURN, &bad->moment)->expected =
			bad->expected.location;
	}
}

/* The threads were looked at one by one, soon after the stop. What ran after an exit still counts. */
static u64 end_of(const struct stop *stop)
{
	u64 last;

	if (!stop || stop->public.kind == TRBE_STOP_EXIT)
		return UINT64_MAX;
	last = stop->public.time;
	for (guint i = 0; i < stop->threads->len; i++)
		last = MAX(last, ((const struct kept_thread *)stop->threads->pdata[i])->time);
	return last + (last < UINT64_MAX);
}

struct trbe_history *trbe_history_new(struct trbe_capture *capture,
				      const struct trbe_history_opts *opts, struct trbe_error *err)
{
	const struct recording *recording = capture->recording;
	const struct stop *stop = stops_final(recording->stops);
	struct trbe_history_opts chosen;
	struct trbe_history *history;
	const struct kept_thread *kept;

	if (copy_opts(&chosen, sizeof(chosen), opts, err))
		return NULL;
	if (capture->stream) {
		set_error(err, -EINVAL, "%s: a stream is read only once, so it has no history",
			  recording->name);
		return NULL;
	}

	history = g_new(struct trbe_history, 1);
	*history = (struct trbe_history){
		.capture = capture,
		.stop = stop,
		.until = recording->timed ? end_of(stop) : UINT64_MAX,
		.pid = stop && !chosen.tid ? stop->public.pid : TRBE_NO_ID,
		.tid = chosen.tid   ?:
			       stop ? stop->public.tid :
				      TRBE_NO_ID,
		.threads = g_ptr_array_new_with_free_func(g_free),
		.missteps = g_ptr_array_new_with_free_func(g_free),
		.stacks = g_ptr_array_new_with_free_func((GDestroyNotify)source_stack_free),
	};
	follow_enough(history, chosen.all);
	/* The command may have ended by itself, with only its children traced. */
	if (!history->subject && history->tid == TRBE_NO_ID && !is_crash(history))
		history->subject = choose_ending(history, TRBE_NO_ID, TRBE_NO_ID);

	kept = kept_of(history, history->subject ? history->subject->tid : history->tid);
	if (!history->subject && !kept) {
		set_error(err, -ENODATA, "%s: no instruction of %s was decoded", recording->name,
			  chosen.tid	    ? "that thread" :
			  is_crash(history) ? "the process that crashed" :
					      "any thread");
		trbe_history_free(history);
		return NULL;
	}
	add_thread(history, history->subject, kept);
	add_other_threads(history);
	if (history->subject)
		add_missteps(history);
	return history;
}

void trbe_history_free(struct trbe_history *history)
{
	if (!history)
		return;
	g_clear_pointer(&history->branches, last_branches_free);
	g_ptr_array_unref(history->endings);
	g_ptr_array_unref(history->threads);
	g_ptr_array_unref(history->missteps);
	g_ptr_array_unref(history->stacks);
	g_free(history);
}

bool trbe_history_is_partial(const struct trbe_history *history)
{
	return history->scope.first_aux;
}

const struct trbe_history_thread *trbe_history_thread(const struct trbe_history *history,
						      size_t index)
{
	return index < history->threads->len ? history->threads->pdata[index] : NULL;
}

const struct trbe_misstep *trbe_history_misstep(const struct trbe_history *history, size_t index)
{
	return index < history->missteps->len ? history->missteps->pdata[index] : NULL;
}

static const struct trbe_history_branch *branch_of(struct trbe_history *history, bool only_calls,
						   size_t index)
{
	if (!history->subject)
		return NULL;
	if (!history->branches)
		history->branches =
			last_branches_new(history->capture, &history->branch_scope, history->until,
					  history->stop, history->subject);
	return last_branch(history->branches, only_calls, index);
}

const struct trbe_history_branch *trbe_history_branch(struct trbe_history *history, size_t index)
{
	return branch_of(history, false, index);
}

const struct trbe_history_branch *trbe_history_call(struct trbe_history *history, size_t index)
{
	return branch_of(history, true, index);
}

const char *trbe_misstep_name(enum trbe_misstep_kind kind)
{
	static const char *const names[] = {
		[TRBE_MISSTEP_BAD_RETURN] = "bad_return",
		[TRBE_MISSTEP_WILD_JUMP] = "wild_jump",
	};

	return (size_t)kind < G_N_ELEMENTS(names) ? names[kind] : "unknown";
}
