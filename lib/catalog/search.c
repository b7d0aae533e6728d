// SPDX-License-Identifier: MIT
/* Walking the events, presets, groups and metrics that match some patterns. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "catalog/handle.h"
#include "events/uncore.h"
#include "metrics/link.h"

struct search {
	struct visitor visitor;
	struct rawpmc_catalog *catalog;
	const char *const *patterns;
	int (*visit)(const struct rawpmc_entry *entry, void *context);
	void *context;
	int result; /* once it is not 0, nothing more matches */
	struct core *core;
	const struct rawpmc_core *shown;
	char text[8192]; /* a description that is made here */
	/* Each metric is compiled by itself, to see whether it can be counted and with what. */
	struct spec_list columns;
	struct metrics metrics;
	struct linker linker;
};

static char *normalized(const char *first, const char *second, const char *third, const char *gap)
{
	char *text;

	if (asprintf(&text, "%s%s%s%s%s", first, gap, second, gap, third) < 0)
		return NULL;
	for (char *letter = text; *letter; letter++)
		*letter = name_normalize(*letter);
	return text;
}

static bool matches(struct search *search, const char *name, const char *description,
		    const char *keyword)
{
	char *text = normalized(name, description, keyword, " ");
	bool found = !search->result;

	for (const char *const *word = search->patterns; found && word && *word; word++) {
		char *pattern = normalized("*", *word, "*", "");

		if (!text || !pattern)
			search->result = out_of_memory();
		found = text && pattern && !fnmatch(pattern, text, FNM_NOESCAPE);
		free(pattern);
	}
	free(text);
	return found;
}

static void offer(struct search *search, uint32_t kind, const char *name, const char *description)
{
	struct rawpmc_entry entry = {
		.kind = kind, .name = name, .description = description, .core = search->shown
	};

	if (matches(search, name, description,
		    kind == RAWPMC_ENTRY_SOFTWARE ? "software" :
		    kind == RAWPMC_ENTRY_UNCORE	  ? "uncore" :
						    ""))
		search->result = search->visit(&entry, search->context);
}

static bool use_core(struct search *search, struct core *core)
{
	int found;

	if (search->result)
		return false;
	found = rawpmc_catalog_core(search->catalog, core - search->catalog->cores.kinds,
				    &search->shown);
	search->core = core;
	search->result = found < 0 ? found : 0;
	return found > 0;
}

static bool wants_event(struct visitor *visitor, const char *name, const char *description)
{
	return matches(outer(visitor, struct search), name, description, "");
}

static void visit_event(struct visitor *visitor, const struct entry *entry)
{
	struct search *search = outer(visitor, struct search);
	struct shown_event shown;
	struct encoding encoding;

	resolve_entry(search->core, entry, &encoding);
	show_event(&shown, search->shown, &encoding);
	search->result = search->visit(&shown.entry, search->context);
}

static void search_hardware(struct search *search)
{
	struct cores *cores = &search->catalog->cores;

	for (unsigned int i = 0; i < cores->count && use_core(search, &cores->kinds[i]); i++) {
		int err = catalog_each(search->core, &search->visitor);

		search->result = search->result ?: err;
	}
	search->shown = NULL;
}

static void search_software(struct search *search)
{
	for (const struct software_event *event = software_events; event->name; event++)
		offer(search, RAWPMC_ENTRY_SOFTWARE, event->name, event->description);
	offer(search, RAWPMC_ENTRY_SOFTWARE, "kfunc:NAME", KFUNC_DESCRIPTION);
}

static int offer_uncore(const char *name, const char *description, void *context)
{
	struct search *search = context;

	offer(search, RAWPMC_ENTRY_UNCORE, name, description);
	return search->result;
}

static void search_presets(struct search *search)
{
	const struct spec_list *columns = &search->columns;

	for (const struct preset *preset = presets; preset->name && !search->result; preset++) {
		char *end =
			search->text + sprintf(search->text, "Metrics: %s (", preset->description);

		link_undo(&search->linker, (struct link_mark){});
		for (const char *const *name = preset->metrics; *name; name++)
			link_metric(&search->linker, FROM_PRESET, *name, UNFILTERED);
		for (unsigned int i = 0; i < columns->count; i++)
			end += sprintf(end, "%s%c", columns->specs[i].column,
				       i + 1 < columns->count ? ',' : ')');
		if (columns->count)
			offer(search, RAWPMC_ENTRY_PRESET, preset->name, search->text);
	}
}

