// SPDX-License-Identifier: GPL-2.0
/* A chart as a gnuplot script. Sizes are in pixels. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/metrics.h"
#include "output/picture.h"
#include "output/text.h"
#include "plot/chart.h"

#define WIDTH 1200
#define PANEL_HEIGHT 200
#define PANEL_GAP 34
#define TOP_MARGIN 36
#define CAPTION_HEIGHT 20
#define LABEL_WIDTH 14
#define BOTTOM_MARGIN 54
#define LEFT_MARGIN 100
#define RIGHT_MARGIN 170
#define MAX_LINES_IN_KEY 6

/* Okabe and Ito's, which stay apart for colour-blind readers. */
static const char *const colours[] = { "#0072b2", "#d55e00", "#009e73", "#cc79a7",
				       "#56b4e9", "#e69f00", "#000000" };

static const struct tint {
	unsigned int flags;
	const char *colour;
} tints[] = {
	{ RAWPMC_ROW_LATE | RAWPMC_ROW_MERGED | RAWPMC_ROW_THROTTLED, "#f7e58b" },
	{ RAWPMC_RUN_COMPROMISED, "#f5b0b0" },
};

struct script {
	const struct figure *figure;
	unsigned int nr_sides;
	double first, last; /* seconds */
	double top; /* the margin */
	FILE *out;
	const char *time_unit;
	double time_scale;
	double height;
	unsigned int tinted[ARRAY_SIZE(tints)]; /* the flags that occur */
};

/* Where @side has A's @panel, or -1. */
static int panel_in(const struct script *script, unsigned int side, unsigned int panel)
{
	const char *name = panel_name(script->figure->sides[0], panel);

	return side ? find_panel(script->figure->sides[side], name, strlen(name)) : (int)panel;
}

/* A line would suggest that the event was counted in between. */
static bool is_multiplexed(const struct chart *chart, unsigned int panel)
{
	return panel == SET_PANEL || panel_quantity(chart, panel)->multiplexed;
}

static void put_point(const struct script *script, const struct point *point)
{
	fprintf(script->out, "%.12g %.8g\n", point->seconds * script->time_scale, point->value);
}

static void write_line_data(const struct script *script, const struct bin *bins)
{
	bool joined = false;

	for (const struct bin *bin = bins; bin < bins + NR_BINS; bin++) {
		bool rising = bin->low.seconds < bin->high.seconds;

		if (bin->used)
			put_point(script, rising ? &bin->low : &bin->high);
		if (bin->used && bin->low.seconds != bin->high.seconds)
			put_point(script, rising ? &bin->high : &bin->low);
		joined |= bin->used;
		if (bin->broken && joined)
			fputc('\n', script->out);
		joined &= !bin->broken;
	}
	fputs("END\n", script->out);
}

static void write_tint_data(struct script *script, size_t tint)
{
	double least = (script->last - script->first) / WIDTH;

	fprintf(script->out, "$tint%zu << END\n", tint);
	for (unsigned int i = 0; i < script->nr_sides * NR_BINS; i++) {
		const struct shade *shade =
			&script->figure->sides[i / NR_BINS]->shades[i % NR_BINS];

		if (!(shade->flags & tints[tint].flags))
			continue;
		script->tinted[tint] |= shade->flags & tints[tint].flags;
		fprintf(script->out, "%.12g %.12g\n",
			(shade->from + shade->to) / 2 * script->time_scale,
			fmax((shade->to - shade->from) / 2, least) * script->time_scale);
	}
	fputs("END\n", script->out);
}

/* From 0, with three to six round numbers such as 50M. */
static void write_scale(FILE *out, double bottom, double top)
{
	double step = pow(10, floor(log10(top / 2)));

	if (top / step > 6)
		step *= top / step > 12 ? 5 : 2;
	fprintf(out, "set yrange [%.8g:%.8g]\nset ytics (0", bottom, top);
	for (int i = 1; i * step <= top; i++)
		fprintf(out, ", '%s' %.8g", rounded(i * step).text, i * step);
	fputs(")\n", out);
}

static const char *unit_of(const struct rawpmc_quantity *quantity)
{
	if (!quantity)
		return "set";
	if (!is_metric(quantity))
		return strcmp(quantity->unit, "uJ") ? "events per second" : "microwatts";
	return is_percent(quantity) ? "percent" : *quantity->unit ? quantity->unit : "value";
}

