/* SPDX-License-Identifier: GPL-2.0 */
/* What the views of sampled loads and stores share. */
#ifndef CLI_REPORT_ACCESSES_H
#define CLI_REPORT_ACCESSES_H

#include "profile/objects.h"
#include "report/report.h"

/* A view's state starts with this. */
struct access_view {
	struct request *request;
	struct objects objects;
	uint64_t nr_samples; /* that have an access */
	GHashTable *source_lines;
	bool shows_bare_heap;
	/* All samples of one source line have the same @place. */
	void (*take)(struct access_view *view, const struct sample *sample,
		     struct data_object object, const struct location *place);
	void (*print)(struct access_view *view);
};

/* Replay the recording into a view, and print that. Returns a status. */
int show_accesses(struct access_view *view);
void grid_object(struct grid *grid, struct access_view *view, struct data_object object);
void grid_mean(struct grid *grid, double sum, double count);
/* The innermost line of the user's own code there, or else its function. */
void grid_place(struct grid *grid, const struct location *location);

#endif /* CLI_REPORT_ACCESSES_H */
