// SPDX-License-Identifier: MIT
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "events/resolve.h"
#include "events/table.h"
#include "events/uncore.h"

#define PREFIX "uncore_"
#define UNSUPPORTED "it belongs to a unit of the uncore that rawpmc does not support"
#define SEE_LIST "; 'rawpmc list uncore' shows what it counts there"
#define IN_A_GUEST "a virtual machine has no uncore; count on its host"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @unit. */
#define for_each_unit(unit, core)                                                         \
	for (const struct uncore_unit *unit = next_unit(uncore_units, core); (unit)->pmu; \
	     unit = next_unit((unit) + 1, core))
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct uncore_unit *next_unit(const struct uncore_unit *unit, const struct core *core)
{
	while (unit->pmu && !uncore_unit_is_on(unit, core))
		unit++;
	return unit;
}

static bool matches(const char *pattern, const char *text)
{
	return !fnmatch(pattern, text, FNM_EXTMATCH | FNM_CASEFOLD);
}

bool is_uncore_pmu(const char *pmu)
{
	return matches(
		"@(" PREFIX
		"*|amd_@(l3|df|umc|nb|l2)*|@(imc|cha|cbox|arb|upi|qpi|iio|irp|m2m|pcu|ubox)?(_*))",
		pmu);
}

bool uncore_unit_is_on(const struct uncore_unit *unit, const struct core *core)
{
	const struct rawpmc_pmu_info *pmu = &core->pmu;

	if (core->uarch & ANY_AMD)
		return unit->uarchs & core->uarch;
	return pmu->family == 6 && pmu->model && pmu->model <= UINT8_MAX &&
	       memchr(unit->models, pmu->model, sizeof(unit->models));
}

const char *uncore_why_none(const struct core *core)
{
	return core->pmu.features & RAWPMC_PMU_HYPERVISOR ?
		       IN_A_GUEST :
		       "rawpmc does not support the memory controllers of this CPU";
}

static int refuse(const struct core *core, const struct spec *spec, const char *reason)
{
	return bad_input("cannot count '%s' on %s: %s", spec->column, core->title, reason);
}

/* Take the number off a name such as "imc_2". Returns one more than that, or 0 for none. */
static unsigned int split_box(char *pmu)
{
	char *end = strrchr(pmu, '_');

	if (!end || !matches("_[0-9]?([0-9])?([0-9])", end))
		return 0;
	*end = '\0';
	return strtoul(end + 1, NULL, 10) + 1;
}

static int become(const struct core *core, const struct uncore_unit *unit, uint64_t config,
		  unsigned int box, struct spec *spec)
{
	if (core->pmu.features & RAWPMC_PMU_HYPERVISOR)
		return refuse(core, spec, IN_A_GUEST);
	if ((spec->rings && spec->rings != SELECT_RINGS) || spec->given || spec->cores)
		return refuse(
			core, spec,
			"the uncore counts for all cores and modes alike; leave out the modifiers");
	for (size_t i = 0; i < ARRAY_SIZE(unit->defaults); i++)
		config |= config & unit->defaults[i][0] ? 0 : unit->defaults[i][1];

	if (unit->kind == RAWPMC_EVENT_IMC_FREE_RUNNING) {
		const struct uncore_name *name = unit->names;

		while (name->name && name->config != config)
			name++;
		if (!name->name)
			return refuse(core, spec,
				      "that free-running counter is not supported" SEE_LIST);
		config = name - unit->names;
	}
	spec->kind = unit->kind;
	spec->select = config;
	spec->box = box;
	spec->rings = 0;
	*spec->name = '\0';
	return 0;
}

static const struct uncore_name *find_name(const struct uncore_unit *unit, const char *text,
					   bool in_pmu)
{
	for (const struct uncore_name *name = unit->names; name->name; name++)
		if ((same_name(text, name->name) && (in_pmu || strchr(text, '_'))) ||
		    same_name(text, name->generic ?: "") || same_name(text, name->vendors ?: ""))
			return name;
	return NULL;
}

static bool read_config(const struct uncore_unit *unit, const json_t *event, uint64_t *config)
{
	const char *counters = table_text(event, "Counter");

	*config = 0;
	for (const struct uncore_field *field = unit->fields; field->term; field++) {
		uint64_t value;

		if (!parse_number(table_text(event, field->key) ?: "0", &value) ||
		    value > select_max(field->bits))
			return false;
		*config |= select_put(value, field->bits);
	}
	/* The module chooses the counter. */
	return unit->kind != RAWPMC_EVENT_IMC || !counters || !strcmp(counters, "0,1,2,3");
}

/* Returns 1 if the table has no such event. */
static int find_in_table(struct core *core, const char *name, unsigned int box, struct spec *spec)
{
	int err = table_load_uncore(core);
	const struct table_item *item = err ? NULL : table_lookup(core->table, name, ITEM_UNCORE);
	uint64_t config;
	char *unit_name;

	if (!item)
		return err ?: 1;
	unit_name = strndupa(table_text(item->object, "Unit"), MAX_SPEC_LENGTH);
	box = split_box(unit_name) ?: box;
	for_each_unit(unit, core) {
		if (strcasecmp(unit_name, unit->table_unit) != 0)
			continue;
		if (!read_config(unit, item->object, &config))
			return refuse(core, spec,
				      "it needs a counter or a field that rawpmc does not program");
		return become(core, unit, config, box, spec);
	}
	return refuse(core, spec, UNSUPPORTED SEE_LIST);
}

