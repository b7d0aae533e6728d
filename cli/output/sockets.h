/* SPDX-License-Identifier: GPL-2.0 */
/* The totals of the uncore's events and metrics, for each socket. */
#ifndef CLI_OUTPUT_SOCKETS_H
#define CLI_OUTPUT_SOCKETS_H

#include "output/grid.h"

static inline bool counts_uncore(const struct rawpmc_info *info)
{
	return info->scopes[0]->has_socket;
}

/* A table, if there are several. */
void print_sockets(struct rawpmc_session *session, FILE *out);

/* The sockets that were counted, in rising order: the first after @socket, or -1. */
int next_socket(const struct rawpmc_info *info, int socket);

#endif /* CLI_OUTPUT_SOCKETS_H */
