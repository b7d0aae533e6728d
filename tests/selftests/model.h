/* SPDX-License-Identifier: GPL-2.0 */
/* What the tests of the simulated PMU share. They use Linux's perf and msr drivers, not rawpmc. */
#ifndef MODEL_H
#define MODEL_H

#include <cpuid.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"
#include "rig.h"

#define BIT(n) (1ull << (n))
#define MS 1000000ull

/* A small core on the hybrids; CPU 0 is a big one. */
#define CPU 2

#define USR BIT(16)
#define OS BIT(17)
#define INTERRUPT BIT(20)
#define ENABLE BIT(22)
#define INSTRUCTIONS 0xc0

#define FIXED_COUNTER 0x309
#define FIXED_CONTROL 0x38d
#define GLOBAL_STATUS 0x38e
#define GLOBAL_CONTROL 0x38f
#define STATUS_RESET 0x390
#define AMD_GLOBAL_CONTROL 0xc0000301

#define WATCHDOG "/proc/sys/kernel/nmi_watchdog"

/* The manuals' figures, kept apart from the emulator's tables. Those of CPU, where cores differ. */
static const struct pmu {
	const char *name;
	uint32_t select, counter, stride, global_control;
	unsigned int general, fixed, bits;
	bool amd;
} pmus[] = {
	{ "pentium-m", 0x186, 0xc1, 1, 0, 0x3, 0, 40 },
	{ "core2", 0x186, 0xc1, 1, GLOBAL_CONTROL, 0x3, 0x7, 40 },
	{ "nehalem", 0x186, 0xc1, 1, GLOBAL_CONTROL, 0xf, 0x7, 48 },
	{ "broadwell", 0x186, 0x4c1, 1, GLOBAL_CONTROL, 0xff, 0x7, 48 },
	{ "skylake", 0x186, 0x4c1, 1, GLOBAL_CONTROL, 0xf, 0x7, 48 },
	{ "skylake-tsx", 0x186, 0x4c1, 1, GLOBAL_CONTROL, 0xf, 0x7, 48 },
	{ "sgx", 0x186, 0x4c1, 1, GLOBAL_CONTROL, 0xf, 0x7, 48 },
	{ "icelake", 0x186, 0x4c1, 1, GLOBAL_CONTROL, 0xff, 0xf, 48 },
	{ "hybrid", 0x186, 0x4c1, 1, GLOBAL_CONTROL, 0x3f, 0x7, 48 },
	{ "v6", 0x1901, 0x1900, 4, GLOBAL_CONTROL, 0xff, 0x77, 48 },
	{ "future", 0x1901, 0x1900, 4, GLOBAL_CONTROL, 0xef, 0x7, 52 },
	{ "k8", 0xc0010000, 0xc0010004, 1, 0, 0xf, 0, 48, true },
	{ "zen2", 0xc0010200, 0xc0010201, 2, 0, 0x3f, 0, 48, true },
	{ "zen3", 0xc0010200, 0xc0010201, 2, 0, 0x3f, 0, 48, true },
	{ "zen4", 0xc0010200, 0xc0010201, 2, AMD_GLOBAL_CONTROL, 0x3f, 0, 48, true },
	{ NULL, 0x186, 0xc1, 1 },
};

static inline const struct pmu *pmu(void)
{
	const struct pmu *entry = pmus;

	while (entry->name && !rig_cpu_is(entry->name))
		entry++;
	return entry;
}

static inline void write_file(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		err(1, "%s", path);
	close(fd);
}

static inline bool watchdog_is_on(void)
{
	FILE *file = fopen(WATCHDOG, "r");
	bool on = file && fgetc(file) == '1';

	if (file)
		fclose(file);
	return on;
}

/* At real-time priority, so that all user-mode work on that CPU is the test's. */
static inline void run_on(int cpu)
{
	struct sched_param priority = { .sched_priority = 1 };
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) || sched_setscheduler(0, SCHED_FIFO, &priority))
		err(1, "moving to CPU %d", cpu);
}

/* On the calling CPU. False if the access faults. */
static inline bool access_msr(uint32_t msr, uint64_t *value, bool store)
{
	char path[32];
	ssize_t done;
	int fd;

	snprintf(path, sizeof(path), "/dev/cpu/%d/msr", sched_getcpu());
	fd = open(path, O_RDWR);
	if (fd < 0)
		err(1, "%s", path);
	done = store ? pwrite(fd, value, 8, msr) : pread(fd, value, 8, msr);
	close(fd);
	return done == 8;
}

static inline bool can_read(uint32_t msr)
{
	uint64_t value;

	return access_msr(msr, &value, false);
}

static inline bool can_write(uint32_t msr, uint64_t value)
{
	return access_msr(msr, &value, true);
}

static inline uint64_t rdmsr(uint32_t msr)
{
	uint64_t value;

	if (!access_msr(msr, &value, false))
		err(1, "reading MSR %#x", msr);
	return value;
}

static inline void wrmsr(uint32_t msr, uint64_t value)
{
	if (!can_write(msr, value))
		err(1, "writing %#llx to MSR %#x", (unsigned long long)value, msr);
}

