/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TRIGGER_MARK_H
#define RAWPMC_TRIGGER_MARK_H

#include "snapshot/name.h"

struct rawpmc_losses;

/* A mark on its way to the ring. */
struct rawpmc_mark {
	struct rawpmc_mark_data data;
	const struct rawpmc_name *long_name; /* NULL unless it fills the name in @data */
	struct rawpmc_name room;
};

/* What a thread's frame says, or is to say. */
struct rawpmc_open_call {
	struct rawpmc_mark mark;
	u32 index;
	unsigned int nr_values;
	u64 values[RAWPMC_MAX_EVENTS + 1];
};

/* For the calling thread. */
int rawpmc_mark_thread(enum rawpmc_record_type type, struct rawpmc_mark *mark);
int rawpmc_mark_reject(int err);

/* With interrupts off. The first holds the marks of all CPUs to the rate. */
int rawpmc_mark_limit_all(struct rawpmc_losses *losses, u64 *ratelimit_ns);
void rawpmc_mark_cpu(struct rawpmc_cpu *cpu, void *mark);

/* For a calling thread that has a table of regions. */
int rawpmc_call_read_before(struct rawpmc_open_call *call);
int rawpmc_call_read_after(struct rawpmc_open_call *call);
/* Returns 1 if the call goes in the timeline, and so has to be ended. */
int rawpmc_call_begin(struct rawpmc_open_call *call);
int rawpmc_call_end(struct rawpmc_open_call *call);

#endif /* RAWPMC_TRIGGER_MARK_H */
