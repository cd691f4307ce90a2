#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Arm snapshot folders that are unusual, or hold trace that is not decoded.

bats_require_minimum_version 1.5.0

# Each buffer has a sync, the address 0x1000 and two taken branches. The code is "nop; b 0x2000"
# there, and "nop; nop; b ." at 0x2000: five instructions.
setup() {
	local n nop='\x1f\x20\x03\xd5'

	PATH=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}:$PATH
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	printf %b $nop '\xff\x03\x00\x14' >first.bin
	printf %b $nop $nop '\x00\x00\x00\x14' >second.bin
	printf %b '\0\0\0\0\0\0\0\0\0\0\0\x80\x01\x00\x04\x85\x00\x08\0\0\0\0\0\0\x30\xf7\xf7' >trace.bin
	printf '%s\n' '[trace]' metadata=trace.ini >snapshot.ini
	printf '%s\n' '[trace_buffers]' buffers=b0,b1,b2 >trace.ini
	for n in 0 1 2; do
		printf '%s\n' '[device_list]' "c$n=cpu$n.ini" "s$n=etm$n.ini" >>snapshot.ini
		printf '%s\n' '[device]' "name=cpu$n" class=core type=Cortex-A53 \
			'[dump0]' file=first.bin address=0x1000 \
			'[dump1]' address=0x2000 file=second.bin >cpu$n.ini
		printf '%s\n' '[device]' "name=etm$n" class=trace_source type=ETM4 '[regs]' \
			TRCCONFIGR=1 "TRCTRACEIDR=1$n" TRCIDR0=0x28000ea1 TRCIDR1=0x4100f403 \
			TRCIDR2=0x488 >etm$n.ini
		printf '%s\n' "[b$n]" "name=B$n" file=trace.bin format=source_data \
			'[source_buffers]' "etm$n=B$n" '[core_trace_sources]' "cpu$n=etm$n" >>trace.ini
	done
}

# gives INSTRUCTIONS GAPS [OPTION...]
gives() {
	trbe report --json "${@:3}" . | tee /dev/stderr |
		jq -e ".instructions == $1 and .gaps == $2 and .complete == (.gaps == {})"
}

@test "--buffer adds up, and each name must exist" {
	gives 15 {}
	gives 5 {} --buffer B1
	gives 10 {} --buffer B2 --buffer b0
	run -1 trbe report --buffer B1 --buffer B7 .
	[[ $output == *"no buffer 'B7'; the buffers are: B0,B1,B2" ]]
}

@test "dumps whose sections have the same name are each at their own address" {
	sed -i 's/^\[dump.]/[dump]/' cpu?.ini
	gives 15 {}
}

@test "a key with two values is refused" {
	echo address=0x3000 >>cpu0.ini
	run -1 trbe report .
	[[ $output == *"address in [dump1] is both '0x2000' and '0x3000'"* ]]
	sed -i '$d' cpu0.ini
	printf '%s\n' '[b1]' file=first.bin >>trace.ini
	run -1 trbe report .
	[[ $output == *"file in [b1] is both"* ]]
}

@test "M-profile trace is refused, or beside other trace is a gap" {
	local type

	for type in Cortex-M7 cortex-m33 ARMv7E-M ARMv8.1-M.Main $'unknown\\\n[regs]\\\nxPSR=0'; do
		cp cpu1.ini cpu0.ini
		sed -i "s/cpu1/cpu0/; s/Cortex-A53/$type/" cpu0.ini
		run -1 trbe report --buffer B0 .
		[[ $output == *"cpu0.ini: this is an M-profile core"* ]]
		gives 10 '{unsupported: 1}'
	done
}

@test "instruction trace of an older kind is a gap, and software trace is none" {
	sed -i s/ETM4/PTM1.1/ etm0.ini
	sed -i s/ETM4/STM/ etm1.ini
	gives 5 '{unsupported: 1}'
}
