// SPDX-License-Identifier: GPL-2.0
/*
 * Names, presets and placement from the command line to the simulated counters, which
 * count wrongly for a wrong code, a wrong counter or a missing extra register.
 */
#include <jansson.h>
#include <math.h>

#include "harness.h"
#include "support/support.h"

#define WORKLOAD "steps steady:60000"
#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define BIG_CORES "skylake skylake-tsx icelake hybrid v6"

MACHINE_FIXTURE(rig, true);

/* An event that should count a tally, on the CPUs named or, without any, on all. */
struct truth {
	const char *cpus;
	const char *events; /* the last is compared */
	enum rig_tally tally;
};

static bool rig_is_among(const char *cpus)
{
	char padded[128], name[RIG_NAME_SIZE + 2];

	snprintf(padded, sizeof(padded), " %s ", cpus ?: rig_cpu_name());
	snprintf(name, sizeof(name), " %s ", rig_cpu_name());
	return strstr(padded, name);
}

static bool is_hybrid(void)
{
	return pmu_of(0).features & RAWPMC_PMU_HYBRID;
}

/* The column before "tick". JSON, as a name may have commas. */
static uint64_t last_count(const char *text)
{
	json_t *row = json_loads(text, 0, NULL), *value;
	uint64_t count = 0;
	const char *key;

	must(row);
	json_object_foreach(row, key, value) {
		if (!strcmp(key, "tick"))
			break;
		count = json_integer_value(value);
	}
	json_decref(row);
	return count;
}

/* The tally also has the little that CMD does before its exec. */
static void check_truth(struct __test_metadata *_metadata, int cpu, const struct truth *truth)
{
	uint64_t tally = rig_tally(cpu, truth->tally, RIG_USER);
	struct result run = shell("rawpmc -c %d -e '{%s}:u' --json -- %s", cpu, truth->events,
				  truth->tally == RIG_FLOPS ? "triad triad:1" : WORKLOAD);

	tally = rig_tally(cpu, truth->tally, RIG_USER) - tally;
	ASSERT_STATUS(run, 0);
	EXPECT_LT(1000, tally) TH_LOG("%s", truth->events);
	EXPECT_GE(tally / 25, llabs((long long)(tally - last_count(run.out))))
	TH_LOG("%s on CPU %d gave %s", truth->events, cpu, run.out);
}

/* On a hybrid, CPU 1 is a P-core and CPU 2 an E-core. */
static void check_truths(struct __test_metadata *_metadata, const struct truth *truths,
			 size_t count, bool small_cores_too)
{
	unsigned int applied = 0;

	for (size_t i = 0; i < count; i++) {
		if (!rig_is_among(truths[i].cpus))
			continue;
		applied++;
		check_truth(_metadata, 1, &truths[i]);
		if (small_cores_too && is_hybrid())
			check_truth(_metadata, 2, &truths[i]);
	}
	if (!applied)
		SKIP(return, "this CPU has no such event");
}

TEST_F(rig, generic_names_count_what_they_say)
{
	static const struct truth truths[] = {
		{ NULL, "cycles", RIG_CYCLES },
		{ NULL, "instructions", RIG_INSTRUCTIONS },
		{ NULL, "branches", RIG_BRANCHES },
		{ NULL, "branch-misses", RIG_BRANCH_MISSES },
		{ NULL, "cache-references", RIG_CACHE_REFERENCES },
		{ NULL, "cache-misses", RIG_CACHE_MISSES },
		{ "core2 nehalem broadwell future zen4 " BIG_CORES, "ref-cycles", RIG_REF_CYCLES },
		{ "pentium-m core2 nehalem broadwell zen2 zen3 zen4 skylake icelake hybrid",
		  "conditional-branches", RIG_CONDITIONAL_BRANCHES },
		{ "nehalem broadwell " BIG_CORES, "dtlb-load-walks", RIG_DTLB_LOAD_WALKS },
		{ "skylake skylake-tsx icelake hybrid v6", "L1-dcache-loads", RIG_LOADS },
		{ "hybrid v6", "LLC-loads", RIG_CACHE_REFERENCES },
		{ "core2 nehalem k8 zen2 zen3 zen4", "dtlb-walks", RIG_DTLB_WALKS },
	};

	check_truths(_metadata, truths, COUNT(truths), true);
}

