// SPDX-License-Identifier: GPL-2.0
#include "decode/opencsd/quirks.h"

#include <opencsd/c_api/opencsd_c_api.h>

#define RELEASE(major, minor, patch) ((major) << 16 | (minor) << 8 | (patch))

#define A64_RET 0xd65f03c0
#define A64_CBZ 0x34000000

static bool is_before(u32 release)
{
	return ocsd_get_version() < release;
}

/* RETAASPPC and RETABSPPC, with a label or a register. */
static bool is_pauth_lr_return(u32 opcode)
{
	return (opcode & 0xffc0001f) == 0x5500001f ||
	       ((opcode & 0xfffffbe0) == 0xd65f0be0 && FIELD(opcode, 4, 0) != 31);
}

/* CB<cc>, CBB<cc> and CBH<cc>. */
static bool is_compare_and_branch(u32 opcode)
{
	return (opcode & 0x7e000000) == 0x74000000;
}

u32 known_opcode(u32 opcode)
{
	u64 offset = (FIELD(opcode, 13, 5) ^ BIT(8)) - BIT(8);

	if (is_compare_and_branch(opcode))
		return A64_CBZ | FIELD(offset, 18, 0) << 5;
	return is_pauth_lr_return(opcode) ? A64_RET : opcode;
}

void note_new_opcode(struct reporter *reporter, u32 opcode)
{
	if (is_pauth_lr_return(opcode) && is_before(RELEASE(1, 5, 1)))
		report_warning(
			reporter,
			"OpenCSD %s is too old for the FEAT_PAuth_LR returns in this trace, and is given them as RET; 1.5.1 knows them",
			ocsd_get_version_str());
	if (is_compare_and_branch(opcode) && is_before(RELEASE(1, 5, 6)))
		report_warning(
			reporter,
			"OpenCSD %s is too old for the FEAT_CMPBR branches in this trace, and is given them as CBZ",
			ocsd_get_version_str());
}

void note_q_element(struct reporter *reporter)
{
	if (is_before(RELEASE(1, 5, 5)))
		report_warning(
			reporter,
			"OpenCSD %s is too old for the Q elements in this trace, and may lose its way after one; install 1.5.5 or later",
			ocsd_get_version_str());
}
