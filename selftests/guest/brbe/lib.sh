# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# Lists the snapshots of a recording that has no branch-stack event.
snapshots_alone() {
	local tracing=/sys/kernel/tracing

	echo 1 >$tracing/events/brbe/brbe_wrap/enable
	trbe record --no-watermark -m 16K -o /tmp/alone.data -- branchy -r 500 >/dev/null
	echo 0 >$tracing/events/brbe/brbe_wrap/enable
	grep -o 'count=.*' $tracing/trace | sort -u
}
