// SPDX-License-Identifier: GPL-2.0
/* Every way to write an event gives the right selector, or a refusal that says why. */
#include <pthread.h>

#include "planning.h"

TEST(spellings_give_their_selectors)
{
	static const struct {
		const char *cpu, *text;
		uint64_t select;
	} cases[] = {
		{ "pentium-m", "0x0f2e", 0x0f2e | BOTH },
		{ "pentium-m", "R0F2E:U", 0x0f2e | USR },
		{ "pentium-m", " 0X0F2E : k ,\r\n", 0x0f2e | OS },
		{ "pentium-m", "cpu/event=0x2e,umask=0x0f/", 0x0f2e | BOTH },
		{ "pentium-m", "CPU/ Event = 46 , umask=15 /u", 0x0f2e | USR },
		{ "pentium-m", "cpu/r0f2e/:k", 0x0f2e | OS },
		{ "pentium-m", "0x43f960", 0xf960 | BOTH },
		{ "pentium-m", "0x5900c0:u", 0x00c0 | USR },
		{ "pentium-m", "{0x0f2e}:u", 0x0f2e | USR },
		{ "pentium-m", "cycles", 0x0079 | BOTH },
		{ "pentium-m", "Cache_Misses:uk", 0x012e | BOTH },
		{ "pentium-m", "pm::L2_RQSTS:M:E:S", 0x0e2e | BOTH },
		{ "pentium-m", "l2_rqsts.i:u", 0x012e | USR },
		{ "pentium-m", "inst_retired:c=2:i", 0x28000c0 | BOTH },
		{ "skylake", "cpu/event=0x0e,umask=1,cmask=1,inv,edge,any/", 0x1a4010e | BOTH },
		{ "skylake", "r010e:c1:i1", 0x180010e | BOTH },
		{ "skylake", "mem_load_retired.l3_miss", 0x20d1 | BOTH },
		{ "skylake", "skl::MEM_LOAD_RETIRED:L3_MISS:u=1", 0x20d1 | USR },
		{ "skylake", "UOPS_ISSUED:ANY:k:c=1:i", 0x180010e | OS },
		{ "skylake", "cpu/uops_issued.any,cmask=2/", 0x200010e | BOTH },
		{ "skylake", "INST_RETIRED.ANY:SUP", 0x00c0 | OS },
		{ "skylake", "instructions:u=0", 0x00c0 | OS },
		{ "skylake", "uops_issued.any:u0x2:u=1:k=0", 0x020e | USR },
		{ "haswell", "l2_rqsts.rfo_hit", 0xc224 | BOTH },
		{ "skylake", "cpu/event=0xc4,umask=0,period=200003,name=BR/", 0x00c4 | BOTH },
		{ "skylake", "cpu/config=0xc4,config2=0,pc=0,call-graph=fp,time,inherit/kD",
		  0x00c4 | OS },
		{ "skylake", "branches/period=1000,name='a,b'/u", 0x00c4 | USR },
		{ "skylake", "branches//k", 0x00c4 | OS },
		{ "skylake", "rc4:uhGHWDSPb", 0x00c4 | USR },
		{ "skylake", "branches:SD", 0x00c4 | BOTH },
		{ "skylake", "name{branches}:ue", 0x00c4 | USR },
		{ "skylake", "{branches}:e", 0x00c4 | BOTH },
		{ "pentium-m", "{L2_RQSTS}:S", 0x0f2e | BOTH },
		{ "pentium-m", "L2_RQSTS:S:D", 0x022e | BOTH },
		{ "skylake", "L1-dcache-stores", 0x82d0 | BOTH },
		{ "skylake", "l1d-miss-read:u", 0x0151 | USR },
		{ "skylake", "L1-dcache", 0x81d0 | BOTH },
		{ "skylake", "cpu/Instruction-TLB-misses/", 0x0e85 | BOTH },
		{ "nehalem", "LLC_MISSES", 0x412e | BOTH },
		{ "skylake", "LLC-misses", 0x01b7 | BOTH },
		{ "skylake", "PAPI_TOT_INS", 0x00c0 | USR },
		{ "zen3", "papi_br_msp:k", 0x00c3 | RAWPMC_SELECT_OS },
		{ "skylake", "PAPI_BR_MSP", 0x01c5 | USR },
		{ "skylake", "PAPI_LD_INS", 0x81d0 | USR },
		{ "skylake", "PERF_COUNT_HW_INSTRUCTIONS", 0x00c0 | BOTH },
		{ "zen3", "perf::CYCLES:u", 0x0076 | USR },
		{ "skylake", "perf::PERF_COUNT_HW_CACHE_MISSES", 0x412e | BOTH },
		{ "skylake", "BR_INST_RETIRED_NEAR_CALL", 0x02c4 | BOTH },
		{ "zen3", "idle-cycles-frontend", 0x00a9 | BOTH },
		{ "sierra-forest", "topdown-retiring", 0x0072 | BOTH },
		{ "AuthenticAMD-26-D0", "topdown-retiring", 0x00c1 | BOTH },
		{ "icelake", "topdown.backend_bound_slots", 0x02a4 | BOTH },
		{ "goldmont", "cpu_clk_unhalted.ref", 0x013c | BOTH },
		{ "lunarlake", "cpu/event=0xc4,umask=0x111/", 0x100000011c4 | BOTH },
		{ "zen4", "cpu/event=0x1a0,umask=0x1e/", 0x100001ea0 | BOTH },
		{ "zen2", "retired_branch_instructions", 0x00c2 | BOTH },
		{ "k8", "branch-misses", 0x00c3 | BOTH },
		{ "GenuineIntel-24-5", "0x1234", 0x1234 | BOTH },
		{ "GenuineIntel-24-5", "cache-misses", 0x412e | BOTH },
		{ "AuthenticAMD-29-1", "0x100001234", 0x100001234 | BOTH },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		use_cpu(cases[i].cpu);
		ASSERT_PLANS(.events = cases[i].text);
		EXPECT_EQ(1, plan.columns.count);
		EXPECT_EQ(cases[i].select, event(0)->select) TH_LOG("%s", cases[i].text);
	}
}

