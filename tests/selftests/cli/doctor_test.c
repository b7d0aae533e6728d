// SPDX-License-Identifier: GPL-2.0
/* The doctor passes a healthy machine, and names each staged fault with its fix. */
#include <jansson.h>
#include <sched.h>
#include <sys/mount.h>

#include "harness.h"
#include "support/perf.h"

#define DOCTOR "rawpmc doctor -c $CPU"
#define ENABLE (1ULL << 22)

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

static const char *text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static json_t *diagnose(const char *line)
{
	struct result run = shell("%s --json", line);
	json_t *report = json_loads(run.out, 0, NULL);

	must(report);
	must(run.status == !!strcmp(text_at(report, "result"), "pass"));
	return report;
}

/* The entries of @list that have @result, each as its @key and a comma. */
static const char *with_result(const json_t *report, const char *list, const char *key,
			       const char *result)
{
	static char text[16384];
	char *end = text;
	json_t *entry;
	size_t i;

	*end = '\0';
	json_array_foreach(json_object_get(report, list), i, entry)
		if (!strcmp(text_at(entry, "result"), result))
			end += sprintf(end, "%s,", text_at(entry, key));
	return text;
}

#define FAILED_CHECKS(report, key) with_result(report, "checks", key, "fail")
#define FAILED_COUNTERS(report) with_result(report, "counters", "counter", "fail")

static size_t nr_counters(int cpu)
{
	struct rawpmc_pmu_info pmu = pmu_of(cpu);
	/* Its upper four cannot count the loop, which runs in user mode. */
	bool broadwell = pmu.vendor == RAWPMC_VENDOR_INTEL && pmu.family == 6 &&
			 memchr("\x3d\x47\x4f\x56", pmu.model, 4);

	return __builtin_popcount(pmu.general & (broadwell ? 0xf : ~0U)) +
	       __builtin_popcount(pmu.fixed);
}

TEST_F(any, every_counter_of_every_cpu_passes)
{
	json_t *report = diagnose("rawpmc doctor"), *pmu;
	size_t wanted = 0, i;

	EXPECT_STREQ("", FAILED_CHECKS(report, "detail"));
	EXPECT_STREQ("", FAILED_COUNTERS(report));
	EXPECT_STREQ("pass", text_at(report, "result"));
	EXPECT_EQ(sysconf(_SC_NPROCESSORS_ONLN), json_array_size(json_object_get(report, "pmus")));
	json_array_foreach(json_object_get(report, "pmus"), i, pmu)
		wanted += nr_counters(json_integer_value(json_object_get(pmu, "cpu")));
	EXPECT_EQ(wanted, json_array_size(json_object_get(report, "counters")));
}

TEST_F(rig, cpuid_alone_identifies_the_core_that_the_module_finds)
{
	json_t *pmus = json_object_get(diagnose(DOCTOR), "pmus");
	const char *core = text_at(json_array_get(pmus, 0), "core");
	struct rawpmc_pmu_info pmu = pmu_of(counted_cpu());

	EXPECT_STREQ(core, rawpmc_identify(&pmu)->name);
	EXPECT_TRUE(rawpmc_identify(&pmu)->has_pmu);
	EXPECT_CONTAINS(shell("taskset -c $CPU man_rawpmc_identify").out, core);
}

TEST_F(rig, the_loop_really_runs_on_each_counter)
{
	uint64_t before = rig_counted(counted_cpu(), RIG_GENERAL(1));
	struct result run = shell(DOCTOR);

	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, "pass  general 1     1000");
	EXPECT_CONTAINS(run.out, " 0 failed");
	EXPECT_GE(rig_counted(counted_cpu(), RIG_GENERAL(1)) - before, 1000000);
	EXPECT_CONTAINS(run.out, "pass  overflow    4 interrupts in 4 periods");
	EXPECT_CONTAINS(run.out,
			pmu_of(counted_cpu()).features & RAWPMC_PMU_FREEZE && !rig_cpu_is("core2") ?
				"pass  freeze " :
				"note  freeze ");
}

