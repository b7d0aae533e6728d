/* SPDX-License-Identifier: MIT */
/* Trees of event tables, Linux's and Intel's. In both, mapfile.csv says which CPU has which. */
#ifndef RAWPMC_EVENTS_MAPFILE_H
#define RAWPMC_EVENTS_MAPFILE_H

#include "common/common.h"

/* What the two are called where they are installed. */
#define INTEL_TREE "perfmon"
#define LINUX_TREE "pmu-events"

/* In a table of Linux's, the one file of the uncore that has events of supported units. */
#define UNCORE_FILE "uncore-memory.json"

/* A row that names a table of core events. */
struct map_row {
	const char *pattern; /* a regular expression over "GenuineIntel-6-55", or with a stepping */
	const char *table; /* under the tree: Intel's is a file, and Linux's a directory */
	bool hybrid; /* it serves only this type and model of core: */
	uint32_t core_type, native_model;
};

/* Stops at, and returns, the first result of @visit that is not 0. */
int mapfile_each(const char *tree, int (*visit)(const struct map_row *row, void *context),
		 void *context);

/* Find the tree in @directory, which may be the top of Linux's source. @tree holds PATH_MAX. */
bool mapfile_find(const char *directory, char *tree);

/* Likewise for the JSON files of a table, but for those of the uncore. */
int table_each_file(const char *table, int (*visit)(const char *path, void *context),
		    void *context);

bool is_directory(const char *path);

#endif /* RAWPMC_EVENTS_MAPFILE_H */
