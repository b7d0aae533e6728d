// SPDX-License-Identifier: MIT
/* What a session tells of itself and of its totals. */
#include <stdlib.h>
#include <string.h>

#include "events/unit.h"
#include "session/session.h"

static uint8_t cut_of(const struct bound *bound)
{
	if (!bound->given)
		return RAWPMC_CUT_NOWHERE;
	return bound->mark ? RAWPMC_CUT_AT_MARK : RAWPMC_CUT_AT_TIME;
}

static void describe_recording(struct rawpmc_info *info, const struct recording *recording,
			       const struct window *window)
{
	info->path = recording->path;
	info->tool = recording->origin.tool;
	info->kernel = recording->origin.kernel;
	info->cpu_name = recording->origin.cpu;
	info->realtime_ns = recording->origin.realtime_ns;
	info->monotonic_ns = recording->origin.monotonic_ns;
	info->exit_status = recording->exit_status;
	info->lacks_cpus = cpuset_count(&window->cpus) < recording->first_run.nr_cpus;
	info->from = cut_of(&window->from);
	info->to = cut_of(&window->to);
}

int describe_experiment(struct rawpmc_session *session)
{
	const struct experiment *experiment = session->experiment;
	const struct columns *columns = &experiment->columns;
	struct quantities *quantities = &session->quantities;
	struct rawpmc_info *info = &session->info;

	session->totals.experiment = experiment;
	session->totals.keep = session->request.flags;
	session->regions.per_thread = session->request.flags & RAWPMC_REQUEST_PER_THREAD;
	totals_clear(&session->totals);
	quantities_free(quantities);
	if (quantities_init(quantities, columns, &experiment->metrics))
		return -ENOMEM;
	info->quantities = quantities->list;
	info->metrics = quantities->list + columns->count;
	info->elapsed = &quantities->all[quantities->count].shown;
	info->nr_columns = columns->count;
	info->nr_metrics = experiment->metrics.count;
	info->nr_repeats = experiment->nr_repeats;
	info->nr_passes = experiment->nr_passes;
	info->anchor = columns->anchor < 0 ? NULL : quantities->list[columns->anchor];
	info->command = experiment->command;
	if (session->recording)
		describe_recording(info, session->recording, &session->window);
	return 0;
}

static int keep_names(struct rawpmc_session *session, const struct run *run)
{
	const char **list;

	if (session->names.nr_cgroups || !run->nr_cgroups)
		return 0;
	list = calloc(run->nr_cgroups, sizeof(*list));
	session->info.cgroups = list;
	session->names.cgroups = calloc(run->nr_cgroups, sizeof(*run->cgroups));
	if (!list || !session->names.cgroups)
		return out_of_memory();
	for (unsigned int i = 0; i < run->nr_cgroups; i++) {
		session->names.cgroups[i] = run->cgroups[i];
		list[i] = session->names.cgroups[i].name;
	}
	session->info.nr_cgroups = session->names.nr_cgroups = run->nr_cgroups;
	return 0;
}

int describe_run(struct rawpmc_session *session, const struct run *run)
{
	const struct rawpmc_scope **scopes = calloc(run->nr_cpus + 1, sizeof(void *));
	struct row_builder *rows = &session->rows;
	struct rawpmc_info *info = &session->info;

	free((void *)info->scopes);
	info->scopes = scopes;
	info->nr_cpus = info->nr_scopes = 0;
	if (!scopes || keep_names(session, run) ||
	    row_builder_init(rows, session->experiment, run, &session->names))
		return out_of_memory();
	for (unsigned int i = 0; i < rows->nr_scopes; i++)
		scopes[i] = &rows->scopes[i].layout.scope;
	session->run = run;
	info->repeat = run->repeat;
	info->pass = run->pass;
	info->params = &rows->params;
	info->has_intervals = has_intervals(&run->params);
	info->start_ns = run->start_ns;
	info->pid = run->pid;
	info->nr_cpus = rows->nr_cpus;
	info->nr_scopes = rows->nr_scopes;
	info->multiplexed |= rows->all.multiplexed;
	return 0;
}

void free_description(struct rawpmc_session *session)
{
	quantities_free(&session->quantities);
	run_free(&session->names);
	free((void *)session->info.scopes);
	free((void *)session->info.cgroups);
}

const struct rawpmc_info *rawpmc_session_info(const struct rawpmc_session *session)
{
	return &session->info;
}

const char *rawpmc_session_column(const struct rawpmc_session *session, unsigned int column)
{
	return column < session->info.nr_columns ? session->info.quantities[column]->name : NULL;
}

const struct rawpmc_quantity *rawpmc_session_find(const struct rawpmc_session *session,
						  const char *name)
{
	for (unsigned int i = 0; session->quantities.all && i <= session->quantities.count; i++)
		if (column_is_named(session->quantities.all[i].shown.name, name))
			return &session->quantities.all[i].shown;
	return NULL;
}

const struct rawpmc_event *rawpmc_session_event(const struct rawpmc_session *session,
						unsigned int scope, unsigned int index)
{
	const struct run *run = session->run;

	if (!run || scope >= run->nr_cpus || index >= run->params.nr_events)
		return NULL;
	return &run->cpus[scope].events[index];
}

const struct rawpmc_total *rawpmc_session_total(struct rawpmc_session *session,
						const struct rawpmc_quantity *quantity)
{
	return quantity && session->totals.summary.nr_runs ?
		       totals_get(&session->totals, quantity) :
		       NULL;
}

const struct rawpmc_total *rawpmc_session_socket_total(struct rawpmc_session *session, int socket,
						       const struct rawpmc_quantity *quantity)
{
	return quantity && session->totals.summary.nr_runs ?
		       totals_get_socket(&session->totals, socket, quantity) :
		       NULL;
}

const struct rawpmc_row *rawpmc_session_run_total(struct rawpmc_session *session, unsigned int run)
{
	return totals_get_run(&session->totals, run);
}

const struct rawpmc_region_info *rawpmc_session_region(struct rawpmc_session *session, size_t index)
{
	return regions_get(&session->regions, index);
}

const struct rawpmc_tree *rawpmc_session_tree(struct rawpmc_session *session, unsigned int index)
{
	if (!session->totals.summary.nr_runs ||
	    !totals_get_tree(&session->totals, index, &session->tree))
		return NULL;
	return &session->tree.shown;
}
