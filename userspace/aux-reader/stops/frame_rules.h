/* SPDX-License-Identifier: GPL-2.0 */
/* What the unwind tables of a running process say about an address in its code. */
#ifndef TRBE_AUX_READER_STOPS_FRAME_RULES_H
#define TRBE_AUX_READER_STOPS_FRAME_RULES_H

#include "userspace/aux-reader/proc.h"

/* Where the value is that a register had in the caller. */
struct saved {
	enum {
		SAVED_IN_REGISTER, /* @where is its number */
		SAVED_ON_STACK,	   /* @where is an offset from the caller's stack pointer */
		SAVED_NOWHERE,
	} how;
	int64_t where;
};

struct frame_rule {
	bool known;	   /* the rest is valid: there is a table, in a form that we follow */
	unsigned int base; /* the caller's stack pointer is this register plus @size */
	int64_t size;
	struct saved fp, return_address;
};

struct frame_rules;

/* Reads the mappings that @tid has now. */
struct frame_rules *frame_rules_new(int tid);
void frame_rules_free(struct frame_rules *rules);

/* The executable mapping that holds @address, or NULL. */
const struct proc_mapping *frame_rules_mapping(const struct frame_rules *rules, uint64_t address);

struct frame_rule frame_rule_at(struct frame_rules *rules, uint64_t address);

#endif
