// SPDX-License-Identifier: GPL-2.0
/* The Arm Embedded Trace Extension: finding each CPU's trace unit, and registering the PMU. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/acpi.h>
#include <linux/cpu.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>
#include <linux/of.h>
#include <linux/platform_device.h>
#include <linux/tracepoint.h>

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

/* A device tree points at the CPU; ACPI puts the device inside it. */
static bool __init belongs_to(struct device *dev, struct device *cpu)
{
	struct device_node *node;

	if (has_acpi_companion(dev))
		return &ACPI_COMPANION(cpu)->dev == ACPI_COMPANION(dev)->dev.parent;

	node = of_parse_phandle(dev->of_node, "cpu", 0);
	of_node_put(node);
	return node && node == cpu->of_node;
}

static int __init ete_probe(struct platform_device *pdev)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		if (get_cpu_device(cpu) && belongs_to(&pdev->dev, get_cpu_device(cpu))) {
			per_cpu(ete_cpus, cpu).described = true;
			return 0;
		}
	}
	/* Its CPU is beyond nr_cpus. */
	return -ENODEV;
}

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

static struct platform_driver ete_driver = {
	.driver.name = KBUILD_MODNAME,
	.driver.of_match_table = ete_of_ids,
	.driver.acpi_match_table = ete_acpi_ids,
};

static void unregister_pmu(void)
{
	int cpu;

	for_each_possible_cpu(cpu)
		ete_sysfs_remove(cpu);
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

	err = platform_driver_probe(&ete_driver, ete_probe);
	if (err == -ENODEV)
		pr_warn("neither the device tree nor ACPI lists an ETE\n");
	if (err)
		return err;

	ete_freeze_init();
	err = perf_pmu_register(&ete_pmu, "cs_etm", -1);
	if (err)
		goto release;
	err = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "arm/ete:online", ete_cpu_online, NULL);
	if (err < 0)
		goto unregister;
	hotplug_state = err;
	return 0;

unregister:
	unregister_pmu();
release:
	platform_driver_unregister(&ete_driver);
	return err;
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
	platform_driver_unregister(&ete_driver);
}
module_exit(ete_exit);

MODULE_DESCRIPTION("Arm Embedded Trace Extension (ETE) source, and the cs_etm PMU");
MODULE_LICENSE("GPL");
