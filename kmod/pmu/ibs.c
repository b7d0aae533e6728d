// SPDX-License-Identifier: GPL-2.0
/*
 * AMD's instruction-based sampling. It tags one op when its count runs out, and keeps what became
 * of that in registers until it is started again. It samples any op in any mode, so the choice of
 * loads, stores and latencies is made here. Linux has set up its interrupt.
 */
#include <linux/bitfield.h>
#include <linux/perf_event.h>

#include "pmu/counters.h"

#define OP_CONTROL 0xc0011033
#define OP_RIP 0xc0011034
#define OP_DATA 0xc0011035
#define OP_DATA2 0xc0011036
#define OP_DATA3 0xc0011037
#define OP_LINEAR_ADDRESS 0xc0011038

#define CONTROL_PERIOD_LOW GENMASK_ULL(15, 0) /* bits 19:4 of it */
#define CONTROL_ENABLE BIT_ULL(17)
#define CONTROL_VALID BIT_ULL(18)
#define CONTROL_COUNTS_OPS BIT_ULL(19)
#define CONTROL_PERIOD_HIGH GENMASK_ULL(26, 20)
#define CONTROL_COUNT GENMASK_ULL(58, 32)
#define DATA_RIP_INVALID BIT_ULL(38)
#define DATA2_SOURCE GENMASK_ULL(2, 0)
#define DATA2_REMOTE BIT_ULL(4)
#define DATA2_OWNED BIT_ULL(5) /* and not modified */
#define DATA2_SOURCE_HIGH GENMASK_ULL(7, 6)
#define DATA3_OPERATIONS GENMASK_ULL(1, 0) /* as RAWPMC_ACCESS_LOAD and _STORE */
#define DATA3_L2_TLB_MISS BIT_ULL(3)
#define DATA3_L1_MISS BIT_ULL(7)
#define DATA3_LOCKED BIT_ULL(15)
#define DATA3_NO_MISS_BUFFER BIT_ULL(16) /* an earlier miss had one for its line */
#define DATA3_ADDRESS_VALID BIT_ULL(17)
#define DATA3_L2_MISS BIT_ULL(20)
#define DATA3_PREFETCH BIT_ULL(21)
#define DATA3_LATENCY GENMASK_ULL(47, 32)

/* Ops, a count that can be written, counting ops, long periods, and the check of the RIP. */
#define CAPS_NEEDED 0xdc
#define CAPS_ZEN4 BIT(11)

/* The counters' events that stand for it, as they do in perf. */
#define SELECT_CYCLES 0x0076
#define SELECT_OPS 0x00c1
#define SELECT_LOADS 0x0129
#define SELECT_STORES 0x0229

#define PERIOD_STEP 16
#define LEAST_PERIOD 256
#define JITTER_BITS 7

void rawpmc_ibs_probe(struct rawpmc_pmu *pmu, const struct cpuinfo_x86 *c)
{
	if (IS_ENABLED(CONFIG_X86_64) && c->x86 >= FAMILY_ZEN &&
	    (get_ibs_caps() & CAPS_NEEDED) == CAPS_NEEDED)
		pmu->info.features |= RAWPMC_PMU_IBS;
}

static bool ibs_prepare(struct rawpmc_counters *counters)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	struct rawpmc_stream *stream;

	for_each_stream(stream, sampler) {
		u64 code = stream->select & ~SELECT_RINGS;

		if (code == SELECT_LOADS || code == SELECT_STORES)
			sampler->streams->operations |= code >> 8;
		else if (sampler->nr_streams > 1 || (code != SELECT_CYCLES && code != SELECT_OPS))
			return false;
	}
	sampler->nr_streams = 1;
	sampler->max_period = ALIGN_DOWN(FIELD_MAX(CONTROL_COUNT), PERIOD_STEP);
	return sampler->extra != RAWPMC_EXTRA_FRONTEND;
}

static enum rawpmc_refusal ibs_try(struct rawpmc_counters *counters)
{
	u64 control;

