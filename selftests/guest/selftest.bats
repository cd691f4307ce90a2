#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# trbe selftest, on two kinds of core. slow/selftest.bats has more faults and more machines.

load helpers
load selftest

setup_file() {
	mkdir -p "$SHARE/secret-folder"
	"$TOP/emulator/enter" --bind "$SHARE" aarch64-linux-gnu-strip \
		-o "$(realpath "$SHARE")/secret-folder/trbe" "$("$TOP/emulator/build" tool)/opt/bin/trbe"
	guest --model midr=0x410fd490:0 --model ete=full:lean <<-'END'
		state() {
			find / -xdev ! -type d -printf '%p %T@\n' -o -print
			cut -d ' ' -f 1 /proc/modules
			grep -r . /proc/sys/kernel/perf_event_{paranoid,mlock_kb}
			cat /proc/[0-9]*/comm | grep -c trbe || true
		}
		echo 2 >/proc/sys/kernel/perf_event_paranoid
		echo secret-host >/proc/sys/kernel/hostname
		install -d -o user /secret-home
		cp /usr/bin/sleep /tmp/secret-process
		/tmp/secret-process 1000 &

		state >before
		step user modelctl -n user irq-delay=1000 -- run-as user \
			env HOME=/secret-home SECRET=secret-value secret-folder/trbe selftest --json -o bundle
		state >after

		step faults modelctl -n faults fault-every=5000 -- \
			taskset -c 1 trbe selftest --json -o faults

		modprobe -r arm_brbe_snapshot arm_ete arm_trbe
		step none trbe selftest
		modprobe -a coresight_etm4x coresight_trbe
		step in-tree taskset -c 1 trbe selftest
	END
}

@test "an ordinary user's stripped tool passes on each kind of core" {
	succeeded user
	results user '.passed and .driver == "ours" and [.cores[].cpu] == [0, 1] and
		all(.cores[]; statuses == "ok ok ok ok ok ok") and
		.cores[0].registers.midr_el1 == "0x410fd490" and .cores[0].errata != "" and
		.cores[0].registers.trcidr4 != .cores[1].registers.trcidr4'
}

@test "its wraps, interrupts and bytes are those that the model counted" {
	results user 'all(.cores[]; $model.cpus[.cpu] as $cpu |
		([.checks[].gaps.wrap] | add) == $cpu.wraps and $cpu.triggers > 0 and
		([.checks[].trace_bytes] | add | near($cpu.bytes; 0.02)))'
}

@test "the loss at a wrap is the model's delay of the interrupt" {
	results user '($model.instructions / $model.branches) as $length | all(.cores[].measurements;
		.wrap_loss.median | near(1000 * $length; 0.1))'
}

@test "the other measurements fit the model" {
	results user 'all(.cores[].measurements;
		(.instructions_per_byte | near($model.instructions / $model.bytes; 0.1)) and
		.slowdown > 1.5 and .bytes_per_second > 1e4 and .bytes_per_second < 1e9 and
		.accelerated_share == 1)'
}

@test "it leaves no file, module, setting or process behind" {
	grep -x /secret-home "$SHARE/before"
	diff "$SHARE/before" "$SHARE/after"
}

@test "the bundle is small, has nothing of the user's, and decodes here with no other file" {
	cd "$SHARE"
	[ "$(echo bundle/*)" = "bundle/cpu1-counts.data bundle/data bundle/selftest.json" ]
	[ "$(cat bundle/* | wc -c)" -lt 300000 ]
	run -1 grep -rai -e secret -e /share bundle
	diff <(jq -S . bundle/selftest.json) <(jq -S . user.out)
	for capture in bundle bundle/cpu1-counts.data; do
		trbe report --json $capture | holds '.complete and
			[.threads[].comm] == ["trbe-selftest"] and
			(.functions[] | select(.name == "round").entries) == 1024 and
			(.functions[] | select(.name == "one").entries) == 10 * 512'
	done
}

@test "a buffer that faults fails every check, and the bundle shows where" {
	local capture

	ended_with 1 faults
	results faults '.passed == false and (.cores[1] | statuses == "failed failed failed failed failed failed" and
		all(.checks[]; .detail | test("gaps.*fault")))'
	for capture in $(jq -r '.cores[1].checks[].capture' "$SHARE/faults.out"); do
		trbe report --json "$SHARE/faults/$capture" | holds '.gaps.fault > 0'
	done
}

@test "a core that the user keeps it off is skipped" {
	results faults '.cores[0] | .cpu == null and
		all(.checks[]; .status == "skipped" and (.detail | test("taskset")))'
}

@test "with no driver, it gives the doctor's diagnosis" {
	ended_with 1 none
	grep '^blocked  driver .*no trace driver' "$SHARE/none.out"
}

@test "with the in-tree driver, only the watermark is skipped" {
	succeeded in-tree
	grep '^skipped  watermark  *the in-tree driver has no watermark' "$SHARE/in-tree.out"
	grep -x '5 passed, 0 failed, 7 skipped.' "$SHARE/in-tree.out"
	[ "$(grep -c ^measured "$SHARE/in-tree.out")" = 4 ]
}
