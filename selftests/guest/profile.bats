#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# trbe profile, judged by the optimisers that read its output, and by the subject's own counters.

# shellcheck disable=SC2016,SC2030,SC2031 # Some variables are jq's, and $output is bats's.
load helpers
load ../optimisers/optimisers

LIBRARY=mix
PROGRAM='ones|classify|compare|on_signal'
SYSTEM_CALL=__arm64_sys_getppid

setup_file() {
	mkdir -p "$SHARE"
	cd "$SHARE" || return
	install_tools
	build_layouts
	build_module module
	clang-19 -O2 -g -fdebug-info-for-profiling "$SOURCES/contexts.c" -o contexts
	guest <<-'END'
		for program in {pie,fixed,shared}-{lld,bfd} flow-sensitive probes by-{22,gcc}; do
			step $program trbe record -o $program.data -- ./$program 3
		done
		step kernel trbe record --kernel -o kernel.data -- ./pie-lld 3
		step contexts trbe record -o contexts.data -- ./contexts 40
		step more-contexts trbe record --kernel -o more-contexts.data -- ./contexts 7
		step kernel-id perf buildid-list --kernel
		step stacks perf record -b -e cycles:u -c 300000 --no-bpf-event -N -o stacks.data \
			./fixed-lld 100
		mkdir live
		step live env -C live trbe record --profile profile -- ../pie-bfd 3
		step idle trbe record --profile idle --binary pie-lld -- true
		step untraced perf record -e dummy:u --no-bpf-event -B -N -o untraced.data true
		for seed in 1 2 3 4; do
			step run$seed trbe record --profile run$seed.counts --format counts -- ./pie-lld 1 $seed
		done
		RUN=/sys/module/subject/parameters/run
		insmod module/subject.ko
		step module trbe record --kernel --lossless -o module.data -- cat $RUN
		rmmod subject
		step late-module trbe record --kernel --lossless -o late-module.data -- \
			sh -c "insmod module/subject.ko; sleep 1; cat $RUN"
	END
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
	finished llvm "$binary" "$capture" --convert=llvm-profgen-19
	llvm_agrees finished "$expected"
	finished clang "$binary" "$capture"
	llvm_agrees finished "$expected"
	finished autofdo "$binary" "$capture"
	offsets_agree finished "$expected" "$binary"
	profile autofdo-0.19 "$binary" "$capture"
	gcov_agrees autofdo-0.19.gcov "$expected"
	profile bolt "$binary" "$capture" | grep 'mismatching.*: 0 '
	bolt_agrees bolt.fdata "$expected" "$binary" 22
	finished bolt "$binary" "$capture" --convert=perf2bolt-19
	bolt_agrees finished "$expected" "$binary" 19

	profile perf "$binary" "$capture"
	llvm_agrees perf.prof "$expected"
	# AutoFDO 0.19 takes an offset in perf.data for an address, which with lld it is not.
	if [[ $2 != *lld* ]]; then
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

@test "counts that GNU parallel reduces are the sum of the runs" {
	parallel -N 2 trbe profile {} --format counts -o 'sum{#}' ::: "$SHARE"/run?.counts
	trbe profile "$SHARE"/run{4,3,2,1}.counts --binary "$SHARE/pie-lld" -o direct
	profile llvm "$SHARE/pie-lld" sum{1,2}
	cmp llvm direct
	llvm_agrees llvm.prof "$(counters '.*' "$SHARE"/run?.out)"
}

@test "clang 19 and 22 build with either kind of profile, and find each function's calls in it" {
	calls=$(counters classify "$SHARE/by-22.out" | awk '$3 == 4 { print $4 }')
	for how in clang 'llvm --convert=llvm-profgen-'{19,22}; do
		read -r format option <<<"$how"
		finished "$format" "$SHARE/by-22" "$SHARE/by-22.data" ${option:+"$option"}
		llvm_agrees finished "$(counters '.*' "$SHARE/by-22.out")"
		for version in 19 22; do
			"clang-$version" -O2 -Werror -fdebug-info-for-profiling -fprofile-sample-use=finished \
				-S -emit-llvm "$SOURCES/subject.c" -o "$version.ll"
			# LLVM 19 adds one.
			grep "function_entry_count\", i64 $((calls + (version == 19)))\b" "$version.ll"
		done
	done
}

@test "the kernel's flow-sensitive discriminators are understood" {
	succeeded flow-sensitive
	finished clang "$SHARE/flow-sensitive" "$SHARE/flow-sensitive.data"
	llvm_agrees finished "$(counters '.*' "$SHARE/flow-sensitive.out")"
}

@test "a build with pseudo probes has source lines, though libdw alone finds none" {
	succeeded probes
	finished llvm "$SHARE/probes" "$SHARE/probes.data" --convert
	calls=$(counters classify "$SHARE/probes.out" | awk '$3 == 4 { print $4 }')
	llvm_listing finished | grep -A 1 '^_ZL8classify' | grep -x " 1: $calls"
	trbe annotate --json --symfs "$SYMFS" "$SHARE/probes.data" --function classify |
		holds 'any(.lines[]; .count == $calls)' --argjson calls "$calls"

	run -1 finished clang "$SHARE/probes" "$SHARE/probes.data"
	[[ $output == *'has pseudo probes'* ]]
}

@test "GCC compiles with its profile, and gives each block its count" {
	succeeded by-gcc
	finished gcc "$SHARE/by-gcc" "$SHARE/by-gcc.data"
	gcc-14 -O2 -Werror -fauto-profile=finished -fdump-ipa-afdo -c "$SOURCES"/{subject,library}.c
	gcc_agrees "$(counters '.*' "$SHARE/by-gcc.out")" ./*.afdo
}

# branches: "KIND FROM TO" for each of fixed-lld's run, in order, with X:0 for the libraries.
branches() {
	trbe decode --json --symfs "$SYMFS" "$SHARE/fixed-lld.data" |
		jq -r 'select(.type == "branch") | "\(.kind) \(.from) \(.to)"' |
		sed -E 's/0x[0-9a-f]{9,}|null/X:0/g; s/0x//g'
}

@test "Propeller's frequencies are the branches of the listing, and the ones not taken" {
	trbe profile --symfs "$SYMFS" "$SHARE/fixed-lld.data" --binary "$SHARE/fixed-lld" \
		--format propeller -o frequencies
	protoc --decode=Frequencies -I "$SOURCES" frequencies.proto <frequencies |
		perl -0777 -ne 'sub at { $_[0] == ~0 ? "X:0" : sprintf "%x", $_[0] }
			print "taken ", at($1), " ", at($2), " $3\n" while /from: (\d+)\s+to: (\d+)\s+count: (\d+)/g;
			print "not ", at($1), " $2\n" while /at: (\d+)\s+count: (\d+)/g' >decoded
	branches | awk '$2 != "X:0" { n["taken " $2 " " $3]++ } END { for (b in n) print b, n[b] }' |
		sort | diff - <(grep '^taken [^X]' decoded | sort)

	# mix has one conditional branch, and the counter 13 is on one side of it.
	read -r start size _ < <(aarch64-linux-gnu-nm -S "$SHARE/fixed-lld" | grep -w mix)
	read -r calls some < <(counters mix "$SHARE/fixed-lld.out" | cut -d ' ' -f 4 | xargs)
	while read -r _ at count; do
		((0x$at < 0x$start || 0x$at >= 0x$start + 0x$size)) || echo "$count"
	done < <(grep ^not decoded) >in-mix
	[[ $(<in-mix) == "$some" || $(<in-mix) == $((calls - some)) ]]
}

@test "BOLT 22 learns nothing more from its T and R records of the same run" {
	branches | awk 'last && last !~ /X:0 X:0/ { n[last " " $2]++ }
		{ last = ($1 == "return" ? "R " : "T ") $2 " " $3 }
		END { for (trace in n) print trace, n[trace] }' >traces
	perf2bolt-22 --aggregate-only --pa -p traces -o theirs "$SHARE/fixed-lld"
	finished bolt "$SHARE/fixed-lld" "$SHARE/fixed-lld.data" --convert=perf2bolt-22
	[ "$(wc -l <theirs)" -gt 100 ]
	diff /dev/null <(comm -23 <(sort theirs) <(sort finished))
}

# module_is_exact RECORDING
module_is_exact() {
	local module=$SHARE/module/subject.ko expected

	succeeded "$1"
	expected=$(counters '.*' "$SHARE/$1.out")
	[ "$(wc -l <<<"$expected")" -eq 4 ]
	finished clang "$module" "$SHARE/$1.data"
	llvm_agrees finished "$expected"
	finished autofdo "$module" "$SHARE/$1.data"
	offsets_agree finished "$expected" "$module"
}

@test "a module has exact counts" { module_is_exact module; }
@test "so has one that was loaded during the recording" { module_is_exact late-module; }

@test "a module's counts merge without its file, and the kernel's build takes their profile" {
	for run in module late-module; do
		trbe profile --symfs "$SYMFS" "$SHARE/$run.data" --format counts -o $run
	done
	finished gcc "$SHARE/module/subject.ko" module late-module
	build_module again KCFLAGS="-fauto-profile=$PWD/finished -fdump-ipa-afdo"
	gcc_agrees "$(counters '.*' "$SHARE"/{,late-}module.out)" again/*.afdo

	run -1 finished llvm "$SHARE/module/subject.ko" module
	[[ $output == *'is a kernel module'*'clang, gcc or autofdo'* ]]
}

# Sums the counts of each context, given as "CONTEXT COUNT". The program knows no discriminators and
# does not count its helpers, and an inlined function has no entries.
by_context() {
	sed -E 's/\.[0-9]+ @/ @/g' | grep -vE '(count|print_calls|inlined) [0-9]+$' |
		awk '{ count = $NF; $NF = ""; sum[$0] += count } END { for (key in sum) print key sum[key] }' | sort
}

@test "each calling context has the program's own count, over two runs, and clang builds with them" {
	local version

	cat "$SHARE"/{,more-}contexts.out | by_context >expected
	grep -q ' @ inlined:3 @ leaf ' expected
	trbe profile --symfs "$SYMFS" --format counts --contexts -o first.counts "$SHARE/contexts.data"
	profile llvm-cs "$SHARE/contexts" first.counts "$SHARE/more-contexts.data"
	for version in 19 22; do
		"llvm-profgen-$version" --binary="$SHARE/contexts" --unsymbolized-profile=llvm-cs --output=text \
			--format=text --csspgo-preinliner=0 --gen-cs-nested-profile=0 --csprof-merge-cold-context=0
		sed -n 's/^\[\(.*\)\]:[0-9]*:/\1 /p' text | by_context | diff expected -

		finished llvm-cs "$SHARE/contexts" first.counts --convert="llvm-profgen-$version"
		"clang-$version" -O2 -g -fdebug-info-for-profiling -Werror -fprofile-sample-use=finished \
			-S -emit-llvm "$SOURCES/contexts.c" -o - >ir
		grep -q '"branch_weights"' ir
	done
}
