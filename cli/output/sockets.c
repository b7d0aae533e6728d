// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "output/metrics.h"
#include "output/sockets.h"

int next_socket(const struct rawpmc_info *info, int socket)
{
	int next = -1;

	for (unsigned int i = 0; i < info->nr_cpus; i++) {
		const struct rawpmc_scope *scope = info->scopes[i];

		if (scope->has_socket && scope->socket > socket &&
		    (next < 0 || scope->socket < next))
			next = scope->socket;
	}
	return next;
}

void print_sockets(struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	int first = next_socket(info, -1);
	struct grid grid;

	if (first < 0 || next_socket(info, first) < 0)
		return;
	grid_init(&grid, &table_format, "event");
	for (int socket = first; socket >= 0; socket = next_socket(info, socket)) {
		g_autofree char *title = g_strdup_printf("socket %d", socket);

		grid_title(&grid, title);
	}
	for_each_quantity(quantity, info->quantities) {
		if (!rawpmc_session_socket_total(session, first, quantity))
			continue;
		grid_text(&grid, quantity->name);
		for (int socket = first; socket >= 0; socket = next_socket(info, socket))
			grid_value(&grid, quantity,
				   rawpmc_session_socket_total(session, socket, quantity)->value);
	}
	fputs("\nBy socket:\n", out);
	grid_print(&grid, out);
}
