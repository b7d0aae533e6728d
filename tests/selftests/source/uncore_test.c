// SPDX-License-Identifier: GPL-2.0
/* The uncore against a triad of known bytes, the emulator's tallies and Linux's own drivers. */
#include "harness.h"
#include "support/support.h"

#define LINE 64
#define ARRAY_BYTES (4ULL << 20)
#define PASSES 16
#define TRIAD "triad triad:16"
#define TOTALS "rawpmc -q --totals "
#define REGIONS "rawpmc -q --regions --csv "
#define RECORDING "/tmp/rawpmc-test-uncore"
#define COMPROMISED 3

static const struct family {
	const char *cpu;
	/* perf's events, which add up to the reads; on Zen 2 and 3, half of all. */
	const char *lines[2];
	const char *programmable; /* one of them, or NULL */
	bool narrow, estimated;
} families[] = {
#define CHANNELS(code, more) { "uncore_imc/" code "/", more }, "uncore_imc/" code "/"
#define FREE_RUNNING                                 \
	{                                            \
		"uncore_imc_free_running/data_read/" \
	}
#define FABRIC { "amd_df/event=0x7,umask=0x38/" }, "amd_df/event=0x7,umask=0x38/", .estimated = true
	{ "skylake", { "uncore_imc/data_reads/" }, .narrow = true },
	{ "icelake", { "uncore_imc/data_reads/" }, .narrow = true },
	{ "tigerlake", FREE_RUNNING },
	{ "hybrid", FREE_RUNNING },
	{ "v6", FREE_RUNNING },
	{ "skylake-sp", CHANNELS("cas_count_read", NULL) },
	{ "icelake-sp", CHANNELS("cas_count_read", NULL) },
	{ "sapphire", CHANNELS("event=0x5,umask=0xcf", NULL) },
	{ "granite", CHANNELS("event=0x5,umask=0xcf", "uncore_imc/event=0x6,umask=0xcf/") },
	{ "zen2", FABRIC },
	{ "zen3", FABRIC },
	{ "zen4", { "amd_umc/event=0xa,rdwrmask=1/" }, "amd_umc/event=0xa,rdwrmask=1/" },
};

static const struct family *family(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(families); i++)
		if (rig_cpu_is(families[i].cpu))
			return &families[i];
	abort();
}

static const char *bytes_name(void)
{
	return family()->estimated ? "memory-bytes (estimate)" : "memory-bytes";
}

/* Within 1%, or 3% for an estimate. */
static uint64_t slack(uint64_t wanted)
{
	return wanted / 100 * (family()->estimated ? 3 : 1);
}

static int nr_cpus(void)
{
	return sysconf(_SC_NPROCESSORS_CONF);
}

static int socket_of(int cpu)
{
	return atoi(
		shell("cat /sys/devices/system/cpu/cpu%d/topology/physical_package_id", cpu).out);
}

static uint64_t tallied_bytes(void)
{
	uint64_t lines = 0;

	for (int cpu = 0; cpu < nr_cpus(); cpu++)
		lines += rig_tally(cpu, RIG_CACHE_MISSES, RIG_BOTH) +
			 rig_tally(cpu, RIG_WRITE_BACKS, RIG_BOTH);
	return LINE * lines;
}

/* @column of the first line that has this event, and @value in @key unless that is NULL. */
static uint64_t find(struct result result, const char *event, const char *key, const char *value,
		     const char *column)
{
	struct csv csv = csv_parse(result.out);

	for (int row = 0; row < csv.nr_rows; row++)
		if (!strcmp(csv_cell(&csv, row, "event"), event) &&
		    (!key || !strcmp(csv_cell(&csv, row, key), value)))
			return strtod(csv_cell(&csv, row, column), NULL);
	printf("# no '%s' in: %s%s", event, result.out, result.err);
	abort();
}

#define total(result, event) find(result, event, NULL, NULL, "value")
#define in_region(result, region, event) \
	find(result, event, "region", region, strstr(event, "(estimate)") ? "estimate" : "total")

