/* SPDX-License-Identifier: GPL-2.0 */
/* What every layer needs: integer types, unaligned loads, errors and options. */
#ifndef TRBE_BASE_UTIL_H
#define TRBE_BASE_UTIL_H

#include <errno.h>
#include <glib.h>
#include <inttypes.h>
#include <string.h>
#include <trbe/trbe.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef int64_t s64;

#define BIT(n)		     (1ULL << (n))
#define FIELD(value, hi, lo) (((value) >> (lo)) & (BIT((hi) - (lo) + 1) - 1))

#define container_of(ptr, type, member) ((type *)((char *)(ptr) - offsetof(type, member)))

/* Points @item at each element of a GArray in turn. */
#define for_each_item(item, array)           \
	for ((item) = (void *)(array)->data; \
	     (item) && (item) < (typeof(item))(void *)(array)->data + (array)->len; (item)++)

/* Trace, perf.data and code are little-endian, and are read in place. */
G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

static inline u32 load32(const void *p)
{
	u32 value;

	memcpy(&value, p, sizeof(value));
	return value;
}

static inline u64 load64(const void *p)
{
	u64 value;

	memcpy(&value, p, sizeof(value));
	return value;
}

static inline guint hash_pair(u64 a, u64 b)
{
	return ((a * 0x9e3779b97f4a7c15ULL + b) * 0x9e3779b97f4a7c15ULL) >> 32;
}

/* Points @item at each member of a GHashTable that is a set, in turn. */
#define for_each_member(item, set)                                                         \
	for (GHashTableIter iter_, *once_ = (g_hash_table_iter_init(&iter_, set), &iter_); \
	     g_hash_table_iter_next(once_, (void **)&(item), NULL);)

/* Like the result of strcmp(), for numbers. */
#define compare(a, b) (((a) > (b)) - ((a) < (b)))

/* For sorting an array of numbers, or of structs that start with one. */
static inline int compare_u64(const void *a, const void *b)
{
	return compare(*(const u64 *)a, *(const u64 *)b);
}

/* A binary search: how many of the indexes below @size pass @test, given that those come first. */
#define count_while(index, size, test)                            \
	({                                                        \
		size_t low_ = 0, high_ = (size);                  \
		while (low_ < high_) {                            \
			size_t index = low_ + (high_ - low_) / 2; \
			if (test)                                 \
				low_ = (index) + 1;               \
			else                                      \
				high_ = (index);                  \
		}                                                 \
		low_;                                             \
	})

/* Fills in @err, which may be NULL, and returns @code. */
int set_error(struct trbe_error *err, int code, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Copies a caller's options, which may be NULL, or from an older or a newer release. */
int copy_opts(void *to, size_t size, const void *opts, struct trbe_error *err);

#endif
