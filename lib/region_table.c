// SPDX-License-Identifier: MIT
/*
 * A thread's table of regions: getting one from the module, and finding a name in it.
 * Names are handled without the C library, whose lazy binding would count in a region.
 */
#include <sys/mman.h>

#include "region.h"

#define LAG_ROUNDS 3

static size_t whole_pages(size_t size)
{
	return (size + PAGE - 1) / PAGE * PAGE;
}

/* The frames, the spilled regions and the long names lie before the marker. */
static struct marker *map_marker(const struct rawpmc_regions_info *info)
{
	size_t frames_size = (MAX_DEPTH + 1) * RAWPMC_FRAME_SIZE(info->nr_events);
	size_t names_offset = frames_size + MAX_DEPTH * sizeof(struct spilled_region);
	size_t offset =
		whole_pages(names_offset + (size_t)RAWPMC_MAX_REGIONS * RAWPMC_LONG_NAME_SIZE);
	size_t own_size = offset + offsetof(struct marker, page), size = own_size + info->map_size;
	char *mapping =
		mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct marker *marker;

	if (mapping == MAP_FAILED)
		return NULL;
	if (madvise(mapping, own_size, MADV_WIPEONFORK) ||
	    mmap(mapping + own_size, info->map_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
		 load(rawpmc_connection.fd), RAWPMC_REGIONS_OFFSET) == MAP_FAILED) {
		munmap(mapping, size);
		return NULL;
	}
	/* Have the page faults now, and not in a region. */
	marker = (struct marker *)(mapping + offset);
	*(volatile char *)mapping = 0;
	for (size_t touched = offset; touched < own_size; touched += PAGE)
		*(volatile char *)(mapping + touched) = 0;

	marker->mapping = mapping;
	marker->mapping_size = size;
	marker->nr_events = info->nr_events;
	marker->top = marker->bottom = (struct rawpmc_frame *)mapping;
	marker->limit = frame_at(marker->bottom, MAX_DEPTH, info->nr_events);
	marker->spilled = (void *)(mapping + frames_size);
	marker->long_names = (void *)(mapping + names_offset);
	/* An empty entry would pass for that of a name that is NULL. */
	known_name(marker, NULL)->address = mapping + 1;
	return marker;
}

int rawpmc_marker_open(struct marker **marker)
{
	struct rawpmc_regions_info info = { .size = sizeof(info) };
	int err, saved_errno = errno;

	*marker = NULL;
	do {
		if (descriptor_is_in_doubt() && !rawpmc_mark_check_descriptor())
			return -EBADF;
		err = mark_ioctl(RAWPMC_IOC_OPEN_REGIONS, &info);
	} while (err && rawpmc_mark_reopened(err));
	if (!err)
		*marker = map_marker(&info);
	errno = saved_errno;
	return err ?: (int)info.flags;
}

void rawpmc_marker_close(struct marker *marker)
{
	int saved_errno = errno;

	munmap(marker->mapping, marker->mapping_size);
	errno = saved_errno;
}

static size_t name_length(const char *name)
{
	size_t length = 0;

	while (length < RAWPMC_LONG_NAME_SIZE && ((const volatile char *)name)[length])
		length++;
	return length;
}

bool rawpmc_region_name_is_valid(const char *name)
{
	return name && (*name || name == rawpmc_calibration_name) &&
	       name_length(name) < RAWPMC_LONG_NAME_SIZE;
}

static const char *name_of(const struct rawpmc_region *region)
{
	return region->name + region->name_offset;
}

static bool has_name(const struct rawpmc_region *region, const char *name)
{
	for (const char *own = name_of(region); *own == *name; own++, name++)
		if (!*own)
			return true;
	return false;
}

static void copy_name(volatile char *to, const char *name, size_t length)
{
	for (size_t i = 0; i < length; i++)
		to[i] = name[i];
	to[length] = '\0';
}

/* A name that the region cannot hold goes to @long_name, whose pages are not touched before. */
static void set_name(struct rawpmc_region *region, const char *name, char *long_name)
{
	size_t length = name_length(name);
	bool fits = length < sizeof(region->name);

	copy_name(region->name, name, fits ? length : sizeof(region->name) - 1);
	if (!fits)
		copy_name(long_name, name, length);
	region->name_offset = fits ? 0 : (int32_t)(long_name - region->name);
}

/* A name is compared a word at a time, and a later one may end before the next page. */
static void remember(struct marker *marker, const char *name, struct rawpmc_region *region)
{
	size_t length = name_length(name), rest = length % sizeof(long), last = length - rest;
	struct known_name *known = known_name(marker, name);

	if ((uintptr_t)name % PAGE + last + sizeof(long) > PAGE)
		return;
	known->address = name;
	known->region = region;
	known->name = name_of(region);
	known->last = last;
	known->word = word_at(known->name + last);
	known->mask = ~0UL >> 8 * (sizeof(long) - 1 - rest);
}

