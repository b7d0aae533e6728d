// SPDX-License-Identifier: GPL-2.0
/* Counting from inside a program: rawpmc_counters_*(). */
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <x86intrin.h>

#include "harness.h"
#include "support/support.h"

#define USER "instructions:u"
#define BOTH USER ",branches:u"
#define TURNS 100000
#define RDPMC_FIXED (1U << 30)

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

static struct rawpmc_counters *open_counters(const char *events)
{
	struct rawpmc_counters *counters;

	if (rawpmc_counters_open(&counters, events))
		give_up(__FILE__, __LINE__, rawpmc_last_error());
	return counters;
}

static uint64_t first_total(struct rawpmc_counters *counters)
{
	uint64_t values[RAWPMC_MAX_EVENTS];

	must(!rawpmc_counters_read(counters, values));
	return values[0];
}

/* Any system call that succeeds takes the same instructions in user mode. */
struct call {
	long number, a, b, c, d;
};

struct window {
	int err;
	uint64_t counts[2];
};

static __attribute__((noipa)) struct window spin_around(struct rawpmc_counters *counters,
							unsigned long turns, struct call call)
{
	uint64_t before[2] = {}, after[2] = {};
	int err = rawpmc_counters_read(counters, before);
	long result;

	spin(turns);
	result = syscall(call.number, call.a, call.b, call.c, call.d);
	spin(turns);
	err |= rawpmc_counters_read(counters, after);
	must(result >= 0);
	return (struct window){ err, { after[0] - before[0], after[1] - before[1] } };
}

static const struct call nothing = { SYS_getppid };

/* What two loops of @turns, with @call between them, count beyond two of none. */
static struct window count_around(struct rawpmc_counters *counters, unsigned long turns,
				  struct call call)
{
	struct window empty, full;

	spin_around(counters, 1, nothing);
	empty = spin_around(counters, 1, nothing);
	full = spin_around(counters, 1 + turns, call);
	for (int i = 0; i < 2; i++)
		full.counts[i] -= empty.counts[i];
	return full;
}

/* For counters that were opened with BOTH. */
static bool is_exact_around(struct rawpmc_counters *counters, unsigned long turns, struct call call)
{
	struct window window = count_around(counters, turns, call);

	return is_near(0, window.err, 0) &&
	       is_near(4 * turns, window.counts[0], tolerance(4 * turns)) &&
	       is_near(2 * turns, window.counts[1], tolerance(2 * turns));
}

static struct call moving_to(int cpu)
{
	static cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return (struct call){ SYS_sched_setaffinity, 0, sizeof(set), (long)&set };
}

static struct call writing(const char *path, const char *text)
{
	return (struct call){ SYS_write, open(path, O_WRONLY), (long)text, strlen(text) };
}

static struct call setting_online(int cpu, const char *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%d/online", cpu);
	return writing(path, text);
}

static sigjmp_buf fault;

static void jump_back(int signal)
{
	siglongjmp(fault, 1);
}

static bool rdpmc_faults(void)
{
	bool faulted;

	signal(SIGSEGV, jump_back);
	faulted = sigsetjmp(fault, true);
	if (!faulted)
		__asm__ volatile("rdpmc" : : "c"(0) : "eax", "edx");
	signal(SIGSEGV, SIG_DFL);
	return faulted;
}

static int exit_status(pid_t child)
{
	int status;

	must(waitpid(child, &status, 0) == child);
	return status;
}

TEST_F(any, a_known_loop_is_counted_exactly)
{
	struct rawpmc_counters *counters = open_counters(" Instructions:u , branches:u ");

	EXPECT_TRUE(is_exact_around(counters, TURNS, nothing));
	EXPECT_EQ(2, rawpmc_counters_count(counters));
	EXPECT_STREQ("branches:u", rawpmc_counters_name(counters, 1));
	EXPECT_EQ(NULL, rawpmc_counters_name(counters, 2));
	rawpmc_counters_close(counters);
}

