#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# No thread or CPU slips from trbe record, and the flight recorder keeps what it is for.
# record/slips.sh makes the recordings, those of races SLIPS_RUNS times.

load helpers
load drivers/host
load record/host

RUNS=${SLIPS_RUNS:-1}

setup_file() {
	record_in_guest --append maxcpus=1 < <(echo "RUNS=$RUNS" | cat - "$BATS_TEST_DIRNAME/record/slips.sh")
}

# whole NAME: the recorder and the report agree that nothing was lost, and the calls are all there.
whole() {
	succeeded "$1"
	said "$1" 'no loss was seen while recording|the trace is complete'
	reported "$1" '.gaps == {} and agrees($calls)'
}

@test "a CPU that comes online is traced" {
	exact online
	reported online 'entries("tick") == 7000'
	[ "$(entries_by_perf online tick)" -eq 7000 ]
	whole online-lossless
}

@test "in a trace of whole CPUs it is too, after a gap for its first moments" {
	for name in online-wide online-again; do
		said $name 'lost at .*untraced'
		reported $name '.gaps.untraced > 0 and entries("tick") == 7000'
	done
	[ "$(entries_by_perf online-wide tick)" -eq 7000 ]
}

@test "for a task with the in-tree driver, it is a gap" {
	said in-tree-online 'lost at .*untraced'
	reported in-tree-online '.gaps.untraced > 0 and entries("tick") == 2000'
}

@test "the flight recorder fires in a program that has been deleted" {
	said deleted 'tick was called'
}

@test "a filter on a file that has been replaced since it was loaded is refused" {
	refused replaced 'has been replaced since process'
}

@test "code that is mapped on such a CPU is known on the others" {
	reported online-elsewhere 'entries("tick") == 2000'
}

@test "-p catches threads that last only until they have made the next" {
	for run in $(seq "$RUNS"); do
		whole "relay$run"
		reported "relay$run" 'entries("tick") == 2000'
	done
}

@test "and where it may not hold them still, owns up to what it missed" {
	reported unheld 'entries("tick") == 2000 or .gaps.untraced > 0'
}

@test "--duty misses no thread that is being made" {
	for run in $(seq "$RUNS"); do
		reported "duty$run" '.gaps == {} and entries("tick") > 0 and entries("tick") < $calls.tick'
	done
}

@test "the first window is not spent on the exec" {
	for run in $(seq "$RUNS"); do
		reported "window$run" '.gaps == {} and .instructions > 0 and entries("tick") < 300'
	done
}

@test "an exec by a second thread, or contexts that perf core swaps, are no loss" {
	whole exec
	whole in-tree
}

@test "a child that outlives the command is a gap, under stock perf too" {
	said outlived 'lost at 1 still running child'
	reported outlived '.gaps == {outlived: 1}'
	reported perf-outlived '.gaps == {outlived: 1}'
}

@test "so is a program that the kernel stops tracing" {
	for name in setuid perf-setuid unreadable; do
		reported $name '.gaps == {protected_program: 1} and entries("tick") == 0'
	done
	said setuid 'lost at 1 setuid'
}

@test "a pipe whose recorder was killed is cut short" {
	report killed.data '.gaps.cut_short == 1 and any(.functions[]; .name == "tick" and .entries == 100)'
}

@test "the trigger fires at every attach, though the thread blocks all signals" {
	for run in $(seq $((RUNS + 1))); do
		said "again$run" 'tick was called'
		reported "again$run" '.gaps == {} and .instructions > 0'
	done
	succeeded undisturbed
}

@test "and in a plug-in that was unloaded, and loaded again elsewhere" {
	said reload 'was called'
	reported reload 'entries("last_words") == 7'
}

@test "the flight recorder holds the thread that crashed or called, whatever the others do" {
	for run in $(seq "$RUNS"); do
		ended_with 139 "crash$run"
		said "crash$run" crashed
		reported "crash$run" 'entries("last_words") == 7 and entries("stumble") == 1'
		succeeded "crowd$run"
		reported "crowd$run" 'entries("last_words") == 7'
	done
}
