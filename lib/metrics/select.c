// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "events/uncore.h"
#include "events/unit.h"
#include "metrics/link.h"
#include "metrics/select.h"
#include "metrics/topdown.h"

#define MAX_OWN_NAME 63
/* For a table's group that has the name of a preset. */
#define TABLE_PREFIX "table:"

struct selection {
	const struct plan_request *request;
	const struct rawpmc_pmu_info *pmus;
	unsigned int nr_cpus;
	struct cores cores;
	struct spec_list columns;
	struct spec_list asked; /* -M takes the spellings of -e: NAME:u, cpu_core/NAME/ */
	char *definitions; /* what linker.names.own points into */
	bool wants_duration;
	char *notes;
	struct linker linker;
};

static bool is_good_name(const char *name)
{
	size_t length = 0;

	while (name[length] > 0 && (isalnum(name[length]) || strchr("_-.", name[length])))
		length++;
	return (isalpha((unsigned char)*name) || *name == '_') && !name[length] &&
	       length <= MAX_OWN_NAME;
}

static int define(struct names *names, char *text)
{
	char *expression = text, *name = trim(strsep(&expression, "="));
	struct definition earlier;

	if (!expression || !is_good_name(name))
		return bad_input(
			"bad metric '%.60s': write NAME=EXPRESSION, with a name of up to %d letters, digits, '_', '-' and '.'",
			name, MAX_OWN_NAME);
	if (is_field_name(name))
		return bad_input("a metric cannot be called '%s', as every row has such a field",
				 name);
	if (find_definition(names, NULL, FROM_USER, name, &earlier))
		return bad_input("metric '%s' is defined twice", name);
	if (names->nr_own == MAX_METRICS)
		return bad_input("too many metrics: one run takes at most %d", MAX_METRICS);
	names->own[names->nr_own++] = (struct table_metric){
		.name = name,
		.expression = trim(expression),
		.threshold = "",
		.groups = "",
		.unit = "",
		.description = "",
	};
	return 0;
}

static int define_all(struct selection *selection)
{
	char *rest = strdup(selection->request->definitions ?: "");
	int err = rest ? 0 : out_of_memory();

	selection->definitions = rest;
	while (!err && rest) {
		char *text = trim(strsep(&rest, ";"));

		if (*text)
			err = define(&selection->linker.names, text);
	}
	return err;
}

static struct filter filter_of(const struct spec *wanted)
{
	return (struct filter){ .rings = wanted->rings ?: SELECT_RINGS, .cores = wanted->cores };
}

static const struct preset *find_preset(const char *name)
{
	for (const struct preset *preset = presets; preset->name; preset++)
		if (same_name(name, preset->name))
			return preset;
	return NULL;
}

/* A group gives those of its metrics that can be counted. */
struct group {
	const struct spec *wanted;
	unsigned int nr_added;
	unsigned int nr_left_out;
	char reason[512]; /* for the first that was left out */
};

static int add_member(struct selection *selection, struct group *group, enum metric_origin origin,
		      const char *name)
{
	int err = link_metric(&selection->linker, origin, name, filter_of(group->wanted));

	if (err == -ENOENT)
		err = failure(
			-EUNAVAILABLE,
			"metric '%s': %s does not have the events for it; 'rawpmc list' shows what it has",
			name, selection->cores.kinds[0].title);
	group->nr_added += !err;
	if (err != -EUNAVAILABLE)
		return err;
	if (!group->nr_left_out++)
		snprintf(group->reason, sizeof(group->reason), "%s", rawpmc_last_error());
	return 0;
}

static int add_members(struct selection *selection, struct group *group, const char *name)
{
	struct linker *linker = &selection->linker;
	int err = 0;

	for (unsigned int type = 0; !err && type < linker->nr_types; type++) {
		const struct table_metric *table;
		unsigned int count;

		err = catalog_metrics(linker->types[type], &table, &count);
		for (unsigned int i = 0; !err && i < count; i++)
			if (same_name(table[i].name, name) || in_group(table[i].groups, name))
				err = add_member(selection, group, FROM_TABLE, table[i].name);
	}
	return err;
}

