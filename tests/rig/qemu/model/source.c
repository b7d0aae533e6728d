// SPDX-License-Identifier: GPL-2.0
/* Work out from the control registers what a counter counts. */
#include "qemu/osdep.h"
#include "cpu.h"

#include "rig.h"

#define WHOLE 16
#define MERGE_EVENT 0xfff
#define OFFCORE_ANY_RESPONSE BIT_ULL(16)
#define TSX_COUNTER 3
#define FIRST_SIBLING_COUNTER 4
#define MANY_IN_A_CYCLE                                                                 \
	(BIT_ULL(RIG_TICKS) | BIT_ULL(RIG_SLOTS) | BIT_ULL(RIG_SLOTS_BAD_SPECULATION) | \
	 BIT_ULL(RIG_SLOTS_BACKEND) | BIT_ULL(RIG_UOPS_ISSUED) | BIT_ULL(RIG_FLOPS))

static const struct rig_event tick_event = { .tally = RIG_TICKS, .kind = EVENT_PLAIN };

static const enum rig_tally fixed_tallies[] = {
	RIG_INSTRUCTIONS,	   RIG_CYCLES,	       RIG_REF_CYCLES,	   RIG_SLOTS,
	RIG_SLOTS_BAD_SPECULATION, RIG_SLOTS_FRONTEND, RIG_SLOTS_RETIRING,
};

static const enum rig_tally metric_tallies[METRICS] = {
	RIG_SLOTS_RETIRING,
	RIG_SLOTS_BAD_SPECULATION,
	RIG_SLOTS_FRONTEND,
	RIG_SLOTS_BACKEND,
};

static unsigned int event_code(const struct rig_cpu *cpu, uint64_t select)
{
	unsigned int high = rig_has(cpu, HAS_AMD_EXT_CORE) ? extract64(select, 32, 4) : 0;

	return high << 8 | extract64(select, 0, 8);
}

static unsigned int event_umask(const struct rig_cpu *cpu, uint64_t select)
{
	unsigned int high = rig_has(cpu, HAS_V6_MSRS) ? extract64(select, 40, 8) : 0;

	return high << 8 | extract64(select, 8, 8);
}

static const struct rig_event *find_event(const struct rig_core *core, unsigned int code,
					  unsigned int umask)
{
	if (code == RIG_TICK_EVENT && !umask)
		return &tick_event;

	for (size_t i = 0; i < ARRAY_SIZE(core->events) && core->events[i]; i++) {
		for (const struct rig_event *event = core->events[i]; event->kind; event++) {
			if (event->code == code && (umask & event->umask_mask) == event->umask)
				return event;
		}
	}
	return NULL;
}

static bool allowed(const struct rig_core *core, unsigned int n, unsigned int code,
		    unsigned int umask)
{
	for (const struct rig_constraint *c = core->constraints; c && c->counters; c++) {
		if (code >= c->first_code && code <= c->last_code &&
		    (!c->umask || c->umask == umask))
			return c->counters & BIT(n);
	}
	return true;
}

static uint64_t offcore_tallies(uint64_t msr)
{
	if (!extract64(msr, 0, 16))
		return 0;
	return BIT_ULL(msr & OFFCORE_ANY_RESPONSE ? RIG_CACHE_REFERENCES : RIG_CACHE_MISSES);
}

static uint64_t event_tallies(const struct rig_state *state, const struct rig_event *event,
			      unsigned int umask)
{
	switch (event->kind) {
	case EVENT_NOTHING:
		return 0;
	case EVENT_MESI:
		/* The tallies are in the umask's order: I, S, E, M. */
		return extract64(umask, 0, 4) << RIG_CACHE_MISSES;
	case EVENT_FP:
		return extract64(umask, 0, 4) << RIG_FP_SCALAR_DOUBLE;
	case EVENT_OFFCORE_0:
		return offcore_tallies(state->extra[EXTRA_OFFCORE_0]);
	case EVENT_OFFCORE_1:
		return offcore_tallies(state->extra[EXTRA_OFFCORE_1]);
	case EVENT_FRONTEND:
		return state->extra[EXTRA_FRONTEND] ? BIT_ULL(event->tally) : 0;
	default:
		return BIT_ULL(event->tally);
	}
}

