// SPDX-License-Identifier: GPL-2.0
/* The grammar of metrics, the presets, and the errors that values carry. */
#include <math.h>

#include "planning.h"

#define A 12.0
#define B 4.0
#define TWO_EVENTS "cpu/event=0xc4,name=a/,cpu/event=0xc5,name=b/"

/* Names joined by commas. */
static const char *column_names(void)
{
	static char text[8192];
	char *end = text;

	for (unsigned int i = 0; i < plan.columns.count; i++)
		end += sprintf(end, ",%s", plan.columns.names[i]);
	return text + 1;
}

static const char *metric_names(void)
{
	static char text[8192];
	char *end = text;

	for (unsigned int i = 0; i < metrics.count; i++)
		end += sprintf(end, ",%s", metrics.list[i].name);
	return text + 1;
}

struct row_counts {
	uint64_t counts[MAX_COLUMNS];
};

static double value_at(unsigned int index, const struct row_counts *row, uint64_t measured)
{
	double values[MAX_METRICS];

	metrics_evaluate(&metrics, row->counts, measured, NS_PER_SEC / 2, values);
	return values[index];
}

#define VALUE(index, ...) value_at(index, &(struct row_counts){ { __VA_ARGS__ } }, ~0ULL)

static double evaluate(const char *expression)
{
	char text[512];

	snprintf(text, sizeof(text), "x=%s", expression);
	return logged(!PLAN(.events = TWO_EVENTS, .definitions = text)) ?
		       VALUE(0, A, B, 100, 1000) :
		       -INFINITY;
}

TEST(operators_bind_as_in_perf)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "a + b * 2", 20 },
		{ "(a + b) * 2", 32 },
		{ "a - b - 1", 7 },
		{ "a / b / 2", 1.5 },
		{ "a-b", 8 },
		{ "-a + --b", -8 },
		{ "a * -b", -48 },
		{ "a % 5 + 7.9 % 2.5", 3 },
		{ "a > b + 9", 0 },
		{ "b < a < 2", 1 },
		{ "1 | 0 & 0", 1 },
		{ "1 ^ 1 & 0", 1 },
		{ "1 | 1 ^ 1", 1 },
		{ "a & b", 1 },
		{ "min(a, b) + MAX(a, b * 4)", 20 },
		{ "d_ratio(a, b) + d_ratio(a, b - 4)", 3 },
		{ "1 if a > b else 2", 1 },
		{ "1 + 1 if a < b else 2 if 0 else 3 + 1", 4 },
		{ "1e3 + .5 + 2. + 25E-2 + 1e+1", 1012.75 },
		{ "a / duration_time", 24 },
		{ "source_count(a) + has_event(ref-cycles) + has_event(nonsense)", 2 },
		{ "strcmp_cpuid_str(GenuineIntel\\-6) + strcmp_cpuid_str(AuthenticAMD)", 1 },
		{ " \tA\r\n/ B\r\n", 3 },
		{ "#num_cpus_online > 0 & #num_cores > 0 & #num_packages > 0", 1 },
	};

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_TRUE(evaluate(cases[i].text) == cases[i].value)
		TH_LOG("%s", cases[i].text);
	}
}

TEST(no_value_is_never_zero)
{
	static const char *const cases[] = { "a / (b - 4)", "a % 0",	       "min(NaN, a)",
					     "1e308 * a",   "1 if NaN else 2", "0 * (a / 0)" };

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		EXPECT_TRUE(isnan(evaluate(cases[i])))
		TH_LOG("%s", cases[i]);
	}
	evaluate("max(a, b) | 1");
	EXPECT_TRUE(isnan(value_at(0, &(struct row_counts){ { 1, 1 } }, 1)));
}

TEST(events_are_spelt_with_or_without_escapes)
{
	static const char *const spellings[] = {
		"mpki=1000*cache\\-misses/instructions",
		"mpki = 1000 * cache-misses / instructions",
		"mpki=1000*cache-misses/instructions;",
	};

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		ASSERT_PLANS(.definitions = spellings[i]);
		EXPECT_STREQ("cache-misses,instructions", column_names());
		EXPECT_TRUE(VALUE(0, 30, 2000) == 15);
	}
	ASSERT_PLANS(.definitions = "x=branches-branch-misses-1+cycles-ref-cycles");
	EXPECT_STREQ("branches,branch-misses,cycles,ref-cycles", column_names());
	EXPECT_TRUE(VALUE(0, 1000, 100, 30, 7) == 922);
	ASSERT_PLANS(.definitions = "x=cpu@branches\\,cmask\\=2@k/cpu/event=0xc5/u/0xc0:u");
	EXPECT_STREQ("cpu/branches,cmask=2/k,cpu/event=0xc5/u,0xc0:u", column_names());
	EXPECT_EQ(0x20000c4 | OS, event(0)->select);
	EXPECT_REFUSED("one name or a subtraction", .definitions = "ref=1; x=ref-cycles");
	ASSERT_PLANS(.definitions = "ref=1; x=ref\\-cycles; y=ref - cycles");
}

