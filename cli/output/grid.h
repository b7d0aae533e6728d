/* SPDX-License-Identifier: GPL-2.0 */
/* A small table of results, collected cell by cell and printed aligned, as CSV or as JSON Lines. */
#ifndef CLI_OUTPUT_GRID_H
#define CLI_OUTPUT_GRID_H

#include "output/format.h"

struct grid {
	const struct format *format;
	size_t nr_columns;
	size_t nr_cells;
	GArray *cells;
	int width; /* that an aligned table may have; 0 for that of its terminal */
};

/* @titles has commas between. Cells then fill the lines from left to right. */
void grid_init(struct grid *grid, const struct format *format, const char *titles);
/* One more column, before any cell. */
void grid_title(struct grid *grid, const char *title);
/*
 * How an aligned table fits its width. The text of some columns may be cut. Others may be left
 * out, those of the highest @rank first and together. @titles have commas between. NULL is the last
 * one so far, which goes alone.
 */
void grid_may_cut(struct grid *grid, const char *titles);
void grid_may_drop(struct grid *grid, const char *titles, unsigned int rank);
void grid_text(struct grid *grid, const char *text);
void grid_count(struct grid *grid, uint64_t count);
/* A value that is not finite leaves the cell empty. */
void grid_number(struct grid *grid, double value, unsigned int decimals);
/* A number that is written already. */
void grid_numeral(struct grid *grid, const char *text);
/* A whole number that people should see the sign of. */
void grid_change(struct grid *grid, double change);
void grid_boolean(struct grid *grid, bool value);
/* Cells without a value. */
void grid_skip(struct grid *grid, unsigned int count);
/* This also frees it. An aligned table leaves out columns that have nothing in them. */
void grid_print(struct grid *grid, FILE *out);

#endif /* CLI_OUTPUT_GRID_H */
