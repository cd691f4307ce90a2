#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The share of a program's instructions that each recorder gets decoded, by ring size, and how
# much it slows the program down. The recorder runs on CPU 0 and the program on CPU 1.
set -euo pipefail

TOP=$(realpath "${0%/*}/../..")
TRBE=${TRBE_BUILD:-$TOP/build}/trbe
RINGS=${RINGS:-16K 128K 4M}
RUNS=${RUNS:-5}
WORKLOAD="taskset -c 1 branchy -e -r ${ROUNDS:-50000}"

# Name, driver, and the command up to the workload; RING and FILE are filled in.
RECORDERS=(
	"in-tree, perf|in-tree|perf record -q -B -N --no-bpf-event -e cs_etm//u -m,RING -o FILE"
	"ours, perf|ours|perf record -q -B -N --no-bpf-event -e cs_etm//u -m,RING -o FILE"
	"trbe record --no-watermark|ours|trbe record --no-watermark -m RING -o FILE"
	"trbe record|ours|trbe record -m RING -o FILE"
	"trbe record --lossless|ours|trbe record --lossless -m RING -o FILE"
)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The guest's commands for one recording.
record() {
	local name=$1 command=${2//RING/$3}

	echo "taskset -c 0 ${command//FILE/$name.data} -- $WORKLOAD >/share/$name.out 2>log ||"
	echo "{ cat log >&2; false; }"
	echo "mv $name.data /share"
}

# The drivers take turns within one boot, so that a change in the host's load hits them alike.
guest_script() {
	local run index driver command ring

	for ((run = 1; run <= RUNS; run++)); do
		echo "$WORKLOAD >/share/untraced-$run.out"
		for index in "${!RECORDERS[@]}"; do
			IFS='|' read -r _ driver command <<<"${RECORDERS[index]}"
			[[ $driver == ours ]] ||
				echo "modprobe -r arm_brbe_snapshot arm_ete arm_trbe;" \
					"modprobe -a coresight-etm4x coresight-trbe"
			for ring in $RINGS; do
				record "$index-$ring-$run" "$command" "$ring"
			done
			[[ $driver == ours ]] ||
				echo "rmmod coresight_trbe coresight_etm4x coresight; modprobe arm_ete"
		done
	done
	# The whole is what the model counts in a run whose ring never fills.
	echo "modelctl -n whole -- taskset -c 0 perf record -q -B -N -e cs_etm//u -m,128M" \
		"-o whole.data -- $WORKLOAD >/dev/null"
}

elapsed() {
	awk '$1 == "elapsed" { print $2 }' "$@"
}

# Prints the median, the least and the greatest of the numbers on standard input.
spread() {
	sort -g | awk '{ value[NR] = $1 } END { print value[int((NR + 1) / 2)], value[1], value[NR] }'
}

row() {
	local index=$1 ring=$2 shares time

	shares=$(printf '%s\n' "$work/$index-$ring"-*.data |
		xargs -n 1 "$TRBE" report --json --symfs "$work/symfs" 2>/dev/null |
		jq ".instructions * 100 / $whole" | spread)
	read -r time _ < <(elapsed "$work/$index-$ring"-*.out | spread)
	# shellcheck disable=SC2086 # Three numbers.
	printf '%-26s %5s %8.2f%%  (%6.2f to %6.2f) %8.1fx\n' "${RECORDERS[index]%%|*}" "$ring" \
		$shares "$(jq -n "$time / $untraced")"
}

# The drivers are compared on about the same trace, without the in-tree one's stamp at each branch.
"$TOP/emulator/run" --share "$work" --symfs "$work/symfs" --timeout 900 \
	--model timestamp-spacing=1024 -- bash -ec "$(guest_script)"
whole=$(jq .instructions "$work/whole.json")
read -r untraced _ < <(elapsed "$work"/untraced-*.out | spread)

echo "Share decoded of $whole instructions; medians and ranges of $RUNS runs."
echo "Slowdown is that of the emulator, where tracing itself costs time."
printf '%-26s %5s %9s  %18s %9s\n' recorder ring decoded '' slowdown
for ring in $RINGS; do
	for index in "${!RECORDERS[@]}"; do
		row "$index" "$ring"
	done
done
