/* SPDX-License-Identifier: GPL-2.0 */
#ifndef RAWPMC_SNAPSHOT_STATE_H
#define RAWPMC_SNAPSHOT_STATE_H

#include "snapshot/clock.h"
#include "snapshot/ring.h"

struct rawpmc_cpu_snapshot {
	bool busy; /* in the snapshot section */
	bool deferred; /* the trigger interrupted while it was busy */
	bool has_sources; /* an update has probes to read, or a loss or stall to flag */
	u8 rate_shift; /* no counter takes more than 2^this steps in a nanosecond */
	u64 sure_delta; /* growth that is plausible however little time the clock shows */
	struct rawpmc_clock clock; /* it is expired while a snapshot has more to do than counters */
	struct rawpmc_writer writer;
	u64 checked_ns; /* when the registers were last found intact */
};

/* How things stood at the last look for a stalled counter. */
struct rawpmc_stall {
	bool ongoing;
	bool counted; /* the CPU has been counting at some time since */
	u32 other_causes;
	u64 checked_ns;
	u64 sound_ns; /* the look before the last one that followed any counting, or 0 */
	u64 trigger_count;
	unsigned long user_ip; /* or 0, if no counted user code was interrupted */
	u64 totals[RAWPMC_MAX_EVENTS];
};

#endif /* RAWPMC_SNAPSHOT_STATE_H */
