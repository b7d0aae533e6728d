/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_CPU_STATE_H
#define RAWPMC_MEASUREMENT_CPU_STATE_H

#include <linux/rawpmc.h>
#include <linux/types.h>

/* A CPU's place among the measurements. */
struct rawpmc_cpu_owner {
	struct hlist_node link; /* among the CPU's owners */
	bool missed; /* its PMU is not as assumed, or it had another owner, and it never starts */
	enum rawpmc_refusal refusal; /* of the last call on the CPU */
};

#endif /* RAWPMC_MEASUREMENT_CPU_STATE_H */
