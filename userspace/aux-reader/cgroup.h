/* SPDX-License-Identifier: GPL-2.0 */
/* Control groups, by the names that /proc/PID/cgroup shows. */
#ifndef TRBE_AUX_READER_CGROUP_H
#define TRBE_AUX_READER_CGROUP_H

#include <glib.h>

/* The folder of a cgroup of version 2. @name may be that already. */
char *cgroup_folder(const char *name);

/* The processes in it and below it, as an array of int. */
GArray *cgroup_processes(const char *name);

#endif
