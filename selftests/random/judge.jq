# SPDX-License-Identifier: GPL-2.0
# Prints a line for each way in which a scenario's gaps hide more than they should.

$totals[0] as $t | $report[0].gaps as $gaps |

if $t == null or $gaps == null then "there is no decode to check" else
	($t.logged - $t.lost - $t.untraced) as $in_buffer |
	(($gaps | keys) - ($excused | split(" ")) | .[] | "\($gaps[.]) gaps of cause \(.), with no reason"),

	# In a trace of whole CPUs, one that comes online leaves all code in doubt for a while.
	(select($gaps.untraced and ($scenario | test("^cpus .*hotplug")) | not) |
		# The page that is patched has three branches. Nothing else that was written is lost,
		# unless the return stack was lost with them, or an orphan wrote it after the end.
		(select(($gaps.changed_code and ($scenario | test("return-stack")) | not) and
			$gaps.outlived == null and $t.decoded < $in_buffer - 3 * ($gaps.changed_code // 0)) |
			"\($t.decoded) branches are decoded of the \($in_buffer) that reached the buffer"),

		(select($gaps.ring_full == null and ($scenario | test("orphan") | not) and
			$t.decoded < $t.logged * 0.5) |
			"only \($t.decoded) branches are decoded of the \($t.logged) that were wanted")),

	# The plug-in may never run, and a window may miss what a filter selects.
	(select($t.decoded == 0 and ($scenario | test("--(function|start).*--duty") or test(" plug ") | not)) |
		"nothing is decoded")
end
