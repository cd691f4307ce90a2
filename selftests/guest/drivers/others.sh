# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh comes first.
#
# The recordings that selftests/slow/drivers-others.bats examines.

# steps_by_perf NAME: print the calls of step() that stock perf finds.
steps_by_perf() {
	perf script -f -i "$1.data" --itrace=b -F ip,addr,sym,symoff | grep -c '=> .* step+0x0$'
}

record small -e cs_etm//u branchy -r 5 -t 2 -f 1
check small-by-perf steps_by_perf small
record per-thread --per-thread -e cs_etm//u branchy -r 192 -m
check per-thread-by-perf steps_by_perf per-thread
record exec --per-thread -e cs_etm//u env branchy -r 5
check exec-by-perf steps_by_perf exec

wanted 'busy sleeper reload late-cpu in-tree beside-coresight after-coresight' || exit 0

record busy -e cs_etm//u rmmod arm_ete
# This task is traced while it sleeps, and wakes only once the modules are gone.
sleep 1000 &
record sleeper -e cs_etm//u --per-thread -p $! true
echo 0 >"$CPUS"/cpu1/online
check reload eval "unload_ours && kill $! && sleep 0.2 && load_ours"
echo 1 >"$CPUS"/cpu1/online
via="taskset -c 1" record late-cpu -e cs_etm//u branchy -r 100

unload_ours
if modprobe -a coresight-etm4x coresight-trbe; then
	check beside-coresight load_ours
	dmesg >beside-coresight.dmesg
	record in-tree -e cs_etm//u branchy -r 20
	check in-tree-by-perf steps_by_perf in-tree
	rmmod coresight_trbe coresight_etm4x coresight
else
	skip_step in-tree "the kernel has no coresight modules"
fi
check after-coresight load_ours
