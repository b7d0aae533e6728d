// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "output/metrics.h"
#include "output/text.h"

#define MAX_DECIMALS 12

const struct rawpmc_quantity *counterpart(const struct rawpmc_session *other,
					  const struct rawpmc_quantity *quantity)
{
	const struct rawpmc_quantity *found = rawpmc_session_find(other, quantity->name);

	return found && found->kind == quantity->kind ? found : NULL;
}

bool have_same_model(const struct rawpmc_info *a, const struct rawpmc_info *b)
{
	const struct rawpmc_pmu_info *first = a->scopes[0]->pmu, *second = b->scopes[0]->pmu;

	return first->vendor == second->vendor && first->family == second->family &&
	       first->model == second->model;
}

char *put_metric(char *to, const struct rawpmc_quantity *metric, double value, bool for_people)
{
	unsigned int decimals = !for_people ? 4 : is_percent(metric) ? 2 : 3;
	double size = fabs(value);

	if (isnan(value))
		return to;
	if (is_duration(metric))
		return (for_people ? put_grouped : put_count)(to, round_count(value));
	if (size >= 1e15)
		return to + sprintf(to, "%.6e", value);
	if (for_people && size >= 1e6)
		return put_grouped(value < 0 ? stpcpy(to, "-") : to, round_count(size));
	/* Any other may be small by nature, as misses for each instruction are. */
	if (!metric->bounded && !is_percent(metric) && size > 1e-12 && size < 0.1)
		decimals += (unsigned int)-log10(size);
	return put_fixed(to, value, decimals < MAX_DECIMALS ? decimals : MAX_DECIMALS);
}

char *put_doubt(char *to, const struct rawpmc_quantity *metric, double error, bool for_people)
{
	to = stpcpy(to, metric->multiplexed ? "(estimate) " : "(across passes) ");
	if (isinf(error))
		return stpcpy(to, "with no bound");
	return put_metric(stpcpy(to, "+- "), metric, error, for_people);
}

void grid_value(struct grid *grid, const struct rawpmc_quantity *quantity,
		struct rawpmc_value value)
{
	struct field field;

	if (isnan(value.real)) {
		grid_skip(grid, 1);
	} else if (is_metric(quantity)) {
		*put_metric(field.text, quantity, value.real, grid->format == &table_format) = '\0';
		grid_numeral(grid, field.text);
	} else {
		grid_count(grid, value.count);
	}
}

void grid_real(struct grid *grid, const struct rawpmc_quantity *quantity, double value)
{
	grid_value(grid, quantity, (struct rawpmc_value){ value, round_count(value) });
}
