/* SPDX-License-Identifier: MIT */
/*
 * The module notices a stall or a foreign write some time after it happened. A live run has
 * printed the rows in between by then, but a replay can flag them too.
 */
#ifndef RAWPMC_RECORDING_SUSPECT_H
#define RAWPMC_RECORDING_SUSPECT_H

#include "rows/experiment.h"

/* When a CPU's tallies last rose, or 0. */
struct suspect_cpu {
	uint64_t foreign_ns, gap_ns;
	bool seen;
	struct rawpmc_tally tally;
};

struct suspect_run {
	uint64_t since_ns; /* or 0 if nothing is suspect */
	bool stalled;
	unsigned int nr_cpus;
	struct suspect_cpu *cpus;
};

/* It finds what is suspect in each run of a replay. */
struct suspects {
	struct consumer consumer;
	size_t nr_runs;
	struct suspect_run *runs;
};

void suspects_init(struct suspects *suspects);
void suspects_free(struct suspects *suspects);
/* Raise the tallies of a suspect record. Those that follow it have to keep the increase. */
void flag_if_suspect(const struct suspect_run *run, unsigned int index,
		     struct rawpmc_record *record);

#endif /* RAWPMC_RECORDING_SUSPECT_H */