TEST_F(rig, it_takes_the_spellings_of_the_command)
{
	static const char *const spellings[] = { "r00c0:u", "0x00c0:u", "{" BOTH "}",
						 "cpu/event=0xc0,name=mine/u" };

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		struct rawpmc_counters *counters = open_counters(spellings[i]);

		EXPECT_EQ(4 * TURNS, count_around(counters, TURNS, nothing).counts[0]);
		rawpmc_counters_close(counters);
	}
}

/* Strict seccomp kills a process for any system call but read, write and exit. */
TEST_F(any, reading_stopping_and_resetting_make_no_system_call)
{
	pid_t child = fork();

	if (!child) {
		struct rawpmc_counters *counters = open_counters(BOTH);
		uint64_t values[2];

		must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT));
		syscall(SYS_exit,
			rawpmc_counters_read(counters, values) || rawpmc_counters_stop(counters) ||
				rawpmc_counters_start(counters) || rawpmc_counters_reset(counters));
	}
	EXPECT_EQ(0, exit_status(child));
}

TEST_F(any, stop_freezes_start_goes_on_and_reset_gives_zero)
{
	struct rawpmc_counters *counters = open_counters(USER);
	uint64_t slack = 500 + tolerance(4 * TURNS), frozen;

	spin(TURNS);
	ASSERT_EQ(0, rawpmc_counters_stop(counters));
	frozen = first_total(counters);
	EXPECT_NEAR(2 * TURNS, frozen, slack);
	spin(10 * TURNS);
	ASSERT_EQ(0, rawpmc_counters_stop(counters));
	EXPECT_EQ(frozen, first_total(counters));

	ASSERT_EQ(0, rawpmc_counters_start(counters));
	spin(TURNS);
	ASSERT_EQ(0, rawpmc_counters_start(counters));
	EXPECT_NEAR(frozen + 2 * TURNS, first_total(counters), slack);

	ASSERT_EQ(0, rawpmc_counters_reset(counters));
	EXPECT_NEAR(0, first_total(counters), slack);
	ASSERT_EQ(0, rawpmc_counters_stop(counters));
	ASSERT_EQ(0, rawpmc_counters_reset(counters));
	spin(TURNS);
	EXPECT_EQ(0, first_total(counters));
}

struct worker {
	const char *events;
	uint64_t per_turn; /* of the first event */
	pthread_t thread;
	struct window window;
	long preemptions;
};

static pthread_barrier_t all_open;

static void *work(void *data)
{
	struct worker *worker = data;
	struct rawpmc_counters *counters = open_counters(worker->events);
	struct rusage before, after;

	pthread_barrier_wait(&all_open);
	getrusage(RUSAGE_THREAD, &before);
	worker->window = count_around(counters, 60 * TURNS, (struct call){ SYS_sched_yield });
	getrusage(RUSAGE_THREAD, &after);
	worker->preemptions = after.ru_nivcsw - before.ru_nivcsw;
	rawpmc_counters_close(counters);
	return NULL;
}

TEST_F(any, threads_that_preempt_each_other_keep_their_own_events)
{
	struct worker workers[] = { { BOTH, 4 }, { "branches:u", 2 }, { "r00c0:u", 4 } };

	pthread_barrier_init(&all_open, NULL, ARRAY_SIZE(workers));
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++)
		ASSERT_EQ(0, pthread_create(&workers[i].thread, NULL, work, &workers[i]));
	for (size_t i = 0; i < ARRAY_SIZE(workers); i++) {
		uint64_t wanted = workers[i].per_turn * 60 * TURNS;

		pthread_join(workers[i].thread, NULL);
		EXPECT_EQ(0, workers[i].window.err);
		EXPECT_NEAR(wanted, workers[i].window.counts[0], tolerance(wanted));
		EXPECT_GT(workers[i].preemptions, rig_present() ? 1 : 0);
	}
}

TEST_F(any, totals_follow_the_thread_to_every_cpu)
{
	struct rawpmc_counters *counters = open_counters(BOTH);

	for (int cpu = counted_cpu(); cpu >= 0; cpu--)
		EXPECT_TRUE(is_exact_around(counters, TURNS, moving_to(cpu)));
	EXPECT_TRUE(rawpmc_counters_use_rdpmc(counters));
}

