// SPDX-License-Identifier: GPL-2.0
/* Wires the TRBE's interrupt on the virt board, and describes the units in device tree and ACPI. */
#include "qemu/osdep.h"
#include "hw/acpi/aml-build.h"
#include "hw/arm/fdt.h"
#include "hw/intc/arm_gic_common.h"
#include "hw/qdev-core.h"
#include "system/device_tree.h"
#include "hwtrace.h"

#include <libfdt.h>

#define GIC_PATH "/intc@8000000"

/* An interrupt's type, number and flags. With partitions, a fourth cell names one. */
#define INTERRUPT_CELLS 3

static int trbe_intid(unsigned int cpu)
{
	return GIC_NR_SGIS + hwtrace_cpus[cpu]->trbe.ppi;
}

static bool has_ete_node(unsigned int cpu)
{
	return cpu < hwtrace_cpu_count && hwtrace_cpus[cpu]->ete.variant &&
	       hwtrace_machine.ete_node;
}

static bool has_trbe_node(void)
{
	for (unsigned int cpu = 0; cpu < hwtrace_cpu_count; cpu++)
		if (hwtrace_cpus[cpu]->trbe.present)
			return hwtrace_machine.trbe_node;
	return false;
}

static void add_node(void *fdt, const char *path, const char *compatible)
{
	qemu_fdt_add_subnode(fdt, path);
	qemu_fdt_setprop_string(fdt, path, "compatible", compatible);
}

/* A state so cheap that the kernel enters it at almost every idle. */
static uint32_t add_power_down_state(void *fdt)
{
	const char *path = "/cpus/idle-states/cpu-off";
	uint32_t phandle = qemu_fdt_alloc_phandle(fdt);

	qemu_fdt_add_subnode(fdt, "/cpus/idle-states");
	qemu_fdt_setprop_string(fdt, "/cpus/idle-states", "entry-method", "psci");
	add_node(fdt, path, "arm,idle-state");
	qemu_fdt_setprop_cell(fdt, path, "arm,psci-suspend-param", PSCI_POWER_DOWN);
	qemu_fdt_setprop_cell(fdt, path, "entry-latency-us", 1);
	qemu_fdt_setprop_cell(fdt, path, "exit-latency-us", 1);
	qemu_fdt_setprop_cell(fdt, path, "min-residency-us", 5);
	qemu_fdt_setprop_cell(fdt, path, "phandle", phandle);
	return phandle;
}

static void describe_cpu(void *fdt, unsigned int cpu, uint32_t power_down_state)
{
	g_autofree char *cpu_path = g_strdup_printf("/cpus/cpu@%u", cpu);
	g_autofree char *path = g_strdup_printf("/ete-%u", cpu);

	if (power_down_state) {
		qemu_fdt_setprop_string(fdt, cpu_path, "enable-method", "psci");
		qemu_fdt_setprop_cell(fdt, cpu_path, "cpu-idle-states", power_down_state);
	}
	if (!has_ete_node(cpu))
		return;
	add_node(fdt, path, "arm,embedded-trace-extension");
	qemu_fdt_setprop_phandle(fdt, path, "cpu", cpu_path);
	if (power_down_state)
		qemu_fdt_setprop(fdt, path, "arm,coresight-loses-context-with-cpu", NULL, 0);
}

/* Adds port @number of @node's "in" or "out" ports, as one end of a trace bus. */
static void add_port(void *fdt, const char *node, const char *direction, unsigned int number,
		     uint32_t own, uint32_t remote)
{
	g_autofree char *ports = g_strdup_printf("%s/%s-ports", node, direction);
	g_autofree char *port = g_strdup_printf("%s/port@%x", ports, number);
	g_autofree char *endpoint = g_strdup_printf("%s/endpoint", port);

	qemu_fdt_add_path(fdt, endpoint);
	qemu_fdt_setprop_cell(fdt, ports, "#address-cells", 1);
	qemu_fdt_setprop_cell(fdt, ports, "#size-cells", 0);
	qemu_fdt_setprop_cell(fdt, port, "reg", number);
	qemu_fdt_setprop_cell(fdt, endpoint, "phandle", own);
	qemu_fdt_setprop_cell(fdt, endpoint, "remote-endpoint", remote);
}

static void add_bus(void *fdt, const char *from, const char *to, unsigned int input)
{
	uint32_t source = qemu_fdt_alloc_phandle(fdt), sink = qemu_fdt_alloc_phandle(fdt);

	add_port(fdt, from, "out", 0, source, sink);
	add_port(fdt, to, "in", input, sink, source);
}

/* Every ETE feeds a funnel that needs no programming, and the funnel feeds the ETR. */
static void describe_etr(void *fdt)
{
	static const char compatible[] = "arm,coresight-tmc\0arm,primecell";
	g_autofree char *etr = g_strdup_printf("/etr@%x", ETR_BASE);

	qemu_fdt_add_subnode(fdt, etr);
	qemu_fdt_setprop(fdt, etr, "compatible", compatible, sizeof(compatible));
	qemu_fdt_setprop_sized_cells(fdt, etr, "reg", 2, ETR_BASE, 2, ETR_SIZE);
	qemu_fdt_setprop_phandle(fdt, etr, "clocks", "/apb-pclk");
	qemu_fdt_setprop_string(fdt, etr, "clock-names", "apb_pclk");
	add_node(fdt, "/funnel", "arm,coresight-static-funnel");
	add_bus(fdt, "/funnel", etr, 0);
	for (unsigned int cpu = 0; cpu < hwtrace_cpu_count; cpu++) {
		g_autofree char *ete = g_strdup_printf("/ete-%u", cpu);

		if (has_ete_node(cpu))
			add_bus(fdt, ete, "/funnel", cpu);
	}
}