/* A group has the uncore's metrics only if it has no others. */
static int add_from_tables(struct selection *selection, struct group *group, const char *name)
{
	struct group others = *group;
	int err;

	selection->linker.skips_uncore = true;
	err = add_members(selection, &others, name);
	selection->linker.skips_uncore = false;
	if (!err && !others.nr_added)
		return add_members(selection, group, name);
	*group = others;
	return err;
}

static int refuse_wanted(struct selection *selection, const struct spec *wanted)
{
	struct core *core = &selection->cores.kinds[0];
	const struct table_metric *table;
	unsigned int count;
	int err = catalog_metrics(core, &table, &count);

	for (unsigned int i = 0; !err && *wanted->name && i < count; i++)
		if (strcasestr(table[i].name, wanted->name))
			return bad_input("unknown metric or group '%s' on %s; did you mean %s?",
					 wanted->column, core->title, table[i].name);
	if (err)
		return err;
	rawpmc_set_error(
		"unknown metric or group '%s' on %s%s; 'rawpmc list metric' shows the names, and the presets are ipc, cache, branch, tlb, ports, topdown, l1, l2, mpki, flops, memory-bandwidth, frequency, energy and sgx",
		wanted->column, core->title, count ? "" : ", which has no table of metrics");
	if (*catalog_advice(core).text)
		extend_error("\n%s", catalog_advice(core).text);
	return -EINVAL;
}

static int add_wanted(struct selection *selection, const struct spec *wanted)
{
	const struct preset *preset = find_preset(wanted->name);
	struct group group = { .wanted = wanted };
	struct definition definition;
	const char *name = wanted->name;
	int err = 0;

	if (find_definition(&selection->linker.names, NULL, FROM_USER, name, &definition))
		err = add_member(selection, &group, FROM_USER, name);
	else if (preset)
		for (const char *const *member = preset->metrics; !err && *member; member++)
			err = add_member(selection, &group, FROM_PRESET, *member);
	else if (is_preset_metric(name))
		err = add_member(selection, &group, FROM_PRESET, name);
	if (!strncasecmp(name, TABLE_PREFIX, strlen(TABLE_PREFIX)))
		name += strlen(TABLE_PREFIX);
	if (!err && !group.nr_added)
		err = add_from_tables(selection, &group, name);

	if (err == -E2BIG)
		return bad_input(
			SETTING(metrics) " %s: %s; ask for smaller groups or single metrics",
			wanted->column, rawpmc_last_error());
	if (err || (group.nr_added && !group.nr_left_out))
		return err;
	if (!group.nr_left_out)
		return refuse_wanted(selection, wanted);
	if (!group.nr_added)
		return bad_input(SETTING(metrics) " %s: %s", wanted->column,
				 preset && preset->why_none ?
					 preset->why_none(selection->cores.kinds) :
					 group.reason);
	return add_note(&selection->notes,
			SETTING(metrics) " %s leaves out %u of its metrics, such as %s",
			wanted->column, group.nr_left_out, group.reason);
}

static int add_metrics(struct selection *selection)
{
	static const struct definition duration = {
		.metric = { .name = RAWPMC_DURATION_NAME,
			    .expression = RAWPMC_DURATION_NAME,
			    .unit = "1e9ns" },
	};
	const struct names *names = &selection->linker.names;
	int err = 0;

	for (unsigned int i = 0; !err && i < selection->asked.count; i++)
		err = add_wanted(selection, &selection->asked.specs[i]);
	for (unsigned int i = 0; !err && i < names->nr_own; i++)
		err = link_metric(&selection->linker, FROM_USER, names->own[i].name, UNFILTERED);
	if (!err && selection->wants_duration)
		err = link_definition(&selection->linker, &duration, selection->cores.kinds,
				      UNFILTERED);
	return err < 0 ? err : 0;
}

