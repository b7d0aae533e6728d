// SPDX-License-Identifier: GPL-2.0
/*
 * probe FILE CPU ACTION [ARG...]: do something, and write to FILE what it cost that CPU, as lines
 * of a name and a number. The rig's tallies give instructions. Real hardware, or $BENCH_CYCLES,
 * gives TSC cycles, and only for the actions that run on the CPU.
 */
#include <err.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

#include <rawpmc.h>

#include "../selftests/rig.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MS 1000000ull
#define SETTLE_NS (20 * MS)
#define TICK_MARGIN_NS (MS / 4)
/* Fewer than the burst that marks are allowed. */
#define CALLS 1000
/* Two readings of the TSC that are further apart than this had an interrupt between them. */
#define GAP_CYCLES 300

static const struct {
	const char *name;
	enum rig_tally tally;
	enum rig_rings rings;
} meters[] = {
	{ "kernel", RIG_INSTRUCTIONS, RIG_KERNEL },
	{ "user", RIG_INSTRUCTIONS, RIG_USER },
	{ "interrupts", RIG_INTERRUPTS, RIG_BOTH },
	{ "samples", RIG_PRECISE_SAMPLES, RIG_BOTH },
	{ "rdpmc", RIG_RDPMCS, RIG_BOTH },
	{ "rdmsr", RIG_PMU_RDMSRS, RIG_BOTH },
	{ "wrmsr", RIG_PMU_WRMSRS, RIG_BOTH },
	{ "other_rdmsr", RIG_OTHER_RDMSRS, RIG_BOTH },
	{ "other_wrmsr", RIG_OTHER_WRMSRS, RIG_BOTH },
	{ "locked", RIG_LOCKED, RIG_KERNEL },
	{ "misses", RIG_CACHE_MISSES, RIG_KERNEL },
	{ "loads", RIG_LOADS, RIG_USER },
	{ "lines", RIG_WATCHED_LINES, RIG_BOTH },
	{ "shared_lines", RIG_SHARED_LINES, RIG_BOTH },
};

static FILE *out;
static int cpu;
static bool simulated;
static uint64_t began[ARRAY_SIZE(meters)], began_ns;

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void put(const char *name, uint64_t value)
{
	fprintf(out, "%s %llu\n", name, (unsigned long long)value);
}

static void read_meters(uint64_t *values)
{
	for (size_t i = 0; simulated && i < ARRAY_SIZE(meters); i++)
		values[i] = rig_tally(cpu, meters[i].tally, meters[i].rings);
}

static void begin(void)
{
	began_ns = now();
	read_meters(began);
}

static void end(void)
{
	uint64_t ended[ARRAY_SIZE(meters)];

	read_meters(ended);
	put("ns", now() - began_ns);
	for (size_t i = 0; simulated && i < ARRAY_SIZE(meters); i++)
		put(meters[i].name, ended[i] - began[i]);
}

static void move_to(int target)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(target, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "moving to CPU %d", target);
}

/* About 10 us of the rig's time, mostly in NOPs, which cost the emulator nothing. */
static void work(bool with_loads)
{
	unsigned long turns = 100;

	if (with_loads)
		__asm__ volatile("1: .fill 90, 1, 0x90; .rept 8; cmpl $0, %1; .endr; dec %0; jnz 1b"
				 : "+r"(turns)
				 : "m"(cpu));
	else
		__asm__ volatile("1: .fill 98, 1, 0x90; dec %0; jnz 1b" : "+r"(turns));
}

static void work_for(uint64_t ns)
{
	for (uint64_t until = now() + ns; now() < until;)
		work(false);
}

static void add_up_gaps(uint64_t ns)
{
	uint64_t until = now() + ns, stolen = 0, gaps = 0;

	while (now() < until) {
		uint64_t last = __rdtsc();

		for (int i = 0; i < 100000; i++) {
			uint64_t tsc = __rdtsc();

			if (tsc - last > GAP_CYCLES) {
				stolen += tsc - last;
				gaps++;
			}
			last = tsc;
		}
	}
	put("kernel", stolen);
	put("interrupts", gaps);
}

/* spin MS: keep the CPU busy in user mode. */
static void spin(char **args)
{
	move_to(cpu);
	work_for(SETTLE_NS);
	begin();
	(simulated ? work_for : add_up_gaps)(atol(args[0]) * MS);
	end();
}

