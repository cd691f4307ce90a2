// SPDX-License-Identifier: GPL-2.0
/*
 * The Arm Trace Buffer Extension as the sink of a perf AUX event: following each CPU through
 * hotplug and idle. The module loads on any machine, to say in sysfs what is there.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/cpu_pm.h>
#include <linux/cpuhotplug.h>
#include <linux/module.h>

#include "compat.h"
#include "internal.h"

DEFINE_PER_CPU(struct trbe_cpu, trbe_cpus);

static enum cpuhp_state hotplug_state;

/* A CPU without the hardware is no news, and has no entry. */
static const char *const refusals[] = {
	[TRBE_OWNED] = "firmware or a hypervisor owns the trace buffer",
	[TRBE_KPTI] = "KPTI unmaps the trace buffer while user code runs; boot with kpti=off",
	[TRBE_NO_NODE] = "neither the device tree nor ACPI gives the TRBE's interrupt",
	[TRBE_BAD_ALIGNMENT] = "its TRBE needs an alignment above 2 KiB",
};

/* Whether any CPU can trace, or one that is offline might. */
bool trbe_present(void)
{
	int cpu;

	for_each_possible_cpu(cpu) {
		const struct trbe_cpu *trbe = per_cpu_ptr(&trbe_cpus, cpu);

		if (trbe->status == TRBE_OK || (trbe->irq && !trbe->midr && cpu_present(cpu)))
			return true;
	}
	return false;
}
EXPORT_SYMBOL_GPL(trbe_present);

/*
 * Both would program the same registers, and perf core answers a second PMU named cs_etm with a
 * stack dump. An exported symbol gives CoreSight away, be it a module or built in.
 */
int trbe_check_coresight(void)
{
	static const char symbol[] = "coresight_register";

	if (!__symbol_get(symbol))
		return 0;
	__symbol_put(symbol);
	pr_err("the coresight driver holds the cs_etm PMU; remove coresight_trbe, coresight_etm4x and coresight first\n");
	return -EBUSY;
}
EXPORT_SYMBOL_GPL(trbe_check_coresight);

/*
 * A task may go anywhere, and a tool opens its event on every CPU. So it is refused only if no
 * CPU can trace; what it runs on one that cannot is flagged as lost.
 */
int trbe_check_event(struct perf_event *event)
{
	bool has_task = event->attach_state & PERF_ATTACH_TASK;
	int cpu;

	for_each_possible_cpu(cpu)
		if (READ_ONCE(per_cpu(trbe_cpus, cpu).status) == TRBE_OK &&
		    (has_task || trbe_event_covers(event, cpu)))
			return 0;
	return -ENODEV;
}
EXPORT_SYMBOL_GPL(trbe_check_event);

static void log_refusal(unsigned int cpu, const struct trbe_cpu *trbe)
{
	if (trbe->status == TRBE_BROKEN)
		pr_warn("CPU%u cannot trace: erratum %u makes its TRBE unsafe to use\n", cpu,
			trbe_fatal_erratum(trbe->midr));
	else if (trbe->status < ARRAY_SIZE(refusals) && refusals[trbe->status])
		pr_warn("CPU%u cannot trace: %s\n", cpu, refusals[trbe->status]);
}

static int trbe_cpu_online(unsigned int cpu)
{
	struct trbe_cpu *trbe = per_cpu_ptr(&trbe_cpus, cpu);
	bool first_time = !trbe->midr;
	int err = trbe_sysfs_add(cpu);

	if (err)
		return err;

	scoped_guard(irqsave) {
		trbe_hw_identify(trbe);
		if (trbe->status == TRBE_OK) {
			trbe_hw_reset();
			enable_percpu_irq(trbe->irq, IRQ_TYPE_NONE);
		}
		trbe_session_refresh();
	}
	if (first_time)
		log_refusal(cpu, trbe);
	return 0;
}

/* perf core ends a CPU's own event for good a little later. Its last record will say so. */
static int trbe_cpu_offline(unsigned int cpu)
{
	struct trbe_cpu *trbe = per_cpu_ptr(&trbe_cpus, cpu);

	scoped_guard(irqsave) {
		if (trbe->status == TRBE_OK)
			disable_percpu_irq(trbe->irq);
		WRITE_ONCE(trbe->status, TRBE_OFFLINE);
		trbe_session_refresh();
	}
	trbe_sysfs_remove(cpu);
	return 0;
}

/* Firmware seldom says whether an idle state keeps the trace registers, so assume that none does. */
static int trbe_power_event(struct notifier_block *block, unsigned long action, void *unused)
{
	if (this_cpu_read(trbe_cpus.status) != TRBE_OK)
		return NOTIFY_DONE;

	if (action == CPU_PM_ENTER)
		trbe_session_sleep();
	else if (action == CPU_PM_EXIT || action == CPU_PM_ENTER_FAILED)
		trbe_session_wake();
	return NOTIFY_OK;
}

static struct notifier_block power_notifier = {
	.notifier_call = trbe_power_event,
};

static int __init trbe_init(void)
{
	int err = trbe_check_coresight();

	if (err)
		return err;
	trbe_sessions_init();

	err = trbe_request_interrupts();
	if (err)
		return err;

	err = cpu_pm_register_notifier(&power_notifier);
	if (err)
		goto release;
	err = cpuhp_setup_state(CPUHP_AP_ONLINE_DYN, "arm/trbe:online", trbe_cpu_online,
				trbe_cpu_offline);
	if (err < 0)
		goto unregister;
	hotplug_state = err;
	return 0;

unregister:
	cpu_pm_unregister_notifier(&power_notifier);
release:
	trbe_free_interrupts();
	return err;
}
module_init(trbe_init);

static void __exit trbe_exit(void)
{
	cpuhp_remove_state(hotplug_state);
	cpu_pm_unregister_notifier(&power_notifier);
	/* An idle CPU may be inside the notifier, which unregistering does not wait for. */
	kick_all_cpus_sync();
	trbe_sessions_exit();
	trbe_free_interrupts();
}
module_exit(trbe_exit);

MODULE_DESCRIPTION("Arm Trace Buffer Extension (TRBE) sink for perf");
MODULE_LICENSE("GPL");
