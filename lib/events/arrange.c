// SPDX-License-Identifier: MIT
/* What happens to a list of events that may not fit: a refusal, passes, or rotation. */
#include "events/planner.h"

/* The hardware columns in any of @sets or, if that is 0, in @group. */
static void describe_columns(const struct planner *planner, uint64_t sets, unsigned int group)
{
	const char *separator = "";

	for (unsigned int i = 0; i < planner->nr_columns; i++) {
		const struct pack_item *item = &planner->packing.items[i];

		if (sets ? !(item->sets & sets) : item->group != group)
			continue;
		extend_error("%s%s", separator, planner->items[i].spec.column);
		separator = ",";
	}
}

static bool is_pinned_by_user(const struct planner *planner, unsigned int item)
{
	for (unsigned int kind = 0; kind < planner->cores->count; kind++)
		if (planner->items[item].encodings[kind].pinned)
			return planner->request->mode == PLAN_ROTATE;
	return false;
}

/* What makes events clash although there are counters enough. */
static void describe_limits(const struct planner *planner, unsigned int kind)
{
	uint32_t general = planner->cores->kinds[kind].pmu.general;

	for (unsigned int i = 0; i < planner->packing.nr_items; i++) {
		const struct constraint *constraint = &planner->packing.items[i].constraints[kind];
		const char *name = planner->items[i].spec.column;

		if (!constraint->counters)
			continue;
		if (is_pinned_by_user(planner, i))
			extend_error("\n%s takes a counter in every set, for its :D.", name);
		else if (constraint->alone)
			extend_error("\n%s allows no other event on a general counter.", name);
		else if (constraint->pair)
			extend_error("\n%s takes two counters.", name);
		else if (constraint->extras & (constraint->extras - 1))
			extend_error("\n%s needs one of the two offcore registers.", name);
		else if (constraint->extras == 1 << RAWPMC_EXTRA_OFFCORE0)
			extend_error(
				"\n%s needs the first offcore register; code 0x%04x has any second.",
				name, planner->items[i].encodings[kind].offcore_codes[1]);
		else if (constraint->extras)
			extend_error("\n%s needs an extra register to itself.", name);
		else if ((constraint->counters & general) != general)
			extend_error("\n%s counts only on %s.", name,
				     counters_text(constraint->counters).text);
	}
}

static void describe_core(const struct planner *planner, unsigned int kind)
{
	const struct core *core = &planner->cores->kinds[kind];

	extend_error("CPU %u (%s) has counters %s", core->pmu.cpu, core->title,
		     counters_text(core_counters(core)).text);
	if (core->pmu.features & RAWPMC_PMU_TSX_ERRATUM)
		extend_error(" (the TSX erratum takes counter 3)");
	if (planner->trigger != NO_ITEM)
		extend_error("; the trigger takes %s",
			     planner->second_trigger == NO_ITEM ? "one" : "two");
	if (planner->request->companions)
		extend_error("; every pass also counts %s", planner->request->companions);
	if (planner->set_cycles != NO_ITEM)
		extend_error("; rotation keeps one for cycles");
	extend_error(".");
	describe_limits(planner, kind);
}

/* No number of sets will do. */
static int refuse_impossible(const struct planner *planner, unsigned int max_sets)
{
	const struct packing *packing = &planner->packing;

	for (unsigned int i = 0; i < planner->nr_columns; i++) {
		for (unsigned int kind = 0; kind < packing->nr_cores; kind++) {
			if (packing->items[i].pinned ||
			    !spec_is_hardware(&planner->items[i].spec) ||
			    pack_group_fits(packing, packing->items[i].group, kind))
				continue;
			rawpmc_set_error("no room for ");
			describe_columns(planner, 0, packing->items[i].group);
			extend_error(", even in a set of its own: ");
			describe_core(planner, kind);
			if (planner->set_cycles != NO_ITEM)
				extend_error("\n" SETTING(PASSES) " needs no counter for cycles.");
			if (planner->trigger != NO_ITEM && !planner->request->companions)
				extend_error("\nA time in place of N:EVENT needs no counter.");
			return -EINVAL;
		}
	}
	return bad_input(
		"the events cannot rotate in up to %u sets that keep cycles on one counter; use %s",
		max_sets, SETTING(PASSES));
}

