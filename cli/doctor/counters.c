// SPDX-License-Identifier: GPL-2.0
/* A loop of known length on every counter. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "doctor/doctor.h"
#include "events/resolve.h"
#include "events/rules.h"
#include "rows/row.h"

#define N LOOP_INSTRUCTIONS
/* For the calls round the loop, and the instruction that silicon adds at each interrupt. */
#define SLACK (N / 500)
/* Another task on the CPU spoils an attempt, but hardly all of them. */
#define ATTEMPTS 5
#define OVERFLOWS 4
#define INSTRUCTIONS_CODE 0x00c0

/* General counters count as the first. Cycles and slots can only be held to wide bounds. */
static const struct trial fixed_trials[] = {
	{ .event = "instructions", .least = N, .most = N + SLACK },
	{ .event = "cycles", .least = N / 16, .most = N * 100ULL },
	{ .event = "ref-cycles", .least = N / 64, .most = N * 1000ULL },
	{ .event = "slots", .least = N / 4, .most = N * 1000ULL },
	{ .event = "topdown-bad-spec", .least = 1, .most = N * 1000ULL },
	{ .event = "topdown-fe-bound", .least = 1, .most = N * 1000ULL },
	{ .event = "topdown-retiring", .least = N / 4, .most = N * 4ULL },
};

static const char in_use[] = "it is counting for someone else";
static const char starved[] = "it missed most of a known loop";

struct test {
	struct diagnosis *diagnosis;
	struct live *live;
	struct rawpmc_pmu_info pmu;
	struct trial trials[RAWPMC_MAX_EVENTS];
	unsigned int nr_trials;
	enum rawpmc_refusal refusal; /* the latest */
	int refused_trial;
	bool is_first; /* of the CPUs */
};

static void run_loop(void)
{
	unsigned int turns = N / 2;

	__asm__ volatile("1: dec %0; jnz 1b" : "+r"(turns) : : "cc", "memory");
}

static void plan_trials(struct test *test)
{
	uint64_t fixed = test->pmu.fixed & ((1U << ARRAY_SIZE(fixed_trials)) - 1);
	uint32_t general;
	struct core core;

	core_init(&core, &test->pmu);
	general = test->pmu.general & rules_counters(&core, INSTRUCTIONS_CODE | RAWPMC_SELECT_USR);
	if (general != test->pmu.general)
		diagnose(test->diagnosis, VERDICT_NOTE, "errata", NULL,
			 "%s cannot count user mode alone, so :u events go elsewhere",
			 counters_text(test->pmu.general & ~general).text);
	for_each_bit(counter, general | fixed << FIRST_FIXED) {
		struct trial *trial = &test->trials[test->nr_trials++];

		*trial = fixed_trials[counter < FIRST_FIXED ? 0 : counter - FIRST_FIXED];
		trial->counter = counter;
	}
}

/* Configure the trials that have no flaw yet. Each event's column is its trial. */
static int configure(struct test *test, struct run_cpu *cpu)
{
	static const struct encoding instructions = {
		.select = INSTRUCTIONS_CODE | RAWPMC_SELECT_USR,
		.constraint.counters = ~0ULL,
	};
	struct run run = { .params.nr_sets = 1, .nr_cpus = 1, .cpus = cpu };
	struct live *live = test->live;
	struct rawpmc_event *events = cpu->events;
	int error;

	for (unsigned int i = 0; i < test->nr_trials; i++) {
		struct rawpmc_event *event = &events[run.params.nr_events];

		if (test->trials[i].flaw)
			continue;
		*event = (struct rawpmc_event){ .sets = 1, .column = i };
		snprintf(event->name, sizeof(event->name), "%s:u", test->trials[i].event);
		encoding_assign(&instructions,
				(struct assignment){ .counter = test->trials[i].counter }, event);
		run.params.nr_events++;
	}
	if (!run.params.nr_events)
		return 0;
	live->plan.columns.count = test->nr_trials;
	error = live_configure(live, &run);
	test->refusal = live->refusal;
	test->refused_trial =
		live->refusal && live->refused_event >= 0 ? events[live->refused_event].column : -1;
	return error ?: run.params.nr_events;
}

static const char *flaw_of(enum rawpmc_refusal refusal)
{
	switch (refusal) {
	case RAWPMC_REFUSED_FAKE_PMU:
		return "it does not keep what is written to it";
	case RAWPMC_REFUSED_DEAD_COUNTER:
		return "dead: it takes writes but never counts";
	case RAWPMC_REFUSED_STARVED:
		return starved;
	case RAWPMC_REFUSED_MSR_FAULT:
		return "its MSRs fault";
	default:
		return NULL;
	}
}

