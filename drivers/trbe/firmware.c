// SPDX-License-Identifier: GPL-2.0
/* Finding each CPU's TRBE interrupt, in the device tree or in ACPI's MADT. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/acpi.h>
#include <linux/mod_devicetable.h>
#include <linux/module.h>
#include <linux/slab.h>

#include "compat.h"
#include "internal.h"

/* Where ACPI 6.5 put the TRBE's interrupt in a CPU's entry. Older headers end before it. */
#define GICC_TRBE_OFFSET 80

/**
 * struct line - an interrupt that has been requested
 * @node:	in the list of all
 * @irq:	its number
 * @cookie:	requests that share an interrupt have to differ in this
 */
struct line {
	struct list_head node;
	int irq;
	u8 __percpu *cookie;
};

static LIST_HEAD(lines);
static bool have_driver;

/* @affinity must outlast the request. */
static int __init request_line(int irq, const struct cpumask *affinity)
{
	struct line *line;
	int err = -ENOMEM;

	if (!irq_is_percpu_devid(irq))
		return -EINVAL;
	line = kzalloc(sizeof(*line), GFP_KERNEL);
	if (!line)
		return -ENOMEM;
	line->irq = irq;
	line->cookie = alloc_percpu(u8);
	if (line->cookie)
		err = compat_request_ppi(irq, trbe_interrupt, KBUILD_MODNAME, affinity,
					 line->cookie);
	if (err) {
		free_percpu(line->cookie);
		kfree(line);
		return err;
	}
	list_add(&line->node, &lines);
	return 0;
}

/* With mixed cores there may be a node for each kind, on partitions of one PPI. */
static int __init trbe_probe(struct platform_device *pdev)
{
	const struct cpumask *affinity;
	int irq = compat_get_ppi(pdev, &affinity);
	int cpu, err = irq < 0 ? irq : request_line(irq, affinity);

	if (err)
		return dev_err_probe(&pdev->dev, err, "cannot get the per-CPU interrupt\n");
	for_each_possible_cpu(cpu)
		if (cpumask_test_cpu(cpu, affinity))
			per_cpu(trbe_cpus, cpu).irq = irq;
	return 0;
}

static const struct of_device_id trbe_of_ids[] = {
	{ .compatible = "arm,trace-buffer-extension" },
	{},
};
MODULE_DEVICE_TABLE(of, trbe_of_ids);

static struct platform_driver trbe_driver = {
	.driver.name = KBUILD_MODNAME,
	.driver.of_match_table = trbe_of_ids,
};

#ifdef CONFIG_ACPI
/* Returns 0 if there is none. The kernel's copy of a CPU's entry is only as long as its headers say. */
static u16 __init find_gsi(const struct acpi_table_header *madt, unsigned int cpu)
{
	const struct acpi_madt_generic_interrupt *own = acpi_cpu_get_madt_gicc(cpu);
	const void *at = (const struct acpi_table_madt *)madt + 1;
	const void *end = (const void *)madt + madt->length;

	while (at + sizeof(struct acpi_subtable_header) <= end) {
		const struct acpi_madt_generic_interrupt *gicc = at;
		u8 length = gicc->header.length;

		if (!length || at + length > end)
			break;
		if (gicc->header.type == ACPI_MADT_TYPE_GENERIC_INTERRUPT &&
		    length >= GICC_TRBE_OFFSET + sizeof(u16) && gicc->uid == own->uid &&
		    gicc->arm_mpidr == own->arm_mpidr)
			return le16_to_cpup(at + GICC_TRBE_OFFSET);
		at += length;
	}
	return 0;
}

static bool __init is_requested(int irq)
{
	struct line *line;

	list_for_each_entry(line, &lines, node)
		if (line->irq == irq)
			return true;
	return false;
}

/*
 * The mapping is never undone. It is not counted, and the kernel may have made the same one for
 * its own TRBE device.
 */
static void __init request_gsi(unsigned int cpu, u16 gsi)
{
	int irq = acpi_register_gsi(NULL, gsi, ACPI_LEVEL_SENSITIVE, ACPI_ACTIVE_HIGH);
	int err = min(irq, 0);

	if (!err && !is_requested(irq))
		err = request_line(irq, cpu_possible_mask);
	if (err)
		pr_err("CPU%u: cannot get interrupt %u as a per-CPU one: %d\n", cpu, gsi, err);
	else
		per_cpu(trbe_cpus, cpu).irq = irq;
}

/* The kernel makes a device of this only with CONFIG_CORESIGHT_TRBE, and if all cores are alike. */
static void __init search_madt(void)
{
	struct acpi_table_header *madt;
	int cpu;

	if (acpi_disabled || ACPI_FAILURE(acpi_get_table(ACPI_SIG_MADT, 0, &madt)))
		return;
	for_each_possible_cpu(cpu) {
		u16 gsi = find_gsi(madt, cpu);

		if (gsi)
			request_gsi(cpu, gsi);
	}
	acpi_put_table(madt);
}

/* Where there is such a device, it has this module loaded. */
MODULE_ALIAS("platform:arm,trbe");
#else
static void __init search_madt(void)
{
}
#endif

/* This finds the interrupts now or never, so that each CPU's status is final. */
int __init trbe_request_interrupts(void)
{
	int err = platform_driver_probe(&trbe_driver, trbe_probe);

	if (err && err != -ENODEV)
		return err;
	have_driver = !err;
	search_madt();
	return 0;
}

/* Each CPU must have disabled its interrupt. */
void trbe_free_interrupts(void)
{
	struct line *line, *next;

	list_for_each_entry_safe(line, next, &lines, node) {
		free_percpu_irq(line->irq, line->cookie);
		free_percpu(line->cookie);
		kfree(line);
	}
	if (have_driver)
		platform_driver_unregister(&trbe_driver);
}
