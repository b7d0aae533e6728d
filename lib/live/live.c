// SPDX-License-Identifier: MIT
/* A run from its start to its stop. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"
#include "live/live.h"

/* Records newer than this wait for the next visit, when slower CPUs have theirs too. */
#define SETTLE_NS NS_PER_MS
/* For all CPUs to reach the end by themselves. One that is offline cannot. */
#define END_GRACE_NS (20 * NS_PER_MS)

int live_new(struct live **live, const struct live_request *request)
{
	*live = calloc(1, sizeof(**live));
	if (!*live)
		return out_of_memory();
	(*live)->request = *request;
	(*live)->pidfd = (*live)->thread_fd = (*live)->epoll_fd = (*live)->timer_fd = -1;
	return 0;
}

void live_release(struct live *live)
{
	rawpmc_close(live->pmc);
	live->pmc = NULL;
	live_close_fd(live);
	merge_free(&live->merge);
}

void live_close(struct live *live)
{
	if (!live)
		return;
	live_release(live);
	if (live->pidfd >= 0)
		close(live->pidfd);
	if (live->thread_fd >= 0)
		close(live->thread_fd);
	live_close_cgroups(live);
	plan_free(&live->plan);
	free(live->pmus);
	free(live->notes);
	free(live);
}

/*
 * Busy threads can keep a reader from the CPU for longer than any ring lasts. The module
 * then adds up their regions instead, if it knows how far the reader is. A flight recorder
 * wants its rings overwritten, and a limit on rows leaves some of them unread.
 */
static bool report_consumed(struct live *live)
{
	live->merge.has_consumed = false;
	return live->pmc && live->run.params.flags & RAWPMC_CONFIG_REGIONS &&
	       !live->request.last_ns && !live->request.max_rows &&
	       !rawpmc_ioctl(live->pmc->fd, RAWPMC_IOC_CONSUMED, live->merge.consumed);
}

static int start_counting(struct live *live)
{
	const struct merge *merge = &live->merge;
	int err;

	report_consumed(live);
	err = live->joined ? 0 : rawpmc_start(live->pmc);
	if (err == -ENXIO)
		return failure(-EIO, "a CPU went offline just before the start; try again");
	if (err)
		return failure(err, "the counters were lost just before the start (%s); try again",
			       strerror(-err));
	if (live->joined && !__atomic_load_n(&merge_header(merge, 0)->head, __ATOMIC_ACQUIRE) &&
	    !merge_nr_complete(merge))
		return failure(-EAGAIN, "that measurement has not started yet");
	return 0;
}

int live_start(struct live *live)
{
	uint64_t duration_ns = live->request.params.duration_ns;
	int err = start_counting(live);

	if (err)
		return err;
	live->run.start_ns = merge_header(&live->merge, 0)->start_ns;
	live->end_ns = (live->joined ? monotonic_ns() : live->run.start_ns) + duration_ns;
	if (live->joined && duration_ns)
		live->merge.limit_ns = live->end_ns;
	live->merge.max_rows = live->request.max_rows;
	live->stopped = false;
	return 0;
}

bool live_is_over(const struct live *live)
{
	const struct rawpmc_params *params = &live->request.params;
	struct pollfd process = { .fd = live->pidfd, .events = POLLIN };

	if (merge_is_complete(&live->merge) || merge_is_exhausted(&live->merge))
		return true;
	if (merge_nr_complete(&live->merge) && (params->flags & RAWPMC_CONFIG_STOP_ABOVE))
		return true;
	if (params->duration_ns && monotonic_ns() > live->end_ns + END_GRACE_NS)
		return true;
	if (live->thread_fd >= 0)
		return !rawpmc_thread_is_alive(live->thread_fd);
	return process.fd >= 0 && poll(&process, 1, 0) > 0;
}

void live_refresh(struct live *live)
{
	struct merge *merge = &live->merge;
	bool ended = live->stopped && merge_nr_complete(merge) == merge->count;

	/* After its own stop, a session has only sums of regions to wait for. */
	if (live->stopped && live->pmc)
		merge_refresh(merge, ended ? UINT64_MAX : UINT64_MAX - 1);
	else
		merge_refresh(merge,
			      ended ? UINT64_MAX :
				      (live->stopped ? live->stop_ns : monotonic_ns()) - SETTLE_NS);
}

const struct rawpmc_record *live_next_record(struct live *live, unsigned int *index)
{
	const struct rawpmc_record *record = merge_next(&live->merge, index);

	if (record || !live->merge.has_consumed || !report_consumed(live) || !live->stopped)
		return record;
	live_refresh(live);
	return merge_next(&live->merge, index);
}

void live_stop(struct live *live)
{
	if (live->stopped)
		return;
	live->completed = merge_nr_complete(&live->merge);
	live->stop_ns = monotonic_ns();
	if (live->pmc)
		rawpmc_stop(live->pmc);
	live->stopped = true;
}

uint64_t live_rewind(struct live *live)
{
	return merge_seek_back(&live->merge, live->request.last_ns);
}

uint64_t live_get_status(const struct live *live, struct rawpmc_status *status)
{
	uint64_t earliest = 0;

	rawpmc_reader_get_status(live->merge.rings->reader, status, sizeof(*status));
	for (unsigned int i = 0; i < live->merge.count; i++) {
		uint64_t since = merge_header(&live->merge, i)->suspect_since_ns;

		if (since && (!earliest || since < earliest))
			earliest = since;
	}
	return earliest;
}
