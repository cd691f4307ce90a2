#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The exit statuses and messages that every subcommand shares.

bats_require_minimum_version 1.5.0

setup() {
	PATH=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

# refused FILE PATTERN: both commands fail, name the file and the cause, and print no result.
refused() {
	local command status

	for command in report decode; do
		status=0
		trbe $command "$1" >out 2>err || status=$?
		[ $status = 1 ]
		grep "^trbe: $1: .*$2.*; " err
		[ ! -s out ]
	done
}

@test "every subcommand's help has an example" {
	local commands command

	commands=$(trbe --help | sed -n 's/^  \([a-z]*\) .*/\1/p')
	[ "$(wc -w <<<"$commands")" = "$(grep -c ^COMMAND "$BATS_TEST_DIRNAME/../../userspace/cli/commands.h")" ]
	for command in $commands; do
		trbe "$command" --help | sed -n '/^Example/,$p' | grep "trbe $command"
	done
}

@test "wrong usage has status 2 and names the word" {
	run -2 trbe
	run -2 trbe frobnicate
	[[ $output == *"'frobnicate' is not a command"* ]]
	run -2 trbe report --frobnicate
	[[ $output == *"--frobnicate is not an option"* ]]
	run -2 trbe report --symfs
	[[ $output == *"--symfs needs a value"* ]]
	run -2 trbe report -j 0
	run -2 trbe report --engine fast
	run -2 trbe report one two
	run -2 trbe decode --format poems
	[[ $output == *branches*poems* ]]
}

@test "the input defaults to perf.data" {
	run -1 trbe report
	[[ $output == "trbe: perf.data: No such file"* ]]
}

@test "what is not a capture is refused" {
	refused absent.data "No such file"
	: >empty.data
	refused empty.data "empty"
	echo "Some text that is long enough to be a header." >text.data
	refused text.data "not a little-endian perf.data"
	echo 'TRBECNTS and then enough to be a header' >run.counts
	run -1 trbe history run.counts
	[[ $output == *'run.counts: a counts file'*'give the capture' ]]
	printf 'PERFILE2\150\0\0\0\0\0\0\0\1' >header.data
	refused header.data "cut short"
	printf 'PERFILE2\020\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0' >record.data
	refused record.data "offset 16 is damaged"
	mkdir folder
	refused folder "neither snapshot.ini nor"
}

@test "a capture without trace says how to record one" {
	printf 'PERFILE2\020\0\0\0\0\0\0\0' >plain.data
	run -1 trbe report plain.data
	[[ $output == *"no instruction trace"*"cs_etm"* ]]
}

@test "a name with controls stays text" {
	run -1 trbe report $'a\e[2Jb'
	[[ $output == 'trbe: a\x1b[2Jb: '* ]]
}

@test "a full disk on standard output is a failure" {
	run -1 bash -c 'trbe --help >/dev/full'
	[[ $output == *"No space left"* ]]
}

@test "a dash is standard input, and never a folder" {
	run -2 trbe pack -o -
	mkdir ./-
	run -1 trbe report - </dev/null
	[[ $output == "trbe: standard input: the file is empty"* ]]
	run -1 trbe profile - --format counts -o counts </dev/null
	[[ $output == "trbe: standard input: the file is empty"* ]]
}

@test "every subcommand that reads a capture takes the shared options" {
	local command

	for command in report decode correlate 'profile --format counts -o out' \
		'timeline -o out' 'pack -o out'; do
		# shellcheck disable=SC2086 # The command has its own options.
		run -1 trbe $command --symfs . --buffer b --engine opencsd -j 2 --json absent.data
		[[ $output == "trbe: absent.data: No such file"* ]]
	done
}

@test "a FIFO in a capture's folder is refused at once, for what it is" {
	mkdir folder
	mkfifo folder/data
	refused folder "not a regular file"
	mkfifo folder/snapshot.ini
	run -1 trbe report folder
	[[ $output == *"snapshot.ini: not a regular file"* ]]
}

@test "selftest refuses a bundle's place before it tests anything" {
	local place

	run -2 trbe selftest now
	run -2 trbe selftest -o -
	run -2 trbe selftest -o ''
	run -2 trbe selftest -o one -o two
	mkdir full empty
	echo mine | tee file >full/file
	ln -s empty link
	ln -s absent dangling
	for place in file full full/ link link/ dangling; do
		run -1 trbe selftest -o $place
		[[ $output == "trbe: $place: this exists, and is left as it is; "* ]]
	done
	for place in absent/bundle file/bundle; do
		run -1 trbe selftest -o $place
		[[ $output == "trbe: $place: cannot write the bundle: "* ]]
	done
	[ "$(cat file full/*)" = $'mine\nmine' ]
}

@test "where nothing can trace, selftest gives the doctor's diagnosis, also in a bundle" {
	run trbe doctor
	[ "$status" = 1 ] || skip "this machine can trace"
	run -1 diff <(trbe doctor) <(trbe selftest -o bundle)
	[ "${lines[*]:1}" = "> The bundle is in bundle." ]
	jq -e --argjson doctor "$(trbe doctor --json)" --arg kernel "$(uname -r)" \
		'{can_trace, findings} == $doctor and .passed == false and .kernel == $kernel' \
		bundle/selftest.json
	mkdir empty
	run -1 trbe selftest --json -o empty/
	[ "$(jq -S . <<<"$output")" = "$(jq -S . empty/selftest.json)" ]
}

@test "a bundle that does not fit leaves nothing" {
	mkdir disk
	run -1 bash -c 'ulimit -f 0; trbe selftest -o disk/bundle'
	[[ $output == *"disk/bundle: cannot write the bundle: File too large"* ]]
	[ -z "$(ls -A disk)" ]
}
