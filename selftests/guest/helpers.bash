# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# What the guest tests share. A file boots the guest once, in setup_file, and
# its tests examine what that left in $SHARE:
#
#	load helpers
#	setup_file() {
#		guest --kernel 6.12 <<-'END'
#			step record perf record -e cs_etm//u -o ls.data ls
#		END
#	}
#	@test "ls is traced" {
#		succeeded record
#		report ls.data '.instructions > 0'
#	}

bats_require_minimum_version 1.5.0

TOP=$(realpath "${BASH_SOURCE[0]%/*}/../..")
TRBE_BUILD=${TRBE_BUILD:-$TOP/build}
PATH=$TRBE_BUILD:$PATH
SHARE=$BATS_FILE_TMPDIR/share
SYMFS=$BATS_FILE_TMPDIR/symfs

# In the guest: step NAME COMMAND... keeps COMMAND's output and status as
# NAME.out, NAME.err and NAME.status, so that one failure fails one test.
step() {
	local name=$1 status=0

	shift
	"$@" >"$SHARE/$name.out" 2>"$SHARE/$name.err" || status=$?
	echo $status >"$SHARE/$name.status"
}

# guest [OPTION...] <SCRIPT: boot with emulator/run's options, and run the script
# with "bash -eu" in the guest's view of $SHARE. $SYMFS gets the guest's files,
# as hard links into the cache: remove one before you write in its place.
# TRBE_RUN replaces emulator/run, and TRBE_RUN_OPTIONS adds options to every boot.
guest() {
	local script

	mkdir -p "$SHARE"
	chmod 1777 "$SHARE"
	script=$(cat)
	# shellcheck disable=SC2086 # The options are separate words.
	"${TRBE_RUN:-$TOP/emulator/run}" --share "$SHARE" --symfs "$SYMFS" --link --timeout 900 \
		"$@" ${TRBE_RUN_OPTIONS-} -- bash -euo pipefail -c \
		"cd \${SHARE:=/share}; $(declare -f step); $script" 3>&-
}

# ended_with STATUS NAME: the step ended so. Its output is shown if the test fails.
ended_with() {
	tail -n 20 "$SHARE/$2".{out,err,status}
	[ "$(<"$SHARE/$2.status")" -eq "$1" ]
}

succeeded() {
	ended_with 0 "$1"
}

# holds FILTER [JQ-ARGUMENT...] <JSON: the jq filter is true of the JSON.
holds() {
	local json

	json=$(cat)
	[ -n "$json" ] && jq -e "${@:2}" "$1" <<<"$json" >/dev/null && return
	echo "not true: $1"
	echo "of: ${json:0:2000}"
	return 1
}

# report CAPTURE FILTER [JQ-ARGUMENT...]: the filter is true of the host's report.
report() {
	trbe report --json --symfs "$SYMFS" "$SHARE/$1" | holds "${@:2}"
}

# browse PROBE: open that page of this folder in a browser, beside the pages that it looks at in the
# current folder, and print the JSON that it leaves in its <output>, as base64.
browse() {
	local as_root=()

	cp "$TOP/selftests/guest/$1" .
	[ "$UID" -ne 0 ] || as_root=(--no-sandbox)
	chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
		--disable-background-networking --disable-component-update "${as_root[@]}" \
		--user-data-dir="$PWD/profile" --allow-file-access-from-files \
		--dump-dom "file://$PWD/$1" 3>&- >dom 2>chromium.log
	sed -n 's/.*<output>\(.*\)<\/output>.*/\1/p' dom | base64 -d
}
