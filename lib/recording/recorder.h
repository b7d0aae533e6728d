/* SPDX-License-Identifier: MIT */
/* Writing a recording. */
#ifndef RAWPMC_RECORDING_RECORDER_H
#define RAWPMC_RECORDING_RECORDER_H

#include "rows/experiment.h"

/* @write gets nothing before the first record, so an older file can stay in place until then. */
int recorder_open(struct consumer **result, const struct experiment *experiment,
		  int (*write)(void *context, const void *bytes, size_t size), void *context);
/* Call it often, so that little is lost if the program is killed. */
int recorder_idle(struct consumer *consumer);
/* It returns the first result of @write that was not 0. */
int recorder_close(struct consumer *consumer);
/* A recording's file as it is, but with @codes after the experiment's chunk. */
int recorder_copy(FILE *from, const struct rawpmc_code *const *codes, size_t nr_codes,
		  int (*write)(void *context, const void *bytes, size_t size), void *context);

#endif /* RAWPMC_RECORDING_RECORDER_H */
