/* SPDX-License-Identifier: MIT */
/*
 * librawpmc: make a measurement, read its rings, and mark the measured program.
 *
 * Functions that can fail return a negative errno; <linux/rawpmc.h> lists the
 * causes. The library never prints or exits. A handle belongs to one thread at a
 * time, its descriptor is close-on-exec, and closing NULL does nothing.
 *
 * A function that takes a @size wants the sizeof() of the structure that you pass.
 * It touches no more than that, and zeroes the members that the module lacks.
 */
#ifndef RAWPMC_H
#define RAWPMC_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <linux/rawpmc.h>

#include "rawpmc-bench.h"
#include "rawpmc-catalog.h"
#include "rawpmc-counters.h"
#include "rawpmc-session.h"

#ifdef __cplusplus
extern "C" {
#endif

struct rawpmc;
struct rawpmc_reader;

/* Open a control handle. -ENOENT: the module is not loaded. */
int rawpmc_open(struct rawpmc **pmc);

/* Stop counting, if this was the last copy of the descriptor. */
void rawpmc_close(struct rawpmc *pmc);

int rawpmc_get_pmu(struct rawpmc *pmc, unsigned int cpu, struct rawpmc_pmu_info *info);
int rawpmc_get_pmu_ext(struct rawpmc *pmc, unsigned int cpu, struct rawpmc_pmu_info_ext *info,
		       size_t size);

/*
 * Take the CPUs that @config names. A size, nr_sets or nr_slots
 * of 0 gets the default. After a failure the refusal fields say why, and
 * the handle can be configured again. -E2BIG: the module is too old for
 * something that @config asks for.
 */
int rawpmc_configure(struct rawpmc *pmc, struct rawpmc_config *config);

/* The nr_slots that holds at least @span_ns of snapshots; it may pass the ring's limit. */
uint64_t rawpmc_slots_for(const struct rawpmc_params *params, uint64_t span_ns);

/* The largest nr_slots that RAWPMC_MAX_RING_BYTES allows. */
uint32_t rawpmc_max_slots(const struct rawpmc_params *params);

/*
 * Track a process, with its present and future threads and children. Returns the
 * number of present descendants that were left out for lack of permission.
 */
int rawpmc_attach(struct rawpmc *pmc, pid_t pid, unsigned int flags);

/* Who has the thread for which rawpmc_attach() last returned -EBUSY. */
const struct rawpmc_holder *rawpmc_get_holder(const struct rawpmc *pmc);

int rawpmc_start(struct rawpmc *pmc);
int rawpmc_stop(struct rawpmc *pmc);
int rawpmc_get_status(struct rawpmc *pmc, struct rawpmc_status *status);

/*
 * These two calls take structures that grow, so macros pass the size along. The
 * functions of the same names serve older programs, and use the _V1 sizes.
 */
int rawpmc_configure_sized(struct rawpmc *pmc, struct rawpmc_config *config, size_t size);
int rawpmc_get_status_sized(struct rawpmc *pmc, struct rawpmc_status *status, size_t size);
#define rawpmc_configure(...) rawpmc_configure_sized(__VA_ARGS__, sizeof(struct rawpmc_config))
#define rawpmc_get_status(...) rawpmc_get_status_sized(__VA_ARGS__, sizeof(struct rawpmc_status))

/* See RAWPMC_IOC_NEXT_MAPPING. @name has room for RAWPMC_PATH_SIZE bytes. */
int rawpmc_next_mapping(struct rawpmc *pmc, struct rawpmc_mapping *mapping, size_t size,
			char *name);
/* For poll(): it is readable when the log should be read at once. */
int rawpmc_mappings_fd(const struct rawpmc *pmc);

/* See RAWPMC_IOC_HOLD_IDLE. The hold lasts until rawpmc_close(). */
int rawpmc_hold_idle(struct rawpmc *pmc, int wait);

/* Follow whichever measurement has @cpu, from the oldest record in its ring. */
int rawpmc_reader_open(struct rawpmc_reader **reader, unsigned int cpu);

/*
 * The same where measurements may share the CPU: the one with this @id, else the one
 * that process @pid made, else the only one. -ENOTUNIQ: several fit.
 */
int rawpmc_reader_open_one(struct rawpmc_reader **reader, unsigned int cpu, uint64_t id, pid_t pid);

/* The same for a ring that is in memory already. Such a reader has no descriptor. */
int rawpmc_reader_from_memory(struct rawpmc_reader **reader, const struct rawpmc_ring_header *ring);

void rawpmc_reader_close(struct rawpmc_reader *reader);

const struct rawpmc_ring_header *rawpmc_reader_header(const struct rawpmc_reader *reader);
const struct rawpmc_event *rawpmc_reader_events(const struct rawpmc_reader *reader);

/*
 * Copy the whole of a description that the two calls above have the base of.
 * -EOPNOTSUPP: the module is too old. -ENOENT: there is no event @index.
 */
int rawpmc_reader_get_config(const struct rawpmc_reader *reader, struct rawpmc_config *config,
			     size_t size);
int rawpmc_reader_get_cpu(const struct rawpmc_reader *reader, struct rawpmc_cpu_config_ext *cpu,
			  size_t size);
int rawpmc_reader_get_pmu(const struct rawpmc_reader *reader, struct rawpmc_pmu_info_ext *info,
			  size_t size);
int rawpmc_reader_get_event(const struct rawpmc_reader *reader, unsigned int index,
			    struct rawpmc_event_ext *event, size_t size);

/* The measurement's cgroup @index, or NULL past the last. */
const struct rawpmc_cgroup *rawpmc_reader_get_cgroup(const struct rawpmc_reader *reader,
						     unsigned int index);

/*
 * What the whole measurement has lost so far, and the threads whose marks it
 * dropped: count @index up from 0 until -ENOENT. Both work after the measurement
 * has gone. -EOPNOTSUPP: the ring is only in memory.
 */
int rawpmc_reader_get_status(const struct rawpmc_reader *reader, struct rawpmc_status *status,
			     size_t size);
int rawpmc_reader_get_thread_status(const struct rawpmc_reader *reader, unsigned int index,
				    struct rawpmc_thread_status *status, size_t size);

/*
 * The next record, or NULL if there is none yet. It is a private copy, never
 * torn, and lasts until the next call.
 */
const struct rawpmc_record *rawpmc_reader_next(struct rawpmc_reader *reader);

/* Whether the last record there will ever be has been returned. */
int rawpmc_reader_done(const struct rawpmc_reader *reader);

/* Records overwritten between the first and the latest that were returned. */
uint64_t rawpmc_reader_missed(const struct rawpmc_reader *reader);

/* Go back to the oldest record in the ring, or on to the newest; nothing counts as missed. */
void rawpmc_reader_seek_oldest(struct rawpmc_reader *reader);
void rawpmc_reader_seek_newest(struct rawpmc_reader *reader);

/*
 * Wait for a record or the end: 1 if either has come, 0 after @timeout_ms (-1 for
 * no limit). An event loop polls rawpmc_reader_fd() instead, and when that is
 * ready calls this with 0, then takes all records.
 */
int rawpmc_reader_wait(struct rawpmc_reader *reader, int timeout_ms);
int rawpmc_reader_fd(const struct rawpmc_reader *reader);

/* A mark on every CPU of the reader's measurement. */
int rawpmc_reader_mark(struct rawpmc_reader *reader, const char *name);

/* Bound at load time, or the dynamic linker's work on the first call would count in a region. */
#ifdef __has_attribute
#if __has_attribute(__noplt__)
#define RAWPMC_BIND_NOW __attribute__((__noplt__))
#endif
#endif
#ifndef RAWPMC_BIND_NOW
#define RAWPMC_BIND_NOW
#endif

/*
 * For the measured program: a snapshot of the calling thread's totals, and the two
 * ends of a region, which may be called at any rate. Names have 1 to
 * RAWPMC_LONG_NAME_SIZE - 1 bytes; a mark with another fails, and is reported as lost.
 * These need no permission, keep errno, and are safe from any thread. -ENOENT means that
 * nobody is measuring the caller, which costs a few instructions and can be ignored. If the
 * program closes the library's descriptor they open another, or return -EBADF if they cannot.
 */
RAWPMC_BIND_NOW int rawpmc_mark(const char *name);
RAWPMC_BIND_NOW int rawpmc_region_begin(const char *name);
RAWPMC_BIND_NOW int rawpmc_region_end(const char *name);

/* A mark on every CPU of the measurement that tracks the caller. */
RAWPMC_BIND_NOW int rawpmc_mark_all(const char *name);

/*
 * The record's part after @part, or its first if that is NULL. Returns NULL after
 * the last, and in place of one that would reach beyond the record. A site and a
 * mark are not among the parts; they have the calls below.
 */
const struct rawpmc_part *rawpmc_record_next_part(const struct rawpmc_record *record,
						  const struct rawpmc_part *part);

/* The whole name of the record's mark or calls, or NULL. Their own structures may have only its start. */
const char *rawpmc_record_name(const struct rawpmc_record *record, unsigned int nr_events);

/* The record's first part of that type, or NULL. */
static inline const struct rawpmc_part *rawpmc_record_find_part(const struct rawpmc_record *record,
								unsigned int type)
{
	const struct rawpmc_part *part = NULL;

	while ((part = rawpmc_record_next_part(record, part)) && part->type != type)
		;
	return part;
}

static inline const void *rawpmc_part_data(const struct rawpmc_part *part)
{
	return part + 1;
}

/* The bytes to copy for a whole record; the module keeps it to RAWPMC_MAX_RECORD_SIZE. */
static inline size_t rawpmc_record_size(const struct rawpmc_record *record)
{
	return (size_t)record->size + record->parts_size;
}

/* The record's running totals, one for each event. */
static inline const __u64 *rawpmc_record_values(const struct rawpmc_record *record)
{
	return (const __u64 *)(record + 1);
}

static inline int rawpmc_record_is_mark(const struct rawpmc_record *record)
{
	return record->type >= RAWPMC_RECORD_MARK && record->type <= RAWPMC_RECORD_REGION_END;
}

/* The record's mark, or NULL. */
static inline const struct rawpmc_mark_data *rawpmc_record_mark(const struct rawpmc_record *record,
								unsigned int nr_events)
{
	if (!rawpmc_record_is_mark(record))
		return NULL;
	return (const struct rawpmc_mark_data *)(rawpmc_record_values(record) + nr_events);
}

/* The running totals of the mark's thread, or NULL. */
static inline const __u64 *rawpmc_mark_values(const struct rawpmc_mark_data *mark)
{
	return mark->tid ? (const __u64 *)(mark + 1) : NULL;
}

/* The task of a RAWPMC_RECORD_SPLIT, or NULL. Its counts follow it. */
static inline const struct rawpmc_task *rawpmc_record_task(const struct rawpmc_record *record,
							   unsigned int nr_events)
{
	const struct rawpmc_part *part = rawpmc_record_find_part(record, RAWPMC_PART_TASK);

	if (!part || part->size < sizeof(struct rawpmc_task) + nr_events * sizeof(__u64))
		return NULL;
	return (const struct rawpmc_task *)rawpmc_part_data(part);
}

/* Where the record interrupted the CPU, or NULL. */
static inline const struct rawpmc_site *rawpmc_record_site(const struct rawpmc_record *record,
							   unsigned int nr_events)
{
	if (rawpmc_record_is_mark(record) ||
	    record->size < sizeof(*record) + nr_events * sizeof(__u64) + sizeof(struct rawpmc_site))
		return NULL;
	return (const struct rawpmc_site *)(rawpmc_record_values(record) + nr_events);
}

#ifdef __cplusplus
}
#endif

#endif /* RAWPMC_H */
