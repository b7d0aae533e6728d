// SPDX-License-Identifier: GPL-2.0
/* The views of call stacks. */
#include <fcntl.h>

#include "letters.h"

static void record_usual(struct synth *s)
{
	start(s, "run");
	samples(s, 6, "lam", 10, 0);
	samples(s, 2, "lbbbm", 10, 40);
	samples(s, 2, "bm", 10, 10);
	stop(s);
}

TEST_F(scratch, hotspots_have_self_total_metrics_and_callers)
{
	record_usual(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--hotspots"));
	EXPECT_IN("out", "self % total % samples a % a total % b % b total % share function file\n"
			 "80.00 80.00 8 80.00 80.00 80.00 80.00 50.00 l [jit]\n"
			 "20.00 40.00 2 20.00 40.00 20.00 100.00 50.00 b [jit]\n"
			 "0.00 100.00 0 0.00 100.00 0.00 100.00 - main [jit]\n");
	EXPECT_IN("out", "80.00 l\n60.00 <- a <- main\n20.00 <- b <- b <- b <- main\n");
	REPORT("run", "--hotspots", "--sort", "caller", "--csv");
	EXPECT_IN("out", "percent,total %,samples,a %,a total %,b %,b total %,share,share total,"
			 "caller,function,file,inlined,flags\n"
			 "60.00,60.00,6,60.00,60.00,0.00,0.00,0.0000,0.0000,a,l,[jit],false,\n");
	EXPECT_IN("out", "\n20.00,20.00,2,20.00,20.00,80.00,80.00,80.0000,80.0000,b,l,[jit],");
	REPORT("run", "--hotspots", "--metric", "twice=2*b/a", "--json");
	EXPECT_IN("out", "\"twice\":2.0000,\"twice total\":2.0000,\"function\":\"l\","
			 "\"file\":\"[jit]\",\"inlined\":false,");
}

TEST_F(scratch, folded_stacks_mark_what_is_truncated)
{
	start(S, "run");
	samples(S, 3, "lam.", 1, 1);
	samples(S, 2, "lb.", 1, 1);
	samples(S, 1, "lc?m", 1, 1);
	stop(S);
	EXPECT_EQ(STATUS_OK, REPORT("run", "--folded"));
	EXPECT_STREQ("stacks_test;main;a;l 3000000\nstacks_test;[truncated];b;l 2000000\n"
		     "stacks_test;[truncated];c;l 1000000\n",
		     slurp("out"));
	EXPECT_IN("err", "50.00% of the stacks are [truncated]");
}

TEST_F(scratch, a_chain_that_claims_too_much_is_left_out)
{
	uint64_t address = CODE + 16 * 'l';

	start(S, "run");
	sample_chain(S, (struct rawpmc_site){ address, getpid(), getpid() },
		     (struct rawpmc_callchain){ 0xffff, 0xffff }, &address, 1);
	stop(S);
	REPORT("run", "--folded");
	EXPECT_STREQ("stacks_test;l 1000000\n", slurp("out"));
}

TEST_F(scratch, a_map_may_be_written_after_the_recording)
{
	start(S, "run");
	samples(S, 1, "lm", 1, 1);
	stop_sampling(S);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "[unknown] [anonymous]\n");
	/* The file system's clock is a little behind. */
	usleep(20000);
	write_map();
	REPORT("run", "--hotspots");
	EXPECT_IN("out", " l [jit]\n");

	/* One from before is another process's. */
	utimensat(AT_FDCWD, map_path(), (struct timespec[]){ { 1 }, { 1 } }, 0);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "[unknown] [anonymous]\n");
	unlink(map_path());
}

TEST_F(scratch, pprof_reads_the_profile)
{
	record_usual(S);
	ASSERT_EQ(STATUS_OK, REPORT("run", "--pprof"));
	ASSERT_EQ(0, system("go tool pprof -symbolize=none -top out >top 2>&1"));
	EXPECT_IN("top", "Type: time\n");
	EXPECT_IN("top", "8ms 80.00% 80.00% 8ms 80.00% l\n2ms 20.00% 100% 4ms 40.00% b\n");
	ASSERT_EQ(0, system("go tool pprof -symbolize=none -sample_index=b -traces out >top 2>&1"));
	EXPECT_IN("top", "thread: stacks_test\n");
	EXPECT_IN("top", "80 l\nb\nb\nb\nmain\n");
}