static __attribute__((noipa, optimize("no-omit-frame-pointer", "no-optimize-sibling-calls"))) void
descend(int depth, uint64_t until)
{
	if (depth > 1)
		descend(depth - 1, until);
	else
		while (now() < until)
			work(false);
}

/* deep MS FRAMES: spin under so many frames. */
static void spin_deep(char **args)
{
	move_to(cpu);
	work_for(SETTLE_NS);
	begin();
	descend(atoi(args[1]), now() + atol(args[0]) * MS);
	end();
}

/* The CPU's sum over those lines of /proc/interrupts that have one of these labels. */
static uint64_t interrupts_of(const char *labels)
{
	FILE *file = fopen("/proc/interrupts", "re");
	char line[4096], label[16];
	uint64_t sum = 0;
	int length;

	while (file && fgets(line, sizeof(line), file)) {
		char *next = line;

		if (sscanf(line, " %15[A-Z]:%n", label, &length) != 1 || !strstr(labels, label))
			continue;
		next += length;
		for (int i = 0; i < cpu; i++)
			strtoull(next, &next, 10);
		sum += strtoull(next, NULL, 10);
	}
	if (!file || fclose(file))
		err(1, "/proc/interrupts");
	return sum;
}

#define IPIS "RES CAL TLB IWI"

/* Leave out of the meters what happens until @until_ns. */
static void sit_out(uint64_t until_ns)
{
	uint64_t before[ARRAY_SIZE(meters)], after[ARRAY_SIZE(meters)];

	read_meters(before);
	while (now() < until_ns)
		work(false);
	rig_set(cpu, RIG_FLUSH_MODELS, 0);
	read_meters(after);
	for (size_t i = 0; i < ARRAY_SIZE(meters); i++)
		began[i] += after[i] - before[i];
}

/*
 * cold MS: spin, and empty the caches after each interrupt, so that every line it touches misses.
 * The kernel's own tick, whose cost varies, is left out.
 */
static void spin_cold(char **args)
{
	uint64_t ipis, seen = 0, until, time;
	struct timespec tick;

	if (!simulated)
		return spin(args);
	clock_getres(CLOCK_MONOTONIC_COARSE, &tick);
	move_to(cpu);
	rig_set(cpu, RIG_FORCE_MODELS, 1);
	work_for(SETTLE_NS);
	ipis = interrupts_of(IPIS);
	begin();
	for (until = now() + atol(args[0]) * MS; (time = now()) < until; work(false)) {
		uint64_t interrupts = rig_tally(cpu, RIG_INTERRUPTS, RIG_BOTH);
		uint64_t phase = (time + TICK_MARGIN_NS) % tick.tv_nsec;

		if (interrupts != seen)
			rig_set(cpu, RIG_FLUSH_MODELS, 0);
		seen = interrupts;
		if (phase < 2 * TICK_MARGIN_NS)
			sit_out(time - phase + 2 * TICK_MARGIN_NS);
	}
	end();
	put("ipis", interrupts_of(IPIS) - ipis);
	rig_set(cpu, RIG_FORCE_MODELS, 0);
}

static uint64_t host_exits(void)
{
	FILE *answer = popen("host-counters exits", "re");
	unsigned long long exits;

	if (!answer || fscanf(answer, "%llu", &exits) != 1 || pclose(answer))
		errx(1, "the host did not tell its exits");
	return exits;
}

/* exits MS: spin in a guest of "boot --kvm". */
static void count_exits(char **args)
{
	uint64_t exits, interrupts;

	move_to(cpu);
	exits = host_exits();
	interrupts = interrupts_of("LOC NMI");
	begin();
	work_for(atol(args[0]) * MS);
	end();
	put("interrupts", interrupts_of("LOC NMI") - interrupts);
	put("exits", host_exits() - exits);
}

/* phases MS: loads in every other millisecond of the clock, and none between. */
static void phases(char **args)
{
	uint64_t until = now() + atol(args[0]) * MS;

	move_to(cpu);
	begin();
	for (uint64_t time = now(); time < until; time = now())
		work(time / MS % 2);
	end();
}

/* wait MS: look on from CPU 0. */
static void look_on(char **args)
{
	move_to(0);
	usleep(SETTLE_NS / 1000);
	begin();
	usleep(atol(args[0]) * 1000);
	end();
}

