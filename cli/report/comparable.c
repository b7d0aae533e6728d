// SPDX-License-Identifier: GPL-2.0
/* Whether two recordings measured the same thing, so that a change is the program's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/metrics.h"
#include "output/text.h"
#include "report/report.h"

#define SCOPE_FLAGS (RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_ONE_THREAD | RAWPMC_CONFIG_CGROUPS)
/* Two runs with the same -d end within this share of each other. */
#define SAME_DURATION 0.01

const char *scope_of(const struct rawpmc_info *info)
{
	if (info->params->flags & RAWPMC_CONFIG_ONE_THREAD)
		return "one thread";
	if (info->params->flags & RAWPMC_CONFIG_TASK)
		return "a process";
	return info->params->flags & RAWPMC_CONFIG_CGROUPS ? "cgroups" : "whole CPUs";
}

static bool has_cgroup(const struct rawpmc_info *info, const char *name)
{
	for (unsigned int i = 0; i < info->nr_cgroups; i++)
		if (!strcmp(info->cgroups[i], name))
			return true;
	return false;
}

static bool has_same_cgroups(const struct rawpmc_info *a, const struct rawpmc_info *b)
{
	for (unsigned int i = 0; i < a->nr_cgroups; i++)
		if (!has_cgroup(b, a->cgroups[i]))
			return false;
	return a->nr_cgroups == b->nr_cgroups;
}

/* A command is followed, and flagged if it strays, so any CPUs will do if they are as many. */
static bool has_same_cpus(const struct rawpmc_info *a, const struct rawpmc_info *b)
{
	if (a->nr_cpus != b->nr_cpus)
		return false;
	for (unsigned int i = 0; !(a->pid && b->pid) && i < a->nr_cpus; i++)
		if (a->scopes[i]->cpu != b->scopes[i]->cpu)
			return false;
	return true;
}

void refuse_comparison(struct comparison *comparison, char *reason)
{
	if (comparison->request->gate.nr_limits)
		gate_refuse(&comparison->request->gate, reason);
	else
		fprintf(remarks(comparison->request), "%s.\n", reason);
	free(reason);
}

static void check_scopes(struct comparison *comparison)
{
	const struct rawpmc_info *a = comparison->sides[0];
	const struct rawpmc_info *b = comparison->sides[1];

	if ((a->params->flags ^ b->params->flags) & SCOPE_FLAGS)
		refuse_comparison(comparison,
				  g_strdup_printf("A counted %s, and B %s; record both in one way",
						  scope_of(a), scope_of(b)));
	else if (!has_same_cgroups(a, b))
		refuse_comparison(comparison, g_strdup("A and B counted different cgroups"));
	else if (!(a->params->flags & RAWPMC_CONFIG_TASK) && !has_same_cpus(a, b))
		refuse_comparison(comparison, g_strdup("A and B counted different CPUs"));
}

static bool has_commands(const struct comparison *comparison)
{
	return comparison->sides[0]->command && comparison->sides[1]->command;
}

static double duration_of(const struct comparison *comparison, int side)
{
	return rawpmc_session_total(comparison->request->sessions[side],
				    comparison->sides[side]->elapsed)
		->value.real;
}

static void check_durations(struct comparison *comparison)
{
	double a = duration_of(comparison, 0), b = duration_of(comparison, 1);

	if (!has_commands(comparison) && comparison->sides[0]->to != RAWPMC_CUT_AT_MARK &&
	    fabs(b - a) > SAME_DURATION * a)
		refuse_comparison(
			comparison,
			g_strdup_printf(
				"A counted for %s and B for %s, and not each to the end of a command",
				time_text(round_count(a)).text, time_text(round_count(b)).text));
}

static void check_side(struct comparison *comparison, int side)
{
	const struct rawpmc_info *info = comparison->sides[side];

	if (info->summary->skipped_ns)
		refuse_comparison(
			comparison,
			g_strdup_printf(
				"%c lacks the first %s of its run; record it without --last",
				'A' + side, time_text(info->summary->skipped_ns).text));
	if (info->params->flags & RAWPMC_CONFIG_TASK && info->lacks_cpus)
		refuse_comparison(comparison,
				  g_strdup_printf("%c may have run on the CPUs that -c leaves out",
						  'A' + side));
}

static void check_harness(struct comparison *comparison)
{
	char *const *harnesses = comparison->request->harnesses;
	g_autofree char *name = printable(harnesses[0] ?: harnesses[1] ?: "");

	if (*name)
		refuse_comparison(
			comparison,
			g_strdup_printf(
				"%s runs fewer iterations of slower code, so a whole run says nothing; compile with -include rawpmc-benchmark.hpp and use --regions",
				name));
}

bool spans_same_work(const struct comparison *comparison)
{
	return has_commands(comparison) && comparison->sides[0]->from != RAWPMC_CUT_AT_TIME &&
	       comparison->sides[0]->to != RAWPMC_CUT_AT_TIME;
}

void check_comparable(struct comparison *comparison)
{
	if (!have_same_model(comparison->sides[0], comparison->sides[1]))
		refuse_comparison(comparison, g_strdup(OTHER_MODELS));
	/* A region has its thread's own counts, whatever else the run counted. */
	if (!comparison->of_regions) {
		check_scopes(comparison);
		check_durations(comparison);
		check_harness(comparison);
	}
	if (!comparison->request->baseline && !comparison->request->gate.is_budget)
		check_side(comparison, 0);
	check_side(comparison, 1);
}

bool definitions_differ(const struct comparison *comparison, const struct rawpmc_quantity *in_a,
			const struct rawpmc_quantity *in_b)
{
	return in_a && in_b && have_same_model(comparison->sides[0], comparison->sides[1]) &&
	       rawpmc_quantities_differ(in_a, in_b);
}
