// SPDX-License-Identifier: GPL-2.0
/* The simulated PMU's registers are as awkward as the manuals say. */
#include <setjmp.h>
#include <signal.h>

#include "model.h"

#define LOOP (TURN * TURNS)
#define MISCOUNT(n) ((n)*3 / 4)
#define RDPMC_FIXED BIT(30)

static sigjmp_buf recovery;

static void recover(int signal)
{
	siglongjmp(recovery, 1);
}

static uint64_t rdpmc(uint32_t index)
{
	return __builtin_ia32_rdpmc(index);
}

static bool can_rdpmc(uint32_t index)
{
	signal(SIGSEGV, recover);
	if (sigsetjmp(recovery, 1))
		return false;
	__asm__ volatile("rdpmc" : : "c"(index) : "eax", "edx");
	return true;
}

static uint64_t general_gain(unsigned int n, uint64_t event)
{
	start(n, event | USR);
	return gain(rdmsr, counter_msr(n));
}

/* Leaves lines in states E and M, then comes back to them and to fresh ones. */
static uint64_t count_cache_work(uint64_t event)
{
	static char memory[1 << 18];

	start(0, event | USR);
	rig_set(CPU, RIG_FLUSH_MODELS, 0);
	wrmsr(counter_msr(0), 0);
	for (size_t at = 0; at < 2 * sizeof(memory); at += 64) {
		char *line = &memory[at % sizeof(memory)];

		if (at & 64)
			__asm__ volatile("movb $0, %0" : "=m"(*line));
		else
			__asm__ volatile("cmpb $0, %0" : : "m"(*line));
	}
	return rdmsr(counter_msr(0));
}

TEST_F(model, just_the_listed_counters_exist)
{
	bool v6 = pmu()->stride == 4;

	/* K8's counters follow its selects without a gap. */
	for (int n = 0; n < (rig_cpu_is("k8") ? 4 : 10); n++) {
		EXPECT_EQ(!!(pmu()->general & BIT(n)), can_read(select_msr(n)));
		EXPECT_EQ(!!(pmu()->general & BIT(n)), can_write(counter_msr(n), 0));
	}
	for (int n = 0; n < 8; n++)
		EXPECT_EQ(!!(pmu()->fixed & BIT(n)),
			  can_read(v6 ? 0x1980 + 4 * n : FIXED_COUNTER + n));
	EXPECT_EQ(pmu()->global_control == GLOBAL_CONTROL, can_read(GLOBAL_CONTROL));
	EXPECT_EQ(pmu()->global_control == AMD_GLOBAL_CONTROL, can_read(AMD_GLOBAL_CONTROL));
	EXPECT_FALSE(can_read(pmu()->amd ? 0x186 : 0xc0010000));
}

TEST_F(model, every_general_counter_counts)
{
	NEED_PMU();
	if (rig_cpu_is("skylake-tsx"))
		wrmsr(0x10f, 1);
	for (int n = 0; n < 10; n++) {
		if (pmu()->general & BIT(n))
			EXPECT_EQ(rig_cpu_is("broadwell") && n >= 4 ? 0 : LOOP,
				  general_gain(n, INSTRUCTIONS));
	}
}

TEST_F(model, broadwell_upper_counters_need_kernel_mode)
{
	NEED(rig_cpu_is("broadwell"), "such erratum");
	for (int n = 4; n < 8; n++) {
		start(n, INSTRUCTIONS | USR);
		spin(TURNS);
		EXPECT_EQ(0, rdmsr(counter_msr(n)));
		start(n, INSTRUCTIONS | OS);
		EXPECT_LT(0, rdmsr(counter_msr(n)));
		start(n, INSTRUCTIONS | USR | OS);
		spin(TURNS);
		EXPECT_LT(LOOP, rdmsr(counter_msr(n)));
	}
}

TEST_F(model, armed_shows_what_is_enabled)
{
	NEED_PMU();
	EXPECT_EQ(0, tally(RIG_ARMED));
	start(1, INSTRUCTIONS | USR);
	EXPECT_EQ(BIT(1), tally(RIG_ARMED));
	wrmsr(pmu()->global_control ?: select_msr(1), 0);
	EXPECT_EQ(0, tally(RIG_ARMED));
}

TEST_F(model, reserved_bits_fault)
{
	uint64_t faults = tally(RIG_PMU_FAULTS);

	NEED_PMU();
	EXPECT_FALSE(can_write(select_msr(0), BIT(63)));
	EXPECT_EQ(faults + 1, tally(RIG_PMU_FAULTS));
	EXPECT_EQ(pmu()->stride == 4, can_write(select_msr(0), BIT(47)));
	EXPECT_EQ(pmu()->stride == 2, can_write(select_msr(0), BIT(35)));
	if (pmu()->global_control)
		EXPECT_FALSE(can_write(pmu()->global_control, BIT(12)));
	if (pmu()->fixed) {
		EXPECT_FALSE(can_write(FIXED_CONTROL, BIT(28)));
		EXPECT_FALSE(can_write(FIXED_COUNTER, BIT(pmu()->bits)));
		EXPECT_FALSE(can_write(GLOBAL_STATUS, 0));
	}
}

