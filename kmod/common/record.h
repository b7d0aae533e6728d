/* SPDX-License-Identifier: GPL-2.0 */
/* Adding typed parts to a record that is being written. */
#ifndef RAWPMC_COMMON_RECORD_H
#define RAWPMC_COMMON_RECORD_H

#include <linux/rawpmc.h>

/*
 * Add a part, after the site or mark if there is one, and return where its data goes.
 * rawpmc_slot_size() has to allow for it.
 */
static inline void *rawpmc_record_add_part(struct rawpmc_record *record, u16 type, u16 size)
{
	struct rawpmc_part *part = (void *)record + record->size + record->parts_size;

	/* The padding is in the last word. */
	*(u64 *)((void *)part + RAWPMC_PART_SPACE(size) - sizeof(u64)) = 0;
	*part = (struct rawpmc_part){ .type = type, .size = size };
	record->parts_size += RAWPMC_PART_SPACE(size);
	return part + 1;
}

/* The same in two steps, for data whose size, a multiple of 8, shows only as it is written. */
static inline void *rawpmc_record_next_data(struct rawpmc_record *record)
{
	return (void *)record + record->size + record->parts_size + sizeof(struct rawpmc_part);
}

static inline void rawpmc_record_close_part(struct rawpmc_record *record, u16 type, u16 size)
{
	struct rawpmc_part *part = (void *)record + record->size + record->parts_size;

	*part = (struct rawpmc_part){ .type = type, .size = size };
	record->parts_size += sizeof(*part) + size;
}

/* Add the site or the mark, which come before all parts. */
static __always_inline void *rawpmc_record_append(struct rawpmc_record *record, size_t size)
{
	void *end = (void *)record + record->size;

	record->size += size;
	return end;
}

#endif /* RAWPMC_COMMON_RECORD_H */