static struct rawpmc_region *region_at(struct marker *marker, unsigned int index)
{
	return (void *)((char *)(&marker->table + 1) +
			index * RAWPMC_REGION_SIZE(marker->nr_events));
}

/* It has no sums, so its one call has to go in the timeline. */
static struct rawpmc_region *spill(struct marker *marker, const char *name)
{
	struct spilled_region *spilled = rawpmc_marker_free_spill(marker);
	struct rawpmc_region *region = &spilled->region;

	set_name(region, name, spilled->long_name);
	region->index = RAWPMC_MAX_REGIONS;
	region->skip = 0;
	return region;
}

struct rawpmc_region *rawpmc_marker_find(struct marker *marker, const char *name)
{
	unsigned int index = 0, count = marker->table.nr_regions;
	struct rawpmc_region *region;

	while (index < count && !has_name(region_at(marker, index), name))
		index++;
	if (index == RAWPMC_MAX_REGIONS)
		return spill(marker, name);
	region = region_at(marker, index);
	if (index == count) {
		struct rawpmc_region_sum *sums = (void *)(region + 1);

		set_name(region, name, marker->long_names[index]);
		region->index = index;
		for (unsigned int i = 0; i <= marker->nr_events; i++)
			sums[i].min = UINT64_MAX;
		store(marker->table.nr_regions, count + 1);
	}
	remember(marker, name, region);
	return region;
}

struct rawpmc_frame *rawpmc_marker_find_call(struct marker *marker, const char *name)
{
	for (struct rawpmc_frame *frame = marker->top; name && frame != marker->bottom;
	     frame = frame_at(frame, -1, marker->nr_events)) {
		struct rawpmc_region *region = region_pointer(frame->region);

		if (!has_name(region, name))
			continue;
		if (region->index < RAWPMC_MAX_REGIONS)
			remember(marker, name, region);
		return frame;
	}
	return NULL;
}

/* An empty call that is published nowhere. The module takes the readings that are insisted on. */
static __attribute__((noinline)) void make_empty_call(struct marker *marker, const char *name,
						      uint32_t before, uint32_t after)
{
	store(marker->insist, before);
	marker->functions.begin(name, marker);
	store(marker->insist, after);
	marker->functions.end(name, marker);
	store(marker->insist, 0);
}

/* What each event counts in such a call, where most rounds agree. Returns those events. */
static uint64_t count_empty_call(struct marker *marker, const char *name, uint32_t before,
				 uint32_t after, uint32_t *counts)
{
	struct rawpmc_frame *frame = frame_at(marker->bottom, 1, marker->nr_events);
	uint32_t rounds[LAG_ROUNDS][RAWPMC_MAX_EVENTS] = {};
	uint64_t steady = 0;

	for (int round = 0; round < LAG_ROUNDS; round++) {
		make_empty_call(marker, name, before, after);
		for (unsigned int i = 0; i < marker->nr_events; i++)
			rounds[round][i] =
				frame_after(frame, marker->nr_events)[i] - frame_before(frame)[i];
	}
	for (unsigned int i = 0; i < marker->nr_events; i++) {
		counts[i] = rounds[rounds[0][i] == rounds[1][i] ? 0 : 2][i];
		if (counts[i] == rounds[0][i] || counts[i] == rounds[1][i])
			steady |= 1ULL << i;
	}
	return steady;
}

/*
 * When a context switch spoils an RDPMC, the module takes the reading a few instructions
 * later. Once it knows how many, it makes up for them, and such a call counts as any other.
 */
void rawpmc_marker_measure_lag(struct marker *marker)
{
	static const char name[sizeof(long)] __attribute__((aligned(sizeof(long)))) = "lag";
	uint32_t plain[RAWPMC_MAX_EVENTS] = {}, shorter[RAWPMC_MAX_EVENTS] = {};
	uint32_t longer[RAWPMC_MAX_EVENTS] = {};
	uint64_t steady;

	if (load(marker->page.state) & RAWPMC_SELF_STALE)
		return;
	set_name(&marker->scrap, name, NULL);
	marker->scrap.skip = INT64_MAX;
	marker->scrap.due = INT64_MAX;
	remember(marker, name, &marker->scrap);
	steady = count_empty_call(marker, name, 0, 0, plain);
	steady &= count_empty_call(marker, name, 1, 0, shorter);
	steady &= count_empty_call(marker, name, 0, 1, longer);
	for (unsigned int i = 0; i < marker->nr_events; i++) {
		if (steady >> i & 1 && shorter[i] <= plain[i] && plain[i] <= longer[i]) {
			marker->table.lag_before[i] = plain[i] - shorter[i];
			marker->table.lag_after[i] = longer[i] - plain[i];
		}
	}
}
