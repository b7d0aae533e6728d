/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_H
#define RAWPMC_MEASUREMENT_H

#include <linux/cpumask.h>

#include "cpu.h"
#include "pmu/rdpmc.h"
#include "source/tracepoints.h"
#include "task/calls.h"

enum rawpmc_stage {
	RAWPMC_CONFIGURED,
	RAWPMC_STARTED,
	RAWPMC_STOPPED,
};

/* It belongs to a control descriptor, whose lock serialises the calls below. */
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
	struct rawpmc_region_list regions;
	struct rawpmc_grants grants;
	u64 id;
	u64 start_ns;
	bool tripped; /* some CPU has passed the stop threshold */
	bool reserved;
	bool lacks_cpu; /* it is of all CPUs, and one that it cannot count has been online */
	bool allows_rdpmc; /* so no CPU may be given to a measurement that is not shared */
	enum rawpmc_stage stage;
	struct list_head link; /* empty unless it owns its CPUs */
	cpumask_var_t mask;
	unsigned int nr_cpus;
	struct rawpmc_cpu *cpus[];
};

static inline bool rawpmc_is_shared(const struct rawpmc_measurement *measurement)
{
	return measurement->params.flags & RAWPMC_CONFIG_SHARED;
}

/* config.c; a refusal is described in @config */
struct rawpmc_measurement *rawpmc_measurement_create(struct rawpmc_config *config);

/* measurement.c */
int rawpmc_measurements_init(void);
void rawpmc_measurements_exit(void);
struct rawpmc_measurement *rawpmc_measurement_alloc(const struct rawpmc_config *config);
int rawpmc_measurement_take_cpus(struct rawpmc_measurement *measurement,
				 struct rawpmc_config *config);
int rawpmc_measurement_attach(struct rawpmc_measurement *measurement, struct rawpmc_target *target);
int rawpmc_measurement_start(struct rawpmc_measurement *measurement);
int rawpmc_measurement_update_self(struct rawpmc_measurement *measurement);
int rawpmc_measurement_preset(struct rawpmc_measurement *measurement, u64 events);
int rawpmc_measurement_consumed(struct rawpmc_measurement *measurement, const u32 __user *heads);
void rawpmc_measurement_stop(struct rawpmc_measurement *measurement);
void rawpmc_measurement_destroy(struct rawpmc_measurement *measurement);

/* For those who do not own the measurement. */
struct rawpmc_ring *rawpmc_measurement_get_ring(const struct rawpmc_join *join,
						struct rawpmc_creator *creator);
int rawpmc_measurement_visit(u64 id, void (*function)(struct rawpmc_cpu *cpu, void *data),
			     void *data);

#endif /* RAWPMC_MEASUREMENT_H */
