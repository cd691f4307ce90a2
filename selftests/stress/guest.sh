# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's part of selftests/stress/random: bash guest.sh SEED SECONDS
#
# Two kinds of round take turns. In one, aux-stress does everything to several bare events. In the
# other, stock perf records a workload that is harassed from outside, with the branch log on.
set -euo pipefail

RANDOM=$1
CPUS=/sys/devices/system/cpu

# Sets "choice" to one of the arguments. A subshell would not advance RANDOM.
choose() {
	shift $((RANDOM % $#))
	choice=$1
}

choose_faults() {
	choose 0 16 16 200 5000
	faults=("irq-delay=$choice")
	choose "" "" "" fault abort spurious overflow
	[[ -z $choice ]] || faults+=("$choice-every=$((5000 + RANDOM))")
}

all_online() {
	local online

	for online in "$CPUS"/cpu[1-3]/online; do
		echo 1 >"$online"
	done
}

# The workload's processes come and go, so much of this may fail.
harass() {
	local perf=$1 dice

	until [[ -e /tmp/started ]]; do sleep 0.05; done
	while [[ -e /tmp/started ]] && kill -0 "$perf"; do
		dice=$((RANDOM % 10))
		# shellcheck disable=SC2046 # One word for each process.
		choose $(pgrep -x branchy || echo 0)
		if ((dice < 4)); then
			kill -STOP "$perf" && sleep "0.0$((RANDOM % 10))" && kill -CONT "$perf"
		elif ((dice < 7 && choice)); then
			taskset -apc $((RANDOM % 4)) "$choice" >/dev/null
		elif ((dice < 9)); then
			echo $((RANDOM % 2)) >$CPUS/cpu$((1 + RANDOM % 3))/online
		elif ((choice)); then
			kill -KILL "$choice"
		fi || true
	done 2>/dev/null
}

# perf gets the workload's shell as its child. That stays until all below it have ended.
harassed_recording() {
	local name=$1 terms=$2 pages=$3 perf
	local workload="branchy -r $((200 + RANDOM % 800)) -t $((1 + RANDOM % 3)) -f $((RANDOM % 3)) -y"

	rm -f /tmp/started
	perf record -q -B -N --no-bpf-event -e "cs_etm/$terms/u" -m "2M,$pages" -o "/tmp/$name.data" -- \
		sh -c "ulimit -S -s 200700; : >/tmp/started
			$workload | cat; $workload -m | cat; rm /tmp/started" \
		>/dev/null 2>"/share/$name.err" &
	perf=$!
	harass $perf
	wait $perf
}

logged_round() {
	local terms smallest=4

	grep -q '2224489\|2253138' $CPUS/cpu*/trbe/errata || smallest=2
	choose "" watermark
	terms=$choice
	choose "$smallest" 4 8 32 256
	modelctl "$1" follow=on "${faults[@]}" -- bash -euc "RANDOM=$RANDOM CPUS=$CPUS
		$(declare -f choose harass harassed_recording)
		harassed_recording $1 '$terms' $choice"
	mv "/tmp/$1.data" /share
	all_online
}

bare_round() {
	modelctl -n "$1" "${faults[@]}" -- aux-stress "$RANDOM" 5 >"/share/$1.tally"
}

# What the modules hold, from the slab debugger and the list of mappings.
held() {
	grep -h '\[arm_\(trbe\|ete\)\]' /proc/vmallocinfo
	cat /sys/kernel/debug/slab/kmalloc-*/alloc_traces | grep '^ *[0-9].*\[arm_\(trbe\|ete\)\]' |
		sed 's/ age=.*//'
}

# What one module took as it loaded may be laid to the other, whose code has replaced its init text.
leaks() {
	held | grep -vxFf /tmp/held-at-load
}

echo 2 >/proc/sys/kernel/kptr_restrict # Halves perf's start-up.
# The workload raises this limit a little. Each exec then puts ld.so where the shell had libc,
# which otherwise is a rare chance.
ulimit -S -s 200000
echo 0 >/proc/sys/kernel/randomize_va_space
mount -t debugfs debug /sys/kernel/debug
held >/tmp/held-at-load || true
# The leak check has to be able to see: here an event is open.
perf record -q -B -N --no-bpf-event -e cs_etm//u -o /tmp/control.data -- \
	bash -c "$(declare -f held leaks); leaks" >/share/held.txt

end=$((SECONDS + $2))
for ((round = 1; round <= 2 || SECONDS < end; round++)); do
	choose_faults
	echo "round $round: ${faults[*]}" >>/share/rounds.txt
	if ((round % 2)); then
		bare_round bare$round
	else
		logged_round logged$round
	fi
done

# Events are freed a little after their last user is gone, and kfree_rcu() may take seconds more.
for ((try = 0; try < 60; try++)); do
	[[ $(</sys/module/arm_ete/refcnt) == 0 && -z $(leaks) ]] && break
	sleep 0.5
done
leaks >/share/leaked.txt || true
grep . $CPUS/cpu*/trbe/{starts,stops} >/share/counters.txt
modprobe -r arm_brbe_snapshot arm_ete arm_trbe