static bool merged(const struct rig_cpu *cpu, unsigned int n)
{
	uint64_t partner = cpu->state.select[n | 1];

	return n % 2 == 0 && event_code(cpu, partner) == MERGE_EVENT && (partner & SELECT_ENABLE);
}

/* Hardware gives no sign of any of these mistakes but the count. */
static bool miscounts(const struct rig_cpu *cpu, unsigned int n, const struct rig_event *event)
{
	const struct rig_state *state = &cpu->state;
	uint64_t select = state->select[n];
	uint16_t residue = state->counter[n].residue;

	if (!allowed(cpu->core, n, event_code(cpu, select), event_umask(cpu, select)))
		return true;
	if (rig_has(cpu, HAS_TSX_FORCE_ABORT) && n == TSX_COUNTER &&
	    !(state->extra[EXTRA_FORCE_ABORT] & BIT(0)))
		return true;
	if (rig_has(cpu, HAS_RESET_ERRATUM) && residue && residue != (uint16_t)select)
		return true;
	return event->kind == EVENT_MERGED && !merged(cpu, n);
}

/* Only an event that comes at most once a cycle can be held against a threshold. */
static void apply_threshold(struct rig_source *source, const struct rig_event *event,
			    uint64_t select)
{
	unsigned int threshold = extract64(select, 24, 8);

	if (event->kind == EVENT_STALL) {
		source->tallies = threshold == event->umask ? source->tallies : 0;
		threshold = 1;
	}
	/* Each branch miss starts one stretch of recovery. */
	if (threshold && (select & SELECT_EDGE) && source->tallies == BIT_ULL(RIG_RECOVERY_CYCLES))
		source->tallies = BIT_ULL(RIG_BRANCH_MISSES);
	if (threshold > 1 || (threshold && (source->tallies & MANY_IN_A_CYCLE)))
		source->tallies = 0;
	source->inverted = source->sixteenths && threshold && (select & SELECT_INVERT);
}

/* Both bits together mean the same as neither. With SVM off, either alone stops the count. */
static bool filtered_out(const struct rig_cpu *cpu, uint64_t select)
{
	bool guest_only = select & SELECT_AMD_GUEST_ONLY, host_only = select & SELECT_AMD_HOST_ONLY;

	if (!rig_has(cpu, HAS_AMD_EXT_CORE) || guest_only == host_only)
		return false;
	if (cpu->env->hflags & HF_GUEST_MASK)
		return host_only;
	return guest_only || !(cpu->env->efer & MSR_EFER_SVME);
}

/* Broadwell's counters 4-7 do not count with USR set and OS clear. OS alone, or both, is fine. */
static bool user_only_fails(const struct rig_cpu *cpu, unsigned int n, uint64_t select)
{
	return rig_has(cpu, HAS_BROADWELL_ERRATA) && n >= FIRST_SIBLING_COUNTER &&
	       (select & (SELECT_USR | SELECT_OS)) == SELECT_USR;
}

/*
 * AMD's errata 990, 1291 and 1292. How much and when is not published, so a knob decides. The
 * workaround for 1292 needs the interrupt off, and does not cover floating-point events.
 */
static bool overcounts(const struct rig_cpu *cpu, unsigned int n, unsigned int code)
{
	uint64_t fix = cpu->state.select[n] & (SELECT_AMD_OVERCOUNT_FIX | SELECT_INT);

	if (!cpu->state.knob[RIG_RETIRE_OVERCOUNT] || !rig_has(cpu, HAS_AMD_EXT_CORE))
		return false;
	if (code >= 0x0c0 && code <= 0x0c3)
		return fix != SELECT_AMD_OVERCOUNT_FIX;
	return code == 0x003;
}

static unsigned int share_counted(const struct rig_cpu *cpu, unsigned int n,
				  const struct rig_event *event)
{
	unsigned int sixteenths = WHOLE;

	if (user_only_fails(cpu, n, cpu->state.select[n]))
		return 0;
	if (event->kind == EVENT_HALF)
		sixteenths /= 2;
	if (event->kind == EVENT_QUARTER_UNLESS_MERGED && !merged(cpu, n))
		sixteenths /= 4;
	if (miscounts(cpu, n, event))
		sixteenths = sixteenths * 3 / 4;
	return sixteenths + overcounts(cpu, n, event->code);
}

