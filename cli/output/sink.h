/* SPDX-License-Identifier: GPL-2.0 */
/* What a command does with a session's rows, whether they are live or replayed. */
#ifndef CLI_OUTPUT_SINK_H
#define CLI_OUTPUT_SINK_H

#include "util/util.h"

/*
 * A sink has this as its first member, and is the context of its hooks. They and @idle return a
 * status or SINK_ENOUGH. @idle, which may be NULL, comes whenever a live session has no more for
 * now. @finish always comes, even with no run, and frees the sink. It returns the exit status.
 */
struct sink {
	struct rawpmc_session *session;
	const struct rawpmc_info *info;
	int (*idle)(struct sink *sink);
	int (*finish)(struct sink *sink);
};

void sink_attach(struct sink *sink, struct rawpmc_session *session,
		 const struct rawpmc_hooks *hooks);
/* Returns @status if that is a failure, and otherwise the sink's own. */
int sink_finish(struct sink *sink, int status);
/* All of a recording through @hooks, which may be NULL. Returns the status for its flags. */
int replay(struct rawpmc_session *session, const struct rawpmc_hooks *hooks, void *context);

/* For a call that passes on the status of a hook. */
static inline int hook_status(int result)
{
	return result < 0 ? explain_error(result) : result;
}

/* For a request's progress. After progress_mute() it shows nothing. */
void show_progress(const char *activity, double done);
void progress_mute(void);

static inline double seconds_into_run(const struct rawpmc_info *info, uint64_t time_ns)
{
	return (double)(int64_t)(time_ns - info->start_ns) / NS_PER_SEC;
}

/* Whether there are times when a CPU runs but does not count. */
static inline bool counts_only_tasks(const struct rawpmc_info *info)
{
	return info->params->flags & (RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_CGROUPS);
}

/* A scrap of an interval, whose rate would show the skew between reads as a spike. */
static inline bool is_too_short(const struct rawpmc_row *row)
{
	return !row->elapsed_ns || (!row->whole && row->elapsed_ns < RAWPMC_MIN_INTERVAL_NS / 2);
}

/* Events a second, in a row that took any time. */
static inline double row_rate(const struct rawpmc_row *row, unsigned int column)
{
	return (double)row->counts[column] * NS_PER_SEC / (double)row->elapsed_ns;
}

#endif /* CLI_OUTPUT_SINK_H */
