// SPDX-License-Identifier: GPL-2.0
/*
 * report RECORDS DIRECTORY: record that many ticks of two events on four CPUs, and
 * time "rawpmc report" on them all, and on a hundredth of them.
 * report RECORDS: print them as CSV instead, for counting the instructions of a row.
 */
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../unit/synthetic.h"
#include "commands.h"

#define INTERVAL_US 100

static struct synth synth;

static int feed(uint64_t nr_records)
{
	uint32_t noise = 1;

	/* As after a day's uptime, since the length of a time stamp matters. */
	synth.run.start_ns = 86400 * NS_PER_SEC;
	synth_start(&synth);
	for (uint64_t i = 0; i < nr_records; i++) {
		noise = noise * 1664525 + 1013904223;
		synth_tick(&synth, i % SYNTH_CPUS, 200000 + (noise >> 15), noise >> 22);
	}
	synth_stop(&synth, (nr_records / SYNTH_CPUS + 1) * synth.run.params.interval_ns);
	return synth_finish(&synth);
}

/* Returns the least CPU time of a few runs in microseconds, or 0. */
static uint64_t time_report(char **argv, int argc, long *resident_kib)
{
	uint64_t least = UINT64_MAX;

	for (int i = 0; i < 5; i++) {
		struct rusage usage;
		int status;

		if (!fork())
			exit(dispatch(argc, argv));
		if (wait3(&status, 0, &usage) < 0 || status)
			return 0;
		timeradd(&usage.ru_utime, &usage.ru_stime, &usage.ru_utime);
		least = MIN(least, 1000000ULL * usage.ru_utime.tv_sec + usage.ru_utime.tv_usec);
		*resident_kib = usage.ru_maxrss;
	}
	return least;
}

static int time_reports(char *path, uint64_t nr_records)
{
	unsigned long long us = nr_records / SYNTH_CPUS * INTERVAL_US, whole_us, part_us;
	char from[32], to[32];
	long resident_kib;
	struct stat file;

	sprintf(from, "%lluus", us / 2);
	sprintf(to, "%lluus", us / 2 + us / 100);
	part_us = time_report((char *[]){ "report", "-o", "/dev/null", path, "--from", from, "--to",
					  to, NULL },
			      8, &resident_kib);
	whole_us = time_report((char *[]){ "report", "-o", "/dev/null", path, NULL }, 4,
			       &resident_kib);
	if (!part_us || !whole_us || stat(path, &file))
		return fail("the report failed");
	printf("%.1f bytes a record, %.1f million records a second, %.1f MB resident\n",
	       (double)file.st_size / nr_records, (double)nr_records / whole_us,
	       resident_kib / 1024.0);
	printf("whole_us %llu\npart_us %llu\n", whole_us, part_us);
	return STATUS_OK;
}

int main(int argc, char **argv)
{
	uint64_t nr_records;
	char *path;
	int status;

	if (argc < 2 || parse_count("RECORDS", argv[1], 1, UINT64_MAX, &nr_records))
		return bad_usage("usage: report RECORDS [DIRECTORY]");
	synth_init(&synth, SYNTH_CPUS, INTERVAL_US * NS_PER_US);
	if (argc == 2)
		return synth_print(&synth, &csv_format, NULL) ?: feed(nr_records);

	path = g_strdup_printf("%s/bench-%d.rpmc", argv[2], getpid());
	status = synth_record_to(&synth, path) ?: feed(nr_records);
	if (!status)
		status = time_reports(path, nr_records);
	unlink(path);
	free(path);
	return status;
}
