/* SPDX-License-Identifier: GPL-2.0 */
/* The two forms of a history. Each has up to @last branches, and as many calls. */
#ifndef TRBE_CLI_HISTORY_H
#define TRBE_CLI_HISTORY_H

#include <trbe/history.h>

#include "listing.h"

typedef const struct trbe_history_branch *history_list_fn(struct trbe_history *history,
							  size_t index);

/* In history_print.c. */

/* The function that the source has at @location, be it inlined; or NULL. */
const struct trbe_symbol *source_function(const struct trbe_location *location);

/* The instruction that the thread ended at, or NULL. Free it with g_free(). */
char *instruction_text(const struct trbe_history_thread *thread);

/* False if either is NULL. */
bool is_same_frame(const struct trbe_stack_frame *a, const struct trbe_stack_frame *b);

void print_history(FILE *out, struct trbe_capture *capture, struct trbe_history *history,
		   size_t last);

/* In history_json.c. */
void print_history_json(struct trbe_capture *capture, struct trbe_history *history, size_t last);

#endif
