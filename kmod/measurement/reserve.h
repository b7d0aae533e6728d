/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_RESERVE_H
#define RAWPMC_MEASUREMENT_RESERVE_H

#include "pmu/pmu.h"

int rawpmc_reserve_get(const struct rawpmc_pmu *pmu);
void rawpmc_reserve_put(void);

int rawpmc_reserve_hold_idle(bool wait);
void rawpmc_reserve_end_hold(void);

#endif /* RAWPMC_MEASUREMENT_RESERVE_H */
