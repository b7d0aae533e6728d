// SPDX-License-Identifier: MIT
/* From a request to a measurement that is ready to start. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/unit.h"
#include "session/session.h"

#define PRIVILEGED_FLAGS (RAWPMC_CONFIG_ANY_TASK | RAWPMC_CONFIG_KERNEL_IP)

static int open_module(struct rawpmc_session *session)
{
	int err = session->pmc ? 0 : rawpmc_open(&session->pmc);

	return err ? explain_open_error(err) : 0;
}

static int probe_cpus(struct rawpmc_session *session)
{
	struct rawpmc_pmu_info *pmu = session->pmus;

	for_each_in_cpuset(cpu, &session->request.cpus) {
		int err = rawpmc_get_pmu(session->pmc, cpu, pmu);

		/* The module makes the same guess, and checks it when the CPU comes online. */
		if (pmu->refusal == RAWPMC_REFUSED_CPU_OFFLINE && pmu > session->pmus &&
		    session->request.params.flags & RAWPMC_CONFIG_ALL_CPUS) {
			*pmu = pmu[-1];
			pmu++->cpu = cpu;
			continue;
		}
		if (pmu->refusal)
			return explain_refusal(pmu->refusal, cpu, NULL);
		if (err)
			return failure(err, "cannot ask about CPU %d: %s", cpu, strerror(-err));
		pmu++;
	}
	return 0;
}

static int open_process(struct rawpmc_session *session, pid_t pid)
{
	session->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (session->pidfd >= 0)
		return 0;
	if (errno == ESRCH)
		return bad_input("there is no process %d; 'pgrep NAME' finds a PID", pid);
	return bad_input("cannot watch %d: %s; give the PID of a process, or a thread's ID to -t",
			 pid, strerror(errno));
}

/* Kernels before 6.9 have no pidfd for a thread. */
static int open_thread(struct rawpmc_session *session, pid_t tid)
{
	session->thread_fd = rawpmc_thread_open(tid);
	if (session->thread_fd >= 0)
		return 0;
	return bad_input("there is no thread %d; 'ps -T -p PID' lists a process's threads", tid);
}

static int open_target(struct rawpmc_session *session)
{
	struct session_request *request = &session->request;

	if (request->cgroups) {
		request->params.flags |= RAWPMC_CONFIG_CGROUPS;
		return session_open_cgroups(session);
	}
	if (!request->pid)
		return 0;
	return (request->params.flags & RAWPMC_CONFIG_ONE_THREAD ? open_thread : open_process)(
		session, request->pid);
}

/* Without the privilege, the other kinds of measurement only show less. */
static bool splits_whole_cpus(const struct rawpmc_params *params)
{
	return params->flags & RAWPMC_CONFIG_SPLIT && !(params->flags & RAWPMC_CONFIG_TASK);
}

/* Those that are offline too, but the first has to be online. */
static void choose_all_cpus(struct session_request *request)
{
	struct cpuset present;
	int first;

	request->params.flags |= RAWPMC_CONFIG_ALL_CPUS;
	cpuset_from_sysfs(&request->cpus, "online");
	cpuset_from_sysfs(&present, "present");
	first = cpuset_next(&request->cpus, 0);
	for_each_in_cpuset(cpu, &present)
		if (cpu > first)
			cpuset_add(&request->cpus, cpu);
}

int session_open(struct rawpmc_session **result, const struct session_request *request)
{
	int err = session_new(result, request);
	struct rawpmc_session *session = *result;

	if (err)
		return err;
	if (!cpuset_count(&request->cpus) || request->params.flags & RAWPMC_CONFIG_ALL_CPUS)
		choose_all_cpus(&session->request);
	session->nr_cpus = cpuset_count(&session->request.cpus);
	session->pmus = calloc(session->nr_cpus, sizeof(*session->pmus));
	if (!session->pmus)
		return out_of_memory();
	err = open_module(session) ?: probe_cpus(session);
	/* A child that is forked before the run must not inherit its descriptor. */
	session_release(session);
	return err ?: open_target(session);
}

