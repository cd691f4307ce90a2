# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Bash completion for trbe. The words come from its --help; file names are readline's.

# Print the options in the help text on standard input.
_trbe_options() {
	sed -En 's/^ {2,6}(-.*)/\1/p' | sed 's/  .*//' | grep -oE -- '--[a-z][a-z-]*'
}

_trbe() {
	local word=${COMP_WORDS[COMP_CWORD]} words

	if ((COMP_CWORD == 1)); then
		words="$("$1" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\).*/\1/p') --help --version"
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]]; then
		[[ $3 != -- ]] || words=$(compgen -c -- "$word")
	elif [[ $word == -* ]]; then
		words=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | _trbe_options)
	else
		case ${COMP_WORDS[1]}:$3 in
		*:--engine) words="auto opencsd" ;;
		*:--clock) words="perf monotonic wall" ;;
		latency:--by) words="time cycles instructions" ;;
		timeline:--format) words="perfetto json" ;;
		decode:--format) words="branches ranges insns calls packets" ;;
		import:--from) words="memory tpiu dstream" ;;
		profile:--format)
			words="llvm llvm-cs clang gcc bolt propeller autofdo autofdo-0.19 perf counts callgrind pprof"
			;;
		esac
	fi
	mapfile -t COMPREPLY < <(compgen -W "${words-}" -- "$word")
}

complete -o default -F _trbe trbe
