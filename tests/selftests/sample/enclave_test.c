// SPDX-License-Identifier: GPL-2.0
/* Enclaves, under Linux's SGX driver on the rig's simulated SGX. */
#include <linux/capability.h>
#include <math.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "support/workspace.h"

#define DIRECTORY "/tmp/enclave-test"
#define DEVICES "/dev/sgx_enclave " RAWPMC_DEVICE

FIXTURE(rig)
{
	bool watchdog;
};

FIXTURE_SETUP(rig)
{
	self->watchdog = watchdog_get();
	if (!rig_cpu_is("sgx"))
		SKIP(return, "its enclave is unsigned, and runs only on the rig's sgx CPU");
	machine_prepare();
	must(!shell("mkdir -m 777 " DIRECTORY " && chmod 666 " DEVICES).status);
	must(!chdir(DIRECTORY));
}

/* In the parent, which is still root. */
FIXTURE_TEARDOWN_PARENT(rig)
{
	if (!rig_cpu_is("sgx"))
		return;
	shell("rm -rf " DIRECTORY "; chmod 600 " DEVICES);
	machine_restore(self->watchdog);
}

TEST_F(rig, suppressed_intervals_are_flagged_and_explained)
{
	struct result run = shell(
		"rawpmc -c $CPU -e instructions:u,cycles:u -i 1ms --csv -- ecalls outside:3000000 spin:3000000 outside:3000000");
	struct csv csv = csv_parse(run.out);
	uint64_t uncounted = 0;
	int stretches = 0;

	EXPECT_STATUS(run, 3);
	EXPECT_CONTAINS(run.err, "SGX_DBG_OPTIN");
	EXPECT_NEAR(12000000, csv_sum(&csv, "instructions:u"), 500000);
	EXPECT_GT(csv_sum(&csv, "cycles:u"), 18000000);

	/* The flagged rows are one stretch, with all of the enclave's cycles in it. */
	for (int row = 1; row < csv.nr_rows; row++) {
		bool flagged = strstr(csv_cell(&csv, row, "flags"), "enclave");

		stretches += flagged && !strstr(csv_cell(&csv, row - 1, "flags"), "enclave");
		if (flagged)
			uncounted += csv_number(&csv, row, "cycles:u") -
				     csv_number(&csv, row, "instructions:u");
	}
	EXPECT_EQ(1, stretches);
	EXPECT_NEAR(6000000, uncounted, 20000);
	EXPECT_LT(csv_flagged(&csv, "enclave"), csv.nr_rows / 2);
}

TEST_F(rig, a_neighbours_enclave_does_not_flag_a_process)
{
	struct job neighbour = job_start("exec taskset -c $CPU ecalls spin:4000000000");
	const char *options = "-c $CPU -e instructions:u -i 1ms --csv -- steps spin:5000000";
	struct result run = shell("rawpmc --task %s", options);
	struct result whole_cpu = shell("rawpmc %s", options);

	job_signal(neighbour, SIGKILL);
	/* The neighbour does get into such a run. */
	EXPECT_STATUS(whole_cpu, 3);
	EXPECT_STATUS(run, 0);
	EXPECT_GT(total_of(run, "instructions:u"), 10000000);
}

static uint64_t on_all_cpus(enum rig_tally what)
{
	return rig_tally(RIG_ALL_CPUS, what, RIG_BOTH);
}

static uint64_t status_reads(const char *work)
{
	uint64_t before = rig_tally(counted_cpu(), RIG_PMU_RDMSRS, RIG_BOTH);

	must(totals_are_right(
		shell("rawpmc -c $CPU -e instructions -i 20us --totals -- %s", work)));
	return rig_tally(counted_cpu(), RIG_PMU_RDMSRS, RIG_BOTH) - before;
}

/* Each run has a thousand ticks. */
TEST_F(rig, ticks_read_the_status_only_where_an_enclave_can_be)
{
	uint64_t without = status_reads("steps spin:10000000");
	uint64_t with = status_reads("ecalls opt-in spin:10000000");

	TH_LOG("%lu reads without an enclave, %lu with one", without, with);
	EXPECT_LT(without, 250);
	EXPECT_GT(with, 1000);
}

/* No tick finds the enclave's process on the CPU: each finds the idle task, as the last did. */
TEST_F(rig, an_enclave_between_two_ticks_flags_their_row)
{
	struct result run = shell(
		"rawpmc -c $CPU -e instructions:u -i 10ms --csv -- ecalls sleep:35 spin:100000 sleep:35");
	struct csv csv = csv_parse(run.out);

	EXPECT_STATUS(run, 3);
	EXPECT_EQ(1, csv_flagged(&csv, "enclave"));
	for (int row = 0; row < csv.nr_rows; row++)
		if (strstr(csv_cell(&csv, row, "flags"), "enclave"))
			EXPECT_GE(csv.nr_rows - row, 4);
}