/* Plan the columns as they stand. */
static int make_plan(struct selection *selection, struct plan *plan, enum plan_mode mode)
{
	const struct metrics *metrics = selection->linker.metrics;
	const char *names[MAX_METRICS];
	uint64_t needs[MAX_METRICS];
	struct event_request request = {
		.cores = &selection->cores,
		.columns = &selection->columns,
		.trigger = selection->request->trigger,
		.samples = selection->request->samples,
		.with_skid = selection->request->with_skid,
		.companions = selection->request->companions,
		.mode = mode,
		.metric_names = names,
		.metric_needs = needs,
	};

	if (!selection->columns.count)
		return bad_input("the list of events is empty; try %s instructions or %s ipc",
				 SETTING(events), SETTING(metrics));
	/* The top of a tree has the first claim to being counted at one time. */
	for (unsigned int level = 0; level <= MAX_TOPDOWN_LEVEL; level++) {
		for (unsigned int i = 0; i < metrics->count; i++) {
			if (metrics->list[i].level != level)
				continue;
			names[request.nr_metrics] = metrics->list[i].name;
			needs[request.nr_metrics++] = metrics->list[i].needs;
		}
	}
	for (unsigned int i = 0; selection->request->user_only && i < selection->columns.count; i++)
		if (selection->columns.specs[i].rings == SELECT_RINGS)
			selection->columns.specs[i].rings = RAWPMC_SELECT_USR;
	plan_free(plan);
	return plan_make(plan, &request, selection->pmus, selection->nr_cpus);
}

static int add_extra(struct selection *selection, const struct spec *wanted, const char *name)
{
	struct link_mark mark = link_mark(&selection->linker);
	struct metrics *metrics = selection->linker.metrics;
	struct plan trial = {};
	int err = link_metric(&selection->linker, FROM_PRESET, name, filter_of(wanted));

	if (err == -ENOENT || err == -EUNAVAILABLE)
		return 0;
	if (!err && !selection->linker.names.recorded)
		err = make_plan(selection, &trial, PLAN_REFUSE);
	plan_free(&trial);
	if (err) {
		link_undo(&selection->linker, mark);
		return -ENOSPC;
	}
	metrics->nr_extra_columns += selection->columns.count - mark.nr_columns;
	metrics->nr_extra_metrics += metrics->count - mark.nr_metrics;
	return 0;
}

/* They must not turn a run that fits the counters into a refusal, or into more passes. */
static int add_extras(struct selection *selection)
{
	for (unsigned int i = 0; i < selection->asked.count; i++) {
		const struct spec *wanted = &selection->asked.specs[i];
		const struct preset *preset = find_preset(wanted->name);
		struct long_text missing = { "" };
		char *end = missing.text;
		int err;

		for (unsigned int n = 0; preset && preset->extras[n]; n++)
			if (add_extra(selection, wanted, preset->extras[n]))
				end += sprintf(end, ",%s", preset->extras[n]);
		if (end == missing.text)
			continue;
		err = add_note(&selection->notes,
			       "no counters are free for %s; %s %s%s %s counts them too",
			       missing.text + 1, SETTING(metrics), preset->name, missing.text,
			       SETTING(PASSES));
		if (err)
			return err;
	}
	return 0;
}

static int note_siblings(struct selection *selection)
{
	const struct linker *linker = &selection->linker;

	for (unsigned int i = 0; i < linker->metrics->count; i++) {
		const struct recipe *recipe = linker->sources[i].definition.recipe;
		const struct core *core = linker->sources[i].core;

		if (recipe && recipe->whole_core && core->pmu.features & RAWPMC_PMU_SMT)
			return add_note(
				&selection->notes,
				"%s topdown on %s is right only while the core's other thread is idle",
				SETTING(metrics), core->title);
	}
	return 0;
}

static int add_tree(struct selection *selection, struct tree_depth depth)
{
	const struct plan_request *request = selection->request;
	int deepest = topdown_add(&selection->linker, depth, request->topdown_rings ?: SELECT_RINGS,
				  &selection->notes);

	if (deepest == -E2BIG)
		return bad_input(
			"%s=%u: %s. Take a lower level%s, and then go deeper with %s and the group of one node, such as tma_memory_bound_group",
			SETTING(topdown), depth.stalls, rawpmc_last_error(),
			selection->linker.nr_types > 1 ?
				" or CPUs of one type (" SETTING(cpus) ")" :
				"",
			SETTING(metrics));
	if (deepest < 0)
		return deepest;
	if (depth.retiring < (unsigned int)deepest)
		return add_note(&selection->notes,
				"to fit into one run, the tree ends at level %u under retiring%s",
				depth.retiring,
				depth.small_cores < depth.stalls ? " and on the E-cores" : "");
	if ((unsigned int)deepest < depth.stalls && request->topdown != TOPDOWN_ANY_LEVEL &&
	    !selection->notes)
		return add_note(&selection->notes, "the tree of %s ends at level %d",
				selection->cores.kinds[0].title, deepest);
	return 0;
}

