#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
#
# A short stress run on each kernel that "make test" leaves out. "make stress" runs for longer.

load ../guest/helpers

@test "Linux 6.1, under ACPI with mixed cores, withstands random abuse" {
	"$TOP/selftests/stress/random" 180 'kernel 6.1 '
}

@test "so does the debug kernel, with no report from lockdep or KASAN" {
	"$TOP/selftests/stress/random" 180 'kernel debug'
}