	if (rawpmc_rdmsr(OP_CONTROL, &control))
		return RAWPMC_REFUSED_MSR_FAULT;
	return control & CONTROL_ENABLE ? RAWPMC_REFUSED_IBS_BUSY : RAWPMC_REFUSED_NOTHING;
}

static int load(struct rawpmc_sampler *sampler, u32 count)
{
	const struct rawpmc_stream *stream = sampler->streams;

	sampler->control = CONTROL_ENABLE | (stream->counting / PERIOD_STEP & CONTROL_PERIOD_LOW) |
			   (stream->counting & CONTROL_PERIOD_HIGH) |
			   ((u16)stream->select == SELECT_CYCLES ? 0 : CONTROL_COUNTS_OPS);
	return rawpmc_wrmsr(OP_CONTROL, sampler->control | FIELD_PREP(CONTROL_COUNT, count));
}

/* The count starts at random, so the period is longer by the mean of that. */
static int ibs_go_on(struct rawpmc_counters *counters)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	struct rawpmc_stream *stream = sampler->streams;

	stream->counting = clamp_t(u32, ALIGN(stream->period + BIT(JITTER_BITS - 1), PERIOD_STEP),
				   LEAST_PERIOD, sampler->max_period);
	return load(sampler, rawpmc_sampler_jitter(sampler, JITTER_BITS));
}

static int ibs_start(struct rawpmc_counters *counters)
{
	const struct rawpmc_stream *stream = counters->sampler.streams;

	if (ibs_try(counters))
		return -EBUSY;
	if (!stream->remaining)
		return ibs_go_on(counters);
	return load(&counters->sampler, stream->counting - stream->remaining);
}

/* perf overwrites the register without a look. */
static bool read_own(const struct rawpmc_sampler *sampler, u64 *control)
{
	return !rawpmc_rdmsr(OP_CONTROL, control) &&
	       (*control & ~(CONTROL_COUNT | CONTROL_VALID)) == sampler->control;
}

static int ibs_stop(struct rawpmc_counters *counters)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	struct rawpmc_stream *stream = sampler->streams;
	u64 control;

	if (!read_own(sampler, &control) || rawpmc_wrmsr(OP_CONTROL, 0))
		return -EIO;
	sampler->tagged = control & CONTROL_VALID;
	stream->remaining = stream->counting -
			    min_t(u32, FIELD_GET(CONTROL_COUNT, control), stream->counting - 1);
	if (sampler->tagged)
		stream->remaining = 0;
	return 0;
}

static bool ibs_is_stuck(struct rawpmc_counters *counters)
{
	u64 control;

	return !read_own(&counters->sampler, &control) || (control & CONTROL_VALID);
}

static bool ibs_claim(struct rawpmc_counters *counters, bool hold)
{
	u64 control;

	if (!read_own(&counters->sampler, &control) || !(control & CONTROL_VALID))
		return false;
	counters->sampler.tagged = true;
	return true;
}

static bool has_hit_state(const struct rawpmc_pmu_info *info)
{
	return info->family != FAMILY_ZEN3 || (info->model >= 0x10 && info->model < 0x20) ||
	       info->model >= 0x60;
}

/* For a load that missed the L2. */
static void find_far_source(const struct rawpmc_pmu_info *info, struct rawpmc_access *access)
{
	static const u8 zen[8] = {
		[2] = RAWPMC_SOURCE_L3,
		[3] = RAWPMC_SOURCE_DRAM,
		[4] = RAWPMC_SOURCE_REMOTE_CACHE,
		[7] = RAWPMC_SOURCE_OTHER,
	};
	static const u8 zen4[8] = {
		[1] = RAWPMC_SOURCE_L3,	   [2] = RAWPMC_SOURCE_OTHER_CORE,
		[3] = RAWPMC_SOURCE_DRAM,  [5] = RAWPMC_SOURCE_REMOTE_CACHE,
		[6] = RAWPMC_SOURCE_OTHER, [7] = RAWPMC_SOURCE_OTHER,
	};
	bool extended = get_ibs_caps() & CAPS_ZEN4;
	u64 data;

	if (rawpmc_rdmsr(OP_DATA2, &data))
		return;
	access->source = (extended ? zen4 : zen)[FIELD_GET(DATA2_SOURCE, data)];
	if (extended && (data & DATA2_SOURCE_HIGH))
		access->source = RAWPMC_SOURCE_OTHER;
	if (access->source == RAWPMC_SOURCE_DRAM && (data & DATA2_REMOTE))
		access->source = RAWPMC_SOURCE_REMOTE_DRAM;
	if (access->source < RAWPMC_SOURCE_L3 || access->source > RAWPMC_SOURCE_REMOTE_CACHE)
		return;
	if (!has_hit_state(info))
		access->flags |= RAWPMC_ACCESS_MAYBE_MODIFIED;
	else if (!(data & DATA2_OWNED))
		access->flags |= RAWPMC_ACCESS_MODIFIED;
}

