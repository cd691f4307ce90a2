# SPDX-License-Identifier: GPL-2.0
#
# The goals below install what they need. Doing so in the rule for an included
# file makes make start again, and ask pkg-config again.

packages_for_demo := build emulator
packages_for_test := build emulator test deb
packages_for_test-host := $(packages_for_test)
packages_for_test-all := $(packages_for_test)
packages_for_bench := $(packages_for_test)
packages_for_stress := $(packages_for_test)
packages_for_lint := build emulator lint
packages_for_deb := build deb

package_stamps := $(sort $(foreach goal,$(MAKECMDGOALS),$(packages_for_$(goal):%=$(O)/packages/%)))

$(O)/packages/%: scripts/packages.%
	@mkdir -p $(@D)
	@flock $(@D) scripts/install-packages $*
	@touch $@

include $(package_stamps)
