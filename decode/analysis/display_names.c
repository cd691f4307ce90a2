// SPDX-License-Identifier: GPL-2.0
#include "decode/analysis/display_names.h"

char *thread_display_name(struct trbe_capture *capture, int cpu, int tid)
{
	const char *name = trbe_thread_name(capture, tid);

	if (name)
		return g_strdup(name);
	if (tid != TRBE_NO_ID)
		return g_strdup_printf("[thread %d]", tid);
	return cpu == TRBE_NO_ID ? g_strdup("[unknown thread]") : g_strdup_printf("[CPU %d]", cpu);
}

char *function_display_name(const struct trbe_image *image, const struct trbe_symbol *symbol)
{
	g_autofree char *binary = NULL;

	if (symbol)
		return g_strdup(symbol->short_name);
	binary = g_path_get_basename(trbe_image_name(image));
	return *binary == '[' ? g_steal_pointer(&binary) : g_strdup_printf("[%s]", binary);
}
