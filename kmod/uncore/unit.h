/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The uncore's units as constant tables. A unit, such as the memory controller, has a box of
 * counters for each instance, such as each channel. The CPUs that share its boxes are a domain:
 * a socket, a die or a core complex.
 */
#ifndef RAWPMC_UNCORE_UNIT_H
#define RAWPMC_UNCORE_UNIT_H

#include <linux/rawpmc.h>
#include <linux/types.h>

#define RAWPMC_MAX_BOXES 32
#define RAWPMC_BOX_SIZE 0x100

struct rawpmc_box {
	phys_addr_t base; /* or 0 if its registers are MSRs */
	u32 selects, counts; /* the first of each: an offset, or an MSR */
	u8 nr_counters;
	u16 number; /* as in the name of Linux's PMU for it */
};

struct rawpmc_boxes {
	unsigned int count;
	struct rawpmc_box all[RAWPMC_MAX_BOXES];
};

struct rawpmc_unit {
	/* On a CPU: a number that those of its domain share. */
	unsigned int (*domain)(void);
	/* Add the boxes of @cpu's domain, whose number is @domain. It may sleep. */
	void (*find)(const struct rawpmc_unit *unit, unsigned int cpu, unsigned int domain,
		     struct rawpmc_boxes *boxes);
	u8 width; /* bits of a count that wrap */
	bool narrow; /* it takes no access of more than 32 bits */
	bool saturates; /* a count has one more bit, and stops when that is full too */
	bool numbered_by_machine; /* and not within each domain */

	/* By enum rawpmc_free_running, the offsets of counts that nothing controls; or 0. */
	u16 free_running[RAWPMC_NR_FREE_RUNNING];

	/* The rest is for programmable counters. */
	u64 select_mask; /* the bits that a caller may set */
	u32 enable; /* 0 if any select counts */
	u32 freeze; /* the bit of the box's control that stops all of its counters, or 0 */
	u8 control; /* its offset */
	u8 select_stride, count_stride;
	/* If set, the count is that of these selects, of which only half count at a time. */
	const u64 *multiplexed;
	u8 nr_multiplexed;
};

/* The unit that counts events of this kind on this machine, or NULL. */
const struct rawpmc_unit *rawpmc_intel_unit(unsigned int kind);
const struct rawpmc_unit *rawpmc_amd_unit(unsigned int kind);

static inline void rawpmc_boxes_add(struct rawpmc_boxes *boxes, struct rawpmc_box box)
{
	if (boxes->count < RAWPMC_MAX_BOXES)
		boxes->all[boxes->count++] = box;
}

#endif /* RAWPMC_UNCORE_UNIT_H */
