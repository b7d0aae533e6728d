/* SPDX-License-Identifier: GPL-2.0 */
/* The table of a profile's hotspots, and the cells that other tables of functions share. */
#ifndef CLI_PROFILE_TABLE_H
#define CLI_PROFILE_TABLE_H

#include "output/grid.h"
#include "profile/ranking.h"

struct ranking_layout {
	const struct format *format;
	unsigned int splits;
	size_t max_lines; /* these two are only for an aligned table */
	int width; /* as in struct grid */
};

/* Returns the number of hotspots that had no room. */
size_t print_ranking(struct profile *profile, const struct ranking_layout *layout, FILE *out);

/* For people. The caller frees it. */
char *shown_name(const struct function *function);
/* Each is short in an aligned table, and whole in CSV and JSON. NULL is an empty text. */
void grid_function(struct grid *grid, const struct function *function);
void grid_line(struct grid *grid, const char *source, unsigned int line);
void grid_file(struct grid *grid, const char *path);
/* In percent. */
void grid_share(struct grid *grid, double part, double whole);

#endif /* CLI_PROFILE_TABLE_H */
