# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2016 # The variables in quotes are jq's.
#
# Checks of the recording NAME.data, whose workloads printed "calls FUNCTION COUNT".

# Their counts, summed by name, as a JSON object.
own_counts() {
	jq -Rn 'reduce (inputs | split(" ") | select(.[0] == "calls")) as [$word, $name, $count]
		({}; .[$name] += ($count | tonumber))' "$SHARE/$1.out"
}

# The same from the trace. branchy has a work() too, which it does not count.
traced_counts() {
	trbe report --json --symfs "$SYMFS" "$SHARE/$1.data" |
		jq 'reduce (.functions[] | select(.name and (.binary | test("^/(opt|share|tmp)/"))) |
			select([.name, .binary] != ["work", "/opt/bin/branchy"])) as $f
			({}; .[$f.name] += $f.entries)'
}

counts_are_right() {
	succeeded "$1"
	own_counts "$1" | holds 'length > 0 and with_entries(.value = $traced[.key]) == .' \
		--argjson traced "$(traced_counts "$1")"
}

# is_right_or CAUSE NAME: no function gets calls that it did not have, and none lacks any unless
# that is reported.
is_right_or() {
	succeeded "$2"
	report "$2.data" '(.gaps | keys) - [$cause] == [] and
		(.gaps != {}) as $reported | $own | length > 0 and
		all(to_entries[]; ($traced[.key] // 0) as $calls |
			$calls == .value or ($reported and $calls < .value))' --arg cause "$1" \
		--argjson own "$(own_counts "$2")" --argjson traced "$(traced_counts "$2")"
}

# In a report, the calls of the two programs that have no build ID.
# shellcheck disable=SC2034 # The tests use it.
TWINS='([.functions[] | select(.name // "" | startswith("twin_")) | {(.name): .entries}] | add)'

# thread_named CAPTURE COMM: its ID.
thread_named() {
	trbe report --json --symfs "$SYMFS" "$SHARE/$1" |
		jq --arg comm "$2" '.threads[] | select(.comm == $comm) | .tid'
}

# equals_log NAME EL: the decode is NAME.log, whose kernel ran at that level, and it has names.
equals_log() {
	counts_are_right "$1"
	trbe decode --json --symfs "$SYMFS" "$SHARE/$1.data" | branchlog equal "$SHARE/$1.log"
	[ "$(branchlog dump "$SHARE/$1.log" | awk -v el="$2" '$3 == el' | wc -l)" -gt 10000 ]
	report "$1.data" '.gaps == {} and
		any(.functions[]; .name == "__arm64_sys_exit_group" and .entries == 1) and
		any(.functions[]; .name and (.binary | test("arm_ete")))'
}

# agrees_with_log NAME: no branch is wrong, and those that are lacking lie in gaps. Another
# CPU may run a word of the kernel just as it is patched, which is a gap, but few do.
agrees_with_log() {
	succeeded "$1"
	trbe decode --json --symfs "$SYMFS" "$SHARE/$1.data" | branchlog flagged "$SHARE/$1.log" |
		holds '.decoded > 100000 and .decoded > 0.99 * .logged'
	report "$1.data" '(.gaps | keys) - ["changed_code"] == []'
}
