// SPDX-License-Identifier: MIT
/* From a request to a measurement that is ready to start. */
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "events/unit.h"
#include "live/live.h"

#define PRIVILEGED_FLAGS (RAWPMC_CONFIG_ANY_TASK | RAWPMC_CONFIG_KERNEL_IP)

static int open_module(struct live *live)
{
	int err = live->pmc ? 0 : rawpmc_open(&live->pmc);

	return err ? explain_open_error(err) : 0;
}

static int probe_cpus(struct live *live)
{
	struct rawpmc_pmu_info *pmu = live->pmus;

	for_each_in_cpuset(cpu, &live->request.cpus) {
		int err = rawpmc_get_pmu(live->pmc, cpu, pmu);

		/* The module makes the same guess, and checks it when the CPU comes online. */
		if (pmu->refusal == RAWPMC_REFUSED_CPU_OFFLINE && pmu > live->pmus &&
		    live->request.params.flags & RAWPMC_CONFIG_ALL_CPUS) {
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

static int open_process(struct live *live, pid_t pid)
{
	live->pidfd = (int)syscall(SYS_pidfd_open, pid, 0);
	if (live->pidfd >= 0)
		return 0;
	if (errno == ESRCH)
		return bad_input("there is no process %d; 'pgrep NAME' finds a PID", pid);
	return bad_input("cannot watch %d: %s; give the PID of a process, or a thread's ID with %s",
			 pid, strerror(errno), SETTING(ONE_THREAD));
}

/* Kernels before 6.9 have no pidfd for a thread. */
static int open_thread(struct live *live, pid_t tid)
{
	live->thread_fd = rawpmc_thread_open(tid);
	if (live->thread_fd >= 0)
		return 0;
	return bad_input("there is no thread %d; 'ps -T -p PID' lists a process's threads", tid);
}

static int open_target(struct live *live)
{
	struct live_request *request = &live->request;

	if (request->cgroups) {
		request->params.flags |= RAWPMC_CONFIG_CGROUPS;
		return live_open_cgroups(live);
	}
	if (!request->pid)
		return 0;
	return (request->params.flags & RAWPMC_CONFIG_ONE_THREAD ? open_thread : open_process)(
		live, request->pid);
}

/* Without the privilege, the other kinds of measurement only show less. */
static bool splits_whole_cpus(const struct rawpmc_params *params)
{
	return params->flags & RAWPMC_CONFIG_SPLIT && !(params->flags & RAWPMC_CONFIG_TASK);
}

/* Those that are offline too, but the first has to be online. */
static void choose_all_cpus(struct live_request *request)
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

int live_open(struct live **result, const struct live_request *request)
{
	int err = live_new(result, request);
	struct live *live = *result;

	if (err)
		return err;
	if (!cpuset_count(&request->cpus) || request->params.flags & RAWPMC_CONFIG_ALL_CPUS)
		choose_all_cpus(&live->request);
	live->nr_cpus = cpuset_count(&live->request.cpus);
	live->pmus = calloc(live->nr_cpus, sizeof(*live->pmus));
	if (!live->pmus)
		return out_of_memory();
	err = open_module(live) ?: probe_cpus(live);
	/* A child that is forked before the run must not inherit its descriptor. */
	live_release(live);
	return err ?: open_target(live);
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
	return bad_input("%s names '%s', which is not counted; spell it as in %s",
			 SETTING(stop_event), name, SETTING(events));
}

static int size_ring(struct rawpmc_params *params, uint64_t last_ns)
{
	uint32_t most = rawpmc_max_slots(params);
	uint64_t slots;

	if (params->nr_slots > most)
		return bad_input(
			SETTING(nr_slots) " is over the limit of %u MiB for each CPU; give at most %u",
			RAWPMC_MAX_RING_BYTES >> 20, most);
	if (!last_ns || params->nr_slots)
		return 0;

	/* The writer goes on while the reader takes that span out. */
	slots = rawpmc_slots_for(params, last_ns + last_ns / 8 + 2 * VISIT_NS);
	if (slots > most && params->interval_ns)
		return bad_input(
			SETTING(last_ns) " %s needs more than the %u records that a ring can hold; shorten it, or lengthen the interval",
			time_text(last_ns).text, most);
	params->nr_slots = slots > most ? most : slots;
	return 0;
}

static int prepare_run(struct live *live, const struct run *planned)
{
	const struct live_request *request = &live->request;
	struct run *run = &live->run;
	struct rawpmc_params *params = &run->params;

	*run = *planned;
	*params = request->params;
	params->flags |= planned->params.flags;
	if (params->flags & RAWPMC_CONFIG_DATA && !(params->flags & RAWPMC_CONFIG_PRECISE))
		return bad_input("%s needs precise samples; sample mem-loads, or an event with :pp",
				 SETTING(DATA));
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
	if (params->flags & RAWPMC_CONFIG_TASK && params->flags & RAWPMC_CONFIG_ALL_CPUS &&
	    !request->needs_every_cpu)
		params->flags |= RAWPMC_CONFIG_FREE_CPUS;
	/* Only marks tell which calls overlap. */
	if (params->flags & RAWPMC_CONFIG_TRACK && !(params->flags & RAWPMC_CONFIG_SELF) &&
	    !request->wall_time && !uncore_events(run))
		params->flags |= RAWPMC_CONFIG_REGIONS;
	if (params->flags & RAWPMC_CONFIG_SELF && uncore_events(run))
		return bad_input(
			"'%s' counts a whole socket, and a thread has no part of that; count it in a region",
			run->cpus->events[__builtin_ctzll(uncore_events(run))].name);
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

#define OF_WHOLE_SOCKETS "the uncore counts whole sockets, with the traffic of every other program"

/* The totals say so themselves, but rows have no room for it. */
static int note_uncore(struct live *live)
{
	const struct rawpmc_params *params = &live->run.params;

	if (!uncore_events(&live->run) || !counts_some_tasks(params) || !has_intervals(params) ||
	    strstr(live->notes ?: "", OF_WHOLE_SOCKETS))
		return 0;
	return add_note(&live->notes, OF_WHOLE_SOCKETS);
}

int live_plan(struct live *live)
{
	struct plan plan;
	int err;

	err = metrics_plan(&plan, &live->metrics, &live->request.plan, live->pmus, live->nr_cpus);

	/* A second plan would only repeat them. */
	if (!live->plan.runs) {
		live->notes = plan.notes;
		plan.notes = NULL;
	}
	plan_free(err ? &plan : &live->plan);
	if (err)
		return err;
	live->plan = plan;
	return prepare_run(live, plan.runs) ?: note_uncore(live);
}

bool live_avoid_busy_counters(struct live *live)
{
	char *refusal = strdup(rawpmc_last_error());
	bool helps = false;

	for (struct rawpmc_pmu_info *pmu = live->pmus; pmu < live->pmus + live->nr_cpus; pmu++) {
		helps |= (pmu->general & live->general_taken) || (pmu->fixed & live->fixed_taken);
		pmu->general &= ~live->general_taken;
		pmu->fixed &= ~live->fixed_taken;
	}
	helps = helps && refusal && !live_plan(live);
	/* The user needs to hear of the busy counter, not of a plan that they did not ask for. */
	if (!helps && refusal)
		rawpmc_set_error("%s", refusal);
	free(refusal);
	return helps;
}

bool live_accept_skid(struct live *live)
{
	/* These would meet ordinary samples too, and the caller may get past them. */
	if (!live->plan.may_skid || live->refusal == RAWPMC_REFUSED_CPU_TAKEN ||
	    live->refusal == RAWPMC_REFUSED_RESERVED ||
	    live->refusal == RAWPMC_REFUSED_THREAD_TAKEN ||
	    live->refusal == RAWPMC_REFUSED_COUNTER_BUSY)
		return false;
	live->request.plan.with_skid = true;
	return true;
}

static int explain_configure_error(const struct run *run, const struct rawpmc_config *config,
				   int err)
{
	const struct run_cpu *cpu = run->cpus;

	if (err == -ENOMEM)
		return failure(err,
			       "no memory for rings of %u records; make them smaller with %s or %s",
			       config->params.nr_slots, SETTING(nr_slots), SETTING(last_ns));
	if (config->refusal == RAWPMC_REFUSED_CPU_TAKEN)
		return explain_cpu_holder(&config->holder, config->refused_cpu);
	if (config->refusal == RAWPMC_REFUSED_RESERVED)
		return explain_perf_holder(&config->holder, config->refused_cpu);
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
			       config->nr_cgroups ? "a cgroup" :
						    SETTING(PER_THREAD) " on whole CPUs");
	if (config->refusal == RAWPMC_REFUSED_CAPABILITY &&
	    config->params.flags & RAWPMC_CONFIG_PRECISE &&
	    !(config->params.flags & RAWPMC_CONFIG_TASK))
		return failure(
			err,
			"precise samples of whole CPUs, and not of one process, can show other users' programs");
	if (config->refusal == RAWPMC_REFUSED_CAPABILITY && config->params.flags & PRIVILEGED_FLAGS)
		return failure(err,
			       SETTING(ADDRESSES) " on whole CPUs shows other users' programs");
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

static int configure_module(struct live *live)
{
	struct run *run = &live->run;
	struct rawpmc_cpu_config_ext *cpus = calloc(run->nr_cpus, sizeof(*cpus));
	struct rawpmc_config config = {
		.nr_cpus = run->nr_cpus,
		.cpus = (uintptr_t)cpus,
		.cpu_size = sizeof(*cpus),
		.params = run->params,
		.cgroups = (uintptr_t)live->cgroups,
		.nr_cgroups = live->nr_cgroups,
	};
	int err;

	if (!cpus)
		return out_of_memory();
	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		const struct run_cpu *cpu = &run->cpus[i];

		cpus[i] = (struct rawpmc_cpu_config_ext){
			.base = { .events = (uintptr_t)cpu->events,
				  .trigger_select = cpu->trigger_select,
				  .cpu = cpu->pmu.cpu,
				  .trigger_counter = cpu->trigger_counter },
			.trigger_extra = cpu->trigger_extra,
			.trigger_extra_value = cpu->trigger_extra_value,
			.second_select = cpu->second_select,
			.second_counter = cpu->second_counter,
		};
	}
	do
		err = rawpmc_configure(live->pmc, &config);
	while (ask_for_less(&config, run->params.flags, err));
	free(cpus);
	run->params = config.params;
	live->id = config.id;
	live->refusal = config.refusal;
	live->refused_event = config.refused_event;
	live->general_taken = config.general_taken;
	live->fixed_taken = config.fixed_taken;
	return err ? explain_configure_error(run, &config, err) : 0;
}

int live_attach(struct live *live, pid_t pid, unsigned int flags)
{
	int result = 0;

	live->run.pid = pid;
	if (live->run.params.flags & RAWPMC_CONFIG_TRACK)
		result = rawpmc_attach(live->pmc, pid, flags);
	if (result > 0)
		return add_note(
			&live->notes,
			"%d of the children of process %d are not counted, as only root may watch them",
			result, pid);
	if (result == -EACCES || result == -EPERM)
		return failure(result, "no permission to watch that process");
	if (result == -EBUSY) {
		live->refusal = RAWPMC_REFUSED_THREAD_TAKEN;
		return explain_thread_holder(rawpmc_get_holder(live->pmc), !live->request.pid);
	}
	if (result == -ESRCH)
		return failure(result, "process %d ended before it could be counted", pid);
	if (result == -ENOSPC)
		return failure(result,
			       "process %d has over %d threads; count its CPUs with " SETTING(cpus),
			       pid, RAWPMC_MAX_THREADS);
	if (result == -ENOSYS)
		return failure(
			result,
			"this kernel cannot list a process's children; use one built with CONFIG_PROC_CHILDREN");
	return result ? failure(result, "cannot attach to process %d: %s", pid, strerror(-result)) :
			0;
}

/* The module knows which CPUs start late, and which share a source such as a package's energy. */
static void learn_from_rings(struct live *live)
{
	const struct run *run = &live->run;

	for (unsigned int i = 0; i < run->nr_cpus; i++) {
		const struct rawpmc_event *taken =
			rawpmc_reader_events(live->merge.rings[i].reader);

		run->cpus[i].pmu.features = merge_header(&live->merge, i)->pmu.features;
		for (unsigned int event = 0; event < run->params.nr_events; event++)
			run->cpus[i].events[event] = taken[event];
	}
}

static bool uses_counters(const struct run *run)
{
	for (unsigned int i = 0; i < run->params.nr_events; i++)
		if (is_on_counter(&run->cpus->events[i]))
			return true;
	return run->params.period;
}

/* What the run takes from others beyond its own CPUs, or lacks because of them. */
static int note_others(struct live *live)
{
	const struct run *run = &live->run;
	struct cpuset taken = {};
	int err = 0;

	if (live->told_of_others || !uses_counters(run))
		return 0;
	if (!(run->cpus->pmu.features & RAWPMC_PMU_BESIDE_PERF)) {
		live->told_of_others = true;
		err = add_note(
			&live->notes,
			"this PMU cannot be shared, so perf and the NMI watchdog have no counter on any CPU until the run ends");
	}
	for (unsigned int i = 0; i < run->nr_cpus; i++)
		if (run->cpus[i].pmu.features & RAWPMC_PMU_TAKEN)
			cpuset_add(&taken, run->cpus[i].pmu.cpu);
	if (err || !cpuset_count(&taken))
		return err;
	live->told_of_others = true;
	return add_note(
		&live->notes,
		"perf or another measurement holds CPU %d%s, and the run is flagged if the process goes there; taskset keeps it off",
		cpuset_next(&taken, 0), cpuset_count(&taken) > 1 ? " and others" : "");
}

int live_configure(struct live *live, const struct run *planned)
{
	int err;

	live->refusal = RAWPMC_REFUSED_NOTHING;
	live->general_taken = live->fixed_taken = 0;
	err = prepare_run(live, planned) ?: open_module(live) ?: configure_module(live);
	if (!err && live->request.pid)
		err = live_attach(live, live->request.pid, 0);
	/* A thread that counts itself reads its page instead. */
	if (err || live->run.params.flags & RAWPMC_CONFIG_SELF)
		return err;
	err = live_open_rings(live);
	if (!err)
		learn_from_rings(live);
	return err ?: note_others(live) ?: live_learn_cgroups(live);
}

int live_open_and_configure(struct live **live, const struct live_request *request)
{
	int err = live_open(live, request) ?: live_plan(*live);

	if (err)
		return err;
	err = live_configure(*live, (*live)->plan.runs);
	/* Firmware can have one counter, and a measurement of this thread others. */
	while (err && live_avoid_busy_counters(*live))
		err = live_configure(*live, (*live)->plan.runs);
	return err;
}
