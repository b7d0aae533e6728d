/* SPDX-License-Identifier: GPL-2.0 */
/* A recording thinned to what a picture can show. */
#ifndef CLI_PLOT_CHART_H
#define CLI_PLOT_CHART_H

#include "output/summary.h"

/* When time runs out of bins, neighbours are joined, so over half of them are in use. */
#define NR_BINS 2048
#define MAX_LABELS 24

/* The session's events and metrics, and last the live set. */
#define SET_PANEL (RAWPMC_MAX_COLUMNS + RAWPMC_MAX_METRICS)
#define NR_PANELS (SET_PANEL + 1)

struct point {
	double seconds;
	double value;
};

/* Keeping both extremes keeps every spike. */
struct bin {
	bool used;
	bool broken; /* a row in it was not measured */
	struct point low, high;
};

struct line {
	struct short_text name;
	struct bin *panels[NR_PANELS]; /* NULL while there is nothing to draw */
};

struct shade {
	unsigned int flags;
	double from, to;
};

/* A mark, the beginning or end of a region, or the start of a later run. */
struct label {
	char name[RAWPMC_LONG_NAME_SIZE + sizeof("end of ")];
	double seconds;
};

/* Runs are laid end to end. */
struct chart {
	const struct rawpmc_info *info;
	bool started;
	double run_offset;
	double origin, bin_width;
	double first, last;
	unsigned int nr_lines;
	struct line *lines;
	double peaks[NR_PANELS], troughs[NR_PANELS]; /* they include 0 */
	struct shade shades[NR_BINS];
	uint64_t nr_labels; /* only MAX_LABELS are kept */
	struct label labels[MAX_LABELS];
};

extern const struct rawpmc_hooks chart_hooks;
void chart_free(struct chart *chart);

/* NULL for the live set, and for a panel that @chart does not have. */
const struct rawpmc_quantity *panel_quantity(const struct chart *chart, unsigned int panel);
/* The name of a panel that @chart has, or else NULL. */
const char *panel_name(const struct chart *chart, unsigned int panel);
/* The panel whose name starts @text and is @length long, or -1. */
int find_panel(const struct chart *chart, const char *text, size_t length);

struct figure {
	const struct chart *sides[2]; /* A, and B to lay over it or NULL */
	const char *names[2]; /* for the key, if there are two */
	const char *title;
	unsigned int nr_panels;
	unsigned int panels[NR_PANELS]; /* A's */
};

/* script.c: the commands and data that make gnuplot draw it. */
void write_script(const struct figure *figure, const char *terminal, FILE *out);

#endif /* CLI_PLOT_CHART_H */
