/* SPDX-License-Identifier: GPL-2.0 */
/* --fail-above: limits on the growth from recording A to recording B. */
#ifndef CLI_REPORT_GATE_H
#define CLI_REPORT_GATE_H

#include "output/flags.h"

struct limit {
	char name[RAWPMC_NAME_SIZE];
	double most;
	bool percent;
	bool checked;
};

/* All zeros is no gate, which passes everything. */
struct gate {
	size_t nr_limits;
	struct limit *limits;
	GString *reasons; /* why it fails, a line each */
};

/* Of an event or metric, from A to B. */
struct change {
	const struct rawpmc_quantity *quantity;
	const char *region; /* or NULL */
	const char *where; /* " in the mean call", or NULL for the median */
	bool only_percent; /* a limit that is a count is not meant for it */
	double a, b; /* NAN for a value that is missing */
	double error; /* how much larger it may be, if these are estimates */
	const char *obstacle; /* why it says nothing about the program, or NULL */
};

/* "instructions:u>1%,cache-misses>5000", or NULL. Returns a status. */
int gate_parse(struct gate *gate, const char *text);
void gate_free(struct gate *gate);
/* Hold a change to the limits of its name. Returns whether it keeps to them. */
bool gate_check(struct gate *gate, const struct change *change);
/* Fail whatever the counts are. */
void gate_refuse(struct gate *gate, const char *reason);
/* The exit status of a comparison, with a gate or without, for the flags of its sides. */
int gate_verdict(struct gate *gate, unsigned int flags_a, unsigned int flags_b,
		 unsigned int spoiling);

#endif /* CLI_REPORT_GATE_H */
