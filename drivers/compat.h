/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between the supported kernels, from 6.12 on. */
#ifndef TRBE_COMPAT_H
#define TRBE_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/kvm_host.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/platform_device.h>
#include <linux/version.h>

#include <asm/sysreg.h>
#include <asm/virt.h>

/* Pause and resume came with 6.13, and reached the later updates of 6.12. */
#ifdef PERF_PMU_CAP_AUX_PAUSE
static inline bool compat_aux_paused(struct perf_event *event)
{
	return READ_ONCE(event->hw.aux_paused);
}

static inline void compat_set_aux_paused(struct perf_event *event, bool paused)
{
	WRITE_ONCE(event->hw.aux_paused, paused);
}
#else
#define PERF_PMU_CAP_AUX_PAUSE 0
#define PERF_EF_PAUSE	       0
#define PERF_EF_RESUME	       0

static inline bool compat_aux_paused(struct perf_event *event)
{
	return false;
}

static inline void compat_set_aux_paused(struct perf_event *event, bool paused)
{
}
#endif

static inline void compat_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					enum hrtimer_mode mode)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#else
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#endif
}

/* Without VHE, KVM stops the buffer around a guest. Before 6.14 it read TRBLIMITR_EL1 to know. */
static inline void compat_kvm_set_trbe(bool enabled)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 14, 0)
	if (enabled)
		kvm_enable_trbe();
	else
		kvm_disable_trbe();
#endif
}

/* Before 6.14, KVM with VHE left the guest's filter register, TRFCR_EL12, as it found it. */
static inline void compat_kvm_set_guest_filter(u64 trfcr)
{
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 14, 0)
	if (is_kernel_in_hyp_mode())
		write_sysreg_s(trfcr, sys_reg(3, 5, 1, 2, 1));
#else
	kvm_tracing_set_el1_configuration(trfcr);
#endif
}

/*
 * Returns the number of a device's PPI, and the CPUs that it reaches. Before 6.19 each partition of a
 * PPI had a number of its own; now they share one, and each request names its CPUs.
 */
static inline int compat_get_ppi(struct platform_device *pdev, const struct cpumask **affinity)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 19, 0)
	return platform_get_irq_affinity(pdev, 0, affinity);
#else
	struct cpumask *cpus = devm_kzalloc(&pdev->dev, cpumask_size(), GFP_KERNEL);
	int irq = cpus ? platform_get_irq(pdev, 0) : -ENOMEM;

	*affinity = cpus;
	return irq < 0 ? irq : irq_get_percpu_devid_partition(irq, cpus) ?: irq;
#endif
}

static inline int compat_request_ppi(int irq, irq_handler_t handler, const char *name,
				     const struct cpumask *affinity, void __percpu *cookie)
{
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 19, 0)
	return request_percpu_irq_affinity(irq, handler, name, affinity, cookie);
#else
	return request_percpu_irq(irq, handler, name, cookie);
#endif
}

/* Without this option nothing writes CONTEXTIDR, which may hold any value. */
static inline bool compat_kernel_writes_context_id(void)
{
	return IS_ENABLED(CONFIG_PID_IN_CONTEXTIDR);
}

/* Chooses a probe for an mmap lock tracepoint, which in older kernels also gives a cgroup. */
#define compat_mmap_lock_probe(name, plain, with_cgroup)                                         \
	__builtin_choose_expr(                                                                   \
		__same_type(check_trace_callback_type_##name, *(void (*)(typeof(plain) *))NULL), \
		plain, with_cgroup)

/* The kernel tells a module only whether a mutex is held. The owner's low bits are flags. */
static inline bool compat_holds_mutex(struct mutex *mutex)
{
#ifdef CONFIG_PREEMPT_RT
	unsigned long owner = (unsigned long)READ_ONCE(mutex->rtmutex.owner);
#else
	unsigned long owner = atomic_long_read(&mutex->owner);
#endif

	return ALIGN_DOWN(owner, __alignof__(struct task_struct)) == (unsigned long)current;
}

/*
 * The BRBE driver came with 6.17. Without it nothing turns BRBE on, and nothing promises that EL2
 * and the firmware leave its registers untrapped.
 */
static __always_inline bool compat_kernel_drives_brbe(void)
{
	return IS_ENABLED(CONFIG_ARM64_BRBE);
}

#endif
