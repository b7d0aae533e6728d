// SPDX-License-Identifier: GPL-2.0
/* Ways in which a regression could get past --diff and --fail-above. */
#include "scratch.h"

#define GATE(limits, ...) REPORT("A", "--diff", "B", "--fail-above", limits, ##__VA_ARGS__)
#define SIDE(side) ((side) ? "B" : "A")

static char *command[] = { "program", NULL };

/* A command that is counted on two CPUs, whose events have different selectors. */
static void prepare(struct synth *s, uint64_t interval_ns)
{
	synth_init(s, 2, interval_ns);
	s->experiment.command = command;
	s->run.params.flags = RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK;
	s->run.pid = SYNTH_PID;
	for (unsigned int cpu = 0; cpu < SYNTH_CPUS; cpu++) {
		s->events[cpu][0].select = 0x100c0;
		s->events[cpu][1].select = 0x100c4;
	}
}

static void record(struct synth *s, const char *path, uint64_t ns)
{
	unlink(path);
	start_recording(s, path);
	/* Counts of cgroups would need the records that say whose they are. */
	for (unsigned int cpu = 0; cpu < s->run.nr_cpus && !s->run.nr_cgroups; cpu++)
		synth_count(s, cpu, 1000, 100);
	stop_and_finish(s, ns);
}

static void record_plain(struct synth *s, const char *path)
{
	prepare(s, 0);
	record(s, path, MS);
}

/* Call n counts @slow of "a" if bit n % 4 of @pattern is set, and otherwise 251. */
static void record_calls(struct synth *s, const char *path, unsigned int nr_calls,
			 unsigned int pattern, uint64_t slow)
{
	struct synth_thread thread = SYNTH_THREAD(SYNTH_PID);
	uint64_t ns = 0;

	unlink(path);
	start_recording(s, path);
	for (unsigned int call = 0; call < nr_calls; call++) {
		synth_mark(s, 0, RAWPMC_RECORD_REGION_BEGIN, ns += US, &thread, "work");
		thread.values[0] += pattern >> call % 4 & 1 ? slow : 251;
		thread.values[1] += 10;
		synth_mark(s, 0, RAWPMC_RECORD_REGION_END, ns += US, &thread, "work");
	}
	stop_and_finish(s, ns + US);
}

TEST_F(scratch, a_metric_sees_three_slow_calls_in_four)
{
	for (int side = 0; side < 2; side++) {
		prepare(S, 0);
		record_calls(S, SIDE(side), 10000, side ? 0xe : 0, 2051);
	}
	EXPECT_EQ(STATUS_GATE, GATE("m>1%", "--regions", "--metric", "m=a/1"));
	EXPECT_IN("err", "m of work went from 251 to 2051 (+717%)");
}

TEST_F(scratch, a_metric_has_the_intervals_of_every_cpu)
{
	for (int side = 0; side < 2; side++) {
		synth_init(S, 4, MS);
		start_recording(S, SIDE(side));
		for (int row = 0; row < 4 * 2500; row++)
			synth_tick(S, row % 4, side && row % 4 ? 300 : 100, 1);
		stop_and_finish(S, 2500 * MS + 1);
	}
	EXPECT_EQ(STATUS_OK, REPORT("A", "--diff", "B", "--csv", "--metric", "m=a/1"));
	EXPECT_IN("out", "\nm,interval,100.0000,300.0000,");
}

TEST_F(scratch, a_median_hides_neither_rare_calls_nor_more_calls)
{
	static const struct {
		unsigned int nr_calls, pattern;
		char *limits;
		const char *message, *verdict;
	} cases[] = {
		{ 100, 1, "a>1%", "a of work went from 251 to 701 in the mean call",
		  "same (total +179.3%)" },
		{ 100, 1, "m>449", "m of work went from 251 to 701 in the mean call", "" },
		{ 100, 1, "a>450,m>450", "passes", "" },
		{ 200, 0, "a>1%", "from 25100 to 50200 in all calls of a run",
		  "same (total +100%)" },
		{ 200, 0, "m>1%", "from 25100 to 50200 in all calls of a run", "" },
		{ 200, 0, "a>0,ratio>0%", "passes", "work,ratio,25.1000,25.1000,0.0000,0.00," },
		{ 100, 0, "a>0%,m>0%", "passes", "work,a,251,251,0,0.00,0,0,same\n" },
	};

	prepare(S, 0);
	record_calls(S, "A", 100, 0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		bool passes = !strcmp(cases[i].message, "passes");

		prepare(S, 0);
		record_calls(S, "B", cases[i].nr_calls, cases[i].pattern, 2051);
		EXPECT_EQ(passes ? STATUS_OK : STATUS_GATE,
			  GATE(cases[i].limits, "--regions", "--csv", "--metric",
			       "m=a/1;ratio=a/b"));
		EXPECT_IN("err", cases[i].message);
		EXPECT_IN("out", cases[i].verdict);
	}
}

