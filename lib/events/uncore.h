/* SPDX-License-Identifier: MIT */
/* The uncore's events: perf's spellings and the vendors' names, for the units that the module has. */
#ifndef RAWPMC_EVENTS_UNCORE_H
#define RAWPMC_EVENTS_UNCORE_H

#include "events/core.h"
#include "events/spec.h"

struct uncore_name {
	const char *name;
	uint64_t config; /* as perf has it */
	const char *description;
	const char *generic; /* its name on every CPU, or NULL */
	const char *vendors; /* in the vendor's tables, which it then needs none of; or NULL */
};

/* A term of perf's, and the field of Linux's tables that gives it. */
struct uncore_field {
	const char *term, *key;
	uint64_t bits;
};

/* The lists end at an entry without a name. */
struct uncore_unit {
	const char *pmu; /* Linux's name, without "uncore_" and the number of a box */
	const char *table_unit;
	const struct uncore_field *fields;
	const struct uncore_name *names; /* of free-running counters: by enum rawpmc_free_running */
	uint64_t uarchs; /* AMD's that have it */
	uint8_t models[18]; /* or Intel's, of family 6 */
	uint8_t kind;
	/* Each of these gets the bits after it, unless an event has some of its own. */
	uint64_t defaults[2][2];
};

/* units.c: it ends at one without a @pmu. */
extern const struct uncore_unit uncore_units[];

bool uncore_unit_is_on(const struct uncore_unit *unit, const struct core *core);

/* Whether PMU/.../ is meant for the uncore, which may well be a unit that rawpmc lacks. */
bool is_uncore_pmu(const char *pmu);

/* If @spec means an event of the uncore, give it its kind, select and box, or refuse it. */
int uncore_resolve(struct core *core, struct spec *spec);

/* spec_parse() and spec_parse_list(), and then that. */
int spec_parse_on(struct core *core, struct spec *spec, const char *text);
int spec_parse_list_on(struct core *core, struct spec_list *list, const char *text);

/* Give @entry of a resolved @spec its unit as the source, its counters and any description. */
void uncore_describe(const struct core *core, const struct spec *spec, struct rawpmc_entry *entry);

/* Why no memory controller of @core can be counted. */
const char *uncore_why_none(const struct core *core);

/* Stops at, and returns, the first result of @visit that is not 0. */
int uncore_each(struct core *core,
		int (*visit)(const char *name, const char *description, void *context),
		void *context);

#endif /* RAWPMC_EVENTS_UNCORE_H */
