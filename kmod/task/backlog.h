/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_TASK_BACKLOG_H
#define RAWPMC_TASK_BACKLOG_H

#include <linux/spinlock.h>

struct rawpmc_cpu;
struct rawpmc_measurement;
struct rawpmc_regions;

/* The tables of regions whose threads have left a CPU, and whose sums it has yet to publish. */
struct rawpmc_backlog {
	/*
	 * A thread takes its table along to another CPU. An NMI that stops a CPU takes this
	 * lock, so a running CPU takes it only in the snapshot section, where no such NMI comes.
	 */
	arch_spinlock_t lock;
	struct list_head tables;
	unsigned int nr_tables;
	unsigned int nr_regions; /* in those, that have something to publish */
	bool overdue; /* they are to be published as soon as the ring has room */
	bool holds_stop; /* the CPU has stopped, and its last record comes after them */
};

void rawpmc_backlog_init(struct rawpmc_cpu *cpu);
bool rawpmc_backlog_holds_stop(const struct rawpmc_cpu *cpu);

/* These need the snapshot section of a running CPU, and all but the first two fresh totals. */
void rawpmc_backlog_remove(struct rawpmc_regions *regions);
void rawpmc_backlog_leave(struct rawpmc_cpu *cpu, struct rawpmc_regions *regions, bool for_good);
void rawpmc_backlog_publish(struct rawpmc_cpu *cpu);
/* Complete the ring, now or when the backlog is out. The CPU may also be a paused one. */
void rawpmc_backlog_end(struct rawpmc_cpu *cpu);

/* Publish what is overdue, as far as the rings have room, or with @force all of it. It sleeps. */
void rawpmc_backlog_drain(struct rawpmc_measurement *measurement, bool force);

#endif /* RAWPMC_TASK_BACKLOG_H */