static bool moving_is_over;

static void *keep_moving(void *tid)
{
	for (int i = 0; i < 300; i++) {
		struct call call = moving_to(i % 2 + 1);

		must(!syscall(call.number, (long)tid, call.b, call.c));
		usleep(20 + i % 7);
	}
	__atomic_store_n(&moving_is_over, true, __ATOMIC_RELAXED);
	return NULL;
}

/* Most of this loop is inside a read, so that is where most moves come. */
TEST_F(rig, a_move_in_the_middle_of_a_read_tears_nothing)
{
	struct rawpmc_counters *counters = open_counters(BOTH);
	uint64_t last = first_total(counters), least = UINT64_MAX, most = 0;
	pthread_t mover;

	ASSERT_EQ(0, pthread_create(&mover, NULL, keep_moving, (void *)(long)gettid()));
	for (int i = 0; !__atomic_load_n(&moving_is_over, __ATOMIC_RELAXED); i++) {
		uint64_t total = first_total(counters);

		least = i && total - last < least ? total - last : least;
		most = i && total - last > most ? total - last : most;
		last = total;
	}
	pthread_join(mover, NULL);
	/* A read that had to try again is longer, but only by that. */
	EXPECT_GT(least, 20);
	EXPECT_GT(most, least);
	EXPECT_LT(most, 4 * least);
}

TEST_F(rig, a_core_that_lacks_an_event_is_reported)
{
	struct rawpmc_counters *counters;

	if (!(pmu_of(0).features & RAWPMC_PMU_HYBRID))
		SKIP(return, "it needs a hybrid CPU");
	counters = open_counters("cpu_core/event=0xc0/u,branches:u");
	EXPECT_TRUE(is_exact_around(counters, TURNS, moving_to(1)));
	EXPECT_EQ(-ENODATA, count_around(counters, TURNS, moving_to(2)).err);
	EXPECT_CONTAINS(rawpmc_last_error(), "type of core");
	move_to(0);
	ASSERT_EQ(0, rawpmc_counters_reset(counters));
	EXPECT_TRUE(is_exact_around(counters, TURNS, nothing));
}

/* An SMI moves the clock at no cost, and ticks count as fast as the module believes possible. */
TEST_F_TIMEOUT(rig, a_counter_that_wraps_while_the_thread_runs_loses_nothing, 3600)
{
	unsigned int width = pmu_of(0).general_width;
	struct rawpmc_counters *counters;
	uint64_t truth, total, rate = width < 48 ? 128 : 512;

	if (width > 48)
		SKIP(return, "a wrap takes hours at %u bits", width);
	rig_set(0, RIG_TICK_RATE, rate);
	counters = open_counters("r00fe");
	truth = rig_tally(0, RIG_TICKS, RIG_BOTH);
	while (rig_tally(0, RIG_TICKS, RIG_BOTH) - truth < 5ULL << (width - 2))
		rig_set(0, RIG_SEND_SMI, rate * MS);
	total = first_total(counters);
	truth = rig_tally(0, RIG_TICKS, RIG_BOTH) - truth;
	/* Kernel threads have had the CPU for a little of that time. */
	EXPECT_NEAR(truth, total, rate * SECOND);
}

static struct rawpmc_counters *handlers_counters;
static volatile int nr_signals;

static void read_in_handler(int signal)
{
	first_total(handlers_counters);
	spin(100);
	nr_signals++;
}

/* The timer starts and stops between the reads, so no signal can fall outside them. */
static __attribute__((noipa)) uint64_t count_under_timer(struct rawpmc_counters *counters,
							 long turns, long interval_us)
{
	struct itimerval every = { { 0, interval_us }, { 0, interval_us } }, never = {};
	uint64_t before = first_total(counters);

	setitimer(ITIMER_REAL, &every, NULL);
	spin(turns);
	setitimer(ITIMER_REAL, &never, NULL);
	return first_total(counters) - before;
}

