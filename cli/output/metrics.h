/* SPDX-License-Identifier: GPL-2.0 */
/* The values of events and metrics as text. */
#ifndef CLI_OUTPUT_METRICS_H
#define CLI_OUTPUT_METRICS_H

#include <string.h>

#include "output/grid.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): it declares @quantity. */
#define for_each_quantity(quantity, list)                                              \
	for (const struct rawpmc_quantity *const *quantity##_next = (list), *quantity; \
	     ((quantity) = *quantity##_next); quantity##_next++)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline bool is_metric(const struct rawpmc_quantity *quantity)
{
	return quantity->kind == RAWPMC_QUANTITY_METRIC;
}

static inline bool is_percent(const struct rawpmc_quantity *quantity)
{
	return quantity->unit[0] == '%';
}

static inline bool is_duration(const struct rawpmc_quantity *quantity)
{
	return !quantity->columns && !strcmp(quantity->name, RAWPMC_DURATION_NAME);
}

/* Whether its counts come from different passes, or are estimates. */
static inline bool is_inexact(const struct rawpmc_quantity *quantity)
{
	return quantity->multiplexed || quantity->across_passes;
}

/* The one of that name and kind in another session, or NULL. */
const struct rawpmc_quantity *counterpart(const struct rawpmc_session *other,
					  const struct rawpmc_quantity *quantity);
/* If not, their selectors say nothing about whether they count the same. */
bool have_same_model(const struct rawpmc_info *a, const struct rawpmc_info *b);

/* As the put_*() of text.h. Nothing is put for NAN. */
char *put_metric(char *to, const struct rawpmc_quantity *metric, double value, bool for_people);
/* "(across passes) +- 0.12", for a metric that is inexact. */
char *put_doubt(char *to, const struct rawpmc_quantity *metric, double error, bool for_people);
/* The cell has no value for NAN. An event's is rounded. */
void grid_real(struct grid *grid, const struct rawpmc_quantity *quantity, double value);
/* The same, but an event's count is exact. */
void grid_value(struct grid *grid, const struct rawpmc_quantity *quantity,
		struct rawpmc_value value);

#endif /* CLI_OUTPUT_METRICS_H */
