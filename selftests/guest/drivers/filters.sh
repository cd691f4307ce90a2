# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh comes first.
#
# The recordings that drivers-filters.bats examines. It makes them ROUNDS times.

LIBRARY=/opt/lib/libtargets.so
library_section=(--start "library_enter@$LIBRARY" --stop "library_leave@$LIBRARY")

# trace NAME OPTION...: trbe record makes NAME.data. Only the workload's counts are wanted.
trace() {
	wanted "$1" || return 0
	step "$1" modelctl -n "$1" -- trbe record -o "$SCRATCH/$1.data" "${@:2}"
	: >"$1.counters"
	[[ ! -e $SCRATCH/$1.data ]] || mv "$SCRATCH/$1.data" .
}

# attach NAME OPTION...: the same for a pool of threads that is older than the recording.
attach() {
	local calls=$SCRATCH/$1.calls program

	wanted "$1" || return 0
	plugins wait >"$calls" &
	program=$!
	until grep -qs ready "$calls"; do sleep 0.05; done
	trace "$1" -p $program "${@:2}" -- \
		sh -c "kill -USR1 $program; until grep -q calls $calls; do sleep 0.05; done"
	# If the recorder did not start, nothing has told the program to go on.
	[[ $(<"$1.status") == 0 ]] || kill $program
	wait $program || true
	cp "$calls" "$1.out"
}

for ((round = 1; round <= ROUNDS; round++)); do
	trace wrapped$round --function "walk@$BRANCHY" -- timeout 300 branchy -r 20 -t 2 -f 2
	trace shell$round --start "section_begin@$BRANCHY" --stop "section_end@$BRANCHY" -- \
		sh -c 'branchy -r 192 -t 3 -y -m; branchy -r 30 -t 2 -f 1; :'
	trace pool$round --function "library_work@$LIBRARY" -- plugins pool
	trace pool-section$round "${library_section[@]}" -- plugins pool
	attach attached$round --function "library_work@$LIBRARY"
	trace duty$round --duty 1ms/3ms "${library_section[@]}" -- plugins turns
done

trace moves --function "library_work@$LIBRARY" -- plugins moves
trace moves-section "${library_section[@]}" -- plugins moves
record stock -e cs_etm//u --filter "filter library_work #1 @ $LIBRARY" sh -c 'plugins pool; :'
# Both programs are loaded at the same address, and after vfork() the shell's map lives on.
via="setarch -R" record left-behind -e cs_etm//u --filter "filter 0x100 / 0x20000 @ $(realpath /bin/sh)" \
	sh -c 'branchy -r 5; :'

for case in points-while-disabled replaced-points other-filters copied-text; do
	check $case aux-check $case
done
if modprobe overlay 2>/dev/null; then
	mkdir "$SCRATCH"/{lower,empty,merged}
	cp "$(command -v aux-check)" "$SCRATCH/lower"
	LOWER=$SCRATCH/lower/aux-check check two-names unshare --mount sh -c "cd $SCRATCH &&
		mount -t overlay -o lowerdir=lower:empty overlay merged && merged/aux-check two-names"
else
	skip_step two-names "the kernel has no overlayfs"
fi
check freeze-at-crash aux-check freeze "$(kill -l SEGV)"
check freeze-at-cue aux-check freeze "$(kill -l URG)"
check more-than-comparators aux-check many-copies 9
check more-than-mappings aux-check many-copies 20
