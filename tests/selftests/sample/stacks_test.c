// SPDX-License-Identifier: GPL-2.0
/* Call stacks and the log of mappings, on programs whose stacks are known. */
#include <math.h>

#include "support/workspace.h"

#define RECORD "rawpmc record -e instructions:u -o run "
#define EVERY "--every 40009:instructions:u "
/* Two hundred samples of EVERY. */
#define TURNS 4000000UL

static char *folded_stacks(struct result record)
{
	if (!totals_are_right(record))
		fputs(record.err, stderr);
	must(totals_are_right(record));
	return shell("rawpmc report run --folded").out;
}

/* The percentage of the stacks whose line holds @part. */
static double share(const char *stacks, const char *part)
{
	double sum = 0, all = 0;
	char *copy = strdup(stacks), *line;

	for (char *rest = copy; (line = strsep(&rest, "\n")) && *line;) {
		double weight = atof(strrchr(line, ' '));

		all += weight;
		sum += strstr(line, part) ? weight : 0;
	}
	free(copy);
	return 100 * sum / all;
}

static void expect_share(struct __test_metadata *_metadata, const char *stacks, const char *part,
			 double least, double most)
{
	double seen = share(stacks, part);

	EXPECT_TRUE(seen >= least && seen <= most)
	TH_LOG("%.2f%% of these have %s:\n%.3000s", seen, part, stacks);
}

#define EXPECT_SHARE(...) expect_share(_metadata, __VA_ARGS__)

/* For sampling by time. A program's start would take most of the samples on a debug kernel. */
static unsigned long timed_turns(void)
{
	return on_debug_kernel() ? 6 * TURNS : TURNS;
}

static void expect_3_to_1(struct __test_metadata *_metadata, const char *stacks, const char *often,
			  const char *seldom)
{
	double ratio = share(stacks, often) / share(stacks, seldom);

	TH_LOG("%.2f%% and %.2f%%", share(stacks, often), share(stacks, seldom));
	EXPECT_SHARE(stacks, often, 70, 76);
	EXPECT_TRUE(fabs(ratio / 3 - 1) <= 0.02);
}

TEST_F(workspace, frame_pointers_split_a_leaf_3_to_1)
{
	expect_3_to_1(_metadata,
		      folded_stacks(shell(RECORD EVERY "-g -- callers framed %lu", 2 * TURNS)),
		      ";main;framed;often;leaf;count_down ",
		      ";main;framed;seldom;leaf;count_down ");
}

TEST_F(workspace, dwarf_does_so_without_them_and_through_a_signal)
{
	char *stacks = folded_stacks(
		shell(RECORD EVERY "--call-graph dwarf -- callers signalled %lu", 2 * TURNS));

	expect_3_to_1(_metadata, stacks, ";handler;bare;bare_often;leaf;",
		      ";handler;bare;bare_seldom;leaf;");
	EXPECT_SHARE(stacks, ";main;signalled;", 95, 100);
	EXPECT_SHARE(stacks, "callers;_start;", 95, 100);
}

TEST_F(workspace, the_kernels_stack_stands_on_the_programs)
{
	char *stacks =
		folded_stacks(shell(RECORD "-g -i 100us -- callers kernel %lu", timed_turns()));

	/* The i386's read() saves the frame pointer in its own way, which hides its caller. */
	EXPECT_SHARE(stacks, sizeof(long) == 8 ? ";main;kernel;" : ";main;[unknown caller];read;",
		     50, 100);
	EXPECT_SHARE(stacks, ";ksys_read;vfs_read;", 20, 100);
}

TEST_F(workspace, a_stack_that_is_too_deep_is_marked)
{
	static const char *const modes[] = { "fp", "dwarf,1024" };

	for (int i = 0; i < 2; i++)
		EXPECT_SHARE(folded_stacks(shell(RECORD EVERY "--call-graph %s -- callers deep %lu",
						 modes[i], TURNS / 2)),
			     "callers;[truncated];recurse;recurse;", 90, 100);
	EXPECT_SHARE(folded_stacks(shell(RECORD "-i 500us --call-graph fp,1024 -- callers deep %lu",
					 timed_turns())),
		     ";main;deep;recurse;", 40, 100);
}

