// SPDX-License-Identifier: MIT
/*
 * A thread's stack of open calls, where they do not simply nest. Like the rest of a mark,
 * this does without the C library, whose lazy binding would count in a region.
 */
#include "region.h"

#define WORD_BITS (8 * sizeof(long))

static void swap_frames(struct marker *marker, struct rawpmc_frame *a, struct rawpmc_frame *b)
{
	volatile __u64 *first = (__u64 *)a, *second = (__u64 *)b;

	for (size_t i = 0; i < RAWPMC_FRAME_SIZE(marker->nr_events) / sizeof(__u64); i++) {
		__u64 word = first[i];

		first[i] = second[i];
		second[i] = word;
	}
}

static struct rawpmc_frame *above(struct marker *marker, struct rawpmc_frame *frame)
{
	return frame_at(frame, 1, marker->nr_events);
}

#define for_each_call(frame, marker)                                              \
	for ((frame) = above(marker, (marker)->bottom); (frame) <= (marker)->top; \
	     (frame) = above(marker, frame))

void rawpmc_marker_raise_call(struct marker *marker, struct rawpmc_frame *frame)
{
	for (; frame != marker->top; frame = above(marker, frame))
		swap_frames(marker, frame, above(marker, frame));
}

/*
 * A region that is begun again and again was left without its end, as by an early return.
 * So keep only the latest call of each, and with it those that enclose the whole program.
 */
void rawpmc_marker_make_room(struct marker *marker)
{
	struct rawpmc_frame *latest[RAWPMC_MAX_REGIONS + 1], *kept = marker->bottom, *frame;

	for_each_call(frame, marker)
		latest[region_pointer(frame->region)->index] = frame;
	for_each_call(frame, marker) {
		if (latest[region_pointer(frame->region)->index] != frame)
			continue;
		kept = above(marker, kept);
		swap_frames(marker, kept, frame);
	}
	marker->top = kept;
}

struct spilled_region *rawpmc_marker_free_spill(struct marker *marker)
{
	volatile unsigned long used[MAX_DEPTH / WORD_BITS];
	struct rawpmc_frame *frame;
	size_t index;

	for (index = 0; index < MAX_DEPTH / WORD_BITS; index++)
		used[index] = 0;
	for_each_call(frame, marker) {
		struct spilled_region *spilled = (void *)region_pointer(frame->region);

		if (spilled->region.index < RAWPMC_MAX_REGIONS)
			continue;
		index = spilled - marker->spilled;
		used[index / WORD_BITS] |= 1UL << index % WORD_BITS;
	}
	for (index = 0; used[index / WORD_BITS] >> index % WORD_BITS & 1; index++)
		;
	return &marker->spilled[index];
}
