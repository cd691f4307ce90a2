#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# trbe history on crashes whose lines and callers are known, and stacks that are switched.

# shellcheck disable=SC2016 # The filters' variables are jq's.
load helpers

# Without --ptrace, whether every thread is caught in time depends on the scheduler.
setup_file() {
	guest --with programs <<-'END'
		for how in null pointer smash overflow abort handler canary; do
			step $how trbe record --ptrace --snapshot -m 64K -o $how.data -- taskset -c 1 crashes $how 100000
		done
		sysctl -q kernel.perf_event_paranoid=2
		step user run-as user trbe record -o user.data -- crashes null 100
		step large trbe record --ptrace --lossless -o large.data -- crashes null 2500000
		step lua trbe record --ptrace --snapshot -m 64K -o lua.data -- lua-host
		step perf perf record -e cs_etm//u -o perf.data -- crashes pointer 100
		step kernel trbe record --ptrace --kernel -m 16M -o kernel.data -- crashes smash 100
		step switches trbe record -o switches.data -- switches
		chmod -R a+rX .
	END
}

# history_of NAME [OPTION...]
history_of() {
	trbe history --symfs "$SYMFS" "${@:2}" "$SHARE/$1.data"
}

folded() {
	trbe report --folded --symfs "$SYMFS" "$SHARE/$1.data"
}

# printed NAME WORD: what the workload printed after WORD.
printed() {
	awk -v word="$2" '$1 == word { print $2 }' "$SHARE/$1.out"
}

line_of() {
	grep -n "CRASH $2 " "$TOP/selftests/workloads/$1.c" | cut -d: -f1
}

# The functions of the workload itself, innermost first.
OWN='def own: [.stack[] | select(.binary == "/opt/bin/crashes")]; def names: own | map(.function) | join(" ");'

# crashed NAME HOW SIGNAL FUNCTION...: the thread, the line and the whole stack are right.
crashed() {
	history_of "$1" --json | holds "$OWN"'.tid == $tid and .comm == "victim" and .signal == $signal and
		.whole_stack and all(.stack[]; .after_hole | not) and
		own[0].line == $line and (own[0].file | endswith("/crashes.c")) and
		names == $functions + " handle dispatch serve victim_main"' \
		--argjson tid "$(printed "$1" victim)" --argjson line "$(line_of crashes "$2")" \
		--argjson signal "$3" --arg functions "${*:4}"
}

@test "a null pointer, with a ring too small for the callers' calls" {
	report null.data '.overwritten_bytes > 0 and all(.functions[]; .name != "dispatch")'
	grep -E 'ended in store_result at crashes.c:' "$SHARE/null.err"
	crashed null null 11 store_result null_pointer
	history_of null --json | holds '.fault_address == "0x10" and (.instruction | startswith("str ")) and .missteps == []'
}

@test "a corrupt function pointer is a wild jump" {
	crashed pointer pointer 11 corrupt_pointer
	history_of pointer --json | holds '[.missteps[] | [.type, .kind, .function, .to]] ==
		[["wild_jump", "indirect_call", "corrupt_pointer", "0x414141414140"]]'
}

@test "a smashed return address is a bad return, with and without the kernel" {
	for name in smash kernel; do
		crashed $name smash 11 smashed_return
		history_of $name | grep -E '^Bad return: .* smashed_return .* went to 0x414141414140, and not back to handle '
	done
}

@test "a smashed frame that an abort leaves behind" {
	crashed canary canary 6 smashed_frame
}

@test "a stack overflow has all its frames, and prints in a few lines" {
	history_of overflow --json | holds "$OWN"'.tid == $tid and .whole_stack and .stack[0].line == $line and
		(names | sub("^(descend )+"; "")) == "stack_overflow handle dispatch serve victim_main" and
		(.stack | length) > 0.95 * 1048576 / 16' \
		--argjson tid "$(printed overflow victim)" --argjson line "$(line_of crashes overflow)"
	history_of overflow --last 0 | grep -c descend | holds '. == 3'
}

