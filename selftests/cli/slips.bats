#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# A slip on the command line, or a lack of memory, costs no file and gives no wrong answer.

# shellcheck disable=SC2086 # A command comes with its options.
bats_require_minimum_version 1.5.0

setup() {
	local build=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}

	PATH=$build:$build/selftests/cli:$PATH
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	read -r FIB CMP < <(recursion 3000 20)
}

# Each ends with the option that names its output.
WRITERS=('report --html' 'timeline -o' 'pack -o'
	'profile --binary a --format '{llvm,autofdo,bolt,gcc,clang,propeller,perf,counts}' -o')

@test "no output replaces a capture, a part of one, or a program" {
	local writer file

	mkdir -p kernel/kcore_dir snapshot
	cp perf.data run2.data
	cp perf.data kernel/data
	cp a vmlinux
	gzip -k run2.data
	ln -s run2.data link
	echo 'ffff800080000000 T _text' >kernel/kcore_dir/kallsyms
	echo '[snapshot]' | tee snapshot/cpu.ini >snapshot/snapshot.ini
	printf '\0\0\0\0\0\0\0\0\0\0\0\200' >snapshot/trace.bin
	find . -type f | sort | xargs cksum >../before

	for writer in "${WRITERS[@]}"; do
		for file in perf.data run2.data{,.gz} link a vmlinux kernel/{data,kcore_dir/kallsyms} \
			snapshot/*; do
			run ! trbe $writer "$file" --symfs .
			[[ $output == "trbe: $file: this "* ]]
		done
	done
	run -1 trbe report --symfs . --html /dev/fd/5 5>>run2.data
	find . -type f | sort | xargs cksum | diff ../before -
}

@test "each output replaces an earlier one of its kind, but only counts replace counts" {
	local writer

	for writer in "${WRITERS[@]}"; do
		[[ $writer != pack* ]] || continue
		trbe $writer out --symfs .
		trbe $writer out --symfs .
	done
	cp out counts
	run -1 trbe report --symfs . --html out
	run -2 trbe profile --symfs . --binary a -o out
	run -2 trbe profile out --format counts -o out
	cmp out counts
}

# entries OPTION...: how many branches of the listing go to the start of fib and of cmp.
entries() {
	trbe decode --json --symfs . "$@" |
		jq -rs '[map(select(.to == "0x1008")), map(select(.to == "0x101c"))] | map(length) | join(" ")'
}

@test "--function adds up, and takes in the compiler's copies of a function" {
	[ "$(entries --function fib --function cmp)" = "$FIB $CMP" ]
	[ "$(entries --function cmp --function main)" != "$FIB $CMP" ]
	[[ $(entries --function cmp) == *" $CMP" ]]
	trbe timeline --symfs . --function fib --function absent -o timeline.json
	[ "$(grep -c '"cat":"call".*"name":"fib"' timeline.json)" -eq "$FIB" ]
}

@test "--time adds up, in any order and with overlaps" {
	local decode=(trbe decode --symfs .) t

	mapfile -t t < <("${decode[@]}" --json | jq .time | uniq | xargs printf '0.%09d\n')
	((${#t[@]} >= 6))
	"${decode[@]}" --time "${t[1]},${t[2]}" >expected
	"${decode[@]}" --time "${t[3]},${t[5]}" >>expected
	"${decode[@]}" --time "${t[4]},${t[5]}" --time "${t[1]},${t[2]}" --time "${t[3]},${t[5]}" |
		cmp - expected

	trbe timeline --symfs . --time "${t[1]},${t[2]}" --time "${t[3]},${t[5]}" -o timeline.json
	[ "$(grep -c '"ph":"B"' timeline.json)" -eq "$(grep -c '"ph":"E"' timeline.json)" ]
}

@test "an option that cannot add up is refused a second value" {
	local twice

	for twice in 'report --symfs a --symfs b' 'report --vmlinux a --vmlinux b' \
		'report --html a --html b' 'report --top 1 --top 2' 'report -j 1 --jobs 2' \
		'decode --format calls --format insns' 'decode --last 1 --last 2' \
		'correlate --history 1 --history 2' 'timeline -o a -o b' 'pack -o a -o b' \
		'profile --binary a --binary b' 'profile --format bolt --format llvm'; do
		run -2 trbe $twice
		[[ $output == *"may be given only once"* ]]
	done
	trbe report --symfs . --symfs .
}

# limited ULIMIT-OPTION KIB COMMAND...
limited() {
	(ulimit "$1" "$2" && exec "${@:3}")
}

# Each run gives the whole result, or says what it lacks and leaves no half of a file.
@test "running out of memory gives a message, at any limit" {
	local command limit=10000 limits=() failures

	[[ $(ldd "$(command -v trbe)") != *libasan* ]] || skip "a sanitizer has replaced malloc"
	recursion 50000 40
	until limited -v $limit trbe --version >/dev/null 2>&1; do
		((limit += 500))
	done
	for ((step = 250; step < 40000; step *= 2)); do
		limits+=($((limit + step)))
	done

	for command in report 'report --engine opencsd' 'report --html out' 'decode --last 1000' \
		'report --folded' 'timeline --time ,0.000003 -o out' \
		'profile --binary a --format perf -o out'; do
		echo older >out
		trbe $command --symfs . -j 4 | cat - out | cksum >whole
		mv out new
		failures=0
		for limit in "${limits[@]}"; do
			echo older >out
			if limited -v "$limit" trbe $command --symfs . -j 4 2>err | cat - out | cksum >sum; then
				cmp sum whole
				continue
			fi
			echo "$command at $limit: $(<err)"
			grep -q '^trbe: out of memory' err
			cmp -s out new || [ "$(<out)" = older ]
			((++failures))
		done
		((failures))
	done
}

@test "so does running out of stack" {
	[[ $(ldd "$(command -v trbe)") != *libasan* ]] || skip "a sanitizer handles faults"
	recursion 100000 4000
	run -1 limited -s 128 sh -c 'exec trbe report --symfs . --folded >/dev/null'
	[[ $output == *"out of memory for the stack"* ]]
}