static bool decode_general(const struct rig_cpu *cpu, unsigned int n, struct rig_source *source)
{
	const struct rig_state *state = &cpu->state;
	uint64_t select = state->select[n];
	unsigned int umask = event_umask(cpu, select);
	const struct rig_event *event;

	if (!(state->select[rig_has(cpu, HAS_SHARED_ENABLE) ? 0 : n] & SELECT_ENABLE))
		return false;
	event = find_event(cpu->core, event_code(cpu, select), umask);
	if (!event || filtered_out(cpu, select))
		return false;

	*source = (struct rig_source){
		.tallies = event_tallies(state, event, umask),
		.rings = (select & SELECT_OS ? RIG_KERNEL : 0) |
			 (select & SELECT_USR ? RIG_USER : 0),
		.sixteenths = share_counted(cpu, n, event),
		.interrupts = select & SELECT_INT,
		.merged = merged(cpu, n),
		.has_latency = event->kind == EVENT_LATENCY,
	};
	if (event == &tick_event && source->rings)
		source->rings = RIG_KERNEL;
	apply_threshold(source, event, select);
	return source->rings;
}

static bool decode_fixed(const struct rig_cpu *cpu, unsigned int n, struct rig_source *source)
{
	unsigned int control = cpu->state.fixed_control >> (FIXED_CONTROL_BITS * n);

	*source = (struct rig_source){
		.tallies = BIT_ULL(fixed_tallies[n]),
		.rings = (control & FIXED_OS ? RIG_KERNEL : 0) |
			 (control & FIXED_USR ? RIG_USER : 0),
		.sixteenths = WHOLE,
		.interrupts = control & FIXED_INT,
	};
	return source->rings;
}

/* The metrics follow the slots counter. */
static bool decode_metric(const struct rig_cpu *cpu, unsigned int n, struct rig_source *source)
{
	bool enabled = decode_fixed(cpu, SLOTS_COUNTER - RIG_FIXED(0), source);

	source->tallies = BIT_ULL(metric_tallies[n]);
	source->interrupts = false;
	return enabled;
}

/* Returns whether the counter is enabled, the global control aside. */
bool rig_source_decode(const struct rig_cpu *cpu, unsigned int n, struct rig_source *source)
{
	if (n >= FIRST_METRIC)
		return decode_metric(cpu, n - FIRST_METRIC, source);
	if (n >= RIG_FIXED(0))
		return decode_fixed(cpu, n - RIG_FIXED(0), source);
	return decode_general(cpu, n, source);
}

uint64_t rig_source_read(const struct rig_cpu *cpu, const struct rig_source *source,
			 enum rig_ring ring)
{
	uint64_t sum = 0;

	for_each_bit(tally, source->tallies)
		sum += rig_tally_read(cpu, tally, ring);
	if (source->sixteenths != WHOLE)
		sum = muldiv64(sum, source->sixteenths, WHOLE);
	return source->inverted ? rig_tally_read(cpu, RIG_CYCLES, ring) - sum : sum;
}

/* Whether each instruction adds exactly one. */
bool rig_source_is_instructions(const struct rig_source *source)
{
	return source->tallies == BIT_ULL(RIG_INSTRUCTIONS) && source->sixteenths == WHOLE &&
	       !source->inverted;
}

/*
 * Cycles with the overflow interrupt enabled do not start the models: that is the NMI watchdog,
 * which would slow every guest from boot.
 */
bool rig_source_needs_models(const struct rig_source *source)
{
	uint64_t modelled =
		MAKE_64BIT_MASK(RIG_BRANCH_MISSES, RIG_RECOVERY_CYCLES - RIG_BRANCH_MISSES + 1) |
		BIT_ULL(RIG_FLOPS) | MAKE_64BIT_MASK(RIG_FP_SCALAR_DOUBLE, 4);

	if (source->interrupts)
		modelled &= ~(BIT_ULL(RIG_CYCLES) | BIT_ULL(RIG_REF_CYCLES));
	return source->tallies & modelled;
}
