// SPDX-License-Identifier: GPL-2.0
/* What every page has. A page needs no other file, and fetches nothing. */
#include "decode/export/html/html.h"

/* decode/export.mk rebuilds this file when one of them changes. */
#define EMBED(name, file)                                                                    \
	extern const char(name)[] __attribute__((visibility("hidden")));                     \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"decode/export/html/" file "\"\n" \
		".byte 0\n.popsection")

EMBED(page_style, "page.css");
EMBED(page_script, "page.js");

void html(FILE *out, const char *format, ...)
{
	g_autofree char *markup = NULL;
	va_list args;

	va_start(args, format);
	markup = g_markup_vprintf_escaped(format, args);
	va_end(args);
	fputs(markup, out);
}

const char *format_figure(char *text, u64 number)
{
	char *next = text + 31;

	*next = '\0';
	for (int digits = 0; number || !digits; digits++, number /= 10) {
		if (digits && digits % 3 == 0)
			*--next = ',';
		*--next = (char)('0' + number % 10);
	}
	return next;
}

void html_begin(FILE *out, const char *command, const char *input)
{
	g_autofree char *name = trbe_printable(input);
	g_autofree char *hash = NULL;
	GChecksum *sum = g_checksum_new(G_CHECKSUM_SHA256);
	u8 digest[32];
	gsize size = sizeof(digest);

	/* The browser will run this one script and no other, whatever a name holds. */
	g_checksum_update(sum, (const u8 *)page_script, -1);
	g_checksum_get_digest(sum, digest, &size);
	g_checksum_free(sum);
	hash = g_base64_encode(digest, size);

	html(out,
	     "<!doctype html>\n<html lang=en><meta charset=utf-8>\n"
	     "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
	     "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-%s'\">\n"
	     "<title>%s: trbe %s</title>\n",
	     hash, name, command);
	fprintf(out, "<style>%s</style>\n", page_style);
	html(out, "<h1><span>trbe</span> %s</h1>\n", name);
}

void html_tile(FILE *out, u64 number, const char *what)
{
	html(out, "<div><b>%s</b>%s</div>", figure(number), what);
}

void html_end(FILE *out)
{
	fprintf(out, "<script>%s</script>\n", page_script);
}
