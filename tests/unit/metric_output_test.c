// SPDX-License-Identifier: GPL-2.0
/* Metrics in rows, totals, recordings and reports, from made-up records. */
#include <math.h>

#include "metrics/topdown.h"
#include "output/metrics.h"
#include "scratch.h"

TEST_F(scratch, extras_come_after_everything_else)
{
	struct metrics *metrics = &S->experiment.metrics;

	add_share(S, "old");
	add_share(S, "new");
	metrics->nr_extra_columns = 1;
	metrics->nr_extra_metrics = 1;
	start_recording(S, "file");
	synth_tick(S, 0, 3, 1);
	stop_and_finish(S, MS);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--csv"));
	EXPECT_IN("out", "flags,a,tick,old,b,new\n1001000000,2,1000000,,3,1,25.0000,1,25.0000\n");
}

static void record_two_passes(struct synth *s, uint64_t second_ns)
{
	synth_init(s, 1, 0);
	s->experiment.nr_passes = 2;
	s->experiment.columns = (struct columns){ 3, { "a", "b", "c" }, .anchor = 2 };
	s->events[0][1].column = 2;
	add_share(s, "share");
	start_recording(s, "file");
	synth_count(s, 0, 500, 990);
	synth_stop(s, 10 * MS);
	s->events[0][0].column = 1;
	synth_start(s);
	synth_count(s, 0, 500, 1010);
	stop_and_finish(s, second_ns);
}

TEST_F(scratch, a_metric_across_passes_says_so_and_carries_their_difference)
{
	/* Either count may be 1% off, which moves a share of a half by 0.25%. */
	record_two_passes(S, 10 * MS);
	ASSERT_EQ(STATUS_OK, REPORT("file"));
	EXPECT_IN("out", "share 50.00 % (across passes) +- 0.50\n");
	ASSERT_EQ(STATUS_OK, REPORT("file", "--metric", "same=a/c; other=b/a"));
	EXPECT_IN("out", "same 0.505\nother 1.000 (across passes) +- 0.0201\n");

	record_two_passes(S, 15 * MS);
	ASSERT_EQ(STATUS_OK, REPORT("file"));
	EXPECT_IN("out", "share 50.00 % (across passes) +- 11.11\n");
}

TEST_F(scratch, the_error_of_an_estimate_covers_the_truth)
{
	unsigned int seed = 1, covered = 0;
	double errors = 0;

	for (int trial = 0; trial < 40; trial++) {
		double all[2] = { 0, 0 }, value, error;
		const char *line;

		synth_init(S, 1, 0);
		synth_rotate(S);
		add_share(S, "share");
		restart_errors();
		start_rows(S, &csv_format);
		for (unsigned int i = 1; i <= 60; i++) {
			/* Phases in which one event is high while the other is low. */
			uint64_t a = 100 + rand_r(&seed) % 800, counts[2] = { a, 1000 - a };

			all[0] += (double)counts[0];
			all[1] += (double)counts[1];
			synth_slice(S, i * MS, counts[(i + 1) % 2], 1000, i % 2);
		}
		stop_and_finish(S, 60 * MS);
		line = strstr(squeezed("err"), "\nshare ");
		ASSERT_TRUE(line && strstr(line, " % (estimate) +- "));
		value = strtod(line + strlen("\nshare "), NULL);
		error = strtod(strstr(line, "+- ") + strlen("+- "), NULL);
		covered += fabs(value - 100 * all[1] / (all[0] + all[1])) <= error;
		errors += error;
	}
	EXPECT_GE(covered, 38);
	EXPECT_TRUE(errors / 40 < 12);
}

TEST_F(scratch, small_and_large_values_keep_their_digits)
{
	start_recording(S, "file");
	synth_tick(S, 0, 3, 7000000);
	stop_and_finish(S, MS);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--csv", "--metric", "s=a/b; l=b*b*b; n=-b; z=a/0"));
	EXPECT_IN("out", ",0.0000004286,3.430000e+20,-7000000.0000,\n");
	ASSERT_EQ(STATUS_OK, REPORT("file", "--json", "--metric", "rate=a/duration_time; z=a/0"));
	EXPECT_IN("out", "\"rate\":3000.0000,\"z\":null}");
	EXPECT_EQ(STATUS_USAGE, REPORT("file", "--metric", "x=a/(b"));
	EXPECT_IN("err", "'file': metric 'x', at its end");
}

