// SPDX-License-Identifier: GPL-2.0
/* The access rules, as bob: a member of group rawpmc who has no other rights. */
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "harness.h"
#include "support/support.h"

#define BOB "sudo -u bob env PATH=$PATH "
#define PTRACE_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

FIXTURE(group)
{
	bool watchdog;
};

/* The rig has the users, and its device may be handed round. */
FIXTURE_SETUP(group)
{
	if (machine_unfit(true))
		SKIP(return, "%s", machine_unfit(true));
	self->watchdog = watchdog_get();
	machine_prepare();
	ASSERT_EQ(0, shell("chgrp rawpmc " RAWPMC_DEVICE " && chmod 660 " RAWPMC_DEVICE).status);
}

/* In the parent, which is still root. */
FIXTURE_TEARDOWN_PARENT(group)
{
	if (machine_unfit(true))
		return;
	shell("chgrp root " RAWPMC_DEVICE "; chmod 600 " RAWPMC_DEVICE);
	unlink("/tmp/setuid-steps");
	write_setting(PTRACE_SCOPE, "0");
	machine_restore(self->watchdog);
}

TEST_F(group, a_member_runs_the_headline_command)
{
	struct result run = shell(BOB "rawpmc -c $CPU -e 0x0f2e -i 1ms -n 3 --csv");

	ASSERT_STATUS(run, 0);
	EXPECT_EQ(3, csv_parse(run.out).nr_rows);
	watchdog_set(true);
	run = shell(BOB "rawpmc -c $CPU -e 0x0f2e -i 1ms -n 3");
	EXPECT_STATUS(run, 0);
	EXPECT_TRUE(watchdog_get());
}

TEST_F(group, a_member_counts_their_own_processes_only)
{
	struct result run = shell(BOB "rawpmc -e instructions:u --csv -- steps fork:1000000");

	EXPECT_GT(total_of(run, "instructions:u"), 2000000);
	run = shell(BOB "rawpmc -p %d -d 1ms", getpid());
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "no permission");
}

TEST_F(group, a_member_counts_inside_a_program_and_a_stranger_is_told_how)
{
	struct rawpmc_counters *counters;
	uint64_t total;

	ASSERT_EQ(0, seteuid(65534));
	EXPECT_EQ(-EACCES, rawpmc_counters_open(&counters, "instructions:u"));
	EXPECT_CONTAINS(rawpmc_last_error(), "group rawpmc");
	ASSERT_EQ(0, seteuid(0));

	become("bob");
	EXPECT_EQ(-EPERM, rawpmc_counters_open(&counters, "kfunc:schedule"));
	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	spin(100000);
	EXPECT_EQ(0, rawpmc_counters_read(counters, &total));
	EXPECT_NEAR(200000, total, 1000);
	EXPECT_TRUE(rawpmc_counters_use_rdpmc(counters));
}

TEST_F(group, a_member_counts_beside_root_and_cannot_read_roots_rings)
{
	struct rawpmc_reader *reader;
	struct request request;
	struct result run;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = SELF_FLAGS;
	ASSERT_EQ(0, request_try(&request));
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	run = shell(BOB "rawpmc -e instructions:u --csv -- steps cpu:$CPU spin:1000000");
	EXPECT_GT(total_of(run, "instructions:u"), 2000000);
	run = shell(BOB "rawpmc -c $CPU -d 1ms");
	EXPECT_CONTAINS(run.err, "run by root");

	become("bob");
	EXPECT_EQ(-EPERM, rawpmc_reader_open_one(&reader, counted_cpu(), request.config.id, 0));
}

TEST_F(group, a_holder_in_another_pid_namespace_stays_nameless)
{
	struct request request;
	struct result run;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	run = shell("unshare -pf rawpmc -c $CPU -d 1ms");
	EXPECT_CONTAINS(run.err, "by another rawpmc measurement");
}