static int find_stop_event(struct run *run, const char *name)
{
	for (unsigned int i = 0; i < run->params.nr_events; i++) {
		const struct rawpmc_event *event = &run->cpus[0].events[i];

		if (event->column != RAWPMC_NO_COLUMN && column_is_named(event->name, name)) {
			run->params.stop_event = i;
			return 0;
		}
	}
	return bad_input("--stop-when names '%s', which is not counted; spell it as in -e", name);
}

static int size_ring(struct rawpmc_params *params, uint64_t last_ns)
{
	uint32_t most = rawpmc_max_slots(params);
	uint64_t slots;

	if (params->nr_slots > most)
		return bad_input("--ring is over the limit of %u MiB for each CPU; give at most %u",
				 RAWPMC_MAX_RING_BYTES >> 20, most);
	if (!last_ns || params->nr_slots)
		return 0;

	/* The writer goes on while the reader takes that span out. */
	slots = rawpmc_slots_for(params, last_ns + last_ns / 8 + 2 * VISIT_NS);
	if (slots > most && params->interval_ns)
		return bad_input(
			"--last %s needs more than the %u records that a ring can hold; shorten it, or lengthen the interval",
			time_text(last_ns).text, most);
	params->nr_slots = slots > most ? most : slots;
	return 0;
}

static int prepare_run(struct rawpmc_session *session, const struct run *planned)
{
	const struct session_request *request = &session->request;
	struct run *run = &session->run;
	struct rawpmc_params *params = &run->params;

	*run = *planned;
	*params = request->params;
	params->nr_events = planned->params.nr_events;
	params->nr_sets = planned->params.nr_sets;
	if (params->nr_sets == 1)
		params->slice_ns = 0;
	if (params->nr_sets == 1 && !request->every) {
		params->period = 0;
		for (unsigned int i = 0; i < run->nr_cpus; i++)
			run->cpus[i].trigger_select = run->cpus[i].trigger_counter = 0;
	}

	if (params->flags & RAWPMC_CONFIG_TASK)
		params->flags |= RAWPMC_CONFIG_SHARED;
	if (params->flags & RAWPMC_CONFIG_TRACK && !(params->flags & RAWPMC_CONFIG_SELF))
		params->flags |= RAWPMC_CONFIG_REGIONS;
	/* These are dropped again if the module says that we may not. */
	if (params->flags & RAWPMC_CONFIG_IP)
		params->flags |= PRIVILEGED_FLAGS | RAWPMC_CONFIG_PERIOD;
	else if (params->flags & RAWPMC_CONFIG_TRACK && !(params->flags & RAWPMC_CONFIG_SELF))
		params->flags |= RAWPMC_CONFIG_ANY_TASK;
	if (splits_whole_cpus(params))
		params->flags |= RAWPMC_CONFIG_ANY_TASK;
	if (params->flags & RAWPMC_CONFIG_IP && run->cpus[0].pmu.features & RAWPMC_PMU_ENCLAVE)
		params->flags |= RAWPMC_CONFIG_ENCLAVE;

	if (request->stop_event && find_stop_event(run, request->stop_event))
		return -EINVAL;
	return size_ring(params, request->last_ns);
}

int session_plan(struct rawpmc_session *session)
{
	/* libpfm4 keeps its state in globals. */
	static pthread_mutex_t planning = PTHREAD_MUTEX_INITIALIZER;
	struct plan plan;
	int err;

	pthread_mutex_lock(&planning);
	err = metrics_plan(&plan, &session->metrics, &session->request.plan, session->pmus,
			   session->nr_cpus);
	pthread_mutex_unlock(&planning);

	/* A second plan would only repeat them. */
	if (!session->plan.runs) {
		session->notes = plan.notes;
		plan.notes = NULL;
	}
	plan_free(err ? &plan : &session->plan);
	if (err)
		return err;
	session->plan = plan;
	return prepare_run(session, plan.runs);
}