TEST_F(model, counter_writes_keep_to_the_width)
{
	uint64_t all = BIT(pmu()->bits) - 1;

	NEED_PMU();
	if (!pmu()->amd) {
		wrmsr(0xc1, 0x1280000000);
		EXPECT_EQ(all & ~0x7fffffffull, rdmsr(0xc1));
		wrmsr(0xc1, 0x127fffffff);
		EXPECT_EQ(0x7fffffff, rdmsr(0xc1));
	}
	if (counter_msr(0) != 0xc1) {
		wrmsr(counter_msr(0), 0x1280000000);
		EXPECT_EQ(0x1280000000, rdmsr(counter_msr(0)));
		EXPECT_EQ(pmu()->amd, can_write(counter_msr(0), UINT64_MAX));
		EXPECT_GE(all, rdmsr(counter_msr(0)));
	}
}

TEST_F(model, counter_wraps_and_sets_its_status)
{
	uint64_t counted = rig_counted(CPU, 0), value;

	NEED_PMU();
	wrmsr(counter_msr(0), BIT(pmu()->bits) - LOOP);
	wrmsr(select_msr(0), INSTRUCTIONS | USR | ENABLE);
	spin(TURNS);
	wrmsr(select_msr(0), 0);
	value = rdmsr(counter_msr(0));
	EXPECT_EQ(LOOP + value, rig_counted(CPU, 0) - counted);
	if (pmu()->global_control) {
		EXPECT_EQ(1, rdmsr(pmu()->global_control - 1));
		wrmsr(pmu()->global_control + 1, 1);
		EXPECT_EQ(0, rdmsr(pmu()->global_control - 1));
	}
}

TEST_F(model, enables_gate_the_count)
{
	NEED_PMU();
	EXPECT_EQ(LOOP, general_gain(1, INSTRUCTIONS));
	if (rig_cpu_is("pentium-m")) {
		EXPECT_FALSE(can_write(select_msr(1), ENABLE));
		wrmsr(select_msr(0), 0);
	} else if (pmu()->global_control) {
		wrmsr(pmu()->global_control, 1);
	} else {
		wrmsr(select_msr(1), INSTRUCTIONS | USR);
	}
	EXPECT_EQ(0, gain(rdmsr, counter_msr(1)));
}

TEST_F(model, fixed_counters_need_the_global_control)
{
	NEED(pmu()->fixed, "fixed counters");
	wrmsr(FIXED_CONTROL, 0x222);
	for (int n = 0; n < 3; n++) {
		EXPECT_EQ(0, gain(rdmsr, FIXED_COUNTER + n));
		wrmsr(GLOBAL_CONTROL, BIT(RIG_FIXED(n)));
		/* Instructions, cycles and reference cycles. Branch misses move the last two. */
		EXPECT_GE(n ? 200 : 0, llabs((long long)gain(rdmsr, FIXED_COUNTER + n) -
					     (n == 2 ? LOOP * 3 / 4 : LOOP)));
	}
}

TEST_F(model, rdpmc_needs_permission_and_a_good_index)
{
	uint64_t calls;

	EXPECT_FALSE(can_rdpmc(0));
	NEED_PMU();
	allow_rdpmc("2");
	start(0, INSTRUCTIONS | USR);
	calls = user_tally(RIG_RDPMCS);
	EXPECT_EQ(LOOP, gain(rdpmc, 0));
	EXPECT_EQ(calls + 6, user_tally(RIG_RDPMCS));
	/* On Zen, the counters of the uncore come next. */
	EXPECT_FALSE(can_rdpmc(pmu()->stride == 2 ? 64 : __builtin_ctz(~pmu()->general)));
	EXPECT_EQ(!!pmu()->fixed, can_rdpmc(RDPMC_FIXED));
	EXPECT_FALSE(can_rdpmc(RDPMC_FIXED + __builtin_ctz(~pmu()->fixed)));
}

