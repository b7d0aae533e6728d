// SPDX-License-Identifier: GPL-2.0
/* Marks and regions, from the measured program to the report. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "harness.h"
#include "support/support.h"

#define FILE_NAME "/tmp/rawpmc-test-regions"
#define RECORD "rm -f " FILE_NAME "*; rawpmc record -e instructions:u -o " FILE_NAME

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

/* A cell of the report's line for region @name. */
static uint64_t region_cell(const char *name, const char *column)
{
	struct result report = shell("rawpmc report " FILE_NAME " --regions --csv");
	struct csv csv = csv_parse(report.out);

	for (int row = 0; row < csv.nr_rows; row++)
		if (!strcmp(csv_cell(&csv, row, "region"), name))
			return csv_number(&csv, row, column);
	printf("# no region '%s' in: %s%s", name, report.out, report.err);
	abort();
}

TEST_F(any, a_region_is_exact_apart_from_its_stated_cost)
{
	struct result run =
		shell(RECORD " -- steps spin:99999 region:1000 region:2000 region:700000");
	uint64_t cost;

	ASSERT_STATUS(run, 0);
	cost = region_cell("loop", "min") - 2000;
	EXPECT_EQ(3, region_cell("loop", "calls"));
	EXPECT_NEAR(4000 + cost, region_cell("loop", "median"), tolerance(0));
	EXPECT_NEAR(1400000 + cost, region_cell("loop", "max"), tolerance(1400000));
	/* The program's own call sequence may differ from the library's by a few moves. */
	EXPECT_NEAR(region_cell("loop", "cost"), cost, tolerance(0) + 4);
}

TEST_F(any, regions_nest_and_survive_migration_and_neighbours)
{
	struct job neighbour = job_start("exec steps cpu:1 spin:4000000000");
	struct result run = shell(
		RECORD
		" -- steps cpu:0 begin:outer spin:1000000 cpu:1 region:3000000 cpu:$CPU fork:9000000 end:outer");

	job_signal(neighbour, SIGKILL);
	ASSERT_STATUS(run, 0);
	EXPECT_NEAR(6000000, region_cell("loop", "total"), tolerance(6000000) + 200);
	/* Without the child: a region is its thread's. */
	EXPECT_NEAR(8000000, region_cell("outer", "total"), tolerance(8000000) + 20000);
}

TEST_F(any, a_late_attach_gives_the_same_region_as_a_launch)
{
	struct job work = job_start("exec steps region:5 stop region:123456"), measurer;
	struct result run = shell(RECORD " -- steps region:123456");
	uint64_t launched;

	ASSERT_STATUS(run, 0);
	launched = region_cell("loop", "total");

	job_wait_stopped(work);
	measurer = job_start(RECORD " -p %d", work.pid);
	wait_measured(counted_cpu());
	job_signal(work, SIGCONT);
	run = job_finish(measurer);
	ASSERT_STATUS(run, 0);
	EXPECT_EQ(1, region_cell("loop", "calls"));
	EXPECT_NEAR(launched, region_cell("loop", "total"), tolerance(launched));
}

TEST_F(any, missed_and_unbalanced_marks_are_reported)
{
	struct result run = shell(
		RECORD
		" --task -C $CPU -- steps cpu:$CPU region:10 begin:a cpu:0 end:a cpu:$CPU end:b");

	ASSERT_STATUS(run, INCOMPLETE);
	EXPECT_CONTAINS(run.err, "1 mark");
	run = shell("rawpmc report " FILE_NAME " --regions 2>&1");
	EXPECT_CONTAINS(run.out, "missed");
	EXPECT_EQ(1, region_cell("loop", "calls"));
}

