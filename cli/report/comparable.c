// SPDX-License-Identifier: GPL-2.0
/* Whether two recordings measured the same thing, so that a change is the program's. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "output/selectors.h"
#include "output/text.h"
#include "report/report.h"

#define SCOPE_FLAGS (RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_ONE_THREAD | RAWPMC_CONFIG_CGROUPS)
/* Two runs with the same -d end within this share of each other. */
#define SAME_DURATION 0.01

static const struct recording *recording_of(const struct comparison *comparison, int side)
{
	return side ? comparison->request->other : comparison->request->recording;
}

static bool is_same_model(const struct comparison *comparison)
{
	return have_same_model(&recording_of(comparison, 0)->first_run,
			       &recording_of(comparison, 1)->first_run);
}

static const char *scope_of(const struct run *run)
{
	if (run->params.flags & RAWPMC_CONFIG_ONE_THREAD)
		return "one thread";
	if (run->params.flags & RAWPMC_CONFIG_TASK)
		return "a process";
	return run->params.flags & RAWPMC_CONFIG_CGROUPS ? "cgroups" : "whole CPUs";
}

static bool has_cgroup(const struct run *run, const char *name)
{
	for (unsigned int i = 0; i < run->nr_cgroups; i++)
		if (!strcmp(run->cgroups[i].name, name))
			return true;
	return false;
}

static bool has_same_cgroups(const struct run *a, const struct run *b)
{
	for (unsigned int i = 0; i < a->nr_cgroups; i++)
		if (!has_cgroup(b, a->cgroups[i].name))
			return false;
	return a->nr_cgroups == b->nr_cgroups;
}

/* A command is followed, and flagged if it strays, so any CPUs will do if they are as many. */
static bool has_same_cpus(const struct run *a, const struct run *b)
{
	if (a->nr_cpus != b->nr_cpus)
		return false;
	for (unsigned int i = 0; !(a->pid && b->pid) && i < a->nr_cpus; i++)
		if (a->cpus[i].pmu.cpu != b->cpus[i].pmu.cpu)
			return false;
	return true;
}

/* It frees @reason. */
static void object(struct comparison *comparison, char *reason)
{
	if (comparison->request->gate.nr_limits)
		gate_refuse(&comparison->request->gate, reason);
	else
		fprintf(remarks(comparison->request), "%s.\n", reason);
	free(reason);
}

static void check_scopes(struct comparison *comparison)
{
	const struct run *a = &recording_of(comparison, 0)->first_run;
	const struct run *b = &recording_of(comparison, 1)->first_run;

	if ((a->params.flags ^ b->params.flags) & SCOPE_FLAGS)
		object(comparison, xasprintf("A counted %s, and B %s; record both in one way",
					     scope_of(a), scope_of(b)));
	else if (!has_same_cgroups(a, b))
		object(comparison, xstrdup("A and B counted different cgroups"));
	else if (!(a->params.flags & RAWPMC_CONFIG_TASK) && !has_same_cpus(a, b))
		object(comparison, xstrdup("A and B counted different CPUs"));
}

static bool has_commands(const struct comparison *comparison)
{
	return comparison->sides[0]->experiment->command &&
	       comparison->sides[1]->experiment->command;
}

static void check_durations(struct comparison *comparison)
{
	struct distribution *of_a = &comparison->sides[0]->durations;
	struct distribution *of_b = &comparison->sides[1]->durations;
	uint64_t a, b;

	if (has_commands(comparison) || comparison->request->options->window.to.mark ||
	    !of_a->count || !of_b->count)
		return;
	a = distribution_median(of_a);
	b = distribution_median(of_b);
	if (fabs((double)b - (double)a) > SAME_DURATION * (double)a)
		object(comparison,
		       xasprintf(
			       "A counted for %s and B for %s, and not each to the end of a command",
			       time_text(a).text, time_text(b).text));
}

static void check_side(struct comparison *comparison, int side)
{
	const struct bound *from = &comparison->request->options->window.from;
	const struct totals *totals = comparison->sides[side];
	const struct run *run = &recording_of(comparison, side)->first_run;

	if (!from->mark && totals->skipped_ns > from->ns + (from->ns ? run->params.interval_ns : 0))
		object(comparison,
		       xasprintf("%c lacks the first %s of its run; record it without --last",
				 'A' + side, time_text(totals->skipped_ns).text));
	if (run->params.flags & RAWPMC_CONFIG_TASK && totals->nr_cpus < run->nr_cpus)
		object(comparison,
		       xasprintf("%c may have run on the CPUs that -c leaves out", 'A' + side));
}

bool spans_same_work(const struct comparison *comparison)
{
	const struct window *window = &comparison->request->options->window;

	return has_commands(comparison) && (!window->from.given || window->from.mark) &&
	       (!window->to.given || window->to.mark);
}

void check_comparable(struct comparison *comparison)
{
	if (!is_same_model(comparison))
		object(comparison,
		       xstrdup("A and B come from different CPU models, where an event may mean different things"));
	/* A region has its thread's own counts, whatever else the run counted. */
	if (!comparison->of_regions) {
		check_scopes(comparison);
		check_durations(comparison);
	}
	check_side(comparison, 0);
	check_side(comparison, 1);
}

bool columns_differ(const struct comparison *comparison, int in_a, int in_b)
{
	return in_a >= 0 && in_b >= 0 && is_same_model(comparison) &&
	       comparison->sides[0]->selectors[in_a] != comparison->sides[1]->selectors[in_b];
}

bool metrics_differ(const struct comparison *comparison, int in_a, int in_b)
{
	return in_a >= 0 && in_b >= 0 && is_same_model(comparison) &&
	       formulas_differ(comparison->sides[0], in_a, comparison->sides[1], in_b);
}

bool may_miss_work(const struct totals *totals, uint64_t columns)
{
	if (!counts_some_tasks(&totals->rows.params))
		return false;
	columns &= ~totals->rows.scopes[0].layout.shared;
	for (unsigned int i = 0; i < totals->nr_cpus; i++) {
		const struct cells *cells = &totals->per_cpu[i];

		if (!(columns & ~cells->measured) ||
		    (!cells->measured && cpu_is_waiting(&totals->rows, i)))
			continue;
		if (!cells->measured)
			return true;
		for_each_bit(other, cells->measured)
			if (cells->counts[other])
				return true;
	}
	return false;
}
