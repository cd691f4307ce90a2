// SPDX-License-Identifier: GPL-2.0
#include "decode/opencsd/decode_tree.h"

#include <opencsd/ocsd_if_version.h>

/* A tree for unframed trace has one decoder, whatever its ID. */
#define TRACE_ID 1

/* OpenCSD keeps an unlocked list of all trees. */
static GMutex trees_lock;

static ocsd_err_t add_decoder(dcd_tree_handle_t tree, const struct unit_config *config, int flags,
			      unsigned char *id)
{
	ocsd_etmv4_cfg etm = {
		.reg_idr0 = config->idr0,
		.reg_idr1 = config->idr1,
		.reg_idr2 = config->idr2,
		.reg_idr8 = config->idr8,
		.reg_configr = config->configr,
		.reg_traceidr = TRACE_ID,
		.arch_ver = ARCH_AA64,
		.core_prof = profile_CortexA,
	};

	/*
	 * OpenCSD's C API cannot watch an ETE decoder's packets. That decoder is the ETMv4 one with
	 * the version from TRCDEVARCH, which ETMv4 reads from TRCIDR1: so give it there.
	 */
	if (is_ete(config))
		etm.reg_idr1 = (config->idr1 & ~0xff0U) | FIELD(config->devarch, 15, 12) << 8 |
			       FIELD(config->devarch, 19, 16) << 4;
	return ocsd_dt_create_decoder(tree, OCSD_BUILTIN_DCD_ETMV4I, flags, &etm, id);
}

static bool set_up(dcd_tree_handle_t tree, const struct unit_config *config,
		   const struct decode_tree_callbacks *callbacks, void *context)
{
	/* Its own recovery frees the elements that it is working on. Have it halt instead. */
	int flags = callbacks->element ?
			    OCSD_CREATE_FLG_FULL_DECODER | OCSD_OPFLG_PKTDEC_HALT_BAD_PKTS :
			    OCSD_CREATE_FLG_PACKET_PROC;
	unsigned char id;

	if (add_decoder(tree, config, flags, &id) ||
	    ocsd_dt_attach_packet_callback(tree, id, OCSD_C_API_CB_PKT_MON, callbacks->packet,
					   context))
		return false;
	if (!callbacks->element)
		return true;
	/* It would refuse these only at the first packet. */
	if ((config->configr & CONFIGR_UNSUPPORTED) ||
	    ocsd_dt_set_gen_elem_outfn(tree, callbacks->element, context) ||
	    ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, callbacks->memory,
					 context))
		return false;
#if OCSD_VER_NUM >= 0x010503
	/* Its cache would outlive an mmap. */
	ocsd_dt_set_mem_acc_cacheing(tree, 0, 0, 0);
#endif
	return true;
}

dcd_tree_handle_t decode_tree_new(const struct unit_config *config,
				  const struct decode_tree_callbacks *callbacks, void *context)
{
	static bool silenced;
	dcd_tree_handle_t tree;

	g_mutex_lock(&trees_lock);
	/* All trees share one unlocked log of errors. Keep it empty. */
	if (!silenced)
		silenced = !ocsd_def_errlog_init(OCSD_ERR_SEV_NONE, 0);
	tree = ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (tree && !set_up(tree, config, callbacks, context)) {
		ocsd_destroy_dcd_tree(tree);
		tree = NULL;
	}
	g_mutex_unlock(&trees_lock);
	return tree;
}

void decode_tree_free(dcd_tree_handle_t tree)
{
	if (!tree)
		return;
	g_mutex_lock(&trees_lock);
	ocsd_destroy_dcd_tree(tree);
	g_mutex_unlock(&trees_lock);
}

/* Where its cache cannot be turned off, only this empties it. */
void decode_tree_forget_code(dcd_tree_handle_t tree, Fn_MemAcc_CB memory, void *context)
{
	if (OCSD_VER_NUM >= 0x010503)
		return;
	ocsd_dt_remove_mem_acc(tree, 0, OCSD_MEM_SPACE_ANY);
	ocsd_dt_add_callback_mem_acc(tree, 0, UINT64_MAX, OCSD_MEM_SPACE_ANY, memory, context);
}

bool decode_tree_feed(dcd_tree_handle_t tree, u32 index, const u8 *data, u32 size)
{
	u32 used = 0;
	ocsd_datapath_resp_t response =
		ocsd_dt_process_data(tree, OCSD_OP_DATA, index, size, data, &used);

	return response == OCSD_RESP_CONT && used == size;
}

bool decode_tree_end(dcd_tree_handle_t tree)
{
	return ocsd_dt_process_data(tree, OCSD_OP_EOT, 0, 0, NULL, NULL) == OCSD_RESP_CONT;
}

void decode_tree_reset(dcd_tree_handle_t tree)
{
	ocsd_dt_process_data(tree, OCSD_OP_RESET, 0, 0, NULL, NULL);
}