TEST_F(any, a_flood_of_marks_is_cut_to_the_rate)
{
	struct rawpmc_status status;
	struct request request;
	uint64_t start, allowed;
	int recorded = 0;

	move_to(counted_cpu());
	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = RAWPMC_CONFIG_TRACK;
	request_start(&request);
	EXPECT_EQ(-ENOENT, rawpmc_mark("not attached"));
	ASSERT_EQ(0, rawpmc_attach(request.pmc, getpid(), 0));

	start = now_ns();
	for (int i = 0; i < 10000; i++)
		recorded += !rawpmc_mark("flood");
	allowed = RAWPMC_MARK_BURST + (now_ns() - start) * RAWPMC_MARK_RATE / SECOND + 2;
	request_stop(&request);

	ASSERT_EQ(0, rawpmc_get_status(request.pmc, &status));
	EXPECT_GE(recorded, RAWPMC_MARK_BURST - 16);
	EXPECT_LE(recorded, allowed);
	/* Silicon with costly system calls may never reach the rate. */
	EXPECT_TRUE(status.marks_dropped || !rig_present());
	EXPECT_EQ(10000 - recorded, status.marks_dropped);
	EXPECT_EQ(10000 - recorded, status.marks_too_fast);
	EXPECT_EQ(0, status.marks_uncounted);
	request_close(&request);
}

/* Measure this process on the counted CPU. It is left on CPU 0. */
static void track_self(struct request *request, uint64_t duration_ns)
{
	request_init(request, USER_INSTRUCTIONS, 0);
	request->config.params.flags = RAWPMC_CONFIG_TRACK;
	request->config.params.duration_ns = duration_ns;
	request_start(request);
	must(!rawpmc_attach(request->pmc, getpid(), 0));
}

static struct rawpmc_status status_of(const struct request *request)
{
	struct rawpmc_status status;

	must(!rawpmc_reader_get_status(request->reader, &status, sizeof(status)));
	return status;
}

TEST_F(any, a_mark_with_a_bad_name_fails_and_is_counted)
{
	char name[RAWPMC_LONG_NAME_SIZE + 1] = "";
	struct request request;

	track_self(&request, 0);
	move_to(counted_cpu());
	memset(name, 'x', RAWPMC_LONG_NAME_SIZE);
	EXPECT_EQ(-ENAMETOOLONG, rawpmc_mark(name));
	EXPECT_EQ(-ENAMETOOLONG, rawpmc_mark_all(name));
	EXPECT_EQ(-EINVAL, rawpmc_mark(""));
	EXPECT_EQ(-EINVAL, rawpmc_region_begin(NULL));
	EXPECT_EQ(0, rawpmc_mark(name + 1));
	EXPECT_EQ(4, status_of(&request).marks_bad_name);
	EXPECT_EQ(4, status_of(&request).marks_dropped);
}

/* The ring is so small that its oldest record is, in turn, each piece of a name and each mark. */
TEST_F(any, a_reader_gets_a_name_of_any_length_whole_or_not_at_all)
{
	char name[RAWPMC_LONG_NAME_SIZE] = "";
	const struct rawpmc_record *record;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.nr_slots = RAWPMC_MIN_SLOTS;
	request_start(&request);
	for (size_t length = 1; length < sizeof(name); length++) {
		size_t seen = 0;

		name[length - 1] = 'a' + length % 26;
		while (rawpmc_reader_mark(request.reader, name) == -ENOBUFS)
			usleep(1000);
		rawpmc_reader_seek_oldest(request.reader);
		while ((record = rawpmc_reader_next(request.reader))) {
			const char *text = rawpmc_record_name(record, 1);

			if (!text)
				continue;
			ASSERT_TRUE(!seen || strlen(text) == seen + 1);
			seen = strlen(text);
			ASSERT_EQ(0, strncmp(text, name, seen));
		}
		ASSERT_EQ(length, seen);
		rawpmc_reader_seek_newest(request.reader);
		ASSERT_TRUE(rawpmc_reader_next(request.reader));
	}
}

static void *mark_once(void *tid)
{
	*(pid_t *)tid = gettid();
	rawpmc_mark("thread");
	return NULL;
}

static pid_t mark_in_a_thread(void)
{
	pthread_t thread;
	pid_t tid;

	must(!pthread_create(&thread, NULL, mark_once, &tid) && !pthread_join(thread, NULL));
	return tid;
}