TEST_F(rig, a_signal_adds_what_its_handler_did)
{
	struct rawpmc_counters *counters = handlers_counters = open_counters(BOTH);
	uint64_t each, quiet, interrupted;

	signal(SIGALRM, read_in_handler);
	raise(SIGALRM);
	each = count_around(counters, 0, (struct call){ SYS_kill, getpid(), SIGALRM }).counts[0];
	EXPECT_GT(each, 200);

	/* The first call also binds setitimer(). */
	count_under_timer(counters, TURNS, 0);
	quiet = count_under_timer(counters, TURNS, 0);
	nr_signals = 0;
	interrupted = count_under_timer(counters, 11 * TURNS, 100);
	EXPECT_GT(nr_signals, 10);
	EXPECT_EQ(quiet + 20 * TURNS + nr_signals * each, interrupted);
}

static bool child_has_no_part(struct rawpmc_counters *inherited)
{
	uint64_t values[2];

	if (rawpmc_counters_read(inherited, values) != -ECHILD || !rdpmc_faults())
		return false;
	rawpmc_counters_close(inherited);
	return is_exact_around(open_counters(BOTH), 100 * TURNS, nothing);
}

TEST_F(any, a_child_is_not_counted_and_can_count_itself)
{
	struct rawpmc_counters *counters = open_counters(BOTH);
	pid_t child = fork();
	int status = -1;

	if (!child)
		_exit(!child_has_no_part(counters));
	EXPECT_TRUE(
		is_exact_around(counters, TURNS, (struct call){ SYS_wait4, child, (long)&status }));
	EXPECT_EQ(0, status);
	EXPECT_TRUE(is_exact_around(counters, TURNS, nothing));
}

TEST_F(rig, totals_are_exact_when_a_cpu_goes_and_comes)
{
	struct rawpmc_counters *counters = open_counters(BOTH);

	EXPECT_TRUE(is_exact_around(counters, TURNS, moving_to(2)));
	/* That is the thread's own CPU. */
	EXPECT_TRUE(is_exact_around(counters, TURNS, setting_online(2, "0")));
	EXPECT_TRUE(is_exact_around(counters, TURNS, setting_online(2, "1")));
	EXPECT_TRUE(is_exact_around(counters, TURNS, moving_to(2)));
}

TEST_F(rig, a_cpu_that_was_offline_at_the_start_is_counted_and_kept_from_others)
{
	struct rawpmc_counters *counters;
	struct result run;

	set_online(2, false);
	counters = open_counters(BOTH);
	set_online(2, true);
	run = shell("rawpmc -c 2 -e " USER " -d 1ms");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "counters_test");

	/* A hybrid's CPU 2 is not like the one before it. */
	if (!(pmu_of(2).features & RAWPMC_PMU_HYBRID)) {
		EXPECT_TRUE(is_exact_around(counters, TURNS, moving_to(2)));
		return;
	}
	EXPECT_EQ(-ENODATA, count_around(counters, TURNS, moving_to(2)).err);
	EXPECT_CONTAINS(rawpmc_last_error(), "uncounted");
	move_to(0);
	EXPECT_EQ(-ENODATA, count_around(counters, TURNS, nothing).err);
	ASSERT_EQ(0, rawpmc_counters_reset(counters));
	EXPECT_TRUE(is_exact_around(counters, TURNS, nothing));
}

TEST_F(rig, rdpmc_is_not_given_while_an_offline_cpu_has_another_owner)
{
	struct rawpmc_counters *counters;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	set_online(2, false);
	counters = open_counters(BOTH);
	set_online(2, true);
	EXPECT_TRUE(rdpmc_faults());
	EXPECT_TRUE(is_exact_around(counters, TURNS, nothing));
}

TEST_F(rig, sleep_is_reported_and_counting_goes_on)
{
	struct rawpmc_counters *counters = open_counters(BOTH);

	if (!write_setting("/sys/power/mem_sleep", "deep"))
		SKIP(return, "the kernel cannot suspend");
	EXPECT_EQ(-ENODATA, count_around(counters, TURNS, writing("/sys/power/state", "mem")).err);
	EXPECT_CONTAINS(rawpmc_last_error(), "sleep");
	ASSERT_EQ(0, rawpmc_counters_reset(counters));
	for (int cpu = 2; cpu >= 0; cpu--)
		EXPECT_TRUE(is_exact_around(counters, TURNS, moving_to(cpu)));
}

