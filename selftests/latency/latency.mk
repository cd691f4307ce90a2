# SPDX-License-Identifier: GPL-2.0
# The tool that works out each call's cycles from the model's rules and its branch log.

$(O)/model-cycles: $(call objects,selftests/latency/model_cycles.c selftests/branchlog/reader.c) \
		$(O)/libtrbe-internal.a
	$(call say,LINK) $(link)

host-tests bench: $(O)/model-cycles

-include $(O)/selftests/latency/model_cycles.d
