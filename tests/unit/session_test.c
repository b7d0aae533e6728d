// SPDX-License-Identifier: GPL-2.0
/* The session and the collect loop, over rings in memory. */
#include <pthread.h>

#include "measure/measure.h"
#include "scratch.h"

#define NR_RINGS 2
#define NR_SLOTS 64

struct fake_ring {
	struct rawpmc_ring_header header;
	struct rawpmc_event event;
	struct slot {
		struct rawpmc_record record;
		__u64 total;
		struct rawpmc_mark_data mark;
	} slots[NR_SLOTS];
};

static struct fake_ring rings[NR_RINGS];
static uint64_t ticks[NR_RINGS];

/* Each record's total is its time in microseconds, so every count can be checked. */
static void publish(unsigned int cpu, unsigned int type, uint64_t us)
{
	struct rawpmc_ring_header *header = &rings[cpu].header;

	rings[cpu].slots[header->head % NR_SLOTS] = (struct slot){
		.record = { header->head, header->start_ns + us * US, ticks[cpu] + 1, type,
			    type == RAWPMC_RECORD_MARK ? sizeof(struct slot) :
							 offsetof(struct slot, mark) },
		.total = us,
	};
	ticks[cpu] += type == RAWPMC_RECORD_TICK;
	__atomic_store_n(&header->head, header->head + 1, __ATOMIC_RELEASE);
	__atomic_store_n(&header->complete, type == RAWPMC_RECORD_STOP, __ATOMIC_RELEASE);
}

static void publish_on_all(unsigned int type, uint64_t us)
{
	for (unsigned int cpu = 0; cpu < NR_RINGS; cpu++)
		publish(cpu, type, us);
}

/* A measurement of "a" on CPUs 4 and 5, which started a second ago. */
static void make_rings(uint64_t interval_ns)
{
	uint64_t start_ns = monotonic_ns() - NS_PER_SEC;

	for (unsigned int cpu = 0; cpu < NR_RINGS; cpu++) {
		rings[cpu].header = (struct rawpmc_ring_header){
			.size = sizeof(rings->header),
			.slot_size = sizeof(struct slot),
			.slots_offset = offsetof(struct fake_ring, slots),
			.events_offset = offsetof(struct fake_ring, event),
			.start_ns = start_ns,
			.params = { interval_ns, .nr_slots = NR_SLOTS, .nr_events = 1,
				    .nr_sets = 1 },
			.pmu.cpu = 4 + cpu,
		};
		rings[cpu].event = (struct rawpmc_event){ .kind = RAWPMC_EVENT_GENERAL,
							  .sets = 1,
							  .name = "a" };
	}
}

/* As rawpmc_session_new() does, but for where the rings come from. */
static struct rawpmc_session *find_rings(struct rawpmc_request request)
{
	struct rawpmc_session *session;
	struct live_request inner;
	struct merge *merge;

	request.size = sizeof(request);
	request.flags |= RAWPMC_REQUEST_JOIN;
	if (session_new(&session, &request) || make_live_request(&inner, &request) ||
	    live_new(&session->live, &inner) || merge_init(&session->live->merge, NR_RINGS))
		abort();
	for (merge = &session->live->merge; merge->count < NR_RINGS; merge->count++)
		rawpmc_reader_from_memory(&merge->rings[merge->count].reader,
					  &rings[merge->count].header);
	if (live_describe(session->live))
		abort();
	return session;
}

static struct rawpmc_session *join(const struct rawpmc_request *request)
{
	struct rawpmc_session *session = find_rings(*request);

	if (rawpmc_session_plan(session))
		abort();
	return session;
}

/* The rows that are there now, each as "CPU:count", with the flags after a "!". */
static const char *rows_of(struct rawpmc_session *session)
{
	const struct rawpmc_row *row;
	static char text[4096];
	char *end = text;
	int result;

	while ((result = rawpmc_session_next(session, &row, 0)) > 0)
		end += sprintf(end, row->flags ? "%d:%llu!%x " : "%d:%llu ", row->cpu,
			       (unsigned long long)row->counts[0], row->flags);
	strcpy(end, result ? "..." : "end");
	return text;
}

TEST(rows_come_in_time_order_and_end)
{
	struct rawpmc_session *session;

	make_rings(MS);
	session = join(&(struct rawpmc_request){});
	EXPECT_EQ(-EAGAIN, rawpmc_session_start(session));
	publish_on_all(RAWPMC_RECORD_START, 0);
	ASSERT_EQ(0, rawpmc_session_start(session));
	EXPECT_STREQ("a", rawpmc_session_column(session, 0));
	EXPECT_EQ(NULL, rawpmc_session_column(session, 1));
	EXPECT_STREQ("...", rows_of(session));

	publish(1, RAWPMC_RECORD_TICK, 1001);
	publish(1, RAWPMC_RECORD_TICK, 2002);
	publish(0, RAWPMC_RECORD_TICK, 1003);
	publish(0, RAWPMC_RECORD_TICK, 2003);
	EXPECT_STREQ("4:1003 5:1001 4:1000 5:1001 ...", rows_of(session));
	publish_on_all(RAWPMC_RECORD_STOP, 2500);
	EXPECT_STREQ("4:497 5:498 end", rows_of(session));
	EXPECT_STREQ("end", rows_of(session));
	rawpmc_session_close(session);
}

