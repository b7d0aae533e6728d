// SPDX-License-Identifier: GPL-2.0
/* The roofline as a script for gnuplot. Both axes are logarithmic. */
#include "output/names.h"
#include "output/picture.h"
#include "output/text.h"
#include "roofline/roofline.h"

#define WIDTH 1000
#define HEIGHT 640
#define NAME_WIDTH 32
#define MAX_POINTS 21
#define NR_SYMBOLS 5
/* The factor by which the axes reach past what they show. */
#define ROOM 3
/* All CPUs get a roof of their own if they are this much faster than one. */
#define DISTINCT 1.15

static const char *const colours[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				       "#56b4e9", "#e69f00", "#7b3294" };
static const char *const arithmetic_names[NR_ARITHMETICS] = { "double", "single", "scalar double" };

struct range {
	double low, high;
};

static void include(struct range *range, double value)
{
	range->low = fmin(range->low, value / ROOM);
	range->high = fmax(range->high, value * ROOM);
}

static bool has_place(const struct point *point)
{
	return point->flop > 0 && point->seconds > 0 && !isnan(point->bytes);
}

static void put_roof(const struct ceilings *ceilings, enum arithmetic arithmetic, const char *style,
		     FILE *out)
{
	fprintf(out, "\troof(x, %.9g, %.9g) %s title '%u CPU%s, %s: %.3g GFLOP/s", ceilings->bytes,
		ceilings->flops[arithmetic], style, ceilings->nr_cpus, plural(ceilings->nr_cpus),
		arithmetic_names[arithmetic], ceilings->flops[arithmetic]);
	if (arithmetic == VECTOR_DOUBLE)
		fprintf(out, ", %.3g GB/s", ceilings->bytes);
	fputs("', \\\n", out);
}

/* What moved no bytes stands at the right edge. */
static void put_point(const struct point *point, unsigned int index, double edge, FILE *out)
{
	g_autofree char *name = g_strdup(point->region ?: "the whole program");

	cut_middle(name, NAME_WIDTH);
	fprintf(out,
		"\t'+' every ::0::0 using (%.9g):(%.9g) with points pointtype %u pointsize 1.4 linewidth 2 linecolor '%s' title ",
		fmin(intensity(point), edge), gflops(point),
		index ? 5 + 2 * (index % NR_SYMBOLS) : 2,
		index ? colours[(index - 1) % ARRAY_SIZE(colours)] : "black");
	put_gnuplot_string(out, name);
	fputs(", \\\n", out);
}

static void put_heading(const struct roofline *roofline, unsigned int nr_left_out, FILE *out)
{
	fputs("set label ", out);
	put_gnuplot_string(out, roofline->title);
	fprintf(out,
		" at screen 0.5, 0.965 center font ',13'\n"
		"set label '%s' at screen 0.5, 0.925 center textcolor '%s'\n",
		traffic_source(roofline->traffic),
		roofline->traffic == TRAFFIC_COUNTED ? "#505050" : "#c00000");
	if (*roofline->flags)
		fprintf(out,
			"set label 'The run is flagged %s' at graph 0.02, 0.96 textcolor '#c00000'\n",
			roofline->flags);
	if (nr_left_out)
		fprintf(out,
			"set label 'Left out: %u without arithmetic, not measured, or among the shortest' at graph 0.98, 0.03 right textcolor '#505050'\n",
			nr_left_out);
}

static void put_roofs(const struct roofline *roofline, FILE *out)
{
	const struct ceilings *one = &roofline->one, *all = &roofline->all;
	bool distinct = all->bytes > DISTINCT * one->bytes ||
			all->flops[VECTOR_DOUBLE] > DISTINCT * one->flops[VECTOR_DOUBLE];
	bool parallel =
		distinct && g_array_index(roofline->points, struct point, 0).cpus > DISTINCT;
	const struct ceilings *near = parallel ? all : one;

	put_roof(near, VECTOR_SINGLE, "linecolor '#707070' dashtype 2", out);
	put_roof(near, VECTOR_DOUBLE, "linecolor 'black' linewidth 2.5", out);
	put_roof(near, SCALAR_DOUBLE, "linecolor '#707070' dashtype 3", out);
	if (distinct)
		put_roof(parallel ? one : all, VECTOR_DOUBLE, "linecolor '#b0b0b0' linewidth 2.5",
			 out);
}

void write_roofline_script(const void *data, const char *terminal, FILE *out)
{
	const struct roofline *roofline = data;
	const struct ceilings *one = &roofline->one, *all = &roofline->all;
	struct range x = { INFINITY, 0 }, y = { INFINITY, 0 };
	const struct point *shown[MAX_POINTS];
	unsigned int nr_shown = 0;

	include(&x, one->flops[SCALAR_DOUBLE] / fmax(one->bytes, all->bytes) / ROOM);
	include(&x, all->flops[VECTOR_SINGLE] / fmin(one->bytes, all->bytes) * ROOM);
	include(&y, one->flops[SCALAR_DOUBLE] / ROOM / ROOM);
	include(&y, all->flops[VECTOR_SINGLE]);
	for (unsigned int i = 0; i < roofline->points->len && nr_shown < MAX_POINTS; i++) {
		const struct point *point = &g_array_index(roofline->points, struct point, i);

		if (!has_place(point))
			continue;
		shown[nr_shown++] = point;
		if (point->bytes > 0)
			include(&x, intensity(point));
		include(&y, gflops(point));
	}

	fprintf(out,
		"set terminal %s size %d, %d noenhanced font 'sans,10' background 'white'\n"
		"set encoding utf8\nset tmargin at screen 0.89\nset logscale xy\nset samples 1000\n"
		"set xrange [%.9g:%.9g]\nset yrange [%.9g:%.9g]\n"
		"set xlabel 'Operations for each byte of memory traffic'\nset ylabel 'GFLOP/s'\n"
		"set border 3 linecolor '#505050'\nset tics nomirror out\n"
		"set grid linetype 1 linecolor '#e4e4e4'\n"
		"set key outside right top Left reverse spacing 1.4\n"
		"roof(x, bytes, flops) = x * bytes < flops ? x * bytes : flops\n",
		terminal, WIDTH, HEIGHT, x.low, x.high, y.low, y.high);
	put_heading(roofline, roofline->points->len - nr_shown, out);
	fputs("plot \\\n", out);
	put_roofs(roofline, out);
	for (unsigned int i = 0; i < nr_shown; i++)
		put_point(shown[i], shown[i]->region ? i + !!shown[0]->region : 0, x.high * 0.99,
			  out);
	fputs("\tNaN notitle\n", out);
}
