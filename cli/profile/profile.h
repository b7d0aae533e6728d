/* SPDX-License-Identifier: GPL-2.0 */
/* A recording's samples, added up by call stack. Every view of where time went starts here. */
#ifndef CLI_PROFILE_H
#define CLI_PROFILE_H

#include "output/summary.h"
#include "profile/weights.h"
#include "symbols/symbols.h"

/* What samples add up to, as the indexes of an array of doubles. */
enum {
	WEIGHT_SAMPLES,
	WEIGHT_AMOUNT, /* of the trigger's events, or of nanoseconds */
	WEIGHT_COUNTS, /* and one for each further column */
};

struct sampled_thread {
	uint32_t pid, tid;
	const char *name;
};

/* All before its weights is its key. Without -g it has one location. */
struct stack {
	const struct sampled_thread *thread; /* NULL unless threads are told apart */
	size_t depth;
	struct location *locations[]; /* the sampled one first */
};

struct profile;

/* A sample as it is taken in. Its locations have no names yet. */
struct sample {
	const struct rawpmc_row *row;
	const struct stack *stack;
	const uint64_t *addresses; /* in memory, of the stack's locations */
	const struct weight *weight;
	const struct rawpmc_access *access; /* or NULL */
};

struct profile_request {
	const struct placement *placements;
	size_t nr_placements;
	bool by_thread;
	bool with_lines;
	bool with_inlined;
	bool with_squares; /* for the sampling error */
	bool debuginfod;
	int (*take_sample)(void *context, const struct profile *profile,
			   const struct sample *sample); /* or NULL */
	void *context;
};

struct profile {
	struct rawpmc_session *session;
	const struct rawpmc_info *info;
	struct profile_request request;
	struct symbols *symbols;
	bool has_callers;
	/* An event's name, "time_ns", "accesses", or "trigger" for an event that has no column. */
	const char *amount_name;
	unsigned int nr_weights;
	unsigned int nr_sums; /* the weights, and then any sums of the samples' squares */
	double all[2 * (WEIGHT_COUNTS + RAWPMC_MAX_COLUMNS)];
	GArray *run_amounts; /* of doubles */
	double truncated; /* the amount whose stacks are */
	GPtrArray *stacks; /* in the order of their first samples */
	GPtrArray *threads;
	struct address_map addresses;

	/* The rest is profile.c's own. */
	GHashTable *known_stacks, *known_threads;
	uint64_t *memory_addresses; /* of the latest sample, if they are wanted */
	struct scales scales;
	struct stack *key;
	struct stack *latest; /* of the record at hand */
	struct rawpmc_access access; /* its own, or all zeros */
	const struct frame **frames;
	size_t max_frames;
};

/* Returns the status for its flags, or a failure. The caller frees *@profile either way. */
int profile_load(struct profile **result, struct rawpmc_session *session,
		 const struct profile_request *request);
void profile_free(struct profile *profile);

/* The same in steps, for a live session. The profile is the context of the hooks. */
extern const struct rawpmc_hooks profile_hooks;
int profile_open(struct profile **result, struct rawpmc_session *session,
		 const struct profile_request *request);
/* Name the samples so far, and add them up. To go on after that, forget them. */
void profile_settle(struct profile *profile);
void profile_forget(struct profile *profile);

static inline bool has_samples(const struct rawpmc_session *session)
{
	return rawpmc_session_info(session)->params->flags & RAWPMC_CONFIG_IP;
}

static inline bool has_callers(const struct rawpmc_session *session)
{
	return rawpmc_session_info(session)->params->flags & RAWPMC_CONFIG_STACK;
}

static inline bool has_accesses(const struct rawpmc_info *info)
{
	return info->params->flags & RAWPMC_CONFIG_DATA;
}

static inline double *stack_weights(const struct stack *stack)
{
	return (double *)(stack->locations + stack->depth);
}

static inline void add_weights(const struct profile *profile, double *sum, const double *part)
{
	for (unsigned int i = 0; i < profile->nr_sums; i++)
		sum[i] += part[i];
}

/* The stack's frames, from the sampled one outwards. They last until the next call. */
size_t profile_frames(struct profile *profile, const struct stack *stack,
		      const struct frame ***frames);
/* The metric of the rows that ended in samples of these weights, or NAN. */
double profile_metric(const struct profile *profile, const struct rawpmc_quantity *metric,
		      const double *weights);
/* What qualifies the figures, in sentences. */
void print_profile_warnings(const struct profile *profile, FILE *out);
/* Only those about its samples, for one @side of a comparison. */
void print_sampling_warnings(const struct profile *profile, const char *side, FILE *out);

#endif /* CLI_PROFILE_H */
