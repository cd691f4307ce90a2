# SPDX-License-Identifier: GPL-2.0

NATIVE_WORKLOADS := $(addprefix $(abspath $(O))/native/bin/,branchy aux-check)

# The drivers' tests on this very machine, leaving out what needs the model.
.PHONY: test-native
test-native: all
	@$(MAKE) -s -C selftests/workloads O=$(abspath $(O))/native $(NATIVE_WORKLOADS)
	@TRBE_BUILD=$(abspath $(O)) TRBE_RUN=$(abspath selftests/native-run) \
		selftests/run selftests/guest/drivers.bats selftests/slow/drivers-others.bats
