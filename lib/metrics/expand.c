// SPDX-License-Identifier: MIT
#include <string.h>

#include "events/uncore.h"
#include "events/unit.h"
#include "metrics/expand.h"

static struct expansion *expansion_of(struct scope *scope)
{
	return (struct expansion *)scope;
}

static bool recipe_suits(const struct recipe *recipe, struct core *core)
{
	if (!(recipe->uarchs & core->uarch) || (recipe->suits && !recipe->suits(core)))
		return false;
	for (const char *const *event = recipe->events; *event; event++) {
		struct encoding encoding;
		struct spec spec;

		if (spec_parse_on(core, &spec, *event))
			return false;
		/* Only the module can tell whether the machine has a source. */
		if (spec_is_hardware(&spec) &&
		    (resolve(core, &spec, &encoding) || !encoding.constraint.counters))
			return false;
	}
	return true;
}

static bool suits_all(const struct recipe *recipe, struct cores *cores)
{
	for (unsigned int i = 0; i < cores->count; i++)
		if (!recipe_suits(recipe, &cores->kinds[i]))
			return false;
	return true;
}

static const struct formula *find_formula(const struct recipe *recipe, const char *name)
{
	for (const struct formula *formula = recipe->formulas; formula->name; formula++)
		if (same_name(formula->name, name))
			return formula;
	return NULL;
}

bool is_preset_metric(const char *name)
{
	for (const struct recipe *recipe = recipes; recipe->uarchs; recipe++)
		if (find_formula(recipe, name))
			return true;
	return false;
}

/* One recipe for all the cores of a hybrid gives one column, which is better than two. */
static const struct recipe *choose_recipe(struct cores *cores, struct core *core, const char *name)
{
	const struct recipe *best = NULL;

	for (const struct recipe *recipe = recipes; recipe->uarchs; recipe++) {
		if (!find_formula(recipe, name) || !recipe_suits(recipe, core))
			continue;
		if (cores->count == 1 || suits_all(recipe, cores))
			return recipe;
		best = best ?: recipe;
	}
	return best;
}

static bool define_from_recipe(const struct recipe *recipe, const char *name,
			       struct definition *definition)
{
	const struct formula *formula = find_formula(recipe, name);

	if (formula)
		*definition = (struct definition){
			.metric = { .name = formula->name,
				    .expression = formula->expression,
				    .threshold = formula->threshold ?: "",
				    .groups = "",
				    .unit = formula->unit,
				    .description = "" },
			.origin = FROM_PRESET,
			.recipe = recipe,
		};
	return formula;
}

int find_definition(const struct names *names, struct core *core, enum metric_origin origin,
		    const char *name, struct definition *definition)
{
	const struct table_metric *list = names->own;
	unsigned int count = names->nr_own;
	int err = 0;

	if (origin == FROM_PRESET) {
		const struct recipe *recipe = choose_recipe(names->cores, core, name);

		return recipe && define_from_recipe(recipe, name, definition);
	}
	if (origin == FROM_TABLE)
		err = catalog_metrics(core, &list, &count);
	for (unsigned int i = 0; !err && i < count; i++) {
		if (same_name(list[i].name, name)) {
			*definition = (struct definition){ .metric = list[i], .origin = origin };
			return 1;
		}
	}
	return err;
}

static int add_term(struct expansion *expansion, const struct term *term)
{
	unsigned int index = 0;

	while (index < expansion->nr_terms &&
	       !(spec_equal(&expansion->terms[index].spec, &term->spec) &&
		 same_name(expansion->terms[index].spec.column, term->spec.column)))
		index++;
	if (index == MAX_TERMS)
		return failure(-E2BIG, "metric '%s' names over %d events",
			       expansion->current->metric.name, MAX_TERMS);
	if (index == expansion->nr_terms)
		expansion->terms[expansion->nr_terms++] = *term;
	return program_add(&expansion->program,
			   (struct node){ .op = OP_COUNT, .operands = { index } });
}

/* Older tables divide one type of core's counts by the ticks of all. Newer ones say which. */
static const char *spelling_of(const struct expansion *expansion, const char *name)
{
	if (strcmp(name, "TSC") != 0)
		return name;
	if (!expansion->core->mixed || expansion->current->origin != FROM_TABLE)
		return "msr/tsc/";
	return core_is_small(expansion->core) ? "msr/tsc,cpu=cpu_atom/" : "msr/tsc,cpu=cpu_core/";
}

