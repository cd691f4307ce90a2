/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The fast engine. It decodes A64 trace that is in order, apart from code that is missing, to the
 * very ops that OpenCSD's adapter gives. At anything else it declines the whole segment.
 */
#ifndef TRBE_FLOW_WALKER_H
#define TRBE_FLOW_WALKER_H

#include "decode/flow/path_cache.h"

const char *decline_name(enum decline reason);

struct walker {
	struct flow *flow;
	struct path_cache *cache;
	struct packet_reader reader;
	bool has_info;	   /* a Trace Info has come since the walker last had to find a sync */
	bool leads_stamps; /* they are in use, and the walker has passed over no packet */
	enum decline declined;
};

/* Starts on the segment that @flow has begun, at its first sync. */
void walker_begin(struct walker *walker, struct flow *flow, struct path_cache *cache, size_t sync);

/*
 * Decodes up to about the offset @until. Returns false at the end of the segment, or once it has
 * declined; the segment's ops are then to be thrown away.
 */
bool walker_run(struct walker *walker, size_t until);

#endif
