// SPDX-License-Identifier: GPL-2.0
/*
 * A timeline in the Trace Event JSON that Perfetto opens. There are millions of marks, so the text
 * for each track and label is made once, and a mark only copies it and adds its numbers.
 */
#include <jansson.h>

#include "decode/export/timeline/writer.h"

#define MARK_TYPES (MARK_EXCEPTION + 1)

/* A mark's text up to its time. All of @text is copied, since a fixed size is quicker. */
struct opening {
	char text[96];
	size_t size;
};

struct writer {
	struct timeline_writer base;
	bool started;
	GPtrArray *openings; /* for each track, NULL or one for each type of mark */
	GPtrArray *labels;   /* of GString: the text that ends a mark with that label */

	u64 microseconds; /* of the last mark */
	char digits[24];  /* that number in decimal */
	size_t digit_count;
};

static struct writer *writer_of(struct slice_sink *sink)
{
	return container_of(sink, struct writer, base.sink);
}

static char *quoted(const char *name)
{
	g_autofree char *text = trbe_printable(name);
	json_auto_t *string = json_string(text);

	return json_dumps(string, JSON_ENCODE_ANY);
}

static void put_name(struct writer *writer, const struct timeline_track *track, const char *what,
		     const char *name)
{
	g_autofree char *value = quoted(name);
	g_autofree char *text = g_strdup_printf(
		"%s\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"name\":%s}}",
		writer->started ? "," : "", viewer_pid(track), viewer_tid(track), what, value);

	writer->started = true;
	writer_put(&writer->base, text, strlen(text));
}

static G_GNUC_NO_INLINE void add_track(struct writer *writer, const struct timeline_track *track)
{
	g_autofree char *name = writer_thread_name(&writer->base, track);
	struct opening *openings = g_new0(struct opening, MARK_TYPES);

	put_name(writer, track, "thread_name", name);
	if (viewer_pid(track) == viewer_tid(track))
		put_name(writer, track, "process_name", name);
	for (int type = 0; type < MARK_TYPES; type++) {
		const char *phase = type == MARK_EXCEPTION ? "\"i\",\"s\":\"t\"" : "\"B\"";
		g_autofree char *kind =
			type == MARK_END ?
				g_strdup("\"E\"") :
				g_strdup_printf("%s,\"cat\":\"%s\"", phase, category_of(type));

		openings[type].size =
			g_snprintf(openings[type].text, sizeof(openings[type].text),
				   ",\n{\"ph\":%s,\"pid\":%d,\"tid\":%d,\"ts\":", kind,
				   viewer_pid(track), viewer_tid(track));
	}
	*slot_at(writer->openings, track->index) = openings;
}

static G_GNUC_NO_INLINE GString *text_of_label(const struct timeline_label *label)
{
	g_autofree char *name = label_name(label), *first = quoted(name), *second = NULL;
	GString *text = g_string_new(NULL);
	const char *key, *value = label_detail(label, &key);

	g_string_printf(text, ",\"name\":%s", first);
	if (value) {
		second = quoted(value);
		g_string_append_printf(text, ",\"args\":{\"%s\":%s}", key, second);
	}
	return g_string_append_c(text, '}');
}

/* These write at @to, and return the end of what they wrote. */

#define put_literal(to, text) ((char *)mempcpy(to, text, sizeof(text) - 1))

static char *put_three_digits(char *to, unsigned int number)
{
	to[0] = (char)('0' + number / 100);
	to[1] = (char)('0' + number / 10 % 10);
	to[2] = (char)('0' + number % 10);
	return to + 3;
}

static char *put_number(char *to, u64 number)
{
	if (number >= 1000)
		return put_three_digits(put_number(to, number / 1000), number % 1000);
	if (number >= 100)
		return put_three_digits(to, number);
	if (number >= 10)
		*to++ = (char)('0' + number / 10);
	*to++ = (char)('0' + number % 10);
	return to;
}

/* The format counts microseconds. Many marks in a row share one, so its digits are kept. */
static char *put_time(struct writer *writer, char *to, u64 nanoseconds)
{
	u64 microseconds = nanoseconds / 1000;

	if (microseconds != writer->microseconds) {
		writer->microseconds = microseconds;
		writer->digit_count = put_number(writer->digits, microseconds) - writer->digits;
	}
	memcpy(to, writer->digits, sizeof(writer->digits));
	return put_three_digits(put_literal(to + writer->digit_count, "."), nanoseconds % 1000);
}

static inline char *put_opening(struct writer *writer, const struct timeline_track *track,
				enum mark_type type, u64 time)
{
	const struct opening *opening;
	char *to;

	if (G_UNLIKELY(!*slot_at(writer->openings, track->index)))
		add_track(writer, track);
	opening = (const struct opening *)writer->openings->pdata[track->index] + type;
	to = (char *)writer_room(&writer->base);
	memcpy(to, opening->text, sizeof(opening->text));
	return put_time(writer, to + opening->size, time);
}

static void put_start(struct slice_sink *sink, const struct timeline_track *track,
		      enum mark_type type, u32 label, u64 time)
{
	struct writer *writer = writer_of(sink);
	GString **text = (GString **)slot_at(writer->labels, label);

	writer_used(&writer->base, put_opening(writer, track, type, time));
	if (G_UNLIKELY(!*text))
		*text = text_of_label(label_at(sink->marks, label));
	writer_put(&writer->base, (*text)->str, (*text)->len);
}

static void put_end(struct slice_sink *sink, const struct timeline_track *track, u64 time,
		    const struct slice_cost *cost)
{
	struct writer *writer = writer_of(sink);
	char *to = put_opening(writer, track, MARK_END, time);

	if (cost->instructions) {
		to = put_number(put_literal(to, ",\"args\":{\"instructions\":"),
				cost->instructions);
		if (cost->cycles)
			to = put_number(put_literal(to, ",\"cycles\":"), cost->cycles);
		if (writer->base.timed) {
			to = put_number(put_literal(to, ",\"at_least_ns\":"),
					cost->nanoseconds.at_least);
			to = put_number(put_literal(to, ",\"at_most_ns\":"),
					cost->nanoseconds.at_most);
		}
		to = put_literal(to, "}");
	}
	writer_used(&writer->base, put_literal(to, "}"));
}

static void free_label(void *label)
{
	if (label)
		g_string_free(label, TRUE);
}

static void finish(struct timeline_writer *base)
{
	struct writer *writer = writer_of(&base->sink);

	writer_put(base, "\n]}\n", 4);
	g_ptr_array_unref(writer->openings);
	g_ptr_array_unref(writer->labels);
}

struct timeline_writer *json_writer_new(struct trbe_capture *capture,
					const struct trbe_timeline_opts *opts, FILE *out)
{
	static const char *const clocks[] = { "perf", "monotonic", "wall" };
	struct writer *writer = g_new0(struct writer, 1);
	g_autofree char *head = NULL;

	writer_init(&writer->base, capture, out);
	writer->base.sink = (struct slice_sink){ .start = put_start, .end = put_end };
	writer->base.finish = finish;
	writer->openings = g_ptr_array_new_with_free_func(g_free);
	writer->labels = g_ptr_array_new_with_free_func(free_label);
	writer->microseconds = UINT64_MAX;
	head = g_strdup_printf(
		"{\"metadata\":{\"clock\":\"%s\",\"base\":\"%s\",\"note\":\"%s\"},\"traceEvents\":[",
		writer->base.timed ? "interpolated" : "instructions", clocks[opts->clock],
		writer_note(&writer->base));
	writer_put(&writer->base, head, strlen(head));
	return &writer->base;
}
