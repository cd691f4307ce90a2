/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Tells GDB which files the program was made of, and hands them over. They are the ones that the
 * decoder found and checked, wherever it found them. No other file can be opened.
 */
#ifndef TRBE_EXPORT_GDB_FILES_H
#define TRBE_EXPORT_GDB_FILES_H

#include "decode/analysis/replay/program.h"

/* These append the documents that GDB reads with qXfer. */
void describe_auxv(const struct program *program, GString *text);
void describe_libraries(const struct program *program, GString *text);

/* Appends @name as the value of an XML attribute. */
void append_attribute(GString *text, const char *name);

/* The files that GDB has open, by descriptor. */
GPtrArray *open_files_new(void);

/* Answers what follows "vFile:". */
void serve_file(const struct program *program, GPtrArray *open_files, const char *request,
		GString *reply);

#endif
