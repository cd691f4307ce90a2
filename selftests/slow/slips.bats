#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0

@test "each race with the recorder comes out right 20 times of 20" {
	SLIPS_RUNS=20 "$BATS_TEST_DIRNAME/../run" "$BATS_TEST_DIRNAME/../guest/slips.bats"
}
