// SPDX-License-Identifier: GPL-2.0
#include "selftests/lib/story.h"

#include <stdio.h>
#include <trbe/calls.h>

#include "decode/analysis/timeline/timeline.h"
#include "decode/analysis/counts/counter.h"

struct story *story_new(void)
{
	struct story *story = g_new0(struct story, 1);

	story->pid = story->tid = 10;
	story->time = 1000;
	story->version = CS_ETM_VERSION;
	for (int cpu = 0; cpu < STORY_CPUS; cpu++)
		story->units[cpu] = (struct unit){
			.config = { CONFIGR_CID, 0x28000aa1, 0x4100fff0, 0xc0001088, 0,
				    0x47705a13 },
			.cpu = cpu,
			.trace_id = 0x10 + 2 * cpu,
		};
	story->folder = g_dir_make_tmp("trbe-story-XXXXXX", NULL);
	g_assert_nonnull(story->folder);
	story->records = g_byte_array_new();
	story->warnings = g_string_new(NULL);
	return story;
}

void story_free(struct story *story)
{
	remove_tree(story->folder);
	g_free(story->folder);
	g_byte_array_unref(story->records);
	g_string_free(story->warnings, TRUE);
	g_free(story);
}

const char *story_file(struct story *story, const char *name, const void *data, size_t size)
{
	g_autofree char *path = g_build_filename(story->folder, name, NULL);
	g_autofree char *parent = g_path_get_dirname(path);

	g_assert_cmpint(g_mkdir_with_parents(parent, 0700), ==, 0);
	remove(path);
	g_assert_true(g_file_set_contents_full(path, data, size, 0, 0600, NULL));
	return g_intern_string(path);
}

const char *story_program(struct story *story, const char *name, const char *functions,
			  const u32 *code, size_t words)
{
	g_autoptr(GBytes) elf = (story->lines ? elf_with_lines : elf_with_code)(
		code, words, functions, story->build_id);

	return story_file(story, name, g_bytes_get_data(elf, NULL), g_bytes_get_size(elf));
}

static void keep_warning(void *story, const char *message)
{
	g_string_append_printf(((struct story *)story)->warnings, "%s\n", message);
}

struct trbe_open_opts story_open_opts(struct story *story)
{
	return (struct trbe_open_opts){
		.size = sizeof(struct trbe_open_opts),
		.symfs = story->folder,
		.warn = keep_warning,
		.context = story,
	};
}

struct trbe_capture *story_open(struct story *story, struct trbe_error *err)
{
	g_autoptr(GByteArray) file = story_pipe(story);
	struct trbe_open_opts opts = story_open_opts(story);
	struct trbe_error own;
	struct trbe_capture *capture = trbe_open(
		story_file(story, "perf.data", file->data, file->len), &opts, err ?: &own);

	if (!capture && !err)
		g_error("%s", own.message);
	return capture;
}

static void describe_event(GString *text, const struct trbe_event *event)
{
	if (event->type == TRBE_EVENT_RANGE)
		g_string_append_printf(text, "%" PRIx64 "-%" PRIx64, event->range.start.address,
				       event->range.end);
	else if (event->type == TRBE_EVENT_GAP)
		g_string_append_printf(text, "!%s", trbe_cause_name(event->gap.cause));
	else if (event->type == TRBE_EVENT_EXCEPTION)
		g_string_append_printf(text, "%s:%" PRIx64,
				       trbe_exception_name(event->exception.type),
				       event->exception.return_address);
	else if (event->branch.to.address == TRBE_NO_ADDRESS)
		g_string_append_printf(text, "%" PRIx64 ">?", event->branch.from.address);
	else
		g_string_append_printf(text, "%" PRIx64 ">%" PRIx64, event->branch.from.address,
				       event->branch.to.address);
}

