/* SPDX-License-Identifier: GPL-2.0 */
/* Works out from the marks of "forest" which branches of a log should have been traced. */
#ifndef BRANCHLOG_WANTED_H
#define BRANCHLOG_WANTED_H

#include "reader.h"

/*
 * @request lists what the recorder was asked for: any of work and plug (functions), start, stop
 * and duty. Takes LOG_UNTRACED off each branch that need not have been traced. Returns false, and
 * says where, if one was traced that the request leaves out.
 */
bool keep_wanted(GArray *log, const char *request);

#endif
