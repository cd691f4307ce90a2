#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Which code ran, in programs that we did not write. gcov has the right counts for Lua.

# shellcheck disable=SC2016,SC2030,SC2031 # Some variables are jq's, and $output is bats's.
load helpers

setup_file() {
	local lua

	lua=$("$TOP/selftests/coverage/lua.sh")
	cp -rT "$lua" "$SHARE"
	guest <<-'END'
		for build in O0 O2; do
			step $build trbe record -o $build.data -- $build/lua src/test.lua
		done
		step gcov env GCOV_PREFIX=/share/gcov GCOV_PREFIX_STRIP=99 \
			bash -c 'exec -a O0/lua gcov/lua src/test.lua'
		step lossy modelctl -n lossy overflow-every=20000 -- trbe record -o lossy.data -- O2/lua -v
		for run in few:10 again:10 many:11; do
			step "${run%:*}" trbe record -o "${run%:*}.data" -- coin "${run#*:}"
		done
		step python trbe record -o python.data -- python3 -X perf -c $'def leaf(): pass\nfor i in range(50): leaf()'
		chmod -R a+rX .
	END
	cd "$SHARE" || return
	"$TOP/emulator/enter" aarch64-linux-gnu-gcov --json-format --stdout gcov/*.gcda |
		jq -s '[.[].files[]]' >gcov.json
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	ln -s "$SHARE"/{*.data,src,O0,O2,gcov.json} .
}

# on SUBCOMMAND [ARGUMENT...]
on() {
	trbe "$1" --symfs "$SYMFS" "${@:2}"
}

# These print "FILE:NAME COUNT" or "FILE:LINE COUNT", in the order that join needs.
gcov_functions() {
	jq -r '.[] | .file as $file | .functions[] | "\($file):\(.name) \(.execution_count)"' gcov.json |
		LC_ALL=C sort
}

gcov_lines() {
	jq -r '.[] | .file as $file | .lines[] | "\($file):\(.line_number) \(.count)"' gcov.json |
		LC_ALL=C sort
}

# ours FNDA|DA BUILD
ours() {
	on coverage "$2.data" --binary "$2/lua" -o - 2>/dev/null | awk -F '[:,]' -v kind="$1" '
		$1 == "SF" { file = $2; sub("^/build/", "", file) }
		$1 == kind { print file ":" (kind == "DA" ? $2 " " $3 : $3 " " $2) }' | LC_ALL=C sort
}

# Adds the source's text to each line that begins with FILE:LINE.
with_text() {
	awk 'FILENAME != "-" { text[FILENAME ":" FNR] = $0; next } { print $0, text[$1] }' src/*.c -
}

# What gcov counted for the line of FILE that has TEXT.
gcov_count() {
	gcov_lines | grep "^$1:" | with_text | grep -F "$2" | cut -d' ' -f2
}

total() {
	on report --json "$1" | jq .instructions
}

@test "at -O0 each function was entered as often as gcov says" {
	succeeded O0
	cmp "$SHARE"/{O0,gcov}.out
	# gcov works its counts out from a few counters, and computed gotos defeat that.
	gcov_functions | sed 's/:luaV_execute .*/:luaV_execute 1/' >expected
	[ "$(wc -l <expected)" -gt 1000 ]
	ours FNDA O0 | diff expected -
}

@test "and the lines differ from gcov's only in the ways that the manual lists" {
	LC_ALL=C join -a1 -a2 -e - -o 0,1.2,2.2 <(gcov_lines) <(ours DA O0) | with_text >lines
	[ "$(awk '$2 == $3' lines | wc -l)" -gt 10000 ]

	awk '$2 == "-"' lines >ours-only
	run -1 grep -vE '(\) \{|\})$' ours-only

	awk '$3 == "-"' lines | cut -d' ' -f4- >gcov-only
	run -1 grep -vE -e '^[A-Za-z].*,$' -e '^\s*(case |default:|\}? ?\w+:|vmcase)' \
		-e '^\s*(break;|continue;|return;|goto |for \(;;\)|va_end|if \(line\[0\])' gcov-only

	awk '$2 != "-" && $3 != "-" && !$2 != !$3' lines >disputed
	cat disputed
	[ "$(wc -l <disputed)" -eq 2 ]
	grep -E " 0 [1-9][0-9]* .*\(mode == 'x'\) \? " disputed
	grep -E ' [1-9][0-9]* 0 .*return push_captures\(&ms, NULL, 0\) \+ 2' disputed
	# That return did not run: the statement before it did not, by gcov's own count.
	[ "$(gcov_count src/lstrlib.c 'lua_pushinteger(L, res - s);')" -eq 0 ]
}

