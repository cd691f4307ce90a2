/* SPDX-License-Identifier: GPL-2.0 */
/*
 * An address space with its history. perf records no munmap, so that a mapping stands until
 * another covers it or the process execs.
 */
#ifndef TRBE_IMAGE_ADDRESS_SPACE_H
#define TRBE_IMAGE_ADDRESS_SPACE_H

#include "decode/image/code.h"
#include "decode/image/history.h"
#include "decode/image/load.h"

struct address_space;

/* A child starts with what @parent, which may be NULL, has now, at @time. */
struct address_space *address_space_new(const struct address_space *parent, u64 time);
void address_space_free(struct address_space *space);

/* Mappings must come in time order. */
void address_space_add(struct address_space *space, const struct mapping *mapping);

/* Adds a look or a poke; see changes.h. */
void address_space_add_change(struct address_space *space, const struct mapping *change);

/*
 * Lays a jitdump's @loads over the anonymous memory, until the next exec. @dump takes the blame for
 * what is not there. Both must outlive the space.
 */
void address_space_add_jit(struct address_space *space, const struct history *loads,
			   struct trbe_image *dump);
bool address_space_has_jit(const struct address_space *space, const struct trbe_image *dump);

/* Every mapping since the last exec, the inherited ones too, newest first. */
GPtrArray *address_space_mappings(const struct address_space *space);

void address_space_find(const struct address_space *space, u64 address, const struct when *when,
			struct code *code);

#endif
