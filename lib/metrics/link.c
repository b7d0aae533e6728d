// SPDX-License-Identifier: MIT
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "events/unit.h"
#include "metrics/link.h"

void linker_init(struct linker *linker, struct metrics *metrics)
{
	struct cores *cores = linker->names.cores;

	linker->metrics = metrics;
	for (unsigned int small = 0; small < NR_CORE_TYPES; small++) {
		for (unsigned int i = 0; i < cores->count; i++) {
			if (core_is_small(&cores->kinds[i]) == small) {
				linker->types[linker->nr_types++] = &cores->kinds[i];
				break;
			}
		}
	}
}

enum core_choice linker_type(const struct linker *linker, const struct core *core)
{
	if (linker->nr_types == 1)
		return ANY_CORE;
	return core_is_small(core) ? SMALL_CORE : BIG_CORE;
}

struct link_mark link_mark(const struct linker *linker)
{
	return (struct link_mark){ .nr_columns = linker->names.columns->count,
				   .nr_metrics = linker->metrics->count,
				   .nr_nodes = linker->metrics->program.count };
}

void link_undo(struct linker *linker, struct link_mark mark)
{
	linker->names.columns->count = mark.nr_columns;
	linker->metrics->count = mark.nr_metrics;
	linker->metrics->program.count = mark.nr_nodes;
}

bool in_group(const char *groups, const char *group)
{
	size_t wanted = strlen(group);

	while (*groups) {
		size_t length = strcspn(groups, ";"), same = 0;

		while (length == wanted && same < length &&
		       name_normalize(groups[same]) == name_normalize(group[same]))
			same++;
		if (length && same == length)
			return true;
		groups += length + (groups[length] == ';');
	}
	return false;
}

/* Spell @name as one would to ask for just that @filter. */
static void decorate(char name[RAWPMC_NAME_SIZE], struct filter filter)
{
	const char *pmu = filter.cores == BIG_CORE ? "cpu_core" : "cpu_atom";
	char plain[RAWPMC_NAME_SIZE];
	size_t length;

	memcpy(plain, name, sizeof(plain));
	if (filter.cores && !strncmp(plain, "cpu/", strlen("cpu/")))
		snprintf(name, RAWPMC_NAME_SIZE, "%s%.112s", pmu, plain + strlen("cpu"));
	else if (filter.cores)
		snprintf(name, RAWPMC_NAME_SIZE, "%s/%.112s/", pmu, plain);
	length = strlen(name);
	if (filter.rings != SELECT_RINGS && length)
		snprintf(name + length, RAWPMC_NAME_SIZE - length, "%s%c",
			 name[length - 1] == '/' ? "" : ":",
			 filter.rings == RAWPMC_SELECT_USR ? 'u' : 'k');
}

/* What an event says for itself holds. */
static struct spec narrowed(struct spec spec, struct filter filter)
{
	if (spec.cores || !spec_is_hardware(&spec))
		filter.cores = ANY_CORE;
	if (spec.rings != SELECT_RINGS)
		filter.rings = SELECT_RINGS;
	decorate(spec.column, filter);
	spec.cores = spec.cores ?: filter.cores;
	spec.rings &= filter.rings;
	return spec;
}

/* Whether two spellings, such as "cycles" and "cpu_clk_unhalted.thread", are one count. */
static bool same_count(struct cores *cores, const struct spec *spec, const struct encoding *others)
{
	bool counted = false;

	for (unsigned int i = 0; i < cores->count; i++) {
		struct encoding one;

		if (resolve(&cores->kinds[i], spec, &one) ||
		    !one.constraint.counters != !others[i].constraint.counters)
			return false;
		if (!one.constraint.counters)
			continue;
		if (one.select != others[i].select ||
		    one.constraint.extra_value != others[i].constraint.extra_value)
			return false;
		counted = true;
	}
	return counted;
}

/* Resolving takes time, and a tree compares each of its events with every column. */
static bool may_be_same_count(const struct spec *a, const struct spec *b)
{
	return spec_is_hardware(a) && a->rings == b->rings &&
	       (!a->cores || !b->cores || a->cores == b->cores);
}

static int find_same_count(struct cores *cores, const struct spec_list *columns,
			   const struct spec *spec)
{
	struct encoding encodings[MAX_CORE_KINDS];

	for (unsigned int i = 0; i < cores->count; i++)
		if (!spec_is_hardware(spec) || resolve(&cores->kinds[i], spec, &encodings[i]))
			return -1;
	for (unsigned int i = 0; i < columns->count; i++)
		if (may_be_same_count(&columns->specs[i], spec) &&
		    same_count(cores, &columns->specs[i], encodings))
			return (int)i;
	return -1;
}

static int find_column(const struct names *names, const struct spec *spec,
		       enum metric_origin origin)
{
	const struct spec_list *columns = names->columns;

