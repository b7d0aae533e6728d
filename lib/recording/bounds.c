// SPDX-License-Identifier: MIT
/* From a request to a window that a recording has. */
#include <stdlib.h>
#include <string.h>

#include "recording/window.h"

#define MARK_PREFIX "mark:"

static int parse_bound(struct bound *bound, const char *setting, const char *text)
{
	const char *start = text + strspn(text, BLANKS), *mark = text;
	size_t digits = strspn(start, DIGITS);

	bound->given = true;
	if (digits && start[digits] == ':') {
		errno = 0;
		bound->nth = strtoull(start, NULL, 10);
		if (errno || !bound->nth)
			return bad_input("%s '%s' is out of range; marks are counted from 1",
					 setting, text);
		mark = start + digits + 1;
	} else if (!strncmp(text, MARK_PREFIX, strlen(MARK_PREFIX))) {
		mark = text + strlen(MARK_PREFIX);
	} else if (!*start || strspn(start, DIGITS ".-")) {
		if (strcmp(start, "0") != 0 && rawpmc_parse_time(text, &bound->ns))
			return bad_input("%s %s", setting, rawpmc_last_error());
		return 0;
	}
	bound->mark = strdup(mark);
	return bound->mark ? 0 : out_of_memory();
}

int window_parse(struct window *window, const struct rawpmc_request *request)
{
	int err = request->from ? parse_bound(&window->from, SETTING(from), request->from) : 0;

	window->interval_ns = request->interval_ns;
	return err || !request->to ? err : parse_bound(&window->to, SETTING(to), request->to);
}

void window_free(struct window *window)
{
	free(window->from.mark);
	free(window->to.mark);
}

static int take_cpus(struct window *window, const char *text, const struct recording *recording)
{
	const struct run *run = &recording->first_run;
	struct cpuset recorded = {}, absent;
	const char *problem;

	for (unsigned int i = 0; i < run->nr_cpus; i++)
		cpuset_add(&recorded, run->cpus[i].pmu.cpu);
	problem = cpuset_parse(&window->cpus, text ?: "all", &recorded);
	if (problem)
		return bad_input(BAD_CPU_LIST, text, problem);
	absent = window->cpus;
	cpuset_subtract(&absent, &recorded);
	if (cpuset_count(&absent))
		return bad_input(
			"CPU %d is not in '%s'; 'rawpmc report' without %s shows which are",
			cpuset_next(&absent, 0), recording->path, SETTING(cpus));
	return 0;
}

static int check_interval(uint64_t interval_ns, const struct recording *recording)
{
	const struct rawpmc_params *params = &recording->first_run.params;
	uint64_t step = params->interval_ns;

	if (interval_ns && !has_intervals(params))
		return bad_input("'%s' has only totals, so %s has no rows to join; record with %s",
				 recording->path, SETTING(interval_ns), SETTING(interval_ns));
	if (step && interval_ns % step)
		return bad_input(
			SETTING(interval_ns) " must be a multiple of the recording's interval, %s; try %s",
			time_text(step).text, time_text((interval_ns / step + 1) * step).text);
	return 0;
}

static int refuse_mark(const char *path, const struct bound *bound, const struct edge *edge,
		       const char *where)
{
	if (edge->thinned_out)
		return bad_input(
			"region '%s' was too hot for its call %llu to be in the timeline of '%s'; cut at a time, at one of its first %u calls, or at a mark",
			bound->mark, (unsigned long long)bound->nth, path, RAWPMC_TIMELINE_BURST);
	if (bound->nth > 1)
		return bad_input(
			"'%s' has no mark '%s' number %llu%s; they are counted from 1 in each run",
			path, bound->mark, (unsigned long long)bound->nth, where);
	return bad_input("'%s' has no mark '%s'%s; 'rawpmc report' lists its marks", path,
			 bound->mark, where);
}

/* Marks are found, and counted, only by reading from the start. */
struct span window_span(const struct window *window)
{
	const struct bound *from = &window->from, *to = &window->to;

	return (struct span){
		.from_ns = from->mark || to->nth ? 0 : from->ns,
		.to_ns = to->given && !to->mark && !from->mark ? to->ns : UINT64_MAX,
	};
}

static int try_window(struct filter *trial, const struct window *window,
		      struct recording *recording)
{
	int err;

	filter_init(trial, window, NULL);
	err = recording_replay(recording, &trial->consumer);
	filter_free(trial);
	return err;
}

int window_check(struct window *window, const char *cpus, struct recording *recording, char **notes)
{
	const struct bound *from = &window->from, *to = &window->to;
	const char *path = recording->path;
	struct filter trial;
	int err = check_interval(window->interval_ns, recording) ?:
								   take_cpus(window, cpus, recording);

	if (err || (!from->given && !to->given))
		return err;
	if (to->given && !to->mark && !from->mark && to->ns <= from->ns)
		return bad_input(SETTING(to) " must be later than " SETTING(from));
	err = try_window(&trial, window, recording);
	/* The refusal says where the recording ends. */
	if (!err && !trial.found_records) {
		recording_keep_ends(recording);
		err = try_window(&trial, window, recording);
	}
	if (err)
		return err;
	if (!trial.found_from)
		return refuse_mark(path, from, &trial.from, "");
	if (to->mark && !trial.found_to)
		return refuse_mark(path, to, &trial.to, from->given ? " after " SETTING(from) : "");
	if (!trial.found_records)
		return bad_input("no row of '%s' ends between %s and %s; its last is at %s", path,
				 SETTING(from), SETTING(to), time_text(trial.last_ns).text);
	if (from->ns && !has_intervals(&recording->first_run.params))
		err = add_note(notes,
			       "'%s' has no intervals, so a time cuts its marks but not its totals",
			       path);
	if (!err && trial.cut_roughly)
		err = add_note(
			notes,
			"a thread's mark cuts only its own CPU exactly, and the others at a row");
	return err;
}
