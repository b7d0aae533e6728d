// SPDX-License-Identifier: GPL-2.0
/* A loop of known length on every counter. */
#include <errno.h>
#include <string.h>

#include "doctor/doctor.h"
#include "process/process.h"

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
	struct rawpmc *pmc; /* during an attempt */
	uint64_t id; /* of its measurement */
	struct rawpmc_pmu_info pmu;
	struct trial trials[RAWPMC_MAX_EVENTS];
	unsigned int nr_trials;
	enum rawpmc_refusal refusal; /* the latest */
	int refused_cpu;
	uint64_t taken; /* the counters that someone else is using */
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
	uint32_t general = rawpmc_identify(&test->pmu)->user_general;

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

static struct rawpmc_event event_of(const struct trial *trial, unsigned int column)
{
	struct rawpmc_event event = {
		.select = INSTRUCTIONS_CODE |
			  RAWPMC_SELECT_USR, /* a fixed counter ignores the code */
		.sets = 1,
		.kind = trial->counter < FIRST_FIXED ? RAWPMC_EVENT_GENERAL : RAWPMC_EVENT_FIXED,
		.counter = trial->counter % FIRST_FIXED,
		.column = column,
	};

	snprintf(event.name, sizeof(event.name), "%s:u", trial->event);
	return event;
}

/*
 * Configure the trials that have no flaw yet, and return their number. Each event's column is its
 * trial. A session would not do, as it chooses the counters itself.
 */
