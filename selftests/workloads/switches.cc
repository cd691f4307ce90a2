// SPDX-License-Identifier: GPL-2.0
/*
 * Runs on several stacks in turn, and catches exceptions in the middle of a recursion.
 *
 * Each in_*() and after_*() function is called from just one stack, which the tests know.
 */
#include <stdint.h>
#include <stdlib.h>
#include <ucontext.h>

#define PLAIN extern "C" __attribute__((noipa))

/* Keeps the call before it from becoming a tail call. */
#define STAY() asm volatile("" ::: "memory")

#define LEAF(name)            \
	PLAIN void name(void) \
	{                     \
		STAY();       \
	}

#define STACK_SIZE 65536
#define TURNS	   5

LEAF(in_reader)
LEAF(in_writer)
LEAF(in_scheduler)
LEAF(in_left)
LEAF(in_right)
LEAF(in_generator)
LEAF(in_consumer)
LEAF(after_switches)
LEAF(after_outer_catch)
LEAF(after_middle_catch)

static ucontext_t home, tasks[2];
static int current;

static void make_task(ucontext_t *task, void (*body)(void))
{
	getcontext(task);
	task->uc_stack.ss_sp = malloc(STACK_SIZE);
	task->uc_stack.ss_size = STACK_SIZE;
	task->uc_link = &home;
	makecontext(task, body, 0);
}

/* Two tasks under a scheduler. Both wait in the same place, so only their returns tell them apart. */
PLAIN void give_way(void)
{
	swapcontext(&tasks[current], &home);
	STAY();
}

PLAIN void read_some(void)
{
	give_way();
	in_reader();
	STAY();
}

PLAIN void reader(void)
{
	for (int i = 0; i < TURNS; i++)
		read_some();
	STAY();
}

PLAIN void writer(void)
{
	for (int i = 0; i < TURNS; i++) {
		give_way();
		in_writer();
	}
	STAY();
}

PLAIN void scheduler(void)
{
	make_task(&tasks[0], reader);
	make_task(&tasks[1], writer);
	for (int i = 0; i < 2 * (TURNS + 1); i++) {
		current = i % 2;
		swapcontext(&home, &tasks[current]);
		in_scheduler();
	}
	STAY();
}

/* Two tasks that hand over to each other. */
PLAIN void hand_over(void)
{
	current = !current;
	swapcontext(&tasks[!current], &tasks[current]);
	STAY();
}

PLAIN void left(void)
{
	for (int i = 0; i < TURNS; i++) {
		hand_over();
		in_left();
	}
	STAY();
}

PLAIN void right(void)
{
	for (;;) {
		hand_over();
		in_right();
	}
}

PLAIN void rally(void)
{
	make_task(&tasks[0], left);
	make_task(&tasks[1], right);
	current = 0;
	swapcontext(&home, &tasks[0]);
	STAY();
}

/* A switch as coroutine libraries write it: it ends in a plain return, on the other stack. */
extern "C" void flip(uintptr_t *save, uintptr_t stack);
asm(".text; .type flip, %function\n"
    "flip:	sub sp, sp, #96\n"
    "	stp x29, x30, [sp]; stp x19, x20, [sp, #16]; stp x21, x22, [sp, #32]\n"
    "	stp x23, x24, [sp, #48]; stp x25, x26, [sp, #64]; stp x27, x28, [sp, #80]\n"
    "	mov x2, sp; str x2, [x0]; mov sp, x1\n"
    "	ldp x29, x30, [sp]; ldp x19, x20, [sp, #16]; ldp x21, x22, [sp, #32]\n"
    "	ldp x23, x24, [sp, #48]; ldp x25, x26, [sp, #64]; ldp x27, x28, [sp, #80]\n"
    "	add sp, sp, #96; ret\n"
    ".size flip, . - flip");

static uintptr_t sides[2];

PLAIN void other_side(void)
{
	current = !current;
	flip(&sides[!current], sides[current]);
	STAY();
}

PLAIN void generator(void)
{
	for (;;) {
		other_side();
		in_generator();
	}
}

PLAIN void consumer(void)
{
	uintptr_t *saved = (uintptr_t *)((char *)malloc(STACK_SIZE) + STACK_SIZE - 96);

	saved[1] = (uintptr_t)generator;
	sides[1] = (uintptr_t)saved;
	current = 0;
	for (int i = 0; i < TURNS; i++) {
		other_side();
		in_consumer();
	}
	STAY();
}

/* Five frames, of which the one at the depth @catcher catches. */
PLAIN void nest(int depth, int catcher)
{
	if (depth == 5)
		throw depth;
	if (depth != catcher) {
		nest(depth + 1, catcher);
	} else {
		try {
			nest(depth + 1, catcher);
		} catch (int) {
			(catcher == 1 ? after_outer_catch : after_middle_catch)();
		}
	}
	STAY();
}

int main(void)
{
	scheduler();
	rally();
	consumer();
	after_switches();
	nest(1, 1);
	nest(1, 3);
	return 0;
}
