/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_SHARE_H
#define RAWPMC_TASK_SHARE_H

#include "cpu_state.h"

/* @other has the same CPU, or is NULL if no measurement has. With @last, none is left. */
int rawpmc_share_get(struct rawpmc_cpu *cpu, const struct rawpmc_cpu *other);
void rawpmc_share_put(struct rawpmc_cpu *cpu, bool last);
/* On the CPU, with interrupts off: rawpmc_counters_try(), for counters that may be in use. */
enum rawpmc_refusal rawpmc_share_try(struct rawpmc_cpu *cpu);

/* On the CPU, with interrupts off and in the snapshot section. */
enum rawpmc_refusal rawpmc_share_join(struct rawpmc_cpu *cpu);
void rawpmc_share_leave(struct rawpmc_cpu *cpu);
enum rawpmc_refusal rawpmc_share_load(struct rawpmc_cpu *cpu);
void rawpmc_share_reload(struct rawpmc_cpu *cpu);
void rawpmc_share_unload(struct rawpmc_cpu *cpu);

#endif /* RAWPMC_TASK_SHARE_H */