bool session_avoid_busy_counters(struct rawpmc_session *session)
{
	enum rawpmc_refusal refusal = session->refusal;
	int busy_cpu = -1;

	if (refusal != RAWPMC_REFUSED_COUNTER_BUSY || rawpmc_watchdog_is_on() || probe_cpus(session))
		return false;
	for (struct rawpmc_pmu_info *pmu = session->pmus + session->nr_cpus;
	     pmu-- > session->pmus;) {
		if (pmu->general_busy || pmu->fixed_busy)
			busy_cpu = (int)pmu->cpu;
		pmu->general &= ~pmu->general_busy;
		pmu->fixed &= ~pmu->fixed_busy;
	}
	/* A counter may have come free since, as when another run paused the watchdog. */
	if (busy_cpu < 0 || !session_plan(session))
		return true;
	/* The user needs to hear of the busy counter, not of a plan that they did not ask for. */
	explain_refusal(refusal, busy_cpu, NULL);
	return false;
}

static int explain_configure_error(const struct run *run, const struct rawpmc_config *config,
				   int err)
{
	const struct run_cpu *cpu = run->cpus;

	if (err == -ENOMEM)
		return failure(
			err,
			"no memory for rings of %u records; make them smaller with --ring or --last",
			config->params.nr_slots);
	if (config->refusal == RAWPMC_REFUSED_CPU_TAKEN)
		return explain_cpu_holder(&config->holder, config->refused_cpu);
	if (config->refusal == RAWPMC_REFUSED_THREAD_TAKEN)
		return explain_thread_holder(&config->holder, true);
	/* The library makes no request that its own module would not understand. */
	if ((err == -EINVAL || err == -E2BIG) && !config->refusal)
		return failure(-EOPNOTSUPP,
			       "the loaded module is too old for this; install and reload it");
	if (err == -EBADF && config->nr_cgroups)
		return failure(err, "a cgroup was removed before it could be counted");
	if (!config->refusal)
		return failure(err, "cannot set up the measurement: %s", strerror(-err));
	if (config->refusal == RAWPMC_REFUSED_CAPABILITY && splits_whole_cpus(&config->params))
		return failure(err, "%s shows other users' programs",
			       config->nr_cgroups ? "a cgroup" : "--per-thread on whole CPUs");
	if (config->refusal == RAWPMC_REFUSED_CAPABILITY && config->params.flags & PRIVILEGED_FLAGS)
		return failure(err, "--ip on whole CPUs shows other users' programs");
	for (unsigned int i = 0; i < run->nr_cpus; i++)
		if ((int)run->cpus[i].pmu.cpu == config->refused_cpu)
			cpu = &run->cpus[i];
	return explain_refusal(config->refusal, config->refused_cpu,
			       config->refused_event < 0 ? NULL :
							   &cpu->events[config->refused_event]);
}

/* Returns whether the request has changed in a way that may get past @err. */
static bool ask_for_less(struct rawpmc_config *config, uint32_t wanted, int err)
{
	uint32_t flags = config->params.flags;

	/* Anyone's enclaves need a capability of their own, but one's own need none. */
	if (err == -EPERM && flags & RAWPMC_CONFIG_ANY_TASK && flags & RAWPMC_CONFIG_ENCLAVE)
		config->params.flags &= ~RAWPMC_CONFIG_ENCLAVE;
	else if (err == -EPERM && flags & RAWPMC_CONFIG_TRACK &&
		 !splits_whole_cpus(&config->params))
		config->params.flags =
			(flags & ~PRIVILEGED_FLAGS) | (wanted & RAWPMC_CONFIG_ENCLAVE);
	else if (config->refusal == RAWPMC_REFUSED_MEMORY_LIMIT)
		config->params.flags &= ~RAWPMC_CONFIG_REGIONS;
	else if (config->refusal == RAWPMC_REFUSED_PROBE && config->refused_event < 0)
		config->params.flags &= ~RAWPMC_CONFIG_MAPPINGS;
	return config->params.flags != flags;
}

