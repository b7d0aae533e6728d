// SPDX-License-Identifier: GPL-2.0
/* PEBS and IBS: Linux's own drivers accept the model, and rawpmc leaves neither running. */
#include <sys/wait.h>

#define RIG_ONLY true
#include "support/perf.h"
#include "support/workspace.h"

#define IA32_PEBS_ENABLE 0x3f1
#define IA32_PERF_CAPABILITIES 0x345
#define PEBS_FORMAT(capabilities) ((capabilities) >> 8 & 0xf)
#define PEBS_DATA_CFG 0x3f2
#define IBS_OP_CTL 0xc0011033
#define IBS_OP_ENABLE (1 << 17)
#define ZEN_OPS 0x00c1

#define PERIOD 100000
#define SAMPLES 40
#define TURNS (SAMPLES * PERIOD / 2)

static bool has_ibs(void)
{
	return pmu_of(0).features & RAWPMC_PMU_IBS;
}

static uint64_t tally(enum rig_tally what)
{
	return rig_tally(RIG_ALL_CPUS, what, RIG_BOTH);
}

static void request_precise(struct request *request)
{
	request_init(request, USER_INSTRUCTIONS, 0);
	request_trigger(request, has_ibs() ? ZEN_OPS | RAWPMC_SELECT_USR : USER_INSTRUCTIONS,
			PERIOD);
	request->config.params.flags = RAWPMC_CONFIG_IP | RAWPMC_CONFIG_ANY_TASK |
				       RAWPMC_CONFIG_PERIOD | RAWPMC_CONFIG_PRECISE |
				       RAWPMC_CONFIG_DATA;
}

static void work(void)
{
	move_to(counted_cpu());
	spin(TURNS);
	move_to(0);
}

static int samples_of_work(struct request *request)
{
	const struct rawpmc_record *record;
	int count = 0;

	request_drain(request);
	work();
	while ((record = rawpmc_reader_next(request->reader))) {
		const struct rawpmc_site *site = rawpmc_record_site(record, 1);

		count += site && site->flags & RAWPMC_SITE_EXACT && site->pid == getpid();
	}
	return count;
}

static bool is_at_rest(void)
{
	uint64_t samples = tally(RIG_PRECISE_SAMPLES);

	work();
	return tally(RIG_PRECISE_SAMPLES) == samples && !tally(RIG_PEBS_FAULTS) &&
	       !(has_ibs() ? msr_read(counted_cpu(), IBS_OP_CTL) & IBS_OP_ENABLE :
			     msr_read(counted_cpu(), IA32_PEBS_ENABLE));
}

static struct rawpmc_status status_of(const struct request *request)
{
	struct rawpmc_status status;

	must(!rawpmc_get_status(request->pmc, &status));
	return status;
}

/* Linux samples with IBS only on whole CPUs. */
TEST_F_TIMEOUT(workspace, linuxs_own_drivers_accept_the_model_after_rawpmc, 600)
{
	struct request request;

	if (on_debug_kernel())
		SKIP(return, "the debug kernel's own checks would have most of perf's samples");
	request_precise(&request);
	request_start(&request);
	EXPECT_NEAR(SAMPLES, samples_of_work(&request), 2);
	request_close(&request);

	rig_set(RIG_ALL_CPUS, RIG_SKID_RANDOM, 200);
	EXPECT_CONTAINS(shell("perf record -aqBN -e cycles:pp -c 100003 accesses tables:300;"
			      "perf report --stdio -q --sort sym | head -1")
				.out,
			"look_up");
	EXPECT_CONTAINS(shell("perf mem record -aqBN -c 20011 accesses tables:1000;"
			      "perf mem report --stdio --sort mem,sym | grep look_up | head -1")
				.out,
			"Local RAM");
	/* On a hybrid, perf multiplexes loads and stores, so the run has to outlast a turn of each. */
	EXPECT_CONTAINS(shell("perf c2c record -aqBN -c 5003 accesses false:1000;"
			      "perf c2c report --stdio --no-source")
				.out,
			"[.] count");
	EXPECT_TRUE(is_at_rest());
}

