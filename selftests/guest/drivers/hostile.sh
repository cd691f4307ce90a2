# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh comes first.
#
# The recordings that drivers-hostile.bats examines; it also says what each CPU is.

grep -r . "$CPUS"/cpu*/trbe/{status,errata,features} >cpus.txt
dmesg >boot.dmesg

# Between two of the workload's sleeps, a window of larger pages would never fill.
sleeps=(-y)
((SCALE == 1)) || sleeps=()
for cpu in 1 2; do
	model=follow=on record_on $cpu errata$cpu -e cs_etm//u -m,8 \
		branchy -r $((1500 * SCALE)) "${sleeps[@]}"
	model=follow=on record_on $cpu watermark$cpu -e cs_etm/watermark/u -m,8 \
		branchy -r $((600 * SCALE)) "${sleeps[@]}"
	check full-ring$cpu taskset -c $cpu aux-check full-ring
done
check tail-in-page taskset -c 1 aux-check tail-in-page
record_snapshot 1 1500
check small-ring aux-check bad-requests 2
check late-reader taskset -c 1 aux-check late-reader
check snapshot-watermark taskset -c 1 aux-check snapshot-watermark
check refused-cpu3 aux-check refused-cpu 3
check refused-cpu4 aux-check refused-cpu 4
check unseen-point aux-check unseen-point 3
model=follow=on record mixed -e cs_etm//u branchy -r 960 -m

model="follow=on fault-every=20000" record_on 0 faults -e cs_etm//u branchy -r 1000
dmesg >faults.dmesg
echo 1 >/sys/kernel/tracing/events/trbe/trbe_fault/enable
model="follow=on abort-every=50000" record_on 0 aborts -e cs_etm//u branchy -r 1000 -y
cat /sys/kernel/tracing/trace >aborts.trace
model="spurious-every=5000 overflow-every=30000" record_on 0 noise -e cs_etm//u branchy -r 1100

# The interrupt comes after the watermark's margin is used up.
model=irq-delay=$((100000 * SCALE)) record_on 1 late -C 1 -e cs_etm/watermark/u -m,8 \
	branchy -r $((2000 * SCALE))

via="taskset -c 0" record idle -C 1 -e cs_etm//u taskset -c 1 branchy -r 1920 -y

# Prints how often CPU 1 asks to power down meanwhile, with no event open. The request returns, which
# the kernel counts as a rejection.
# shellcheck disable=SC2016 # For the inner shell.
naps='before=$(<$0); for _ in 1 2 3 4; do sleep 0.05; done; echo $(($(<$0) - before))'
requests=$CPUS/cpu1/cpuidle/state1/rejected
measure deep-idle -- taskset -c 1 bash -c "$naps" "$requests"
measure shallow-idle idle-shallow=on -- taskset -c 1 bash -c "$naps" "$requests"

via="taskset -c 0" record context -e cs_etm/contextid1/u --per-thread branchy -r 1
cp /sys/bus/event_source/devices/cs_etm/format/contextid contextid.format

if [[ -e /dev/kvm ]]; then
	via="taskset -c 0" record kvm -e cs_etm// --per-thread -m,16M kvm-guest
else
	skip_step kvm "the kernel has no KVM"
fi
