// SPDX-License-Identifier: MIT
/*
 * A thread's own totals. The module keeps them in a page, each with the counter's
 * value at that moment, and a read adds what the counter has gained since.
 *
 * Stopping and resetting happen here alone: the hardware counts on, and a bias is
 * subtracted. So they cost no more than a read.
 */
#include <stdlib.h>
#include <sys/mman.h>

#include "counters/counters.h"
#include "internal.h"
#include "rdpmc.h"

#define PAGE 4096

/* The rings get only a first and a last record. */
const struct rawpmc_params self_params = {
	.flags = RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_SELF,
	.nr_slots = RAWPMC_MIN_SLOTS,
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the first page stands apart. */
struct rawpmc_counters {
	/* A forked child finds this first page wiped. */
	void *rdpmc_thread; /* the one whose reads may use RDPMC now, or NULL */
	int (*read)(struct rawpmc_counters *counters, uint64_t *values); /* for that thread */
	const struct rawpmc_self_page *page;
	uint32_t state; /* the page's, as far as it has been accounted for */
	uint32_t causes; /* of inexactness since the last reset */
	unsigned long count;
	uint64_t bias[MAX_COLUMNS];
	uint64_t frozen[MAX_COLUMNS];
	void *thread;
	bool can_rdpmc;
	bool stopped;

	struct live *live __attribute__((aligned(PAGE)));
	bool owns_live;
	void *mapping;
};

static inline void *this_thread(void)
{
	void *pointer;

#ifdef __x86_64__
	__asm__("mov %%fs:0, %0" : "=r"(pointer));
#else
	__asm__("mov %%gs:0, %0" : "=r"(pointer));
#endif
	return pointer;
}

/* The totals less @bias, unless the page is stale or has news of a disturbance. */
static inline __attribute__((always_inline)) bool read_by_rdpmc(
	const struct rawpmc_counters *counters, const uint64_t *bias, uint64_t *values,
	unsigned long count)
{
	const struct rawpmc_self_page *page = counters->page;
	uint32_t seq;

	do {
		seq = __atomic_load_n(&page->seq, __ATOMIC_ACQUIRE);
		if (__atomic_load_n(&page->state, __ATOMIC_RELAXED) != counters->state)
			return false;
		wait_for_earlier_instructions();
		for (unsigned long i = 0; i < count; i++)
			values[i] = read_self_event(&page->events[i]) - bias[i];
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
	} while (__builtin_expect(__atomic_load_n(&page->seq, __ATOMIC_RELAXED) != seq, 0));
	return true;
}

static void allow_rdpmc_reads(struct rawpmc_counters *counters)
{
	bool plain = counters->can_rdpmc && !counters->stopped && !counters->causes;

	counters->rdpmc_thread = plain ? counters->thread : NULL;
}

/* Have the module update the page, and take the totals from it. */
static int read_by_ioctl(struct rawpmc_counters *counters, uint64_t *totals)
{
	const struct rawpmc_self_page *page = counters->page;
	int err = rawpmc_ioctl(counters->live->pmc->fd, RAWPMC_IOC_UPDATE_SELF, NULL);
	uint32_t seq, state, causes;

	if (err)
		return failure(err, "cannot read the counters: %s; was their descriptor closed?",
			       strerror(-err));
	do {
		seq = __atomic_load_n(&page->seq, __ATOMIC_ACQUIRE);
		state = page->state & ~RAWPMC_SELF_STALE;
		causes = page->causes;
		for (unsigned int i = 0; i < counters->count; i++)
			totals[i] = page->events[i].total;
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
	} while (seq % 2 || __atomic_load_n(&page->seq, __ATOMIC_RELAXED) != seq);

	if (state != counters->state && !counters->stopped)
		counters->causes |= causes;
	counters->state = state;
	allow_rdpmc_reads(counters);
	return 0;
}

/* The totals since the counters were opened. */
static int read_totals(struct rawpmc_counters *counters, uint64_t *totals)
{
	static const uint64_t no_bias[MAX_COLUMNS];

	if (!counters->page)
		return failure(-ECHILD,
			       "these counters are the parent's; open new ones after fork");
	if (counters->can_rdpmc && counters->thread == this_thread() &&
	    read_by_rdpmc(counters, no_bias, totals, counters->count))
		return 0;
	return read_by_ioctl(counters, totals);
}

static int explain_causes(uint32_t causes)
{
	if (causes & RAWPMC_SELF_NO_EVENT)
		return failure(
			-ENODATA,
			"the thread ran on a type of core that lacks one of the events; pin it with taskset, and reset the counters");
	if (causes & RAWPMC_SELF_UNCOUNTED)
		return failure(
			-ENODATA,
			"the thread ran uncounted, while the machine went to sleep or on a CPU that came, went or was held by someone else; reset the counters, or open them again");
	return failure(
		-ENODATA,
		"counts are missing: someone else wrote to the counters, one stalled, or an enclave suppressed them; 'rawpmc doctor' may say which");
}

static __attribute__((noinline)) int read_slowly(struct rawpmc_counters *counters, uint64_t *values)
{
	int err = counters->stopped ? 0 : read_totals(counters, values);

	if (err)
		return err;
	for (unsigned int i = 0; i < counters->count; i++)
		values[i] = counters->stopped ? counters->frozen[i] : values[i] - counters->bias[i];
	return counters->causes ? explain_causes(counters->causes) : 0;
}

static inline __attribute__((always_inline)) int read_by_own_thread(
	struct rawpmc_counters *counters, uint64_t *values, unsigned long count)
{
	if (__builtin_expect(read_by_rdpmc(counters, counters->bias, values, count), 1))
		return 0;
	return read_slowly(counters, values);
}

/* With a constant number of events, the loop and the registers that it needs fall away. */
#define DEFINE_READ(suffix, count)                                                   \
	static int read_##suffix(struct rawpmc_counters *counters, uint64_t *values) \
	{                                                                            \
		return read_by_own_thread(counters, values, count);                  \
	}

DEFINE_READ(1, 1)
DEFINE_READ(2, 2)
DEFINE_READ(any, counters->count)

int rawpmc_counters_read(struct rawpmc_counters *counters, uint64_t *values)
{
	if (__builtin_expect(counters->rdpmc_thread == this_thread(), 1))
		return counters->read(counters, values);
	return read_slowly(counters, values);
}

int rawpmc_counters_stop(struct rawpmc_counters *counters)
{
	int err = rawpmc_counters_read(counters, counters->frozen);

	if (err && err != -ENODATA)
		return err;
	counters->stopped = true;
	counters->rdpmc_thread = NULL;
	return 0;
}

/* Go on from the frozen totals. What happened while they were frozen does not matter. */
int rawpmc_counters_start(struct rawpmc_counters *counters)
{
	uint64_t totals[MAX_COLUMNS];
	int err;

	if (counters->page && !counters->stopped)
		return 0;
	err = read_totals(counters, totals);
	if (err)
		return err;
	for (unsigned int i = 0; i < counters->count; i++)
		counters->bias[i] = totals[i] - counters->frozen[i];
	counters->stopped = false;
	allow_rdpmc_reads(counters);
	return 0;
}

int rawpmc_counters_reset(struct rawpmc_counters *counters)
{
	int err;

	memset(counters->frozen, 0, counters->count * sizeof(*counters->frozen));
	err = read_totals(counters, counters->bias);
	counters->causes = 0;
	allow_rdpmc_reads(counters);
	return err;
}

/*
 * Each event has to use a counter. And a thread can move between loading a counter's
 * number and using it, so every core has to have that counter, or RDPMC would fault.
 */
static bool suits_rdpmc(const struct run *run)
{
	uint32_t general = ~0U, fixed = ~0U;

	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		general &= run->cpus[i].pmu.general;
		fixed &= run->cpus[i].pmu.fixed;
	}
	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		const struct rawpmc_event *event = run->cpus[i].events;

		for (; event < run->cpus[i].events + run->params.nr_events; event++)
			if (event->kind != RAWPMC_EVENT_NONE &&
			    !(event->kind == RAWPMC_EVENT_GENERAL &&
			      general >> event->counter & 1) &&
			    !(event->kind == RAWPMC_EVENT_FIXED && fixed >> event->counter & 1))
				return false;
	}
	return true;
}

