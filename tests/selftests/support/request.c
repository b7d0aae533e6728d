// SPDX-License-Identifier: GPL-2.0
#include "support.h"

struct rawpmc_pmu_info pmu_of(int cpu)
{
	struct rawpmc_pmu_info info;
	struct rawpmc *pmc;

	must(!rawpmc_open(&pmc) && !rawpmc_get_pmu(pmc, cpu, &info));
	rawpmc_close(pmc);
	return info;
}

struct rawpmc_event *request_add(struct request *request, int kind, int counter, uint64_t select)
{
	unsigned int index = request->config.params.nr_events++;

	request->events[index] = (struct rawpmc_event){
		.select = select, .sets = 1, .kind = kind, .counter = counter, .column = index
	};
	return &request->events[index];
}

void request_init(struct request *request, uint64_t select, uint64_t interval_ns)
{
	*request = (struct request){
		.config = {
			.size = sizeof(request->config),
			.nr_cpus = 1,
			.cpus = (uintptr_t)&request->cpu,
			.params = { .interval_ns = interval_ns, .nr_slots = 1024, .nr_sets = 1 },
		},
		.cpu = { .events = (uintptr_t)request->events, .cpu = counted_cpu() },
	};
	request_add(request, RAWPMC_EVENT_GENERAL, 0, select);
}

void request_all_cpus(struct request *request)
{
	int count = sysconf(_SC_NPROCESSORS_ONLN);

	request->all_cpus = calloc(count, sizeof(*request->all_cpus));
	must(request->all_cpus);
	for (int i = 0; i < count; i++) {
		request->all_cpus[i] = request->cpu;
		request->all_cpus[i].cpu = i;
	}
	request->config.cpus = (uintptr_t)request->all_cpus;
	request->config.nr_cpus = count;
}

void request_trigger(struct request *request, uint64_t select, uint64_t period)
{
	request->cpu.trigger_counter = 1;
	request->cpu.trigger_select = select;
	request->config.params.period = period;
}

int request_try(struct request *request)
{
	if (!request->pmc)
		must(!rawpmc_open(&request->pmc));
	return rawpmc_configure(request->pmc, &request->config);
}

void request_prepare(struct request *request)
{
	must(!request_try(request));
	must(!rawpmc_reader_open(&request->reader, request->cpu.cpu));
}

void request_start(struct request *request)
{
	request_prepare(request);
	must(!rawpmc_start(request->pmc));
}

void request_drain(struct request *request)
{
	const struct rawpmc_record *record;

	while ((record = rawpmc_reader_next(request->reader))) {
		must(!request->last.record.type || record->seq > request->last.record.seq);
		must(record->time_ns >= request->last.record.time_ns);
		request->last.record = *record;
		for (int i = 0; i < request->config.params.nr_events; i++) {
			must(rawpmc_record_values(record)[i] >= request->last.values[i]);
			request->last.values[i] = rawpmc_record_values(record)[i];
		}
	}
}

uint64_t request_stop(struct request *request)
{
	must(!rawpmc_stop(request->pmc));
	request_drain(request);
	must(request->last.record.type == RAWPMC_RECORD_STOP &&
	     rawpmc_reader_done(request->reader));
	return request->last.values[0];
}

void request_close(struct request *request)
{
	rawpmc_reader_close(request->reader);
	rawpmc_close(request->pmc);
	free(request->all_cpus);
	request->all_cpus = NULL;
	request->reader = NULL;
	request->pmc = NULL;
}