TEST_F(any, a_reader_learns_whose_marks_were_dropped_and_why)
{
	struct rawpmc_thread_status own, other;
	struct request request;
	uint32_t last_seq = 0;
	pid_t tid;

	track_self(&request, 0);
	move_to(counted_cpu());
	ASSERT_EQ(0, rawpmc_region_begin("cut"));
	for (const struct rawpmc_record *record; (record = rawpmc_reader_next(request.reader));)
		if (rawpmc_record_is_mark(record))
			last_seq = rawpmc_record_mark(record, 1)->seq;
	move_to(0);
	EXPECT_EQ(-ENOBUFS, rawpmc_region_end("cut"));
	tid = mark_in_a_thread();
	rawpmc_close(request.pmc);

	EXPECT_EQ(2, status_of(&request).marks_uncounted);
	EXPECT_EQ(0, status_of(&request).marks_too_fast);
	ASSERT_EQ(0, rawpmc_reader_get_thread_status(request.reader, 0, &own, sizeof(own)));
	EXPECT_EQ(getpid(), own.tid);
	EXPECT_EQ(1, own.marks_uncounted);
	EXPECT_EQ(last_seq + 1, own.last_dropped_seq);
	ASSERT_EQ(0, rawpmc_reader_get_thread_status(request.reader, 1, &other, sizeof(other)));
	EXPECT_EQ(getpid(), other.pid);
	EXPECT_EQ(tid, other.tid);
	EXPECT_EQ(-ENOENT, rawpmc_reader_get_thread_status(request.reader, 2, &own, sizeof(own)));
}

TEST_F(any, threads_beyond_the_list_are_counted_and_flagged)
{
	struct request request;

	track_self(&request, 0);
	for (int i = 0; i < RAWPMC_MAX_THREAD_STATUS; i++)
		mark_in_a_thread();
	EXPECT_EQ(0, status_of(&request).flags);
	mark_in_a_thread();
	EXPECT_EQ(RAWPMC_STATUS_THREADS_UNLISTED, status_of(&request).flags);
	EXPECT_EQ(RAWPMC_MAX_THREAD_STATUS + 1, status_of(&request).marks_dropped);
}

TEST_F(any, nothing_after_the_end_of_a_timed_run_is_a_loss)
{
	struct rawpmc_status at_end, later;
	struct request request;

	track_self(&request, 20 * MS);
	while (!__atomic_load_n(&rawpmc_reader_header(request.reader)->complete, __ATOMIC_ACQUIRE))
		spin(1000);
	at_end = status_of(&request);
	/* This thread has been on an uncounted CPU since it was attached, and still is. */
	EXPECT_GT(at_end.uncounted_ns, 5 * MS);
	EXPECT_LT(at_end.uncounted_ns, 25 * MS);

	EXPECT_EQ(-ENOENT, rawpmc_mark("uncounted"));
	for (int i = 0; i < 100; i++)
		rawpmc_mark_all("all");
	move_to(counted_cpu());
	EXPECT_EQ(-ENOENT, rawpmc_mark("counted"));
	request_stop(&request);
	later = status_of(&request);
	EXPECT_EQ(0, later.marks_dropped);
	EXPECT_EQ(at_end.uncounted_ns, later.uncounted_ns);
}

static int count_marks(const struct request *request, const char *name)
{
	const struct rawpmc_record *record;
	int count = 0;

	while ((record = rawpmc_reader_next(request->reader)))
		count += rawpmc_record_is_mark(record) &&
			 !strcmp(rawpmc_record_mark(record, 1)->name, name);
	return count;
}

/* Run @work in a measured child, which is free to close every descriptor. */
static int marks_made_by(void (*work)(void))
{
	struct request request;
	int status;

	track_self(&request, 0);
	move_to(counted_cpu());
	must(!rawpmc_mark("connect"));
	if (!fork()) {
		work();
		_exit(0);
	}
	must(wait(&status) > 0 && !status);
	/* The child closed only its own copy. */
	must(!rawpmc_mark("parent"));
	return count_marks(&request, "kept");
}