/* The heap is half as large again as the EPC. The driver goes on evicting a little after it. */
TEST_F(rig, paging_and_exits_equal_the_models_tallies)
{
	uint64_t evictions = on_all_cpus(RIG_EPC_EVICTIONS), loads = on_all_cpus(RIG_EPC_LOADS);
	uint64_t exits = on_all_cpus(RIG_ENCLAVE_EXITS);
	struct result run = shell(
		"rawpmc -e epc-evictions,epc-loads,enclave-exits,enclave-exits-rawpmc --csv -- ecalls heap:12 scan:12 sleep:20");

	evictions = on_all_cpus(RIG_EPC_EVICTIONS) - evictions;
	loads = on_all_cpus(RIG_EPC_LOADS) - loads;
	exits = on_all_cpus(RIG_ENCLAVE_EXITS) - exits;
	TH_LOG("%lu evictions, %lu loads, %lu exits of which %lu were counted", evictions, loads,
	       exits, total_of(run, "enclave-exits"));
	EXPECT_GT(loads, 1024);
	EXPECT_EQ(evictions, total_of(run, "epc-evictions"));
	EXPECT_EQ(loads, total_of(run, "epc-loads"));
	/*
	 * A fault or an interrupt at the instruction that resumes looks like another exit. Such
	 * extras are 2% to 5% of the evictions, whether the kernel causes 5,000 exits or 10,000.
	 */
	EXPECT_GE(total_of(run, "enclave-exits"), exits);
	EXPECT_LE(total_of(run, "enclave-exits"), exits + evictions / 12);
	EXPECT_EQ(0, total_of(run, "enclave-exits-rawpmc"));
}

/* The enclave runs for 20 ms, in which the kernel's own tick comes up to 20 times. */
TEST_F(rig, exits_that_rawpmc_caused_are_told_apart)
{
	static const char *const triggers[] = { "-i 100us", "--every 100000:instructions" };

	for (size_t i = 0; i < ARRAY_SIZE(triggers); i++) {
		uint64_t exits = on_all_cpus(RIG_ENCLAVE_EXITS), own;
		struct result run = shell(
			"rawpmc -c $CPU -e enclave-exits,enclave-exits-rawpmc %s --csv -- ecalls opt-in spin:10000000",
			triggers[i]);
		struct csv csv = csv_parse(run.out);

		own = total_of(run, "enclave-exits-rawpmc");
		EXPECT_NEAR(on_all_cpus(RIG_ENCLAVE_EXITS) - exits, total_of(run, "enclave-exits"),
			    2);
		EXPECT_NEAR(205, own, 10);
		EXPECT_LT(own, total_of(run, "enclave-exits"));
		for (int row = 0; row < csv.nr_rows; row++)
			EXPECT_LE(csv_number(&csv, row, "enclave-exits-rawpmc"),
				  csv_number(&csv, row, "enclave-exits"));
	}
}

TEST_F(rig, exits_are_counted_on_a_cpu_that_came_back)
{
	struct job measurer = job_start("exec rawpmc -c $CPU -e enclave-exits --csv");
	uint64_t exits = on_all_cpus(RIG_ENCLAVE_EXITS);
	struct csv csv;

	wait_measured(counted_cpu());
	set_online(counted_cpu(), false);
	set_online(counted_cpu(), true);
	must(!shell("taskset -c $CPU ecalls spin:10000000").status);
	csv = csv_parse(job_signal(measurer, SIGINT).out);
	exits = on_all_cpus(RIG_ENCLAVE_EXITS) - exits;
	EXPECT_GT(exits, 3);
	EXPECT_NEAR(exits, csv_sum(&csv, "enclave-exits"), 1);
}

/* Attach to @program once it has stopped itself, and let it go on until it does so again. */
static struct result attach(struct job program, const char *command)
{
	struct job measurer;
	struct result run;

	job_wait_stopped(program);
	measurer = job_start("exec %s -p %d", command, program.pid);
	wait_measured(counted_cpu());
	kill(program.pid, SIGCONT);
	job_wait_stopped(program);
	run = job_signal(measurer, SIGINT);
	kill(program.pid, SIGCONT);
	return run;
}

#define COUNT "rawpmc -e instructions:u --csv"
#define TWO_THREADS "threads:2 spin:10 stop spin:5000000 stop flags"

