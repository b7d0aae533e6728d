/* SPDX-License-Identifier: GPL-2.0 */
/* What a sample stands for. Throttling makes some stand for much more than others. */
#ifndef CLI_PROFILE_WEIGHTS_H
#define CLI_PROFILE_WEIGHTS_H

#include "output/sink.h"

struct weight {
	double amount; /* of the trigger's events, or of nanoseconds */
	double counts[RAWPMC_MAX_COLUMNS];
};

/* One CPU since its latest sample. */
struct stretch {
	bool started;
	uint64_t next_seq;
	uint64_t lost; /* records */
	uint64_t first_tick;
	uint64_t ticks;
	uint64_t period; /* as the module stated it, or 0 */
	struct rawpmc_sum *rows;
};

/* All zeros at first. */
struct scales {
	const struct rawpmc_info *info;
	unsigned int count;
	struct stretch *stretches;
	bool guessed; /* a throttled sample did not tell its period */
};

int scales_begin_run(struct scales *scales, const struct rawpmc_info *info);
void scales_free(struct scales *scales);
/* Every record, and then every row that it ends. */
void scales_add_record(struct scales *scales, unsigned int index,
		       const struct rawpmc_record *record);
/* Returns 1 if the row ends in a sample, which then has @weight, or a negative errno. */
int scales_add_row(struct scales *scales, const struct rawpmc_row *row, struct weight *weight);

#endif /* CLI_PROFILE_WEIGHTS_H */