TEST_F(scratch, without_a_command_the_number_of_calls_may_differ)
{
	for (int side = 0; side < 2; side++) {
		prepare(S, 0);
		S->experiment.command = NULL;
		record_calls(S, SIDE(side), side ? 200 : 100, 0, 0);
	}
	EXPECT_EQ(STATUS_OK, GATE("a>0%", "--regions"));
}

TEST_F(scratch, calls_that_never_end_fail_the_gate)
{
	struct synth_thread thread = SYNTH_THREAD(SYNTH_PID);

	prepare(S, 0);
	record_calls(S, "A", 1, 0, 0);
	prepare(S, 0);
	start_recording(S, "B");
	synth_mark(S, 0, RAWPMC_RECORD_REGION_BEGIN, US, &thread, "work");
	synth_mark(S, 0, RAWPMC_RECORD_REGION_END, 2 * US, &thread, "work");
	synth_mark(S, 0, RAWPMC_RECORD_REGION_BEGIN, 3 * US, &thread, "work");
	stop_and_finish(S, MS);
	EXPECT_EQ(STATUS_GATE, GATE("a>1%", "--regions"));
	EXPECT_IN("err", "a of work cannot be compared: the region is unbalanced");
}

TEST_F(scratch, one_name_for_two_selectors_is_no_comparison)
{
	prepare(S, 0);
	record_calls(S, "A", 4, 0, 0);
	prepare(S, 0);
	S->events[0][0].select = S->events[1][0].select = 0x100c5;
	record_calls(S, "B", 4, 0, 0);
	EXPECT_EQ(STATUS_GATE, GATE("a>1%"));
	EXPECT_IN("err", "a cannot be compared: A and B define it differently");
	EXPECT_EQ(STATUS_GATE, GATE("a>1%", "--regions"));
	EXPECT_EQ(STATUS_GATE, GATE("m>1%", "--metric", "m=1+a"));
	EXPECT_EQ(STATUS_GATE, GATE("m>1%", "--metric", "m=1+a", "--regions"));
	EXPECT_EQ(STATUS_OK, GATE("b>1%,m>1%", "--metric", "m=1+b"));
	EXPECT_EQ(STATUS_INCOMPLETE, REPORT("A", "--diff", "B", "--csv"));
	EXPECT_IN("out", "(defined differently)\nb,run,");
}

TEST_F(scratch, the_same_selector_on_another_counter_is_the_same_event)
{
	for (int side = 0; side < 2; side++) {
		prepare(S, 0);
		for (unsigned int cpu = 0; cpu < 2; cpu++) {
			S->events[cpu][0].kind = side ? RAWPMC_EVENT_FIXED : RAWPMC_EVENT_GENERAL;
			S->events[cpu][1].counter = side;
			S->events[cpu][1].select = side ? 0x101bb : 0x101b7;
			S->events[cpu][1].extra =
				side ? RAWPMC_EXTRA_OFFCORE1 : RAWPMC_EXTRA_OFFCORE0;
		}
		record(S, SIDE(side), MS);
	}
	EXPECT_EQ(STATUS_OK, GATE("a>0,b>0"));
}

