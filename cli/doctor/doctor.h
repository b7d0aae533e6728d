/* SPDX-License-Identifier: GPL-2.0 */
/* "rawpmc doctor": checks of the set-up, a known loop on every counter, and their report. */
#ifndef CLI_DOCTOR_H
#define CLI_DOCTOR_H

#include <jansson.h>

#include "base/advice.h"
#include "base/counters.h"
#include "util/util.h"

#define LOOP_INSTRUCTIONS 1000000

enum verdict {
	VERDICT_PASS,
	VERDICT_NOTE,
	VERDICT_SKIP,
	VERDICT_FAIL,
	NR_VERDICTS
};

/* Text is printed as it is found, so that a hang shows where. JSON comes at the end. */
struct diagnosis {
	bool as_text;
	json_t *json; /* the caller frees it */
	unsigned int verdicts[NR_VERDICTS];
	unsigned int counters_passed;
};

/* One counter's run of the loop. */
struct trial {
	unsigned int counter; /* its bit in a mask of counters */
	const char *event;
	uint64_t least, most; /* that it should count */
	uint64_t count;
	const char *flaw; /* why there is no count, or NULL */
};

/* diagnosis.c */
void diagnosis_begin(struct diagnosis *diagnosis, bool as_text);
/* @fix may be NULL. */
void diagnose(struct diagnosis *diagnosis, enum verdict verdict, const char *check, const char *fix,
	      const char *format, ...) PRINTF_LIKE(5, 6);
void diagnose_pmu(struct diagnosis *diagnosis, const struct rawpmc_pmu_info *pmu);
void diagnose_trial(struct diagnosis *diagnosis, unsigned int cpu, const struct trial *trial);
/* Returns the exit status. */
int diagnosis_end(struct diagnosis *diagnosis);
void diagnosis_write(const struct diagnosis *diagnosis, FILE *out);

static inline bool trial_passed(const struct trial *trial)
{
	return !trial->flaw && trial->count >= trial->least && trial->count <= trial->most;
}

/* setup.c: all that needs no counter. Returns whether they can be tried. */
bool check_setup(struct diagnosis *diagnosis);
/* The start of a file; empty if it cannot be read. */
struct long_text read_setting(const char *path);
void diagnose_no_pmu(struct diagnosis *diagnosis, const struct rawpmc_pmu_info *pmu);

/* counters.c */
void check_counters(struct diagnosis *diagnosis, const struct cpuset *cpus);

/* uncore.c */
void check_uncore(struct diagnosis *diagnosis, const struct cpuset *cpus);

/* precise.c: the address is a label in its loop. */
extern const char known_load[] __attribute__((visibility("hidden")));
void check_precise(struct diagnosis *diagnosis, unsigned int cpu);

/* freeze.c */
void check_freeze(struct diagnosis *diagnosis, unsigned int cpu);

#endif /* CLI_DOCTOR_H */
