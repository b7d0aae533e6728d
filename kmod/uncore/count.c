// SPDX-License-Identifier: GPL-2.0
/* Programming and reading the uncore's counters. Like the cores', they run freely. */
#include <linux/io.h>
#include <linux/smp.h>
#include <linux/time64.h>

#include "pmu/msr.h"
#include "uncore/uncore.h"

/*
 * The fastest that a domain is taken to count, as a power of two for each nanosecond. The 32-bit
 * counts are of a client's cache lines, and 2 of those a nanosecond are 128 GB/s.
 */
#define RATE_SHIFT_NARROW 1
#define RATE_SHIFT_WIDE 12

#define SLICE_NS NSEC_PER_MSEC

#define for_each_box_counter(counter, uncore)                                                    \
	for (counter = (uncore)->counters; counter < (uncore)->counters + (uncore)->nr_counters; \
	     counter++)

/* A register that is not there reads as all ones in memory, and so it does here. */
static u64 read_control(const struct rawpmc_box_counter *counter, u32 at)
{
	u64 value;

	if (counter->io) {
		value = readl(counter->io + at);
		return value == U32_MAX ? U64_MAX : value;
	}
	return rawpmc_rdmsr(at, &value) ? U64_MAX : value;
}

static void write_control(const struct rawpmc_box_counter *counter, u32 at, u64 value)
{
	if (counter->io)
		writel(value, counter->io + at);
	else
		rawpmc_wrmsr(at, value);
}

/* A carry can come between the two halves. */
static u64 read_halves(const void __iomem *count)
{
	u32 high, low, again = readl(count + sizeof(u32));

	do {
		high = again;
		low = readl(count);
		again = readl(count + sizeof(u32));
	} while (again != high);
	return (u64)high << 32 | low;
}

static u64 read_count(const struct rawpmc_unit *unit, const struct rawpmc_box_counter *counter)
{
	u64 value;

	if (!counter->io)
		return rawpmc_rdmsr(counter->count_at, &value) ? 0 : value;
	if (unit->width == 32)
		return readl(counter->io + counter->count_at);
#ifdef CONFIG_X86_64
	if (!unit->narrow)
		return readq(counter->io + counter->count_at);
#endif
	return read_halves(counter->io + counter->count_at);
}

static u64 count_mask(const struct rawpmc_unit *unit)
{
	return GENMASK_ULL(unit->width - 1, 0);
}

/* The sum of counts that wrap at one width wraps at that width too. */
static u64 read_counts(const struct rawpmc_uncore *uncore, bool leads)
{
	const struct rawpmc_unit *unit = uncore->unit;
	const struct rawpmc_box_counter *counter;
	u64 sum = 0;

	for_each_box_counter(counter, uncore) {
		u64 count = read_count(unit, counter);

		/* Clearing the top bit makes it wrap in time, and changes no bit that is used. */
		if (unit->saturates && leads && (count & ~count_mask(unit)))
			rawpmc_wrmsr(counter->count_at, count & count_mask(unit));
		sum += count;
	}
	return sum;
}

static bool is_enabled(const struct rawpmc_unit *unit, u64 select)
{
	return select != U64_MAX && (unit->enable ? select & unit->enable : select);
}

static bool box_is_busy(const struct rawpmc_unit *unit, const struct rawpmc_box_counter *counter)
{
	unsigned int i;

	for (i = 0; i < counter->box.nr_counters; i++)
		if (is_enabled(unit, read_control(counter,
						  counter->box.selects + i * unit->select_stride)))
			return true;
	return false;
}

static void write_select(const struct rawpmc_unit *unit, struct rawpmc_box_counter *counter)
{
	write_control(counter, counter->select_at, counter->select | unit->enable);
	counter->kept = read_control(counter, counter->select_at);
}

/* Leaves @kept 0 in each counter that is not there. */
enum rawpmc_refusal rawpmc_uncore_try(struct rawpmc_uncore *uncore)
{
	const struct rawpmc_unit *unit = uncore->unit;
	struct rawpmc_box_counter *counter;
	bool any_counts = false;

	for_each_box_counter(counter, uncore) {
		if (!unit->select_stride) {
			u64 count = read_count(unit, counter) & count_mask(unit);

			counter->kept = count != count_mask(unit);
			any_counts |= count && counter->kept;
			continue;
		}
		if (box_is_busy(unit, counter))
			return RAWPMC_REFUSED_UNCORE_BUSY;
		counter->saved = read_control(counter, counter->select_at);
		if (counter->saved == U64_MAX)
			continue;
		write_select(unit, counter);
		write_control(counter, counter->select_at, counter->saved);
		if (!is_enabled(unit, counter->kept))
			counter->kept = 0;
		any_counts |= !!counter->kept;
	}
	return any_counts ? RAWPMC_REFUSED_NOTHING : RAWPMC_REFUSED_NO_SOURCE;
}

