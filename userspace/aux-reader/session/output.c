// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/session/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "decode/base/file.h"
#include "decode/base/replace.h"
#include "userspace/aux-reader/thread.h"

/* When the disk is full, this much trace is given up first, to make room for the features. */
#define SALVAGE_STEP 4096

struct auxtrace_record {
	struct perf_event_header header;
	struct auxtrace_body body;
};

struct output {
	char *path;
	int fd;
	bool is_pipe;
	int error; /* the first */
	u64 size;  /* of what is known to be written */
	u64 synthesized_end;
	struct perf_layout layout;
	GArray *index; /* a struct perf_section for each AUXTRACE record */
};

static int put(struct output *output, const void *bytes, size_t size)
{
	return write_all(output->fd, bytes, size, &output->size);
}

static void add_to_feature(struct output *output, u64 feature, const void *bytes, size_t size)
{
	g_byte_array_append(perf_layout_feature(&output->layout, feature), bytes, size);
}

/* The body of an ATTR record is the attributes, and then the IDs. */
static void add_event(struct output *output, const u8 *body, size_t size)
{
	u32 attr_size = load32(body + offsetof(struct perf_event_attr, size));

	perf_layout_add_event(&output->layout, body, body + attr_size, size - attr_size);
}

/* The header's size of the records stays 0 until the end: that is how a reader knows of a kill. */
static int start_file(struct output *output, const GByteArray *synthesized)
{
	g_autoptr(GByteArray) records = g_byte_array_new(), head = NULL;
	struct perf_event_header header;

	for (guint at = 0; at < synthesized->len; at += header.size) {
		const u8 *record = synthesized->data + at, *body = record + sizeof(header);
		size_t size;

		memcpy(&header, record, sizeof(header));
		size = header.size - sizeof(header);
		if (header.type == RECORD_ATTR)
			add_event(output, body, size);
		else if (header.type == RECORD_FEATURE)
			add_to_feature(output, load64(body), body + sizeof(u64),
				       size - sizeof(u64));
		else if (header.type == RECORD_BUILD_ID)
			add_to_feature(output, FEATURE_BUILD_ID, record, header.size);
		else if (header.type == RECORD_TRACING_DATA)
			add_to_feature(output, FEATURE_TRACING_DATA, body + size, load32(body));
		else
			g_byte_array_append(records, record, header.size);
		/* Its header does not count the data that follows. */
		if (header.type == RECORD_TRACING_DATA)
			at += load32(body);
	}
	head = perf_layout_head(&output->layout);
	g_byte_array_append(head, records->data, records->len);
	output->synthesized_end = head->len;
	return put(output, head->data, head->len);
}

static int start_pipe(struct output *output, const GByteArray *synthesized)
{
	struct perf_header header = output->layout.header;
	int ret;

	header.size = PERF_PIPE_HEADER_SIZE;
	ret = put(output, &header, PERF_PIPE_HEADER_SIZE);
	return ret ? ret : put(output, synthesized->data, synthesized->len);
}

static bool is_capture_folder(const char *path)
{
	g_autofree char *kcore = g_build_filename(path, KCORE_FOLDER, NULL);

	return g_file_test(kcore, G_FILE_TEST_IS_DIR) && !g_file_test(path, G_FILE_TEST_IS_SYMLINK);
}

/* Removes a file, or those files in a folder that are a capture's, and the folder if that is all. */
static void remove_capture(const char *path)
{
	g_autofree char *data = g_build_filename(path, "data", NULL);

	if (is_capture_folder(path)) {
		kernel_unsave(path);
		unlink(data);
		rmdir(path);
	} else {
		unlink(path);
	}
}

static int cannot_write(const char *path, int code, struct trbe_error *err)
{
	return set_error(err, code, "%s: cannot write there: %s; choose another output", path,
			 g_strerror(-code));
}

