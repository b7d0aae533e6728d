/* SPDX-License-Identifier: GPL-2.0 */
/* One function's code, with the samples of each instruction. */
#ifndef CLI_ANNOTATE_ANNOTATE_H
#define CLI_ANNOTATE_ANNOTATE_H

#include "output/format.h"
#include "profile/profile.h"

struct instruction {
	struct location *location;
	uint64_t end; /* the address after it */
	char *text;
	const struct frame *frame; /* the function's own, of those at its location; or NULL */
	double total; /* the amount of the stacks that it is in */
	double self[WEIGHT_COUNTS + RAWPMC_MAX_COLUMNS];
};

struct annotation {
	struct profile *profile;
	const struct function *function;
	GArray *instructions; /* by binary and address */
	struct instruction all; /* their sums */
};

/* disassemble.c: add the instructions from @start to @end. Returns a status. */
int disassemble(struct annotation *annotation, struct binary *binary, uint64_t start, uint64_t end);

/* listing.c */
void print_annotation(const struct annotation *annotation, const struct format *format, FILE *out);

#endif /* CLI_ANNOTATE_ANNOTATE_H */