	for (unsigned int i = 0; i < columns->count; i++)
		if (same_name(columns->specs[i].column, spec->column) &&
		    (names->recorded || spec_equal(&columns->specs[i], spec)))
			return (int)i;
	for (unsigned int i = 0; i < columns->count; i++)
		if (spec_equal(&columns->specs[i], spec))
			return (int)i;
	/* Scripts can rely on a preset's columns, whatever else is counted. */
	if (origin == FROM_PRESET && !names->recorded)
		return -1;
	return find_same_count(names->cores, columns, spec);
}

static int refuse_unrecorded(const struct names *names, const struct spec *spec)
{
	struct spec user = narrowed(*spec, (struct filter){ .rings = RAWPMC_SELECT_USR });
	int column = find_column(names, &user, FROM_USER);

	if (column < 0)
		return failure(-EUNAVAILABLE, "'%s' was not counted", spec->column);
	return failure(-EUNAVAILABLE, "'%s' was counted and not '%s'; ask for it with :u",
		       names->columns->specs[column].column, spec->column);
}

static int add_column(struct linker *linker, const struct term *term, struct filter filter)
{
	const struct names *names = &linker->names;
	struct spec spec = narrowed(term->spec, filter);
	int column;

	if (term->unknown && term->origin == FROM_USER) {
		refuse_unknown(names->cores, &term->spec);
		return -EUNAVAILABLE;
	}
	if (*term->problem.text)
		return failure(-EUNAVAILABLE, "%s", term->problem.text);
	column = find_column(names, &spec, term->origin);
	if (column >= 0)
		return column;
	if (names->recorded)
		return refuse_unrecorded(names, &spec);
	if (linker->skips_uncore && RAWPMC_EVENT_IS_UNCORE(spec.kind))
		return failure(-EUNAVAILABLE, "it needs the uncore; ask for it by its own name");
	if (spec_append(names->columns, &spec))
		return failure(-E2BIG, "the metrics need over %d events, the limit of one run",
			       MAX_COLUMNS);
	return (int)names->columns->count - 1;
}

/* Copy @root and what it needs. A term whose entry in @columns is negative has no value. */
static int copy_nodes(struct program *to, const struct program *from, int root, const int *columns)
{
	int places[MAX_NODES] = {};
	bool used[MAX_NODES];

	program_mark(from, root, used);
	for (int i = 0; i <= root; i++) {
		struct node node = from->nodes[i];

		if (!used[i])
			continue;
		for (unsigned int n = 0; n < nr_operands(&node); n++)
			node.operands[n] = places[node.operands[n]];
		if (node.op == OP_COUNT && columns[node.operands[0]] < 0)
			node = (struct node){ .op = OP_NUMBER, .number = NAN };
		else if (node.op == OP_COUNT)
			node.operands[0] = columns[node.operands[0]];
		places[i] = program_add(to, node);
		if (places[i] < 0)
			return places[i];
	}
	return places[root];
}

static void mark_terms(const struct expansion *expansion, int root, bool needed[MAX_TERMS])
{
	const struct node *nodes = expansion->program.nodes;
	bool used[MAX_NODES];

	memset(needed, 0, MAX_TERMS * sizeof(*needed));
	program_mark(&expansion->program, root, used);
	for (int i = 0; i <= root; i++)
		if (used[i] && nodes[i].op == OP_COUNT)
			needed[nodes[i].operands[0]] = true;
}

static int link_value(struct linker *linker, const struct expansion *expansion, int root,
		      struct filter filter)
{
	int columns[MAX_TERMS];
	bool needed[MAX_TERMS];

	mark_terms(expansion, root, needed);
	for (unsigned int i = 0; i < expansion->nr_terms; i++) {
		columns[i] = needed[i] ? add_column(linker, &expansion->terms[i], filter) : 0;
		if (columns[i] < 0)
			return columns[i];
	}
	return copy_nodes(&linker->metrics->program, &expansion->program, root, columns);
}

static bool is_estimate(const struct expansion *expansion, int root)
{
	bool needed[MAX_TERMS], estimate = false;

	mark_terms(expansion, root, needed);
	for (unsigned int i = 0; i < expansion->nr_terms; i++)
		estimate |= needed[i] && expansion->terms[i].spec.kind == RAWPMC_EVENT_AMD_DRAM;
	return estimate;
}

static int find_linked(const struct linker *linker, const char *name)
{
	for (unsigned int i = 0; i < linker->metrics->count; i++)
		if (!strcmp(linker->metrics->list[i].name, name))
			return (int)i;
	return -1;
}

static int link_expansion(struct linker *linker, const struct definition *definition,
			  struct expansion *expansion, int root, struct filter filter)
{
	struct metrics *metrics = linker->metrics;
	struct link_mark mark = link_mark(linker);
	char name[RAWPMC_NAME_SIZE] = "", *unit;
	double scale = read_decimal(definition->metric.unit, &unit);
	int err;

	snprintf(name, sizeof(name), "%s", definition->metric.name);
	decorate(name, filter);
	if (is_estimate(expansion, root))
		stpcpy(name + MIN(strlen(name), sizeof(name) - sizeof(ESTIMATE)), ESTIMATE);
	if (find_linked(linker, name) >= 0)
		return find_linked(linker, name);
	if (unit != definition->metric.unit && scale != 1)
		root = program_apply(&expansion->program, OP_MULTIPLY, root,
				     program_number(&expansion->program, scale));
	if (root < 0)
		return root;

