# SPDX-License-Identifier: GPL-2.0

.PHONY: demo machine modules more-kernels

# Built ahead of the tests, where progress shows and no test's time limit runs.
test: machine
machine:
	@for part in qemu workloads tool; do emulator/build $$part >/dev/null || exit; done
	@for kernel in latest 6.12; do \
		emulator/build userland $$kernel >/dev/null && \
		emulator/build modules $$kernel >/dev/null || exit; \
	done

test-all: more-kernels
more-kernels:
	@for kernel in 6.1 debug; do emulator/build modules $$kernel >/dev/null || exit; done

demo:
	@$(MAKE) --no-print-directory -j $(shell nproc) all
	@rm -rf $(O)/demo && mkdir -p $(O)/demo
	emulator/run --without-trbe --share $(O)/demo --symfs $(O)/demo/symfs -- \
		perf record -e cs_etm//u -B -N --no-bpf-event -o /share/perf.data branchy
	$(O)/trbe report --symfs $(O)/demo/symfs $(O)/demo/perf.data

# For the running kernel on arm64, or for KDIR; otherwise for the guest's kernels.
ifeq ($(shell uname -m),aarch64)
KDIR ?= /lib/modules/$(shell uname -r)/build
endif

modules:
ifdef KDIR
	$(MAKE) -C $(KDIR) M=$(CURDIR) modules
else
	@for kernel in latest 6.12; do \
		modules=$$(emulator/build modules $$kernel) && \
		install -v -m 644 -D -t $(O)/modules/$$kernel $$modules/*.ko || exit; \
	done
endif
