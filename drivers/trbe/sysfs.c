// SPDX-License-Identifier: GPL-2.0
/* /sys/devices/system/cpu/cpuN/trbe/, for each online CPU whether or not it can trace. */
#include <linux/bitfield.h>
#include <linux/cpu.h>
#include <linux/device.h>

#include <asm/sysreg.h>

#include "internal.h"

static const char *const status_names[] = {
	[TRBE_OFFLINE] = "offline", [TRBE_OK] = "ok",		[TRBE_NO_TRBE] = "no-trbe",
	[TRBE_NO_ETE] = "no-ete",   [TRBE_OWNED] = "owned",	[TRBE_KPTI] = "kpti",
	[TRBE_BROKEN] = "erratum",  [TRBE_NO_NODE] = "no-node", [TRBE_BAD_ALIGNMENT] = "alignment",
};

static const struct trbe_cpu *to_trbe(struct device *cpu)
{
	return per_cpu_ptr(&trbe_cpus, cpu->id);
}

static ssize_t status_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "%s\n", status_names[READ_ONCE(to_trbe(dev)->status)]);
}
static DEVICE_ATTR_RO(status);

static ssize_t errata_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return trbe_show_errata(to_trbe(dev)->midr, buf);
}
static DEVICE_ATTR_RO(errata);

static ssize_t features_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	const struct trbe_cpu *trbe = to_trbe(dev);
	const struct {
		const char *name;
		bool present;
	} features[] = {
		{ "ete", trbe->dfr0 & ID_AA64DFR0_EL1_TraceVer_MASK },
		{ "trf", trbe->dfr0 & ID_AA64DFR0_EL1_TraceFilt_MASK },
		{ "trbe", trbe->dfr0 & ID_AA64DFR0_EL1_TraceBuffer_MASK },
		{ "brbe", trbe->dfr0 & ID_AA64DFR0_EL1_BRBE_MASK },
		{ "watermark", trbe->status == TRBE_OK },
	};
	int length = 0;

	for (int i = 0; i < ARRAY_SIZE(features); i++)
		if (features[i].present)
			length += sysfs_emit_at(buf, length, "%s%s", length ? " " : "",
						features[i].name);
	return length + sysfs_emit_at(buf, length, "\n");
}
static DEVICE_ATTR_RO(features);

struct counter_attribute {
	struct device_attribute attr;
	enum trbe_counter counter;
};

static ssize_t counter_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	enum trbe_counter counter = container_of(attr, struct counter_attribute, attr)->counter;

	return sysfs_emit(buf, "%lu\n", READ_ONCE(to_trbe(dev)->counters[counter]));
}

#define COUNTER_ATTR(name, counter)                                                        \
	(&(&(struct counter_attribute){ __ATTR(name, 0444, counter_show, NULL), counter }) \
		  ->attr.attr)

static struct attribute *trbe_attrs[] = {
	&dev_attr_status.attr,
	&dev_attr_errata.attr,
	&dev_attr_features.attr,
	COUNTER_ATTR(starts, TRBE_STARTS),
	COUNTER_ATTR(stops, TRBE_STOPS),
	COUNTER_ATTR(wraps, TRBE_WRAPS),
	COUNTER_ATTR(watermarks, TRBE_WATERMARKS),
	COUNTER_ATTR(faults, TRBE_FAULTS),
	COUNTER_ATTR(ring_full, TRBE_RING_FULL),
	COUNTER_ATTR(spurious, TRBE_SPURIOUS),
	NULL,
};

static const struct attribute_group trbe_group = {
	.name = "trbe",
	.attrs = trbe_attrs,
};

int trbe_sysfs_add(unsigned int cpu)
{
	return device_add_group(get_cpu_device(cpu), &trbe_group);
}

void trbe_sysfs_remove(unsigned int cpu)
{
	device_remove_group(get_cpu_device(cpu), &trbe_group);
}
