#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# The drivers on a machine that is out to get them. drivers/hostile.sh makes the recordings.
#
#	CPU	core		TRBE alignment	ETE
#	0	no errata	64		with stall control and timestamp markers
#	1	Neoverse N2	2048
#	2	Cortex-A710	1		one pair of comparators, no return stack
#	3	A520 r0p1			(its TRBE is unsafe to use)
#	4	no errata			(firmware owns its TRBE)
#
# The even and the odd ones have a TRBE node each, on partitions of one PPI.
#
# All of them lose their trace registers when idle. Every kernel starts at EL2, for KVM's sake,
# but the older ones move down to EL1.

load ../guest/helpers
load ../guest/drivers/host

setup_file() {
	local kvm=()

	[[ $KERNEL != 6.* ]] || kvm=(--append kvm-arm.mode=nvhe)
	boot hostile --cpus 5 --el2 "${kvm[@]}" --model midr=0:0x410fd490:0x410fd470:0x410fd801:0 \
		--model align=6:11:0:6:6 --model ete=marks:full:lean:full:full \
		--model trbe=on:on:on:on:owned --model idle-loss=on --model trbe-ppi=15:15
}

# says CPU FILE TEXT: that file of the CPU's trbe folder held the text.
says() {
	grep -x "/sys/devices/system/cpu/cpu$1/trbe/$2:$3" "$SHARE/cpus.txt"
}

@test "each CPU has its own errata, and only those that cannot trace are refused" {
	says 0 status ok
	says 0 features '.*watermark'
	run -1 says 0 errata '.*'
	says 1 status ok
	says 1 features '.*watermark'
	says 1 errata '2067961 2139208 2253138'
	says 2 status ok
	says 2 errata '2054223 2119858 2224489'
	says 3 status erratum
	says 4 status owned
	grep 'CPU3 cannot trace: erratum 2938996' "$SHARE/boot.dmesg"
	grep 'CPU4 cannot trace: firmware or a hypervisor owns' "$SHARE/boot.dmesg"
}

@test "on cores with errata, only flagged wraps lose trace" {
	for name in errata1 errata2; do
		ran $name
		reported $name '.aux_wraps >= 10 and .aux_wraps == $model.wraps and
			(.gaps | keys) == ["wrap"]'
		against_log flagged $name '.decoded > 0.98 * .logged'
	done
}

@test "stray writes never reach unread trace" {
	ran full-ring1
	ran full-ring2
	ran tail-in-page
}

@test "a snapshot works on a core with stray writes" {
	ran snapshot
	reported snapshot '$model.wraps >= 5 and del(.gaps.wrap).gaps == {}'
	against_log ordered snapshot
}

@test "the watermark loses nothing on cores with errata, in a snapshot either" {
	for name in watermark1 watermark2; do
		exact $name
		reported $name '$model.wraps == 0 and $driver.watermarks >= 2'
	done
	ran late-reader
	ran snapshot-watermark
}

@test "a core with stray writes refuses a ring too small for its guard page" {
	ran small-ring
}

@test "a CPU that cannot trace refuses its own event, and flags a task's" {
	ran refused-cpu3
	ran refused-cpu4
	ran mixed
	reported mixed '.gaps.fault >= 3 and (.gaps | length) == 1 and entries("step") >= 512'
	against_log flagged mixed '.untraced > 0'
}

@test "a section that starts on such a CPU is traced on the next" {
	ran unseen-point
}

@test "each translation fault is flagged, one is logged, and trace goes on" {
	ran faults
	reported faults '$model.faults >= 5 and .gaps == {fault: $model.faults} and
		$driver.faults == $model.faults'
	against_log flagged faults '.decoded > 0.98 * .logged'
	[ "$(grep -c 'trace lost to a buffer fault' "$SHARE/faults.dmesg")" -eq 1 ]
}

@test "after an external abort nothing in the window is trusted" {
	ran aborts
	reported aborts '$model.aborts >= 2 and .aux_truncated == $model.aborts and
		(.gaps | keys) == ["fault"] and
		$model.aborts == '"$(grep -c trbe_fault: "$SHARE/aborts.trace")"
	against_log flagged aborts '.decoded + .lost + .untraced < .logged'
}

@test "spurious interrupts lose nothing, and an ETE overflow is reported" {
	ran noise
	# One that comes as the event stops is withdrawn before it is taken.
	reported noise '$model.spurious >= 20 and $driver.spurious >= $model.spurious / 2 and
		.aux_truncated == 0 and .gaps == {overflow: $model.overflows}'
	against_log flagged noise
}

@test "a watermark interrupt that comes too late is a flagged wrap, and its stray writes harmless" {
	ran late
	reported late '$model.triggers > 0 and .aux_wraps > 0 and .aux_wraps == $model.wraps'
	against_log flagged late '.lost > 0'
}

@test "a CPU's trace survives its powering down" {
	ran idle
	reported idle '$model.cpus[1].power_downs > 0 and agrees($calls) and .aux_truncated == 0'
}

@test "an idle exit resets the TRBE only if it lost power" {
	ran deep-idle
	holds '.cpus[1] | .power_downs > 0 and .trbe_writes > 0' <"$SHARE/deep-idle.json"
	ran shallow-idle
	holds '. > 0' <"$SHARE/shallow-idle.out"
	# The CPU may have been powered down when the recording began.
	holds '.cpus[1].trbe_writes <= 2' <"$SHARE/shallow-idle.json"
}

@test "CONTEXTIDR_EL1 is traced only if it holds the thread" {
	exact context
	if grep -q config:14 "$SHARE/contextid.format"; then
		packets context CID= '. > 0'
	else
		packets context CID= '. == 0'
	fi
}

@test "a KVM guest is not traced, and its host is" {
	ran kvm
	# The guest runs in the first 64 KiB, where the host has no code.
	branchlog dump "$SHARE/kvm.log" | awk '$7 ~ /^T/ { traced++; guest += length($5) <= 6 }
		END { exit guest || !traced }'
	reported kvm 'entries("ioctl") + entries("__ioctl") + entries("__GI___ioctl") >= 25'
}
