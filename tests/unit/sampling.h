/* SPDX-License-Identifier: GPL-2.0 */
/* Made-up samples of this very process, recorded to a file. */
#ifndef TESTS_SAMPLING_H
#define TESTS_SAMPLING_H

#include <unistd.h>

#include "symbols/tracker.h"
#include "synthetic.h"

static inline void start_sampling(struct synth *s, const char *path, uint32_t flags)
{
	s->run.params.flags = RAWPMC_CONFIG_IP | flags;
	s->run.start_ns = monotonic_ns();
	s->tracker = tracker_open(NULL, 0);
	s->status = synth_record_to(s, path);
	synth_start(s);
}

static inline int stop_sampling(struct synth *s)
{
	synth_stop(s, monotonic_ns() - s->run.start_ns);
	tracker_close(s->tracker);
	s->tracker = NULL;
	return synth_finish(s);
}

/* As if it had just been taken, so that the recorder looks at the maps again. */
static inline void sample(struct synth *s, uint64_t ip, uint32_t flags, uint64_t count)
{
	struct rawpmc_site site = { ip, getpid(), getpid(), flags };

	synth_count(s, 0, count, 0);
	synth_emit(s, 0, RAWPMC_RECORD_TICK, monotonic_ns() - s->run.start_ns + 1, &site,
		   sizeof(site));
}

/* A tick of CPU 0 with a call chain, which is followed by @nr_addresses. */
static inline void sample_chain(struct synth *s, struct rawpmc_site site,
				struct rawpmc_callchain chain, const uint64_t *addresses,
				size_t nr_addresses)
{
	size_t size = sizeof(struct rawpmc_record) + s->run.params.nr_events * sizeof(__u64);
	struct rawpmc_part part = { RAWPMC_PART_CALLCHAIN, sizeof(chain) + 8 * nr_addresses };
	struct snapshot copy;
	char *end = mempcpy(mempcpy(&copy, &s->now[0], size), &site, sizeof(site));

	end = mempcpy(mempcpy(end, &part, sizeof(part)), &chain, sizeof(chain));
	memcpy(end, addresses, 8 * nr_addresses);
	copy.record.type = RAWPMC_RECORD_TICK;
	copy.record.time_ns = monotonic_ns();
	copy.record.size = size + sizeof(site);
	copy.record.parts_size = RAWPMC_PART_SPACE(part.size);
	synth_feed(s, 0, &copy.record);
	s->now[0].record.seq++;
	s->now[0].record.tick++;
}

#endif /* TESTS_SAMPLING_H */
