/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_OWNERS_H
#define RAWPMC_MEASUREMENT_OWNERS_H

#include "measurement_state.h"

/* All of this needs measurement.c's locks, but a CPU may read its own list with interrupts off. */

/* Those that own their CPUs. */
extern struct list_head rawpmc_measurements;
DECLARE_PER_CPU(struct hlist_head, rawpmc_owners);

#define for_each_owner(cpu, id) \
	hlist_for_each_entry(cpu, per_cpu_ptr(&rawpmc_owners, id), owner.link)

/* A refusal is described in @config. Remove them after a failure too. */
int rawpmc_owners_add(struct rawpmc_measurement *measurement, struct rawpmc_config *config);
void rawpmc_owners_remove(struct rawpmc_measurement *measurement);
bool rawpmc_owners_allow_rdpmc(const struct rawpmc_measurement *measurement);

#endif /* RAWPMC_MEASUREMENT_OWNERS_H */
