// SPDX-License-Identifier: GPL-2.0
/* Overflow interrupts arrive where they should, and the tallies tell how they were handled. */
#include "model.h"

#define PAGE 4096
#define PERIOD 100000
#define SAMPLES 20
#define NEVER_DUE 0x7fffffff

struct sample {
	struct perf_event_header header;
	uint64_t ip, count;
};

struct sampler {
	int fd;
	struct perf_event_mmap_page *page;
	struct sample *sample;
};

static struct sampler sampler_open_type(uint32_t type, uint64_t event, uint64_t period,
					bool user_only)
{
	struct sampler sampler = {
		.fd = perf_open((struct perf_event_attr){
			.type = type,
			.config = event,
			.sample_period = period,
			.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_READ,
			.exclude_kernel = user_only,
			.disabled = 1,
		}),
	};

	sampler.page = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_SHARED, sampler.fd, 0);
	if (sampler.page == MAP_FAILED || ioctl(sampler.fd, PERF_EVENT_IOC_ENABLE, 0))
		err(1, "starting to sample");
	sampler.sample = (void *)((char *)sampler.page + PAGE);
	return sampler;
}

static struct sampler sampler_open(uint64_t event, uint64_t period, bool user_only)
{
	return sampler_open_type(PERF_TYPE_HARDWARE, event, period, user_only);
}

static uint64_t samples(const struct sampler *sampler)
{
	return __atomic_load_n(&sampler->page->data_head, __ATOMIC_ACQUIRE) / sizeof(struct sample);
}

static struct sampler sample_instructions(void)
{
	struct sampler sampler = sampler_open(PERF_COUNT_HW_INSTRUCTIONS, PERIOD, true);

	spin((SAMPLES * PERIOD + PERIOD / 2) / TURN);
	ioctl(sampler.fd, PERF_EVENT_IOC_DISABLE, 0);
	return sampler;
}

static int samples_skidding(const struct sampler *sampler, uint64_t least, uint64_t most)
{
	int found = 0;

	for (int i = 0; i < SAMPLES; i++)
		found += sampler->sample[i].count - (i + 1) * PERIOD - least <= most - least;
	return found;
}

static void expect_unknown_nmis(void)
{
	write_file("/dev/kmsg", "expect unknown NMI\n");
}

TEST_F(model, overflow_interrupts_at_the_very_instruction)
{
	uint64_t nmis = user_tally(RIG_NMIS);
	struct sampler sampler;

	NEED_PMU();
	sampler = sample_instructions();
	ASSERT_EQ(SAMPLES, samples(&sampler));
	EXPECT_EQ(SAMPLES, samples_skidding(&sampler, 0, 0));
	EXPECT_LE(nmis + SAMPLES - 1, user_tally(RIG_NMIS));
}

TEST_F(model, other_events_overflow_promptly)
{
	struct sampler sampler;

	NEED_PMU();
	sampler = sampler_open(PERF_COUNT_HW_BRANCH_INSTRUCTIONS, PERIOD, true);
	spin(SAMPLES * PERIOD + PERIOD / 2);
	ASSERT_EQ(SAMPLES, samples(&sampler));
	EXPECT_EQ(SAMPLES, samples_skidding(&sampler, 0, 32 / TURN));
}

/* Kernel instructions use up the skid too, so a timer tick may shorten one. */
TEST_F(model, skid_is_fixed)
{
	struct sampler sampler;

	NEED_PMU();
	rig_set(CPU, RIG_SKID, 37);
	sampler = sample_instructions();
	EXPECT_LE(SAMPLES - 2, samples_skidding(&sampler, 37, 37));
}

TEST_F(model, skid_is_random)
{
	struct sampler sampler;

	NEED_PMU();
	rig_set(CPU, RIG_SKID_RANDOM, 200);
	sampler = sample_instructions();
	EXPECT_EQ(SAMPLES, samples_skidding(&sampler, 0, 200));
	EXPECT_LT(2, samples_skidding(&sampler, 0, 100));
	EXPECT_LT(2, samples_skidding(&sampler, 101, 200));
}

/* Behind perf's back, once it has opened LVTPC: nobody will handle this or unmask the entry. */
static void overflow_unattended(void)
{
	wrmsr(counter_msr(0), BIT(pmu()->bits) - TURNS);
	wrmsr(select_msr(0), INSTRUCTIONS | USR | INTERRUPT | ENABLE);
	spin(TURNS);
	wrmsr(select_msr(0), 0);
}

static void open_lvtpc(void)
{
	expect_unknown_nmis();
	close(perf_open((struct perf_event_attr){ .config = PERF_COUNT_HW_INSTRUCTIONS }));
	if (pmu()->global_control)
		wrmsr(pmu()->global_control, 1);
}

TEST_F(model, intel_masks_lvtpc_at_each_interrupt)
{
	uint64_t nmis = tally(RIG_NMIS);

	NEED_PMU();
	open_lvtpc();
	overflow_unattended();
	overflow_unattended();
	EXPECT_EQ(nmis + (pmu()->amd ? 2 : 1), tally(RIG_NMIS));
}

