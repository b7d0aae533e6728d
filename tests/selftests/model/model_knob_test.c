// SPDX-License-Identifier: GPL-2.0
/* The knobs that stage faults of the counters do what they say. */
#include <sys/stat.h>

#include "model.h"

#define PAGE 4096

/* Returns the symbol's address, and how far it is to the next. */
static uint64_t kernel_symbol(const char *wanted, uint64_t *size)
{
	FILE *symbols = fopen("/proc/kallsyms", "r");
	uint64_t found = 0;
	char line[512];

	while (symbols && fgets(line, sizeof(line), symbols)) {
		uint64_t address = strtoull(line, NULL, 16);
		char *name = strrchr(line, ' ') + 1;

		if (found && address > found) {
			*size = address - found;
			fclose(symbols);
			return found;
		}
		if (!strncmp(name, wanted, strlen(wanted)) && name[strlen(wanted)] == '\n')
			found = address;
	}
	errx(1, "the kernel has no %s", wanted);
}

TEST_F(model, overcount_adds_one_for_each_interruption)
{
	uint64_t count[2], added[2];

	for (int on = 0; on < 2; on++) {
		char *memory =
			mmap(NULL, 10 * PAGE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		uint64_t interruptions;

		usleep(1000);
		rig_set(CPU, RIG_OVERCOUNT, on);
		interruptions = user_tally(RIG_INTERRUPTS) + user_tally(RIG_PAGE_FAULTS);
		added[on] = user_tally(RIG_OVERCOUNTED);
		count[on] = user_tally(RIG_INSTRUCTIONS);
		for (int page = 0; page < 10; page++)
			__asm__ volatile("movb $0, %0" : "=m"(memory[page * PAGE]));
		spin(300 * TURNS);
		count[on] = user_tally(RIG_INSTRUCTIONS) - count[on];
		added[on] = user_tally(RIG_OVERCOUNTED) - added[on];
		interruptions =
			user_tally(RIG_INTERRUPTS) + user_tally(RIG_PAGE_FAULTS) - interruptions;
		EXPECT_LT(10, interruptions);
		EXPECT_EQ(on ? interruptions : 0, added[on]);
	}
	EXPECT_EQ(count[0] + added[1], count[1]);
}

TEST_F(model, ticks_wrap_the_counter_while_halted)
{
	uint64_t rate = BIT(pmu()->bits) >> 28, counted = rig_counted(CPU, 0), began, took;

	NEED_PMU();
	start(0, RIG_TICK_EVENT | USR);
	began = now();
	rig_set(CPU, RIG_TICK_RATE, rate);
	usleep(300000);
	rig_set(CPU, RIG_TICK_RATE, 0);
	took = now() - began;
	counted = rig_counted(CPU, 0) - counted;
	EXPECT_LT(BIT(pmu()->bits), counted);
	EXPECT_GE(took + took / 100, counted / rate);
	EXPECT_EQ(counted % BIT(pmu()->bits), rdmsr(counter_msr(0)));
}

TEST_F(model, dead_counter_holds_its_value)
{
	NEED_PMU();
	rig_set(CPU, RIG_DEAD_COUNTERS, BIT(1));
	start(0, INSTRUCTIONS | USR);
	start(1, INSTRUCTIONS | USR);
	wrmsr(counter_msr(1), 77);
	EXPECT_EQ(TURN * TURNS, gain(rdmsr, counter_msr(0)));
	EXPECT_EQ(77, rdmsr(counter_msr(1)));
}

TEST_F(model, starved_counter_gains_only_what_traps)
{
	uint64_t user, kernel;

	NEED_PMU();
	allow_rdpmc("2");
	start(0, INSTRUCTIONS | USR);
	start(1, INSTRUCTIONS | OS);
	spin(TURNS);
	rig_set(CPU, RIG_STARVED_COUNTERS, BIT(0) | BIT(1));
	EXPECT_EQ(BIT(0) | BIT(1), tally(RIG_ARMED));
	user = __builtin_ia32_rdpmc(0);
	EXPECT_LT(TURN * TURNS, user);
	kernel = rdmsr(counter_msr(1));
	spin(TURNS);
	wrmsr(counter_msr(0), user + 1);
	EXPECT_EQ(kernel + 2, rdmsr(counter_msr(1)));
	for (int reads = 1; reads < 3; reads++) {
		uint32_t low;

		__asm__ volatile("rdpmc" : "=a"(low) : "c"(0) : "edx");
		EXPECT_EQ(user + reads, low);
	}

	rig_set(CPU, RIG_STARVED_COUNTERS, BIT(1));
	EXPECT_GT(user + TURN * TURNS, rdmsr(counter_msr(0)));
	EXPECT_EQ(TURN * TURNS, gain(rdmsr, counter_msr(0)));
}

TEST_F(model, counters_past_the_limit_starve)
{
	NEED_PMU();
	rig_set(CPU, RIG_COUNTER_LIMIT, 1);
	start(1, INSTRUCTIONS | USR);
	EXPECT_EQ(TURN * TURNS, gain(rdmsr, counter_msr(1)));
	start(0, INSTRUCTIONS | USR);
	EXPECT_EQ(TURN * TURNS, gain(rdmsr, counter_msr(0)));
	EXPECT_EQ(0, gain(rdmsr, counter_msr(1)));
	rig_set(CPU, RIG_COUNTER_LIMIT, 2);
	EXPECT_EQ(TURN * TURNS, gain(rdmsr, counter_msr(1)));
}

TEST_F(model, offcore_msr_ignores_writes)
{
	NEED(pmu()->fixed && !rig_cpu_is("core2") && !rig_cpu_is("future"), "offcore MSR");
	wrmsr(0x1a6, 1);
	rig_set(CPU, RIG_IGNORE_EXTRA_WRITES, 1);
	wrmsr(0x1a6, 2);
	EXPECT_EQ(1, rdmsr(0x1a6));
}

TEST_F(model, amd_overcounts_what_retires)
{
	NEED(pmu()->stride == 2, "such erratum");
	rig_set(CPU, RIG_RETIRE_OVERCOUNT, 1);
	start(0, INSTRUCTIONS | USR);
	start(1, 0xd1 | USR);
	EXPECT_GE(2, gain(rdmsr, counter_msr(0)) + 1 - TURN * TURNS * 17 / 16);
	EXPECT_EQ(TURNS, gain(rdmsr, counter_msr(1)));

	EXPECT_FALSE(can_write(select_msr(3), BIT(43)));
	ASSERT_EQ(rig_cpu_is("zen3"), can_write(select_msr(2), BIT(43)));
	if (rig_cpu_is("zen3")) {
		start(2, INSTRUCTIONS | USR | BIT(43));
		EXPECT_EQ(TURN * TURNS, gain(rdmsr, counter_msr(2)));
	}
}

TEST_F(model, fake_pmu_reads_zero)
{
	NEED_PMU();
	rig_set(CPU, RIG_READ_ZERO, 1);
	start(0, INSTRUCTIONS | USR);
	EXPECT_EQ(0, rdmsr(select_msr(0)));
	EXPECT_EQ(0, rdmsr(counter_msr(0)));
}

TEST_F(model, nth_access_faults_once)
{
	uint64_t staged = tally(RIG_STAGED_FAULTS);

	NEED_PMU();
	rig_set(CPU, RIG_FAULT_AFTER, 3);
	EXPECT_TRUE(can_write(counter_msr(0), 1));
	EXPECT_TRUE(can_read(counter_msr(0)));
	EXPECT_EQ(staged, tally(RIG_STAGED_FAULTS));
	EXPECT_FALSE(can_write(counter_msr(0), 2));
	EXPECT_EQ(1, rdmsr(counter_msr(0)));
	EXPECT_EQ(staged + 1, tally(RIG_STAGED_FAULTS));
}

TEST_F(model, access_takes_time)
{
	uint64_t began = now();

	rig_set(CPU, RIG_ACCESS_DELAY, 20 * MS);
	can_read(select_msr(0));
	EXPECT_LE(began + 19 * MS, now());
}

TEST_F(model, watch_finds_a_shared_line)
{
	uint64_t shared = rig_tally(RIG_ALL_CPUS, RIG_SHARED_LINES, RIG_BOTH), size, address;
	uint64_t lines = tally(RIG_WATCHED_LINES);

	/* It exchanges a word of the process's own. */
	address = kernel_symbol(sizeof(long) == 8 ? "__x64_sys_umask" : "__ia32_sys_umask", &size);
	rig_watch(address, size);
	umask(022);
	EXPECT_LT(lines, tally(RIG_WATCHED_LINES));
	EXPECT_EQ(shared, rig_tally(RIG_ALL_CPUS, RIG_SHARED_LINES, RIG_BOTH));
	run_on(0);
	umask(022);
	EXPECT_LT(shared, rig_tally(RIG_ALL_CPUS, RIG_SHARED_LINES, RIG_BOTH));
	rig_watch(0, 0);
}

TEST_HARNESS_MAIN