static void write_axes(const struct script *script, unsigned int panel)
{
	const struct chart *chart = script->figure->sides[0], *other = script->figure->sides[1];
	int in_b = other ? panel_in(script, 1, panel) : -1;
	double peak = fmax(chart->peaks[panel], in_b < 0 ? 0 : other->peaks[in_b]);
	double trough = fmin(chart->troughs[panel], in_b < 0 ? 0 : other->troughs[in_b]);

	fputs("set label 100 ", script->out);
	put_gnuplot_string(script->out, panel_name(chart, panel));
	if (panel < chart->info->nr_columns && !(chart->info->summary->measured & BIT64(panel)))
		fputs(" . ' (not measured)'", script->out);
	if (other && in_b < 0)
		fputs(" . ' (only in A)'", script->out);
	fputs(" at graph 0, 1 offset 0, 0.7 font 'sans bold,11'\nset ylabel ", script->out);
	put_gnuplot_string(script->out, unit_of(panel_quantity(chart, panel)));
	fputs(" offset -1, 0\n", script->out);
	if (panel == SET_PANEL)
		fprintf(script->out, "set yrange [-0.5:%u - 0.5]\nset ytics %.0f\n",
			chart->info->params->nr_sets, floor(peak / 8) + 1);
	else
		write_scale(script->out, trough, peak > 0 ? 1.08 * peak : 1);
}

/* Alone, a recording has a colour for each CPU. Beside another it has one for them all. */
static void plot_side(const struct script *script, unsigned int side, unsigned int panel)
{
	const struct chart *chart = script->figure->sides[side];
	const char *name = script->figure->names[side];
	bool alone = script->nr_sides == 1;

	for (unsigned int line = 0; line < chart->nr_lines; line++) {
		if (!chart->lines[line].panels[panel])
			continue;
		fprintf(script->out,
			", $side%u_panel%u_line%u with %s pointtype 7 linecolor '%s' title ", side,
			panel, line,
			is_multiplexed(chart, panel) ? "points pointsize 0.35" :
						       "linespoints pointsize 0.1 linewidth 1.3",
			colours[alone ? line % ARRAY_SIZE(colours) : side]);
		put_gnuplot_string(script->out, !alone ? name :
						line < MAX_LINES_IN_KEY ?
							 chart->lines[line].name.text :
							 "");
		name = "";
	}
	if (alone && chart->nr_lines > MAX_LINES_IN_KEY)
		fprintf(script->out, ", keyentry title 'and %u more'",
			chart->nr_lines - MAX_LINES_IN_KEY);
}

static void write_plot(const struct script *script, unsigned int panel)
{
	/* This lies out of sight, and keeps the frame of a panel that has nothing in it. */
	fputs("plot -1 axes x1y2 notitle", script->out);
	for (size_t i = 0; i < ARRAY_SIZE(tints); i++)
		if (script->tinted[i])
			fprintf(script->out,
				", $tint%zu using 1:(0.5):2:(0.5) axes x1y2 with boxxyerror fillstyle solid noborder linecolor '%s' title '%s'",
				i, tints[i].colour, flags_text(script->tinted[i]).text);
	for (unsigned int side = 0; side < script->nr_sides; side++)
		if (panel_in(script, side, panel) >= 0)
			plot_side(script, side, panel_in(script, side, panel));
	fputc('\n', script->out);
}

static void write_panel(const struct script *script, unsigned int place)
{
	double top = script->height - script->top - PANEL_GAP - place * PANEL_HEIGHT;
	unsigned int panel = script->figure->panels[place];

	for (unsigned int side = 0; side < script->nr_sides; side++) {
		const struct chart *chart = script->figure->sides[side];
		int own = panel_in(script, side, panel);

		for (unsigned int line = 0; own >= 0 && line < chart->nr_lines; line++) {
			if (!chart->lines[line].panels[own])
				continue;
			fprintf(script->out, "$side%u_panel%d_line%u << END\n", side, own, line);
			write_line_data(script, chart->lines[line].panels[own]);
		}
	}
	fprintf(script->out, "set tmargin at screen %g\nset bmargin at screen %g\n",
		top / script->height, (top - PANEL_HEIGHT + PANEL_GAP) / script->height);
	write_axes(script, panel);
	write_plot(script, panel);
	fputs("unset label\n", script->out);
}

