// SPDX-License-Identifier: GPL-2.0
#include "decode/export/gdb/invented_stack.h"

#include "decode/image/prologue.h"

#define STACK_ALIGNMENT 16

/* The registers that a call keeps, x19 to x29, and the stack pointer. */
#define KEPT_BY_CALLS (BIT(A64_SP) | (BIT(A64_LR) - BIT(19)))

/* Linux's struct rt_sigframe: where x0 is in it, followed by x1 to x30, sp and pc; and its size. */
#define SIGFRAME_REGISTERS 312
#define SIGFRAME_SIZE	   4688

/* "mov x8, #__NR_rt_sigreturn; svc #0", by which GDB knows a signal's frame. */
static const u32 sigreturn_code[] = { 0xd2801168, 0xd4000001 };

/* Where that code is said to be if the vDSO is not at hand. */
#define INVENTED_SIGRETURN (INVENTED_BASE - sizeof(sigreturn_code))

struct slot {
	u64 address, value;
};

void invented_stack_init(struct invented_stack *stack)
{
	*stack = (struct invented_stack){ .slots = g_array_new(FALSE, FALSE, sizeof(struct slot)) };
}

void invented_stack_clear(struct invented_stack *stack)
{
	g_array_unref(stack->slots);
}

static void set_register(struct register_set *registers, int number, u64 value)
{
	registers->known |= BIT(number);
	registers->values[number] = value;
}

/*
 * The table of glibc's lazy binder leaves out the 16 bytes that the PLT pushed, and so puts its
 * return address in its caller's frame. If two frames claim one slot, bt is to end there.
 */
static void store(struct invented_stack *stack, u64 address, u64 value)
{
	struct slot slot = { address, value };
	guint at = stack->slots->len;

	while (at && g_array_index(stack->slots, struct slot, at - 1).address < address)
		at--;
	if (at && g_array_index(stack->slots, struct slot, at - 1).address == address)
		g_array_remove_index(stack->slots, at - 1);
	else
		g_array_insert_val(stack->slots, at, slot);
}

static bool is_in_plt(const struct module *module, u64 address)
{
	GElf_Shdr header;

	return gelf_getshdr(find_section(module->image->elf, ".plt"), &header) &&
	       address - module->bias - header.sh_addr < header.sh_size;
}

/*
 * Without a table, GDB takes a PLT entry or unreadable code for a function with no frame, reads the
 * prologue of a function that it can name, and otherwise expects a frame record at x29.
 */
static struct unwind_row guess_row(struct program *program, const struct module *module, u64 at,
				   u64 pc)
{
	const struct trbe_symbol *symbol = NULL;
	const u8 *code;
	size_t size;

	if (!program_read(program, pc, &size) || (module && is_in_plt(module, at)))
		return prologue_row(NULL, 0);
	if (module)
		symbol = trbe_symbol_at(
			&(struct trbe_location){ at, module->image, at - module->bias });
	code = symbol ? image_code(module->image, symbol->start, &size) : NULL;
	if (!code)
		return frame_record_row();
	return prologue_row(code, MIN(size, pc - module->bias - symbol->start));
}

static void follow_rule(struct invented_stack *stack, struct unwind_rule rule, u64 cfa, u64 value)
{
	if (rule.how == UNWIND_IN_REGISTER)
		set_register(&stack->registers, rule.where, value);
	else if (rule.how == UNWIND_IN_MEMORY)
		store(stack, cfa + rule.where, value);
}

/* Where the CFA is not given by sp, the frame's size is unknown, and any will do that is roomy. */
static u64 lowest_address(const struct unwind_row *row, u64 cfa)
{
	s64 depth = row->cfa_offset;

	for (int i = 0; i < A64_SP; i++)
		if (row->registers[i].how == UNWIND_IN_MEMORY)
			depth = MAX(depth, -(s64)row->registers[i].where);
	return (cfa - depth - STACK_ALIGNMENT) & -(u64)STACK_ALIGNMENT;
}