TEST_F(scratch, one_name_for_two_formulas_is_no_comparison)
{
	prepare(S, MS);
	add_share(S, "share");
	record(S, "A", MS);
	prepare(S, MS);
	metrics_append(&S->experiment.metrics, "share", "%",
		       program_number(&S->experiment.metrics.program, 1));
	record(S, "B", MS);
	EXPECT_EQ(STATUS_GATE, GATE("share>1%"));
	EXPECT_IN("err", "define it differently");
	EXPECT_EQ(STATUS_USAGE, PLOT("A", "--diff", "B", "-o", "both.gp"));
	EXPECT_IN("err", "define 'share' differently");
	EXPECT_EQ(STATUS_OK, PLOT("A", "--diff", "B", "--panels", "a", "-o", "both.gp"));
}

/* Whichever side is the odd one. */
static void expect_refusal(struct __test_metadata *_metadata, const char *reason)
{
	EXPECT_EQ(STATUS_GATE, GATE("a>1000%"));
	EXPECT_IN("err", reason);
	EXPECT_EQ(STATUS_GATE, REPORT("B", "--diff", "A", "--fail-above", "a>1000%"));
	EXPECT_EQ(STATUS_OK, REPORT("A", "--diff", "B"));
}

TEST_F(scratch, different_scopes_fail_the_gate)
{
	record_plain(S, "A");
	prepare(S, 0);
	S->run.params.flags = RAWPMC_CONFIG_TRACK;
	record(S, "B", MS);
	expect_refusal(_metadata, "A counted a process, and B whole CPUs");
	EXPECT_IN("out", "A counted a process, and B whole CPUs");

	prepare(S, 0);
	S->run.params.flags = RAWPMC_CONFIG_TRACK;
	S->run.nr_cpus = 1;
	record(S, "A", MS);
	expect_refusal(_metadata, "different CPUs");

	for (int side = 0; side < 2; side++) {
		struct rawpmc_cgroup cgroup = {};

		prepare(S, 0);
		strcpy(cgroup.name, side ? "/web" : "/batch");
		S->run.params.flags = RAWPMC_CONFIG_CGROUPS;
		S->run.cgroups = &cgroup;
		S->run.nr_cgroups = 1;
		record(S, SIDE(side), MS);
	}
	expect_refusal(_metadata, "different cgroups");
}

TEST_F(scratch, different_models_fail_the_gate)
{
	record_plain(S, "A");
	prepare(S, 0);
	S->cpus[0].pmu.model = S->cpus[1].pmu.model = 94;
	record(S, "B", MS);
	expect_refusal(_metadata, "different CPU models");
}

TEST_F(scratch, runs_without_a_command_must_last_equally_long)
{
	for (int side = 0; side < 2; side++) {
		prepare(S, 0);
		S->experiment.command = NULL;
		record(S, SIDE(side), side ? 4 * MS : 10 * MS);
	}
	expect_refusal(_metadata, "A counted for 10 ms and B for 4 ms");
	prepare(S, 0);
	S->experiment.command = NULL;
	record(S, "B", 10 * MS + 20 * US);
	EXPECT_EQ(STATUS_OK, GATE("a>0"));
}

TEST_F(scratch, the_end_of_a_run_does_not_stand_for_all_of_it)
{
	record_plain(S, "A");
	prepare(S, MS);
	synth_record_to(S, "B");
	synth_begin(S);
	for (unsigned int cpu = 0; cpu < 2; cpu++) {
		S->now[cpu].record.tick = 90;
		synth_tick(S, cpu, 9000, 900);
	}
	stop_and_finish(S, 90 * MS + US);
	expect_refusal(_metadata, "B lacks the first 90 ms");
}

TEST_F(scratch, work_on_cpus_that_lack_the_event_fails_the_gate)
{
	record_plain(S, "A");
	record_plain(S, "B");
	EXPECT_EQ(STATUS_GATE, GATE("a>1%", "-c", "2"));
	EXPECT_IN("err", "CPUs that -c leaves out");

	prepare(S, 0);
	S->events[1][0].kind = RAWPMC_EVENT_NONE;
	record(S, "B", MS);
	EXPECT_EQ(STATUS_GATE, GATE("a>1%"));
	EXPECT_IN("err", "cores that do not count it");
	EXPECT_EQ(STATUS_OK, GATE("b>1%"));
}