TEST_F(any, a_report_has_the_machine_and_the_figures_and_nothing_personal)
{
	struct result run = shell("cd /tmp; " DOCTOR " --report rawpmc-report.json");
	struct result file = shell("cat /tmp/rawpmc-report.json; rm /tmp/rawpmc-report.json");
	json_t *report = json_loads(file.out, 0, NULL);
	char host[256];

	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, " 0 failed");
	ASSERT_NE(NULL, report);
	EXPECT_CONTAINS(shell("uname -r").out, text_at(report, "kernel"));
	EXPECT_CONTAINS(shell("cat /proc/cpuinfo").out, text_at(report, "processor"));
	EXPECT_NE(0, *text_at(report, "kernel") * *text_at(report, "processor"));
	EXPECT_EQ(!!(pmu_of(counted_cpu()).features & RAWPMC_PMU_HYPERVISOR),
		  json_is_string(json_object_get(report, "hypervisor")));
	EXPECT_GE(json_integer_value(json_object_get(
			  json_array_get(json_object_get(report, "counters"), 0), "count")),
		  1000000);
	ASSERT_EQ(0, gethostname(host, sizeof(host)));
	EXPECT_EQ(NULL, strstr(file.out, host));
	EXPECT_EQ(NULL, strstr(file.out, "/tmp"));
	EXPECT_STATUS(shell(DOCTOR " --report /no/such/directory/file"), 1);
}

TEST_F(rig, one_dead_counter_fails_alone)
{
	json_t *report;

	rig_set(counted_cpu(), RIG_DEAD_COUNTERS, 1ULL << RIG_GENERAL(1));
	report = diagnose(DOCTOR);
	EXPECT_STREQ("general 1,", FAILED_COUNTERS(report));
	EXPECT_STREQ("counters,", FAILED_CHECKS(report, "check"));
	EXPECT_EQ(nr_counters(counted_cpu()), json_array_size(json_object_get(report, "counters")));
	EXPECT_STREQ("pass", text_at(diagnose("rawpmc doctor -c 1"), "result"));
}

TEST_F(rig, msrs_that_never_count_are_called_fake)
{
	rig_set(counted_cpu(), RIG_DEAD_COUNTERS, (1ULL << RIG_COUNTERS) - 1);
	EXPECT_CONTAINS(FAILED_CHECKS(diagnose(DOCTOR), "detail"), "never count");
	rig_reset();
	rig_set(counted_cpu(), RIG_READ_ZERO, 1);
	EXPECT_CONTAINS(FAILED_CHECKS(diagnose(DOCTOR), "fix"), "virtual PMU");
}

TEST_F(rig, an_ordinary_run_refuses_a_dead_counter)
{
	struct result run;

	rig_set(counted_cpu(), RIG_DEAD_COUNTERS, 1ULL << RIG_GENERAL(0));
	run = shell("rawpmc -c $CPU -e branches -d 1ms --csv");
	EXPECT_STATUS(run, 1);
	EXPECT_STREQ("", run.out);
}

TEST_F(rig, the_watchdog_is_in_the_way_only_if_its_pause_is_forbidden)
{
	json_t *report;

	watchdog_set(true);
	shell("chgrp rawpmc " RAWPMC_DEVICE " && chmod 660 " RAWPMC_DEVICE);
	report = diagnose("sudo -u bob " DOCTOR);
	shell("chgrp root " RAWPMC_DEVICE "; chmod 600 " RAWPMC_DEVICE);
	EXPECT_STREQ("pass", text_at(report, "result"));
	EXPECT_TRUE(watchdog_get());

	allow_watchdog_pause(false);
	report = diagnose(DOCTOR);
	allow_watchdog_pause(true);
	EXPECT_CONTAINS(FAILED_CHECKS(report, "check"), "watchdog,");
	EXPECT_CONTAINS(FAILED_CHECKS(report, "fix"), "kernel.nmi_watchdog=0");
}

TEST_F(rig, missing_permission_is_explained)
{
	json_t *report = diagnose("sudo -u alice " DOCTOR);

	EXPECT_STREQ("permission,", FAILED_CHECKS(report, "check"));
	EXPECT_CONTAINS(FAILED_CHECKS(report, "fix"), "usermod -aG rawpmc");
}