TEST_F(rig, table_names_and_raw_terms_count_what_they_say)
{
	static const struct truth truths[] = {
		{ NULL, "cpu/event=0xc0/", RIG_INSTRUCTIONS },
		{ "pentium-m", "L2_RQSTS:I", RIG_CACHE_MISSES },
		{ "core2", "L2_RQSTS:SELF:I_STATE", RIG_CACHE_MISSES },
		{ "nehalem", "br_inst_retired.conditional", RIG_CONDITIONAL_BRANCHES },
		{ "skylake skylake-tsx icelake", "mem_load_retired.l3_miss", RIG_CACHE_MISSES },
		{ "icelake", "TOPDOWN.BACKEND_BOUND_SLOTS", RIG_SLOTS_BACKEND },
		{ "icelake hybrid v6", "topdown.slots", RIG_SLOTS },
		{ "hybrid v6", "br_inst_retired.all_branches", RIG_BRANCHES },
		{ "zen2 zen3 zen4", "ex_ret_instr", RIG_INSTRUCTIONS },
		{ "v6", "conditional-branches", RIG_CONDITIONAL_BRANCHES },
		{ "k8 zen2 zen3 zen4", "retired_branch_instructions", RIG_BRANCHES },
		{ "zen4", "cpu/event=0x1a0,umask=0x1e/", RIG_SLOTS_BACKEND },
	};

	check_truths(_metadata, truths, COUNT(truths), false);
}

/* Placed in the order given, the last event of each list would be on a wrong counter. */
TEST_F(rig, a_constrained_event_displaces_an_earlier_one)
{
	static const struct truth truths[] = {
		{ "pentium-m", "rc4,r14", RIG_CONDITIONAL_BRANCHES },
		{ "core2", "rc4,r04a1", RIG_LOAD_PORT_UOPS },
		{ "nehalem", "rc4,rc0,r0f40", RIG_LOADS },
		{ "broadwell skylake skylake-tsx", "rc4,rc5,r01c0", RIG_INSTRUCTIONS },
		{ "icelake hybrid v6", "rc4,rc5,rc0,r3c,r81d0", RIG_LOADS },
		{ "zen2 zen3 zen4", "rc2,r0f03", RIG_FLOPS },
		{ "zen3", "rc2,r5f", RIG_MISS_CYCLES },
		{ "future", "r1,r2,r3,r4,rc0", RIG_INSTRUCTIONS },
		{ "k8", "r1,r2,r3,rc0", RIG_INSTRUCTIONS },
	};

	check_truths(_metadata, truths, COUNT(truths), false);
}

TEST_F(rig, extra_registers_are_programmed_or_the_event_is_refused)
{
	static const struct truth truths[] = {
		{ "nehalem", "cpu/r01b7,offcore_rsp=0xff01/", RIG_CACHE_MISSES },
		{ "skylake skylake-tsx icelake", "cpu/r01bb,offcore_rsp=0x10001/",
		  RIG_CACHE_REFERENCES },
		{ "hybrid v6", "cpu/r012a,offcore_rsp=0x10001/", RIG_CACHE_REFERENCES },
		{ "skylake skylake-tsx icelake", "frontend_retired.dsb_miss", RIG_BRANCH_MISSES },
		{ "v6", "cpu/r03c6,frontend=0x11/", RIG_BRANCH_MISSES },
	};
	struct result run = shell("rawpmc -c 1 -e cpu/r00c0,offcore_rsp=1/ -d 1ms");

	EXPECT_STATUS(run, 2);
	EXPECT_CONTAINS(run.err, "takes no extra register");
	check_truths(_metadata, truths, COUNT(truths), false);
}

