#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The costs of SQLite requests, against the program's own clock readings and the model's cycles;
# and their timeline in Perfetto's protobuf.

# shellcheck disable=SC2016 # The filters' variables are jq's.
load helpers

TOOLS=$TOP/selftests/latency

setup_file() {
	guest --icount --cpus 1 <<-'END'
		many=(-n 1500 -w 400 -s 800 -f 1200) few=(-n 100 -w 20 -s 50 -f 80)
		step cycles modelctl model -- trbe record --cycles -o cycles.data -- requests "${many[@]}" -l cycles.txt
		step plain trbe record -o plain.data -- requests "${many[@]}" -l plain.txt
		step kernel trbe record --cycles --kernel -o kernel.data -- requests "${few[@]}" -l kernel.txt
		step bare perf record -e cs_etm//u --per-thread -m ,16M -o bare.data requests "${few[@]}"
		step lossy modelctl -n lossy overflow-every=20000 -- trbe record -o lossy.data -- requests -n 300
		step threads trbe record --cycles -o threads.data -- stacks 1 1
		chmod -R a+rX .
	END
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

# on NAME SUBCOMMAND [OPTION...]
on() {
	trbe "$2" --symfs "$SYMFS" "${@:3}" "$SHARE/$1.data"
}

requests() {
	on "$1" latency --function handle_request "${@:2}"
}

# Each of these prints a timeline's events as perfetto.awk does.
protobuf_events() {
	protoc --decode perfetto.protos.Trace -I "$TOOLS" "$TOOLS/perfetto.proto" <"$1" >decoded
	awk -f "$TOOLS/perfetto.awk" decoded
}

json_events() {
	jq -r '.traceEvents[] | select(.ph != "M") |
		[.ph, .pid, .tid, (.ts * 1000 | round), .cat, .name, .args.instructions] | @tsv' "$1"
}

@test "the planted requests come first, each with its cause" {
	for name in cycles plain kernel; do
		succeeded $name
		requests $name --json | holds '(.slowest[:3] | sort_by(.index)) as [$work, $sleep, $faults] |
			[$work, $sleep, $faults | .index] == $planted and .cut == 0 and
			$work.cause == "work" and $work.culprit.name == "audit_accounts" and
			$work.extra[0].name == "sqlite3VdbeExec" and
			$sleep.cause == "wait" and $sleep.culprit.stack[1] == "wait_for_lock" and
			$sleep.waiting >= 5e6 and $sleep.running < 1e5 and
			$faults.cause == "fault" and $faults.culprit.name == "grow_cache" and
			$faults.culprit.count == 1000' \
			--argjson planted "$(awk '$2 ~ /^(work|sleep|faults)$/ { print $1 }' "$SHARE/$name.txt" | jq -s)"
	done
	run -0 requests cycles
	[[ $output == *"Cause: extra work in audit_accounts"* && $output == *"Cause: page faults in grow_cache"* ]]
	[[ $output == *"Cause: waiting in wait_for_lock > "* ]]
}

@test "every request's time and start lie within the bounds, and 99% of the times are close" {
	for name in cycles plain kernel; do
		requests $name --json --each --clock monotonic |
			jq --rawfile log "$SHARE/$name.txt" -f "$TOOLS/accuracy.jq" |
			holds '.requests == $all and .outside == 0 and .close >= 0.99 * $all and
				.median_width < (if $name == "plain" then 3 else 0.4 end)' \
				--argjson all "$(grep -c '^[0-9]' "$SHARE/$name.txt")" --arg name $name
	done
}

@test "each call's cycles are the model's, to within the counting threshold" {
	model-cycles "$SHARE/model.log" "$SHARE/cycles.data" "$SYMFS" handle_request >model
	requests cycles --json --each | holds '($model | length) == 1500 and
		all(.each[]; (.cycles - $model[.index] | fabs) < 256) and
		.cycles.max > .instructions.max + 1e5' --slurpfile model model
}

@test "the report, annotations, flame graphs and exports all have those cycles" {
	model=$(model-cycles "$SHARE/model.log" "$SHARE/cycles.data" "$SYMFS" handle_request | jq -s add)
	on cycles report --json >totals
	on cycles report --folded --cycles | awk '{ all += $NF } /;handle_request[; ]/ { own += $NF } END { print own, all }' |
		jq -s . | holds '(.[0] / $model - 1 | fabs) < 0.002 and (.[1] / $report[0].cycles - 1 | fabs) < 1e-4' \
		--argjson model "$model" --slurpfile report totals
	holds '.ipc == .instructions / .cycles and .ipc < 0.97 and .threads[0].cycles == .cycles and
		(([.functions[].cycles] | add) - .cycles | fabs) < (.functions | length)' <totals
	on cycles report --json --engine opencsd -j 1 | cmp - totals
	on cycles report --json --no-cycles | holds '.cycles == null and del(.. | .cycles?, .ipc?) ==
		($report[0] | del(.. | .cycles?, .ipc?))' --slurpfile report totals

	on cycles annotate --json --function grow_cache | holds '($report[0].functions[] | select(.name == "grow_cache").cycles) as $own |
		[.functions[0].cycles, ([.instructions[].cycles] | add), ([.lines[].cycles] | add)] == [$own, $own, $own]' \
		--slurpfile report totals
	on cycles annotate --function grow_cache | grep 'Count  *Cycles  *IPC  *Address'
	on cycles report --html - | grep -F 'data-unit=cycles'

	cycles=$(jq .cycles totals)
	on cycles profile --format callgrind -o callgrind.out
	callgrind_annotate callgrind.out | tr -d , | grep -E " $cycles .*PROGRAM TOTALS"
	on cycles profile --format pprof -o cycles.pprof
	go tool pprof -top -sample_index cycles cycles.pprof | grep -F "of $cycles total"

	report plain.data '.cycles == null and .ipc == null'
	run -1 on plain report --folded --cycles
	[[ $output == *"no cycle counts"* ]]
}

@test "times on the wall clock and on CLOCK_MONOTONIC match the program's, and select" {
	read -r _ _ before start _ after < <(grep '^800 ' "$SHARE/cycles.txt")
	lead=$(awk '$1 == "wall" { print $2 }' "$SHARE/cycles.txt")
	wall=$(requests cycles --json --clock wall --slowest 3 | grep -o '"index":800,[^[]*' | grep -oP '"start":\K\d+')
	((wall - lead > before - 2000 && wall - lead < start + 2000))

	seconds() { printf '%d.%09d' $(($1 / 1000000000)) $(($1 % 1000000000)); }
	period=$(seconds $((before - 2000))),$(seconds $((after + 2000)))
	requests cycles --json --clock monotonic --time "$period" | holds '.calls == 1 and .slowest[0].waiting >= 5e6'
	on cycles decode --json --clock monotonic --time "$period" --function wait_for_lock | jq -s 'map(.time)' |
		holds 'length > 0 and min > $before and max < $after' --argjson before "$before" --argjson after "$after"
	run -1 requests bare --clock wall
	[[ $output == *"no reading of the wall clock"* ]]
}

@test "the command that a slow call prints draws that call alone" {
	requests cycles --json | jq '.slowest[] | select(.cause == "wait")' >call
	eval "$(jq -r .command call)"
	protobuf_events call.pftrace >events
	[ "$(grep -c handle_request events)" -eq 1 ]
	grep -P '^B\t.*\twait\t\[waiting\]' events
	holds '.start == $start and .start + .nanoseconds == $stop and .instructions == $instructions' \
		--argjson start "$(head -n 1 events | cut -f 4)" --argjson stop "$(tail -n 1 events | cut -f 4)" \
		--argjson instructions "$(tail -n 1 events | cut -f 7)" <call
	run -1 on cycles timeline --function handle_request --call 1500 -o none.pftrace
	[[ $output == *"no call 1500"* && ! -e none.pftrace ]]
}

@test "the protobuf has the events of the JSON, in at most 30 bytes a call" {
	for arguments in threads "kernel --min-duration 20us" "lossy --function handle_request --max-depth 3" \
		"cycles --inline --function handle_request --call 800"; do
		read -r name options <<<"$arguments"
		# shellcheck disable=SC2086 # The options are separate words.
		on "$name" timeline $options -o out.json && on "$name" timeline $options -o out.pftrace
		protobuf_events out.pftrace >"$name"
		json_events out.json >expected
		[ -s expected ]
		cmp <(cut -f 1-6 "$name") <(cut -f 1-6 expected)
		paste "$name" expected | awk -F '\t' '$7 != "" && $7 != $14 { exit 1 }'
	done
	[ "$(cut -f 3 threads | sort -u | wc -l)" -eq 2 ]
	grep -qP '\tgap\tGAP overflow' lossy
	grep -qP '^i\t.*\texception\tcall' kernel
	grep -qP '\tinlined\tnow\t' cycles

	calls=$(on cycles timeline -o - | grep -c '"ph":"B"')
	[ "$(on cycles timeline --format perfetto -o - | wc -c)" -le $((30 * calls)) ]
}

@test "--min-duration and --max-depth leave out just what they say" {
	slices() {
		on threads timeline "$@" -o out.json
		json_events out.json | awk -F '\t' '$1 == "B" { start[$3, ++depth[$3]] = $4; what[$3, depth[$3]] = $5 " " $6 }
			$1 == "E" { at = depth[$3]--; print $4 - start[$3, at], at, $3, $4, what[$3, at] }'
	}
	slices >all
	slices --min-duration 1.5us | diff - <(awk '$1 >= 1500' all)
	slices --max-depth 5 | grep -v ' wait ' | diff - <(awk '$2 <= 5 && $5 != "wait"' all)
}

@test "calls that a gap cuts are counted apart" {
	requests lossy --json | holds '.cut > 5 and .calls + .cut >= 295 and .calls + .cut <= 300 and
		.instructions.min >= $whole.instructions.min' --argjson whole "$(requests plain --json --slowest 0)"
}

@test "a capture without times or cycles gives instructions, and says how to record the rest" {
	run -0 --separate-stderr requests bare --json
	# shellcheck disable=SC2154 # run sets it.
	[[ $stderr == *"no timestamps and no cycle counts; record with 'trbe record --cycles'"* ]]
	holds '.calls == 100 and .nanoseconds == null and .cycles == null and .ranked_by == "instructions" and
		.slowest[0].index == 20 and .slowest[0].culprit.name == "audit_accounts" and
		any(.slowest[1].events[]; .kind == "fault" and .count == 1000)' <<<"$output"
	run -1 on bare latency --function absent
	[[ $output == *"no call of absent"* ]]
	run -2 on bare latency
}

@test "a profile warns that SQLite, which ran most, has no line tables" {
	trbe profile --symfs "$SYMFS" "$SHARE/plain.data" --binary "$SYMFS/opt/bin/requests" -o profile 2>warned
	grep -E 'no line tables for 9[0-9]% of what ran' warned
}

@test "the page has the causes, and shows a hostile name as text" {
	cp -al "$SYMFS" symfs
	rm symfs/opt/bin/requests
	aarch64-linux-gnu-objcopy --redefine-sym 'grow_cache=<img src=x>' "$SYMFS/opt/bin/requests" symfs/opt/bin/requests
	SYMFS=symfs
	requests cycles --html page.html
	grep -F '1,500 calls of <code>handle_request</code>' page.html
	grep -F 'fault</b> in <code>handle_request &gt; &lt;img src=x&gt;</code>' page.html
	grep -F 'work</b> in <code>audit_accounts</code>' page.html
	grep -F -- '--call 800</code>' page.html
	run -1 grep -F '<img' page.html
}
