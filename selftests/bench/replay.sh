#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# How long GDB waits and "trbe history" takes on a large capture, against "trbe report --folded". In
# the guest, Python compiles part of its own library and then aborts.
# replay.sh [CAPTURE SYMFS] measures such a capture that is at hand.
set -euo pipefail
shopt -s inherit_errexit

top=$(realpath "$(dirname "$0")/../..")
trbe=${TRBE_BUILD:-$top/build}/trbe
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
capture=${1:-$work/share/python.data}
symfs=${2:-$work/symfs}
RUNS=${RUNS:-3}

record() {
	trbe record --lossless -m 64M -o /tmp/python.data -- python3 -c 'import glob, os
for name in sorted(glob.glob("/usr/lib/python3*/*.py"))[:74]:
    compile(open(name).read(), name, "exec")
os.abort()' || true
	install -m 644 /tmp/python.data /share
}

# debug JOBS COMMAND...
debug() {
	local server="echo \$\$ >$work/pid; exec $trbe replay -j$1 --symfs $symfs $capture"
	local command arguments=(-ex "target remote | $server")

	for command in "${@:2}"; do
		arguments+=(-ex "$command")
	done
	gdb-multiarch -nx -batch "${arguments[@]}"
}

# The stacks are over a gigabyte, and writing them to a disk would flatter what is compared with this.
folded() {
	"$trbe" report --folded -j"$1" --symfs "$symfs" "$capture" >/dev/null && echo "done"
}

# timed NAME PATTERN COMMAND...: notes the times. The output must have PATTERN.
timed() {
	local TIMEFORMAT='%3R %3U %3S'

	{ time "${@:3}" >"$work/output" 2>&1; } 2>>"$work/$1.times"
	grep -q "$2" "$work/output" || { tail "$work/output" >&2 && exit 1; }
}

# median NAME AWK-EXPRESSION
median() {
	awk "{ print $2 }" "$work/$1.times" | sort -n | sed -n "$(((RUNS + 1) / 2))p"
}

if [ $# = 0 ]; then
	mkdir "$work/share"
	"$top/emulator/run" --memory 4096 --share "$work/share" --symfs "$symfs" -- \
		bash -ec "$(declare -f record); record"
fi
echo "$("$trbe" report --json --symfs "$symfs" "$capture" | jq .trace_bytes) bytes of trace"
"$trbe" report --folded --symfs "$symfs" "$capture" | grep -c Py_BytesMain >/dev/null

# Prints the server's heap and stacks, in KiB, ten times a second until it is gone.
watch_heap() {
	until [ -s "$work/pid" ]; do sleep 0.1; done
	while awk '/^RssAnon/ { print $2 }' "/proc/$(<"$work/pid")/status" 2>/dev/null; do
		sleep 0.1
	done
}

for jobs in 1 2; do
	rm -f "$work"/*.times "$work/heap"
	for ((run = 0; run < RUNS; run++)); do
		timed folded ^done folded $jobs
		timed history " abort" "$trbe" history -j$jobs --symfs "$symfs" "$capture"
		timed gdb-alone "^GNU gdb" gdb-multiarch -nx -batch -ex "show version"
		timed first-prompt "^0x.* in " debug $jobs
		rm "$work/pid"
		watch_heap >>"$work/heap" &
		timed back-to-main "^Breakpoint 1, " debug $jobs "break Py_BytesMain" reverse-continue
		wait
	done
	echo "-j$jobs: elapsed and CPU time, with GDB's own, from its start to its end"
	for name in folded history gdb-alone first-prompt back-to-main; do
		for field in "\$1" "\$2 + \$3"; do
			awk -v time="$(median $name "$field")" -v folded="$(median folded "$field")" \
				'BEGIN { printf "  %7.3f s %6.3f x", time, time / folded }'
		done
		echo "  $name"
	done
	echo "  peak heap: $(($(sort -n "$work/heap" | tail -n 1) / 1024)) MiB"
done
