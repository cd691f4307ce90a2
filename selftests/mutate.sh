# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Breaks a copy of the tree in one place at a time, and prints TAP on whether a test notices.
# The script that sources this takes a PATTERN of the mutants to try, and defines:
#	build		builds the copy
#	run_judge	runs the test there, which prints TAP
# It empties $judge_passes whenever that becomes another test.

TOP=$(realpath "${BASH_SOURCE[0]%/*}/..")
pattern=${1:-.}

copy=$(mktemp -d -t trbe-mutants.XXXXXX)
trap 'rm -rf "$copy"' EXIT
tar -C "$TOP" --exclude=./build --exclude=./.git -cf - . | tar -C "$copy" -xf -

count=0 survivors=0 judge_passes=

give_up() {
	cat "$copy/log"
	echo "Bail out! $*"
	exit 1
}

# mutant NAME FILE FUNCTION SED-COMMAND: apply the command to that function.
mutant() {
	local source=$copy/$2

	[[ $1 =~ $pattern ]] || return 0
	if [[ ! $judge_passes ]]; then
		{ build && run_judge; } >"$copy/log" 2>&1 || give_up "the test for '$1' fails with no mutation"
		grep -q '^ok' "$copy/log" || give_up "there is no test for '$1'"
		judge_passes=yes
	fi

	sed -i "/^[a-z].*[ *]$3(/,/^}/ { $4 }" "$source"
	! cmp -s "$source" "$TOP/$2" || give_up "'$1' no longer changes $2"
	build >"$copy/log" 2>&1 || give_up "'$1' does not compile"

	count=$((count + 1))
	if run_judge >"$copy/log" 2>&1; then
		echo "not ok $count - $1: survived"
		survivors=$((survivors + 1))
	else
		echo "ok $count - $1: $(grep -om1 'violation [a-z0-9-]*\|no end after' "$copy/log" ||
			sed -n 's/^not ok [0-9 ]*\(- \)\?\(.*\)/fails "\2"/p' "$copy/log" | head -n 1)"
	fi
	cat "$TOP/$2" >"$source"
}

conclude() {
	echo "1..$count"
	exit $((survivors > 0))
}
