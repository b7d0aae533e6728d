// SPDX-License-Identifier: MIT
/* The session as programs see it: one run, from a request of any release. */
#include <poll.h>
#include <string.h>

#include "session/session.h"
#include "session/split.h"

/* The first release's request ended here. */
#define MIN_REQUEST_SIZE (offsetof(struct rawpmc_request, multiplex_ns) + sizeof(uint64_t))

static int take_request(struct rawpmc_request *request, const struct rawpmc_request *given)
{
	if (given->size < MIN_REQUEST_SIZE)
		return bad_input("set the request's size to sizeof(struct rawpmc_request)");
	for (size_t i = sizeof(*request); i < given->size; i++)
		if (((const char *)given)[i])
			return failure(-E2BIG, "the request needs a newer librawpmc; upgrade it");
	memcpy(request, given, given->size < sizeof(*request) ? given->size : sizeof(*request));
	if (!request->period != !request->trigger || (request->period && request->interval_ns))
		return bad_input("give a period with its trigger, or an interval, or neither");
	if (request->flags & ~(uint64_t)(RAWPMC_REQUEST_PER_THREAD | RAWPMC_REQUEST_ONE_THREAD))
		return bad_input("the request has a flag that this librawpmc does not know");
	if (request->pid ? !!request->cgroups : request->flags & RAWPMC_REQUEST_ONE_THREAD)
		return bad_input("give a process, or a thread's ID as the pid, or cgroups");
	return 0;
}

static uint32_t config_flags(const struct rawpmc_request *request)
{
	return (request->pid ? RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK : 0) |
	       (request->cpus && cpuset_text_is_all(request->cpus) ? RAWPMC_CONFIG_ALL_CPUS : 0) |
	       (request->flags & RAWPMC_REQUEST_PER_THREAD ? RAWPMC_CONFIG_PER_THREAD : 0) |
	       (request->flags & RAWPMC_REQUEST_ONE_THREAD ? RAWPMC_CONFIG_ONE_THREAD : 0);
}

static int take_cpus(struct cpuset *cpus, const char *text)
{
	struct cpuset online;
	const char *problem;

	cpuset_from_sysfs(&online, "online");
	problem = text ? cpuset_parse(cpus, text, &online) : NULL;
	return problem ? bad_input(BAD_CPU_LIST, text, problem) : 0;
}

static int keep_if_sound(struct rawpmc_session **session, int err)
{
	if (err) {
		rawpmc_session_close(*session);
		*session = NULL;
	}
	return err;
}

int rawpmc_session_open(struct rawpmc_session **session, const struct rawpmc_request *request)
{
	struct rawpmc_request known = {};
	int err = take_request(&known, request);
	struct session_request inner = {
		.pid = known.pid,
		.cgroups = known.cgroups,
		.plan = { .events = known.events,
			  .trigger = known.trigger,
			  .mode = known.multiplex_ns ? PLAN_ROTATE : PLAN_REFUSE },
		.params = { .interval_ns = known.interval_ns,
			    .duration_ns = known.duration_ns,
			    .period = known.period,
			    .slice_ns = known.multiplex_ns,
			    .seed = known.multiplex_ns ? monotonic_ns() : 0,
			    .flags = config_flags(&known) },
		.every = known.period,
	};

	*session = NULL;
	err = err ?: take_cpus(&inner.cpus, known.cpus);
	return err ?: keep_if_sound(session, session_open_and_configure(session, &inner));
}

int rawpmc_session_join(struct rawpmc_session **session, const char *cpus)
{
	struct session_request request = {};

	*session = NULL;
	return take_cpus(&request.cpus, cpus) ?:
		       keep_if_sound(session, session_join(session, &request));
}

/*
 * A program has no summary to tell it that its process also ran on other CPUs. The module
 * says only for how long, so this flags the rows that began before the visit that finds more.
 */
static void note_uncounted_time(struct rawpmc_session *session)
{
	struct rawpmc_status status = {};

	if (!(session->run.params.flags & RAWPMC_CONFIG_TASK) ||
	    session->noted_horizon_ns == session->merge.horizon_ns)
		return;
	session->noted_horizon_ns = session->merge.horizon_ns;
	session_get_status(session, &status);
	if (status.uncounted_ns != session->uncounted_ns)
		session->uncounted_until_ns = monotonic_ns();
	session->uncounted_ns = status.uncounted_ns;
}

static const struct rawpmc_row *publish(struct rawpmc_session *session, const struct row *row)
{
	for (unsigned int i = 0; i < session->plan.columns.count; i++)
		session->counts[i] =
			row->cells.measured & BIT64(i) ? row->cells.counts[i] : RAWPMC_NOT_MEASURED;
	session->row = (struct rawpmc_row){ .time_ns = row->time_ns,
					    .elapsed_ns = row->elapsed_ns,
					    .cpu = row->layout->cpu,
					    .flags = row->flags,
					    .counts = session->counts };
	if (row->time_ns - row->elapsed_ns < session->uncounted_until_ns)
		session->row.flags |= RAWPMC_ROW_GAP;
	if (!row->task)
		return &session->row;
	session->row.cgroup = task_cgroup(&session->run, row->task);
	if (session->run.params.flags & RAWPMC_CONFIG_PER_THREAD)
		session->row.thread = row->task->name;
	session->row.pid = (int32_t)row->task->pid;
	session->row.tid = (int32_t)row->task->tid;
	return &session->row;
}

/* A row that is split is handed out task by task, through @part. */
static const struct row *next_row(struct rawpmc_session *session, struct row *part)
{
	const struct row *row = session->split_row;

	note_uncounted_time(session);
	while (!row || session->next_task == row->tasks->count) {
		row = session_next_row(session);
		session->next_task = 0;
		session->split_row = row && shows_as_tasks(row) ? row : NULL;
		if (!session->split_row)
			return row;
	}
	task_row(part, row, row->tasks->list[session->next_task++]);
	return part;
}

int rawpmc_session_next(struct rawpmc_session *session, const struct rawpmc_row **row,
			int timeout_ms)
{
	const struct row *found;
	struct row part;

	*row = NULL;
	if (!session->run.start_ns)
		return bad_input("the session has not started; call rawpmc_session_start()");
	for (bool visited = false; !(found = next_row(session, &part)); visited = true) {
		int wait_ms = VISIT_NS / NS_PER_MS;

		if (session->stopped)
			return 0;
		if (visited && !timeout_ms)
			return failure(-ETIMEDOUT, "no row has come yet");
		if (visited) {
			wait_ms = timeout_ms > 0 && timeout_ms < wait_ms ? timeout_ms : wait_ms;
			timeout_ms -= timeout_ms > 0 ? wait_ms : 0;
			poll(&(struct pollfd){ .fd = session->pidfd, .events = POLLIN }, 1,
			     wait_ms);
		}
		if (session_is_over(session))
			rawpmc_session_stop(session);
		else
			session_refresh(session);
	}
	*row = publish(session, found);
	return 1;
}

const char *rawpmc_session_column(const struct rawpmc_session *session, unsigned int column)
{
	return column < session->plan.columns.count ? session->plan.columns.names[column] : NULL;
}

const char *rawpmc_session_notes(const struct rawpmc_session *session)
{
	return session->notes ?: "";
}
