// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>

#include "recording/parts.h"
#include "totals/calls.h"

/* Beyond this, a program is leaving regions open rather than nesting them. */
#define MAX_DEPTH 1024

struct matcher_cpu {
	bool seen;
	uint64_t next_seq;
	struct rawpmc_tally tally;
};

struct beginning {
	char name[RAWPMC_LONG_NAME_SIZE];
	uint64_t time_ns;
	uint64_t slice;
	unsigned int cpu;
	__u64 values[RAWPMC_MAX_EVENTS];
};

struct thread {
	uint64_t tid;
	bool seen;
	bool lost_marks;
	uint32_t next_seq;
	size_t depth;
	struct beginning *open;
};

static void give_up(struct matcher *matcher, const struct thread *thread, const char *name,
		    enum unmatched why)
{
	matcher->err = matcher->err ?: matcher->unmatched(matcher->context, name, thread->tid, why);
}

static void tell_opened(struct matcher *matcher, const struct thread *thread,
			const struct beginning *beginning, bool dropped)
{
	if (matcher->wall_time && !matcher->err)
		matcher->err = matcher->opened(matcher->context, beginning->name, thread->tid,
					       beginning->cpu, dropped);
}

static void drop(struct matcher *matcher, const struct thread *thread,
		 const struct beginning *beginning, enum unmatched why)
{
	tell_opened(matcher, thread, beginning, true);
	give_up(matcher, thread, beginning->name, why);
}

static void abandon(struct matcher *matcher, struct thread *thread, enum unmatched why)
{
	while (thread->depth)
		drop(matcher, thread, &thread->open[--thread->depth], why);
}

/* The latest beginning of that name, from @first on, or NULL. */
static struct beginning *find_open(const struct thread *thread, size_t first, const char *name)
{
	for (size_t i = thread->depth; i-- > first;)
		if (!strcmp(thread->open[i].name, name))
			return &thread->open[i];
	return NULL;
}

/* As the library does, keep only the latest beginning of each name. */
static void drop_repeated(struct matcher *matcher, struct thread *thread)
{
	size_t kept = 0;

	for (size_t i = 0; i < thread->depth; i++) {
		if (find_open(thread, i + 1, thread->open[i].name))
			drop(matcher, thread, &thread->open[i], UNMATCHED_UNBALANCED);
		else
			thread->open[kept++] = thread->open[i];
	}
	thread->depth = kept;
	if (kept > MAX_DEPTH / 2)
		abandon(matcher, thread, UNMATCHED_UNBALANCED);
}

/* A lost mark could have ended any open region, and another begun it again. */
static void check_sequence(struct matcher *matcher, struct thread *thread, uint32_t seq)
{
	if (seq > thread->next_seq && (thread->seen || !matcher->joined_late)) {
		matcher->missed_marks += seq - thread->next_seq;
		thread->lost_marks = true;
	}
	/* A number that goes back is that of a new thread with the same ID. */
	if (seq != thread->next_seq)
		abandon(matcher, thread,
			seq > thread->next_seq ? UNMATCHED_LOST : UNMATCHED_UNBALANCED);
	thread->seen = true;
	thread->next_seq = seq + 1;
}

static void begin_region(struct matcher *matcher, struct thread *thread, unsigned int cpu,
			 const struct rawpmc_mark_data *mark, const struct rawpmc_record *record)
{
	struct beginning *beginning;

	if (thread->depth == MAX_DEPTH)
		drop_repeated(matcher, thread);
	if (make_room(&thread->open, thread->depth, sizeof(*thread->open))) {
		matcher->err = -ENOMEM;
		return;
	}
	beginning = &thread->open[thread->depth++];
	*stpncpy(beginning->name, rawpmc_record_name(record, matcher->nr_events),
		 sizeof(beginning->name) - 1) = '\0';
	memcpy(beginning->values, mark + 1, matcher->nr_events * sizeof(__u64));
	beginning->time_ns = record->time_ns;
	beginning->slice = matcher->slice;
	beginning->cpu = cpu;
	tell_opened(matcher, thread, beginning, false);
}

static enum unmatched why_no_beginning(const struct matcher *matcher, const struct thread *thread)
{
	if (thread->lost_marks)
		return UNMATCHED_LOST;
	return !thread->depth && (matcher->attached || matcher->joined_late) ? UNMATCHED_CUT :
									       UNMATCHED_UNBALANCED;
}

static unsigned int flags_since(const struct matcher *matcher, uint64_t time_ns)
{
	unsigned int flags = 0;

	for_each_bit(flag, RAWPMC_ROW_COMPROMISED)
		if (matcher->flagged_ns[flag] > time_ns)
			flags |= 1U << flag;
	return flags;
}

/* The thread's own readings are closer together than those of its marks. */
static void take_own_counts(struct call *call, const struct rawpmc_call *own,
			    unsigned int nr_events)
{
	static const __u64 zeros[RAWPMC_MAX_EVENTS];

	call->before = zeros;
	call->after = (const __u64 *)(own + 1);
	call->elapsed_ns = call->after[nr_events];
	call->weight = own->weight ?: 1;
}

