// SPDX-License-Identifier: GPL-2.0
/*
 * A timeline in the Trace Event JSON that Perfetto opens. There are millions of marks, so the text
 * for each track and label is made once, and a mark only copies it and adds its numbers.
 */
#include <jansson.h>

#include "decode/analysis/display_names.h"
#include "decode/analysis/timeline/timeline.h"
#include "decode/export/picture.h"

/* Some releases of Perfetto drop a slice that is 255 deep, and then end the wrong ones. */
#define MAX_NESTING 250

#define BUFFER_SIZE 65536
#define MARK_TYPES  (MARK_EXCEPTION + 1)

/* A mark's text up to its time. All of @text is copied, since a fixed size is quicker. */
struct opening {
	char text[96];
	size_t size;
};

/* The most that a mark needs other than its label: an opening, two numbers and a few words. */
#define MARK_ROOM 256

struct writer {
	struct timeline_sink sink;
	struct trbe_capture *capture;
	FILE *out;
	bool failed;
	GArray *openings;  /* for each track, one for each type of mark */
	GPtrArray *labels; /* of GString: the text that ends a mark with that label */

	u64 microseconds; /* of the last mark */
	char digits[24];  /* that number in decimal */
	size_t digit_count;

	size_t used;
	char buffer[BUFFER_SIZE];
};

static void flush(struct writer *writer)
{
	fwrite(writer->buffer, 1, writer->used, writer->out);
	writer->used = 0;
	writer->failed = ferror(writer->out);
}

static void put_text(struct writer *writer, const char *text, size_t size)
{
	if (size > BUFFER_SIZE - writer->used) {
		flush(writer);
		fwrite(text, 1, size, writer->out);
	} else {
		memcpy(writer->buffer + writer->used, text, size);
		writer->used += size;
	}
}

static char *quoted(const char *name)
{
	g_autofree char *text = trbe_printable(name);
	json_auto_t *string = json_string(text);

	return json_dumps(string, JSON_ENCODE_ANY);
}

static void put_name(struct writer *writer, const struct timeline_track *track, bool first,
		     const char *what, const char *name)
{
	g_autofree char *value = quoted(name);
	g_autofree char *text = g_strdup_printf(
		"%s\n{\"ph\":\"M\",\"pid\":%d,\"tid\":%d,\"name\":\"%s\",\"args\":{\"name\":%s}}",
		first ? "" : ",", track->pid, track->tid, what, value);

	put_text(writer, text, strlen(text));
}

static void add_track(struct timeline_sink *sink, const struct timeline_track *track,
		      const struct trbe_step *first)
{
	static const char *const phases[MARK_TYPES] = {
		[MARK_CALL] = "\"B\",\"cat\":\"call\"",
		[MARK_CONTINUED] = "\"B\",\"cat\":\"continued\"",
		[MARK_GAP] = "\"B\",\"cat\":\"gap\"",
		[MARK_END] = "\"E\"",
		[MARK_EXCEPTION] = "\"i\",\"s\":\"t\",\"cat\":\"exception\"",
	};
	struct writer *writer = container_of(sink, struct writer, sink);
	g_autofree char *name = thread_display_name(writer->capture, first->cpu, first->tid);

	put_name(writer, track, !track->index, "thread_name", name);
	if (track->pid == track->tid)
		put_name(writer, track, false, "process_name", name);
	for (int type = 0; type < MARK_TYPES; type++) {
		struct opening opening = { 0 };

		opening.size =
			g_snprintf(opening.text, sizeof(opening.text),
				   ",\n{\"ph\":%s,\"pid\":%d,\"tid\":%d,\"ts\":", phases[type],
				   track->pid, track->tid);
		g_array_append_val(writer->openings, opening);
	}
}

static void keep_label(struct writer *writer, const char *name, const char *argument,
		       const char *value)
{
	g_autofree char *first = quoted(name), *second = quoted(value);
	GString *text = g_string_new(NULL);

	g_string_printf(text, ",\"name\":%s,\"args\":{\"%s\":%s}}", first, argument, second);
	g_ptr_array_add(writer->labels, text);
}

