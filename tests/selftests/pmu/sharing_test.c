// SPDX-License-Identifier: GPL-2.0
/* Living with sudo, other measurements and other readers. */
#include "harness.h"
#include "support/support.h"

#define HEADLINE "rawpmc -c $CPU -e 0x0f2e -i 1ms"

MACHINE_FIXTURE(any, false);
MACHINE_FIXTURE(rig, true);

TEST_F(rig, under_sudo_the_command_and_the_files_are_the_users)
{
	struct result run;

	run = shell("rm -f /tmp/alice.csv; sudo -u alice sudo " HEADLINE
		    " --csv -o /tmp/alice.csv -- id -un && stat -c %%U /tmp/alice.csv");
	EXPECT_STATUS(run, 0);
	EXPECT_STREQ("alice\nalice\n", run.out);

	run = shell("sudo -u alice sudo " HEADLINE " --as-root -o /dev/null -- id -un");
	EXPECT_STREQ("root\n", run.out);
}

TEST_F(rig, at_a_terminal_a_normal_user_is_taken_through_sudo)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	char screen[4096] = "";
	struct result run;

	ASSERT_TRUE(terminal >= 0 && !unlockpt(terminal));
	run = shell("sudo -u alice " HEADLINE " -n 3 --csv <>%s 2>&0", ptsname(terminal));
	ASSERT_GT(read(terminal, screen, sizeof(screen) - 1), 0);
	EXPECT_EQ(0, run.status) TH_LOG("%s", screen);
	EXPECT_CONTAINS(screen, "starting over with sudo");
	EXPECT_EQ(3, csv_parse(run.out).nr_rows);

	run = shell(
		"taskset -c 0-2 sudo -u alice rawpmc -C $CPU -o /dev/null -- grep Cpus_allowed_list /proc/self/status <>%s 2>&0",
		ptsname(terminal));
	EXPECT_STREQ("Cpus_allowed_list:\t0-2\n", run.out);

	run = shell(
		"sudo -u alice sh -c 'umask 002; LD_BIND_NOW=yes rawpmc -o /dev/null -- sh -c \"echo \\$LD_BIND_NOW; umask\"' <>%s 2>&0",
		ptsname(terminal));
	EXPECT_STREQ("yes\n0002\n", run.out);

	run = shell("sudo -u alice " HEADLINE " -n 3 --no-sudo <>%s 2>&0", ptsname(terminal));
	EXPECT_EQ(1, run.status);
}

TEST_F(any, a_cpu_has_one_owner)
{
	struct request request;
	struct result run;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_start(&request);
	run = shell("rawpmc -c 0,$CPU -e instructions -d 1ms");
	EXPECT_STATUS(run, 1);
	EXPECT_CONTAINS(run.err, "rawpmc follow -c");
	run = shell("rawpmc -c 0 -e instructions -d 1ms");
	EXPECT_STATUS(run, 0);
	request_stop(&request);
	EXPECT_EQ(0, request.last.record.tally.foreign);
	request_close(&request);
}

TEST_F(any, followers_print_the_owners_rows)
{
	struct job owner =
		job_start("exec rawpmc -c $CPU -e instructions,branches -i 10ms -d 3s --csv");
	struct job followers[2];
	struct result run;

	wait_measured(counted_cpu());
	followers[0] = job_start("exec rawpmc follow -c $CPU --csv");
	followers[1] = job_start("exec rawpmc follow --csv");
	run = job_finish(owner);
	ASSERT_STATUS(run, 0);

	for (size_t i = 0; i < ARRAY_SIZE(followers); i++) {
		struct result seen = job_finish(followers[i]);
		const char *rows;

		ASSERT_STATUS(seen, 0);
		rows = strchr(seen.out, '\n');
		EXPECT_GT(csv_parse(seen.out).nr_rows, 100);
		EXPECT_EQ(0, strncmp(seen.out, run.out, rows - seen.out));
		EXPECT_STREQ(rows, run.out + strlen(run.out) - strlen(rows));
	}
}

TEST_F(any, three_readers_see_the_same_records)
{
	struct job examples[2];
	struct request request;
	struct result first, second;
	char last[64];

	request_init(&request, ALL_INSTRUCTIONS, MS);
	request.config.params.duration_ns = 300 * MS;
	request_start(&request);
	examples[0] = job_start("exec read_ring $CPU");
	usleep(100000);
	examples[1] = job_start("exec read_ring $CPU");
	first = job_finish(examples[0]);
	second = job_finish(examples[1]);
	request_stop(&request);

	EXPECT_STATUS(first, 0);
	EXPECT_STREQ(first.out, second.out);
	rawpmc_reader_seek_oldest(request.reader);
	for (const struct rawpmc_record *record; (record = rawpmc_reader_next(request.reader));) {
		int length = sprintf(last, "%llu %llu %llu\n", record->seq, record->time_ns,
				     rawpmc_record_values(record)[0]);

		ASSERT_EQ(0, strncmp(first.out, last, length));
		first.out += length;
	}
	EXPECT_STREQ("", first.out);
	request_close(&request);
}

/* Each field of a record can be told from its neighbours', so a torn one shows. */
TEST_F(any, a_reader_that_is_always_lapped_accepts_no_torn_record)
{
	const struct rawpmc_record *record;
	uint64_t delivered = 0, first_seq = 0, last_seq = 0, origin = 0, laps = 0;
	struct request request;
	const __u32 *head;

	request_init(&request, ALL_INSTRUCTIONS, 10 * US);
	while (request.config.params.nr_events < RAWPMC_MAX_EVENTS)
		request_add(&request, RAWPMC_EVENT_TIME, 0, 0);
	request.config.params.nr_slots = RAWPMC_MIN_SLOTS;
	request_start(&request);
	head = &rawpmc_reader_header(request.reader)->head;

	while (delivered < 1000) {
		record = rawpmc_reader_next(request.reader);
		if (!record)
			continue;
		if (!delivered++) {
			first_seq = record->seq;
			origin = record->time_ns - rawpmc_record_values(record)[1];
		}
		laps += delivered > 1 && record->seq > last_seq + 1;
		last_seq = record->seq;
		for (int i = 1; i < RAWPMC_MAX_EVENTS; i++)
			ASSERT_EQ(record->time_ns - origin, rawpmc_record_values(record)[i]);
		spin(4000 + delivered * 7919 % 20000);
		/* However a slow kernel throttles the writer or delays it, it gets a lap ahead. */
		while (delivered % 10 == 0 &&
		       __atomic_load_n(head, __ATOMIC_ACQUIRE) < last_seq + 2 * RAWPMC_MIN_SLOTS)
			usleep(100);
	}
	EXPECT_GE(laps, 99);
	EXPECT_EQ(last_seq - first_seq + 1, delivered + rawpmc_reader_missed(request.reader));
	request_close(&request);
}

TEST_HARNESS_MAIN