	err = metrics_append(metrics, name, unit + strspn(unit, BLANKS),
			     link_value(linker, expansion, root, filter));
	if (err) {
		link_undo(linker, mark);
		return err == -EUNAVAILABLE ?
			       failure(err, "metric '%s': %s", name, rawpmc_last_error()) :
			       err;
	}
	metrics->list[mark.nr_metrics].preset = definition->origin == FROM_PRESET;
	linker->sources[mark.nr_metrics].definition = *definition;
	linker->sources[mark.nr_metrics].core = expansion->core;
	linker->sources[mark.nr_metrics].filter = filter;
	return (int)mark.nr_metrics;
}

int link_definition(struct linker *linker, const struct definition *definition, struct core *core,
		    struct filter filter)
{
	struct expansion *expansion = &linker->expansions[0];
	int root;

	expansion_init(expansion, &linker->names, core);
	root = expand_value(expansion, definition);
	return root < 0 ? root : link_expansion(linker, definition, expansion, root, filter);
}

/* Whether one formula serves all the types of core that have any. */
static bool is_shared(const struct linker *linker, const int *roots)
{
	const struct expansion *big = &linker->expansions[0], *small = &linker->expansions[1];

	if ((roots[0] >= 0 && big->core_specific) || (roots[1] >= 0 && small->core_specific))
		return false;
	return roots[0] < 0 || roots[1] < 0 || big->recipes == small->recipes;
}

/* A type of core that lacks the metric gets -ENOENT or -EUNAVAILABLE; other errors are returned. */
static int expand_for_types(struct linker *linker, enum metric_origin origin, const char *name,
			    struct filter filter, struct definition *definitions, int *roots)
{
	for (unsigned int type = 0; type < linker->nr_types; type++) {
		struct core *core = linker->types[type];
		int found = 0;

		if (filter.cores != (core_is_small(core) ? BIG_CORE : SMALL_CORE))
			found = find_definition(&linker->names, core, origin, name,
						&definitions[type]);
		if (found < 0)
			return found;
		if (!found)
			continue;
		expansion_init(&linker->expansions[type], &linker->names, core);
		roots[type] = expand_value(&linker->expansions[type], &definitions[type]);
		if (roots[type] < 0 && roots[type] != -EUNAVAILABLE)
			return roots[type];
	}
	return 0;
}

int link_metric(struct linker *linker, enum metric_origin origin, const char *name,
		struct filter filter)
{
	int roots[NR_CORE_TYPES] = { -ENOENT, -ENOENT };
	struct definition definitions[NR_CORE_TYPES];
	struct link_mark mark = link_mark(linker);
	int err = expand_for_types(linker, origin, name, filter, definitions, roots);
	bool shared = !filter.cores && is_shared(linker, roots), linked = false;

	for (unsigned int type = 0; !err && type < linker->nr_types && !(linked && shared);
	     type++) {
		filter.cores = shared ? ANY_CORE : linker_type(linker, linker->types[type]);
		if (roots[type] >= 0)
			roots[type] =
				link_expansion(linker, &definitions[type],
					       &linker->expansions[type], roots[type], filter);
		linked |= roots[type] >= 0;
		if (roots[type] < 0 && roots[type] != -ENOENT && roots[type] != -EUNAVAILABLE)
			err = roots[type];
	}
	if (linked && !err)
		return 0;
	link_undo(linker, mark);
	return err ?: roots[0] == -ENOENT ? roots[1] : roots[0];
}

static int link_threshold(struct linker *linker, unsigned int index)
{
	struct expansion *expansion = &linker->expansions[0];
	int root, columns[MAX_TERMS];
	bool needed[MAX_TERMS];

	expansion_init(expansion, &linker->names, linker->sources[index].core);
	root = expand_threshold(expansion, &linker->sources[index].definition);
	if (root < 0)
		return root;
	mark_terms(expansion, root, needed);
	for (unsigned int i = 0; i < expansion->nr_terms; i++) {
		const struct term *term = &expansion->terms[i];
		struct spec spec = narrowed(term->spec, linker->sources[index].filter);

		columns[i] = -1;
		if (needed[i] && !*term->problem.text)
			columns[i] = find_column(&linker->names, &spec, term->origin);
	}
	return copy_nodes(&linker->metrics->program, &expansion->program, root, columns);
}

int link_thresholds(struct linker *linker)
{
	for (unsigned int i = 0; i < linker->metrics->count; i++) {
		const char *text = linker->sources[i].definition.metric.threshold;
		int node = text && *text ? link_threshold(linker, i) : -EUNAVAILABLE;

		if (node >= 0)
			linker->metrics->list[i].threshold = node;
		else if (node != -EUNAVAILABLE && node != -E2BIG)
			return node;
	}
	return 0;
}
