#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What trbe record and trbe doctor do without trace hardware.

bats_require_minimum_version 1.5.0

setup() {
	PATH=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}:$PATH
	mkdir "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
}

# misuse PATTERN ARGUMENT...: it is wrong usage, and nothing is run or written.
misuse() {
	run -2 trbe record "${@:2}"
	[[ $output == *$1* ]]
	[ -z "$(ls)" ]
}

@test "wrong usage is told apart, on any machine" {
	misuse 'say what to trace'
	misuse 'either a process' -p 1 -a
	misuse 'list of CPUs' -C 3-1 -- touch ran
	misuse 'power of two' -m 100K -- touch ran
	misuse 'power of two' -m 16 -- touch ran
	misuse 'power of two' -m 2G -- touch ran
	misuse 'such as 64K' -m big -- touch ran
	misuse 'such as 1ms/100ms' --duty 5 -- touch ran
	misuse 'shorter than its period' --duty 2ms/1ms -- touch ran
	misuse 'needs one to start at' --stop f -- touch ran
	misuse 'only once' --start f --start g -- touch ran
	misuse 'not whole CPUs' -a --function f -- touch ran
	misuse 'only once' -o a -o b -- touch ran
	misuse 'needs the watermark' --lossless --no-watermark -- touch ran
	misuse 'needs --live' --json -- touch ran
	misuse 'needs --branches' --branch-period 5000 -- touch ran
	misuse 'cannot share' --live -o - -- touch ran
	misuse 'cannot share' --live -o /dev/stdout -- touch ran
	misuse 'need --profile' --format bolt -- touch ran
	misuse 'takes a file' --profile - -- touch ran
	misuse 'the same file' --profile p -o ./p -- touch ran
	misuse 'name the binary' --profile p -a -- touch ran
}

@test "a command that cannot run gets a shell's status" {
	run -127 trbe record -- no-such-command
	[[ $output == *'no-such-command: command not found'* ]]
	touch text
	run -126 trbe record -- ./text
}

@test "where the doctor finds an obstacle, record names the same one and runs nothing" {
	trbe doctor >/dev/null && skip "this machine can trace"
	run -1 trbe doctor --json
	obstacle=$(jq -er 'select(.can_trace == false) | first(.findings[] |
		select(.verdict == "blocked")) | "\(.text); \(.remedy)"' <<<"$output")
	run -1 trbe record -- touch ran
	[[ $output == *"$obstacle"* ]]
	[ -z "$(ls)" ]
}

@test "the capture cannot take the place of the traced program" {
	cp /bin/true program
	run -2 trbe record -o program -- ./program
	[[ $output == *"name another output"* ]]
	cmp program /bin/true
}

@test "nor that of a file that the command reads" {
	echo precious >text
	run -2 trbe record -o text -- sort ./text
	[[ $output == *"also an input"* ]]
	run -2 trbe record --profile ./text -- sort <text
	[ "$(<text)" = precious ]
}