TEST(duration_time_is_a_metric_in_nanoseconds)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "duration_time,{r1,r2},r3", .metrics = "ipc", .mode = PLAN_PASSES);
	EXPECT_STREQ("r1,r2,r3,cycles,instructions", column_names());
	EXPECT_STREQ("ipc,duration_time", metric_names());
	EXPECT_TRUE(VALUE(1, 0) == 5e8);
	ASSERT_PLANS(.events = "duration_time");
	EXPECT_STREQ("task-clock", column_names());
}

TEST(energy_is_in_joules)
{
	use_cpu("skylake");
	ASSERT_PLANS(.definitions =
			     "watts=power/energy-pkg/ / duration_time; x=power@energy\\-pkg@");
	EXPECT_STREQ("power/energy-pkg/ (uJ)", column_names());
	EXPECT_TRUE(VALUE(0, 3000000) == 6);
}

TEST(one_count_gets_one_column)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "0xc4", .definitions = "x=branches/cycles; y=cpu-cycles/branches:u");
	EXPECT_STREQ("0xc4,cycles,branches:u", column_names());
}

TEST(a_branch_that_is_not_taken_needs_no_counter)
{
	use_cpu("skylake");
	pmus[0].features |= RAWPMC_PMU_SMT;
	ASSERT_PLANS(.definitions = "x=cycles if #SMT_on else no.such_event");
	EXPECT_STREQ("cycles", column_names());
	pmus[0].features &= ~RAWPMC_PMU_SMT;
	ASSERT_PLANS(.definitions = "x=cycles if #core_wide < 1 else branches");
	EXPECT_STREQ("branches", column_names());
}

TEST(metrics_refer_to_metrics_before_their_scale)
{
	use_cpu("skylake");
	ASSERT_PLANS(.definitions = "x=y+branch-miss-rate; y=2*ipc");
	EXPECT_STREQ("cycles,instructions,branches,branch-misses", column_names());
	EXPECT_TRUE(VALUE(0, 10, 30, 8, 2) == 6.25);
	EXPECT_EQ(0x3, metrics.list[1].needs);
}

TEST(a_mistake_is_named_with_its_place)
{
	static const char *const cases[][2] = {
		{ "x=cycles +", "metric 'x', at its end: expected a number, a name or '('" },
		{ "x=(cycles", "at its end: expected an operator or ')'" },
		{ "x=cycles)", "at character 7 (')'): this ')' has no '('" },
		{ "x=1 cycles", "at character 3 ('cycles'): expected an operator" },
		{ "x=1 && 2", "at character 4" },
		{ "x=min(1)", "expected ',' and a second argument" },
		{ "x=sqrt(cycles)", "unknown function" },
		{ "x=1 if cycles", "expected 'else'" },
		{ "x=1e999", "the number is too large" },
		{ "x=2 \xc3\x97 cycles", "at character 3: this is not plain ASCII" },
		{ "x=#threads", "unknown constant '#threads'" },
		{ "x=cache-mises/2",
		  "unknown event 'cache-mises' on Skylake; did you mean cache-misses" },
		{ "x=slots", "metric 'x': cannot count 'slots' on Skylake" },
		{ "x=y; y=1+x", "defined in terms of itself" },
		{ "x=cycles; X=2", "defined twice" },
		{ "cycles/2", "write NAME=EXPRESSION" },
		{ "=cycles", "write NAME=EXPRESSION" },
		{ "cpu=cycles", "cannot be called 'cpu'" },
		{ "x=", "at its end" },
		{ "x=1", "the list of events is empty" },
	};

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_REFUSED(cases[i][1], .definitions = cases[i][0]);
}

static const char *repeated(const char *first, const char *format, unsigned int count)
{
	static char text[1 << 20];
	char *end = stpcpy(text, first);

	for (unsigned int i = 0; i < count; i++)
		end += sprintf(end, format, i, i + 1, i + 1);
	return text;
}

TEST(size_and_depth_have_limits)
{
	use_cpu("skylake");
	EXPECT_REFUSED("nested too deeply", .definitions = repeated("x=", "(", 5000));
	EXPECT_REFUSED("nested too deeply", .definitions = repeated("x=", "1 if 1 else ", 200));
	EXPECT_REFUSED("over 8192 characters", .definitions = repeated("x=", "-", 500000));
	EXPECT_REFUSED("the name is too long", .definitions = repeated("x=", "a", 300));
	EXPECT_REFUSED("over 2048 operations", .definitions = repeated("x=cs", "+%u", 1500));
	EXPECT_REFUSED("over 64 events", .definitions = repeated("x=0", "+r%x", 70));
	EXPECT_REFUSED("too many metrics", .definitions = repeated("", "m%u=cycles;", 65));
	/* Written out in full, this would have 2^60 terms. */
	ASSERT_PLANS(.definitions = repeated("m60=cycles;", "m%u=m%u+m%u;", 60));
	EXPECT_TRUE(VALUE(1, 1) == 0x1p60);
}

