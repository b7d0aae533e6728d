/* SPDX-License-Identifier: GPL-2.0 */
/* The live view: what it keeps, and how that is drawn. */
#ifndef CLI_TOP_TOP_H
#define CLI_TOP_TOP_H

#include "output/summary.h"

#define HISTORY 256
/* Rows are joined until a frame is about this long. */
#define FRAME_NS (250 * NS_PER_MS)

/* One event or metric on one CPU. */
struct series {
	unsigned int scope;
	const struct rawpmc_quantity *quantity;
	bool counted;
	uint64_t total;
	float history[HISTORY]; /* frame n is at n % HISTORY; NAN if it was not measured */
};

/* One CPU's frames. */
struct feed {
	uint64_t nr_frames;
	unsigned int shown_flags; /* of the last frame, and any that compromised the totals */
	struct rawpmc_sum *frame; /* the one in progress */
	size_t first_series, nr_series;
};

struct top {
	struct sink sink;
	unsigned int nr_feeds;
	struct feed *feeds;
	size_t nr_series;
	struct series *series;
	bool changed;
	struct screen *screen; /* ncurses' SCREEN, while it has the terminal */
	long first_shown;
};

/* top.c: it takes over the terminal when the first run begins. */
int top_sink_open(struct sink **sink, struct rawpmc_session *session);

/* functions.c: the same, for the functions that were sampled. */
struct measurement;
int functions_sink_open(struct sink **sink, const struct measurement *measurement);

/* screen.c */
int screen_open(struct screen **screen);
void screen_close(struct screen **screen);
/* These take the keys that were pressed, and draw if anything changed. SINK_ENOUGH after q. */
int screen_update(struct top *top);
int screen_show_table(const char *heading, const char *table, bool changed);
/* The room for a table below its titles. */
void screen_size(int *lines, int *columns);

#endif /* CLI_TOP_TOP_H */
