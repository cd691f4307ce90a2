#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016,SC2154 # The variables in quotes are jq's; packets() sets $packets.
#
# The drivers under stock perf, on a machine that behaves. drivers/main.sh makes the recordings.

load ../guest/helpers
load ../guest/drivers/host

# Linux 6.1 and 6.12 treat a request to disable an event differently on CPU 0.
EACH_CPU=1
[[ $KERNEL != 6.* ]] || EACH_CPU='0 1'

# on_each_cpu CHECK NAME [ARGUMENT]
on_each_cpu() {
	for cpu in $EACH_CPU; do
		"$1" "$2$cpu" "${@:3}"
	done
}

setup_file() {
	if [[ $KERNEL == latest ]]; then
		boot main --append maxcpus=1
	else
		boot main --append maxcpus=1 --el2
	fi
}

@test "a run without loss equals the branch log over a million branches" {
	on_each_cpu exact exact '.decoded >= 1000000'
}

@test "every wrap is flagged, and trace goes on to the program's end" {
	for cpu in $EACH_CPU; do
		name=wraps$cpu
		ran "$name"
		reported "$name" '.aux_wraps >= 100 and .aux_wraps == $driver.wraps and
			.aux_truncated == .aux_wraps and (.gaps | keys) == ["wrap"] and
			entries("exit") + entries("_exit") > 0'
		on_model || continue
		reported "$name" '.aux_wraps == $model.wraps and $model.untraced_instructions == 0'
		against_log flagged "$name" '.lost >= 100 and .decoded > 0.98 * .logged'
	done
}

@test "a wrap found when the event stops is flagged too, and each has its tracepoint" {
	needs_model
	ran pending
	reported pending '.aux_wraps == $model.wraps'
	against_log flagged pending
	grep -q 'trbe_wrap: .* interrupt=0' "$SHARE/pending.trace"

	for name in start stop wrap; do
		reported pending "\$driver.${name}s == $(grep -c "trbe_$name:" "$SHARE/pending.trace")"
	done
	# The offset of a wrap is the end of the record that follows.
	awk -F '[ =]' '/trbe_wrap:/ { end = $(NF - 2) }
		/trbe_stop:/ && end { if ($(NF - 4) + $(NF - 2) != end || $NF != "0x1") exit 1; end = 0 }
		' "$SHARE/pending.trace"
}

@test "a wrap does not disable the event" {
	on_each_cpu ran outlive-wraps
}

@test "with keep_enabled=N it does, until the reader enables it" {
	ran disabled-by-wrap
}

@test "a full ring keeps its unread trace, is flagged once, and resumes by itself" {
	on_each_cpu ran full-ring
}

@test "so does a ring of two pages" {
	on_each_cpu ran two-pages
}

@test "what runs while perf is stopped is reported lost, and trace resumes" {
	ran stalled
	# One record for each task that met the full ring: the shell, and two threads.
	reported stalled '.gaps.ring_full >= 1 and $driver.ring_full <= 3 and
		any(.threads[]; .comm == "aux-check" and .instructions > 0)'
	against_log flagged stalled
}

@test "a reader may spoil its tail or unmap its ring" {
	on_each_cpu ran bad-reader
	on_each_cpu ran new-ring
}

@test "the watermark closes records without loss" {
	for cpu in $EACH_CPU; do
		name=watermark$cpu
		exact "$name"
		reported "$name" '.aux_truncated == 0 and $driver.watermarks >= 5'
	done
}

@test "with the watermark, a late reader means a full ring and never a wrap" {
	ran late-reader
}

@test "the watermark keeps wraps out of a snapshot" {
	ran snapshot-watermark
}

@test "a task's event on a CPU that has yet to come online traces there" {
	ran offline-cpu
}

@test "inherited events follow threads and children across CPUs" {
	exact inherit
	reported inherit '(.threads | length) == 4 and ([.threads[].pid] | unique | length) == 2'
}

@test "a per-thread event follows its thread across CPUs" {
	exact per-thread
}

@test "one CPU can be traced, or all" {
	ran one-cpu
	reported one-cpu 'agrees($calls) and .aux_truncated == 0'
	ran all-cpus
	reported all-cpus 'agrees($calls) and .aux_truncated == 0 and
		any(.threads[]; .comm | startswith("perf"))'
	reported all-cpus '[.threads[] | select(.comm == "branchy" and .instructions > 10000)] |
		length >= 2'
	on_model || return 0
	reported one-cpu '$model.cpus[0].bytes == 0'
}

