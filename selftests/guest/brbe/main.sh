# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The guest's part of brbe.bats, on a machine with BRBE.

PERF=(perf record -q -B -N --no-bpf-event)
TRBE=(trbe record --branches)
WRAPPING=("${TRBE[@]}" --no-watermark -m 16K)

# The recorder outranks the program on its CPU, so that it keeps up. Both are real-time, or the
# kernel would at times favour the program.
AHEAD=(taskset -c 0 chrt -f 2)
BEHIND=(chrt -f 1)

# An emulated interrupt is so slow that perf core would take fewer and fewer samples.
echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent

# logged NAME [PROPERTY=VALUE...] -- COMMAND...: COMMAND writes /tmp/data.
logged() {
	step "$1" modelctl "$@"
	mv /tmp/data "$1.data" || true
}

# Samples

logged coin -- "${AHEAD[@]}" "${TRBE[@]}" --branch-period 100000 -o /tmp/data -- \
	"${BEHIND[@]}" coin 60000
logged switching -- "${TRBE[@]}" --lossless --branch-period 50000 -o /tmp/data -- \
	branchy -t 3 -y -m -r 1500
logged wrapping -- "${AHEAD[@]}" "${WRAPPING[@]}" --branch-period 100000 -o /tmp/data -- \
	"${BEHIND[@]}" branchy -t 2 -y -r 1500
logged wide -- "${WRAPPING[@]}" --branch-period 100000 -a -o /tmp/data -- branchy -t 2 -y -m -r 1000
logged calls -- "${PERF[@]}" -e cs_etm//u -e cycles/period=50000,branch_type=any_call/u \
	-o /tmp/data -- branchy -t 2 -y -r 1000
logged kernel -- "${PERF[@]}" --kcore -e cs_etm//k -e cycles/period=300000,branch_type=any/k \
	-o /tmp/data -- find /proc/sys/kernel /proc/sys/vm -size +1
step live "${TRBE[@]}" --lossless --branch-period 100000 --profile live.bolt --format bolt \
	-o live.data -- coin 20000
step live-alone "${TRBE[@]}" --lossless --branch-period 100000 --profile alone.bolt --format bolt -- \
	coin 20000
step live-file trbe profile live.data --binary "$(command -v coin)" --format bolt -o file.bolt

# Snapshots at wraps

WRAPPER=("${BEHIND[@]}" branchy -r 2500)

for delay in 16 100; do
	logged delay-$delay irq-delay=$delay -- "${AHEAD[@]}" "${WRAPPING[@]}" --branch-period 100000000 \
		-o /tmp/data -- "${WRAPPER[@]}"
done
step fields perf evlist --trace-fields -i delay-16.data
logged stock -- "${AHEAD[@]}" "${PERF[@]}" -e cs_etm//u -e cycles/period=100000000,branch_type=any/u \
	-e brbe:brbe_wrap -m,16K -o /tmp/data -- "${WRAPPER[@]}"
step unused snapshots_alone

echo 2 >/proc/sys/kernel/perf_event_paranoid
step user run-as user "${TRBE[@]}" --branch-period 100000 -o /tmp/user.data -- branchy
cp /tmp/user.data . || true

# Snapshots from BPF. The shell is what reached watches, and each of its kills takes one.

# shellcheck disable=SC2016 # That shell expands these.
step forced reached -n __arm64_sys_kill bash -ec '
	mkfifo /tmp/go /tmp/end
	modelctl forced brbe-isb=on brbe-force=on -- "$@" -b -e cycles -c 10000000 -o forced.data \
		-p $$ -- sh -c "echo >/tmp/go; cat /tmp/end" &
	read -r </tmp/go
	for ((i = 0; i < 500; i++)); do kill -0 $$; done
	echo >/tmp/end
	wait $!' - "${PERF[@]}"
step forced-stacks perf script -i forced.data --kallsyms /dev/null -F brstack