static int configure(struct test *test)
{
	struct rawpmc_event events[RAWPMC_MAX_EVENTS];
	struct rawpmc_cpu_config cpu = { .cpu = test->pmu.cpu, .events = (uintptr_t)events };
	struct rawpmc_config config = { .nr_cpus = 1, .cpus = (uintptr_t)&cpu };
	int error;

	for (unsigned int i = 0; i < test->nr_trials; i++)
		if (!test->trials[i].flaw)
			events[config.params.nr_events++] = event_of(&test->trials[i], i);
	if (!config.params.nr_events)
		return 0;
	error = rawpmc_configure(test->pmc, &config);
	test->id = config.id;
	test->refusal = config.refusal;
	test->refused_cpu = config.refused_cpu;
	test->taken = config.general_taken | (uint64_t)config.fixed_taken << FIRST_FIXED;
	test->refused_trial = config.refusal && config.refused_event >= 0 ?
				      events[config.refused_event].column :
				      -1;
	return error ?: config.params.nr_events;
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

/* A record has totals since the start, so the last one has the counts. */
static int take_counts(struct test *test, struct rawpmc_reader *reader, int nr_events)
{
	const struct rawpmc_event *events = rawpmc_reader_events(reader);
	const struct rawpmc_record *record;

	rawpmc_reader_seek_newest(reader);
	record = rawpmc_reader_next(reader);
	if (!record || record->tally.foreign) {
		test->refusal = RAWPMC_REFUSED_COUNTER_BUSY;
		return -EBUSY;
	}
	for (int i = 0; i < nr_events; i++)
		test->trials[events[i].column].count = rawpmc_record_values(record)[i];
	return 0;
}

static int count_loop(struct test *test, int nr_events)
{
	struct rawpmc_reader *reader = NULL;
	int error = rawpmc_reader_open_one(&reader, test->pmu.cpu, test->id, 0);

	error = error ?: rawpmc_start(test->pmc);
	if (!error) {
		run_loop();
		rawpmc_stop(test->pmc);
		error = take_counts(test, reader, nr_events);
	}
	rawpmc_reader_close(reader);
	return error;
}

/* Leave out the counters that the module objected to. Returns whether any was new. */
static bool drop_refused(struct test *test)
{
	bool dropped = false;

	if (flaw_of(test->refusal) && test->refused_trial >= 0) {
		test->trials[test->refused_trial].flaw = flaw_of(test->refusal);
		return true;
	}
	if (test->refusal != RAWPMC_REFUSED_COUNTER_BUSY)
		return false;
	for (struct trial *trial = test->trials; trial < test->trials + test->nr_trials; trial++) {
		if (trial->flaw || !(test->taken >> trial->counter & 1))
			continue;
		trial->flaw = in_use;
		dropped = true;
	}
	return dropped;
}

static int attempt(struct test *test)
{
	int result = rawpmc_open(&test->pmc);

	if (result)
		return result;
	do {
		result = configure(test);
	} while (result < 0 && drop_refused(test));
	if (result > 0)
		result = count_loop(test, result);
	rawpmc_close(test->pmc);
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
			"perf, a profiler or a virtual machine holds the counters of CPU %u",
			pmu->cpu);
	else if (test->refusal == RAWPMC_REFUSED_MEDIATED)
		diagnose(test->diagnosis, VERDICT_FAIL, "owner",
			 "shut it down, or load KVM without enable_mediated_pmu",
			 "a KVM guest has the mediated PMU");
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
static int count_interrupts(struct rawpmc_session *session)
{
	int result = rawpmc_session_start(session), interrupts = 0;
	const struct rawpmc_row *row;

	if (result)
		return result;
	run_loop();
	rawpmc_session_stop(session);
	while ((result = rawpmc_session_next(session, &row, -1)) > 0)
		interrupts +=
			row->ended_by == RAWPMC_RECORD_OVERFLOW && !(row->flags & RAWPMC_ROW_LATE);
	return result ?: interrupts;
}

static void check_overflow(const struct test *test)
{
	g_autofree char *cpu = g_strdup_printf("%u", test->pmu.cpu);
	const struct rawpmc_request request = {
		.size = sizeof(request),
		.cpus = cpu,
		.trigger = "instructions:u",
		.period = N / OVERFLOWS,
	};
	struct rawpmc_session *session;
	int interrupts = rawpmc_session_open(&session, &request) ?: count_interrupts(session);

	if (interrupts < 0)
		diagnose(test->diagnosis, VERDICT_FAIL, "overflow", NULL, "%s",
			 rawpmc_last_error());
	else
		diagnose(test->diagnosis, interrupts ? VERDICT_PASS : VERDICT_FAIL, "overflow",
			 interrupts ? NULL : "use -i TIME in place of N:EVENT",
			 "%d interrupts in %u periods", interrupts, OVERFLOWS);
	rawpmc_session_close(session);
}

static int get_pmu(unsigned int cpu, struct rawpmc_pmu_info *pmu)
{
	struct rawpmc *pmc = NULL;
	int error = rawpmc_open(&pmc) ?: rawpmc_get_pmu(pmc, cpu, pmu);

	rawpmc_close(pmc);
	return error;
}

/* Returns whether it is worth going on to the next CPU. */
static bool check_cpu(struct test *test, unsigned int cpu)
{
	unsigned int failed = test->diagnosis->verdicts[VERDICT_FAIL];
	int error = affinity_bind(cpu);

	if (error) {
		diagnose(test->diagnosis, VERDICT_SKIP, "counters", NULL,
			 "this process cannot run on CPU %u: %s", cpu, strerror(-error));
		return true;
	}
	error = get_pmu(cpu, &test->pmu);
	if (error || test->pmu.refusal) {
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
	return test->refusal != RAWPMC_REFUSED_MEDIATED &&
	       (test->refusal != RAWPMC_REFUSED_RESERVED || test->refused_cpu >= 0);
}

void check_counters(struct diagnosis *diagnosis, const struct cpuset *cpus)
{
	bool more = true;

	for (int cpu = cpuset_next(cpus, 0); more && cpu >= 0; cpu = cpuset_next(cpus, cpu + 1)) {
		struct test test = { .diagnosis = diagnosis,
				     .is_first = cpu == cpuset_next(cpus, 0) };

		more = check_cpu(&test, cpu);
	}
}
