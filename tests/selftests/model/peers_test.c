// SPDX-License-Identifier: GPL-2.0
/*
 * Other people's tools on the simulated PMU, in a guest of "boot --with likwid,papi". They check
 * the model, which rawpmc's other tests trust, and they have to count what rawpmc counts.
 */
#include <dlfcn.h>

#include "harness.h"
#include "support/support.h"

#define SHORT_TURNS 1000000
#define LONG_TURNS 1617283
#define PAPI_PROGRAMS "/usr/libexec/papi"
#define PAPI_VERSION (7 << 24)
#define PAPI_NO_SET (-1)

MACHINE_FIXTURE(rig, true);

#define NEED(line)                                                   \
	do {                                                         \
		if (shell(line).status)                              \
			SKIP(return, "it needs --with likwid,papi"); \
	} while (0)

static const struct event {
	const char *rawpmc, *papi, *likwid_intel, *likwid_amd;
	int per_turn;
} events[] = {
	{ "instructions:u", "PAPI_TOT_INS", "INSTR_RETIRED_ANY:FIXC0", "RETIRED_INSTRUCTIONS:PMC0",
	  2 },
	{ "branches:u", "PAPI_BR_INS", "BR_INST_RETIRED_ALL_BRANCHES:PMC0",
	  "RETIRED_BRANCH_INSTR:PMC0", 1 },
};

typedef int64_t counter_fn(const struct event *event, int turns);

static int64_t by_rawpmc(const struct event *event, int turns)
{
	return total_of(shell("rawpmc -c $CPU --csv -e %s -- steps spin:%d", event->rawpmc, turns),
			event->rawpmc);
}

static const char *likwid_name(const struct event *event)
{
	return __builtin_cpu_is("amd") ? event->likwid_amd : event->likwid_intel;
}

static int64_t by_likwid(const struct event *event, int turns)
{
	struct result run = shell(
		"likwid-perfctr -f -O -C $CPU -g %s steps spin:%d | awk -F, '$1 \":\" $2 == \"%s\" { print $3 }'",
		likwid_name(event), turns, likwid_name(event));

	fputs(run.err, stderr);
	must(*run.out);
	return strtoll(run.out, NULL, 10);
}

/* Found at run time, so that the selftests build without PAPI. */
#define PAPI(name, ...) ((int (*)())dlsym(papi, "PAPI_" #name))(__VA_ARGS__)

static int64_t by_papi(const struct event *event, int turns)
{
	void *papi = dlopen("libpapi.so.7.0", RTLD_NOW);
	int set = PAPI_NO_SET;
	long long count;

	must(papi && PAPI(library_init, PAPI_VERSION) == PAPI_VERSION);
	must(!PAPI(create_eventset, &set) && !PAPI(add_named_event, set, event->papi));
	must(!PAPI(start, set));
	spin(turns);
	must(!PAPI(stop, set, &count));
	must(!PAPI(cleanup_eventset, set) && !PAPI(destroy_eventset, &set));
	return count;
}

/* The difference between two loops leaves out what each tool adds around them. */
static int64_t growth(counter_fn *count, const struct event *event)
{
	return count(event, LONG_TURNS) - count(event, SHORT_TURNS);
}

static void expect_agreement(struct __test_metadata *_metadata, counter_fn *peer, int slack)
{
	for (const struct event *event = events; event < events + ARRAY_SIZE(events); event++) {
		int64_t ours = growth(by_rawpmc, event), theirs = growth(peer, event);

		TH_LOG("%s: rawpmc %lld, the other %lld", event->rawpmc, (long long)ours,
		       (long long)theirs);
		EXPECT_EQ(event->per_turn * (LONG_TURNS - SHORT_TURNS), ours);
		EXPECT_NEAR(ours, theirs, slack);
	}
}

TEST_F(rig, likwid_agrees_with_rawpmc)
{
	NEED("command -v likwid-perfctr");
	/* LIKWID counts the whole CPU, and so a little of its own interpreter, which varies. */
	expect_agreement(_metadata, by_likwid, 1000);
}