/* perf gives Intel's named events in MiB. */
static uint64_t perf_count(const char *event, const char *command)
{
	struct result result = shell("perf stat -a -x ';' -e %s %s", event, command);
	double count = strtod(result.err, NULL);

	must(!result.status);
	return strstr(result.err, ";MiB;") ? count * (1 << 20) / LINE : count;
}

MACHINE_FIXTURE(uncore, true)

/* The debug kernel has much traffic of its own and no uncore driver, so it skips these tests. */
FIXTURE(measured)
{
	bool watchdog;
};

FIXTURE_SETUP(measured)
{
	const char *why =
		on_debug_kernel() ? "the debug kernel adds to the traffic" : machine_unfit(true);

	self->watchdog = watchdog_get();
	if (why)
		SKIP(return, "%s", why);
	machine_prepare();
}

FIXTURE_TEARDOWN(measured)
{
	machine_restore(self->watchdog);
}

static void load_linux_driver(void)
{
	must(!strncmp(family()->cpu, "zen", 3) ||
	     !shell("grep -q intel_uncore /proc/modules || insmod /modules/intel-uncore.ko")
		      .status);
}

TEST_F(uncore, a_triad_has_its_known_bytes_and_operations)
{
	struct result result = shell(REGIONS "-c $CPU -M memory-bytes,memory-bandwidth -- " TRIAD);
	uint64_t bytes = PASSES * 4 * ARRAY_BYTES;

	ASSERT_STATUS(result, 0);
	EXPECT_NEAR(bytes, in_region(result, "triad", bytes_name()), slack(bytes));
	EXPECT_NEAR(bytes / in_region(result, "triad", "elapsed_ns"),
		    in_region(result, "triad",
			      family()->estimated ? "memory-gb-per-s (estimate)" :
						    "memory-gb-per-s"),
		    1);
	/* The tables of the rig's Linux have no floating-point events for Lunar Lake. */
	if (rig_cpu_is("v6"))
		return;
	result = shell(REGIONS "-c 0 --passes -M flop -- triad triad:2");
	ASSERT_STATUS(result, 0);
	/* Where its events take two passes, a region's metric is among the estimates. */
	EXPECT_EQ(2 * 2 * ARRAY_BYTES / sizeof(double),
		  in_region(result, "triad", "flop") ?:
			  find(result, "flop", "region", "triad", "estimate"));
}

TEST_F(measured, rows_of_100us_add_up_to_the_tally)
{
	const struct rawpmc_request request = { .size = sizeof(request),
						.metrics = "memory-bytes",
						.interval_ns = 100 * US };
	const struct rawpmc_quantity *bytes;
	struct rawpmc_session *session;
	const struct rawpmc_row *row;
	uint64_t tallied, rows = 0;
	double sum = 0, values[RAWPMC_MAX_METRICS];

	ASSERT_EQ(0, rawpmc_session_open(&session, &request));
	bytes = rawpmc_session_find(session, bytes_name());
	ASSERT_EQ(0, rawpmc_session_start(session));
	tallied = tallied_bytes();
	shell("triad triad:8");
	tallied = tallied_bytes() - tallied;
	rawpmc_session_stop(session);
	for (; rawpmc_session_next(session, &row, -1) > 0; rows++) {
		rawpmc_row_metrics(row, values);
		sum += values[bytes->index] > 0 ? values[bytes->index] : 0;
	}
	rawpmc_session_close(session);
	EXPECT_GT(rows, 100);
	EXPECT_NEAR(tallied, sum, slack(tallied));
}

TEST_F(measured, a_socket_counts_once_however_it_is_measured)
{
	static const char *const ways[] = { "", "-a", "-c $CPU", "--per-thread",
					    "-a --rotate 1ms -M cache,branch,tlb,ipc" };
	/* The kernel clears the three arrays, which reads and writes them. Starting takes a little. */
	uint64_t bytes = (8 * 4 + 3 * 2 + 1) * ARRAY_BYTES;

	for (size_t i = 0; i < ARRAY_SIZE(ways); i++) {
		struct result result = shell(TOTALS "%s -M memory-bytes -- triad triad:8", ways[i]);

		ASSERT_STATUS(result, 0);
		EXPECT_NEAR(bytes, total(result, bytes_name()), ARRAY_BYTES + slack(bytes))
		TH_LOG("%s", ways[i]);
	}
}

