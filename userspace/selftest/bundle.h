/* SPDX-License-Identifier: GPL-2.0 */
/* The folder for a bug report. It appears whole or not at all, and replaces nothing. */
#ifndef TRBE_SELFTEST_BUNDLE_H
#define TRBE_SELFTEST_BUNDLE_H

#include <glib.h>

/* Both return NULL, or a sentence on what is wrong and what to do. */

/* Tells early what bundle_write() would find wrong with the place. */
char *bundle_check(const char *folder);

/* @files maps names to GBytes. */
char *bundle_write(const char *folder, GHashTable *files);

#endif
