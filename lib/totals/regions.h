/* SPDX-License-Identifier: GPL-2.0 */
/* What the calls of each marked region counted. */
#ifndef CLI_OUTPUT_REGIONS_H
#define CLI_OUTPUT_REGIONS_H

#include "output/calls.h"
#include "output/grid.h"
#include "output/totals.h"

#define ELAPSED_NAME "elapsed_ns"

struct measure {
	uint64_t total;
	uint64_t nr_calls; /* 0 for a multiplexed event */
	uint64_t min, max;
	bool lacks_bounds; /* of some calls */
	struct distribution calls; /* those in the timeline */
	uint64_t cycles, all_cycles;
};

/* The one without a name is the library's calibration. */
struct region {
	char name[RAWPMC_LONG_NAME_SIZE];
	uint32_t tid; /* 0 for all threads together */
	char thread[16];
	uint64_t nr_summed; /* calls that came in batches */
	int64_t unended; /* of those, in this run */
	uint64_t unmatched[NR_UNMATCHED];
	uint64_t flagged;
	unsigned int flags;
	uint64_t last_ns; /* when a call or batch was last reported */
	uint64_t slices, last_slice; /* that its calls touched */
	struct measure *measures; /* one for each column, then the time */
	struct metric_values *metrics; /* of each call in which all their events were counted */
};

struct regions {
	struct totals totals;
	struct matcher matcher;
	struct layout layout; /* of a thread's totals, to which every CPU adds */
	bool per_thread;
	bool first_pass;
	bool has_batches;
	bool is_part; /* of a recording */
	void *tree;
};

/* They add up the regions of a struct regions, which is all zeros before. */
extern const struct totals_hooks regions_hooks;

/* NULL if there is none of that name. */
struct region *find_region(const struct regions *regions, const char *name);
/* The measure after the last column is the time. */
const char *measure_name(const struct regions *regions, unsigned int column);
/* Over all calls together, with their counts and time divided by @parts. NAN for no value. */
double region_metric(const struct regions *regions, const struct region *region, unsigned int index,
		     double parts);
/* The status for its flags. Here, lost marks spoil the totals. */
int regions_verdict(const struct regions *regions);
void print_regions(const struct regions *regions, const struct format *format, FILE *file);
/* Calls that were left out or flagged. @side is "" or "A: " or "B: ". */
void print_region_problems(const struct regions *regions, const char *side, FILE *out);
void regions_free(struct regions *regions);

/* A sink that prints the regions when it finishes, as printer_open() does rows. */
int regions_open(struct sink **sink, const struct format *format, const char *path,
		 bool per_thread);

#endif /* CLI_OUTPUT_REGIONS_H */
