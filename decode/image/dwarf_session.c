// SPDX-License-Identifier: GPL-2.0
#include "decode/image/dwarf_session.h"

#include <sys/mman.h>
#include <unistd.h>

#include "decode/base/file.h"

static int no_other_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
			 const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
			 const char *file G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
			 GElf_Word crc G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
	return -1;
}

/* libdwfl reads only files, so bytes from the capture get one in memory. */
static int open_for_dwarf(const struct found_file *file)
{
	int fd =
		file->path ? open_file(file->root, file->path) : memfd_create("dwarf", MFD_CLOEXEC);

	if (fd >= 0 && !file->path &&
	    write_all(fd, g_bytes_get_data(file->bytes, NULL), g_bytes_get_size(file->bytes),
		      NULL)) {
		close(fd);
		return -1;
	}
	return fd;
}

Dwfl_Module *dwarf_session_open(const struct found_file *file, Dwfl **session)
{
	static const Dwfl_Callbacks callbacks = {
		.find_debuginfo = no_other_file,
		.section_address = dwfl_offline_section_address,
	};
	int fd = open_for_dwarf(file);
	Dwfl_Module *module;

	*session = dwfl_begin(&callbacks);
	if (fd < 0)
		return NULL;
	module = dwfl_report_offline(*session, "", file->path ?: "", fd);
	if (!module)
		close(fd);
	dwfl_report_end(*session, NULL, NULL);
	return module;
}
