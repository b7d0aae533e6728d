// SPDX-License-Identifier: GPL-2.0
/* The simulated CPU's tallies are exact, and Linux's perf driver agrees with them. */
#include <sys/klog.h>

#include "model.h"

#define PAGE 4096
#define LINE 64
#define MIB (1 << 20)
#define KLOG_READ_ALL 3

static char *map(size_t size, int flags)
{
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags,
			    -1, 0);

	if (memory == MAP_FAILED)
		err(1, "mmap");
	return memory;
}

/* How far a user-mode tally moves over a call. */
static __attribute__((noipa)) uint64_t cost(enum rig_tally what, void (*work)(char *, size_t),
					    char *memory, size_t size)
{
	uint64_t before = user_tally(what);

	work(memory, size);
	return user_tally(what) - before;
}

/* The store is in the middle of a block, which its page fault cuts short. */
static void touch_pages(char *memory, size_t size)
{
	for (size_t at = 0; at < size; at += PAGE)
		__asm__ volatile("nop; nop; movb $1, %0; nop" : "=m"(memory[at]));
}

static void read_lines(char *memory, size_t size)
{
	for (size_t at = 0; at < size; at += LINE)
		__asm__ volatile("cmpb $0, %0" : : "m"(memory[at]));
}

static void fill(char *memory, size_t size)
{
	__asm__ volatile("rep stosb" : "+D"(memory), "+c"(size) : "a"(0) : "memory");
}

static void pause_twice(char *unused, size_t turns)
{
	__asm__ volatile("1: nop; pause; pause; dec %0; jnz 1b" : "+r"(turns));
}

static void call_kernel(char *unused, size_t turns)
{
	while (turns--)
		getppid();
}

static void branch_on_bits(char *bits, size_t size)
{
	for (size_t at = 0; at < size; at++)
		__asm__ volatile("testb $1, %0; jz 1f; nop; 1:" : : "m"(bits[at]));
}

static uint64_t perf_gain(uint64_t event)
{
	int fd = perf_open((struct perf_event_attr){ .config = event, .exclude_kernel = 1 });
	uint64_t count = gain(perf_read, fd);

	close(fd);
	return count;
}

TEST_F(model, linux_binds_its_driver)
{
	static char log[MIB];
	const char *driver = getenv("RAWPMC_RIG_DRIVER");
	char *line;

	ASSERT_NE(NULL, driver);
	ASSERT_LT(0, klogctl(KLOG_READ_ALL, log, sizeof(log) - 1));
	line = strstr(log, "Performance Events:");
	if (!line && !strstr(log, "Linux version"))
		SKIP(return, "the kernel's log no longer reaches back to the boot");
	ASSERT_NE(NULL, line);
	/* A quirk may break the line in two. */
	line[1000] = '\0';
	EXPECT_NE(NULL, strstr(line, driver))
	TH_LOG("%s", line);
}

TEST_F(model, stock_guests_are_family_15_without_a_pmu)
{
	unsigned int eax, ebx, ecx, edx;

	NEED(rig_cpu_is("qemu64") || rig_cpu_is("kvm64"), "stock identity");
	__cpuid(1, eax, ebx, ecx, edx);
	EXPECT_EQ(15, eax >> 8 & 0xf);
	EXPECT_TRUE(under_hypervisor());
	__cpuid(0xa, eax, ebx, ecx, edx);
	EXPECT_EQ(0, eax);
	wrmsr(0xc1, 1);
	wrmsr(0xc0010004, 1);
	EXPECT_EQ(0, rdmsr(0xc1) | rdmsr(0xc0010004));
}

TEST_F(model, tallies_follow_a_known_loop)
{
	EXPECT_EQ(TURN * TURNS, gain(user_tally, RIG_INSTRUCTIONS));
	EXPECT_EQ(TURNS, gain(user_tally, RIG_BRANCHES));
	EXPECT_EQ(TURNS, gain(user_tally, RIG_CONDITIONAL_BRANCHES));
	EXPECT_EQ(TURNS, gain(user_tally, RIG_LOADS));
	EXPECT_EQ(TURNS, gain(user_tally, RIG_STORES));
}

