#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Branch records beside the trace, and the snapshots, against the model's log.
# shellcheck disable=SC2016 # The variables in single quotes are jq's.

load helpers

setup_file() {
	cat "$BATS_TEST_DIRNAME"/brbe/{lib,main}.sh | guest
}

setup() {
	set -o pipefail
	cd "$SHARE" || return
}

on_host() {
	trbe "$1" --symfs "$SYMFS" "${@:2}"
}

# placed NAME FILTER [OPTION]: no sample conflicts or is misplaced, and the filter holds.
placed() {
	succeeded "$1"
	on_host correlate --json --history 50 "$1.data" >"$1.samples"
	run ! grep -m 3 '"placement":"conflicting"' "$1.samples"
	branchlog placed "${@:3}" "$1.log" <"$1.samples" | tee "$1.placed" | holds "$2"
}

# bridged NAME FILTER: the filter holds of the checker's totals, with the model's $wraps.
bridged() {
	succeeded "$1"
	on_host decode --bridge --json "$1.data" | branchlog flagged "$1.log" | tee "$1.bridged" |
		holds "$2" --argjson wraps "$(jq .wraps "$1.json")"
}

# worst FILTER: of the branch that comes first.
worst() {
	on_host correlate --json coin.data | jq -r ".branches[0] | $1"
}

@test "no matched sample is misplaced, across switches, wraps, filters and half records" {
	placed coin '.matched > 0' --indexed
	placed switching '.matched > 100' --indexed
	report switching.data '.aux_records > 50 and (.threads | length) == 3'
	placed wrapping '.matched > 50'
	report wrapping.data '.gaps.wrap > 10'
	placed wide '.matched > 20'
	placed calls '.matched > 50' --indexed
	# With the kernel alone recorded, each entry from user space leaves a half record.
	placed kernel '.crossing > 0'
	jq -s . ./*.placed | holds 'map(.samples) | add >= 1000'
}

@test "a profile made while recording has the mispredicts that the file gives, and needs no file" {
	succeeded live
	succeeded live-file
	succeeded live-alone
	cmp live.bolt file.bolt
	grep -E '^B .* [1-9][0-9]*$' live.bolt
	grep -E '^B .* [1-9][0-9]*$' alone.bolt
}

@test "the planted branch comes first, with its exact count and the model's rate" {
	local line

	succeeded coin
	line=$(grep -n 'planted' "$TOP/selftests/workloads/coin.c")
	branchlog dump coin.log | awk -v from="$(worst .from)" '
		$4 == "conditional" && $5 == from { taken++; missed += $7 ~ /M/ }
		END { print "{\"taken\":" taken ",\"missed\":" missed "}" }' >truth.json
	on_host correlate --json coin.data | holds '.branches[0] |
		.function == "toss" and .line == $line and .taken == $log.taken and .mean_cycles > 1 and
		(.estimated_mispredicts / $log.missed - 1 | fabs) < 0.25' \
		--argjson line "${line%%:*}" --argjson log "$(<truth.json)"
	on_host correlate --top 1 coin.data | grep "conditional .* toss+.*coin.c:${line%%:*} "
}

@test "its mispredicts reach BOLT's profile, the instructions and the page" {
	local address taken missed sampled flagged

	read -r address taken missed sampled flagged < <(worst \
		'[.binary_address, .taken, .estimated_mispredicts, .sampled, .mispredicted] | join(" ")')
	on_host profile coin.data --binary "$SYMFS/opt/bin/coin" --format bolt -o coin.bolt
	grep "^B ${address#0x} [0-9a-f]* $taken $missed$" coin.bolt
	grep -m 1 "; taken, mispredicted in $flagged of $sampled samples [0-9.]* cycles" \
		<(on_host decode --format insns --function toss coin.data | sed 's/\([0-9s]\),/\1/g')
	on_host report --html coin.html coin.data
	grep -A 2 'id=branches' coin.html | tr -d , | grep ">toss+.*>$missed<.*>$taken<.*>$sampled<"
}

@test "gaps within BRBE's depth are bridged with what ran, and counted apart" {
	bridged delay-16 '$wraps > 30 and .bridged >= 0.7 * $wraps and .misbridged == 0'
	on_host report --bridge --json delay-16.data | holds '
		.inferred.gaps == $log.bridged and .inferred.taken_branches == $log.inferred and
		.taken_branches == $log.decoded and .gaps.wrap == .aux_wraps and (.complete | not)' \
		--argjson log "$(<delay-16.bridged)"
}

@test "gaps beyond its depth stay open" {
	succeeded delay-100
	on_host report --bridge --json delay-100.data | holds '.aux_wraps > 30 and .inferred.gaps == 0'
}

@test "stock perf records the snapshots, and reads their format from our capture" {
	bridged stock '$wraps > 30 and .bridged >= 0.7 * $wraps and .misbridged == 0'
	succeeded fields
	grep 'brbe:brbe_wrap: trace_fields: magic,state,offset,count,entries' fields.out
}

@test "without a branch-stack event a snapshot is empty" {
	succeeded unused
	[ "$(<unused.out)" = 'count=0 state=' ]
}

@test "an unprivileged user gets the samples, and is told why not the snapshots" {
	succeeded user
	grep 'no snapshots.*CAP_PERFMON' user.err
	on_host correlate --json user.data | holds '.matched > 0 and .conflicting == 0'
}

# The counters run, and so can overflow, at the first three steps and at the last.
@test "snapshots leave perf's samples whole, with an overflow forced at each step" {
	succeeded forced
	succeeded forced-stacks
	branchlog contiguous forced.log <forced-stacks.out | holds '.samples >= 80 and .isb_records > 0'
	branchlog dump forced.log | awk '$4 == "forced-overflow" { print $5 }' | sort -u | xargs >steps
	[[ $(<steps) =~ ^0x1\ 0x1[0-9a-f]\ 0x2\ 0x3$ ]]
}

@test "the kfunc shows how a function was reached, with no branch of its own" {
	succeeded forced
	grep -x '__arm64_sys_kill: 500 calls.*' forced.out
	grep -E '^invoke_syscall\S* +-> __arm64_sys_kill\+0( |$)' forced.out
	tail -n 1 forced.out | grep -E '^bpf_prog_\S+_on_entry\S+ +-> bpf_brbe_snapshot\+0( |$)'
}