TEST_F(workspace, nothing_is_sampled_after_a_stop_or_a_close)
{
	struct registers wanted = registers_seed(counted_cpu());
	struct request request;

	request_precise(&request);
	request_prepare(&request);
	EXPECT_TRUE(is_at_rest());
	ASSERT_EQ(0, rawpmc_start(request.pmc));
	EXPECT_FALSE(is_at_rest());
	request_stop(&request);
	EXPECT_TRUE(is_at_rest());
	request_close(&request);

	request_start(&request);
	request_close(&request);
	EXPECT_TRUE(is_at_rest());
	EXPECT_TRUE(registers_are(counted_cpu(), &wanted));
}

TEST_F(workspace, the_record_format_comes_back_after_someone_else_has_stopped_pebs)
{
	struct request request;

	if (has_ibs() || PEBS_FORMAT(msr_read(counted_cpu(), IA32_PERF_CAPABILITIES)) < 4)
		SKIP(return, "the CPU has no adaptive PEBS");
	msr_write(counted_cpu(), PEBS_DATA_CFG, 0);
	request_precise(&request);
	request_start(&request);
	ASSERT_NE(0, msr_read(counted_cpu(), PEBS_DATA_CFG));
	msr_write(counted_cpu(), IA32_PEBS_ENABLE, 0);
	request_close(&request);
	EXPECT_EQ(0, msr_read(counted_cpu(), PEBS_DATA_CFG));
}

TEST_F_TIMEOUT(workspace, nor_after_a_kill_and_an_unload, 300)
{
	struct job job = job_start("exec rawpmc record --data -F 30000 -C $CPU -o run");

	wait_measured(counted_cpu());
	work();
	job_signal(job, SIGKILL);
	ASSERT_STATUS(shell("until rmmod rawpmc; do sleep 0.01; done; insmod $RAWPMC_KO"), 0);
	EXPECT_TRUE(is_at_rest());
}

TEST_F_TIMEOUT(workspace, sampling_goes_on_after_a_hotplug_and_a_suspend, 300)
{
	struct request request;

	request_precise(&request);
	request_start(&request);
	set_online(counted_cpu(), false);
	set_online(counted_cpu(), true);
	usleep(200000);
	EXPECT_NEAR(SAMPLES, samples_of_work(&request), 2);
	if (write_setting("/sys/power/mem_sleep", "deep"))
		EXPECT_STATUS(
			shell("echo +2 >/sys/class/rtc/rtc0/wakealarm; echo mem >/sys/power/state"),
			0);
	usleep(200000);
	EXPECT_NEAR(SAMPLES, samples_of_work(&request), 2);
	request_close(&request);
	EXPECT_TRUE(is_at_rest());
}

/* Under KPTI, user mode has page tables of its own, and these change at each switch. */
TEST_F_TIMEOUT(workspace, no_record_faults_among_system_calls_and_switches, 300)
{
	uint64_t before = tally(RIG_PRECISE_SAMPLES);
	/* The rig's CPUs share one clock, which the debug kernel's NMIs would use up. */
	bool debug = on_debug_kernel();

	rig_set(RIG_ALL_CPUS, RIG_SKID_RANDOM, 2000);
	EXPECT_TRUE(totals_are_right(
		shell("rawpmc record -g -e cycles:pp -F %d sh -c 'seq %d | xargs -n1 -P3 true'",
		      debug ? 3000 : 30000, debug ? 6 : 30)));
	EXPECT_LT(before + 100, tally(RIG_PRECISE_SAMPLES));
	EXPECT_TRUE(is_at_rest());
}

