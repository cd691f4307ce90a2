# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016 # The variables in quotes are the inner shell's.
#
# The recordings that record.bats examines.

# The recorder outranks the program on its CPU, so that it keeps up. See also record_on.
AHEAD=(taskset -c 0 chrt -f 2)
BEHIND=(chrt -f 1)

sysctl -q kernel.perf_event_paranoid=2
step doctor trbe doctor --json

take plain -- branchy -r 200 -t 2 -f 1 -m
take options --cycles --return-stack -- branchy -r 200
take broadcast --branch-broadcast -- branchy -r 200
take vdso -- targets
step vdso-cache ls ~/.debug/.build-id/*/*/vdso
via=${AHEAD[*]} take wraps --no-watermark -m 16K -- "${BEHIND[@]}" branchy -r 2000
take watermark -m 128K -- branchy -r 5000
take live --live --json -m 16K -- branchy -r 1000 -t 2 -y
step live-only env -C "$SCRATCH" sh -c 'trbe record --live -- branchy -r 100 && ls'
step pipe bash -o pipefail -c 'trbe record -o - -- branchy -r 100 | cat >pipe.data'
step redirected sh -c 'trbe record -o - -- branchy -r 100 >redirected.data'

attach attached
take cpu -C 1 -- taskset -c 0 taskset -c 1 branchy -r 100
take system -a -- branchy -r 100 -t 2
via="unshare --pid --fork --mount-proc" take contained -a -- true
sysctl -q kernel.kptr_restrict=2
take kernel-hidden --kernel -- true
sysctl -q kernel.kptr_restrict=0
take kernel --kernel -- branchy -r 10

take status -- sh -c 'exit 42'
take crash -- targets crash
take interrupted -- sh -c 'branchy -r 100; kill -INT $PPID; exec sleep 600'
take killed -- sh -c 'branchy -r 100; until [ $(stat -c %s killed.data) -gt 30000 ]; do
	sleep 0.1; done; kill -KILL $PPID'
mkdir /tmp/small
mount -t tmpfs -o size=200k none /tmp/small
measure full -- "${AHEAD[@]}" trbe record -m 64K -o /tmp/small/full.data -- \
	"${BEHIND[@]}" branchy -r 3000
cp /tmp/small/full.data .
echo precious >kept.data
take kept --function no_such_function -- touch ran

take stalled -m 16K -- targets stall
take stalled-lossless --lossless -m 64K -- targets stall
echo N >/sys/module/arm_trbe/parameters/keep_enabled
take revived -m 16K -- targets stall
echo Y >/sys/module/arm_trbe/parameters/keep_enabled

take function --function walk --function op_add -- branchy -r 200 -t 2 -f 1 -m
take library-function --function library_work -- targets
take plugin-function --function plugin_work@/opt/lib/libtargets-plugin.so -- env targets
attach attached-function --function library_work
take between --start section_begin --stop section_end -- branchy -r 600 -t 2 -f 1 -m -y
take library-between --start library_enter --stop library_leave -- targets
record perf-filter -e cs_etm//u --filter "filter walk @ $BRANCHY" -- branchy -r 200
take too-many --function={step,walk,collatz,op_add,op_xor} -- branchy -r 1
measure section -- section section.data

# On one CPU, since another's ring could keep an earlier stage.
taskset -pc 1 $$ >/dev/null
take flight --snapshot-at landmark -m 16K -- targets
take flight-crash --snapshot-at landmark@/opt/bin/targets -m 16K -- \
	sh -c 'targets crash; targets'
take flight-plugin --snapshot-at plugin_work@/opt/lib/libtargets-plugin.so -- targets
attach flight-attached --snapshot-at landmark -m 16K
via='run-as user' take user-flight --snapshot-at landmark -m 16K -- targets
taskset -pc 0,1 $$ >/dev/null

# An untraced shell watches the file: a traced one would overwrite what is about to be saved.
mkfifo "$SCRATCH/saved"
{
	until [[ $(stat -c %s snapshot.data 2>/dev/null) -gt 30000 ]]; do sleep 0.1; done
	echo >"$SCRATCH/saved"
} &
take snapshot --snapshot -m 64K -- \
	sh -c 'branchy -r 100; kill -USR2 $PPID; read -r _ <$0; targets' "$SCRATCH/saved"
kill $! 2>/dev/null || true

via=${AHEAD[*]} take duty --duty 2ms/20ms -m 16M -- "${BEHIND[@]}" branchy -r 30000

via='run-as user' take user --function walk -- branchy -r 100
via='run-as user' take user-lossless --lossless -- true
via='prlimit --rtprio=1 run-as user' take user-realtime --lossless -m 16K -- branchy -r 1000
via='run-as user' take user-system -a -- true
via='run-as user' take user-other -p 1 -- true
via='run-as user' take user-memory -m 64M -- true
sysctl -q kernel.perf_event_paranoid=3
step user-doctor run-as user trbe doctor
via='run-as user' take user-paranoid -- true

unload_ours
step unloaded-doctor trbe doctor
take unloaded -- true
modprobe -a coresight-etm4x coresight-trbe
step in-tree-doctor trbe doctor
take in-tree -- branchy -r 200 -t 2
take in-tree-stalled -m 16K -- targets stall
take in-tree-function --function walk -- branchy -r 200
take in-tree-lossless --lossless -- true
measure in-tree-section -- section in-tree-section.data
