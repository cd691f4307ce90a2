# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The host's side of the drivers' tests. NAME-KERNEL.bats is a link to NAME.bats,
# and runs the same tests on that kernel.

KERNEL=latest
[[ ! ${BATS_TEST_FILENAME-} =~ -(6\.1|6\.12|debug)\.bats$ ]] || KERNEL=${BASH_REMATCH[1]}

# [with_trbe=yes] boot SCRIPT [OPTION...]: run drivers/SCRIPT.sh in the guest; with STEPS, only the
# steps that match. The script also gets ROUNDS and EACH_CPU.
boot() {
	local options=(--kernel "$KERNEL")

	[[ ${with_trbe-} ]] || options+=(--without-trbe)
	echo "STEPS=${STEPS:+${STEPS@Q}} ROUNDS=${ROUNDS-} EACH_CPU='${EACH_CPU-}'" |
		cat - "$TOP"/selftests/guest/drivers/{lib,"$1"}.sh | guest "${options[@]}" "${@:2}"
}

on_model() {
	[[ ! -e $SHARE/no-model ]]
}

needs_model() {
	on_model || skip "needs the model"
}

# ran NAME: the step succeeded, unless the machine could not do it.
ran() {
	[[ ! -e $SHARE/$1.skip ]] || skip "$(<"$SHARE/$1.skip")"
	[[ $(<"$SHARE/$1.status") != 77 ]] || skip "$(<"$SHARE/$1.err")"
	succeeded "$1"
}

# [by=all] against_log equal|ordered|flagged NAME [FILTER]: compare the decode with the branch log.
against_log() {
	local result

	on_model || return 0
	result=$(trbe decode --json --symfs "$SYMFS" "$SHARE/$2.data" |
		branchlog "$1" --by "${by:-thread}" "$SHARE/$2.log") || { echo "$result" && return 1; }
	holds "${3:-.decoded > 0}" <<<"$result"
}

# reported NAME FILTER: the filter is true of the report. It may use report.jq, the
# workload's own counts $calls and $in_section, the model's statistics $model, and the growth
# of the driver's counters $driver.
reported() {
	local model=$SHARE/$1.json

	on_model || model=/dev/null
	report "$1.data" "include \"report\"; \$models[0] as \$model | \$drivers[0] as \$driver | $2" \
		-L "$TOP/selftests/guest/drivers" \
		--argjson calls "$(own_counts "$1" 3)" --argjson in_section "$(own_counts "$1" 4)" \
		--slurpfile models "$model" --slurpfile drivers "$SHARE/$1.counters"
}

own_counts() {
	awk -v column="$2" '$1 == "calls" { sum[$2] += $column }
		END { for (name in sum) print "{\"" name "\":" sum[name] "}" }' "$SHARE/$1.out" |
		jq -s 'add // {}'
}

# exact NAME: nothing was lost, and both the workload and the model agree with the decode.
exact() {
	ran "$1"
	# shellcheck disable=SC2016 # The variable is jq's.
	reported "$1" '.gaps == {} and agrees($calls)'
	against_log equal "$@"
}

# packets NAME PATTERN FILTER: the jq filter is true of the number of packets that match, which is
# left in $packets. In a command substitution, a failed decode would pass for a count of 0.
packets() {
	local list=$BATS_FILE_TMPDIR/$1.packets

	if [[ ! -e $list ]]; then
		trbe decode --format packets --symfs "$SYMFS" "$SHARE/$1.data" >"$list.part" || return
		mv "$list.part" "$list"
	fi
	packets=$(awk -v pattern="$2" '$0 ~ pattern { n++ } END { print n + 0 }' "$list") || return
	holds "$3" <<<"$packets"
}
