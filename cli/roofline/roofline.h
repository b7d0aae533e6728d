/* SPDX-License-Identifier: GPL-2.0 */
/* "rawpmc roofline": a program's arithmetic and memory traffic, under the most that the machine does. */
#ifndef CLI_ROOFLINE_H
#define CLI_ROOFLINE_H

#include <math.h>

#include "kernels/kernels.h"
#include "output/format.h"

/* In billions a second. */
struct ceilings {
	unsigned int nr_cpus;
	double flops[NR_ARITHMETICS];
	double bytes;
};

/* The whole program, or one of its regions. A figure that was not measured is NAN. */
struct point {
	const char *region; /* or NULL */
	double seconds, flop, bytes;
	double cpus; /* that were busy in it, on average */
};

enum traffic {
	TRAFFIC_COUNTED, /* by the memory controllers */
	TRAFFIC_ESTIMATED, /* from half of their channels at a time */
	TRAFFIC_OF_MISSES, /* a line for each cache miss */
};

struct roofline {
	const char *title;
	enum traffic traffic;
	const char *flags; /* of the run; often empty */
	struct ceilings one, all;
	GArray *points; /* the program comes first */
};

static inline double intensity(const struct point *point)
{
	return point->flop / point->bytes;
}

static inline double gflops(const struct point *point)
{
	return point->flop / point->seconds / 1e9;
}

/* ceilings.c: it returns a status. Cache misses do not count writes, so @reads_only suits them. */
int measure_ceilings(struct ceilings *ceilings, const struct cpuset *cpus, bool reads_only);

/* table.c */
void print_roofline(const struct roofline *roofline, const struct format *format, FILE *out);
/* A sentence. */
const char *traffic_source(enum traffic traffic);

/* draw.c: for picture_draw(). */
void write_roofline_script(const void *data, const char *terminal, FILE *out);

#endif /* CLI_ROOFLINE_H */
