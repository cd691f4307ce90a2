# SPDX-License-Identifier: GPL-2.0
# The program that trbe selftest traces. The tool carries it as data, so stripping spares its symbols.

selftest_program := $(O)/userspace/selftest/program

ifneq ($(filter aarch64-%,$(shell $(CC) -dumpmachine)),)
$(selftest_program): userspace/selftest/program.S userspace/selftest/program.h
	@mkdir -p $(@D)
	$(call say,AS) $(CC) -I. -nostdlib -static -Wl,--build-id,-z,noseparate-code -o $@ $<

$(O)/userspace/selftest/workload.o: $(selftest_program)
$(O)/userspace/selftest/workload.o: TRBE_CPPFLAGS += -DPROGRAM_FILE='"$(selftest_program)"'
endif

$(O)/selftests/host/selftest_test: $(O)/userspace/selftest/rounds.o
