// SPDX-License-Identifier: GPL-2.0
/*
 * Intel's processor event-based sampling. After a counter's overflow, its next event writes a
 * record, reloads the counter and interrupts.
 *
 * The record goes to a virtual address, through whichever page tables are in use. Under KPTI only
 * the CPU's entry area is in them all, and a module cannot map pages there. perf has a buffer
 * there for as long as any of its events exists, for the use of the events that are on the CPU.
 * The placeholder is the only such event, so the buffer is ours while that is in place.
 */
#include <linux/uaccess.h>
#include <asm/cpu_entry_area.h>
#include <asm/intel_ds.h>
#include <asm/special_insns.h>

#include "pmu/counters.h"
#include "pmu/placeholder.h"

#define IA32_PEBS_ENABLE 0x3f1
#define PEBS_GROUPS 0x3f2
#define PEBS_LOAD_LATENCY 0x3f6
#define IA32_DS_AREA 0x600

#define CAPABILITY_FORMAT(value) ((value) >> 8 & 0xf)
#define CAPABILITY_BASELINE BIT_ULL(14)
#define FORMAT_SKYLAKE 3
#define LAST_FORMAT 6
#define SKYLAKE_COUNTERS 4
#define LATENCY_ENABLE_SHIFT 32
#define SELECT_ADAPTIVE BIT_ULL(34)
#define GROUP_MEMORY BIT(0)
#define STATUS_BUFFER BIT_ULL(62)
#define STORE_HIT_L1 BIT(0)

#define SELECT_LOAD_LATENCY 0x01cd
#define SELECT_STORE_LATENCY 0x02cd
#define SELECT_ATOM_LOAD_LATENCY 0x05d0
#define SELECT_ATOM_STORE_LATENCY 0x06d0
#define EVENT_MEMORY_INSTRUCTIONS 0xd0 /* of its umask, bit 1 alone means stores */
#define LAST_LOAD_EVENT 0xd4

#define JITTER_BITS 6

struct memory_group {
	u64 address, source, latency;
};

struct skylake_record {
	u64 registers[18];
	u64 counters;
	struct memory_group memory;
	u64 ip, transaction, tsc;
};

struct adaptive_record {
	u64 groups, ip, counters, tsc;
	struct memory_group memory;
	u64 transaction;
};

void rawpmc_pebs_probe(struct rawpmc_pmu *pmu, struct cpuinfo_x86 *c)
{
	u64 capabilities;

	if (!IS_ENABLED(CONFIG_X86_64) || !cpu_has(c, X86_FEATURE_PEBS) ||
	    !cpu_has(c, X86_FEATURE_DTES64) || cpu_has(c, X86_FEATURE_HYPERVISOR) ||
	    pmu->harmed_by_perf || rawpmc_rdmsr(IA32_PERF_CAPABILITIES, &capabilities))
		return;
	pmu->pebs_is_adaptive = CAPABILITY_FORMAT(capabilities) > FORMAT_SKYLAKE;
	if (CAPABILITY_FORMAT(capabilities) < FORMAT_SKYLAKE ||
	    CAPABILITY_FORMAT(capabilities) > LAST_FORMAT ||
	    (pmu->pebs_is_adaptive && !(capabilities & CAPABILITY_BASELINE)))
		return;
	pmu->info.features |= rawpmc_may_run_guests() ? RAWPMC_PMU_PEBS_UNSAFE : RAWPMC_PMU_PEBS;
}

static void classify(struct rawpmc_stream *stream)
{
	u16 code = stream->select;
	u8 event = code, umask = code >> 8;

	if (code == SELECT_LOAD_LATENCY || code == SELECT_ATOM_LOAD_LATENCY) {
		stream->operations = RAWPMC_ACCESS_LOAD;
		stream->has_source = true;
	} else if (code == SELECT_STORE_LATENCY || code == SELECT_ATOM_STORE_LATENCY) {
		stream->operations = RAWPMC_ACCESS_STORE;
		stream->has_source = true;
	} else if (event >= EVENT_MEMORY_INSTRUCTIONS && event <= LAST_LOAD_EVENT) {
		stream->operations = event == EVENT_MEMORY_INSTRUCTIONS && (umask & 3) == 2 ?
					     RAWPMC_ACCESS_STORE :
					     RAWPMC_ACCESS_LOAD;
	}
}

