/* SPDX-License-Identifier: GPL-2.0 */
/* A measurement made up record by record, to feed a session without a module. */
#ifndef TESTS_SYNTHETIC_H
#define TESTS_SYNTHETIC_H

#include <stdlib.h>
#include <string.h>

#include "output/regions.h"
#include "record/recorder.h"
#include "recording/recorder.h"
#include "session/session.h"

#define SYNTH_CPUS 4
#define SYNTH_EVENTS 8
#define SYNTH_START NS_PER_SEC
#define SYNTH_PID 42

/* Tests may change any of it between calls. CPU index n has the number n + 2. */
struct synth {
	struct rawpmc_session *session;
	struct sink *sink;
	struct tracker *tracker;
	struct experiment experiment;
	struct run run;
	struct outcome outcome;
	struct run_cpu cpus[SYNTH_CPUS];
	struct rawpmc_event events[SYNTH_CPUS][SYNTH_EVENTS];
	struct snapshot now[SYNTH_CPUS]; /* the next record's seq, tick, set, tally and totals */
	int status; /* the first that was not STATUS_OK */
};

static inline void synth_event(struct synth *s, unsigned int column, uint32_t sets,
			       unsigned int flags)
{
	for (unsigned int cpu = 0; cpu < SYNTH_CPUS; cpu++) {
		struct rawpmc_event *event = &s->events[cpu][s->run.params.nr_events];

		event->kind =
			flags & RAWPMC_EVENT_MACHINE ? RAWPMC_EVENT_KFUNC : RAWPMC_EVENT_GENERAL;
		event->column = column;
		event->sets = sets;
		event->flags = flags;
	}
	s->run.params.nr_events++;
}

/* A metric of the first two columns: b as a percentage of a + b. */
static inline void add_share(struct synth *s, const char *name)
{
	struct metrics *metrics = &s->experiment.metrics;
	struct program *program = &metrics->program;
	int a = program_add(program, (struct node){ .op = OP_COUNT, .operands = { 0 } });
	int b = program_add(program, (struct node){ .op = OP_COUNT, .operands = { 1 } });
	int share = program_apply(program, OP_DIVIDE, b, program_apply(program, OP_ADD, a, b));

	metrics_append(metrics, name, "%",
		       program_apply(program, OP_MULTIPLY, share, program_number(program, 100)));
}

/* Two events, "a" and "b". */
static inline void synth_init(struct synth *s, unsigned int nr_cpus, uint64_t interval_ns)
{
	*s = (struct synth){
		.experiment = { { 2, { "a", "b" }, .anchor = -1 },
				.nr_repeats = 1,
				.nr_passes = 1 },
		.run = { .params = { .interval_ns = interval_ns, .nr_sets = 1 },
			 .start_ns = SYNTH_START,
			 .nr_cpus = nr_cpus,
			 .cpus = s->cpus },
	};
	for (unsigned int cpu = 0; cpu < SYNTH_CPUS; cpu++)
		s->cpus[cpu] = (struct run_cpu){ .pmu.cpu = cpu + 2, .events = s->events[cpu] };
	synth_event(s, 0, 1, 0);
	synth_event(s, 1, 1, 0);
}

/* "a" counts in set 0 and "b" in set 1; events 2 and 3 are those sets' cycles. */
static inline void synth_rotate(struct synth *s)
{
	s->run.params.nr_events = 0;
	s->run.params.nr_sets = 2;
	s->run.params.slice_ns = NS_PER_MS;
	synth_event(s, 0, 1, 0);
	synth_event(s, 1, 2, 0);
	synth_event(s, RAWPMC_NO_COLUMN, 1, RAWPMC_EVENT_SET_CYCLES);
	synth_event(s, RAWPMC_NO_COLUMN, 2, RAWPMC_EVENT_SET_CYCLES);
}

static inline void synth_count(struct synth *s, unsigned int cpu, uint64_t a, uint64_t b)
{
	s->now[cpu].values[0] += a;
	s->now[cpu].values[1] += b;
}

/* A session whose source is the test. */
static inline struct rawpmc_session *synth_session(struct synth *s, uint64_t flags)
{
	const struct rawpmc_request request = { sizeof(request),
						.flags = flags | RAWPMC_REQUEST_TASK_TOTALS };

	rawpmc_session_close(s->session);
	if (session_new(&s->session, &request))
		abort();
	s->session->experiment = &s->experiment;
	return s->session;
}

static inline int synth_print(struct synth *s, const struct format *format, const char *path)
{
	return printer_open(&s->sink, synth_session(s, 0), format, ROWS_OF_EACH_CPU, false, path);
}

static inline int synth_record_to(struct synth *s, const char *path)
{
	return recorder_sink_open(&s->sink, synth_session(s, 0), path, &s->tracker, NULL);
}