/* A name that is no event is no error yet, as it may be in a branch that is not taken. */
static int make_term(struct expansion *expansion, const char *name, struct term *term)
{
	struct encoding encoding;
	int err;

	*term = (struct term){ .origin = expansion->current->origin };
	if (spec_parse_on(expansion->core, &term->spec, spelling_of(expansion, name))) {
		snprintf(term->problem.text, sizeof(term->problem.text), "%s", rawpmc_last_error());
		return 0;
	}
	if (!spec_is_hardware(&term->spec))
		return 0;
	err = resolve(expansion->core, &term->spec, &encoding);
	if (err || encoding.constraint.counters)
		return err;
	term->unknown = encoding.unknown;
	snprintf(term->problem.text, sizeof(term->problem.text),
		 "cannot count '%.80s' on %s: %.90s", name, expansion->core->title,
		 encoding.reason.text);
	return 0;
}

static int expand_text(struct expansion *expansion, const struct definition *definition,
		       const char *text)
{
	const struct definition *outer = expansion->current;
	bool strict = expansion->scope.strict;
	int node;

	expansion->current = definition;
	expansion->scope.strict = definition->origin == FROM_TABLE;
	node = parse_expression(&expansion->scope, definition->metric.name, text);
	expansion->current = outer;
	expansion->scope.strict = strict;
	return node;
}

/* Terms become columns in the order in which they are added. */
static int add_recipe(struct expansion *expansion, const struct recipe *recipe)
{
	int node = 0;

	expansion->recipes |= BIT64(recipe - recipes);
	for (const char *const *event = recipe->events; node >= 0 && *event; event++) {
		struct term term = { .origin = FROM_PRESET };

		node = spec_parse_on(expansion->core, &term.spec, *event) ?:
			       add_term(expansion, &term);
	}
	return node < 0 ? node : 0;
}

int expand_value(struct expansion *expansion, const struct definition *definition)
{
	const struct table_metric *metric = &definition->metric;
	unsigned int index;
	int err;

	/* Without this, metrics that each use the next one twice would take for ever. */
	for (index = 0; index < expansion->nr_references; index++) {
		if (expansion->references[index].expression != metric->expression ||
		    expansion->references[index].name != metric->name)
			continue;
		if (expansion->references[index].node == NO_NODE)
			return bad_input("metric '%s' is defined in terms of itself", metric->name);
		return expansion->references[index].node;
	}
	if (index == MAX_REFERENCES)
		return bad_input("metric '%s' refers to over %d others",
				 expansion->references[0].name, MAX_REFERENCES - 1);
	expansion->references[index].name = metric->name;
	expansion->references[index].expression = metric->expression;
	expansion->references[index].node = NO_NODE;
	expansion->nr_references++;

	expansion->current = expansion->current ?: definition;
	expansion->core_specific |= definition->origin == FROM_TABLE;
	err = definition->recipe ? add_recipe(expansion, definition->recipe) : 0;
	expansion->references[index].node =
		err ?: expand_text(expansion, definition, metric->expression);
	return expansion->references[index].node;
}

int expand_threshold(struct expansion *expansion, const struct definition *definition)
{
	return expand_text(expansion, definition, definition->metric.threshold);
}

/* What a name turned out to be. */
struct meaning {
	bool is_metric;
	struct definition definition;
	struct term term;
};

static bool find_column(const struct spec_list *columns, const char *name, struct term *term)
{
	for (unsigned int i = 0; i < columns->count; i++) {
		if (same_name(columns->specs[i].column, name)) {
			*term = (struct term){ .spec = columns->specs[i], .origin = FROM_USER };
			return true;
		}
	}
	return false;
}

static int mean_metric(struct expansion *expansion, enum metric_origin origin, const char *name,
		       struct meaning *meaning)
{
	int found = find_definition(expansion->names, expansion->core, origin, name,
				    &meaning->definition);

	meaning->is_metric = found > 0;
	return found;
}

static bool mean_register_field(struct expansion *expansion, const char *name,
				struct meaning *meaning)
{
	const char *formula = NULL;
	struct spec spec;

	/* A hybrid's table has them inside cpu_core/.../. */
	if (strcasestr(name, "topdown") && !spec_parse(&spec, name))
		formula = register_field_formula(expansion->core, spec.name);
	meaning->is_metric = formula;
	meaning->definition = (struct definition){
		.metric = { .name = "topdown", .expression = formula },
		.origin = FROM_TABLE,
	};
	return formula;
}

static int mean_in_preset(struct expansion *expansion, const char *name, struct meaning *meaning)
{
	const struct recipe *recipe = expansion->current->recipe;

	meaning->is_metric = define_from_recipe(recipe, name, &meaning->definition);
	meaning->term = (struct term){ .origin = FROM_PRESET };
	for (const char *const *event = recipe->events; !meaning->is_metric && *event; event++)
		if (!spec_parse_on(expansion->core, &meaning->term.spec, *event) &&
		    same_name(meaning->term.spec.column, name))
			return 0;
	snprintf(meaning->term.problem.text, sizeof(meaning->term.problem.text),
		 "not in the preset");
	return 0;
}

static int mean_in_table(struct expansion *expansion, const char *name, struct meaning *meaning)
{
	int found = mean_metric(expansion, FROM_TABLE, name, meaning);

	if (found || mean_register_field(expansion, name, meaning))
		return found;
	return make_term(expansion, name, &meaning->term);
}