/* A group is offered where its first member stands. */
static void offer_group(struct search *search, const struct table_metric *table, unsigned int count,
			unsigned int first, const char *group)
{
	unsigned int members = 0;

	for (unsigned int i = 0; i < count; i++) {
		if (i < first && in_group(table[i].groups, group))
			return;
		members += in_group(table[i].groups, group);
	}
	sprintf(search->text, "Group of %u metric%s", members, members == 1 ? "" : "s");
	if (members)
		offer(search, RAWPMC_ENTRY_GROUP, group, search->text);
}

static void offer_metric(struct search *search, const struct table_metric *metric)
{
	struct definition definition = { .metric = *metric, .origin = FROM_TABLE };
	struct rawpmc_entry entry = {
		.kind = RAWPMC_ENTRY_METRIC,
		.name = metric->name,
		.description = search->text,
		.core = search->shown,
		.formula = metric->expression,
	};

	snprintf(search->text, sizeof(search->text), "Metric: %s [%s]", metric->description,
		 metric->groups);
	if (!matches(search, entry.name, entry.description, ""))
		return;
	link_undo(&search->linker, (struct link_mark){});
	/* A copy, because the visitor's own calls may replace the sentence. */
	if (link_definition(&search->linker, &definition, search->core, UNFILTERED) < 0)
		entry.refusal = strdupa(rawpmc_last_error());
	search->result = search->visit(&entry, search->context);
}

static void search_table(struct search *search, struct core *core, unsigned int kinds)
{
	const struct table_metric *table;
	unsigned int count;

	if (!use_core(search, core))
		return;
	search->result = catalog_metrics(core, &table, &count);
	if (search->result)
		return;
	for (unsigned int i = 0; kinds & RAWPMC_ENTRY_GROUP && !search->result && i < count; i++) {
		char *groups = strdup(table[i].groups), *rest = groups;

		if (!groups)
			search->result = out_of_memory();
		while (rest)
			offer_group(search, table, count, i, strsep(&rest, ";"));
		free(groups);
	}
	for (unsigned int i = 0; kinds & RAWPMC_ENTRY_METRIC && i < count; i++)
		offer_metric(search, &table[i]);
}

int rawpmc_catalog_search(struct rawpmc_catalog *catalog, unsigned int kinds,
			  const char *const *patterns,
			  int (*visit)(const struct rawpmc_entry *entry, void *context),
			  void *context)
{
	struct search *search = calloc(1, sizeof(*search));
	int result;

	if (!search)
		return out_of_memory();
	search->visitor = (struct visitor){ wants_event, visit_event };
	search->catalog = catalog;
	search->patterns = patterns;
	search->visit = visit;
	search->context = context;
	search->linker.names.cores = &catalog->cores;
	search->linker.names.columns = &search->columns;
	linker_init(&search->linker, &search->metrics);

	if (kinds >= 2 * RAWPMC_ENTRY_UNCORE)
		search->result = bad_input("unknown kinds of entry in %#x", kinds);
	if (kinds & RAWPMC_ENTRY_HARDWARE)
		search_hardware(search);
	if (kinds & RAWPMC_ENTRY_SOFTWARE)
		search_software(search);
	if (kinds & RAWPMC_ENTRY_UNCORE && !search->result)
		search->result = uncore_each(catalog->cores.kinds, offer_uncore, search);
	if (kinds & RAWPMC_ENTRY_PRESET)
		search_presets(search);
	if (kinds & (RAWPMC_ENTRY_GROUP | RAWPMC_ENTRY_METRIC))
		for (unsigned int type = 0; type < search->linker.nr_types; type++)
			search_table(search, search->linker.types[type], kinds);
	result = search->result;
	free(search);
	return result;
}