/* Without a @plan, only for the columns that are there. It changes nothing if it fails. */
static int select_with_tree(struct selection *selection, struct tree_depth depth, struct plan *plan)
{
	struct linker *linker = &selection->linker;
	struct link_mark mark = link_mark(linker);
	int err;

	linker->skips_uncore = true;
	err = depth.stalls ? add_tree(selection, depth) : 0;
	linker->skips_uncore = false;
	err = err ?: add_metrics(selection) ?: add_extras(selection);
	err = err ?: link_thresholds(linker) ?: note_siblings(selection);
	if (!err && plan)
		err = make_plan(selection, plan, selection->request->mode);
	if (!err)
		return 0;
	link_undo(linker, mark);
	linker->metrics->nr_extra_columns = 0;
	linker->metrics->nr_extra_metrics = 0;
	free(selection->notes);
	selection->notes = NULL;
	return err;
}

static int select_at_level(struct selection *selection, unsigned int level, struct plan *plan)
{
	int err = select_with_tree(selection, (struct tree_depth){ level, level, level }, plan);

	if (err && level > 2)
		err = select_with_tree(selection, (struct tree_depth){ level, 2, level }, plan);
	if (err && level > 2 && selection->linker.nr_types > 1)
		err = select_with_tree(selection, (struct tree_depth){ level, 2, 2 }, plan);
	return err;
}

static int select_deepest(struct selection *selection, struct plan *plan)
{
	unsigned int level = DEFAULT_TOPDOWN_LEVEL;
	int err;

	while ((err = select_at_level(selection, level, plan)) && level > 1)
		level--;
	if (err || level == DEFAULT_TOPDOWN_LEVEL)
		return err;
	return add_note(&selection->notes,
			"the tree ends at level %u; %s=%u says why the next does not fit", level,
			SETTING(topdown), level + 1);
}

static int select_all(struct selection *selection, struct metrics *metrics, const char *asked,
		      struct plan *plan)
{
	unsigned int level = selection->request->topdown;
	int err;

	memset(metrics, 0, sizeof(*metrics));
	selection->linker.names.cores = &selection->cores;
	selection->linker.names.columns = &selection->columns;
	selection->linker.names.recorded = !plan;
	linker_init(&selection->linker, metrics);
	err = define_all(selection) ?: spec_parse_list(&selection->asked, asked ?: "");
	if (!err)
		err = level == TOPDOWN_ANY_LEVEL ? select_deepest(selection, plan) :
						   select_at_level(selection, level, plan);
	return err == -EUNAVAILABLE || err == -E2BIG ? -EINVAL : err;
}

/* Put the notes on tables and metrics before @notes. Passes on @err. */
static int selection_finish(struct selection *selection, char **notes, int err)
{
	char *all;

	if (asprintf(&all, "%s%s%s", selection->cores.notes ?: "", selection->notes ?: "",
		     *notes ?: "") < 0)
		all = NULL;
	free(*notes);
	*notes = all && *all ? all : NULL;
	if (!*notes)
		free(all);
	cores_free(&selection->cores);
	free(selection->definitions);
	free(selection->notes);
	free(selection);
	return err;
}

static bool is_only_sampled(const struct plan_request *request, const struct spec *spec)
{
	return spec->of_accesses && request->samples && strstr(request->trigger ?: "", spec->text);
}