TEST_F(group, a_holder_that_hidepid_hides_stays_nameless)
{
	struct rawpmc_reader *reader;
	struct request request, mine;
	pid_t holder = getpid();
	struct result run;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	must(!unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	must(!mount("proc", "/proc", "proc", 0, "hidepid=2"));
	EXPECT_CONTAINS(shell("rawpmc -c $CPU -d 1ms").err, "access_test");
	run = shell(BOB "rawpmc -c $CPU -d 1ms");
	EXPECT_CONTAINS(run.err, "by another rawpmc measurement");

	become("bob");
	request_init(&mine, USER_INSTRUCTIONS, 0);
	EXPECT_EQ(-EBUSY, request_try(&mine));
	EXPECT_EQ(0, mine.config.holder.pid);
	EXPECT_EQ(UINT32_MAX, mine.config.holder.uid);
	EXPECT_STREQ("", mine.config.holder.name);
	EXPECT_EQ(-ENOENT, rawpmc_reader_open_one(&reader, counted_cpu(), 0, holder));

	/* One's own are still named. */
	request_close(&request);
	ASSERT_EQ(0, request_try(&mine));
	EXPECT_CONTAINS(shell("rawpmc -c $CPU -d 1ms").err, "run by bob");
}

TEST_F(group, a_process_whose_main_thread_has_exited_is_still_its_owners)
{
	struct job work, measurer;

	become("bob");
	work = job_start("exec steps outlive:3000000");
	job_wait_stopped(work);
	measurer = job_start("exec rawpmc -p %d -e instructions:u --csv", work.pid);
	wait_measured(counted_cpu());
	EXPECT_EQ(0, job_signal(work, SIGCONT).status);
	/* Ending the last thread takes a few instructions more. */
	EXPECT_NEAR(6000000, total_of(job_finish(measurer), "instructions:u"), 20000);
}

TEST_F(group, anothers_process_stays_refused_after_its_main_thread_has_exited)
{
	struct job work = job_start("exec steps outlive:1");
	struct result run;

	job_wait_stopped(work);
	run = shell(BOB "rawpmc -p %d -d 1ms", work.pid);
	job_signal(work, SIGKILL);
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "no permission");
}

TEST_F(group, a_child_that_has_exited_is_not_taken_for_a_refusal)
{
	struct request request;
	siginfo_t info;
	pid_t child;

	become("bob");
	child = fork();
	if (!child)
		_exit(0);
	ASSERT_EQ(0, waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = RAWPMC_CONFIG_TRACK;
	request_start(&request);
	EXPECT_EQ(0, rawpmc_attach(request.pmc, getpid(), 0));
	EXPECT_EQ(-ESRCH, rawpmc_attach(request.pmc, child, 0));
}

TEST_F(group, a_setuid_program_ends_the_tracking)
{
	struct result run = shell(
		"cp $(which steps) /tmp/setuid-steps && chmod 4755 /tmp/setuid-steps && " BOB
		"rawpmc -e instructions:u --csv -- sh -c '/tmp/setuid-steps spin:9000000; steps spin:1000000'");
	struct csv csv = csv_parse(run.out);

	EXPECT_STATUS(run, 3);
	EXPECT_CONTAINS(run.err, "credentials");
	EXPECT_EQ(1, csv_flagged(&csv, "gap"));
	EXPECT_GT(csv_sum(&csv, "instructions:u"), 2000000);
	EXPECT_LT(csv_sum(&csv, "instructions:u"), 4000000);
}

TEST_F(group, privileged_features_are_refused)
{
	static const uint32_t flags[] = { RAWPMC_CONFIG_ANY_TASK,
					  RAWPMC_CONFIG_IP | RAWPMC_CONFIG_KERNEL_IP,
					  SELF_FLAGS | RAWPMC_CONFIG_ANY_TASK,
					  RAWPMC_CONFIG_PER_THREAD | RAWPMC_CONFIG_ANY_TASK };
	struct request request;
	struct rawpmc *pmc;

	become("bob");
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		request_init(&request, USER_INSTRUCTIONS, MS);
		request.config.params.flags = flags[i];
		EXPECT_EQ(-EPERM, request_try(&request));
	}

	request_init(&request, USER_INSTRUCTIONS, MS);
	strcpy(request_add(&request, RAWPMC_EVENT_KFUNC, 0, 0)->symbol, "schedule");
	EXPECT_EQ(-EPERM, request_try(&request));
	EXPECT_EQ(RAWPMC_REFUSED_CAPABILITY, request.config.refusal);

	request_init(&request, USER_INSTRUCTIONS | RAWPMC_SELECT_ANY, MS);
	EXPECT_EQ(pmu_of(counted_cpu()).select_mask & RAWPMC_SELECT_ANY ? -EPERM : -EINVAL,
		  request_try(&request));

	ASSERT_EQ(0, rawpmc_open(&pmc));
	EXPECT_EQ(-EPERM, rawpmc_hold_idle(pmc, 0));
}

