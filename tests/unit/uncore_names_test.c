// SPDX-License-Identifier: GPL-2.0
/* The uncore's spellings. The codes are those of Linux's drivers and tables. */
#include "planning.h"

static char tables[PATH_MAX + 64];

static void use(const char *model)
{
	snprintf(tables, sizeof(tables), "%s/tools/perf/pmu-events/arch/x86", linux_source());
	use_cpu(model);
}

#define SAPPHIRE "GenuineIntel-6-8F"
#define SKYLAKE_SP "GenuineIntel-6-55-4"

TEST(each_spelling_has_its_unit_and_code)
{
	static const struct {
		const char *model, *text;
		int kind, box;
		uint64_t select;
	} cases[] = {
		{ "skylake", "uncore_imc/data_writes/", RAWPMC_EVENT_IMC_FREE_RUNNING, 0,
		  RAWPMC_FREE_RUNNING_WRITES },
		{ "skylake", " Memory-Reads ", RAWPMC_EVENT_IMC_FREE_RUNNING, 0,
		  RAWPMC_FREE_RUNNING_READS },
		{ "GenuineIntel-6-97", "uncore_imc_free_running_1/data_total/",
		  RAWPMC_EVENT_IMC_FREE_RUNNING, 2, RAWPMC_FREE_RUNNING_REQUESTS },
		{ SKYLAKE_SP, "uncore_imc/cas_count_read/", RAWPMC_EVENT_IMC, 0, 0x0304 },
		{ SKYLAKE_SP, "UNCORE_IMC_3/event=4, umask=0xc/", RAWPMC_EVENT_IMC, 4, 0x0c04 },
		{ SKYLAKE_SP, "unc_m_act_count.wr", RAWPMC_EVENT_IMC, 0, 0x0201 },
		{ SAPPHIRE, "UNC_M_CAS_COUNT.WR", RAWPMC_EVENT_IMC, 0, 0xf005 },
		{ "zen2", "amd_l3/event=4,umask=1/", RAWPMC_EVENT_AMD_L3, 0, 0xff0f000000000104 },
		{ "zen3", "amd_l3/misses/", RAWPMC_EVENT_AMD_L3, 0, 0x0300c00000000104 },
		{ "zen2", "amd_df/event=0x107,umask=0x38/", RAWPMC_EVENT_AMD_DF, 0, 0x100003807 },
		{ "zen4", "amd_df/event=0x1f,umask=0x7fe/", RAWPMC_EVENT_AMD_DF, 0, 0x700fe1f },
		{ "zen4", "umc_act_cmd.all", RAWPMC_EVENT_AMD_UMC, 0, 0x05 },
		{ "zen4", "amd_umc_9/event=0xa,rdwrmask=2/", RAWPMC_EVENT_AMD_UMC, 10, 0x20a },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		use(cases[i].model);
		ASSERT_PLANS(.events = cases[i].text, .tables = tables);
		EXPECT_EQ(cases[i].kind, event(0)->kind) TH_LOG("%s", cases[i].text);
		EXPECT_EQ(cases[i].box, event(0)->box) TH_LOG("%s", cases[i].text);
		EXPECT_EQ(cases[i].select, event(0)->select) TH_LOG("%s", cases[i].text);
	}
}

TEST(what_cannot_be_counted_says_why)
{
	use(SAPPHIRE);
	EXPECT_REFUSED("does not support", .events = "uncore_cha/event=1/");
	EXPECT_REFUSED("does not support", .events = "UNC_CHA_CLOCKTICKS", .tables = tables);
	EXPECT_REFUSED("does not support", .events = "amd_l3/misses/");
	EXPECT_REFUSED("leave out the modifiers", .events = "memory-reads:u");
	EXPECT_REFUSED("up to 0xff", .events = "uncore_imc/event=0x100/");
	EXPECT_REFUSED("two values", .events = "uncore_imc/event=1,event=2/");
	EXPECT_REFUSED("unknown event or term 'cas'", .events = "uncore_imc/cas/");
	pmus[0].features |= RAWPMC_PMU_HYPERVISOR;
	EXPECT_REFUSED("virtual machine", .metrics = "memory-bandwidth");
	use("pentium-m");
	EXPECT_REFUSED("memory controllers", .metrics = "memory-bandwidth");
}

TEST(the_vendors_metrics_use_it_only_when_they_are_named)
{
	use(SAPPHIRE);
	ASSERT_PLANS(.metrics = "tma_info_system_dram_bw_use", .tables = tables);
	EXPECT_EQ(RAWPMC_EVENT_IMC, event(0)->kind);

	ASSERT_PLANS(.definitions = "x=64*(uncore_imc_1/cas_count_read/)/duration_time");
	EXPECT_EQ(2, event(0)->box);

	ASSERT_PLANS(.metrics = "HPC", .tables = tables, .mode = PLAN_PASSES);
	for (unsigned int i = 0; i < metrics.count; i++)
		EXPECT_STRNE("tma_info_system_dram_bw_use", metrics.list[i].name);
	EXPECT_SAID("leaves out");
}

TEST(eight_channels_on_four_counters_are_an_estimate)
{
	use("zen3");
	ASSERT_PLANS(.metrics = "memory-bandwidth");
	ASSERT_EQ(1, metrics.count);
	EXPECT_STREQ("memory-gb-per-s (estimate)", metrics.list[0].name);
	EXPECT_TRUE(metrics.list[0].estimate);
}

TEST_HARNESS_MAIN
