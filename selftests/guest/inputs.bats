#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# Code that changes under the trace, and each form of capture, recorded through
# our drivers. The answers are the workloads' own counts and the model's log.

load helpers
load inputs

setup_file() {
	guest <<-'END'
		# With no randomisation, every program is at the same address.
		echo 0 >/proc/sys/kernel/randomize_va_space
		perf="perf record -m ,16M --no-bpf-event --proc-map-timeout 600000"

		step all $perf -e cs_etm//u -o all.data sh -c \
			'changes dlopen && changes signal && changes migrate &&
			exec changes exec branchy -r 50'
		step untimed $perf --per-thread -e cs_etm//u -o untimed.data changes dlopen
		step thread $perf --per-thread -z -e cs_etm//u -o thread.data changes migrate
		step system $perf -a -e cs_etm//u -o system.data changes migrate
		step jit $perf -e cs_etm//u -o jit.data sh -c 'jit -c -r && jit'
		step jit-undated $perf -e cs_etm//u -o jit-undated.data jit -r

		step own trbe record -o own.data -- changes dlopen
		step own-jit trbe record -o own-jit.data -- jit -r
		step kernel modelctl kernel -- trbe record --kernel -o kernel.data -- branchy -r 20
		step pack trbe pack own-jit.data -o pack
		step live trbe record --live --kernel --json -- jit -r

		cp /opt/bin/patches /tmp/doomed
		step patched trbe record -o patched.data -- sh -c 'patches rwx && patches wx &&
			patches fork && patches huge && /tmp/doomed unlink && jit -p && jit -r -w'
		step unknown trbe record -o unknown.data -- sh -c \
			'patches open && patches undo && patches poke 1000 && jit -p -w'
		cp /opt/bin/patches /tmp/written
		step written trbe record -o written.data -- /lib/ld-linux-aarch64.so.1 /tmp/written file 1000
		step written-report trbe report --json written.data
		step stock $perf -e cs_etm//u -o stock.data sh -c 'patches rwx && patches wx'
		step stock-reads perf script -i patched.data --no-itrace --show-task-events

		perf probe -q -x /opt/bin/patches probed=before
		echo 1 >/sys/kernel/tracing/events/probe_patches/enable
		step uprobe trbe record -o uprobe.data -- patches none
		step uprobe-report trbe report --json uprobe.data
		echo 0 >/sys/kernel/tracing/events/probe_patches/enable

		cp /opt/bin/twin /tmp/twin
		step twin trbe record -o twin.data -- /tmp/twin
		step twin-pack trbe pack twin.data -o twin-pack
		step twins trbe record -o twins.data -- sh -c \
			'/tmp/twin && cp -p /opt/bin/twin-b /tmp/twin && /tmp/twin'
		step twins-report trbe report --json twins.data
		cp twin.data copy.data
		step copy-report trbe report --json copy.data
		trbe pack twin.data -o late-pack 2>late-pack.err || true

		step poked modelctl poked -- trbe record --kernel -o poked.data -- sh -c \
			'key=/proc/sys/kernel/sched_schedstats
			echo 1 >$key; sleep .001; echo 0 >$key; exec patches bpf'
	END
}

@test "libraries that share an address, an exec, a handler and a migrating thread keep their counts" {
	counts_are_right all
	report all.data '.gaps == {}'
	report all.data '[.functions[] | select(.name == "swap_run") | [.binary, .entries]] | sort ==
		[["/opt/lib/libswap-a.so", 3], ["/opt/lib/libswap-b.so", 3]]'
}

@test "trbe record tells the libraries apart too" {
	counts_are_right own
	report own.data '.gaps == {}'
}

@test "without timestamps, a shared address is right or reported" {
	is_right_or ambiguous_image untimed
}

@test "a thread that changes CPU 100 times is whole in a compressed per-thread recording" {
	counts_are_right thread
	report thread.data '.gaps == {} and .aux_records > 100'
}

@test "and in a system-wide one" {
	counts_are_right system
	report system.data '.gaps == {}'
	trbe decode --json --symfs "$SYMFS" "$SHARE/system.data" |
		holds '[.[] | select(.tid == $tid) | .cpu] |
			[range(1; length) as $i | select(.[$i] != .[$i - 1])] | length >= 100' \
			--slurp --argjson tid "$(thread_named system.data changes)"
}

@test "PLT entries have names" {
	report system.data 'any(.functions[]; .name == "sched_setaffinity@plt" and
		.binary == "/opt/bin/changes" and .entries == 101)'
}

@test "JIT code is followed through moves, and through reuse if its dump is on the counter" {
	counts_are_right jit
	report jit.data '.gaps == {}'
}

