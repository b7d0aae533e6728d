/* SPDX-License-Identifier: MIT */
/* A part of a recording: some CPUs, a stretch of time, a coarser interval. */
#ifndef RAWPMC_RECORDING_WINDOW_H
#define RAWPMC_RECORDING_WINDOW_H

#include "base/cpuset.h"
#include "recording/recording.h"

/* A time since the start of each run, or a mark. */
struct bound {
	bool given;
	uint64_t ns;
	char *mark;
	uint64_t nth; /* of its marks since the start; 0 for the first that will do */
};

struct window {
	struct bound from, to;
	struct cpuset cpus;
	uint64_t interval_ns;
};

/* bounds.c. Free the window whatever the result. */
int window_parse(struct window *window, const struct rawpmc_request *request);
void window_free(struct window *window);
/* What to open a recording with. */
struct span window_span(const struct window *window);
/* Take the window's @cpus, and refuse what the recording does not have. */
int window_check(struct window *window, const char *cpus, struct recording *recording,
		 char **notes);

/* Where a bound fell in this run. */
struct edge {
	uint64_t ns;
	uint64_t by_threads; /* how many such marks threads have made */
	bool thinned_out; /* the mark with the bound's number is not in the timeline */
	bool on_all_cpus; /* each has its own copy of the mark */
};

/* window.c: it passes on what is inside a window. */
struct filter {
	struct consumer consumer;
	struct consumer *next; /* NULL for a trial */
	const struct window *window;
	const struct run *whole_run;
	struct run run;
	unsigned int nr_states;
	struct filter_cpu *states;
	struct edge from, to;
	bool found_from, found_to, found_records, cut_roughly;
	uint64_t last_ns;
};

void filter_init(struct filter *filter, const struct window *window, struct consumer *next);
void filter_free(struct filter *filter);

#endif /* RAWPMC_RECORDING_WINDOW_H */
