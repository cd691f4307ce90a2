#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# What each route from a profile to a better program gains, on real programs that are trained on
# one job and measured on another. PROGRAMS and ROUTES choose some; LLVM=22 takes that clang.
# Builds and recordings are kept in the emulator's cache, so a second run is quick.

# shellcheck source=emulator/lib/machine.sh
. "$(dirname "$0")/../../emulator/lib/machine.sh"
# shellcheck source=selftests/optimisers/programs.sh
. "$TOP/selftests/optimisers/programs.sh"
# shellcheck source=selftests/optimisers/pipeline.sh
. "$TOP/selftests/optimisers/pipeline.sh"

TRBE=${TRBE_BUILD:-$TOP/build}/trbe
PROGRAMS=${PROGRAMS:-lua sqlite zstd ninja}
ROUTES=${ROUTES:-instrumented inject llvm clang llvm-cs probes bolt probes+bolt gcc}

BY_LINES=-fdebug-info-for-profiling
PROBES=-fpseudo-probe-for-profiling
RELOCATIONS=-Wl,--emit-relocs
BOLT_OPTIONS=(--reorder-blocks=ext-tsp --reorder-functions=cdsort --split-functions)

# These three take a run and its program.

by_instrumentation() {
	tool "llvm-profdata-$LLVM" merge "$1/profraw" -o profile
}

# The period is a tenth of the usual 100,000 instructions, since the jobs are short.
by_inject() {
	in_root "$ROOT" --ro-bind "$1/symfs/share" /share -- \
		perf inject -i "$1/trace.data" -o injected.data --itrace=i10000il64 --strip &&
		tool "llvm-profgen-$LLVM" --binary="$2" --perfdata=injected.data --output=profile
}

by_trbe() {
	"$TRBE" profile -j 1 --symfs "$1/symfs" "$1/trace.data" --binary "$2" --format "$3" -o counts ||
		return
	case $3 in
	llvm*) tool "llvm-profgen-$LLVM" --binary="$2" --unsymbolized-profile=counts --output=profile ;;
	bolt) tool perf2bolt-22 --aggregate-only --pa -p counts -o profile "$2" ;;
	*) mv counts profile ;;
	esac
}

# The next three take a program and a route, and print a folder.

trainee() {
	case $2 in
	instrumented*) compile "$1" -fprofile-generate ;;
	counters) compile "$1" -O0 -g0 -fprofile-instr-generate ;;
	probes) compile "$1" -g $PROBES $RELOCATIONS ;;
	probes+bolt) optimised "$1" probes ;;
	gcc) compile "$1" gcc -g ;;
	*) compile "$1" -g $BY_LINES $RELOCATIONS ;;
	esac
}

profile() {
	local build how

	build=$(trainee "$@")
	case $2 in
	instrumented* | counters) how=(by_instrumentation) ;;
	inject) how=(by_inject) ;;
	probes) how=(by_trbe llvm) ;;
	*) how=(by_trbe "${2#*+}") ;;
	esac
	convert "${how[0]}" "$(run_of "$1" train "$build")" "$build" "${how[@]:1}"
}

optimised() {
	local file

	file=$(profile "$@")/profile
	case $2 in
	instrumented) compile "$1" -fprofile-use="$file" ;;
	instrumented-no-sizes) compile "$1" -fprofile-use="$file" -mllvm -disable-memop-opt ;;
	probes) compile "$1" $PROBES -fprofile-sample-use="$file" $RELOCATIONS ;;
	*bolt) bolt "$(trainee "$@")" "$file" "${BOLT_OPTIONS[@]}" ;;
	gcc) compile "$1" gcc -fauto-profile="$file" ;;
	*) compile "$1" $BY_LINES -fprofile-sample-use="$file" ;;
	esac
}

# The same compiler's -O2.
baseline() {
	trainee "$1" "$([[ $2 == gcc ]] && echo gcc || echo llvm)"
}

# run_each JOB FUNCTION ROUTE...
run_each() {
	local name route build lines=()

	for name in $PROGRAMS; do
		for route in "${@:3}"; do
			build=$("$2" "$name" "$route")
			lines+=("$name $1 $build")
		done
	done
	printf '%s\n' "${lines[@]}" | run_all
}

# figures NAME BUILD: of the test job, the instructions and taken branches in all of user space, and
# the 64-byte lines and 4 KiB pages of the program's own code that ran.
figures() {
	local run

	run=$(run_of "$1" test "$2")
	cmp "$run/output" "$(run_of "$1" test "$(baseline "$1" llvm)")/output" >&2
	"$TRBE" report --json --symfs "$run/symfs" "$run/trace.data" |
		jq -ej 'select(.complete) | "\(.instructions) \(.taken_branches) "'
	"$TRBE" profile --symfs "$run/symfs" "$run/trace.data" --binary "$2/program" \
		--format bolt -o - 2>/dev/null | perl -lane '
			next if $F[0] ne "F";
			$lines{$_} = $pages{$_ >> 6} = 1 for hex($F[1]) >> 6 .. hex($F[2]) >> 6;
			END { print scalar(%lines), " ", scalar(%pages) }'
}

