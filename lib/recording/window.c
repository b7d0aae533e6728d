// SPDX-License-Identifier: MIT
/*
 * Records hold running totals, so leaving some out is all that cutting and
 * re-binning take. Those that stay are renumbered, to show no loss where there was none.
 */
#include <stdlib.h>
#include <string.h>

#include "recording/parts.h"
#include "recording/window.h"

#define NOT_YET UINT64_MAX

struct filter_cpu {
	int index; /* in the run that is passed on, or -1 */
	enum {
		CPU_UNSEEN,
		CPU_BEFORE,
		CPU_INSIDE,
		CPU_AFTER
	} state;
	uint64_t next_seq;
	uint64_t left_out;
	uint64_t from_copies, to_copies; /* of those marks, when they are on all CPUs */
	uint64_t bin; /* the latest coarse tick that was passed on */
	size_t nr_splits;
	struct rawpmc_record **splits; /* they wait to see whether their row is passed on */
	bool holding;
	struct snapshot held; /* the baseline to come, or the end of a bin that is not full */
};

static void copy_record(struct snapshot *copy, const struct rawpmc_record *record)
{
	memcpy(copy, record, rawpmc_record_size(record));
}

/* Pass a record on as one of @type. */
static int pass_on(struct filter *filter, struct filter_cpu *cpu,
		   const struct rawpmc_record *record, unsigned int type)
{
	uint64_t interval_ns = filter->window->interval_ns;
	struct snapshot copy;

	if (!filter->next)
		return 0;
	copy_record(&copy, record);
	copy.record.type = type;
	copy.record.seq -= cpu->left_out;
	if (rawpmc_record_is_mark(record) && type != record->type) {
		copy.record.size = sizeof(*record) + filter->run.params.nr_events * sizeof(__u64);
		copy.record.parts_size = 0;
	}
	if (interval_ns && type == RAWPMC_RECORD_TICK) {
		cpu->bin = position_of(filter->whole_run, record) / interval_ns;
		copy.record.tick = cpu->bin;
	} else if (interval_ns) {
		copy.record.tick = cpu->bin + 1;
	}
	return filter->next->record(filter->next, cpu->index, &copy.record);
}

/* It counts as left out until it is passed on, and leaves a loss for the next record to show. */
static int keep_split(struct filter_cpu *cpu, const struct rawpmc_record *record)
{
	size_t size = rawpmc_record_size(record);
	struct rawpmc_record *copy = malloc(size);

	if (!copy || make_room(&cpu->splits, cpu->nr_splits, sizeof(void *))) {
		free(copy);
		return out_of_memory();
	}
	cpu->splits[cpu->nr_splits++] = memcpy(copy, record, size);
	cpu->next_seq++;
	cpu->left_out++;
	return 0;
}

static void drop_splits(struct filter_cpu *cpu)
{
	while (cpu->nr_splits)
		free(cpu->splits[--cpu->nr_splits]);
	free(cpu->splits);
	cpu->splits = NULL;
}

/* They take the numbers just before that of @end, which ends their row. */
static int pass_splits(struct filter *filter, struct filter_cpu *cpu,
		       const struct rawpmc_record *end)
{
	int err = 0;

	cpu->left_out -= cpu->nr_splits;
	for (size_t i = 0; !err && i < cpu->nr_splits; i++) {
		cpu->splits[i]->seq = end->seq - cpu->nr_splits + i;
		err = pass_on(filter, cpu, cpu->splits[i], RAWPMC_RECORD_SPLIT);
	}
	drop_splits(cpu);
	return err;
}

void filter_free(struct filter *filter)
{
	for (unsigned int i = 0; i < filter->nr_states; i++)
		drop_splits(&filter->states[i]);
	free(filter->states);
	free(filter->run.cpus);
}

static int enter(struct filter *filter, struct filter_cpu *cpu)
{
	const struct rawpmc_record *baseline = &cpu->held.record;
	uint64_t interval_ns = filter->window->interval_ns;
	uint64_t position = position_of(filter->whole_run, baseline);
	unsigned int type = baseline->type;

	cpu->state = CPU_INSIDE;
	if (interval_ns) {
		cpu->bin = position / interval_ns;
		/* The first bin is not a whole one, and must not look it. */
		if (position % interval_ns && type != RAWPMC_RECORD_START && ends_row(baseline))
			type = RAWPMC_RECORD_RESUME;
	}
	return pass_on(filter, cpu, baseline, type);
}

