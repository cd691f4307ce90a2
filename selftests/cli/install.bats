#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# What make install brings is in step with the sources. slow/install.bats tests the packages.

TOP=$BATS_TEST_DIRNAME/../..
ROOT=$BATS_FILE_TMPDIR/root

setup_file() {
	MAKEFLAGS='' make -s -C "$TOP" O="$(realpath --relative-to "$TOP" "${TRBE_BUILD:-$TOP/build}")" \
		DESTDIR="$ROOT" PREFIX=/usr install
}

setup() {
	PATH=$ROOT/usr/bin:$PATH
	cd "$BATS_TEST_TMPDIR" || return
}

@test "both libraries export what the headers declare, and nothing else" {
	cat "$ROOT"/usr/include/trbe/*.h | cc -E -P -I "$ROOT/usr/include" - |
		grep -oP '\btrbe_\w+(?=\()' | sort -u >declared
	grep -x trbe_open declared
	nm -Dj --defined-only "$ROOT"/usr/lib/libtrbe.so | grep -v ^LIBTRBE_ |
		sed 's/@@LIBTRBE_.*//' | sort | diff declared -
	nm -gj --defined-only "$ROOT"/usr/lib/libtrbe.a | sort | diff declared -
}

@test "each command has a man page and completion, with all its options" {
	local command option page

	# shellcheck source=packaging/completion.bash
	. "$ROOT/usr/share/bash-completion/completions/trbe"
	for command in $(trbe --help | awk '/^  [a-z]/ { print $1 }'); do
		page=$(MANWIDTH=200 man --warnings -M "$ROOT/usr/share/man" "trbe-$command" 2>&1)
		[[ $page == TRBE-*SYNOPSIS*EXAMPLE* && $page != *troff:* ]]
		COMP_WORDS=(trbe "${command:0:3}") COMP_CWORD=1
		_trbe trbe "${command:0:3}" trbe
		[[ " ${COMPREPLY[*]} " == *" $command "* ]]
		COMP_WORDS=(trbe "$command" --) COMP_CWORD=2
		_trbe trbe -- "$command"
		for option in $(trbe "$command" --help | grep -oP '^  (-., |    )\K--[a-z-]+'); do
			[[ $page == *"$option"* && " ${COMPREPLY[*]} " == *" $option "* ]]
		done
	done
	[ "$option" ]
	man -M "$ROOT/usr/share/man" libtrbe | grep 'trbe_open('
}