static bool pebs_prepare(struct rawpmc_counters *counters)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	const struct rawpmc_pmu *pmu = &counters->pmu;
	struct rawpmc_stream *stream;

	sampler->max_period = RAWPMC_FAR_AHEAD - BIT(JITTER_BITS);
	sampler->record_size = !pmu->pebs_is_adaptive ? sizeof(struct skylake_record) :
							sizeof(struct adaptive_record);
	for_each_stream(stream, sampler) {
		unsigned int bit = stream->counter->bit;

		if (bit >= (pmu->pebs_is_adaptive ? MAX_PEBS_EVENTS : SKYLAKE_COUNTERS) ||
		    (stream->select & RAWPMC_SELECT_ANY))
			return false;
		classify(stream);
		sampler->control |= BIT_ULL(bit);
		if ((u16)stream->select == SELECT_LOAD_LATENCY && !pmu->pebs_is_adaptive)
			sampler->control |= BIT_ULL(LATENCY_ENABLE_SHIFT + bit);
	}
	return true;
}

static bool is_in_entry_area(u64 address, size_t size)
{
	u8 byte;

#ifdef CONFIG_X86_64
	if ((address & P4D_MASK) != CPU_ENTRY_AREA_BASE)
		return false;
#endif
	return !copy_from_kernel_nofault(&byte, (void *)(unsigned long)address, 1) &&
	       !copy_from_kernel_nofault(&byte, (void *)(unsigned long)address + size - 1, 1);
}

/* perf goes on without a buffer if it had no memory for one, and may leave its address behind. */
static struct debug_store *find_store(void)
{
	struct debug_store *store;
	u64 address;

	if (rawpmc_rdmsr(IA32_DS_AREA, &address) || !is_in_entry_area(address, sizeof(*store)))
		return NULL;
	store = (void *)(unsigned long)address;
	if (store->pebs_absolute_maximum < store->pebs_buffer_base + PAGE_SIZE / 2 ||
	    !is_in_entry_area(store->pebs_buffer_base,
			      store->pebs_absolute_maximum - store->pebs_buffer_base))
		return NULL;
	return store;
}

/* The bit in CR4 shows a hypervisor whose name is not known. */
static bool guests_may_run(void)
{
	return rawpmc_may_run_guests() || (__read_cr4() & X86_CR4_VMXE);
}

static u32 extra_msr(const struct rawpmc_counters *counters)
{
	u8 extra = counters->sampler.extra;

	return extra == RAWPMC_EXTRA_LOAD_LATENCY ? PEBS_LOAD_LATENCY :
						    counters->pmu.family->extras[extra];
}

static enum rawpmc_refusal pebs_try(struct rawpmc_counters *counters)
{
	u64 enabled, saved;

	if (guests_may_run())
		return RAWPMC_REFUSED_PEBS_GUESTS;
	if (!rawpmc_beside_perf() || !find_store())
		return RAWPMC_REFUSED_PEBS_BUFFER;
	if (rawpmc_rdmsr(IA32_PEBS_ENABLE, &enabled))
		return RAWPMC_REFUSED_MSR_FAULT;
	if (enabled)
		return RAWPMC_REFUSED_COUNTER_BUSY;
	if (counters->sampler.extra &&
	    (rawpmc_rdmsr(extra_msr(counters), &saved) ||
	     rawpmc_wrmsr(extra_msr(counters), counters->sampler.extra_value) ||
	     rawpmc_wrmsr(extra_msr(counters), saved)))
		return RAWPMC_REFUSED_EXTRA;
	return RAWPMC_REFUSED_NOTHING;
}

static void set_reload(struct rawpmc_sampler *sampler, const struct rawpmc_stream *stream,
		       u64 period)
{
	WRITE_ONCE(sampler->store->pebs_event_reset[stream->counter->bit],
		   -period & stream->counter->mask);
}

static int pebs_go_on(struct rawpmc_counters *counters)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	struct rawpmc_stream *stream;

	for_each_stream(stream, sampler) {
		stream->reload = stream->period;
		set_reload(sampler, stream,
			   stream->period - BIT(JITTER_BITS - 1) +
				   rawpmc_sampler_jitter(sampler, JITTER_BITS));
	}
	return 0;
}

