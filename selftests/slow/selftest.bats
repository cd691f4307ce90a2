#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# trbe selftest with more faults, tight limits, and a speculating core beside one that cannot trace.

load ../guest/helpers
load ../guest/selftest

setup_file() {
	guest --kernel 6.12 --model trbe=owned:on --model maxspec=16 <<-'END'
		try() {
			step "$1" modelctl -n "$@" -- trbe selftest --json
		}
		try plain source-address=3 spurious-every=20000
		try late irq-delay=1000000
		try overflows overflow-every=5000
		try aborts abort-every=5000

		echo 2 >/proc/sys/kernel/perf_event_paranoid
		step tight modelctl -n tight -- run-as user bash -c 'ulimit -l 0; trbe selftest --json'
		step nothing taskset -c 0 trbe selftest
		step busy modelctl -n busy -- trbe record -C 1 --snapshot -m 64K -o /tmp/other.data -- \
			trbe selftest --json

		trbe selftest -o killed >/tmp/progress &
		until grep -q counts /tmp/progress; do sleep 0.1; done
		kill -KILL $!
		step orphans timeout 20 sh -c \
			'while grep -qs "(trbe-selftest) [^Z]" /proc/[0-9]*/stat; do sleep 0.1; done'
	END
	guest --cpus 1 --icount <<<'step counted modelctl -n counted -- trbe selftest --json'
}

@test "speculation, source addresses and spurious interrupts pass; a core that cannot trace is skipped" {
	succeeded plain
	results plain '$model.spurious > 0 and
		(.cores[0] | .status == "owned" and all(.checks[]; .detail | test("cannot trace"))) and
		(.cores[1] | statuses == "ok ok ok ok ok ok" and .registers.trcidr8 == "0x10")'
}

@test "an interrupt later than the margin fails the watermark alone" {
	ended_with 1 late
	results late '.cores[1] | statuses == "ok ok failed ok ok ok" and check("watermark").gaps.wrap > 0'
}

@test "overflows of the trace unit, and external aborts, fail every check" {
	ended_with 1 overflows
	results overflows 'all(.cores[1].checks[]; .status == "failed" and .gaps.overflow > 0)'
	ended_with 1 aborts
	results aborts 'all(.cores[1].checks[]; .status == "failed" and .gaps.fault > 0)'
}

@test "with little locked memory, the rings shrink" {
	succeeded tight
	results tight '.cores[1] | statuses == "ok ok ok ok ok ok" and check("speed").ring_size < 1048576'
}

@test "to have tested nothing is no success" {
	ended_with 1 nothing
	grep 'Nothing could be tested' "$SHARE/nothing.out"
}

@test "it gives way to a recording of the whole CPU" {
	ended_with 1 busy
	results busy '.cores[1] | (check("counts").detail | test("another recording")) and
		statuses == "failed skipped skipped skipped skipped skipped"'
}

@test "when it is killed, its workload ends and there is no bundle" {
	succeeded orphans
	run -1 compgen -G "$SHARE/killed*"
}

# Tracing then costs only the driver's instructions, and a second is 10^9 instructions.
@test "on one CPU whose clock counts instructions, the rate and the slowdown are as they must be" {
	succeeded counted
	results counted '.cores[0].measurements | .slowdown > 0.98 and .slowdown < 1.1 and
		(.bytes_per_second * .slowdown | near(1e9 * $model.bytes / $model.instructions; 0.1))'
}