/* The workload fails if its absent page has been brought in. */
TEST_F(workspace, wild_frame_pointers_end_the_stack)
{
	static const char *const triggers[] = { EVERY, "-i 100us " };

	for (int i = 0; i < 2; i++) {
		char *stacks =
			folded_stacks(shell(RECORD "%s-g -- callers wild %lu", triggers[i], TURNS));

		EXPECT_SHARE(stacks, "callers;[truncated];", i ? 40 : 90, 100);
		EXPECT_SHARE(stacks, ";seldom;seldom;", 0, 0);
	}
}

TEST_F(workspace, threads_are_told_apart_by_name)
{
	struct csv csv;

	ASSERT_STATUS(
		shell(RECORD "--every 100003:instructions:u -g -- callers threads %lu", TURNS), 0);
	csv = csv_parse(shell("rawpmc report run --hotspots --sort thread --csv").out);
	EXPECT_STREQ("busy", csv_cell(&csv, 0, "thread"));
	EXPECT_STREQ("calm", csv_cell(&csv, 1, "thread"));
	EXPECT_NEAR(75, csv_number(&csv, 0, "percent"), 4);
	EXPECT_NE(csv_number(&csv, 0, "tid"), csv_number(&csv, 1, "tid"));
}

TEST_F(workspace, two_hundred_short_programs_are_named)
{
	char *stacks = folded_stacks(
		shell(RECORD "--ip --every 250007:instructions:u -- sh -c "
			     "'for i in $(seq 200); do callers framed 200000; done'"));

	TH_LOG("%.2f%% unmapped", share(stacks, "[unmapped]"));
	EXPECT_SHARE(stacks, "[unmapped]", 0, 0);
	EXPECT_SHARE(stacks, "callers;leaf;", 50, 100);
}

TEST_F(workspace, so_is_a_process_whose_main_thread_has_exited)
{
	struct job callers = job_start("exec callers headless %lu", TURNS), record;

	job_wait_stopped(callers);
	record = job_start(RECORD EVERY "-g -p %d", callers.pid);
	wait_measured(counted_cpu());
	must(!job_signal(callers, SIGCONT).status);
	EXPECT_SHARE(folded_stacks(job_finish(record)), ";outlive;framed;often;leaf;", 70, 78);
}

/* Its file and its /tmp are gone with it, and it is PID 1 to itself. */
TEST_F(workspace, so_are_a_program_and_its_generated_code_in_other_namespaces)
{
	char *stacks = folded_stacks(
		shell(RECORD "--every 200003:instructions:u -g -- contained sh -c '"
			     "mount -t tmpfs none /tmp && cp $(which callers) /tmp/inner && "
			     "/tmp/inner framed %lu && exec /tmp/inner generated %lu'",
		      TURNS, 5 * TURNS));

	EXPECT_SHARE(stacks, ";main;framed;often;leaf;", 10, 14);
	EXPECT_SHARE(stacks, ";Script::<hot loop> ", 75, 85);
}

TEST_F(workspace, dwarf_passes_through_pythons_trampolines)
{
	if (sizeof(long) < 8)
		SKIP(return, "Python has them only for 64 bits");
	EXPECT_SHARE(folded_stacks(shell(RECORD EVERY "--call-graph dwarf callers interpreted %lu",
					 TURNS)),
		     ";main;interpreted;py::work;_PyEval_EvalFrameDefault;bare;", 90, 100);
}

TEST_F(workspace, a_forked_child_has_its_ancestors_names_for_generated_code)
{
	char *stacks =
		folded_stacks(shell(RECORD "--every 200003:instructions:u --ip -- contained sh -c '"
					   "mount -t tmpfs none /tmp && callers forked %lu; true'",
				    5 * TURNS));

	EXPECT_SHARE(stacks, ";Script::<hot loop> ", 95, 100);
}

TEST_F(workspace, so_has_one_that_was_forked_before_the_run)
{
	struct job callers = job_start("exec callers preforked %lu >pid", TURNS), record;
	int child = atoi(shell("until grep -qs 'State:.T' /proc/$(cat pid)/status; do sleep 0.01;"
			       "done; cat pid")
				 .out);

	record = job_start(RECORD EVERY "--ip -p %d", child);
	wait_measured(counted_cpu());
	must(child > 0 && !kill(child, SIGCONT));
	EXPECT_SHARE(folded_stacks(job_finish(record)), ";Script::<hot loop> ", 95, 100);
	job_finish(callers);
	shell("rm /tmp/perf-%d.map", callers.pid);
}

