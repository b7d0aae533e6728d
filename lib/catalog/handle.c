// SPDX-License-Identifier: MIT
/* A catalogue, and its kinds of core. */
#include <stdlib.h>
#include <string.h>

#include "catalog/handle.h"

/* The first release's request ended here. */
#define MIN_REQUEST_SIZE (offsetof(struct rawpmc_catalog_request, tables) + sizeof(const char *))

static int take_request(struct rawpmc_catalog_request *request,
			const struct rawpmc_catalog_request *given)
{
	if (given->size < MIN_REQUEST_SIZE)
		return bad_input("set the request's size to sizeof(struct rawpmc_catalog_request)");
	if (given->flags & ~RAWPMC_CATALOG_MODEL_OF_TABLES)
		return failure(-E2BIG, "the request needs a newer librawpmc; upgrade it");
	return take_sized(request, sizeof(*request), given, given->size);
}

int rawpmc_catalog_open(struct rawpmc_catalog **catalog,
			const struct rawpmc_catalog_request *request)
{
	struct rawpmc_catalog_request known = {};
	const struct model *named = NULL;
	struct rawpmc_catalog *opened;
	int err;

	*catalog = NULL;
	err = request ? take_request(&known, request) : 0;
	if (err)
		return err;
	opened = calloc(1, sizeof(*opened) + strlen(known.tables ?: "") + 1);
	if (!opened)
		return out_of_memory();
	if (known.tables) {
		opened->cores.tables =
			memcpy(opened->tables, known.tables, strlen(known.tables) + 1);
		if (known.flags & RAWPMC_CATALOG_MODEL_OF_TABLES)
			named = locate_model(known.tables);
	}
	err = cores_identify(&opened->cores, named && !known.model ? named->name : known.model);
	if (err)
		rawpmc_catalog_close(opened);
	else
		*catalog = opened;
	return err;
}

void rawpmc_catalog_close(struct rawpmc_catalog *catalog)
{
	if (catalog)
		cores_free(&catalog->cores);
	free(catalog);
}

const char *rawpmc_catalog_notes(const struct rawpmc_catalog *catalog)
{
	return catalog->cores.notes ?: "";
}

static void show_core(struct shown_core *shown, const struct core *core, unsigned int index)
{
	const struct table *table = core->table;

	shown->advice = catalog_advice(core);
	shown->core = (struct rawpmc_core){
		.name = core->title,
		.tables = shown->list,
		.libpfm = libpfm_has_table(core) ? core->pfm : NULL,
		.advice = *shown->advice.text ? shown->advice.text : NULL,
		.index = index,
	};
	for (unsigned int n = 0; table->paths[n]; n++) {
		unsigned int counts[NR_ITEM_KINDS] = { 0 };

		for (size_t i = 0; i < table->nr_items; i++)
			counts[table->items[i].kind] +=
				table->items[i].file->table == table->paths[n];
		shown->tables[n] = (struct rawpmc_table){ table->paths[n], counts[ITEM_EVENT],
							  counts[ITEM_METRIC] };
		shown->list[n] = &shown->tables[n];
	}
}

int rawpmc_catalog_core(struct rawpmc_catalog *catalog, unsigned int index,
			const struct rawpmc_core **core)
{
	int err;

	*core = NULL;
	if (index >= catalog->cores.count)
		return 0;
	err = table_load(&catalog->cores.kinds[index]);
	if (err)
		return err;
	if (!catalog->shown[index].core.name)
		show_core(&catalog->shown[index], &catalog->cores.kinds[index], index);
	*core = &catalog->shown[index].core;
	return 1;
}

void show_event(struct shown_event *shown, const struct rawpmc_core *core,
		const struct encoding *encoding)
{
	const struct constraint *constraint = &encoding->constraint;

	shown->counters = counters_text(constraint->counters);
	shown->refusal = encoding->reason;
	shown->entry = (struct rawpmc_entry){
		.kind = RAWPMC_ENTRY_HARDWARE,
		.name = encoding->entry.name,
		.description = encoding->entry.description ?: "",
		.core = core,
		.source = encoding->entry.source,
		.errata = encoding->entry.errata,
		.refusal = constraint->counters ? NULL : shown->refusal.text,
		.counters = constraint->counters ? shown->counters.text : NULL,
		.select = encoding->select & ~SELECT_RINGS,
		.extra_value = constraint->extra_value,
		.extras = constraint->extras,
		.general = constraint->counters & GENERAL_COUNTERS,
		.fixed = constraint->counters >> FIRST_FIXED,
	};
}
