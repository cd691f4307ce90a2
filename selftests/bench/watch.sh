#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What it costs a program to be watched for slow calls and for crashes. The guest's clock counts its
# instructions, so the figures are the same on any host.
set -euo pipefail

top=$(realpath "$(dirname "$0")/../..")

measure() {
	run() {
		printf '%-32s' "$1"
		"${@:2}" 2>/dev/null | grep -v '^slow' | tr '\n' ' '
		echo
	}
	local record=(trbe record -o /tmp/data)

	sysctl -q kernel.perf_event_paranoid=2
	run "--snapshot" "${record[@]}" --snapshot -- delays plain 5000
	run "--snapshot-slow" "${record[@]}" --snapshot-slow plain:1s -- delays plain 5000
	run "--no-callers" "${record[@]}" --no-callers -- delays faults 300
	run "default, as root" "${record[@]}" -- delays faults 300
	run "--ptrace" "${record[@]}" --ptrace -- delays faults 300
	rm /tmp/data*
	run "default, as another user" run-as user "${record[@]}" -- delays faults 300
}

"$top/emulator/run" --icount --cpus 1 -- bash -ec "$(declare -f measure); measure"