TEST_F(measured, each_socket_has_its_own_traffic)
{
	for (int cpu = 0; cpu < nr_cpus(); cpu += nr_cpus() - 1) {
		struct result result =
			shell(TOTALS "-M memory-bytes -- taskset -c %d triad triad:4", cpu);
		uint64_t all = total(result, bytes_name());

		EXPECT_GT(all, 4 * 4 * ARRAY_BYTES);
		EXPECT_NEAR(all,
			    find(result, bytes_name(), "socket", socket_of(cpu) ? "1" : "0",
				 "value"),
			    all / 20);
	}
	EXPECT_CONTAINS(shell("rawpmc -M memory-bandwidth -- true 2>&1").out, "(whole sockets)");
}

TEST_F(measured, no_thread_is_given_the_traffic)
{
	struct csv csv = csv_parse(
		shell(TOTALS "--per-thread -e instructions -M memory-bytes -- triad triad:1").out);
	int lines = 0;

	for (int row = 0; row < csv.nr_rows; row++) {
		if (!*csv_cell(&csv, row, "tid") ||
		    strcmp(csv_cell(&csv, row, "event"), bytes_name()))
			continue;
		EXPECT_STREQ("", csv_cell(&csv, row, "value"));
		lines++;
	}
	EXPECT_GT(lines, 0);
}

TEST_F(measured, calls_that_overlap_count_once)
{
	struct result result =
		shell(REGIONS "-M memory-bytes -- taskset -c 0,1 triad threads:2 triad:16");
	uint64_t bytes = PASSES * 4 * ARRAY_BYTES;

	ASSERT_STATUS(result, 0);
	EXPECT_NEAR(bytes, in_region(result, "triad", bytes_name()), 2 * slack(bytes));
}

TEST_F(measured, perf_agrees)
{
	const char *const *events = family()->lines;

	load_linux_driver();
	if (rig_cpu_is("zen4") && access("/sys/bus/event_source/devices/amd_umc_0", F_OK))
		SKIP(return, "this kernel has no driver for the UMC");
	for (int i = 0; i < 2 && events[i]; i++) {
		uint64_t wanted = perf_count(events[i], "taskset -c $CPU " TRIAD);
		struct result result =
			shell("rawpmc -q -a -e %s -x ';' -- taskset -c $CPU " TRIAD " 2>&1",
			      events[i]);

		EXPECT_GT(wanted, PASSES * ARRAY_BYTES / LINE / 4);
		EXPECT_NEAR(wanted, atoll(result.out), wanted / 100) TH_LOG("%s", result.out);
	}
	if (!strncmp(family()->cpu, "zen", 3)) {
		uint64_t wanted = perf_count("amd_l3/event=0x4,umask=0x1/", TRIAD);

		EXPECT_NEAR(PASSES * 3 * ARRAY_BYTES / LINE, wanted, wanted / 10);
		EXPECT_NEAR(wanted,
			    total(shell(TOTALS "-a -e amd_l3/misses/ -- " TRIAD), "amd_l3/misses/"),
			    wanted / 100);
	}
}

TEST_F(measured, counts_that_wrap_or_saturate_lose_nothing)
{
	uint64_t rate = family()->narrow ? 1 : 1 << 24;
	struct result result;
	uint64_t bytes;

	rig_set(counted_cpu(), RIG_DEVICE_RATE, rate);
	result = shell(TOTALS "-c $CPU -M memory-bytes --metric 'units=memory-bytes/%llu' %s",
		       (unsigned long long)rate * LINE,
		       family()->narrow ? "-d 10s" : "-d 400ms -i 1ms");
	ASSERT_STATUS(result, 0);
	bytes = total(result, "elapsed_ns");
	EXPECT_NEAR(bytes, total(result, family()->estimated ? "units (estimate)" : "units"),
		    bytes / (family()->estimated ? 100 : 1000));
}