TEST(a_software_event_keeps_to_its_type_of_core)
{
	use_cpu("alder-lake");
	ASSERT_PLANS(.events = "msr/tsc,cpu=cpu_core/,cpu_atom/page-faults/,cycles/cpu=cpu_atom/");
	EXPECT_EQ(0, event_on(0, 0)->flags);
	EXPECT_EQ(RAWPMC_EVENT_EXCLUDED, event_on(1, 0)->flags);
	EXPECT_EQ(RAWPMC_EVENT_EXCLUDED, event_on(0, 1)->flags);
	EXPECT_EQ(0, event_on(1, 1)->flags);
	EXPECT_EQ(RAWPMC_EVENT_NONE, event_on(0, 2)->kind);

	/* The table of 6.12 has only "TSC" for it. */
	ASSERT_PLANS(.metrics = "tma_info_system_cpus_utilized", .tables = linux_source());
	EXPECT_STREQ("msr/tsc,cpu=cpu_core/", plan.columns.names[1]);
}

TEST(a_run_without_the_vendors_table_says_how_to_get_it)
{
	use_cpu("sapphire-rapids");
	ASSERT_PLANS(.events = "arith.idiv_active,arith:idiv_active:c=2", .tables = SAMPLE_TREE);
	EXPECT_EQ(0x10008b0 | BOTH, event(0)->select);
	EXPECT_EQ(0x20008b0 | BOTH, event(1)->select);
	EXPECT_SAID("rawpmc tables install");
	EXPECT_REFUSED("rawpmc tables install", .metrics = "tma_divider", .tables = SAMPLE_TREE);
	ASSERT_PLANS(.events = "cycles", .tables = SAMPLE_TREE);
	EXPECT_STREQ("", said);
}