TEST_F(model, page_faults_add_no_instruction)
{
	char *memory = map(100 * PAGE, 0);
	uint64_t faulting = cost(RIG_INSTRUCTIONS, touch_pages, memory, 100 * PAGE);

	EXPECT_EQ(faulting, cost(RIG_INSTRUCTIONS, touch_pages, memory, 100 * PAGE));
	EXPECT_EQ(100, cost(RIG_PAGE_FAULTS, touch_pages, map(100 * PAGE, 0), 100 * PAGE));
}

TEST_F(model, rep_string_counts_once)
{
	char *memory = map(10 * PAGE, 0);
	uint64_t empty = cost(RIG_INSTRUCTIONS, fill, memory, 0);

	EXPECT_EQ(empty, cost(RIG_INSTRUCTIONS, fill, memory, 10 * PAGE));
	EXPECT_EQ(cost(RIG_STORES, fill, memory, 0) + PAGE, cost(RIG_STORES, fill, memory, PAGE));
}

TEST_F(model, pause_counts_once)
{
	EXPECT_EQ(cost(RIG_INSTRUCTIONS, pause_twice, NULL, 1) + 5 * 100,
		  cost(RIG_INSTRUCTIONS, pause_twice, NULL, 101));
}

TEST_F(model, system_calls_are_split_by_ring)
{
	uint64_t kernel, one, two;

	call_kernel(NULL, 1);
	one = cost(RIG_INSTRUCTIONS, call_kernel, NULL, 1);
	two = cost(RIG_INSTRUCTIONS, call_kernel, NULL, 2);
	kernel = rig_tally(CPU, RIG_INSTRUCTIONS, RIG_KERNEL);
	EXPECT_EQ(one + 1000 * (two - one), cost(RIG_INSTRUCTIONS, call_kernel, NULL, 1001));
	EXPECT_GT(30, two - one);
	EXPECT_LT(kernel + 1000 * 50, rig_tally(CPU, RIG_INSTRUCTIONS, RIG_KERNEL));
}

/* Under -icount, QEMU abandons a block that reaches a device in its middle and makes it anew. */
static void read_device(char *hpet, size_t turns)
{
	uint32_t scratch;

	__asm__ volatile("1: nop; mov %2, %1; nop; dec %0; jnz 1b"
			 : "+r"(turns), "=&r"(scratch)
			 : "m"(*hpet));
}

TEST_F(model, device_access_counts_once)
{
	char *hpet = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, open("/dev/hpet", O_RDONLY), 0);

	ASSERT_NE(MAP_FAILED, hpet);
	EXPECT_EQ(cost(RIG_INSTRUCTIONS, read_device, hpet, 1) + 5 * 100,
		  cost(RIG_INSTRUCTIONS, read_device, hpet, 101));
}

/* Stock QEMU 7.2 lets the operand of an earlier comparison into EFLAGS here. */
TEST_F(model, cmpxchg8b_keeps_the_other_flags)
{
	uint64_t cell = 0;
	uint32_t low = 0, high = 0;
	bool carry;

	__asm__ volatile("clc; jmp 1f; 1: cmp $2, %%ecx; cmpxchg8b %1"
			 : "=@ccc"(carry), "+m"(cell), "+a"(low), "+d"(high)
			 : "b"(0), "c"(1));
	EXPECT_TRUE(carry);
}

TEST_F(model, another_cpu_reads_the_same_tally)
{
	uint64_t before, after;

	run_on(0);
	before = rig_tally(CPU, RIG_STORES, RIG_USER);
	run_on(CPU);
	spin(TURNS);
	after = user_tally(RIG_STORES);
	run_on(0);
	EXPECT_LE(before + TURNS, after);
	/* Only the few stores of run_on() come after. */
	EXPECT_GT(100, rig_tally(CPU, RIG_STORES, RIG_USER) - after);
	EXPECT_LT(after, rig_tally(RIG_ALL_CPUS, RIG_STORES, RIG_USER));
}