static void expect_same_triad(struct __test_metadata *_metadata, const char *ours,
			      const char *theirs)
{
	struct result likwid = shell(
		"e=%s; likwid-perfctr -f -O -C $CPU -g $e triad triad:16 | awk -F, -v e=${e%%%%,*} '$1 \":\" $2 == e { print $3 }'",
		theirs);
	uint64_t count = total_of(shell("rawpmc -c $CPU --csv -e %s -- triad triad:16", ours), "n");

	TH_LOG("%s: rawpmc %llu, LIKWID %s", theirs, (unsigned long long)count, likwid.out);
	EXPECT_GT(count, 100000);
	EXPECT_NEAR(count, atoll(likwid.out), count / 100);
}

TEST_F(rig, likwid_agrees_on_a_triad)
{
	NEED("command -v likwid-perfctr");
	if (!__builtin_cpu_is("amd")) {
		expect_same_triad(_metadata, "cpu/r04c7,name=n/u",
				  "FP_ARITH_INST_RETIRED_128B_PACKED_DOUBLE:PMC0");
		expect_same_triad(_metadata, "uncore_imc/data_reads,name=n/", "DRAM_READS:MBOX0C1");
		return;
	}
	expect_same_triad(_metadata, "cpu/r0f03,name=n/u",
			  "RETIRED_SSE_AVX_FLOPS_ALL:PMC0,MERGE:PMC1");
	expect_same_triad(_metadata, "amd_df/event=7,umask=0x38,name=n/", "DRAM_CHANNEL_0:DFC0");
}

TEST_F(rig, papi_agrees_with_rawpmc)
{
	NEED("ls " PAPI_PROGRAMS);
	/* Once to have every function bound. */
	by_papi(events, SHORT_TURNS);
	expect_agreement(_metadata, by_papi, 0);
}

/* LIKWID writes the MSRs without reserving them. */
TEST_F(rig, a_run_that_likwid_overwrites_is_flagged)
{
	struct result run;
	struct csv csv;

	NEED("command -v likwid-perfctr");
	run = shell(
		"rawpmc -c $CPU --csv -e cache-misses -i 100ms -- sh -c 'likwid-perfctr -f -C $CPU -g %s true >&2'",
		likwid_name(&events[1]));
	ASSERT_STATUS(run, 3);
	csv = csv_parse(run.out);
	EXPECT_GT(csv_flagged(&csv, "foreign"), 0);
}

/* They also end with status 0 when they skip or only warn. */
TEST_F_TIMEOUT(rig, papis_validation_programs_pass, 600)
{
	static const char *const programs[] = { "cycles_validation", "papi_tot_ins", "papi_br_ins",
						"papi_br_cn", "papi_br_ucn" };

	NEED("ls " PAPI_PROGRAMS);
	for (size_t i = 0; i < ARRAY_SIZE(programs); i++) {
		struct result run;

		/* PAPI has no preset for conditional branches on Zen 2. */
		if (i >= 3 && __builtin_cpu_is("amd"))
			break;
		run = shell(PAPI_PROGRAMS "/%s", programs[i]);
		EXPECT_STATUS(run, 0);
		EXPECT_CONTAINS(run.out, "PASSED\n");
	}
}

/* Those that open a hardware event, and need no program that the guest lacks. */
TEST_F_TIMEOUT(rig, perfs_own_counter_tests_pass, 600)
{
	static const char *const cases[] = {
		"User space counter reading of instructions",
		"User space counter reading of cycles",
		"Number of exit events of a simple workload",
		"Use a dummy software event to keep tracking",
		"Track with sched_switch",
		"Perf time to TSC",
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		/* On one CPU, perf gives up polling before its child has had time to exit. */
		struct result run = shell(
			"taskset -c 0-$CPU perf test '%s' 2>&1 | tee /dev/stderr | grep '%s *: Ok'",
			cases[i], cases[i]);

		EXPECT_STATUS(run, 0);
	}
}

TEST_HARNESS_MAIN
