/* SPDX-License-Identifier: GPL-2.0 */
/* What the live commands share: a session's runs, with CMD inside them, fed to a sink. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "options/options.h"
#include "process/opt_in.h"
#include "process/process.h"

struct measurement;

/* What a command does with the records. */
struct client {
	int (*open_sink)(struct sink **sink, const struct measurement *measurement);
	bool takes_terminal;
};

/* It prints rows in the format that the options choose. */
extern const struct client rows_client;

struct measurement {
	const struct options *options;
	const struct client *client;
	struct rawpmc_session *session;
	const struct rawpmc_info *info;
	size_t notes_shown; /* bytes of the session's */
	struct sink *sink;
	struct tracker *tracker; /* during a run that samples addresses */
	struct heap_reader *heap; /* during a run with --heap */
	struct child child;
	struct opt_in opt_in;
	int exit_status; /* CMD's in the latest run, as for rawpmc_session_set_exit() */
	bool lost_dump;
	volatile bool stopped;
	volatile bool outlasted; /* by CMD, which may have exited since */
};

/* conflicts.c: refuse what cannot go together, and derive what follows from the rest. */
int settle_measurement(struct options *options);

/* sampling.c: the first and the last steps of that. */
int check_sampling(struct options *options);
int settle_sampling(struct options *options);

/* preload.c: have CMD load librawpmc-NAME.so. */
int add_preload(struct options *options, const char *name);

/* markers.c: one more step. */
int settle_markers(struct options *options);

/* claim.c: something that needs the counters. Both calls return a negative errno. */
struct claim {
	int (*configure)(void *owner, uint32_t *refusal);
	int (*plan_again)(void *owner); /* without the counters that firmware keeps */
	void *owner;
};

/* Do whatever that takes: wait for perf or another measurement, or plan round the firmware. */
int claim_counters(const struct claim *claim, const struct options *options);

/* measure.c: both return the exit status. */
int measure(const struct options *options, const struct client *client);
/* For a session that is not planned yet. */
int measure_session(struct rawpmc_session *session, const struct options *options,
		    const struct client *client);

/* collect.c: feed the sink one started run, to its end. */
int collect_run(struct measurement *measurement);
/* Finish the sink, if any. Returns @status if that is a failure, else the sink's. */
int finish_sink(struct measurement *measurement, int status);

#endif /* CLI_MEASURE_H */
