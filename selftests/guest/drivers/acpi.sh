# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh comes first.
#
# The recordings that selftests/slow/drivers-acpi.bats examines.

ls /sys/bus/platform/devices >devices.txt
cat "$CPUS"/cpu?/trbe/status >status.txt

for cpu in 0 1; do
	model=follow=on record_on $cpu wraps$cpu -e cs_etm//u -m,4 branchy -r $((1000 * SCALE))
done
grep arm_trbe /proc/interrupts >interrupts.txt

check reload eval 'unload_ours && load_ours'
record all-cpus -a -e cs_etm//u -m,16M branchy -r 200 -t 2 -f 1 -y -m
check live trbe record --live --json -- sh -c 'exec branchy -r 200 -t 2 -y -m >live-calls.out'
