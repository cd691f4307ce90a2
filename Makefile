# SPDX-License-Identifier: GPL-2.0
# The tool, the library and their tests. Other jobs live in the *.mk file beside their sources.

O ?= build
PKG_CONFIG ?= pkg-config
CFLAGS ?= -O2 -g

LIBRARIES := glib-2.0 libopencsd libelf libdw libdebuginfod libzstd zlib inih jansson capstone

# The libraries' headers are not ours to warn about.
library_cflags := $(patsubst -I%,-isystem %,$(filter-out -I/usr/include,\
	$(shell $(PKG_CONFIG) --silence-errors --cflags $(LIBRARIES))))
library_libs := $(shell $(PKG_CONFIG) --silence-errors --libs $(LIBRARIES))

TRBE_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -I. $(library_cflags)
TRBE_CFLAGS := -std=gnu11 -Wall -Wextra -Werror -Wshadow -Wmissing-prototypes -fPIC \
	-fno-semantic-interposition -pthread
# OpenCSD's pkg-config file leaves out its C API, and libiberty has none.
TRBE_LDLIBS := -Wl,--as-needed -lopencsd_c_api $(library_libs) -liberty -pthread

lib_sources := $(sort $(shell find decode userspace/aux-reader -name "*.c"))
cli_sources := $(wildcard userspace/cli/*.c userspace/selftest/*.c)
test_sources := $(wildcard selftests/host/*_test.c)
test_lib_sources := $(wildcard selftests/lib/*.c)

objects = $(patsubst %.c,$(O)/%.o,$(1))
link = $(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(TRBE_LDLIBS)
say = @printf '  %-7s %s\n' $(1) $@;

host_tests := $(patsubst %.c,$(O)/%,$(test_sources))

.PHONY: all host-tests sanitized test test-all test-host bench clean have-libraries
.DELETE_ON_ERROR:
.SECONDARY:

all: $(O)/trbe

include $(wildcard */*.mk selftests/*/*.mk)

have-libraries:
	@$(PKG_CONFIG) --print-errors --short-errors --exists $(LIBRARIES) || \
		{ echo "Run scripts/install-packages to install the missing libraries."; exit 1; }

$(O)/%.o: %.c | have-libraries
	@mkdir -p $(@D)
	$(call say,CC) $(CC) $(TRBE_CPPFLAGS) $(CPPFLAGS) $(TRBE_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# These archives keep their internal symbols visible, for the tests.
$(O)/libtrbe-internal.a: $(call objects,$(lib_sources))
$(O)/libselftests.a: $(call objects,$(test_lib_sources))
$(O)/libtrbe-internal.a $(O)/libselftests.a:
	$(call say,AR) rm -f $@ && $(AR) rcs $@ $^

$(O)/trbe: $(call objects,$(cli_sources)) $(O)/libtrbe-internal.a
	$(call say,LINK) $(link)

$(host_tests): %: %.o $(O)/libselftests.a $(O)/libtrbe-internal.a
	$(call say,LINK) $(link)

host-tests: all $(host_tests)

SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

sanitized:
	@$(MAKE) --no-print-directory O=$(O)/sanitized CFLAGS='$(SANITIZE)' host-tests

# The tests that need no guest. A *.mk file adds to what they need with a rule for test-host.
HOST_TESTS = $(wildcard selftests/cli/*.bats) $(host_tests) \
	$(patsubst $(O)/%,$(O)/sanitized/%,$(host_tests))

test-host: host-tests sanitized
	@TRBE_BUILD=$(abspath $(O)) selftests/run $(HOST_TESTS)

# These repeat tests on the older kernel, test the emulator itself, or are of rare cases.
GUEST_LONG_TAIL := $(patsubst %,selftests/guest/%.bats,drivers-absent drivers-6.12 \
	drivers-hostile drivers-hostile-6.12 emulator inputs-6.12 model packets places slips)
GUEST_TESTS := $(filter-out $(GUEST_LONG_TAIL),$(wildcard selftests/guest/*.bats))

test: host-tests sanitized
	@TRBE_BUILD=$(abspath $(O)) selftests/run $(GUEST_TESTS) $(HOST_TESTS)

# Also what takes too long for every change.
test-all: test
	@TRBE_BUILD=$(abspath $(O)) TRBE_SEEDS=256 selftests/run $(wildcard selftests/slow/*.bats) \
		$(GUEST_LONG_TAIL) $(O)/selftests/host/engines_test
	@$(MAKE) --no-print-directory test-random

BENCH ?= *

bench: all examples
	@set -e; for script in selftests/bench/$(BENCH).sh; do \
		TRBE_BUILD=$(abspath $(O)) $$script; \
	done

clean:
	rm -rf $(O)

-include $(patsubst %.c,$(O)/%.d,$(lib_sources) $(cli_sources) $(test_sources) $(test_lib_sources))
