// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/inputs.h"

#include "decode/export/pgo/counts_file.h"

static int add_counts_file(struct profile_sum *sum, GBytes *file, const char *name,
			   struct trbe_error *err)
{
	g_auto(profile_t) input = { 0 };

	if (sum->follow_calls)
		return set_error(err, -EBADMSG,
				 "%s: a counts file has no call stacks; give the capture", name);
	profile_init(&input);
	return counts_file_read(&input, file, name, err) ?:
		       profile_sum_add(sum, &input, name, NULL, err);
}

/* A pipe can be read only once, so an input is mapped before its kind is known. */
int profile_sum_add_input(struct profile_sum *sum, const char *path,
			  const struct trbe_open_opts *open, const struct trbe_counts_opts *opts,
			  struct trbe_error *err)
{
	const struct target *target = sum->target;
	const char *binaries[] = { target ? target->path : NULL, NULL };
	struct trbe_open_opts own = *open;
	g_autoptr(GBytes) file = NULL;
	struct trbe_capture *capture;
	int ret;

	if (!input_is_folder(path)) {
		ret = map_input_file(path, &file, err);
		if (ret)
			return ret;
		if (is_counts_file(file))
			return add_counts_file(sum, file, input_name(path), err);
	}
	if (target && target->kernel)
		own.vmlinux = target->path;
	if (target && target->module)
		own.binaries = binaries;
	capture = capture_open(path, file, &own, err);
	if (!capture)
		return err->code;
	ret = profile_sum_add_capture(sum, capture, opts, err);
	trbe_close(capture);
	return ret;
}
