// SPDX-License-Identifier: GPL-2.0
/* How finely "rawpmc bench --cycles" resolves a chain whose timing is known. */
#include <math.h>

#include "doctor/doctor.h"

#define CHAIN_LENGTH 48
/* The middle of the chain, where the pipeline has filled and not begun to drain. */
#define FIRST_CYCLE 20
#define NR_CYCLES 16

/* The most that a run's count lies off the line of one instruction for each cycle. */
static double worst_error(const struct rawpmc_bench *bench)
{
	double first = rawpmc_bench_get_at(bench, 0, FIRST_CYCLE)->median, worst = 0;

	for (int step = 0; step < NR_CYCLES; step++) {
		const struct rawpmc_bench_value *value =
			rawpmc_bench_get_at(bench, 0, FIRST_CYCLE + step);

		worst = fmax(worst, fmax(value->max - (first + step), first + step - value->min));
	}
	/* A count that is not of the chain at all would not be of use, however steady. */
	return first > 0 && first <= FIRST_CYCLE ? worst : fmax(worst, fabs(first - FIRST_CYCLE));
}

void check_freeze(struct diagnosis *diagnosis, unsigned int cpu)
{
	/* ADD EAX, EAX takes one cycle on every CPU that has the freeze. */
	static const uint8_t link[] = { 0x01, 0xc0 };
	const struct rawpmc_bench_options options = {
		.size = sizeof(options),
		.code = link,
		.code_size = sizeof(link),
		.unroll = CHAIN_LENGTH,
		.events = "instructions",
		.flags = RAWPMC_BENCH_ON_CPU,
		.cpu = cpu,
		.repeats = 5,
		.first_cycle = FIRST_CYCLE,
		.nr_cycles = NR_CYCLES,
	};
	struct rawpmc_bench *bench;

	if (rawpmc_bench_run(&bench, NULL, NULL, &options))
		diagnose(diagnosis, VERDICT_NOTE, "freeze", NULL, "no 'bench --cycles': %s",
			 rawpmc_last_error());
	else if (worst_error(bench) > 0)
		diagnose(
			diagnosis, VERDICT_NOTE, "freeze",
			"idle the core's other thread, and raise bench's --repeat",
			"'bench --cycles' places a known chain to within %.0f cycles in a single run",
			worst_error(bench));
	else
		diagnose(diagnosis, VERDICT_PASS, "freeze", NULL,
			 "'bench --cycles' places a known chain to the cycle");
	rawpmc_bench_close(bench);
}
