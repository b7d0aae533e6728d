// SPDX-License-Identifier: GPL-2.0
/* Whatever happens to one overflow interrupt, sampling goes on and the totals stay right. */
#include "harness.h"
#include "support/support.h"

#define PERIOD 1000000
/* The timer looks every 10 ms, and then once more; the rig runs an instruction a nanosecond. */
#define MOST_MISSED 13
#define PERIODS 40

MACHINE_FIXTURE(rig, true);

struct outcome {
	uint64_t samples;
	uint64_t late_samples;
	uint32_t status;
};

static uint64_t tally(enum rig_tally what)
{
	return rig_tally(counted_cpu(), what, RIG_BOTH);
}

static void init_triggered(struct request *request, uint64_t select)
{
	move_to(counted_cpu());
	request_init(request, USER_INSTRUCTIONS, 0);
	request_trigger(request, select, PERIOD);
}

/* Spin for @periods, and check that the total is all that the counter counted. */
static struct outcome sample(struct __test_metadata *_metadata, struct request *request,
			     int periods, void (*first)(void))
{
	const struct rawpmc_record *record;
	struct outcome outcome = {};
	struct rawpmc_status status;
	uint64_t before, total = 0;
	uint32_t late = 0;

	request_prepare(request);
	if (request->config.params.flags & RAWPMC_CONFIG_TASK)
		must(rawpmc_attach(request->pmc, getpid(), 0) >= 0);
	before = rig_counted(counted_cpu(), RIG_GENERAL(0));
	must(!rawpmc_start(request->pmc));
	if (first)
		first();
	spin(periods * PERIOD / 2);
	must(!rawpmc_stop(request->pmc) && !rawpmc_get_status(request->pmc, &status));

	while ((record = rawpmc_reader_next(request->reader))) {
		outcome.samples += record->type == RAWPMC_RECORD_OVERFLOW ||
				   record->type == RAWPMC_RECORD_SLICE;
		outcome.late_samples += record->tally.late != late;
		late = record->tally.late;
		total = rawpmc_record_values(record)[0];
		EXPECT_EQ(0, record->tally.gap + record->tally.foreign);
	}
	EXPECT_GE(total, (uint64_t)periods * PERIOD);
	/* A guest tries its counters on a loop once more, after their last reading. */
	EXPECT_NEAR(rig_counted(counted_cpu(), RIG_GENERAL(0)) - before, total,
		    pmu_of(counted_cpu()).features & RAWPMC_PMU_HYPERVISOR ? 6000 : 0);
	outcome.status = status.flags;
	request_close(request);
	return outcome;
}

static void expect_recovery(struct __test_metadata *_metadata, struct request *request,
			    enum rig_knob knob)
{
	uint64_t dropped = tally(RIG_DROPPED);
	struct outcome outcome;

	rig_set(counted_cpu(), knob, 1);
	outcome = sample(_metadata, request, PERIODS, NULL);
	EXPECT_EQ(dropped + 1, tally(RIG_DROPPED));
	/* Slices have random lengths. */
	EXPECT_GE(outcome.samples,
		  PERIODS - MOST_MISSED - 4 * (request->config.params.nr_sets - 1));
	EXPECT_EQ(1, outcome.late_samples);
	EXPECT_EQ(RAWPMC_STATUS_LOST_OVERFLOW, outcome.status);
}

TEST_F(rig, an_undisturbed_run_is_not_flagged)
{
	struct request request;
	struct outcome outcome;

	/* The timer's looks then often fall between an overflow and its interrupt. */
	rig_set(counted_cpu(), RIG_SKID, PERIOD / 2);
	init_triggered(&request, USER_INSTRUCTIONS);
	outcome = sample(_metadata, &request, 2 * PERIODS, NULL);
	/* The last interrupt must not skid into the next test. */
	spin(PERIOD);
	EXPECT_NEAR(2 * PERIODS, outcome.samples, 1);
	EXPECT_EQ(0, outcome.late_samples);
	EXPECT_EQ(0, outcome.status);
}

TEST_F(rig, the_timer_makes_up_for_a_dropped_interrupt)
{
	struct request request;

	init_triggered(&request, USER_INSTRUCTIONS);
	expect_recovery(_metadata, &request, RIG_DROP_INTERRUPTS);
}

/* No reported event is the trigger's, so only the trigger's own count shows the loss. */
TEST_F(rig, and_for_one_that_left_the_apic_masked)
{
	struct request request;

	init_triggered(&request, ALL_INSTRUCTIONS);
	expect_recovery(_metadata, &request, RIG_DROP_NMIS);
}

TEST_F(rig, and_in_task_scope)
{
	struct request request;

	init_triggered(&request, USER_INSTRUCTIONS);
	request.config.params.flags =
		RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_ANY_TASK;
	expect_recovery(_metadata, &request, RIG_DROP_NMIS);
}

