#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# The lint step that keeps the layers apart, on small trees that break its rules.

bats_require_minimum_version 1.5.0

setup() {
	LINT=$BATS_TEST_DIRNAME/../../scripts/lint-layers
	cd "$BATS_TEST_TMPDIR" || return
	includes decode/image/a.c decode/image/a.h decode/image/b.h decode/base/util.h
	includes userspace/aux-reader/session/s.c userspace/aux-reader/drain/d.h decode/export/e.h
	"$LINT" .
}

# includes FILE HEADER...
includes() {
	mkdir -p "${1%/*}"
	printf '#include "%s"\n' "${@:2}" >>"$1"
}

@test "the project's own tree passes" {
	"$LINT"
}

@test "a circle through source files and their headers fails" {
	includes decode/image/b.c decode/image/c.h
	"$LINT" .
	includes decode/image/c.c decode/image/a.h
	run -1 "$LINT" .
	[[ $output == *circle*decode/image/c* ]]
}

@test "an include from a higher layer fails" {
	includes decode/base/x.c decode/image/a.h
	includes decode/export/y.c userspace/aux-reader/host.h
	includes userspace/aux-reader/drain/z.c userspace/aux-reader/session/s.h
	run -1 "$LINT" .
	[ "$(grep -c 'from a higher layer' <<<"$output")" = 3 ]
}

@test "a folder or a path that belongs to no layer fails" {
	includes decode/new/x.c decode/base/util.h
	includes userspace/aux-reader/new/x.c decode/base/util.h
	includes decode/base/x.c util.h decode/base/../image/a.h
	run -1 "$LINT" .
	[ "$(grep -c 'in no layer' <<<"$output")" = 4 ]
}