TEST_F(scratch, a_metric_needs_a_value_in_every_repeat)
{
	record_plain(S, "A");
	prepare(S, 0);
	S->experiment.nr_repeats = 3;
	synth_record_to(S, "B");
	for (int repeat = 0; repeat < 3; repeat++) {
		synth_start(S);
		synth_count(S, 0, 2000, repeat ? 0 : 200);
		synth_stop(S, MS);
	}
	synth_finish(S);
	EXPECT_EQ(STATUS_GATE, GATE("m>1%", "--metric", "m=a/b"));
	EXPECT_IN("err", "some repeats have no value");
}

TEST_F(scratch, an_estimate_passes_only_if_its_whole_interval_does)
{
	for (int side = 0; side < 2; side++) {
		synth_init(S, 1, 0);
		synth_rotate(S);
		start_recording(S, SIDE(side));
		for (unsigned int slice = 1; slice <= 40; slice++)
			synth_slice(S, slice * MS, slice & 2 ? 500 : 1500, 1000, slice % 2);
		stop_and_finish(S, 40 * MS);
	}
	EXPECT_EQ(STATUS_GATE, GATE("a>1%"));
	EXPECT_IN("err", "a went from about 40000 to 40000, which may be");
	EXPECT_EQ(STATUS_GATE, GATE("m>1%", "--metric", "m=2*a"));
	EXPECT_EQ(STATUS_OK, GATE("a>60%,m>60%", "--metric", "m=2*a"));
}

TEST_F(scratch, work_after_the_last_mark_may_be_unfinished)
{
	for (int side = 0; side < 2; side++) {
		prepare(S, 0);
		S->outcome.unfinished = true;
		record_calls(S, SIDE(side), 4, 0, 0);
	}
	EXPECT_EQ(STATUS_GATE, GATE("a>1%", "--regions"));
	EXPECT_IN("err", "B is flagged unfinished: counting ended before the command did");
	EXPECT_EQ(STATUS_OK, GATE("a>1%", "--regions", "--to", "3:work"));
}

#define HOSTILE "<b>|`x`&\"\033"

/* Each name gets one call, of 1,000 and @extra. */
static void record_regions(struct synth *s, const char *path, const char *const *names,
			   uint64_t extra)
{
	struct synth_thread thread = SYNTH_THREAD(SYNTH_PID);
	uint64_t ns = 0;

	unlink(path);
	prepare(s, 0);
	start_recording(s, path);
	for (; *names; names++) {
		synth_mark(s, 0, RAWPMC_RECORD_REGION_BEGIN, ns += US, &thread, *names);
		thread.values[0] += 1000 + extra;
		synth_mark(s, 0, RAWPMC_RECORD_REGION_END, ns += US, &thread, *names);
	}
	stop_and_finish(s, ns + US);
}

#define NAMES(...) ((const char *[]){ __VA_ARGS__, NULL })

TEST_F(scratch, a_new_region_passes_and_a_vanished_one_fails_also_against_a_baseline)
{
	for (int as_text = 0; as_text < 2; as_text++) {
		record_regions(S, "A", NAMES("one", HOSTILE), 0);
		if (as_text) {
			ASSERT_EQ(STATUS_OK, REPORT("A", "--regions", "--baseline"));
			ASSERT_EQ(0, system("sed '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' out >A"));
			EXPECT_NOT_IN("A", "elapsed");
		}
		record_regions(S, "B", NAMES("one", HOSTILE, "three"), 10);
		EXPECT_EQ(STATUS_OK, GATE("a>1%", "--regions"));
		EXPECT_IN("err", "a of three is new");
		record_regions(S, "B", NAMES("one", HOSTILE), 11);
		EXPECT_EQ(STATUS_GATE, GATE("a>1%", "--regions"));
		EXPECT_IN("err", "a of one went from 1000 to 1011");
		record_regions(S, "B", NAMES(HOSTILE, "three"), 0);
		EXPECT_EQ(STATUS_GATE, GATE("a>1%", "--regions"));
		EXPECT_IN("err", "B has no a of one");
	}
	EXPECT_EQ(STATUS_USAGE, GATE("a>1%"));
	EXPECT_IN("err", "add --regions");
}

