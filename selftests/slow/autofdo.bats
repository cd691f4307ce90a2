#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Every command of Documentation/autofdo.md, unedited, on Debian's Lua.

# shellcheck disable=SC2016 # Some variables are jq's, or an inner shell's.
load ../guest/helpers
load ../optimisers/optimisers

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
	local sources part

	sources=$(bash -c '. "$0/emulator/lib/machine.sh" && . "$0/selftests/optimisers/programs.sh" &&
		program lua' "$TOP")
	mkdir -p "$SHARE"
	cd "$SHARE" || return
	cp "$sources"/*.{c,h,lua} .
	install_tools
	split_page
	for ((part = 0; ; part++)); do
		[ -e "page$part.sh" ] || break
		if ((part % 2)); then
			guest --with converter <<<"step page$part bash -exo pipefail page$part.sh"
		else
			step "page$part" bash -exo pipefail "page$part.sh"
		fi
	done
}

setup() {
	cd "$SHARE" || return
}

@test "the manual's commands work" {
	[ -e page8.sh ]
	for script in page*.sh; do
		succeeded "${script%.sh}"
	done
	llvm_listing fleet.prof | grep '^luaV_execute:[1-9]'
}

# gains BEFORE AFTER: the same output, with at least 1% fewer taken branches.
gains() {
	grep -q '^part' "$1.txt"
	cmp "$1.txt" "$2.txt"
	cat "$1.json" "$2.json"
	holds '.[1].taken_branches < .[0].taken_branches * 0.99' --slurp < <(cat "$1.json" "$2.json")
}

@test "clang's build gains" { gains lua lua-clang; }
@test "and still does after BOLT 22" { gains lua lua-bolt; }
@test "and after BOLT 19" { gains lua lua-bolt-19; }
@test "the build with contexts gains" {
	grep -m 1 '^\[.* @ luaV_execute' contexts.txt
	gains lua-lines lua-contexts
}

@test "GCC's build gains" { gains lua-plain lua-gcc; }

@test "what perf2bolt 19 calls mismatches are the ranges of some functions with jump tables" {
	trbe profile train.data --binary lua-clang --format bolt -o ranges
	perf2bolt-22 --aggregate-only --pa -p ranges -o 22.fdata lua-clang | grep 'mismatching.*: 0 '
	mismatches=$(perf2bolt-19 --aggregate-only --pa -p ranges -o 19.fdata lua-clang |
		sed -n 's/.*mismatching.*: \([0-9]*\) .*/\1/p')
	comm -13 <(sort 19.fdata) <(sort 22.fdata) | awk -F '[ /]' '{ print $2 }' | uniq >unknown-to-19
	while read -r name; do
		aarch64-linux-gnu-objdump --disassemble="$name" lua-clang | grep -qw br
	done <unknown-to-19
	aarch64-linux-gnu-nm -S lua-clang | grep -Fwf unknown-to-19 >unfollowed
	[ "$mismatches" -gt 0 ]
	[ "$mismatches" -eq "$(perl -lane 'push @all, [hex $F[0], hex $F[1]] and next if @ARGV;
		$F[0] eq "F" && hex($F[1]) >= $_->[0] && hex($F[1]) < $_->[0] + $_->[1] and $sum += $F[3] for @all;
		END { print $sum }' unfollowed ranges)" ]
}
