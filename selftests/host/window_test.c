// SPDX-License-Identifier: GPL-2.0
/* Properties of the TRBE driver's buffer arithmetic, on the driver's own source. */
#include <glib.h>
#include <stdbool.h>
#include <string.h>

/* NOLINTNEXTLINE(bugprone-suspicious-include) */
#include "drivers/trbe/window.c"

#define SEED  0x7be
#define CASES 1000000

struct scene {
	struct trbe_geometry geometry;
	struct trbe_space space;
	bool watermark;
};

static __u64 below(GRand *rand, __u64 bound)
{
	return ((__u64)g_rand_int(rand) << 32 | g_rand_int(rand)) % bound;
}

/* Mistakes live next to boundaries, which a uniform choice would hardly ever meet. */
static __u64 up_to(GRand *rand, __u64 max, __u64 granule)
{
	__u64 value = below(rand, max + 1);

	if (g_rand_boolean(rand))
		value = value - value % granule + below(rand, 7) - 3;
	return value > max ? max : value;
}

static struct scene random_scene(GRand *rand, __u64 max_pages_log2)
{
	struct scene s = { .watermark = g_rand_boolean(rand) };
	__u32 page = 4096U << 2 * below(rand, 3);

	s.geometry.page = page;
	s.geometry.align = 1U << below(rand, 12);
	s.geometry.guard = g_rand_boolean(rand) ? page : 0;

	s.space.size = (__u64)page << below(rand, (g_rand_boolean(rand) ? 3 : max_pages_log2) + 1);
	s.space.head = up_to(rand, 1ULL << 50, g_rand_boolean(rand) ? page : s.space.size);
	s.space.free = below(rand, 4) ? up_to(rand, s.space.size, page) : s.space.size;
	if (g_rand_boolean(rand)) {
		/* The tail is often where a wrap left the head: on a page boundary. */
		__u64 excess = (s.space.head + s.space.free) % page;

		s.space.free -= MIN(excess, s.space.free);
	}
	s.space.wakeup = s.space.head + up_to(rand, s.space.size, page);
	return s;
}

static void check_alignment(const struct scene *s, const struct trbe_window *w)
{
	g_assert_cmpuint(w->limit % s->geometry.page, ==, 0);
	g_assert_cmpuint(w->start % s->geometry.align, ==, 0);
	g_assert_cmpuint(w->trigger % s->geometry.align, ==, 0);
	g_assert_cmpuint(w->start + TRBE_MIN_RUN, <=, w->limit);
	g_assert_cmpuint(w->start + w->trigger, <, w->limit);
}

static void check_bounds(const struct scene *s, const struct trbe_window *w)
{
	__u64 unread = s->space.head + s->space.free;

	g_assert_cmpuint(w->start, >=, s->space.head);
	g_assert_cmpuint(w->limit + s->geometry.guard, <=, unread);
	g_assert_cmpuint(w->limit + TRBE_RESERVE, <=, unread);
	/* The driver maps the ring twice, and addresses a window from its start. */
	g_assert_cmpuint(w->start % s->space.size + w->limit - w->start + s->geometry.guard, <=,
			 2 * s->space.size);
}

static void check_interrupt(const struct scene *s, const struct trbe_window *w)
{
	__u64 due = MAX(s->space.wakeup, w->start + TRBE_MIN_RUN);

	if (!s->watermark) {
		g_assert_cmpuint(w->trigger, ==, 0);
		g_assert_cmpuint(w->limit, <, due + s->geometry.page);
		g_assert_cmpuint(w->start, <, s->space.head + TRBE_MIN_RUN + s->geometry.align);
		return;
	}
	g_assert_cmpuint(w->start + w->trigger, <, due + s->geometry.align);
	/* Only the smallest ring can be empty and yet have no room for a margin. */
	if (!w->trigger) {
		g_assert_cmpuint(s->space.free, ==, s->space.size);
		g_assert_cmpuint(s->space.size / s->geometry.page, <, 4);
		return;
	}
	g_assert_cmpuint(w->trigger, >=, TRBE_MIN_RUN);
	g_assert_cmpuint(w->start + w->trigger + s->space.size / 16, <=, w->limit);
	/* A trigger before the wakeup mark would leave the reader asleep. */
	if (due + s->space.size / 4 + s->geometry.align <= w->limit &&
	    due - w->start <= TRBE_MAX_TRIGGER)
		g_assert_cmpuint(w->start + w->trigger, >=, s->space.wakeup);
}

/* Only a ring that is nearly full, or too small for its CPU, may be refused. */
static void check_refusal(const struct scene *s)
{
	const struct trbe_geometry *g = &s->geometry;
	__u64 run = s->watermark ? MAX(TRBE_MIN_RUN, g->align) + s->space.size / 16 : TRBE_MIN_RUN;

	g_assert_cmpuint(s->space.free, <, g->align + run + g->page + MAX(g->guard, 2));
	if (s->space.free == s->space.size)
		g_assert_cmpuint(s->space.size / g->page, <, trbe_min_pages(g));
}

