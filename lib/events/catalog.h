/* SPDX-License-Identifier: MIT */
/* The names that a core's events go by: generic, cache, P6, PAPI's, JSON, libpfm4's and LIKWID's. */
#ifndef RAWPMC_EVENTS_CATALOG_H
#define RAWPMC_EVENTS_CATALOG_H

#include "events/core.h"
#include "events/select.h"

#define METRICS_REGISTER "it is read from the metrics register; use " SETTING(topdown)
#define ONLY_BY_PEBS "it is for 'rawpmc record', as PEBS only samples a load's latency"
#define OTHER_REGISTER "it needs an extra register that rawpmc does not program"

/* What a table says of one event, before the core's rules are applied to it. */
struct entry {
	const char *name;
	const char *description;
	const char *source;
	const char *errata; /* or NULL */
	const char *unknown_field; /* a number of its table that may be meant for the selector */
	const char *refusal; /* why it cannot be counted, or NULL */
	uint64_t select; /* without USR and OS */
	uint64_t counters;
	bool from_libpfm;
	bool alone;
	bool has_value;
	uint64_t value; /* of its extra register */
	uint8_t extras; /* as in struct constraint; 0 if the table does not say */
	uint16_t offcore_codes[2]; /* with @extras: the event and umask for each register */
};

/* @visit gets the entries that @wants picks by their text, since some are slow to encode. */
struct visitor {
	bool (*wants)(struct visitor *visitor, const char *name, const char *description);
	void (*visit)(struct visitor *visitor, const struct entry *entry);
};

/*
 * Both fail only for a bad table. An unknown name leaves
 * @entry->name NULL. An entry's text lasts until the cores are freed, or the end
 * of a visit.
 */
int catalog_find(struct core *core, const char *name, struct entry *entry);
int catalog_each(struct core *core, struct visitor *visitor);

/* A metric of a table. A field that the table leaves out is "". */
struct table_metric {
	const char *name, *expression, *threshold, *description;
	const char *groups; /* "A;B" */
	const char *unit; /* with its scale: "100%" */
};

/* Those for @core's type of core, in the order of their files. They last until it is freed. */
int catalog_metrics(struct core *core, const struct table_metric **metrics, unsigned int *count);

/* Says whether the core has any table beyond the generic names; valid after any of those. */
bool catalog_has_table(const struct core *core);
/* How to get more names for @core; empty if it has the vendor's own. */
struct long_text catalog_advice(const struct core *core);

/* Names ignore case, and the difference between '.' and ':', and between '-' and '_'. */
int name_normalize(char letter);
bool same_name(const char *a, const char *b);

/* Make @entry the event of fixed counter @number, which may have a general twin. */
void entry_set_fixed(struct entry *entry, unsigned int number);

/* The sources. A find leaves @entry alone unless it knows the name. */
void generic_find(const struct core *core, const char *name, struct entry *entry);
void generic_each(const struct core *core, struct visitor *visitor);

void cache_find(const struct core *core, const char *name, struct entry *entry);
void cache_each(const struct core *core, struct visitor *visitor);

void p6_find(const struct core *core, const char *name, struct entry *entry);
void p6_each(const struct core *core, struct visitor *visitor);
/* Whether the umask of @select is a choice of cache line states on this core. */
bool p6_takes_states(const struct core *core, uint64_t select);

/* These need table_load(). */
int perfmon_find(const struct core *core, const char *name, struct entry *entry);
int perfmon_each(const struct core *core, struct visitor *visitor);

/* peers.c. The last rewrites a name of libpfm4's "perf" table as perf's own. */
void papi_find(const struct core *core, const char *name, struct entry *entry);
int likwid_find(struct core *core, const char *name, struct entry *entry);
void translate_perf_name(char *name);

/* The model that one of Intel's files is named after, or NULL. */
const struct model *locate_model(const char *path);

bool libpfm_has_table(const struct core *core);
void libpfm_find(const struct core *core, const char *name, struct entry *entry);
void libpfm_each(const struct core *core, struct visitor *visitor);

#endif /* RAWPMC_EVENTS_CATALOG_H */
