/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_MEASUREMENT_H
#define RAWPMC_MEASUREMENT_MEASUREMENT_H

#include "measurement_state.h"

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

#endif /* RAWPMC_MEASUREMENT_MEASUREMENT_H */
