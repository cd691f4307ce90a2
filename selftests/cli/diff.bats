#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Comparisons that must not pass for having looked at too little, and counts files as inputs.

bats_require_minimum_version 1.5.0

setup() {
	PATH=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}:$PATH
	PERF=${TRBE_CAPTURES:-$BATS_TEST_DIRNAME/../../../shared/captures}/perf
	[ -d "$PERF" ] || skip "no reference captures"
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
}

# on SUBCOMMAND [ARGUMENT...]
on() {
	trbe "$1" --symfs "$PERF/sysroot" "${@:2}"
}

@test "--first compares every thread, and not only the first" {
	on annotate "$PERF/threads.data" --function fib --json >fib.json
	on diff --first "$PERF"/threads{,-vhe}.data --function fib --json | jq -e --slurpfile fib fib.json '.same and
		.branches == ([$fib[0].instructions[] | select(.text | test("^(b\\.|[ct]bn?z)")).count] | add)'
}

@test "--first passes over which thread was the first to call a library's function" {
	on diff --first "$PERF"/threads{,-vhe}.data --json | jq -e '.same and .branches > 100000'
}

@test "--first does not take the launcher for a program that was not found" {
	cp -r "$PERF/sysroot" sysroot
	rm sysroot/w/work*
	run -1 trbe diff --first --symfs sysroot "$PERF"/exec.data{,}
	[[ $output == *'has a gap (missing_image)'* ]]
	trbe diff --first --symfs sysroot --binary sysroot/usr/bin/busybox "$PERF"/exec.data{,}
}

@test "--first takes a program for one though its name has .so in it" {
	perl -0777 -pe 's|/w/work\0|/w/.sol\0|g' "$PERF/small.data" >renamed.data
	mkdir flat
	cp "$PERF/sysroot/w/work" "$PERF/sysroot/[vdso]" flat
	trbe diff --first --symfs flat renamed.data{,} --json | jq -e '.same and .branches > 80000'
}

@test "a snapshot that lost its start passes no gate, and has no first difference" {
	on report "$PERF/snapshot-migrated.data" --json | jq -e .complete
	run -1 on diff --fail-above 1 "$PERF"/{small,snapshot-migrated}.data
	[[ $output == *'overwrote could change the verdict'* ]]
	run -1 on diff --first "$PERF"/{small,snapshot-migrated}.data
	[[ $output == *'overwrote the start of the run'* ]]
}

@test "a counts file is annotated without a warning" {
	on profile "$PERF/small.data" --format counts -o counts
	on annotate counts --function fib --source "$PERF" 2>said | grep '1,973 entries'
	[ ! -s said ]
}

@test "--vmlinux names the kernel's functions in a counts file" {
	on profile "$PERF/small.data" --format counts -o counts
	perl -0777 -MDigest::SHA=sha256 -ne 'substr($_, -32) = ""; s|\x07/w/work|\x11[kernel.kallsyms]| or die;
		print $_, sha256($_)' counts >kernel.counts
	perl -0777 -pe 's/do_hash\0/_stext\0\0/g' "$PERF/sysroot/w/work" >linux
	trbe annotate kernel.counts --vmlinux linux --function fib | grep '1,973 entries'
}
