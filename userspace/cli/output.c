// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>

#include "cli.h"

static bool short_names;

void use_short_names(void)
{
	short_names = true;
}

const char *function_name(const struct trbe_symbol *symbol)
{
	if (!symbol)
		return "[no symbol]";
	return short_names && symbol->linkage_name ? symbol->short_name : symbol->name;
}

json_t *json_function(const struct trbe_symbol *symbol)
{
	return json_name(symbol && symbol->linkage_name ? function_name(symbol) : NULL);
}

json_t *json_count(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

const char *plural(uint64_t count)
{
	return count == 1 ? "" : "s";
}

/* JSON escapes controls by itself, but holds nothing that is not UTF-8. */
json_t *json_name(const char *name)
{
	g_autofree char *text = NULL;

	if (!name)
		return json_null();
	if (g_utf8_validate(name, -1, NULL))
		return json_string(name);
	text = trbe_printable(name);
	return json_string(text);
}

json_t *json_address(uint64_t address)
{
	char text[32];

	if (address == TRBE_NO_ADDRESS)
		return json_null();
	snprintf(text, sizeof(text), "0x%" PRIx64, address);
	return json_string_nocheck(text);
}

json_t *json_id(int id)
{
	return id == TRBE_NO_ID ? json_null() : json_integer(id);
}

json_t *json_image(const struct trbe_image *image)
{
	return json_name(image ? trbe_image_name(image) : NULL);
}

static int append_text(const char *text, size_t size, void *line)
{
	g_string_append_len(line, text, (gssize)size);
	return 0;
}

void append_json(GString *text, json_t *value)
{
	json_dump_callback(value, append_text, text,
			   JSON_COMPACT | JSON_ENSURE_ASCII | JSON_ENCODE_ANY);
	json_decref(value);
}

void print_json(json_t *value)
{
	g_autoptr(GString) line = g_string_sized_new(256);

	append_json(line, value);
	puts(line->str);
}

void describe_location(GString *text, const struct trbe_location *location)
{
	const struct trbe_symbol *symbol = trbe_symbol_at(location);

	if (location->address == TRBE_NO_ADDRESS) {
		g_string_append(text, "unknown");
		return;
	}
	g_string_append_printf(text, "%" PRIx64, location->address);
	if (symbol) {
		g_autofree char *name = trbe_printable(function_name(symbol));

		g_string_append_printf(text, " %s+0x%" PRIx64, name,
				       location->image_address - symbol->start);
	}
	if (location->image) {
		g_autofree char *binary = trbe_printable(trbe_image_name(location->image));

		g_string_append_printf(text, " (%s)", binary);
	}
}

void print_location(FILE *out, const struct trbe_location *location)
{
	g_autoptr(GString) text = g_string_new(NULL);

	describe_location(text, location);
	fputs(text->str, out);
}

const char *format_grouped(char *text, uint64_t number)
{
	char digits[24];
	int count = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	char *next = text;

	for (int i = 0; i < count; i++) {
		if (i && (count - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	*next = '\0';
	return text;
}

char *cpu_label(int cpu)
{
	return cpu == TRBE_NO_ID ? g_strdup("[---]") : g_strdup_printf("[%03d]", cpu);
}

char *thread_label(int pid, int tid)
{
	if (tid == TRBE_NO_ID)
		return g_strdup("-");
	return pid == TRBE_NO_ID ? g_strdup_printf("-/%d", tid) :
				   g_strdup_printf("%d/%d", pid, tid);
}

bool is_standard_output(const char *path)
{
	return path &&
	       g_strv_contains((const char *[]){ "-", "/dev/stdout", "/dev/fd/1", NULL }, path);
}

void print_cycles(FILE *out, uint64_t instructions, uint64_t cycles)
{
	if (cycles)
		fprintf(out, " %15s %5.2f", grouped(cycles), (double)instructions / (double)cycles);
	else
		fprintf(out, "%*s", (int)strlen(CYCLES_HEADING), "");
}

json_t *with_cycles(json_t *object, uint64_t instructions, uint64_t cycles)
{
	if (!cycles)
		return object;
	json_object_set_new(object, "cycles", json_count(cycles));
	json_object_set_new(object, "ipc", json_real((double)instructions / (double)cycles));
	return object;
}
