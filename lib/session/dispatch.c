// SPDX-License-Identifier: MIT
/*
 * The one collect loop. With a request's last_ns it is a flight recorder: the rings
 * overwrite themselves, and are read only at the end and for a dump.
 */
#include "recording/recorder.h"
#include "session/session.h"

int session_begin(struct rawpmc_session *session)
{
	int err;

	if (session->state < RUN_STARTED)
		return bad_input("the session has not started; call rawpmc_session_start()");
	/* Each dump stands alone. */
	if (session->state == RUN_BEGUN && !session->totals.run.open)
		rawpmc_session_finish(session);
	if (session->state != RUN_STARTED)
		return 0;
	err = session->consumer.begin_run(&session->consumer, &session->live->run);
	session->state = err ? RUN_ENDED : RUN_BEGUN;
	if (err)
		live_stop(session->live);
	return err;
}

/* Marks and overflows come at a rate that was not known when the ring was sized. */
static void rewind_rings(struct rawpmc_session *session)
{
	uint64_t held_ns = live_rewind(session->live);

	session->outcome.overwritten = held_ns < session->request.last_ns;
	session->totals.summary.held_ns = session->outcome.overwritten ? held_ns : 0;
}

void session_visit(struct rawpmc_session *session)
{
	struct live *live = session->live;

	if (session->had_last_visit)
		return;
	session->had_last_visit = live->stopped;
	if (!session->request.last_ns)
		live_refresh(live);
	else if (session->had_last_visit)
		rewind_rings(session);
}

static int feed(struct rawpmc_session *session)
{
	const struct rawpmc_record *record;
	unsigned int index;
	int err = 0;

	while (!err && (record = live_next_record(session->live, &index)))
		err = session_take_record(&session->consumer, index, record);
	session->cancelled = err;
	return err;
}

static int dispatch_live(struct rawpmc_session *session)
{
	int err = session_begin(session);

	if (err || session->state == RUN_ENDED)
		return err;
	/* A dump that failed has left records behind. */
	if (!session->cancelled && (!session->request.last_ns || session->live->stopped)) {
		session_visit(session);
		err = feed(session);
	}
	session->info.visit_ns = live_visit_ns(session->live, false);
	live_sleep(session->live, session->info.visit_ns);
	return err || !session->recorder ? err : recorder_idle(session->recorder);
}

static int dispatch_chunk(struct recording *recording)
{
	const struct replay *replay = &recording->replay;
	int err = replay->ended ? 0 : recording_step(recording);

	while (!replay->ended && replay->next != replay->end)
		err = recording_step(recording);
	return err;
}

int rawpmc_session_dispatch(struct rawpmc_session *session)
{
	int err;

	if (!session->planned)
		return bad_input("the session has no plan; call rawpmc_session_plan()");
	err = session->live ? dispatch_live(session) : dispatch_chunk(session->recording);
	totals_refresh(&session->totals);
	return err;
}

int rawpmc_session_fd(struct rawpmc_session *session)
{
	if (session->planned && !session->live)
		return fileno(session->recording->file);
	if (session->state < RUN_STARTED)
		return bad_input("the session has not started; call rawpmc_session_start()");
	return live_fd(session->live, session->info.visit_ns);
}

void rawpmc_session_set_exit(struct rawpmc_session *session, int exit_status, unsigned int flags)
{
	if (!session->live || !session->planned)
		return;
	session->outcome.exit_status = exit_status;
	session->outcome.unfinished = flags & RAWPMC_RUN_UNFINISHED;
	session->outcome.left_running = flags & RAWPMC_RUN_LEFT_RUNNING;
	session->experiment->ending = exit_flags(exit_status) & RAWPMC_RUN_KILLED;
}

/* With a limit on periods, the rows after the last are dropped, even if the command has ended. */
static bool has_all_rows(const struct merge *merge)
{
	for (unsigned int i = 0; merge->max_rows && i < merge->count; i++)
		if (merge->rings[i].nr_rows >= merge->max_rows)
			return true;
	return false;
}

static int pass_outcome(struct rawpmc_session *session, bool unfinished)
{
	struct outcome outcome = session->outcome;
	bool succeeded = session->experiment->command && !outcome.exit_status;

	outcome.unfinished = succeeded && (outcome.unfinished || unfinished);
	outcome.left_running &= succeeded && !outcome.unfinished;
	outcome.suspect_since_ns = live_get_status(session->live, &outcome.status);
	return session->consumer.end_run(&session->consumer, &outcome);
}

int rawpmc_session_end_run(struct rawpmc_session *session)
{
	struct live *live = session->live;
	int err = 0;

	while (!live && !err && !rawpmc_session_is_over(session))
		err = rawpmc_session_dispatch(session);
	/* A recording that was stopped is in the middle of a run. */
	if (!live)
		return totals_end_run(&session->totals, NULL) ?: err;
	if (session->state == RUN_ENDED)
		return 0;
	if (session->state >= RUN_STARTED)
		rawpmc_session_stop(session);
	err = dispatch_live(session);
	if (session->state != RUN_BEGUN)
		return err;
	session->state = RUN_ENDED;
	return pass_outcome(session, live->completed || has_all_rows(&live->merge)) ?: err;
}

int rawpmc_session_dump(struct rawpmc_session *session)
{
	int err;

	if (!session->live || !session->request.last_ns || session->state == RUN_ENDED)
		return bad_input("only a running measurement with %s can be dumped",
				 SETTING(last_ns));
	err = session_begin(session);
	if (err)
		return err;
	rewind_rings(session);
	return feed(session) ?: pass_outcome(session, true);
}
