# SPDX-License-Identifier: GPL-2.0
# Random process trees under random recording options, against the model's log.

FIRST_SEED ?= 1
SCENARIOS ?= 300

.PHONY: test-random mutants-random
test-random: all $(O)/branchlog
	@TRBE_BUILD=$(abspath $(O)) selftests/random/run $(FIRST_SEED) $(SCENARIOS)

mutants-random:
	@selftests/random/mutants