# A build with pseudo probes mangles the names of static functions, and makes them unique.
plain_names() {
	perl -pe 's/\.__uniq\.\d+//; s/^_ZL(\d+)(\S+)/substr $2, 0, $1/e'
}

# "FUNCTION CALLS" for those in a sample profile that are nowhere inlined. With pseudo probes, the
# first probe has the calls.
sampled_calls() {
	tool "llvm-profdata-$LLVM" merge --sample --text "$1/profile" -o - | awk -F '[ :]+' '
		/^[^ ]/ { name = $1; calls[name] = $3; first = 0 }
		/^ 1: [0-9]/ { first = $3 }
		/^ !CFGChecksum/ { calls[name] = first }
		/^ +[0-9.]+: [^0-9]/ { inlined[$3] }
		END { for (name in calls) if (!(name in inlined)) print name, calls[name] }' | plain_names
}

counted_calls() {
	tool "llvm-profdata-$LLVM" show --all-functions "$1/profile" | awk '
		/^  [^ ].*:$/ { name = substr($1, 1, length($1) - 1); sub(/.*[:;]/, "", name) }
		/^    Function count:/ { calls[name] += $3 }
		END { for (name in calls) if (calls[name]) print name, calls[name] }' | plain_names
}

# agreement NAME ROUTE: of the functions that ran and are nowhere inlined, how many have the calls
# that an instrumented -O0 build counts; and how far the two distributions of calls overlap.
agreement() {
	case $2 in
	inject | llvm | clang | probes) ;;
	*) echo - - - && return ;;
	esac
	awk 'FNR == 1 { file++ }
		file == 1 { truth[$1] = $2 }
		file == 2 && $1 in truth { wanted[$1]; all += truth[$1]; functions++ }
		file == 3 && $1 in wanted { found[$1] = $2; sum += $2; equal += $2 == truth[$1] }
		END {
			for (name in found) {
				a = found[name] / sum; b = truth[name] / all
				overlap += a < b ? a : b
			}
			print equal + 0, functions, overlap
		}' <(counted_calls "$(profile "$1" counters)") \
		<(sampled_calls "$(profile "$1" "${2/inject/llvm}")") \
		<(sampled_calls "$(profile "$@")")
}

# A line for each program and route.
measure() {
	local name route before after agreed profile

	for name in $PROGRAMS; do
		for route in $ROUTES; do
			before=$(figures "$name" "$(baseline "$name" "$route")")
			after=$(figures "$name" "$(optimised "$name" "$route")")
			agreed=$(agreement "$name" "$route")
			profile=$(profile "$name" "$route")
			echo "$name $route $before $after $agreed $(<"$profile/cpu") $(<"$profile/disk")"
		done
	done
}

print_tables() {
	awk 'function change(ratio) { return sprintf(" %+11.1f%%", 100 * (ratio - 1)) }
		function heading(title, last) {
			printf "\n%-22s %12s %12s %12s %12s%s\n", title, "instructions", "branches",
				"lines", "pages", last
		}
		$1 != program {
			heading(program = $1, "      calls equal  overlap   CPU s  disk MB")
			programs++
			plain = ""
		}
		$3 != plain {
			printf "  %-20s %12d %12d %12d %12d\n", $2 == "gcc" ? "gcc -O2" : "-O2",
				plain = $3, $4, $5, $6
		}
		{
			if (programs == 1)
				routes[++count] = $2
			printf "  %-20s", $2
			for (i = 3; i <= 6; i++) {
				printf "%s", change($(i + 4) / $i)
				logs[$2, i] += log($(i + 4) / $i)
			}
			if ($11 == "-")
				printf "%26s", ""
			else
				printf " %9d of %3d %7.2f%%", $11, $12, 100 * $13
			printf " %7.2f %8.2f\n", $14 + $15, $16 / 1e6
		}
		END {
			heading("geometric mean")
			for (r = 1; r <= count; r++) {
				printf "  %-20s", routes[r]
				for (i = 3; i <= 6; i++)
					printf "%s", change(exp(logs[routes[r], i] / programs))
				print ""
			}
		}'
}

read -ra routes <<<"$ROUTES"
run_each train trainee counters llvm "${routes[@]/%+bolt/}"
run_each train trainee "${routes[@]}"
run_each test baseline llvm "${routes[@]}"
run_each test optimised "${routes[@]}"
results=$(measure)
print_tables <<<"$results"