static void end_region(struct matcher *matcher, struct thread *thread, unsigned int cpu,
		       const struct rawpmc_mark_data *mark, const struct rawpmc_record *record)
{
	struct call call = {
		.name = rawpmc_record_name(record, matcher->nr_events),
		.mark = mark,
		.end_ns = record->time_ns,
		.after = rawpmc_mark_values(mark),
		.weight = 1,
	};
	const struct rawpmc_call *own = record_call(record, matcher->nr_events);
	struct beginning *beginning = find_open(thread, 0, call.name);
	__u64 after[RAWPMC_MAX_EVENTS];

	if (!beginning) {
		give_up(matcher, thread, call.name, why_no_beginning(matcher, thread));
		return;
	}
	call.start_ns = beginning->time_ns;
	call.before = beginning->values;
	call.first_slice = beginning->slice;
	call.last_slice = matcher->slice;
	call.elapsed_ns = call.end_ns - call.start_ns;
	call.flags = flags_since(matcher, call.start_ns);
	call.cpu = beginning->cpu;
	if (own) {
		take_own_counts(&call, own, matcher->nr_events);
	} else if (matcher->uncore.events) {
		/* A thread that has moved to another socket has no fresh count of the one that it left. */
		call.after = memcpy(after, call.after, matcher->nr_events * sizeof(*after));
		if (!uncore_totals_get(&matcher->uncore, call.cpu, cpu, after))
			call.flags |= RAWPMC_ROW_GAP;
	}
	matcher->err = matcher->err ?: matcher->matched(matcher->context, &call);
	memmove(beginning, beginning + 1,
		(thread->open + --thread->depth - beginning) * sizeof(*beginning));
}

static void pass_batch(struct matcher *matcher, const struct rawpmc_calls *calls,
		       const struct rawpmc_record *record)
{
	const struct call_batch batch = {
		.name = rawpmc_record_name(record, matcher->nr_events),
		.calls = calls,
		.counts = (const void *)(calls + 1),
		.end_ns = record->time_ns,
		.slice = matcher->slice,
		.flags = flags_since(matcher, calls->since_ns),
	};

	matcher->err = matcher->err ?: matcher->summed(matcher->context, &batch);
}

/* Which CPUs a thread ran on between its marks is not known, so any CPU's trouble counts. */
static void follow_cpu(struct matcher *matcher, unsigned int index,
		       const struct rawpmc_record *record)
{
	struct matcher_cpu *cpu = &matcher->cpus[index];

	if (!cpu->seen)
		matcher->joined_late |= record->type != RAWPMC_RECORD_START;
	else
		matcher->missed_records |= record->seq != cpu->next_seq;
	cpu->next_seq = record->seq + 1;
	for_each_bit(flag, cpu->seen ? tally_flags(&cpu->tally, &record->tally) : 0)
		matcher->flagged_ns[flag] = record->time_ns;
	cpu->seen = true;
	cpu->tally = record->tally;
	matcher->slice += !index && record->type == RAWPMC_RECORD_SLICE;
}

static int compare_threads(const void *a, const void *b)
{
	return COMPARE(((const struct thread *)a)->tid, ((const struct thread *)b)->tid);
}

/* NULL if there is no memory. */
static struct thread *find_thread(struct matcher *matcher, uint32_t tid)
{
	struct thread **found =
		tfind(&(struct thread){ .tid = tid }, &matcher->threads, compare_threads);
	struct thread *thread = found ? *found : calloc(1, sizeof(*thread));

	if (found || !thread)
		return thread;
	thread->tid = tid;
	if (tsearch(thread, &matcher->threads, compare_threads))
		return thread;
	free(thread);
	return NULL;
}

int matcher_record(struct matcher *matcher, unsigned int index, const struct rawpmc_record *record)
{
	const struct rawpmc_mark_data *mark = rawpmc_record_mark(record, matcher->nr_events);
	/* A CPU's first record is only a baseline. */
	const struct rawpmc_calls *calls =
		matcher->cpus[index].seen ? record_calls(record, matcher->nr_events) : NULL;
	struct thread *thread;

	follow_cpu(matcher, index, record);
	if (matcher->wall_time)
		uncore_totals_follow(&matcher->uncore, index, record);
	if (calls)
		pass_batch(matcher, calls, record);
	if (!mark || !mark->tid)
		return matcher->err;
	thread = find_thread(matcher, mark->tid);
	if (!thread)
		return out_of_memory();
	check_sequence(matcher, thread, mark->seq);
	if (record->type == RAWPMC_RECORD_REGION_BEGIN)
		begin_region(matcher, thread, index, mark, record);
	else if (record->type == RAWPMC_RECORD_REGION_END)
		end_region(matcher, thread, index, mark, record);
	return matcher->err;
}

int matcher_begin_run(struct matcher *matcher, const struct run *run, bool attached)
{
	matcher->attached = attached;
	matcher->nr_events = run->params.nr_events;
	matcher->joined_late = false;
	matcher->slice++;
	memset(matcher->flagged_ns, 0, sizeof(matcher->flagged_ns));
	matcher->cpus = calloc(run->nr_cpus, sizeof(*matcher->cpus));
	if (!matcher->cpus)
		return out_of_memory();
	return matcher->wall_time ? uncore_totals_init(&matcher->uncore, run) : 0;
}

int matcher_end_run(struct matcher *matcher, enum unmatched why)
{
	while (matcher->threads) {
		struct thread *thread = *(struct thread **)matcher->threads;

		abandon(matcher, thread, why);
		tdelete(thread, &matcher->threads, compare_threads);
		free(thread->open);
		free(thread);
	}
	uncore_totals_free(&matcher->uncore);
	free(matcher->cpus);
	matcher->cpus = NULL;
	return matcher->err;
}