TEST_F(scratch, a_flame_is_as_wide_as_its_share_and_has_its_metrics_colour)
{
	record_usual(S);
	EXPECT_EQ(STATUS_OK, PLOT("--flame", "run", "--color", "SHARE", "-o", "out.svg"));
	EXPECT_IN("out.svg", "a, in [jit]: 60.00%, 6 samples, share 0.00</title><rect x=\"10.0\" "
			     "y=\"127.0\" width=\"707.0\" height=\"16.0\" fill=\"#5a96d7\"/>");
	EXPECT_IN("out.svg", "l, in [jit]: 20.00%, 2 samples, share 80.00</title><rect x=\"718.0\" "
			     "y=\"76.0\" width=\"235.0\" height=\"16.0\" fill=\"#eb733c\"/>");
}

TEST_F(scratch, names_stay_text)
{
	start(S, "run");
	samples(S, 1, "hhm", 1, 1);
	stop(S);
	REPORT("run", "--hotspots");
	EXPECT_IN("out", "<- =<b>&\"x\";\\x1b[2J\\xff <- main\n");
	EXPECT_NOT_IN("out", "\033");
	REPORT("run", "--hotspots", "--csv");
	EXPECT_IN("out", ",\"'=<b>&\"\"x\"\";\\x1b[2J\\xff\",");
	REPORT("run", "--folded");
	EXPECT_IN("out",
		  ";main;=<b>&\"x\"\\x3b\\x1b[2J\\xff;=<b>&\"x\"\\x3b\\x1b[2J\\xff 1000000\n");
	REPORT("run", "--hotspots", "--json");
	PLOT("--flame", "run", "--title", HOSTILE, "-o", "out.svg");
	EXPECT_EQ(
		0,
		system("python3 -c 'import json, xml.etree.ElementTree as xml\n"
		       "name = json.loads(open(\"out\").readline())[\"function\"]\n"
		       "name = name.replace(chr(27), chr(92) + \"x1b\")\n"
		       "assert list(xml.parse(\"out.svg\").getroot().itertext()).count(name) == 3'"));
}

TEST_F(scratch, what_does_not_go_together_is_refused)
{
	static const struct {
		const char *words[8];
		const char *message;
	} cases[] = {
		{ { "report", "run", "--hotspots", "--sort", "size" }, "'size' is not function," },
		{ { "report", "run", "--rows", "--sort", "line" }, "only for --hotspots" },
		{ { "report", "run", "--diff", "run", "--sort", "thread" }, "differ from run" },
		{ { "report", "run", "-i", "flat" }, "one argument too many" },
		{ { "report" }, "no 'rawpmc.rpmc' here" },
		{ { "annotate", "nothing", "run" }, "'nothing' has no samples" },
		{ { "annotate", "l", "run" }, "no code for 'l'" },
		{ { "script" }, "--perf-data" },
		{ { "record", "-F", "99", "-i", "1ms", "true" }, "alternatives" },
		{ { "record", "-F", "99", "-c", "100000", "true" }, "alternatives" },
		{ { "report", "run", "--inline" }, "only for --hotspots" },
		{ { "report", "run", "--folded", "--csv" }, "do not go together" },
		{ { "report", "run", "--pprof", "--diff", "run" }, "do not go together" },
		{ { "report", "run", "--hotspots", "--diff", "run", "--fail-above", "a>1" },
		  "exact counts" },
		{ { "report", "flat", "--hotspots", "--sort", "caller" }, "record with -g" },
		{ { "plot", "run", "--flame", "-o", "x.png" }, "SVG" },
		{ { "plot", "run", "--flame", "--color", "ipc", "-o", "x.svg" }, "no metric" },
		{ { "plot", "run", "--color", "share", "-o", "x.svg" }, "only for --flame" },
		{ { "record", "--call-graph", "lbr" }, "is not fp," },
		{ { "record", "--call-graph", "fp,1025" }, "DEPTH" },
		{ { "record", "--call-graph", "DWARF, 65528" }, "BYTES" },
	};

	start_sampling(S, "flat", 0);
	stop_sampling(S);
	record_usual(S);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *argv[8];

		EXPECT_EQ(STATUS_USAGE, run_command(memcpy(argv, cases[i].words, sizeof(argv))));
		EXPECT_IN("err", cases[i].message);
	}
	EXPECT_NE(0, access("x.svg", F_OK));
}

TEST_HARNESS_MAIN