static void add_label(struct timeline_sink *sink, const struct timeline_label *label)
{
	struct writer *writer = container_of(sink, struct writer, sink);
	g_autofree char *name = NULL;

	if (label->type == LABEL_FUNCTION) {
		name = function_display_name(label->image, label->symbol);
		keep_label(writer, name, "binary", trbe_image_name(label->image));
	} else if (label->type == LABEL_GAP) {
		name = g_strconcat("GAP ", trbe_cause_name(label->cause), NULL);
		keep_label(writer, name, "remedy", trbe_cause_remedy(label->cause));
	} else {
		const char *kind = trbe_exception_name(label->exception);

		keep_label(writer, kind, "kind", kind);
	}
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

static void put_mark(struct timeline_sink *sink, const struct timeline_track *track,
		     const struct timeline_mark *mark)
{
	struct writer *writer = container_of(sink, struct writer, sink);
	const struct opening *opening = &g_array_index(writer->openings, struct opening,
						       track->index * MARK_TYPES + mark->type);
	char *to;

	if (BUFFER_SIZE - writer->used < MARK_ROOM)
		flush(writer);
	to = writer->buffer + writer->used;
	memcpy(to, opening->text, sizeof(opening->text));
	to = put_time(writer, to + opening->size, mark->time);
	if (mark->instructions) {
		to = put_literal(to, ",\"args\":{\"instructions\":");
		to = put_literal(put_number(to, mark->instructions), "}");
	}
	if (mark->type == MARK_END)
		to = put_literal(to, "}");
	writer->used = to - writer->buffer;

	if (mark->type != MARK_END) {
		const GString *label = writer->labels->pdata[mark->label];

		put_text(writer, label->str, label->len);
	}
}

static void free_label(void *label)
{
	g_string_free(label, TRUE);
}

static struct timeline_totals put_events(struct trbe_capture *capture, struct trbe_calls *calls,
					 FILE *out)
{
	g_autoptr(GArray) openings = g_array_new(FALSE, FALSE, sizeof(struct opening));
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(free_label);
	g_autofree struct writer *writer = g_new0(struct writer, 1);
	struct timeline *timeline =
		timeline_new(&writer->sink, has_timestamps(capture->recording), MAX_NESTING);
	struct timeline_totals totals;
	const struct trbe_step *step;

	writer->sink = (struct timeline_sink){ add_track, add_label, put_mark };
	writer->capture = capture;
	writer->out = out;
	writer->openings = openings;
	writer->labels = labels;
	writer->microseconds = UINT64_MAX;
	while (!writer->failed && (step = trbe_calls_next(calls)))
		timeline_add(timeline, step);
	totals = timeline_finish(timeline);
	timeline_free(timeline);
	flush(writer);
	return totals;
}

static bool draw(struct trbe_capture *capture, struct trbe_calls *calls, FILE *out)
{
	bool timed = has_timestamps(capture->recording);
	const char *note =
		timed ? "times between the trace's timestamps are interpolated by instruction count" :
			"the trace has no timestamps, so each instruction is drawn as 1 ns";
	struct timeline_totals totals;

	fprintf(out, "{\"metadata\":{\"clock\":\"%s\",\"note\":\"%s\"},\"traceEvents\":[",
		timed ? "interpolated" : "instructions", note);
	totals = put_events(capture, calls, out);
	fputs("\n]}\n", out);

	if (totals.instructions)
		report_warning(capture->reporter, "%s: %s", capture->recording->name, note);
	if (totals.flattened)
		report_warning(capture->reporter,
			       "%s: calls more than %d deep are drawn with no length",
			       capture->recording->name, MAX_NESTING);
	return totals.instructions;
}

int trbe_write_timeline(struct trbe_capture *capture, const struct trbe_events_opts *opts,
			const char *path, struct trbe_error *err)
{
	struct trbe_calls *calls = trbe_calls_new(capture, opts, err);
	g_autoptr(output_file_t) file = NULL;
	int ret = calls ? picture_open(capture, path, &file, err) : -EINVAL;

	if (file)
		ret = picture_commit(capture, file, !draw(capture, calls, file->stream), err);
	trbe_calls_free(calls);
	return ret;
}