TEST_F(model, msr_accesses_are_tallied)
{
	uint64_t reads = tally(RIG_PMU_RDMSRS), writes = tally(RIG_PMU_WRMSRS);
	uint64_t other_reads = tally(RIG_OTHER_RDMSRS), other_writes = tally(RIG_OTHER_WRMSRS);

	can_read(select_msr(0));
	can_read(select_msr(1));
	can_write(select_msr(0), 0);
	/* More than a timer tick makes. */
	for (int i = 0; i < 100; i++)
		wrmsr(0x1b, rdmsr(0x1b));
	EXPECT_EQ(reads + 2, tally(RIG_PMU_RDMSRS));
	EXPECT_EQ(writes + 1, tally(RIG_PMU_WRMSRS));
	EXPECT_LE(other_reads + 100, tally(RIG_OTHER_RDMSRS));
	EXPECT_LE(other_writes + 100, tally(RIG_OTHER_WRMSRS));
}

TEST_F(model, locked_instructions_are_tallied)
{
	uint64_t before;
	int word = 0;

	rig_set(RIG_THIS_CPU, RIG_FORCE_MODELS, 1);
	before = rig_tally(RIG_THIS_CPU, RIG_LOCKED, RIG_USER);
	__asm__ volatile("lock incl %0; incl %0; xchg %%eax, %0; xchg %%eax, %%edx"
			 : "+m"(word)
			 :
			 : "eax", "edx");
	EXPECT_EQ(before + 2, rig_tally(RIG_THIS_CPU, RIG_LOCKED, RIG_USER));
}

TEST_F(model, threshold_and_invert_count_cycles)
{
	uint64_t branches = (pmu()->amd ? 0xc2 : 0xc4) | BIT(24);

	NEED_PMU();
	EXPECT_EQ(TURNS, general_gain(0, branches));
	EXPECT_EQ(LOOP - TURNS, general_gain(0, branches | BIT(23)));
}

TEST_F(model, line_states_add_up)
{
	uint64_t event = rig_cpu_is("core2") ? 0x402e : 0x2e, hits, misses;

	NEED(rig_cpu_is("pentium-m") || rig_cpu_is("core2"), "MESI umask");
	count_cache_work(event | 0xf00);
	misses = count_cache_work(event | 0x100);
	hits = count_cache_work(event | 0xe00);
	EXPECT_LE(4096, misses);
	EXPECT_LE(4096, hits);
	EXPECT_EQ(hits + misses, count_cache_work(event | 0xf00));
	EXPECT_LE(2048, count_cache_work(event | 0x400));
	EXPECT_LE(2048, count_cache_work(event | 0x800));
	EXPECT_EQ(0, count_cache_work(event));
}

