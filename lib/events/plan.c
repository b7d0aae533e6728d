// SPDX-License-Identifier: MIT
#include <stdlib.h>
#include <string.h>

#include "events/planner.h"
#include "events/precise.h"
#include "events/rules.h"
#include "events/uncore.h"
#include "events/unit.h"

static int check_software(const struct cores *cores, const struct spec *spec)
{
	for (unsigned int kind = 0; kind < cores->count; kind++)
		if (!spec_excludes(spec, &cores->kinds[kind]))
			return 0;
	return bad_input("cannot count '%s' on %s: " OTHER_TYPE_OF_CORE, spec->column,
			 cores->kinds[0].title);
}

int planner_add(struct planner *planner, const struct spec *spec)
{
	unsigned int index = planner->packing.nr_items;
	struct pack_item *packed = &planner->packing.items[index];
	struct item *item = &planner->items[index];
	int err;

	*item = (struct item){ .spec = *spec };
	err = spec_is_hardware(spec) ? resolve_all(planner->cores, spec, item->encodings) :
				       check_software(planner->cores, spec);
	*packed = (struct pack_item){ .group = index };
	for (unsigned int kind = 0; kind < planner->cores->count; kind++)
		packed->constraints[kind] = item->encodings[kind].constraint;
	planner->packing.nr_items++;
	return err;
}

static int add_columns(struct planner *planner)
{
	const struct spec_list *list = planner->request->columns;
	int err = 0;

	for (unsigned int i = 0; !err && i < list->count; i++) {
		err = planner_add(planner, &list->specs[i]);
		planner->packing.items[i].group = list->specs[i].group;
	}
	planner->nr_columns = list->count;
	return err;
}

static int add_companions(struct planner *planner, const char *text)
{
	struct spec_list *list = calloc(1, sizeof(*list));
	int err = list ? spec_parse_list_on(planner->cores->kinds, list, text) : out_of_memory();

	if (!err && planner->nr_columns + list->count > RAWPMC_MAX_EVENTS)
		err = bad_input(
			"too many events at once; ask for fewer metrics, or smaller groups");
	for (unsigned int i = 0; !err && i < list->count; i++) {
		err = planner_add(planner, &list->specs[i]);
		planner->packing.items[planner->packing.nr_items - 1].pinned = true;
	}
	free(list);
	return err;
}

static const char *trigger_problem(const struct core *core, const struct spec *spec,
				   struct encoding *encoding)
{
	if (!encoding->constraint.counters)
		return encoding->reason.text;
	if (spec->sampled)
		return precise_encode(core, encoding);
	if (encoding->constraint.extras)
		return "it needs an extra register";
	if (encoding->constraint.pair)
		return "it takes two counters";
	if (encoding->select & SELECT_INTEL_IN_TX_CHECKPOINT &&
	    encoding->constraint.counters == BIT64(2))
		return "with in_tx_cp its overflow aborts the transaction, which undoes the overflow";
	if (!(encoding->constraint.counters & GENERAL_COUNTERS))
		return "only a fixed counter has it";
	return NULL;
}

static int add_auxiliary(struct planner *planner, const struct item *trigger)
{
	const char *text = NULL;
	struct spec spec;
	int err;

	for (unsigned int kind = 0; !text && kind < planner->cores->count; kind++)
		text = precise_companion(&planner->cores->kinds[kind], &trigger->encodings[kind]);
	if (!text)
		return 0;
	if (planner->nr_columns >= RAWPMC_MAX_EVENTS - 1)
		return bad_input("too many events beside '%s'; leave some out",
				 trigger->spec.column);
	err = spec_parse(&spec, text)		      ?:
		      spec_set_cores(&spec, BIG_CORE) ?:
							planner_add(planner, &spec);
	planner->packing.items[planner->packing.nr_items - 1].pinned = true;
	return err;
}

