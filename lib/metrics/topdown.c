// SPDX-License-Identifier: MIT
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "metrics/link.h"
#include "metrics/topdown.h"

/* AMD publishes no thresholds. */
#define NOTABLE_PERCENT 10

struct tree_builder {
	struct linker *linker;
	struct core *core;
	struct filter filter;
	const struct table_metric *table;
	unsigned int count;
	struct tree_depth depth;
	unsigned int deepest;
	char **notes;
};

static bool is_retiring(const struct metric *metric)
{
	return !strcmp(topdown_label(metric).text, "retiring");
}

/* Intel's level n is the group TopdownLn, and AMD's is PipelineLn. */
static bool is_at_level(const struct table_metric *metric, unsigned int level)
{
	char intel[32], amd[32];

	snprintf(intel, sizeof(intel), "TopdownL%u", level);
	snprintf(amd, sizeof(amd), "PipelineL%u", level);
	return in_group(metric->groups, intel) || in_group(metric->groups, amd);
}

/* The children of metric X are the group X_group. */
static int add_children(struct tree_builder *builder, const char *name, int parent,
			unsigned int level, unsigned int max_level)
{
	struct metrics *metrics = builder->linker->metrics;
	char group[RAWPMC_NAME_SIZE];
	int err = 0;

	snprintf(group, sizeof(group), "%s_group", name);
	for (unsigned int i = 0; !err && i < builder->count; i++) {
		struct definition definition = { .metric = builder->table[i],
						 .origin = FROM_TABLE };
		unsigned int before = metrics->count;
		int index;

		if ((parent != NO_PARENT && !in_group(definition.metric.groups, group)) ||
		    !is_at_level(&definition.metric, level))
			continue;
		if (level > max_level) {
			metrics->list[parent].goes_deeper = true;
			break;
		}
		index = link_definition(builder->linker, &definition, builder->core,
					builder->filter);
		if (index == -EUNAVAILABLE) {
			err = add_note(builder->notes, "the tree leaves out %s",
				       rawpmc_last_error());
		} else if (index < 0) {
			err = index;
		} else if (metrics->count > before) {
			metrics->list[index].level = level;
			metrics->list[index].parent = parent;
			builder->deepest = level > builder->deepest ? level : builder->deepest;
			err = add_children(builder, definition.metric.name, index, level + 1,
					   is_retiring(&metrics->list[index]) ?
						   builder->depth.retiring :
						   max_level);
		}
	}
	return err;
}

static int add_preset(struct tree_builder *builder)
{
	const struct preset *preset = presets;

	while (strcmp(preset->name, "topdown") != 0)
		preset++;
	for (const char *const *name = preset->metrics; *name; name++) {
		struct definition definition;
		int index;

		if (!find_definition(&builder->linker->names, builder->core, FROM_PRESET, *name,
				     &definition))
			return failure(-EUNAVAILABLE, "%s does not have the events for top-down",
				       builder->core->title);
		index = link_definition(builder->linker, &definition, builder->core,
					builder->filter);
		if (index < 0)
			return index;
		builder->linker->metrics->list[index].level = 1;
	}
	builder->deepest = 1;
	return 0;
}

static int add_tree(struct tree_builder *builder)
{
	unsigned int nr_roots = 0;
	int err = catalog_metrics(builder->core, &builder->table, &builder->count);

	for (unsigned int i = 0; !err && i < builder->count; i++)
		nr_roots += is_at_level(&builder->table[i], 1);
	if (!err && nr_roots) {
		size_t noted = *builder->notes ? strlen(*builder->notes) : 0;

		err = add_children(builder, "", NO_PARENT, 1, builder->depth.stalls);
		if (err || builder->deepest)
			return err;
		/* An old recording may have the preset's events all the same. */
		if (*builder->notes)
			(*builder->notes)[noted] = '\0';
	}
	err = err ?: add_preset(builder);
	if (err || nr_roots || builder->depth.stalls == 1)
		return err;
	return add_note(
		builder->notes,
		"no table has top-down metrics for %s, so the tree ends at level 1; see 'rawpmc tables'",
		builder->core->title);
}