char *describe_events(struct trbe_capture *capture)
{
	struct trbe_events *events = trbe_events_new(capture, NULL, NULL);
	GString *text = g_string_new(NULL);
	const struct trbe_event *event;
	int tid = 10;

	while ((event = trbe_events_next(events))) {
		if (event->type == TRBE_EVENT_PAUSE)
			continue;
		if (event->type == TRBE_EVENT_RANGE && event->tid != tid) {
			tid = event->tid;
			g_string_append_printf(text, "[%d] ", tid);
		}
		describe_event(text, event);
		g_string_append_c(text, ' ');
	}
	trbe_events_free(events);
	return g_strchomp(g_string_free(text, FALSE));
}

static const char *name_of(const struct trbe_image *image)
{
	return image ? image->name : "-";
}

static int compare_lines(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

#define add_line(lines, ...) g_ptr_array_add(lines, g_strdup_printf(__VA_ARGS__))

char *describe_counts(struct trbe_capture *capture, enum trbe_engine engine, unsigned int jobs)
{
	struct trbe_counts_opts opts = { .size = sizeof(opts), .engine = engine, .jobs = jobs };
	struct trbe_counts *counts = trbe_counts_new(capture, &opts, NULL);
	g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(g_free);
	const struct counts *sums;
	struct trbe_thread *thread;
	struct range_count *range;
	struct edge_count *edge;
	struct trbe_loss *loss;

	trbe_counts_update(counts);
	sums = counter_counts(counts);
	for_each_member(range, sums->ranges)
		add_line(lines,
			 "range %s %" PRIx64 "-%" PRIx64 " %u %s: %" PRIu64 ", taken %" PRIu64,
			 name_of(range->image), range->start, range->end, range->instructions,
			 trbe_branch_name(range->kind), range->count, range->taken);
	for_each_member(edge, sums->edges)
		add_line(lines, "edge %s %" PRIx64 " > %s %" PRIx64 " %s: %" PRIu64,
			 name_of(edge->from_image), edge->from, name_of(edge->to_image), edge->to,
			 trbe_branch_name(edge->kind), edge->count);
	for_each_member(thread, sums->threads)
		add_line(lines, "thread %d/%d: %" PRIu64, thread->pid, thread->tid,
			 thread->instructions);
	for_each_member(loss, sums->losses)
		add_line(lines, "loss %s %s CPU %d: %" PRIu64 ", %" PRIu64 " bytes",
			 trbe_cause_name(loss->cause), name_of(loss->image), loss->cpu, loss->gaps,
			 loss->bytes);
	add_line(lines, "exceptions %" PRIu64 ", overwritten %" PRIu64, sums->exceptions,
		 trbe_counts_totals(counts)->overwritten_bytes);
	trbe_counts_free(counts);

	g_ptr_array_sort(lines, compare_lines);
	g_ptr_array_add(lines, NULL);
	return g_strjoinv("\n", (char **)lines->pdata);
}

static void dump_location(GString *text, const struct trbe_location *location)
{
	g_string_append_printf(text, " %" PRIx64 " %s+%" PRIx64, location->address,
			       name_of(location->image), location->image_address);
}

char *dump_events(struct trbe_capture *capture, const struct trbe_events_opts *opts)
{
	struct trbe_events *events = trbe_events_new(capture, opts, NULL);
	GString *text = g_string_new(NULL);
	const struct trbe_event *e;

	while ((e = trbe_events_next(events))) {
		g_string_append_printf(
			text, "type %d [%d] %d/%d time %" PRIu64 " at %" PRIu64 " cycles %" PRIu64,
			e->type, e->cpu, e->pid, e->tid, e->time, e->position, e->cycles);
		if (e->type == TRBE_EVENT_RANGE) {
			dump_location(text, &e->range.start);
			g_string_append_printf(text, " %" PRIx64 " %u %d %d %d %d", e->range.end,
					       e->range.instructions, e->range.isa, e->range.kind,
					       e->range.last_size, e->range.taken);
		} else if (e->type == TRBE_EVENT_BRANCH) {
			dump_location(text, &e->branch.from);
			dump_location(text, &e->branch.to);
			g_string_append_printf(text, " %d", e->branch.kind);
		} else if (e->type == TRBE_EVENT_EXCEPTION) {
			g_string_append_printf(text, " %u %" PRIx64, e->exception.type,
					       e->exception.return_address);
		} else if (e->type == TRBE_EVENT_GAP) {
			g_string_append_printf(text, " %s %" PRIu64 " %" PRIx64 " %s",
					       trbe_cause_name(e->gap.cause), e->gap.bytes,
					       e->gap.address, name_of(e->gap.image));
		}
		g_string_append_c(text, '\n');
	}
	trbe_events_free(events);
	return g_string_free(text, FALSE);
}

/* How RUN steps are divided is free, so they show only in what each LEAVE sums up. */
static char *dump_calls(struct trbe_capture *capture)
{
	struct trbe_calls *calls = trbe_calls_new(capture, NULL, NULL);
	GString *text = g_string_new(NULL);
	const struct trbe_step *step;

	while ((step = trbe_calls_next(calls))) {
		if (step->type == TRBE_STEP_RUN)
			continue;
		g_string_append_printf(text, "step %d %d time %" PRIu64 " %u %d %" PRIu64,
				       step->type, step->tid, step->time, step->depth, step->cut,
				       step->instructions);
		if (step->frame)
			dump_location(text, &step->frame->location);
		g_string_append_c(text, '\n');
	}
	trbe_calls_free(calls);
	return g_string_free(text, FALSE);
}

struct marks_dump {
	struct mark_sink sink;
	GString *text;
};

static void dump_some_marks(struct mark_sink *sink, const struct timeline_track *track,
			    const struct timeline_mark *mark, size_t count,
			    const struct timeline_span *span G_GNUC_UNUSED)
{
	for (; count--; mark++)
		g_string_append_printf(container_of(sink, struct marks_dump, sink)->text,
				       "mark %d %d cycles %" PRIu64 " time %" PRIu64 "\n",
				       track->tid, mark->type, mark->cycles, mark->time);
}

/* Only with timestamps do the marks of different threads come in an order that they decide. */
static char *dump_marks(struct trbe_capture *capture)
{
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(struct timeline_label));
	struct marks_dump dump = { { dump_some_marks, labels, false }, g_string_new(NULL) };

	if (has_timestamps(capture->recording))
		timeline_follow(capture, &(struct timeline_request){ 0 }, &dump.sink, NULL, NULL);
	return g_string_free(dump.text, FALSE);
}

