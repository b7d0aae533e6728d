// SPDX-License-Identifier: GPL-2.0
/*
 * The cache, TLB and branch models. They go by virtual address, and each ring has its own, so
 * that a user workload gives the same counts whatever the kernel does meanwhile.
 */
#include "qemu/osdep.h"
#include "cpu.h"
#include "exec/helper-proto.h"
#include "qemu/units.h"

#include "uncore.h"

#define WAYS 8
#define L1_SETS ((32 * KiB >> LINE_SHIFT) / WAYS)
#define L2_SETS ((2 * MiB >> LINE_SHIFT) / WAYS)
#define TLB_SETS (512 / WAYS)
#define PREDICTOR_SIZE 4096
#define HISTORY_MASK 0xff

/* In the order of the tallies from RIG_CACHE_MISSES on. */
enum line_state {
	INVALID,
	SHARED,
	EXCLUSIVE,
	MODIFIED,
};

struct line {
	uint64_t state : 2;
	uint64_t tag : 62;
};

/* Most recently used first. */
struct set {
	struct line way[WAYS];
};

struct ring_caches {
	struct set l1[L1_SETS];
	struct set l2[L2_SETS];
	struct set tlb[TLB_SETS];
	uint8_t confidence[PREDICTOR_SIZE]; /* 0 to 3; from 2 up, the branch is predicted taken */
	unsigned int history;
};

struct rig_caches {
	struct ring_caches ring[RINGS];
};

struct rig_caches *rig_caches_create(void)
{
	return g_new0(struct rig_caches, 1);
}

void rig_caches_flush(struct rig_caches *caches)
{
	memset(caches, 0, sizeof(*caches));
}

static struct ring_caches *caches_of(CPUX86State *env)
{
	return &env->rig->caches->ring[rig_ring_of(env->hflags)];
}

/* Returns the tag's line. If there was none, it has replaced the oldest and is INVALID. */
static inline struct line *touch(struct set *sets, size_t count, uint64_t tag)
{
	struct line *way = sets[tag % count].way;
	struct line displaced = way[0];

	for (int i = 1; i < WAYS && displaced.tag != tag; i++) {
		struct line next = way[i];

		way[i] = displaced;
		displaced = next;
	}
	way[0] = displaced.tag == tag ? displaced : (struct line){ INVALID, tag };
	return way;
}

static void go_to_memory(struct rig_cpu *cpu, uint64_t tag, struct line evicted)
{
	cpu->state.traffic[READS][tag % INTERLEAVE]++;
	if (evicted.state != MODIFIED)
		return;
	cpu->state.traffic[WRITES][evicted.tag % INTERLEAVE]++;
	rig_count(cpu, RIG_WRITE_BACKS);
}

/* Returns the state that it had. */
static enum line_state take_away(struct set *sets, size_t count, uint64_t tag,
				 enum line_state least)
{
	for (struct line *way = sets[tag % count].way; way < sets[tag % count].way + WAYS; way++) {
		enum line_state state = way->state;

		if (way->tag != tag || state < least)
			continue;
		way->state = INVALID;
		return state;
	}
	return INVALID;
}

/*
 * A modified line is in one core at a time. Only precise samples can show that, so it holds only
 * for them, and between CPUs whose user mode is in one address space. Returns whether it came here.
 */
static bool snoop(CPUX86State *env, uint64_t tag, enum line_state wanted)
{
	enum line_state least = wanted == MODIFIED ? SHARED : MODIFIED;
	bool found = false;
	CPUState *cs;

	if (!(env->hflags & HF_RIG_PRECISE) || rig_ring_of(env->hflags) != RING_USER)
		return false;
	CPU_FOREACH(cs)
	{
		struct rig_cpu *other = rig_cpu_of(cs);
		struct ring_caches *caches = &other->caches->ring[RING_USER];

		if (other == env->rig || other->address_space != env->rig->address_space)
			continue;
		take_away(caches->l1, L1_SETS, tag, least);
		found |= take_away(caches->l2, L2_SETS, tag, least) == MODIFIED;
	}
	return found;
}

