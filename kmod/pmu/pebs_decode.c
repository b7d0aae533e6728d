// SPDX-License-Identifier: GPL-2.0
/* Where a PEBS record says that a line came from. Each line of cores has its own codes. */
#include "pmu/sampler.h"

#define SOURCE(name) RAWPMC_SOURCE_##name
#define MODIFIED 0x80

static const struct layout {
	u8 code_mask;
	u8 tlb_bit, lock_bit;
	u8 sources[0x12];
} layouts[] = {
	/* clang-format off */
	[RAWPMC_PEBS_SKYLAKE ... RAWPMC_PEBS_GOLDEN_COVE] = { 0x0f, 4, 5, {
		[1] = SOURCE(L1), SOURCE(FILL_BUFFER), SOURCE(L2), SOURCE(L3), SOURCE(L3),
		[6] = SOURCE(OTHER_CORE), SOURCE(OTHER_CORE) | MODIFIED, SOURCE(OTHER), SOURCE(OTHER),
		[0xa] = SOURCE(DRAM), SOURCE(REMOTE_DRAM), SOURCE(REMOTE_CACHE),
		[0xd] = SOURCE(REMOTE_CACHE) | MODIFIED, SOURCE(OTHER), SOURCE(OTHER) } },
	[RAWPMC_PEBS_GRACEMONT] = { 0x0f, 5, 4, {
		[1] = SOURCE(L1), SOURCE(FILL_BUFFER), SOURCE(L2), SOURCE(L3), SOURCE(OTHER_CORE),
		[6] = SOURCE(OTHER_CORE) | MODIFIED, SOURCE(OTHER_CORE) | MODIFIED, SOURCE(OTHER_CORE),
		[9] = SOURCE(REMOTE_CACHE) | MODIFIED, SOURCE(DRAM), SOURCE(REMOTE_DRAM), SOURCE(DRAM),
		[0xd] = SOURCE(REMOTE_DRAM), SOURCE(OTHER), SOURCE(OTHER) } },
	[RAWPMC_PEBS_CRESTMONT] = { 0x0f, 6, 5, {
		[1] = SOURCE(L1), SOURCE(FILL_BUFFER), SOURCE(L2), SOURCE(L3), SOURCE(L3),
		[6] = SOURCE(OTHER_CORE), SOURCE(OTHER_CORE), SOURCE(OTHER_CORE) | MODIFIED,
		[9] = SOURCE(REMOTE_CACHE) | MODIFIED, SOURCE(DRAM), SOURCE(REMOTE_DRAM),
		[0xc] = SOURCE(REMOTE_CACHE), SOURCE(REMOTE_CACHE) | MODIFIED, SOURCE(OTHER),
		[0xf] = SOURCE(OTHER) } },
	[RAWPMC_PEBS_LION_COVE] = { 0xff, 10, 11, {
		[1] = SOURCE(L1), SOURCE(L1), SOURCE(FILL_BUFFER),
		[5] = SOURCE(L2), SOURCE(FILL_BUFFER),
		[8] = SOURCE(L3),
		[0xc] = SOURCE(OTHER_CORE), SOURCE(OTHER_CORE) | MODIFIED,
		[0xf] = SOURCE(OTHER_CORE) | MODIFIED, SOURCE(OTHER), SOURCE(DRAM) } },
	/* clang-format on */
};

void rawpmc_pebs_decode(enum rawpmc_pebs_layout kind, u64 word, struct rawpmc_access *access)
{
	const struct layout *layout = &layouts[kind];
	u8 code = word & layout->code_mask;
	u8 source = code < sizeof(layout->sources) ? layout->sources[code] : RAWPMC_SOURCE_UNKNOWN;

	access->source = source & ~MODIFIED;
	access->flags = (source & MODIFIED ? RAWPMC_ACCESS_MODIFIED : 0) |
			(source != RAWPMC_SOURCE_L1 ? RAWPMC_ACCESS_L1_MISS : 0) |
			(word >> layout->tlb_bit & 1 ? RAWPMC_ACCESS_TLB_MISS : 0) |
			(word >> layout->lock_bit & 1 ? RAWPMC_ACCESS_LOCKED : 0);
}
