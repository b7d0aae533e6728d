// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "live/merge.h"
#include "rows/experiment.h"

int merge_init(struct merge *merge, unsigned int count)
{
	*merge = (struct merge){
		.rings = calloc(count, sizeof(*merge->rings)),
		.consumed = calloc(count, sizeof(*merge->consumed)),
		.heap = calloc(count, sizeof(*merge->heap)),
		.limit_ns = UINT64_MAX,
	};
	return merge->rings && merge->consumed && merge->heap ? 0 : out_of_memory();
}

void merge_free(struct merge *merge)
{
	for (unsigned int i = 0; i < merge->count; i++)
		rawpmc_reader_close(merge->rings[i].reader);
	free(merge->rings);
	free(merge->consumed);
	free(merge->heap);
	*merge = (struct merge){};
}

/* A tick sorts by its deadline, so that each one lists its CPUs in the same order. */
static uint64_t position_of(const struct ring *ring)
{
	const struct rawpmc_ring_header *header = rawpmc_reader_header(ring->reader);
	const struct rawpmc_record *record = ring->next;

	if (record->type == RAWPMC_RECORD_TICK)
		return header->start_ns + record->tick * header->params.interval_ns;
	if (record->type == RAWPMC_RECORD_START && !(header->pmu.features & RAWPMC_PMU_DEFERRED))
		return header->start_ns;
	return record->time_ns;
}

/* Its CPU is offline or taken, or is nohz_full and has not run the process. It may never start. */
static bool is_waiting(const struct ring *ring)
{
	const struct rawpmc_ring_header *header = rawpmc_reader_header(ring->reader);

	return header->pmu.features & RAWPMC_PMU_DEFERRED && !ring->has_baseline &&
	       !__atomic_load_n(&header->head, __ATOMIC_ACQUIRE);
}

static void close_ring(struct ring *ring)
{
	ring->closed = true;
	ring->next = NULL;
}

/* Returns whether the ring has a record that is due. */
static bool load_next(const struct merge *merge, struct ring *ring)
{
	if (!ring->next && !ring->closed) {
		ring->next = rawpmc_reader_next(ring->reader);
		if (ring->next)
			ring->key = position_of(ring);
		if (ring->next ? ring->key > merge->limit_ns : rawpmc_reader_done(ring->reader))
			close_ring(ring);
		/* It comes after all else, when the rings are emptied at the end. */
		if (ring->next && ring->next->type == RAWPMC_RECORD_STOP)
			ring->key = UINT64_MAX;
	}
	return ring->next && ring->key <= merge->horizon_ns;
}

static bool before(const struct merge *merge, unsigned int a, unsigned int b)
{
	uint64_t key_a = merge->rings[a].key, key_b = merge->rings[b].key;

	return key_a < key_b || (key_a == key_b && a < b);
}

static void sift_down(struct merge *merge, unsigned int place)
{
	unsigned int *heap = merge->heap, size = merge->heap_size;
	unsigned int moving = heap[place];

	for (unsigned int child; (child = 2 * place + 1) < size; place = child) {
		if (child + 1 < size && before(merge, heap[child + 1], heap[child]))
			child++;
		if (!before(merge, heap[child], moving))
			break;
		heap[place] = heap[child];
	}
	heap[place] = moving;
}

void merge_refresh(struct merge *merge, uint64_t horizon_ns)
{
	merge->horizon_ns = horizon_ns;
	merge->heap_size = 0;
	for (unsigned int i = 0; i < merge->count; i++)
		if (load_next(merge, &merge->rings[i]))
			merge->heap[merge->heap_size++] = i;
	for (unsigned int i = merge->heap_size / 2; i--;)
		sift_down(merge, i);
}

/* Overflows come when they will, and on an idle CPU never, so the first CPU ends them all. */
static void close_at_max_rows(struct merge *merge, struct ring *full)
{
	full->closed = true;
	for (unsigned int i = 0; !merge_header(merge, 0)->params.interval_ns && i < merge->count;
	     i++)
		close_ring(&merge->rings[i]);
}

static bool admit(struct merge *merge, struct ring *ring, const struct rawpmc_record *record)
{
	/* The splits that were published with the first record are about the time before it. */
	if (record->time_ns <= ring->from_ns &&
	    (record->time_ns < ring->from_ns || record->type == RAWPMC_RECORD_SPLIT))
		return false;
	/* A CPU that starts late has fewer intervals to go, and perhaps none. */
	if (record->type == RAWPMC_RECORD_START && record->tick > 1 && merge->max_rows) {
		ring->nr_rows = record->tick - 1;
		ring->closed = ring->nr_rows >= merge->max_rows;
	}
	if (ring->has_baseline && ends_row(record) && record->type != RAWPMC_RECORD_SLICE &&
	    ++ring->nr_rows == merge->max_rows)
		close_at_max_rows(merge, ring);
	ring->has_baseline = true;
	return true;
}

