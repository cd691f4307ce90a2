// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/requirements.h"

#include "decode/analysis/profile/source_profile.h"
#include "decode/base/a64.h"
#include "decode/image/lines.h"

enum need {
	LINES = BIT(0),	    /* line tables, if only in a separate debug file */
	OWN_LINES = BIT(1), /* the converter does not look for a debug file */
	FUNCTIONS = BIT(2), /* DWARF for each function, which clang's -g1 leaves out */
	LINKED = BIT(3),    /* segments and final addresses, which a module lacks */
	A64 = BIT(4),
};

static unsigned int needs_of(enum trbe_profile_format format)
{
	switch (format) {
	case TRBE_PROFILE_LLVM:
	case TRBE_PROFILE_AUTOFDO_0_19:
		return LINES | OWN_LINES | LINKED;
	case TRBE_PROFILE_LLVM_CS:
		return LINES | OWN_LINES | FUNCTIONS | LINKED | A64;
	case TRBE_PROFILE_AUTOFDO:
		return LINES | OWN_LINES;
	case TRBE_PROFILE_CLANG:
	case TRBE_PROFILE_GCC:
		return LINES | FUNCTIONS;
	case TRBE_PROFILE_PROPELLER:
		return LINKED | A64;
	case TRBE_PROFILE_BOLT:
	case TRBE_PROFILE_PERF:
		return LINKED;
	default:
		return 0;
	}
}

static bool has_line_tables(const struct target *target, unsigned int needs)
{
	if (needs & OWN_LINES && !find_section(target->elf, ".debug_line") &&
	    !find_section(target->elf, ".zdebug_line"))
		return false;
	return !lines_are_empty(lines_of(target->image));
}

int check_target(const struct target *target, enum trbe_profile_format format,
		 struct reporter *reporter, struct trbe_error *err)
{
	unsigned int needs = needs_of(format);

	if (needs & LINKED && target->module)
		return set_error(
			err, -ENOEXEC,
			"%s is a kernel module, which this format's tools cannot read; choose the format clang, gcc or autofdo",
			target->path);
	if (needs & A64 && !target->a64)
		return set_error(err, -ENOEXEC,
				 "%s is a 32-bit program, and this format is only for A64 code",
				 target->path);
	if (needs & LINES && !has_line_tables(target, needs))
		return set_error(
			err, -ENOEXEC,
			"%s has no line tables, which this format needs; give the unstripped file, built with -g, or keep counts and convert them later",
			target->path);
	if ((format == TRBE_PROFILE_CLANG || format == TRBE_PROFILE_LLVM_CS) &&
	    find_section(target->elf, ".pseudo_probe"))
		return set_error(
			err, -ENOEXEC,
			"%s has pseudo probes, and clang would ignore a profile by lines; choose the format llvm",
			target->path);
	if (format == TRBE_PROFILE_AUTOFDO_0_19 && target_dwarf_version(target) > 4)
		report_warning(
			reporter,
			"%s has DWARF 5, in which AutoFDO 0.19 finds no lines; for that release, build with -gdwarf-4",
			target->path);
	return 0;
}

/* Of the instructions that ran, from 0 to 1. */
static double share_with_lines(const struct binary_profile *profile)
{
	struct lines *lines = lines_of(profile->target->image);
	const struct flow_count *range;
	double all = 0, known = 0;

	for_each_item(range, profile->ranges) {
		double weight = (double)range->count * (double)(range->to - range->from + A64_SIZE);

		all += weight;
		if (lines_find(lines, range->from) || lines_find(lines, range->to))
			known += weight;
	}
	return known ? known / all : 0;
}

/* The start-up code or one library may be all that was built with -g. */
int check_counts(const struct binary_profile *profile, enum trbe_profile_format format,
		 struct reporter *reporter, struct trbe_error *err)
{
	unsigned int needs = needs_of(format);
	double share = needs & LINES ? share_with_lines(profile) : 1;

	if (!share)
		return set_error(
			err, -ENODATA,
			"%s has no line tables for the code that ran; build all of it with -g",
			profile->target->path);
	if (needs & FUNCTIONS && !has_source_lines(profile))
		return set_error(
			err, -ENODATA,
			"%s has line tables, but no debug information for the functions that ran; build it with -g",
			profile->target->path);
	if (share < 0.5)
		report_warning(
			reporter,
			"%s has no line tables for %.0f%% of what ran, which the compiler will not hear of; build its libraries with -g too",
			profile->target->path, 100 * (1 - share));
	return 0;
}