TEST_F(rig, a_json_table_names_events_and_any_offcore_registers)
{
	bool two_registers = rig_is_among(BIG_CORES);
	const char *code = is_hybrid() ? "'0xb7', 'UMask': '1,2'" : "'0xb7,0xbb', 'UMask': '1'";
	struct result run;

	run = shell(
		"tr \"'\" '\"' >/tmp/table.json <<END\n"
		"[{'EventName': 'ALL', 'EventCode': '0xc0'},\n"
		" {'EventName': 'A', 'EventCode': %s, 'MSRIndex': '0x1a6,0x1a7', 'MSRValue': '0x10001'},\n"
		" {'EventName': 'B', 'EventCode': %s, 'MSRIndex': '0x1a6,0x1a7', 'MSRValue': '0x20001'}]\n"
		"END\n"
		"rawpmc -c 2 --events /tmp/table.json -e %s --csv -- " WORKLOAD,
		code, code, two_registers ? "a,b,cache-misses" : "all");
	if (!two_registers) {
		EXPECT_LT(60000, total_of(run, "all"));
		return;
	}
	/* In the model, A's value asks for any response, and B's for misses. */
	EXPECT_NEAR(total_of(run, "cache-misses"), total_of(run, "b"), 10);
	EXPECT_GT(total_of(run, "a"), total_of(run, "b") + 1000);
}

static double ratio_of(const struct csv *csv, const char *name)
{
	return strtod(csv_cell(csv, 0, name), NULL);
}

TEST_F(rig, a_preset_puts_its_ratio_beside_the_counts)
{
	struct result run = shell("rawpmc -c $CPU -M ipc --csv -- " WORKLOAD);
	struct csv csv;

	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	EXPECT_TRUE(fabs(ratio_of(&csv, "ipc") -
			 (double)total_of(run, "instructions") / total_of(run, "cycles")) < 0.001);
}

static void check_topdown(struct __test_metadata *_metadata, int cpu)
{
	static const char *const names[] = { "retiring:u", "bad-speculation:u", "frontend-bound:u",
					     "backend-bound:u" };
	double slots[COUNT(names)], all = 0;
	struct result run;
	struct csv csv;

	for (size_t i = 0; i < COUNT(names); i++)
		slots[i] = rig_tally(cpu, RIG_SLOTS_RETIRING + i, RIG_USER);
	run = shell("rawpmc -c %d -M topdown:u --csv -- " WORKLOAD, cpu);
	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	for (size_t i = 0; i < COUNT(names); i++) {
		slots[i] = rig_tally(cpu, RIG_SLOTS_RETIRING + i, RIG_USER) - slots[i];
		all += slots[i];
	}
	for (size_t i = 0; i < COUNT(names); i++) {
		double percent = 100 * slots[i] / all;

		/* The model's bad speculation includes recovery, and AMD's formula does not. */
		if (rig_cpu_is("zen4") && RIG_SLOTS_RETIRING + i == RIG_SLOTS_BAD_SPECULATION)
			percent = 100 *
				  ((double)total_of(run, "topdown-slots-issued:u") - slots[0]) /
				  all;
		EXPECT_TRUE(fabs(ratio_of(&csv, names[i]) - percent) < 1)
		TH_LOG("%s should be %g: %s", names[i], percent, run.out);
	}
}

TEST_F(rig, topdown_gives_the_models_shares_or_a_reason)
{
	struct result run;

	if (rig_is_among("broadwell skylake icelake hybrid v6 zen4")) {
		check_topdown(_metadata, 1);
		check_topdown(_metadata, 2);
		return;
	}
	run = shell("rawpmc -c $CPU -M topdown -d 1ms");
	EXPECT_STATUS(run, 2);
	EXPECT_CONTAINS(run.err, rig_cpu_is("skylake-tsx") ? "TSX erratum" : "does not have");
}

TEST_F(rig, rows_are_labelled_on_hybrids_only)
{
	struct result run = shell("rawpmc -c 1-2 -e cpu_core/instructions/ --csv -d 1ms");
	struct csv csv;

	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	EXPECT_EQ(is_hybrid(), !!strstr(run.out, ",core"));
	for (int row = 0; row < csv.nr_rows; row++) {
		bool small = is_hybrid() && csv_number(&csv, row, "cpu") == 2;

		EXPECT_EQ(small, !*csv_cell(&csv, row, "cpu_core/instructions/"));
		if (is_hybrid())
			EXPECT_STREQ(small ? "atom" : "core", csv_cell(&csv, row, "core"));
	}
}

