// SPDX-License-Identifier: GPL-2.0
/* The roofline's figures, and what bounds each point. */
#include "output/grid.h"
#include "output/text.h"
#include "roofline/roofline.h"

/* Waking a thread, or the kernel's work for it, does not make a program parallel. */
#define SPARE_CPUS 0.1

const char *traffic_source(enum traffic traffic)
{
	if (traffic == TRAFFIC_COUNTED)
		return "Bytes are those of the memory controllers, whatever ran on their sockets.";
	if (traffic == TRAFFIC_ESTIMATED)
		return "Bytes are an estimate for whole sockets, from half of the memory channels at a time.";
	if (__builtin_cpu_is("amd"))
		return "No uncore: bytes are 64 for each L2 miss, with L3 hits and without write-backs.";
	return "No uncore: bytes are 64 for each last-level miss, without write-backs and some prefetches.";
}

/* Of as many CPUs as the point kept busy. */
static struct ceilings ceilings_for(const struct roofline *roofline, const struct point *point)
{
	double count = fmin(fmax(ceil(point->cpus - SPARE_CPUS), 1), roofline->all.nr_cpus);
	struct ceilings ceilings = roofline->one;

	if (count == 1)
		return ceilings;
	ceilings.nr_cpus = (unsigned int)count;
	ceilings.bytes = fmin(count * ceilings.bytes, roofline->all.bytes);
	for (int i = 0; i < NR_ARITHMETICS; i++)
		ceilings.flops[i] = fmin(count * ceilings.flops[i], roofline->all.flops[i]);
	return ceilings;
}

static void add_count(struct grid *grid, double value)
{
	if (isfinite(value))
		grid_count(grid, (uint64_t)value);
	else
		grid_skip(grid, 1);
}

static void add_point(struct grid *grid, const struct roofline *roofline, const struct point *point)
{
	struct ceilings ceilings = ceilings_for(roofline, point);
	double gb_per_s = point->bytes / point->seconds / 1e9;
	double of_memory = gb_per_s / ceilings.bytes;
	double of_compute = gflops(point) / ceilings.flops[VECTOR_DOUBLE];

	grid_text(grid, point->region ?: "(program)");
	grid_number(grid, point->seconds, 6);
	add_count(grid, point->flop);
	add_count(grid, point->bytes);
	grid_number(grid, intensity(point), 4);
	grid_number(grid, gflops(point), 3);
	grid_number(grid, gb_per_s, 3);
	grid_count(grid, ceilings.nr_cpus);
	if (isfinite(of_memory + of_compute)) {
		grid_text(grid, of_memory >= of_compute ? "memory" : "compute");
		grid_number(grid, 100 * fmax(of_memory, of_compute), 1);
	} else {
		grid_skip(grid, 2);
	}
	if (grid->format == &table_format)
		return;
	grid_number(grid, ceilings.flops[VECTOR_DOUBLE], 3);
	grid_number(grid, ceilings.bytes, 3);
	grid_text(grid, roofline->traffic == TRAFFIC_OF_MISSES ? "cache-misses" :
			roofline->traffic == TRAFFIC_COUNTED   ? "uncore" :
								 "uncore-estimate");
	grid_text(grid, roofline->flags);
}

static void print_ceilings(const struct ceilings *ceilings, FILE *out)
{
	fprintf(out,
		"%u CPU%s: %.2f GB/s; %.2f GFLOP/s in double precision, %.2f in single, %.2f scalar\n",
		ceilings->nr_cpus, plural(ceilings->nr_cpus), ceilings->bytes,
		ceilings->flops[VECTOR_DOUBLE], ceilings->flops[VECTOR_SINGLE],
		ceilings->flops[SCALAR_DOUBLE]);
}

void print_roofline(const struct roofline *roofline, const struct format *format, FILE *out)
{
	struct grid grid;

	grid_init(
		&grid, format,
		format == &table_format ?
			"region,seconds,flop,bytes,flop/byte,GFLOP/s,GB/s,CPUs,roof,% of it" :
			"region,seconds,flop,bytes,flop_per_byte,gflops,gb_per_s,cpus,roof,percent_of_roof,peak_gflops,peak_gb_per_s,bytes_from,flags");
	grid_may_cut(&grid, "region");
	for (unsigned int i = 0; i < roofline->points->len; i++)
		add_point(&grid, roofline, &g_array_index(roofline->points, struct point, i));
	grid_print(&grid, out);
	if (format != &table_format)
		return;
	fprintf(out, "\nCeilings, with %s:\n", vector_name());
	print_ceilings(&roofline->one, out);
	if (roofline->all.nr_cpus > 1)
		print_ceilings(&roofline->all, out);
	fprintf(out, "%s\n", traffic_source(roofline->traffic));
}