static void change_build_id(const char *path)
{
	static const char heading[] = "\3\0\0\0GNU";
	FILE *file = fopen(path, "r+");
	char start[4096], *note;

	must(file && fread(start, sizeof(start), 1, file));
	note = memmem(start, sizeof(start), heading, sizeof(heading));
	must(note && !fseek(file, note + sizeof(heading) - start, SEEK_SET));
	fputc(~note[sizeof(heading)], file);
	must(!fclose(file));
}

/* The two have the same size and the same addresses, and each runs for 8 ms. */
#define OVERWRITE "cp a prog; ./prog framed 4000000; cp b prog; ./prog framed 4000000"

static char *record_two_programs(const char *script)
{
	must(!shell("cp $(which callers) a && sed s/leaf/twig/g a >b && chmod +x b").status);
	change_build_id("b");
	return folded_stacks(
		shell(RECORD "--every 100003:instructions:u --ip -- sh -c '%s'", script));
}

TEST_F(workspace, a_program_that_is_overwritten_keeps_its_names)
{
	char *stacks = record_two_programs(OVERWRITE);

	EXPECT_SHARE(stacks, "prog;leaf;", 40, 50);
	EXPECT_SHARE(stacks, "prog;twig;", 40, 50);
}

TEST_F(workspace, and_never_gets_its_successors)
{
	char *stacks = record_two_programs("kill -STOP $PPID; " OVERWRITE "; kill -CONT $PPID");

	EXPECT_SHARE(stacks, "prog;[changed] ", 40, 50);
	EXPECT_SHARE(stacks, "prog;twig;", 40, 50);
}

TEST_F(workspace, a_flight_recorder_names_what_an_earlier_dump_held_too)
{
	struct job record =
		job_start("exec " RECORD
			  "--call-graph fp,16 --every 200003:instructions:u --last 2s -- "
			  "sh -c 'callers framed %lu; kill -USR1 $PPID; sleep 0.3'",
			  TURNS);

	EXPECT_SHARE(folded_stacks(job_finish(record)), ";main;framed;often;leaf;", 60, 80);
	EXPECT_SHARE(shell("rawpmc report run.old --folded").out, ";often;leaf;", 60, 80);
}

static struct result as_member(const char *line)
{
	struct result result =
		shell("chgrp rawpmc " RAWPMC_DEVICE " && chmod 660 " RAWPMC_DEVICE
		      " && chown bob . && sudo -u bob env PATH=$PATH XDG_CACHE_HOME=$PWD %s",
		      line);

	shell("chgrp root " RAWPMC_DEVICE "; chmod 600 " RAWPMC_DEVICE);
	return result;
}

TEST_F(workspace, a_member_of_the_group_sees_only_their_own_stacks)
{
	char *stacks, line[128];

	if (!rig_present())
		SKIP(return, "needs the rig's users");
	snprintf(line, sizeof(line), RECORD "--call-graph dwarf -i 100us -- callers kernel %lu",
		 timed_turns());
	stacks = folded_stacks(as_member(line));
	EXPECT_SHARE(stacks, ";main;kernel;", 50, 100);
	EXPECT_SHARE(stacks, ";[hidden] ", 50, 100);
	EXPECT_SHARE(stacks, "vfs_read", 0, 0);
	/* It holds copies of the stack. */
	EXPECT_STREQ("600\n", shell("stat -c %%a run").out);
}

TEST_F(workspace, and_nothing_of_a_program_that_they_may_not_debug)
{
	if (!rig_present())
		SKIP(return, "needs the rig's users");
	ASSERT_STATUS(shell("cp $(which callers) secret && chmod 4755 secret"), 0);
	EXPECT_STATUS(as_member(RECORD "-g -i 100us -- sh -c './secret framed 2000000; true'"), 3);
	EXPECT_EQ(NULL, strstr(shell("rawpmc report run --folded").out, "leaf"));
	EXPECT_STREQ("0\n", shell("grep -c $PWD/secret run").out);
}

TEST_HARNESS_MAIN