/* No udev runs here, so the device is as a plain insmod leaves it. */
TEST_F(rig, a_member_of_the_group_gets_a_fix_that_works)
{
	json_t *report = diagnose("sudo -u bob " DOCTOR);
	char *fix = strdup(FAILED_CHECKS(report, "fix"));

	EXPECT_FALSE(strstr(fix, "usermod"));
	ASSERT_TRUE(strstr(fix, "sudo "));
	*strrchr(fix, ',') = '\0';
	EXPECT_STATUS(shell("%s", strstr(fix, "sudo ")), 0);
	EXPECT_STREQ("", FAILED_CHECKS(diagnose("sudo -u bob " DOCTOR), "check"));
	EXPECT_FALSE(strstr(FAILED_CHECKS(diagnose("sudo -u alice " DOCTOR), "fix"), "chgrp"));
	shell("chgrp root " RAWPMC_DEVICE "; chmod 600 " RAWPMC_DEVICE);
}

TEST_F(any, another_measurement_is_an_owner)
{
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_prepare(&request);
	EXPECT_CONTAINS(FAILED_CHECKS(diagnose(DOCTOR), "detail"), "another rawpmc measurement");
	request_close(&request);
}

TEST_F(rig, perf_is_an_owner)
{
	struct result run = shell("perf stat -o /dev/null -C $CPU -e r00c4:D -- " DOCTOR);

	EXPECT_CONTAINS(run.out, "fail  owner");
}

TEST_F(rig, a_counter_that_firmware_keeps_is_named)
{
	struct rawpmc_pmu_info pmu = pmu_of(counted_cpu());
	/* A P6 has one enable bit for both counters. */
	bool all_or_nothing = pmu.kind == RAWPMC_PMU_P6;
	uint64_t before = msr_read(counted_cpu(), select_msr(0));
	json_t *report;

	msr_write(counted_cpu(), select_msr(0), ALL_INSTRUCTIONS | ENABLE);
	report = diagnose(DOCTOR);
	EXPECT_EQ(ALL_INSTRUCTIONS | ENABLE, msr_read(counted_cpu(), select_msr(0)));
	msr_write(counted_cpu(), select_msr(0), before);
	EXPECT_STREQ("owner,", FAILED_CHECKS(report, "check"));
	EXPECT_STREQ(all_or_nothing ? "" : "general 0,", FAILED_COUNTERS(report));
}

/* Real lockdown cannot be undone, so only this process's view of its file is changed. */
TEST_F(rig, missing_module_and_lockdown_are_explained)
{
	json_t *unloaded, *locked;

	ASSERT_EQ(0, unshare(CLONE_NEWNS));
	ASSERT_EQ(0, mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL));
	ASSERT_EQ(0, mount("none", "/sys/kernel/security", "tmpfs", 0, NULL));
	ASSERT_EQ(0, shell("rmmod rawpmc").status);
	unloaded = diagnose(DOCTOR);
	locked = diagnose(
		"echo 'none [integrity] confidentiality' >/sys/kernel/security/lockdown; " DOCTOR);
	ASSERT_EQ(0, shell("insmod $RAWPMC_KO").status);

	EXPECT_STREQ("module,", FAILED_CHECKS(unloaded, "check"));
	EXPECT_CONTAINS(FAILED_CHECKS(unloaded, "fix"), "modprobe rawpmc");
	EXPECT_STREQ("module,lockdown,", FAILED_CHECKS(locked, "check"));
	EXPECT_CONTAINS(FAILED_CHECKS(locked, "fix"), "mokutil");
}

TEST_F(any, the_sgx_opt_in_is_explained_where_there_is_sgx)
{
	const char *notes = with_result(diagnose(DOCTOR), "checks", "fix", "note");

	EXPECT_EQ(!!(pmu_of(counted_cpu()).features & RAWPMC_PMU_ENCLAVE),
		  !!strstr(notes, "SGX_DBG_OPTIN=1"));
}

TEST_HARNESS_MAIN
