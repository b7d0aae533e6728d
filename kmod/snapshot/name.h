/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SNAPSHOT_NAME_H
#define RAWPMC_SNAPSHOT_NAME_H

#include <linux/rawpmc.h>

struct rawpmc_cpu;

/* The name of a mark or a region that is too long for its record. */
struct rawpmc_name {
	unsigned int size; /* with the NUL */
	char text[RAWPMC_LONG_NAME_SIZE];
};

int rawpmc_name_read(struct rawpmc_name *name, const char __user *text);

/* Both return the number of records that @name takes, which is 0 for NULL. */
unsigned int rawpmc_name_records(const struct rawpmc_name *name);
/* Just before the record that has its start. */
unsigned int rawpmc_name_publish(struct rawpmc_cpu *cpu, const struct rawpmc_name *name);

#endif /* RAWPMC_SNAPSHOT_NAME_H */