static int swap_msr(u32 msr, u64 value, u64 *saved)
{
	return rawpmc_rdmsr(msr, saved) ?: rawpmc_wrmsr(msr, value);
}

static int restore_groups(struct rawpmc_counters *counters)
{
	if (!counters->pmu.pebs_is_adaptive)
		return 0;
	return rawpmc_wrmsr(PEBS_GROUPS, counters->sampler.saved_groups);
}

static int restore_registers(struct rawpmc_counters *counters)
{
	const struct rawpmc_sampler *sampler = &counters->sampler;
	int err = sampler->extra ? rawpmc_wrmsr(extra_msr(counters), sampler->saved_extra) : 0;

	return restore_groups(counters) ?: err;
}

static int pebs_start(struct rawpmc_counters *counters)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	bool adaptive = counters->pmu.pebs_is_adaptive;
	struct rawpmc_stream *stream;
	struct debug_store *store;
	u64 enabled;
	int err;

	if (guests_may_run() || !rawpmc_beside_perf())
		return -EAGAIN;
	store = sampler->store = sampler->store ?: find_store();
	if (!store)
		return -EAGAIN;
	if (rawpmc_placeholder_is_evicted() || rawpmc_rdmsr(IA32_PEBS_ENABLE, &enabled) || enabled)
		return -EBUSY;

	/* perf sets these three anew for its next event, but remembers the groups. */
	store->pebs_index = store->pebs_buffer_base;
	store->pebs_interrupt_threshold = store->pebs_buffer_base + sampler->record_size;
	pebs_go_on(counters);
	sampler->taken = 0;
	if (adaptive && swap_msr(PEBS_GROUPS, GROUP_MEMORY, &sampler->saved_groups))
		return -EIO;
	if (sampler->extra &&
	    swap_msr(extra_msr(counters), sampler->extra_value, &sampler->saved_extra)) {
		restore_groups(counters);
		return -EIO;
	}
	err = rawpmc_wrmsr(IA32_PEBS_ENABLE, sampler->control);
	for_each_stream(stream, sampler) {
		if (!stream->remaining)
			stream->remaining = stream->counting = stream->period;
		err = err   ?:
			      rawpmc_wrmsr(stream->counter->count_msr,
					   -(u64)stream->remaining & stream->counter->mask);
		err = err   ?:
			      rawpmc_counter_start(counters, stream->counter,
						   stream->select |
							   (adaptive ? SELECT_ADAPTIVE : 0));
	}
	if (err) {
		rawpmc_wrmsr(IA32_PEBS_ENABLE, 0);
		restore_registers(counters);
	}
	return err;
}

/* Events to its overflow. After a missed reload, or perf's zeroing, it is far too many. */
static u64 events_left(const struct rawpmc_stream *stream)
{
	return -rawpmc_rdpmc(stream->counter->rdpmc) & stream->counter->mask;
}

static bool is_enabled(const struct rawpmc_sampler *sampler)
{
	u64 enabled;

	return !rawpmc_rdmsr(IA32_PEBS_ENABLE, &enabled) && enabled == sampler->control;
}

static int pebs_stop(struct rawpmc_counters *counters)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	bool evicted = rawpmc_placeholder_is_evicted();
	struct rawpmc_stream *stream;
	int err = 0;

	/* No record may follow a stop, so a register that cannot be read is cleared too. */
	if (!is_enabled(sampler)) {
		if (!evicted) {
			rawpmc_wrmsr(IA32_PEBS_ENABLE, 0);
			restore_registers(counters);
		}
		sampler->store = NULL;
		return -EIO;
	}
	for_each_stream(stream, sampler) {
		u64 left;

		err |= evicted ? -EBUSY : rawpmc_counter_stop(stream->counter);
		left = events_left(stream);
		stream->remaining = left > 2ULL * stream->counting ? 0 : max(left, 1ULL);
	}
	if (rawpmc_wrmsr(IA32_PEBS_ENABLE, 0))
		err |= rawpmc_wrmsr(IA32_PEBS_ENABLE, 0) ?: -EIO;
	err |= rawpmc_wrmsr(counters->pmu.family->global_clear,
			    STATUS_BUFFER | lower_32_bits(sampler->control));
	err |= restore_registers(counters);
	return err ? -EIO : 0;
}

