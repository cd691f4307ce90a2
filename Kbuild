# SPDX-License-Identifier: GPL-2.0
subdir-ccflags-y += -I$(src)/drivers

# Vendors backport, so a version says little. $(call probe,MACRO,PATTERN,FILE) defines MACRO, for
# drivers/compat.h, if the kernel's FILE has a line that matches.
probe = $(shell grep -qs '$(2)' $(3) && echo -D$(1))
probe_function = $(call probe,$(1),^[a-z].*[ *]$(2)\>,$(srctree)/$(3))

trbe-features := \
	$(call probe_function,HAVE_HRTIMER_SETUP,hrtimer_setup,include/linux/hrtimer.h) \
	$(call probe_function,HAVE_FILE_USER_PATH,file_user_path,include/linux/fs.h) \
	$(call probe_function,HAVE_PPI_AFFINITY,platform_get_irq_affinity,include/linux/platform_device.h) \
	$(call probe_function,HAVE_KVM_ENABLE_TRBE,kvm_enable_trbe,arch/arm64/include/asm/kvm_host.h) \
	$(call probe_function,HAVE_KVM_GUEST_FILTER,kvm_tracing_set_el1_configuration,arch/arm64/include/asm/kvm_host.h) \
	$(call probe,HAVE_GUARD,define scoped_guard,$(srctree)/include/linux/cleanup.h) \
	$(call probe,HAVE_PERF_CONTEXT_ARRAY,perf_event_ctxp\[,$(srctree)/include/linux/sched.h) \
	$(call probe,HAVE_AUX_OUTPUT_ID,\<perf_report_aux_output_id\>,$(objtree)/Module.symvers)
subdir-ccflags-y += $(trbe-features)

obj-m += drivers/trbe/
obj-m += drivers/ete/
obj-m += drivers/brbe/
