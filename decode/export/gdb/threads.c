// SPDX-License-Identifier: GPL-2.0
#include "decode/export/gdb/threads.h"

#include "decode/export/gdb/connection.h"
#include "decode/export/gdb/invented_stack.h"

#define NR_VECTOR_REGISTERS 32

struct thread_views {
	struct replay *replay;
	GHashTable *tops; /* the address at which each thread's stack starts, by its ID */

	/* Of the thread that was last looked at, until the cursor moves. */
	int tid;
	bool known;
	struct pose pose;
	struct invented_stack stack;
};

struct thread_views *thread_views_new(struct replay *replay)
{
	struct thread_views *views = g_new0(struct thread_views, 1);

	views->replay = replay;
	views->tops = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	views->tid = TRBE_NO_ID;
	pose_init(&views->pose);
	invented_stack_init(&views->stack);
	return views;
}

void thread_views_free(struct thread_views *views)
{
	invented_stack_clear(&views->stack);
	pose_clear(&views->pose);
	g_hash_table_unref(views->tops);
	g_free(views);
}

/* A stack starts in the middle of its stretch, since callers may yet be found above it. */
static u64 *top_of(struct thread_views *views, int tid)
{
	u64 *top = g_hash_table_lookup(views->tops, GINT_TO_POINTER(tid));

	if (!top) {
		top = g_new(u64, 1);
		*top = INVENTED_BASE + g_hash_table_size(views->tops) * INVENTED_STRETCH +
		       INVENTED_STRETCH / 2;
		g_hash_table_insert(views->tops, GINT_TO_POINTER(tid), top);
	}
	return top;
}

static bool look_at(struct thread_views *views, int tid)
{
	if (views->tid == tid)
		return views->known;
	views->tid = tid;
	views->known = replay_pose(views->replay, tid, &views->pose);
	if (views->known)
		invent_stack(&views->stack, replay_program(views->replay), &views->pose,
			     *top_of(views, tid));
	return views->known;
}

u64 thread_pc(struct thread_views *views, int tid)
{
	return look_at(views, tid) ? views->pose.pc : TRBE_NO_ADDRESS;
}

/* Returns 0 if it is unknown. */
static u64 stack_pointer(struct thread_views *views, int tid)
{
	return look_at(views, tid) ? views->stack.registers.values[A64_SP] : 0;
}

/*
 * More trace may show more callers. GDB knows frames by their addresses, and may be in the middle
 * of a command. So the new frames go above the old, which stay where they are.
 */
static bool widen(struct thread_views *views)
{
	g_autofree void **tids = g_hash_table_get_keys_as_array(views->tops, NULL);
	guint count = g_hash_table_size(views->tops);
	g_autofree u64 *before = g_new(u64, count);

	for (guint i = 0; i < count; i++)
		before[i] = stack_pointer(views, GPOINTER_TO_INT(tids[i]));
	if (!replay_widen(views->replay))
		return false;
	views->tid = TRBE_NO_ID;
	for (guint i = 0; i < count; i++) {
		u64 after = stack_pointer(views, GPOINTER_TO_INT(tids[i]));

		if (before[i] && after)
			*top_of(views, GPOINTER_TO_INT(tids[i])) += before[i] - after;
	}
	views->tid = TRBE_NO_ID;
	return true;
}

struct halt thread_views_move(struct thread_views *views, const struct motion *motion)
{
	struct halt halt;

	while ((halt = replay_move(views->replay, motion)).reason == HALT_HORIZON) {
		if (!widen(views)) {
			halt.reason = HALT_INTERRUPTED;
			break;
		}
	}
	views->tid = TRBE_NO_ID;
	return halt;
}

static bool learn_more(struct thread_views *views, int tid)
{
	return replay_may_learn(views->replay, tid) && widen(views);
}

void describe_registers(GString *text)
{
	g_string_append(text,
			"<target><architecture>aarch64</architecture>"
			"<osabi>GNU/Linux</osabi><feature name=\"org.gnu.gdb.aarch64.core\">");
	for (int i = 0; i < A64_SP; i++)
		g_string_append_printf(text, "<reg name=\"x%d\" bitsize=\"64\"/>", i);
	g_string_append(text, "<reg name=\"sp\" bitsize=\"64\" type=\"data_ptr\"/>"
			      "<reg name=\"pc\" bitsize=\"64\" type=\"code_ptr\"/>"
			      "<reg name=\"cpsr\" bitsize=\"32\"/></feature>");

	/* No value of these is ever known, but GDB fails if a variable is in a register that it lacks. */
	g_string_append(text, "<feature name=\"org.gnu.gdb.aarch64.fpu\">");
	for (int i = 0; i < NR_VECTOR_REGISTERS; i++)
		g_string_append_printf(text, "<reg name=\"v%d\" bitsize=\"128\" type=\"uint128\"/>",
				       i);
	g_string_append(text,
			"<reg name=\"fpsr\" bitsize=\"32\"/><reg name=\"fpcr\" bitsize=\"32\"/>"
			"</feature></target>");
}

static void append_register(GString *reply, const u64 *value, size_t size)
{
	if (value)
		append_hex(reply, value, size);
	else
		g_string_append_len(reply, "xxxxxxxxxxxxxxxx", 2 * size);
}

static const u64 *kept_register(const struct kept_thread *kept, int number)
{
	return kept && kept->known & BIT(number) ? &kept->registers[number] : NULL;
}

/*
 * GDB takes the registers that the reply leaves out for unavailable. It would unwind with the real
 * x29 and x30, which point outside the invented stack.
 */
void read_registers(struct thread_views *views, int tid, GString *reply)
{
	const struct register_set *invented = &views->stack.registers;
	const struct kept_thread *kept;

	while ((!look_at(views, tid) || views->stack.open_register) && learn_more(views, tid))
		;
	kept = look_at(views, tid) ? views->pose.kept : NULL;
	for (int i = 0; i <= A64_SP; i++) {
		const u64 *value = i < A64_FP ? kept_register(kept, i) : NULL;

		if (views->known && invented->known & BIT(i))
			value = &invented->values[i];
		append_register(reply, value, sizeof(u64));
	}
	append_register(reply, views->known ? &views->pose.pc : NULL, sizeof(u64));
	append_register(reply, kept_register(kept, REGISTER_PSTATE), sizeof(u32));
}

static const u8 *find_bytes(struct thread_views *views, int tid, u64 address, size_t *size)
{
	const u8 *bytes = program_read(replay_program(views->replay), address, size);

	return bytes || !look_at(views, tid) ? bytes :
					       invented_stack_read(&views->stack, address, size);
}

void read_memory(struct thread_views *views, int tid, u64 address, size_t size, GString *reply)
{
	const u8 *bytes;
	size_t found;

	while (address >= INVENTED_BASE && size == sizeof(u64) && look_at(views, tid) &&
	       address == views->stack.open_slot && learn_more(views, tid))
		;
	for (; size && (bytes = find_bytes(views, tid, address, &found)); size -= found) {
		found = MIN(found, size);
		append_hex(reply, bytes, found);
		address += found;
	}
}