/* watch MS START SIZE: the same, watching the stores of that kernel code. */
static void watch(char **args)
{
	move_to(0);
	usleep(SETTLE_NS / 1000);
	begin();
	rig_watch(strtoull(args[1], NULL, 0), strtoull(args[2], NULL, 0));
	usleep(atol(args[0]) * 1000);
	rig_watch(0, 0);
	end();
}

/* run COMMAND... */
static void run(char **args)
{
	struct rusage usage;
	int status;

	begin();
	if (!fork()) {
		execvp(args[0], args);
		err(127, "%s", args[0]);
	}
	/* rawpmc's status 4 says that rows were merged, which the table counts. */
	if (wait3(&status, 0, &usage) < 0 || (status && status != W_EXITCODE(4, 0)))
		errx(1, "%s failed", args[0]);
	end();
	put("rss_kib", usage.ru_maxrss);
}

static void yield(int times)
{
	while (times--)
		sched_yield();
}

/* switch FIFO r|w: take turns on the CPU with the probe that opens the other end of FIFO. */
static void take_turns(char **args)
{
	struct rusage before, after;

	move_to(cpu);
	if (sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }) ||
	    !fopen(args[0], args[1]))
		err(1, "meeting at %s", args[0]);
	yield(CALLS / 10);
	getrusage(RUSAGE_SELF, &before);
	begin();
	yield(10 * CALLS);
	end();
	getrusage(RUSAGE_SELF, &after);
	yield(CALLS / 10);
	put("switches", 2 * (after.ru_nivcsw - before.ru_nivcsw));
}

static int open_perf_event(uint64_t event, int leader)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_RAW,
		.size = sizeof(attr),
		.config = event,
		.read_format = PERF_FORMAT_GROUP,
	};

	return syscall(SYS_perf_event_open, &attr, 0, -1, leader, 0);
}

static int open_perf_group(void)
{
	int leader = open_perf_event(0x00c4, -1);

	if (leader < 0 || open_perf_event(0x4f2e, leader) < 0)
		err(1, "perf_event_open");
	return leader;
}

static long ask_rawpmc(int unused)
{
	return rawpmc_mark("bench");
}

static long ask_perf(int fd)
{
	uint64_t values[3];

	return read(fd, values, sizeof(values));
}

static long ask_floor(int fd)
{
	return ioctl(fd, 0);
}

static void time_calls(long (*ask)(int fd), int fd)
{
	uint64_t cycles;
	bool failed;

	move_to(cpu);
	failed = ask(fd) < 0;
	begin();
	cycles = __rdtsc();
	for (int i = 0; i < CALLS; i++)
		failed |= ask(fd) < 0;
	cycles = __rdtsc() - cycles;
	end();
	if (failed)
		errx(1, "a snapshot was refused");
	put("cycles", cycles);
	put("calls", CALLS);
}

/* ask rawpmc|perf|floor: take snapshots on request. */
static void ask(char **args)
{
	if (!strcmp(args[0], "rawpmc"))
		time_calls(ask_rawpmc, -1);
	else if (!strcmp(args[0], "perf"))
		time_calls(ask_perf, open_perf_group());
	else
		time_calls(ask_floor, open("/dev/floor", O_RDONLY));
}

static const struct {
	const char *name;
	int nr_args;
	void (*act)(char **args);
} actions[] = {
	{ "spin", 1, spin },	     { "deep", 2, spin_deep }, { "cold", 1, spin_cold },
	{ "exits", 1, count_exits }, { "phases", 1, phases },  { "wait", 1, look_on },
	{ "watch", 3, watch },	     { "run", 1, run },	       { "ask", 1, ask },
	{ "switch", 2, take_turns },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (argc < 4 + actions[i].nr_args || strcmp(argv[3], actions[i].name))
			continue;
		out = fopen(argv[1], "we");
		if (!out)
			err(1, "%s", argv[1]);
		cpu = strcmp(argv[2], "all") ? atoi(argv[2]) : RIG_ALL_CPUS;
		simulated = rig_present() && !getenv("BENCH_CYCLES");
		actions[i].act(argv + 4);
		return fclose(out) != 0;
	}
	errx(2,
	     "usage: probe FILE CPU|all spin|cold|deep|exits|phases|wait|watch|run|ask|switch ARG...");
}