/* Turns the registers at a call into those of the callee at @row. @link may be TRBE_NO_ADDRESS. */
static void push_frame(struct invented_stack *stack, const struct unwind_row *row, u64 link)
{
	struct register_set caller = stack->registers;
	u64 cfa = caller.values[A64_SP];

	stack->registers.known = 0;
	for (u32 left = caller.known & KEPT_BY_CALLS & ~BIT(A64_SP); left; left &= left - 1) {
		int number = __builtin_ctz(left);

		follow_rule(stack, row->registers[number], cfa, caller.values[number]);
	}
	stack->open_register =
		link == TRBE_NO_ADDRESS && row->return_address.how == UNWIND_IN_REGISTER;
	if (link != TRBE_NO_ADDRESS)
		follow_rule(stack, row->return_address, cfa, link);
	else if (row->return_address.how == UNWIND_IN_MEMORY)
		stack->open_slot = cfa + row->return_address.where;

	if (row->cfa_register != A64_SP)
		set_register(&stack->registers, A64_SP, lowest_address(row, cfa));
	set_register(&stack->registers, row->cfa_register, cfa - row->cfa_offset);
}

/* Saves the registers as the kernel does for a handler. */
static void push_signal_frame(struct invented_stack *stack, u64 pc)
{
	struct register_set *registers = &stack->registers;
	u64 frame = (registers->values[A64_SP] - SIGFRAME_SIZE) & -(u64)STACK_ALIGNMENT;

	store(stack, frame + SIGFRAME_REGISTERS + (A64_SP + 1) * sizeof(u64), pc);
	for (int i = A64_SP; i >= 0; i--)
		if (registers->known & BIT(i))
			store(stack, frame + SIGFRAME_REGISTERS + i * sizeof(u64),
			      registers->values[i]);
	registers->known = 0;
	set_register(registers, A64_SP, frame);
}

static u64 sigreturn_address(const struct program *program)
{
	const struct module *vdso = program->vdso;
	const u8 *code, *found;
	size_t size;

	code = vdso ? image_code(vdso->image, vdso->start - vdso->bias, &size) : NULL;
	found = code ? memmem(code, size, sigreturn_code, sizeof(sigreturn_code)) : NULL;
	return found ? vdso->start + (found - code) : INVENTED_SIGRETURN;
}

/* A return address may lie in the next function, so the call before it decides. */
static void push_function(struct invented_stack *stack, struct program *program, u64 pc,
			  bool is_return_address, u64 link)
{
	u64 at = pc - is_return_address;
	const struct module *module = program_module_at(program, at);
	const struct unwind_row *row = module ? program_unwind_row(program, module, at) : NULL;
	struct unwind_row guess;

	if (!row)
		guess = guess_row(program, module, at, pc);
	push_frame(stack, row ?: &guess, link);
}

/* After a handler has returned, the signal's frame is the innermost. */
static bool is_in_sigreturn(u64 pc, u64 link, u64 sigreturn)
{
	return link == sigreturn && pc - sigreturn < sizeof(sigreturn_code);
}

void invent_stack(struct invented_stack *stack, struct program *program, const struct pose *pose,
		  u64 top)
{
	u64 link = TRBE_NO_ADDRESS, sigreturn = sigreturn_address(program);

	g_array_set_size(stack->slots, 0);
	stack->open_slot = stack->registers.known = 0;
	set_register(&stack->registers, A64_SP, top);
	for (guint i = pose->callers->len; i--;) {
		const struct return_point *caller =
			&g_array_index(pose->callers, struct return_point, i);

		if (!is_in_sigreturn(caller->address, link, sigreturn))
			push_function(stack, program, caller->address, !caller->interrupted, link);
		link = caller->address;
		if (caller->interrupted) {
			push_signal_frame(stack, caller->address);
			link = sigreturn;
		}
	}
	if (!is_in_sigreturn(pose->pc, link, sigreturn))
		push_function(stack, program, pose->pc, false, link);
}

const u8 *invented_stack_read(const struct invented_stack *stack, u64 address, size_t *size)
{
	const struct slot *slots = (const void *)stack->slots->data;
	size_t at = count_while(i, stack->slots->len, slots[i].address > address);

	if (address - INVENTED_SIGRETURN < sizeof(sigreturn_code)) {
		*size = INVENTED_BASE - address;
		return (const u8 *)sigreturn_code + (address - INVENTED_SIGRETURN);
	}

	/* A read that starts inside a slot is not one of the unwinder's. */
	if (at == stack->slots->len || slots[at].address != address)
		return NULL;
	*size = sizeof(u64);
	return (const u8 *)&slots[at].value;
}
