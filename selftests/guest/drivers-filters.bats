#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# What the drivers follow in a task: its code for address filters, and its signals for the freeze
# term. drivers/filters.sh makes the recordings. Those that could go wrong by a race are made once,
# or in selftests/slow twenty times. The debug kernel is too slow for that, and lockdep needs no repeat.

load ../guest/helpers
load ../guest/drivers/host

ROUNDS=1
[[ $BATS_TEST_FILENAME != */slow/* || $KERNEL == debug ]] || ROUNDS=20

setup_file() {
	with_trbe=yes boot filters
}

# only NAME FUNCTION: the trace has each call of the function, and nothing else.
only() {
	ran "$1"
	reported "$1" ".gaps == {} and agrees(\$calls | {$2}) and [.functions[].name] == [\"$2\"]"
}

# section NAME: the trace has the calls within the section, and none of those outside it.
section() {
	ran "$1"
	reported "$1" '.gaps == {} and agrees($in_section) and ($in_section | add) > 0'
}

# each_round CHECK NAME [ARGUMENT]
each_round() {
	for ((round = 1; round <= ROUNDS; round++)); do
		"$1" "$2$round" "${@:3}"
	done
}

@test "a function is traced in every thread and child of a wrapped program" {
	each_round only wrapped walk
}

@test "so is a section, in each program that a shell runs" {
	each_round section shell
}

@test "a plug-in is traced in threads that are older than its dlopen" {
	each_round only pool library_work
	each_round section pool-section
}

@test "and in threads that are older than the recording" {
	each_round only attached library_work
}

@test "stock perf's filters follow the code too" {
	only stock library_work
}

@test "a library is traced wherever and however often it is loaded" {
	only moves library_work
	section moves-section
}

@test "a filter's addresses end with the program that had them" {
	ran left-behind
	reported left-behind '$calls.step == 5 and ([.functions[].binary] | unique | length) == 1 and
		entries("step") == 0'
}

@test "a filter stays with text that is replaced by a copy" {
	ran copied-text
}

@test "with more copies of a point than can be watched, more is traced" {
	ran more-than-comparators
	ran more-than-mappings
}

windows_of_section() {
	ran "$1"
	reported "$1" '.gaps == {} and entries("elsewhere") == 0 and
		entries("library_work") > 0 and entries("library_work") < $calls.library_work'
}

@test "windows hold nothing from outside the section" {
	each_round windows_of_section duty
}

@test "points that pass while the event is disabled are not missed" {
	ran points-while-disabled
}

@test "new points start the thread afresh" {
	ran replaced-points
}

@test "a file on an overlay may be named by either of its names, one after the other" {
	ran two-names
}

@test "the filters of another recording do not displace a task's own" {
	ran other-filters
}

@test "a deadly signal or the cue freezes a group's trace on every CPU, and no other signal does" {
	ran freeze-at-crash
	ran freeze-at-cue
}
