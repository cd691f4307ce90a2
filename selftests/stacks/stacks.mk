# SPDX-License-Identifier: GPL-2.0
# The tool that prints call stacks as an unwinder would, for comparing with one.

$(O)/selftests/stacks/backtraces: %: %.o $(O)/libtrbe-internal.a
	$(call say,LINK) $(link)

host-tests: $(O)/selftests/stacks/backtraces

-include $(O)/selftests/stacks/backtraces.d
