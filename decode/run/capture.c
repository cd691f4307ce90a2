// SPDX-License-Identifier: GPL-2.0
#include "decode/run/capture.h"

#include "decode/base/file.h"
#include "decode/image/kernel.h"
#include "decode/input/clocks.h"

static int check_binaries(const char *const *paths, struct trbe_error *err)
{
	for (; paths && *paths; paths++) {
		struct found_file file = { 0 };
		int ret = found_file_open(&file, NULL, *paths);
		bool is_elf = elf_kind(file.elf) == ELF_K_ELF;

		found_file_clear(&file);
		if (!is_elf)
			return set_error(
				err, ret ?: -ENOEXEC,
				"%s: %s; give the Arm program, library or vmlinux that ran", *paths,
				ret ? file_error(ret) : "not an ELF file");
	}
	return 0;
}

static struct trbe_capture *capture_new(const char *name, const struct trbe_open_opts *given,
					struct trbe_open_opts *opts, struct trbe_error *err)
{
	struct trbe_capture *capture;

	if (copy_opts(opts, sizeof(*opts), given, err))
		return NULL;
	if (opts->symfs && !g_file_test(opts->symfs, G_FILE_TEST_IS_DIR)) {
		set_error(
			err, -ENOTDIR,
			"%s: not a folder; --symfs takes the one that holds the traced machine's files",
			opts->symfs);
		return NULL;
	}

	if (opts->vmlinux && check_vmlinux(opts->vmlinux, err))
		return NULL;

	if (check_binaries(opts->binaries, err))
		return NULL;
	if (opts->sources && !g_file_test(opts->sources, G_FILE_TEST_IS_DIR)) {
		set_error(err, -ENOTDIR,
			  "%s: not a folder; give the one that holds the source files",
			  opts->sources);
		return NULL;
	}

	capture = g_new0(struct trbe_capture, 1);
	capture->settings = decode_settings(opts->engine, opts->jobs);
	g_rw_lock_init(&capture->feeding);
	capture->reporter = reporter_new(opts);
	capture->recording = recording_new(name, capture->reporter);
	capture->machine = machine_new(capture->recording, opts);
	return capture;
}

struct trbe_capture *capture_open(const char *path, GBytes *file, const struct trbe_open_opts *opts,
				  struct trbe_error *err)
{
	const char *name = input_name(path);
	struct trbe_open_opts copy;
	struct trbe_capture *capture = capture_new(name, opts, &copy, err);

	if (!capture)
		return NULL;
	capture->recording->file = file ? g_bytes_ref(file) : NULL;
	if (recording_read(capture->recording, path, copy.buffer, err)) {
		trbe_close(capture);
		return NULL;
	}
	machine_update(capture->machine);
	return capture;
}

struct trbe_capture *capture_without_trace(const char *path, GBytes *file,
					   const struct trbe_open_opts *opts,
					   struct trbe_error *err)
{
	struct trbe_open_opts copy;
	struct trbe_capture *capture = capture_new(input_name(path), opts, &copy, err);

	if (capture)
		capture->recording->file = g_bytes_ref(file);
	return capture;
}

struct trbe_capture *trbe_open(const char *path, const struct trbe_open_opts *opts,
			       struct trbe_error *err)
{
	return capture_open(path, NULL, opts, err);
}

struct trbe_capture *trbe_open_stream(const char *name, const struct trbe_open_opts *opts,
				      struct trbe_error *err)
{
	struct trbe_open_opts copy;
	struct trbe_capture *capture = capture_new(name, opts, &copy, err);

	if (capture)
		capture->stream = perf_reader_new(capture->recording);
	return capture;
}

int trbe_feed(struct trbe_capture *capture, const void *records, size_t size,
	      struct trbe_error *err)
{
	int ret;

	if (!capture->stream)
		return set_error(err, -EINVAL, "%s: not a stream; open it with trbe_open_stream()",
				 capture->recording->name);
	g_rw_lock_writer_lock(&capture->feeding);
	ret = perf_reader_feed(capture->stream, records, size, err);
	machine_update(capture->machine);
	g_rw_lock_writer_unlock(&capture->feeding);
	return ret;
}

void trbe_close(struct trbe_capture *capture)
{
	if (!capture)
		return;
	if (capture->stream)
		perf_reader_free(capture->stream);
	machine_free(capture->machine);
	recording_free(capture->recording);
	reporter_free(capture->reporter);
	g_rw_lock_clear(&capture->feeding);
	g_free(capture);
}

const char *trbe_thread_name(struct trbe_capture *capture, int tid)
{
	const struct task *task = machine_task(capture->machine, tid, UINT64_MAX);

	return task ? task->comm : NULL;
}

const struct trbe_stop *trbe_stop_at(struct trbe_capture *capture, size_t index)
{
	const GPtrArray *stops = capture->recording->stops;

	return index < stops->len ? &((struct stop *)stops->pdata[index])->public : NULL;
}

const struct trbe_stop *trbe_final_stop(struct trbe_capture *capture)
{
	const struct stop *stop = stops_final(capture->recording->stops);

	return stop ? &stop->public : NULL;
}

GArray *capture_next_aux_buffers(struct trbe_capture *capture, bool *taken)
{
	struct recording *recording = capture->recording;

	if (!recording->aux_buffers->len || *taken)
		return NULL;
	if (capture->stream)
		return recording_take_aux_buffers(recording);
	*taken = true;
	return g_array_ref(recording->aux_buffers);
}

u64 aux_buffers_size(const GArray *aux_buffers)
{
	const struct aux_buffer *aux;
	u64 size = 0;

	for_each_item(aux, aux_buffers)
		size += aux->bytes ? g_bytes_get_size(aux->bytes) : 0;
	return size;
}

int trbe_check_clock(struct trbe_capture *capture, enum trbe_clock clock, struct trbe_error *err)
{
	return check_clock(capture->recording, clock, err);
}

u64 trbe_time_on(struct trbe_capture *capture, enum trbe_clock clock, u64 time)
{
	return time_on_clock(capture->recording, clock, time);
}

u64 trbe_time_from(struct trbe_capture *capture, enum trbe_clock clock, u64 time)
{
	return time_from_clock(capture->recording, clock, time);
}
