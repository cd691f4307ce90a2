#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The revisions on both sides of each erratum that rules a TRBE out. The ranges are those of
# lib/cpus/aarch64/cortex_{a510,a520,x4}.S in Trusted Firmware-A, and for 1902691 Linux's.

load ../guest/helpers

# Each CPU's MIDR, who has its buffer, and its status and errata.
CORES=(
	'0x410fd802 on ok'
	'0x410fd801 owned erratum 2938996'
	'0x410fd460 on erratum 1902691'
	'0x410fd461 on erratum 1902691 2971420'
	'0x411fd463 on erratum 2971420'
	'0x411fd464 on ok'
	'0x410fd821 on erratum 2726228'
	'0x410fd822 owned owned'
)

column() {
	printf '%s\n' "${CORES[@]}" | cut -d ' ' -f "$1"
}

@test "just the affected revisions are refused, for the erratum even if firmware has the buffer" {
	guest --without-trbe --cpus ${#CORES[@]} --model "midr=$(column 1 | paste -sd :)" \
		--model "trbe=$(column 2 | paste -sd :)" <<-'END'
			for cpu in /sys/devices/system/cpu/cpu?/trbe; do
				echo $(cat $cpu/status $cpu/errata)
			done >found
		END
	column 3- | diff - "$SHARE/found"
}
