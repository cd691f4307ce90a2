#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# Both engines list the same events on every capture in TRBE_CAPTURES, however large.

setup() {
	PATH=${TRBE_BUILD:-$BATS_TEST_DIRNAME/../../build}:$PATH
	CAPTURES=${TRBE_CAPTURES:-$BATS_TEST_DIRNAME/../../../shared/captures}
	[ -d "$CAPTURES" ] || skip "no reference captures"
	set -o pipefail
	cd "$BATS_TEST_TMPDIR" || return
}

# listing FORMAT ENGINE CAPTURE: its checksum. It fails if there is no line.
listing() {
	{ trbe decode --json --format "$1" --engine "$2" --symfs "$CAPTURES/perf/sysroot" "$3" ||
		[ $? = 1 ]; } | cksum | grep -v ' 0$'
}

agree() {
	local format

	for format in ranges branches; do
		echo "$1 $format"
		listing $format auto "$1" >fast
		listing $format opencsd "$1" | cmp - fast
	done
}

@test "the engines agree on the plain captures" {
	local capture

	for capture in "$CAPTURES"/{perf,simpleperf}/*.data "$CAPTURES"/opencsd/*/; do
		agree "$capture"
	done
}

@test "the engines agree on the compressed captures" {
	local capture

	for capture in "$CAPTURES"/perf/*.data.xz; do
		xz -dc "$capture" >perf.data
		agree perf.data
	done
}
