/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Every difference between kernels. Kbuild includes this first, and the other
 * files use the newest spelling. Shims are macros, defined after the header they
 * amend, so that a distribution's backport does not collide with them.
 */
#ifndef RAWPMC_COMPAT_H
#define RAWPMC_COMPAT_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 10, 0)
#error "rawpmc needs Linux 5.10 or later"
#endif

#include <linux/hrtimer.h>
#include <linux/mm.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 11, 0)
#include <linux/kprobes.h>
#define get_kretprobe(instance) ((instance)->rp)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 11, 0)
#include <linux/file.h>
#define vma_set_file(vma, file) fput(xchg(&(vma)->vm_file, get_file(file)))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 12, 0)
#define path_permission(path, mask) inode_permission(d_inode((path)->dentry), mask)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 14, 0)
#include <linux/fs.h>
#define file_open_root_mnt(mnt, ...) file_open_root((mnt)->mnt_root, mnt, __VA_ARGS__)
#else
#include <linux/panic_notifier.h>
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 18, 0) && !defined(RHEL_MAJOR)
#define RAWPMC_SWITCH_PROBE_ARGS(...) __VA_ARGS__
#else
#define RAWPMC_SWITCH_PROBE_ARGS(...) __VA_ARGS__, unsigned int prev_state
#endif

/* Where one core cannot be stopped, all are. stop_machine() takes the hotplug lock itself. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 19, 0) || !defined(CONFIG_SCHED_SMT)
#include <linux/stop_machine.h>
#define stop_core_cpuslocked(cpu, function, data)              \
	do {                                                   \
		cpus_read_unlock();                            \
		stop_machine(function, data, cpumask_of(cpu)); \
		cpus_read_lock();                              \
	} while (0)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_set(vma, flags) (*(vm_flags_t *)&(vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags) (*(vm_flags_t *)&(vma)->vm_flags &= ~(flags))
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#define file_user_path(file) (&(file)->f_path)
#endif

/* Some stable kernels have the function too, so it has to be declared first. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 7, 0)
#include <linux/fs.h>
#define inode_get_mtime(inode) ((inode)->i_mtime)
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 9, 0)
#include <linux/mmu_context.h>
#undef leave_mm
#define leave_mm() leave_mm(smp_processor_id())
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void rawpmc_hrtimer_setup(struct hrtimer *timer,
					enum hrtimer_restart (*function)(struct hrtimer *),
					clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup rawpmc_hrtimer_setup
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 16, 0)
#define RAWPMC_EXIT_PROBE_ARGS(...) __VA_ARGS__
#else
#include <asm/cpuid/api.h>
#define RAWPMC_EXIT_PROBE_ARGS(...) __VA_ARGS__, bool group_dead
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 17, 0)
#define system_dfl_wq system_unbound_wq
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 18, 0)
#define rawpmc_clone_flags_t unsigned long
#else
#define rawpmc_clone_flags_t u64
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 0, 0)
#undef EMPTY_VMA_FLAGS
#define EMPTY_VMA_FLAGS 0
#endif

/* Debian 12's sparse lacks it. */
#ifndef __has_include
#define __has_include(...) 0
#endif

/* The newest kernels keep this outside the mm, and do not export the function that reads it. */
#if __has_include("linux/sched/exec_state.h")
#include <linux/sched/exec_state.h>
#define rawpmc_current_is_dumpable() \
	(READ_ONCE(rcu_dereference_raw(current->exec_state)->dumpable) == TASK_DUMPABLE_OWNER)
#else
#include <linux/sched/coredump.h>
#define rawpmc_current_is_dumpable() (get_dumpable(current->mm) == SUID_DUMP_USER)
#endif

/* Without a local APIC the kernel has no reservation, and perf no use for one. */
#ifndef CONFIG_X86_LOCAL_APIC
#include <asm/nmi.h>
#define reserve_perfctr_nmi(msr) ((void)(msr), true)
#define reserve_evntsel_nmi(msr) ((void)(msr), true)
#define release_perfctr_nmi(msr) ((void)(msr))
#define release_evntsel_nmi(msr) ((void)(msr))
#endif

#endif /* RAWPMC_COMPAT_H */
