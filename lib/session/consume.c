// SPDX-License-Identifier: MIT
/* The one way of a record, from either source to the totals and the program's hooks. */
#include "recording/recorder.h"
#include "session/session.h"

#define HOOK(session, name, ...) \
	((session)->hooks.name ? (session)->hooks.name((session)->context, ##__VA_ARGS__) : 0)
#define RECORD(session, name, argument...) \
	((session)->recorder ? (session)->recorder->name((session)->recorder, argument) : 0)

static bool keeps_regions(const struct rawpmc_session *session)
{
	return session->request.flags & RAWPMC_REQUEST_REGIONS;
}

static bool queues(const struct rawpmc_session *session, bool sums)
{
	return session->queue.used && !!(session->request.flags & RAWPMC_REQUEST_SUM) == sums;
}

/* Into the totals, which may then close before the program sees it. */
static int end_sum(struct rawpmc_session *session, const struct rawpmc_row **sum)
{
	*sum = interval_end(&session->interval, &session->rows);
	return *sum && adds_up_intervals(&session->totals) ?
		       totals_add_interval(&session->totals, *sum) :
		       0;
}

static int pass_sum(struct rawpmc_session *session, const struct rawpmc_row *sum)
{
	int err = 0;

	if (sum)
		err = queues(session, true) ? queue_add(&session->queue, sum) :
					      HOOK(session, sum, sum);
	rawpmc_sum_clear(&session->interval.sum);
	return err;
}

static int flush_sum(struct rawpmc_session *session)
{
	const struct rawpmc_row *sum;
	int err = end_sum(session, &sum);

	return pass_sum(session, sum) ?: err;
}

static inline int pass_row(struct rawpmc_session *session, const struct rawpmc_row *row)
{
	if (totals_add_row(&session->totals, row))
		return -ENOMEM;
	return queues(session, false) ? queue_add(&session->queue, row) : HOOK(session, row, row);
}

static COLD int add_up_row(struct rawpmc_session *session, const struct rawpmc_row *row)
{
	struct interval *interval = &session->interval;
	int err = interval_ends_before(interval, &session->rows, row) ? flush_sum(session) : 0;
	int ends;

	err = pass_row(session, row) ?: err;
	ends = interval_add(interval, &session->rows, row);
	return (ends > 0 ? flush_sum(session) : ends) ?: err;
}

static inline int take_row(struct rawpmc_session *session, struct rawpmc_row *row)
{
	/* The rows that end a run say if it was killed or cut short. */
	if (row->ended_by == RAWPMC_RECORD_STOP) {
		session->has_last_row = true;
		row_add_flags(row, session->experiment->ending);
	}
	return session->adds_up ? add_up_row(session, row) : pass_row(session, row);
}

static inline int take_rows(struct rawpmc_session *session, unsigned int index,
			    const struct rawpmc_record *record)
{
	struct rawpmc_row *row;
	int err = 0;

	row_builder_add(&session->rows, index, record);
	while ((row = row_builder_next(&session->rows)))
		err = take_row(session, row) ?: err;
	return err ?: session->rows.err;
}

/* A window that starts at a time may start a row late, and one that starts at a mark anywhere. */
static COLD void note_baseline(struct rawpmc_session *session, const struct rawpmc_record *record)
{
	struct rawpmc_summary *summary = &session->totals.summary;
	const struct bound *from = &session->window.from;
	uint64_t start_ns = session->info.start_ns + from->ns;

	if (from->ns)
		start_ns += session->recording->first_run.params.interval_ns;
	if (record->type != RAWPMC_RECORD_START && !from->mark && record->time_ns > start_ns &&
	    record->time_ns - session->info.start_ns > summary->skipped_ns)
		summary->skipped_ns = record->time_ns - session->info.start_ns;
}

int session_take_record(struct consumer *consumer, unsigned int index,
			const struct rawpmc_record *record)
{
	struct rawpmc_session *session = outer(consumer, struct rawpmc_session);
	int err = HOOK(session, record, index, record) ?: RECORD(session, record, index, record);

	if (!err && keeps_regions(session))
		err = matcher_record(&session->regions.matcher, index, record);
	if (!session->rows.scopes[index].started)
		note_baseline(session, record);
	return take_rows(session, index, record) ?: err;
}

static int begin_recording(struct rawpmc_session *session, const struct run *run)
{
	int err = 0;

	if (session->hooks.write && !session->recorder)
		err = recorder_open(&session->recorder, session->experiment, session->hooks.write,
				    session->context);
	return err ?: RECORD(session, begin_run, run);
}

static int begin_run(struct consumer *consumer, const struct run *run)
{
	struct rawpmc_session *session = outer(consumer, struct rawpmc_session);
	int err;

	if (session->finished) {
		regions_clear(&session->regions);
		totals_clear(&session->totals);
	}
	session->finished = session->has_last_row = session->rows.lost_marks = false;
	sum_release(&session->interval.sum);
	session->interval = (struct interval){};
	err = describe_run(session, run) ?: totals_begin_run(&session->totals, run);
	if (!err && keeps_regions(session))
		err = regions_begin_run(&session->regions, run);
	if (err)
		return err;
	session->info.taken = ~session->totals.passes.earlier;
	err = begin_recording(session, run) ?: HOOK(session, begin_run);
	/* That hook may have set others. */
	session->adds_up =
		session->hooks.sum || queues(session, true) || adds_up_intervals(&session->totals);
	return err;
}

static int end_run(struct consumer *consumer, const struct outcome *outcome)
{
	struct rawpmc_session *session = outer(consumer, struct rawpmc_session);
	struct totals *totals = &session->totals;
	int err = take_rows(session, 0, NULL);
	const struct rawpmc_row *sum;

	totals_refresh(totals);
	/* An empty row takes the place of the end that a recording lacks. */
	if (session->experiment->ending && !session->has_last_row)
		err = take_row(session, row_builder_empty_row(&session->rows,
				totals->summary.last_ns ?: session->info.start_ns)) ?: err;
	err = end_sum(session, &sum) ?: err;
	err = totals_end_run(totals, outcome) ?: err;
	if (keeps_regions(session))
		err = regions_end_run(&session->regions, outcome) ?: err;
	err = pass_sum(session, sum) ?: err;
	err = HOOK(session, end_run) ?: err;
	return RECORD(session, end_run, outcome) ?: err;
}

static int take_code(struct consumer *consumer, const struct rawpmc_code *code)
{
	return HOOK(outer(consumer, struct rawpmc_session), code, code);
}

const struct consumer session_consumer = { begin_run, session_take_record, end_run, take_code };

int rawpmc_session_add_code(struct rawpmc_session *session, const struct rawpmc_code *code)
{
	struct rawpmc_code known;

	if (!session->recorder)
		return bad_input("nothing is being recorded; set the hook for writing");
	return take_sized(&known, sizeof(known), code, code->size) ?: RECORD(session, code, &known);
}

int rawpmc_session_copy(struct rawpmc_session *session, const struct rawpmc_code *const *codes,
			size_t nr_codes,
			int (*write)(void *context, const void *bytes, size_t size), void *context)
{
	if (!session->recording || !session->finished)
		return bad_input("only a recording that has been replayed can be copied");
	return recorder_copy(session->recording->file, codes, nr_codes, write, context);
}

int rawpmc_session_set_hooks(struct rawpmc_session *session, const struct rawpmc_hooks *hooks,
			     void *context)
{
	struct rawpmc_hooks known = {};
	int err = hooks ? take_sized(&known, sizeof(known), hooks, hooks->size) : 0;

	if (!err && known.write && session->recording)
		return bad_input("only a measurement can be recorded");
	if (err)
		return err;
	session->hooks = known;
	session->context = session->regions.context = context;
	session->regions.on_call = known.call;
	return 0;
}

int rawpmc_session_finish(struct rawpmc_session *session)
{
	int err = totals_end_run(&session->totals, NULL);

	if (session->recorder)
		err = recorder_close(session->recorder) ?: err;
	session->recorder = NULL;
	session->finished = true;
	session->cancelled = false;
	if (session->state == RUN_BEGUN)
		session->state = RUN_STARTED;
	return err;
}
