#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's, or the guest's.
#
# trbe record --snapshot-slow. The guest's time follows its instructions, not the host's load.

load helpers
load record/host

setup_file() {
	guest --icount --cpus 1 <<-'END'
		take() { step "$1" ${via-} trbe record -m "${ring-256K}" -o "$1.data" "${@:2}"; }
		sysctl -q kernel.perf_event_paranoid=2
		for kind in work sleep faults; do
			take $kind --snapshot-slow handle_request:2ms -- \
				requests -n 400 -${kind:0:1} 300 -x 3 -l $kind.log
		done
		requests -n 0 -s 100 -p 200 -x 10 &
		take attached --snapshot-slow handle_request:40ms --slow-calls 3 -p $!
		step survived kill $!

		via='run-as user' take user --snapshot-slow plain:100ms -- delays threads
		take tail --snapshot-slow tail@/opt/bin/delays:100ms -- sh -c 'delays tail; true'
		take recursive --snapshot-slow recursive:100ms --slow-calls 2 -- delays recursive
		ring=16K take switches --snapshot-slow plain:100ms -- delays switches 10000
	END
}

# caught NAME FUNCTION: one call was slow, the trace has its cause, and its time is the program's own.
caught() {
	succeeded "$1"
	said "$1" '1 of 301 timed calls of handle_request was slow'
	report "$1.data" '.gaps == {} and any(.functions[]; .name == $cause) and (.ending |
		.kind == "slow_call" and .function == "handle_request" and
		.nanoseconds >= $inner and .nanoseconds <= $outer)' --arg cause "$2" \
		--argjson inner "$(awk '$1 == 300 { print $5 - $4 }' "$SHARE/$1.log")" \
		--argjson outer "$(awk '$1 == 300 { print $6 - $3 }' "$SHARE/$1.log")"
}

# dozed NAME: the capture ends with the call that slept, in the thread that made it.
dozed() {
	succeeded "$1"
	report "$1.data" '.gaps == {} and any(.functions[]; .name == "doze") and
		([.stops[] | select(.kind == "slow_call")] | length == 1) and
		(.ending | .tid == $tid and .nanoseconds > 3e8 and .nanoseconds <= $outer)' \
		--argjson tid "$(awk '/^slow/ { print $2 }' "$SHARE/$1.out")" \
		--argjson outer "$(awk '/^slow/ { print $3 }' "$SHARE/$1.out")"
}

@test "an SQLite request that does extra work is caught" { caught work audit_accounts; }
@test "one that sleeps" { caught sleep wait_for_lock; }
@test "one that takes page faults" { caught faults grow_cache; }

@test "-p keeps several, and leaves the process running" {
	succeeded attached
	succeeded survived
	said attached '3 of .* were slow.* from 3 snapshots'
	report attached.data '.gaps == {} and
		[.stops[] | select(.kind == "slow_call") | .nanoseconds > 5e7] == [true, true, true] and
		any(.functions[]; .name == "wait_for_lock" and .entries == 3)'
}

@test "an ordinary user times a thread that starts later" {
	dozed user
}

@test "a function that ends in a jump is timed, in a child" {
	dozed tail
}

@test "each level of a recursion is a call of its own" {
	dozed recursive
	said recursive '1 of 444 timed calls'
}

@test "the file does not grow with the wait" {
	dozed switches
	# All 20,000 context switches would take 4 MB.
	[ "$(stat -c %s "$SHARE/switches.data")" -lt 500000 ]
	[ "$(entries_by_perf switches doze)" -eq 1 ]
}
