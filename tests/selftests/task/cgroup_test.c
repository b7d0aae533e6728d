// SPDX-License-Identifier: GPL-2.0
/* Counting cgroups, and the ABI and access rules of counts that are split. */
#include <sched.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "harness.h"
#include "support/support.h"

#define COLUMN "instructions:u"
#define TOP "/rawpmc-test"
/* What the steps between the loops take. */
#define OVERHEAD 5000

FIXTURE(cgroups)
{
	bool watchdog;
};

/* It works in TOP, which has a, a/inner and b in it. */
FIXTURE_SETUP(cgroups)
{
	const char *why = machine_unfit(false);
	char *path;

	self->watchdog = watchdog_get();
	if (why)
		SKIP(return, "%s", why);
	machine_prepare();
	if (rig_present())
		shell("grep -q cgroup2 /proc/mounts || mount -t cgroup2 none /sys/fs/cgroup");
	path = shell("awk '$3 == \"cgroup2\" { printf $2 \"" TOP "\"; exit }' /proc/mounts").out;
	if (!*path)
		SKIP(return, "cgroup v2 is not mounted");
	must(!shell("mkdir -p %s/a/inner %s/b", path, path).status && !chdir(path));
}

FIXTURE_TEARDOWN(cgroups)
{
	shell("cd $(awk '$3 == \"cgroup2\" { print $2; exit }' /proc/mounts) && "
	      "find ." TOP " -depth -type d -exec rmdir {} +");
	machine_restore(self->watchdog);
}

static uint64_t total_of_cgroup(struct result run, const char *name, const char *column)
{
	struct csv csv = csv_parse(run.out);
	uint64_t sum = 0;

	must(!run.status);
	for (int row = 0; row < csv.nr_rows; row++)
		if (!strcmp(csv_cell(&csv, row, "cgroup"), name))
			sum += csv_number(&csv, row, column);
	return sum;
}

#define TOUR                                                                                      \
	" -- steps spin:$N enter:a spin:$N cpu:1 fork:$N enter:a/inner spin:$N enter:b cpu:$CPU " \
	"spin:$N enter:. spin:$N"

TEST_F(cgroups, a_task_counts_while_it_is_in_the_cgroup_or_below)
{
	const char *line = "N=%d; rawpmc -G rawpmc-test/a -i 1ms --csv -e " COLUMN TOUR;
	uint64_t shorter = total_of(shell(line, 100000), COLUMN);

	EXPECT_NEAR(3 * 2 * 100000 + OVERHEAD, shorter, tolerance(600000) + OVERHEAD);
	EXPECT_NEAR(3 * 2 * 23456, total_of(shell(line, 123456), COLUMN) - shorter,
		    tolerance(600000));
}

TEST_F(cgroups, several_are_counted_at_once_however_they_are_spelled)
{
	struct result run =
		shell("N=100000; rawpmc --totals -e " COLUMN
		      " -G ' /rawpmc-test/a/inner/, rawpmc-test/*,' -G $PWD/a -G ./b" TOUR);
	uint64_t a = total_of_cgroup(run, TOP "/a", "value");
	uint64_t b = total_of_cgroup(run, TOP "/b", "value");
	struct csv csv = csv_parse(run.out);

	EXPECT_EQ(2 + 3, csv.nr_rows);
	EXPECT_NEAR(600000 + OVERHEAD, a, tolerance(600000) + OVERHEAD);
	EXPECT_NEAR(200000, b, tolerance(200000) + OVERHEAD);
	EXPECT_NEAR(200000, total_of_cgroup(run, TOP "/a/inner", "value"),
		    tolerance(200000) + OVERHEAD);
	EXPECT_EQ(a + b, csv_number(&csv, 0, "value"));
}

static void move(pid_t pid, const char *procs)
{
	char text[16];

	snprintf(text, sizeof(text), "%d", pid);
	must(write_setting(procs, text));
}