TEST_F(rig, a_foreign_write_is_reported)
{
	struct rawpmc_counters *counters = open_counters("branches:u");
	uint64_t total;

	msr_write(0, select_msr(0), 0x4100c0);
	usleep(1);
	EXPECT_EQ(-ENODATA, rawpmc_counters_read(counters, &total));
	EXPECT_CONTAINS(rawpmc_last_error(), "someone else wrote");
	rawpmc_counters_close(counters);
	EXPECT_EQ(0x4100c0, msr_read(0, select_msr(0)));
	msr_write(0, select_msr(0), 0);
}

static void set_rdpmc(int value)
{
	must(!shell("for file in /sys/devices/cpu*/rdpmc; do echo %d >$file; done", value).status);
}

TEST_F(rig, where_rdpmc_is_forbidden_an_ioctl_gives_the_same)
{
	struct rawpmc_counters *counters;

	if (shell("ls /sys/devices/cpu*/rdpmc").status)
		SKIP(return, "the kernel has no driver for this PMU, and so no such setting");
	set_rdpmc(0);
	counters = open_counters(BOTH);
	EXPECT_FALSE(rawpmc_counters_use_rdpmc(counters));
	EXPECT_TRUE(is_exact_around(counters, TURNS, moving_to(2)));
	EXPECT_TRUE(rdpmc_faults());
	set_rdpmc(1);
}

/* What a thread that is not counted sees in all counters, beside others that are. */
static void *look_at_counters(void *seen)
{
	struct rawpmc_pmu_info info = pmu_of(2);

	move_to(2);
	for (int round = 0; round < 20; round++) {
		usleep(500);
		for (unsigned int i = 0; i < 32; i++) {
			if (info.general >> i & 1)
				*(uint64_t *)seen |= __rdpmc(i);
			if (info.fixed >> i & 1)
				*(uint64_t *)seen |= __rdpmc(RDPMC_FIXED | i);
		}
	}
	return NULL;
}

TEST_F(rig, rdpmc_shows_nothing_of_others_and_ends_with_the_close)
{
	struct registers wanted = registers_seed(2);
	struct job other = job_start("exec rawpmc -e " BOTH " --csv -- steps cpu:2 spin:30000000");
	struct rawpmc_counters *counters;
	uint64_t seen = 0;
	pthread_t thread;

	wait_measured(2);
	EXPECT_TRUE(rdpmc_faults());
	counters = open_counters(BOTH);
	move_to(2);
	ASSERT_EQ(0, pthread_create(&thread, NULL, look_at_counters, &seen));
	spin(10 * TURNS);
	pthread_join(thread, NULL);
	EXPECT_EQ(0, seen);
	EXPECT_EQ(0, waitpid(other.pid, NULL, WNOHANG));

	rawpmc_counters_close(counters);
	for (int cpu = 2; cpu >= 0; cpu--) {
		move_to(cpu);
		EXPECT_TRUE(rdpmc_faults());
	}
	EXPECT_GT(total_of(job_finish(other), USER), 60000000);
	EXPECT_TRUE(registers_are(2, &wanted));
}

