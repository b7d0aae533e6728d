/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_MEASUREMENT_CPU_H
#define RAWPMC_MEASUREMENT_CPU_H

#include "cpu_state.h"

struct rawpmc_cpu *rawpmc_cpu_create(struct rawpmc_measurement *measurement,
				     const struct rawpmc_pmu *pmu, struct rawpmc_ring *ring);
void rawpmc_cpu_prepare(struct rawpmc_cpu *cpu);
void rawpmc_cpu_destroy(struct rawpmc_cpu *cpu);
void rawpmc_cpu_abandon(struct rawpmc_cpu *cpu);

/* On the CPU, with interrupts off. */
void rawpmc_cpu_try(struct rawpmc_cpu *cpu);
void rawpmc_cpu_start(struct rawpmc_cpu *cpu);
void rawpmc_cpu_pause(struct rawpmc_cpu *cpu);
void rawpmc_cpu_resume(struct rawpmc_cpu *cpu);
void rawpmc_cpu_stop_counting(struct rawpmc_cpu *cpu);
void rawpmc_cpu_stop(struct rawpmc_cpu *cpu);
void rawpmc_cpu_crash(struct rawpmc_cpu *cpu);

#endif /* RAWPMC_MEASUREMENT_CPU_H */
