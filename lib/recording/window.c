// SPDX-License-Identifier: GPL-2.0
/*
 * Records hold running totals, so leaving some out is all that cutting and
 * re-binning take. Those that stay are renumbered, to show no loss where there was none.
 */
#include <stdlib.h>
#include <string.h>

#include "recording/parts.h"
#include "recording/window.h"
#include "util/collect.h"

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

/* Where a bound fell in this run. */
struct edge {
	uint64_t ns;
	uint64_t by_threads; /* how many such marks threads have made */
	bool thinned_out; /* the mark with the bound's number is not in the timeline */
	bool on_all_cpus; /* each has its own copy of the mark */
};

struct filter {
	struct sink sink;
	struct sink *next; /* NULL for a trial */
	const struct window *window;
	struct cpuset cpus;
	const struct run *whole_run;
	struct run run;
	unsigned int nr_states;
	struct filter_cpu *states;
	struct edge from, to;
	bool found_from, found_to, found_records, cut_roughly;
	uint64_t last_ns;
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
		return STATUS_OK;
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
static void keep_split(struct filter_cpu *cpu, const struct rawpmc_record *record)
{
	size_t size = rawpmc_record_size(record);

	cpu->splits = grow(cpu->splits, cpu->nr_splits, sizeof(void *));
	cpu->splits[cpu->nr_splits++] = memcpy(xcalloc(size, 1), record, size);
	cpu->next_seq++;
	cpu->left_out++;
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
	int status = STATUS_OK;

	cpu->left_out -= cpu->nr_splits;
	for (size_t i = 0; !status && i < cpu->nr_splits; i++) {
		cpu->splits[i]->seq = end->seq - cpu->nr_splits + i;
		status = pass_on(filter, cpu, cpu->splits[i], RAWPMC_RECORD_SPLIT);
	}
	drop_splits(cpu);
	return status;
}

static void free_run(struct filter *filter)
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
		return STATUS_OK;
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
	return STATUS_OK;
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
	int status = pass_on(filter, cpu, record, record->type);

	filter->found_records = true;
	copy_record(&cpu->held, record);
	cpu->holding = true;
	return status ?: leave(filter, cpu);
}

static int filter_record(struct sink *sink, unsigned int index, const struct rawpmc_record *record)
{
	struct filter *filter = outer(sink, struct filter);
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
	int status = STATUS_OK;

	if (calls) {
		count_unmarked(&filter->from, &window->from, name, calls->begins);
		count_unmarked(&filter->to, &window->to, name, calls->calls);
	}
	filter->last_ns = position;
	if (cpu->index < 0 || cpu->state == CPU_AFTER)
		return STATUS_OK;
	if (record->type == RAWPMC_RECORD_SPLIT) {
		keep_split(cpu, record);
		return STATUS_OK;
	}
	if (!at_to && is_past(&filter->to, position, lost))
		return leave(filter, cpu);
	cpu->next_seq = record->seq + 1;

	if (cpu->state == CPU_BEFORE && !at_from && is_past(&filter->from, position, lost)) {
		/* The marks since the baseline were left out, not lost. */
		cpu->held.record.seq += cpu->left_out;
		cpu->left_out = 0;
		status = enter(filter, cpu);
	} else if (cpu->state != CPU_INSIDE) {
		if (cpu->state == CPU_UNSEEN || at_from || ends_row(record)) {
			copy_record(&cpu->held, record);
			cpu->left_out = 0;
			drop_splits(cpu);
		} else {
			cpu->left_out++;
		}
		cpu->state = CPU_BEFORE;
		return at_from ? enter(filter, cpu) : STATUS_OK;
	}
	if (!status && cpu->nr_splits && (at_to || ends_row(record)))
		status = pass_splits(filter, cpu, record);
	if (status)
		return status;
	return at_to ? cut_at_mark(filter, cpu, record) :
		       pass_inside(filter, cpu, record, position);
}

static int filter_begin(struct sink *sink, const struct experiment *experiment)
{
	struct sink *next = outer(sink, struct filter)->next;

	return next ? next->begin(next, experiment) : STATUS_OK;
}

static int filter_begin_run(struct sink *sink, const struct run *run)
{
	struct filter *filter = outer(sink, struct filter);
	const struct window *window = filter->window;

	free_run(filter);
	filter->nr_states = run->nr_cpus;
	filter->whole_run = run;
	filter->run = *run;
	filter->run.nr_cpus = 0;
	filter->run.cpus = xcalloc(run->nr_cpus, sizeof(*run->cpus));
	filter->states = xcalloc(run->nr_cpus, sizeof(*filter->states));
	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		filter->states[i].index = -1;
		if (!cpuset_has(&filter->cpus, run->cpus[i].pmu.cpu))
			continue;
		filter->states[i].index = (int)filter->run.nr_cpus;
		filter->run.cpus[filter->run.nr_cpus++] = run->cpus[i];
	}
	if (!filter->run.nr_cpus)
		return bad_usage("a later run of the recording has none of these CPUs");
	if (window->interval_ns)
		filter->run.params.interval_ns = window->interval_ns;
	filter->from = (struct edge){ .ns = window->from.mark ? NOT_YET : window->from.ns };
	filter->to = (struct edge){ .ns = window->to.mark || !window->to.given ? NOT_YET :
										 window->to.ns };
	return filter->next ? filter->next->begin_run(filter->next, &filter->run) : STATUS_OK;
}

