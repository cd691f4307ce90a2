#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The drivers with the rest of the system: stock perf's decoder, the module loader and the in-tree
# drivers. guest/drivers/others.sh makes the recordings.

load ../guest/helpers
load ../guest/drivers/host

setup_file() {
	boot others
}

@test "stock perf decodes inherited and per-thread events, and an exec" {
	[ "$(<"$SHARE/small-by-perf.out")" -eq 20 ]
	[[ $KERNEL != 6.1 ]] || skip "perf 6.12 cannot decode --per-thread without a record of trace IDs"
	[ "$(<"$SHARE/per-thread-by-perf.out")" -eq 192 ]
	[ "$(<"$SHARE/exec-by-perf.out")" -eq 5 ]
}

@test "the modules stay while in use, and load with a CPU offline" {
	grep -q 'in use' "$SHARE/busy.err"
	ran sleeper
	ran reload
	exact late-cpu
}

@test "the in-tree driver records too, and ours refuses to load beside it" {
	exact in-tree
	ended_with 1 beside-coresight
	grep -q 'arm_trbe: the coresight driver holds the cs_etm PMU' "$SHARE/beside-coresight.dmesg"
	ran after-coresight
}

@test "stock perf decodes the in-tree driver's trace" {
	ran in-tree
	[[ $BATS_TEST_FILENAME != *-6.1.bats ]] ||
		skip "the guest's perf 6.12 needs the trace IDs that Linux 6.1 does not send"
	[ "$(<"$SHARE/in-tree-by-perf.out")" -eq 20 ]
}
