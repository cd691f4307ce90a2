# SPDX-License-Identifier: GPL-2.0
#
# make demo and make deb install what they need. Doing so in the rule for an included file makes
# make start again, and ask pkg-config again. The goals that test only name what is missing.

packages_for_demo := build emulator
packages_for_deb := build deb

needed_by_test-host := build emulator test
needed_by_test := $(needed_by_test-host)
needed_by_test-all := $(needed_by_test) deb
needed_by_test-random := $(needed_by_test)
needed_by_bench := $(needed_by_test)
needed_by_stress := $(needed_by_test)
needed_by_lint := build emulator lint

needed := $(sort $(foreach goal,$(MAKECMDGOALS),$(needed_by_$(goal))))
missing := $(if $(needed),$(shell scripts/install-packages --list $(needed)))
ifneq ($(missing),)
$(error Run "scripts/install-packages $(needed)" to install $(missing))
endif

package_stamps := $(sort $(foreach goal,$(MAKECMDGOALS),$(packages_for_$(goal):%=$(O)/packages/%)))

$(O)/packages/%: scripts/packages.%
	@mkdir -p $(@D)
	@flock $(@D) scripts/install-packages $*
	@touch $@

include $(package_stamps)
