// SPDX-License-Identifier: GPL-2.0
/* The top-down tree, with the path to the bottleneck and what that means. */
#include <math.h>
#include <stdlib.h>

#include "output/metrics.h"
#include "output/summary.h"

/* What holds for any metric of a tree. */
struct traits {
	bool multiplexed, inexact, has_gap, is_deep;
};

static bool is_on_path(const struct rawpmc_quantity *bottleneck,
		       const struct rawpmc_quantity *metric)
{
	while (bottleneck && bottleneck != metric)
		bottleneck = bottleneck->parent;
	return bottleneck;
}

static void add_node(struct grid *grid, const struct rawpmc_quantity *metric,
		     const struct rawpmc_total *total, bool on_path)
{
	char *name = g_strdup_printf("%*s%s", 2 * (metric->level - 1), "", metric->label);

	grid_text(grid, name);
	free(name);
	grid_value(grid, metric, total->value);
	if (is_inexact(metric) && isinf(total->error))
		grid_numeral(grid, "any");
	else
		grid_real(grid, metric,
			  is_inexact(metric) && !isnan(total->value.real) ? total->error : NAN);
	grid_text(grid, on_path ? "<==" : total->high ? "high" : "");
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void print_path(const struct rawpmc_quantity *metric, FILE *out)
{
	char *label = printable(metric->label);

	if (metric->parent)
		print_path(metric->parent, out);
	fprintf(out, "%s%s", metric->parent ? " > " : "", label);
	free(label);
}

static void print_conclusion(const struct rawpmc_tree *tree, bool multiplexed, FILE *out)
{
	char *group;

	if (!tree->bottleneck) {
		fprintf(out, "Too little was counted to find the bottleneck%s.\n",
			multiplexed ? "; run for longer, or switch sets more often" : "");
		return;
	}
	if (!tree->useful_work) {
		fputs("Bottleneck: ", out);
		print_path(tree->bottleneck, out);
		fputc('\n', out);
	}
	fprintf(out, "%s\n", tree->meaning);
	group = printable(tree->deeper ?: "");
	if (tree->deeper)
		fprintf(out, "To go deeper, count with -M %s --passes.\n", group);
	free(group);
}

static void print_tree(struct rawpmc_session *session, const struct rawpmc_tree *tree, FILE *out)
{
	struct traits any = {};
	struct grid grid;

	grid_init(&grid, &table_format, "metric,percent,+-,");
	for (unsigned int i = tree->first; i < tree->end; i++) {
		const struct rawpmc_quantity *metric = rawpmc_session_info(session)->metrics[i];
		const struct rawpmc_total *total = rawpmc_session_total(session, metric);

		add_node(&grid, metric, total, is_on_path(tree->bottleneck, metric));
		any.multiplexed |= metric->multiplexed;
		any.inexact |= is_inexact(metric);
		any.has_gap |= isnan(total->value.real);
		any.is_deep |= metric->level > 2;
	}
	fprintf(out, "\nTop-down analysis%s%s, as shares of the issue slots%s:\n",
		tree->cores ? " of the " : "", tree->cores ?: "",
		any.is_deep ? " (from level 3 on, often of the cycles)" : "");
	grid_print(&grid, out);
	if (any.inexact)
		fprintf(out, "A value with +- is made of %s.\n",
			any.multiplexed ? "estimates" : "counts from different passes");
	if (any.has_gap)
		fputs("Where the percent is '-', a count is missing or the formula would divide by zero.\n",
		      out);
	fputc('\n', out);
	print_conclusion(tree, any.multiplexed, out);
}

void print_topdown(struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_tree *tree;

	for (unsigned int i = 0; (tree = rawpmc_session_tree(session, i)); i++)
		print_tree(session, tree, out);
}
