#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's, or the guest's.
#
# A capture says how its program ended, and watching for that does not change the program.

load helpers
load record/host

setup_file() {
	guest <<-'END'
		take() { step "$1" ${via-} trbe record -o "$1.data" "${@:2}"; }
		sysctl -q kernel.perf_event_paranoid=2
		for how in null pointer abort; do
			take $how --snapshot -m 64K -- crashes $how
		done
		take default -- crashes null 100
		take child --snapshot -m 64K -- sh -c 'crashes abort; branchy -r 5000'
		take outside -- sh -c '(sleep 0.1; kill -QUIT $$) & wait'
		via='run-as user' take user --snapshot -m 64K -- crashes null
		via='run-as user' take user-ptrace --ptrace --snapshot -m 64K -- crashes null
		take bystander -- delays bystander
		take sigwaiter -- delays sigwaiter

		take call --snapshot-at no_crash -m 64K -- crashes none

		crashes none 100000000000 >started &
		until [[ $(wc -l <started) == 3 ]]; do sleep 0.1; done
		take running -p $! -- sleep 0.2
		take snapshot -p $! --snapshot -m 64K -- sleep 0.2
		kill $!

		delays waiter >ready &
		until [[ -s ready && $(</proc/$!/wchan) == *poll* ]]; do sleep 0.1; done
		take attached -p $! --snapshot -- true
		kill -USR1 $!
		status=0
		wait $! || status=$?
		echo $status >waiter.status
	END
}

# ended NAME FILTER: the filter is true of the ending. $victim is the thread that was to crash.
ended() {
	report "$1.data" ".ending | $2" --argjson victim "$(awk '$1 == "victim" { id = $2 }
		END { print id + 0 }' "$SHARE/$1.out")"
}

crashed() {
	ended "$1" ".kind == \"crash\" and .tid == \$victim and .comm == \"victim\" and $2"
}

@test "record and report begin with the signal, the thread and the address" {
	local words='hread [0-9]+ \(victim\) of process [0-9]+ crashed with SIGSEGV \(.*at 0x10\)'

	for name in null default; do
		ended_with 139 $name
		crashed $name '.signal == 11 and .signal_name == "SIGSEGV" and .fault_address == "0x10"'
		head -n 1 "$SHARE/$name.err" | grep -E "^trbe: t$words"
	done
	trbe report --symfs "$SYMFS" "$SHARE/null.data" | sed -n 1p | grep -E "^T$words"
	trbe report --symfs "$SYMFS" --html - "$SHARE/null.data" | grep -E "id=ending.*T$words"
}

@test "record goes on with the stack" {
	said null ' victim_main '
}

@test "a wild call has its target for an address, and a signal that was raised has none" {
	crashed pointer '.fault_address == "0x414141414140" and .pc == .fault_address'
	crashed abort '.signal == 6 and .fault_address == null'
}

@test "callers are kept on attaching, at a snapshot and at a call" {
	for name in running snapshot call user-ptrace; do
		trbe report --folded --symfs "$SYMFS" "$SHARE/$name.data" |
			grep -F ';victim_main;serve;dispatch;handle;work;mix '
	done
	report running.data 'all(.functions[]; .name != "handle")'
	ended call '.kind == "call" and .function == "no_crash" and .tid == $victim'
}

@test "a child's crash is saved before the rest of the command overwrites it" {
	succeeded child
	crashed child '.signal == 6'
	report child.data '.stops[-1].kind == "exit" and any(.functions[]; .name == "failed_check")'
}

@test "a signal from another process is a crash too" {
	ended_with 131 outside
	ended outside '.kind == "crash" and .signal == 3'
}

@test "an ordinary user gets the thread and the address, and with --ptrace the callers" {
	crashed user '.fault_address == "0x10"'
	said user 'callers .* were not kept.*--ptrace'
	crashed user-ptrace '.fault_address == "0x10"'
	run ! said user-ptrace 'were not kept'
}

@test "a program that does not crash can use ptrace, and its waits are not interrupted" {
	succeeded bystander
	ended bystander '.kind == "exit" and .exit_status == 0'
	succeeded sigwaiter
	succeeded attached
	report attached.data '[.stops[].kind] == ["attach", "snapshot"]'
	[ "$(<"$SHARE/waiter.status")" -eq 0 ]
}

@test "stock perf passes over these records" {
	[ "$(entries_by_perf default store_result)" -eq 1 ]
	run ! grep -i 'warn\|error\|fail' "$BATS_TEST_TMPDIR/perf.err"
}
