// SPDX-License-Identifier: GPL-2.0
#include "decode/export/pgo/propeller_profile.h"

#include "decode/base/a64.h"
#include "decode/export/protobuf.h"

enum {
	FREQUENCIES_TAKEN = 1,
	FREQUENCIES_NOT_TAKEN
};
enum {
	TAKEN_SOURCE = 1,
	TAKEN_TARGET,
	TAKEN_COUNT
};
enum {
	NOT_TAKEN_ADDRESS = 1,
	NOT_TAKEN_COUNT
};

static bool is_conditional(const struct target *target, u64 address)
{
	struct trbe_location location = { address, target->image, address };
	size_t size;
	const u8 *code = trbe_code_at(&location, &size);

	return code && size >= A64_SIZE &&
	       a64_decode(load32(code), address).kind == TRBE_BRANCH_CONDITIONAL;
}

/* How often each conditional branch ran. A range from branch stacks may hold several. */
static GArray *conditional_branches(const struct binary_profile *profile)
{
	GArray *counts = g_array_new(FALSE, FALSE, sizeof(struct flow_count));
	const struct flow_count *range;

	for_each_item(range, profile->ranges)
		for (u64 address = range->from; address <= range->to; address += A64_SIZE)
			if (is_conditional(profile->target, address))
				g_array_append_vals(counts,
						    &(struct flow_count){ .from = address,
									  .count = range->count },
						    1);
	settle_counts(counts);
	return counts;
}

static void add_not_taken(GByteArray *out, GByteArray *entry, const struct binary_profile *profile)
{
	g_autoptr(GArray) conditionals = conditional_branches(profile);
	const struct flow_count *taken = (const void *)profile->branches->data, *branch;
	size_t next = 0;

	for_each_item(branch, conditionals) {
		u64 count = branch->count;

		for (; next < profile->branches->len && taken[next].from <= branch->from; next++)
			if (taken[next].from == branch->from)
				count -= MIN(count, taken[next].count);
		if (!count)
			continue;
		proto_number(entry, NOT_TAKEN_ADDRESS, branch->from);
		proto_number(entry, NOT_TAKEN_COUNT, count);
		proto_nest(out, FREQUENCIES_NOT_TAKEN, entry);
	}
}

/* Propeller too has all ones for an address in another binary. */
GBytes *propeller_profile_new(const struct binary_profile *profile)
{
	g_autoptr(GByteArray) entry = g_byte_array_new();
	GByteArray *out = g_byte_array_new();
	const struct flow_count *branch;

	for_each_item(branch, profile->branches) {
		proto_number(entry, TAKEN_SOURCE, branch->from);
		proto_number(entry, TAKEN_TARGET, branch->to);
		proto_number(entry, TAKEN_COUNT, branch->count);
		proto_nest(out, FREQUENCIES_TAKEN, entry);
	}
	add_not_taken(out, entry, profile);
	return g_byte_array_free_to_bytes(out);
}
