/* SPDX-License-Identifier: MIT */
/*
 * A session takes the runs of one source, live or recorded. Each record goes one way:
 * to the recorder and the regions, and as rows to the totals, the sums and the program.
 */
#ifndef RAWPMC_SESSION_H
#define RAWPMC_SESSION_H

#include "live/live.h"
#include "recording/window.h"
#include "rows/interval.h"
#include "totals/regions.h"

enum run_state {
	RUN_NONE,
	RUN_CONFIGURED,
	RUN_STARTED,
	RUN_BEGUN, /* it has been passed on as far as its beginning */
	RUN_ENDED,
};

/* The rows that one record has ended, for rawpmc_session_next(). */
struct queue {
	bool used;
	size_t count, nr_entries;
	struct rawpmc_sum **entries;
	size_t next, next_part;
	uint64_t uncounted_ns; /* the process's time on other CPUs */
	uint64_t uncounted_until_ns; /* when that was last seen to grow */
};

struct rawpmc_session {
	struct consumer consumer;
	struct rawpmc_request request;
	struct rawpmc_hooks hooks;
	void *context;
	struct rawpmc_info info;
	bool planned;

	/* Either this: */
	struct live *live;
	struct experiment *experiment;
	unsigned int nr_started;
	enum run_state state;
	struct outcome outcome;
	bool had_last_visit;
	bool cancelled; /* a hook wants no more records */
	/* or this: */
	struct recording *recording;
	struct window window;
	struct filter filter;
	char *notes;

	const struct run *run;
	struct run names; /* the first run's cgroups, and nothing else */
	struct quantities quantities;
	struct row_builder rows;
	bool has_last_row;
	bool adds_up;
	struct interval interval;
	struct totals totals;
	struct regions regions;
	bool finished; /* the next run begins new totals */
	struct consumer *recorder;
	struct queue queue;
	struct tree_result tree;
};

/* session.c. It has no source yet. */
int session_new(struct rawpmc_session **result, const struct rawpmc_request *request);

/* request.c */
int take_request(struct rawpmc_request *request, const struct rawpmc_request *given);
struct plan_request plan_request_of(const struct rawpmc_request *request);
int make_live_request(struct live_request *live, const struct rawpmc_request *request);

/* info.c */
/* Once the session has its experiment, or that has changed. */
int describe_experiment(struct rawpmc_session *session);
int describe_run(struct rawpmc_session *session, const struct run *run);
void free_description(struct rawpmc_session *session);

/* consume.c */
extern const struct consumer session_consumer;
int session_take_record(struct consumer *consumer, unsigned int index,
			const struct rawpmc_record *record);

/* dispatch.c */
/* Pass on the beginning of a run that has started, unless that was done. */
int session_begin(struct rawpmc_session *session);
/* Make the records so far available to live_next_record(). */
void session_visit(struct rawpmc_session *session);

/* next.c */
int queue_add(struct queue *queue, const struct rawpmc_row *row);
void queue_free(struct queue *queue);

#endif /* RAWPMC_SESSION_H */