@test "at -O2 a function is said to have run, or not, only if gcov says so" {
	ours FNDA O2 >found
	LC_ALL=C join <(gcov_functions) found >both
	[ "$(wc -l <both)" -gt 600 ]
	[ "$(wc -l <both)" -eq "$(wc -l <found)" ]
	run -0 awk '!$2 != !$3' both
	[ -z "$output" ]
}

@test "genhtml takes the tracefile and finds our totals" {
	on coverage O2.data --binary O2/lua --json -o lua.info >summary
	sed -i "s|^SF:/build/|SF:$PWD/|" lua.info
	genhtml --branch-coverage lua.info -o html >said
	jq -r '("lines", "functions", "branches") as $kind | .[$kind] | "(\(.hit) of \(.found) \($kind))"' \
		summary >expected
	[ "$(grep -cFf expected said)" -eq 3 ]
}

@test "counts files give the same answers as their captures, and add up" {
	on profile O2.data --format counts -o O2.counts
	cmp <(on coverage O2.data --binary O2/lua -o -) <(on coverage O2.counts --binary O2/lua -o -)
	cmp <(on annotate O2.data --function luaH_newkey --json | jq .instructions) \
		<(on annotate O2.counts --function luaH_newkey --json | jq .instructions)
	on report O2.counts | tr -d , | grep "^$(total O2.data) instructions and .* from a counts file"
	on diff O2.counts O2.data --json | holds 'all(.functions[]; .before == .after)'
	on coverage O2.data O2.counts --binary O2/lua -o - | grep -x 'FNDA:2,main'
}

@test "after a gap coverage says that zero may be wrong" {
	report lossy.data '.complete | not'
	on coverage lossy.data --binary O2/lua | grep -i 'zero may be wrong'
	run -0 on coverage O2.data --binary O2/lua
	[[ ${output,,} != *'may be wrong'* ]]
}

