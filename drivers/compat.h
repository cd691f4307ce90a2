/* SPDX-License-Identifier: GPL-2.0 */
/*
 * All that differs between the supported kernels, from 6.1 on. Each test is for a feature: a macro of
 * the kernel's, or a HAVE_ macro from the probes in Kbuild. Versions in comments are mainline's.
 */
#ifndef TRBE_COMPAT_H
#define TRBE_COMPAT_H

#ifndef HAVE_GUARD
#error "this kernel lacks guard(); use Linux 6.5 or later, or a current update of 6.1"
#endif

#include <linux/bitfield.h>
#include <linux/btf.h>
#include <linux/btf_ids.h>
#include <linux/cleanup.h>
#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq.h>
#include <linux/kvm_host.h>
#include <linux/mutex.h>
#include <linux/perf_event.h>
#include <linux/platform_device.h>
#include <linux/sched/signal.h>

#include <asm/sysreg.h>
#include <asm/virt.h>

/* A trace unit's system register is encoded from its offset in the memory-mapped view. */
#ifndef SYS_TRCPRGCTLR
#define COMPAT_TRC(offset) sys_reg(2, 1, (offset) >> 9, ((offset) >> 2) & 15, ((offset) >> 6) & 7)

#define SYS_TRCPRGCTLR	   COMPAT_TRC(0x004)
#define SYS_TRCSTATR	   COMPAT_TRC(0x00c)
#define SYS_TRCCONFIGR	   COMPAT_TRC(0x010)
#define SYS_TRCAUXCTLR	   COMPAT_TRC(0x018)
#define SYS_TRCEVENTCTL0R  COMPAT_TRC(0x020)
#define SYS_TRCEVENTCTL1R  COMPAT_TRC(0x024)
#define SYS_TRCRSR	   COMPAT_TRC(0x028)
#define SYS_TRCSTALLCTLR   COMPAT_TRC(0x02c)
#define SYS_TRCTSCTLR	   COMPAT_TRC(0x030)
#define SYS_TRCSYNCPR	   COMPAT_TRC(0x034)
#define SYS_TRCCCCTLR	   COMPAT_TRC(0x038)
#define SYS_TRCBBCTLR	   COMPAT_TRC(0x03c)
#define SYS_TRCTRACEIDR	   COMPAT_TRC(0x040)
#define SYS_TRCQCTLR	   COMPAT_TRC(0x044)
#define SYS_TRCVICTLR	   COMPAT_TRC(0x080)
#define SYS_TRCVIIECTLR	   COMPAT_TRC(0x084)
#define SYS_TRCVISSCTLR	   COMPAT_TRC(0x088)
#define SYS_TRCVIPCSSCTLR  COMPAT_TRC(0x08c)
#define SYS_TRCCNTRLDVR(n) COMPAT_TRC(0x140 + 4 * (n))
#define SYS_TRCCNTCTLR(n)  COMPAT_TRC(0x150 + 4 * (n))
#define SYS_TRCCNTVR(n)	   COMPAT_TRC(0x160 + 4 * (n))
#define SYS_TRCIDR8	   COMPAT_TRC(0x180)
#define SYS_TRCIDR0	   COMPAT_TRC(0x1e0)
#define SYS_TRCIDR1	   COMPAT_TRC(0x1e4)
#define SYS_TRCIDR2	   COMPAT_TRC(0x1e8)
#define SYS_TRCIDR3	   COMPAT_TRC(0x1ec)
#define SYS_TRCIDR4	   COMPAT_TRC(0x1f0)
#define SYS_TRCIDR5	   COMPAT_TRC(0x1f4)
#define SYS_TRCRSCTLR(n)   COMPAT_TRC(0x200 + 4 * (n))
#define SYS_TRCACVR(n)	   COMPAT_TRC(0x400 + 8 * (n))
#define SYS_TRCACATR(n)	   COMPAT_TRC(0x480 + 8 * (n))
#define SYS_TRCCLAIMSET	   COMPAT_TRC(0xfa0)
#define SYS_TRCCLAIMCLR	   COMPAT_TRC(0xfa4)
#define SYS_TRCAUTHSTATUS  COMPAT_TRC(0xfb8)
#define SYS_TRCDEVARCH	   COMPAT_TRC(0xfbc)
#endif

#ifndef TRBLIMITR_EL1_E
#define TRBLIMITR_EL1_E	      BIT(0)
#define TRBLIMITR_EL1_FM_MASK GENMASK(2, 1)
#define TRBLIMITR_EL1_FM_FILL 0
#define TRBLIMITR_EL1_FM_CBUF 3
#define TRBLIMITR_EL1_TM_MASK GENMASK(4, 3)
#define TRBLIMITR_EL1_TM_IRQ  1
#define TRBLIMITR_EL1_TM_IGNR 3
#define TRBSR_EL1_S	      BIT(17)
#define TRBSR_EL1_EA	      BIT(18)
#define TRBSR_EL1_WRAP	      BIT(20)
#define TRBSR_EL1_TRG	      BIT(21)
#define TRBSR_EL1_IRQ	      BIT(22)
#define TRBSR_EL1_EC	      GENMASK(31, 26)
#define TRBSR_EL1_EC_MASK     TRBSR_EL1_EC
#define TRBIDR_EL1_Align_MASK GENMASK(3, 0)
#define TRBIDR_EL1_P	      BIT(4)
#endif

#ifndef SYS_BRBCR_EL1
#define COMPAT_BRB(n, op2) sys_reg(2, 1, 8, (n) & 15, ((n) >> 4) * 4 + (op2))

