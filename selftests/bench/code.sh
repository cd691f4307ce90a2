#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What annotate and coverage cost beyond a report, and a profile with contexts beyond folded stacks.
# The trace is of Debian's Lua. A capture of next to nothing shows the cost of its debug information.

# shellcheck source=selftests/bench/timing.bash
. "$(dirname "$0")/timing.bash"

builds=$("$top/selftests/coverage/lua.sh")
cp -rT "$builds" "$work/share"
"$top/emulator/run" --memory 4096 --share "$work/share" --symfs "$work/symfs" --link -- sh -ec '
	cd /share
	trbe record --lossless -o short.data -- O2/lua -v
	trbe record --lossless -o /tmp/long.data -- O2/lua -e "for _ = 1, 14 do dofile [[src/test.lua]] end"
	mv /tmp/long.data .' >/dev/null

set -f

# against PEER VIEW...
against() {
	local input=(-j1 --symfs "$work/symfs" "$data") peer='' view time

	for view; do
		# shellcheck disable=SC2086 # A view is several words.
		time=$(cpu_seconds 9 "$trbe" $view "${input[@]}")
		row "${view% --binary*}" "$time" "${peer:=$time}" "$bytes"
	done
}

lua="--binary $work/share/O2/lua"
for data in "$work"/share/{long,short}.data; do
	bytes=$("$trbe" report --json --symfs "$work/symfs" "$data" | jq .trace_bytes)
	echo "${data##*/}: $bytes bytes; CPU time, and speed against the first row of each kind"
	against report "annotate --function luaH_* $lua" "coverage $lua -o /dev/null"
	against "report --folded" "report --html /dev/null" "profile --format llvm-cs $lua -o /dev/null" \
		"profile --format "{callgrind,pprof}" $lua -o /dev/null"
done
