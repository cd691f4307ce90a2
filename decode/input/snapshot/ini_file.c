// SPDX-License-Identifier: GPL-2.0
#include "decode/input/snapshot/ini_file.h"

#include <ini.h>

#define MAX_INI_SIZE (1 << 20)

struct lines {
	struct ini_file *file;
	char **next;
	unsigned int headers;
};

/* Hands inih each line without its indent, which it would take for a continuation. */
static char *read_line(char *line, int size, void *context)
{
	struct lines *lines = context;

	if (!*lines->next)
		return NULL;
	g_strlcpy(line, g_strstrip(*lines->next), size);
	lines->next++;
	lines->headers += line[0] == '[';
	return line;
}

/* People add comments with "#" as well as ";", and quotes around a path. */
static char *bare_value(const char *text)
{
	g_autofree char *value = g_strdup(text);
	size_t length;

	for (char *hash = value; (hash = strchr(hash, '#')); hash++)
		if (hash > value && g_ascii_isspace(hash[-1]) && *value != '"') {
			*hash = '\0';
			break;
		}
	length = strlen(g_strstrip(value));
	if (length >= 2 && value[0] == '"' && value[length - 1] == '"')
		return g_strndup(value + 1, length - 2);
	return g_steal_pointer(&value);
}

static int add_entry(void *context, const char *section, const char *key, const char *value)
{
	struct lines *lines = context;
	struct ini_entry entry = { .header = lines->headers };

	/* inih splits at a colon too, and so in the middle of "TRCIDR0(id:0x78)=1". */
	if (strchr(key, '(') && !strchr(key, ')') && strchr(value, '='))
		value = strchr(value, '=') + 1;

	entry.section = g_strstrip(g_strdup(section));
	entry.key = g_strstrip(g_strndup(key, strcspn(key, "(")));
	entry.value = bare_value(value);
	g_array_append_val(lines->file->entries, entry);
	return 1;
}

static void clear_entry(void *item)
{
	struct ini_entry *entry = item;

	g_free(entry->section);
	g_free(entry->key);
	g_free(entry->value);
}

/* inih's settings are the whole process's, and these only lift its limit. */
static void allow_long_lines(void)
{
	ini_use_stack = false;
	ini_max_line = ini_initial_alloc = MAX_INI_SIZE + 3;
}

void ini_file_free(struct ini_file *file)
{
	if (!file)
		return;
	g_array_unref(file->entries);
	g_free(file->path);
	g_free(file);
}

struct ini_file *ini_file_parse(const char *path, GBytes *text, struct trbe_error *err)
{
	size_t size;
	const char *data = g_bytes_get_data(text, &size);
	g_autofree char *copy = NULL;
	g_auto(GStrv) split = NULL;
	struct lines lines = { 0 };
	struct ini_file *file;
	int bad_line;

	if (size > MAX_INI_SIZE || (size && memchr(data, 0, size))) {
		set_error(err, -EBADMSG,
			  "%s: not an INI file; it must be UTF-8 text, of at most 1 MiB", path);
		return NULL;
	}

	lines.file = file = g_new(struct ini_file, 1);
	file->path = g_strdup(path);
	file->entries = g_array_new(FALSE, FALSE, sizeof(struct ini_entry));
	g_array_set_clear_func(file->entries, clear_entry);

	copy = g_strndup(size ? data : "", size);
	split = g_strsplit(copy, strchr(copy, '\n') ? "\n" : "\r", -1);
	lines.next = split;
	allow_long_lines();
	bad_line = ini_parse_stream(read_line, &lines, add_entry, &lines);
	if (!bad_line)
		return file;
	set_error(err, -EBADMSG, "%s:%d: neither [section] nor key=value; correct the line", path,
		  bad_line);
	ini_file_free(file);
	return NULL;
}

struct ini_file *ini_file_part(const struct ini_file *file, const struct ini_entry *entry)
{
	const struct ini_entry *all = (void *)file->entries->data;
	guint first = count_while(i, file->entries->len, all[i].header < entry->header);
	guint end = count_while(i, file->entries->len, all[i].header <= entry->header);
	struct ini_file *part = g_new(struct ini_file, 1);

	part->path = g_strdup(file->path);
	part->entries = g_array_new(FALSE, FALSE, sizeof(struct ini_entry));
	g_array_append_vals(part->entries, all + first, end - first);
	return part;
}

const char *ini_find(const struct ini_file *file, const char *section, const char *key)
{
	const struct ini_entry *entry;

	for_each_item(entry, file->entries)
		if (same_name(entry->section, section) && same_name(entry->key, key))
			return entry->value;
	return NULL;
}

const char *ini_get(const struct ini_file *file, const char *section, const char *key,
		    struct trbe_error *err)
{
	const char *value = ini_find(file, section, key);
	const struct ini_entry *entry;

	for_each_item(entry, file->entries)
		if (value && same_name(entry->section, section) && same_name(entry->key, key) &&
		    !same_name(entry->value, value)) {
			set_error(err, -EBADMSG, "%s: %s in [%s] is both '%s' and '%s'; remove one",
				  file->path, key, section, value, entry->value);
			return NULL;
		}
	if (value && *value)
		return value;
	set_error(err, -EBADMSG, "%s: [%s] has no %s; add it", file->path, section, key);
	return NULL;
}

int ini_get_number(const struct ini_file *file, const char *section, const char *key, bool required,
		   u64 *number, struct trbe_error *err)
{
	const char *value;
	bool hex;

	if (!required && !ini_find(file, section, key))
		return 0;
	value = ini_get(file, section, key, err);
	if (!value)
		return -EBADMSG;

	hex = !g_ascii_strncasecmp(value, "0x", 2);
	if (!g_ascii_string_to_unsigned(hex ? value + 2 : value, hex ? 16 : 10, 0, UINT64_MAX,
					number, NULL))
		return set_error(
			err, -EBADMSG,
			"%s: %s in [%s] is '%s'; write a decimal number, or a hexadecimal one with 0x",
			file->path, key, section, value);
	return 0;
}
