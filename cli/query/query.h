/* SPDX-License-Identifier: GPL-2.0 */
/* Questions about events, which need no module. */
#ifndef CLI_QUERY_H
#define CLI_QUERY_H

#include "options/options.h"

/* Open the catalogue that @options name, and return the status of @answer. */
int run_query(const struct options *options, uint32_t flags,
	      int (*answer)(struct rawpmc_catalog *catalog, const struct options *options));

/* One line of a table's text, made safe for a terminal and cut to @width if that is not 0. */
void print_text(const char *text, int width);

#endif /* CLI_QUERY_H */
