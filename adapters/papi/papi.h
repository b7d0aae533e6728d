/* SPDX-License-Identifier: MIT */
/* PAPI's calls on rawpmc's regions and counters. "rawpmc --markers papi" preloads this. */
#ifndef ADAPTERS_PAPI_H
#define ADAPTERS_PAPI_H

#include <rawpmc.h>

#include "../adapter.h"

/* These numbers are part of PAPI's ABI. */
enum {
	PAPI_OK = 0,
	PAPI_EINVAL = -1,
	PAPI_ENOMEM = -2,
	PAPI_ESYS = -3,
	PAPI_ECLOST = -5,
	PAPI_ENOEVNT = -7,
	PAPI_ECNFLCT = -8,
	PAPI_ENOTRUN = -9,
	PAPI_EISRUN = -10,
	PAPI_ENOEVST = -11,
	PAPI_EMISC = -14,
	PAPI_EPERM = -15,
	PAPI_ENOSUPP = -18,
};

#define PAPI_NULL (-1)
#define PAPI_STOPPED 1
#define PAPI_RUNNING 2
#define PAPI_MAX_STR_LEN 128

/* events.c: the name for a code, or NULL. */
const char *event_name(int code);
int PAPI_event_name_to_code(const char *name, int *code);
/* Start counting these events in the calling thread. Returns one of PAPI's codes. */
int open_counters(struct rawpmc_counters **counters, const int *codes, int count);

#endif /* ADAPTERS_PAPI_H */
