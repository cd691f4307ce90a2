# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# shellcheck disable=SC2016 # The variables in quotes are jq's.
#
# What the tests of trbe selftest share.

# results STEP FILTER: the filter is true of the JSON that the step printed. $model has the
# model's statistics of the step, and the functions below speak of one core.
results() {
	holds 'def check($name): .checks[] | select(.name == $name);
		def statuses: [.checks[].status] | join(" ");
		def near($other; $share): (. - $other | fabs) <= $other * $share;
		$statistics[0] as $model | '"$2" --slurpfile statistics "$SHARE/$1.json" <"$SHARE/$1.out"
}
