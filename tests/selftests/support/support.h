/* SPDX-License-Identifier: GPL-2.0 */
/* What the selftests share. A helper that cannot do its job aborts the test. */
#ifndef SUPPORT_H
#define SUPPORT_H

#include <errno.h>
#include <fcntl.h>
#include <rawpmc.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

#include "rig.h"
#include "spin.h"

#define US 1000ULL
#define MS 1000000ULL
#define SECOND 1000000000ULL

#define USER_INSTRUCTIONS (0x00c0 | RAWPMC_SELECT_USR)
#define ALL_INSTRUCTIONS (USER_INSTRUCTIONS | RAWPMC_SELECT_OS)
#define RIG_TICKS_SELECT (RIG_TICK_EVENT | RAWPMC_SELECT_USR | RAWPMC_SELECT_OS)

#define FREEZE_FLAGS                                                                            \
	(RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_SHARED | RAWPMC_CONFIG_SELF | \
	 RAWPMC_CONFIG_FREEZE)

#define SHARED_FLAGS (RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_TASK | RAWPMC_CONFIG_SHARED)
#define SELF_FLAGS (SHARED_FLAGS | RAWPMC_CONFIG_SELF)

#define must(condition) ((condition) ? (void)0 : give_up(__FILE__, __LINE__, #condition))
void give_up(const char *file, int line, const char *what) __attribute__((noreturn));

/*
 * A fixture whose tests run on CPU 0, with the watchdog off and the rig's knobs at
 * rest. With @rig_only they skip on real hardware.
 */
#define MACHINE_FIXTURE(name, rig_only)                    \
	FIXTURE(name)                                      \
	{                                                  \
		bool watchdog;                             \
	};                                                 \
	FIXTURE_SETUP(name)                                \
	{                                                  \
		const char *why = machine_unfit(rig_only); \
		self->watchdog = watchdog_get();           \
		if (why)                                   \
			SKIP(return, "%s", why);           \
		machine_prepare();                         \
	}                                                  \
	FIXTURE_TEARDOWN(name)                             \
	{                                                  \
		machine_restore(self->watchdog);           \
	}

/* Arguments are often commands, which must not run again to explain a failure. */
#define EXPECT_CONTAINS(text, part)                                                         \
	do {                                                                                \
		const char *whole_ = (text), *part_ = (part);                               \
		EXPECT_TRUE(strstr(whole_, part_)) TH_LOG("no '%s' in: %s", part_, whole_); \
	} while (0)
#define CHECK_STATUS(check, run, wanted)                           \
	do {                                                       \
		struct result run_ = (run);                        \
		check(wanted, run_.status) TH_LOG("%s", run_.err); \
	} while (0)
#define EXPECT_STATUS(run, wanted) CHECK_STATUS(EXPECT_EQ, run, wanted)
#define ASSERT_STATUS(run, wanted) CHECK_STATUS(ASSERT_EQ, run, wanted)
/* Interrupts can be off for 100 us, so a run at such an interval may merge two rows. */
#define ASSERT_TOTALS_RIGHT(run)                                            \
	do {                                                                \
		struct result run_ = (run);                                 \
		ASSERT_TRUE(totals_are_right(run_)) TH_LOG("%s", run_.err); \
	} while (0)
#define EXPECT_NEAR(wanted, seen, slack) EXPECT_TRUE(is_near(wanted, seen, slack))

/* Says what it saw, if it is not. */
bool is_near(int64_t wanted, int64_t seen, uint64_t slack);

/* machine.c */
const char *machine_unfit(bool rig_only);
void machine_prepare(void);
void machine_restore(bool watchdog);
/* Its checks make a system call or an interrupt some fifty times as long. */
bool on_debug_kernel(void);
/* The CPU to count on: 2, or the last one of a smaller machine. */
int counted_cpu(void);
void move_to(int cpu);
/* None on the rig; on silicon, room for the interrupts and faults that it counts too. */
uint64_t tolerance(uint64_t count);
bool watchdog_get(void);
void watchdog_set(bool on);
/* Write @text to a file of /proc or /sys. */
bool write_setting(const char *path, const char *text);
/* Let a real-time thread have a CPU for good, as on a machine that is set up for that. */
void allow_pollers(bool allow);
void set_online(int cpu, bool online);
void become(const char *user);
uint64_t now_ns(void);