static int leave(struct filter *filter, struct filter_cpu *cpu)
{
	bool had_rest = cpu->state == CPU_INSIDE && cpu->holding;

	cpu->state = CPU_AFTER;
	if (!had_rest)
		return 0;
	/* Marks may have been passed on since; it takes the next number after them. */
	cpu->held.record.seq = cpu->next_seq;
	return pass_on(filter, cpu, &cpu->held.record, RAWPMC_RECORD_STOP);
}

static int pass_inside(struct filter *filter, struct filter_cpu *cpu,
		       const struct rawpmc_record *record, uint64_t position)
{
	uint64_t interval_ns = filter->window->interval_ns;
	bool regular = record->type == RAWPMC_RECORD_TICK || record->type == RAWPMC_RECORD_OVERFLOW;

	filter->found_records = true;
	if (ends_row(record))
		cpu->holding = false;
	if (!interval_ns || !regular)
		return pass_on(filter, cpu, record, record->type);
	if (position / interval_ns > cpu->bin)
		return pass_on(filter, cpu, record, RAWPMC_RECORD_TICK);
	copy_record(&cpu->held, record);
	cpu->holding = true;
	cpu->left_out++;
	return 0;
}

/* Whether the record is a mark of the bound's name and, if that has one, its number. */
static bool is_named(struct edge *edge, uint64_t *copies, const struct bound *bound,
		     const struct rawpmc_mark_data *mark, const char *name)
{
	if (!mark || !bound->mark || strcmp(name, bound->mark) != 0)
		return false;
	++*(mark->tid ? &edge->by_threads : copies);
	return !bound->nth || edge->by_threads + *copies == bound->nth;
}

/* Most calls of a hot region have no marks, but they have numbers. */
static void count_unmarked(struct edge *edge, const struct bound *bound, const char *name,
			   uint32_t count)
{
	if (!bound->mark || strcmp(name, bound->mark) != 0)
		return;
	edge->thinned_out |=
		edge->by_threads < bound->nth && bound->nth <= edge->by_threads + count;
	edge->by_threads += count;
}

/* Whether such a mark is the edge: the first, or a CPU's own copy of the first. */
static bool meets(struct filter *filter, struct edge *edge, const struct rawpmc_record *record,
		  const struct rawpmc_mark_data *mark)
{
	if (edge->ns != NOT_YET)
		return edge->on_all_cpus && !mark->tid;
	edge->ns = position_of(filter->whole_run, record);
	edge->on_all_cpus = !mark->tid;
	filter->cut_roughly |= mark->tid && filter->run.nr_cpus > 1;
	return true;
}

/* A CPU waits for its own copy of a mark, unless that may be among records that it lost. */
static bool is_past(const struct edge *edge, uint64_t position, bool lost)
{
	return position > edge->ns && (!edge->on_all_cpus || lost);
}

static int cut_at_mark(struct filter *filter, struct filter_cpu *cpu,
		       const struct rawpmc_record *record)
{
	int err = pass_on(filter, cpu, record, record->type);

	filter->found_records = true;
	copy_record(&cpu->held, record);
	cpu->holding = true;
	return err ?: leave(filter, cpu);
}

