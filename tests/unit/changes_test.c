// SPDX-License-Identifier: GPL-2.0
/* The comparison of two profiles. */
#include <math.h>

#include "letters.h"

#define DIFF(...) REPORT("before", "--diff", "after", "--hotspots", ##__VA_ARGS__)

TEST_F(scratch, a_comparison_has_counts_and_not_shares)
{
	start(S, "before");
	samples(S, 400, "am", 10, 10);
	samples(S, 100, "bm", 10, 0);
	stop(S);
	start(S, "after");
	samples(S, 100, "am", 10, 0);
	samples(S, 101, "bm", 10, 0);
	samples(S, 50, "cm", 10, 0);
	samples(S, 5, "lm", 10, 0);
	stop(S);
	EXPECT_EQ(STATUS_OK, REPORT("before", "--diff", "after", "--hotspots", "--csv"));
	EXPECT_IN("out",
		  "event,a,b,change,percent,low,high,verdict,function,file,line,caller,"
		  "total_a,total_b,total_change,total_percent,total_low,total_high,total_verdict\n"
		  "time_ns,400000000,100000000,-300000000,-75.00,-375379220,-224620780,lower,a,");
	EXPECT_IN("out", "\nshare,50.0000,0.0000,-50.0000,-100.00,,,no interval,a,");
	EXPECT_IN("out", "\na,0,500,500,,274,726,higher,c,");
	EXPECT_IN("out", "\na,0,50,50,,,,not enough data,l,");
	EXPECT_IN("out", "\na,1000,1010,10,1.00,-447,467,within noise,b,");
}

/* "b" does less itself, and far more through "l", which "c" also calls. */
static void record_slower_callee(struct synth *s)
{
	start(s, "before");
	samples(s, 100, "bam", 10, 0);
	samples(s, 300, "lcm", 10, 0);
	stop(s);
	start(s, "after");
	samples(s, 20, "bam", 10, 0);
	samples(s, 250, "dbam", 10, 0);
	samples(s, 230, "ebam", 10, 0);
	samples(s, 300, "lcm", 10, 0);
	stop(s);
}

TEST_F(scratch, the_deepest_frame_that_explains_it_comes_first)
{
	record_slower_callee(S);
	EXPECT_EQ(STATUS_OK, DIFF());
	EXPECT_IN("out", "Most of the rise is in b.\n");
	EXPECT_IN("out", "function file\ntime_ns 100,000,000 500,000,000 +400,000,000 400.00 ");
	EXPECT_IN("out", " higher -80,000,000 b [jit]\n");
	EXPECT_IN("out", " within noise 0 l [jit]\n");
	DIFF("--sort", "caller", "--csv");
	EXPECT_IN("out", ",higher,d,[jit],,b,0,250000000,");
}

TEST_F(scratch, separate_changes_are_not_blamed_on_main)
{
	start(S, "before");
	samples(S, 100, "am", 10, 0);
	samples(S, 100, "bm", 10, 0);
	stop(S);
	start(S, "after");
	samples(S, 400, "am", 10, 0);
	samples(S, 410, "bm", 10, 0);
	stop(S);
	EXPECT_EQ(STATUS_OK, DIFF());
	EXPECT_NOT_IN("out", "Most of");
	EXPECT_IN("out", "function file\ntime_ns 100,000,000 410,000,000 ");
}

TEST_F(scratch, a_differential_flame_graph_colours_only_what_changed)
{
	record_slower_callee(S);
	EXPECT_EQ(STATUS_OK, PLOT("--flame", "before", "--diff", "after", "-o", "out.svg"));
	EXPECT_IN("out.svg", "b, in [jit]: 62.50%, 500 samples, +400.0% from A</title>");
	EXPECT_IN("out.svg", "d, in [jit]: 31.25%, 250 samples, not in A</title>");
	EXPECT_IN("out.svg", "300 samples, +0.0% from A (within noise)</title>");
	EXPECT_IN("out.svg", "fill=\"#eb733c\"/><text x=");
}

/* Each run is up to 3% off, and one sample in fifty has most of the event "b". */
static void record_by_chance(struct synth *s, const char *path, GRand *dice)
{
	int count = (int)(1500 * g_rand_double_range(dice, 0.97, 1.03));

	unlink(path);
	start(s, path);
	while (count--) {
		char stack[] = { "abcdef"[(int)(6 * pow(g_rand_double(dice), 2))],
				 "gijkl"[g_rand_int_range(dice, 0, 5)], 'm', '\0' };

		samples(s, 1, stack, 1000, g_rand_int_range(dice, 0, 50) ? 10 : 5000);
	}
	stop(s);
}

TEST_F_TIMEOUT(scratch, equal_runs_get_a_verdict_no_more_often_than_stated, 120)
{
	g_autoptr(GRand) dice = g_rand_new_with_seed(1);
	int nr_wrong = 0;

	for (int pair = 0; pair < 100; pair++) {
		record_by_chance(S, "before", dice);
		record_by_chance(S, "after", dice);
		ASSERT_EQ(STATUS_OK, DIFF("--csv"));
		ASSERT_TRUE(strstr(slurp("out"), "within noise"));
		nr_wrong += strstr(slurp("out"), "higher") || strstr(slurp("out"), "lower");
	}
	TH_LOG("%d of 100 pairs had any verdict", nr_wrong);
	EXPECT_LE(nr_wrong, 5);
}

TEST_F(scratch, perfs_words_find_the_default_files)
{
	record_slower_callee(S);
	link("after", DEFAULT_RECORDING);
	ASSERT_EQ(0, system("cp before rawpmc.rpmc.old && cp after rawpmc.rpmc.old.2 &&"
			    "touch -d yesterday rawpmc.rpmc.old.2"));
	EXPECT_EQ(STATUS_OK, run_command((char *[]){ "diff", "-qo", "out", NULL }));
	EXPECT_IN("out", "A: rawpmc.rpmc.old, 1 run\nB: rawpmc.rpmc, 1 run");
	EXPECT_IN("out", "Most of the rise is in b.");
	EXPECT_EQ(STATUS_OK, run_command((char *[]){ "report", "-qo", "out", NULL }));
	EXPECT_IN("out", "ranking of 800 samples");
	EXPECT_EQ(STATUS_OK, REPORT("-i", "before", "--stdio", "--sort", "dso,comm,sym"));
	EXPECT_IN("out", "ranking of 400 samples");
	EXPECT_EQ(STATUS_OK, REPORT("before"));
	EXPECT_IN("out", "Totals over");
}

TEST_HARNESS_MAIN
