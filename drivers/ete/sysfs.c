// SPDX-License-Identifier: GPL-2.0
/* /sys/bus/event_source/devices/cs_etm/, as perf expects to find it. */
#include <linux/kobject.h>
#include <linux/kstrtox.h>

#include <asm/virt.h>

#include "compat.h"
#include "ete.h"

PMU_FORMAT_ATTR(branch_broadcast, "config:8");
PMU_FORMAT_ATTR(cycacc, "config:12");
PMU_FORMAT_ATTR(contextid1, "config:14");
PMU_FORMAT_ATTR(contextid2, "config:15");
PMU_FORMAT_ATTR(timestamp, "config:28,30-32");
PMU_FORMAT_ATTR(retstack, "config:29");
PMU_FORMAT_ATTR(watermark, "config1:0");
PMU_FORMAT_ATTR(freeze, "config1:8-14");
PMU_FORMAT_ATTR(freeze_group, "config1:32-63");
PMU_FORMAT_ATTR(sinkid, "config2:0-31");
PMU_FORMAT_ATTR(cc_threshold, COMPAT_CONFIG3_FORMAT);

/* Whichever of the two registers the kernel keeps the thread's ID in. */
static ssize_t contextid_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "config:%d\n", is_kernel_in_hyp_mode() ? 15 : 14);
}
static DEVICE_ATTR_RO(contextid);

static struct attribute *format_attrs[] = {
	&format_attr_branch_broadcast.attr,
	&format_attr_cycacc.attr,
	&format_attr_contextid1.attr,
	&format_attr_contextid2.attr,
	&dev_attr_contextid.attr,
	&format_attr_timestamp.attr,
	&format_attr_retstack.attr,
	&format_attr_watermark.attr,
	&format_attr_freeze.attr,
	&format_attr_freeze_group.attr,
	&format_attr_sinkid.attr,
	&format_attr_cc_threshold.attr,
	NULL,
};

static const struct attribute_group format_group = {
	.name = "format",
	.attrs = format_attrs,
};

/* Filled in as CPUs come online. */
static const struct attribute_group sinks_group = {
	.name = "sinks",
	.attrs = (struct attribute *[]){ NULL },
};

const struct attribute_group *ete_pmu_groups[] = { &format_group, &sinks_group, NULL };

static ssize_t sink_show(struct device *dev, struct device_attribute *attr, char *buf)
{
	unsigned long cpu = (unsigned long)container_of(attr, struct dev_ext_attribute, attr)->var;

	return sysfs_emit(buf, "0x%x\n", ete_sink_id(cpu));
}

struct id_attribute {
	struct kobj_attribute attr;
	enum ete_id id;
};

static ssize_t id_show(struct kobject *directory, struct kobj_attribute *attr, char *buf)
{
	enum ete_id id = container_of(attr, struct id_attribute, attr)->id;
	unsigned int cpu;
	int err = kstrtouint(kobject_name(directory) + strlen("cpu"), 10, &cpu);

	return err ?: sysfs_emit(buf, "0x%x\n", per_cpu(ete_cpus, cpu).id[id]);
}

#define ID_ATTR(name, id) \
	(&(&(struct id_attribute){ __ATTR(name, 0444, id_show, NULL), id })->attr.attr)

static struct attribute *trcidr_attrs[] = {
	ID_ATTR(trcidr0, ETE_IDR0),
	ID_ATTR(trcidr1, ETE_IDR1),
	ID_ATTR(trcidr2, ETE_IDR2),
	ID_ATTR(trcidr3, ETE_IDR3),
	ID_ATTR(trcidr4, ETE_IDR4),
	ID_ATTR(trcidr8, ETE_IDR8),
	NULL,
};

static struct attribute *mgmt_attrs[] = {
	ID_ATTR(trcauthstatus, ETE_AUTHSTATUS),
	ID_ATTR(trcdevarch, ETE_DEVARCH),
	NULL,
};

/* Timestamps come from the virtual counter, as the kernel's clock does. */
static ssize_t ts_source_show(struct kobject *directory, struct kobj_attribute *attr, char *buf)
{
	return sysfs_emit(buf, "1\n");
}

static struct kobj_attribute ts_source = __ATTR_RO(ts_source);

static struct attribute *cpu_attrs[] = { &ts_source.attr, NULL };

static const struct attribute_group *cpu_groups[] = {
	&(const struct attribute_group){ .attrs = cpu_attrs },
	&(const struct attribute_group){ .name = "trcidr", .attrs = trcidr_attrs },
	&(const struct attribute_group){ .name = "mgmt", .attrs = mgmt_attrs },
	NULL,
};

static int add_sink(struct ete_cpu *ete, unsigned int cpu)
{
	struct attribute *attr = &ete->sink.attr.attr;

	snprintf(ete->sink_name, sizeof(ete->sink_name), "trbe%u", cpu);
	sysfs_attr_init(attr);
	attr->name = ete->sink_name;
	attr->mode = 0444;
	ete->sink.attr.show = sink_show;
	ete->sink.var = (void *)(unsigned long)cpu;
	return sysfs_add_file_to_group(&ete_pmu.dev->kobj, attr, sinks_group.name);
}

int ete_sysfs_add(unsigned int cpu)
{
	struct ete_cpu *ete = per_cpu_ptr(&ete_cpus, cpu);
	struct kobject *directory;
	char name[16];
	int err;

	snprintf(name, sizeof(name), "cpu%u", cpu);
	directory = kobject_create_and_add(name, &ete_pmu.dev->kobj);
	if (!directory)
		return -ENOMEM;

	err = sysfs_create_groups(directory, cpu_groups) ?: add_sink(ete, cpu);
	if (err)
		kobject_put(directory);
	else
		ete->directory = directory;
	return err;
}

void ete_sysfs_remove(unsigned int cpu)
{
	struct ete_cpu *ete = per_cpu_ptr(&ete_cpus, cpu);

	if (!ete->directory)
		return;
	sysfs_remove_file_from_group(&ete_pmu.dev->kobj, &ete->sink.attr.attr, sinks_group.name);
	kobject_del(ete->directory);
	kobject_put(ete->directory);
}
