// SPDX-License-Identifier: GPL-2.0
#include "decode/input/recording.h"

#include <fcntl.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/input/clocks.h"
#include "decode/input/perf/reader.h"
#include "decode/input/snapshot/arm_snapshot.h"

/*
 * The kernel's clock and the converted counter round differently, and an AUX record's time is
 * taken close to the last timestamp.
 */
#define CLOCK_SLACK_NS 100000

static void clear_aux_buffer(void *aux)
{
	g_bytes_unref(((struct aux_buffer *)aux)->bytes);
}

GArray *recording_take_aux_buffers(struct recording *recording)
{
	GArray *aux_buffers = recording->aux_buffers;

	recording->aux_buffers = g_array_new(FALSE, FALSE, sizeof(struct aux_buffer));
	g_array_set_clear_func(recording->aux_buffers, clear_aux_buffer);
	return aux_buffers;
}

struct recording *recording_new(const char *name, struct reporter *reporter)
{
	struct recording *recording = g_new0(struct recording, 1);

	recording->name = g_strdup(name);
	recording->reporter = reporter;
	recording->units = g_ptr_array_new_with_free_func(g_free);
	recording->sideband = g_array_new(FALSE, FALSE, sizeof(struct sideband));
	recording->build_ids = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
	recording->strings = g_string_chunk_new(4096);
	recording->members = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
						   (GDestroyNotify)g_bytes_unref);
	recording->clock_id = DEFAULT_CLOCK;
	recording->clock_pairs = g_array_new(FALSE, FALSE, sizeof(struct clock_pair));
	recording_take_aux_buffers(recording);
	return recording;
}

void recording_free(struct recording *recording)
{
	g_array_unref(recording->clock_pairs);
	g_hash_table_unref(recording->members);
	g_string_chunk_free(recording->strings);
	g_hash_table_unref(recording->build_ids);
	g_bytes_unref(recording->vdso);
	g_array_unref(recording->sideband);
	g_array_unref(recording->aux_buffers);
	g_ptr_array_unref(recording->units);
	g_bytes_unref(recording->file);
	g_free(recording->folder);
	g_free(recording->name);
	g_free(recording);
}

const char *recording_intern(struct recording *recording, const void *text, size_t limit)
{
	g_autofree char *copy = g_strndup(text, strnlen(text, limit));

	return g_string_chunk_insert_const(recording->strings, copy);
}

void recording_add_trace(struct recording *recording, const struct aux_buffer *aux, GBytes *bytes)
{
	struct aux_buffer copy = *aux;

	copy.bytes = g_bytes_ref(bytes);
	g_array_append_val(recording->aux_buffers, copy);
}

void recording_add_gap(struct recording *recording, const struct aux_buffer *where,
		       enum trbe_cause cause, u64 lost_bytes)
{
	struct aux_buffer gap = *where;

	gap.bytes = NULL;
	gap.cause = cause;
	gap.lost_bytes = lost_bytes;
	g_array_append_val(recording->aux_buffers, gap);
}

/*
 * Old files do not say which counter the trace unit used, and some hardware gives only zeros.
 * Whether the result lies within the AUX buffer settles both.
 */
u64 recording_time(const struct recording *recording, const struct aux_buffer *aux, u64 timestamp)
{
	u64 time = counter_time(recording, timestamp);

	if (!time || time + CLOCK_SLACK_NS < aux->begin || time > aux->end + CLOCK_SLACK_NS)
		return 0;
	return CLAMP(time, aux->begin, aux->end);
}

/* A path given by the user may be a pipe's, as with the shell's <(...). */
static int map_input(const char *path, GBytes **bytes)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	int ret;

	if (fd < 0)
		return -errno;
	ret = map_descriptor(fd, bytes);
	close(fd);
	return ret;
}

static int read_folder(struct recording *recording, const char *buffer, struct trbe_error *err)
{
	int ret;

	if (is_arm_snapshot(recording->folder))
		return arm_snapshot_read(recording, buffer, err);

	ret = map_file(recording->folder, "data", &recording->file);
	if (ret)
		return set_error(
			err, ret,
			"%s: this folder has neither snapshot.ini nor a readable perf data file (%s); give a capture",
			recording->name, file_error(ret));
	return 0;
}

const char *input_name(const char *path)
{
	return g_str_equal(path, "-") ? "standard input" : path;
}

bool input_is_folder(const char *path)
{
	return !g_str_equal(path, "-") && g_file_test(path, G_FILE_TEST_IS_DIR);
}

int map_input_file(const char *path, GBytes **file, struct trbe_error *err)
{
	bool standard_input = g_str_equal(path, "-");
	int ret;

	if (standard_input && isatty(STDIN_FILENO))
		return set_error(err, -EINVAL, "%s: this is a terminal; pipe 'perf record -o -' in",
				 input_name(path));

	ret = standard_input ? map_descriptor(STDIN_FILENO, file) : map_input(path, file);
	if (ret)
		return set_error(
			err, ret, "%s: %s; %s", input_name(path), g_strerror(-ret),
			ret == -ENOSPC ?
				"set TMPDIR to a folder with room for the capture" :
				"give the path of a readable perf.data or snapshot folder");
	return 0;
}

int recording_read(struct recording *recording, const char *path, const char *buffer,
		   struct trbe_error *err)
{
	int ret = 0;

	if (input_is_folder(path))
		recording->folder = g_strdup(path);
	else if (is_arm_snapshot_index(path))
		recording->folder = g_path_get_dirname(path);

	if (recording->folder) {
		g_clear_pointer(&recording->file, g_bytes_unref);
		ret = read_folder(recording, buffer, err);
	} else if (!recording->file) {
		ret = map_input_file(path, &recording->file, err);
	}
	if (ret || !recording->file)
		return ret;
	if (buffer)
		return set_error(
			err, -EINVAL,
			"%s: only an Arm snapshot folder has named buffers; leave out --buffer",
			recording->name);
	return perf_read(recording, err);
}
