// SPDX-License-Identifier: GPL-2.0
/* Each disturbance against each view: it is named in the result, and shows in the status. */
#include <signal.h>

#include "output/flags.h"
#include "output/regions.h"
#include "output/text.h"
#include "scratch.h"

#define TALLY(member) offsetof(struct rawpmc_tally, member)

static const struct disturbance {
	const char *flag;
	int status;
	size_t tally; /* the offset of the one that rises, or 0 */
	uint32_t status_flags;
	int exit_status;
	bool lost_tick, lost_mark, dropped_mark, truncated, overwritten;
	bool unfinished, left_running, uncounted;
	bool in_rows; /* else it belongs to no row, and only the summary has it */
} disturbances[] = {
	{ "merged", STATUS_INCOMPLETE, .lost_tick = true, .in_rows = true },
	{ "merged", STATUS_INCOMPLETE, .status_flags = RAWPMC_STATUS_LOST_OVERFLOW },
	{ "throttled", STATUS_INCOMPLETE, TALLY(throttled), .in_rows = true },
	{ "foreign", STATUS_COMPROMISED, TALLY(foreign), .in_rows = true },
	{ "gap", STATUS_COMPROMISED, TALLY(gap), .in_rows = true },
	{ "gap", STATUS_COMPROMISED, .status_flags = RAWPMC_STATUS_STALLED },
	{ "gap", STATUS_COMPROMISED, .status_flags = RAWPMC_STATUS_CREDENTIALS },
	{ "enclave", STATUS_COMPROMISED, TALLY(enclave), .in_rows = true },
	{ "killed", STATUS_COMPROMISED, .exit_status = 128 + SIGSEGV, .in_rows = true },
	{ "truncated", STATUS_COMPROMISED, .truncated = true, .in_rows = true },
	{ "overwritten", STATUS_INCOMPLETE, .overwritten = true },
	{ "failed", STATUS_INCOMPLETE, .exit_status = 1 },
	{ "interrupted", STATUS_OK, .exit_status = RAWPMC_EXIT_INTERRUPTED },
	{ "unfinished", STATUS_OK, .unfinished = true },
	{ "left-running", STATUS_OK, .left_running = true },
	{ "uncounted", STATUS_OK, .uncounted = true },
	{ "marks-lost", STATUS_INCOMPLETE, .lost_mark = true },
	{ "marks-lost", STATUS_INCOMPLETE, .dropped_mark = true },
};

static const struct view_line {
	char *words[8];
	bool of_rows, of_regions, compares;
} views[] = {
	{ { "report", "run" } },
	{ { "report", "run", "--from", "1ms", "-i", "2ms" } },
	{ { "report", "run", "--rows" }, .of_rows = true },
	{ { "report", "run", "--csv" }, .of_rows = true },
	{ { "report", "run", "--json" }, .of_rows = true },
	{ { "report", "run", "--csv", "--sum" }, .of_rows = true },
	{ { "report", "run", "--perf-csv" } },
	{ { "report", "run", "--totals" } },
	{ { "report", "run", "--totals", "--json", "-q" } },
	{ { "report", "run", "--perfetto" } },
	{ { "report", "run", "--hotspots" } },
	{ { "report", "run", "--hotspots", "--csv" } },
	{ { "report", "run", "--hotspots", "--json", "--sort", "thread" } },
	{ { "report", "run", "--folded" } },
	{ { "report", "run", "--pprof" } },
	{ { "report", "clean", "--diff", "run", "--hotspots", "--csv" }, .compares = true },
	{ { "report", "run", "--regions" }, .of_regions = true },
	{ { "report", "run", "--regions", "--csv" }, .of_regions = true },
	{ { "report", "run", "--regions", "--json" }, .of_regions = true },
	{ { "report", "clean", "--diff", "run" }, .compares = true },
	{ { "report", "clean", "--diff", "run", "--csv" }, .compares = true },
	{ { "report", "run", "--diff", "clean", "--json" }, .compares = true },
	{ { "report", "clean", "--diff", "run", "--regions", "--csv" }, false, true, true },
	{ { "plot", "run" } },
	{ { "plot", "run", "--flame", "-o", "out.svg" } },
	{ { "plot", "clean", "--diff", "run" }, .compares = true },
};