static bool take(const struct rawpmc_unit *unit, struct rawpmc_box_counter *counter)
{
	u64 control;

	counter->saved = read_control(counter, counter->select_at);
	if (is_enabled(unit, counter->saved))
		return false;
	counter->held = true;
	write_select(unit, counter);

	/* Some tools leave a box frozen. */
	control = unit->freeze ? read_control(counter, unit->control) : 0;
	counter->was_frozen = control & unit->freeze;
	if (counter->was_frozen)
		write_control(counter, unit->control, control & ~unit->freeze);
	return true;
}

/* The total goes on from where it was, whatever a pause or sleep did to the counts. */
void rawpmc_uncore_arm(struct rawpmc_uncore *uncore, u64 now)
{
	struct rawpmc_box_counter *counter;

	if (uncore->state == RAWPMC_UNCORE_LOST)
		return;
	for_each_box_counter(counter, uncore) {
		if (uncore->unit->select_stride && !take(uncore->unit, counter)) {
			WRITE_ONCE(uncore->state, RAWPMC_UNCORE_LOST);
			return;
		}
	}
	uncore->offset = atomic64_read(&uncore->total) - read_counts(uncore, true);
	uncore->slice_end_ns = now + SLICE_NS / 4;
	/* Pairs with rawpmc_uncore_read(). */
	smp_store_release(&uncore->state, RAWPMC_UNCORE_COUNTING);
}

static bool is_ours(const struct rawpmc_box_counter *counter)
{
	return counter->held && read_control(counter, counter->select_at) == counter->kept;
}

void rawpmc_uncore_disarm(struct rawpmc_uncore *uncore)
{
	const struct rawpmc_unit *unit = uncore->unit;
	struct rawpmc_box_counter *counter;

	if (uncore->state == RAWPMC_UNCORE_COUNTING)
		WRITE_ONCE(uncore->state, RAWPMC_UNCORE_PAUSED);
	for_each_box_counter(counter, uncore) {
		if (is_ours(counter)) {
			write_control(counter, counter->select_at, counter->saved);
			if (counter->was_frozen && uncore->state != RAWPMC_UNCORE_LOST)
				write_control(counter, unit->control,
					      read_control(counter, unit->control) | unit->freeze);
		}
		counter->held = false;
	}
}

bool rawpmc_uncore_intact(struct rawpmc_uncore *uncore)
{
	const struct rawpmc_box_counter *counter;

	for_each_box_counter(counter, uncore)
		if (counter->held && !is_ours(counter))
			WRITE_ONCE(uncore->state, RAWPMC_UNCORE_LOST);
	return uncore->state != RAWPMC_UNCORE_LOST;
}

/* The counters are not stopped, so each select has exactly the time that the other lacks. */
static void rotate(struct rawpmc_uncore *uncore, u64 now)
{
	const struct rawpmc_unit *unit = uncore->unit;
	unsigned int i;

	/* Writing the selects would hide a foreign write, and undo it. */
	if (!rawpmc_uncore_intact(uncore))
		return;
	uncore->second_half = !uncore->second_half;
	for (i = 0; i < uncore->nr_counters; i++) {
		uncore->counters[i].select =
			unit->multiplexed[i + uncore->second_half * unit->nr_multiplexed / 2];
		write_select(unit, &uncore->counters[i]);
	}
	/* The next half makes up for the time by which this one ran over. */
	uncore->slice_end_ns = now + SLICE_NS / 2 + (now - uncore->slice_end_ns);
}

bool rawpmc_uncore_read(struct rawpmc_uncore *uncore, u64 now, u64 *total)
{
	/* Pairs with rawpmc_uncore_arm(). */
	enum rawpmc_uncore_state state = smp_load_acquire(&uncore->state);
	bool leads = smp_processor_id() == uncore->leader;
	u64 mask = count_mask(uncore->unit), delta;

	*total = atomic64_read(&uncore->total);
	if (state != RAWPMC_UNCORE_COUNTING)
		return state == RAWPMC_UNCORE_UNSTARTED;

	/* A total that is newer than the counts would look like a whole wrap. RDMSR needs this too. */
	rmb();
	delta = (read_counts(uncore, leads) + uncore->offset - *total) & mask;
	if (delta > mask / 2) {
		/* A count went back, or the leader was kept from reading it for too long. */
		if (leads)
			uncore->offset -= delta;
		return false;
	}
	*total += delta;
	if (!leads)
		return true;
	atomic64_set(&uncore->total, *total);
	if (uncore->unit->multiplexed && now >= uncore->slice_end_ns)
		rotate(uncore, now);
	return true;
}

u64 rawpmc_uncore_wrap_ns(const struct rawpmc_uncore *uncore)
{
	const struct rawpmc_unit *unit = uncore->unit;

	if (unit->multiplexed)
		return SLICE_NS;
	return BIT_ULL(unit->width - 1 - (unit->width == 32 ? RATE_SHIFT_NARROW : RATE_SHIFT_WIDE));
}