@test "perf cannot date a dump that is on CLOCK_MONOTONIC, and reuse is reported" {
	is_right_or ambiguous_image jit-undated
	report jit-undated.data '.gaps.ambiguous_image > 0'
}

@test "trbe record can" {
	counts_are_right own-jit
	report own-jit.data '.gaps == {}'
}

@test "a kernel trace at EL1 equals the model's log" {
	equals_log kernel 1
}

@test "a live recording reads the running kernel and a growing dump" {
	succeeded live
	cat "$SHARE/live.out" "$SHARE/live.err" | grep '^{' | tail -n 1 |
		holds '.gaps == {} and
			any(.functions[]; .name == "__arm64_sys_mprotect" and .entries >= 10) and
			any(.functions[]; .name == "jit_third" and .entries == 201)'
}

@test "what the guest packs decodes on the host with no options" {
	succeeded pack
	[ ! -s "$SHARE/pack.err" ]
	mv "$SHARE/pack" "$BATS_TEST_TMPDIR"
	diff <(trbe report --json "$BATS_TEST_TMPDIR/pack") \
		<(trbe report --json --symfs "$SYMFS" "$SHARE/own-jit.data")
}

@test "a packed kernel trace takes its kcore along" {
	trbe pack --symfs "$SYMFS" "$SHARE/kernel.data" -o "$BATS_TEST_TMPDIR/pack"
	trbe report --json "$BATS_TEST_TMPDIR/pack" | holds '.gaps == {}'
}

@test "patched text, moved text, a deleted program and a JIT's call site keep their counts" {
	counts_are_right patched
	report patched.data '.gaps == {}'
}

@test "the listing has the patched instruction, and the lines of the deleted program" {
	trbe decode --format insns --json --function site --symfs "$SYMFS" "$SHARE/patched.data" |
		jq -r 'select(.function == "site" and .binary == "/opt/bin/patches") | .opcode' |
		uniq -c | head -n 2 | awk '{ print $1 }' | diff - <(printf '1000\n3000\n')
	trbe decode --format insns --json --function before --symfs "$SYMFS" "$SHARE/patched.data" |
		holds 'any(.binary == "/tmp/doomed" and (.file | endswith("patches.c")))' --slurp
}

@test "stock perf reads a capture that holds code" {
	succeeded stock-reads
	# It cannot decode the anonymous code, and says so, but has no other complaint.
	run -1 grep -vE '^(Warning:|CS ETM Trace: | +Enable CONFIG_PROC_KCORE)' "$SHARE/stock-reads.err"
	[ "$(grep -c 'COMM exec: jit' "$SHARE/stock-reads.out")" -eq 2 ]
}

@test "code that was writable while it ran, or that a debugger wrote, is a gap and never the old code" {
	is_right_or changed_code unknown
	report unknown.data '.gaps.changed_code > 0'
}

@test "so is a file that is written while it runs, though its build ID stays" {
	succeeded written
	holds '.gaps.changed_code > 0 and all(.functions[]; .name != "after")' <"$SHARE/written-report.out"
}

@test "so is text that stock perf saw being made executable again" {
	is_right_or changed_code stock
	report stock.data '.gaps.changed_code > 0 and
		([.functions[] | select(.name == "before") | .entries] | add) >= 2000'
}

@test "each hit of a uprobe is a gap, even for a decoder that runs while the probe is there" {
	succeeded uprobe
	holds '.gaps == { changed_code: 4000 }' <"$SHARE/uprobe-report.out"
}

@test "a file without a build ID is known by its contents" {
	succeeded twin-pack
	trbe report --json "$SHARE/twin-pack" | holds "$TWINS"' == { twin_a: 1000 } and .gaps == {}'
	holds "$TWINS"' == { twin_b: 1000 } and (.gaps | keys) == ["mismatched_image"]' \
		<"$SHARE/twins-report.out"
	holds "$TWINS"' == null and (.gaps | keys) == ["mismatched_image"]' <"$SHARE/copy-report.out"
	grep '/tmp/twin has other code than the file that ran' "$SHARE/late-pack.err"
	[ ! -e "$SHARE/late-pack/symfs/tmp/twin" ]
}

@test "a static key that goes on and off, and BPF programs that come and go, agree with the log" {
	agrees_with_log poked
	report poked.data '[.functions[] | select(.binary == "[bpf]") | [.name[26:], .entries]] |
		sort == [["first", 50], ["second", 50]]'
	report poked.data 'any(.functions[]; .name == "__aarch64_insn_write" and .entries > 20)'
}
