#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Bare dumps, and captures whose code is not where it ran. The dump and the phone's trace are from silicon.

bats_require_minimum_version 1.5.0

setup() {
	PATH=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}:$PATH
	CAPTURES=${TRBE_CAPTURES:-$BATS_TEST_DIRNAME/../../../shared/captures}
	[ -d "$CAPTURES" ] || skip "no reference captures"
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
	RAW=$CAPTURES/raw-dump
	IMAGES=(--image "$RAW/fib@0xaaaadd370000" --image "$RAW/ld-2.31.so@ffff9d470000"
		--image "$RAW/libc-2.31.so@0xffff9d2fd000")
}

# OpenCSD finds this many instructions in the dump.
is_whole() {
	trbe report --json "$1" | jq -e '.instructions == 77438 and .gaps == {} and
		any(.functions[]; .name == "main" and .entries == 1)'
}

# through_port BLOCK: the frames as a trace port gives them, from mid-frame on and with both kinds of sync.
# After each BLOCK bytes come eight of a probe's own.
through_port() {
	perl -0777 -ne 'my ($n, $out) = (0, "\x12\x34\x56");
		for my $frame (unpack "(a16)*") {
			substr($frame, 2 * ($n % 8), 0) = "\xff\x7f" if $n % 3 == 0;
			$out .= ($n++ % 5 ? "" : "\xff\xff\xff\x7f") . $frame;
		}
		print join "\x01\xff\xff\xff\x7f\x02\x03\x04", unpack "(a'"$1"')*", $out' "$RAW/cstrace.bin"
}

# refused MESSAGE ARGUMENT...: and no folder is left.
refused() {
	run ! trbe import "${@:2}" -o capture
	[[ $output == *"$1"* ]]
	run -1 compgen -G 'capture*'
}

@test "a framed dump becomes a capture with names, a profile and a pack" {
	trbe import "$RAW/cstrace.bin" --trace-id 0x10 "${IMAGES[@]}" -o capture | grep '77,438 instructions and 0 gaps'
	is_whole capture
	trbe profile capture --binary "$RAW/fib" --format bolt -o - | grep '^B [0-9a-f]* [0-9a-f]* 1 0$'
	trbe pack capture -o pack
	is_whole pack
}

@test "a trace port's syncs and DSTREAM's bytes are taken out" {
	through_port 99999999 >tpiu.bin
	trbe import tpiu.bin --from tpiu --trace-id 16 "${IMAGES[@]}" -o tpiu
	is_whole tpiu
	through_port 504 >dstream.bin
	trbe import dstream.bin --from dstream --trace-id 16 "${IMAGES[@]}" -o dstream
	is_whole dstream

	cp dstream.bin dstream/trace.bin
	sed -i 's/^format=.*/format=dstream_coresight/' dstream/trace.ini
	is_whole dstream
}

@test "an INI line may have any length" {
	trbe import "$RAW/cstrace.bin" --trace-id 0x10 "${IMAGES[@]}" -o capture
	folder=$(printf 'a long name/%.0s' {1..60})
	mkdir -p "capture/$folder"
	mv capture/trace.bin "capture/$folder"
	sed -i "s|^file=.*|file=${folder}trace.bin ; $(printf '%100000s' .)|" capture/trace.ini
	is_whole capture
}

@test "each mistake gets its remedy" {
	refused 'or one of these: 0x10' "$RAW/cstrace.bin" --trace-id 0x11 "${IMAGES[@]}"
	refused 'name the files that ran' "$RAW/cstrace.bin" --trace-id 0x10
	refused 'fib: it can run at any address' "$RAW/cstrace.bin" --image "$RAW/fib"
	refused "would lie over another image's" "$RAW/cstrace.bin" --image "$RAW/fib@1000" --image "$RAW/ld-2.31.so@0"
	refused 'holds no Arm code' "$RAW/cstrace.bin" --image "$(command -v trbe)@0"
	refused 'it has no frame sync' "$RAW/cstrace.bin" --from tpiu --trace-id 16 "${IMAGES[@]}"
	refused 'sets no register' "$RAW/cstrace.bin" --register TRCFOO=1 "${IMAGES[@]}"
	refused 'this is an ELF file' "$RAW/fib" --trace-id 0x10 "${IMAGES[@]}"
	refused 'this is a capture already' "$CAPTURES/perf/small.data" "${IMAGES[@]}"
	# This sets the first segment's offset in the file.
	perl -0777 -pe 'substr($_, 72, 8) = pack "Q<", 0x1000' "$CAPTURES/perf/sysroot/w/work" >firmware
	refused 'give none if it ran as it was linked' "$RAW/cstrace.bin" --image firmware@400000
	refused 'absent: No such file' absent "${IMAGES[@]}"
	run -1 trbe import "$RAW/cstrace.bin" --trace-id 0x10 --image "$RAW/fib@0x1000" -o capture
	[[ $output == *"check the images' addresses"* ]]
}

@test "an exception's handler is shown, though none of it was traced" {
	trbe decode --json "$CAPTURES/../faults/snapshots/exception-target" | jq -es '.[0].handler == "0x801c1480"'
}

@test "a module's file gives its text, in a capture with no copy of the kernel's" {
	ko=$CAPTURES/simpleperf/rq_stats.ko
	trbe report --json --binary "$ko" "$CAPTURES/simpleperf/perf_kernel.data" |
		jq -e '.gaps.inconsistent == null and [.functions[] | select(.name) | [.name, .entries]] ==
			[["__cfi_check", 1], ["wakeup_user", 1]]'
	trbe profile --json --format counts --binary "$ko" "$CAPTURES/simpleperf/perf_kernel.data" -o counts |
		jq -e '.binaries == 1 and .ranges > 3'
	trbe annotate --json --binary "$ko" --function wakeup_user counts | jq -e '.functions[0].entries == 1'
}

@test "a folder of files without their paths or names serves as --symfs" {
	mkdir flat
	cp "$CAPTURES/perf/sysroot/w/work" flat/renamed
	trbe report --json --symfs flat "$CAPTURES/perf/small.data" | jq -e '.instructions == 576589 and .complete'
}
