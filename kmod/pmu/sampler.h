/* SPDX-License-Identifier: GPL-2.0 */
/* Hardware that says which instruction it sampled, and what that accessed: PEBS and IBS. */
#ifndef RAWPMC_PMU_SAMPLER_H
#define RAWPMC_PMU_SAMPLER_H

#include "pmu/pmu.h"

#define RAWPMC_MAX_STREAMS 2

struct rawpmc_counter;
struct rawpmc_counters;

/* The samples of one event. IBS has only one, whatever it looks for. */
struct rawpmc_stream {
	u64 select;
	struct rawpmc_counter *counter; /* NULL for IBS */
	u32 period; /* for the next time that the hardware is loaded */
	u32 reload; /* the period with which PEBS reloads its counter after each sample */
	u32 counting; /* the period that it is counting down */
	u32 remaining; /* of that, when it was last stopped; 0 at first */
	u8 operations; /* RAWPMC_ACCESS_* that it is for, or 0 */
	bool has_source;
	u64 last_ns; /* of its latest sample */
};

struct rawpmc_precise_sample {
	struct rawpmc_stream *stream;
	u32 period; /* that it stands for */
	unsigned long ip; /* 0 if it is not one that was asked for */
	struct rawpmc_access access;
};

/* These run on the CPU, with interrupts off. An error means that someone else has the registers. */
struct rawpmc_sampler_ops {
	/* Fill in what follows from the streams' selects. False if one of them cannot be sampled. */
	bool (*prepare)(struct rawpmc_counters *counters);
	enum rawpmc_refusal (*try)(struct rawpmc_counters *counters);
	/* It does nothing, and gives EAGAIN, while that is not safe. */
	int (*start)(struct rawpmc_counters *counters);
	/* The samples so far can still be taken. */
	int (*stop)(struct rawpmc_counters *counters);
	/* Whether it has waited for an interrupt, or has been disturbed. */
	bool (*is_stuck)(struct rawpmc_counters *counters);
	/* In an NMI: whether there are samples. With @hold, no more come until the next start. */
	bool (*claim)(struct rawpmc_counters *counters, bool hold);
	/* After a claim or a stop: the next one, or false. */
	bool (*take)(struct rawpmc_counters *counters, struct rawpmc_precise_sample *sample);
	/* After a claim, when all are taken. */
	int (*go_on)(struct rawpmc_counters *counters);
};

struct rawpmc_sampler {
	const struct rawpmc_sampler_ops *ops; /* NULL unless the measurement is precise */
	struct rawpmc_stream streams[RAWPMC_MAX_STREAMS];
	unsigned int nr_streams;
	u32 max_period;
	u32 random;
	u8 extra; /* enum rawpmc_extra */
	bool with_data;
	bool started;
	u64 extra_value;
	u64 control; /* as written to the register that enables it */

	/* IBS */
	bool tagged; /* it has a sample */

	/* PEBS */
	struct debug_store *store; /* NULL until it has been checked */
	unsigned int record_size;
	unsigned int taken; /* bytes of the buffer */
	u64 saved_extra, saved_groups;
};

#define for_each_stream(stream, sampler)                                                       \
	for (stream = (sampler)->streams; stream < (sampler)->streams + (sampler)->nr_streams; \
	     stream++)

extern const struct rawpmc_sampler_ops rawpmc_ibs_ops, rawpmc_pebs_ops;

/* A fixed period can keep step with a loop, and always hit the same instruction. */
static inline u32 rawpmc_sampler_jitter(struct rawpmc_sampler *sampler, unsigned int bits)
{
	sampler->random = sampler->random * 1664525 + 1013904223;
	return sampler->random >> (32 - bits);
}

/* Each sets the features of @pmu, on its CPU. */
void rawpmc_ibs_probe(struct rawpmc_pmu *pmu, const struct cpuinfo_x86 *c);
void rawpmc_pebs_probe(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c);

/* pebs_decode.c: fill in @access from the data source of a PEBS record. */
void rawpmc_pebs_decode(enum rawpmc_pebs_layout layout, u64 word, struct rawpmc_access *access);

/* hypervisors.c. @stop runs on each CPU before a hypervisor's module starts. */
int rawpmc_hypervisors_init(void (*stop)(void *unused));
void rawpmc_hypervisors_exit(void);
bool rawpmc_may_run_guests(void);

#endif /* RAWPMC_PMU_SAMPLER_H */
