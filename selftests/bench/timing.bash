# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2034 # The benchmarks use the variables.
#
# What the benchmarks that time trbe against stock perf share.
set -euo pipefail
shopt -s inherit_errexit

top=$(realpath "$(dirname "$0")/../..")
build=${TRBE_BUILD:-$top/build}
trbe=$build/trbe
captures=${TRBE_CAPTURES:-$top/../shared/captures}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/share"

median() {
	sort -n | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)] }'
}

# seconds FORMAT RUNS COMMAND...: the median of the sum of bash's TIMEFORMAT fields.
seconds() {
	local TIMEFORMAT=$1 runs=$2 run

	shift 2
	for ((run = 0; run < runs; run++)); do
		{ time "$@" >/dev/null 2>"$work/log"; } 2>&1 || { cat "$work/log" >&2 && exit 1; }
	done | awk '{ print $1 + $2 }' | median
}

cpu_seconds() {
	seconds '%3U %3S' "$@"
}

# [PERF_RUNS=N] perf_seconds ARGUMENT...: timed inside the build root, so that entering it does not count.
perf_seconds() {
	"$top/emulator/enter" --with perf --bind "$work" bash -c "set -o pipefail; work=$work
		$(declare -f median seconds cpu_seconds)
		cpu_seconds ${PERF_RUNS:-1} perf --buildid-dir $work/cache ${*@Q}"
	if grep "Debug data not found" "$work/log" | grep -v vdso >&2; then
		echo "perf did not find the code, so that its time means nothing" >&2
		exit 1
	fi
}

# row NAME TIME PEER BYTES
row() {
	awk -v name="$1" -v time="$2" -v peer="$3" -v bytes="$4" 'BEGIN {
		printf "  %-34s %7.3f s %7.1f MB/s %6.2f x\n", name, time, bytes / time / 1e6, peer / time }'
}

# perf gets the code from a build-ID cache, where it also finds the symbols.
fill_perf_cache() {
	local report=$1 symfs=$2 binary

	jq -r '[.functions[].binary] | unique[] | select(startswith("/"))' "$report" |
		while read -r binary; do
			cp "$symfs/$binary" "$work/binary"
			"$top/emulator/enter" --with perf --bind "$work" perf --buildid-dir \
				"$work/cache" buildid-cache --add "$work/binary" </dev/null
			rm -f "$work/binary"
		done
}