/* Columns are added up over the CPUs, and the time that has passed must not be. */
static int add_events(struct selection *selection, const char *events)
{
	struct spec_list *list = &selection->columns;
	int err = spec_parse_list_on(selection->cores.kinds, list, events);

	if (!err && selection->request->detail)
		err = detail_add(&selection->cores, selection->request->detail, list);
	for (unsigned int i = list->count; !err && i--;) {
		bool is_duration = same_name(list->specs[i].name, RAWPMC_DURATION_NAME);

		if (!is_duration && !is_only_sampled(selection->request, &list->specs[i]))
			continue;
		selection->wants_duration |= is_duration;
		list->count--;
		for (unsigned int next = i; next < list->count; next++) {
			list->specs[next] = list->specs[next + 1];
			list->specs[next].group -= list->specs[next].group > i;
		}
	}
	if (!err && selection->wants_duration && !list->count &&
	    !asks_for_metrics(selection->request))
		err = spec_parse_list(list, "task-clock");
	if (!err && selection->request->timed)
		err = spec_parse_list(list, "task-clock/name=" RAWPMC_RUNNING_TIME_NAME "/");
	return err;
}

static int use_tables(struct cores *cores, const char *tables)
{
	cores->tables = tables;
	return tables && access(tables, F_OK) ? bad_input("cannot read %s: %m", tables) : 0;
}

int metrics_plan(struct plan *plan, struct metrics *metrics, const struct plan_request *request,
		 const struct rawpmc_pmu_info *pmus, unsigned int nr_cpus)
{
	struct selection *selection = calloc(1, sizeof(*selection));
	const char *events = request->events, *asked = request->metrics;
	int err;

	*plan = (struct plan){ .columns.anchor = -1 };
	if (!selection)
		return out_of_memory();
	selection->request = request;
	selection->pmus = pmus;
	selection->nr_cpus = nr_cpus;
	if (!events && !asks_for_metrics(request)) {
		events = request->detail ? NULL : request->trigger;
		asked = events ? NULL : "ipc";
	}
	err = use_tables(&selection->cores, request->tables);
	for (unsigned int i = 0; err >= 0 && i < nr_cpus; i++)
		err = cores_add(&selection->cores, &pmus[i]);
	if (err >= 0)
		err = add_events(selection, events ?: "");
	if (!selection->columns.count && request->samples && request->trigger &&
	    !asks_for_metrics(request))
		asked = "ipc";
	err = err ?: select_all(selection, metrics, asked, plan);
	return selection_finish(selection, &plan->notes, err);
}

/* A column's name is its event's spelling, unless name= gave it one. */
static void add_recorded_column(struct spec_list *list, struct core *core, const char *column)
{
	struct spec *spec = &list->specs[list->count++];
	struct long_text bare = without_unit(column);
	const char *name = bare.text;

	if (spec_parse(spec, name)) {
		*spec = (struct spec){ .kind = RAWPMC_EVENT_NONE };
		snprintf(spec->name, sizeof(spec->name), "%s", name);
	}
	uncore_resolve(core, spec);
	/* Of renamed energy only the unit is known. The select keeps it from matching an event. */
	if (strstr(column, MICROJOULES) && !is_energy(spec->kind))
		*spec = (struct spec){ .kind = RAWPMC_EVENT_ENERGY_PKG, .select = list->count };
	snprintf(spec->column, sizeof(spec->column), "%.*s", RAWPMC_NAME_SIZE - 1, name);
}

int metrics_for_recording(struct metrics *metrics, const struct plan_request *request,
			  const struct columns *columns, const struct run *run, char **notes)
{
	struct selection *selection = calloc(1, sizeof(*selection));
	int err;

	if (!selection)
		return out_of_memory();
	selection->request = request;
	err = use_tables(&selection->cores, request->tables);
	for (unsigned int i = 0; err >= 0 && i < run->nr_cpus; i++) {
		struct rawpmc_pmu_info pmu = run->cpus[i].pmu;

		/* Recordings do not keep these limits, and what was counted was within them. */
		pmu.select_mask = ~0ULL;
		pmu.extras = (typeof(pmu.extras))~0U;
		err = cores_add(&selection->cores, &pmu);
	}
	for (unsigned int i = 0; err >= 0 && i < columns->count; i++)
		add_recorded_column(&selection->columns, selection->cores.kinds, columns->names[i]);
	if (err >= 0)
		err = select_all(selection, metrics, request->metrics, NULL);
	return selection_finish(selection, notes, err);
}
