#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# How many gaps at wraps --bridge fills, and how many of those differ from the model's log. The
# delay is the number of taken branches that a wrap loses; BRBE holds 64.
set -euo pipefail

TOP=$(realpath "${0%/*}/../..")
PATH=${TRBE_BUILD:-$TOP/build}:$PATH
DELAYS=${DELAYS:-16 40 100}
WORKLOADS=(branchy perl gzip)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# In the guest. The recorder outranks the program on its CPU, so that the ring never fills. Each
# sample empties BRBE, and the emulator spends some 100 cycles on a branch: hence the long period.
record_all() {
	local delay name
	# shellcheck disable=SC2016,SC2034 # Perl expands these; each is read by its name.
	local branchy=(branchy -r 50000) gzip=(gzip -k -f /tmp/text) perl=(perl -ne '
		$seen{lc $_}++ for /\w+/g; last if $. > 4000' /tmp/text)

	# Any text will do.
	cat /usr/lib/python3*/[a-z]*.py | head -c 900000 >/tmp/text
	for name in "${WORKLOADS[@]}"; do
		local -n command=$name

		for delay in $DELAYS; do
			modelctl "$name-$delay" "irq-delay=$delay" -- taskset -c 0 chrt -f 1 \
				trbe record --no-watermark --branches --branch-period 100000000 -m 16K \
				-o /tmp/data -- chrt -o 0 "${command[@]}" >/dev/null 2>&1
			mv /tmp/data "/share/$name-$delay.data"
		done
	done
}

row() {
	local run=$work/$1-$2 wraps

	wraps=$(trbe report --json --symfs "$work/symfs" "$run.data" | jq .aux_wraps)
	trbe decode --bridge --json --symfs "$work/symfs" "$run.data" 2>/dev/null |
		branchlog flagged "$run.log" | jq -r '"\(.bridged) \(.misbridged)"' |
		awk -v name="$1" -v delay="$2" -v wraps="$wraps" '{
			printf "%-8s %5d %6d %7d %5.1f%% %7d %5.2f%%\n",
				name, delay, wraps, $1, 100 * $1 / wraps, $2, 100 * $2 / wraps }'
}

"$TOP/emulator/run" --share "$work" --symfs "$work/symfs" --timeout 900 -- \
	bash -ec "$(declare -p DELAYS WORKLOADS; declare -f record_all); record_all"

echo "Gaps at wraps in user-only trace, with 64 records; both shares are of all the wraps."
printf '%-8s %5s %6s %14s %14s\n' program delay wraps bridged wrongly
for name in "${WORKLOADS[@]}"; do
	for delay in $DELAYS; do
		row "$name" "$delay"
	done
done