/* The marks of both sides, in time order. A label that has no room moves to the right. */
static void write_labels(const struct script *script)
{
	double free_from = -INFINITY, room = LABEL_WIDTH * (script->last - script->first) / WIDTH;
	const struct label *next[2] = {}, *end[2] = {};

	for (unsigned int side = 0; side < script->nr_sides; side++) {
		const struct chart *chart = script->figure->sides[side];

		next[side] = chart->labels;
		end[side] = chart->labels +
			    (chart->nr_labels < MAX_LABELS ? chart->nr_labels : MAX_LABELS);
	}
	while (next[0] != end[0] || next[1] != end[1]) {
		unsigned int side = next[0] == end[0] ||
				    (next[1] != end[1] && next[1]->seconds < next[0]->seconds);
		const char *colour = script->nr_sides > 1 ? colours[side] : "#404040";
		const struct label *label = next[side]++;
		double x = label->seconds * script->time_scale;

		if (label->seconds < script->first || label->seconds > script->last)
			continue;
		fprintf(script->out,
			"set arrow from %.12g, graph 0 to %.12g, graph 1 nohead front dashtype 2 linecolor '%s'\nset label ",
			x, x, colour);
		put_gnuplot_string(script->out, label->name);
		free_from = fmax(free_from, label->seconds);
		fprintf(script->out,
			" at %.12g, graph 0.03 rotate front offset 0.8, 0 font ',9' textcolor '%s'\n",
			free_from * script->time_scale, colour);
		free_from += room;
	}
}

/* Under the title, in red, so that the picture cannot be passed on without it. */
static void write_flags(struct script *script)
{
	double y = script->height - TOP_MARGIN - CAPTION_HEIGHT / 2.0;

	for (unsigned int side = 0; side < script->nr_sides; side++) {
		unsigned int flags = script->figure->sides[side]->info->summary->flags;

		if (!flags)
			continue;
		fprintf(script->out,
			"set label '%s flagged %s' at screen 0.5, %g center textcolor '#c00000'\n",
			script->nr_sides == 1 ? "This run is" :
			side		      ? "B is" :
						"A is",
			flags_text(flags).text, y / script->height);
		y -= CAPTION_HEIGHT;
	}
}

static void lay_out(struct script *script)
{
	const struct figure *figure = script->figure;

	script->first = figure->sides[0]->first;
	script->top = TOP_MARGIN;
	for (; script->nr_sides < 2 && figure->sides[script->nr_sides]; script->nr_sides++) {
		const struct chart *chart = figure->sides[script->nr_sides];

		script->first = fmin(script->first, chart->first);
		script->last = fmax(script->last, chart->last);
		script->top += chart->info->summary->flags ? CAPTION_HEIGHT : 0;
	}
	script->time_unit = script->last < 1 ? "ms" : "s";
	script->time_scale = script->last < 1 ? 1000 : 1;
	script->height = script->top + figure->nr_panels * PANEL_HEIGHT + BOTTOM_MARGIN;
}

void write_script(const struct figure *figure, const char *terminal, FILE *out)
{
	struct script script = { .figure = figure, .out = out };

	lay_out(&script);
	fprintf(out,
		"set encoding utf8\n"
		"set terminal %s size %d, %.0f noenhanced font 'sans,10' background 'white'\n"
		"set multiplot\n"
		"set lmargin at screen %g\nset rmargin at screen %g\n"
		"set key at graph 1.01, 1 left top Left reverse samplen 2\n"
		"set border 3 linecolor '#505050'\nset tics nomirror out scale 0.5\n"
		"set grid linetype 1 linecolor '#e4e4e4'\n"
		"set xrange [%.12g:%.12g]\nset y2range [0:1]\nset format x ''\n"
		"set label ",
		terminal, WIDTH, script.height, (double)LEFT_MARGIN / WIDTH,
		1 - (double)RIGHT_MARGIN / WIDTH, script.first * script.time_scale,
		script.last * script.time_scale);
	put_gnuplot_string(out, figure->title);
	fprintf(out, " at screen 0.5, %g center font ',13'\n",
		1 - 0.6 * TOP_MARGIN / script.height);
	write_flags(&script);
	write_labels(&script);
	for (size_t tint = 0; tint < ARRAY_SIZE(tints); tint++)
		write_tint_data(&script, tint);
	for (unsigned int place = 0; place < figure->nr_panels; place++) {
		if (place + 1 == figure->nr_panels)
			fprintf(out, "set format x '%%.10g'\nset xlabel 'time (%s)'\n",
				script.time_unit);
		write_panel(&script, place);
	}
	fputs("unset multiplot\n", out);
}
