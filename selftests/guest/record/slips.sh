# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016 # The variables in quotes are the inner shell's.
#
# The recordings that slips.bats examines. CPU 1 has never been online at the start.

sysctl -q kernel.perf_event_paranoid=2

# plain NAME OPTION...: as take, but without the model's log, which is slow.
plain() {
	# shellcheck disable=SC2086 # A list of words.
	step "$1" ${via-} trbe record -o "$1.data" "${@:2}"
	echo '{}' >"$1.json"
	: >"$1.counters"
}

# relay NAME: attach to threads that last only until they have made the next.
relay() {
	local program

	# shellcheck disable=SC2086 # A list of words.
	${via-} elusive relay "/tmp/$1.go" >"$1.calls" &
	program=$!
	until [[ $(<"/proc/$program/comm") == elusive ]]; do :; done
	plain "$1" -p $program -- sh -c 'touch "$0"; until [ -s "$1" ]; do sleep 0.02; done' \
		"/tmp/$1.go" "$1.calls"
	touch "/tmp/$1.go"
	wait $program
	cp "$1.calls" "$1.out"
}

take online -- elusive online
plain online-lossless --lossless -m 16K -- elusive online

# The program is mapped on CPU 1, once the recorder has had time to open its events there.
LATE=(sh -c 'echo 1 >$0; sleep 2; exec taskset -c 1 elusive online' "$CPUS/cpu1/online")
plain online-wide -a -m 16M -- "${LATE[@]}"
plain online-elsewhere -C 0 -m 16M -- "${LATE[@]}"
echo 1 >"$CPUS/cpu1/online"
LATE[2]="echo 0 >\$0; ${LATE[2]}"
plain online-again -a --lossless -m 64K -- "${LATE[@]}"
echo 1 >"$CPUS/cpu1/online"

plain exec -- elusive exec
plain outlived -- sh -c 'elusive paced 100 >/dev/null & elusive paced 1'
record perf-outlived -e cs_etm//u -- sh -c 'elusive paced 100 >/dev/null & elusive paced 1'
trbe record -o - -- sh -c 'elusive paced 1; exec sleep 60' > >(cat >killed.data) 2>/dev/null &
recorder=$!
timeout 60 sh -c 'until trbe report --top 999 killed.data 2>&1 | grep -q " 100  tick"; do sleep 0.2; done' || true
sleeper=$(pgrep -P $recorder)
kill -KILL $recorder "$sleeper"

install -o other -m 4755 "$(command -v elusive)" /tmp/setuid
install -m 711 "$(command -v elusive)" /tmp/unreadable
plain setuid -- sh -c '/tmp/setuid paced 1; true'
record perf-setuid -e cs_etm//u -- sh -c '/tmp/setuid paced 1; true'
via='run-as user' plain unreadable -- /tmp/unreadable paced 1

plain reload --snapshot-at plugin_work@/opt/lib/libtargets-plugin.so -- elusive reload
elusive paced 100000 &
paced=$!
for run in $(seq $((RUNS + 1))); do
	via='timeout 20' plain "again$run" --snapshot-at tick -p $paced
done
step undisturbed grep -E '^State:\s+[RS]' /proc/$paced/status
kill -KILL $paced

install -o user -D "$(command -v elusive)" /tmp/own/deleted
run-as user /tmp/own/deleted paced 100000 &
paced=$!
until [[ $(<"/proc/$paced/comm") == deleted ]]; do :; done
rm /tmp/own/deleted
via='timeout 20 run-as user' plain deleted --snapshot-at tick -p $paced
cp "$(command -v elusive)" /tmp/own/deleted
plain replaced --function tick@/tmp/own/deleted -p $paced -- true
kill -KILL $paced

for run in $(seq "$RUNS"); do
	relay "relay$run"
	plain "duty$run" --duty 1ms/3ms -- elusive spawn 30
	plain "window$run" --duty 2ms/30s -- elusive paced 3
	plain "crash$run" --lossless --snapshot-at abort -m 64K -- elusive crash
	via='run-as user' plain "crowd$run" --snapshot-at landmark -m 16K -- elusive crowd
done

sysctl -q kernel.yama.ptrace_scope=2
via='run-as user' relay unheld

unload_ours
modprobe -a coresight-etm4x coresight-trbe
plain in-tree -- elusive spawn 10
echo 0 >"$CPUS/cpu1/online"
plain in-tree-online -- elusive online
