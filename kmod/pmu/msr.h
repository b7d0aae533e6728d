/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Register access that survives a fault. The kernel's own goes through paravirt
 * calls that cost a snapshot several times as much, and keeps changing its names.
 */
#ifndef RAWPMC_PMU_MSR_H
#define RAWPMC_PMU_MSR_H

#include <linux/errno.h>
#include <linux/kernel.h>
#include <asm/asm.h>

static __always_inline int rawpmc_rdmsr(u32 msr, u64 *value)
{
	unsigned long low, high;
	int err = -EIO;

	asm volatile("1: rdmsr\n\txor %[err], %[err]\n2:\n" _ASM_EXTABLE(1b, 2b)
		     : [err] "+r"(err), "=a"(low), "=d"(high)
		     : "c"(msr));
	*value = (u64)high << 32 | low;
	return err;
}

/* The upper half alone, or 0 after a fault. */
static __always_inline u32 rawpmc_rdmsr_high(u32 msr)
{
	u32 low, high = 0;

	asm volatile("1: rdmsr\n2:\n" _ASM_EXTABLE(1b, 2b) : "=a"(low), "+d"(high) : "c"(msr));
	return high;
}

static __always_inline int rawpmc_wrmsr(u32 msr, u64 value)
{
	/* clang-format off */
	asm goto("1: wrmsr\n" _ASM_EXTABLE(1b, (%l[fault]))
		 : : "c"(msr), "a"(lower_32_bits(value)), "d"(upper_32_bits(value))
		 : "memory" : fault);
	/* clang-format on */
	return 0;
fault:
	return -EIO;
}

/* A hypervisor may fault here although the MSRs work; the result is then junk, and is caught. */
static __always_inline u64 rawpmc_rdpmc(u32 index)
{
	u64 count;

#ifdef CONFIG_X86_64
	asm volatile("1: rdpmc\n2: shl $32, %%rdx\n\tor %%rdx, %0\n" _ASM_EXTABLE(1b, 2b)
		     : "=a"(count)
		     : "c"(index)
		     : "rdx", "cc");
#else
	asm volatile("1: rdpmc\n2:\n" _ASM_EXTABLE(1b, 2b) : "=A"(count) : "c"(index));
#endif
	return count;
}

#endif /* RAWPMC_PMU_MSR_H */
