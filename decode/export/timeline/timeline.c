// SPDX-License-Identifier: GPL-2.0
/* Writes a timeline in either format, and says what a reader of it should know. */
#include "decode/export/picture.h"
#include "decode/export/timeline/writer.h"
#include "decode/input/clocks.h"

/* Some releases of Perfetto drop a slice that is 255 deep, and then end the wrong ones. */
#define MAX_NESTING 250

static int check_drawn(const struct trbe_capture *capture, const struct trbe_timeline_opts *opts,
		       const struct slice_totals *totals, struct trbe_error *err)
{
	const char *name = capture->recording->name;

	if (totals->slices || !totals->instructions)
		return 0;
	if (opts->one_call && opts->call >= totals->calls)
		return set_error(err, -ERANGE,
				 "%s: there is no call %" PRIu64 "; the function has %" PRIu64
				 ", numbered from 0",
				 name, opts->call, totals->calls);
	return set_error(err, -ERANGE, "%s: nothing lasts %" PRIu64 " ns; ask for less", name,
			 opts->min_duration);
}

static int draw(struct trbe_capture *capture, const struct trbe_timeline_opts *opts,
		struct output_file *file, struct trbe_error *err)
{
	g_autofree struct timeline_writer *writer =
		opts->format == TRBE_TIMELINE_JSON ?
			json_writer_new(capture, opts, file->stream) :
			perfetto_writer_new(capture, opts, file->stream);
	const char *name = capture->recording->name;
	struct slice_totals totals;
	int ret = slices_follow(capture, opts, MAX_NESTING, &writer->sink, &totals, err);

	writer->finish(writer);
	ret = ret ?: check_drawn(capture, opts, &totals, err);
	if (ret)
		return ret;
	writer_flush(writer);
	if (totals.instructions)
		report_warning(capture->reporter, "%s: %s", name, writer_note(writer));
	if (totals.flattened)
		report_warning(capture->reporter,
			       "%s: calls more than %d deep are drawn with no length", name,
			       MAX_NESTING);
	return picture_commit(capture, file, !totals.instructions, err);
}

int trbe_write_timeline_opts(struct trbe_capture *capture, const struct trbe_timeline_opts *opts,
			     const char *path, struct trbe_error *err)
{
	g_autoptr(output_file_t) file = NULL;
	struct trbe_timeline_opts own;
	int ret = copy_opts(&own, sizeof(own), opts, err) ?:
			  check_clock(capture->recording, own.clock, err);

	if (ret)
		return ret;
	if ((unsigned int)own.format > TRBE_TIMELINE_PERFETTO)
		return set_error(err, -EINVAL, "there is no timeline format %d", own.format);
	ret = picture_open_binary(capture, path, is_perfetto_timeline, &file, err);
	return file ? draw(capture, &own, file, err) : ret;
}

int trbe_write_timeline(struct trbe_capture *capture, const struct trbe_events_opts *opts,
			const char *path, struct trbe_error *err)
{
	struct trbe_timeline_opts all = { .size = sizeof(all), .selection = opts };

	return trbe_write_timeline_opts(capture, &all, path, err);
}