static int filter_record(struct consumer *consumer, unsigned int index,
			 const struct rawpmc_record *record)
{
	struct filter *filter = outer(consumer, struct filter);
	const struct window *window = filter->window;
	struct filter_cpu *cpu = &filter->states[index];
	uint64_t position = position_of(filter->whole_run, record);
	bool lost = record->seq != cpu->next_seq;
	bool entered = filter->from.ns <= position &&
		       (!filter->from.on_all_cpus || cpu->state >= CPU_INSIDE);
	const struct rawpmc_mark_data *mark =
		rawpmc_record_mark(record, filter->run.params.nr_events);
	const char *name = rawpmc_record_name(record, filter->run.params.nr_events);
	bool at_to = record->type != RAWPMC_RECORD_REGION_BEGIN &&
		     is_named(&filter->to, &cpu->to_copies, &window->to, mark, name) && entered &&
		     meets(filter, &filter->to, record, mark);
	bool at_from = record->type != RAWPMC_RECORD_REGION_END &&
		       is_named(&filter->from, &cpu->from_copies, &window->from, mark, name) &&
		       meets(filter, &filter->from, record, mark);
	const struct rawpmc_calls *calls = record_calls(record, filter->run.params.nr_events);
	int err = 0;

	if (calls) {
		count_unmarked(&filter->from, &window->from, name, calls->begins);
		count_unmarked(&filter->to, &window->to, name, calls->calls);
	}
	filter->last_ns = position;
	if (cpu->index < 0 || cpu->state == CPU_AFTER)
		return 0;
	if (record->type == RAWPMC_RECORD_SPLIT)
		return keep_split(cpu, record);
	if (!at_to && is_past(&filter->to, position, lost))
		return leave(filter, cpu);
	cpu->next_seq = record->seq + 1;

	if (cpu->state == CPU_BEFORE && !at_from && is_past(&filter->from, position, lost)) {
		/* The marks since the baseline were left out, not lost. */
		cpu->held.record.seq += cpu->left_out;
		cpu->left_out = 0;
		err = enter(filter, cpu);
	} else if (cpu->state != CPU_INSIDE) {
		if (cpu->state == CPU_UNSEEN || at_from || ends_row(record)) {
			copy_record(&cpu->held, record);
			cpu->left_out = 0;
			drop_splits(cpu);
		} else {
			cpu->left_out++;
		}
		cpu->state = CPU_BEFORE;
		return at_from ? enter(filter, cpu) : 0;
	}
	if (!err && cpu->nr_splits && (at_to || ends_row(record)))
		err = pass_splits(filter, cpu, record);
	if (err)
		return err;
	return at_to ? cut_at_mark(filter, cpu, record) :
		       pass_inside(filter, cpu, record, position);
}

static int filter_begin_run(struct consumer *consumer, const struct run *run)
{
	struct filter *filter = outer(consumer, struct filter);
	const struct window *window = filter->window;

	filter_free(filter);
	filter->whole_run = run;
	filter->run = *run;
	filter->run.nr_cpus = 0;
	filter->run.cpus = calloc(run->nr_cpus, sizeof(*run->cpus));
	filter->states = calloc(run->nr_cpus, sizeof(*filter->states));
	filter->nr_states = filter->states ? run->nr_cpus : 0;
	if (!filter->run.cpus || !filter->states)
		return out_of_memory();
	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		filter->states[i].index = -1;
		if (!cpuset_has(&window->cpus, run->cpus[i].pmu.cpu))
			continue;
		filter->states[i].index = (int)filter->run.nr_cpus;
		filter->run.cpus[filter->run.nr_cpus++] = run->cpus[i];
	}
	if (!filter->run.nr_cpus)
		return bad_input("a later run of the recording has none of these CPUs");
	if (window->interval_ns)
		filter->run.params.interval_ns = window->interval_ns;
	filter->from = (struct edge){ .ns = window->from.mark ? NOT_YET : window->from.ns };
	filter->to = (struct edge){ .ns = window->to.mark || !window->to.given ? NOT_YET :
										 window->to.ns };
	return filter->next ? filter->next->begin_run(filter->next, &filter->run) : 0;
}

static int filter_end_run(struct consumer *consumer, const struct outcome *outcome)
{
	struct filter *filter = outer(consumer, struct filter);
	uint64_t start_ns = filter->run.start_ns;
	struct outcome part = *outcome;
	int err = 0;

	for (unsigned int i = 0; i < filter->whole_run->nr_cpus && !err; i++)
		err = leave(filter, &filter->states[i]);
	part.goes_on = filter->window->to.given;
	/* The command has done all of the work that comes before a mark. */
	if (filter->window->to.mark && filter->to.ns != NOT_YET)
		part.unfinished = part.left_running = false;
	filter->found_from |= filter->from.ns != NOT_YET;
	filter->found_to |= filter->to.ns != NOT_YET;
	if (part.suspect_since_ns > start_ns && part.suspect_since_ns - start_ns >= filter->to.ns)
		part.suspect_since_ns = 0;
	return err || !filter->next ? err : filter->next->end_run(filter->next, &part);
}

static int filter_code(struct consumer *consumer, const struct rawpmc_code *code)
{
	struct consumer *next = outer(consumer, struct filter)->next;

	return next && next->code ? next->code(next, code) : 0;
}

void filter_init(struct filter *filter, const struct window *window, struct consumer *next)
{
	*filter = (struct filter){
		.consumer = { filter_begin_run, filter_record, filter_end_run, filter_code },
		.next = next,
		.window = window,
	};
}