/* The spinner has its CPU to itself, so no context switch shows that it has been moved. */
TEST_F(cgroups, a_running_task_is_moved_in_and_out_from_another_cpu)
{
	volatile uint32_t *turns =
		mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct rawpmc_request request = { .size = sizeof(request),
					  .events = COLUMN,
					  .cgroups = "./a" };
	uint32_t before_in, after_in, before_out, after_out;
	struct rawpmc_session *session;
	const struct rawpmc_row *row;
	uint64_t total = 0;
	pid_t spinner;

	ASSERT_EQ(0, rawpmc_session_open(&session, &request));
	ASSERT_EQ(0, rawpmc_session_start(session));
	spinner = fork();
	if (!spinner) {
		move_to(counted_cpu());
		/* On PREEMPT_RT it would starve the timers' thread, and so a grace period. */
		if (access("/sys/kernel/realtime", F_OK))
			sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 });
		asm volatile("1: incl %0; jmp 1b" : "+m"(*turns));
	}
	while (!*turns)
		usleep(1000);
	/* Only the first of several moves waits for a grace period. */
	move(spinner, "b/cgroup.procs");
	before_in = *turns;
	move(spinner, "a/cgroup.procs");
	after_in = *turns;
	while (*turns - after_in <= 100000)
		usleep(5000);
	before_out = *turns;
	move(spinner, "b/cgroup.procs");
	after_out = *turns;
	usleep(5000);
	kill(spinner, SIGKILL);
	waitpid(spinner, NULL, 0);

	rawpmc_session_stop(session);
	while (rawpmc_session_next(session, &row, -1) > 0) {
		EXPECT_STREQ(TOP "/a", row->cgroup);
		total += row->counts[0];
	}
	rawpmc_session_close(session);
	TH_LOG("%u <= %u <= %u turns", before_out - after_in, (uint32_t)(total / 2),
	       after_out - before_in);
	/* The bounds below say something only if the moves took little of the time. */
	EXPECT_LT(after_out - before_in, (on_debug_kernel() ? 4 : 2) * (before_out - after_in));
	EXPECT_GE(total / 2 + 1 + tolerance(total), before_out - after_in);
	EXPECT_LE(total / 2, after_out - before_in + 1 + tolerance(total));
}

TEST_F(cgroups, one_that_is_made_again_is_still_counted)
{
	struct result run = shell("rawpmc -G ./b --csv -e " COLUMN
				  " -- sh -c 'rmdir b; mkdir b a/b; steps enter:b spin:100000 "
				  "enter:a/b spin:100000'");

	EXPECT_NEAR(200000, total_of(run, COLUMN), tolerance(200000) + OVERHEAD);
}

TEST_F(cgroups, recordings_followers_and_threads_have_the_names)
{
	struct result run =
		shell("N=100000; rawpmc record -q -G ./a,./b --per-thread -i 1ms -e " COLUMN
		      " -o /tmp/cgroups.rpmc" TOUR
		      "; rawpmc report /tmp/cgroups.rpmc --totals; rm /tmp/cgroups.rpmc");
	struct csv csv = csv_parse(run.out);

	/* The program in each of the two, and its child. */
	EXPECT_EQ(2 + 3, csv.nr_rows);
	EXPECT_NEAR(200000, total_of_cgroup(run, TOP "/b", "value"), tolerance(200000) + OVERHEAD);
	run = shell("rawpmc -q -G ./b -i 1ms -o /dev/null -e " COLUMN
		    " -- rawpmc follow -n 2 --json");
	EXPECT_CONTAINS(run.out, "\"" COLUMN "\":0,");
	EXPECT_CONTAINS(run.out, "\"cgroup\":\"" TOP "/b\"}");
}