/* Adds a cell of 0 after every @cells of a property, if the node has it. */
static void widen_property(void *fdt, int node, const char *name, size_t cells)
{
	g_autoptr(GArray) wide = g_array_new(FALSE, TRUE, sizeof(fdt32_t));
	int size;
	const fdt32_t *narrow = fdt_getprop(fdt, node, name, &size);

	if (!narrow)
		return;
	for (size_t i = 0; i < size / sizeof(*narrow); i += cells) {
		g_array_append_vals(wide, narrow + i, cells);
		g_array_set_size(wide, wide->len + 1);
	}
	size = fdt_setprop(fdt, node, name, wide->data, wide->len * sizeof(*narrow));
	assert(!size);
}

static void allow_partitions(void *fdt)
{
	qemu_fdt_setprop_cell(fdt, GIC_PATH, "#interrupt-cells", INTERRUPT_CELLS + 1);
	for (int node = 0; node >= 0; node = fdt_next_node(fdt, node, NULL)) {
		widen_property(fdt, node, "interrupts", INTERRUPT_CELLS);
		/* A PCI address and pin, the GIC and an address in it come before each interrupt. */
		widen_property(fdt, node, "interrupt-map", 7 + INTERRUPT_CELLS);
	}
}

/* The TRBEs of every @step-th CPU from @first, as a machine with mixed cores describes one kind. */
static void describe_trbe_partition(void *fdt, unsigned int first, unsigned int step)
{
	g_autofree char *partition =
		g_strdup_printf(GIC_PATH "/ppi-partitions/interrupt-partition-%u", first);
	g_autofree char *path = g_strdup_printf("/trbe-%u", first);
	g_autoptr(GArray) cpus = g_array_new(FALSE, FALSE, sizeof(fdt32_t));
	uint32_t phandle = qemu_fdt_alloc_phandle(fdt);

	for (unsigned int cpu = first; cpu < hwtrace_cpu_count; cpu += step) {
		g_autofree char *cpu_path = g_strdup_printf("/cpus/cpu@%u", cpu);
		fdt32_t cell = cpu_to_fdt32(qemu_fdt_get_phandle(fdt, cpu_path));

		g_array_append_val(cpus, cell);
	}
	qemu_fdt_add_path(fdt, partition);
	qemu_fdt_setprop(fdt, partition, "affinity", cpus->data, cpus->len * sizeof(fdt32_t));
	qemu_fdt_setprop_cell(fdt, partition, "phandle", phandle);
	add_node(fdt, path, "arm,trace-buffer-extension");
	qemu_fdt_setprop_cells(fdt, path, "interrupts", GIC_FDT_IRQ_TYPE_PPI,
			       hwtrace_cpus[first]->trbe.ppi, GIC_FDT_IRQ_FLAGS_LEVEL_HI, phandle);
}

static void describe_trbes(void *fdt)
{
	g_auto(GStrv) kinds = g_strsplit(hwtrace_machine.trbe_ppi ?: "", ":", 0);
	unsigned int count = MIN(g_strv_length(kinds), hwtrace_cpu_count);

	if (count > 1) {
		allow_partitions(fdt);
		for (unsigned int first = 0; first < count; first++)
			describe_trbe_partition(fdt, first, count);
		return;
	}
	add_node(fdt, "/trbe", "arm,trace-buffer-extension");
	qemu_fdt_setprop_cells(fdt, "/trbe", "interrupts", GIC_FDT_IRQ_TYPE_PPI,
			       hwtrace_cpus[0]->trbe.ppi, GIC_FDT_IRQ_FLAGS_LEVEL_HI);
}

void hwtrace_add_to_board(DeviceState *gic, int first_ppi, void *fdt)
{
	uint32_t power_down_state = hwtrace_machine.idle_loss ? add_power_down_state(fdt) : 0;

	/* Each new node goes in front of the others. */
	for (unsigned int cpu = hwtrace_cpu_count; cpu--;) {
		hwtrace_cpus[cpu]->trbe.irq =
			qdev_get_gpio_in(gic, first_ppi + cpu * GIC_INTERNAL + trbe_intid(cpu));
		describe_cpu(fdt, cpu, power_down_state);
	}
	if (hwtrace_machine.etr) {
		etr_create();
		describe_etr(fdt);
	}
	if (has_trbe_node())
		describe_trbes(fdt);
}

/* Linux finds an ETE's CPU by its parent device. */
void hwtrace_add_to_acpi_cpu(Aml *cpu, int index)
{
	Aml *ete;

	if (!has_ete_node(index))
		return;
	ete = aml_device("ETE0");
	aml_append(ete, aml_name_decl("_HID", aml_string("ARMHC500")));
	aml_append(ete, aml_name_decl("_UID", aml_int(index)));
	aml_append(cpu, ete);
}

int hwtrace_acpi_interrupt(int index)
{
	return has_trbe_node() ? trbe_intid(index) : 0;
}