#define SYS_BRBINF_EL1(n) COMPAT_BRB(n, 0)
#define SYS_BRBSRC_EL1(n) COMPAT_BRB(n, 1)
#define SYS_BRBTGT_EL1(n) COMPAT_BRB(n, 2)
#define SYS_BRBCR_EL1	  sys_reg(2, 1, 9, 0, 0)
#define SYS_BRBFCR_EL1	  sys_reg(2, 1, 9, 0, 1)
#define SYS_BRBIDR0_EL1	  sys_reg(2, 1, 9, 2, 0)
#endif

#ifndef __bpf_kfunc
#define __bpf_kfunc __used
#endif

/* These only silence a warning about a missing prototype, and our kfunc has one. */
#ifndef __bpf_kfunc_start_defs
#define __bpf_kfunc_start_defs() __diag_push()
#define __bpf_kfunc_end_defs()	 __diag_pop()
#endif

#ifndef BTF_KFUNCS_START
#define BTF_KFUNCS_START(name) BTF_SET8_START(name)
#define BTF_KFUNCS_END(name)   BTF_SET8_END(name)
#endif

/* config3 came with 6.3. perf finds a term by its name, so without it spare bits do as well. */
#ifdef PERF_ATTR_SIZE_VER8
#define COMPAT_CONFIG3_FORMAT	  "config3:0-11"
#define COMPAT_CONFIG3_IN_CONFIG1 0

static inline u64 compat_config3(const struct perf_event_attr *attr)
{
	return attr->config3;
}
#else
#define COMPAT_CONFIG3_FORMAT	  "config1:16-27"
#define COMPAT_CONFIG3_IN_CONFIG1 GENMASK_ULL(27, 16)

static inline u64 compat_config3(const struct perf_event_attr *attr)
{
	return FIELD_GET(COMPAT_CONFIG3_IN_CONFIG1, attr->config1);
}
#endif

/* Without this record, perf takes each CPU to have the trace ID that we give it anyway. */
static inline void compat_report_aux_output_id(struct perf_event *event, u64 id)
{
#ifdef HAVE_AUX_OUTPUT_ID
	perf_report_aux_output_id(event, id);
#endif
}

/* The context that an inherited event is about to join. Before 6.2 a task had one of each kind. */
static inline struct perf_event_context *compat_inherited_context(struct perf_event *event)
{
#ifdef HAVE_PERF_CONTEXT_ARRAY
	int kind = READ_ONCE(event->parent->ctx)->pmu->task_ctx_nr;

	return rcu_dereference_raw(event->hw.target->perf_event_ctxp[kind]);
#else
	return rcu_dereference_raw(event->hw.target->perf_event_ctxp);
#endif
}

#ifdef HAVE_PERF_CONTEXT_ARRAY
static inline void compat_release_context(struct perf_event_context *ctx, struct pmu *pmu)
{
	if (!ctx)
		return;

	guard(raw_spinlock_irqsave)(&ctx->lock);
	if (ctx->pmu == pmu)
		ctx->pmu = raw_cpu_ptr(pmu->pmu_cpu_context)->ctx.pmu;
}
#endif

/*
 * Before 6.2 a task's context names the PMU of its first event until the task is next scheduled in,
 * even if that event is long closed. Give it the PMU that it would get then, since ours is going.
 */
static inline void compat_release_contexts(struct pmu *pmu)
{
#ifdef HAVE_PERF_CONTEXT_ARRAY
	struct task_struct *process, *task;
	int kind = pmu->task_ctx_nr;

	guard(rcu)();
	/* clang-format off */
	for_each_process_thread(process, task)
		compat_release_context(rcu_dereference(task->perf_event_ctxp[kind]), pmu);
	/* clang-format on */
#endif
}

/* The file that was opened, and not the one beneath it on overlayfs. */
static inline const struct inode *compat_user_inode(struct file *file)
{
#ifdef HAVE_FILE_USER_PATH
	return d_inode(file_user_path(file)->dentry);
#else
	return d_inode(file->f_path.dentry);
#endif
}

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
#ifdef HAVE_HRTIMER_SETUP
	hrtimer_setup(timer, function, CLOCK_MONOTONIC, mode);
#else
	hrtimer_init(timer, CLOCK_MONOTONIC, mode);
	timer->function = function;
#endif
}

/* Without VHE, KVM stops the buffer around a guest. Before 6.14 it read TRBLIMITR_EL1 to know. */
static inline void compat_kvm_set_trbe(bool enabled)
{
#ifdef HAVE_KVM_ENABLE_TRBE
	if (enabled)
		kvm_enable_trbe();
	else
		kvm_disable_trbe();
#endif
}

/* Before 6.14, KVM with VHE left the guest's filter register, TRFCR_EL12, as it found it. */
static inline void compat_kvm_set_guest_filter(u64 trfcr)
{
#ifdef HAVE_KVM_GUEST_FILTER
	kvm_tracing_set_el1_configuration(trfcr);
#else
	if (is_kernel_in_hyp_mode())
		write_sysreg_s(trfcr, sys_reg(3, 5, 1, 2, 1));
#endif
}

/*
 * Returns the number of a device's PPI, and the CPUs that it reaches. Before 6.19 each partition of a
 * PPI had a number of its own; now they share one, and each request names its CPUs.
 */
static inline int compat_get_ppi(struct platform_device *pdev, const struct cpumask **affinity)
{
#ifdef HAVE_PPI_AFFINITY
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
#ifdef HAVE_PPI_AFFINITY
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
