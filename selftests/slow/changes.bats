#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's, or the guest's.
#
# Code that changes: the races again and again, and each way in which the kernel patches itself.

load ../guest/helpers
load ../guest/inputs

ROUNDS=20

setup_file() {
	guest --kernel "${TRBE_KERNEL:-latest}" <<-'END'
		sysctl -q kernel.perf_event_paranoid=2
		for i in $(seq 20); do
			step rwx$i trbe record -o rwx$i.data -- patches rwx
			step jit$i trbe record -o jit$i.data -- jit -p
			step poke$i trbe record -o poke$i.data -- patches poke 1000
			step user$i run-as user trbe record -o - -- sh -c 'patches rwx >&2'
			mv user$i.out user$i.data
			cp user$i.err user$i.out
			cp /opt/bin/twin /tmp/twin
			trbe record -o twins.data -- sh -c \
				'/tmp/twin && cp /opt/bin/twin-b /tmp/twin' &>/dev/null
			step twins$i trbe report --json twins.data
		done

		step stock-reads perf script -i rwx1.data --itrace=b -F ip,addr,sym,symoff
		step live trbe record --live --json -- sh -c 'patches rwx && jit -p'
		step system trbe record -a -o system.data -- patches rwx
		step python trbe record -m 64M -o python.data -- env PYTHONPERFJITSUPPORT=1 \
			python3 -X perf_jit -S -c 'def leaf(): pass
		for i in range(123): leaf()'
		cp /tmp/jit-*.dump .

		cp /opt/bin/twin /tmp/twin
		sleep .1
		perf record -q -e cs_etm//u -o stock.data /tmp/twin >/dev/null
		cp -p /opt/bin/twin-b /tmp/twin
		cp stock.data copy.data
		step stock-twin trbe report --json copy.data

		kernel() {
			step "$1" modelctl "$1" -- trbe record --kernel -m 32M -o "$1.data" -- sh -ec "$2"
		}
		step early patches bpf-load trbe record --kernel -o early.data -- patches bpf-run
		export T=/sys/kernel/tracing
		kernel module 'insmod /lib/modules/*/kernel/configfs.ko
			mount -t configfs none /sys/kernel/config'
		umount /sys/kernel/config
		kernel modules 'rmmod arm_brbe_snapshot configfs
			insmod /lib/modules/*/updates/arm_brbe_snapshot.ko
			insmod /lib/modules/*/kernel/configfs.ko'
		echo 'p:probe __arm64_sys_getppid' >$T/kprobe_events
		kernel kprobe 'for on in 1 0; do echo $on >$T/events/kprobes/enable; sh -c :; done'
		echo 0 >/sys/devices/system/cpu/cpu1/online
		kernel late-cpu 'echo 1 >/sys/devices/system/cpu/cpu1/online; sleep 2; for on in 1 0; do
			taskset -c 1 sysctl -q kernel.sched_schedstats=$on; sleep .001; done'
		echo '__arm64_sys_get*' >$T/set_ftrace_filter
		kernel ftrace 'for to in function nop; do echo $to >$T/current_tracer; sh -c :; done'
	END
}

@test "text that is patched just before an exit is exact every time" {
	for i in $(seq $ROUNDS); do
		counts_are_right "rwx$i"
		report "rwx$i.data" '.gaps == {}'
	done
}

@test "so is a JIT's call site" {
	for i in $(seq $ROUNDS); do
		counts_are_right "jit$i"
		report "jit$i.data" '.gaps == {}'
	done
}

@test "a debugger's patch is noticed every time, in a process that lives until the next look" {
	for i in $(seq $ROUNDS); do
		is_right_or changed_code "poke$i"
	done
}

@test "without real-time threads, a patch is exact or a gap" {
	for i in $(seq $ROUNDS); do
		is_right_or changed_code "user$i"
	done
}

@test "a program that is overwritten right after its run is never taken for its successor" {
	for i in $(seq $ROUNDS); do
		holds "$TWINS"' == null and .gaps.mismatched_image > 0' <"$SHARE/twins$i.out"
	done
}

@test "nor is one that stock perf recorded, even if the capture is newer than both" {
	holds "$TWINS"' == null and .gaps.mismatched_image > 0' <"$SHARE/stock-twin.out"
}

@test "stock perf decodes a capture that holds code" {
	succeeded stock-reads
	[ "$(grep -c '=> .* site+0x0$' "$SHARE/stock-reads.out")" -eq 4000 ]
}

@test "a live recording follows patches" {
	succeeded live
	cat "$SHARE/live.out" "$SHARE/live.err" | grep '^{' | tail -n 1 |
		holds '.gaps == {} and ([.functions[] | {(.name // ""): .entries}] | add) as $traced |
			($own | with_entries(.value = $traced[.key])) == $own' \
			--argjson own "$(own_counts live)"
}

@test "so does one of whole CPUs" {
	counts_are_right system
}

@test "Python's trampolines, which it logs in a jitdump, leave no gap" {
	succeeded python
	report python.data '.gaps == {} and
		any(.functions[]; (.name // "" | startswith("py::leaf")) and .entries == 123)'
}

@test "a module that is loaded during the recording has its code and its names" {
	agrees_with_log module
	report module.data 'any(.functions[]; .name == "configfs_fill_super" and .entries == 1)'
}

@test "modules that take each other's places agree with the log" {
	agrees_with_log modules
	report modules.data '[.functions[].binary] | index("[configfs]") and index("[arm_brbe_snapshot]")'
}

@test "a BPF program that was there before has its code and its name" {
	succeeded early
	report early.data '.gaps == {} and
		any(.functions[]; (.name // "" | endswith("_early")) and .entries == 50)'
}

@test "a kprobe that comes and goes agrees with the log, but for the copy that the kernel steps" {
	agrees_with_log kprobe
}

@test "so does ftrace" {
	agrees_with_log ftrace
	report ftrace.data 'any(.functions[]; .name == "function_trace_call" and .entries > 0)'
}

@test "a static key that is set from a CPU which came online gives no wrong branch" {
	succeeded late-cpu
	trbe decode --json --symfs "$SYMFS" "$SHARE/late-cpu.data" | branchlog flagged "$SHARE/late-cpu.log" |
		holds '.decoded > 100000'
	report late-cpu.data '.gaps.inconsistent == null and
		any(.functions[]; .name == "__aarch64_insn_write" and .entries > 20)'
}
