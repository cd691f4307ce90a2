#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What perf 6.12 records through our drivers, on its own kernel at EL2.

load helpers
load inputs

setup_file() {
	guest --kernel 6.12 --el2 <<-'END'
		echo 0 >/proc/sys/kernel/randomize_va_space
		perf="perf record -m ,16M --no-bpf-event"

		perf --version >version
		step all $perf -z -e cs_etm//u -o all.data sh -c \
			'changes dlopen && changes signal && changes migrate &&
			exec changes exec branchy -r 50'
		$perf -e cs_etm//u -o - sh -c 'exec changes dlopen >pipe.out' >pipe.data 2>pipe.err
		echo $? >pipe.status
		# perf saves the ring only up to its head, which may be near the start.
		for rounds in 20000 20400 20800; do
			step snapshot taskset 1 $perf -m ,256K -Se -e cs_etm//u -o snapshot.data \
				branchy -r $rounds
			[ "$(stat -c %s snapshot.data)" -lt 64000 ] || break
		done
		step kernel modelctl kernel -- $perf --kcore -e cs_etm//uk -o kernel.data branchy -r 20
		step branches trbe record --branches -- true
		step snapshots test -d /sys/kernel/tracing/events/brbe
	END
}

@test "a compressed recording keeps each library's, program's and handler's counts" {
	grep 'version 6\.12' "$SHARE/version"
	counts_are_right all
	report all.data '.gaps == {}'
}

@test "so does a pipe" {
	counts_are_right pipe
	# shellcheck disable=SC2002 # It must be a pipe.
	cat "$SHARE/pipe.data" | trbe report --json --symfs "$SYMFS" - | holds '.gaps == {}'
}

@test "a snapshot holds the end of the run, in which each function is called as often as its caller says" {
	succeeded snapshot
	report snapshot.data '(.gaps | keys) - ["wrap"] == [] and
		([.functions[] | {(.name // ""): .entries}] | add |
		.step > 100 and .step < 20000 and .exit == 1 and
		(.step - .collatz | fabs) <= 2)'
}

@test "a kernel trace at EL2, by perf record --kcore, equals the model's log" {
	equals_log kernel 2
}

@test "without its kcore, the kernel's code is reported missing, with the remedy" {
	run -0 trbe report --symfs "$SYMFS" "$SHARE/kernel.data/data"
	[[ $output == *"[kernel.kallsyms] (the capture has no kcore"*"perf record --kcore"* ]]
}

@test "this kernel does not drive BRBE: the snapshot module loads, and --branches is refused" {
	succeeded snapshots
	ended_with 1 branches
	grep 'cannot sample branches.*this kernel does not drive it' "$SHARE/branches.err"
}
