#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# shellcheck disable=SC2016 # The variables in quotes are jq's, or the guest's.
#
# The recorder in containers and cgroups, and over the in-tree drivers with a shared sink.

load helpers
load record/host

setup_file() {
	guest --model etr=on <<-'END'
		sysctl -q kernel.perf_event_paranoid=2
		live() {
			step "$1" ${via-} trbe record --live --json "${@:2}"
		}

		# box COMMAND: the program is at a path that only the container has.
		box() {
			unshare -mpf --mount-proc sh -c \
				'mount -t tmpfs none /tmp && cp /opt/bin/elusive /tmp/inner && eval "$0"' "$1"
		}
		export -f box
		live outside -o outside.data -- bash -c 'box "/tmp/inner paced 3"'
		step pack trbe pack outside.data -o pack
		live jit -o jit.data -- bash -c 'box "cd /tmp && jit -r -w"'
		step inside box 'trbe record --live --json -- /tmp/inner spawn 3'
		box '/tmp/inner relay /share/go' >attached.calls &
		until pid=$(pgrep -x inner); do sleep 0.1; done
		live attached -p "$pid" -- sh -c ': >go; until [ -s attached.calls ]; do sleep 0.02; done'
		wait
		box '/tmp/inner relay /share/go-again' >wide.calls &
		until pgrep -x inner >/dev/null; do sleep 0.1; done
		step wide trbe record -a --lossless -o wide.data -- sh -c ': >go-again; until [ -s wide.calls ]; do sleep 0.02; done'
		wait

		cp /opt/bin/elusive /tmp/upgraded
		step renamed trbe record --lossless -o renamed.data -- sh -c '/tmp/upgraded relay /tmp/go & sleep 1
			mv /tmp/upgraded /tmp/old; cp /opt/bin/branchy /tmp/upgraded; : >/tmp/go; wait'

		install -o user /opt/bin/patches /tmp/doomed
		via='run-as user' live deleted -- /tmp/doomed unlink

		cgroups=/sys/fs/cgroup
		mount -t cgroup2 none $cgroups
		echo +pids >$cgroups/cgroup.subtree_control
		mkdir -p $cgroups/service/worker
		live cgroup --cgroup /service -- sh -c 'elusive paced 2
			(echo 0 >$0 && exec elusive paced 3); elusive paced 1' $cgroups/service/worker/cgroup.procs
		step no-cgroup trbe record -o no-cgroup.data --cgroup absent -- true

		modprobe -r arm_brbe_snapshot arm_ete arm_trbe
		modprobe -a coresight-etm4x coresight-funnel coresight-tmc
		live etr -o etr.data -- elusive paced 20
		live etr-wide -a -- elusive paced 3
		live etr-filter --function tick -- elusive paced 3
		live etr-threads -- elusive spawn 30
		live etr-long -m 256K -- timeout --foreground 3 branchy -r 100000000
		step etr-snapshot trbe record -o etr-snapshot.data --snapshot-at abort -- elusive crash
		step etr-profile trbe record --profile etr.prof -- branchy -r 100
		step etr-section section
	END
}

# live NAME FILTER: the report that the step printed, in which entries(NAME) counts calls.
live() {
	holds 'def entries($name): [.functions[] | select(.name == $name) | .entries] | add; '"$2" \
		<"$SHARE/$1.out"
}

@test "a process in its own mount and PID namespaces is decoded live, and packed" {
	live outside '.gaps == {} and entries("tick") == 300'
	succeeded pack
	trbe report --json "$SHARE/pack" |
		holds '.gaps == {} and any(.functions[]; .name == "tick" and .entries == 300)'
}

@test "its jitdump is kept, for code that is in memory only for a moment" {
	live jit '.gaps == {} and entries("jit_third") == 201'
	report jit.data '.gaps == {} and any(.functions[]; .name == "jit_third" and .entries == 201)'
}

@test "a container that is attached to is decoded too" {
	live attached '.gaps == {} and entries("tick") == 2000'
}

@test "so is one that was running before a trace of whole CPUs" {
	report wide.data 'any(.functions[]; .name == "tick" and .entries == 2000)'
}

@test "a program that an upgrade renames and replaces is decoded" {
	report renamed.data '.gaps == {} and any(.functions[]; .name == "tick" and .entries == 2000)'
}

@test "a container is decoded when it is recorded from inside" {
	live inside '.gaps == {} and entries("tick") == 1200'
}

@test "a program that deletes itself and ends is decoded, without real-time threads too" {
	live deleted '.gaps == {} and entries("before") == 4000'
}

@test "--cgroup traces what runs below a cgroup, and nothing else" {
	live cgroup '.gaps == {} and entries("tick") == 300'
	refused no-cgroup '/sys/fs/cgroup/absent is not a cgroup'
}

@test "through an ETR, calls are exact for a command, for whole CPUs and with a filter" {
	live etr '.gaps == {} and entries("tick") == 2000'
	live etr-wide '.gaps == {} and entries("tick") == 300'
	live etr-filter '.gaps == {} and entries("tick") == 300 and entries("main") == null'
	[ "$(entries_by_perf etr tick)" -eq 2000 ]
}

@test "threads that share the ETR never gain a call, and lose none without a gap" {
	live etr-threads '(.gaps | keys) - ["missing_trace"] == [] and
		(entries("tick") == 12000 or (entries("tick") < 12000 and .gaps != {}))'
}

@test "the ETR is emptied during a long run, and each pause is a gap" {
	live etr-long '.trace_bytes > 4 * 256 * 1024 and .gaps.untraced > 0'
}

@test "the flight recorder, a profile and a section work through it" {
	said etr-snapshot 'the program crashed'
	report etr-snapshot.data 'any(.functions[]; .name == "stumble")'
	succeeded etr-profile
	grep -E '^\s*[0-9a-f]+->[0-9a-f]+:100$' "$SHARE/etr.prof"
	said etr-section 'gaps in the trace: 0'
}