static int parse_terms(const struct uncore_unit *unit, const struct spec *spec, char *terms,
		       uint64_t *config)
{
	uint64_t all = 0, given = 0;

	for (const struct uncore_field *field = unit->fields; field->term; field++)
		all |= field->bits;
	for (*config = 0; terms;) {
		char *text = strsep(&terms, ",");
		const char *key = strsep(&text, "=");
		const struct uncore_field *field = unit->fields;
		uint64_t value = 1, bits;

		while (field->term && strcasecmp(key, field->term) != 0)
			field++;
		if (!field->term && strcasecmp(key, "config") != 0)
			return bad_input("unknown event or term '%s' in '%s'" SEE_LIST, key,
					 spec->column);
		bits = field->term ? field->bits : ~0ULL;
		if ((text && !parse_number(text, &value)) || value > select_max(bits) ||
		    select_put(value, bits) & ~all)
			return bad_input(
				"'%s': %s takes a number of up to %#llx", spec->column, key,
				(unsigned long long)(field->term ? select_max(bits) : all));
		if (given & bits)
			return bad_input("'%s' gives %s two values", spec->column, key);
		given |= bits;
		*config |= select_put(value, bits);
	}
	return 0;
}

/* The name is "PMU/TERMS". */
static int resolve_form(struct core *core, struct spec *spec)
{
	char *terms = strdupa(spec->name), *pmu = strsep(&terms, "/");
	const struct uncore_unit *with_fields = NULL;
	unsigned int box = split_box(pmu);
	uint64_t config;
	int err;

	pmu += strncasecmp(pmu, PREFIX, strlen(PREFIX)) ? 0 : strlen(PREFIX);
	for_each_unit(unit, core) {
		const struct uncore_name *name = find_name(unit, terms, true);

		if (strcasecmp(pmu, unit->pmu) != 0)
			continue;
		if (name)
			return become(core, unit, name->config, box, spec);
		with_fields = unit->fields ? unit : with_fields;
	}
	if (!with_fields)
		return refuse(core, spec, UNSUPPORTED " on this CPU" SEE_LIST);
	err = strchr(terms, '=') ? 1 : find_in_table(core, terms, box, spec);
	if (err <= 0)
		return err;
	return parse_terms(with_fields, spec, terms, &config) ?:
		       become(core, with_fields, config, box, spec);
}

int uncore_resolve(struct core *core, struct spec *spec)
{
	struct encoding encoding;
	int err;

	if (spec->kind == SPEC_UNCORE)
		return resolve_form(core, spec);
	if (!spec_is_hardware(spec) || !*spec->name)
		return 0;

	for_each_unit(unit, core) {
		const struct uncore_name *name = find_name(unit, spec->name, false);

		if (name)
			return become(core, unit, name->config, 0, spec);
	}
	if (matches("memory[-_]@(reads|writes)", spec->name))
		return refuse(
			core, spec,
			"its memory controllers have no such count that rawpmc supports" SEE_LIST);
	if (matches("unc_m?(c[0-9])_*", spec->name)) {
		err = find_in_table(core, spec->name, 0, spec);
		return err <= 0 ? err : 0;
	}
	if (matches("unc_*", spec->name))
		return refuse(core, spec, UNSUPPORTED SEE_LIST);

	/* AMD's names have no prefix that tells. */
	if (!(core->uarch & ANY_ZEN) || resolve(core, spec, &encoding) || !encoding.unknown)
		return 0;
	err = find_in_table(core, spec->name, 0, spec);
	return err <= 0 ? err : 0;
}

int spec_parse_on(struct core *core, struct spec *spec, const char *text)
{
	return spec_parse(spec, text) ?: uncore_resolve(core, spec);
}

int spec_parse_list_on(struct core *core, struct spec_list *list, const char *text)
{
	unsigned int first = list->count;
	int err = spec_parse_list(list, text);

	for (unsigned int i = first; !err && i < list->count; i++)
		err = uncore_resolve(core, &list->specs[i]);
	return err;
}

void uncore_describe(const struct core *core, const struct spec *spec, struct rawpmc_entry *entry)
{
	bool runs_freely = spec->kind == RAWPMC_EVENT_IMC_FREE_RUNNING;

	entry->counters = runs_freely ? "free-running" :
			  spec->box   ? "one in that box" :
					"one in each box";
	for_each_unit(unit, core) {
		if (unit->kind != spec->kind)
			continue;
		entry->source = unit->pmu;
		if (runs_freely)
			entry->select = unit->names[spec->select].config;
		for (const struct uncore_name *name = unit->names; name->name; name++)
			if (name->config == entry->select)
				entry->description = name->description;
	}
}

static int visit_names(const struct uncore_unit *unit,
		       int (*visit)(const char *name, const char *description, void *context),
		       void *context)
{
	int result = 0;

	for (const struct uncore_name *name = unit->names; !result && name->name; name++) {
		struct long_text form;

		snprintf(form.text, sizeof(form.text), "%s%s/%s/", unit->uarchs ? "" : PREFIX,
			 unit->pmu, name->name);
		result = name->generic ? visit(name->generic, name->description, context) : 0;
		result = result ?: visit(form.text, name->description, context);
	}
	return result;
}

int uncore_each(struct core *core,
		int (*visit)(const char *name, const char *description, void *context),
		void *context)
{
	int result = table_load_uncore(core);

	if (core->pmu.features & RAWPMC_PMU_HYPERVISOR)
		return result;
	for_each_unit(unit, core)
		result = result ?: visit_names(unit, visit, context);
	for (size_t i = 0; !result && i < core->table->nr_items; i++) {
		const struct table_item *item = &core->table->items[i];
		struct spec spec = {};

		if (item->kind == ITEM_UNCORE && !find_in_table(core, item->name, 0, &spec))
			result = visit(item->name,
				       table_text(item->object, "BriefDescription") ?: "", context);
	}
	return result;
}
