// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/code/kernel_watch.h"

#include <linux/hw_breakpoint.h>

#include "userspace/aux-reader/code/kernel_texts.h"
#include "userspace/aux-reader/code/watchers.h"
#include "userspace/aux-reader/events/hotplug.h"
#include "userspace/aux-reader/host.h"
#include "userspace/aux-reader/thread.h"

/* Turning ftrace on patches every function. */
#define POKE_RING_SIZE (1 * MIB)
#define LOAD_RING_SIZE (64 * KIB)

/* Without the breakpoints, all of the text is compared this often. */
#define COMPARE_PERIOD_NS 1000000000

#define MAX_FUNCTION_WORDS 256

/* A sample of a breakpoint. The registers are the first two arguments. */
struct hit {
	u64 ip;
	u32 pid, tid;
	u64 time;
	u64 abi, x0, x1;
};

struct ksymbol_body {
	u64 address;
	u32 size;
	u16 type, flags;
	char name[];
};

struct kernel_watch {
	struct outbox *outbox;
	struct kcore *kcore;
	struct watchers *poke_watchers, *load_watchers;
	u64 writer;	/* the function that writes a word of text */
	u64 cleaned[2]; /* where each of its callers has cleaned the caches, or 0 */
	int hotplug;
	u64 updated; /* when the last update began */
	bool sees_pokes;
	u64 compared; /* when all of the text last was */

	GMutex lock; /* for the rest */
	struct kernel_texts *texts;
	GArray *hits;
	GHashTable *writing; /* by thread: the hit of a write that is not known to be over */
};

static void on_poke_record(void *context, const struct perf_event_header *header, const void *body)
{
	struct kernel_watch *watch = context;

	g_mutex_lock(&watch->lock);
	if (header->type == PERF_RECORD_SAMPLE)
		g_array_append_vals(watch->hits, body, 1);
	g_mutex_unlock(&watch->lock);
}

static void on_ksymbol(struct kernel_watch *watch, const struct ksymbol_body *symbol, u64 time)
{
	if (symbol->flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER)
		kernel_texts_remove(watch->texts, symbol->address, symbol->size, time);
	else
		kernel_texts_add_symbol(watch->texts, symbol->name, symbol->address, symbol->size,
					time);
}

static void on_load_record(void *context, const struct perf_event_header *header, const void *body)
{
	const u8 *end = (const u8 *)body + header->size - sizeof(*header);
	struct kernel_watch *watch = context;

	g_mutex_lock(&watch->lock);
	if (header->type == PERF_RECORD_SAMPLE)
		kernel_texts_find_modules(watch->texts, load64(body));
	else if (header->type == PERF_RECORD_KSYMBOL)
		on_ksymbol(watch, body, load64(end - sizeof(u64)));
	g_mutex_unlock(&watch->lock);
}

static bool break_at(struct watchers *watchers, u64 address)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_BREAKPOINT,
		.size = PERF_ATTR_SIZE_VER7,
		.bp_type = HW_BREAKPOINT_X,
		.bp_addr = address,
		.bp_len = HW_BREAKPOINT_LEN_4,
		.sample_period = 1,
		.sample_type =
			PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_REGS_INTR,
		.sample_regs_intr = BIT(0) | BIT(1),
		.pinned = 1,
	};

	return address && watchers_add_event(watchers, &attr, -1);
}

/* The address that the first call of @callee from @caller on returns to; or 0. */
static u64 after_call(struct kcore *kcore, u64 caller, u64 callee)
{
	u32 code[MAX_FUNCTION_WORDS];

	if (!caller || !callee || !kcore_read(kcore, caller, code, sizeof(code)))
		return 0;
	for (size_t i = 0; i < G_N_ELEMENTS(code); i++) {
		u64 at = caller + i * sizeof(*code);

		if (code[i] == (0x94000000 | FIELD(callee - at, 27, 2)))
			return at + sizeof(*code);
	}
	return 0;
}

/*
 * Static keys, ftrace, kprobes and BPF all write through one function, whose two callers then clean
 * the caches. Until they have, a CPU may run either instruction.
 */
