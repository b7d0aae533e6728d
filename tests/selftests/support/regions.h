/* SPDX-License-Identifier: GPL-2.0 */
/* For the suites that run the workload "hot". Include it after the harness. */
#ifndef SUPPORT_REGIONS_H
#define SUPPORT_REGIONS_H

#include "support.h"

#define FILE_NAME "/tmp/rawpmc-test-hot"
#define LIVE "rawpmc -q --regions --csv -e instructions:u"
#define RECORD "rm -f " FILE_NAME "; rawpmc record -q -e instructions:u -o " FILE_NAME
#define REPORT "rawpmc report " FILE_NAME " --regions --csv"
#define RDPMC_SWITCH "/sys/bus/event_source/devices/cpu/rdpmc"
#define WORK 500
#define COMPROMISED 3

/* Attach to a program that has stopped itself, and let it run until it does so again. */
static inline struct job measure_stopped(struct job work)
{
	struct job measurer = job_start("exec " LIVE " -p %d", work.pid);

	wait_measured(counted_cpu());
	kill(work.pid, SIGCONT);
	usleep(1000);
	job_wait_stopped(work);
	return measurer;
}

/* The same, where that first stop has yet to be waited for. */
static inline struct job measure_step(struct job work)
{
	job_wait_stopped(work);
	return measure_stopped(work);
}

/* A cell of the first line for region @name. */
static inline uint64_t cell(struct result result, const char *name, const char *column)
{
	struct csv csv = csv_parse(result.out);

	for (int row = 0; row < csv.nr_rows; row++)
		if (!strcmp(csv_cell(&csv, row, "region"), name))
			return csv_number(&csv, row, column);
	printf("# no region '%s' in: %s%s", name, result.out, result.err);
	abort();
}

/* Each call counted the same: the work, and the stated cost but for the caller's moves. */
static inline void expect_work(struct __test_metadata *_metadata, struct result result,
			       uint64_t calls)
{
	uint64_t each = cell(result, "work", "min");

	EXPECT_EQ(calls, cell(result, "work", "calls")) TH_LOG("%s%s", result.out, result.err);
	if (!strstr(result.err, "measured outside"))
		EXPECT_NEAR(WORK + cell(result, "work", "cost"), each, 4);
	EXPECT_EQ(each, cell(result, "work", "median"));
	EXPECT_EQ(each, cell(result, "work", "max"));
	EXPECT_EQ(calls * each, cell(result, "work", "total"));
}

static inline void expect_exact(struct __test_metadata *_metadata, struct result result,
				uint64_t calls)
{
	ASSERT_STATUS(result, 0);
	expect_work(_metadata, result, calls);
}

#endif
