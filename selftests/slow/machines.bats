#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Tests that each need a machine of their own.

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