/* Five runs, in each of which a region is called twice. */
static void record_calls(struct synth *s, const char *path, uint64_t b)
{
	synth_init(s, 1, 0);
	s->experiment.nr_repeats = 5;
	add_share(s, "share");
	start_recording(s, path);
	for (unsigned int run = 0; run < 5; run++) {
		struct synth_thread thread = SYNTH_THREAD(7);

		if (run)
			synth_start(s);
		for (unsigned int call = 0; call < 2; call++) {
			synth_mark(s, 0, RAWPMC_RECORD_REGION_BEGIN, 2 * call * MS, &thread,
				   "work");
			thread.values[0] += 100 + 200 * call;
			thread.values[1] += b;
			synth_mark(s, 0, RAWPMC_RECORD_REGION_END, (2 * call + 1) * MS, &thread,
				   "work");
		}
		synth_count(s, 0, 1000 - 2 * b - run, 2 * b + run);
		synth_stop(s, 4 * MS);
	}
	synth_finish(s);
}

TEST_F(scratch, a_region_has_the_metric_of_its_totals_and_of_its_calls)
{
	record_calls(S, "file", 100);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--regions", "--csv"));
	EXPECT_IN("out", "\nwork,share,10,33.3333,25.0000,37.5000,50.0000,,,,\n");
	ASSERT_EQ(STATUS_OK,
		  REPORT("file", "--regions", "--csv", "--metric", "rate=b/duration_time"));
	EXPECT_IN("out", "\nwork,rate,10,100000.0000,");
}

TEST_F(scratch, metrics_are_compared_and_held_to_a_gate)
{
	record_calls(S, "before", 100);
	record_calls(S, "after", 150);
	ASSERT_EQ(STATUS_OK, REPORT("before"));
	EXPECT_IN("out", "share 20.00 20.20 20.40 %");
	ASSERT_EQ(STATUS_OK, REPORT("before", "--diff", "after", "--csv"));
	EXPECT_IN("out", "\nshare,run,20.2000,30.2000,10.0000,49.50,9.");
	EXPECT_IN("out", ",higher\n");
	ASSERT_EQ(STATUS_OK, REPORT("before", "--diff", "before", "--metric", "one=a/a"));
	EXPECT_IN("out", "one run 1.000 1.000 0.000 0.00 0.000 0.000 same\n");
	EXPECT_EQ(STATUS_GATE, REPORT("before", "--diff", "after", "--fail-above", "share>9.5"));
	EXPECT_EQ(STATUS_OK, REPORT("before", "--diff", "after", "--fail-above", "share>50%"));
	EXPECT_EQ(STATUS_GATE,
		  REPORT("before", "--diff", "after", "--regions", "--fail-above", "share>5"));
	EXPECT_IN("err", "share of work went from 37.5");
}

TEST_F(scratch, perfs_layout_has_metrics_in_its_last_two_fields)
{
	synth_init(S, 1, 0);
	start_recording(S, "file");
	synth_count(S, 0, 6, 3);
	stop_and_finish(S, MS);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--perf-csv", "--metric", "x=a/b; y=a*b; z=a+b"));
	EXPECT_STREQ("6,,a,1000000,100.00,18.0000,y\n3,,b,1000000,100.00,2.0000,x\n,,,,,9.0000,z\n",
		     slurp("out"));
}

TEST_F(scratch, perfs_layout_takes_other_separators)
{
	struct format format = perf_csv_format;

	format.separator = ';';
	synth_init(S, 1, 0);
	strcpy(S->experiment.columns.names[0], "cpu/event=1,umask=2/");
	strcpy(S->experiment.columns.names[1], "b;c");
	start_rows(S, &format);
	synth_count(S, 0, 6, 3);
	stop_and_finish(S, MS);
	EXPECT_STREQ("6;;cpu/event=1,umask=2/;1000000;100.00;;\n3;;\"b;c\";1000000;100.00;;\n",
		     slurp("out"));
}

static void add_rate(struct synth *s, const char *name)
{
	struct program *program = &s->experiment.metrics.program;
	int count = program_add(program, (struct node){ .op = OP_COUNT });
	int seconds = program_add(program, (struct node){ .op = OP_SECONDS });

	metrics_append(&s->experiment.metrics, name, "",
		       program_apply(program, OP_DIVIDE, count, seconds));
}

