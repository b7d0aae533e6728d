/* SPDX-License-Identifier: MIT */
/* A measurement's rings, read as one stream in time order. */
#ifndef RAWPMC_LIVE_MERGE_H
#define RAWPMC_LIVE_MERGE_H

#include "common/common.h"

struct ring {
	struct rawpmc_reader *reader;
	const struct rawpmc_record *next; /* read, but not yet passed on */
	uint64_t key; /* its place in the stream */
	uint64_t from_ns; /* records before this are passed over */
	uint64_t nr_rows;
	bool has_baseline;
	bool closed; /* its last record has been passed on */
};

struct merge {
	struct ring *rings; /* in the order of their CPUs */
	unsigned int count;
	uint32_t *consumed; /* for each ring, the records that have been taken from it */
	bool has_consumed; /* more since this was last cleared */
	unsigned int *heap; /* of indices, the earliest record first */
	unsigned int heap_size;
	uint64_t horizon_ns; /* later records wait for the next refresh */
	uint64_t limit_ns; /* later records are never passed on */
	uint64_t max_rows; /* for each CPU; 0 for no limit */
};

/* Make room for @count rings; the merge closes the readers that it is then given. */
int merge_init(struct merge *merge, unsigned int count);
void merge_free(struct merge *merge);

static inline const struct rawpmc_ring_header *merge_header(const struct merge *merge,
							    unsigned int index)
{
	return rawpmc_reader_header(merge->rings[index].reader);
}

void merge_refresh(struct merge *merge, uint64_t horizon_ns);
const struct rawpmc_record *merge_next(struct merge *merge, unsigned int *index);

/* Start again at the baseline of each CPU's current row. */
void merge_seek_newest(struct merge *merge);
/* Start again @span_ns before the newest record. Returns how far back all rings reach. */
uint64_t merge_seek_back(struct merge *merge, uint64_t span_ns);

/* Whether the rings have given all that they will, or all that the limits allow. */
bool merge_is_exhausted(const struct merge *merge);
/* Whether all that have started have had their last record written. */
bool merge_is_complete(const struct merge *merge);
/* How many have had their last record written. */
unsigned int merge_nr_complete(const struct merge *merge);

#endif /* RAWPMC_LIVE_MERGE_H */
