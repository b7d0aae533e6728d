/* SPDX-License-Identifier: GPL-2.0 */
/* A sample's call chain, and its access. */
#ifndef CLI_SYMBOLS_CALLCHAIN_H
#define CLI_SYMBOLS_CALLCHAIN_H

#include "util/util.h"

/* NULL if the record has none, or one that claims more addresses than it holds. */
static inline const struct rawpmc_callchain *find_callchain(const struct rawpmc_record *record)
{
	const struct rawpmc_part *part = rawpmc_record_find_part(record, RAWPMC_PART_CALLCHAIN);
	const struct rawpmc_callchain *chain;

	if (!part || part->size < sizeof(*chain))
		return NULL;
	chain = rawpmc_part_data(part);
	if ((size_t)chain->nr_kernel + chain->nr_user >
	    (part->size - sizeof(*chain)) / sizeof(__u64))
		return NULL;
	return chain;
}

/* NULL if the record has none. */
static inline const struct rawpmc_access *find_access(const struct rawpmc_record *record)
{
	const struct rawpmc_part *part = rawpmc_record_find_part(record, RAWPMC_PART_ACCESS);

	return part && part->size >= sizeof(struct rawpmc_access) ? rawpmc_part_data(part) : NULL;
}

/* A call may be the last instruction of its function, so a caller is named by the byte before. */
static inline uint64_t kernel_address(const struct rawpmc_callchain *chain, unsigned int i)
{
	return ((const __u64 *)(chain + 1))[i] - !!i;
}

static inline uint64_t user_address(const struct rawpmc_callchain *chain, unsigned int i)
{
	return ((const __u64 *)(chain + 1))[chain->nr_kernel + i] - !!i;
}

#endif /* CLI_SYMBOLS_CALLCHAIN_H */