static void describe(const struct rawpmc_pmu_info *info, u64 data, struct rawpmc_access *access)
{
	/* Erratum 1293: for these, the source and the L2's bit are those of another op. */
	bool doubtful = info->family == FAMILY_ZEN3 && info->model < 0x10 &&
			(data & (DATA3_NO_MISS_BUFFER | DATA3_PREFETCH));

	if (!(data & DATA3_ADDRESS_VALID) || rawpmc_rdmsr(OP_LINEAR_ADDRESS, &access->address))
		access->address = 0;
	access->flags = (data & DATA3_LOCKED ? RAWPMC_ACCESS_LOCKED : 0) |
			(data & DATA3_L2_TLB_MISS ? RAWPMC_ACCESS_TLB_MISS : 0);
	if (!(data & DATA3_L1_MISS)) {
		access->source = RAWPMC_SOURCE_L1;
		return;
	}
	access->flags |= RAWPMC_ACCESS_L1_MISS;
	if (!doubtful && !(data & DATA3_L2_MISS))
		access->source = RAWPMC_SOURCE_L2;
	else if (!doubtful && (access->operations & RAWPMC_ACCESS_LOAD))
		find_far_source(info, access);
	if (!access->source && (data & DATA3_NO_MISS_BUFFER))
		access->source = RAWPMC_SOURCE_FILL_BUFFER;
}

/* Returns whether the op is one of those that were asked for. */
static bool read_access(const struct rawpmc_counters *counters, struct rawpmc_access *access)
{
	const struct rawpmc_sampler *sampler = &counters->sampler;
	u8 wanted = sampler->streams->operations;
	u64 data;

	if (rawpmc_rdmsr(OP_DATA3, &data))
		return false;
	access->operations = data & DATA3_OPERATIONS & (wanted ?: U8_MAX);
	if ((access->operations & RAWPMC_ACCESS_LOAD) && (data & DATA3_L1_MISS))
		access->latency = FIELD_GET(DATA3_LATENCY, data);
	if (access->latency < sampler->extra_value)
		access->operations &= ~RAWPMC_ACCESS_LOAD;
	if (access->operations && sampler->with_data)
		describe(&counters->pmu.info, data, access);
	return access->operations || !wanted;
}

static bool ibs_take(struct rawpmc_counters *counters, struct rawpmc_precise_sample *sample)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	struct rawpmc_stream *stream = sampler->streams;
	u64 data, ip;

	if (!sampler->tagged)
		return false;
	sampler->tagged = false;
	*sample = (struct rawpmc_precise_sample){ stream, stream->counting - BIT(JITTER_BITS - 1) };
	if ((sampler->with_data || stream->operations) && !read_access(counters, &sample->access))
		return true;
	if (!rawpmc_rdmsr(OP_DATA, &data) && !(data & DATA_RIP_INVALID) &&
	    !rawpmc_rdmsr(OP_RIP, &ip))
		sample->ip = ip;
	return true;
}

const struct rawpmc_sampler_ops rawpmc_ibs_ops = {
	.prepare = ibs_prepare,
	.try = ibs_try,
	.start = ibs_start,
	.stop = ibs_stop,
	.is_stuck = ibs_is_stuck,
	.claim = ibs_claim,
	.take = ibs_take,
	.go_on = ibs_go_on,
};
