// SPDX-License-Identifier: GPL-2.0
/* rawpmc doctor */
#include "commands.h"
#include "doctor/doctor.h"
#include "process/file.h"
#include "process/process.h"

static int choose_cpus(struct cpuset *cpus)
{
	struct cpuset online;

	cpuset_from_sysfs(&online, "online");
	if (!cpuset_count(cpus))
		*cpus = online;
	for_each_in_cpuset(cpu, cpus)
		if (!cpuset_has(&online, cpu))
			return bad_usage(
				"CPU %d is offline or absent; see /sys/devices/system/cpu/online",
				cpu);
	return STATUS_OK;
}

static int run_doctor(struct options *options)
{
	struct diagnosis diagnosis;
	struct output report = {};
	int status;

	if (*options->words)
		return bad_usage("unexpected '%s'; doctor takes CPUs with -c", *options->words);
	status = choose_cpus(&options->cpus);
	if (!status && options->report)
		status = output_open(&report, options->report);
	if (status)
		return status;

	diagnosis_begin(&diagnosis, !options->format.option && (!report.file || report.path));
	if (check_setup(&diagnosis))
		check_counters(&diagnosis, &options->cpus);
	else
		diagnose(&diagnosis, VERDICT_SKIP, "counters", NULL,
			 "not tried, for the reasons above");
	if (!diagnosis.verdicts[VERDICT_FAIL]) {
		check_precise(&diagnosis, cpuset_next(&options->cpus, 0));
		check_uncore(&diagnosis, &options->cpus);
	}
	status = diagnosis_end(&diagnosis);
	if (!diagnosis.as_text)
		diagnosis_write(&diagnosis, stdout);
	if (report.path && !output_commit(&report, false))
		diagnosis_write(&diagnosis, report.file);
	json_decref(diagnosis.json);
	return report.file ? output_close(&report) ?: status : status;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "test the counters and the set-up",
	.arguments = "[OPTIONS]",
	.purpose =
		"Check the set-up, then run a loop of known length on every counter, and a stream of\n"
		"known size through memory. Each failure comes with its fix, and makes the status 1.",
	.examples = "  sudo rawpmc doctor\n"
		    "  sudo rawpmc doctor -c 2 --report doctor.json\n",
	.run = run_doctor,
};
