#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What keeps the model honest: the kernel's own drivers and stock perf work on it,
# and what they record is what its branch log says.

load helpers

# In the guest: record NAME [PROPERTY=VALUE...] PERF-ARGUMENT...
record() {
	local name=$1 properties=()

	shift
	while [[ $1 != -* ]]; do
		properties+=("$1")
		shift
	done
	step "$name" modelctl "$name" "${properties[@]}" -- \
		perf record -B -N --no-bpf-event -o "/tmp/$name.data" "$@"
	cp -r "/tmp/$name.data" .
}

# perf asks this driver for a timestamp at every branch, which would leave few forms of atom packet.
setup_file() {
	guest --driver in-tree --without-trbe --model timestamp-spacing=1024 <<-END
		$(declare -f record)
		record plain -e cs_etm//u branchy -r 3500 -t 2 -y
		record stock -e cs_etm//u --per-thread branchy -r 50
		step stock-script perf script -i stock.data --itrace=b -F ip,addr
		record counted -e cs_etm/retstack,cycacc,cc_threshold=20/u branchy -r 300
		record broadcast -e cs_etm/branch_broadcast/u branchy -r 300
		record range follow=on -e cs_etm//u \
			--filter 'filter op_rotate @ /opt/bin/branchy' branchy -r 300
		record every-branch timestamp-spacing=0 -e cs_etm/timestamp=1/u --per-thread branchy -r 50
		record spaced timestamp-spacing=0 -e cs_etm/timestamp=13/u --per-thread branchy -r 50
		record wraps -e cs_etm//u -m ,64K branchy -r 2000
		# At a fault this driver discards all since the last wrap, so the ring is small,
		# and perf outranks the program to keep up with it.
		taskset -pc 1 \$\$ >/dev/null
		record hostile overflow-every=20000 spurious-every=5000 fault-every=150000 \
			-e cs_etm//u -m ,64K --realtime 2 chrt -f 1 branchy -r 1000
		taskset -pc 0,1 \$\$ >/dev/null
		record branches -j any,u -e cycles:u -c 300000 branchy -r 20000
		step branches-script perf script -i branches.data -F brstack
		step refused modelctl ../escape -- true 2>/dev/null
	END
	# A Neoverse N2, a Cortex-A710 and a Cortex-A510 r0p2, each with another ETE.
	guest --driver in-tree --without-trbe --el2 --cpus 3 --model timestamp-spacing=1024 \
		--model midr=0x410fd490:0x410fd470:0x410fd462 \
		--model ete=full:marks:lean --model align=6:0:11 --model idle-loss=on <<-END
			$(declare -f record)
			record mixed -e cs_etm//u -m ,256K sh -c \
				'for cpu in 0 1 2; do taskset -c \$cpu branchy -r 1500; done'
			record idle -C 1 -e cs_etm// --kcore --synth=no -m ,16M \
				taskset -c 1 sh -c 'sleep 0.05; branchy -r 100'
		END
}

# agrees MODE NAME FILTER [OPTION...]: the decode agrees with the log, and the filter
# is true of the totals.
agrees() {
	local decode=$BATS_FILE_TMPDIR/$2.decode totals

	succeeded "$2" || return
	[ -f "$decode" ] || trbe decode --json --symfs "$SYMFS" "$SHARE/$2.data" >"$decode"
	totals=$(branchlog "$1" "${@:4}" "$SHARE/$2.log" <"$decode") && holds "$3" <<<"$totals"
}

stats() {
	holds "$2" <"$SHARE/$1.json"
}

@test "the decode equals the log for a million branches, by CPU and by thread" {
	agrees equal plain '.decoded > 1000000' --exceptions
	agrees equal plain '.decoded > 1000000' --by thread
}

@test "the highest timestamp rate multiplies the trace" {
	agrees equal every-branch '.decoded > 0'
	agrees equal spaced '.decoded > 0'
	stats every-branch '.timestamps > .branches'
	stats spaced '.timestamps < .branches / 50'
	stats every-branch ".bytes > 4 * $(jq .bytes "$SHARE/spaced.json")"
}

@test "the statistics count what the decoder finds" {
	# shellcheck disable=SC2016 # The variable is jq's.
	report plain.data '$model[0] as $m | .instructions == $m.instructions and
		.taken_branches == $m.branches and .exceptions == $m.exceptions' \
		--slurpfile model "$SHARE/plain.json"
}

