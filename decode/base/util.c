// SPDX-License-Identifier: GPL-2.0
#include "decode/base/util.h"

#include <stdarg.h>

/* Control characters, and the invisible ones that can reorder text on a terminal. */
static bool is_unprintable(gunichar c)
{
	GUnicodeType type = g_unichar_type(c);

	return type == G_UNICODE_CONTROL || type == G_UNICODE_FORMAT;
}

char *trbe_printable(const char *name)
{
	GString *text = g_string_new(NULL);

	while (*name) {
		gunichar c = g_utf8_get_char_validated(name, -1);

		if (!g_unichar_validate(c) || is_unprintable(c)) {
			g_string_append_printf(text, "\\x%02x", (u8)*name++);
		} else {
			g_string_append_unichar(text, c);
			name = g_utf8_next_char(name);
		}
	}
	return g_string_free(text, FALSE);
}

int set_error(struct trbe_error *err, int code, const char *format, ...)
{
	g_autofree char *message = NULL;
	g_autofree char *text = NULL;
	const char *end;
	va_list args;

	if (!err)
		return code;

	va_start(args, format);
	message = g_strdup_vprintf(format, args);
	va_end(args);

	text = trbe_printable(message);
	g_strlcpy(err->message, text, sizeof(err->message));
	/* A long message must not end in half a character. */
	g_utf8_validate(err->message, -1, &end);
	err->message[end - err->message] = '\0';
	err->code = code;
	return code;
}

int copy_opts(void *to, size_t size, const void *opts, struct trbe_error *err)
{
	size_t given;

	memset(to, 0, size);
	if (!opts)
		return 0;

	given = *(const size_t *)opts;
	if (given < sizeof(size_t))
		return set_error(err, -EINVAL,
				 "the options have no size; set .size to their sizeof");
	for (size_t i = size; i < given; i++)
		if (((const u8 *)opts)[i])
			return set_error(err, -EINVAL,
					 "an option is unknown to libtrbe %s; upgrade the library",
					 TRBE_VERSION);
	memcpy(to, opts, MIN(size, given));
	return 0;
}