/* What misses the first level is a request to the second. Only a snoop lowers a line's state. */
static inline enum rig_level access_line(CPUX86State *env, target_ulong address,
					 enum line_state wanted)
{
	struct ring_caches *caches = caches_of(env);
	struct line *l1 = touch(caches->l1, L1_SETS, address >> LINE_SHIFT), *l2;
	enum rig_level source = l1->state == INVALID ? FROM_L2 : FROM_L1;
	struct line oldest;

	if (l1->state >= wanted)
		return FROM_L1;
	oldest = caches->l2[(address >> LINE_SHIFT) % L2_SETS].way[WAYS - 1];
	l2 = touch(caches->l2, L2_SETS, address >> LINE_SHIFT);
	if (snoop(env, l2->tag, wanted)) {
		source = FROM_OTHER_CORE;
	} else if (l2->state == INVALID) {
		source = FROM_MEMORY;
		go_to_memory(env->rig, l2->tag, oldest);
	}
	if (l1->state == INVALID)
		rig_count(env->rig, RIG_CACHE_MISSES + l2->state);
	if (l2->state < wanted)
		l2->state = wanted;
	l1->state = l2->state;
	return source;
}

/* Returns whether it missed. */
static inline bool access_page(CPUX86State *env, target_ulong address, enum rig_tally walks)
{
	struct line *entry = touch(caches_of(env)->tlb, TLB_SETS, address >> TARGET_PAGE_BITS);

	if (entry->state != INVALID)
		return false;
	entry->state = SHARED;
	rig_count(env->rig, walks);
	return true;
}

/* Tags are virtual, so an earlier process may have left one line modified in several cores. */
static void follow_address_space(CPUX86State *env)
{
	if (rig_ring_of(env->hflags) != RING_USER ||
	    env->rig->address_space == (env->cr[3] & TARGET_PAGE_MASK))
		return;
	env->rig->address_space = env->cr[3] & TARGET_PAGE_MASK;
	memset(caches_of(env), 0, sizeof(struct ring_caches));
}

static inline void access_data(CPUX86State *env, target_ulong address, bool stores)
{
	bool missed_tlb =
		access_page(env, address, stores ? RIG_DTLB_STORE_WALKS : RIG_DTLB_LOAD_WALKS);
	enum rig_level source = access_line(env, address, stores ? MODIFIED : EXCLUSIVE);
	struct rig_op *op = &env->rig->op;

	if (!(env->hflags & HF_RIG_PRECISE))
		return;
	follow_address_space(env);
	op->retires |= RETIRED(stores ? RIG_STORES : RIG_LOADS);
	op->missed_tlb |= missed_tlb;
	if (!op->address || source > op->source) {
		op->address = address;
		op->source = source;
	}
}

void helper_rig_load(CPUX86State *env, target_ulong address)
{
	access_data(env, address, false);
}

void helper_rig_store(CPUX86State *env, target_ulong address)
{
	access_data(env, address, true);
}

void helper_rig_count(CPUX86State *env, uint32_t tally)
{
	env->rig->op.locked |= tally == RIG_LOCKED;
	rig_count(env->rig, tally);
}

/* Only conditional branches are mispredicted. They also stand for instruction fetch. */
void helper_rig_branch(CPUX86State *env, target_ulong pc, uint32_t taken)
{
	struct ring_caches *caches = caches_of(env);
	uint8_t *confidence = &caches->confidence[(pc ^ caches->history << 4) % PREDICTOR_SIZE];

	if ((*confidence >= 2) != taken)
		rig_count(env->rig, RIG_BRANCH_MISSES);
	if (taken && *confidence < 3)
		++*confidence;
	else if (!taken && *confidence > 0)
		--*confidence;
	caches->history = (caches->history << 1 | taken) & HISTORY_MASK;
	access_line(env, pc, SHARED);
}