static void record(struct synth *s, const char *path, const struct disturbance *disturbance)
{
	struct rawpmc_site site = { .ip = 0x1000, .pid = SYNTH_PID, .tid = SYNTH_PID };
	struct synth_thread thread = SYNTH_THREAD(SYNTH_PID);
	struct sink *sink;

	unlink(path);
	synth_init(s, 1, MS);
	s->run.params.flags = RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_IP;
	start_recording(s, path);
	sink = s->sink;
	for (uint64_t tick = 1; tick <= 8; tick++) {
		bool now = tick == 4;

		synth_mark(s, 0, RAWPMC_RECORD_REGION_BEGIN, tick * MS - 200 * US, &thread, "work");
		if (now && disturbance->tally)
			++*(__u32 *)((char *)&s->now[0].record.tally + disturbance->tally);
		s->sink = now && disturbance->lost_mark ? NULL : sink;
		synth_mark(s, 0, RAWPMC_RECORD_REGION_END, tick * MS - 100 * US, &thread, "work");
		synth_count(s, 0, 100, 10);
		s->sink = now && disturbance->lost_tick ? NULL : sink;
		synth_emit(s, 0, RAWPMC_RECORD_TICK, tick * MS, &site, sizeof(site));
		s->sink = sink;
	}
	s->outcome.status.flags = disturbance->status_flags;
	s->outcome.status.marks_dropped = disturbance->dropped_mark;
	s->outcome.overwritten = disturbance->overwritten;
	s->outcome.unfinished = disturbance->unfinished;
	s->outcome.left_running = disturbance->left_running;
	s->outcome.status.uncounted_ns = disturbance->uncounted;
	s->outcome.exit_status = disturbance->exit_status;
	if (!disturbance->truncated)
		synth_stop(s, 8 * MS + 500 * US);
	synth_finish(s);
}

/* Whichever way a view is stored, it ends up as text in out.gp. */
static void unpack(const char *path)
{
	static char text[1 << 20];
	gzFile file = gzopen(path, "r");
	int size = gzread(file, text, sizeof(text));

	gzclose(file);
	unlink(path);
	for (int i = 0; i < size; i++)
		text[i] = text[i] ?: ' ';
	if (size > 0)
		spill("out.gp", text, size);
}

static int show(const struct view_line *view)
{
	char *argv[ARRAY_SIZE(view->words) + 3] = { view->words[0], "-o", "out.gp" };
	int status;

	memcpy(argv + 3, view->words + 1, sizeof(view->words) - sizeof(char *));
	unlink("out.gp");
	status = run_command(argv);
	unpack("out.gp");
	unpack("out.svg");
	return status;
}

static int wanted_status(const struct disturbance *disturbance, const struct view_line *view)
{
	if (view->of_regions && !strcmp(disturbance->flag, "marks-lost"))
		return STATUS_COMPROMISED;
	return view->compares && !disturbance->status ? STATUS_INCOMPLETE : disturbance->status;
}

TEST_F(scratch, every_view_shows_every_disturbance)
{
	record(S, "clean", &(struct disturbance){});
	for (size_t i = 0; i < ARRAY_SIZE(disturbances); i++) {
		const struct disturbance *disturbance = &disturbances[i];

		record(S, "run", disturbance);
		for (const struct view_line *view = views; view < views + ARRAY_SIZE(views);
		     view++) {
			const char *place =
				view->of_rows && !disturbance->in_rows ? "err" : "out.gp";

			EXPECT_EQ(wanted_status(disturbance, view), show(view))
			TH_LOG("%s in view %td: %s", disturbance->flag, view - views, slurp("err"));
			EXPECT_TRUE(strstr(slurp(place), disturbance->flag))
			TH_LOG("no %s in view %td", disturbance->flag, view - views);
		}
	}
}

TEST_F(scratch, no_view_of_a_clean_run_has_a_flag)
{
	record(S, "clean", &(struct disturbance){});
	record(S, "run", &(struct disturbance){});
	for (const struct view_line *view = views; view < views + ARRAY_SIZE(views); view++) {
		EXPECT_EQ(STATUS_OK, show(view)) TH_LOG("view %td: %s", view - views, slurp("err"));
		/* From 1, as the summary always speaks of lateness. */
		for (unsigned int bit = 1; 1U << bit <= RAWPMC_RUN_ADJUSTED; bit++)
			EXPECT_NOT_IN("out.gp", flag_name(bit));
	}
}