TEST_F(scratch, a_baseline_is_of_one_model_and_of_a_sound_run)
{
	record_plain(S, "B");
	ASSERT_EQ(STATUS_OK, REPORT("B", "--baseline", "-o", "A"));
	EXPECT_EQ(STATUS_OK, GATE("a>0"));
	EXPECT_EQ(STATUS_USAGE, GATE("a>0", "-o", "A"));
	EXPECT_EQ(STATUS_USAGE, GATE("a>0", "--markdown", "./A"));
	EXPECT_EQ(STATUS_USAGE, GATE("a>0", "--markdown", "both", "--junit", "./both"));
	ASSERT_EQ(STATUS_OK, REPORT("B", "--baseline", "--metric", "part=a/6000", "-o", "A"));
	EXPECT_EQ(STATUS_OK, GATE("part>0", "--metric", "part=a/6000"));
	prepare(S, 0);
	S->cpus[0].pmu.model = 99;
	record(S, "B", MS);
	EXPECT_EQ(STATUS_GATE, GATE("a>1%"));
	EXPECT_IN("err", "different CPU models");
	prepare(S, 0);
	S->outcome.exit_status = 1;
	record(S, "B", MS);
	EXPECT_EQ(STATUS_FAILURE, REPORT("B", "--baseline", "-o", "A"));
	EXPECT_IN("A", "\"median\": 2000");
	spill("A", "{\n<<<<<<< HEAD", 14);
	EXPECT_EQ(STATUS_USAGE, GATE("a>1%"));
	EXPECT_IN("err", "in line 2");
}

TEST_F(scratch, a_budget_needs_only_one_recording)
{
	record_plain(S, "A");
	EXPECT_EQ(STATUS_OK, REPORT("A", "--fail-above", "a>2000"));
	EXPECT_EQ(STATUS_GATE, REPORT("A", "--fail-above", "a>1999"));
	EXPECT_IN("err", "a is 2000, and the budget is 1999");
	EXPECT_EQ(STATUS_GATE, REPORT("A", "--fail-above", "c>1999"));
	EXPECT_EQ(STATUS_USAGE, REPORT("A", "--fail-above", "a>1%"));
	record_regions(S, "A", NAMES("parse/1", "sort"), 0);
	EXPECT_EQ(STATUS_GATE, REPORT("A", "--regions", "--fail-above", "a>1000,a @ parse/* >999"));
	EXPECT_IN("err", "a of parse/1 is 1000");
	EXPECT_NOT_IN("err", "sort");
	EXPECT_EQ(STATUS_GATE, REPORT("A", "--regions", "--fail-above", "a@gone>5000"));
}

TEST_F(scratch, iterations_count_by_their_mean_however_many_there_are)
{
	record_regions(S, "A", NAMES("loop\t0", "loop\t0", "loop\t7"), 0);
	record_regions(S, "B",
		       NAMES("loop\t0", "loop\t0", "loop\t7", "loop\t0", "loop\t0", "loop\t7"), 0);
	REPORT("B", "--regions", "--csv");
	EXPECT_IN("out", "\nloop,a,14,6000,,429,,");
	EXPECT_EQ(STATUS_OK, GATE("a>0%", "--regions"));
	record_regions(S, "B", NAMES("loop\t0", "loop\t0", "loop\t7"), 1);
	EXPECT_EQ(STATUS_GATE, GATE("a>0.05%", "--regions"));
}

TEST_F(scratch, markdown_and_junit_have_each_finding_as_text)
{
	record_regions(S, "A", NAMES(HOSTILE), 0);
	record_regions(S, "B", NAMES(HOSTILE, "two"), 50);
	EXPECT_EQ(STATUS_GATE, GATE("a>1%", "--regions", "--markdown", "md", "--junit", "xml"));
	EXPECT_IN(
		"md",
		"| &#60;b&#62;&#124;&#96;x&#96;&#38;\"&#92;x1b | a | 1,000 | 1,050 | +5.00% | **fails** |\n"
		"| two | a | | 1,050 | | new |\n");
	EXPECT_EQ(
		0,
		system("python3 -c 'import xml.etree.ElementTree as xml\n"
		       "suite = xml.parse(\"xml\").getroot()[0]\n"
		       "assert [len(case) for case in suite] == [1, 0] and suite.get(\"failures\") == \"1\"\n"
		       "assert suite[0].get(\"classname\").startswith(\"<b>|\")'"));
}

TEST_HARNESS_MAIN