TEST(bad_spellings_name_the_cause)
{
	static const char *const cases[][2] = {
		{ " , ", "empty" },
		{ "0x4100c0:k", "contradicts" },
		{ "instructions:u=0:k=0", "would count nothing" },
		{ "page-faults:k=0:u=0", "would count nothing" },
		{ "cpu/event=0xc0/u=0:k=0", "would count nothing" },
		{ "instructions:u:u=0", "both on and off" },
		{ "instructions:u=2", "bad modifier" },
		{ "r010e:c=1:c=2", "given twice" },
		{ "cpu/event=0,event=1/", "two values" },
		{ "cpu/umask=1,r02c0/", "two values" },
		{ "cpu/r01b7,offcore_rsp=1,offcore_rsp=2/", "two values" },
		{ "cpu/event=0xc0,u=0/", "unknown term 'u'" },
		{ "cpu/event=0xc0,in_tx,any/", "do not work together" },
		{ "cycles:h", "no hypervisor mode" },
		{ "cycles:G", "cannot tell guests" },
		{ "cycles:uR", "leave out the 'R'" },
		{ "cycles/percore/", "RAWPMC_REQUEST_SUM" },
		{ "cycles/no-inherit/", "children" },
		{ "stalled-cycles-frontend", "has no such event; request.topdown" },
		{ "L1-icache-loads", "has no such event" },
		{ "iTLB-stores", "has no such event" },
		{ "user_time", "cycles:u" },
		{ "PAPI_TLB_DM", "the nearest is dTLB-load-misses" },
		{ "PERF_COUNT_HW_CACHE_L1D:READ:MISS", "the nearest is L1-dcache-load-misses" },
		{ "mem-loads", "rawpmc record" },
		{ "sched:sched_switch", "context-switches" },
		{ "syscalls:sys_enter_read", "kfunc:__x64_sys_NAME" },
		{ "block:block_rq_issue", "no tracepoints" },
		{ "cylces/name=clock/", "unknown event 'cylces'" },
		{ "cycles/config2/", "config2 in" },
		{ "intel_pt//u", "does not trace" },
		{ "mem:0x1000/8:w", "no breakpoints" },
		{ "unc_m_cas_count.rd", "uncore" },
		{ "0x0f2g", "only hex digits" },
		{ "0f2e", "written 0x0f2e" },
		{ "0x11112222333344445", "do not have the bits" },
		{ "0x10000000000c0", "bits 0x1000000000000" },
		{ "cycles:x", "unknown modifier 'x'" },
		{ "r00c0:z", "unknown modifier 'z'" },
		{ "cycles:R", "retirement latencies" },
		{ ":u", "names no event" },
		{ "cycles instructions", "with commas" },
		{ "cycles\xc2\xa0", "plain ASCII" },
		{ "cahce-misses", "did you mean cache-misses" },
		{ "mem_load_retired.l3mis", "did you mean MEM_LOAD_RETIRED.L3_MISS" },
		{ "icl::inst_retired", "unknown event" },
		{ "cpu/event=0x2e", "closing '/'" },
		{ "cpu/umask=1/", "has no event" },
		{ "cpu/event=2e/", "needs a number" },
		{ "cpu/event=1,event=2/", "two values" },
		{ "cpu/event=0x0f2e/", "at most 0xff" },
		{ "cpu/event=1,cmask=256/", "at most 0xff" },
		{ "cpu/event=1,perio=5/", "unknown term 'perio'" },
		{ "cpu/event=0xcd,umask=1,ldlat=3/", "samples of mem-loads" },
		{ "cpu_atom/cycles/", "other type of core" },
		{ "msr/tsc,cpu=cpu_atom/", "other type of core" },
		{ "cpu_core/cycles,cpu=cpu_atom/", "both types" },
		{ "power/energy-pkg,cpu=cpu_core/", "the cores share" },
		{ "cycles/cpu=1/", "with request.cpus" },
		{ "intel_pt/event=1/", "cores' own PMU" },
		{ "{cycles", "needs its '}'" },
		{ "{{cycles}}", "do not nest" },
		{ "cycles}", "unexpected '}'" },
		{ "cs:u", "cannot be split" },
		{ "kfunc:", "name of a kernel function" },
		{ "ref-cycles:c=1", "takes no cmask" },
		{ "slots", "has no such event" },
	};

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		EXPECT_REFUSED(cases[i][1], .events = cases[i][0]);
}

TEST(a_suggestion_is_never_another_quantity)
{
	static const char *const others[] = {
		"MLC-loads",  "mem_load_retired.l4_miss",    "l1i.replacement",
		"stlb-loads", "br_inst_retired.near_ntaken", "xpc-loads"
	};
	static const char *const slips[][2] = {
		{ "LLC-lods", "LLC-loads?" },	   { "instrutions", "instructions?" },
		{ "cache-miss", "cache-misses?" }, { "cachemisses", "cache-misses?" },
		{ "page-fualts", "page-faults?" }, { "branchess", "branches?" },
		{ "load_ret", "list load_ret'" },
	};

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		EXPECT_REFUSED("'rawpmc list' shows", .events = others[i]);
	for (size_t i = 0; i < ARRAY_SIZE(slips); i++)
		EXPECT_REFUSED(slips[i][1], .events = slips[i][0]);
}

TEST(input_past_the_limits_is_refused)
{
	char text[1024] = "";

	use_cpu("skylake");
	for (int i = 0; i < RAWPMC_MAX_EVENTS; i++)
		strcat(text, "cs,");
	ASSERT_PLANS(.events = text);
	EXPECT_REFUSED("at most 64", .events = strcat(text, "cs"));
	EXPECT_REFUSED("over 127 characters", .events = memset(text, 'x', 200));
}

