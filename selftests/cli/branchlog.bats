#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The checker has to fail when it should, or no test that uses it means anything.

load ../guest/helpers

# write_log ITEM...: N is a traced jump from 4N to 0, Nu an untraced one, Nr one that BRBE recorded
# too, and "lost" says that the one before did not reach the buffer. "freeze", "read" and
# "invalidate" befall BRBE. mN is mark N of forest.h, and "ret" a return; the checker compares
# neither with the decode. All are thread 7's, on CPU 0.
write_log() {
	local item bytes='' head

	for item; do
		case $item in
		lost) bytes+='\x0a\x01\x00' && continue ;;
		freeze) bytes+='\x0b\x08\x00' && continue ;;
		invalidate) bytes+='\x0b\x0a\x00' && continue ;;
		read) bytes+='\x0b\x0b\x00' && continue ;;
		ret) bytes+='\x05\x00\x00' && continue ;;
		m?)
			bytes+=$(printf '\\x00\\x00\\x%02x' 24 40 $((8 * ${item#m} + 8)) $((8 * ${item#m} + 71)))
			continue
			;;
		*u) head=80 ;;
		*r) head=30 ;;
		*) head=10 ;;
		esac
		item=${item%[ur]}
		bytes+=$(printf '\\x%s\\x%02x\\x%02x' $head $((item * 8)) $((item * 8 - 1)))
	done
	LOG=$BATS_TEST_TMPDIR/log
	printf '%b' HWTRLOG1 "\\x$(printf %02x $((${#bytes} / 4)))" '\0\0\0\x07\0\0\0\0\0\0\0' "$bytes" >"$LOG"
}

# check MODE ITEM...: the items are N, N:TARGET, "gap", or "bridge" and then each inferred Ni.
# "other" is a gap of another thread.
check() {
	local item target

	for item in "${@:2}"; do
		[[ $item == *:* ]] && target=${item#*:} || target='"0x0"'
		if [[ $item == gap ]]; then
			echo '{"type":"gap","cpu":0,"tid":7,"cause":"wrap"}'
		elif [[ $item == other ]]; then
			echo '{"type":"gap","cpu":0,"tid":8,"cause":"wrap"}'
		elif [[ $item == bridge ]]; then
			echo '{"type":"gap","cpu":0,"tid":7,"cause":"wrap","bridged":true}'
		elif [[ $item == *i ]]; then
			printf '{"type":"branch","cpu":0,"tid":7,"from":"0x%x","to":"0x0","inferred":true}\n' \
				$((${item%i} * 4))
		else
			printf '{"type":"branch","cpu":0,"tid":7,"time":1,"from":"0x%x","to":%s}\n' \
				$((${item%:*} * 4)) "$target"
		fi
	done | branchlog "$1" ${REQUEST:+--request "$REQUEST"} "$LOG"
}

@test "equal accepts only the whole log" {
	write_log 1 2 3
	check equal 1 2:null 3 | holds '.decoded == 3 and .unknown_targets == 1'
	run -1 check equal 1 2
	run -1 check equal 2 3
	run -1 check equal 1 2 3 3
	run -1 check equal 1 3 2
	run -1 check equal 1 '2:"0x4"' 3
	run -1 check equal 1 gap 2 3
}

@test "ordered wants each stretch whole, and in order" {
	write_log 1 2 3 4 5 6
	check ordered 2 3 gap 5 | holds '.stretches == 2'
	run -1 check ordered 2 3 5
	run -1 check ordered 5 gap 2 3
	run -1 check ordered 2 3 gap 3 4
	run -1 check ordered gap
}

@test "flagged wants a gap for all that is missing" {
	write_log 1 2 3 lost 4 5u 6
	check flagged 1 2 gap 4 gap 6 | holds '.lost == 1 and .untraced == 1'
	check flagged gap 2 gap 4 gap
	run -1 check flagged 1 2 3 4 gap 6
	run -1 check flagged 1 2 gap 4 6
	run -1 check flagged 2 gap 4 gap 6
	run -1 check flagged 1 2 gap 4
}

@test "wanted needs a gap of the thread itself for what it ran untraced while it was recorded" {
	write_log 1u m2 2 3u 4 m3 5u
	check wanted 2 gap 4 | holds '.logged == 3 and .untraced == 1'
	run -1 check wanted 2 4
	run -1 check wanted 2 other 4
	run -1 check wanted 2 gap '4:"0x4"'
	REQUEST=duty check wanted 2 4

	write_log 1u m1 2u
	check wanted gap
	run -1 check wanted
}

@test "wanted needs all that a filter selects, and nothing else" {
	write_log m2 1u m4 2 ret 3u m4 4u ret
	REQUEST=work check wanted 2 gap
	REQUEST=work run -1 check wanted 2
	REQUEST=plug run -1 check wanted 2
	[[ $output == *"was traced and not asked for"* ]]

	write_log m2 1u m6 ret 2 m7 ret 3u
	REQUEST=start,stop check wanted 2
	REQUEST=start run -1 check wanted 2
	write_log m2 m6 ret 2 m7 ret 3
	REQUEST=start,stop,duty run -1 check wanted 2 3
}

@test "a bridge is right only if it is all that the gap lost" {
	local wrong

	write_log 1 2 3 lost 4 lost 5
	check flagged 1 2 bridge 3i 4i 5 | holds '.bridged == 1 and .inferred == 2 and .misbridged == 0'
	for wrong in '' 3i '4i 3i' '3i 4i 4i'; do
		# shellcheck disable=SC2086 # Separate items.
		check flagged 1 2 bridge $wrong 5 | holds '.misbridged == 1'
	done
}

# placed INDEX:N...: matched samples, each with its branch_index and its newest branch.
placed() {
	local item

	for item; do
		printf '{"tid":7,"placement":"matched","branch_index":%d,"history":[{"from":"0x%x"}]}\n' \
			"${item%:*}" $((${item#*:} * 4))
	done | branchlog placed --indexed "$LOG"
}

@test "placed wants each sample where BRBE froze" {
	write_log 1r 2r freeze 3 read invalidate 2r 4r freeze read
	placed 1:2 4:4 | holds '.readings == 2 and .matched == 2'
	run -1 placed 2:3
	run -1 placed 3:2
	run -1 placed 1:1
	run -1 placed 4:4 1:2
}

@test "contiguous wants each frozen stack whole, in one sample" {
	write_log 1r 2 invalidate 3r 4r freeze 5 read
	branchlog contiguous "$LOG" <<<'0x10/0x0/P 0xc/0x0/P' | holds '.samples == 1'
	run -1 branchlog contiguous "$LOG" <<<'0x10/0x0/P'
	write_log 1r 2 3r freeze read
	run -1 branchlog contiguous "$LOG" <<<'0xc/0x0/P 0x4/0x0/P'
	holds '.torn == 1' <<<"$output"
	write_log 1r freeze read invalidate freeze read
	run -1 branchlog contiguous "$LOG" <<<''
	holds '.missed == 1' <<<"$output"
}

@test "dump lists the log" {
	write_log 1 lost 2u
	run -0 branchlog dump "$LOG"
	[ "$output" = $'0 7 0 jump 0x4 0x0 TL---\n0 7 0 jump 0x8 0x0 --U--' ]
}

@test "a damaged log is refused" {
	write_log 1 2
	truncate -s -1 "$LOG"
	run -2 branchlog dump "$LOG"
	[[ $output == *"$LOG"*"cut short"* ]]
	run -2 branchlog dump "$BATS_TEST_FILENAME"
}