/* The kind of core on which the events do not fit at once. */
static unsigned int crowded_kind(const struct packing *packing)
{
	struct packing whole = *packing;
	unsigned int kind = 0;

	for (unsigned int i = 0; i < whole.nr_items; i++)
		whole.items[i].group = 0;
	while (kind + 1 < whole.nr_cores && pack_group_fits(&whole, 0, kind))
		kind++;
	return kind;
}

static int refuse_with_split(const struct planner *planner)
{
	rawpmc_set_error("too many events to count at once: ");
	describe_core(planner, crowded_kind(&planner->packing));
	if (planner->request->mode == PLAN_AT_ONCE)
		return bad_input("%s Leave some out, and count those in another run.",
				 rawpmc_last_error());
	extend_error("\nThey fit in %u runs:\n", planner->packing.nr_sets);
	for (unsigned int set = 0; set < planner->packing.nr_sets; set++) {
		extend_error("  " SETTING(events) " ");
		describe_columns(planner, 1ULL << set, 0);
		extend_error("\n");
	}
	extend_error("%s runs CMD once for each set and merges the exact counts;\n"
		     "%s multiplexes the sets within one run and gives estimates.",
		     SETTING(PASSES), SETTING(multiplex_ns));
	return -EINVAL;
}

/* The column that counts generic event @name in @rings (0 for any) on every core, or NO_ITEM. */
static int find_column(const struct planner *planner, const char *name, uint64_t rings)
{
	for (unsigned int i = 0; i < planner->nr_columns; i++) {
		const struct item *item = &planner->items[i];
		bool same = spec_is_hardware(&item->spec) && (!rings || item->spec.rings == rings);

		for (unsigned int kind = 0; same && kind < planner->cores->count; kind++) {
			struct entry entry;

			generic_find(&planner->cores->kinds[kind], name, &entry);
			same = item->encodings[kind].constraint.counters &&
			       (item->encodings[kind].select & ~SELECT_RINGS) == entry.select;
		}
		if (same)
			return i;
	}
	return NO_ITEM;
}

static int add_event(struct planner *planner, const char *text)
{
	struct spec spec;

	return spec_parse(&spec, text) ?: planner_add(planner, &spec);
}

static bool can_count(struct planner *planner, const char *name)
{
	struct entry entry;

	generic_find(&planner->cores->kinds[0], name, &entry);
	return !entry.refusal;
}

static bool stands_alone(const struct packing *packing, unsigned int item)
{
	for (unsigned int i = 0; i < packing->nr_items; i++)
		if (i != item && packing->items[i].group == packing->items[item].group)
			return false;
	return true;
}

/* Put @columns in one group, if the sets that there are can then still hold everything. */
static void try_together(struct packing *packing, uint64_t columns)
{
	struct packing trial = *packing;
	uint64_t shared = ~0ULL;
	int group = NO_ITEM;

	for_each_bit(column, columns) {
		unsigned int own = trial.items[column].group;

		if (trial.items[column].pinned)
			continue;
		group = group == NO_ITEM ? (int)own : group;
		shared &= trial.items[column].sets;
		for (unsigned int i = 0; i < trial.nr_items; i++)
			if (trial.items[i].group == own)
				trial.items[i].group = group;
	}
	for (unsigned int kind = 0; !shared && kind < trial.nr_cores; kind++)
		if (!pack_group_fits(&trial, group, kind))
			return;
	if (shared || pack_into(&trial, trial.nr_sets))
		*packing = trial;
}

/* A metric is exact, and has a value in each row, only if its events are counted at one time. */
static void keep_metrics_together(struct planner *planner)
{
	for (unsigned int i = 0; i < planner->request->nr_metrics; i++)
		try_together(&planner->packing, planner->request->metric_needs[i]);
}

