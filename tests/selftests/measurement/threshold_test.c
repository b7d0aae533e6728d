// SPDX-License-Identifier: GPL-2.0
/* The stop threshold while sets rotate. */
#include "harness.h"
#include "support/support.h"

/* The rig runs an instruction a nanosecond, so each interval has about this many. */
#define INTERVAL (16 * MS)
/* Long enough that even the debug kernel's switches leave the loop well over 3/4 of the time. */
#define SLICE (INTERVAL / 20)

MACHINE_FIXTURE(rig, true);

/* Two sets, each with an event of its own in one column. Neither has 3/4 of an interval. */
static void init_rotating(struct request *request)
{
	struct rawpmc_params *params = &request->config.params;

	move_to(counted_cpu());
	request_init(request, USER_INSTRUCTIONS, 0);
	request_add(request, RAWPMC_EVENT_GENERAL, 0, USER_INSTRUCTIONS);
	for (int set = 0; set < 2; set++) {
		request->events[set].sets = 1 << set;
		request->events[set].column = 0;
		strcpy(request->events[set].name, "instructions:u");
	}
	params->nr_sets = 2;
	params->flags = RAWPMC_CONFIG_STOP_ABOVE;
	params->stop_above = INTERVAL * 3 / 4;
}

static bool stops_itself(struct request *request)
{
	bool stopped;

	request_start(request);
	spin(3 * INTERVAL / 2);
	request_drain(request);
	stopped = request->last.record.type == RAWPMC_RECORD_STOP;
	request_close(request);
	return stopped;
}

static void init_ticking(struct request *request)
{
	init_rotating(request);
	request->config.params.interval_ns = INTERVAL;
	request->config.params.slice_ns = SLICE;
}

TEST_F(rig, it_watches_the_sum_of_a_column)
{
	struct request request;

	init_ticking(&request);
	EXPECT_TRUE(stops_itself(&request));
	EXPECT_NEAR(INTERVAL, request.last.values[0] + request.last.values[1], INTERVAL / 4);

	init_ticking(&request);
	request.config.params.stop_above = INTERVAL * 5 / 4;
	EXPECT_FALSE(stops_itself(&request));
}

TEST_F(rig, events_need_both_the_column_and_the_name_to_be_added)
{
	struct request request;

	init_ticking(&request);
	request.events[1].column = 1;
	EXPECT_FALSE(stops_itself(&request));

	init_ticking(&request);
	strcpy(request.events[1].name, "other");
	EXPECT_FALSE(stops_itself(&request));

	init_ticking(&request);
	request.events[0].name[0] = request.events[1].name[0] = 0;
	EXPECT_FALSE(stops_itself(&request));

	init_ticking(&request);
	request.events[0].column = request.events[1].column = RAWPMC_NO_COLUMN;
	EXPECT_FALSE(stops_itself(&request));
}

TEST_F(rig, it_is_checked_however_the_intervals_end)
{
	struct rawpmc_params *params;
	struct request request;

	params = &request.config.params;

	/* Overflows, with slices by time. */
	init_rotating(&request);
	request_trigger(&request, USER_INSTRUCTIONS, INTERVAL);
	params->slice_ns = SLICE;
	EXPECT_TRUE(stops_itself(&request));

	/* Ticks, with slices by overflow. */
	init_rotating(&request);
	request_trigger(&request, USER_INSTRUCTIONS, SLICE);
	params->interval_ns = INTERVAL;
	EXPECT_TRUE(stops_itself(&request));

	/* Slices alone, of at least half their mean. */
	for (int by_time = 0; by_time < 2; by_time++) {
		init_rotating(&request);
		if (by_time)
			params->slice_ns = INTERVAL;
		else
			request_trigger(&request, USER_INSTRUCTIONS, INTERVAL);
		params->stop_above = INTERVAL / 4;
		EXPECT_TRUE(stops_itself(&request));
		EXPECT_EQ(2, request.last.record.seq);
	}
}

TEST_HARNESS_MAIN