/* shell.c */
struct result {
	int status; /* as a shell gives it */
	char *out;
	char *err;
};

/* Status 4 says that rows are missing, but no counts. */
#define INCOMPLETE 4
#define totals_are_right(result) (!(result).status || (result).status == INCOMPLETE)

struct job {
	pid_t pid; /* it leads a process group */
	int out;
	int err;
};

/* Shell lines, in which $CPU is the counted one. They run without address randomisation. */
struct job job_start(const char *format, ...) __attribute__((format(printf, 1, 2)));
struct result job_finish(struct job job);
struct result job_signal(struct job job, int signal);
#define shell(...) job_finish(job_start(__VA_ARGS__))
/* Until the job has stopped itself with SIGSTOP. */
void job_wait_stopped(struct job job);
/* Until a measurement of @cpu has started. */
void wait_measured(int cpu);

/* csv.c: a header line and rows, without quoted commas */
struct csv {
	int nr_rows;
	int nr_columns;
	char **cells;
};

struct csv csv_parse(const char *text);
const char *csv_cell(const struct csv *csv, int row, const char *column);
uint64_t csv_number(const struct csv *csv, int row, const char *column);
uint64_t csv_sum(const struct csv *csv, const char *column);
int csv_flagged(const struct csv *csv, const char *flag);
/* The sum of @column in what a run printed; the run has to have succeeded. */
uint64_t total_of(struct result result, const char *column);

/* request.c: one CPU's measurement, through the library */
struct request {
	struct rawpmc_config config;
	struct rawpmc_cpu_config cpu;
	struct rawpmc_cpu_config *all_cpus;
	struct rawpmc_event events[RAWPMC_MAX_EVENTS];
	struct rawpmc *pmc;
	struct rawpmc_reader *reader;
	struct {
		struct rawpmc_record record;
		__u64 values[RAWPMC_MAX_EVENTS];
	} last;
};

struct rawpmc_pmu_info pmu_of(int cpu);
/* A valid request for @select on general counter 0 of the counted CPU. */
void request_init(struct request *request, uint64_t select, uint64_t interval_ns);
struct rawpmc_event *request_add(struct request *request, int kind, int counter, uint64_t select);
/* The same events on every CPU of the machine, which is what RDPMC needs. */
void request_all_cpus(struct request *request);
void request_trigger(struct request *request, uint64_t select, uint64_t period);
/* Returns the errno, negated. */
int request_try(struct request *request);
/* Configure and join. */
void request_prepare(struct request *request);
void request_start(struct request *request);
/* Read all that there is, into @last. Aborts if a total, the time or seq goes back. */
void request_drain(struct request *request);
/* Stop, drain, and return event 0's total. */
uint64_t request_stop(struct request *request);
void request_close(struct request *request);

/* registers.c: the addresses here are from the manuals, not from the module */
struct registers {
	uint64_t selects[16];
	uint64_t counts[16];
	uint64_t fixed_ctrl;
	uint64_t global_ctrl;
};

uint64_t msr_read(int cpu, uint32_t msr);
void msr_write(int cpu, uint32_t msr, uint64_t value);
uint32_t select_msr(int counter);
uint32_t count_msr(int counter);
/* 0 if there is none. */
uint32_t global_ctrl_msr(void);
struct registers registers_read(int cpu);
/* Give the selects and counts values that are not zero, but count nothing. */
struct registers registers_seed(int cpu);
void registers_unseed(void);
/* Says what differs. */
bool registers_are(int cpu, const struct registers *wanted);
/* Whether freeze on PMI is enabled, or has the counters stopped. */
bool freeze_is_on(int cpu);

#endif
