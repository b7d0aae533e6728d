/* SPDX-License-Identifier: GPL-2.0 */
/* The sink that has a session write its recording, and adds what names the samples. */
#ifndef CLI_RECORD_RECORDER_H
#define CLI_RECORD_RECORDER_H

#include "output/sink.h"
#include "symbols/tracker.h"

/*
 * An older file stays until the first record, and is then kept under another name.
 * *@tracker is that of the run at hand, or NULL. @harness is as in struct options.
 */
int recorder_sink_open(struct sink **sink, struct rawpmc_session *session, const char *path,
		       struct tracker *const *tracker, const char *harness);

#endif /* CLI_RECORD_RECORDER_H */
