// SPDX-License-Identifier: MIT
/* A run from its start to its stop, and the rows in between. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "session/session.h"

/* Records newer than this wait for the next visit, when slower CPUs have theirs too. */
#define SETTLE_NS NS_PER_MS
/* For all CPUs to reach the end by themselves. One that is offline cannot. */
#define END_GRACE_NS (20 * NS_PER_MS)

int session_new(struct rawpmc_session **session, const struct session_request *request)
{
	*session = calloc(1, sizeof(**session));
	if (!*session)
		return out_of_memory();
	(*session)->request = *request;
	(*session)->pidfd = (*session)->thread_fd = -1;
	return 0;
}

void session_release(struct rawpmc_session *session)
{
	rawpmc_close(session->pmc);
	session->pmc = NULL;
	merge_free(&session->merge);
	row_builder_free(&session->rows);
}

void rawpmc_session_close(struct rawpmc_session *session)
{
	if (!session)
		return;
	session_release(session);
	if (session->pidfd >= 0)
		close(session->pidfd);
	if (session->thread_fd >= 0)
		close(session->thread_fd);
	session_close_cgroups(session);
	plan_free(&session->plan);
	free(session->pmus);
	free(session->notes);
	free(session);
}

/*
 * Busy threads can keep a reader from the CPU for longer than any ring lasts. The module
 * then adds up their regions instead, if it knows how far the reader is. A flight recorder
 * wants its rings overwritten, and a limit on rows leaves some of them unread.
 */
static bool report_consumed(struct rawpmc_session *session)
{
	session->merge.has_consumed = false;
	return session->pmc && session->run.params.flags & RAWPMC_CONFIG_REGIONS &&
	       !session->request.last_ns && !session->request.max_rows &&
	       !rawpmc_ioctl(session->pmc->fd, RAWPMC_IOC_CONSUMED, session->merge.consumed);
}

static int start_counting(struct rawpmc_session *session)
{
	const struct merge *merge = &session->merge;
	int err;

	report_consumed(session);
	err = session->joined ? 0 : rawpmc_start(session->pmc);
	if (err == -ENXIO)
		return failure(-EIO, "a CPU went offline just before the start; try again");
	if (err)
		return failure(err, "the counters were lost just before the start (%s); try again",
			       strerror(-err));
	if (!__atomic_load_n(&merge_header(merge, 0)->head, __ATOMIC_ACQUIRE) &&
	    !merge_nr_complete(merge))
		return failure(-EAGAIN, "that measurement has not started yet");
	return 0;
}

int rawpmc_session_start(struct rawpmc_session *session)
{
	uint64_t duration_ns = session->request.params.duration_ns;
	int err;

	/* First, so that a caller who counts itself does not count this. */
	row_builder_free(&session->rows);
	err = row_builder_init(&session->rows, &session->run, session->plan.columns.count) ?:
		      start_counting(session);
	if (err)
		return err;
	session->run.start_ns = merge_header(&session->merge, 0)->start_ns;
	session->end_ns = (session->joined ? monotonic_ns() : session->run.start_ns) + duration_ns;
	if (session->joined && duration_ns)
		session->merge.limit_ns = session->end_ns;
	session->merge.max_rows = session->request.max_rows;
	session->stopped = session->flushed = false;
	session->split_row = NULL;
	return 0;
}

bool session_is_over(const struct rawpmc_session *session)
{
	const struct rawpmc_params *params = &session->request.params;
	struct pollfd process = { .fd = session->pidfd, .events = POLLIN };

	if (merge_is_complete(&session->merge) || merge_is_exhausted(&session->merge))
		return true;
	if (merge_nr_complete(&session->merge) && (params->flags & RAWPMC_CONFIG_STOP_ABOVE))
		return true;
	if (params->duration_ns && monotonic_ns() > session->end_ns + END_GRACE_NS)
		return true;
	if (session->thread_fd >= 0)
		return !rawpmc_thread_is_alive(session->thread_fd);
	return process.fd >= 0 && poll(&process, 1, 0) > 0;
}

void session_refresh(struct rawpmc_session *session)
{
	struct merge *merge = &session->merge;
	bool ended = session->stopped && merge_nr_complete(merge) == merge->count;

	/* After its own stop, a session has only sums of regions to wait for. */
	if (session->stopped && session->pmc)
		merge_refresh(merge, ended ? UINT64_MAX : UINT64_MAX - 1);
	else
		merge_refresh(merge, ended ? UINT64_MAX : monotonic_ns() - SETTLE_NS);
}

const struct rawpmc_record *session_next_record(struct rawpmc_session *session, unsigned int *index)
{
	const struct rawpmc_record *record = merge_next(&session->merge, index);

	if (record || !session->merge.has_consumed || !report_consumed(session) ||
	    !session->stopped)
		return record;
	session_refresh(session);
	return merge_next(&session->merge, index);
}

void rawpmc_session_stop(struct rawpmc_session *session)
{
	if (session->pmc)
		rawpmc_stop(session->pmc);
	session->stopped = true;
	session_refresh(session);
}

uint64_t session_rewind(struct rawpmc_session *session)
{
	return merge_seek_back(&session->merge, session->request.last_ns);
}

uint64_t session_get_status(const struct rawpmc_session *session, struct rawpmc_status *status)
{
	uint64_t earliest = 0;

	rawpmc_reader_get_status(session->merge.rings->reader, status, sizeof(*status));
	for (unsigned int i = 0; i < session->merge.count; i++) {
		uint64_t since = merge_header(&session->merge, i)->suspect_since_ns;

		if (since && (!earliest || since < earliest))
			earliest = since;
	}
	return earliest;
}

const struct row *session_next_row(struct rawpmc_session *session)
{
	const struct row *row;

	while (!(row = row_builder_next(&session->rows))) {
		unsigned int index = 0;
		const struct rawpmc_record *record = session_next_record(session, &index);

		if (!record && (!session->stopped || session->flushed))
			break;
		session->flushed = !record;
		row_builder_add(&session->rows, index, record);
	}
	return row;
}
