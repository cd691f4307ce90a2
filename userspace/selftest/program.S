/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The program that trbe selftest traces. It is assembly and uses no library, so that each of its
 * instructions is known beforehand.
 *
 * It reads a number of rounds from descriptor 0, runs them, and answers with its counters and the
 * times at which it began and ended. It also answers once when it is ready. Each round spells its
 * own number in calls of zero() and one(), so any piece of the trace says where it belongs.
 */
#include <asm/unistd.h>

#include "userspace/selftest/program.h"

#define CLOCK_MONOTONIC	1
#define PR_SET_NAME	15

#define ORDER		ANSWER_SIZE
#define FRAME_SIZE	(ORDER + 16)

number	.req	w19
limit	.req	w20
scatter	.req	w21
answer	.req	x22
churner	.req	x23
rester	.req	x24

	.macro	function, name, index
	.balign	16
	.type	\name, %function
\name:	ldr	x9, [answer, #8 * \index]
	add	x9, x9, #1
	str	x9, [answer, #8 * \index]
	.endm

	.macro	ends, name, length
	.size	\name, . - \name
	.if	. - \name != 4 * (\length)
	.error	"program.h has another length for \name"
	.endif
	.endm

	/* Work with no branch, which brings the trace down to the density of a compiled program's. */
	.macro	stir, count
	.rept	\count
	eor	x10, x10, x9, ror #7
	.endr
	.endm

	.macro	syscall, name
	mov	x8, #\name
	svc	#0
	.endm

	.macro	note_time, offset
	mov	x0, #CLOCK_MONOTONIC
	add	x1, answer, #\offset
	syscall	__NR_clock_gettime
	.endm

	.file	"program.S"
	.text
	.globl	_start
	.type	_start, %function
_start:	mov	x0, #PR_SET_NAME
	adr	x1, .Lname
	syscall	__NR_prctl
	.rept	FRAME_SIZE / 16
	stp	xzr, xzr, [sp, #-16]!
	.endr
	mov	answer, sp
	mov	number, #0
	movz	scatter, #SCATTER & 0xffff
	movk	scatter, #SCATTER >> 16, lsl #16
	adr	churner, churn
	adr	rester, rest

1:	mov	x0, #0
	mov	x1, answer
	mov	x2, #ANSWER_SIZE
	syscall	__NR_write
	mov	x0, #0
	add	x1, answer, #ORDER
	mov	x2, #4
	syscall	__NR_read
	cmp	x0, #4
	b.ne	3f

	ldr	limit, [answer, #ORDER]
	add	limit, limit, number
	note_time ANSWER_BEGIN
2:	bl	round
	add	number, number, #1
	cmp	number, limit
	b.lo	2b
	note_time ANSWER_END
	b	1b

3:	mov	x0, #0
	syscall	__NR_exit_group
	.size	_start, . - _start

function round, FN_ROUND
	stp	x29, x30, [sp, #-16]!
	bl	spell
	mul	w2, number, scatter
	ubfx	w1, w2, #TURNS_SHIFT, #TURNS_BITS
	add	w1, w1, #1
	tst	w2, #1 << 31
	csel	x3, churner, rester, ne
	blr	x3
	tst	number, #ASK_MASK
	b.ne	1f
	bl	ask
1:	ldp	x29, x30, [sp], #16
	ret
ends round, ROUND_LENGTH+1

/* The highest digit comes first. Either way through the loop leaves out two instructions. */
function spell, FN_SPELL
	stp	x29, x30, [sp, #-16]!
	mov	w1, #DIGITS
1:	sub	w1, w1, #1
	lsr	w2, number, w1
	tbz	w2, #0, 2f
	bl	one
	b	3f
2:	bl	zero
	nop
3:	cbnz	w1, 1b
	ldp	x29, x30, [sp], #16
	b	spelt
ends spell, SPELL_LENGTH+SPELL_LOOP_LENGTH+2

function zero, FN_ZERO
	stir	10
	ret
ends zero, DIGIT_LENGTH

function one, FN_ONE
	stir	10
	ret
ends one, DIGIT_LENGTH

/* The stop point, as spell() is the start point. */
function spelt, FN_SPELT
	ret
ends spelt, EMPTY_LENGTH

/* Goes round w1 times. */
function churn, FN_CHURN
1:	stir	5
	subs	w1, w1, #1
	b.ne	1b
	ret
ends churn, CHURN_LENGTH+CHURN_LOOP_LENGTH

function rest, FN_REST
	ret
ends rest, EMPTY_LENGTH

/* Puts an exception into the trace. */
function ask, FN_ASK
	syscall	__NR_getpid
	ret
ends ask, ASK_LENGTH

	.section .rodata
.Lname:	.asciz	"trbe-selftest"

	.section .note.GNU-stack, "", %progbits