@test "stock perf finds the same branches" {
	succeeded stock-script
	# perf gives no target for a branch that an exception follows at once.
	branchlog dump "$SHARE/stock.log" | awk 'NF > 5 {
		if (held && !($4 == "exception" && $5 == to)) print held
		held = $4 == "exception" ? "" : $5 " " $6; to = $6 }' >"$BATS_TEST_TMPDIR/logged"
	awk '$2 == "=>" && $1 != "0" && $3 != "0" { print "0x" $1, "0x" $3 }' \
		"$SHARE/stock-script.out" | cmp - "$BATS_TEST_TMPDIR/logged"
	(($(wc -l <"$BATS_TEST_TMPDIR/logged") > 10000))
}

@test "every form of packet is emitted" {
	local name form

	for name in counted idle; do
		trbe decode --format packets --symfs "$SYMFS" "$SHARE/$name.data"
	done | grep -o 'I_[A-Z0-9_]*' | sort -u >"$BATS_TEST_TMPDIR/forms"
	for form in ASYNC TRACE_INFO TRACE_ON EXCEPT TIMESTAMP TS_MARKER ATOM_F{1..6} CCNT_F{1..3} \
		ADDR_{MATCH,S_IS0,L_32IS0,L_64IS0,CTXT_L_32IS0,CTXT_L_64IS0}; do
		grep -x "I_$form" "$BATS_TEST_TMPDIR/forms"
	done
}

@test "the return stack, cycle counts and branch broadcast decode to the log" {
	agrees equal counted '.decoded > 10000'
	agrees equal broadcast '.decoded > 10000 and .unknown_targets == 0'
}

@test "an address range traces each call of its function" {
	agrees ordered range '.decoded == .logged and .gaps == 0'
	# The in-tree driver's range is a byte too long, and takes in the next function's start.
	# shellcheck disable=SC2016 # The variable is jq's.
	report range.data '.functions | length <= 2 and any(.name == "op_rotate" and .entries == $n)' \
		--argjson n "$(awk '$2 == "op_rotate" { print $3 }' "$SHARE/range.out")"
}

@test "following a thread shows what ran untraced" {
	stats range '.untraced_instructions > 10 * .instructions'
	run -1 agrees flagged range true
}

@test "a wrap loses branches, and the log knows which" {
	stats wraps '.wraps > 0 and .interrupts >= .wraps and .branches_lost > 0'
	agrees flagged wraps ".lost == $(jq .branches_lost "$SHARE/wraps.json")"
}

@test "the in-tree driver survives overflows, spurious interrupts and a fault" {
	stats hostile '.overflows > 0 and .spurious > 0 and .faults > 0'
	agrees flagged hostile '.gaps > 1'
}

@test "the in-tree driver works at EL2 on a mix of cores with errata" {
	stats mixed '.cpus | all(.wraps > 0)'
	agrees flagged mixed '.decoded > 100000'
}

@test "the kernel at EL2 is traced, also after the registers were lost in idle" {
	stats idle '.cpus[1].power_downs > 0'
	agrees flagged idle '.lost == 0 and .decoded > 0.5 * .logged' --exceptions
	grep -q '"from":"0xffff[0-9a-f]\{12\}"' "$BATS_FILE_TMPDIR/idle.decode"
}

@test "each of perf's branch stacks is the log's last records, with their flags" {
	succeeded branches-script
	stats branches '.freezes > 10'
	branchlog dump "$SHARE/branches.log" | awk '
		function user(address) { return length(address) < 18 ? address : "0x0" }
		$7 ~ /R/ { record[$1, ++count[$1] % 64] = user($5) "/" user($6) "/" ($7 ~ /M/) }
		$4 == "invalidate" { count[$1] = 0 }
		$4 == "brbe-read" {
			for (i = 0; i < 64 && i < count[$1]; i++)
				printf "%s ", record[$1, (count[$1] - i) % 64]
			print ""
		}' | sort -u >"$BATS_TEST_TMPDIR/logged"
	awk 'NF {
		for (i = 1; i <= NF; i++) {
			split($i, field, "/")
			printf "%s/%s/%d ", field[1], field[2], field[3] == "M"
		}
		print ""
	}' "$SHARE/branches-script.out" | sort -u >"$BATS_TEST_TMPDIR/sampled"
	(($(wc -l <"$BATS_TEST_TMPDIR/sampled") > 10))
	grep -q '/1 ' "$BATS_TEST_TMPDIR/sampled"
	[ -z "$(comm -13 "$BATS_TEST_TMPDIR"/{logged,sampled} | head -n 1)" ]
}

@test "a recording's name cannot lead out of the folder" {
	ended_with 125 refused
	[ ! -e "$SHARE/../escape.log" ]
}
