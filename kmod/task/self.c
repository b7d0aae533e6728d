// SPDX-License-Identifier: GPL-2.0
/* The page of a thread that counts itself. */
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "measurement_state.h"
#include "pmu/rdpmc.h"
#include "snapshot/stall.h"
#include "task/fixup.h"
#include "task/self.h"
#include "task/task.h"

static_assert(sizeof(struct rawpmc_self_page) <= PAGE_SIZE);

struct rawpmc_self *rawpmc_self_create(void)
{
	struct rawpmc_self *self = kzalloc(sizeof(*self), GFP_KERNEL_ACCOUNT);

	if (!self)
		return NULL;
	self->page = __vmalloc(PAGE_SIZE, GFP_KERNEL_ACCOUNT | __GFP_ZERO);
	if (!self->page) {
		kfree(self);
		return NULL;
	}
	self->page->state = RAWPMC_SELF_STALE;
	self->task = current;
	return self;
}

void rawpmc_self_destroy(struct rawpmc_self *self)
{
	if (!self)
		return;
	rawpmc_fixup_remove(self);
	vfree(self->page);
	kfree(self);
}

void rawpmc_self_begin_rdpmc(struct rawpmc_self *self, u64 id)
{
	if (self->task != current || !rawpmc_fixup_is_available() || !rawpmc_rdpmc_grant(id))
		return;
	rawpmc_fixup_add(self);
	WRITE_ONCE(self->page->has_rdpmc, 1);
}

void rawpmc_self_end_rdpmc(struct rawpmc_self *self)
{
	WRITE_ONCE(self->page->has_rdpmc, 0);
	rawpmc_fixup_remove(self);
}

/* If another thread ends the counting, this one may be about to use what it saw in its page. */
void rawpmc_self_stop(struct rawpmc_self *self)
{
	if (self->task == current)
		rawpmc_self_end_rdpmc(self);
	else
		WRITE_ONCE(self->page->has_rdpmc, 0);
}

static bool counts_column(const struct rawpmc_cpu *cpu, u16 column)
{
	const struct rawpmc_event *events = cpu->counters.events;
	unsigned int i;

	for (i = 0; i < cpu->nr_events; i++)
		if (events[i].column == column && events[i].kind != RAWPMC_EVENT_NONE)
			return true;
	return column == RAWPMC_NO_COLUMN;
}

void rawpmc_self_prepare(struct rawpmc_cpu *cpu)
{
	unsigned int i;

	cpu->task.self = cpu->measurement->self;
	for (i = 0; i < cpu->nr_events; i++)
		cpu->task.lacks_column |= !counts_column(cpu, cpu->counters.events[i].column);
}

static void begin_update(struct rawpmc_self_page *page)
{
	WRITE_ONCE(page->seq, page->seq + 1);
	/* Pairs with the reader's barrier before it looks at seq again. */
	smp_wmb();
}

static void end_update(struct rawpmc_self_page *page, u32 causes, bool live)
{
	u32 state = page->state & ~RAWPMC_SELF_STALE;

	if (causes) {
		page->causes = causes;
		state += RAWPMC_SELF_DISTURBANCE;
	}
	page->state = live && !causes ? state : state | RAWPMC_SELF_STALE;
	/* Pairs with the reader's load-acquire. */
	smp_store_release(&page->seq, page->seq + 1);
}

/* The thread is somewhere that has no totals to publish. */
void rawpmc_self_disturb(struct rawpmc_self *self, u32 cause)
{
	begin_update(self->page);
	end_update(self->page, cause, false);
}

/* The thread has lost the right to RDPMC. It loses no count, and asks for each reading. */
void rawpmc_self_withdraw(struct rawpmc_self *self)
{
	self->withdrawn = true;
	WRITE_ONCE(self->page->has_rdpmc, 0);
	rawpmc_self_disturb(self, 0);
}

static u32 disturbances(const struct rawpmc_cpu *cpu)
{
	const struct rawpmc_tally *tally = &cpu->record.tally;

	return tally->foreign + tally->gap + tally->enclave;
}

/* What happened on @cpu before the thread came is of no concern to it. */
void rawpmc_self_arrive(struct rawpmc_cpu *cpu)
{
	cpu->task.self->tally = disturbances(cpu);
}

/* A thread that is on the CPU as that resumes has run there uncounted. */
void rawpmc_self_resume(struct rawpmc_cpu *cpu)
{
	if (!cpu->task.self || !cpu->task.thread)
		return;
	rawpmc_self_arrive(cpu);
	rawpmc_self_disturb(cpu->task.self, RAWPMC_SELF_UNCOUNTED);
}

static u32 find_causes(struct rawpmc_cpu *cpu)
{
	u32 causes = 0, tally = disturbances(cpu);

	if (!cpu->running)
		causes |= RAWPMC_SELF_UNCOUNTED;
	if (cpu->task.lacks_column)
		causes |= RAWPMC_SELF_NO_EVENT;
	if (cpu->lost || rawpmc_stall_is_ongoing(cpu) || tally != cpu->task.self->tally)
		causes |= RAWPMC_SELF_DISTURBED;
	cpu->task.self->tally = tally;
	return causes;
}

/* Each total is published with the reading that it belongs to. */
static void publish(struct rawpmc_cpu *cpu, const struct rawpmc_thread *thread)
{
	struct rawpmc_self_page *page = cpu->task.self->page;
	const struct rawpmc_counter *counter;

	if (!thread || !cpu->record.seq)
		return;
	begin_update(page);
	rawpmc_thread_read(cpu, thread, &page->events[0].total,
			   sizeof(*page->events) / sizeof(u64));
	for (counter = cpu->counters.live; counter; counter = counter->next_live) {
		struct rawpmc_self_event *event = &page->events[counter->total - cpu->totals];

		event->count = counter->last;
		event->mask = counter->mask;
		event->rdpmc = counter->rdpmc;
	}
	end_update(page, find_causes(cpu), cpu->loaded && !cpu->task.self->withdrawn);
}

/* These two are called in the snapshot section. The first does nothing without a page. */
void rawpmc_self_publish(struct rawpmc_cpu *cpu)
{
	if (cpu->task.self)
		publish(cpu, cpu->task.thread);
}

void rawpmc_self_publish_switch(struct rawpmc_cpu *cpu, const struct rawpmc_thread *prev)
{
	publish(cpu, prev ?: cpu->task.thread);
}