static int create(struct output *output, const GByteArray *synthesized, const struct kernel *kernel,
		  struct trbe_error *err)
{
	g_autofree char *file = g_build_filename(output->path, kernel ? "data" : NULL, NULL);
	int ret = 0;

	if (kernel)
		ret = mkdir(output->path, 0700) ? cannot_write(output->path, -errno, err) :
						  kernel_save(kernel, output->path, err);
	if (ret)
		return ret;
	output->fd = open(file, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ret = output->fd < 0 ? -errno : start_file(output, synthesized);
	return ret ? cannot_write(output->path, ret, err) : 0;
}

static int replace(struct output *output, const GByteArray *synthesized,
		   const struct kernel *kernel, struct trbe_error *err)
{
	g_autofree char *old = g_strconcat(output->path, ".old", NULL);
	struct stat st;
	bool exists = !lstat(output->path, &st);
	int ret;

	if (g_file_test(output->path, G_FILE_TEST_IS_DIR) && !is_capture_folder(output->path))
		return cannot_write(output->path, -EISDIR, err);
	if (exists && (output_may_replace(output->path, starts_as_perf_data, err) ||
		       output_may_replace(old, starts_as_perf_data, err)))
		return -EINVAL;
	if (exists) {
		remove_capture(old);
		if (rename(output->path, old))
			return cannot_write(old, -errno, err);
	}
	ret = create(output, synthesized, kernel, err);
	if (ret && (kernel || output->fd >= 0)) {
		remove_capture(output->path);
		rmdir(output->path);
	}
	if (ret && exists)
		rename(old, output->path);
	return ret;
}

/* Returns a descriptor for a stream, -1 with errno set, or -1 with errno 0 for anything else. */
static int open_stream(const char *path)
{
	struct stat st;

	if (!strcmp(path, "-"))
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	/* These are links, which must not be renamed even if they lead to a file. */
	if (!strcmp(path, "/dev/stdout") || g_str_has_prefix(path, "/dev/fd/") ||
	    (!stat(path, &st) && !S_ISREG(st.st_mode) && !S_ISDIR(st.st_mode)))
		return open(path, O_WRONLY | O_CLOEXEC);
	errno = 0;
	return -1;
}

/* Stock perf decodes no trace in the pipe form, so a stream that leads to a new file gets a file's. */
static bool is_empty_file(int fd)
{
	struct stat st;

	return !fstat(fd, &st) && S_ISREG(st.st_mode) && !st.st_size && !lseek(fd, 0, SEEK_CUR) &&
	       !(fcntl(fd, F_GETFL) & O_APPEND);
}

static int start_stream(struct output *output, const GByteArray *synthesized)
{
	output->is_pipe = !is_empty_file(output->fd);
	return output->is_pipe ? start_pipe(output, synthesized) : start_file(output, synthesized);
}

static void output_free(struct output *output)
{
	perf_layout_clear(&output->layout);
	close_fd(&output->fd);
	g_array_unref(output->index);
	g_free(output->path);
	g_free(output);
}

struct output *output_open(const char *path, const GByteArray *synthesized,
			   const struct kernel *kernel, struct trbe_error *err)
{
	struct output *output = g_new0(struct output, 1);
	int ret;

	perf_layout_init(&output->layout);
	output->index = g_array_new(FALSE, FALSE, sizeof(struct perf_section));
	output->path = g_strdup(path);
	for (size_t n = strlen(path); n > 1 && path[n - 1] == '/' && kernel; n--)
		output->path[n - 1] = '\0';

	output->fd = open_stream(path);
	if (output->fd < 0 && !errno) {
		ret = replace(output, synthesized, kernel, err);
	} else if (kernel) {
		ret = set_error(err, -EINVAL,
				"%s: kernel trace needs a folder, to keep the kernel's text in",
				path);
	} else {
		ret = output->fd < 0 ? -errno : start_stream(output, synthesized);
		if (ret)
			cannot_write(path, ret, err);
	}
	if (ret)
		g_clear_pointer(&output, output_free);
	return output;
}

static void add_to_index(struct output *output, const GByteArray *records)
{
	struct perf_event_header header;

	for (size_t at = 0; at < records->len; at += header.size) {
		memcpy(&header, records->data + at, sizeof(header));
		if (header.type == RECORD_AUXTRACE) {
			struct perf_section entry = { output->size + at, header.size };

			g_array_append_val(output->index, entry);
			at += load64(records->data + at + sizeof(header));
		}
	}
}

bool output_write(struct output *output, const GByteArray *records)
{
	if (!output->error && !output->is_pipe)
		add_to_index(output, records);
	if (!output->error)
		output->error = put(output, records->data, records->len);
	return !output->error;
}

/* Appends the features and completes the header. perf decodes no trace without the index. */
static int finish_file(struct output *output)
{
	GByteArray *index = perf_layout_feature(&output->layout, FEATURE_AUXTRACE);
	g_autoptr(GByteArray) tail = NULL;
	struct perf_header header;
	int ret;

	g_byte_array_set_size(index, 0);
	append_u64(index, output->index->len);
	g_byte_array_append(index, (const u8 *)output->index->data,
			    output->index->len * sizeof(struct perf_section));
	tail = perf_layout_tail(&output->layout, output->size, &header);
	ret = put(output, tail->data, tail->len);
	if (!ret && pwrite(output->fd, &header, sizeof(header), 0) < 0)
		ret = -errno;
	return ret;
}

/* Cuts the file at @limit or before, inside an AUXTRACE record, and adds a LOST record. */
static int cut_records(struct output *output, u64 limit)
{
	struct record_id id = { .pid = -1, .tid = -1, .id = load64(output->layout.ids->data) };
	g_autoptr(GByteArray) lost = g_byte_array_new();
	struct perf_section *entries = (struct perf_section *)output->index->data;
	struct auxtrace_record last;
	guint kept = output->index->len;

	while (kept && entries[kept - 1].offset + sizeof(last) + sizeof(u64) > limit)
		kept--;
	g_array_set_size(output->index, kept);
	output->size = output->synthesized_end;
	if (kept) {
		u64 at = entries[kept - 1].offset;

		if (pread(output->fd, &last, sizeof(last), at) != sizeof(last))
			return -EIO;
		last.body.size = MIN(last.body.size, (limit - at - sizeof(last)) & ~7ULL);
		if (pwrite(output->fd, &last, sizeof(last), at) != sizeof(last))
			return -EIO;
		output->size = at + sizeof(last) + last.body.size;
		id.cpu = last.body.cpu;
		id.time = last.body.reference;
	}
	if (ftruncate(output->fd, output->size) || lseek(output->fd, output->size, SEEK_SET) < 0)
		return -errno;
	append_lost(lost, 1, &id);
	return put(output, lost->data, lost->len);
}

/*
 * Gives up more and more trace until the features fit. If they never do, the file is left as if the
 * recorder had been killed.
 */
static void salvage(struct output *output, u64 end)
{
	for (u64 step = SALVAGE_STEP;; step *= 2) {
		u64 limit = end - MIN(step, end);

		if ((!cut_records(output, limit) && !finish_file(output)) || !output->index->len)
			return;
	}
}

int output_close(struct output *output, struct trbe_error *err)
{
	u64 end = output->size;
	int ret = output->error;

	if (!ret && !output->is_pipe)
		ret = finish_file(output);
	if (ret && !output->is_pipe)
		salvage(output, end);
	if (close(output->fd) && !ret)
		ret = -errno;
	output->fd = -1;
	if (ret)
		set_error(err, ret, "%s: the recording ended early, after %" PRIu64 " KiB: %s; %s",
			  output->path, output->size / 1024, g_strerror(-ret),
			  output->is_pipe ?
				  "check what reads the output" :
				  "what is there can be decoded; make room, or record less");
	output_free(output);
	return ret;
}
