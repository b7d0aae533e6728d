// SPDX-License-Identifier: GPL-2.0
/* Precise samples of one load, whose own address and whose data's are known. */
#include <unistd.h>

#include "doctor/doctor.h"
#include "process/process.h"
#include "symbols/callchain.h"

#define LOADS 2000000
#define PERIOD 50021
#define LEAST_SAMPLES 8
/* The rest is the library's, before and after the loop. */
#define LEAST_RIGHT 0.9

struct proof {
	const struct rawpmc_info *info;
	void *word;
	unsigned int samples, right;
};

/* Each load waits for the one before, so it takes the whole latency of the L1. */
static __attribute__((noinline)) void run_loads(struct proof *proof)
{
	void *next = proof->word = &proof->word;
	unsigned int turns = LOADS;

	asm volatile("known_load:\tmov (%[next]), %[next]\n\tdec %[turns]\n\tjnz known_load"
		     : [next] "+r"(next), [turns] "+r"(turns)
		     :
		     : "memory", "cc");
}

static int take_sample(void *context, unsigned int scope, const struct rawpmc_record *record)
{
	struct proof *proof = context;
	const struct rawpmc_site *site = rawpmc_record_site(record, proof->info->params->nr_events);
	const struct rawpmc_access *access = find_access(record);

	proof->samples += !!site;
	proof->right += site && access && site->ip == (uintptr_t)known_load &&
			access->address == (uintptr_t)&proof->word;
	return 0;
}

static int sample_loads(struct rawpmc_session *session, struct proof *proof)
{
	static const struct rawpmc_hooks hooks = { sizeof(hooks), .record = take_sample };
	int err;

	proof->info = rawpmc_session_info(session);
	err = rawpmc_session_set_hooks(session, &hooks, proof) ?: rawpmc_session_start(session);
	if (err)
		return err;
	run_loads(proof);
	return rawpmc_session_end_run(session) ?: rawpmc_session_finish(session);
}

void check_precise(struct diagnosis *diagnosis, unsigned int cpu)
{
	g_autofree char *cpu_text = g_strdup_printf("%u", cpu);
	const struct rawpmc_request request = {
		.size = sizeof(request),
		.flags = RAWPMC_REQUEST_PROCESS | RAWPMC_REQUEST_ADDRESSES,
		.cpus = cpu_text,
		.pid = getpid(),
		.events = "instructions:u",
		.trigger = "mem-loads:u",
		.period = PERIOD,
	};
	struct rawpmc_session *session = NULL;
	struct proof proof = {};
	bool passed;

	if (affinity_bind(cpu))
		return;
	if (rawpmc_session_open(&session, &request)) {
		diagnose(diagnosis, VERDICT_SKIP, "precise", NULL, "%s", rawpmc_last_error());
	} else if (sample_loads(session, &proof)) {
		diagnose(diagnosis, VERDICT_FAIL, "precise", NULL, "%s", rawpmc_last_error());
	} else {
		passed = proof.samples >= LEAST_SAMPLES &&
			 proof.right >= LEAST_RIGHT * proof.samples;
		diagnose(
			diagnosis, passed ? VERDICT_PASS : VERDICT_FAIL, "precise",
			passed ?
				NULL :
				"do not trust :p and --data here; report it with the file from 'rawpmc doctor --report FILE'",
			"CPU %u: %u of %u samples name a known load and its data", cpu, proof.right,
			proof.samples);
	}
	rawpmc_session_close(session);
}
