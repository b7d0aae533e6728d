/* SPDX-License-Identifier: MIT */
/* What one thread keeps in order to add up its regions. */
#ifndef RAWPMC_REGION_H
#define RAWPMC_REGION_H

#include "mark.h"

#define PAGE 4096
/* Beyond this, a program is leaving regions open rather than nesting them. */
#define MAX_DEPTH 1024
#define NR_KNOWN_NAMES 256

struct marker;
typedef int mark_function(const char *name, struct marker *marker);

struct functions {
	mark_function *begin;
	mark_function *end;
};

/* The region that was last found at an address. The program may have put another name there. */
struct known_name {
	const char *address;
	struct rawpmc_region *region;
	const char *name; /* the region's own copy */
	size_t last; /* the offset of the word that holds the NUL */
	unsigned long word; /* that one */
	unsigned long mask; /* of its bytes up to the NUL */
} __attribute__((aligned(8 * sizeof(long))));

/* A region for one call, whose name the table has no room for. */
struct spilled_region {
	struct rawpmc_region region;
	char long_name[RAWPMC_LONG_NAME_SIZE];
};

/* A forked child finds all of this wiped, and the module's part unmapped. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its last pages are mapped over. */
struct marker {
	struct functions functions;
	struct rawpmc_frame *top; /* the innermost open call, or @bottom, which is none */
	struct rawpmc_frame *limit;
	struct rawpmc_frame *bottom;
	uint32_t insist; /* 1 has the module take each reading, even after a good RDPMC */
	int error;
	unsigned int nr_events;
	void *mapping;
	size_t mapping_size;
	struct spilled_region *spilled; /* one for each call that can be open */
	char (*long_names)[RAWPMC_LONG_NAME_SIZE]; /* one for each region of the table */
	struct known_name known[NR_KNOWN_NAMES];
	/* It takes the sums of the calls that are in the timeline, and nobody reads them. */
	struct rawpmc_region scrap __attribute__((aligned(16)));
	struct rawpmc_region_sum scrap_sums[RAWPMC_MAX_EVENTS + 1];

	/* The module's part. */
	struct rawpmc_self_page page __attribute__((aligned(PAGE)));
	struct rawpmc_region_table table __attribute__((aligned(PAGE)));
};

#pragma GCC visibility push(hidden)

/* region_table.c */
/* Returns RAWPMC_REGIONS_* or an errno. *@marker is NULL if there is none, even with the former. */
int rawpmc_marker_open(struct marker **marker);
void rawpmc_marker_close(struct marker *marker);
/* Once it has its functions, and before the program's first region. */
void rawpmc_marker_measure_lag(struct marker *marker);
/* The region for a call at the next depth. @name is a valid one. */
struct rawpmc_region *rawpmc_marker_find(struct marker *marker, const char *name);
/* The innermost open call of that name, or NULL. */
struct rawpmc_frame *rawpmc_marker_find_call(struct marker *marker, const char *name);
bool rawpmc_region_name_is_valid(const char *name);

/* region_stack.c */
/* Regions need not nest. Move the open call in @frame to the top, where calls end. */
void rawpmc_marker_raise_call(struct marker *marker, struct rawpmc_frame *frame);
/* The stack is full. Give up the calls that are least likely ever to end. */
void rawpmc_marker_make_room(struct marker *marker);
/* One that no open call uses. */
struct spilled_region *rawpmc_marker_free_spill(struct marker *marker);

#pragma GCC visibility pop

static inline struct rawpmc_frame *frame_at(struct rawpmc_frame *frame, long depth,
					    unsigned int nr_events)
{
	return (void *)((char *)frame + depth * (long)RAWPMC_FRAME_SIZE(nr_events));
}

static inline __u64 *frame_before(struct rawpmc_frame *frame)
{
	return (__u64 *)(frame + 1);
}

static inline __u64 *frame_after(struct rawpmc_frame *frame, unsigned int nr_events)
{
	return frame_before(frame) + nr_events + 1;
}

static inline struct rawpmc_region *region_pointer(__u64 address)
{
	return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static inline unsigned long word_at(const char *address)
{
	unsigned long word;

	__builtin_memcpy(&word, address, sizeof(word));
	return word;
}

static inline struct known_name *known_name(struct marker *marker, const char *name)
{
	return &marker->known[(uintptr_t)name % NR_KNOWN_NAMES];
}

#endif /* RAWPMC_REGION_H */