static bool has_records(const struct rawpmc_sampler *sampler)
{
	return READ_ONCE(sampler->store->pebs_index) != sampler->store->pebs_buffer_base;
}

static bool pebs_is_stuck(struct rawpmc_counters *counters)
{
	const struct rawpmc_sampler *sampler = &counters->sampler;
	const struct rawpmc_stream *stream;

	for_each_stream(stream, sampler)
		if (events_left(stream) > RAWPMC_FAR_AHEAD)
			return true;
	return has_records(sampler) || !is_enabled(sampler) || guests_may_run();
}

/*
 * perf's handler runs next. It would empty the buffer if it saw the status bit, and it unmasks the
 * LVT entry. It also opens the global control, which keeps the handlers from making records.
 */
static bool pebs_claim(struct rawpmc_counters *counters, bool hold)
{
	const struct rawpmc_family *family = counters->pmu.family;
	struct rawpmc_sampler *sampler = &counters->sampler;
	struct rawpmc_stream *stream;

	if (!sampler->store || !has_records(sampler) || rawpmc_placeholder_is_evicted())
		return false;
	if (sampler->streams->select & RAWPMC_SELECT_OS)
		rawpmc_wrmsr(family->global_ctrl, 0);
	rawpmc_wrmsr(family->global_clear, STATUS_BUFFER);
	if (hold)
		for_each_stream(stream, sampler)
			set_reload(sampler, stream, RAWPMC_FAR_AHEAD);
	return true;
}

static void describe(const struct rawpmc_pmu *pmu, const struct rawpmc_stream *stream,
		     const struct memory_group *memory, struct rawpmc_access *access)
{
	access->operations = stream->operations;
	access->address = memory->address;
	if (stream->has_source)
		rawpmc_pebs_decode(pmu->pebs_layout, memory->source, access);
	else if (stream->operations == RAWPMC_ACCESS_STORE && (memory->source & STORE_HIT_L1))
		access->source = RAWPMC_SOURCE_L1;
	else if (stream->operations == RAWPMC_ACCESS_STORE)
		access->flags = RAWPMC_ACCESS_L1_MISS;
	/* Later cores have the instruction's own latency first. */
	if (stream->has_source && stream->operations == RAWPMC_ACCESS_LOAD)
		access->latency = pmu->pebs_layout == RAWPMC_PEBS_SKYLAKE ?
					  memory->latency :
					  (u16)(memory->latency >> 32);
}

static bool pebs_take(struct rawpmc_counters *counters, struct rawpmc_precise_sample *sample)
{
	struct rawpmc_sampler *sampler = &counters->sampler;
	struct rawpmc_stream *stream = sampler->streams;
	bool adaptive = counters->pmu.pebs_is_adaptive;
	struct debug_store *store = sampler->store;
	const struct skylake_record *old;
	const struct adaptive_record *new;

	if (!store)
		return false;
	new = (void *)(unsigned long)store->pebs_buffer_base + sampler->taken;
	old = (const void *)new;
	if ((unsigned long)new + sampler->record_size > READ_ONCE(store->pebs_index)) {
		WRITE_ONCE(store->pebs_index, store->pebs_buffer_base);
		sampler->taken = 0;
		return false;
	}
	sampler->taken += sampler->record_size;
	if (!((adaptive ? new->counters : old->counters) & BIT_ULL(stream->counter->bit)))
		stream += sampler->nr_streams - 1;
	*sample = (struct rawpmc_precise_sample){ stream, stream->counting,
						  adaptive ? new->ip : old->ip };
	/* The counter has been reloaded already, from before this sample could change the period. */
	stream->counting = stream->reload;
	if (sampler->with_data && stream->operations)
		describe(&counters->pmu, stream, adaptive ? &new->memory : &old->memory,
			 &sample->access);
	return true;
}

const struct rawpmc_sampler_ops rawpmc_pebs_ops = {
	.prepare = pebs_prepare,
	.try = pebs_try,
	.start = pebs_start,
	.stop = pebs_stop,
	.is_stuck = pebs_is_stuck,
	.claim = pebs_claim,
	.take = pebs_take,
	.go_on = pebs_go_on,
};
