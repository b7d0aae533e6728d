/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_STATE_H
#define RAWPMC_MEASUREMENT_STATE_H

#include <linux/cpumask.h>

#include "cpu_state.h"
#include "pmu/rdpmc.h"
#include "source/source.h"
#include "task/calls.h"
#include "task/sched.h"

enum rawpmc_stage {
	RAWPMC_CONFIGURED,
	RAWPMC_STARTED,
	RAWPMC_STOPPED,
};

/* It belongs to a control descriptor, whose lock serialises what measurement/ does to it. */
struct rawpmc_measurement {
	struct rawpmc_params params;
	struct rawpmc_probes probes;
	struct rawpmc_privilege privilege;
	struct rawpmc_creator creator;
	struct rawpmc_self *self; /* with RAWPMC_CONFIG_SELF */
	struct pid_namespace *pid_ns;
	struct rawpmc_tracker *tracker;
	struct rawpmc_cgroups *cgroups;
	struct rawpmc_mappings *mappings;
	struct rawpmc_sched_user sched;
	struct rawpmc_region_list regions;
	struct rawpmc_grants grants;
	u64 id;
	u64 start_ns;
	bool tripped; /* some CPU has passed the stop threshold */
	u64 counters; /* that it uses on any CPU, as from rawpmc_counters_needs() */
	bool counts_others; /* RDPMC would show the work of other threads, even if it is shared */
	bool uses_hardware; /* it is one of reserve.c's users */
	bool reserved; /* the whole machine is, so it needs no placeholders */
	bool lacks_cpu; /* it is of all CPUs, and one that it cannot count has been online */
	bool allows_rdpmc; /* so no other may count a whole CPU, or have @counts_others */
	enum rawpmc_stage stage;
	struct list_head link; /* empty unless it owns its CPUs */
	cpumask_var_t mask;
	cpumask_var_t placeholders; /* the CPUs on which it holds one */
	unsigned int nr_cpus;
	struct rawpmc_cpu *cpus[];
};

/* Whether it has counters that follow its threads. */
static inline bool rawpmc_is_shared(const struct rawpmc_measurement *measurement)
{
	return (measurement->params.flags & RAWPMC_CONFIG_SHARED) && measurement->counters;
}

#endif /* RAWPMC_MEASUREMENT_STATE_H */