static inline uint32_t select_msr(unsigned int n)
{
	return pmu()->select + n * pmu()->stride;
}

static inline uint32_t counter_msr(unsigned int n)
{
	return pmu()->counter + n * pmu()->stride;
}

static inline void nehalem_ritual(void)
{
	static const uint64_t selects[] = { 0x4300b5, 0x4300d2, 0x4300b1, 0x4300b1 };

	wrmsr(GLOBAL_CONTROL, 0);
	for (int n = 0; n < 4; n++)
		wrmsr(select_msr(n), selects[n]);
	wrmsr(GLOBAL_CONTROL, 0xf);
	for (int n = 0; n < 4; n++)
		wrmsr(select_msr(n), 0);
}

/* Start a general counter from 0. */
static inline void start(unsigned int n, uint64_t select)
{
	wrmsr(counter_msr(n), 0);
	if (n && rig_cpu_is("pentium-m")) {
		wrmsr(select_msr(n), select);
		wrmsr(select_msr(0), rdmsr(select_msr(0)) | ENABLE);
	} else {
		wrmsr(select_msr(n), select | ENABLE);
	}
}

/* Each turn is four instructions: a load, a store, a decrement and a conditional branch. */
#define TURN 4
static __attribute__((noinline, unused)) void spin(unsigned long turns)
{
	unsigned long cell = 0, scratch;

	__asm__ volatile("1: mov %1, %2; mov %2, %1; dec %0; jnz 1b"
			 : "+r"(turns), "+m"(cell), "=&r"(scratch));
}

/*
 * What 10,000 more turns add to a reading. The cost of taking it cancels out, and a first round
 * gets lazy binding out of the way.
 */
#define TURNS 10000
static __attribute__((noinline, unused)) uint64_t gain(uint64_t (*reading)(uint32_t), uint32_t of)
{
	uint64_t took[3];

#pragma GCC unroll 1
	for (int round = 0; round < 3; round++) {
		uint64_t before = reading(of);

		spin(1 + round * TURNS);
		took[round] = reading(of) - before;
	}
	return took[2] - took[1];
}

static inline uint64_t tally(enum rig_tally what)
{
	return rig_tally(RIG_THIS_CPU, what, RIG_BOTH);
}

static inline uint64_t user_tally(uint32_t what)
{
	return rig_tally(RIG_THIS_CPU, what, RIG_USER);
}

/* For this thread on its present CPU. */
static inline int perf_open(struct perf_event_attr attr)
{
	int fd;

	attr.size = sizeof(attr);
	fd = syscall(SYS_perf_event_open, &attr, 0, sched_getcpu(), -1, 0);
	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static inline uint64_t perf_read(uint32_t fd)
{
	uint64_t count;

	if (read(fd, &count, sizeof(count)) != sizeof(count))
		err(1, "reading a perf event");
	return count;
}

static inline uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC_RAW, &time);
	return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static inline bool under_hypervisor(void)
{
	unsigned int eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	return ecx & BIT(31);
}

/* True if it is loaded afterwards. */
static inline bool load_module(const char *path)
{
	int fd = open(path, O_RDONLY);
	bool loaded = !syscall(SYS_finit_module, fd, "", 0) || errno == EEXIST;

	close(fd);
	return loaded;
}

static inline void allow_rdpmc(const char *setting)
{
	glob_t found;

	if (!glob("/sys/bus/event_source/devices/cpu*/rdpmc", 0, NULL, &found))
		write_file(found.gl_pathv[0], setting);
	globfree(&found);
}

/* The test has CPU and its PMU, fresh from power-on, to itself. */
FIXTURE(model)
{
	bool entered, watchdog;
	uint64_t global_control;
};

FIXTURE_SETUP(model)
{
	if (!rig_present())
		SKIP(return, "tests the simulated PMU");
	run_on(CPU);
	self->watchdog = watchdog_is_on();
	if (self->watchdog)
		write_file(WATCHDOG, "0");
	if (pmu()->global_control)
		self->global_control = rdmsr(pmu()->global_control);
	self->entered = true;
	rig_set(CPU, RIG_WIPE, 0);
	if (rig_cpu_is("nehalem"))
		nehalem_ritual();
}

FIXTURE_TEARDOWN_PARENT(model)
{
	if (!self->entered)
		return;
	rig_reset();
	rig_set(CPU, RIG_WIPE, 0);
	run_on(CPU);
	if (pmu()->global_control)
		wrmsr(pmu()->global_control, self->global_control);
	allow_rdpmc("1");
	if (self->watchdog)
		write_file(WATCHDOG, "1");
}

/* Ends the test, as skipped, on a CPU that lacks what it is about. */
static inline void need(struct __test_metadata *_metadata, bool present, const char *what)
{
	if (!present)
		SKIP(_exit(0), "%s has no %s", rig_cpu_name(), what);
}

#define NEED(present, what) need(_metadata, present, what)
#define NEED_PMU() NEED(pmu()->general, "PMU")

#endif