static int filter_end_run(struct sink *sink, const struct outcome *outcome)
{
	struct filter *filter = outer(sink, struct filter);
	uint64_t start_ns = filter->run.start_ns;
	struct outcome part = *outcome;
	int status = STATUS_OK;

	for (unsigned int i = 0; i < filter->whole_run->nr_cpus && !status; i++)
		status = leave(filter, &filter->states[i]);
	part.goes_on = filter->window->to.given;
	/* The command has done all of the work that comes before a mark. */
	if (filter->window->to.mark && filter->to.ns != NOT_YET)
		part.unfinished = part.left_running = false;
	filter->found_from |= filter->from.ns != NOT_YET;
	filter->found_to |= filter->to.ns != NOT_YET;
	if (part.suspect_since_ns > start_ns && part.suspect_since_ns - start_ns >= filter->to.ns)
		part.suspect_since_ns = 0;
	return status || !filter->next ? status : filter->next->end_run(filter->next, &part);
}

static int filter_finish(struct sink *sink)
{
	struct filter *filter = outer(sink, struct filter);
	int status = filter->next ? filter->next->finish(filter->next) : STATUS_OK;

	free_run(filter);
	return status;
}

static int filter_init(struct filter *filter, const struct window *window,
		       const struct recording *recording, struct sink *next)
{
	const struct run *run = &recording->first_run;
	struct cpuset recorded = {}, absent;
	const char *problem;
	int status;

	*filter = (struct filter){
		.sink = { filter_begin, filter_begin_run, filter_record, NULL, filter_end_run,
			  filter_finish },
		.next = next,
		.window = window,
	};
	for (unsigned int i = 0; i < run->nr_cpus; i++)
		cpuset_add(&recorded, run->cpus[i].pmu.cpu);
	problem = cpuset_parse(&filter->cpus, window->cpus ?: "all", &recorded);
	status = problem ? bad_usage(BAD_CPU_LIST, window->cpus, problem) : STATUS_OK;
	absent = filter->cpus;
	cpuset_subtract(&absent, &recorded);
	if (!status && cpuset_count(&absent))
		return bad_usage(
			"CPU %d is not in '%s'; 'rawpmc report' without -c shows which are",
			cpuset_next(&absent, 0), recording->path);
	return status;
}

static int check_interval(uint64_t interval_ns, const struct recording *recording)
{
	const struct rawpmc_params *params = &recording->first_run.params;
	uint64_t step = params->interval_ns;

	if (interval_ns && !has_intervals(params))
		return bad_usage("'%s' has only totals, so -i has no rows to join; record with -i",
				 recording->path);
	if (step && interval_ns % step)
		return bad_usage("-i must be a multiple of the recording's interval, %s; try %s",
				 time_text(step).text,
				 time_text((interval_ns / step + 1) * step).text);
	return STATUS_OK;
}

static int refuse_mark(const char *path, const struct bound *bound, const struct edge *edge,
		       const char *where)
{
	if (edge->thinned_out)
		return bad_usage(
			"region '%s' was too hot for its call %llu to be in the timeline of '%s'; cut at a time, at one of its first %u calls, or at a mark",
			bound->mark, (unsigned long long)bound->nth, path, RAWPMC_TIMELINE_BURST);
	if (bound->nth > 1)
		return bad_usage(
			"'%s' has no mark '%s' number %llu%s; they are counted from 1 in each run",
			path, bound->mark, (unsigned long long)bound->nth, where);
	return bad_usage("'%s' has no mark '%s'%s; 'rawpmc report' lists its marks", path,
			 bound->mark, where);
}

/* Marks are found, and counted, only by reading from the start. */
struct span window_span(const struct window *window)
{
	const struct bound *from = &window->from, *to = &window->to;

	return (struct span){
		.from_ns = from->mark || to->nth ? 0 : from->ns,
		.to_ns = to->given && !to->mark && !from->mark ? to->ns : UINT64_MAX,
	};
}

int window_check(const struct window *window, struct recording *recording)
{
	const struct bound *from = &window->from, *to = &window->to;
	const char *path = recording->path;
	struct filter trial;
	int status = check_interval(window->interval_ns, recording) ?:
			     filter_init(&trial, window, recording, NULL);

	if (status || (!from->given && !to->given))
		return status;
	if (to->given && !to->mark && !from->mark && to->ns <= from->ns)
		return bad_usage("--to must be later than --from");
	status = recording_replay(recording, &trial.sink, true);
	/* The refusal says where the recording ends. */
	if (!status && !trial.found_records) {
		recording_keep_ends(recording);
		filter_init(&trial, window, recording, NULL);
		status = recording_replay(recording, &trial.sink, true);
	}
	if (status)
		return status;
	if (!trial.found_from)
		return refuse_mark(path, from, &trial.from, "");
	if (to->mark && !trial.found_to)
		return refuse_mark(path, to, &trial.to, from->given ? " after --from" : "");
	if (!trial.found_records)
		return bad_usage("no row of '%s' ends between --from and --to; its last is at %s",
				 path, time_text(trial.last_ns).text);
	if (from->ns && !has_intervals(&recording->first_run.params))
		note("'%s' has no intervals, so a time cuts its marks but not its totals", path);
	if (trial.cut_roughly)
		note("a thread's mark cuts only its own CPU exactly, and the others at a row");
	return STATUS_OK;
}

int window_replay(const struct window *window, struct recording *recording, struct sink *sink,
		  bool with_progress)
{
	struct filter filter;

	if (!window->from.given && !window->to.given && !window->cpus && !window->interval_ns)
		return recording_replay(recording, sink, with_progress);
	filter_init(&filter, window, recording, sink);
	return recording_replay(recording, &filter.sink, with_progress);
}
