// SPDX-License-Identifier: GPL-2.0
#include "decode/export/timeline/writer.h"

#include "decode/analysis/display_names.h"
#include "decode/base/thread_key.h"
#include "decode/run/capture.h"

/*
 * The made-up thread IDs, of a CPU whose threads are unknown and of a CPU's idle task, are these
 * plus the CPU's number. The kernel's own IDs stay far below.
 */
#define CPU_TRACKS  0x40000000
#define IDLE_TRACKS 0x20000000

void writer_init(struct timeline_writer *writer, struct trbe_capture *capture, FILE *out)
{
	writer->capture = capture;
	writer->timed = has_timestamps(capture->recording);
	writer->out = out;
}

void writer_flush(struct timeline_writer *writer)
{
	fwrite(writer->buffer, 1, writer->used, writer->out);
	writer->used = 0;
	writer->sink.failed = ferror(writer->out);
}

void writer_put(struct timeline_writer *writer, const void *bytes, size_t size)
{
	if (size > WRITER_BUFFER_SIZE - writer->used) {
		writer_flush(writer);
		fwrite(bytes, 1, size, writer->out);
	} else {
		memcpy(writer->buffer + writer->used, bytes, size);
		writer->used += size;
	}
}

const char *writer_note(const struct timeline_writer *writer)
{
	return writer->timed ?
		       "times between the trace's timestamps are interpolated" :
		       "the trace has no timestamps, so each instruction is drawn as 1 ns; 'trbe record' always takes them";
}

int viewer_tid(const struct timeline_track *track)
{
	int base = track->tid ? CPU_TRACKS : IDLE_TRACKS;

	return is_per_cpu_thread(track->tid) ? base + (track->cpu & (base - 1)) : track->tid;
}

int viewer_pid(const struct timeline_track *track)
{
	return track->pid == TRBE_NO_ID ? viewer_tid(track) : track->pid;
}

char *writer_thread_name(const struct timeline_writer *writer, const struct timeline_track *track)
{
	return thread_display_name(writer->capture, track->cpu, track->tid);
}

char *label_name(const struct timeline_label *label)
{
	if (label->type == LABEL_FUNCTION)
		return function_display_name(label->image, label->symbol);
	if (label->type == LABEL_GAP)
		return g_strconcat("GAP ", trbe_cause_name(label->cause), NULL);
	if (label->type == LABEL_EXCEPTION)
		return g_strdup(trbe_exception_name(label->exception));
	return g_strdup(label->type == LABEL_WAIT ? "[waiting]" : "[preempted]");
}

const char *label_detail(const struct timeline_label *label, const char **key)
{
	switch (label->type) {
	case LABEL_FUNCTION:
		*key = "binary";
		return trbe_image_name(label->image);
	case LABEL_GAP:
		*key = "remedy";
		return trbe_cause_remedy(label->cause);
	case LABEL_EXCEPTION:
		*key = "kind";
		return trbe_exception_name(label->exception);
	default:
		return *key = NULL;
	}
}

const char *category_of(enum mark_type type)
{
	static const char *const names[] = {
		[MARK_CALL] = "call",	    [MARK_CONTINUED] = "continued",
		[MARK_INLINED] = "inlined", [MARK_GAP] = "gap",
		[MARK_WAIT] = "wait",	    [MARK_EXCEPTION] = "exception",
	};

	return names[type];
}
