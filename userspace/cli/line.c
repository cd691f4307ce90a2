// SPDX-License-Identifier: GPL-2.0
#include "listing.h"

#define CACHE_BITS    16
#define NS_PER_SECOND 1000000000

struct description {
	describe_fn *describe;
	struct trbe_location location;
	char *text;
	size_t size;
};

/* The start of the last line, which the next one mostly shares. */
struct start {
	int cpu, pid, tid;
	uint64_t time;
	char text[128];
	int size;
};

static char line[4096];
static size_t used;
static struct description *descriptions;

void line_flush(void)
{
	fwrite_unlocked(line, 1, used, stdout);
	used = 0;
}

void line_put(const char *text, size_t size)
{
	if (G_UNLIKELY(size > sizeof(line) - used)) {
		line_flush();
		fwrite_unlocked(text, 1, size, stdout);
		return;
	}
	memcpy(line + used, text, size);
	used += size;
}

void line_end(const char *ending)
{
	line_text(ending);
	line_put("\n", 1);
	line_flush();
}

static inline void put_number(uint64_t number, unsigned int base, unsigned int width)
{
	char digits[24], *end = digits + sizeof(digits), *first = end;

	do {
		*--first = "0123456789abcdef"[number % base];
		number /= base;
	} while (number);
	while (first > digits && end - first < width)
		*--first = ' ';
	line_put(first, end - first);
}

void line_decimal(uint64_t number, unsigned int width)
{
	put_number(number, 10, width);
}

void line_hex(uint64_t number)
{
	put_number(number, 16, 0);
}

__attribute__((nonnull)) void line_location(describe_fn *describe,
					    const struct trbe_location *location)
{
	uint64_t hash = (location->address + (uintptr_t)describe) * 0x9e3779b97f4a7c15ULL;
	struct description *known;

	if (!descriptions)
		descriptions = g_new0(struct description, 1 << CACHE_BITS);
	known = &descriptions[hash >> (64 - CACHE_BITS)];
	if (!known->text || known->describe != describe ||
	    known->location.address != location->address ||
	    known->location.image != location->image ||
	    known->location.image_address != location->image_address) {
		GString *text = g_string_new(NULL);

		describe(text, location);
		g_free(known->text);
		*known = (struct description){ describe, *location, .size = text->len };
		known->text = g_string_free(text, FALSE);
	}
	line_put(known->text, known->size);
}

void line_forget(void)
{
	for (size_t i = 0; descriptions && i < 1 << CACHE_BITS; i++)
		g_free(descriptions[i].text);
	g_clear_pointer(&descriptions, g_free);
}

/* Returns whether the text has to be made anew. */
static bool update_start(struct start *start, int cpu, int pid, int tid, uint64_t time)
{
	if (start->size && start->cpu == cpu && start->pid == pid && start->tid == tid &&
	    start->time == time)
		return false;
	*start = (struct start){ cpu, pid, tid, .time = time };
	return true;
}

#define add_to(start, ...) \
	((start).size +=   \
	 snprintf((start).text + (start).size, sizeof((start).text) - (start).size, __VA_ARGS__))

void line_start(int cpu, int pid, int tid, uint64_t time)
{
	static struct start start;

	if (update_start(&start, cpu, pid, tid, time)) {
		g_autofree char *label = cpu_label(cpu), *thread = thread_label(pid, tid);

		time = cli_shown_time(time);
		add_to(start, "%s %-11s ", label, thread);
		if (time)
			add_to(start, "%" PRIu64 ".%09" PRIu64 " ", time / NS_PER_SECOND,
			       time % NS_PER_SECOND);
	}
	line_put(start.text, start.size);
}

static void add_key(struct start *start, const char *key, int64_t number, int64_t unknown)
{
	if (number != unknown)
		add_to(*start, ",\"%s\":%" PRId64, key, number);
	else
		add_to(*start, ",\"%s\":null", key);
}

void line_start_json(const char *type, int cpu, int pid, int tid, uint64_t time)
{
	static struct start start;

	if (update_start(&start, cpu, pid, tid, time)) {
		add_to(start, "\"");
		add_key(&start, "cpu", cpu, TRBE_NO_ID);
		add_key(&start, "pid", pid, TRBE_NO_ID);
		add_key(&start, "tid", tid, TRBE_NO_ID);
		add_key(&start, "time", (int64_t)cli_shown_time(time), 0);
	}
	line_text("{\"type\":\"");
	line_text(type);
	line_put(start.text, start.size);
}