TEST_F(model, forbidden_counter_miscounts)
{
	static const struct {
		const char *cpu;
		uint64_t event, count;
		unsigned int good, bad;
	} cases[] = {
		{ "pentium-m", 0x0012, TURNS, 1, 0 }, { "core2", 0x04a1, TURNS, 0, 1 },
		{ "nehalem", 0x0f40, TURNS, 1, 2 },   { "skylake", 0x01c0, LOOP, 1, 0 },
		{ "icelake", 0x81d0, TURNS, 3, 4 },   { "skylake-tsx", 0x00c0, LOOP, 2, 3 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		if (!rig_cpu_is(cases[i].cpu))
			continue;
		EXPECT_EQ(cases[i].count, general_gain(cases[i].good, cases[i].event));
		/* Rounding may add or take one. */
		EXPECT_GE(2, general_gain(cases[i].bad, cases[i].event) + 1 -
				     MISCOUNT(cases[i].count));
		return;
	}
	NEED(false, "constraint on this core");
}

TEST_F(model, extra_msrs_affect_the_count)
{
	NEED(rig_cpu_is("skylake") || rig_cpu_is("icelake"), "such codes");
	EXPECT_EQ(0, count_cache_work(0x01b7));
	wrmsr(0x1a6, 0x10001);
	EXPECT_LE(8192, count_cache_work(0x01b7));
	EXPECT_EQ(0, count_cache_work(0x01bb));
	wrmsr(0x1a7, 0x3f84000001);
	EXPECT_EQ(1, count_cache_work(0x01bb) / 4096);
	EXPECT_EQ(0, count_cache_work(0x01c6));
	wrmsr(0x3f7, 0x11);
	EXPECT_LT(0, count_cache_work(0x01c6));
	EXPECT_FALSE(can_write(0x1a6, BIT(50)));
}

TEST_F(model, nehalem_miscounts_without_the_ritual)
{
	NEED(rig_cpu_is("nehalem"), "such erratum");
	EXPECT_EQ(TURNS, general_gain(0, 0xc4));
	EXPECT_GE(2, general_gain(0, INSTRUCTIONS) + 1 - MISCOUNT(LOOP));
	nehalem_ritual();
	EXPECT_EQ(LOOP, general_gain(0, INSTRUCTIONS));
}

/* Four operations in each turn. */
static __attribute__((noinline)) uint64_t flops_gain(void)
{
	uint64_t before;

	start(0, 0xff03 | USR);
	before = rdmsr(counter_msr(0));
	for (int i = 0; i < LOOP; i++)
		__asm__ volatile("maxps %xmm0, %xmm0");
	return rdmsr(counter_msr(0)) - before;
}

TEST_F(model, wide_amd_event_needs_merge)
{
	NEED(pmu()->stride == 2, "Merge event");
	EXPECT_EQ(MISCOUNT(4 * LOOP), flops_gain());
	start(1, 0xf000000ff);
	EXPECT_EQ(4 * LOOP, flops_gain());
	wrmsr(counter_msr(0), BIT(48) - 1);
	__asm__ volatile("maxps %xmm0, %xmm0");
	EXPECT_EQ(1, rdmsr(counter_msr(1)));
	EXPECT_EQ(0, general_gain(2, BIT(32) | INSTRUCTIONS));
}

TEST_F(model, zen3_miss_buffers_need_merge)
{
	uint64_t quarter, whole;

	NEED(rig_cpu_is("zen3"), "such event");
	count_cache_work(0x5f);
	quarter = count_cache_work(0x5f);
	start(1, 0xf000000ff);
	whole = count_cache_work(0x5f);
	EXPECT_LT(4096 * 40, whole);
	EXPECT_GE(2, whole / 4 + 1 - quarter);
}

TEST_F(model, topdown_classes_fill_the_slots)
{
	static const uint64_t classes[] = { 0x02c2, 0x08a4, 0x019c, 0x02a4 };
	uint64_t sum = 0, shares = 0, slots;

	NEED(rig_cpu_is("icelake"), "slots counter on this core");
	wrmsr(GLOBAL_CONTROL, 0);
	for (int n = 0; n < 4; n++)
		start(n + 1, classes[n] | USR);
	wrmsr(FIXED_COUNTER + 3, 0);
	wrmsr(FIXED_CONTROL, 0x2000);
	wrmsr(GLOBAL_CONTROL, 0x1e | BIT(RIG_FIXED(3)) | BIT(48));
	count_cache_work(0);
	wrmsr(GLOBAL_CONTROL, 0);

	slots = rdmsr(FIXED_COUNTER + 3);
	for (int n = 0; n < 4; n++) {
		uint64_t count = rdmsr(counter_msr(n + 1)), share = rdmsr(0x329) >> (8 * n) & 0xff;

		EXPECT_LT(0, count);
		EXPECT_GE(1, share - count * 255 / slots);
		sum += count;
		shares += share;
	}
	EXPECT_EQ(slots, sum);
	EXPECT_EQ(255, shares);
}

TEST_F(model, hybrid_cores_differ)
{
	bool v6 = rig_cpu_is("v6");
	unsigned int eax, ebx, ecx, edx;

	NEED(v6 || rig_cpu_is("hybrid"), "second kind of core");
	__cpuid(0x1a, eax, ebx, ecx, edx);
	EXPECT_EQ(0x20, eax >> 24);
	run_on(0);
	__cpuid(0x1a, eax, ebx, ecx, edx);
	EXPECT_EQ(0x40, eax >> 24);
	EXPECT_TRUE(can_read(counter_msr(v6 ? 9 : 7)));
	EXPECT_TRUE(can_read(FIXED_COUNTER + 3));
}

TEST_F(model, leaf_0x23_lists_the_counters)
{
	unsigned int eax, ebx, ecx, edx;

	NEED(pmu()->stride == 4, "leaf 0x23");
	__cpuid_count(7, 1, eax, ebx, ecx, edx);
	EXPECT_TRUE(eax & BIT(8));
	__cpuid_count(0x23, 1, eax, ebx, ecx, edx);
	EXPECT_EQ(pmu()->general, eax);
	EXPECT_EQ(pmu()->fixed, ebx);
	wrmsr(0x1905, 0xc4);
	EXPECT_EQ(0xc4, rdmsr(0x187));
	EXPECT_EQ(0, general_gain(0, BIT(40) | INSTRUCTIONS));
}

TEST_F(model, hotplug_keeps_the_registers_and_suspend_wipes_them)
{
	NEED_PMU();
	wrmsr(counter_msr(1), 1234);
	run_on(0);
	write_file("/sys/devices/system/cpu/cpu2/online", "0");
	write_file("/sys/devices/system/cpu/cpu2/online", "1");
	run_on(CPU);
	EXPECT_EQ(1234, rdmsr(counter_msr(1)));

	write_file("/sys/power/mem_sleep", "deep");
	write_file("/sys/power/state", "mem");
	run_on(CPU);
	EXPECT_NE(1234, rdmsr(counter_msr(1)));
	EXPECT_NE(0, rdmsr(counter_msr(1)));
	EXPECT_EQ(LOOP, gain(user_tally, RIG_INSTRUCTIONS));
}

TEST_HARNESS_MAIN