TEST_F(rig, attaching_with_opt_in_counts_what_launching_counts)
{
	struct job program = job_start("exec ecalls " TWO_THREADS);
	struct result attached = attach(program, COUNT " --enclave-opt-in");
	struct result launched = shell(
		"rawpmc --enclave-opt-in -e instructions:u --regions --csv -- ecalls threads:2 spin:10 begin:a spin:5000000 end:a");
	struct csv regions = csv_parse(launched.out);

	ASSERT_STATUS(attached, 0);
	ASSERT_STATUS(launched, 0);
	/* A region has only the thread that marks it. */
	EXPECT_NEAR(10000000, csv_number(&regions, 0, "total"), 5000);
	EXPECT_NEAR(20000000, total_of(attached, "instructions:u"), 5000);
	EXPECT_STREQ("flags 0 0 0\n", job_finish(program).out);
}

TEST_F(rig, opt_in_reaches_a_thread_that_is_inside_and_leaves_the_programs_own)
{
	struct job inside = job_start("exec taskset -c $CPU ecalls stop spin:4000000000");
	struct job opted = job_start("exec ecalls opt-in " TWO_THREADS);
	struct result run = attach(opted, COUNT " --enclave-opt-in");

	EXPECT_STATUS(run, 0);
	EXPECT_STREQ("flags 1 1 1\n", job_finish(opted).out);

	job_wait_stopped(inside);
	kill(inside.pid, SIGCONT);
	run = shell(COUNT " --enclave-opt-in -p %d -d 5ms", inside.pid);
	EXPECT_STATUS(run, 0);
	EXPECT_GT(total_of(run, "instructions:u"), 3000000);
	run = shell(COUNT " -p %d -d 5ms", inside.pid);
	EXPECT_STATUS(run, 3);
	job_signal(inside, SIGKILL);
}

TEST_F(rig, opt_in_finds_an_enclave_that_a_descendant_builds_later)
{
	struct result run = shell(
		COUNT
		" --enclave-opt-in -- sh -c 'unset SGX_DBG_OPTIN; ecalls sleep:30 spin:5000000; :'");

	EXPECT_STATUS(run, 0);
	EXPECT_GT(total_of(run, "instructions:u"), 10000000);
}

TEST_F(rig, opt_in_leaves_a_production_enclave_flagged)
{
	struct job program = job_start("exec ecalls production stop spin:1000000 stop");
	struct result run = attach(program, COUNT " --enclave-opt-in");

	EXPECT_STATUS(run, 3);
	EXPECT_CONTAINS(run.err, "cannot be opted in");
	run = job_finish(program);
	EXPECT_STATUS(run, 0);
	run = shell("rawpmc -c $CPU -d 1ms --enclave-opt-in");
	EXPECT_STATUS(run, 2);
}

TEST_F(rig, top_shows_paging_beside_misses)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	char screen[8192] = "";
	struct result run;
	const char *loads;

	ASSERT_TRUE(terminal >= 0 && !unlockpt(terminal));
	run = shell(
		"TERM=vt100 rawpmc top -q -c $CPU -M sgx -- ecalls opt-in heap:8 scan:8 sleep:300 <>%s >&0",
		ptsname(terminal));
	for (size_t used = 0, got = 1; (ssize_t)got > 0 && used < sizeof(screen) - 1; used += got)
		got = read(terminal, screen + used, sizeof(screen) - 1 - used);
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(screen, "cache-misses");
	EXPECT_CONTAINS(screen, "epc-out-mb-per-s");
	loads = strstr(screen, "machine");
	ASSERT_TRUE(loads && strstr(loads, "epc-loads"));
}

#define RECORD "rawpmc record -o run -e cycles:u -i 200us "
/* A call of func2 lasts some 150 us, so its share needs a far shorter interval. */
#define RECORD_FINELY "rawpmc record -o run -e cycles:u -i 20us --ip --enclave-opt-in"

static double share(const char *options, const char *function)
{
	struct csv csv = csv_parse(shell("rawpmc report run --hotspots --csv %s", options).out);
	int row = csv_find(&csv, "function", function);

	return row < 0 ? 0 : atof(csv_cell(&csv, row, "percent"));
}

static void expect_three_to_one(struct __test_metadata *_metadata)
{
	double first = share("", "func1"), second = share("", "func2");

	TH_LOG("func1 %.2f%%, func2 %.2f%%: %.3f to 1", first, second, first / second);
	EXPECT_GT(first + second, 80);
	EXPECT_TRUE(fabs(first / second - 3) <= 0.09);
}

TEST_F(rig, a_launched_enclaves_functions_are_in_proportion)
{
	struct result run = shell(RECORD_FINELY " -- ecalls threads:2 work:25000000");

	ASSERT_TOTALS_RIGHT(run);
	expect_three_to_one(_metadata);
}

