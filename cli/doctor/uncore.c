// SPDX-License-Identifier: GPL-2.0
/* A stream of known size past each unit of the uncore, in each socket. */
#include <string.h>

#include "doctor/doctor.h"
#include "kernels/kernels.h"
#include "output/text.h"
#include "process/process.h"

/* The last-level cache keeps up to a quarter of the stream, and other programs add to it. */
#define LEAST 0.6
#define MOST 1.5

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

/* Each is tried where the CPU has it. It should count @times the lines of the stream. */
static const struct probe {
	const char *name;
	const char *formula;
	int times;
	const char *only_with; /* an event without which it is the same as an earlier one */
} probes[] = {
	{ "memory controllers", "memory-bytes / 64", 2 },
	{ "memory channels", "(uncore_imc/cas_count_read/) + (uncore_imc/cas_count_write/)", 2,
	  "uncore_imc_free_running/read/" },
	{ "L3", "(amd_l3/misses/)", 1 },
};

#define NR_PROBES ARRAY_SIZE(probes)

/* NULL if this CPU has no such unit. */
static struct rawpmc_session *plan_probe(const struct probe *probe, const char *cpu,
					 const char *formula)
{
	const struct rawpmc_request request = {
		.size = sizeof(request),
		.cpus = cpu,
		.events = probe->only_with,
		.formulas = formula,
	};
	struct rawpmc_session *session;

	if (!rawpmc_session_new(&session, &request) && !rawpmc_session_plan(session))
		return session;
	rawpmc_session_close(session);
	return NULL;
}

static int count_stream(struct rawpmc_session *session, const struct buffer *buffer, double *lines)
{
	int err = rawpmc_session_start(session);

	if (err)
		return err;
	run_stream(STREAM_UPDATE, buffer);
	err = rawpmc_session_end_run(session) ?: rawpmc_session_finish(session);
	if (!err)
		*lines = rawpmc_session_total(session, rawpmc_session_info(session)->metrics[0])
				 ->value.real;
	return err;
}

static void judge(struct diagnosis *diagnosis, const char *unit, double lines, double wanted)
{
	enum verdict verdict = lines > MOST * wanted   ? VERDICT_NOTE :
			       lines >= LEAST * wanted ? VERDICT_PASS :
							 VERDICT_FAIL;

	diagnose(
		diagnosis, verdict, "uncore",
		verdict == VERDICT_PASS ?
			NULL :
		verdict == VERDICT_NOTE ?
			"try again when nothing else is using memory" :
			"if memory is interleaved between sockets, that is why; otherwise report it with the file from 'rawpmc doctor --report FILE'",
		"%s: %s lines for a stream of %s", unit, rounded(lines).text, rounded(wanted).text);
}

/* Returns whether it is worth going on. */
static bool try_probe(struct diagnosis *diagnosis, const struct probe *probe,
		      struct rawpmc_session *session, unsigned int cpu, struct buffer *buffer)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	int err = rawpmc_session_configure(session);
	g_autofree char *unit = NULL;
	double lines = 0;

	if (err) {
		diagnose(diagnosis, VERDICT_SKIP, "uncore", NULL, "%s", rawpmc_last_error());
		return err != -EACCES && err != -EPERM;
	}
	if (!buffer->bytes && !buffer_open(buffer, cpu, NULL)) {
		diagnose(diagnosis, VERDICT_SKIP, "uncore", NULL, "no memory for a stream");
		return false;
	}
	if (count_stream(session, buffer, &lines)) {
		diagnose(diagnosis, VERDICT_FAIL, "uncore", NULL, "%s", rawpmc_last_error());
		return false;
	}
	unit = g_strdup_printf("socket %d, %s", info->scopes[0]->socket, probe->name);
	judge(diagnosis, unit, lines, (double)buffer->size / LINE_BYTES * probe->times);
	return true;
}

static bool check_socket(struct diagnosis *diagnosis, unsigned int cpu)
{
	g_autofree char *cpu_text = g_strdup_printf("%u", cpu);
	struct buffer buffer = {};
	bool more = true;

	if (affinity_bind(cpu))
		return true;
	for (const struct probe *probe = probes; more && probe < probes + NR_PROBES; probe++) {
		g_autofree char *formula = g_strconcat("lines=", probe->formula, NULL);
		struct rawpmc_session *session = plan_probe(probe, cpu_text, formula);

		more = !session || try_probe(diagnosis, probe, session, cpu, &buffer);
		rawpmc_session_close(session);
	}
	buffer_close(&buffer);
	return more;
}

void check_uncore(struct diagnosis *diagnosis, const struct cpuset *cpus)
{
	struct cpuset left = *cpus, socket;
	int cpu;

	while ((cpu = cpuset_next(&left, 0)) >= 0 && check_socket(diagnosis, cpu)) {
		g_autofree char *list = g_strdup_printf("cpu%d/topology/core_siblings_list", cpu);

		cpuset_from_sysfs(&socket, list);
		cpuset_add(&socket, cpu);
		cpuset_subtract(&left, &socket);
	}
}
