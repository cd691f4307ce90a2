/* SPDX-License-Identifier: GPL-2.0 */
/* A jitdump file: the code that a JIT compiler made, where it put it, and when. */
#ifndef TRBE_IMAGE_JIT_H
#define TRBE_IMAGE_JIT_H

#include "decode/image/history.h"

struct jit;

/* Whether @path ends in jit-PID.dump. */
bool is_jitdump_name(const char *path);

struct jit *jit_new(struct trbe_image *dump, int pid, u64 address);
void jit_free(struct jit *jit);

/* Finds and reads the file; on a live recording, what has been added since the last call. */
void jit_update(struct jit *jit);

const struct history *jit_loads(const struct jit *jit);

#endif
