// SPDX-License-Identifier: GPL-2.0
#include <unistd.h>

#include "output/flags.h"
#include "output/sink.h"

#define PROGRESS_NS (250 * NS_PER_MS)

static bool is_muted;

void sink_attach(struct sink *sink, struct rawpmc_session *session,
		 const struct rawpmc_hooks *hooks)
{
	sink->session = session;
	sink->info = rawpmc_session_info(session);
	rawpmc_session_set_hooks(session, hooks, sink);
}

static int without_enough(int status)
{
	return status == SINK_ENOUGH ? STATUS_OK : status;
}

int sink_finish(struct sink *sink, int status)
{
	struct rawpmc_session *session = sink->session;
	int ending = without_enough(hook_status(rawpmc_session_finish(session)));

	rawpmc_session_set_hooks(session, NULL, NULL);
	return worse(without_enough(status) ?: ending, without_enough(sink->finish(sink)));
}

int replay(struct rawpmc_session *session, const struct rawpmc_hooks *hooks, void *context)
{
	int result = rawpmc_session_set_hooks(session, hooks, context) ?:
			     rawpmc_session_end_run(session);

	return without_enough(hook_status(result ?: rawpmc_session_finish(session))) ?:
		       flags_verdict(rawpmc_session_info(session)->summary->flags);
}

void show_progress(const char *activity, double done)
{
	static uint64_t next_ns;
	static bool is_shown;
	uint64_t now = monotonic_ns();

	if (!activity) {
		if (is_shown)
			fputs("\r\033[K", stderr);
		is_shown = false;
		next_ns = 0;
	} else if (now >= next_ns) {
		if (next_ns && !is_muted && isatty(STDERR_FILENO))
			is_shown = fprintf(stderr, "\r%s: %3.0f%%", activity, 100 * done) > 0;
		next_ns = now + PROGRESS_NS;
	}
}

void progress_mute(void)
{
	is_muted = true;
}
