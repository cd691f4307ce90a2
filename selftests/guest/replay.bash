# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Runs the host's GDB on "trbe replay", and keeps all that it prints in the file "session".

# run_gdb ARGUMENT...
run_gdb() {
	timeout 600 gdb-multiarch -nx -batch -x "$TOP/selftests/guest/replay.py" "$@" >session 2>&1 ||
		true
	grep -v '^Reading ' session | tail -n 60
}

# gdb_on REPLAY-ARGUMENTS COMMAND...
gdb_on() {
	local command arguments=(-ex "target remote | trbe replay $1")

	for command in "${@:2}"; do
		arguments+=(-ex "$command")
	done
	run_gdb "${arguments[@]}"
}

# answers FILE: the session's lines that start with "=" are those of the file.
answers() {
	diff <(awk 'sub(/^=/, "")' session) "$1"
}
