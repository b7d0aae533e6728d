/* SPDX-License-Identifier: GPL-2.0 */
/* --fail-above: limits on the growth from recording A to recording B, or on B alone. */
#ifndef CLI_REPORT_GATE_H
#define CLI_REPORT_GATE_H

#include "output/flags.h"

struct limit {
	char name[RAWPMC_NAME_SIZE];
	char *regions; /* a pattern for those that it is for, or NULL for all */
	double most;
	bool percent;
	bool checked;
};

/* What the gate made of one event in one region or run. */
struct finding {
	char *region,
		*event; /* either may be NULL; without an event it is of the runs as a whole */
	double a, b;
	bool is_new;
	char *failure; /* or NULL */
};

/* All zeros is no gate, which passes everything. */
struct gate {
	size_t nr_limits;
	struct limit *limits;
	bool is_budget; /* there is no A, and the limits are on B itself */
	GArray *findings;
};

/* Of an event or metric, from A to B. */
struct change {
	const struct rawpmc_quantity *quantity;
	const char *region; /* or NULL */
	const char *where; /* " in the mean call", or NULL for the median */
	bool is_new; /* only B has the region */
	bool only_percent; /* a limit that is a count is not meant for it */
	double a, b; /* NAN for a value that is missing */
	double error; /* how much larger it may be, if these are estimates */
	const char *obstacle; /* why it says nothing about the program, or NULL */
};

/* "instructions:u>1%,cache-misses>5000", or NULL. Returns a status. */
int gate_parse(struct gate *gate, const char *text, bool is_budget);
void gate_free(struct gate *gate);
/* Hold a change to the limits of its name. Returns whether it keeps to them. */
bool gate_check(struct gate *gate, const struct change *change);
/* Fail whatever the counts are. */
void gate_refuse(struct gate *gate, const char *reason);
/* The exit status of a comparison, with a gate or without, for the flags of its sides. */
int gate_verdict(struct gate *gate, unsigned int flags_a, unsigned int flags_b,
		 unsigned int spoiling);

/* findings.c: after the verdict. */
void write_markdown(const struct gate *gate, FILE *out);
void write_junit(const struct gate *gate, FILE *out);

#endif /* CLI_REPORT_GATE_H */