TEST_F(group, only_the_targets_own_mem_file_is_proof)
{
	struct job other = job_start("exec " BOB "sleep 2");
	int control = open(RAWPMC_DEVICE, O_RDONLY);
	struct rawpmc_target target = { .size = sizeof(target), .pid = other.pid };
	struct request request;

	become("bob");
	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = RAWPMC_CONFIG_TRACK;
	ASSERT_EQ(0, ioctl(control, RAWPMC_IOC_CONFIGURE, &request.config));

	target.mem_fd = open("/proc/self/mem", O_RDONLY);
	EXPECT_EQ(-1, ioctl(control, RAWPMC_IOC_ATTACH, &target));
	EXPECT_EQ(EACCES, errno);
	target.pid = getpid();
	target.mem_fd = open("/proc/self/environ", O_RDONLY);
	EXPECT_EQ(-1, ioctl(control, RAWPMC_IOC_ATTACH, &target));
	EXPECT_EQ(EACCES, errno);
	target.mem_fd = -1;
	EXPECT_EQ(-1, ioctl(control, RAWPMC_IOC_ATTACH, &target));
	EXPECT_EQ(EBADF, errno);
	target.mem_fd = open("/proc/self/mem", O_RDONLY);
	EXPECT_EQ(1, ioctl(control, RAWPMC_IOC_ATTACH, &target));
	job_finish(other);
}

TEST_F(group, a_reader_needs_what_the_measurement_needed)
{
	static const struct {
		uint32_t flags;
		int status;
	} cases[] = { { 0, 0 },
		      { RAWPMC_CONFIG_TRACK, 1 },
		      { RAWPMC_CONFIG_IP | RAWPMC_CONFIG_KERNEL_IP, 1 } };
	struct request request;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct result run;

		request_init(&request, USER_INSTRUCTIONS, MS);
		request.config.params.flags = cases[i].flags;
		request_start(&request);
		run = shell(BOB "rawpmc follow -c $CPU -n 1");
		EXPECT_STATUS(run, cases[i].status);
		if (cases[i].status)
			EXPECT_CONTAINS(run.err, "another user's processes");
		request_close(&request);
	}
}

/* The errno with which a child process joins a measurement of this one's. */
static int child_joins(uint32_t flags)
{
	struct request request;
	int status;

	request_init(&request, USER_INSTRUCTIONS, MS);
	request.config.params.flags = SHARED_FLAGS | flags;
	if (flags & RAWPMC_CONFIG_STACK) {
		request.config.params.stack_depth = 8;
		request.config.params.stack_size = 64;
	}
	request_start(&request);
	if (!fork())
		_exit(-rawpmc_reader_open(&request.reader, counted_cpu()));
	must(wait(&status) > 0);
	request_close(&request);
	return WEXITSTATUS(status);
}

TEST_F(group, the_same_user_cannot_read_the_measurement_of_an_undumpable_process)
{
	become("bob");
	EXPECT_EQ(0, child_joins(0));
	EXPECT_EQ(0, child_joins(RAWPMC_CONFIG_IP | RAWPMC_CONFIG_STACK));
	prctl(PR_SET_DUMPABLE, 0);
	EXPECT_EQ(EPERM, child_joins(0));
	EXPECT_EQ(EPERM, child_joins(RAWPMC_CONFIG_IP | RAWPMC_CONFIG_STACK));
}

