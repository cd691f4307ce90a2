#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# trbe latency and the protobuf timeline: how true their times are, how fast they are against stock
# perf, and how their heap and the file grow.

# shellcheck source=selftests/bench/timing.bash
. "$(dirname "$0")/timing.bash"

share=$work/share symfs=$work/symfs

# In the guest. record NAME REQUESTS [OPTION...]
record() {
	trbe record --lossless "${@:3}" -o "/tmp/$1.data" -- \
		requests -n "$2" -w 700 -s 1500 -f 2300 -l "/tmp/$1.txt"
	chmod a+r "/tmp/$1.data"
	mv "/tmp/$1".{data,txt} /share
}

accuracy() {
	"$trbe" latency --function handle_request --symfs "$symfs" --json --each --clock monotonic \
		"$share/$1.data" 2>/dev/null >"$work/calls.json"
	echo "  $1: $(jq -c --rawfile log "$share/$1.txt" -f "$top/selftests/latency/accuracy.jq" "$work/calls.json")"
}

# The peak of the anonymous memory in MiB, read every 10 ms.
heap() {
	local pid peak=0 now

	"$@" &>/dev/null &
	pid=$!
	while now=$(awk '/^RssAnon/ { print $2 }' "/proc/$pid/status" 2>/dev/null) && [[ $now ]]; do
		peak=$((now > peak ? now : peak))
		sleep 0.01
	done
	wait $pid
	echo $((peak / 1024))
}

# speed DATA SYMFS FUNCTION...
speed() {
	local input=(-j1 --symfs "$2" "$1") bytes peer function calls size

	"$trbe" report --json "${input[@]}" >"$work/report.json"
	bytes=$(jq .trace_bytes "$work/report.json")
	echo "${1##*/}: $bytes bytes, $(jq .instructions "$work/report.json") instructions; CPU time"
	fill_perf_cache "$work/report.json" "$2"
	peer=$(PERF_RUNS=3 perf_seconds script --itrace=i1000000i -i "$1")
	row "perf script --itrace=i1000000i" "$peer" "$peer" "$bytes"
	for function in "${@:3}"; do
		row "latency of $function" \
			"$(cpu_seconds 9 "$trbe" latency --function "$function" "${input[@]}")" "$peer" "$bytes"
	done
	row "protobuf timeline" \
		"$(cpu_seconds 9 "$trbe" timeline --format perfetto -o /dev/null "${input[@]}")" "$peer" "$bytes"
	row report "$(cpu_seconds 9 "$trbe" report "${input[@]}")" "$peer" "$bytes"
	row "report --no-cycles" "$(cpu_seconds 9 "$trbe" report --no-cycles "${input[@]}")" "$peer" "$bytes"
	calls=$("$trbe" timeline -o - "${input[@]}" 2>/dev/null | grep -c '"ph":"B"')
	size=$("$trbe" timeline --format perfetto -o - "${input[@]}" 2>/dev/null | wc -c)
	jq -nr "\"  \\($size / $calls * 10 | round / 10) bytes for each of $calls calls\""
}

"$top/emulator/run" --icount --cpus 1 --share "$share" -- bash -ec "$(declare -f record)
	record icount-cycles 4000 --cycles; record icount-plain 4000"
"$top/emulator/run" --share "$share" --symfs "$symfs" --link -- bash -ec "$(declare -f record)
	record cycles 4000 --cycles; record plain 4000; record tenfold 60000 --cycles"

echo "Against the program's own clock readings"
for name in icount-cycles icount-plain cycles plain; do
	accuracy $name
done

speed "$share/plain.data" "$symfs" handle_request
speed "$share/cycles.data" "$symfs" handle_request
if [ -e "$captures/perf/big-loops.data.xz" ]; then
	xz -dc "$captures/perf/big-loops.data.xz" >"$work/big-loops.data"
	speed "$work/big-loops.data" "$captures/perf/sysroot" cmp fib
fi

echo "Peak heap in MiB, with -j1"
for name in cycles tenfold; do
	input=(-j1 --symfs "$symfs" "$share/$name.data")
	echo "  $name, $(stat -c %s "$share/$name.data") bytes:" \
		"latency $(heap "$trbe" latency --function handle_request "${input[@]}")," \
		"timeline $(heap "$trbe" timeline --format perfetto -o /dev/null "${input[@]}")"
done