static int add_trigger(struct planner *planner, struct spec *spec, int *index)
{
	struct pack_item *packed = &planner->packing.items[planner->packing.nr_items];
	struct item *item = &planner->items[planner->packing.nr_items];
	const struct cores *cores = planner->cores;
	int err;

	if (!spec_is_hardware(spec))
		return bad_input(
			"'%s' cannot be a trigger: only a core's hardware counter overflows",
			spec->column);
	planner->may_skid = spec->prefers_precise && !spec->precise && planner->request->samples &&
			    !planner->request->with_skid;
	spec->sampled = planner->may_skid || (spec->precise && planner->request->samples);
	for (unsigned int kind = 0; spec->sampled && kind < cores->count; kind++)
		if (precise_obstacle(&cores->kinds[kind]))
			return bad_input("cannot sample '%s' on %s: %s", spec->column,
					 cores->kinds[kind].title,
					 precise_obstacle(&cores->kinds[kind]));
	*index = planner->packing.nr_items;
	err = planner_add(planner, spec);
	for (unsigned int kind = 0; !err && kind < cores->count; kind++) {
		const char *problem =
			trigger_problem(&cores->kinds[kind], spec, &item->encodings[kind]);

		if (problem)
			return bad_input("'%s' cannot be a trigger on %s: %s", spec->column,
					 cores->kinds[kind].title, problem);
		packed->constraints[kind] = item->encodings[kind].constraint;
		packed->constraints[kind].counters &= GENERAL_COUNTERS;
	}
	packed->pinned = true;
	return err ?: spec->sampled ? add_auxiliary(planner, item) : 0;
}

static bool has_threshold(const struct planner *planner, int item)
{
	return planner->items[item].encodings->has_threshold;
}

static int add_triggers(struct planner *planner, const char *text)
{
	struct spec_list *list = calloc(1, sizeof(*list));
	int err = list ? spec_parse_list_on(planner->cores->kinds, list, text) : out_of_memory();
	bool pair = !err && list->count == 2 && planner->request->samples &&
		    list->specs[0].of_accesses && list->specs[1].of_accesses &&
		    list->specs[0].rings == list->specs[1].rings;

	if (!err && (pair || list->count == 1))
		err = add_trigger(planner, list->specs, &planner->trigger);
	if (!err && pair)
		err = add_trigger(planner, &list->specs[1], &planner->second_trigger);
	if (!err && (pair ? has_threshold(planner, planner->trigger) ==
				     has_threshold(planner, planner->second_trigger) :
			    list->count != 1))
		err = bad_input(
			"the trigger '%s' is not one event, or mem-loads and mem-stores in the same modes",
			text);
	if (!err && list->specs->sampled && planner->request->mode == PLAN_ROTATE)
		err = bad_input("precise samples do not go with multiplexing; use %s",
				SETTING(PASSES));
	free(list);
	return err;
}

/* Letter case is ignored, as it is by --stop-when and by many readers of CSV. */
bool is_field_name(const char *name)
{
	/* Every field that an output format can have beside the events. */
	static const char *const keys[] = { "time_ns",	  "time (s)", "cpu",   "elapsed_ns",
					    "flags",	  "tick",     "run",   "set",
					    "set_cycles", "core",     "socket" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!strcasecmp(name, keys[i]))
			return true;
	return false;
}

static bool name_is_taken(const struct event_request *request, const struct columns *columns,
			  const char *name)
{
	if (is_field_name(name))
		return true;
	for (unsigned int i = 0; i < request->nr_metrics; i++)
		if (!strcasecmp(name, request->metric_names[i]))
			return true;
	for (unsigned int i = 0; i < columns->count; i++)
		if (!strcasecmp(name, columns->names[i]))
			return true;
	return false;
}

/* Names are keys in CSV and JSON, so a second "cycles" becomes "cycles#2". */
static void name_column(const struct event_request *request, struct columns *columns,
			const struct spec *spec)
{
	char *name = columns->names[columns->count], wanted[RAWPMC_NAME_SIZE] = "";
	const char *unit = unit_suffix(spec->kind);

	snprintf(wanted, sizeof(wanted), "%.*s%s", (int)(sizeof(wanted) - 1 - strlen(unit)),
		 spec->column, unit);
	memcpy(name, wanted, sizeof(wanted));
	for (uint8_t number = 2; name_is_taken(request, columns, name); number++)
		snprintf(name, RAWPMC_NAME_SIZE, "%.*s#%u", RAWPMC_NAME_SIZE - 5, wanted, number);
	columns->count++;
}

static unsigned int column_of(const struct planner *planner, int item)
{
	if (item < (int)planner->nr_columns)
		return item;
	return item == planner->anchor ? planner->nr_columns : RAWPMC_NO_COLUMN;
}