@test "annotate has gcov's count for a line, a loop's trips and an indirect call's targets" {
	on annotate O2.data --function internshrstr --source . --json | holds '
		any(.lines[]; (.text // "" | contains("h ^= ")) and .count == $all)' \
		--argjson all "$(gcov_count src/lstring.c 'h ^= ((h<<5)')"
	on annotate O0.data --function luaS_hash --json | holds '
		[.instructions[].loop | values | [.entries, .trips]] == [[$calls, $trips]]' \
		--argjson calls "$(gcov_count src/lstring.c 'unsigned int h = seed ^')" \
		--argjson trips "$(gcov_count src/lstring.c 'h ^= ((h<<5)')"
	on annotate O0.data --function precallC --json | holds '
		[.instructions[] | select(.text | startswith("blr")).targets[] | select(.function == "str_sub").count] == [$calls]' \
		--argjson calls "$(gcov_functions | sed -n 's/.*:str_sub //p')"
}

@test "inlined functions have rows and frames, and can be selected" {
	on report O2.data --json | holds 'all(.functions[]; .name != "luaS_hash" or .entries < 100)'
	on report O2.data --inline --json | holds '([.functions[].instructions] | add) == .instructions and
		any(.functions[]; .name == "luaS_hash" and .inlined and .instructions > 500000)'
	on report O2.data --inline --folded | grep -q ';luaS_newlstr;.*internshrstr;luaS_hash'
	on decode O2.data --inline --function numusehash --format insns --json |
		jq -r 'select(.type == "instruction").file' | sort -u | diff - <(echo /build/src/ltable.c)
}

@test "diff matches functions across builds, and gates on the total" {
	on diff O0.data O2.data --json | holds '.instructions == { before: $before, after: $after } and
		([.functions[] | .after - .before] | add) == $after - $before and
		(.functions[] | select(.name == "str_sub").entries == { before: $calls, after: $calls })' \
		--argjson before "$(total O0.data)" --argjson after "$(total O2.data)" \
		--argjson calls "$(gcov_functions | sed -n 's/.*:str_sub //p')"
	run -0 on diff --fail-above 0 O0.data O2.data
	run -3 on diff --fail-above 50 O2.data O0.data
	run -1 on diff --fail-above 50 O2.data lossy.data
}

@test "diff --first finds the loop that ran once more" {
	on diff --first few.data again.data --json | holds .same
	on diff --first few.data many.data --json | holds '(.same | not) and .before.function == "main" and
		.before.address == .after.address and .before.taken != .after.taken and .after.line == $line' \
		--argjson line "$(grep -n 'while (rounds--)' "$TOP/selftests/workloads/coin.c" | cut -d: -f1)"
}

@test "callgrind_annotate and pprof print our totals, and agree on an inclusive cost" {
	local inclusive

	inclusive=$(on report O2.data --folded | awk '/;luaH_resize[; ]/ { sum += $NF } END { print sum }')
	on profile O2.data --format callgrind -o callgrind.out
	callgrind_annotate --auto=no --inclusive=yes callgrind.out | tr -d , >said
	grep -E "^ *$(total O2.data) .*PROGRAM TOTALS" said
	grep -E "^ *$inclusive .*:luaH_resize " said

	on profile O2.data --format pprof -o profile.pb.gz
	HOME=$PWD go tool pprof -symbolize=none -top profile.pb.gz >said
	grep -F "of $(total O2.data) total" said
	grep -E " $inclusive +[0-9.]+% +luaH_resize$" said
	HOME=$PWD go tool pprof -symbolize=none -top -sample_index=calls profile.pb.gz |
		grep -E "^ *$(gcov_functions | sed -n 's/.*:str_sub //p') .* str_sub$"
}

@test "each row of stripped Python is one function of its unwind tables" {
	local python

	python=$(realpath "$SYMFS/usr/bin/python3")
	report python.data '[.functions[] | select(.binary == $path)] | length > 1000 and all(.address != null)' \
		--arg path "${python#"$SYMFS"}"

	# In order of address: where each entry of the tables starts and ends, and each row's instructions.
	{
		aarch64-linux-gnu-readelf --debug-dump=frames "$python" |
			sed -n 's/.* FDE .*pc=0*\([0-9a-f]*\)\.\.0*\([0-9a-f]*\)/0x\1 bound\n0x\2 bound/p'
		on annotate python.data --function '*' --binary "$python" --json 2>/dev/null |
			jq -r '.instructions[] | select(.count > 0) | "\(.address) row \(.function)"'
	} | LC_ALL=C sort | awk '$2 == "bound" { stretch++ } $2 == "row" { print $3, stretch }' | sort -u >rows
	[ "$(wc -l <rows)" -gt 1000 ]
	run -0 uniq -d <(cut -d' ' -f1 rows)
	[ -z "$output" ]
}

@test "names are those that people know, and a perf map's" {
	report O2.data '[.functions[].name] | index("free") and index("malloc") and (index("cfree") | not) and
		index("strlen@ifunc") and (index("strlen") | not)'
	report python.data 'any(.functions[]; .name == "py::leaf:<string>" and .entries == 50)'
}

@test "in a browser a function opens its code, and the diff has its colours" {
	on report O2.data --source . --html page.html
	on diff O0.data O2.data --html diff.html
	browse code-probe.html | tee seen
	on annotate O2.data --function internshrstr --source . --json | holds '$seen[0] as $page |
		def figure: gsub(","; "") | tonumber;
		(.lines[] | select(.text // "" | contains("h ^= "))) as $line |
		$page.at_first == [] and $page.from_table == ["luaH_getshortstr"] and
		$page.from_flame == ["luaD_poscall"] and ($page.line[0] | figure) == $line.count and
		($page.marked | map(.[0] | figure) | add) == $line.instructions and
		$page.root.class == "less" and $page.colours[0] != $page.colours[1] and
		($page.root.title | gsub(","; "") | startswith("\($before) instructions before \($after) after"))' \
		--slurpfile seen seen --argjson before "$(total O0.data)" --argjson after "$(total O2.data)"
}

# refused MESSAGE SUBCOMMAND [ARGUMENT...]
refused() {
	run -1 on "${@:2}"
	[[ $output == *$1* ]]
}

@test "bad input gets a message with the remedy, and no file is replaced" {
	aarch64-linux-gnu-strip -o stripped O2/lua
	echo good >lua.info
	refused 'stripped has no source lines*build it with -g' coverage O2.data --binary stripped -o lua.info
	refused 'O0/lua is the wrong binary*give that build' coverage O2.data --binary O0/lua -o lua.info
	refused 'O0/lua is the wrong binary*give one that' annotate O2.data --function main --binary O0/lua
	refused 'io_popen*never ran; record a workload' annotate O2.data --function io_popen
	refused "no function that ran is called nope; 'trbe report" annotate O2.data --function nope
	refused 'no function that ran is called strlen' annotate O2.data --function strlen
	refused 'only within one binary' diff --first O0.data O2.data
	[ "$(<lua.info)" = good ]
}
