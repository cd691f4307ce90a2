#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Stock GDB goes to and fro in captures of programs whose stacks and calls are known.

# shellcheck disable=SC2016 # The variables in quotes are GDB's.
load helpers
load replay

SOURCE=$TOP/selftests/workloads/crashes.c
OUTER="handle dispatch serve victim_main libc libc"

setup_file() {
	# On one CPU, with time by instructions, the other threads cannot fill the ring.
	guest --icount --cpus 1 <<-'END'
		for how in null pointer smash overflow abort handler; do
			step $how trbe record --snapshot -m 64K -o $how.data -- crashes $how
		done
		step whole trbe record -o whole.data -- crashes null
		step stacks trbe record -o stacks.data -- sh -c 'exec stacks 1 1'
		step swap trbe record -o swap.data -- changes dlopen 4
		step lossy modelctl -n lossy overflow-every=20000 -- trbe record -o lossy.data -- stacks 1
		step two trbe record --snapshot -m 64K -o two.data -- bash -c 'for turn in 1 2; do
			for ((n = 0; n < 300; n++)); do :; done; kill -USR2 $PPID; sleep 0.2; done'
		chmod -R a+rX .
	END
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# debug NAME COMMAND...
debug() {
	gdb_on "--symfs $SYMFS $SHARE/$1.data" "${@:2}"
}

# line_in FUNCTION TEXT: the number of the first line of that function that has the text.
line_in() {
	awk -v name=" $1(" -v text="$2" '/^FUNCTION/ { inside = index($0, name) }
		inside && index($0, text) { print NR; exit }' "$SOURCE"
}

# goes_back HOW FUNCTION: the function calls work(), and then brings the crash about.
goes_back() {
	debug "$1" 'eval "tbreak work thread %d", $_thread' reverse-continue stack \
		reverse-finish place next place reverse-next place reverse-finish place stack
	grep "^trbe: thread $(awk '/^victim/ { print $2 }' "$SHARE/$1.out") (victim) .* crashed" session
	answers - <<-END
		stack work $2 $OUTER
		place $2 $(line_in "$2" 'work(200)')
		place $2 $(($(line_in "$2" 'work(200)') + 1))
		place $2 $(line_in "$2" 'work(200)')
		place handle $(line_in handle 'way()')
		stack $OUTER
	END
}

@test "back from a null pointer" {
	goes_back null null_pointer
	debug null place stack 'echo =' 'output where' 'echo \n' reverse-stepi 'echo =' 'output $x0' 'echo \n'
	answers - <<-END
		place store_result $(line_in store_result 'CRASH null')
		stack store_result null_pointer $OUTER
		(int *) 0x0
		<unavailable>
	END
}

@test "back from a corrupt function pointer" {
	goes_back pointer corrupt_pointer
	debug pointer stack reverse-stepi place
	answers - <<-END
		stack ?? corrupt_pointer $OUTER
		place corrupt_pointer $(line_in corrupt_pointer 'CRASH pointer')
	END
}

@test "back from a smashed return address" {
	goes_back smash smashed_return
	debug smash reverse-stepi stack 'echo =' 'x/i $pc'
	grep -q "^=stack smashed_return $OUTER\$" session
	grep -q '^=.*\sret' session
}

@test "back from an abort" {
	goes_back abort failed_check
	debug abort stack
	answers - <<<"stack libc libc libc failed_check $OUTER"
}

@test "back from a stack overflow" {
	debug overflow "tbreak stack_overflow" reverse-continue stack "tbreak descend" "ignore 2 2" \
		continue next place reverse-next place stack reverse-finish stack
	answers - <<-END
		stack stack_overflow $OUTER
		place descend $(line_in descend 'depth + 1')
		place descend $(line_in descend 'depth >= 0')
		stack descend descend descend stack_overflow $OUTER
		stack descend descend stack_overflow $OUTER
	END
}

@test "bt goes through a signal handler whose start was overwritten" {
	debug handler 'eval "tbreak mix thread %d", $_thread' reverse-continue stack
	answers - <<<"stack mix work on_fault signal store_result handled_fault $OUTER"
}

@test "each thread has its stack, and steps back by itself" {
	debug whole "thread 2" stack "tbreak *sleeper_main" reverse-continue "thread 1" "thread 2" \
		"info threads" reverse-stepi stack "tbreak main" reverse-continue \
		'echo =' 'output $_inferior_thread_count' 'echo \n'
	grep '^=stack .* sleeper_main libc libc$' session
	grep -x '=stack libc libc' session
	grep -x =1 session
}

@test "a breakpoint is hit as often as the program counts, in both directions" {
	local calls

	calls=$(awk '$2 == "dive" { print $3 }' "$SHARE/stacks.out")
	debug stacks "break *dive" "ignore 1 9999" reverse-continue hits continue hits
	answers - <<-END
		hits $calls
		hits $((2 * calls))
	END
	grep 'trbe: the program starts here' session
	grep 'trbe: the trace ends here; .* exited' session
}

@test "next and finish keep to their frame in a recursion" {
	debug stacks "tbreak sort_numbers" reverse-continue 'eval "tbreak fib thread %d", $_thread' \
		reverse-continue "frame function work" down stack "set print finish off" finish place \
		reverse-next reverse-next stack
	grep -E '^=stack fib( fib)+ work' session
	grep -E '^=place work ' session
	grep -E '^=stack work ' session
	grep 'trbe: the trace has no return values' session
}

@test "two libraries take turns at one address" {
	debug swap "set breakpoint pending on" "break a_leaf" "break b_leaf" "ignore 1 9999" \
		"ignore 2 9999" reverse-continue hits
	answers - <<<"hits $(awk '/_leaf/ { print $3 }' "$SHARE/swap.out" | xargs)"
}

@test "each gap stops a run once, with its cause" {
	local gaps commands=()

	# Gaps with no code between them are one stop, and the replay starts before any at the end.
	gaps=$(trbe decode --format ranges --json --symfs "$SYMFS" "$SHARE/lossy.data" |
		grep -Eo '"type": *"(gap|range)"' | uniq | sed '$d' | grep -c gap)
	[ "$gaps" -gt 1 ]
	for ((i = 0; i <= gaps; i++)); do
		commands+=(reverse-continue)
	done
	debug lossy "${commands[@]}"
	[ "$(grep -c '^trbe: stopped at a gap (overflow, thread' session)" = "$gaps" ]
	grep ^trbe: session | tail -n 1 | grep ' starts here'
}

@test "a run stops between two snapshots" {
	debug two reverse-continue reverse-continue reverse-continue
	grep '^trbe: stopped at a gap (overwritten.* between two snapshots' session
}

@test "a pack and its script need no other file" {
	trbe pack --symfs "$SYMFS" -o "a pack" "$SHARE/abort.data"
	trbe replay --gdb-script "a pack" >script
	mkdir elsewhere
	cd elsewhere
	run_gdb -ex "set sysroot /nowhere" -x ../script -ex stack -ex "thread 2" -ex stack
	grep -x "=stack libc libc libc failed_check $OUTER" session
	grep '^=stack .* sleeper_main libc libc$' session
	run -1 grep -i 'unable to\|could not' session
}

@test "what cannot be replayed is refused" {
	run -1 trbe replay --symfs "$SYMFS" --pid 1 "$SHARE/null.data" </dev/null
	[[ $output == *"null.data: it has no process 1; "* ]]
	run -1 trbe replay "$SHARE/stacks.out" </dev/null
	run -2 trbe replay -
}
