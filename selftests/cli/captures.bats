#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Captures that other tools made, with answers that other tools gave. They are not part of the
# project: TRBE_CAPTURES names their folder.

bats_require_minimum_version 1.5.0

setup() {
	PATH=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}:$PATH
	CAPTURES=${TRBE_CAPTURES:-$BATS_TEST_DIRNAME/../../../shared/captures}
	[ -d "$CAPTURES" ] || skip "no reference captures"
	SYMFS=$CAPTURES/perf/sysroot
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
}

# holds CONDITION: of report.json. entries(NAME) is that function's.
holds() {
	# jq 1.6 finds anything true of no input.
	[ -s report.json ] || return
	jq -e "def entries(\$f): [.functions[] | select(.name == \$f) | .entries] | add; $1" \
		report.json >/dev/null || { jq -c 'del(.functions)' report.json && false; }
}

# report ARGUMENT...: leaves report.json, on which both engines and -j agree.
report() {
	trbe report --json -j1 "$@" >report.json
	trbe report --json -j3 "$@" | cmp - report.json
	trbe report --json -j2 --engine opencsd "$@" | cmp - report.json
}

perf_report() {
	report --symfs "$SYMFS" "$CAPTURES/perf/$1.data"
}

unpack() {
	xz -dc "$CAPTURES/perf/$1.data.xz" >"$1.data"
}

# accelerated SHARE ARGUMENT...: the walker takes at least that share of the trace.
accelerated() {
	trbe report --stats --json "${@:2}" >report.json
	holds ".engine.accelerated_bytes >= $1 * .trace_bytes"
	holds '.engine.accelerated_bytes + ([.engine.declined[]] | add) == .trace_bytes'
}

@test "small.data has the totals that OpenCSD gives" {
	perf_report small
	holds '[.instructions, .ranges, .taken_branches, .exceptions] == [576589, 116556, 71206, 48]'
	holds 'entries("fib") == 1973 and entries("cmp") == 6038 and .gaps == {} and .complete'
	holds '([.functions[].instructions] | add) == .instructions'
	holds '.threads == [{pid: 110, tid: 110, comm: "work", instructions: 576589}]'
}

@test "latency tells a function that never ran from one whose code is missing" {
	run -1 trbe latency --symfs "$SYMFS" "$CAPTURES/perf/threads.data" --function absent
	[[ $output == *'has no call of absent'* ]]
	cp -R --no-preserve=mode "$SYMFS" partial
	rm partial/w/work-mt
	run -1 trbe latency --symfs partial "$CAPTURES/perf/threads.data" --function fib
	[[ $output == *'no call of fib was found'*'/w/work-mt'*'--symfs'* ]]
}

@test "truth.data equals its branch log" {
	perf_report truth
	holds '.instructions == 9176021 and .taken_branches == 1104325'
	trbe decode --json --symfs "$SYMFS" "$CAPTURES/perf/truth.data" |
		awk -F'"' '$4 == "branch" { print substr($16, 3), substr($20, 3) }' |
		cmp - <(xz -dc "$CAPTURES/perf/truth.branches.xz")
}

@test "branch broadcast changes no count" {
	perf_report broadcast
	holds '.instructions == 576585 and entries("fib") == 1973 and .complete'
}

@test "threads are told apart by CID and by VMID" {
	local name

	for name in threads threads-vhe; do
		perf_report $name
		holds 'entries("fib") == 3 * 9865 and entries("cmp") == 3 * 30343 and .complete'
		holds '[.threads[] | select(.instructions > 1e6)] | length == 3 and (map(.pid) | unique | length) == 2'
	done
}

@test "two programs at one address each get their own code" {
	perf_report exec
	holds 'entries("fib") == 3946 and entries("cmp") == 12040 and .complete'
	holds 'any(.functions[]; .binary == "/usr/bin/busybox")'
}

@test "compressed and pipe files decode, from a file or a pipe" {
	local name

	for name in zstd pipe; do
		perf_report $name
		holds 'entries("fib") == 1973 and entries("cmp") == 6038 and .complete'
		trbe report --json --symfs "$SYMFS" - < <(cat "$CAPTURES/perf/$name.data") |
			cmp - report.json
	done
}

@test "wraps and full rings are counted, whichever flag marks them" {
	perf_report wraps
	holds '.gaps == {wrap: 94, ring_full: 2} and .aux_wraps == 94 and .aux_truncated == 2'
	unpack wraps-truncated
	report --symfs "$SYMFS" wraps-truncated.data
	holds '.gaps == {wrap: 388, ring_full: 7} and .aux_truncated == 395'
}

