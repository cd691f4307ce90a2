# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154 # lib.sh comes first.
#
# The recordings that drivers.bats examines.

# The emulated machine starts with CPU 1 offline.
check offline-cpu aux-check offline-cpu 1
echo 1 >"$CPUS"/cpu1/online

for cpu in $EACH_CPU; do
	via="taskset -c $cpu" record "exact$cpu" -e cs_etm//u branchy -r 7000
	model=follow=on record_on "$cpu" "wraps$cpu" -e cs_etm//u -m,4 branchy -r $((5400 * SCALE))
	for case in full-ring outlive-wraps bad-reader new-ring stop-point-in-gap; do
		check "$case$cpu" taskset -c "$cpu" aux-check $case
	done
	record_on "$cpu" "watermark$cpu" -e cs_etm/watermark/u -m,16 branchy -r $((2000 * SCALE))
	if [[ $(<"$CPUS/cpu$cpu/trbe/errata") =~ 2224489|2253138 ]]; then
		skip_step "two-pages$cpu" "the CPU needs a guard page"
	else
		check "two-pages$cpu" taskset -c "$cpu" aux-check full-ring 2
	fi
done
check late-reader aux-check late-reader
check snapshot-watermark aux-check snapshot-watermark

# Scopes

record inherit -e cs_etm//u branchy -r 192 -t 2 -f 1 -y -m
record per-thread --per-thread -e cs_etm//u branchy -r 192 -m
via="taskset -c 0" record one-cpu -C 1 -e cs_etm//u taskset -c 1 branchy -r 100
record all-cpus -a -e cs_etm//u -m,16M branchy -r 200 -t 2 -m
record kernel -e cs_etm//k --per-thread branchy -r 1

# Terms

record broadcast -e cs_etm/branch_broadcast/u --per-thread branchy -r 192
record cycles -e cs_etm/cycacc,cc_threshold=50,retstack/u --per-thread branchy -r 192
record stamped -e cs_etm/timestamp=9/u --per-thread branchy -r 1000
record stamped-even -e cs_etm/timestamp=12/u --per-thread branchy -r 1000

# Targeted tracing

record range -e cs_etm//u --filter "filter walk @ $BRANCHY, filter op_xor @ $BRANCHY" \
	branchy -r 300 -t 2 -y -m
section="start section_begin @ $BRANCHY, stop section_end @ $BRANCHY"
record section -e cs_etm//u --filter "$section" branchy -r 600 -t 3 -f 1 -y -m
record unmapped -e cs_etm//u --filter "filter walk @ $BRANCHY" sh -c 'exec branchy -r 5'
record_snapshot 1 2000

if wanted paused && perf record -e cs_etm/aux-action=start-paused/u --dry-run true 2>/dev/null; then
	pause=syscalls:sys_enter_clock_nanosleep/aux-action=pause/
	resume=syscalls:sys_enter_sched_setaffinity/aux-action=resume/
	record paused -e "{cs_etm/aux-action=start-paused/u,$pause,$resume}" \
		branchy -r 384 -y -m
else
	skip_step paused "this perf has no aux-action"
fi
check pause-and-resume aux-check pause-and-resume "$(</sys/kernel/tracing/events/trbe/trbe_wrap/id)"

# Loss

# The workload stops perf in mid-run, and goes on across many context switches.
# shellcheck disable=SC2016 # For the inner shell.
model=follow=on record_on 1 stalled -e cs_etm//u -m,8 \
	sh -c 'kill -STOP $PPID; branchy -r "$0" -t 2 -y; kill -CONT $PPID; aux-check; :' \
	$((1000 * SCALE))

# The interrupt is so late that the workload's sleeps find the wrap first.
echo 1 >/sys/kernel/tracing/events/trbe/enable
model="follow=on irq-delay=1000000" record_on 0 pending -e cs_etm//u -m,4 \
	branchy -r $((2000 * SCALE)) -y
echo 0 >/sys/kernel/tracing/events/trbe/enable
cat /sys/kernel/tracing/trace >pending.trace
echo >/sys/kernel/tracing/trace

setting /sys/module/arm_trbe/parameters/keep_enabled N
check disabled-by-wrap taskset -c 1 aux-check disabled-by-wrap
echo Y >/sys/module/arm_trbe/parameters/keep_enabled

# perf core

setting /proc/sys/kernel/perf_event_max_sample_rate 1
# With KASAN the timer's interrupt outlasts the shorter period, and hardly any sample is of user code.
[[ $(uname -r) == *-debug ]] && period=1000000 || period=100000
record throttled -e "{cs_etm//u,cpu-clock/period=$period/u}" --per-thread branchy -r 2000
check throttled-stats perf report -i throttled.data --stats

# A larger stack moves ld.so down to where the shell has libc, and there are no timestamps to help.
via="prlimit --stack=$((204800 * 1024)): setarch -R" record exec --per-thread -e cs_etm//u \
	sh -c 'ulimit -S -s 205500; exec branchy -r 100'
via="unshare --pid --fork --mount-proc" record namespace --per-thread -e cs_etm/contextid/u \
	branchy -r 100
check lost-code aux-check lost-code
check bad-requests aux-check bad-requests
check hotplug aux-check hotplug 1

# Permissions

setting /proc/sys/kernel/perf_event_paranoid 2
nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
private=$(mktemp -d /tmp/trbe.XXXXXX)
chmod 777 "$private"
install -m 4755 "$BRANCHY" "$private/setuid"

# Root's copy runs on the same CPU all the while, and must not show.
taskset -c 1 branchy -r 100000000 -y >/dev/null &
check permissions "${nobody[@]}" aux-check permissions $!
measure unprivileged -- taskset -c 1 "${nobody[@]}" perf record -B -N --no-bpf-event \
	-e cs_etm//u -o "$private/unprivileged.data" branchy -r 200 -y
kill $!
measure setuid -- "${nobody[@]}" perf record -B -N --no-bpf-event -e cs_etm//u \
	-o "$private/setuid.data" sh -c "$private/setuid -r 100; :"
find "$private" -name '*.data' -exec cp {} . \;
rm -r "$private"
