/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Which bytes ran, where memory may differ from the file or the jitdump that describes it.
 *
 * A look is what the recorder saw in a process's memory at one time, and a poke is a word that the
 * kernel wrote to its own text. From these come the versions of the code that may have been there
 * when it ran. An instruction is known if all the versions agree on it.
 */
#ifndef TRBE_IMAGE_CHANGES_H
#define TRBE_IMAGE_CHANGES_H

#include "decode/image/code.h"
#include "decode/image/history.h"

#define MAX_VERSIONS 16

/* In each of these, an entry's time and its latest time are the record's beginning and end. */
struct changes {
	struct history looks;
	struct history copies; /* the looks that have bytes */
	struct history pokes;
};

void changes_init(struct changes *changes);
void changes_clear(struct changes *changes);

/* Adds a look or a poke, in any order. Its bytes and its image must outlive @changes. */
void changes_add(struct changes *changes, const struct mapping *change);

static inline bool has_changes(const struct changes *changes)
{
	return changes->looks.mappings->len || changes->pokes.mappings->len;
}

struct versions {
	u64 address;
	struct code *code; /* the answer so far, whose bytes, if any, are called the original */
	bool from_file;	   /* the original is a file's, and not a jitdump's */
	const struct mapping *load, *next_load; /* a jitdump's for this address, or NULL */

	const struct mapping *copies[MAX_VERSIONS];
	unsigned int count;
	bool original; /* is one of the versions */
	bool unknown;  /* and so is one that nobody saw */
};

/* The time for which one mapping was the latest at an address. */
struct tenure {
	const struct mapping *map;
	const struct mapping *next; /* or NULL */
	bool again;		    /* the one before it had the same code */
	bool doubtful;		    /* the code may have been written to before it began */
};

/* Each adds the versions that code may have had if it ran at the time @when. */
void versions_add_tenure(struct versions *versions, const struct changes *changes,
			 const struct tenure *tenure, const struct when *when);
void versions_add_pokes(struct versions *versions, const struct changes *changes,
			const struct mapping *map, const struct when *when);

/* For memory that has no mapping of its own to go by: any look, checked against the jitdump. */
void versions_add_jit(struct versions *versions, const struct changes *changes,
		      const struct when *when);

/* For what a child did to memory that it inherited at the time @born, before the mapping @next. */
void versions_add_child(struct versions *versions, const struct changes *changes, u64 born,
			const struct mapping *next, const struct when *when);

/* Makes the answer say what the versions agree on. */
void versions_settle(const struct versions *versions);

#endif