static int start_counting(struct rawpmc_counters *counters)
{
	struct live *live = counters->live;
	void *mapping = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, live->pmc->fd, 0);
	int err;

	if (mapping == MAP_FAILED)
		return failure(-ENOMEM, "cannot map the counters' page: %s", strerror(errno));
	counters->page = counters->mapping = mapping;
	err = rawpmc_start(live->pmc);
	if (err)
		return failure(err, "the counters were lost just before the start (%s); try again",
			       strerror(-err));

	counters->count = live->run.params.nr_events;
	counters->read = counters->count == 1 ? read_1 : counters->count == 2 ? read_2 : read_any;
	counters->thread = this_thread();
	counters->can_rdpmc = counters->page->has_rdpmc && suits_rdpmc(&live->run);
	return rawpmc_counters_reset(counters);
}

/* @session has been configured. */
static int open_configured(struct rawpmc_counters **result, struct live *live)
{
	struct rawpmc_counters *counters = mmap(NULL, sizeof(*counters), PROT_READ | PROT_WRITE,
						MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int err;

	if (counters == MAP_FAILED)
		return out_of_memory();
	counters->live = live;
	err = madvise(counters, PAGE, MADV_WIPEONFORK) ? out_of_memory() : start_counting(counters);
	if (err)
		rawpmc_counters_close(counters);
	else
		*result = counters;
	return err;
}

int counters_open_planned(struct rawpmc_counters **counters, struct live *live, unsigned int pass)
{
	int err;

	*counters = NULL;
	err = live_configure(live, &live->plan.runs[pass]);
	return err ?: open_configured(counters, live);
}

int rawpmc_counters_open(struct rawpmc_counters **counters, const char *events)
{
	const struct live_request request = { .plan = { .events = events, .mode = PLAN_AT_ONCE },
					      .params = self_params };
	struct live *live;
	int err;

	*counters = NULL;
	if (!events || !events[strspn(events, BLANKS)])
		return bad_input("name the events to count, such as \"instructions:u,cycles\"");
	err = live_open_and_configure(&live, &request);
	/* The command would start over through sudo here. */
	if (err == -EACCES)
		rawpmc_set_error("%s; run as root, or as a member of the group rawpmc",
				 rawpmc_last_error());
	err = err ?: open_configured(counters, live);
	if (err)
		live_close(live);
	else
		(*counters)->owns_live = true;
	return err;
}

void rawpmc_counters_close(struct rawpmc_counters *counters)
{
	if (!counters)
		return;
	/* A forked child's copy of the descriptor must neither end the counting nor prolong it. */
	if (counters->page)
		rawpmc_stop(counters->live->pmc);
	if (counters->mapping)
		munmap(counters->mapping, PAGE);
	if (counters->owns_live)
		live_close(counters->live);
	else
		live_release(counters->live);
	munmap(counters, sizeof(*counters));
}

unsigned int rawpmc_counters_count(const struct rawpmc_counters *counters)
{
	return counters->live->run.params.nr_events;
}

const char *rawpmc_counters_name(const struct rawpmc_counters *counters, unsigned int index)
{
	const struct run *run = &counters->live->run;

	return index < run->params.nr_events ? run->cpus->events[index].name : NULL;
}

int rawpmc_counters_use_rdpmc(const struct rawpmc_counters *counters)
{
	return counters->can_rdpmc && counters->page->has_rdpmc;
}

const char *rawpmc_counters_notes(const struct rawpmc_counters *counters)
{
	return counters->live->notes ?: "";
}