TEST_F(model, bad_calls_are_refused)
{
	uint64_t value = 0, too_fast = BIT(25);

	EXPECT_FALSE(rig_try(RIG_CALL_TALLY, RIG_SELECTOR(999, RIG_LOADS, RIG_BOTH), &value));
	EXPECT_FALSE(rig_try(RIG_CALL_TALLY, RIG_SELECTOR(CPU, RIG_TALLIES, RIG_BOTH), &value));
	EXPECT_FALSE(rig_try(RIG_CALL_TALLY, RIG_SELECTOR(CPU, RIG_LOADS, 0), &value));
	EXPECT_FALSE(rig_try(RIG_CALL_SET, RIG_SELECTOR(CPU, RIG_SETTINGS, 0), &value));
	EXPECT_FALSE(rig_try(RIG_CALL_SET, RIG_SELECTOR(CPU, RIG_TICK_RATE, 0), &too_fast));
	EXPECT_FALSE(rig_try(RIG_CALL_NAME, RIG_NAME_SIZE, &value));
}

/* The test's own code and stack account for the slack. */
#define EXPECT_ABOUT(expected, seen)               \
	do {                                       \
		uint64_t count = (seen);           \
		EXPECT_LE(expected, count);        \
		EXPECT_GE((expected) + 16, count); \
	} while (0)

TEST_F(model, caches_hold_what_fits)
{
	char *memory = map(4 * MIB, MAP_POPULATE);

	EXPECT_EQ(0, cost(RIG_CACHE_REFERENCES, read_lines, memory, MIB));
	rig_set(CPU, RIG_FORCE_MODELS, 1);
	rig_set(CPU, RIG_FLUSH_MODELS, 0);
	EXPECT_ABOUT(MIB / LINE, cost(RIG_CACHE_MISSES, read_lines, memory, MIB));
	EXPECT_ABOUT(MIB / LINE, cost(RIG_CACHE_HITS_E, read_lines, memory, MIB));
	fill(memory, MIB / 8);
	EXPECT_ABOUT(MIB / 8 / LINE, cost(RIG_CACHE_HITS_M, read_lines, memory, MIB));

	read_lines(memory, PAGE);
	EXPECT_ABOUT(0, cost(RIG_CACHE_REFERENCES, read_lines, memory, PAGE));
	read_lines(memory, 4 * MIB);
	EXPECT_ABOUT(4 * MIB / LINE, cost(RIG_CACHE_MISSES, read_lines, memory, 4 * MIB));
	EXPECT_ABOUT(4 * MIB / PAGE, cost(RIG_DTLB_LOAD_WALKS, read_lines, memory, 4 * MIB));
}

TEST_F(model, random_branches_are_mispredicted)
{
	static char bits[TURNS];

	rig_set(CPU, RIG_FORCE_MODELS, 1);
	EXPECT_GT(TURNS / 100, cost(RIG_BRANCH_MISSES, branch_on_bits, bits, TURNS));
	srandom(1);
	for (int i = 0; i < TURNS; i++)
		bits[i] = random();
	EXPECT_LT(TURNS / 3, cost(RIG_BRANCH_MISSES, branch_on_bits, bits, TURNS));
	EXPECT_LT(cost(RIG_INSTRUCTIONS, branch_on_bits, bits, TURNS) + 4 * TURNS,
		  cost(RIG_CYCLES, branch_on_bits, bits, TURNS));
}

TEST_F(model, perf_counts_a_known_loop_exactly)
{
	NEED_PMU();
	for (int cpu = 0; cpu <= CPU; cpu += CPU) {
		run_on(cpu);
		EXPECT_EQ(TURN * TURNS, perf_gain(PERF_COUNT_HW_INSTRUCTIONS));
		EXPECT_EQ(TURNS, perf_gain(PERF_COUNT_HW_BRANCH_INSTRUCTIONS));
		EXPECT_EQ(TURN * TURNS, perf_gain(PERF_COUNT_HW_CPU_CYCLES));
	}
}

TEST_F(model, perf_counts_cache_misses)
{
	char *memory = map(MIB, MAP_POPULATE);
	uint64_t before;
	int fd;

	NEED_PMU();
	fd = perf_open((struct perf_event_attr){ .config = PERF_COUNT_HW_CACHE_MISSES,
						 .exclude_kernel = 1 });
	rig_set(CPU, RIG_FLUSH_MODELS, 0);
	perf_read(fd);
	before = perf_read(fd);
	read_lines(memory, MIB);
	EXPECT_ABOUT(MIB / LINE, perf_read(fd) - before);
}

TEST_HARNESS_MAIN
