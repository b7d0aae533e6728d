// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "query/query.h"
#include "process/process.h"

int run_query(const struct options *options, uint32_t flags,
	      int (*answer)(struct rawpmc_catalog *catalog, const struct options *options))
{
	struct rawpmc_catalog_request request = {
		.size = sizeof(request),
		.flags = flags,
		.model = options->model,
		.tables = options->request.tables,
	};
	struct rawpmc_catalog *catalog;
	int status;

	invoker_files_begin();
	status = explain_error(rawpmc_catalog_open(&catalog, &request)) ?: answer(catalog, options);
	invoker_files_end();
	if (catalog)
		print_notes(rawpmc_catalog_notes(catalog));
	rawpmc_catalog_close(catalog);
	return status;
}

void print_text(const char *text, int width)
{
	char *safe = printable(text);

	if (width > 3 && strlen(safe) > (size_t)width)
		printf("%.*s...", width - 3, safe);
	else
		fputs(safe, stdout);
	free(safe);
}