static void find_writer(struct kernel_watch *watch, const struct kernel *kernel)
{
	static const char *const callers[] = { "aarch64_insn_patch_text_nosync",
					       "aarch64_insn_patch_text_cb" };
	u64 cleaner = kernel_symbol(kernel, "caches_clean_inval_pou") ?:
			      kernel_symbol(kernel, "__pi_caches_clean_inval_pou");

	watch->writer = kernel_symbol(kernel, "__aarch64_insn_write");
	for (size_t i = 0; i < G_N_ELEMENTS(callers); i++)
		watch->cleaned[i] =
			after_call(watch->kcore, kernel_symbol(kernel, callers[i]), cleaner);
}

static void watch_pokes(struct kernel_watch *watch)
{
	watch->poke_watchers =
		watchers_new(POKE_RING_SIZE, POKE_RING_SIZE / 8, on_poke_record, watch);
	watch->sees_pokes = break_at(watch->poke_watchers, watch->writer);
	for (size_t i = 0; watch->sees_pokes && i < G_N_ELEMENTS(watch->cleaned); i++)
		break_at(watch->poke_watchers, watch->cleaned[i]);
}

/*
 * A breakpoint will not do for modules: a thread that is preempted there hits it again, which wakes
 * the watcher again. Without tracefs a module is found only later, when its init text has gone.
 */
static void watch_loads(struct kernel_watch *watch)
{
	struct perf_event_attr modules = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = PERF_ATTR_SIZE_VER7,
		.config = host_number(0, "/sys/kernel/tracing/events/module/module_load/id"),
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_TIME,
	};
	struct perf_event_attr symbols = {
		.type = PERF_TYPE_SOFTWARE,
		.size = PERF_ATTR_SIZE_VER7,
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TIME,
		.sample_id_all = 1,
		.ksymbol = 1,
	};

	watch->load_watchers = watchers_new(LOAD_RING_SIZE, 1, on_load_record, watch);
	watchers_add_event(watch->load_watchers, &symbols, -1);
	if (modules.config)
		watchers_add_event(watch->load_watchers, &modules, -1);
}

struct kernel_watch *kernel_watch_new(struct outbox *outbox, const struct kernel *kernel,
				      struct reporter *reporter)
{
	struct kcore *kcore = kcore_open();
	struct kernel_watch *watch;

	if (!kcore)
		return NULL;
	watch = g_new0(struct kernel_watch, 1);
	watch->outbox = outbox;
	watch->kcore = kcore;
	g_mutex_init(&watch->lock);
	watch->hits = g_array_new(FALSE, FALSE, sizeof(struct hit));
	watch->writing = g_hash_table_new_full(NULL, NULL, NULL, g_free);

	watch->hotplug = hotplug_open();
	find_writer(watch, kernel);

	g_mutex_lock(&watch->lock);
	watch_pokes(watch);
	watch_loads(watch);
	watch->texts = kernel_texts_new(outbox, kcore, kernel);
	watch->updated = watch->compared = outbox_now(outbox);
	g_mutex_unlock(&watch->lock);
	if (!watch->sees_pokes)
		report_warning(
			reporter,
			"no hardware breakpoint can watch the kernel patch its text; a change that is undone within a second may go unnoticed");
	return watch;
}

void kernel_watch_free(struct kernel_watch *watch)
{
	if (!watch)
		return;
	watchers_free(watch->poke_watchers);
	watchers_free(watch->load_watchers);
	kernel_texts_free(watch->texts);
	g_hash_table_unref(watch->writing);
	g_array_unref(watch->hits);
	g_mutex_clear(&watch->lock);
	close_fd(&watch->hotplug);
	kcore_close(watch->kcore);
	g_free(watch);
}

static int compare_hits(const void *a, const void *b)
{
	return compare(((const struct hit *)a)->time, ((const struct hit *)b)->time);
}