/* As in Gramine, frames are large, and the code is not at the base. A user's own needs no root. */
TEST_F(rig, an_attached_enclaves_functions_are_in_proportion)
{
	struct job program;
	struct result run;

	become("bob");
	program = job_start("exec ecalls frame:4 at:33 threads:2 spin:10 stop work:25000000 stop");
	run = attach(program, RECORD_FINELY);
	ASSERT_TOTALS_RIGHT(run);
	expect_three_to_one(_metadata);
}

TEST_F(rig, overflows_sample_inside_too)
{
	struct result run = shell(
		"rawpmc record -o run -e instructions:u --every 100000:instructions:u --ip -- ecalls opt-in spin:15000000");

	ASSERT_STATUS(run, 0);
	EXPECT_GT(share("", "func1"), 95);
}

TEST_F(rig, stacks_lead_from_the_host_into_the_enclave)
{
	static const char *const modes[] = { "fp", "dwarf,1024" };

	for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
		struct result run = shell(
			"rawpmc record -o run -e cycles --call-graph %s -i 200us -- ecalls opt-in work:15000000",
			modes[i]);

		ASSERT_STATUS(run, 0);
		run = shell("rawpmc report run --folded --no-inline");
		EXPECT_CONTAINS(run.out, "[enclave];_start;dispatch;work;func1 ");
		EXPECT_CONTAINS(run.out, "[enclave];_start;dispatch;work;func2 ");
	}
	EXPECT_CONTAINS(shell("rawpmc report run --folded | grep func1").out, ";main;");
}

TEST_F(rig, a_file_that_is_elsewhere_is_given_by_name)
{
	const char *program = "-- env ENCLAVE=far/code.so ./ecalls opt-in spin:15000000";
	struct result run;

	must(!shell("mkdir far && cp $(which ecalls) . && cp $(dirname $(which ecalls))/libenclave.so far/code.so")
		      .status);
	run = shell(RECORD "--ip %s", program);
	ASSERT_STATUS(run, 0);
	EXPECT_EQ(0, share("", "func1"));
	EXPECT_CONTAINS(shell("rawpmc report run --hotspots").err, "--enclave FILE");
	EXPECT_GT(share("--enclave far/code.so", "func1"), 80);

	run = shell(RECORD "--ip --enclave far %s", program);
	ASSERT_STATUS(run, 0);
	EXPECT_GT(share("", "func1"), 80);
	run = shell(RECORD "--ip --enclave absent.so %s", program);
	EXPECT_STATUS(run, 2);
}

TEST_F(rig, a_production_enclave_stays_opaque)
{
	struct result run = shell(
		RECORD "-e instructions -g --enclave-opt-in -- ecalls production spin:10000000");

	EXPECT_STATUS(run, 3);
	run = shell("rawpmc report run --folded");
	EXPECT_STATUS(run, 3);
	EXPECT_CONTAINS(run.out, ";[enclave] ");
	EXPECT_EQ(NULL, strstr(run.out, "func1"));
}

static void drop_capability(int capability)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	must(!syscall(SYS_capget, &header, sets));
	sets[CAP_TO_INDEX(capability)].effective &= ~CAP_TO_MASK(capability);
	must(!syscall(SYS_capset, &header, sets) && !prctl(PR_CAPBSET_DROP, capability));
}

TEST_F(rig, looking_into_anyones_enclave_needs_the_right_to_ptrace)
{
	struct job other = job_start("exec ecalls spin:10 stop");
	struct rawpmc_reader *reader;
	struct request request;
	struct result run;

	request_init(&request, USER_INSTRUCTIONS, MS);
	request.config.params.flags =
		RAWPMC_CONFIG_IP | RAWPMC_CONFIG_ANY_TASK | RAWPMC_CONFIG_ENCLAVE;
	request_prepare(&request);
	drop_capability(CAP_SYS_PTRACE);
	EXPECT_EQ(-EPERM, rawpmc_reader_open(&reader, counted_cpu()));
	request_close(&request);
	EXPECT_EQ(-EPERM, request_try(&request));

	run = shell(RECORD "--ip -- ecalls opt-in spin:10000000");
	ASSERT_STATUS(run, 0);
	EXPECT_GT(share("", "[enclave]"), 80);

	/* That process still has the capability, and so is out of reach. */
	job_wait_stopped(other);
	run = shell(COUNT " --enclave-opt-in -d 1ms -p %d", other.pid);
	job_signal(other, SIGKILL);
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "the right to ptrace");
}

TEST_HARNESS_MAIN