TEST(a_bad_formula_in_a_table_spoils_only_the_metrics_that_use_it)
{
	static const char table[] =
		"[{\"EventName\": \"E.ONE\", \"EventCode\": \"0xc4\"},"
		" {\"MetricName\": \"good\", \"MetricExpr\": \"E.ONE-1\", \"ScaleUnit\": \"4Bytes\"},"
		" {\"MetricName\": \"bad\", \"MetricExpr\": \"E.ONE * / 2\"},"
		" {\"MetricName\": \"user\", \"MetricExpr\": \"bad + good\"}]";
	char path[] = "/tmp/rawpmc-test.XXXXXX.json";
	int fd = mkstemps(path, strlen(".json"));

	ASSERT_EQ(strlen(table), write(fd, table, strlen(table)));
	close(fd);
	use_cpu("skylake");
	EXPECT_REFUSED("metric 'bad', at character 9 ('/ 2'): expected a number", .tables = path,
		       .metrics = "user");
	EXPECT_EQ(0, PLAN(.tables = path, .metrics = "GOOD"));
	unlink(path);
	EXPECT_STREQ("Bytes", metrics.list[0].unit);
	EXPECT_TRUE(VALUE(0, 11) == 40);
}

TEST(presets_reuse_columns)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "branches,instructions", .metrics = "TLB, ipc,ipc,CPI");
	EXPECT_STREQ("branches,instructions,dtlb-load-walks,dtlb-store-walks,cycles",
		     column_names());
	EXPECT_STREQ("walks-per-1k-instr,ipc,cpi", metric_names());
	EXPECT_TRUE(VALUE(0, 0, 2000, 3, 5, 500) == 4);
	EXPECT_TRUE(VALUE(1, 0, 2000, 3, 5, 500) == 4);
	EXPECT_TRUE(VALUE(2, 0, 2000, 3, 5, 500) == 0.25);
	ASSERT_PLANS(.events = "cpu/event=0xc4,name=ipc/", .metrics = "ipc,ipc:u");
	EXPECT_STREQ("ipc#2,cycles,instructions,cycles:u,instructions:u", column_names());
	EXPECT_REFUSED("unknown metric or group 'ipx'", .metrics = "ipx");
}

TEST(frequency_and_power_come_from_the_free_running_registers)
{
	use_cpu("alder-lake");
	ASSERT_PLANS(.metrics = "frequency,energy");
	EXPECT_STREQ("msr/aperf/,msr/mperf/,msr/tsc/,task-clock,power/energy-pkg/ (uJ)",
		     column_names());
	EXPECT_STREQ("ghz,watts", metric_names());
	EXPECT_TRUE(VALUE(0, 900, 600, 4000, 2000) == 3);
}

TEST(cache_gains_columns_only_after_its_own_and_only_if_they_fit)
{
	use_cpu("skylake");
	ASSERT_PLANS(.metrics = "cache,ipc");
	EXPECT_STREQ("cache-references,cache-misses,cycles,instructions,l1-dcache-load-misses,"
		     "l2_rqsts.miss",
		     column_names());
	EXPECT_STREQ("cache-miss-rate,ipc,cache-mpki,l1d-mpki,l2-mpki", metric_names());
	EXPECT_EQ(2, metrics.nr_extra_columns);
	EXPECT_EQ(3, metrics.nr_extra_metrics);

	use_cpu("pentium-m");
	ASSERT_PLANS(.metrics = "cache", .mode = PLAN_PASSES);
	EXPECT_STREQ("cache-references,cache-misses", column_names());
	EXPECT_EQ(1, plan.nr_passes);
	EXPECT_SAID("request.metrics cache,cache-mpki,l1d-mpki,l2-mpki RAWPMC_REQUEST_PASSES");
	ASSERT_PLANS(.metrics = "cache,cache-mpki,l1d-mpki,l2-mpki", .mode = PLAN_PASSES);
}

