/* SPDX-License-Identifier: MIT */
/* Advice that both the library's sentences and the command's give. */
#ifndef RAWPMC_BASE_ADVICE_H
#define RAWPMC_BASE_ADVICE_H

/* For a PMU that is missing, and for one whose counters get only part of the hardware. */
#define VIRTUAL_PMU_FIX \
	"turn on the virtual PMU (QEMU with KVM: -cpu host,pmu=on; libvirt: host-passthrough; VMware: virtual CPU performance counters)"
#define STARVED_FIX \
	"on the host, end pinned perf events and run 'sysctl kernel.nmi_watchdog=0', or count fewer events at once"

#endif /* RAWPMC_BASE_ADVICE_H */