static void note_warnings(struct planner *planner, unsigned int index)
{
	const struct item *item = &planner->items[index];

	if (item->spec.sampled)
		return;
	for (unsigned int i = 0; i < index; i++)
		if (spec_equal(&planner->items[i].spec, &item->spec))
			return;
	for (unsigned int kind = 0; kind < planner->cores->count; kind++) {
		const struct encoding *encoding = &item->encodings[kind];
		const struct core *core = &planner->cores->kinds[kind];
		struct long_text warning = encoding_warning(core, encoding);

		if (!encoding->constraint.counters && !item->spec.cores)
			add_note(planner->notes, "%s is not counted on %s: %s", item->spec.column,
				 core->title, encoding->reason.text);
		/* Once is enough for a warning that many events share. */
		if (!strstr(*planner->notes ?: "", warning.text))
			add_note(planner->notes, "%s on %s: %s", item->spec.column, core->title,
				 warning.text);
		if (encoding->entry.from_libpfm &&
		    !strstr(*planner->notes ?: "", catalog_advice(core).text))
			add_note(planner->notes, "%s", catalog_advice(core).text);
	}
}

static void fill_event(const struct planner *planner, const struct columns *columns,
		       unsigned int index, unsigned int kind, struct assignment assignment,
		       struct rawpmc_event *event)
{
	const struct item *item = &planner->items[index];

	event->column = column_of(planner, index);
	snprintf(event->name, sizeof(event->name), "%s",
		 event->column == RAWPMC_NO_COLUMN ? item->spec.column :
						     columns->names[event->column]);
	if (spec_is_hardware(&item->spec)) {
		encoding_assign(&item->encodings[kind], assignment, event);
		return;
	}
	event->kind = item->spec.kind;
	event->flags = item->spec.flags;
	if (spec_excludes(&item->spec, &planner->cores->kinds[kind]))
		event->flags |= RAWPMC_EVENT_EXCLUDED;
	event->select = RAWPMC_EVENT_IS_UNCORE(event->kind) ? item->spec.select : item->spec.rings;
	event->box = item->spec.box;
	snprintf(event->symbol, sizeof(event->symbol), "%.*s", RAWPMC_SYMBOL_SIZE - 1,
		 item->spec.name);
}

static void fill_trigger(const struct encoding *encoding, struct assignment assignment, bool first,
			 struct run_cpu *cpu)
{
	*(first ? &cpu->trigger_select : &cpu->second_select) = encoding->select;
	*(first ? &cpu->trigger_counter : &cpu->second_counter) =
		encoding->constraint.counters ? assignment.counter :
						__builtin_ctz(cpu->pmu.general);
	if (!encoding->has_threshold && !encoding->constraint.extras)
		return;
	cpu->trigger_extra = encoding->has_threshold ? RAWPMC_EXTRA_LOAD_LATENCY : assignment.extra;
	cpu->trigger_extra_value = encoding->constraint.extra_value;
}

/* The events of a pass, or of all the sets that rotate, on one kind of core. Returns how many. */
static unsigned int fill_cpu(const struct planner *planner, const struct columns *columns,
			     unsigned int kind, unsigned int pass, struct run_cpu *cpu)
{
	const struct packing *packing = &planner->packing;
	bool rotating = planner->set_cycles != NO_ITEM;
	struct assignment assignments[PACK_MAX_ITEMS] = { 0 };
	unsigned int count = 0;

	for (unsigned int set = pass; set < (rotating ? packing->nr_sets : pass + 1); set++)
		pack_assignments(packing, kind, set, assignments);
	for (int i = 0; i < (int)packing->nr_items; i++) {
		uint32_t sets =
			rotating ? packing->items[i].sets : packing->items[i].sets >> pass & 1;

		if (i == planner->trigger || i == planner->second_trigger) {
			fill_trigger(&planner->items[i].encodings[kind], assignments[i],
				     i == planner->trigger, cpu);
			continue;
		}
		while (sets) {
			struct rawpmc_event *event = &cpu->events[count++];

			fill_event(planner, columns, i, kind, assignments[i], event);
			event->sets = sets;
			if (i == planner->set_cycles) {
				event->sets = sets & -sets;
				event->flags |= RAWPMC_EVENT_SET_CYCLES;
			}
			sets &= ~event->sets;
		}
	}
	return count;
}