TEST_F(scratch, a_sum_of_sets_has_no_metric_whose_counts_cover_different_times)
{
	synth_init(S, 1, 0);
	synth_rotate(S);
	add_rate(S, "recorded");
	start_recording(S, "file");
	for (unsigned int i = 1; i <= 60; i++)
		synth_slice(S, i * MS, 100, i % 2 ? 1000 : 3000, i % 2);
	stop_and_finish(S, 60 * MS);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--sum", "--csv"));
	EXPECT_IN("out", ",3000,3000,1,,,\n");
	/* Both raw counts are 3,000, but "a" had only a quarter of the cycles. */
	ASSERT_EQ(STATUS_OK, REPORT("file", "--sum", "--csv", "--metric",
				    "ratio=a/b; rate=a/duration_time; twice=2*a"));
	EXPECT_IN("out", "set,set_cycles,ratio,rate,twice\n");
	EXPECT_IN("out", ",3000,3000,1,,,,,6000.0000\n");
	ASSERT_EQ(STATUS_OK, REPORT("file", "--perf-csv", "--metric", "ratio=a/b"));
	EXPECT_IN("out", ",50.00,,\n,,,,,3.0000,ratio (estimate) +- ");
}

TEST_F(scratch, a_set_that_never_ran_has_no_count)
{
	synth_init(S, 1, 0);
	synth_rotate(S);
	start_recording(S, "file");
	synth_slice(S, MS, 100, 1000, 1);
	stop_and_finish(S, 2 * MS);
	ASSERT_EQ(STATUS_OK, REPORT("file"));
	EXPECT_IN("out", "\nb - 0.0 0 not enough data\n");
}

/* CPU 3 counts "a" and not "b", as the second CPU of a package or a small core would. */
static void record_lopsided(struct synth *s, bool shared)
{
	synth_init(s, 2, 0);
	if (shared)
		s->events[1][1].flags = RAWPMC_EVENT_REPEATED;
	else
		s->events[1][1].kind = RAWPMC_EVENT_NONE;
	start_recording(s, "file");
	synth_count(s, 0, 10, 80);
	synth_count(s, 1, 30, shared ? 80 : 0);
	stop_and_finish(s, MS);
}

TEST_F(scratch, a_shared_count_goes_with_the_events_of_all_its_cpus)
{
	record_lopsided(S, true);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--metric", "each=b/a"));
	EXPECT_IN("out", "each 2.000\n");
	ASSERT_EQ(STATUS_OK, REPORT("file", "--sum", "--csv", "--metric", "each=b/a"));
	EXPECT_IN("out", ",40,80,1,2.0000\n");
}

TEST_F(scratch, renamed_energy_is_in_joules_too)
{
	synth_init(S, 1, 0);
	strcpy(S->experiment.columns.names[1], "ram (uJ)");
	start_recording(S, "file");
	synth_count(S, 0, 0, 5000);
	stop_and_finish(S, MS);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--metric", "w=ram/duration_time"));
	EXPECT_IN("out", "\nw 5.000\n");
	EXPECT_EQ(STATUS_USAGE, REPORT("file", "-M", "energy"));
}

TEST_F(scratch, a_count_of_some_cpus_goes_with_those_only)
{
	record_lopsided(S, false);
	ASSERT_EQ(STATUS_OK, REPORT("file", "--metric", "each=b/a"));
	EXPECT_IN("out", "each 8.000 (on 1 of the CPUs)\n");
	ASSERT_EQ(STATUS_OK, REPORT("file", "--sum", "--csv", "--metric", "each=b/a"));
	EXPECT_IN("out", ",40,80,1,\n");
	ASSERT_EQ(STATUS_OK, REPORT("file", "--perf-csv", "--metric", "each=b/a"));
	EXPECT_IN("out", "\n,,,,,8.0000,each\n");
}

TEST(many_values_share_bins)
{
	struct distribution values = {};

	for (int i = 0; i < 100000; i++)
		distribution_add_real(&values, i - 10000, 1);
	EXPECT_LE(values.nr_slots, 2 * MAX_BINS);
	EXPECT_TRUE(distribution_samples(&values)->min.real == -10000 &&
		    values.samples.max.real == 89999);
	EXPECT_TRUE(fabs((double)distribution_median(&values) - 40000) < 0.005 * 40000);
	distribution_free(&values);
}

