// SPDX-License-Identifier: GPL-2.0
/* A benchmark's results as rows, and its cycles as a picture. */
#include <inttypes.h>
#include <math.h>

#include "bench/snippet.h"
#include "output/metrics.h"
#include "output/picture.h"

#define DISTURBED_FLAG "disturbed"

/* In pixels. */
#define WIDTH 1000
#define PANEL_HEIGHT 130
#define PANEL_GAP 34
#define TOP_MARGIN 40
#define BOTTOM_MARGIN 54

/* A difference of two medians can be negative. */
static struct short_text whole(double value)
{
	struct short_text text;

	snprintf(text.text, sizeof(text.text), "%lld", llround(value));
	return text;
}

static void add_name(struct grid *grid, const struct rawpmc_quantity *quantity)
{
	bool with_unit = quantity->kind == RAWPMC_QUANTITY_METRIC && *quantity->unit &&
			 grid->format == &table_format;
	g_autofree char *name = with_unit ?
					g_strdup_printf("%s (%s)", quantity->name, quantity->unit) :
					g_strdup(quantity->name);

	grid_text(grid, name);
}

static void add_value(struct grid *grid, const struct rawpmc_quantity *quantity, double value,
		      unsigned int decimals)
{
	if (quantity->kind == RAWPMC_QUANTITY_METRIC)
		grid_real(grid, quantity, value);
	else if (isnan(value))
		grid_skip(grid, 1);
	else if (!decimals)
		grid_numeral(grid, whole(value).text);
	else
		grid_number(grid, value, decimals);
}

static void add_flags(struct grid *grid, bool disturbed)
{
	if (disturbed || grid->format != &table_format)
		grid_text(grid, disturbed ? DISTURBED_FLAG : "");
	else
		grid_skip(grid, 1);
}

static void add_events(struct grid *grid, const struct rawpmc_bench *bench)
{
	for (unsigned int index = 0; index < rawpmc_bench_count(bench); index++) {
		const struct rawpmc_quantity *quantity = rawpmc_bench_quantity(bench, index);
		const struct rawpmc_bench_value *value = rawpmc_bench_get(bench, index);

		add_name(grid, quantity);
		add_value(grid, quantity, value->median, 2);
		add_value(grid, quantity, value->min, 2);
		add_value(grid, quantity, value->max, 2);
		add_flags(grid, value->disturbed);
	}
}

/* With an even number of repeats, a median can lie between two counts. */
static void add_cycle(struct grid *grid, const struct rawpmc_bench *bench, uint32_t cycle)
{
	unsigned int decimals = !(rawpmc_bench_info(bench)->repeats % 2);
	bool disturbed = false;

	grid_count(grid, cycle);
	for (unsigned int index = 0; index < rawpmc_bench_count(bench); index++) {
		const struct rawpmc_bench_value *value = rawpmc_bench_get_at(bench, index, cycle);

		add_value(grid, rawpmc_bench_quantity(bench, index), value->median, decimals);
		disturbed |= value->disturbed;
	}
	add_flags(grid, disturbed);
}

static void add_cycles(struct grid *grid, const struct rawpmc_bench *bench)
{
	const struct rawpmc_bench_info *info = rawpmc_bench_info(bench);

	for (unsigned int index = 0; index < rawpmc_bench_count(bench); index++)
		grid_title(grid, rawpmc_bench_name(bench, index));
	grid_title(grid, "flags");
	for (uint32_t step = 0; step < info->nr_cycles; step++)
		add_cycle(grid, bench, info->first_cycle + step);
}

void print_results(const struct rawpmc_bench *bench, const struct format *format, FILE *out)
{
	struct grid grid;

	if (rawpmc_bench_info(bench)->nr_cycles) {
		grid_init(&grid, format, "cycle");
		add_cycles(&grid, bench);
	} else {
		grid_init(&grid, format, "event,value,min,max,flags");
		add_events(&grid, bench);
	}
	grid_print(&grid, out);
}

/* The median as a line that steps at the cycle of each event, over the range of the repeats. */
static void write_panel(const struct rawpmc_bench *bench, unsigned int index, FILE *out)
{
	const struct rawpmc_bench_info *info = rawpmc_bench_info(bench);
	double bottom = 0, top = 1;

	fputs("$counts << END\n", out);
	for (uint32_t step = 0; step < info->nr_cycles; step++) {
		const struct rawpmc_bench_value *value =
			rawpmc_bench_get_at(bench, index, info->first_cycle + step);

		fprintf(out, "%" PRIu32 " %.1f %.0f %.0f\n", info->first_cycle + step,
			value->median, value->min, value->max);
		bottom = step ? fmin(bottom, value->min) : value->min;
		top = fmax(top, value->max);
	}
	top = fmax(top, bottom + 1);
	fprintf(out, "END\nset yrange [%f:%f]\nset ytics %.0f\nset label 1 ",
		bottom - (top - bottom) / 10, top + (top - bottom) / 10, ceil((top - bottom) / 3));
	put_gnuplot_string(out, rawpmc_bench_name(bench, index));
	if (rawpmc_bench_get_at(bench, index, info->first_cycle)->disturbed)
		fputs(" . ' (flagged " DISTURBED_FLAG ")'", out);
	fputs(" at graph 0, 1 offset 0, 0.7 font 'sans bold,11'\n"
	      "plot $counts using 1:2:3:4 with yerrorbars pointsize 0 linecolor '#9ccbe8', "
	      "$counts using 1:2 with steps linewidth 2 linecolor '#0072b2'\n"
	      "unset label\n",
	      out);
}

void write_timeline(const void *data, const char *terminal, FILE *out)
{
	const struct timeline *timeline = data;
	const struct rawpmc_bench *bench = timeline->bench;
	const struct rawpmc_bench_info *info = rawpmc_bench_info(bench);
	double height = TOP_MARGIN + info->nr_events * PANEL_HEIGHT + BOTTOM_MARGIN;
	double first = (double)info->first_cycle;

	fprintf(out,
		"set encoding utf8\n"
		"set terminal %s size %d, %.0f noenhanced font 'sans,10' background 'white'\n"
		"set multiplot\nunset key\nunset errorbars\nset lmargin 10\nset rmargin 4\n"
		"set border 3 linecolor '#505050'\nset tics nomirror out scale 0.5\n"
		"set grid linetype 1 linecolor '#e4e4e4'\n"
		"set xrange [%.1f:%.1f]\nset format x ''\nset ylabel 'so far'\nset label 2 ",
		terminal, WIDTH, height, first - 0.5, first + (double)info->nr_cycles - 0.5);
	put_gnuplot_string(out, timeline->title);
	fprintf(out, " at screen 0.5, %g center font ',13'\n", 1 - 0.6 * TOP_MARGIN / height);
	if (info->nr_cycles <= 30)
		fputs("set xtics 1\n", out);
	for (unsigned int index = 0; index < info->nr_events; index++) {
		double top = height - TOP_MARGIN - PANEL_GAP - index * PANEL_HEIGHT;

		if (index + 1 == info->nr_events)
			fputs("set format x '%.0f'\nset xlabel 'cycle'\n", out);
		fprintf(out, "set tmargin at screen %g\nset bmargin at screen %g\n", top / height,
			(top - PANEL_HEIGHT + PANEL_GAP) / height);
		write_panel(bench, index, out);
	}
	fputs("unset multiplot\n", out);
}
