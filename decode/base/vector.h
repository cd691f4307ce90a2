/* SPDX-License-Identifier: GPL-2.0 */
/* An array that grows, for inner loops. It starts as zeros, and g_free() frees its items. */
#ifndef TRBE_BASE_VECTOR_H
#define TRBE_BASE_VECTOR_H

#include "decode/base/util.h"

/* A GArray would do, but it is never inlined. */
#define VECTOR(type)                 \
	struct {                     \
		type *items;         \
		u32 count, capacity; \
	}

/* Returns the place of one more item. */
#define vector_add(vector)                                                                    \
	({                                                                                    \
		typeof(vector) v_ = (vector);                                                 \
		if (G_UNLIKELY(v_->count == v_->capacity)) {                                  \
			v_->capacity = 2 * v_->capacity + 16;                                 \
			v_->items = g_realloc_n(v_->items, v_->capacity, sizeof(*v_->items)); \
		}                                                                             \
		&v_->items[v_->count++];                                                      \
	})

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#endif
