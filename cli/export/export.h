/* SPDX-License-Identifier: GPL-2.0 */
/* rawpmc export: running totals in Prometheus's text format, over HTTP or in a file. */
#ifndef CLI_EXPORT_H
#define CLI_EXPORT_H

#include "output/summary.h"

#define DEFAULT_PORT "9742"

/* All that is exported for one CPU, for the machine-wide events, or for one cgroup. */
struct scope_series {
	const struct rawpmc_scope *scope; /* NULL while there is nothing to export */
	const char *cgroup; /* or NULL */
	uint64_t columns;
	struct rawpmc_sum *interval; /* a CPU's, that is in progress */
	uint64_t counts[RAWPMC_MAX_COLUMNS];
	uint64_t counted_ns[RAWPMC_MAX_COLUMNS];
	uint64_t elapsed_ns;
	double metrics[RAWPMC_MAX_METRICS]; /* of the last interval that ended, or NAN */
	uint64_t flagged[RAWPMC_NR_ROW_FLAGS];
	uint64_t interrupts;
};

/* page.c: the caller frees the text. */
char *format_page(const struct rawpmc_info *info, const struct scope_series *series,
		  unsigned int nr_series, bool running);

/* server.c: opening takes the port, and starting begins to answer. Both return a status. */
struct server;
int server_open(struct server **result, const char *address);
int server_start(struct server *server);
/* Serve a copy of @page from now on. This never waits for a client. */
void server_publish(struct server *server, const char *page);
void server_close(struct server *server);

/* textfile.c: both return a status. */
int textfile_check(const char *path);
int textfile_write(const char *path, const char *page);

#endif /* CLI_EXPORT_H */