TEST_F(group, stacks_are_read_only_by_who_may_attach_a_debugger)
{
	if (!write_setting(PTRACE_SCOPE, "1"))
		SKIP(return, "the kernel has no Yama");
	become("bob");
	EXPECT_EQ(0, child_joins(RAWPMC_CONFIG_IP));
	EXPECT_EQ(EPERM, child_joins(RAWPMC_CONFIG_IP | RAWPMC_CONFIG_STACK));
}

TEST_F(group, sites_show_neither_the_kernel_nor_other_tasks)
{
	struct job neighbour = job_start("exec steps cpu:$CPU spin:40000000 sleep:500");
	const struct rawpmc_record *record;
	int own = 0, hidden = 0, in_kernel = 0;
	struct request request;

	become("bob");
	move_to(counted_cpu());
	request_init(&request, USER_INSTRUCTIONS, 100 * US);
	request.config.params.flags = RAWPMC_CONFIG_IP | RAWPMC_CONFIG_TRACK;
	request.config.params.nr_slots = 8192;
	request_start(&request);
	/* The neighbour is a child, but root's, and so is left out. */
	ASSERT_EQ(1, rawpmc_attach(request.pmc, getpid(), 0));
	for (int i = 0; i < 20000; i++) {
		spin(200);
		getppid();
	}
	usleep(5000);
	rawpmc_stop(request.pmc);

	while ((record = rawpmc_reader_next(request.reader))) {
		const struct rawpmc_site *site = rawpmc_record_site(record, 1);

		if (!site)
			continue;
		ASSERT_TRUE(!site->pid || site->pid == getpid());
		ASSERT_EQ(site->pid && !(site->flags & RAWPMC_SITE_KERNEL), !!site->ip);
		own += !!site->ip;
		hidden += !site->pid;
		in_kernel += site->flags & RAWPMC_SITE_KERNEL;
	}
	EXPECT_TRUE(own && hidden && in_kernel);
	job_finish(neighbour);
}

/* On a CPU that root's program runs on too. */
TEST_F(group, stacks_and_mappings_show_only_the_members_own_code)
{
	int go[2], own = 0, hidden = 0, mappings = 0;
	const struct rawpmc_record *record;
	struct rawpmc_mapping mapping;
	char name[RAWPMC_PATH_SIZE];
	struct request request;
	struct job neighbour;

	ASSERT_EQ(0, pipe(go));
	neighbour =
		job_start("read go </proc/self/fd/%d; exec steps cpu:$CPU spin:10000000", go[0]);
	become("bob");
	move_to(counted_cpu());
	request_init(&request, USER_INSTRUCTIONS, 200 * US);
	request.config.params.flags = RAWPMC_CONFIG_IP | RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_STACK |
				      RAWPMC_CONFIG_MAPPINGS;
	request.config.params.stack_depth = 8;
	request.config.params.stack_size = 64;
	request.config.params.nr_slots = 8192;
	request_start(&request);
	ASSERT_EQ(1, rawpmc_attach(request.pmc, getpid(), 0));
	ASSERT_EQ(1, write(go[1], "\n", 1));
	mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	for (int i = 0; i < 10000; i++)
		getppid();
	job_finish(neighbour);
	rawpmc_stop(request.pmc);

	while ((record = rawpmc_reader_next(request.reader))) {
		const struct rawpmc_part *part =
			rawpmc_record_find_part(record, RAWPMC_PART_CALLCHAIN);
		const struct rawpmc_site *site = rawpmc_record_site(record, 1);

		if (site && !site->pid) {
			ASSERT_EQ(0, record->parts_size);
			hidden++;
		} else if (part) {
			ASSERT_EQ(getpid(), site->pid);
			ASSERT_EQ(0,
				  ((struct rawpmc_callchain *)rawpmc_part_data(part))->nr_kernel);
			own++;
		}
	}
	for (; !rawpmc_next_mapping(request.pmc, &mapping, sizeof(mapping), name); mappings++)
		EXPECT_EQ(getpid(), mapping.pid);
	EXPECT_TRUE(own && hidden && mappings);
}

