// SPDX-License-Identifier: GPL-2.0
/* Any bytes as a file of events and metrics. Their last one also chooses the CPU. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "events/table.h"
#include "fuzz.h"
#include "metrics/select.h"
#include "metrics/topdown.h"

#define MAX_TRIED 4

static void try_plan(struct plan_request request, const struct cores *cores)
{
	static struct metrics metrics;
	struct plan plan;

	request.tables = cores->tables;
	request.mode = PLAN_PASSES;
	metrics_plan(&plan, &metrics, &request, &cores->kinds[0].pmu, 1);
	plan_free(&plan);
}

static void try_names(struct cores *cores)
{
	const struct table *table = cores->kinds[0].table;

	for (size_t i = 0; i < table->nr_items && i < MAX_TRIED; i++) {
		const struct table_item *item = &table->items[i];

		try_plan(item->kind == ITEM_METRIC ?
				 (struct plan_request){ .metrics = item->name } :
				 (struct plan_request){ .events = item->name },
			 cores);
	}
	try_plan((struct plan_request){ .topdown = TOPDOWN_ANY_LEVEL }, cores);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const cpus[] = { "panther-lake", "zen5", "sierra-forest" };
	int fd = memfd_create("table", 0);
	struct cores cores = { 0 };
	char path[32];

	require(fd >= 0 && write(fd, data, size) == (ssize_t)size);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	cores.tables = path;
	require(!cores_identify(&cores, cpus[size ? data[size - 1] % ARRAY_SIZE(cpus) : 0]));
	if (table_load(cores.kinds))
		require(*rawpmc_last_error());
	else
		try_names(&cores);
	cores_free(&cores);
	close(fd);
	return 0;
}
