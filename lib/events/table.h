/* SPDX-License-Identifier: MIT */
/* A core's JSON tables, as an index of their events and metrics. */
#ifndef RAWPMC_EVENTS_TABLE_H
#define RAWPMC_EVENTS_TABLE_H

#include <jansson.h>

#include "events/catalog.h"

/* One of Intel's, and one of Linux's. */
#define MAX_TABLES 2

#define DEFINED_TWICE "its table has two different entries of this name; remove one"

struct table_file {
	struct table_file *next;
	const char *table; /* one of struct table's @paths */
	char path[];
};

enum item_kind {
	ITEM_EVENT,
	ITEM_METRIC,
	ITEM_UNCORE,
	NR_ITEM_KINDS
};

struct table_item {
	const struct table_file *file;
	json_t *object;
	size_t number; /* its place in the file's list, from 1 */
	char *name;
	enum item_kind kind;
	bool has_rival; /* a later entry of the same table has this name, and differs */
	struct entry *entry; /* once it has been looked up, as a tree of metrics does very often */
};

struct table {
	char *paths[MAX_TABLES + 1]; /* to a NULL; an earlier one's names hide a later one's */
	struct table_file *files;
	struct table_item *items;
	size_t nr_items;
	json_t *places; /* from a name to the index of its first item */
	struct table_metric *metrics;
	unsigned int nr_metrics;
	bool has_uncore_file;
};

/* Make @core->table, unless it is there. A core that has no tables gets an empty one. */
int table_load(struct core *core);
/* The same, and add the events of Intel's memory controllers, which have a large file of their own. */
int table_load_uncore(struct core *core);
void table_free(struct table *table);

/* The first of that name and kind, or NULL. */
struct table_item *table_lookup(const struct table *table, const char *name, enum item_kind kind);
/* A field's text, or NULL if it is missing, blank or "null". */
const char *table_text(const json_t *object, const char *field);

/* locate.c: fill in up to MAX_TABLES @paths, for the caller to free. */
int locate_tables(const struct core *core, char **paths);
/* Whether a file was given for a hybrid's two types of core, and its name tells neither. */
bool locate_is_ambiguous(const struct core *core, const char *path);

#endif /* RAWPMC_EVENTS_TABLE_H */