/* A reader's record lasts only until its next, so its ring moves on in the call after. */
const struct rawpmc_record *merge_next(struct merge *merge, unsigned int *index)
{
	while (merge->heap_size) {
		struct ring *ring = &merge->rings[merge->heap[0]];
		const struct rawpmc_record *record = ring->next;

		*index = merge->heap[0];
		ring->next = NULL;
		if (record) {
			merge->consumed[*index] = record->seq + 1;
			merge->has_consumed = true;
		}
		if (record && admit(merge, ring, record))
			return record;
		if (!load_next(merge, ring))
			merge->heap[0] = merge->heap[--merge->heap_size];
		if (merge->heap_size > 1)
			sift_down(merge, 0);
	}
	return NULL;
}

/* Start the ring again at the record that @seek chooses, and return that, or NULL. */
static const struct rawpmc_record *restart(struct ring *ring, void (*seek)(struct rawpmc_reader *))
{
	*ring = (struct ring){ .reader = ring->reader };
	seek(ring->reader);
	ring->next = rawpmc_reader_next(ring->reader);
	return ring->next;
}

static bool begins_row(const struct rawpmc_record *record)
{
	return ends_row(record) && record->type != RAWPMC_RECORD_STOP;
}

/*
 * Start at the last record up to @ns that begins a row, or else at the first that does. A mark
 * would begin the row in the middle, and serves only if the ring holds nothing else.
 */
static void seek_baseline(struct ring *ring, uint64_t ns)
{
	const struct rawpmc_record *record = restart(ring, rawpmc_reader_seek_oldest);

	for (; record && (record->time_ns <= ns || !ring->from_ns);
	     record = rawpmc_reader_next(ring->reader))
		if (begins_row(record))
			ring->from_ns = record->time_ns;
	ring->next = NULL;
	rawpmc_reader_seek_oldest(ring->reader);
}

void merge_seek_newest(struct merge *merge)
{
	for (struct ring *ring = merge->rings; ring < merge->rings + merge->count; ring++) {
		const struct rawpmc_record *newest = restart(ring, rawpmc_reader_seek_newest);

		if (newest && !begins_row(newest))
			seek_baseline(ring, newest->time_ns);
	}
}

uint64_t merge_seek_back(struct merge *merge, uint64_t span_ns)
{
	uint64_t end_ns = 0, held_ns = UINT64_MAX;
	const struct rawpmc_record *record;
	bool ended = merge_nr_complete(merge) == merge->count;

	for (struct ring *ring = merge->rings; ring < merge->rings + merge->count; ring++) {
		record = restart(ring, rawpmc_reader_seek_newest);
		if (record && record->time_ns > end_ns)
			end_ns = record->time_ns;
	}
	for (struct ring *ring = merge->rings; ring < merge->rings + merge->count; ring++) {
		record = restart(ring, rawpmc_reader_seek_oldest);
		if (record && record->seq && end_ns - record->time_ns < held_ns)
			held_ns = end_ns - record->time_ns;
		seek_baseline(ring, end_ns > span_ns ? end_ns - span_ns : 0);
	}
	merge_refresh(merge, ended ? UINT64_MAX : end_ns);
	return held_ns;
}

bool merge_is_exhausted(const struct merge *merge)
{
	bool any = false;

	for (unsigned int i = 0; i < merge->count; i++) {
		if (!merge->rings[i].closed && !is_waiting(&merge->rings[i]))
			return false;
		any |= merge->rings[i].closed;
	}
	return any;
}

bool merge_is_complete(const struct merge *merge)
{
	for (unsigned int i = 0; i < merge->count; i++)
		if (!__atomic_load_n(&merge_header(merge, i)->complete, __ATOMIC_ACQUIRE) &&
		    !is_waiting(&merge->rings[i]))
			return false;
	return merge_nr_complete(merge);
}

unsigned int merge_nr_complete(const struct merge *merge)
{
	unsigned int count = 0;

	for (unsigned int i = 0; i < merge->count; i++)
		count += __atomic_load_n(&merge_header(merge, i)->complete, __ATOMIC_ACQUIRE);
	return count;
}