TEST_F(model, late_nmis_outlive_the_counter)
{
	uint64_t nmis = tally(RIG_NMIS), overflows = tally(RIG_OVERFLOW_NMIS);

	NEED_PMU();
	open_lvtpc();
	rig_set(CPU, RIG_NMI_DELAY, 200 * MS);
	rig_set(CPU, RIG_NMI_ECHO, 200 * MS);
	overflow_unattended();
	EXPECT_EQ(overflows + 1, tally(RIG_OVERFLOW_NMIS));
	for (int arrived = 0; arrived <= 2; arrived++) {
		usleep(arrived ? 200000 : 100000);
		EXPECT_EQ(nmis + arrived, tally(RIG_NMIS));
	}
}

TEST_F(model, foreign_nmis_reach_another_cpu)
{
	uint64_t nmis = rig_tally(1, RIG_NMIS, RIG_BOTH), began, took, sent;

	expect_unknown_nmis();
	rig_set(1, RIG_SEND_NMI, 0);
	usleep(50000);
	EXPECT_EQ(nmis + 1, rig_tally(1, RIG_NMIS, RIG_BOTH));

	sent = rig_tally(1, RIG_FOREIGN_NMIS, RIG_BOTH);
	began = now();
	rig_set(1, RIG_NMI_STORM, 40 * MS);
	usleep(220000);
	rig_set(1, RIG_NMI_STORM, 0);
	took = now() - began;
	usleep(100000);
	sent = rig_tally(1, RIG_FOREIGN_NMIS, RIG_BOTH) - sent;
	EXPECT_LE(4, sent);
	EXPECT_GE(took / (40 * MS), sent);
	EXPECT_EQ(nmis + 1 + sent, rig_tally(1, RIG_NMIS, RIG_BOTH));
}

TEST_F(model, injection_follows_rdpmc_by_k_instructions)
{
	uint64_t injections = tally(RIG_INJECTIONS);
	struct sampler sampler;
	int exact = 0;

	NEED_PMU();
	sampler = sampler_open(PERF_COUNT_HW_INSTRUCTIONS, NEVER_DUE, false);
	allow_rdpmc("2");
	rig_set(CPU, RIG_INJECT_OVERFLOW, 1);
	for (int k = 0; k < SAMPLES; k++) {
		uintptr_t sled;

		rig_set(CPU, RIG_INJECT_AFTER_RDPMC, k + 1);
		__asm__ volatile("rdpmc; 1: .fill 32, 1, 0x90; call 2f; 2: pop %0; sub $2b - 1b, %0"
				 : "=r"(sled)
				 : "c"(0)
				 : "eax", "edx", "memory");
		ASSERT_EQ(k + 1, samples(&sampler));
		exact += sampler.sample[k].ip == sled + k;
	}
	/* A timer tick may come between. */
	EXPECT_LE(SAMPLES - 2, exact);
	EXPECT_EQ(injections + SAMPLES, tally(RIG_INJECTIONS));
}

TEST_F(model, injection_follows_an_interrupt)
{
	uint64_t nmis = rig_tally(CPU, RIG_NMIS, RIG_KERNEL), injections = tally(RIG_INJECTIONS);

	expect_unknown_nmis();
	rig_set(CPU, RIG_INJECT_AFTER_INTERRUPT, 1);
	for (int round = 0; round < 2; round++) {
		uint64_t interrupts = user_tally(RIG_INTERRUPTS);

		while (user_tally(RIG_INTERRUPTS) == interrupts)
			spin(TURNS);
		EXPECT_EQ(nmis + 1, rig_tally(CPU, RIG_NMIS, RIG_KERNEL));
		EXPECT_EQ(injections + 1, tally(RIG_INJECTIONS));
	}
}

TEST_F(model, ticks_interrupt_a_halted_cpu)
{
	uint64_t nmis = tally(RIG_NMIS);

	NEED_PMU();
	open_lvtpc();
	wrmsr(counter_msr(0), BIT(pmu()->bits) - 10 * MS);
	wrmsr(select_msr(0), RIG_TICK_EVENT | OS | INTERRUPT | ENABLE);
	rig_set(CPU, RIG_TICK_RATE, 1);
	usleep(50000);
	EXPECT_EQ(nmis + 1, tally(RIG_NMIS));
}

TEST_F(model, dropped_interrupts_leave_lvtpc_open)
{
	uint64_t nmis = tally(RIG_NMIS), dropped = tally(RIG_DROPPED);

	NEED_PMU();
	open_lvtpc();
	rig_set(CPU, RIG_DROP_INTERRUPTS, 2);
	overflow_unattended();
	overflow_unattended();
	EXPECT_EQ(nmis, tally(RIG_NMIS));
	EXPECT_EQ(0, tally(RIG_LVTPC_MASKED));
	if (pmu()->global_control)
		EXPECT_EQ(1, rdmsr(pmu()->global_control - 1));
	overflow_unattended();
	EXPECT_EQ(nmis + 1, tally(RIG_NMIS));
	EXPECT_EQ(dropped + 2, tally(RIG_DROPPED));
}

