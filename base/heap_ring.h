/* SPDX-License-Identifier: MIT */
/* The file through which the preloaded allocator hook tells the command of a program's blocks. */
#ifndef BASE_HEAP_RING_H
#define BASE_HEAP_RING_H

#include <linux/types.h>
#include <stddef.h>

#define HEAP_RING_VARIABLE "RAWPMC_HEAP_RING"
#define HEAP_RING_ENTRIES (1 << 17)
#define HEAP_CALLERS 11

struct heap_entry {
	__aligned_u64 checksum;
	__aligned_u64 time_ns;
	__aligned_u64 pid;
	__aligned_u64 address;
	__aligned_u64 size; /* 0 when it is freed */
	__aligned_u64 callers[HEAP_CALLERS]; /* return addresses, to a 0 */
};

struct heap_ring_header {
	__aligned_u64 head; /* the next position that a writer takes */
	__aligned_u64 abandoned; /* a writer gave up waiting for room, and no more follows */
	__aligned_u64 tail; /* the reader is done with all before it */
};

struct heap_ring {
	struct heap_ring_header header;
	struct heap_entry entries[HEAP_RING_ENTRIES];
};

/* The reader copies entries in no particular order of bytes, so this is how it knows a whole one. */
static inline __u64 heap_checksum(const struct heap_entry *entry, __u64 position)
{
	const __u64 factor = 0x9e3779b97f4a7c15ULL;
	__u64 sum = (position + 1) * factor + entry->time_ns;

	sum = ((sum * factor + entry->pid) * factor + entry->address) * factor + entry->size;
	for (size_t i = 0; i < HEAP_CALLERS; i++)
		sum = sum * factor + entry->callers[i];
	return sum;
}

#endif /* BASE_HEAP_RING_H */