static void close_again_and_again(void)
{
	for (int i = 0; i < 50; i++) {
		closefrom(3);
		errno = EDOM;
		must(!rawpmc_mark("kept") && errno == EDOM);
	}
	/* The library holds one descriptor, however often it has had to open one. */
	must(dup(0) == 4);
}

TEST_F(any, marks_survive_the_closing_of_all_descriptors)
{
	EXPECT_EQ(50, marks_made_by(close_again_and_again));
}

/* An ioctl on descriptors 3 to 63 kills the process from here on. */
static void forbid_ioctls_on_own_files(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[0])),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 64, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(code), code };

	must(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	     !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

static void replace_descriptors(void)
{
	int own = open("/dev/null", O_RDONLY);

	for (int fd = 3; fd < 64; fd++)
		dup2(own, fd);
	forbid_ioctls_on_own_files();
	must(!rawpmc_region_begin("kept") && !rawpmc_region_end("kept"));
	for (int fd = 3; fd < 64; fd++)
		must(!read(fd, &own, 1));
}

TEST_F(any, a_mark_never_goes_to_a_file_that_took_the_descriptors_place)
{
	EXPECT_EQ(2, marks_made_by(replace_descriptors));
}

static void run_out_of_descriptors(void)
{
	closefrom(3);
	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 4 }));
	must(rawpmc_mark("kept") == -EBADF);
	must(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 4, 4 }));
	must(!rawpmc_mark("kept"));
}

TEST_F(any, a_mark_that_cannot_get_a_descriptor_says_so)
{
	EXPECT_EQ(1, marks_made_by(run_out_of_descriptors));
}

TEST_F(rig, with_nothing_measuring_a_mark_makes_no_system_call)
{
	uint64_t user, kernel;

	rawpmc_mark("connect");
	usleep(1);
	user = -rig_tally(RIG_THIS_CPU, RIG_INSTRUCTIONS, RIG_USER);
	kernel = -rig_tally(RIG_THIS_CPU, RIG_INSTRUCTIONS, RIG_KERNEL);
	for (int i = 0; i < 10000; i++)
		rawpmc_mark("idle");
	user += rig_tally(RIG_THIS_CPU, RIG_INSTRUCTIONS, RIG_USER);
	kernel += rig_tally(RIG_THIS_CPU, RIG_INSTRUCTIONS, RIG_KERNEL);
	TH_LOG("%.1f instructions for each", user / 10000.0);
	EXPECT_LT(user, 10000 * 40);
	EXPECT_LT(kernel, 10000 * 20);
}

TEST_F(any, a_script_marks_every_cpu_and_the_report_cuts_there)
{
	struct result run = shell(
		RECORD
		" -i 1ms -- sh -c 'steps spin:9000000; rawpmc mark one; steps spin:2000000; rawpmc mark two; steps spin:9000000'");
	uint64_t between;

	ASSERT_STATUS(run, 0);
	between = total_of(shell("rawpmc report " FILE_NAME " --from one --to two --csv"),
			   "instructions:u");
	EXPECT_GT(between, 4000000);
	EXPECT_LT(between, 9000000);
}

TEST_F(any, mark_needs_exactly_one_measurement)
{
	struct request requests[2];
	struct result run = shell("rawpmc mark lonely");

	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "no measurement");
	for (int i = 0; i < 2; i++) {
		request_init(&requests[i], USER_INSTRUCTIONS, 0);
		requests[i].cpu.cpu = i ? counted_cpu() : 0;
		request_start(&requests[i]);
	}
	run = shell("rawpmc mark which");
	EXPECT_STATUS(run, 2);
	EXPECT_CONTAINS(run.err, "several");
	run = shell("rawpmc mark -c $CPU this");
	EXPECT_STATUS(run, 0);

	for (int i = 0; i < 2; i++) {
		request_stop(&requests[i]);
		EXPECT_EQ(1 + i, requests[i].last.record.seq);
		request_close(&requests[i]);
	}
}

TEST_HARNESS_MAIN