TEST_F(measured, a_unit_that_others_use_is_refused_unless_it_runs_freely)
{
	const char *event = family()->programmable ?: family()->lines[0];
	const char *rival = nr_cpus() > 3 ? "rawpmc -q -c 3" : "rawpmc -q -c 1";
	const char *const users[2] = { rival, "perf stat -a" };

	load_linux_driver();
	if (rig_cpu_is("zen4"))
		event = "amd_df/event=0x1f,umask=0x7fe/";
	for (size_t i = 0; i < ARRAY_SIZE(users); i++) {
		struct result result =
			shell("e=%s; %s -e $e -- rawpmc -c $CPU -d 1ms -e $e", event, users[i]);

		EXPECT_CONTAINS(result.err,
				family()->programmable ? "is using that unit" : "(whole sockets)");
		EXPECT_STATUS(shell("rawpmc -c $CPU -d 1ms -e %s", event), 0);
	}
}

#define FABRIC_EVENT "amd_df/event=0x7,umask=0x38/"

/* Only on AMD does RDPMC read the uncore. */
TEST_F(uncore, nobody_has_rdpmc_while_the_fabric_is_counted)
{
	struct rawpmc_counters *counters;
	struct job measurer;

	if (strncmp(family()->cpu, "zen", 3))
		SKIP(return, "the CPU has no Data Fabric");
	measurer = job_start("exec rawpmc -c $CPU -e " FABRIC_EVENT);
	wait_measured(counted_cpu());
	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	EXPECT_FALSE(rawpmc_counters_use_rdpmc(counters));
	rawpmc_counters_close(counters);
	EXPECT_STATUS(job_signal(measurer, SIGINT), 0);

	ASSERT_EQ(0, rawpmc_counters_open(&counters, "instructions:u"));
	ASSERT_TRUE(rawpmc_counters_use_rdpmc(counters));
	EXPECT_CONTAINS(shell("rawpmc -c $CPU -d 1ms -e " FABRIC_EVENT).err,
			"is being measured by");
}

/* The MSRs that CPU 0, which leads the unit, reads while a measured program there sleeps. */
static int64_t reads_for_sleeps(const char *events, int sleeps)
{
	int64_t reads =
		-rig_tally(0, RIG_PMU_RDMSRS, RIG_BOTH) - rig_tally(0, RIG_OTHER_RDMSRS, RIG_BOTH);

	must(!shell("rawpmc -e %s -- taskset 1 steps $(yes sleep:0 | head -%d)", events, sleeps)
		      .status);
	return reads + rig_tally(0, RIG_PMU_RDMSRS, RIG_BOTH) +
	       rig_tally(0, RIG_OTHER_RDMSRS, RIG_BOTH);
}

TEST_F(measured, a_context_switch_does_not_touch_the_fabric)
{
	static const char *const events[] = { "instructions", "instructions," FABRIC_EVENT };
	int64_t reads[2];

	if (strncmp(family()->cpu, "zen", 3))
		SKIP(return, "the CPU has no Data Fabric");
	for (int i = 0; i < 2; i++)
		reads[i] = reads_for_sleeps(events[i], 501) - reads_for_sleeps(events[i], 1);
	EXPECT_GE(reads[0], 500);
	EXPECT_NEAR(reads[0], reads[1], 200);
}

TEST_F(measured, a_counter_that_perf_takes_later_flags_the_run)
{
	const char *event =
		rig_cpu_is("zen4") ? "amd_l3/event=0x4,umask=0x1/" : family()->programmable;
	struct result result;

	load_linux_driver();
	if (!event) {
		EXPECT_STATUS(shell("rawpmc -c $CPU -M memory-bytes -- perf stat -a -e %s true",
				    family()->lines[0]),
			      0);
		return;
	}
	result = shell("e=%s; rawpmc -c $CPU -e $e -- perf stat -a -e $e,$e,$e,$e,$e,$e sleep 0.2",
		       event);
	EXPECT_STATUS(result, COMPROMISED);
	EXPECT_CONTAINS(result.err, "foreign");
}

