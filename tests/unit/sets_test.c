// SPDX-License-Identifier: GPL-2.0
/* More events than counters: the refusal, passes and rotation. */
#include "planning.h"

static unsigned int passes_with(unsigned int column)
{
	unsigned int count = 0;

	for (unsigned int pass = 0; pass < plan.nr_passes; pass++)
		for (unsigned int i = 0; i < plan.runs[pass].params.nr_events; i++)
			count += plan.runs[pass].cpus[0].events[i].column == column;
	return count;
}

static const char *many(unsigned int count, const char *suffix)
{
	static char text[1024];
	char *end = text;

	for (unsigned int i = 0; i < count; i++)
		end += sprintf(end, "r%xc4%s,", i, suffix);
	return text;
}

TEST(refusal_proposes_a_split_and_both_ways_out)
{
	use_cpu("pentium-m");
	EXPECT_REFUSED("  request.events mul,r1\n  request.events div,r2\n",
		       .events = "mul,div,r1,r2");
	EXPECT_SAID("RAWPMC_REQUEST_PASSES");
	EXPECT_SAID("request.multiplex_ns");
	EXPECT_SAID("mul counts only on general 1");
}

TEST(passes_are_as_few_as_constraints_allow)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "r1,r2,mul,div", .mode = PLAN_PASSES);
	EXPECT_EQ(2, plan.nr_passes);
	EXPECT_EQ(-1, plan.columns.anchor);
	EXPECT_EQ(4, plan.columns.count);
	ASSERT_PLANS(.events = many(64, ""), .mode = PLAN_PASSES);
	EXPECT_EQ(32, plan.nr_passes);
	for (unsigned int column = 0; column < plan.columns.count; column++)
		EXPECT_EQ(1, passes_with(column));
}

TEST(anchor_is_added_to_every_pass)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "r1,r2,r3,r4,r5,page-faults", .mode = PLAN_PASSES);
	ASSERT_EQ(6, plan.columns.anchor);
	EXPECT_STREQ("instructions:u", plan.columns.names[6]);
	EXPECT_EQ(2, passes_with(6));
	EXPECT_EQ(1, passes_with(5));
}

TEST(anchor_is_the_users_own_and_never_adds_a_pass)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "r1,r2,instructions", .mode = PLAN_PASSES);
	EXPECT_EQ(2, plan.columns.anchor);
	EXPECT_EQ(2, passes_with(2));
	ASSERT_PLANS(.events = "instructions:u,r1,r2,r3,r4", .mode = PLAN_PASSES);
	EXPECT_EQ(3, plan.nr_passes);
	EXPECT_EQ(0, plan.columns.anchor);
	EXPECT_EQ(2, passes_with(0));
}

TEST(braces_keep_events_together)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "r1,r2,{r3,r4,r5},{r6,r7,r8}", .mode = PLAN_ROTATE);
	EXPECT_EQ(2, plan.runs[0].params.nr_sets);
	EXPECT_EQ(event(2)->sets, event(4)->sets);
	EXPECT_EQ(3, event(2)->sets ^ event(5)->sets);
	EXPECT_REFUSED("no room for r1,r2,r3,r4,r5", .events = "{r1,r2,r3,r4,r5}",
		       .mode = PLAN_PASSES);
}

TEST(a_weak_group_is_split_only_if_it_must_be)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "r1,r2,{r3,r4,r5}:W", .mode = PLAN_ROTATE);
	EXPECT_EQ(event(2)->sets, event(4)->sets);
	ASSERT_PLANS(.events = "{r1,r2,r3,r4,r5}:uW", .mode = PLAN_PASSES);
	EXPECT_EQ(2, plan.nr_passes);
	EXPECT_REFUSED("They fit in 2 runs", .events = "{r1,r2,r3,r4,r5}:W");
	/* Alone they would fit, but not beside the cycles. */
	use_cpu("zen4");
	ASSERT_PLANS(.events = "{r1,r2,r4,r5,r6,r7}:W,r8", .mode = PLAN_ROTATE);
	EXPECT_EQ(2, plan.runs[0].params.nr_sets);
}

