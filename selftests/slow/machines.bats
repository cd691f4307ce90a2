#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Tests that each need a machine of their own.

# shellcheck disable=SC2030,SC2031 # "run" sets $output for the function that calls it.
load ../guest/helpers

@test "a kernel warning fails the run, and the console is shown" {
	run -125 "$TOP/emulator/run" --timeout 900 -- sh -c 'echo 512 >/proc/sys/kernel/tainted'
	[[ $output == *"Kernel panic"*"the guest died"* ]]
}

@test "on a CPU without BRBE, --branches is refused, and a snapshot touches no register" {
	cat "$TOP/selftests/guest/brbe/lib.sh" - <<-'END' | guest --cpus 1 --model brbe=0
		step refused trbe record --branches -- touch ran
		step alone snapshots_alone
	END
	ended_with 1 refused
	grep 'cannot sample branches: CPU 0 has no BRBE, or this kernel' "$SHARE/refused.err"
	[ ! -e "$SHARE/ran" ]
	succeeded alone
	[ "$(<"$SHARE/alone.out")" = 'count=0 state=' ]
}

# with_bugs KERNEL: build bugs.ko for that kernel, in $SHARE.
with_bugs() {
	mkdir -p "$SHARE"
	cp "$BATS_TEST_DIRNAME"/bugs/* "$SHARE"
	# shellcheck disable=SC2016 # For the inner shell.
	bash -c '. "$0"; kbuild "$@"' "$TOP/emulator/lib/machine.sh" "$1" "$SHARE"
}

# commit BUG: the debug kernel must fail the run, though the command succeeds.
commit() {
	run -125 guest --kernel debug --without-trbe --driver none --cpus 1 <<<"insmod bugs.ko bug=$1"
	[[ $output == *"the kernel found a bug"* ]]
}

@test "Linux 6.1 boots, and loads a module that was built for it" {
	with_bugs 6.1
	run -0 --separate-stderr guest --kernel 6.1 --without-trbe --driver none --cpus 1 \
		<<<'insmod bugs.ko; uname -r'
	[[ $output == 6.1.* ]]
}

@test "the debug kernel has 64 KiB pages, pseudo-NMIs and lockdep, under ACPI too" {
	with_bugs debug
	run -0 --separate-stderr guest --kernel debug --acpi --without-trbe --driver none <<-'END'
		insmod bugs.ko
		getconf PAGESIZE
		dmesg | grep -o 'Pseudo-NMIs enabled'
		awk '$1 == "debug_locks:" { print $2 }' /proc/lockdep_stats
		ls -d /sys/firmware/acpi
	END
	[ "$output" = $'65536\nPseudo-NMIs enabled\n1\n/sys/firmware/acpi' ]
}

@test "a report from lockdep or KASAN fails the run, and is shown" {
	with_bugs debug
	commit lock-order
	[[ $output == *"possible circular locking dependency"*bugs_init* ]]
	commit rcu
	[[ $output == *"suspicious RCU usage"*bugs_init* ]]
	commit overrun
	[[ $output == *"KASAN: slab-out-of-bounds"* ]]
}