int topdown_add(struct linker *linker, struct tree_depth depth, uint64_t rings, char **notes)
{
	unsigned int deepest = 0;

	for (unsigned int type = 0; type < linker->nr_types; type++) {
		struct core *core = linker->types[type];
		struct tree_builder builder = {
			.linker = linker,
			.core = core,
			.filter = { .rings = rings, .cores = linker_type(linker, core) },
			.depth = depth,
			.notes = notes,
		};
		int err;

		builder.depth.stalls = type ? depth.small_cores : depth.stalls;
		err = add_tree(&builder);
		if (err)
			return err;
		deepest = builder.deepest > deepest ? builder.deepest : deepest;
	}
	return (int)deepest;
}

static const char *cores_of(const struct metric *metric)
{
	if (!strncmp(metric->name, "cpu_core/", strlen("cpu_core/")))
		return "P-cores";
	return strncmp(metric->name, "cpu_atom/", strlen("cpu_atom/")) ? NULL : "E-cores";
}

bool topdown_next_tree(const struct metrics *metrics, struct tree *tree)
{
	const struct metric *list = metrics->list;

	tree->first = tree->end;
	if (tree->first == metrics->count || !list[tree->first].level)
		return false;
	tree->cores = cores_of(&list[tree->first]);
	while (tree->end < metrics->count && list[tree->end].level &&
	       cores_of(&list[tree->end]) == tree->cores)
		tree->end++;
	return true;
}

static struct long_text plain_name(const struct metric *metric, const char *prefix_to_drop,
				   const char *suffix)
{
	const char *name = metric->name + (cores_of(metric) ? strlen("cpu_core/") : 0);
	struct long_text result;

	if (!strncmp(name, prefix_to_drop, strlen(prefix_to_drop)))
		name += strlen(prefix_to_drop);
	snprintf(result.text, sizeof(result.text), "%.*s%s", (int)strcspn(name, "/:"), name,
		 suffix);
	return result;
}

struct long_text topdown_label(const struct metric *metric)
{
	return plain_name(metric, "tma_", "");
}

struct long_text topdown_children(const struct metric *metric)
{
	return plain_name(metric, "", "_group");
}

bool topdown_is_useful_work(const struct metrics *metrics, int index)
{
	while (metrics->list[index].parent != NO_PARENT)
		index = metrics->list[index].parent;
	return is_retiring(&metrics->list[index]);
}

static bool is_notable(const struct metric_result *result)
{
	return result->threshold == THRESHOLD_UNKNOWN ? result->value >= NOTABLE_PERCENT :
							result->threshold == ABOVE_THRESHOLD;
}

/* The largest notable child. Retiring is useful work, so it comes last however large it is. */
static int worst_child(const struct metrics *metrics, const struct tree *tree, int parent,
		       const struct metric_result *results)
{
	int worst = NO_PARENT, retiring = NO_PARENT;

	for (unsigned int i = tree->first; i < tree->end; i++) {
		if (metrics->list[i].parent != parent || isnan(results[i].value))
			continue;
		if (is_retiring(&metrics->list[i]))
			retiring = (int)i;
		else if (is_notable(&results[i]) &&
			 (worst == NO_PARENT || results[i].value > results[worst].value))
			worst = (int)i;
	}
	return worst == NO_PARENT ? retiring : worst;
}

int topdown_bottleneck(const struct metrics *metrics, const struct tree *tree,
		       const struct metric_result *results)
{
	int node = NO_PARENT, child;

	/* With a part of level 1 missing, the largest of the rest would prove nothing. */
	for (unsigned int i = tree->first; i < tree->end; i++)
		if (metrics->list[i].level == 1 && isnan(results[i].value))
			return NO_PARENT;
	while ((child = worst_child(metrics, tree, node, results)) != NO_PARENT)
		node = child;
	return node;
}
