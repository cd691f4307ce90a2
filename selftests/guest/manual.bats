#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The manual's commands work as they are written. Each page's sh blocks run in order, in an empty
# folder of the guest.

load helpers

PAGES=(README perf loss record sections decoding listings code pictures latency crashes stacks brbe)

# The README's make targets are what runs this test, and the tests of installing.
blocks() {
	awk '/^```/ { inside = $0 == "```sh"; next } inside && !/^(sudo )?make( |$)/' "$1" |
		sed 's|^emulator/run -- ||'
}

setup_file() {
	local page

	mkdir -p "$SHARE"
	for page in "${PAGES[@]}"; do
		if [ "$page" = README ]; then
			blocks "$TOP/README.md"
		else
			blocks "$TOP/Documentation/$page.md"
		fi >"$SHARE/$page.sh"
	done
	guest <<-'END'
		for script in *.sh; do
			step "${script%.sh}" env -C "$(mktemp -d)" bash -ex "/share/$script"
		done
	END
}

page_works() {
	grep -q 'trbe\|perf' "$SHARE/$1.sh"
	succeeded "$1"
}

@test "the README's commands work" { page_works README; }
@test "recording with perf" { page_works perf; }
@test "wraps and loss" { page_works loss; }
@test "recording with trbe" { page_works record; }
@test "tracing a section" { page_works sections; }
@test "decoding captures" { page_works decoding; }
@test "listings" { page_works listings; }
@test "which code ran" { page_works code; }
@test "pictures" { page_works pictures; }
@test "latency" { page_works latency; }
@test "crashes" { page_works crashes; }
@test "call stacks" { page_works stacks; }
@test "BRBE" { page_works brbe; }
