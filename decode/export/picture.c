// SPDX-License-Identifier: GPL-2.0
#include "decode/export/picture.h"

int picture_open(const struct trbe_capture *capture, const char *path, struct output_file **file,
		 struct trbe_error *err)
{
	const char *name = capture->recording->name;
	struct trbe_error own;

	err = err ?: &own;
	if (output_file_spares(path, g_str_equal(name, "standard input") ? "-" : name, err))
		return err->code;
	*file = output_file_open(path, err);
	return *file ? 0 : err->code;
}

int picture_write(struct trbe_capture *capture, const struct trbe_events_opts *opts,
		  const char *path,
		  bool (*draw)(struct trbe_capture *capture, struct trbe_calls *calls, FILE *out),
		  struct trbe_error *err)
{
	g_autoptr(output_file_t) file = NULL;
	struct trbe_calls *calls = trbe_calls_new(capture, opts, err);
	int ret;

	if (!calls)
		return -EINVAL;
	ret = picture_open(capture, path, &file, err);
	if (file && !draw(capture, calls, file->stream) && !ferror(file->stream))
		ret = set_error(err, -ENODATA, "%s: there is no instruction to draw",
				capture->recording->name);
	trbe_calls_free(calls);
	return ret ?: output_file_commit(file, err);
}

char *picture_thread_name(struct trbe_capture *capture, const struct trbe_step *step)
{
	const char *name = trbe_thread_name(capture, step->tid);

	if (name)
		return g_strdup(name);
	if (step->tid != TRBE_NO_ID)
		return g_strdup_printf("[thread %d]", step->tid);
	return step->cpu == TRBE_NO_ID ? g_strdup("[unknown thread]") :
					 g_strdup_printf("[CPU %d]", step->cpu);
}

char *picture_function_name(const struct trbe_image *image, const struct trbe_symbol *symbol)
{
	g_autofree char *binary = NULL;

	if (symbol)
		return g_strdup(symbol->name);
	binary = g_path_get_basename(trbe_image_name(image));
	return *binary == '[' ? g_steal_pointer(&binary) : g_strdup_printf("[%s]", binary);
}