static char *dump_all(struct trbe_capture *capture, enum trbe_engine engine, unsigned int jobs)
{
	struct decode_settings before = capture->settings;
	g_autofree char *counts = describe_counts(capture, engine, jobs);
	g_autofree char *events = NULL, *calls = NULL, *marks = NULL;

	capture->settings = decode_settings(engine, jobs);
	events = dump_events(capture, NULL);
	calls = dump_calls(capture);
	marks = dump_marks(capture);
	capture->settings = before;
	return g_strconcat(events, calls, marks, counts, NULL);
}

void assert_engines_agree(struct trbe_capture *capture, unsigned int jobs)
{
	g_autofree char *slow = dump_all(capture, TRBE_ENGINE_OPENCSD, 1);
	g_autofree char *fast = dump_all(capture, TRBE_ENGINE_AUTO, jobs);
	size_t same = 0;

	while (slow[same] && slow[same] == fast[same])
		same++;
	same -= MIN(same, 250);
	if (g_str_equal(slow, fast))
		return;
	/* g_error() raises a signal at which the fuzzer would not save its input. */
	g_printerr("OpenCSD has\n%.500s\nand the walker\n%.500s\n", slow + same, fast + same);
	g_assert_not_reached();
}

bool story_expect(struct story *story, const char *events)
{
	struct trbe_capture *capture = story_open(story, NULL);
	struct trbe_counts *counts = trbe_counts_new(capture, NULL, NULL);
	g_autofree char *found = describe_events(capture);
	bool accelerated;

	g_assert_cmpstr(found, ==, events);
	assert_engines_agree(capture, 1);
	trbe_counts_update(counts);
	accelerated = !trbe_counts_decline(counts, 0);
	trbe_counts_free(counts);
	trbe_close(capture);
	return accelerated;
}
