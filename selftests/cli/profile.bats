#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# How trbe profile treats a converter, and a fleet's worth of inputs. The real converters run in
# selftests/guest/profile.bats.

# shellcheck disable=SC2016 # The variables in quotes are the stand-in converter's.
bats_require_minimum_version 1.5.0

setup() {
	local build=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}

	PATH=$BATS_TEST_TMPDIR/bin:$build:$build/selftests/cli:$PATH
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	mkdir bin
	recursion 3000 20 >/dev/null
}

# stand_in NAME SCRIPT: a converter, which gets llvm-profgen's arguments.
stand_in() {
	printf '#!/bin/bash\nin=${2#*=} out=${3#*=}\n%s\n' "$2" >"bin/$1"
	chmod +x "bin/$1"
}

convert() {
	trbe profile --symfs . --binary a -o out "$@"
}

@test "the newest converter gets the profile, and its result is the output" {
	stand_in llvm-profgen-39 'tac "$in" >"$out"; echo progress; echo "warning: odd" >&2'
	stand_in llvm-profgen-38 'echo older >"$out"'
	run -0 convert --convert
	[[ $output == *'llvm-profgen-39: warning: odd'*'Optimise with:'*' -fprofile-sample-use=out' ]]
	[[ $output != *progress* ]]
	trbe profile --symfs . --binary a -o - | tac | cmp - out

	convert --convert=llvm-profgen-38 --json | jq -e '.next == null and .option == "-fprofile-sample-use=out"'
	[ "$(<out)" = older ]
}

@test "a converter that is too old for Arm is not to be tried again" {
	stand_in old 'echo "error: aarch64--: unsupported target"; exit 1'
	run -1 convert --convert=old
	[[ $output == *'unsupported target; use a newer release'* ]]
}

@test "a converter that fails leaves the older output, and is quoted" {
	echo older >out
	stand_in fails 'echo half >"$out"; printf "error: no \033[1mluck\nstack\n"; exit 1'
	stand_in dies 'echo half >"$out"; kill -KILL $$'
	stand_in idles true

	run -1 convert --convert=fails
	[[ $output == *'fails failed: error: no \x1b[1mluck;'* ]]
	run -1 convert --convert=dies
	[[ $output == *'dies was killed'* ]]
	run -1 convert --convert=idles
	[[ $output == *'idles wrote nothing'* ]]
	run -2 convert --convert --format gcc
	[ "$(<out)" = older ]
}

@test "a missing converter or line table is found before the command runs" {
	run -1 trbe record --profile out --binary a --convert=absent -- touch ran
	[[ $output == *'absent: the converter was not found'* ]]
	aarch64-linux-gnu-strip -g a
	run -1 trbe record --profile out --binary a -- touch ran
	[[ $output == *'a has no line tables'* ]]
	run -2 trbe record --convert -- touch ran
	[ ! -e ran ]
}

# peak FILE...: merges them into "sum", and prints the KiB of memory that that took.
peak() {
	command time -f %M -o peak trbe profile --format counts -o sum "$@" >said && cat peak
}

@test "merging 10,000 counts files takes the memory of one, and says little" {
	trbe profile --symfs . --format counts -o one
	perl -e 'link "one", $_ for 1 .. 10000'
	one=$(peak --binary a 1)
	all=$(peak --binary a {1..10000})
	echo "$one KiB, $all KiB"
	((all < one + 1024))
	diff <(trbe profile one --binary a -o - | sed '/:/s/$/0000/') <(trbe profile sum --binary a -o -)

	printf '\1' | dd of=a bs=1 seek=4096 conv=notrunc
	run -1 trbe profile --binary a -o out {1..10000}
	[[ ${#lines[@]} -eq 11 && $output == *'10000 inputs in all added nothing'* ]]
}