TEST_F(rig, and_where_the_trigger_ends_slices)
{
	struct request request;

	if (rig_cpu_is("nehalem"))
		SKIP(return, "Nehalem's cure runs the counters between slices");
	for (uint64_t interval_ns = 0; interval_ns <= 3 * MS; interval_ns += 3 * MS) {
		init_triggered(&request, USER_INSTRUCTIONS);
		request.config.params.interval_ns = interval_ns;
		request.config.params.nr_sets = 2;
		request.events[0].sets = 3;
		expect_recovery(_metadata, &request, RIG_DROP_NMIS);
	}
}

TEST_F(rig, a_run_too_short_for_the_timer_is_flagged_at_its_end)
{
	struct request request;
	struct outcome outcome;

	rig_set(counted_cpu(), RIG_DROP_INTERRUPTS, 1);
	init_triggered(&request, USER_INSTRUCTIONS);
	outcome = sample(_metadata, &request, 4, NULL);
	EXPECT_EQ(0, outcome.samples);
	EXPECT_EQ(1, outcome.late_samples);
	EXPECT_EQ(RAWPMC_STATUS_LOST_OVERFLOW, outcome.status);
}

static void end_the_delay_in_a_while(void)
{
	spin(PERIOD);
	rig_set(counted_cpu(), RIG_NMI_DELAY, 0);
}

/* If nobody claimed it, the kernel's report would fail the guest. */
TEST_F(rig, an_nmi_that_comes_after_the_timer_stepped_in_is_claimed)
{
	uint64_t nmis = tally(RIG_NMIS);
	struct request request;
	struct outcome outcome;

	rig_set(counted_cpu(), RIG_NMI_DELAY, 20 * MS + 500 * US);
	init_triggered(&request, USER_INSTRUCTIONS);
	outcome = sample(_metadata, &request, PERIODS, end_the_delay_in_a_while);
	EXPECT_GE(outcome.samples, PERIODS - MOST_MISSED);
	EXPECT_EQ(1, outcome.late_samples);
	EXPECT_GE(tally(RIG_NMIS) - nmis, outcome.samples - 1);
}

/* What Linux's driver does on this CPU. AMD does not mask the entry. */
static enum rig_tally wanted_ack(const struct rawpmc_pmu_info *pmu)
{
	if (rig_cpu_is("pentium-m") || rig_cpu_is("core2") || rig_cpu_is("nehalem"))
		return RIG_EARLY_ACKS;
	return pmu->core_id >> 24 == 0x20 ? RIG_MID_ACKS : RIG_LATE_ACKS;
}

TEST_F(rig, the_handler_keeps_to_the_order_of_linuxs_driver)
{
	struct rawpmc_pmu_info pmu = pmu_of(counted_cpu());
	uint64_t live_writes = tally(RIG_LIVE_WRITES), acks = tally(wanted_ack(&pmu));
	struct request request;
	struct outcome outcome;

	init_triggered(&request, USER_INSTRUCTIONS);
	outcome = sample(_metadata, &request, 10, NULL);
	EXPECT_EQ(10, outcome.samples);
	EXPECT_EQ(live_writes, tally(RIG_LIVE_WRITES));
	if (pmu.vendor == RAWPMC_VENDOR_INTEL)
		EXPECT_EQ(acks + outcome.samples, tally(wanted_ack(&pmu)));
}

TEST_F(rig, precise_instructions_keep_to_broadwells_periods)
{
	uint64_t bad = tally(RIG_BAD_PERIODS);
	struct request request;
	struct outcome outcome;

	if (!rig_cpu_is("broadwell"))
		SKIP(return, "only Broadwell has the erratum");
	rig_set(counted_cpu(), RIG_SKID_RANDOM, 100);
	init_triggered(&request, 0x01c0 | RAWPMC_SELECT_USR);
	request.config.params.period = 20001;
	request.config.params.nr_slots = 4096;
	outcome = sample(_metadata, &request, PERIODS, NULL);
	EXPECT_EQ(bad, tally(RIG_BAD_PERIODS));
	/* Rounding that added up would cost three samples. */
	EXPECT_NEAR(PERIODS * PERIOD / 20001, outcome.samples, 1);
}

static void send_nmi_during_the_skid(void)
{
	spin((PERIOD + PERIOD / 5) / 2);
	rig_set(counted_cpu(), RIG_SEND_NMI, 0);
}

/* Last, as the announcement holds for the rest of the suite. */
TEST_F(rig, a_foreign_nmi_during_the_skid_costs_no_sample)
{
	struct request request;
	struct outcome outcome;

	write_setting("/dev/kmsg", "expect unknown NMI\n");
	rig_set(counted_cpu(), RIG_SKID, 400000);
	init_triggered(&request, USER_INSTRUCTIONS);
	outcome = sample(_metadata, &request, PERIODS, send_nmi_during_the_skid);
	EXPECT_NEAR(PERIODS + 1, outcome.samples, 1);
	EXPECT_EQ(0, outcome.status);
}

TEST_HARNESS_MAIN
