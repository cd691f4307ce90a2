# SPDX-License-Identifier: GPL-2.0
# The program that makes a capture for the command's tests.

$(O)/selftests/cli/recursion: %: %.o $(O)/libselftests.a $(O)/libtrbe-internal.a
	$(call say,LINK) $(link)

host-tests: $(O)/selftests/cli/recursion

-include $(O)/selftests/cli/recursion.d
