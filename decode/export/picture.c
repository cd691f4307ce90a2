// SPDX-License-Identifier: GPL-2.0
#include "decode/export/picture.h"

#include "decode/base/replace.h"

int picture_open(const struct trbe_capture *capture, const char *path, struct output_file **file,
		 struct trbe_error *err)
{
	return picture_open_binary(capture, path, NULL, file, err);
}

int picture_open_binary(const struct trbe_capture *capture, const char *path,
			bool (*is_earlier)(GBytes *start), struct output_file **file,
			struct trbe_error *err)
{
	const char *name = capture->recording->name;
	struct trbe_error own;

	err = err ?: &own;
	if (capture->stream)
		return set_error(err, -EINVAL,
				 "%s: a picture cannot be drawn of a stream; record to a file",
				 name);
	if (output_file_spares(path, g_str_equal(name, "standard input") ? "-" : name, err) ||
	    output_may_replace(path, is_earlier, err))
		return err->code;
	*file = output_file_open(path, err);
	return *file ? 0 : err->code;
}

int picture_commit(const struct trbe_capture *capture, struct output_file *file, bool empty,
		   struct trbe_error *err)
{
	if (empty && !ferror(file->stream))
		return set_error(err, -ENODATA, "%s: there is no instruction to draw",
				 capture->recording->name);
	return output_file_commit(file, err);
}