TEST(columns_are_named_as_typed_and_never_twice)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "Cycles :u, r1,r1, cpu/event=1,name='cpu'/,cpu/r2,name=ipc/",
		     .metrics = "ipc:u");
	EXPECT_STREQ("Cycles:u", plan.columns.names[0]);
	EXPECT_STREQ("r1", plan.columns.names[1]);
	EXPECT_STREQ("r1#2", plan.columns.names[2]);
	EXPECT_STREQ("cpu#2", plan.columns.names[3]);
	EXPECT_STREQ("ipc", plan.columns.names[4]);
	EXPECT_STREQ("instructions:u", plan.columns.names[5]);
	EXPECT_STREQ("r1#2", event(2)->name);
	EXPECT_EQ(6, plan.columns.count);
}

TEST(no_name_takes_a_field_of_the_output)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events =
			     "cpu/r1,name=set_cycles/,cpu/r2,name=Time_NS/,cpu/r3,name=a/,cpu/r4,name=A/");
	EXPECT_STREQ("set_cycles#2", plan.columns.names[0]);
	EXPECT_STREQ("Time_NS#2", plan.columns.names[1]);
	EXPECT_STREQ("A#2", plan.columns.names[3]);
}

TEST(software_events_use_no_counter)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "page-faults:u,CS,task-clock,KFUNC:do_Thing,epc-loads,r1,r2");
	EXPECT_EQ(RAWPMC_EVENT_PAGE_FAULTS, event(0)->kind);
	EXPECT_EQ(USR, event(0)->select);
	EXPECT_EQ(RAWPMC_EVENT_CONTEXT_SWITCHES, event(1)->kind);
	EXPECT_EQ(0, event(1)->select);
	EXPECT_EQ(RAWPMC_EVENT_TIME, event(2)->kind);
	EXPECT_STREQ("do_Thing", event(3)->symbol);
	EXPECT_EQ(0, event(3)->flags);
	EXPECT_STREQ("sgx_encl_eldu", event(4)->symbol);
	EXPECT_EQ(RAWPMC_EVENT_MACHINE | RAWPMC_EVENT_SUCCEEDED, event(4)->flags);
}

TEST(sources_have_perfs_spellings)
{
	static const struct {
		const char *text, *column;
		uint8_t kind;
	} cases[] = {
		{ "migrations", "migrations", RAWPMC_EVENT_CPU_MIGRATIONS },
		{ "{minor-faults}:W", "minor-faults", RAWPMC_EVENT_MINOR_FAULTS },
		{ "major-faults:D", "major-faults:D", RAWPMC_EVENT_MAJOR_FAULTS },
		{ "msr/aperf/", "msr/aperf/", RAWPMC_EVENT_APERF },
		{ "MSR / mperf, name=base /", "base", RAWPMC_EVENT_MPERF },
		{ "smi", "smi", RAWPMC_EVENT_SMI },
		{ "power/energy-pkg/", "power/energy-pkg/ (uJ)", RAWPMC_EVENT_ENERGY_PKG },
		{ "power/energy-ram/uk", "power/energy-ram/uk (uJ)", RAWPMC_EVENT_ENERGY_RAM },
	};

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		ASSERT_PLANS(.events = cases[i].text);
		EXPECT_STREQ(cases[i].column, plan.columns.names[0]);
		EXPECT_EQ(cases[i].kind, event(0)->kind);
		EXPECT_EQ(0, event(0)->select | event(0)->flags);
	}
	EXPECT_REFUSED("cannot be split", .events = "msr/aperf/u");
	EXPECT_REFUSED("rawpmc list software", .events = "power/energy-none/");
	EXPECT_REFUSED("rawpmc list software", .events = "msr/event=1/");
}

/* Returns NULL if every plan, and every refusal's sentence, was this thread's own. */
static void *plan_often(void *name)
{
	struct plan_request good = { .events = "l2_rqsts.miss" }, bad = { .events = name };
	struct metrics none;
	struct plan own;
	bool right = true;

	for (int i = 0; right && i < 20; i++) {
		right = !metrics_plan(&own, &none, &good, pmus, nr_pmus) &&
			own.runs[0].cpus[0].events[0].select == (0x3f24 | BOTH);
		plan_free(&own);
		right &= metrics_plan(&own, &none, &bad, pmus, nr_pmus) &&
			 strstr(rawpmc_last_error(), name);
		plan_free(&own);
	}
	return right ? NULL : name;
}

TEST(threads_plan_at_once_and_leave_the_environment_alone)
{
	static char *const names[] = { "0xone", "0xtwo", "0xthree", "0xfour" };
	pthread_t threads[ARRAY_SIZE(names)];
	char **before = environ;
	void *wrong;

	use_cpu("skylake");
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, plan_often, names[i]));
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		pthread_join(threads[i], &wrong);
		EXPECT_EQ(NULL, wrong);
	}
	EXPECT_EQ(before, environ);
	EXPECT_EQ(NULL, getenv("LIBPFM_ENCODE_INACTIVE"));
}

TEST_HARNESS_MAIN