TEST_F(rig, a_software_event_counts_on_its_type_of_core_only)
{
	struct result run =
		shell("rawpmc -c 1-2 -e msr/tsc,cpu=cpu_core,name=big/,tsc --csv -d 5ms");
	struct csv csv;

	ASSERT_STATUS(run, 0);
	csv = csv_parse(run.out);
	ASSERT_EQ(2, csv.nr_rows);
	for (int row = 0; row < csv.nr_rows; row++) {
		double all = csv_number(&csv, row, "tsc");
		bool small = is_hybrid() && csv_number(&csv, row, "cpu") == 2;

		EXPECT_EQ(small, !*csv_cell(&csv, row, "big"));
		EXPECT_TRUE(small || fabs(csv_number(&csv, row, "big") - all) < all / 10);
	}
}

/* Or it would be in the totals of a thread that moves between the types of core. */
TEST_F(rig, the_module_does_not_count_an_excluded_event)
{
	struct request request;

	request_init(&request, USER_INSTRUCTIONS, 0);
	request_add(&request, RAWPMC_EVENT_TSC, 0, 0);
	request_add(&request, RAWPMC_EVENT_TSC, 0, 0)->flags = RAWPMC_EVENT_EXCLUDED;
	request_start(&request);
	request_stop(&request);
	EXPECT_LT(0, request.last.values[1]);
	EXPECT_EQ(0, request.last.values[2]);
	request_close(&request);
}

TEST_F(rig, errata_get_their_note_and_no_other_cpu_does)
{
	struct result p6 = shell("rawpmc -c $CPU -e 0x0f2e -d 1ms");
	struct result misses = shell("rawpmc -c $CPU -e branch-misses -d 1ms");

	EXPECT_STATUS(p6, 0);
	EXPECT_EQ(!rig_cpu_is("pentium-m"), !!strstr(p6.err, "P6 encoding"));
	EXPECT_STATUS(misses, 0);
	EXPECT_EQ(rig_cpu_is("nehalem"), !!strstr(misses.err, "AAJ80"));
	EXPECT_EQ(rig_is_among("zen2 zen3"), !!strstr(misses.err, "1291"));
}

/* In the order given, the last event would be on a counter that ignores user-only selectors. */
TEST_F(rig, a_user_event_counts_after_others)
{
	struct result run = shell("rawpmc -c $CPU -e %s,rc0:u --csv -- " WORKLOAD,
				  rig_cpu_is("broadwell") ? "rc4,rc5,r3c,r4f2e" : "r1");

	ASSERT_STATUS(run, 0);
	EXPECT_LT(60000, total_of(run, "rc0:u"));
}

/* The fields are taken from the output, so that a new one cannot be forgotten. */
TEST_F(rig, no_name_collides_with_a_field)
{
	static const char command[] =
		"rawpmc -c 1 -e r1,r2,r3,r4,r5,r6,r7,r8,r9,ra,rb%s --rotate 1ms -i 1ms -d 2ms --csv";
	struct result run = shell(command, "");
	char *header = strsep(&run.out, "\n"), *field, event[64];
	unsigned int tried = 0;

	while ((field = strsep(&header, ","))) {
		if (*field == 'r' && strlen(field) == 2)
			continue;
		snprintf(event, sizeof(event), ",cpu/rc0,name=%s/", field);
		run = shell(command, event);
		snprintf(event, sizeof(event), ",%s#2,", field);
		EXPECT_CONTAINS(run.out, event);
		tried++;
	}
	EXPECT_LE(7, tried);
}

/* As they are posted in bug reports, but for the program's name. */
TEST_F(rig, perfs_command_lines_run)
{
	struct result run = shell(
		"rawpmc stat -x, -e '{cpu/event=0xc0,umask=0,period=200003,name=IN/,cycles:D}:uW' " WORKLOAD);

	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, ",,IN,");
	run = shell("rawpmc stat -d -d -d --csv " WORKLOAD);
	EXPECT_STATUS(run, 0);
	EXPECT_CONTAINS(run.out, ",task-clock,context-switches,cpu-migrations,page-faults,cycles,");
}

TEST_F(rig, explain_describes_this_machine_to_anyone)
{
	struct result run = shell("sudo -u alice rawpmc explain cycles");

	EXPECT_STATUS(run, 0);
	EXPECT_EQ(is_hybrid(), !!strstr(run.out, "E-core"));
	EXPECT_EQ(!!pmu_of(0).fixed, !!strstr(run.out, "fixed 1"));
	EXPECT_EQ(rig_cpu_is("future"), !!strstr(run.out, "general 0-3,5-7"));
}

TEST_HARNESS_MAIN