TEST_F(model, dropped_nmi_leaves_lvtpc_masked_on_intel)
{
	uint64_t nmis = tally(RIG_NMIS), dropped = tally(RIG_DROPPED);

	NEED_PMU();
	open_lvtpc();
	rig_set(CPU, RIG_DROP_NMIS, 1);
	overflow_unattended();
	EXPECT_EQ(nmis, tally(RIG_NMIS));
	EXPECT_EQ(!pmu()->amd, tally(RIG_LVTPC_MASKED));
	overflow_unattended();
	EXPECT_EQ(nmis + pmu()->amd, tally(RIG_NMIS));
	EXPECT_EQ(dropped + 1, tally(RIG_DROPPED));
}

static bool linux_knows_lunar_lake(void)
{
	return !access("/sys/bus/event_source/devices/cpu_atom/events/topdown-retiring", F_OK);
}

/* As mid_ack and late_ack are set in Linux's arch/x86/events/intel/core.c. */
static enum rig_tally ack_of_linux(int cpu)
{
	if (rig_cpu_is("v6") && !linux_knows_lunar_lake())
		return RIG_EARLY_ACKS;
	if (rig_cpu_is("hybrid") || rig_cpu_is("v6"))
		return cpu == CPU ? RIG_MID_ACKS : RIG_LATE_ACKS;
	if (rig_cpu_is("pentium-m") || rig_cpu_is("core2") || rig_cpu_is("nehalem") ||
	    rig_cpu_is("future"))
		return RIG_EARLY_ACKS;
	return RIG_LATE_ACKS;
}

TEST_F(model, linux_unmasks_when_its_driver_says)
{
	NEED_PMU();
	for (int cpu = 0; cpu <= CPU; cpu += CPU) {
		uint64_t before[RIG_LATE_ACKS + 1];
		struct sampler sampler;

		run_on(cpu);
		for (int ack = RIG_EARLY_ACKS; ack <= RIG_LATE_ACKS; ack++)
			before[ack] = tally(ack);
		sampler = sample_instructions();
		ASSERT_EQ(SAMPLES, samples(&sampler));
		for (int ack = RIG_EARLY_ACKS; ack <= RIG_LATE_ACKS; ack++)
			EXPECT_EQ(!pmu()->amd && ack == ack_of_linux(cpu) ? SAMPLES : 0,
				  tally(ack) - before[ack]);
	}
}

/* Without a global control to stop them by, Linux does reload running counters. */
TEST_F(model, linux_stops_the_counters_where_it_can)
{
	struct sampler sampler;
	uint64_t live;

	NEED_PMU();
	sampler = sampler_open(PERF_COUNT_HW_INSTRUCTIONS, PERIOD, true);
	live = tally(RIG_LIVE_WRITES);
	spin((SAMPLES * PERIOD + PERIOD / 2) / TURN);
	ASSERT_EQ(SAMPLES, samples(&sampler));
	EXPECT_EQ(pmu()->global_control ? 0 : SAMPLES, tally(RIG_LIVE_WRITES) - live);
}

TEST_F(model, only_writes_to_an_interrupting_counter_are_live)
{
	uint64_t live = tally(RIG_LIVE_WRITES);

	NEED_PMU();
	start(0, INSTRUCTIONS | USR);
	start(0, INSTRUCTIONS | USR | INTERRUPT);
	EXPECT_EQ(live, tally(RIG_LIVE_WRITES));
	wrmsr(counter_msr(0), 0);
	EXPECT_EQ(live + 1, tally(RIG_LIVE_WRITES));
}

TEST_F(model, broadwell_limits_the_period_of_precise_instructions)
{
	static const struct {
		uint64_t event, period, bad;
	} cases[] = {
		{ 0x01c0, 128, 0 },
		{ 0x01c0, 64, 1 },
		{ 0x01c0, 1000, 1 },
		{ 0x00c0, 1000, 0 },
	};
	struct sampler sampler;
	uint64_t bad;

	NEED(rig_cpu_is("broadwell"), "such errata");
	bad = tally(RIG_BAD_PERIODS);
	sampler = sampler_open_type(PERF_TYPE_RAW, 0x01c0, PERIOD + 1, true);
	spin((SAMPLES * PERIOD + PERIOD / 2) / TURN);
	EXPECT_EQ(SAMPLES, samples(&sampler));
	EXPECT_EQ(bad, tally(RIG_BAD_PERIODS));
	ioctl(sampler.fd, PERF_EVENT_IOC_DISABLE, 0);

	rig_set(CPU, RIG_DROP_INTERRUPTS, ARRAY_SIZE(cases));
	wrmsr(GLOBAL_CONTROL, BIT(1));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		bad = tally(RIG_BAD_PERIODS);
		wrmsr(counter_msr(1), BIT(48) - cases[i].period);
		wrmsr(select_msr(1), cases[i].event | USR | INTERRUPT | ENABLE);
		spin(TURNS);
		wrmsr(select_msr(1), 0);
		EXPECT_EQ(bad + cases[i].bad, tally(RIG_BAD_PERIODS));
	}
}

TEST_HARNESS_MAIN
