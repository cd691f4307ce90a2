#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Our stacks against those that libgcc's unwinder takes inside GiNaC's shell, a C++ program that
# throws its errors, while a timer interrupts it with signals.

# shellcheck disable=SC2016 # The variables are awk's.
load ../guest/helpers

setup_file() {
	guest --icount --cpus 1 --with programs <<-'END'
		for i in $(seq 100); do
			echo "expand((x + $i * y)^4); normal((x^2 - $i^2) / (x - $i));"
			echo "subs(sin(1 + 1 / (x - $i)), x == $i); inverse([[1, $i], [1, $i]]); log(0);"
		done >script
		head -n 100 script >short
		watched=(env LD_PRELOAD=/opt/lib/libwitness.so)
		step whole trbe record --lossless -o whole.data -- "${watched[@]}" WITNESS=whole.log ginsh script
		step lossy modelctl -n lossy overflow-every=40000 -- \
			trbe record --lossless -o lossy.data -- "${watched[@]}" WITNESS=lossy.log ginsh short
	END
}

# compare NAME AWK-PROGRAM: the program sees each of our stacks, and reads the unwinder's with take().
compare() {
	"$TRBE_BUILD/selftests/stacks/backtraces" "$SHARE/$1.data" "$SYMFS" witness | awk -v file="$SHARE/$1.log" '
		function take(line) {
			if ((getline line <file) <= 0)
				return 0
			count = split(line, theirs, " ") - 1
			reason = theirs[1]
			if (!start)
				start = theirs[count + 1]
			return 1
		}
		function number(hex, value, i) {
			for (i = 1; i <= length(hex); i++)
				value = 16 * value + index("123456789abcdef", substr(hex, i, 1))
			return value
		}
		# Where a signal stopped a system call, the kernel may have moved the PC back to restart it.
		function same_at(i) {
			return $i == theirs[i + 1] || (i == 2 && reason == "signal" && number($i) - number(theirs[3]) == 4)
		}
		function same_up_to(last, i) {
			for (i = 1; i <= last; i++)
				if (!same_at(i))
					return 0
			return 1
		}
		# Where the unwind tables are missing or wrong, as in a PLT stub, the unwinder does not get to _start.
		function fits(partial) {
			if ((lost = reason == "signal" && theirs[count + 1] != start))
				return same_up_to(NF < 2 ? NF : 2)
			return (partial || NF == count) && same_up_to(NF)
		}
		'"$2" >&3
}

@test "the stacks are the unwinder's at over 1,000 points, with exceptions and signals" {
	succeeded whole
	compare whole '
		!take() || $NF == "?" || !fits(0) { print "# differs:", $0; wrong++; next }
		{ kinds[lost ? "lost" : reason]++; same += !lost }
		END {
			print "#", same, "equal,", kinds["signal"], "of them in signals and", kinds["catch"], "in catches;",
				kinds["lost"] + 0, "where the unwinder failed;", wrong + 0, "wrong"
			exit wrong || take() || same < 1000 || kinds["signal"] < 100 || kinds["catch"] < 100 || kinds["lost"] > same / 10
		}'
}

# A gap may hide a point, so each of ours is looked for among theirs, in order.
@test "after gaps, the callers that are learnt are the unwinder's" {
	succeeded lossy
	report lossy.data '.gaps.overflow >= 20'
	compare lossy '
		{
			whole += !(partial = sub(/ \?$/, ""))
			while ((more = take()) && !fits(partial))
				hidden++
			if (!more) { print "# not among theirs:", $0; wrong++; exit }
		}
		END {
			print "#", NR, "points,", whole, "with all their callers;", hidden + 0, "hidden by gaps"
			exit wrong || NR < 300 || whole < 0.9 * NR || hidden > NR / 10
		}'
}
