#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# GDB's backtraces in a replay of real programs, against those that an unwinder took in the live ones.

load ../guest/helpers
load ../guest/replay

setup_file() {
	guest --icount --cpus 1 --with programs <<-'END'
		for i in $(seq 40); do
			echo "expand((x + $i * y)^4); subs(sin(1 + 1 / (x - $i)), x == $i); log(0);"
		done >script
		step ginsh trbe record --lossless -o ginsh.data -- \
			env LD_PRELOAD=/opt/lib/libwitness.so WITNESS=ginsh.log ginsh script
		step lua trbe record --snapshot -m 64K -o lua.data -- lua-host
		chmod -R a+rX .
	END
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "going back through a C++ program with exceptions and signals, bt is the unwinder's" {
	succeeded ginsh
	printf '%s\n' "break *witness" commands silent callers reverse-continue end reverse-continue >script
	gdb_on "--symfs $SYMFS $SHARE/ginsh.data" "source script" >/dev/null

	# Where the tables are missing or wrong, as in a PLT stub, the unwinder does not get to _start.
	# Where a signal stopped a system call, the kernel may have moved the PC back to restart it.
	sed -n 's/^=callers//p' session | tac | paste -d '|' "$SHARE/ginsh.log" - | awk -F '|' '
		function number(hex, value, i) {
			for (i = 1; i <= length(hex); i++)
				value = 16 * value + index("123456789abcdef", substr(hex, i, 1))
			return value
		}
		{ words = split($1, word, " "); split($2, ours, " "); theirs = substr($1, length(word[1]) + 1) }
		NR == 1 { start = word[words] }
		word[1] == "signal" && number(ours[2]) - number(word[3]) == 4 { sub(word[3], ours[2], theirs) }
		theirs == $2 { same++; kinds[word[1]]++; next }
		word[1] == "signal" && word[words] != start && word[2] word[3] == ours[1] ours[2] { lost++; next }
		{ print "# differs:", $0; wrong++ }
		END {
			print "#", same, "equal (" kinds["signal"], "signals,", kinds["catch"], "catches),", lost + 0, "where the unwinder failed"
			exit wrong || same < 200 || kinds["signal"] < 20 || kinds["catch"] < 20 || lost > same / 10
		}' >&3
}

@test "back from a crash under Lua's interpreter, of which a small ring holds only the end" {
	local callers

	callers=$(sed -n 's/^caller 0x//p' "$SHARE/lua.out" | xargs)
	gdb_on "--symfs $SYMFS $SHARE/lua.data" callers "tbreak *credit" reverse-continue callers \
		reverse-finish reverse-nexti callers
	answers - <<-END
		callers $callers
		callers $callers
		callers ${callers#* }
	END
}