static int count_loop(struct live *live)
{
	int error = live_start(live);

	if (!error) {
		run_loop();
		live_stop(live);
	}
	return error;
}

static int take_counts(struct test *test)
{
	return -ENOSYS;
}

/* Leave out the counters that the module objected to. Returns whether any was new. */
static bool drop_refused(struct test *test)
{
	uint64_t busy = test->pmu.general_busy | (uint64_t)test->pmu.fixed_busy << FIRST_FIXED;
	bool dropped = false;

	if (flaw_of(test->refusal) && test->refused_trial >= 0) {
		test->trials[test->refused_trial].flaw = flaw_of(test->refusal);
		return true;
	}
	if (test->refusal != RAWPMC_REFUSED_COUNTER_BUSY)
		return false;
	for (struct trial *trial = test->trials; trial < test->trials + test->nr_trials; trial++) {
		if (trial->flaw || !(busy >> trial->counter & 1))
			continue;
		trial->flaw = in_use;
		dropped = true;
	}
	return dropped;
}

static int attempt(struct test *test)
{
	struct rawpmc_event events[RAWPMC_MAX_EVENTS];
	struct run_cpu cpu = { .pmu = test->pmu, .events = events };
	int result;

	do {
		result = configure(test, &cpu);
	} while (result < 0 && drop_refused(test));
	if (result > 0)
		result = count_loop(test->live) ?: take_counts(test);
	live_release(test->live);
	return result;
}

static bool any_overcounts(const struct test *test)
{
	for (unsigned int i = 0; i < test->nr_trials; i++)
		if (!test->trials[i].flaw && test->trials[i].count > test->trials[i].most)
			return true;
	return false;
}

static void diagnose_intruder(const struct test *test)
{
	diagnose(
		test->diagnosis, VERDICT_FAIL, "owner",
		"end the tool that writes the MSRs (LIKWID, PCM, VTune), or turn off the firmware's power monitoring",
		"someone else is using counters of CPU %u", test->pmu.cpu);
}

static void diagnose_refusal(const struct test *test, int error)
{
	const struct rawpmc_pmu_info *pmu = &test->pmu;

	if (test->refusal == RAWPMC_REFUSED_RESERVED)
		diagnose(
			test->diagnosis, VERDICT_FAIL, "owner",
			"end the program that uses perf events; 'sudo ls -l /proc/*/fd | grep perf_event' finds it",
			"perf, a profiler or a virtual machine has reserved the counters");
	else if (test->refusal == RAWPMC_REFUSED_CPU_TAKEN)
		diagnose(test->diagnosis, VERDICT_FAIL, "owner",
			 "wait for it to end, or choose other CPUs with -c",
			 "another rawpmc measurement has CPU %u", pmu->cpu);
	else if (test->refusal == RAWPMC_REFUSED_COUNTER_BUSY)
		diagnose_intruder(test);
	else
		diagnose(
			test->diagnosis, VERDICT_FAIL, "counters",
			"look in dmesg, and report it with the file from 'rawpmc doctor --report FILE'",
			"cannot count on CPU %u: %s", pmu->cpu, strerror(-error));
}

static void diagnose_trials(const struct test *test)
{
	unsigned int taken = 0, flawed = 0, failed = 0, low = 0;

	for (unsigned int i = 0; i < test->nr_trials; i++) {
		diagnose_trial(test->diagnosis, test->pmu.cpu, &test->trials[i]);
		taken += test->trials[i].flaw == in_use;
		flawed += test->trials[i].flaw != NULL;
		low += test->trials[i].flaw == starved ||
		       (!test->trials[i].flaw && test->trials[i].count < test->trials[i].least);
		failed += !trial_passed(&test->trials[i]);
	}
	if (taken)
		diagnose_intruder(test);
	else if (low && test->pmu.features & RAWPMC_PMU_HYPERVISOR)
		diagnose(
			test->diagnosis, VERDICT_FAIL, "counters", STARVED_FIX,
			"%u of the %u counters of CPU %u get no hardware, probably because the hypervisor's host is using it",
			low, test->nr_trials, test->pmu.cpu);
	else if (flawed && failed == test->nr_trials)
		diagnose(
			test->diagnosis, VERDICT_FAIL, "pmu",
			"a hypervisor is faking the PMU: turn on its virtual PMU, or use bare metal",
			"the MSRs of CPU %u accept writes but never count", test->pmu.cpu);
	else if (flawed)
		diagnose(
			test->diagnosis, VERDICT_FAIL, "counters",
			"use other CPUs or fewer events, and update the firmware and microcode; a run that needs such a counter is refused",
			"%u of the %u counters of CPU %u cannot count", flawed, test->nr_trials,
			test->pmu.cpu);
	else if (failed)
		diagnose(
			test->diagnosis, VERDICT_FAIL, "counters",
			"try again when the CPU is idle; if it stays so, report it with the file from 'rawpmc doctor --report FILE'",
			"CPU %u miscounts a loop of %d instructions", test->pmu.cpu, N);
}

