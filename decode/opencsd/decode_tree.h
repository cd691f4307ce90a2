/* SPDX-License-Identifier: GPL-2.0 */
/* An OpenCSD decode tree for one unit's unframed trace. */
#ifndef TRBE_OPENCSD_DECODE_TREE_H
#define TRBE_OPENCSD_DECODE_TREE_H

#include <opencsd/c_api/opencsd_c_api.h>

#include "decode/input/recording.h"

struct decode_tree_callbacks {
	FnDefPktDataMon packet; /* sees each packet before the decoder does */
	FnTraceElemIn element;	/* NULL to stop at packets */
	Fn_MemAcc_CB memory;
};

/* Returns NULL if OpenCSD refuses the configuration. */
dcd_tree_handle_t decode_tree_new(const struct unit_config *config,
				  const struct decode_tree_callbacks *callbacks, void *context);
void decode_tree_free(dcd_tree_handle_t tree);

/* Makes OpenCSD read all code again. The arguments are those that it was made with. */
void decode_tree_forget_code(dcd_tree_handle_t tree, Fn_MemAcc_CB memory, void *context);

/* Each returns whether OpenCSD can go on. @index numbers the first byte. */
bool decode_tree_feed(dcd_tree_handle_t tree, u32 index, const u8 *data, u32 size);
bool decode_tree_end(dcd_tree_handle_t tree);
void decode_tree_reset(dcd_tree_handle_t tree);

#endif
