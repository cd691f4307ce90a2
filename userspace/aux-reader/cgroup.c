// SPDX-License-Identifier: GPL-2.0
#include "userspace/aux-reader/cgroup.h"

#include <fts.h>
#include <stdlib.h>

#include "userspace/aux-reader/host.h"

#define CGROUP_DIR "/sys/fs/cgroup"

char *cgroup_folder(const char *name)
{
	return g_build_filename(g_str_has_prefix(name, CGROUP_DIR) ? "" : CGROUP_DIR, name, NULL);
}

GArray *cgroup_processes(const char *name)
{
	g_autofree char *folder = cgroup_folder(name);
	FTS *tree = fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
	GArray *pids = g_array_new(FALSE, FALSE, sizeof(int));

	for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
		g_autofree char *list = entry->fts_info == FTS_D ?
						host_text("%s/cgroup.procs", entry->fts_path) :
						NULL;
		g_auto(GStrv) lines = g_strsplit(list ?: "", "\n", -1);

		/* One that is outside our PID namespace is listed as 0. */
		for (char **line = lines; *line; line++) {
			int pid = strtol(*line, NULL, 10);

			if (pid)
				g_array_append_val(pids, pid);
		}
	}
	g_clear_pointer(&tree, fts_close);
	return pids;
}