static int fill_run(struct planner *planner, const struct columns *columns,
		    const struct rawpmc_pmu_info *pmus, unsigned int nr_cpus, struct run *run)
{
	run->params.nr_sets = planner->set_cycles == NO_ITEM ? 1 : planner->packing.nr_sets;
	if (planner->trigger != NO_ITEM && planner->items[planner->trigger].spec.sampled)
		run->params.flags =
			RAWPMC_CONFIG_PRECISE |
			(planner->items[planner->trigger].spec.of_accesses ? RAWPMC_CONFIG_DATA :
									     0);
	run->cpus = calloc(nr_cpus, sizeof(*run->cpus));
	while (run->cpus && run->nr_cpus < nr_cpus) {
		struct rawpmc_event events[RAWPMC_MAX_EVENTS] = { 0 };
		struct run_cpu *cpu = &run->cpus[run->nr_cpus];

		*cpu = (struct run_cpu){ .pmu = pmus[run->nr_cpus++], .events = events };
		run->params.nr_events =
			fill_cpu(planner, columns, cores_add(planner->cores, &cpu->pmu), run->pass,
				 cpu);
		cpu->events = calloc(run->params.nr_events ?: 1, sizeof(*events));
		if (!cpu->events)
			return out_of_memory();
		memcpy(cpu->events, events, run->params.nr_events * sizeof(*events));
	}
	return run->cpus ? 0 : out_of_memory();
}

static int fill_plan(struct plan *plan, struct planner *planner, const struct rawpmc_pmu_info *pmus,
		     unsigned int nr_cpus)
{
	unsigned int nr_passes = planner->set_cycles == NO_ITEM ? planner->packing.nr_sets : 1;
	int err;

	for (unsigned int i = 0; i < planner->packing.nr_items; i++) {
		if (column_of(planner, i) != RAWPMC_NO_COLUMN)
			name_column(planner->request, &plan->columns, &planner->items[i].spec);
		if (spec_is_hardware(&planner->items[i].spec))
			note_warnings(planner, i);
	}
	if (planner->anchor != NO_ITEM)
		plan->columns.anchor = column_of(planner, planner->anchor);

	plan->runs = calloc(nr_passes, sizeof(*plan->runs));
	for (err = plan->runs ? 0 : out_of_memory(); !err && plan->nr_passes < nr_passes;
	     plan->nr_passes++) {
		plan->runs[plan->nr_passes].pass = plan->nr_passes;
		err = fill_run(planner, &plan->columns, pmus, nr_cpus,
			       &plan->runs[plan->nr_passes]);
	}
	return err;
}

static int plan_once(struct plan *plan, const struct event_request *request,
		     const struct rawpmc_pmu_info *pmus, unsigned int nr_cpus)
{
	struct planner *planner = calloc(1, sizeof(*planner));
	int err;

	*plan = (struct plan){ .columns.anchor = -1 };
	if (!planner)
		return out_of_memory();
	planner->request = request;
	planner->cores = request->cores;
	planner->notes = &plan->notes;
	planner->packing.nr_cores = request->cores->count;
	planner->trigger = NO_ITEM;
	planner->second_trigger = NO_ITEM;
	planner->anchor = NO_ITEM;
	planner->set_cycles = NO_ITEM;

	err = add_columns(planner);
	if (!err && request->companions)
		err = add_companions(planner, request->companions);
	if (!err && request->trigger)
		err = add_triggers(planner, request->trigger);
	err = err ?: arrange(planner) ?: fill_plan(plan, planner, pmus, nr_cpus);
	plan->may_skid = planner->may_skid;
	free(planner);
	return err;
}

int plan_make(struct plan *plan, const struct event_request *request,
	      const struct rawpmc_pmu_info *pmus, unsigned int nr_cpus)
{
	struct event_request ordinary = *request;
	int err = plan_once(plan, request, pmus, nr_cpus);

	if (!err || !plan->may_skid)
		return err;
	plan_free(plan);
	ordinary.with_skid = true;
	return plan_once(plan, &ordinary, pmus, nr_cpus);
}

void run_free(struct run *run)
{
	for (unsigned int i = 0; run->cpus && i < run->nr_cpus; i++)
		free(run->cpus[i].events);
	free(run->cpus);
	free(run->cgroups);
	run->cpus = NULL;
	run->cgroups = NULL;
	run->nr_cgroups = 0;
}

void plan_free(struct plan *plan)
{
	for (unsigned int pass = 0; pass < plan->nr_passes; pass++)
		run_free(&plan->runs[pass]);
	free(plan->runs);
	free(plan->notes);
	plan->runs = NULL;
	plan->notes = NULL;
	plan->nr_passes = 0;
}
