#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# trbe profile, judged by the optimisers that read its output, and by the subject's own counters.
# Documentation/autofdo.md runs here too.

# shellcheck disable=SC2016,SC2030,SC2031 # Some variables are jq's, and $output is bats's.
load helpers
load ../optimisers/optimisers

LIBRARY=mix
PROGRAM='ones|classify|compare|on_signal'
SYSTEM_CALL=__arm64_sys_getppid

# The page's blocks that record go to the guest, and the others stay here. They take turns as
# page0.sh, page1.sh and so on.
split_page() {
	awk '$0 == "```sh" { inside = 1; block = ""; next }
		inside && $0 == "```" {
			part += (block ~ /trbe record/) != part % 2
			printf "%s", block >("page" part ".sh")
			inside = 0
		}
		{ block = block $0 "\n" }' "$TOP/Documentation/autofdo.md"
}

setup_file() {
	mkdir -p "$SHARE"
	cd "$SHARE" || return
	install_tools
	build_layouts
	cp "$SOURCES"/*.[ch] .
	split_page

	step page0 bash -ex page0.sh
	guest <<-'END'
		step page1 bash -ex page1.sh
		for program in {pie,fixed,shared}-{lld,bfd}; do
			step $program trbe record -o $program.data -- ./$program 3
		done
		step kernel trbe record --kernel -o kernel.data -- ./pie-lld 3
		step kernel-id perf buildid-list --kernel
		step stacks perf record -b -e cycles:u -c 300000 --no-bpf-event -N -o stacks.data \
			./fixed-lld 100
		mkdir live
		step live env -C live trbe record --profile profile -- ../pie-bfd 3
		step idle trbe record --profile idle --binary pie-lld -- true
		step untraced perf record -e dummy:u --no-bpf-event -B -N -o untraced.data true
	END
	step page2 bash -ex page2.sh
	guest <<<'step page3 bash -ex page3.sh'
	step page4 bash -ex page4.sh
}

setup() {
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
}

# is_exact RECORDING BINARY FUNCTIONS: in every format, after the command that trbe printed.
is_exact() {
	local binary=$SHARE/$2 capture=$SHARE/$1.data expected

	succeeded "$1"
	expected=$(counters "$3" "$SHARE/$1.out")
	profile llvm "$binary" "$capture"
	llvm_agrees llvm.prof "$expected"
	profile autofdo "$binary" "$capture"
	gcov_agrees autofdo.gcov "$expected"
	profile bolt "$binary" "$capture" | grep 'mismatching.*: 0 '
	bolt_agrees bolt.fdata "$expected" "$binary"

	profile perf "$binary" "$capture"
	llvm_agrees perf.prof "$expected"
	# AutoFDO 0.19 takes an offset in perf.data for an address, which with lld it is not.
	if [[ $2 == *lld* ]]; then
		grep 'releases of AutoFDO disagree' autofdo.warned
	else
		[ ! -s autofdo.warned ]
		create_gcov --gcov_version=2 --binary="$binary" --profile=perf --gcov=perf.gcov
		gcov_agrees perf.gcov "$expected"
	fi

	profile counts "$binary" "$capture"
	cmp counts.llvm llvm
}

@test "a PIE from lld has exact counts in every format" {
	is_exact pie-lld pie-lld "$PROGRAM|$LIBRARY"
}

@test "a PIE from GNU ld" { is_exact pie-bfd pie-bfd "$PROGRAM|$LIBRARY"; }
@test "a program at a fixed address from lld" { is_exact fixed-lld fixed-lld "$PROGRAM|$LIBRARY"; }
@test "the same from GNU ld" { is_exact fixed-bfd fixed-bfd "$PROGRAM|$LIBRARY"; }
@test "a shared library from lld" { is_exact shared-lld liblld.so "$LIBRARY"; }
@test "a shared library from GNU ld" { is_exact shared-bfd libbfd.so "$LIBRARY"; }

@test "so has a program in a trace with the kernel" {
	succeeded kernel
	profile llvm "$SHARE/pie-lld" "$SHARE/kernel.data"
	llvm_agrees llvm.prof "$(counters '.*' "$SHARE/kernel.out")"
}

@test "the kernel has a system call as often as the program made it" {
	calls=$(counters classify "$SHARE/kernel.out" | awk '$1 == 6 { print $4 }')
	[ "$calls" -gt 0 ]
	make_vmlinux "$SHARE/kernel.data/kcore_dir/kallsyms" "$(<"$SHARE/kernel-id.out")" \
		$SYSTEM_CALL
	# How much else the kernel ran depends on the host's speed, and with it perf.data's scale.
	for format in llvm perf; do
		profile $format vmlinux "$SHARE/kernel.data"
		scaled=$(trbe profile --json --format $format --binary vmlinux -o again.$format \
			--symfs "$SYMFS" "$SHARE/kernel.data" | jq "$calls / .scale | round")
		[[ $format == perf || $scaled == "$calls" ]]
		llvm_listing $format.prof | grep -x "$SYSTEM_CALL:[1-9][0-9]*:$scaled"
	done

	# The machine that records need not have vmlinux.
	trbe profile --symfs "$SYMFS" "$SHARE/kernel.data" --format counts -o counts
	trbe profile counts --binary vmlinux -o - | cmp - llvm
}

@test "branch stacks give each branch as often as perf lists it" {
	succeeded stacks
	profile llvm "$SHARE/fixed-lld" "$SHARE/stacks.data"
	grep '^Wrote sampled counts' said
	llvm_listing llvm.prof | grep '^main:[1-9]'

	trbe profile "$SHARE/stacks.data" --binary "$SHARE/fixed-lld" --format bolt -o bolt
	perf script -i "$SHARE/stacks.data" -F brstack | tr -s ' ' '\n' |
		awk -F / '$1 ~ /^0x2.....$/ && $2 ~ /^0x2.....$/ {
				branch = substr($1, 3) " " substr($2, 3)
				taken[branch]++
				missed[branch] += $3 ~ /M/
			}
			END { for (branch in taken) print "B", branch, taken[branch], missed[branch] }' |
		sort >listed
	[ "$(wc -l <listed)" -gt 20 ]
	grep '^B' bolt | grep -v X: | sort | diff listed -
}

@test "trbe record --profile gives exact counts, and leaves no trace on disk" {
	succeeded live
	[ "$(ls "$SHARE/live")" = profile ]
	llvm-profgen-19 --binary="$SHARE/pie-bfd" --unsymbolized-profile="$SHARE/live/profile" \
		--output=live.prof
	llvm_agrees live.prof "$(counters '.*' "$SHARE/live.out")"
}

# refused MESSAGE CAPTURE BINARY
refused() {
	echo older >out
	run -1 trbe profile --symfs "$SYMFS" "$SHARE/$2" --binary "$3" -o out
	[[ $output == *"$1"* && $(<out) == older ]]
}

@test "no trace, the wrong binary and a binary that never ran each have their message" {
	succeeded untraced
	refused 'there is no trace in it' untraced.data "$SHARE/pie-lld"
	cp "$SHARE/pie-bfd" pie-lld
	refused 'pie-lld is the wrong binary' pie-lld.data pie-lld
	refused 'liblld.so never ran' pie-lld.data "$SHARE/liblld.so"

	ended_with 1 idle
	grep 'pie-lld never ran' "$SHARE/idle.err"
	[ ! -e "$SHARE/idle" ]
}

@test "the next command works whatever the files are called" {
	cp "$SHARE/pie-lld" "./-a 'b' \$(c)"
	trbe profile --json --symfs "$SYMFS" "$SHARE/pie-lld.data" --binary "-a 'b' \$(c)" \
		--format bolt -o $'-d\n\e;e' >said
	holds '.sampled == false and .gaps == 0 and (.next | test("^[ -~]*$"))' <said
	eval "$(jq -r .next said)"
	[ -s $'./-d\n\e;e.fdata' ]
}

@test "the manual's commands work" {
	for part in 0 1 2 3 4; do
		succeeded page$part
	done
	[ ! -e "$SHARE/page5.sh" ]
	llvm_agrees "$SHARE/subject.prof" "$(counters '.*' "$SHARE/page1.out")"
}

# improved PROGRAM: the manual's figures for it are within 2% of the second trace's.
improved() {
	local row

	cd "$SHARE" || return
	grep -q '^checksum' subject.txt
	cmp subject.txt "$1.txt"
	cat subject.json "$1.json"
	holds '.[1].taken_branches < .[0].taken_branches * 0.95' --slurp < <(cat subject.json "$1.json")
	for program in subject "$1"; do
		report "$program.data" '.complete'
		row=$(grep "^| \`$program\` " "$TOP/Documentation/autofdo.md" | tr -d , | cut -d '|' -f 3,5)
		holds '[.taken_branches / $row[0], .instructions / $row[1]] | all(0.98 < . and . < 1.02)' \
			--argjson row "[${row/|/,}]" <"$program.json"
	done
}

@test "after AutoFDO the program gives the same output with fewer taken branches" {
	improved subject-autofdo
}

@test "after BOLT too" {
	improved subject-bolt
}

@test "counts that GNU parallel reduces are the sum of the runs" {
	succeeded page4
	trbe profile "$SHARE"/run{4,3,2,1}.counts --binary "$SHARE/subject" -o - |
		cmp - "$SHARE/fleet.llvm"
	profile llvm "$SHARE/subject" "$SHARE"/sum{1,2}.counts
	llvm_agrees llvm.prof "$(counters '.*' "$SHARE"/run?.txt)"
}