static void test_properties(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);
	unsigned int granted = 0;

	for (int i = 0; i < CASES; i++) {
		struct scene s = random_scene(rand, 22);
		struct trbe_window w;

		if (!trbe_plan_window(&s.geometry, &s.space, s.watermark, &w)) {
			check_refusal(&s);
			continue;
		}
		check_alignment(&s, &w);
		check_bounds(&s, &w);
		check_interrupt(&s, &w);
		granted++;
	}
	g_test_message("%u of %d cases got a window", granted, CASES);
	g_assert_cmpuint(granted, >, CASES / 2);
	g_assert_cmpuint(granted, <, CASES);
}

static void test_smallest_rings(void)
{
	for (unsigned int i = 0; i < 12 * 2; i++) {
		struct trbe_geometry g = { 4096, 1U << i / 2, i & 1 ? 4096 : 0 };
		__u64 size = (__u64)trbe_min_pages(&g) * g.page;
		struct trbe_window w;

		for (__u64 head = 0; head < size; head++) {
			struct trbe_space empty = { size, head, size, head + size / 2 };

			g_assert_true(trbe_plan_window(&g, &empty, head & 1, &w));
		}
	}
}

/* Sets the bytes at some positions of a ring, none of which may be unread. */
static void write_bytes(guint8 *unread, __u64 size, __u64 from, __u64 to, guint8 value)
{
	while (from < to) {
		__u64 offset = from % size, length = MIN(to - from, size - offset);

		g_assert_null(memchr(unread + offset, 1, length));
		memset(unread + offset, value, length);
		from += length;
	}
}

/* A CPU that commits all its errata writes into a real ring, while a lazy reader follows. */
static void run_ring(GRand *rand, struct scene *s)
{
	__u64 size = s->space.size, head = 0, tail = 0, end;
	g_autofree guint8 *unread = g_malloc0(size);
	struct trbe_window w;

	for (int step = 0; step < 100; step++) {
		s->space = (struct trbe_space){ size, head, size - (head - tail), head + size / 2 };
		if (trbe_plan_window(&s->geometry, &s->space, s->watermark, &w)) {
			end = g_rand_boolean(rand) ? w.limit :
						     w.start + below(rand, w.limit - w.start);
			write_bytes(unread, size, w.start, w.limit + s->geometry.guard, 0);
			write_bytes(unread, size, head, end, 1);
			head = end;
		} else if (head == tail) {
			g_assert_cmpuint(size / s->geometry.page, <, trbe_min_pages(&s->geometry));
		}

		end = g_rand_boolean(rand) ? head : tail + below(rand, head - tail + 1);
		for (; tail < end; tail++)
			unread[tail & (size - 1)] = 0;
	}
}

static void test_unread_bytes_survive(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);

	for (int i = 0; i < 60; i++) {
		struct scene s = random_scene(rand, 3);

		run_ring(rand, &s);
	}
}

/* perf core wakes the reader when the head passes a mark, and at each wrap. */
static bool move_head(struct trbe_space *space, __u64 position)
{
	bool passed = position >= space->wakeup;

	space->free -= position - space->head;
	space->head = position;
	if (passed)
		space->wakeup = align_down(position, space->size / 2) + space->size / 2;
	return passed;
}

/*
 * The reader empties the ring each time that it is woken, but only once the next run has begun.
 * Runs end wherever a context switch might end them.
 */
static void test_prompt_reader(void)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(SEED);

	for (unsigned int i = 0; i < 12 * 4; i++) {
		struct trbe_geometry g = { 4096, 1U << i / 4, i & 1 ? 4096 : 0 };
		struct trbe_space space = { .size = 16384, .free = 16384, .wakeup = 8192 };
		bool watermark = i & 2, woken = false;
		struct trbe_window w;

		/* The padding after a watermark would leave half a page, all of it for the run. */
		if (watermark && g.align == TRBE_MAX_ALIGN)
			continue;
		for (int run = 0; run < 10000; run++) {
			__u64 longest, length;

			g_assert_true(trbe_plan_window(&g, &space, watermark, &w));
			if (move_head(&space, w.start) || woken)
				space.free = space.size;
			longest = watermark ? w.trigger + below(rand, 64) : w.limit - w.start;
			length = g_rand_boolean(rand) ? longest : below(rand, longest);
			woken = move_head(&space, w.start + length) || space.head == w.limit;
		}
	}
}

int main(int argc, char **argv)
{
	g_test_init(&argc, &argv, NULL);
	g_test_add_func("/window/a-million-cases", test_properties);
	g_test_add_func("/window/smallest-rings-progress-from-every-head", test_smallest_rings);
	g_test_add_func("/window/unread-bytes-survive", test_unread_bytes_survive);
	g_test_add_func("/window/four-pages-never-fill-under-a-prompt-reader", test_prompt_reader);
	return g_test_run();
}