static int repeat_anchor(struct planner *planner)
{
	struct packing *packing = &planner->packing;
	int anchor = find_column(planner, "instructions", RAWPMC_SELECT_USR);
	bool added = false;

	if (anchor == NO_ITEM)
		anchor = find_column(planner, "instructions", 0);
	if (anchor == NO_ITEM) {
		int err;

		if (planner->nr_columns == MAX_COLUMNS || planner->request->companions ||
		    !can_count(planner, "instructions")) {
			keep_metrics_together(planner);
			return 0;
		}
		anchor = packing->nr_items;
		err = add_event(planner, "instructions:u");
		if (err)
			return err;
		added = true;
	}
	/* Only the anchor goes into every pass, not the others in its braces. */
	if (stands_alone(packing, anchor) && pack_pin(packing, packing->items[anchor].group)) {
		keep_metrics_together(planner);
	} else {
		/* One that was not asked for gets only the room that is left. */
		packing->nr_items -= added;
		keep_metrics_together(planner);
		packing->nr_items += added;
		pack_where_room(packing, anchor);
	}

	if (__builtin_popcountll(packing->items[anchor].sets) > 1)
		planner->anchor = anchor;
	else if (added)
		packing->nr_items--;
	return 0;
}

/* Pack round cycles counted in @rings. */
static int pack_round_cycles(struct planner *planner, uint64_t rings, bool *packed)
{
	struct packing *packing = &planner->packing;
	int cycles = find_column(planner, "cycles", rings);

	if (cycles == NO_ITEM) {
		int err = add_event(planner, rings == SELECT_RINGS ? "cycles" : "cycles:u");

		if (err)
			return err;
		cycles = packing->nr_items - 1;
	}
	planner->set_cycles = cycles;
	packing->items[cycles].pinned = true;
	packing->items[cycles].group = PACK_MAX_ITEMS;
	packing->keep_counters = true;
	*packed = pack_fewest(packing, RAWPMC_MAX_SETS);
	for (unsigned int i = 0; *packed && i < planner->nr_columns; i++)
		if (!packing->items[i].pinned)
			pack_pin(packing, packing->items[i].group);
	return 0;
}

static bool rotates_kernel_events(const struct planner *planner)
{
	for (unsigned int i = 0; i < planner->nr_columns; i++)
		if (!planner->packing.items[i].pinned &&
		    planner->items[i].spec.rings & RAWPMC_SELECT_OS)
			return true;
	return false;
}

static int arrange_rotation(struct planner *planner)
{
	struct packing *packing = &planner->packing, before;
	unsigned int nr_events;
	bool packed;
	int err;

	/* Software events take no counter, so they count all the time, as :D asks. */
	for (unsigned int i = 0; i < planner->nr_columns; i++) {
		if (spec_is_hardware(&planner->items[i].spec) && !is_pinned_by_user(planner, i))
			continue;
		packing->items[i].pinned = true;
		packing->items[i].group = PACK_MAX_ITEMS;
	}

	/* User-mode cycles are the better scale, but only for user-mode events. */
	before = *packing;
	err = pack_round_cycles(planner, RAWPMC_SELECT_USR, &packed);
	if (!err && (!packed || rotates_kernel_events(planner))) {
		*packing = before;
		err = pack_round_cycles(planner, SELECT_RINGS, &packed);
	}
	if (err)
		return err;
	if (!packed)
		return refuse_impossible(planner, RAWPMC_MAX_SETS);
	keep_metrics_together(planner);

	nr_events = planner->nr_columns + packing->nr_sets -
		    (planner->set_cycles < (int)planner->nr_columns);
	if (nr_events > RAWPMC_MAX_EVENTS)
		return bad_input(
			"too many events to rotate: with the cycles of %u sets they are %u, and the limit is %d; use %s",
			packing->nr_sets, nr_events, RAWPMC_MAX_EVENTS, SETTING(PASSES));
	return 0;
}

static int arrange_groups(struct planner *planner)
{
	if (pack_fewest(&planner->packing, 1))
		return 0;
	if (planner->request->mode == PLAN_ROTATE)
		return arrange_rotation(planner);
	if (!pack_fewest(&planner->packing, PACK_MAX_SETS))
		return refuse_impossible(planner, PACK_MAX_SETS);
	return planner->request->mode == PLAN_PASSES ? repeat_anchor(planner) :
						       refuse_with_split(planner);
}

/* Groups with :W are split only if there is no other way. */
int arrange(struct planner *planner)
{
	struct packing split = planner->packing;
	int err = arrange_groups(planner);
	bool any_weak = false;

	for (unsigned int i = 0; err == -EINVAL && i < planner->nr_columns; i++) {
		if (planner->items[i].spec.weak) {
			split.items[i].group = i;
			any_weak = true;
		}
	}
	if (!any_weak)
		return err;
	planner->packing = split;
	planner->set_cycles = NO_ITEM;
	return arrange_groups(planner);
}
