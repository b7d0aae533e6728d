/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_RESERVE_H
#define RAWPMC_MEASUREMENT_RESERVE_H

#include "measurement_state.h"

/* A refusal is described in @config. Put it after a failure too, which may be repeated. */
int rawpmc_reserve_get(struct rawpmc_measurement *measurement, struct rawpmc_config *config);
void rawpmc_reserve_put(struct rawpmc_measurement *measurement);

int rawpmc_reserve_hold_idle(bool wait);
void rawpmc_reserve_end_hold(void);

#endif /* RAWPMC_MEASUREMENT_RESERVE_H */
