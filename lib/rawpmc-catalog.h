/* SPDX-License-Identifier: MIT */
/*
 * What a CPU can count, which needs neither the module nor root. Include <rawpmc.h>, not this file.
 *
 * The library owns every structure but the request, and they may grow at their ends. A walk
 * ends at the first result of its @visit that is not 0, and returns that. What @visit is given
 * lasts until it returns.
 */
#ifndef RAWPMC_PUBLIC_CATALOG_H
#define RAWPMC_PUBLIC_CATALOG_H

#include <stdbool.h>
#include <stdint.h>
#include <linux/rawpmc.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Trees of tables in this directory hide those that came with rawpmc. */
#define RAWPMC_LOCAL_TABLES "/var/lib/rawpmc"

struct rawpmc_catalog;

/* Without a @model, take the one that @tables is named after, as icelake_core.json is. */
#define RAWPMC_CATALOG_MODEL_OF_TABLES (1U << 0)

/* It may grow: set @size to the sizeof() you compiled with, and zero the rest. */
struct rawpmc_catalog_request {
	uint32_t size;
	uint32_t flags; /* RAWPMC_CATALOG_* */
	const char *model; /* "alder-lake" or "GenuineIntel-6-5E"; NULL for this machine */
	const char *tables; /* a JSON file or a tree of them; NULL for those that are installed */
};

/* @request may be NULL. Tables are read, and a bad one is refused, by the calls that need them. */
int rawpmc_catalog_open(struct rawpmc_catalog **catalog,
			const struct rawpmc_catalog_request *request);
void rawpmc_catalog_close(struct rawpmc_catalog *catalog);

/* Lines that the user should see about the tables that were read so far; often empty. */
const char *rawpmc_catalog_notes(const struct rawpmc_catalog *catalog);

struct rawpmc_table {
	const char *path;
	uint32_t nr_events;
	uint32_t nr_metrics;
};

/* A kind of core. A hybrid CPU has several. */
struct rawpmc_core {
	const char *name; /* "Alder Lake E-core" */
	const struct rawpmc_table *const *tables; /* to a NULL; earlier names hide later ones */
	const char *libpfm; /* libpfm4's table, which gives any other names; or NULL */
	const char *advice; /* how to get more names, or NULL */
	uint32_t index;
};

/* Returns 1, or 0 past the last. @core lasts as long as the catalogue. */
int rawpmc_catalog_core(struct rawpmc_catalog *catalog, unsigned int index,
			const struct rawpmc_core **core);

/* What is known of a CPU without any table. */
struct rawpmc_identity {
	const char *name; /* as in struct rawpmc_core */
	const struct rawpmc_pmu_info *pmu;
	uint32_t user_general; /* the general counters that can count user mode alone */
	bool has_pmu; /* false if CPUID rules one out; a hypervisor may still fake it */
};

/*
 * The CPU that @pmu is of. With NULL, it is the caller's, and its PMU is a guess from CPUID.
 * The result lasts until the thread's next call.
 */
const struct rawpmc_identity *rawpmc_identify(const struct rawpmc_pmu_info *pmu);

#define RAWPMC_ENTRY_HARDWARE (1U << 0)
#define RAWPMC_ENTRY_SOFTWARE (1U << 1) /* an event that uses no counter */
#define RAWPMC_ENTRY_PRESET (1U << 2) /* a group of metrics that is built in */
#define RAWPMC_ENTRY_GROUP (1U << 3) /* one of a table */
#define RAWPMC_ENTRY_METRIC (1U << 4)
#define RAWPMC_ENTRY_UNCORE (1U << 5) /* an event of a whole socket or core complex */

/* An event, a metric or a group of metrics. What does not apply to it is NULL or 0. */
struct rawpmc_entry {
	const char *name;
	const char *description; /* never NULL */
	const struct rawpmc_core *core; /* NULL for a software event, a preset or the uncore */
	const char *source; /* of an event's code: "generic", "libpfm4", a table's path... */
	const char *errata;
	const char *refusal; /* why it cannot be counted */
	const char *formula; /* of a metric */
	const char *counters; /* those that can count it: "general 0-3, fixed 1" */
	uint64_t select; /* without RAWPMC_SELECT_USR and _OS */
	uint64_t extra_value; /* for its extra register */
	uint32_t extras; /* bit n: enum rawpmc_extra n can be that register */
	uint32_t general; /* @counters, as masks */
	uint32_t fixed;
	uint32_t kind; /* one RAWPMC_ENTRY_* */
};

/*
 * Walk the entries of any of @kinds whose name or description has every one of @patterns, which
 * end at a NULL or are NULL. Letter case is ignored, and * and ? are wildcards.
 */
int rawpmc_catalog_search(struct rawpmc_catalog *catalog, unsigned int kinds,
			  const char *const *patterns,
			  int (*visit)(const struct rawpmc_entry *entry, void *context),
			  void *context);

/* A field of a selector. */
struct rawpmc_field {
	const char *name; /* "cmask" */
	const char *meaning; /* or NULL */
	uint32_t value;
};

#define RAWPMC_EXPLAIN_PAIR (1U << 0) /* it takes the next counter too */
#define RAWPMC_EXPLAIN_ALONE (1U << 1) /* no other general counter may be in use */
#define RAWPMC_EXPLAIN_RELATED (1U << 2) /* @names have its event code, but other umasks */
#define RAWPMC_EXPLAIN_UNDEFINED (1U << 3) /* the core's tables do not have its selector */
#define RAWPMC_EXPLAIN_NO_TABLE (1U << 4) /* there is no table to look for it in */

/* What one event comes to on one kind of core. */
struct rawpmc_explanation {
	const struct rawpmc_entry *event; /* named as it was spelled, and with its modifiers */
	const struct rawpmc_entry *const *names; /* the first few for its selector, to a NULL */
	const struct rawpmc_field *const *fields; /* event, umask and any others set, to a NULL */
	const char *symbol; /* the kernel function whose calls it counts, or NULL */
	const char *warning; /* why the count may not be what the user expects, or NULL */
	uint32_t nr_names; /* with those that @names leaves out */
	uint32_t rings; /* RAWPMC_SELECT_USR and _OS, where they apply */
	uint32_t flags; /* RAWPMC_EXPLAIN_* */
};

/*
 * Walk @events, which are as in struct rawpmc_request: a hardware event once for each kind of core.
 * -EOPNOTSUPP: no kind can count the event that was visited last.
 */
int rawpmc_catalog_explain(struct rawpmc_catalog *catalog, const char *events,
			   int (*visit)(const struct rawpmc_explanation *explanation,
					void *context),
			   void *context);

/* A file that a copy of a tree of tables needs. */
struct rawpmc_tree_file {
	const char *path; /* with no link in it, and inside the tree */
	const char *name; /* from the top of the tree */
	/* A constant: the tree's name when installed, "perfmon" or "pmu-events". NULL for table 0. */
	const char *tree;
	uint32_t table; /* counted from 1; 0 for the mapfile and the licence */
};

/*
 * Walk the files of the tree in @directory, which is Linux's source or Intel's perfmon, and then
 * check the events and metrics of every known model. @visit may be NULL.
 * -ENOENT: there is no mapfile. -ENODATA: none of its tables is there.
 */
int rawpmc_tree_check(const char *directory,
		      int (*visit)(const struct rawpmc_tree_file *file, void *context),
		      void *context);

#ifdef __cplusplus
}
#endif

#endif /* RAWPMC_PUBLIC_CATALOG_H */
