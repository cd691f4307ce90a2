#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# trbe record, the section API and trbe doctor. record/main.sh makes the recordings.

load helpers
load drivers/host
load record/host

setup_file() {
	record_in_guest <"$BATS_TEST_DIRNAME/record/main.sh"
}

# only NAME FUNCTION...: these have the workload's own counts, and nothing else was traced.
only() {
	succeeded "$1"
	reported "$1" "($(printf '"%s",' "${@:2}" | sed 's/.*/[&]/; s/,]/]/') | sort) as \$names |"'
		.gaps == {} and ([.functions[].name] | sort) == $names and
		agrees($calls | with_entries(select(.key | IN($names[]))))'
}

# The trace ends with the last stage before landmark(), and does not reach back to the first.
ends_before_landmark() {
	reported "$1" '.gaps == {} and entries("last_words") == 7 and entries("churn") > 1000 and
		entries("early") + entries("landmark") + entries("afterwards") == 0'
}

@test "a command with threads and a child, moving between CPUs, is traced exactly" {
	exact plain
	said plain 'trace in plain.data; no loss was seen while recording'
}

@test "stock perf finds the same calls" {
	[ "$(entries_by_perf plain step)" -eq 800 ]
	run ! grep -i 'warn\|error\|fail' "$BATS_TEST_TMPDIR/perf.err"
}

@test "cycle counts, the return stack and branch broadcast" {
	exact options
	exact broadcast
	packets options I_CCNT '. > 0'
	packets options I_ADDR '. > 0'
	# shellcheck disable=SC2154 # packets sets it.
	packets broadcast I_ADDR ". > $packets"
}

@test "the vDSO is in the file, and in perf's cache" {
	cp -al "$SYMFS" "$BATS_TEST_TMPDIR/symfs"
	rm "$BATS_TEST_TMPDIR/symfs/[vdso]"
	SYMFS=$BATS_TEST_TMPDIR/symfs reported vdso \
		'.gaps == {} and any(.functions[]; .binary == "[vdso]")'
	succeeded vdso-cache
}

@test "the last line counts the wraps that the model counted" {
	reported wraps '$model.wraps > 1 and .aux_wraps == $model.wraps'
	said wraps "lost at $(jq .wraps "$SHARE/wraps.json") wraps"
	against_log flagged wraps
}

@test "by default there is none" {
	reported watermark '$model.triggers > 10 and $model.wraps == 0 and .gaps.wrap == null'
	against_log flagged watermark
}

@test "--live and the file of the same run agree" {
	succeeded live
	report live.data '.instructions > 100000 and . == $live[0]' --slurpfile live "$SHARE/live.out"
}

@test "--live alone writes no file" {
	succeeded live-only
	said live-only ' 100 .*collatz'
	run ! said live-only 'perf\.data'
}

@test "the pipe form decodes" {
	succeeded pipe
	report pipe.data '.gaps == {} and any(.functions[]; .name == "step" and .entries == 100)'
}

@test "stock perf decodes standard output that was sent to a file" {
	succeeded redirected
	[ "$(entries_by_perf redirected step)" -eq 100 ]
}

@test "-p traces a thread that was already running" {
	succeeded attached
	reported attached '.gaps == {} and agrees($calls)'
}

@test "-C and -a trace whole CPUs" {
	succeeded cpu
	reported cpu '.gaps == {} and agrees($calls)'
	succeeded system
	reported system '.gaps == {} and agrees($calls) and any(.threads[]; .comm == "trbe")'
}

@test "inside a PID namespace, -a warns that its trace will not decode" {
	succeeded contained
	said contained 'warning: inside a PID namespace'
	run ! said system 'PID namespace'
}

@test "--kernel keeps the kernel's text, for trbe and for stock perf" {
	refused kernel-hidden kptr_restrict
	exact kernel
	reported kernel 'entries("__arm64_sys_exit_group") == 1'
	[ "$(entries_by_perf kernel __arm64_sys_exit_group)" -eq 1 ]
}

@test "the command's exit status is passed on" {
	ended_with 42 status
}

@test "a crash leaves all the trace" {
	ended_with 139 crash
	reported crash '.gaps == {} and entries("churn") == 10000 and entries("last_words") == 7'
}

@test "an interrupt ends the command, and leaves all the trace" {
	ended_with 130 interrupted || ended_with 143 interrupted
	reported interrupted '.gaps == {} and agrees($calls)'
}

