// SPDX-License-Identifier: MIT
/* Rows one at a time, for a program that would rather ask than be called. */
#include <poll.h>
#include <stdlib.h>

#include "session/session.h"

int queue_add(struct queue *queue, const struct rawpmc_row *row)
{
	if (queue->count == queue->nr_entries) {
		if (make_room(&queue->entries, queue->nr_entries, sizeof(void *)) ||
		    rawpmc_sum_new(&queue->entries[queue->nr_entries]))
			return -ENOMEM;
		queue->nr_entries++;
	}
	rawpmc_sum_clear(queue->entries[queue->count]);
	return rawpmc_sum_add(queue->entries[queue->count++], row);
}

void queue_free(struct queue *queue)
{
	for (size_t i = 0; i < queue->nr_entries; i++)
		rawpmc_sum_free(queue->entries[i]);
	free(queue->entries);
}

/* A row that is split is handed out part by part. One without parts matters only for its flags. */
static const struct rawpmc_row *queue_take(struct queue *queue)
{
	while (queue->next < queue->count) {
		struct rawpmc_sum *entry = queue->entries[queue->next];
		struct rawpmc_row *row = &entry->row;

		if (!queue->next_part && rawpmc_sum_row(entry) &&
		    entry->start_ns < queue->uncounted_until_ns)
			row_add_flags(row, RAWPMC_ROW_GAP);
		if (queue->next_part < row->nr_parts)
			return row->parts[queue->next_part++];
		queue->next++;
		queue->next_part = 0;
		if (!row->split || (!row->nr_parts && row->flags & ~RAWPMC_ROW_LATE))
			return row;
	}
	queue->next = queue->count = 0;
	return NULL;
}

/*
 * A program may not look at the summary, which tells that its process also ran on other CPUs. The
 * module says only for how long, so this flags the rows that began before the visit that finds more.
 */
static void note_uncounted_time(struct rawpmc_session *session)
{
	struct queue *queue = &session->queue;
	struct rawpmc_status status = {};

	if (!(session->live->run.params.flags & RAWPMC_CONFIG_TASK))
		return;
	live_get_status(session->live, &status);
	if (status.uncounted_ns != queue->uncounted_ns)
		queue->uncounted_until_ns = monotonic_ns();
	queue->uncounted_ns = status.uncounted_ns;
}

static void visit(struct rawpmc_session *session)
{
	if (rawpmc_session_is_over(session))
		rawpmc_session_stop(session);
	session_visit(session);
	note_uncounted_time(session);
	session->info.visit_ns = live_visit_ns(session->live, true);
	live_sleep(session->live, session->info.visit_ns);
}

/* @timeout_ms is what is left of it afterwards. */
static int wait_for_rings(struct rawpmc_session *session, int *timeout_ms)
{
	struct pollfd ready = { .fd = rawpmc_session_fd(session), .events = POLLIN };
	uint64_t start_ns = monotonic_ns(), waited_ms;

	if (ready.fd < 0)
		return ready.fd;
	if (!*timeout_ms)
		return failure(-ETIMEDOUT, "no row has come yet");
	poll(&ready, 1, *timeout_ms);
	waited_ms = (monotonic_ns() - start_ns + NS_PER_MS - 1) / NS_PER_MS;
	if (*timeout_ms > 0)
		*timeout_ms = waited_ms < (uint64_t)*timeout_ms ? *timeout_ms - (int)waited_ms : 0;
	return 0;
}

static int step_live(struct rawpmc_session *session, int *timeout_ms, bool *visited)
{
	const struct rawpmc_record *record;
	unsigned int index;
	int err = session_begin(session);

	if (err)
		return err;
	record = live_next_record(session->live, &index);
	if (record)
		return session_take_record(&session->consumer, index, record);
	if (session->had_last_visit)
		return rawpmc_session_end_run(session);
	err = *visited && !session->live->stopped ? wait_for_rings(session, timeout_ms) : 0;
	if (!err)
		visit(session);
	*visited = true;
	return err;
}

int rawpmc_session_next(struct rawpmc_session *session, const struct rawpmc_row **row,
			int timeout_ms)
{
	bool visited = false;
	int err = 0;

	*row = NULL;
	if (!session->planned)
		return bad_input("the session has no plan; call rawpmc_session_plan()");
	session->queue.used = true;
	while (!err && !(*row = queue_take(&session->queue))) {
		if (session->live ? session->state == RUN_ENDED : session->recording->replay.ended)
			return rawpmc_session_end_run(session);
		err = session->live ? step_live(session, &timeout_ms, &visited) :
				      recording_step(session->recording);
	}
	if (!*row)
		totals_refresh(&session->totals);
	return err ?: !!*row;
}
