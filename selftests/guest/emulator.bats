#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# emulator/run's contract, and trbe on arm64 against trbe on the host.

# shellcheck disable=SC1003,SC2016,SC2030,SC2031 # Much here is for another shell.
load helpers

WORDS=("two  words" "it's" '"quoted"' '$HOME `id`' '' $'new\nline' '*' 'a,b' '\')

setup_file() {
	local script status=0

	script=$(
		declare -f step
		cat <<-'END'
			SHARE=/share
			printf '<%s>' "$@"
			echo complaint >/dev/stderr
			head -c 3000000 /usr/bin/perf | tee /share/bytes
			step where sh -c 'touch file /tmp/file; stat -f -c %T .; id -u; nproc'
			step user run-as user id -u
			step parameter cat /sys/module/arm_trbe/parameters/keep_enabled
			cd /share
			{ seq 200 | while read -r line; do echo "$line"; done && touch /tmp/written; } >watched &
			until [ -e /tmp/written ]; do test -s watched; done
			step record perf record -e cs_etm//u -B -N --no-bpf-event -o perf.data branchy -r 300 -t 2
			step report trbe report --json perf.data
			step decode sh -c 'trbe decode --json perf.data | cksum'
			sleep 1000 &
			exit 42
		END
	)
	mkdir "$SHARE"
	"$TOP/emulator/run" --share "$SHARE" --symfs "$SYMFS" --link --timeout 900 \
		--param arm_trbe.keep_enabled=N -- bash -c "$script" bash "${WORDS[@]}" \
		>"$SHARE/run.out" 2>"$SHARE/run.err" 3>&- || status=$?
	echo $status >"$SHARE/run.status"
}

@test "the command's status is passed on, whatever it leaves running" {
	cat "$SHARE/run.err"
	[ "$(<"$SHARE/run.status")" -eq 42 ]
}

@test "arguments arrive unchanged, and standard output is the command's alone" {
	[ "$(stat -c %s "$SHARE/bytes")" -eq 3000000 ]
	{ printf '<%s>' "${WORDS[@]}" && cat "$SHARE/bytes"; } | cmp - "$SHARE/run.out"
}

@test "standard error is kept apart" {
	[ "$(tail -n 1 "$SHARE/run.err")" = complaint ]
}

@test "the command runs as root on 2 CPUs in a writable tmpfs, and can drop root" {
	succeeded where
	[ "$(xargs <"$SHARE/where.out")" = "tmpfs 0 2" ]
	[ "$(<"$SHARE/user.out")" = 1000 ]
}

@test "a module parameter reaches the module" {
	[ "$(<"$SHARE/parameter.out")" = N ]
}

@test "a shared file that is watched while it grows keeps all that was written" {
	seq 200 | cmp - "$SHARE/watched"
}

@test "the symfs folder holds every file that a recording ran" {
	succeeded record
	report perf.data '.instructions > 0 and .gaps.missing_image == null'
	[ "$(head -c 4 "$SYMFS/[vdso]")" = $'\177ELF' ]
}

@test "trbe on arm64 reports what trbe on the host does" {
	[ "$(<"$SHARE/report.status")" -eq 0 ]
	holds '.instructions > 100000' <"$SHARE/report.out"
	trbe report --json --symfs "$SYMFS" "$SHARE/perf.data" | jq . |
		diff - <(jq . "$SHARE/report.out")
}

@test "trbe on arm64 lists the branches that trbe on the host does" {
	succeeded decode
	[ "$(trbe decode --json --symfs "$SYMFS" "$SHARE/perf.data" | cksum)" = \
		"$(<"$SHARE/decode.out")" ]
}

@test "a guest that does not end is stopped" {
	run -124 "$TOP/emulator/run" --timeout 1 -- sleep 1000
	[[ $output == *"no end after 1 s"* ]]
}

@test "wrong usage is named before anything is built" {
	local -x XDG_CACHE_HOME=$BATS_TEST_TMPDIR
	local options

	for options in "--kernel 2.6" "--driver theirs" "--cpus many" --cpus --colour \
		"--share /no/such/folder" "--model strict" "--param x=1" "--qemu /no/such/qemu"; do
		# shellcheck disable=SC2086 # The options are separate words.
		run -2 "$TOP/emulator/run" $options
		[[ $output == *"see emulator/run --help" ]]
	done
	[ ! -e "$XDG_CACHE_HOME/trbe" ]
}

@test "a cache entry is made once, and never left half made" {
	local -x XDG_CACHE_HOME=$BATS_TEST_TMPDIR
	local entry=$XDG_CACHE_HOME/trbe/kind/name

	run ! bash -c '. "$0"; broken() { touch "$1/half"; false; touch "$1/rest"; }
		cached kind/name broken' "$TOP/emulator/lib/cache.sh"
	[ ! -e "$entry" ]

	bash -c '. "$0"; whole() { echo made >>"$CACHE/count"; sleep 0.2; touch "$1/whole"; }
		for _ in 1 2 3 4; do cached kind/name whole & done; wait' "$TOP/emulator/lib/cache.sh"
	[ "$(ls "$entry")" = whole ]
	[ "$(<"$XDG_CACHE_HOME/trbe/count")" = made ]
}
