// SPDX-License-Identifier: GPL-2.0
/* Snapshots that are stamped from the TSC keep to the kernel's clock. */
#include <sys/timex.h>

#include "harness.h"
#include "support/support.h"

/* Of the kernel's tick at 100 Hz, in microseconds. */
#define NOMINAL_TICK 10000

FIXTURE(rig)
{
	bool watchdog;
};

FIXTURE_SETUP(rig)
{
	const char *why = machine_unfit(true);

	self->watchdog = watchdog_get();
	if (why)
		SKIP(return, "%s", why);
	machine_prepare();
	move_to(counted_cpu());
}

/* As chrony does to correct a large offset. */
static void slew(int percent)
{
	struct timex change = { .modes = ADJ_TICK, .tick = NOMINAL_TICK / 100 * (100 + percent) };

	must(adjtimex(&change) >= 0);
}

FIXTURE_TEARDOWN(rig)
{
	slew(0);
	machine_restore(self->watchdog);
}

/* Each record interrupts this loop. Returns how far outside its turn the worst stamp lies. */
static int64_t worst_error(struct request *request, uint64_t span_ns)
{
	int64_t before = now_ns(), until = before + span_ns, worst = 0, count = 0;

	request_drain(request);
	before = request->last.record.time_ns;
	while (before < until) {
		int64_t start = now_ns();
		const struct rawpmc_record *record;

		while ((record = rawpmc_reader_next(request->reader))) {
			int64_t early = before - record->time_ns, late = record->time_ns - now_ns();

			worst = early > worst ? early : worst;
			worst = late > worst ? late : worst;
			request->last.record = *record;
			count++;
		}
		before = start;
	}
	must(count > 20);
	return worst;
}

TEST_F(rig, a_tick_is_never_further_off_than_the_worst_was_late)
{
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 500 * US);
	request_start(&request);
	EXPECT_EQ(0, worst_error(&request, 30 * MS));
	for (int percent = -5; percent <= 5; percent += 10) {
		int64_t error;

		slew(percent);
		error = worst_error(&request, 30 * MS);
		EXPECT_LE(error, request.last.record.tally.max_late_ns);
	}
	request_stop(&request);
	EXPECT_EQ(0, request.last.record.tally.foreign);
	request_close(&request);
}

TEST_F(rig, an_overflow_follows_a_new_rate_within_10_ms)
{
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_trigger(&request, USER_INSTRUCTIONS, 200000);
	request_start(&request);
	EXPECT_EQ(0, worst_error(&request, 30 * MS));
	slew(5);
	EXPECT_LE(worst_error(&request, 30 * MS), 10 * MS * 5 / 100);
	EXPECT_EQ(0, worst_error(&request, 30 * MS));
	request_stop(&request);
	request_close(&request);
}

TEST_HARNESS_MAIN