/* Events come before a table's metrics, so that generic names do not load the table. */
static int mean_for_user(struct expansion *expansion, const char *name, struct meaning *meaning)
{
	int found = mean_metric(expansion, FROM_USER, name, meaning);

	found = found ?: find_column(expansion->names->columns, name, &meaning->term);
	found = found ?: mean_metric(expansion, FROM_PRESET, name, meaning);
	found = found ?: make_term(expansion, name, &meaning->term);
	if (found || !*meaning->term.problem.text)
		return found;
	return mean_metric(expansion, FROM_TABLE, name, meaning) ?:
		       mean_register_field(expansion, name, meaning);
}

static int find_meaning(struct expansion *expansion, const char *name, struct meaning *meaning)
{
	static int (*const finders[])(struct expansion *, const char *, struct meaning *) = {
		[FROM_USER] = mean_for_user,
		[FROM_PRESET] = mean_in_preset,
		[FROM_TABLE] = mean_in_table,
	};
	int found = finders[expansion->current->origin](expansion, name, meaning);

	return found < 0 ? found : 0;
}

static bool is_duration(const char *name)
{
	return same_name(name, RAWPMC_DURATION_NAME);
}

static bool knows(struct scope *scope, const char *name)
{
	struct meaning meaning;
	uint64_t code;

	if (is_duration(name))
		return true;
	if (find_meaning(expansion_of(scope), name, &meaning))
		return false;
	if (meaning.is_metric)
		return true;
	/* The "ref" of "ref-cycles" would pass for the raw code 0xef. */
	return !*meaning.term.problem.text && (!parse_raw(name, &code) || strpbrk(name, DIGITS));
}

static bool has_cpuid(const struct core *core, const char *wanted)
{
	const struct rawpmc_pmu_info *pmu = &core->pmu;
	size_t length = strlen(wanted);
	char own[64];

	snprintf(own, sizeof(own), "%s-%u-%X-%X",
		 core->uarch & ANY_AMD ? "AuthenticAMD" : "GenuineIntel", pmu->family, pmu->model,
		 pmu->stepping);
	return !strncasecmp(own, wanted, length) && (!own[length] || own[length] == '-');
}

static int look_up_constant(struct expansion *expansion, const char *name)
{
	double value;
	int err = constant_value(expansion->core, expansion->names->recorded, name, &value);

	if (err)
		return failure(err, "metric '%s': %s", expansion->current->metric.name,
			       rawpmc_last_error());
	return program_number(&expansion->program, value);
}

/* Only the uncore's events have several, and only the module knows how many. */
static int count_sources(struct expansion *expansion, const char *name)
{
	struct term term;
	int err = make_term(expansion, name, &term);

	if (!err && RAWPMC_EVENT_IS_UNCORE(term.spec.kind))
		return failure(
			-EUNAVAILABLE,
			"metric '%s': the number of boxes that count '%s' is not known; write the number instead",
			expansion->current->metric.name, name);
	return err ?: program_number(&expansion->program, 1);
}

/* The module counts microjoules, and perf's formulas are written for joules. */
static int add_scaled_term(struct expansion *expansion, const struct term *term)
{
	struct program *program = &expansion->program;
	int node = add_term(expansion, term);

	if (!is_energy(term->spec.kind))
		return node;
	return program_apply(program, OP_DIVIDE, node, program_number(program, 1e6));
}

static int look_up(struct scope *scope, const char *name, enum name_use use)
{
	struct expansion *expansion = expansion_of(scope);
	struct meaning meaning;
	int err;

	expansion->core_specific |= use != USE_VALUE;
	switch (use) {
	case USE_CONSTANT:
		return look_up_constant(expansion, name);
	case USE_HAS_EVENT:
		return program_number(scope->program, knows(scope, name));
	case USE_SOURCE_COUNT:
		return count_sources(expansion, name);
	case USE_CPUID:
		return program_number(scope->program, has_cpuid(expansion->core, name));
	case USE_VALUE:
		break;
	}
	if (is_duration(name))
		return program_add(scope->program, (struct node){ .op = OP_SECONDS });
	err = find_meaning(expansion, name, &meaning);
	if (err)
		return err;
	return meaning.is_metric ? expand_value(expansion, &meaning.definition) :
				   add_scaled_term(expansion, &meaning.term);
}

void expansion_init(struct expansion *expansion, const struct names *names, struct core *core)
{
	expansion->scope = (struct scope){ .program = &expansion->program,
					   .knows = knows,
					   .look_up = look_up };
	expansion->names = names;
	expansion->core = core;
	expansion->current = NULL;
	expansion->core_specific = false;
	expansion->recipes = 0;
	expansion->program.count = 0;
	expansion->nr_terms = 0;
	expansion->nr_references = 0;
}
