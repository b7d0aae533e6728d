/* SPDX-License-Identifier: MIT */
/*
 * A column whose counts have a unit says so in its name, and so in every output and
 * recording: "power/energy-pkg/ (uJ)". Users may name it without.
 */
#ifndef RAWPMC_EVENTS_UNIT_H
#define RAWPMC_EVENTS_UNIT_H

#include <string.h>

#include "common/common.h"

#define MICROJOULES " (uJ)"
/* So does a metric of counters that the uncore multiplexes by itself. */
#define ESTIMATE " (estimate)"

/* @kind is an enum rawpmc_event_kind. */
static inline bool is_energy(unsigned int kind)
{
	return kind >= RAWPMC_EVENT_ENERGY_PKG && kind <= RAWPMC_EVENT_ENERGY_PSYS;
}

/* What follows the event in a column's name. */
static inline const char *unit_suffix(unsigned int kind)
{
	return is_energy(kind) ? MICROJOULES : "";
}

static inline struct long_text without_unit(const char *column)
{
	const char *unit = strstr(column, MICROJOULES) ?: strstr(column, ESTIMATE);
	struct long_text name;

	snprintf(name.text, sizeof(name.text), "%.*s%s",
		 (int)(unit ? (size_t)(unit - column) : strlen(column)), column,
		 unit ? strchr(unit, ')') + 1 : "");
	return name;
}

static inline bool column_is_named(const char *column, const char *name)
{
	return !strcasecmp(column, name) || !strcasecmp(without_unit(column).text, name);
}

#endif /* RAWPMC_EVENTS_UNIT_H */