static void diagnose_limits(struct diagnosis *diagnosis, const struct rawpmc_pmu_info *pmu)
{
	if (pmu->features & RAWPMC_PMU_TSX_ERRATUM)
		diagnose(diagnosis, VERDICT_NOTE, "errata", NULL,
			 "general counter 3 is withheld, as TSX would corrupt it");
	if (!(pmu->features & RAWPMC_PMU_OVERFLOW))
		diagnose(diagnosis, VERDICT_NOTE, "apic", "boot with the kernel option 'lapic'",
			 "without a local APIC there is no overflow interrupt, so no N:EVENT");
}

/* If an overflow does not interrupt, the timer takes its snapshot, and flags that row late. */
static void check_overflow(const struct test *test)
{
	struct live_request request = test->live->request;
	struct live *live;
	unsigned int interrupts = 0;

	request.plan.trigger = "instructions:u";
	request.params.period = N / OVERFLOWS;
	request.every = true;
	if (live_open(&live, &request) || live_plan(live) ||
	    live_configure(live, live->plan.runs) || count_loop(live)) {
		diagnose(test->diagnosis, VERDICT_FAIL, "overflow", NULL, "%s",
			 rawpmc_last_error());
	} else {
		diagnose(test->diagnosis, interrupts ? VERDICT_PASS : VERDICT_FAIL, "overflow",
			 interrupts ? NULL : "use -i TIME in place of N:EVENT",
			 "%u interrupts in %u periods", interrupts, OVERFLOWS);
	}
	live_close(live);
}

/* Returns whether it is worth going on to the next CPU. */
static bool check_cpu(struct test *test, unsigned int cpu)
{
	unsigned int failed = test->diagnosis->verdicts[VERDICT_FAIL];
	struct live_request request = {};
	int error;

	cpuset_add(&request.cpus, cpu);
	error = cpuset_bind(&request.cpus);
	if (error) {
		diagnose(test->diagnosis, VERDICT_SKIP, "counters", NULL,
			 "this process cannot run on CPU %u: %s", cpu, strerror(-error));
		return true;
	}
	error = live_open(&test->live, &request);
	if (test->live && test->live->pmus)
		test->pmu = *test->live->pmus;
	if (error || !test->live) {
		if (test->pmu.refusal)
			diagnose_no_pmu(test->diagnosis, &test->pmu);
		else
			diagnose_refusal(test, error);
		return false;
	}
	diagnose_pmu(test->diagnosis, &test->pmu);
	diagnose_limits(test->diagnosis, &test->pmu);
	if (test->is_first && test->pmu.features & RAWPMC_PMU_ENCLAVE)
		diagnose(
			test->diagnosis, VERDICT_NOTE, "sgx",
			"to count inside one, build it for debugging and add --enclave-opt-in (or, with Intel's SDK, set SGX_DBG_OPTIN=1)",
			"in an SGX enclave all but fixed cycles stop, and rows are flagged 'enclave'");

	plan_trials(test);
	for (unsigned int i = 0; !i || (!error && i < ATTEMPTS && any_overcounts(test)); i++)
		error = attempt(test);
	if (error)
		diagnose_refusal(test, error);
	else
		diagnose_trials(test);
	if (test->diagnosis->verdicts[VERDICT_FAIL] == failed &&
	    test->pmu.features & RAWPMC_PMU_OVERFLOW)
		check_overflow(test);
	if (test->diagnosis->verdicts[VERDICT_FAIL] == failed && test->is_first)
		check_freeze(test->diagnosis, cpu);
	return test->refusal != RAWPMC_REFUSED_RESERVED;
}

void check_counters(struct diagnosis *diagnosis, const struct cpuset *cpus)
{
	bool more = true;

	for (int cpu = cpuset_next(cpus, 0); more && cpu >= 0; cpu = cpuset_next(cpus, cpu + 1)) {
		struct test test = { .diagnosis = diagnosis,
				     .is_first = cpu == cpuset_next(cpus, 0) };

		more = check_cpu(&test, cpu);
		live_close(test.live);
	}
}