static int configure_module(struct rawpmc_session *session)
{
	struct run *run = &session->run;
	struct rawpmc_cpu_config *cpus = calloc(run->nr_cpus, sizeof(*cpus));
	struct rawpmc_config config = {
		.nr_cpus = run->nr_cpus,
		.cpus = (uintptr_t)cpus,
		.params = run->params,
		.cgroups = (uintptr_t)session->cgroups,
		.nr_cgroups = session->nr_cgroups,
	};
	int err;

	if (!cpus)
		return out_of_memory();
	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		cpus[i].cpu = run->cpus[i].pmu.cpu;
		cpus[i].events = (uintptr_t)run->cpus[i].events;
		cpus[i].trigger_select = run->cpus[i].trigger_select;
		cpus[i].trigger_counter = run->cpus[i].trigger_counter;
	}
	do
		err = rawpmc_configure(session->pmc, &config);
	while (ask_for_less(&config, run->params.flags, err));
	free(cpus);
	run->params = config.params;
	session->id = config.id;
	session->refusal = config.refusal;
	session->refused_event = config.refused_event;
	return err ? explain_configure_error(run, &config, err) : 0;
}

int session_attach(struct rawpmc_session *session, pid_t pid, unsigned int flags)
{
	int result = 0;

	session->run.pid = pid;
	if (session->run.params.flags & RAWPMC_CONFIG_TRACK)
		result = rawpmc_attach(session->pmc, pid, flags);
	if (result > 0)
		return add_note(
			&session->notes,
			"%d of the children of process %d are not counted, as only root may watch them",
			result, pid);
	if (result == -EACCES || result == -EPERM)
		return failure(result, "no permission to watch that process");
	if (result == -EBUSY) {
		session->refusal = RAWPMC_REFUSED_THREAD_TAKEN;
		return explain_thread_holder(rawpmc_get_holder(session->pmc),
					     !session->request.pid);
	}
	if (result == -ESRCH)
		return failure(result, "process %d ended before it could be counted", pid);
	if (result == -ENOSPC)
		return failure(result, "process %d has over %d threads; count its CPUs with -c",
			       pid, RAWPMC_MAX_THREADS);
	if (result == -ENOSYS)
		return failure(
			result,
			"this kernel cannot list a process's children; use one built with CONFIG_PROC_CHILDREN");
	return result ? failure(result, "cannot attach to process %d: %s", pid, strerror(-result)) :
			0;
}

/* The module knows which CPUs start late, and which share a source such as a package's energy. */
static void learn_from_rings(struct rawpmc_session *session)
{
	const struct run *run = &session->run;

	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		const struct rawpmc_event *taken =
			rawpmc_reader_events(session->merge.rings[i].reader);

		run->cpus[i].pmu.features = merge_header(&session->merge, i)->pmu.features;
		for (unsigned int event = 0; event < run->params.nr_events; event++)
			run->cpus[i].events[event].flags = taken[event].flags;
	}
}

int session_configure(struct rawpmc_session *session, const struct run *planned)
{
	int err;

	session->refusal = RAWPMC_REFUSED_NOTHING;
	err = prepare_run(session, planned) ?: open_module(session) ?: configure_module(session);
	if (!err && session->request.pid)
		err = session_attach(session, session->request.pid, 0);
	/* A thread that counts itself reads its page instead. */
	if (err || session->run.params.flags & RAWPMC_CONFIG_SELF)
		return err;
	err = session_open_rings(session);
	if (!err)
		learn_from_rings(session);
	return err ?: session_learn_cgroups(session);
}

int session_open_and_configure(struct rawpmc_session **session,
			       const struct session_request *request)
{
	int err = session_open(session, request) ?: session_plan(*session);

	if (err)
		return err;
	err = session_configure(*session, (*session)->plan.runs);
	if (err && session_avoid_busy_counters(*session))
		err = session_configure(*session, (*session)->plan.runs);
	return err;
}
