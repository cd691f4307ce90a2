/* SPDX-License-Identifier: GPL-2.0 */
/* The text of the kernel, its modules and its BPF programs, as far as the capture knows of it. */
#ifndef TRBE_AUX_READER_CODE_KERNEL_TEXTS_H
#define TRBE_AUX_READER_CODE_KERNEL_TEXTS_H

#include "userspace/aux-reader/code/outbox.h"
#include "userspace/aux-reader/synthesize/kernel.h"

struct kernel_texts;

/* Starts with the text that @kernel lists, which the capture has in its kcore. */
struct kernel_texts *kernel_texts_new(struct outbox *outbox, struct kcore *kcore,
				      const struct kernel *kernel);
void kernel_texts_free(struct kernel_texts *texts);

/* These two copy new text at once. None of it ran before @time. */
void kernel_texts_find_modules(struct kernel_texts *texts, u64 time);
void kernel_texts_add_symbol(struct kernel_texts *texts, const char *name, u64 address, u64 size,
			     u64 time);

/* Text has been freed. What comes in its place, such as a seccomp filter, may not be announced. */
void kernel_texts_remove(struct kernel_texts *texts, u64 address, u64 size, u64 time);

/*
 * The first returns the text that is new since its last call. The second records that, with its
 * symbols. It is slow, and is the one call that another thread's may overlap.
 */
GPtrArray *kernel_texts_take_news(struct kernel_texts *texts);
void kernel_texts_report(struct kernel_texts *texts, const GPtrArray *news);

/* Records that a word was written between two times. */
void kernel_texts_poke(struct kernel_texts *texts, u64 address, u32 word, u64 begin, u64 end);

/* Returns the words in which the running kernel differs. */
GArray *kernel_texts_compare(struct kernel_texts *texts);

/*
 * Records a poke for each of those that no poke accounts for. The comparison began at the time
 * @begin, and the one before it at @since.
 */
void kernel_texts_reconcile(struct kernel_texts *texts, const GArray *differences, u64 since,
			    u64 begin);

#endif
