// SPDX-License-Identifier: GPL-2.0
#include "decode/image/source_files.h"

#include <sys/stat.h>
#include <trbe/annotate.h>
#include <unistd.h>

#include "decode/base/file.h"

#define MAX_SOURCE_SIZE (64 << 20)
#define TAB_WIDTH	8
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct source_files {
	GHashTable *lines; /* by path: an array of them, which is empty if the file was not found */
	GStringChunk *text;
};

struct source_files *source_files_new(void)
{
	struct source_files *files = g_new(struct source_files, 1);

	files->lines = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
					     (GDestroyNotify)g_ptr_array_unref);
	files->text = g_string_chunk_new(4096);
	return files;
}

void source_files_free(struct source_files *files)
{
	g_hash_table_unref(files->lines);
	g_string_chunk_free(files->text);
	g_free(files);
}

/* Somebody else's capture may name any file, and must not get a key or a password into a page. */
static bool is_named_as_source(const char *path)
{
	return g_regex_match_simple(
		"(\\.(c|cc|cpp|cxx|c\\+\\+|h|hh|hpp|hxx|inc|inl|ipp|tcc|def|s|asm|rs|go|d|zig|swift|mm?|f|f[0-9]+|for|ad[bs]|[ly])|/include/c\\+\\+/[a-z0-9_/]+(\\.[0-9]+)*/[a-z_]+)$",
		path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* Under the user's folder, the longest ending of the path that is there. */
static int open_source(const struct image_source *source, const char *given, bool *in_place)
{
	g_autofree char *path = path_in_root(given);
	int fd = -ENOENT;

	if (!is_named_as_source(given))
		return fd;
	for (const char *ending = path; source->sources && fd < 0 && ending;
	     ending = strchr(ending + 1, '/')) {
		g_autofree char *whole = g_build_filename(source->sources, ending, NULL);

		/* Build systems make trees of links, which lead out of the folder. */
		fd = open_file(NULL, whole);
	}
	if (fd < 0 && source->symfs)
		fd = open_file(source->symfs, path);
	*in_place = fd < 0;
	return fd < 0 ? open_file(NULL, given) : fd;
}

static void check_age(const struct trbe_image *image, const char *path, const struct stat *source)
{
	int fd = image->file.path ? open_file(image->file.root, image->file.path) : -1;
	struct stat binary;

	if (fd < 0)
		return;
	if (!fstat(fd, &binary) && source->st_mtime > binary.st_mtime)
		report_warning(
			image->source->recording->reporter,
			"%s is newer than %s, so the counts may stand beside the wrong lines; give the source that was built with --source",
			path, image->name);
	close(fd);
}

static void split_lines(struct source_files *files, GPtrArray *lines, GBytes *bytes)
{
	size_t size;
	const char *data = g_bytes_get_data(bytes, &size);
	char *line = g_string_chunk_insert_len(files->text, data ?: "", (gssize)size);

	line += g_str_has_prefix(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
	while (*line) {
		char *end = line + strcspn(line, "\r\n");
		size_t ending = !strncmp(end, "\r\n", 2) ? 2 : !!*end;

		*end = '\0';
		g_ptr_array_add(lines, line);
		line = end + ending;
	}
}

static GPtrArray *read_lines(struct source_files *files, const struct trbe_image *image,
			     const char *path)
{
	GPtrArray *lines = g_ptr_array_new();
	g_autoptr(GBytes) bytes = NULL;
	struct stat status;
	bool in_place;
	int fd = open_source(image->source, path, &in_place);

	if (fd < 0)
		return lines;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) && status.st_size <= MAX_SOURCE_SIZE &&
	    !map_descriptor(fd, &bytes))
		split_lines(files, lines, bytes);
	/* The system's headers are replaced at each upgrade, and mostly with the same text. */
	if (bytes && in_place && !g_str_has_prefix(path, "/usr/"))
		check_age(image, path, &status);
	close(fd);
	return lines;
}

const char *source_text(struct source_files *files, const struct trbe_image *image,
			const char *path, unsigned int line)
{
	GPtrArray *lines = g_hash_table_lookup(files->lines, path);

	if (!lines) {
		lines = read_lines(files, image, path);
		g_hash_table_insert(files->lines, g_string_chunk_insert(files->text, path), lines);
	}
	return line - 1 < lines->len ? lines->pdata[line - 1] : NULL;
}

char *trbe_source_printable(const char *text)
{
	g_autoptr(GString) spaced = g_string_new(NULL);

	for (; *text; text++)
		if (*text == '\t')
			g_string_append_len(spaced, "        ",
					    (gssize)(TAB_WIDTH - spaced->len % TAB_WIDTH));
		else
			g_string_append_c(spaced, *text);
	return trbe_printable(g_strchomp(spaced->str));
}
