# SPDX-License-Identifier: GPL-2.0
# Holds "trbe latency --each --json --clock monotonic" against $log, the text that "requests" wrote.
# A request's true time lies between that of its two inner readings and that of its two outer ones.
($log | split("\n") | map(split(" ") | select(length == 6) | .[2:] | map(tonumber))) as $readings |
[.each[] | $readings[.index] as [$before, $start, $finish, $after] | ($after - $before) as $outer | {
	outside: (.bounds.at_least > $outer or .bounds.at_most < $finish - $start or
		.start_bounds.at_least > $start or .start_bounds.at_most < $before),
	holds_outer: (.bounds.at_least <= $outer and $outer <= .bounds.at_most),
	close: ((.nanoseconds - $outer | fabs) <= ([2000, $outer / 5] | max)),
	width: ((.bounds.at_most - .bounds.at_least) / $outer),
}] | {
	requests: length,
	outside: map(select(.outside)) | length,
	holds_outer: map(select(.holds_outer)) | length,
	close: map(select(.close)) | length,
	median_width: (map(.width) | sort | .[length / 2 | floor]),
}