/* The first periods are shorter than the skid, so PEBS makes several samples for one interrupt. */
TEST_F(workspace, a_frequency_is_reached_without_overshooting)
{
	const struct rawpmc_record *record;
	uint64_t longest = 0, sum = 0;
	struct request request;

	rig_set(counted_cpu(), RIG_SKID, 8000);
	request_precise(&request);
	request.config.params.flags |= RAWPMC_CONFIG_FREQUENCY;
	request.config.params.period = SECOND / PERIOD;
	request_start(&request);
	work();
	while ((record = rawpmc_reader_next(request.reader))) {
		const struct rawpmc_part *part =
			rawpmc_record_find_part(record, RAWPMC_PART_PERIOD);
		uint64_t period = part ? *(const uint64_t *)rawpmc_part_data(part) : 0;

		longest = period > longest ? period : longest;
		sum += period;
	}
	request_close(&request);
	EXPECT_LT(longest, 2 * PERIOD);
	/* IBS does not count during the skid. */
	EXPECT_NEAR(2 * TURNS, sum, has_ibs() ? 2 * TURNS / 5 : 3 * PERIOD);
}

TEST_F(workspace, a_sample_whose_interrupt_never_comes_is_counted_as_lost)
{
	struct request request;

	request_precise(&request);
	request_start(&request);
	EXPECT_NEAR(SAMPLES, samples_of_work(&request), 2);
	EXPECT_EQ(0, status_of(&request).samples_lost);
	rig_set(counted_cpu(), RIG_SKID, 1ULL << 30);
	work();
	rig_set(counted_cpu(), RIG_SKID, 0);
	request_stop(&request);
	EXPECT_LT(0, status_of(&request).samples_lost);
	EXPECT_LT(0, request.last.record.tally.late);
	request_close(&request);
}

/* The rig has no VMX, so another module gets the name of a hypervisor's, and loses its signature. */
TEST_F_TIMEOUT(workspace, pebs_stops_for_a_hypervisors_module, 300)
{
	struct request request;
	struct result result;

	if (has_ibs() || access("/modules/cpuid.ko", R_OK))
		SKIP(return, "it needs PEBS, and the cpuid driver as a module");
	request_precise(&request);
	request_start(&request);
	ASSERT_STATUS(
		shell("sed s/cpuid/vmmon/g /modules/cpuid.ko | head -c -1 >vmmon.ko; rmmod cpuid; insmod vmmon.ko"),
		0);
	EXPECT_TRUE(is_at_rest());
	EXPECT_TRUE(status_of(&request).flags & RAWPMC_STATUS_PEBS_STOPPED);
	EXPECT_LT(2 * TURNS, request_stop(&request));
	request_close(&request);

	EXPECT_EQ(-EBUSY, request_try(&request));
	EXPECT_EQ(RAWPMC_REFUSED_PEBS_GUESTS, request.config.refusal);
	request_close(&request);
	result = shell("rmmod rawpmc; insmod $RAWPMC_KO; rawpmc record --data true");
	EXPECT_STATUS(result, 2);
	EXPECT_CONTAINS(result.err, "modprobe -r kvm_intel");
	ASSERT_STATUS(shell("rmmod vmmon; insmod /modules/cpuid.ko"), 0);
	EXPECT_TRUE(pmu_of(0).features & RAWPMC_PMU_PEBS);
}

TEST_F(workspace, where_perf_samples_precisely_rawpmc_is_refused)
{
	/* On a hybrid, the counted CPU is of that type. */
	int type = atoi(shell("cat /sys/devices/cpu_atom/type").out);
	struct perf_event_attr attr = { .type = type ?: PERF_TYPE_RAW,
					.size = sizeof(attr),
					.sample_period = PERIOD,
					.config = has_ibs() ? ZEN_OPS : 0xc0,
					.precise_ip = 2,
					.pinned = 1 };
	int fd = syscall(SYS_perf_event_open, &attr, -1, counted_cpu(), -1, 0);
	struct request request;

	ASSERT_LE(0, fd);
	request_precise(&request);
	EXPECT_EQ(-EBUSY, request_try(&request));
	if (has_ibs())
		EXPECT_EQ(RAWPMC_REFUSED_IBS_BUSY, request.config.refusal);
	request_close(&request);
	EXPECT_FALSE(is_at_rest());
	close(fd);
}

TEST_F_TIMEOUT(workspace, the_doctor_proves_it_on_a_known_load, 300)
{
	struct result result = shell("rawpmc doctor -c $CPU");

	EXPECT_CONTAINS(result.out, "pass  precise");
}

TEST_HARNESS_MAIN
