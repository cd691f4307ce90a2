// SPDX-License-Identifier: GPL-2.0
/* The Arm Embedded Trace Extension: finding each CPU's trace unit, and registering the PMU. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/acpi.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/tracepoint.h>

#include "compat.h"
#include "ete.h"

#ifndef CONFIG_TRACING
#error "address filters need the kernel's tracepoints; enable CONFIG_FTRACE and a tracer"
#endif

DEFINE_PER_CPU(struct ete_cpu, ete_cpus);

static enum cpuhp_state hotplug_state;

/* What is learnt here outlasts the CPU's going offline: perf may be about to read it. */
static int ete_cpu_online(unsigned int cpu)
{
	struct ete_cpu *ete = per_cpu_ptr(&ete_cpus, cpu);
	int err;

	if (ete->ready || !ete->described || !ete_hw_identify(ete))
		return 0;
	err = ete_sysfs_add(cpu);
	if (!err)
		WRITE_ONCE(ete->ready, true);
	return err;
}

/* These two have the module loaded. */
static const struct of_device_id ete_of_ids[] = {
	{ .compatible = "arm,embedded-trace-extension" },
	{},
};
MODULE_DEVICE_TABLE(of, ete_of_ids);

static const struct acpi_device_id ete_acpi_ids[] = {
	{ .id = "ARMHC500" },
	{},
};
MODULE_DEVICE_TABLE(acpi, ete_acpi_ids);

static bool __init is_in_device_tree(struct device *cpu)
{
	struct device_node *node = NULL;
	bool found = false;

	while (!found && (node = of_find_matching_node(node, ete_of_ids))) {
		struct device_node *owner = of_parse_phandle(node, "cpu", 0);

		found = owner && owner == cpu->of_node && of_device_is_available(node);
		of_node_put(owner);
	}
	of_node_put(node);
	return found;
}

#ifdef CONFIG_ACPI
static int __init is_ete(struct acpi_device *device, void *unused)
{
	return !acpi_match_device_ids(device, ete_acpi_ids);
}

/* ACPI puts the device inside the CPU's. Not every kernel makes a platform device of it. */
static bool __init is_in_acpi(struct device *cpu)
{
	return ACPI_COMPANION(cpu) && acpi_dev_for_each_child(ACPI_COMPANION(cpu), is_ete, NULL);
}
#else
static bool __init is_in_acpi(struct device *cpu)
{
	return false;
}
#endif

/* Returns whether firmware lists any trace unit. */
static bool __init find_units(void)
{
	bool any = false;
	int cpu;

	for_each_possible_cpu(cpu) {
		struct device *dev = get_cpu_device(cpu);

		if (dev && (is_in_acpi(dev) || is_in_device_tree(dev))) {
			per_cpu(ete_cpus, cpu).described = true;
			any = true;
		}
	}
	return any;
}

static void unregister_pmu(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		ete_sysfs_remove(cpu);
	compat_release_contexts(&ete_pmu);
	perf_pmu_unregister(&ete_pmu);
}

static int __init ete_init(void)
{
	int err;

	if (!trbe_present())
		return -ENODEV;
	err = trbe_check_coresight();
	if (err)
		return err;

	if (!find_units()) {
		pr_warn("neither the device tree nor ACPI lists an ETE\n");
		return -ENODEV;
	}

	ete_freeze_init();
	err = perf_pmu_register(&ete_pmu, "cs_etm", -1);
	if (err)
		return err;
	err = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "arm/ete:online", ete_cpu_online, NULL);
	if (err < 0) {
		unregister_pmu();
		return err;
	}
	hotplug_state = err;
	return 0;
}
module_init(ete_init);

static void __exit ete_exit(void)
{
	cpuhp_remove_state_nocalls(hotplug_state);
	unregister_pmu();
	/* The hooks went with the last event, but a CPU may still be inside one. */
	tracepoint_synchronize_unregister();
	/* Likewise a call to freeze may be on its way. */
	kick_all_cpus_sync();
}
module_exit(ete_exit);

MODULE_DESCRIPTION("Arm Embedded Trace Extension (ETE) source, and the cs_etm PMU");
MODULE_LICENSE("GPL");
