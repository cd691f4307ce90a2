#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Listings and pictures of a program that counts its own calls, and whose stacks are known.

# shellcheck disable=SC2016 # The filters' variables are jq's.
load helpers

setup_file() {
	guest <<-'END'
		step user trbe record -o user.data -- stacks 2 1
		step kernel trbe record --kernel -m 16M -o kernel.data -- stacks 1
		step wide taskset -c 0 trbe record --kernel -C 1 -m 32M -o wide.data -- taskset -c 1 stacks 1 1
		step lossy modelctl -n lossy overflow-every=20000 -- trbe record -o lossy.data -- stacks 4
		step filtered trbe record --function compare -o filtered.data -- stacks 1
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

# same_counts NAME <FUNCTIONS: each function comes as often as the program says it was called.
same_counts() {
	sed -E 's/^cave::descend(\(int\))?$/descend/' | sort | uniq -c | awk '{ print "calls", $2, $1 }' >found
	grep -c '^calls' "$SHARE/$1.out"
	run -1 grep -vxFf found "$SHARE/$1.out"
}

# The stacks in which the marker functions ran, from work() on, without the C library's own frames.
marker_stacks() {
	on "$1" report --folded |
		sed -En 's/.*;work;(.*;(after_[a-z_]+|in_handler|in_cleanup)) [0-9]+$/\1/p' |
		sed -E 's/raise;.*;on_signal/raise;on_signal/; s/cave::descend/descend/g' |
		LC_ALL=C sort -u
}

# Slices must nest, in order of time on each track. Prints the name of each call.
timeline_calls() {
	jq -r '.traceEvents[] | select(.ph == "B" or .ph == "E") | [.ph, .tid, .ts, .cat, .name] | @tsv' "$1" |
		awk -F '\t' '
			$3 < time[$2] || (depth[$2] += $1 == "B" ? 1 : -1) < 0 { bad = 1 }
			{ time[$2] = $3 }
			$4 == "call" { print $5 }
			END { for (tid in depth) bad += depth[tid]; exit bad != 0 }'
}

@test "the tree has each call once, with and without the kernel" {
	for name in user kernel wide; do
		succeeded $name
		on $name decode --format calls | awk '/\(\/opt\/bin\/stacks\)/ { print $4 }' >names
		same_counts $name <names
	done
}

@test "stacks survive tail calls, longjmp, signals, C++ exceptions, the kernel and its switches" {
	for name in user kernel wide; do
		marker_stacks $name | diff - <(
			cat <<-'END'
				catch_fall;after_catch
				catch_fall;descend;descend;descend;in_cleanup
				catch_fall;descend;descend;in_cleanup
				catch_fall;descend;in_cleanup
				dive;dive;after_longjmp
				pong;after_tail_calls
				take_signals;after_siglongjmp
				take_signals;after_signal
				take_signals;raise;on_signal;in_handler
			END
		)
	done
}

@test "folded stacks add up to the total, and to each function's own count" {
	for name in user kernel lossy; do
		on $name report --folded >folded
		report $name.data '.instructions == $all and (.functions[] | select(.name == "fib").instructions) == $fib' \
			--argjson all "$(awk '{ n += $NF } END { print n }' folded)" \
			--argjson fib "$(awk '/;fib [0-9]+$/ { n += $NF } END { print n }' folded)"
	done
}

@test "the timeline's slices nest, and number what the program counted" {
	run -0 on user timeline -o timeline.json
	[[ $output == *interpolated* ]]
	timeline_calls timeline.json >names
	same_counts user <names
	holds '[.traceEvents[] | select(.name == "thread_name").args.name] == ["stacks", "stacks"]' <timeline.json
}

@test "the timeline draws every gap, and still nests" {
	on lossy timeline -o timeline.json
	timeline_calls timeline.json >/dev/null
	report lossy.data '.gaps.overflow > 3 and .gaps.overflow == $drawn' \
		--argjson drawn "$(grep -c '"name":"GAP overflow"' timeline.json)"
}

@test "a function that was traced alone has each call, side by side" {
	on filtered decode --format calls --json --function compare | jq -s 'map(select(.type == "call"))' |
		holds 'length == $calls and all(.depth == 0)' \
			--argjson calls "$(awk '$2 == "compare" { print $3 }' "$SHARE/filtered.out")"
}

@test "selections by thread and by time divide the instructions exactly" {
	count() {
		on user decode --format ranges "$@" | awk '$4 ~ /^[0-9]+$/ { n += $4 } END { print n }'
	}
	read -r tid instructions < <(on user report --json | jq -r '.threads[1] | "\(.tid) \(.instructions)"')
	[ "$(count --tid "$tid")" -eq "$instructions" ]
	middle=$(on user decode --function after_catch | awk 'NR == 1 { print $3 }')
	report user.data '.instructions == $before + $after and $before > 0 and $after > 0' \
		--argjson before "$(count --time ",$middle")" --argjson after "$(count --time "$middle,")"

	on user timeline --time "$middle," --function cave::descend -o part.json
	timeline_calls part.json >names
	grep -qx in_cleanup names
	run -1 grep -x fib names
}

@test "the instructions of a function are those that objdump shows, with their lines" {
	on user decode --format insns --json --function after_catch | jq -s 'map(select(.type == "instruction"))' >listed
	aarch64-linux-gnu-objdump -d --disassemble=after_catch "$SYMFS/opt/bin/stacks" |
		awk '/^ +[0-9a-f]+:/ { print $2, $3 }' | sort -u >expected
	jq -r '.[] | "\(.opcode) \(.text | split(" ")[0])"' listed | sort -u | diff - expected
	holds 'all(.file | endswith("stacks.cc")) and .[0].line == $line' <listed \
		--argjson line "$(grep -n '^LEAF(after_catch)' "$TOP/selftests/workloads/stacks.cc" | cut -d: -f1)"
}

@test "in a browser the page zooms, searches and shows hostile names as text" {
	local name=$'</script></title><img src=x onerror=alert(1)>\'"&amp;\e[31m\xff;%s'
	local shown='</script></title><img src=x onerror=alert(1)>'\''"&amp;\x1b[31m\xff;%s'

	cp -al "$SYMFS" symfs
	rm symfs/opt/bin/stacks
	aarch64-linux-gnu-objcopy --redefine-sym "fib=$name" "$SYMFS/opt/bin/stacks" symfs/opt/bin/stacks
	SYMFS=symfs
	on lossy report --html page.html
	on lossy timeline -o - | holds 'any(.traceEvents[]; .name == $name)' --arg name "$shown"
	on lossy report --folded | grep -qF ";${shown//;/:} "

	browse page-probe.html | tee seen

	on lossy report --json | holds '$seen[0] as $page | .instructions as $all |
		(.functions[] | select(.name // "" | contains("onerror")).instructions) as $own |
		$page.images == 0 and $page.scripts == 1 and ($page.functions | index($name)) and
		$page.frame == $name and $page.total == $all and
		($page.verdict | startswith("The trace is incomplete")) and $page.holes > 0 and
		($page.losses | contains("overflow") and contains("Remedy")) and
		$page.share_before < 0.5 and $page.share_after > 0.99 and
		$page.found > 0.9 * $own and $page.found <= $own' --slurpfile seen seen --arg name "$shown"
}