@test "a killed recorder leaves what it had written" {
	reported killed '.gaps.cut_short > 0 and .instructions > 0'
}

@test "a full disk leaves a file that both tools read, and that owns up to its gap" {
	ended_with 1 full
	said full 'No space left'
	said full 'calls step 3000'
	reported full '.gaps.lost_records > 0 and entries("step") > 500'
	[ "$(entries_by_perf full step)" -gt 500 ]
	against_log ordered full
}

@test "a recording that cannot start runs nothing, and keeps the earlier file" {
	ended_with 1 kept
	said kept 'no function no_such_function'
	[ "$(<"$SHARE/kept.data")" = precious ]
	[ ! -e "$SHARE/ran" ]
}

@test "with the reader stopped, unread trace survives, the loss is reported, and trace resumes" {
	for name in stalled stalled-lossless in-tree-stalled; do
		succeeded $name
		said $name 'lost at .*full ring'
		reported $name '.gaps.ring_full > 0 and entries("afterwards") > 0'
		against_log ordered $name
	done
	reported stalled-lossless 'entries("last_words") == 7 and entries("churn") > 10000'
	against_log flagged stalled-lossless
	said stalled-lossless 'not complete'
}

@test "an event that perf core disabled is revived" {
	succeeded revived
	reported revived '.aux_truncated > 0 and entries("afterwards") > 0'
	against_log ordered revived
}

@test "--function traces only those functions" {
	only function walk op_add
	only library-function library_work
	only plugin-function plugin_work
	only attached-function library_work
	only in-tree-function walk
	refused too-many 'address comparators'
}

@test "so does stock perf's --filter" {
	only perf-filter walk
}

@test "--start and --stop trace what lies between, in each thread" {
	succeeded between
	reported between '.gaps == {} and agrees($in_section) and entries("main") == 0'
	succeeded library-between
	reported library-between '.gaps == {} and agrees($in_section)'
}

@test "a program traces a section of itself" {
	for name in section in-tree-section; do
		succeeded $name
		counted=$(awk '/program counted/ { print $NF }' "$SHARE/$name.out")
		said $name " $counted  compare\$"
		said $name 'gaps in the trace: 0'
		reported $name "entries(\"compare\") == $counted and entries(\"qsort\") == 1 and
			entries(\"trbe_section_begin\") + entries(\"trbe_section_finish\") == 0"
	done
}

@test "--snapshot-at keeps a whole ring from just before the call" {
	for name in flight flight-attached user-flight; do
		succeeded $name
		said $name 'landmark was called'
		said $name 'calls afterwards 10000'
		ends_before_landmark $name
		reported $name '.trace_bytes > 15000'
	done
	against_log ordered flight
	reported flight-plugin 'entries("library_work") == 600 and entries("plugin_work") == 0'
}

@test "or from just before a crash" {
	said flight-crash crashed
	ends_before_landmark flight-crash
}

@test "--snapshot saves the rings at SIGUSR2 and at the end" {
	said snapshot '2 snapshots'
	reported snapshot 'entries("step") == 100 and entries("afterwards") > 1000'
}

@test "--duty records windows, and the time between them is no loss" {
	succeeded duty
	reported duty '.gaps == {} and entries("step") > 0 and entries("step") < $calls.step'
}

@test "an ordinary user can trace their own program" {
	only user walk
	exact user-realtime
	said user-realtime 'the trace is complete'
}

@test "and is told why not more" {
	refused user-lossless 'real-time threads.*ulimit -r'
	refused user-system 'whole CPUs.*perf_event_paranoid=0'
	refused user-other 'process 1.*owner'
	refused user-memory 'locked-memory limit'
	refused user-paranoid 'perf_event_paranoid is 3'
	ended_with 1 user-doctor
	said user-doctor 'perf_event_paranoid is 3'
}

@test "the in-tree driver records too" {
	exact in-tree
	[ "$(entries_by_perf in-tree step)" -eq 400 ]
	refused in-tree-lossless 'in-tree .* no watermark'
}

@test "the doctor knows which driver is loaded, and record agrees" {
	succeeded doctor
	holds '.can_trace and all(.findings[]; .verdict == "ok")' <"$SHARE/doctor.out"
	succeeded in-tree-doctor
	said in-tree-doctor 'in-tree CoreSight driver is loaded'
	ended_with 1 unloaded-doctor
	said unloaded-doctor 'no trace driver is loaded'
	refused unloaded 'no trace driver is loaded.*modprobe'
}