# The program's own code lies below 0x402000. The C library takes other paths in the two runs.
@test "no branch of wraps.data is one that the program never took" {
	xz -dc "$CAPTURES/perf/truth.branches.xz" | awk '!seen[$0]++' | sort >edges
	trbe decode --json --symfs "$SYMFS" "$CAPTURES/perf/wraps.data" 2>/dev/null |
		awk -F'"' '$4 == "branch" && $16 ~ /^0x40[01]...$/ && $20 ~ /^0x/ && !seen[$16 $20]++ {
			print substr($16, 3), substr($20, 3) }' | sort >decoded
	[ "$(wc -l <decoded)" -gt 100 ]
	[ -z "$(comm -13 edges decoded)" ]
}

@test "snapshot mode's overwritten history is no loss" {
	local name

	for name in snapshot snapshot-migrated; do
		perf_report $name
		holds '.instructions > 200000 and .overwritten_bytes > 1e7 and (.gaps | del(.wrap)) == {}'
	done
}

@test "branch samples beside the trace do not disturb it" {
	perf_report brbe
	holds 'entries("fib") == 39460 and .complete'
}

@test "brbe.data's samples agree with its trace" {
	trbe correlate --json --symfs "$SYMFS" "$CAPTURES/perf/brbe.data" >report.json
	holds '.samples == 91 and .conflicting == 0 and .matched + .ambiguous >= 0.95 * 91'
	holds '.matched > .ambiguous and ([.branches[].sampled] | add) == 91 * 64'
	# 0x400a84 is fib().
	holds '([.branches[] | select(.to == "0x400a84").taken] | add) == 39460'
}

@test "without branch records, correlate and --bridge say what to record" {
	run -1 trbe correlate --symfs "$SYMFS" "$CAPTURES/perf/small.data"
	[[ $output == *'small.data: there are no branch-stack samples'*'record --branches'* ]]
	run -1 trbe report --bridge --symfs "$SYMFS" "$CAPTURES/perf/wraps.data"
	[[ $output == *'wraps.data: there are no BRBE snapshots'*'record --branches'* ]]
	run -1 trbe decode --bridge "$CAPTURES/opencsd/ete_ip"
	[[ $output == *'there are no BRBE snapshots'* ]]
}

@test "the large captures have the program's own counts" {
	unpack big-loops
	trbe report --json --symfs "$SYMFS" big-loops.data >report.json
	holds '(.instructions / 1e5 | round) == 1804 and .complete'
	holds 'entries("fib") == 789200 and entries("cmp") == 2404480'
	unpack big-code
	trbe report --json --symfs "$SYMFS" big-code.data >report.json
	holds '(.instructions / 1e5 | round) == 2197 and .complete'
}

@test "simpleperf's files name the missing program" {
	local name

	for name in perf_etm perf_with_unformatted_trace; do
		run -1 trbe report "$CAPTURES/simpleperf/$name.data"
		[[ $output == *missing_image*/data/local/tmp/etm_test_loop* ]]
	done
	run -1 trbe report "$CAPTURES/simpleperf/perf_with_missing_aux_data.data"
	[[ $output == *missing_trace* ]]
}

@test "Arm's snapshots count as OpenCSD's lister counts them" {
	local name buffer ranges instructions exceptions note old rows=0

	while IFS=$'\t' read -r name buffer ranges instructions exceptions note; do
		echo "$name $buffer"
		if [ "$ranges" = 0 ]; then
			run -1 trbe report --buffer "$buffer" "$CAPTURES/opencsd/$name"
			continue
		fi
		report --buffer "$buffer" "$CAPTURES/opencsd/$name" 2>warnings
		old=$(sed -n 's/^OpenCSD 1.3.3 gives \([0-9]*\).*/\1/p' <<<"$note")
		if [[ $note == *"at least"* ]]; then
			holds ".ranges >= $ranges and .instructions >= $instructions and .gaps.bad_packet > 0"
		else
			holds "[.ranges, .exceptions] == [$ranges, $exceptions]"
			holds ".instructions == $instructions" ||
				{ holds ".instructions == $old" && grep OpenCSD warnings; }
		fi
		rows=$((rows + 1))
	done < <(tail -n +2 "$CAPTURES/opencsd/expected.tsv")
	[ $rows -gt 20 ]
}

@test "both engines list the same events and calls, with any number of threads" {
	local capture format

	for capture in "$CAPTURES"/perf/{small,broadcast,exec,snapshot,snapshot-migrated}.data \
		"$CAPTURES"/opencsd/*/; do
		[[ $capture != */bugfix-exact-match/ ]] || continue
		for format in ranges branches calls; do
			echo "$capture $format"
			trbe decode --format $format --symfs "$SYMFS" -j3 "$capture" >fast
			trbe decode --format $format --symfs "$SYMFS" -j1 --engine opencsd "$capture" |
				cmp - fast
		done
	done
}