TEST_F(group, the_mappings_of_a_setuid_program_stay_secret)
{
	struct rawpmc_mapping mapping;
	char name[RAWPMC_PATH_SIZE];
	struct request request;
	int plain = 0;

	must(!shell("cp $(which steps) /tmp/setuid-steps && chmod 4755 /tmp/setuid-steps").status);
	become("bob");
	request_init(&request, USER_INSTRUCTIONS, 0);
	request.config.params.flags = SHARED_FLAGS | RAWPMC_CONFIG_IP | RAWPMC_CONFIG_MAPPINGS;
	request_start(&request);
	ASSERT_EQ(0, rawpmc_attach(request.pmc, getpid(), 0));
	must(!shell("/tmp/setuid-steps spin:1; steps spin:1").status);
	while (!rawpmc_next_mapping(request.pmc, &mapping, sizeof(mapping), name)) {
		EXPECT_FALSE(strstr(name, "setuid"));
		plain += !!strstr(name, "/steps");
	}
	EXPECT_EQ(1, plain);
}

TEST_F(group, a_measured_program_marks_with_no_rights_at_all)
{
	struct result run = shell(
		"rm -f /tmp/carol.rpmc; rawpmc record -e instructions:u -o /tmp/carol.rpmc -- "
		"sudo -u carol env PATH=$PATH sh -c 'steps region:1000; rawpmc mark done' && "
		"rawpmc report /tmp/carol.rpmc --to done --regions");

	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "loop");
}

TEST_F(group, rings_that_outlive_their_measurement_still_count_against_the_limit)
{
	struct request requests[32];
	size_t count;
	int err = 0;

	become("bob");
	for (count = 0; count < ARRAY_SIZE(requests) && !err; count++) {
		request_init(&requests[count], USER_INSTRUCTIONS, 0);
		requests[count].config.params.nr_slots = 1 << 16;
		err = request_try(&requests[count]);
		if (!err)
			ASSERT_EQ(0, rawpmc_reader_open(&requests[count].reader, counted_cpu()));
		rawpmc_close(requests[count].pmc);
		requests[count].pmc = NULL;
	}
	/* 64 MiB hold seven rings of 8.5 MiB. */
	EXPECT_EQ(-EDQUOT, err);
	EXPECT_EQ(8, count);
	request_close(&requests[0]);
	EXPECT_EQ(0, request_try(&requests[count - 1]));
}

/* Two of these do not fit in one user's 64 MiB. */
static int try_large_ring(struct request *request, int cpu)
{
	request_init(request, USER_INSTRUCTIONS, 0);
	request->config.params.nr_slots = 1 << 18;
	request->cpu.cpu = cpu;
	return request_try(request);
}

/* The device stays open to it through the group. */
static void act_as(uid_t uid)
{
	must(!setresuid(0, 0, 0) && !setresuid(uid, uid, 0));
}

TEST_F(group, each_member_has_a_limit_that_no_other_can_use_up)
{
	struct request first, second;
	struct stat device;

	must(!stat(RAWPMC_DEVICE, &device) && !setgid(device.st_gid));
	act_as(2001);
	ASSERT_EQ(0, try_large_ring(&first, 0));
	EXPECT_EQ(-EDQUOT, try_large_ring(&second, 1));
	request_close(&second);
	act_as(2002);
	EXPECT_EQ(0, try_large_ring(&second, 1));
	request_close(&second);

	/* A reader who keeps another's ring is the one that it counts against. */
	ASSERT_EQ(0, rawpmc_reader_open(&first.reader, 0));
	rawpmc_close(first.pmc);
	EXPECT_EQ(-EDQUOT, try_large_ring(&second, 1));
	request_close(&second);
	act_as(2001);
	EXPECT_EQ(0, try_large_ring(&second, 1));
}

TEST_HARNESS_MAIN
