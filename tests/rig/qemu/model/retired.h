/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The word through which translated code reports its work: env->rig_retired[ring].
 *
 * It packs the first five tallies, so that one addition accounts for a whole block. A block
 * starts by checking that no field has reached its top bit, counting its own length in;
 * if one has, helper_rig_attend() empties the word. Starting the instruction field part-way
 * up therefore buys a call after a chosen number of instructions, at no further cost.
 *
 * A block may also be left half-way, by a fault for one. So before each instruction that could
 * do that, it stores what it has retired so far in env->rig_partial[ring].
 */
#ifndef RIG_RETIRED_H
#define RIG_RETIRED_H

#include "rig-abi.h"

#define RETIRED_FIELDS (RIG_STORES + 1)
#define RETIRED_BITS 12
#define RETIRED_FIELD_MASK ((1u << RETIRED_BITS) - 1)
#define RETIRED_LIMIT (RETIRED_FIELD_MASK >> 1)
#define RETIRED_TOP_BITS 0x800800800800800ull

#define RETIRED(tally) (1ull << (RETIRED_BITS * (tally)))

/* A spare bit of env->hflags, and so of a block's identity: call the cache and branch models. */
#define HF_RIG_MODELS (1u << 29)
/* Another: the CPU is in an enclave. */
#define HF_RIG_ENCLAVE (1u << 30)
/* And one that goes with the models: report each instruction, for precise samples. */
#define HF_RIG_PRECISE (1u << 31)

enum rig_ring {
	RING_KERNEL,
	RING_USER,
	RINGS,
};

static inline enum rig_ring rig_ring_of(uint32_t hflags)
{
	return hflags & HF_CPL_MASK ? RING_USER : RING_KERNEL;
}

#endif
