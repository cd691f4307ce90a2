// SPDX-License-Identifier: GPL-2.0
/*
 * At a misprediction OpenCSD searches its uncommitted elements for the newest atom, and erases the
 * addresses on the way. Old releases then go on with a stale iterator, unless the address was the
 * very newest element and had another below it. So this follows what OpenCSD holds, and lets a
 * misprediction through only if it is sure to find an atom, under no addresses but the newest.
 */
#include "decode/opencsd/speculation.h"

enum element {
	ATOM,
	OTHER_P0, /* counts towards the depth, as an atom does */
	ADDRESS,
	CONTEXT, /* or anything else that is cancelled with the elements before it */
	STAMP,	 /* outlives a cancel */
};

static void push(struct speculation *s, enum element element, unsigned int count)
{
	while (count--) {
		if (s->length == sizeof(s->history))
			memmove(s->history, s->history + 1, --s->length);
		s->history[s->length++] = element;
		if (element <= OTHER_P0)
			s->depth = MIN(s->depth + 1, s->max_depth);
	}
}

static void commit(struct speculation *s, u32 count)
{
	s->depth -= MIN(s->depth, count);
}

void speculation_see(struct speculation *s, const ocsd_etmv4_i_pkt *packet, u32 idr8)
{
	s->aligned |= packet->type == ETM4_PKT_I_ASYNC;
	if (s->aligned && !s->synced && packet->type == ETM4_PKT_I_TRACE_INFO) {
		u32 unseen = packet->pkt_valid.bits.spec_depth_valid ? packet->curr_spec_depth : 0;

		*s = (struct speculation){ .synced = true, .max_depth = idr8 - MIN(idr8, unseen) };
		return;
	}
	switch (packet->type) {
	case ETM4_PKT_I_ATOM_F1:
	case ETM4_PKT_I_ATOM_F2:
	case ETM4_PKT_I_ATOM_F3:
	case ETM4_PKT_I_ATOM_F4:
	case ETM4_PKT_I_ATOM_F5:
	case ETM4_PKT_I_ATOM_F6:
		push(s, ATOM, packet->atom.num);
		break;
	case ETM4_PKT_I_ADDR_CTXT_L_32IS0 ... ETM4_PKT_I_ADDR_CTXT_L_64IS1:
		push(s, CONTEXT, 1);
		push(s, ADDRESS, 1);
		break;
	case ETM4_PKT_I_ADDR_MATCH ... ETM4_PKT_I_ADDR_L_64IS1:
		push(s, ADDRESS, 1);
		break;
	case ETM4_PKT_I_EXCEPT:
	case ETM4_PKT_I_Q:
	case ETE_PKT_I_SRC_ADDR_MATCH ... ETE_PKT_I_SRC_ADDR_L_64IS1:
		push(s, OTHER_P0, 1);
		break;
	case ETM4_PKT_I_CTXT:
	case ETM4_PKT_I_TRACE_ON:
	case ETM4_PKT_I_EXCEPT_RTN:
		push(s, CONTEXT, 1);
		break;
	case ETM4_PKT_I_CCNT_F1:
	case ETM4_PKT_I_CCNT_F2:
	case ETM4_PKT_I_CCNT_F3:
		commit(s, packet->pkt_valid.bits.commit_elem_valid ? packet->commit_elements : 0);
		push(s, STAMP, 1);
		break;
	case ETM4_PKT_I_TIMESTAMP:
	case ETM4_PKT_I_EVENT:
	case ETE_PKT_I_TS_MARKER:
		push(s, STAMP, 1);
		break;
	case ETM4_PKT_I_COMMIT:
		commit(s, packet->commit_elements);
		break;
	case ETM4_PKT_I_DISCARD:
		*s = (struct speculation){ 0 };
		break;
	case ETM4_PKT_I_ASYNC:
	case ETM4_PKT_I_TRACE_INFO:
	case ETM4_PKT_I_IGNORE:
	case ETM4_PKT_I_CANCEL_F1:
	case ETM4_PKT_I_CANCEL_F1_MISPRED:
	case ETM4_PKT_I_CANCEL_F2:
	case ETM4_PKT_I_CANCEL_F3:
	case ETM4_PKT_I_MISPREDICT:
		break;
	default:
		s->depth = s->length = 0;
	}
}

static void cancel(struct speculation *s, u32 count)
{
	bool stamp = false;

	commit(s, count);
	while (count && s->length) {
		enum element element = s->history[--s->length];

		count -= element <= OTHER_P0;
		stamp |= element == STAMP;
	}
	push(s, STAMP, stamp);
}

static bool mispredict(struct speculation *s)
{
	u32 at;

	while (s->length && s->history[s->length - 1] == ADDRESS)
		s->length--;
	for (at = s->length; at && s->history[at - 1] > ADDRESS;)
		at--;
	return s->depth && at && s->history[at - 1] == ATOM;
}

bool speculation_resolve(struct speculation *s, const u8 *data, size_t size)
{
	static const u8 atoms[] = { 0, 1, 2, 1 };
	u8 header = data[0];

	if (header == ETM4_PKT_I_COMMIT || !s->synced)
		return true;
	if (header >= ETM4_PKT_I_CANCEL_F3) {
		push(s, ATOM, header & 1);
		cancel(s, FIELD(header, 2, 1) + 2);
	} else if (header >= ETM4_PKT_I_MISPREDICT) {
		push(s, ATOM, atoms[header & 3]);
		cancel(s, header >= ETM4_PKT_I_CANCEL_F2);
	} else if (size > 1) {
		/* A count of more than one byte is longer than the history. */
		cancel(s, data[1] < 0x80 ? data[1] : UINT32_MAX);
	}
	return header == ETM4_PKT_I_CANCEL_F1 || mispredict(s);
}