TEST(a_pinned_event_is_in_every_set)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "r1,r2,r3,r4,r5,r6,r7,branches:SD", .mode = PLAN_ROTATE);
	ASSERT_EQ(3, plan.runs[0].params.nr_sets);
	EXPECT_EQ(7, event(7)->sets);
	EXPECT_REFUSED("r1 takes a counter in every set", .events = "{r1,r2,r3,r4}:D,r5",
		       .mode = PLAN_ROTATE);
}

TEST(detail_adds_what_the_cpu_has_on_every_model)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "LLC-loads", .detail = 1);
	ASSERT_EQ(4, plan.columns.count);
	EXPECT_STREQ("LLC-load-misses", plan.columns.names[3]);
	ASSERT_PLANS(.detail = 3, .mode = PLAN_ROTATE);
	EXPECT_EQ(17, plan.columns.count);
	EXPECT_SAID("lacks: L1-icache-loads, L1-dcache-prefetches, L1-dcache-prefetch-misses");
	for (const struct model *model = models; model->name; model++) {
		use_cpu(model->name);
		ASSERT_PLANS(.detail = 3, .mode = PLAN_ROTATE);
	}
}

TEST(what_fits_does_not_rotate)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "r1,r2", .mode = PLAN_ROTATE);
	EXPECT_EQ(1, plan.runs[0].params.nr_sets);
	EXPECT_EQ(2, plan.runs[0].params.nr_events);
}

TEST(each_set_has_its_own_cycles)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "mul:u,r2:u,r3:u,cs", .mode = PLAN_ROTATE);
	ASSERT_EQ(3, plan.runs[0].params.nr_sets);
	ASSERT_EQ(7, plan.runs[0].params.nr_events);
	EXPECT_EQ(7, event(3)->sets);
	for (unsigned int set = 0; set < 3; set++) {
		EXPECT_EQ(RAWPMC_EVENT_SET_CYCLES, event(4 + set)->flags);
		EXPECT_EQ(1U << set, event(4 + set)->sets);
		EXPECT_EQ(0, event(4 + set)->counter);
		EXPECT_EQ(0x79 | USR, event(4 + set)->select);
		EXPECT_EQ(RAWPMC_NO_COLUMN, event(4 + set)->column);
	}
}

TEST(users_cycles_are_the_sets_cycles)
{
	use_cpu("pentium-m");
	ASSERT_PLANS(.events = "cycles,r1:u,r2", .mode = PLAN_ROTATE);
	ASSERT_EQ(2, plan.runs[0].params.nr_sets);
	EXPECT_EQ(0, event(1)->column);
	EXPECT_EQ(RAWPMC_EVENT_SET_CYCLES, event(1)->flags);
	EXPECT_EQ(0x79 | BOTH, event(1)->select);
}

TEST(events_with_room_in_every_set_stay_exact)
{
	use_cpu("skylake");
	ASSERT_PLANS(.events = "instructions,r1:u,r2:u,r3:u,r4:u,r5:u,r6:u", .mode = PLAN_ROTATE);
	ASSERT_EQ(2, plan.runs[0].params.nr_sets);
	for (unsigned int i = 0; i < 7; i++)
		EXPECT_EQ(i < 3, event(i)->sets == 3);
	EXPECT_EQ(RAWPMC_EVENT_FIXED, event(7)->kind);
	EXPECT_EQ(0x3c | USR, event(7)->select);
}

TEST(impossible_rotations_are_refused)
{
	use_cpu("pentium-m");
	EXPECT_REFUSED("rotation keeps one for cycles", .events = "r1,r2", .trigger = "branches",
		       .mode = PLAN_ROTATE);
	EXPECT_REFUSED("cycles on one counter", .events = "mul,flops,r1", .mode = PLAN_ROTATE);
	EXPECT_REFUSED("up to 32 sets", .events = many(33, ""), .mode = PLAN_ROTATE);
	use_cpu("skylake");
	EXPECT_REFUSED("the limit is 64", .events = many(60, ":u"), .mode = PLAN_ROTATE);
}

TEST_HARNESS_MAIN