TEST_F(cgroups, the_exporter_labels_its_series_by_cgroup)
{
	static const char start[] =
		"rawpmc_events_total{cgroup=\"" TOP "/a\",event=\"" COLUMN "\"} ";
	struct result run = shell(
		"N=100000; mkdir 'b/say \"\\x2d\"'; rawpmc export -G './a,./b,./b/say*' -i 1ms -e " COLUMN
		" --metric twice=2*" COLUMN " --textfile /tmp/cgroups.prom" TOUR
		" && cat /tmp/cgroups.prom; rm /tmp/cgroups.prom");

	ASSERT_TRUE(strstr(run.out, start)) TH_LOG("%s%s", run.out, run.err);
	EXPECT_NEAR(600000 + OVERHEAD, atoll(strstr(run.out, start) + strlen(start)),
		    tolerance(600000) + OVERHEAD);
	EXPECT_CONTAINS(run.out,
			"{cgroup=\"" TOP "/b/say \\\"\\\\x2d\\\"\",event=\"" COLUMN "\"} 0\n");
	EXPECT_CONTAINS(run.out, "rawpmc_metric{cgroup=\"" TOP "/b\",metric=\"twice\"} ");
	EXPECT_CONTAINS(run.out, "rawpmc_flagged_rows_total{cpu=\"0\",flag=\"gap\"} 0\n");
	EXPECT_EQ(NULL, strstr(run.out, "rawpmc_events_total{cpu"));
}

TEST_F(cgroups, overflows_come_only_from_the_cgroup)
{
	struct result run = shell("rawpmc -G ./a -C $CPU --csv --every 100000:" COLUMN
				  " -- steps cpu:$CPU spin:500000 enter:a spin:525000 enter:b "
				  "spin:500000");

	EXPECT_NEAR(1050000, total_of(run, COLUMN), tolerance(1050000) + OVERHEAD);
	EXPECT_NEAR(11, csv_parse(run.out).nr_rows, !rig_present());
}