@test "an abort, and a fault whose handler raises it again" {
	crashed abort abort 6 failed_check
	crashed handler handler 11 on_fault store_result handled_fault
	history_of handler --json | holds '[.stack[] | select(.interrupted).function] == ["store_result"]'
}

@test "the last calls and branches fold their loops" {
	history_of null --json --last 6 | holds '(.branches | length) == 6 and
		[.calls[:4][] | [.to_function, .repeats]] == [["store_result", 1], ["mix", 200], ["work", 1], ["null_pointer", 1]] and
		.branches[0].to_function == "store_result" and .branches[2].loop_size == 3 and .branches[2].repeats == 199'
	history_of null | grep -x '  × 200'
}

@test "each other thread has its stack, even one that has not run for long" {
	history_of null --json | holds "$OWN"'(.threads | map({ key: .comm, value: names }) | from_entries) as $stacks |
		$stacks.sleeper == "wait_for_input sleeper_main" and $stacks.crashes == "main _start" and
		($stacks.spinner | endswith("spin spinner_main")) and (.threads | length) == 3'
	history_of null --json --tid "$(printed null sleeper)" | holds '.comm == "sleeper"'
	run -1 history_of null --tid 99999
}

@test "in a host for Lua, the stack is the one that the unwinder found" {
	report lua.data '.overwritten_bytes > 0'
	history_of lua --json | holds '.tid == $tid and .signal == 11 and .whole_stack and
		(.stack[0] | .function == "add_to" and .inlined and .line == $line) and .stack[1].function == "credit" and
		[.stack[2:][] | select(.inlined | not).address] == ($callers | split("\n"))' \
		--argjson tid "$(printed lua script)" --argjson line "$(line_of lua-host lua)" \
		--arg callers "$(for address in $(printed lua caller); do printf '0x%x\n' $((address - 4)); done)"
}

@test "in a capture by stock perf, the trace alone shows the thread and its stack" {
	crashed perf pointer null corrupt_pointer
}

@test "of a large capture only the end is decoded" {
	crashed large null 11 store_result null_pointer
	history_of large --json | holds '.partial and (.threads | length) == 3'
	history_of large --json --all | holds '(.partial | not) and .stack == $tail[0].stack' \
		--slurpfile tail <(history_of large --json)
}

@test "a user who cannot look at the stacks still gets them from the trace" {
	crashed user null 11 store_result null_pointer
	history_of user --json | holds '[.threads[].comm] | sort == ["crashes", "sleeper", "spinner"]'
}

@test "the kept callers are in the flame graph" {
	folded null | grep -E '^victim;[^[]*;victim_main;serve;dispatch;handle;work;mix '
}

@test "the kernel's work after a context switch is on the thread's own stack" {
	folded kernel | grep ';finish_task_switch' >"$BATS_TEST_TMPDIR/resumed"
	grep -qE '_main;pthread_barrier_wait;[^[]*;schedule;__schedule;finish_task_switch[^[]*;ete_event_add' "$BATS_TEST_TMPDIR/resumed"
	run -1 grep -E 'ete_event_del.*;finish_task_switch' "$BATS_TEST_TMPDIR/resumed"
}

@test "each coroutine has its own stack, and a catch goes to the frame that catches" {
	succeeded switches
	folded switches | grep -E ';(in|after)_[a-z_]+ [0-9]+$' |
		sed -E 's/^switches;(_start;.*;(main;)|libc[^;]*;|__startcontext;)?/\2/; s/ [0-9]+$//' | LC_ALL=C sort | diff - <(
		cat <<-'END'
			generator;in_generator
			left;in_left
			main;after_switches
			main;consumer;in_consumer
			main;nest;after_outer_catch
			main;nest;nest;nest;after_middle_catch
			main;scheduler;in_scheduler
			reader;read_some;in_reader
			right;in_right
			writer;in_writer
		END
	)
	history_of switches --json | holds '.missteps == []'
}
