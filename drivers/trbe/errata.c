// SPDX-License-Identifier: GPL-2.0
/*
 * The TRBE errata, by MIDR. The kernel's own list is of no use here: it is compiled in only with
 * CONFIG_CORESIGHT_TRBE, and a late CPU cannot add to it. Nor has it 2971420, 2938996 and 2726228,
 * for which Trusted Firmware-A takes the TRBE away, but only if it was built to.
 */
#include <linux/sysfs.h>

#include <asm/cputype.h>

#include "internal.h"

#define CORTEX_A510 MIDR_CPU_MODEL(0x41, 0xd46)
#define CORTEX_A710 MIDR_CPU_MODEL(0x41, 0xd47)
#define CORTEX_X2   MIDR_CPU_MODEL(0x41, 0xd48)
#define NEOVERSE_N2 MIDR_CPU_MODEL(0x41, 0xd49)
#define CORTEX_A520 MIDR_CPU_MODEL(0x41, 0xd80)
#define CORTEX_X4   MIDR_CPU_MODEL(0x41, 0xd82)
#define COBALT_100  MIDR_CPU_MODEL(0x6d, 0xd49)

#define REV(variant, revision)	 MIDR_CPU_VAR_REV(variant, revision)
#define UP_TO(variant, revision) { 0, REV(variant, revision) }
#define ALL_REVISIONS		 UP_TO(0xf, 0xf)

static const struct known_erratum {
	u32 model;
	struct {
		u32 first, last;
	} revisions;
	u32 number;
	enum trbe_erratum erratum;
} known[] = {
	{ CORTEX_A510, UP_TO(0, 1), 1902691, TRBE_UNUSABLE },
	{ CORTEX_A510, { REV(0, 1), REV(1, 3) }, 2971420, TRBE_UNUSABLE },
	{ CORTEX_A520, UP_TO(0, 1), 2938996, TRBE_UNUSABLE },
	{ CORTEX_A710, ALL_REVISIONS, 2054223, TRBE_TSB_MAY_FAIL },
	{ CORTEX_A710, ALL_REVISIONS, 2119858, TRBE_OVERWRITES_BASE },
	{ CORTEX_A710, ALL_REVISIONS, 2224489, TRBE_WRITES_PAST_LIMIT },
	{ CORTEX_X2, UP_TO(2, 0), 2119858, TRBE_OVERWRITES_BASE },
	{ CORTEX_X2, UP_TO(2, 0), 2224489, TRBE_WRITES_PAST_LIMIT },
	{ CORTEX_X4, UP_TO(0, 1), 2726228, TRBE_UNUSABLE },
	{ NEOVERSE_N2, ALL_REVISIONS, 2067961, TRBE_TSB_MAY_FAIL },
	{ NEOVERSE_N2, ALL_REVISIONS, 2139208, TRBE_OVERWRITES_BASE },
	{ NEOVERSE_N2, ALL_REVISIONS, 2253138, TRBE_WRITES_PAST_LIMIT },
	{ COBALT_100, ALL_REVISIONS, 2067961, TRBE_TSB_MAY_FAIL },
	{ COBALT_100, ALL_REVISIONS, 2139208, TRBE_OVERWRITES_BASE },
	{ COBALT_100, ALL_REVISIONS, 2253138, TRBE_WRITES_PAST_LIMIT },
};

static bool affects(const struct known_erratum *entry, u32 midr)
{
	u32 revision = midr & (MIDR_VARIANT_MASK | MIDR_REVISION_MASK);

	return (midr & MIDR_CPU_MODEL_MASK) == entry->model && revision >= entry->revisions.first &&
	       revision <= entry->revisions.last;
}

unsigned long trbe_find_errata(u32 midr)
{
	unsigned long errata = 0;

	for (int i = 0; i < ARRAY_SIZE(known); i++)
		if (affects(&known[i], midr))
			errata |= BIT(known[i].erratum);
	return errata;
}

/* The number of an erratum that rules this core's TRBE out, or 0. */
u32 trbe_fatal_erratum(u32 midr)
{
	for (int i = 0; i < ARRAY_SIZE(known); i++)
		if (known[i].erratum == TRBE_UNUSABLE && affects(&known[i], midr))
			return known[i].number;
	return 0;
}

ssize_t trbe_show_errata(u32 midr, char *buf)
{
	int length = 0;

	for (int i = 0; i < ARRAY_SIZE(known); i++)
		if (affects(&known[i], midr))
			length += sysfs_emit_at(buf, length, "%s%u", length ? " " : "",
						known[i].number);
	return length + sysfs_emit_at(buf, length, "\n");
}
