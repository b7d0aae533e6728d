/* SPDX-License-Identifier: GPL-2.0 */
/* A part of a recording: some CPUs, a stretch of time, a coarser interval. */
#ifndef CLI_RECORDING_WINDOW_H
#define CLI_RECORDING_WINDOW_H

#include "recording/recording.h"

/* A time since the start of each run, or a mark. */
struct bound {
	bool given;
	uint64_t ns;
	const char *mark;
	uint64_t nth; /* of its marks since the start; 0 for the first that will do */
};

struct window {
	struct bound from, to;
	const char *cpus;
	uint64_t interval_ns;
};

/* What to open a recording with. */
struct span window_span(const struct window *window);
/* Refuse a window that the recording does not have, before any output is made. */
int window_check(const struct window *window, struct recording *recording);
/* As recording_replay(), for a window that was checked. */
int window_replay(const struct window *window, struct recording *recording, struct sink *sink,
		  bool with_progress);

#endif /* CLI_RECORDING_WINDOW_H */
