#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Each kind of trace that real units write decodes to the branch log, the same in both
# engines, and the walker takes it all.

load helpers

# In the guest: record NAME CPU [PROPERTY=VALUE...] PERF-ARGUMENT...
record() {
	local name=$1 cpu=$2 properties=()

	shift 2
	while [[ $1 != -* ]]; do
		properties+=("$1")
		shift
	done
	step "$name" taskset -c "$cpu" modelctl "$name" "${properties[@]}" -- \
		perf record -B -N --no-bpf-event -m ,1M -o "/tmp/$name.data" "$@"
	cp "/tmp/$name.data" .
}

# CPUs 2 and 3 speculate, and CPU 3 puts commits in its cycle counts.
setup_file() {
	guest --driver in-tree --without-trbe --cpus 4 --model etr=on --model timestamp-spacing=1024 \
		--model maxspec=0:0:32:16 --model commopt=1:1:1:0 <<-END
			$(declare -f record)
			record awkward 0 -e cs_etm//u branchy -r 1000
			record filtered 0 -e cs_etm//u \
				--filter 'filter op_rotate @ /opt/bin/branchy' branchy -r 400
			record sources 0 source-address=1 -e cs_etm//u branchy -r 100
			record returns 0 -e cs_etm/retstack/u branchy -r 1000
			record combined 0 source-address=1 \
				-e cs_etm/retstack,cycacc,cc_threshold=50/u branchy -r 100
			record broadcast 0 -e cs_etm/branch_broadcast/u branchy -r 100
			record broadcast-sources 0 source-address=2 \
				-e cs_etm/branch_broadcast/u branchy -r 100
			record cycles 0 -e cs_etm/cycacc,cc_threshold=20/u branchy -r 100
			record speculation 2 -e cs_etm//u branchy -r 100
			record commits 3 -e cs_etm/cycacc,cc_threshold=50/u branchy -r 100
			record dlopen 0 -e cs_etm//u changes dlopen 20
			# The ETR's driver loses trace if two CPUs stop at once, as they may when it
			# follows threads. Here perf starts and stops one CPU after the other.
			record framed 0 -C 0,1 -e cs_etm/@tmc_etr0/u sh -c \
				'taskset -c 1 branchy -r 300 & branchy -r 300; changes migrate; wait'
			step framed-records sh -c 'perf report -D -i /tmp/framed.data | grep RECORD_AUX'
		END
}

# packets NAME: print the path of its list of packets.
packets() {
	local list=$BATS_FILE_TMPDIR/$1.packets

	succeeded "$1" >/dev/null || return
	if [ ! -f "$list" ]; then
		trbe decode --format packets --symfs "$SYMFS" "$SHARE/$1.data" >"$list.part" || return
		mv "$list.part" "$list"
	fi
	echo "$list"
}

# has NAME PATTERN...: each pattern matches some packet's line.
has() {
	local list pattern

	list=$(packets "$1")
	for pattern in "${@:2}"; do
		grep -qE -- "$pattern" "$list" || { echo "no packet matches: $pattern" && return 1; }
	done
}

count() {
	local list

	list=$(packets "$1") && grep -cE -- "$2" "$list"
}

# syncs NAME: print the packets that each sync begins with, as in "ASYNC TRACE_INFO E ADDR_CTXT".
syncs() {
	local list

	list=$(packets "$1") || return
	awk 'match($0, /I_[A-Z0-9_]+/) {
		name = substr($0, RSTART + 2, RLENGTH - 2)
		if (name == "ASYNC") { left = 5; line = "" }
		if (!left) next
		sub(/_[LS]_.*/, "", name)
		line = line (name ~ /^ATOM/ ? $NF : name) " "
		if (!--left) print line
	}' "$list"
}

# decodes NAME: both engines list the log, and the walker declines next to nothing.
decodes() {
	local engine

	succeeded "$1"
	for engine in auto opencsd; do
		echo "--engine $engine"
		trbe decode --json --engine $engine --symfs "$SYMFS" "$SHARE/$1.data" \
			>"$BATS_TEST_TMPDIR/$engine"
		branchlog equal "$SHARE/$1.log" <"$BATS_TEST_TMPDIR/$engine"
	done
	cmp "$BATS_TEST_TMPDIR"/{auto,opencsd}
	trbe report --stats --json --symfs "$SYMFS" "$SHARE/$1.data" | jq '{trace_bytes, engine}' |
		holds '.trace_bytes > 0 and .engine.accelerated_bytes >= 0.99 * .trace_bytes'
}

