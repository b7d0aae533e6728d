/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SOURCE_STATE_H
#define RAWPMC_SOURCE_STATE_H

#include <linux/types.h>

/* A thread's unbroken stay on a CPU. */
struct rawpmc_timeslice {
	const struct task_struct *task; /* a key, never followed */
	unsigned long switches;
	u64 address_space;
};

/* The watch for enclaves that suppress counting. Other sources keep their state in the probes. */
struct rawpmc_cpu_sources {
	u32 enclave_status_msr; /* or 0 while it does not watch */
	unsigned int enclave_sightings; /* the CPU's, when it last looked */
	struct rawpmc_timeslice without_enclave; /* the latest in which that was read */
};

#endif /* RAWPMC_SOURCE_STATE_H */
