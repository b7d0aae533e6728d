/* SPDX-License-Identifier: GPL-2.0 */
/* A flame graph, as SVG. */
#ifndef CLI_PLOT_FLAME_H
#define CLI_PLOT_FLAME_H

#include "profile/pair.h"

/* With a @metric, that chooses each box's colour. */
void write_flame_graph(struct profile *profile, const char *title,
		       const struct rawpmc_quantity *metric, FILE *out);
/* B's graph, coloured by the change from A. */
void write_differential_flame_graph(struct profile_pair *pair, const char *title, FILE *out);

#endif /* CLI_PLOT_FLAME_H */
