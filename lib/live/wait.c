// SPDX-License-Identifier: MIT
/* When to visit the rings again. Their writers wake nobody, so that is mostly a matter of time. */
#include <string.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "live/live.h"

/* Unless it has mappings to track, a flight recorder only looks whether it is overdue. */
#define FLIGHT_VISIT_NS NS_PER_SEC
/* Waking up costs the kernel as much as twenty snapshots do. */
#define SLOW_VISIT_NS (50 * NS_PER_MS)

/* Only the timer fills the rings, and they hold many times what it writes in a slow visit. */
static bool can_visit_slowly(const struct rawpmc_params *params)
{
	return !(params->flags & (RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_IP)) && !params->period &&
	       rawpmc_slots_for(params, 8 * SLOW_VISIT_NS) <= params->nr_slots;
}

/* How long until the run is due to end, by its duration or its rows. */
static uint64_t remaining_ns(const struct live *live)
{
	const struct live_request *request = &live->request;
	uint64_t now = monotonic_ns(), end_ns = UINT64_MAX, span_ns;

	if (request->params.duration_ns)
		end_ns = live->end_ns;
	if (!__builtin_mul_overflow(request->max_rows, request->params.interval_ns, &span_ns) &&
	    span_ns && span_ns < end_ns - live->run.start_ns)
		end_ns = live->run.start_ns + span_ns;
	return end_ns > now ? end_ns - now : 0;
}

uint64_t live_visit_ns(const struct live *live, bool prompt)
{
	const struct rawpmc_params *params = &live->run.params;

	if (live->request.last_ns && !(params->flags & RAWPMC_CONFIG_IP))
		return FLIGHT_VISIT_NS;
	if (prompt || !can_visit_slowly(params) || remaining_ns(live) <= SLOW_VISIT_NS)
		return VISIT_NS;
	return SLOW_VISIT_NS;
}

void live_sleep(struct live *live, uint64_t visit_ns)
{
	struct itimerspec timer = { .it_value = { (time_t)(visit_ns / NS_PER_SEC),
						  (long)(visit_ns % NS_PER_SEC) } };

	if (live->timer_fd >= 0)
		timerfd_settime(live->timer_fd, 0, &timer, NULL);
}

static int watch(const struct live *live, int fd, uint32_t events)
{
	return epoll_ctl(live->epoll_fd, EPOLL_CTL_ADD, fd,
			 &(struct epoll_event){ .events = events });
}

static int open_fds(struct live *live)
{
	const struct rawpmc_params *params = &live->run.params;
	/* Polling a ring has the kernel look at it a hundred times a second. */
	bool watches_rings = live->request.last_ns &&
			     (params->duration_ns || params->flags & RAWPMC_CONFIG_STOP_ABOVE);

	live->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (live->epoll_fd < 0)
		return -1;
	live->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	if (live->timer_fd < 0 || watch(live, live->timer_fd, EPOLLIN) ||
	    (live->pidfd >= 0 && watch(live, live->pidfd, EPOLLIN)))
		return -1;
	for (unsigned int i = 0; watches_rings && i < live->merge.count; i++)
		if (watch(live, rawpmc_reader_fd(live->merge.rings[i].reader), 0))
			return -1;
	return 0;
}

int live_fd(struct live *live, uint64_t visit_ns)
{
	int err;

	if (live->epoll_fd >= 0)
		return live->epoll_fd;
	if (open_fds(live)) {
		err = -errno;
		live_close_fd(live);
		return failure(err, "cannot wait for the rings: %s", strerror(-err));
	}
	live_sleep(live, visit_ns);
	return live->epoll_fd;
}

void live_close_fd(struct live *live)
{
	if (live->epoll_fd >= 0)
		close(live->epoll_fd);
	if (live->timer_fd >= 0)
		close(live->timer_fd);
	live->epoll_fd = live->timer_fd = -1;
}