TEST(presets_fit_every_model_that_has_their_events)
{
	static const char *const optional[] = { "tlb", "ports", "l1", "l2", "topdown" };

	for (const struct model *model = models; model->name; model++) {
		double sum = 0;
		int err = 0;

		use_cpu(model->name);
		ASSERT_PLANS(.metrics = "ipc");
		ASSERT_PLANS(.metrics = "cache");
		ASSERT_PLANS(.metrics = "branch");
		for (size_t i = 0; i < ARRAY_SIZE(optional); i++) {
			err = PLAN(.metrics = optional[i]);
			if (err)
				EXPECT_SAID("does not have the events");
		}
		/* Zen's top-down shares leave over the slots of the sibling thread. */
		for (unsigned int i = 0; !err && model->uarch & ANY_INTEL && i < metrics.count; i++)
			sum += VALUE(i, 1000, 300, 410, 17, 130, 70, 50, 30);
		EXPECT_TRUE(!sum || fabs(sum - 100.0 * metrics.count / 4) < 1e-9);
	}
}

TEST(types_of_core_with_different_formulas_get_a_metric_each)
{
	use_cpu("alder-lake");
	ASSERT_PLANS(.metrics = "topdown");
	EXPECT_STREQ("retiring,bad-speculation,frontend-bound,backend-bound", metric_names());
	/* Only counter 0 can count the P-cores' bad speculation. */
	pmus[0].general &= ~1;
	ASSERT_PLANS(.metrics = "retiring:u");
	EXPECT_STREQ("cpu_core/retiring/u,cpu_atom/retiring/u", metric_names());
	EXPECT_STREQ("cpu_core/slots/u", plan.columns.names[0]);
	EXPECT_EQ(0, metrics.list[0].needs & metrics.list[1].needs);
	ASSERT_PLANS(.metrics = "cpu_atom/ipc/");
	EXPECT_STREQ("cpu_atom/cycles/,cpu_atom/instructions/", column_names());
}

static unsigned int pass_of(const char *name)
{
	for (unsigned int pass = 0; pass < plan.nr_passes; pass++)
		for (unsigned int i = 0; i < plan.runs[pass].params.nr_events; i++)
			if (!strcmp(plan.runs[pass].cpus[0].events[i].name, name))
				return pass;
	abort();
}

TEST(a_metrics_events_share_a_pass_if_that_costs_none)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "r1,r2,r3,r4", .definitions = "x=r1/r3; y=r2/r4; z=r1/r2",
		     .mode = PLAN_PASSES);
	EXPECT_EQ(2, plan.nr_passes);
	EXPECT_EQ(pass_of("r1"), pass_of("r3"));
	EXPECT_EQ(pass_of("r2"), pass_of("r4"));
}

TEST(errors_add_up_and_cancel_within_a_pass)
{
	struct metric_input input = { .counts = { 100, 50 },
				      .nr_uncertainties = 1,
				      .uncertainties = { { 0x3, 0.2 } } };

	use_cpu("skylake");
	ASSERT_PLANS(.events = TWO_EVENTS, .definitions = "x=a/b; y=a-b");
	EXPECT_TRUE(metric_result(&metrics, 0, &input).error < 1e-12);
	EXPECT_TRUE(fabs(metric_result(&metrics, 1, &input).error - 10) < 1e-12);

	input.nr_uncertainties = 2;
	input.uncertainties[0] = (struct uncertainty){ 0x1, 0.1 };
	input.uncertainties[1] = (struct uncertainty){ 0x2, 0.2 };
	EXPECT_TRUE(fabs(metric_result(&metrics, 0, &input).error - (0.2 + 0.5)) < 1e-12);
	EXPECT_TRUE(fabs(metric_result(&metrics, 1, &input).error - 20) < 1e-12);
	input.uncertainties[1].share = 1;
	EXPECT_TRUE(isinf(metric_result(&metrics, 0, &input).error));
}

static int for_recording(struct plan_request request)
{
	char *notes = NULL;
	int err = metrics_for_recording(&metrics, &request, &plan.columns, plan.runs, &notes);

	snprintf(said, sizeof(said), "%s%s", notes ?: "", err ? rawpmc_last_error() : "");
	free(notes);
	return err;
}

TEST(a_recording_gives_the_metrics_that_it_has_the_events_for)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "0xc5,cpu/event=0x2e,name=mine/,BRANCHES,cycles:u,instructions:u");
	ASSERT_EQ(0, for_recording((struct plan_request){ .metrics = "branch,ipc:u",
							  .definitions = "x=mine/2" }));
	EXPECT_EQ(0x05, metrics.list[0].needs);
	EXPECT_EQ(0x18, metrics.list[1].needs);
	EXPECT_EQ(0x02, metrics.list[2].needs);
	EXPECT_EQ(-EINVAL, for_recording((struct plan_request){ .metrics = "ipc" }));
	EXPECT_SAID("'cycles:u' was counted and not 'cycles'");
	EXPECT_EQ(-EINVAL, for_recording((struct plan_request){ .metrics = "cache" }));
	EXPECT_SAID("'cache-references' was not counted");
	EXPECT_EQ(-EINVAL, for_recording((struct plan_request){ .definitions = "x=#num_cores" }));
}

TEST_HARNESS_MAIN