static int compare_doubles(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

TEST(the_median_of_values_is_that_of_all_whatever_their_period_and_weights)
{
	static double all[3 * 20000];
	unsigned int seed = 1;

	for (int period = 1; period <= 16; period++) {
		double scale = (period % 2 ? 1 : -1) * pow(10, period - 9), median;
		struct distribution values = {};
		size_t count = 0;

		for (int i = 0; i < 20000; i++) {
			double value = scale * (1 + i % period + rand_r(&seed) / (double)RAND_MAX);
			unsigned int weight = i < 10000 ? 1 : 3;

			distribution_add_real(&values, value, weight);
			while (weight--)
				all[count++] = value;
		}
		qsort(all, count, sizeof(*all), compare_doubles);
		median = (all[count / 2 - 1] + all[count / 2]) / 2;
		EXPECT_TRUE(fabs((double)distribution_median(&values) / median - 1) < 0.002)
		TH_LOG("period %d: %g for %g", period, (double)distribution_median(&values),
		       median);
		distribution_free(&values);
	}
}

/* With a limit of 0, it has no threshold. */
static void add_node(struct synth *s, const char *name, int parent, double value, double limit)
{
	struct metrics *metrics = &s->experiment.metrics;
	struct metric *metric = &metrics->list[metrics->count];

	metrics_append(metrics, name, "%", program_number(&metrics->program, value));
	metric->parent = parent;
	metric->level = parent == NO_PARENT ? 1 : metrics->list[parent].level + 1;
	metric->goes_deeper = metric->level == 3;
	if (limit)
		metric->threshold = program_number(&metrics->program, value > limit);
}

static int report_tree(struct synth *s)
{
	start_recording(s, "file");
	stop_and_finish(s, MS);
	return REPORT("file");
}

TEST_F(scratch, the_bottleneck_is_the_largest_stall_above_its_threshold)
{
	add_node(S, "tma_retiring", NO_PARENT, 41, 70);
	add_node(S, "tma_frontend_bound", NO_PARENT, 19, 15);
	add_node(S, "tma_backend_bound", NO_PARENT, 40, 20);
	add_node(S, "tma_core_bound", 2, 15, 10);
	add_node(S, "tma_memory_bound", 2, 25, 20);
	add_node(S, "tma_store_bound", 4, 18, 20);
	add_node(S, "tma_dram_bound", 4, 12, 10);
	add_node(S, "tma_l2_bound", 4, NAN, 0);
	ASSERT_EQ(STATUS_OK, report_tree(S));
	EXPECT_IN("out", "retiring 41.00\nfrontend_bound 19.00 high\nbackend_bound 40.00 <==\n"
			 "core_bound 15.00 high\nmemory_bound 25.00 <==\nstore_bound 18.00\n"
			 "dram_bound 12.00 <==\nl2_bound -\n");
	EXPECT_IN("out", "Bottleneck: backend_bound > memory_bound > dram_bound\n"
			 "40% of the issue slots are lost: loads wait for main memory");
	EXPECT_IN("out", "-M tma_dram_bound_group");
	EXPECT_IN("out", "would divide by zero");
}

TEST_F(scratch, small_stalls_are_no_bottleneck)
{
	add_node(S, "backend_bound", NO_PARENT, 8, 0);
	add_node(S, "retiring", NO_PARENT, 92, 0);
	ASSERT_EQ(STATUS_OK, report_tree(S));
	EXPECT_IN("out", "No kind of stall stands out, and 92% of the issue slots do useful work");
	EXPECT_NOT_IN("out", "Bottleneck");
}

TEST_F(scratch, a_tree_with_a_hole_at_its_top_names_no_bottleneck)
{
	add_node(S, "backend_bound", NO_PARENT, NAN, 0);
	add_node(S, "frontend_bound", NO_PARENT, 30, 0);
	ASSERT_EQ(STATUS_OK, report_tree(S));
	EXPECT_IN("out", "Too little was counted");
	EXPECT_NOT_IN("out", "<==");
}

TEST_HARNESS_MAIN
