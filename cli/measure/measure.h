/* SPDX-License-Identifier: GPL-2.0 */
/* What the live commands share: a session's runs, with CMD inside them, fed to a sink. */
#ifndef CLI_MEASURE_H
#define CLI_MEASURE_H

#include "options/options.h"
#include "process/opt_in.h"
#include "process/process.h"

/* What a command does with the records. */
struct client {
	int (*open_sink)(struct sink **sink, const struct options *options);
	bool takes_terminal;
};

/* It prints rows in the format that the options choose. */
extern const struct client rows_client;

struct measurement {
	const struct options *options;
	const struct client *client;
	struct rawpmc_session *session;
	struct experiment experiment;
	struct outcome outcome; /* of the latest run */
	struct sink *sink;
	struct child child;
	struct opt_in opt_in;
	bool begun; /* the sink has had its begin() */
	bool paused_watchdog;
	bool lost_dump;
	volatile bool stopped;
	volatile bool ended_early;
	volatile bool outlasted; /* by CMD, which may have exited since */
};

/* conflicts.c: refuse what cannot go together, and derive what follows from the rest. */
int settle_measurement(struct options *options);

/* measure.c: both return the exit status. */
int measure(const struct options *options, const struct client *client);
/* For a session that is planned or joined already. */
int measure_joined(struct rawpmc_session *session, const struct options *options,
		   const struct client *client);
/* Do whatever it takes to get the counters for a planned session, and give them back. */
int try_counters(struct rawpmc_session *session, const struct options *options);

/* collect.c: feed the sink one started run, from begin_run() to end_run(). */
int collect_run(struct measurement *measurement);
/* Finish the sink, if any. Returns @status if that is a failure, else the sink's. */
int finish_sink(struct measurement *measurement, int status);

#endif /* CLI_MEASURE_H */