TEST_F(uncore, more_events_than_counters_are_refused)
{
	const char *unit = strncmp(family()->cpu, "zen", 3) ? "uncore_imc" : "amd_l3";
	struct result result = shell(
		"rawpmc -c $CPU -d 1ms $(for n in 1 2 3 4 5 6 7; do echo --event %s/event=$n/; done)",
		unit);

	EXPECT_NE(0, result.status);
	EXPECT_CONTAINS(result.err, family()->programmable ? "no counter of the uncore is left" :
							     "not support");
}

TEST_F(uncore, it_needs_privilege)
{
	struct result result;

	ASSERT_STATUS(shell("chmod o+rw " RAWPMC_DEVICE), 0);
	EXPECT_STATUS(shell("sudo -u bob rawpmc -e instructions -- true"), 0);
	result = shell("sudo -u bob rawpmc -M memory-bandwidth -- true");
	shell("chmod o-rw " RAWPMC_DEVICE);
	EXPECT_STATUS(result, 1);
	EXPECT_CONTAINS(result.err, "uncore");
	EXPECT_CONTAINS(result.err, "sudo");
}

TEST_F(measured, sleep_adds_nothing_and_counting_goes_on)
{
	struct result result =
		shell(TOTALS "-a -M memory-bytes -- sh -c 'echo mem >/sys/power/state; " TRIAD "'");
	uint64_t bytes = PASSES * 4 * ARRAY_BYTES;

	EXPECT_NEAR(bytes + bytes / 8, total(result, bytes_name()), bytes / 8);
}

TEST_F(uncore, losing_the_cpu_that_reads_it_flags_the_run)
{
	struct result result = shell(
		"rawpmc -C 1-2 -M memory-bytes -- sh -c 'echo 0 >/sys/devices/system/cpu/cpu1/online; triad triad:1'");

	set_online(1, true);
	EXPECT_STATUS(result, COMPROMISED);
	EXPECT_STATUS(shell("rawpmc -a -d 1ms -M memory-bytes"), 0);
}

TEST_F(measured, a_recording_has_the_same_figures)
{
	uint64_t bytes = 4 * 4 * ARRAY_BYTES;
	struct result result;

	ASSERT_STATUS(shell("rm -f " RECORDING
			    "; rawpmc record -q -i 1ms -M memory-bandwidth -o " RECORDING
			    " -- triad triad:4"),
		      0);
	result = shell("rawpmc report " RECORDING " -M memory-bytes --regions --csv");
	EXPECT_NEAR(bytes, in_region(result, "triad", bytes_name()), 3 * slack(bytes));
	EXPECT_CONTAINS(shell("rawpmc report " RECORDING " --rows").out, " socket ");
	EXPECT_CONTAINS(
		shell("rawpmc plot " RECORDING " -o /tmp/uncore.gp && cat /tmp/uncore.gp").out,
		"memory-gb-per-s");
	shell("rm " RECORDING " /tmp/uncore.gp");
}

TEST_F(uncore, the_exporter_has_one_series_for_each_socket)
{
	struct result result = shell(
		"rawpmc export -q -a -M memory-bandwidth -i 100ms -d 3s --textfile /tmp/uncore.prom & sleep 2; "
		"grep -c 'socket=.*memory-gb-per-s' /tmp/uncore.prom; wait; rm -f /tmp/uncore.prom");

	EXPECT_EQ(1 + socket_of(nr_cpus() - 1), atoi(result.out));
}

TEST_F(measured, doctor_checks_each_unit)
{
	struct result result = shell("rawpmc doctor -c $CPU");

	EXPECT_STATUS(result, 0);
	EXPECT_CONTAINS(result.out, "pass  uncore      socket ");
	EXPECT_FALSE(strstr(result.out, "note  uncore"));
	if (rig_cpu_is("icelake-sp"))
		EXPECT_CONTAINS(result.out, ", memory channels: ");
	if (!strncmp(family()->cpu, "zen", 3))
		EXPECT_CONTAINS(result.out, ", L3: ");

	/* A busy neighbour is no fault of the counters. */
	rig_set(counted_cpu(), RIG_DEVICE_RATE, 1);
	result = shell("rawpmc doctor -c $CPU");
	EXPECT_STATUS(result, 0);
	EXPECT_CONTAINS(result.out, "note  uncore");
}

TEST_HARNESS_MAIN