static inline void synth_feed(struct synth *s, unsigned int cpu, const struct rawpmc_record *record)
{
	if (s->sink && !s->status)
		s->status = hook_status(session_take_record(&s->session->consumer, cpu, record));
}

/* As a live session does between two visits to its rings. */
static inline int synth_idle(struct synth *s)
{
	totals_refresh(&s->session->totals);
	if (s->session->recorder)
		recorder_idle(s->session->recorder);
	return s->sink->idle(s->sink);
}

/* @ns counts from the start. With no sink, the record is lost. */
static inline void synth_emit(struct synth *s, unsigned int cpu, unsigned int type, uint64_t ns,
			      const void *tail, size_t tail_size)
{
	size_t size = sizeof(struct rawpmc_record) + s->run.params.nr_events * sizeof(__u64);
	struct snapshot copy;

	memcpy(&copy, &s->now[cpu], size);
	if (tail)
		memcpy((char *)&copy + size, tail, tail_size);
	copy.record.type = type;
	copy.record.time_ns = s->run.start_ns + ns;
	copy.record.size = size + tail_size;
	synth_feed(s, cpu, &copy.record);
	s->now[cpu].record.seq++;
	s->now[cpu].record.tick += type == RAWPMC_RECORD_TICK;
}

static inline void synth_record(struct synth *s, unsigned int cpu, unsigned int type, uint64_t ns)
{
	synth_emit(s, cpu, type, ns, NULL, 0);
}

/* Count, then tick on time. */
static inline void synth_tick(struct synth *s, unsigned int cpu, uint64_t a, uint64_t b)
{
	synth_count(s, cpu, a, b);
	s->now[cpu].record.tally.interrupts++;
	synth_record(s, cpu, RAWPMC_RECORD_TICK,
		     s->now[cpu].record.tick * s->run.params.interval_ns);
}

static inline void synth_lose_tick(struct synth *s, unsigned int cpu, uint64_t a, uint64_t b)
{
	struct sink *sink = s->sink;

	s->sink = NULL;
	synth_tick(s, cpu, a, b);
	s->sink = sink;
}

/* End a slice of a rotation, in which the live set's event counted @count. */
static inline void synth_slice(struct synth *s, uint64_t ns, uint64_t count, uint64_t cycles,
			       unsigned int next_set)
{
	s->now[0].values[s->now[0].record.set] += count;
	s->now[0].values[2 + s->now[0].record.set] += cycles;
	synth_record(s, 0, RAWPMC_RECORD_SLICE, ns);
	s->now[0].record.set = next_set;
}

struct synth_thread {
	struct rawpmc_mark_data mark;
	__u64 values[SYNTH_EVENTS];
};

#define SYNTH_THREAD(id)                                 \
	{                                                \
		.mark = {.pid = SYNTH_PID, .tid = (id) } \
	}

static inline void synth_mark(struct synth *s, unsigned int cpu, unsigned int type, uint64_t ns,
			      struct synth_thread *thread, const char *name)
{
	size_t nr_values = thread->mark.tid ? s->run.params.nr_events : 0;

	memset(thread->mark.name, 0, sizeof(thread->mark.name));
	memcpy(thread->mark.name, name, strlen(name));
	synth_emit(s, cpu, type, ns, thread, sizeof(thread->mark) + nr_values * sizeof(__u64));
	thread->mark.seq++;
}

static inline void synth_begin(struct synth *s)
{
	if (!s->status && !s->session->quantities.all)
		s->status = explain_error(describe_experiment(s->session));
	if (!s->status)
		s->status = hook_status(session_consumer.begin_run(&s->session->consumer, &s->run));
}

static inline void synth_start(struct synth *s)
{
	synth_begin(s);
	for (unsigned int cpu = 0; cpu < s->run.nr_cpus; cpu++) {
		s->now[cpu] = (struct snapshot){ .record.tick = 1 };
		synth_record(s, cpu, RAWPMC_RECORD_START, 0);
	}
}

static inline void synth_stop(struct synth *s, uint64_t ns)
{
	for (unsigned int cpu = 0; cpu < s->run.nr_cpus; cpu++)
		synth_record(s, cpu, RAWPMC_RECORD_STOP, ns);
	if (!s->status)
		s->status =
			hook_status(session_consumer.end_run(&s->session->consumer, &s->outcome));
	if (++s->run.pass == s->experiment.nr_passes) {
		s->run.pass = 0;
		s->run.repeat++;
	}
}

static inline int synth_finish(struct synth *s)
{
	int status = sink_finish(s->sink, s->status);

	rawpmc_session_close(s->session);
	s->session = NULL;
	return status;
}

#endif /* TESTS_SYNTHETIC_H */
