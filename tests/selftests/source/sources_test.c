// SPDX-License-Identifier: GPL-2.0
/* Migrations, faults and the free-running MSRs. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "harness.h"
#include "support/support.h"

#define PAGE 4096
#define PKG "power/energy-pkg/"
#define UNIT " (uJ)"

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

static bool has_energy(void)
{
	return rig_cpu_is("skylake") || rig_cpu_is("broadwell") || rig_cpu_is("zen4");
}

TEST_F(any, each_move_of_a_thread_is_one_migration)
{
	const char *line = "taskset 1 rawpmc -e cpu-migrations --csv -- steps %s";

	EXPECT_EQ(0, total_of(shell(line, "cpu:0 naps:5"), "cpu-migrations"));
	EXPECT_EQ(3, total_of(shell(line, "cpu:1 naps:5 cpu:0 cpu:1"), "cpu-migrations"));
}

/* A page of a file that is in no cache: the holes of a new one. */
static void fault_in_a_file(void)
{
	int fd = memfd_create("hole", 0);
	volatile char *page;

	must(fd >= 0 && !ftruncate(fd, PAGE));
	page = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, 0);
	must(page != MAP_FAILED && !*page);
}

TEST_F(any, faults_are_those_of_getrusage)
{
	char *pages =
		mmap(NULL, 100 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct rusage before, after;
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_add(&request, RAWPMC_EVENT_MINOR_FAULTS, 0, 0);
	request_add(&request, RAWPMC_EVENT_MAJOR_FAULTS, 0, 0);
	request.config.params.flags = RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK;
	request_start(&request);
	ASSERT_EQ(0, rawpmc_attach(request.pmc, getpid(), 0));
	getrusage(RUSAGE_SELF, &before);
	move_to(counted_cpu());
	for (int i = 0; i < 100; i++) {
		pages[i * PAGE] = 1;
		if (i % 10 == 0)
			usleep(100);
	}
	fault_in_a_file();
	move_to(0);
	getrusage(RUSAGE_SELF, &after);
	request_stop(&request);
	EXPECT_GE(request.last.values[1], 101);
	EXPECT_NEAR(after.ru_minflt - before.ru_minflt, request.last.values[1], 2);
	EXPECT_EQ(after.ru_majflt - before.ru_majflt, request.last.values[2]);
	request_close(&request);
}

TEST_F(any, a_neighbours_faults_are_not_counted)
{
	const char *line = "rawpmc --task -c $CPU -e minor-faults --csv -- steps naps:20";
	uint64_t alone = total_of(shell("%s", line), "minor-faults");
	struct job neighbour = job_start("while :; do steps cpu:$CPU touch:100; done");
	uint64_t beside = total_of(shell("%s", line), "minor-faults");

	job_signal(neighbour, SIGKILL);
	EXPECT_GT(alone, 10);
	EXPECT_NEAR(alone, beside, 5);
}

TEST_F(rig, aperf_and_mperf_give_the_frequency)
{
	struct result result =
		shell("rawpmc -e msr/aperf/,msr/mperf/,msr/tsc/ --csv -- steps spin:3000000");

	if (rig_cpu_is("pentium-m")) {
		EXPECT_STATUS(result, 2);
		EXPECT_CONTAINS(result.err, "has no 'msr/aperf/'");
		return;
	}
	EXPECT_GT(total_of(result, "msr/aperf/"), 6000000);
	EXPECT_GT(total_of(result, "msr/tsc/"), 6000000);
	EXPECT_NEAR(total_of(result, "msr/aperf/") * 3 / 4, total_of(result, "msr/mperf/"), 500);
}

/* The model's TSC ticks once a nanosecond, and its cores run 4/3 as fast. */
TEST_F(rig, the_frequency_is_that_of_one_cpu_however_many_are_counted)
{
	if (rig_cpu_is("pentium-m"))
		SKIP(return, "no APERF on this CPU");
	EXPECT_CONTAINS(shell("rawpmc -a -M frequency --totals -- steps spin:3000000").out,
			"\nghz,1.33");
	EXPECT_CONTAINS(shell("rawpmc -M frequency --totals -- steps naps:5 spin:3000000").out,
			"\nghz,1.33");
}

TEST_F(rig, each_smi_is_counted)
{
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_add(&request, RAWPMC_EVENT_SMI, 0, 0);
	if (rig_cpu_is("pentium-m") || rig_cpu_is("zen4")) {
		EXPECT_EQ(-EOPNOTSUPP, request_try(&request));
		EXPECT_EQ(RAWPMC_REFUSED_NO_SOURCE, request.config.refusal);
		EXPECT_EQ(1, request.config.refused_event);
		return;
	}
	rig_set(counted_cpu(), RIG_SEND_SMI, 100);
	request_start(&request);
	for (int i = 0; i < 3; i++)
		rig_set(counted_cpu(), RIG_SEND_SMI, 100);
	request_stop(&request);
	EXPECT_EQ(3, request.last.values[1]);
	request_close(&request);
}

/* The register moves in steps of a millisecond. A wrong unit is off by a factor of two or more. */
static bool has_watts(const char *event, uint64_t watts)
{
	struct result result = shell("rawpmc -c $CPU -d 100ms -e %s,name=e/ --csv", event);
	int64_t expected = watts * total_of(result, "elapsed_ns") / 1000;

	return expected && llabs((int64_t)total_of(result, "e" UNIT) - expected) <= expected / 50;
}

TEST_F(rig, each_domain_has_its_own_unit)
{
	if (!has_energy())
		SKIP(return, "no energy on this CPU");
	EXPECT_TRUE(has_watts("power/energy-pkg", RIG_DEFAULT_POWER));
	if (!rig_cpu_is("zen4"))
		EXPECT_TRUE(has_watts("power/energy-ram", RIG_DEFAULT_POWER / 4));
	if (rig_cpu_is("skylake"))
		EXPECT_TRUE(has_watts("power/energy-psys", RIG_DEFAULT_POWER * 2));
	if (rig_cpu_is("broadwell"))
		EXPECT_CONTAINS(shell("rawpmc -e power/energy-cores/ -- true").err, "has no");
}

TEST_F(rig, energy_is_counted_once_for_each_package)
{
	uint64_t packages = atoi(
		shell("cat /sys/devices/system/cpu/*/topology/physical_package_id | sort -u | wc -l")
			.out);
	struct result result;
	struct csv csv;
	uint64_t us;

	if (!has_energy())
		SKIP(return, "no energy on this CPU");
	result = shell("rawpmc -a -d 100ms -i 10ms -e " PKG "%s --csv",
		       rig_cpu_is("broadwell") ? "" : ",power/energy-cores/");
	EXPECT_NEAR(packages * RIG_DEFAULT_POWER * 100000, total_of(result, PKG UNIT), 100000);
	if (!rig_cpu_is("broadwell"))
		EXPECT_NEAR(packages * RIG_DEFAULT_POWER * 50000,
			    total_of(result, "power/energy-cores/" UNIT), 100000);
	result = shell("rawpmc -a -d 100ms -M energy --sum --csv");
	EXPECT_NEAR(packages * RIG_DEFAULT_POWER, total_of(result, "watts"), 1);
	/* Also while the counted program sleeps. */
	result = shell("rawpmc -e " PKG " --csv -- sleep 1");
	csv = csv_parse(result.out);
	us = csv_number(&csv, 0, "elapsed_ns") / US;
	EXPECT_GE(us, 1000000);
	EXPECT_NEAR(packages * RIG_DEFAULT_POWER * us, total_of(result, PKG UNIT),
		    packages * 1000000);
}

/* At 8 kW Intel's register wraps every 33 seconds, and AMD's every 8. */
TEST_F_TIMEOUT(rig, energy_survives_wraps, 200)
{
	if (!has_energy())
		SKIP(return, "no energy on this CPU");
	rig_set(RIG_ALL_CPUS, RIG_POWER, 8000);
	EXPECT_NEAR(8000 * 40 * 1000000ULL,
		    total_of(shell("rawpmc -c $CPU -d 40s -e " PKG " --csv"), PKG UNIT),
		    8000 * 2000);
}

TEST_F(rig, the_unit_and_the_watts_outlast_a_recording)
{
	struct result result;

	if (!has_energy())
		SKIP(return, "no energy on this CPU");
	ASSERT_STATUS(shell("rawpmc record -c $CPU -d 1s -i 500ms -e " PKG " -o /tmp/energy.rpmc"),
		      0);
	result = shell(
		"rawpmc report /tmp/energy.rpmc --csv --metric 'W=power@energy\\-pkg@/duration_time'");
	EXPECT_NEAR(RIG_DEFAULT_POWER * total_of(result, "elapsed_ns") / US,
		    total_of(result, PKG UNIT), 50000);
	EXPECT_NEAR(2 * RIG_DEFAULT_POWER, total_of(result, "W"), 2);
	EXPECT_CONTAINS(shell("rawpmc report /tmp/energy.rpmc --perf-csv").out, ",Joules," PKG ",");
	unlink("/tmp/energy.rpmc");
}

TEST_F(rig, energy_needs_privilege)
{
	struct result energy, others;

	ASSERT_STATUS(shell("chmod o+rw " RAWPMC_DEVICE), 0);
	energy = shell("sudo -u bob rawpmc -e " PKG " -- true");
	others = shell("sudo -u bob rawpmc -e minor-faults,msr/tsc/ -- true");
	shell("chmod o-rw " RAWPMC_DEVICE);
	EXPECT_STATUS(energy, 1);
	EXPECT_CONTAINS(energy.err, "energy, kernel probes");
	EXPECT_STATUS(others, 0);
}

TEST_F(any, enclave_exits_need_sgx_to_be_on)
{
	bool has_sgx = pmu_of(counted_cpu()).features & RAWPMC_PMU_ENCLAVE;
	struct result run = shell("rawpmc -e enclave-exits --csv -- true");

	if (rig_present())
		EXPECT_EQ(rig_cpu_is("sgx"), has_sgx);
	EXPECT_STATUS(run, has_sgx ? 0 : 2);
	/* A 32-bit kernel is refused for that reason first. */
	if (!has_sgx)
		EXPECT_TRUE(strstr(run.err, "lacks SGX") || strstr(run.err, "64-bit kernel"));
}

TEST_HARNESS_MAIN