TEST_F(cgroups, mistakes_are_named)
{
	static const char *const cases[][2] = {
		{ "-G no/such", "there is no cgroup 'no/such'" },
		{ "-G ./a/cgroup.procs", "there is no cgroup" },
		{ "-G /proc", "is not in cgroup v2" },
		{ "-G ,", "is empty" },
		{ "-G ./a -p 1", "leave out -p" },
		{ "-G ./a --regions -- true", "leave out -G" },
		{ "-G './b/*'$(seq 257 | sed s,^,b/, | xargs mkdir)", "limit of 256" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result run = shell("rawpmc -d 1ms %s", cases[i][0]);

		EXPECT_STATUS(run, 2);
		EXPECT_CONTAINS(run.err, cases[i][1]);
	}
}

static void request_cgroups(struct request *request, struct rawpmc_cgroup list[2])
{
	list[0] = (struct rawpmc_cgroup){ .fd = open("a/inner", O_PATH), .name = "inner" };
	list[1] = (struct rawpmc_cgroup){ .fd = open("a", O_RDONLY), .name = "outer" };
	request_init(request, ALL_INSTRUCTIONS, 0);
	request->config.params.flags = RAWPMC_CONFIG_CGROUPS | RAWPMC_CONFIG_ANY_TASK;
	request->config.cgroups = (uintptr_t)list;
	request->config.nr_cgroups = 2;
}

#define EXPECT_REFUSED(error, ...)                    \
	do {                                          \
		request_cgroups(&r, list);            \
		__VA_ARGS__;                          \
		EXPECT_EQ(-(error), request_try(&r)); \
		request_close(&r);                    \
	} while (0)

TEST_F(cgroups, each_fault_of_a_request_is_refused)
{
	struct rawpmc_cgroup list[2];
	struct request r;
	__u32 *flags = &r.config.params.flags;

	EXPECT_REFUSED(EINVAL, *flags &= ~RAWPMC_CONFIG_ANY_TASK);
	EXPECT_REFUSED(EINVAL, *flags &= ~RAWPMC_CONFIG_CGROUPS);
	EXPECT_REFUSED(EINVAL, *flags |= RAWPMC_CONFIG_TRACK);
	EXPECT_REFUSED(EINVAL, *flags |= RAWPMC_CONFIG_ONE_THREAD);
	EXPECT_REFUSED(EINVAL, r.config.nr_cgroups = 0);
	EXPECT_REFUSED(EINVAL, r.config.nr_cgroups = RAWPMC_MAX_CGROUPS + 1);
	EXPECT_REFUSED(EINVAL, r.config.reserved2 = 1);
	EXPECT_REFUSED(EINVAL, list[1].fd = list[0].fd);
	EXPECT_REFUSED(EINVAL, memset(list[1].name, 'x', sizeof(list[1].name)));
	EXPECT_REFUSED(EFAULT, r.config.cgroups = 8);
	EXPECT_REFUSED(EBADF, list[1].fd = -1);
	EXPECT_REFUSED(EBADF, list[1].fd = open("/proc", O_RDONLY));
	EXPECT_REFUSED(EBADF, list[1].fd = open("cgroup.procs", O_RDONLY));
	EXPECT_REFUSED(EINVAL, r.config.cgroups = r.config.nr_cgroups = 0,
		       *flags = RAWPMC_CONFIG_PER_THREAD);
	EXPECT_REFUSED(EINVAL, r.config.cgroups = r.config.nr_cgroups = 0,
		       *flags = RAWPMC_CONFIG_PER_THREAD | RAWPMC_CONFIG_TRACK |
				RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_SHARED | RAWPMC_CONFIG_SELF);
}

TEST_F(cgroups, a_ring_has_the_list_without_the_callers_addresses)
{
	struct rawpmc_cgroup list[2];
	struct rawpmc_config config;
	struct request r;

	request_cgroups(&r, list);
	request_start(&r);
	ASSERT_EQ(0, rawpmc_reader_get_config(r.reader, &config, sizeof(config)));
	EXPECT_EQ(0, config.cgroups);
	EXPECT_STREQ("inner", rawpmc_reader_get_cgroup(r.reader, 0)->name);
	EXPECT_EQ(-1, rawpmc_reader_get_cgroup(r.reader, 0)->fd);
	EXPECT_EQ(1, rawpmc_reader_get_cgroup(r.reader, 0)->parent);
	EXPECT_EQ(RAWPMC_NO_CGROUP, rawpmc_reader_get_cgroup(r.reader, 1)->parent);
	EXPECT_EQ(NULL, rawpmc_reader_get_cgroup(r.reader, 2));
	EXPECT_EQ(0, request_stop(&r));
	request_close(&r);
}

#define BOB "sudo -u bob env PATH=$PATH rawpmc "

TEST_F(cgroups, only_ones_own_threads_can_be_told_apart_without_a_capability)
{
	static const char *const refused[] = {
		BOB "-G rawpmc-test -d 1ms",
		BOB "-a --per-thread -d 1ms",
		BOB "record -c $CPU --per-thread -o /dev/null -- true",
		BOB "-t 1 -d 1ms",
		"rawpmc -G rawpmc-test -i 1ms -- " BOB "follow -n 1",
	};
	struct result run;

	if (!rig_present())
		SKIP(return, "it needs the rig's users");
	shell("chgrp rawpmc " RAWPMC_DEVICE " && chmod 660 " RAWPMC_DEVICE);
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		run = shell("%s", refused[i]);
		EXPECT_STATUS(run, 1);
		EXPECT_CONTAINS(run.err, "sudo");
	}
	run = shell(BOB "--per-thread -- steps start:1000 leave");
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, " spin-1000 ");
	shell("chmod 600 " RAWPMC_DEVICE);
}

/* For the debug kernel to judge: moves, forks and exits race with starts and stops. */
TEST_F_TIMEOUT(cgroups, measurements_come_and_go_while_tasks_move, 600)
{
	struct job mover = job_start(
		"while [ -d a ]; do steps cpu:$CPU start:9000 enter:a crowd:3 enter:a/inner cpu:1 "
		"fork:9 enter:b enter:.; rmdir b; mkdir b; done");
	struct rawpmc_cgroup list[2];
	int with_counts = 0;
	struct request r;

	for (int round = 0; round < 200 && with_counts < 6; round++) {
		request_cgroups(&r, list);
		r.config.params.flags |= round % 2 ? RAWPMC_CONFIG_PER_THREAD : 0;
		if (round % 3)
			request_trigger(&r, ALL_INSTRUCTIONS, 50000);
		request_start(&r);
		/* On a debug kernel the mover spends nearly all its time outside the cgroups. */
		usleep(on_debug_kernel() ? 250000 : 10000);
		with_counts += request_stop(&r) > 0;
		request_close(&r);
	}
	job_signal(mover, SIGKILL);
	EXPECT_EQ(6, with_counts);
}

TEST_HARNESS_MAIN
