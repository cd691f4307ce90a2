# SPDX-License-Identifier: GPL-2.0
#
# make lint [FILES='FILE...']. A stamp under $(O)/lint spares a file that passed.

FILES ?= $(shell find .ci $(filter-out $(O) build,$(wildcard *)) -type f ! -name '*.mod.c')

.PHONY: lint lint-files lint-layers
lint:
	@$(MAKE) --no-print-directory -k -j $(shell nproc) -O lint-files

ifeq ($(MAKECMDGOALS),lint-files)
lint_files := $(FILES)
lint_c := $(filter %.c %.h %.cc,$(lint_files))
lint_drivers := $(filter drivers/%,$(lint_c))
lint_tidy := $(filter-out drivers/% selftests/slow/bugs/% selftests/optimisers/module/% %.h %.cc,$(lint_c))
lint_shell := $(sort $(filter %.sh %.bash %.bats,$(lint_files)) \
	$(shell awk '/^\043!.*sh$$/ { print FILENAME } { nextfile }' $(lint_files) </dev/null))

stamps = $(patsubst %,$(O)/lint/%.$(1),$(2))
passed = && mkdir -p $(@D) && touch $@

lint-files: $(call stamps,format,$(lint_c)) $(call stamps,tidy,$(lint_tidy)) \
	$(call stamps,shellcheck,$(lint_shell)) $(call stamps,checkpatch,$(lint_drivers)) \
	$(if $(lint_drivers),$(call stamps,kbuild,latest 6.12)) lint-layers
	@:

# Any file can close a circle, so this looks at the whole tree every time.
lint-layers:
	@scripts/lint-layers

$(O)/lint/%.format: % .clang-format
	@clang-format-19 --dry-run -Werror $< $(passed)

$(O)/lint/%.tidy: % .clang-tidy
	@mkdir -p $(@D)
	$(call say,TIDY) scripts/lint-c tidy $< $@ $(TRBE_CPPFLAGS) $(passed)

$(O)/lint/%.shellcheck: %
	@shellcheck -x -P SCRIPTDIR $< $(passed)

$(O)/lint/%.checkpatch: %
	@scripts/lint-c checkpatch $< $(passed)

$(O)/lint/%.kbuild: Kbuild $(wildcard drivers/*.h drivers/*/*.[ch])
	$(call say,SPARSE) scripts/lint-c kbuild $* $(abspath $(O))/lint/modules-$* $(passed)

-include $(call stamps,tidy.d,$(lint_tidy))
endif
