# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034 # The scripts use the variables.
#
# The traced machine's side of the drivers' tests. This goes in front of each script.

BRANCHY=$(command -v branchy)
CPUS=/sys/devices/system/cpu

# In memory, so that perf never sleeps on a write.
SCRATCH=$(mktemp -d /dev/shm/trbe.XXXXXX)

undo="rm -r $SCRATCH"
trap 'eval "$undo"' EXIT

# setting FILE VALUE: write to a kernel setting, which is put back at the end.
setting() {
	undo="echo $(<"$1") >$1; $undo"
	echo "$2" >"$1"
}

# This spares each perf a pass over the kernel's symbols, which is half of its start-up.
setting /proc/sys/kernel/kptr_restrict 2

# Once in a boot, khugepaged moves perf's code to huge pages. perf sleeps in a page fault meanwhile,
# for long enough that record_on's workload fills a small ring.
HUGE_PAGES=/sys/kernel/mm/transparent_hugepage/enabled
if [[ -e $HUGE_PAGES ]]; then
	undo="echo $(sed 's/.*\[\(.*\)].*/\1/' $HUGE_PAGES) >$HUGE_PAGES; $undo"
	echo never >$HUGE_PAGES
fi

# Under PREEMPT_RT these threads wake perf, and record_on's workload would starve them.
for thread in $(pgrep '^irq_work/' || true); do
	undo="chrt --fifo --pid 1 $thread; $undo"
	chrt --fifo --pid 3 "$thread"
done

# Small rings are counted in pages, so larger pages need more trace.
SCALE=$(($(getconf PAGESIZE) / 4096))

if ! command -v modelctl >/dev/null; then
	touch no-model
	modelctl() {
		while [[ $1 != -- ]]; do shift; done
		"${@:2}"
	}
fi

wanted() {
	[[ $1 =~ ${STEPS:-.} ]]
}

# check NAME COMMAND...: a step, if it is wanted.
check() {
	! wanted "$1" || step "$@"
}

# The sums of the driver's counters over all CPUs, as "name value" lines.
counters() {
	grep -s . $CPUS/cpu*/trbe/{starts,stops,wraps,watermarks,faults,ring_full,spurious} |
		awk -F '[/:]' '{ sum[$(NF - 1)] += $NF } END { for (name in sum) print name, sum[name] }' ||
		true
}

# measure NAME [MODEL-PROPERTY=VALUE...] -- COMMAND...: a step, with the model's log and
# statistics, and the growth of the driver's counters in NAME.counters.
measure() {
	local before

	wanted "$1" || return 0
	before=$(counters)
	step "$1" modelctl "$@"
	counters | awk -v before="$before" '
		BEGIN { n = split(before, word); for (i = 1; i < n; i += 2) old[word[i]] = word[i + 1] }
		{ json = json (NR > 1 ? "," : "") "\"" $1 "\":" $2 - old[$1] }
		END { print "{" json "}" }' >"$1.counters"
}

# [via=WORDS] [model=PROPERTIES] record NAME PERF-ARGUMENT...: stock perf makes NAME.data.
record() {
	# shellcheck disable=SC2086 # Both are lists of words.
	measure "$1" ${model-} -- ${via-} perf record -B -N --no-bpf-event \
		-o "$SCRATCH/$1.data" "${@:2}"
	[[ ! -e $SCRATCH/$1.data ]] || mv "$SCRATCH/$1.data" .
}

# record_on CPU NAME PERF-ARGUMENT...: perf outranks the workload on its CPU, so that no ring
# fills however slow the host is. Both are real-time, or the kernel would at times favour the other.
record_on() {
	via="chrt --fifo 1 taskset -c $1" record "$2" --realtime 2 "${@:3}"
}

# record_snapshot CPU ROUNDS: perf saves a ring only from its start to its head, and where the head
# ends up is chance. So run a little longer each time, until the file has a fair part of the ring.
record_snapshot() {
	local more

	for more in 0 100 200 300 400; do
		via="taskset -c $1" record snapshot -e cs_etm//u -Se -m,16 \
			branchy -r $((($2 + more) * SCALE))
		[[ -e snapshot.data && $(stat -c %s snapshot.data) -lt 24000 ]] || break
	done
}

skip_step() {
	echo "$2" >"$1.skip"
}

load_ours() {
	modprobe arm_ete
}

unload_ours() {
	modprobe -r arm_brbe_snapshot arm_ete arm_trbe
}