TEST_F(any, software_events_are_the_threads_own)
{
	struct job neighbour = job_start("exec rawpmc -e page-faults,context-switches --csv -- "
					 "steps cpu:0 naps:50 touch:300 naps:50");
	struct rawpmc_counters *counters =
		open_counters("page-faults,minor-faults,context-switches,cpu-migrations");
	volatile char *fresh =
		mmap(NULL, 40 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rusage before, after;
	uint64_t values[4];

	/* The first round faults in the code. */
	for (int round = 0; round < 2; round++) {
		rawpmc_counters_reset(counters);
		getrusage(RUSAGE_THREAD, &before);
		for (int page = 0; page < 20; page++) {
			fresh[(20 * round + page) * 4096] = 1;
			move_to(page % 2 ? 0 : counted_cpu());
			usleep(1000);
		}
		getrusage(RUSAGE_THREAD, &after);
		ASSERT_EQ(0, rawpmc_counters_read(counters, values));
	}
	EXPECT_EQ(20, values[0]);
	EXPECT_EQ(20, values[1]);
	EXPECT_EQ(after.ru_nvcsw + after.ru_nivcsw - before.ru_nvcsw - before.ru_nivcsw, values[2]);
	EXPECT_EQ(20, values[3]);
	EXPECT_FALSE(rawpmc_counters_use_rdpmc(counters));
	EXPECT_GT(total_of(job_finish(neighbour), "page-faults"), 300);
}

static void *count_until_told(void *result)
{
	struct rawpmc_counters *counters = open_counters(USER);

	move_to(counted_cpu());
	spin(TURNS);
	__atomic_store_n((struct rawpmc_counters **)result, counters, __ATOMIC_RELEASE);
	while (__atomic_load_n((struct rawpmc_counters **)result, __ATOMIC_ACQUIRE))
		spin(100);
	return NULL;
}

TEST_F(any, another_thread_reads_them_while_the_thread_runs_and_after_it)
{
	struct rawpmc_counters *shared = NULL, *counters;
	uint64_t early, late;
	pthread_t thread;

	ASSERT_EQ(0, pthread_create(&thread, NULL, count_until_told, &shared));
	while (!(counters = __atomic_load_n(&shared, __ATOMIC_ACQUIRE)))
		usleep(1000);
	early = first_total(counters);
	EXPECT_GT(early, 2 * TURNS);
	usleep(1000);
	EXPECT_GT(first_total(counters), early);

	__atomic_store_n(&shared, NULL, __ATOMIC_RELEASE);
	pthread_join(thread, NULL);
	usleep(1000);
	late = first_total(counters);
	spin(TURNS);
	EXPECT_EQ(late, first_total(counters));
	rawpmc_counters_close(counters);
}

static const char *refusal_of(const char *events, int wanted)
{
	struct rawpmc_counters *counters = (void *)1;

	must(is_near(wanted, rawpmc_counters_open(&counters, events), 0) && !counters);
	return rawpmc_last_error();
}

TEST_F(any, bad_events_get_the_commands_own_words)
{
	struct result run = shell("rawpmc -e instrucions -- true");
	const char *error = refusal_of("instrucions", -EINVAL);

	EXPECT_CONTAINS(error, "did you mean instructions?");
	EXPECT_CONTAINS(run.err, error);
	EXPECT_CONTAINS(refusal_of(NULL, -EINVAL), "name the events");
	EXPECT_CONTAINS(refusal_of(" \r\n", -EINVAL), "name the events");
	error = refusal_of("r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb,rc,rd", -EINVAL);
	EXPECT_CONTAINS(error, "too many events");
	EXPECT_FALSE(strstr(error, "--"));
}

/* As many events as there are general counters. Half of a Broadwell's cannot count only :u. */
static const char *all_counters(void)
{
	static char events[256];
	char *end = events;

	for (int i = 0; i < __builtin_popcount(pmu_of(counted_cpu()).general); i++)
		end += sprintf(end, "%sr%x", i ? "," : "", 0xc4 + (i << 24));
	return events;
}

TEST_F(any, whoever_is_in_the_way_is_named)
{
	struct rawpmc_counters *counters = open_counters(BOTH);
	struct result run;

	EXPECT_CONTAINS(refusal_of(all_counters(), -EBUSY), "name all the events in one call");
	run = shell("rawpmc -p %d -d 1ms", getpid());
	EXPECT_CONTAINS(run.err, "counters_test");
	run = shell("rawpmc -c $CPU -d 1ms");
	EXPECT_CONTAINS(run.err, "counters_test");
	EXPECT_FALSE(strstr(run.err, "rawpmc follow"));
	EXPECT_TRUE(is_exact_around(counters, TURNS, nothing));
	rawpmc_counters_close(counters);

	run = shell("rawpmc -e %s -- taskset -c $CPU man_rawpmc_counters_name branches:u",
		    all_counters());
	/* A hybrid's big cores have counters to spare, so it fails only on a small one. */
	EXPECT_CONTAINS(run.err, pmu_of(0).features & RAWPMC_PMU_HYBRID ?
					 "ran on a type of core" :
					 "already being counted by 'rawpmc -e ");
	for (int cpu = 0; cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++) {
		struct request *request = malloc(sizeof(*request));

		request_init(request, USER_INSTRUCTIONS, 0);
		request->cpu.cpu = cpu;
		request_start(request);
	}
	EXPECT_CONTAINS(refusal_of(USER, -EBUSY), "CPU 0 is being measured by");
}

TEST_F(rig, it_counts_exactly_inside_another_measurement_which_is_exact_too)
{
	struct rawpmc_request request = { sizeof(request), getpid(), .events = BOTH,
					  .flags = RAWPMC_REQUEST_ONE_THREAD };
	struct rawpmc_counters *counters;
	struct rawpmc_session *outer;
	const struct rawpmc_info *info;
	uint64_t before;

	if (pmu_of(0).kind == RAWPMC_PMU_P6 || rig_cpu_is("nehalem"))
		SKIP(return, "these counters cannot be started one by one");
	if (rig_cpu_is("core2"))
		SKIP(return, "two general counters are too few for both");
	ASSERT_EQ(0, rawpmc_session_open(&outer, &request) ?: rawpmc_session_start(outer));
	before = rig_tally(0, RIG_INSTRUCTIONS, RIG_USER);
	counters = open_counters(BOTH);
	EXPECT_TRUE(rawpmc_counters_use_rdpmc(counters));
	EXPECT_TRUE(is_exact_around(counters, TURNS, nothing));
	rawpmc_counters_close(counters);
	spin(TURNS);
	before = rig_tally(0, RIG_INSTRUCTIONS, RIG_USER) - before;
	ASSERT_EQ(0, rawpmc_session_end_run(outer));
	info = rawpmc_session_info(outer);
	EXPECT_EQ(0, info->summary->flags);
	/* The outer one also has the ends of the calls that start and stop it. */
	EXPECT_NEAR(before, rawpmc_session_total(outer, *info->quantities)->value.count, 3000);

	rawpmc_session_close(outer);
	EXPECT_CONTAINS(shell("rawpmc -- man_rawpmc_counters_open").out, " instructions, ");
}

TEST_F(rig, a_cpu_that_another_run_holds_is_left_out_and_time_there_is_flagged)
{
	struct rawpmc_counters *counters;
	struct request request;
	uint64_t totals[2];

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	counters = open_counters(BOTH);
	EXPECT_FALSE(rawpmc_counters_use_rdpmc(counters));
	spin(TURNS);
	EXPECT_EQ(0, rawpmc_counters_read(counters, totals));
	EXPECT_NEAR(2 * TURNS, totals[0], 1000);
	move_to(counted_cpu());
	EXPECT_EQ(-ENODATA, rawpmc_counters_read(counters, totals));
}

TEST_F(rig, it_counts_with_the_watchdog_on)
{
	watchdog_set(true);
	EXPECT_TRUE(is_exact_around(open_counters(BOTH), TURNS, nothing));
}

/* The Makefile takes these programs out of the pages. */
TEST_F(any, the_examples_of_the_man_pages_run)
{
	static const char *const examples[][2] = {
		{ "open", " instructions, " },
		{ "read", "the loop took " },
		{ "stop", "round 2: " },
		{ "name", " branches:u\nread with RDPMC" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(examples); i++) {
		struct result run = shell("man_rawpmc_counters_%s " BOTH, examples[i][0]);

		EXPECT_STATUS(run, 0);
		EXPECT_CONTAINS(run.out, examples[i][1]);
	}
	EXPECT_CONTAINS(shell("man_rawpmc_last_error").err, "did you mean instructions?");
}

TEST_HARNESS_MAIN