@test "all A64 trace that fits its code is accelerated" {
	local capture

	for capture in "$CAPTURES"/perf/*.data "$CAPTURES"/opencsd/{001-ack_test,bugfix-exact-match} \
		"$CAPTURES"/opencsd/{ete_spec_1,juno-uname-002,maxspec0_commopt1,pauth_lr,src_addr}; do
		echo "$capture"
		accelerated 1 --symfs "$SYMFS" "$capture"
		holds '.gaps.inconsistent == null'
	done
}

@test "--stats says why trace went to OpenCSD" {
	accelerated 0 "$CAPTURES/opencsd/ete_ip"
	holds '.engine == {accelerated_bytes: 0, declined: {aarch32: .trace_bytes}}'
	accelerated 0 --engine opencsd "$CAPTURES/opencsd/src_addr"
	holds '.engine.declined == {requested: .trace_bytes}'
	trbe report --stats "$CAPTURES/opencsd/q_elem" | grep 'OpenCSD: q_element'
}

@test "a Juno's trace, thirty times over, is accelerated and counts thirty times as much" {
	cp -r --no-preserve=mode "$CAPTURES/opencsd/bugfix-exact-match" juno
	for _ in {1..30}; do
		cat "$CAPTURES/opencsd/bugfix-exact-match/cstrace.bin"
	done >juno/cstrace.bin
	accelerated 0.99 juno
	holds '.instructions == 227443830'
	trbe report --folded -j1 juno >one
	trbe report --folded -j2 juno | cmp - one
	[ "$(awk '{ sum += $NF } END { print sum }' one)" = 227443830 ]
}

@test "--last and --time list a part of the whole listing" {
	local decode=(trbe decode --symfs "$SYMFS" "$CAPTURES/perf/threads.data") from until

	"${decode[@]}" >whole
	"${decode[@]}" --last 5000 >part
	[ "$(grep -c ' => ' part)" = 5000 ]
	tail -n "$(wc -l <part)" whole | cmp - part

	from=$(awk 'NR == 600000 { print $3 }' whole)
	until=$(awk 'NR == 700000 { print $3 }' whole)
	"${decode[@]}" --time "$from,$until" >part
	awk -v from="$from" -v until="$until" '$3 >= from && $3 < until' whole | cmp - part
}

@test "a recording that was killed yields what it holds" {
	head -c 50000 "$CAPTURES/perf/small.data" >cut.data
	# The recorder writes the data's size last.
	head -c 8 /dev/zero | dd of=cut.data bs=1 seek=48 conv=notrunc status=none
	report --symfs "$SYMFS" cut.data 2>warnings
	holds '.instructions > 200000 and .instructions < 576589 and .gaps.cut_short == 1'
	grep 'warning: cut.data: the file is cut short' warnings
}

@test "a snapshot's memory dumps make no profile, though they decode" {
	run -1 trbe profile "$CAPTURES/opencsd/bugfix-exact-match" --format counts -o counts
	[[ $output == *'no code in it could be tied to an ELF file'* && ! -e counts ]]
}

# Leaves a snapshot whose second buffer is a copy of the first, from a source named $1.
two_buffers() {
	cp -r --no-preserve=mode "$CAPTURES/opencsd/ete_spec_1" two
	cp two/session1.bin two/session2.bin
	sed s/ETE_0_s1/second/ two/ETE_0_s1.ini >two/second.ini
	sed -i '/^device1/a device2=second.ini' two/snapshot.ini
	sed -i 's/^buffers=.*/&,buffer2/' two/trace.ini
	printf '%s\n' '[buffer2]' name=ETB_2 file=session2.bin format=source_data \
		'[source_buffers]' "$1=ETB_2" '[core_trace_sources]' cpu_0=second >>two/trace.ini
}

@test "a pack of one buffer still reads with no options" {
	two_buffers second
	trbe pack --buffer ETB_1 two -o packed
	report two
	holds '.instructions > 0'
	trbe report --json packed | cmp - report.json
}

@test "timeline --json names its output, unless that is the timeline" {
	trbe timeline --json "$CAPTURES/opencsd/ete_spec_1" -o out >report.json
	holds '.output == "out"'
	trbe timeline --json "$CAPTURES/opencsd/ete_spec_1" -o - | cmp - out
}

@test "a buffer whose source is misspelt is not left out in silence" {
	two_buffers secnod
	report two 2>warnings
	holds '.instructions > 0 and .gaps.unsupported == 1'
	grep "gives 'ETB_2' no source" warnings
}

@test "a buffer that is listed twice is not counted twice" {
	two_buffers second
	sed -i 's/,buffer2/,buffer1/' two/trace.ini
	run -1 trbe report two
	[[ $output == *'lists buffer1 twice'* ]]
}
