# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# The steps of a profile-guided build of one of programs.sh's programs. Each prints the path of a
# folder in the emulator's cache, and is done again only if its inputs have changed.

LLVM=${LLVM:-19}
ROOT=$(build_root optimisers optimisers-22 instrumentation perf)

tool() {
	in_root "$ROOT" -- "$@"
}

# key WORD...: a digest of the words, in which a file, alone or after "=", stands for its contents.
key() {
	local word

	for word in "$LLVM" "$@"; do
		if [[ -f ${word#*=} ]]; then
			echo "${word%%/*}" && sha256sum <"${word#*=}"
		else
			echo "$word"
		fi
	done | digest
}

compile_into() (
	local compiler=("clang-$LLVM" --target=aarch64-linux-gnu -fuse-ld=lld -gline-tables-only)
	local needed wanted=("${@:3}")

	cd "$2" || exit
	say "building ${2##*/} with ${wanted[*]}"
	if [[ $3 == gcc ]]; then
		compiler=(aarch64-linux-gnu-gcc) wanted=("${@:4}")
	fi
	if [[ -e ninja.cc ]]; then
		compiler[0]=${compiler[0]/clang/clang++} && compiler[0]=${compiler[0]/gcc/g++}
	fi
	read -ra needed <flags
	quietly tool "${compiler[@]}" -O2 "${wanted[@]}" ./*.c ./*.cc "${needed[@]}" -o "$1/program"
)

# compile NAME [gcc] FLAG...: the folder has "program".
compile() {
	local sources

	sources=$(program "$1")
	cached "optimised/build-$(key "$sources" "${@:2}")" compile_into "$sources" "${@:2}"
}

# run_of NAME JOB BUILD: where run_all leaves "output", and "trace.data" with "symfs" or "profraw".
run_of() {
	echo "$CACHE/optimised/run-$(key "$(program "$1")" "$2" "$3/program")"
}

# Without address randomisation and a terminal, every run of one job is nearly the same.
run_in_guest() {
	local run

	for run in /share/run-*; do
		cp -r "$run/inputs" /tmp/job
		cd /tmp/job || exit
		if grep -q LLVM_PROFILE_FILE "$run/program"; then
			LLVM_PROFILE_FILE=$run/profraw xargs -a job setarch -R "$run/program"
		else
			xargs -a job setarch -R trbe record --lossless -o "$run/trace.data" -- \
				"$run/program"
		fi >output
		cp output "$run"
		cd / && rm -r /tmp/job
	done
}

# run_all < LINES: each line is "NAME JOB BUILD". What has not yet run does so, in one boot.
run_all() (
	local name job build run

	share=$(mktemp -d "$CACHE/optimised/share.XXXXXX")
	trap 'rm -rf "$share"' EXIT
	while read -r name job build; do
		run=$(run_of "$name" "$job" "$build")
		[[ ! -d $run ]] || { touch "$run" && continue; }
		run=$share/${run##*/}
		mkdir -p "$run/inputs"
		cp "$build/program" "$run"
		cp "$(program "$name")/$job".* "$run/inputs"
		cp "$(program "$name")/$job" "$run/inputs/job"
	done
	[[ $(ls "$share") ]] || exit 0
	quietly "$TOP/emulator/run" --share "$share" --symfs "$share/symfs" --link -- \
		bash -ec "$(declare -f run_in_guest); run_in_guest"
	for run in "$share"/run-*; do
		rm -r "$run/inputs"
		cp -al "$share/symfs" "$run"
		mv "$run" "$CACHE/optimised"
	done
)

# Also notes the CPU seconds that the conversion took, and the bytes that it read and wrote.
convert_into() (
	local TIMEFORMAT='%U %S'

	cd "$1" || exit
	{ time quietly "$2" "$3" "$4/program" "${@:5}" 2>&3; } 3>&2 2>cpu
	find "$3" . -maxdepth 1 -type f ! -name program ! -name output ! -name cpu -printf '%s\n' |
		awk '{ sum += $1 } END { print sum }' >disk
)

# convert FUNCTION RUN BUILD [ARGUMENT...]: "FUNCTION RUN PROGRAM ARGUMENT..." writes "profile".
convert() {
	local recipe

	recipe=$(declare -f "$1")
	[[ $recipe != *TRBE* ]] || recipe+=$(key "$TRBE")
	cached "optimised/profile-$(key "$recipe" "${@:2}")" convert_into "$@"
}

bolt_into() {
	quietly tool llvm-bolt-22 "$2/program" --data="$3" -o "$1/program" "${@:4}"
}

# bolt BUILD PROFILE OPTION...: as compile.
bolt() {
	cached "optimised/build-$(key "$1/program" "${@:2}")" bolt_into "$@"
}