@test ":u traces no kernel address, and :k no user code" {
	ran kernel
	packets kernel 'Addr=0xFFFF' '. > 1000'
	packets kernel 'EL0' '. == 0'
	packets inherit 'Addr=0xFFFF|EL[12]' '. == 0'
}

@test "timestamps and context IDs appear only when asked for" {
	packets inherit I_TIMESTAMP '. > 0'
	packets inherit 'CID=|VMID=' '. > 0'
	packets per-thread 'I_TIMESTAMP|CID=|VMID=|I_CCNT' '. == 0'
}

@test "the timestamp term sets a rate, and even the flush's timestamp is of the kernel's counter" {
	exact stamped
	exact stamped-even
	needs_model
	# A cycle is an instruction. The counter runs out every 257 or 2049, and the next branch tells.
	reported stamped '$model | .instructions / .timestamps | . > 200 and . < 300'
	reported stamped-even '$model | .instructions / .timestamps | . > 1100 and . < 2100'
	reported inherit '$model | .timestamps > 0 and .foreign_timestamps == 0'
}

@test "branch broadcast gives an address for every taken branch" {
	exact broadcast
	packets broadcast I_ADDR '. > 0'
	reported broadcast ".taken_branches <= $packets"
	packets per-thread I_ADDR '. > 0'
	reported per-thread ".taken_branches > 2 * $packets"
}

@test "cycle counts appear, and the return stack saves addresses" {
	exact cycles
	packets cycles I_CCNT '. > 1000'
	on_model || return 0
	packets per-thread I_ADDR '. > 0'
	packets cycles I_ADDR ". > 0 and . < $packets / 2"
}

@test "range filters trace their functions and nothing else" {
	ran range
	reported range '.gaps == {} and agrees($calls | {walk, op_xor}) and
		([.functions[].name] | sort) == ["op_xor", "walk"]'
}

@test "a range filter traces nothing until its file is mapped" {
	ran unmapped
	reported unmapped 'agrees($calls | {walk}) and [.functions[].name] == ["walk"]'
}

@test "each thread keeps its start/stop state across switches and CPUs" {
	ran section
	reported section '.gaps == {} and agrees($in_section)'
}

@test "a stop point that passes while the ring is full is not missed" {
	on_each_cpu ran stop-point-in-gap
}

@test "a snapshot holds the newest trace" {
	ran snapshot
	reported snapshot '$driver.wraps >= 5 and $driver.ring_full == 0 and entries("_exit") == 1'
	against_log ordered snapshot
}

@test "other events pause and resume a thread on any CPU, which is no loss" {
	ran paused
	reported paused '.gaps == {} and entries("step") == 320 and entries("sched_getcpu") == 0'
	against_log equal paused
}

@test "a pause may even come from inside the driver's interrupt handler" {
	ran pause-and-resume
}

@test "throttling the group loses no trace" {
	exact throttled
	grep -q ' THROTTLE events' "$SHARE/throttled-stats.out"
}

@test "trace goes on across exec, and the two programs cannot be mistaken" {
	exact exec
}

@test "when a process loses code, its other threads' records end before it maps more" {
	ran lost-code
}

@test "a PID namespace learns no outside IDs" {
	by=all exact namespace
	packets namespace 'CID=|VMID=' '. == 0'
}

@test "bad requests are refused" {
	ran bad-requests
}

@test "a CPU's event ends with a flag at hotplug, and a task's goes on" {
	ran hotplug
}

@test "a user is refused the kernel, other users and whole CPUs" {
	ran permissions
}

@test "a user's trace holds that user's code alone" {
	exact unprivileged
	reported unprivileged '(.threads | length) == 1'
	packets unprivileged 'Addr=0xFFFF|EL[12]' '. == 0'
}

@test "a user's trace ends at a setuid program" {
	ran setuid
	reported setuid '.gaps == {protected_program: 1} and entries("execve") == 1 and
		$calls.step == 100 and entries("step") == 0'
	against_log flagged setuid '.decoded > 0 and .decoded == .logged'
}
