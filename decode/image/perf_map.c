// SPDX-License-Identifier: GPL-2.0
#include "decode/image/perf_map.h"

struct entry {
	u64 start, end;
	const char *name;
};

static int compare_entries(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return compare(a->start, b->start) ?: compare(a->end, b->end) ?: strcmp(a->name, b->name);
}

static void add_line(GArray *entries, char *line)
{
	struct entry entry = { .start = g_ascii_strtoull(line, &line, 16) };

	entry.end = entry.start + g_ascii_strtoull(line, &line, 16);
	entry.name = g_strstrip(line);
	if (entry.end > entry.start && *entry.name)
		g_array_append_val(entries, entry);
}

void symbols_add_perf_map(struct symbols *symbols, const GByteArray *file)
{
	g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
	g_autofree char *text = g_strndup((const char *)file->data, file->len);
	const struct entry *all;

	/* The last line may be half written. */
	for (char *line = text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		*end = '\0';
		add_line(entries, line);
	}
	g_array_sort(entries, compare_entries);
	all = (const void *)entries->data;
	for (guint first = 0, next; first < entries->len; first = next) {
		u64 end = all[first].end;
		bool alone = true;

		for (next = first + 1; next < entries->len && all[next].start < end; next++) {
			alone &= !compare_entries(&all[first], &all[next]);
			end = MAX(end, all[next].end);
		}
		if (alone)
			symbols_add(symbols, symbols_keep_name(symbols, all[first].name),
				    all[first].start, end, true);
	}
}
