#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The in-tree driver on a machine where CPU 0 has no sink.

load ../guest/helpers
load ../guest/record/host

setup_file() {
	guest --driver in-tree --model trbe=owned:on <<-'END'
		runs='for cpu in 0 1; do taskset -c $cpu elusive paced $((cpu + 1)); done'
		step task taskset -c 1 trbe record -o task.data -- sh -c "$runs"
		step wide taskset -c 1 trbe record -o wide.data -a -- sh -c "$runs"
		step spared taskset -c 1 trbe record -o spared.data -- elusive paced 2

		# To the recorder, this unit is now an ETMv4.
		echo 0x47704a13 >/tmp/devarch
		mount --bind /tmp/devarch /sys/bus/event_source/devices/cs_etm/cpu1/mgmt/trcdevarch
		step etm taskset -c 1 trbe record -o etm.data -- true
		step etm-header sh -c 'perf report -D -i etm.data | grep -m1 -A12 "Magic number"'
	END
}

@test "a CPU that cannot trace costs only what ran there, as a gap" {
	for name in task wide; do
		said $name 'CPU 0 cannot trace'
		report $name.data '(.gaps | keys) == ["untraced"] and
			any(.functions[]; .name == "tick" and .entries == 200)'
	done
	report spared.data '.gaps == {}'
}

@test "stock perf understands the description of an ETMv4" {
	said etm-header 'Magic number\s+4040404040404040'
	said etm-header 'TS_SOURCE\s+1'
}