/* Whatever a thread does next shows that its write is over. */
static void report_hits(struct kernel_watch *watch)
{
	const struct hit *hit;

	g_array_sort(watch->hits, compare_hits);
	for_each_item(hit, watch->hits) {
		void *tid = GUINT_TO_POINTER(hit->tid);
		const struct hit *write = g_hash_table_lookup(watch->writing, tid);

		if (write)
			kernel_texts_poke(watch->texts, write->x0, write->x1, write->time,
					  hit->time);
		if (hit->ip == watch->writer)
			g_hash_table_insert(watch->writing, tid, g_memdup2(hit, sizeof(*hit)));
		else
			g_hash_table_remove(watch->writing, tid);
	}
	g_array_set_size(watch->hits, 0);
}

/* So does the word itself. */
static void report_writes(struct kernel_watch *watch, bool last)
{
	GHashTableIter each;
	void *value;

	g_hash_table_iter_init(&each, watch->writing);
	while (g_hash_table_iter_next(&each, NULL, &value)) {
		const struct hit *write = value;
		u32 word;

		if (!last && kcore_read(watch->kcore, write->x0, &word, sizeof(word)) &&
		    word != (u32)write->x1)
			continue;
		kernel_texts_poke(watch->texts, write->x0, write->x1, write->time,
				  outbox_now(watch->outbox));
		g_hash_table_iter_remove(&each);
	}
}

static void catch_up(struct kernel_watch *watch, bool last)
{
	g_autoptr(GPtrArray) news = NULL;

	watchers_flush(watch->poke_watchers);
	watchers_flush(watch->load_watchers);
	g_mutex_lock(&watch->lock);
	report_hits(watch);
	report_writes(watch, last);
	news = kernel_texts_take_news(watch->texts);
	g_mutex_unlock(&watch->lock);
	kernel_texts_report(watch->texts, news);
}

/* A word may differ because of a poke that has not been reported yet, so those are read between. */
static void compare_text(struct kernel_watch *watch, bool last)
{
	u64 begin = outbox_now(watch->outbox);
	g_autoptr(GArray) differences = NULL;

	g_mutex_lock(&watch->lock);
	differences = kernel_texts_compare(watch->texts);
	g_mutex_unlock(&watch->lock);
	catch_up(watch, last);
	g_mutex_lock(&watch->lock);
	kernel_texts_reconcile(watch->texts, differences, watch->compared, begin);
	g_mutex_unlock(&watch->lock);
	watch->compared = begin;
}

/* Any word of the kernel's may have had any value in between. */
static void report_unknown(struct kernel_watch *watch, u64 begin, u64 end)
{
	struct code_body body = {
		.kind = CODE_POKE,
		.flags = CODE_UNKNOWN,
		.begin = begin,
		.end = end,
		.address = BIT(63),
		.size = BIT(63),
	};

	outbox_add(watch->outbox, &body, NULL, 0);
}

/* A CPU that comes online has none of our events. Returns whether any has come @since a time. */
static bool follow_hotplug(struct kernel_watch *watch, u64 since)
{
	bool news = false;
	int cpu;

	while (watch->hotplug >= 0 && hotplug_next(watch->hotplug, &cpu))
		news = true;
	if (!news)
		return false;

	watchers_free(watch->poke_watchers);
	watchers_free(watch->load_watchers);
	watch_pokes(watch);
	watch_loads(watch);
	g_mutex_lock(&watch->lock);
	kernel_texts_find_modules(watch->texts, since);
	g_mutex_unlock(&watch->lock);
	return true;
}

void kernel_watch_update(struct kernel_watch *watch, bool last)
{
	u64 since = watch->updated - MIN(watch->updated, UEVENT_DELAY_NS);
	bool unseen;

	watch->updated = outbox_now(watch->outbox);
	unseen = watchers_have_lost(watch->poke_watchers);
	/* No comparison finds a BPF program that has taken another's place. */
	if (watchers_have_lost(watch->load_watchers))
		report_unknown(watch, since, UINT64_MAX);
	catch_up(watch, false);
	unseen |= follow_hotplug(watch, since);

	if (last || unseen ||
	    (!watch->sees_pokes &&
	     outbox_now(watch->outbox) - watch->compared >= COMPARE_PERIOD_NS))
		compare_text(watch, last);
	if (unseen)
		report_unknown(watch, since, outbox_now(watch->outbox));
}
