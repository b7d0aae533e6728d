/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_REGIONS_H
#define RAWPMC_TASK_REGIONS_H

#include "task/calls.h"

struct rawpmc_measurement;
struct rawpmc_name;
struct rawpmc_tracker_cpu;
struct vm_area_struct;

void rawpmc_regions_exit(void);
void rawpmc_regions_prepare(struct rawpmc_measurement *measurement);
/* Once the measurement's threads are no longer tracked. */
void rawpmc_regions_stop(struct rawpmc_measurement *measurement);
/* Free the tables that nothing needs any more, without waiting for the work that would. */
void rawpmc_regions_reap(void);

/* For the calling thread. */
int rawpmc_regions_open(struct rawpmc_regions_info *info);
int rawpmc_regions_map(struct vm_area_struct *vma);
int rawpmc_regions_keep_name(unsigned int index, const struct rawpmc_name *name);

/* The rest run with interrupts off, on the thread's CPU. */
struct rawpmc_tracker_cpu *rawpmc_regions_find(void);
void rawpmc_regions_close(struct rawpmc_tracker_cpu *local, bool abandoned);
void rawpmc_regions_close_all(bool abandoned);

/* In the snapshot section. */
void rawpmc_regions_leave(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions);
void rawpmc_regions_arrive(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions);

#endif /* RAWPMC_TASK_REGIONS_H */
