#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Decode speed: each view against stock perf, each kind of trace against the plainest, and how time
# and heap scale. It records in the guest, and also takes the large captures in TRBE_CAPTURES.

# shellcheck source=selftests/bench/timing.bash
. "$(dirname "$0")/timing.bash"

# best NAME FILE: the least time among the lines NAME:TIME.
best() {
	sed -n "s|^$1:||p" "$2" | sort -n | sed -n 1p
}

# A shared machine's speed drifts. So all take turns, and each counts with its best time.
views() {
	local name=$1 data=$2 symfs=$3 rounds=$4 bytes peer view round
	local input=(-j1 --symfs "$symfs" "$data") times=$work/times
	local views=(report "report --folded" "report --html /dev/null" "decode --format calls")

	"$trbe" report --json "${input[@]}" >"$work/report.json"
	bytes=$(jq .trace_bytes "$work/report.json")
	echo "$name: $bytes bytes, $(jq .instructions "$work/report.json") instructions; CPU time"
	fill_perf_cache "$work/report.json" "$symfs"

	for ((round = 0; round < 3 * rounds; round++)); do
		if ((round % 3 == 1)); then
			printf 'perf:'
			perf_seconds script --itrace=i1000000i -i "$data"
		fi
		for view in "${views[@]}"; do
			printf '%s:' "$view"
			# shellcheck disable=SC2086 # A view is several words.
			cpu_seconds 1 "$trbe" $view "${input[@]}"
		done
		printf 'all events:'
		cpu_seconds 1 "$build/examples/count" "$data" "$symfs"
	done >"$times"
	peer=$(best perf "$times")
	row "perf script --itrace=i1000000i" "$peer" "$peer" "$bytes"
	for view in "${views[@]}" "all events"; do
		row "$view" "$(best "$view" "$times")" "$peer" "$bytes"
	done

	# The time is left out, since perf refuses that field on a capture without times.
	peer=$(perf_seconds script --itrace=b -F cpu,pid,tid,flags,ip,sym,symoff,dso,addr \
		-i "$data")
	row "perf script --itrace=b" "$peer" "$peer" "$bytes"
	row decode "$(cpu_seconds 1 "$trbe" decode "${input[@]}")" "$peer" "$bytes"
}

# kind NAME INPUT...: counts it in turns with "${plain[@]}", so that both see the same load.
kind() {
	local name=$1 run stats bytes plain_bytes

	shift
	stats=$("$trbe" report --json --stats "$@")
	bytes=$(jq .trace_bytes <<<"$stats")
	plain_bytes=$("$trbe" report --json "${plain[@]}" | jq .trace_bytes)
	rm -f "$work/own" "$work/plain"
	for ((run = 0; run < 9; run++)); do
		cpu_seconds 1 "$trbe" report --no-cycles -j1 "$@" >>"$work/own"
		cpu_seconds 1 "$trbe" report -j1 "${plain[@]}" >>"$work/plain"
	done
	row "$name" "$(median <"$work/own")" \
		"$(jq -n "$(median <"$work/plain") * $bytes / $plain_bytes")" "$bytes"
	jq -r '"      \(.trace_bytes) bytes, \(.instructions) instructions, \(
		.engine.accelerated_bytes / .trace_bytes * 1000 | floor / 10)% accelerated"' <<<"$stats"
}

# In the guest. Python compiles part of its own library, and Perl works on strings.
record() {
	local python='import glob, sys
for _ in range(int(sys.argv[1])):
    for name in sorted(glob.glob("/usr/lib/python3*/*.py"))[:60]:
        compile(open(name).read(), name, "exec")'
	# shellcheck disable=SC2016 # The variables are Perl's.
	local perl='for my $i (1 .. 150000) {
		my $s = sprintf("k%d-%s", $i % 5000, "ab" x ($i % 7));
		$s =~ s/b+a/c/g;
		$h{$s} .= uc substr($s, 0, 3);
	}'
	local term

	trace() {
		perf record -q --no-bpf-event -e "cs_etm/$2/u" -m ,64M -o "/tmp/$1.data" "${@:3}" >/dev/null
		mv "/tmp/$1.data" /share
	}
	trace python-tenfold "" python3 -c "$python" 13
	for term in "" retstack cycacc; do
		trace "python${term:+-$term}" "$term" python3 -c "$python" 1
		trace "perl${term:+-$term}" "$term" perl -e "$perl"
	done
	trace dlopen "" changes dlopen 8000
}

# scale VIEW...
scale() {
	local view=("$trbe" "$@" --symfs "$work/symfs") one=$work/share/python.data
	local ten=$work/share/python-tenfold.data bytes small single double data heap

	bytes=$("$trbe" report --json --symfs "$work/symfs" "$ten" | jq .trace_bytes)
	single=$(seconds %3R 3 "${view[@]}" -j1 "$ten")
	double=$(seconds %3R 3 "${view[@]}" -j2 "$ten")
	small=$(seconds %3R 3 "${view[@]}" -j1 "$one")
	echo "$*: $bytes bytes of Python; elapsed time"
	row -j1 "$single" "$single" "$bytes"
	row -j2 "$double" "$single" "$bytes"
	cmp <("${view[@]}" -j1 "$one") <("${view[@]}" -j2 "$one")
	"$trbe" report --json --symfs "$work/symfs" "$one" | jq -r "\"  \\($bytes / .trace_bytes * 10 |
		round / 10) times the trace takes \\($single / $small * 10 | round / 10) times as long\""

	# The data limit counts the heap and the threads' stacks, and not the mapped files.
	for data in "$one" "$ten"; do
		for heap in 32 48 64 96 128 192 256 384 512 768; do
			if (ulimit -d $((heap * 1024)) -s 256 -c 0 && "${view[@]}" -j2 "$data"; exit) \
				&>/dev/null; then
				echo "  -j2 on ${data##*/} fits in $heap MiB of heap"
				continue 2
			fi
		done
		echo "  -j2 on ${data##*/} needs more than $heap MiB of heap"
	done
}

"$top/emulator/run" --without-trbe --memory 6144 --share "$work/share" --symfs "$work/symfs" -- \
	bash -ec "$(declare -f record); record"
plain=(--symfs "$work/symfs" "$work/share/perl.data")
for name in big-loops big-code; do
	[ -e "$captures/perf/$name.data.xz" ] || continue
	xz -dc "$captures/perf/$name.data.xz" >"$work/$name.data"
	views $name "$work/$name.data" "$captures/perf/sysroot" 4
	plain=(--symfs "$captures/perf/sysroot" "$work/$name.data")
done

echo "report: CPU time, and bytes a second against ${plain[2]##*/}"
if [ -d "$captures/opencsd/bugfix-exact-match" ]; then
	cp -r --no-preserve=mode "$captures/opencsd/bugfix-exact-match" "$work/juno"
	for _ in {1..30}; do
		cat "$captures/opencsd/bugfix-exact-match/cstrace.bin"
	done >"$work/juno/cstrace.bin"
	kind "a Juno's trace, 30 times over" "$work/juno"
fi
for name in {perl,python}{,-retstack,-cycacc} dlopen; do
	kind "$name" --symfs "$work/symfs" "$work/share/$name.data"
done

scale report
scale report --folded
views python "$work/share/python.data" "$work/symfs" 2