TEST_F(scratch, the_gate_fails_on_whatever_spoils_a_total)
{
	static const char *const harmless[] = { "merged", "throttled", "marks-lost" };

	record(S, "clean", &(struct disturbance){});
	for (size_t i = 0; i < ARRAY_SIZE(disturbances); i++) {
		int wanted = STATUS_GATE;

		for (size_t j = 0; j < ARRAY_SIZE(harmless); j++)
			wanted = strcmp(harmless[j], disturbances[i].flag) ? wanted : STATUS_OK;
		record(S, "run", &disturbances[i]);
		EXPECT_EQ(wanted, REPORT("clean", "--diff", "run", "--fail-above", "a>1%"));
		EXPECT_EQ(wanted, REPORT("run", "--diff", "clean", "--fail-above", "a>1%"));
	}
}

/* CPU 3 notices at tick 6 what began after tick 2. Only "early" ends before that. */
static void feed_late_notice(struct synth *s, bool stall)
{
	struct synth_thread thread = SYNTH_THREAD(SYNTH_PID);
	struct rawpmc_tally *tally = &s->now[1].record.tally;

	synth_start(s);
	for (uint64_t tick = 1; tick <= 8; tick++) {
		const char *name = tick == 1 ? "early" : "later";

		if (tick <= 4) {
			synth_mark(s, 1, RAWPMC_RECORD_REGION_BEGIN, tick * MS - 9, &thread, name);
			synth_mark(s, 1, RAWPMC_RECORD_REGION_END, tick * MS - 8, &thread, name);
		}
		*(stall ? &tally->gap : &tally->foreign) += tick == 6;
		synth_tick(s, 0, 100, 10);
		synth_tick(s, 1, tick >= 4 && tick <= 6 ? 0 : 100, 10);
	}
	s->outcome.status.flags = stall ? RAWPMC_STATUS_STALLED : 0;
	s->outcome.suspect_since_ns = SYNTH_START + 2 * MS;
	stop_and_finish(s, 8 * MS);
}

static void expect_flagged(struct __test_metadata *_metadata, const char *before, const char *flag,
			   const char *after)
{
	char text[64];

	snprintf(text, sizeof(text), "%s%s%s", before, flag, after);
	EXPECT_IN("out", text);
}

TEST_F(scratch, what_came_before_a_late_flag_is_flagged_too)
{
	for (int stall = 0; stall < 2; stall++) {
		const char *flag = stall ? "gap" : "foreign";

		synth_init(S, 2, MS);
		synth_record_to(S, "run");
		feed_late_notice(S, stall);
		EXPECT_EQ(STATUS_COMPROMISED, REPORT("run", "--csv"));
		EXPECT_IN("out", ",3,1000000,,100,10,2\n");
		expect_flagged(_metadata, ",3,1000000,", flag, ",100,10,3\n");
		expect_flagged(_metadata, ",3,1000000,", flag, ",,10,4\n");
		EXPECT_IN("out", ",2,1000000,,100,10,4\n");
		EXPECT_IN("out", ",3,1000000,,100,10,7\n");
		EXPECT_IN("err", "4 rows flagged");
		EXPECT_NOT_IN("err", stall ? "foreign" : "gap");
		EXPECT_EQ(STATUS_COMPROMISED, REPORT("run", "--csv", "--to", "4ms"));
		expect_flagged(_metadata, ",3,1000000,", flag, ",,10,4\n");
		REPORT("run");
		EXPECT_IN("out", "a 100 100 100 100 12\n");

		synth_init(S, 2, MS);
		regions_open(&S->sink, synth_session(S, RAWPMC_REQUEST_REGIONS), &csv_format,
			     "out");
		feed_late_notice(S, stall);
		EXPECT_IN("out", "early,a,1,0,0,0,0,,,,\n");
		expect_flagged(_metadata, "later,a,3,0,0,0,0,,,,", flag, "\n");
	}
}

TEST(all_flags_fit_in_a_field)
{
	char text[4 * MAX_FIELD];

	EXPECT_LE(put_flags(text, 2 * RAWPMC_RUN_ADJUSTED - 1) - text, MAX_FIELD);
}

TEST_HARNESS_MAIN