@test "an atom inside a sync" {
	syncs awkward | grep -c '^ASYNC TRACE_INFO ADDR_CTXT '
	syncs awkward | grep -c '^ASYNC TRACE_INFO E ADDR_CTXT '
	syncs awkward | grep -c '^ASYNC TRACE_INFO N ADDR_CTXT '
	syncs awkward | grep -c '^ASYNC [EN] TRACE_INFO ADDR_CTXT '
	decodes awkward
}

@test "a sync that falls due in filtered code" {
	syncs filtered | grep -c '^ASYNC TRACE_INFO ADDR TRACE_ON ADDR_CTXT '
	syncs filtered | grep -c '^ASYNC TRACE_INFO ADDR_CTXT TRACE_ON ADDR_CTXT '
	decodes filtered
}

@test "source addresses" {
	# The headers of the exact matches, the short form and the two long ones.
	has sources ' b'{0,1,2,4,6,8}'[0-9a-f]* +I_.*Source Address'
	decodes sources
}

@test "the return stack, with atoms inside syncs" {
	(($(count returns I_ADDR) < $(count awkward I_ADDR) / 2))
	syncs returns | grep -c '^ASYNC TRACE_INFO [EN] ADDR_CTXT '
	decodes returns
}

@test "source addresses, the return stack and cycle counts together" {
	has combined I_SRC_ADDR I_CCNT
	(($(count combined I_ADDR) < $(count sources I_ADDR) / 2))
	decodes combined
}

@test "branch broadcast" {
	(($(count broadcast I_ADDR) >= $(jq .branches "$SHARE/broadcast.json")))
	decodes broadcast
}

@test "branch broadcast with source addresses" {
	has broadcast-sources I_SRC_ADDR
	(($(count broadcast-sources I_ADDR) >= $(jq .branches "$SHARE/broadcast-sources.json")))
	decodes broadcast-sources
}

@test "cycle counts" {
	has cycles I_CCNT_F{1..3}
	decodes cycles
}

@test "speculation" {
	# A Trace Info whose second byte is 05 has a speculation depth.
	has speculation 'I_COMMIT ' 'I_CANCEL_F1 ' ' 2f.* I_CANCEL_F1' ' 0105.* I_TRACE_INFO' \
		' 3'{0..3}' +I_MISPREDICT' ' 3'{4..7}' +I_CANCEL_F2' ' 3'{8,9,e,f}' +I_CANCEL_F3'
	decodes speculation
}

@test "speculation with commits in cycle counts" {
	# Only with commits in them do formats 2 and 3 have the headers 0c and 14 to 1f.
	has commits I_CCNT_F1 ' 0'{c,d}'.. +I_CCNT_F2' ' 1[4-9a-f] +I_CCNT_F3' I_CANCEL
	decodes commits
}

@test "two CPUs' trace in the frames of an ETR" {
	has framed '^\[000\].* I_ATOM' '^\[001\].* I_ATOM'
	# An AUX record's flags have bit 8 set for the raw trace of a TRBE, and clear for frames.
	grep -q 'PERF_RECORD_AUX .* flags: 0 ' "$SHARE/framed-records.out"
	run ! grep 'PERF_RECORD_AUX .* flags: 0x1.. ' "$SHARE/framed-records.out"
	# The migrating thread makes the CPUs take turns, however the host schedules them.
	(($(trbe decode --symfs "$SYMFS" "$SHARE/framed.data" | cut -c 1-5 | uniq | wc -l) > 100))
	decodes framed
}

@test "two libraries that take turns at one address" {
	grep -x 'calls swap_run 20' "$SHARE/dlopen.out"
	report dlopen.data '[.functions[] | select(.name == "swap_run") | .entries] == [10, 10]'
	decodes dlopen
}
