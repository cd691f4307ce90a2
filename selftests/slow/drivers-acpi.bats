#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# The drivers under ACPI with mixed cores, for which no kernel makes a TRBE device. The two CPUs
# differ in their MIDR, their ETE and their TRBE's interrupt. guest/drivers/acpi.sh makes the
# recordings.

load ../guest/helpers
load ../guest/drivers/host

setup_file() {
	with_trbe=yes boot acpi --acpi --el2 --model midr=0x410fd490:0x410fd802 \
		--model ete=full:lean --model trbe-ppi=15:6
}

@test "each CPU's interrupt is found without a device, and its wraps are flagged" {
	[ -s "$SHARE/devices.txt" ]
	run -1 grep trbe "$SHARE/devices.txt"
	[ "$(<"$SHARE/status.txt")" = $'ok\nok' ]
	[ "$(wc -l <"$SHARE/interrupts.txt")" -eq 2 ]
	for name in wraps0 wraps1; do
		ran $name
		reported $name '.aux_wraps >= 10 and .aux_wraps == $model.wraps'
		against_log flagged $name '.decoded > 0.98 * .logged'
	done
}

@test "after a reload, a trace of whole CPUs tells threads apart" {
	ran reload
	ran all-cpus
	reported all-cpus 'agrees($calls) and .aux_truncated == 0 and
		([.threads[] | select(.comm == "branchy" and .instructions > 10000)] |
			length >= 4 and (map(.pid) | unique | length) == 2)'
}

@test "trbe record --live gives the workload's own call counts" {
	ran live
	holds 'include "report"; .gaps == {} and agrees($calls)' -L "$TOP/selftests/guest/drivers" \
		--argjson calls "$(own_counts live-calls 3)" <"$SHARE/live.out"
}