TEST(a_lapped_reader_gets_a_merged_row_and_loses_no_counts)
{
	struct rawpmc_session *session;

	make_rings(MS);
	publish_on_all(RAWPMC_RECORD_START, 0);
	session = join(&(struct rawpmc_request){ .max_rows = 2 });
	ASSERT_EQ(0, rawpmc_session_start(session));
	for (unsigned int tick = 1; tick <= 100; tick++)
		publish_on_all(RAWPMC_RECORD_TICK, 1000 * tick);
	EXPECT_STREQ("4:38000!2 5:38000!2 4:1000 5:1000 end", rows_of(session));
	rawpmc_session_close(session);
}

TEST(joining_after_a_mark_keeps_the_whole_row)
{
	static const char *const wanted[] = { "4:2500 5:2500 end",
					      "4:1000 5:1000 4:500 5:500 end" };

	for (uint64_t interval_ms = 0; interval_ms < 2; interval_ms++) {
		struct rawpmc_session *session;

		make_rings(interval_ms * MS);
		publish_on_all(RAWPMC_RECORD_START, 0);
		if (interval_ms)
			publish_on_all(RAWPMC_RECORD_TICK, 1000);
		publish_on_all(RAWPMC_RECORD_MARK, 1200);
		publish(1, RAWPMC_RECORD_MARK, 1300);
		session = join(&(struct rawpmc_request){});
		ASSERT_EQ(0, rawpmc_session_start(session));
		if (interval_ms)
			publish_on_all(RAWPMC_RECORD_TICK, 2000);
		publish_on_all(RAWPMC_RECORD_STOP, 2500);
		EXPECT_STREQ(wanted[interval_ms], rows_of(session));
		rawpmc_session_close(session);
	}
}

TEST(a_rewind_goes_back_to_the_row_that_holds_the_span)
{
	struct rawpmc_session *session;

	make_rings(MS);
	publish_on_all(RAWPMC_RECORD_START, 0);
	session = join(&(struct rawpmc_request){ .last_ns = 1500 * US });
	ASSERT_EQ(0, rawpmc_session_start(session));
	for (unsigned int tick = 1; tick <= 100; tick++)
		publish_on_all(RAWPMC_RECORD_TICK, 1000 * tick + tick);
	EXPECT_EQ(62 * 1001 * US, live_rewind(session->live));
	EXPECT_STREQ("4:1001 5:1001 4:1001 5:1001 ...", rows_of(session));
	rawpmc_session_close(session);
}

TEST(a_request_of_the_wrong_size_is_refused)
{
	struct {
		struct rawpmc_request known;
		uint64_t more;
	} request = { .more = 1 };
	struct rawpmc_session *session;

	EXPECT_EQ(-EINVAL, rawpmc_session_open(&session, &request.known));
	EXPECT_TRUE(strstr(rawpmc_last_error(), "sizeof"));
	request.known.size = sizeof(request);
	EXPECT_EQ(-E2BIG, rawpmc_session_open(&session, &request.known));
	request.more = 0;
	request.known.cpus = "3-1";
	EXPECT_EQ(-EINVAL, rawpmc_session_open(&session, &request.known));
	EXPECT_TRUE(strstr(rawpmc_last_error(), "runs backwards"));
	EXPECT_EQ(NULL, session);
}

static void *write_slowly(void *unused)
{
	for (unsigned int tick = 1; tick <= 3; tick++) {
		usleep(15000);
		publish_on_all(RAWPMC_RECORD_TICK, 1000 * tick);
	}
	publish_on_all(RAWPMC_RECORD_STOP, 3700);
	return NULL;
}

static int follow_rings(char *limit)
{
	char *argv[6] = { "follow", "--csv", "-o", "out", limit, NULL };
	struct rawpmc_session *session;
	struct options options;
	pthread_t writer;
	int status;

	make_rings(MS);
	publish_on_all(RAWPMC_RECORD_START, 0);
	if (options_parse(&options, &follow_command, ARRAY_SIZE(argv) - 1, argv))
		abort();
	session = find_rings(options.request);
	pthread_create(&writer, NULL, write_slowly, NULL);
	status = measure_session(session, &options, &rows_client);
	pthread_join(writer, NULL);
	rawpmc_session_close(session);
	options_free(&options);
	return status;
}

TEST_F(scratch, the_loop_gets_the_last_row_of_a_run_that_ends_first)
{
	EXPECT_EQ(STATUS_OK, follow_rings("-d100s"));
	EXPECT_IN("out", ",5,700000,,700,4\n");
	EXPECT_IN("err", "a 7,400\n8 rows, 0 missed");
}

TEST_F(scratch, the_loop_stops_at_the_rows_asked_for)
{
	EXPECT_EQ(STATUS_OK, follow_rings("-n2"));
	EXPECT_IN("err", "a 4,000\n4 rows, 0 missed");
}

TEST_HARNESS_MAIN
