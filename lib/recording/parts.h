/* SPDX-License-Identifier: MIT */
/* The parts that a thread's regions add to records. A recording can hold anything, so they are checked. */
#ifndef RAWPMC_RECORDING_PARTS_H
#define RAWPMC_RECORDING_PARTS_H

#include <string.h>

#include "rawpmc.h"

static inline const void *part_of_size(const struct rawpmc_record *record, unsigned int type,
				       size_t size)
{
	const struct rawpmc_part *part = rawpmc_record_find_part(record, type);

	return part && part->size >= size ? rawpmc_part_data(part) : NULL;
}

/* What the thread measured for the call that this record ends, or NULL. */
static inline const struct rawpmc_call *record_call(const struct rawpmc_record *record,
						    unsigned int nr_events)
{
	return part_of_size(record, RAWPMC_PART_CALL, RAWPMC_CALL_SIZE(nr_events));
}

/* The calls that this record sums up, or NULL. */
static inline const struct rawpmc_calls *record_calls(const struct rawpmc_record *record,
						      unsigned int nr_events)
{
	const struct rawpmc_calls *calls;

	if (record->type != RAWPMC_RECORD_CALLS)
		return NULL;
	calls = part_of_size(record, RAWPMC_PART_CALLS, RAWPMC_CALLS_SIZE(nr_events));
	return calls && memchr(calls->name, 0, sizeof(calls->name)) ? calls : NULL;
}

#endif /* RAWPMC_RECORDING_PARTS_H */
