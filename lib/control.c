// SPDX-License-Identifier: MIT
/* Making, starting and stopping a measurement. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "internal.h"

/* How long a reader can be away before the default ring laps it. */
#define DEFAULT_SPAN_NS 500000000ULL
#define DEFAULT_MIN_SLOTS 1024
#define EVENTS_PER_NS 4
/* How much a frequency may be exceeded while the period adapts. */
#define MAX_BURST 4
/* A guess: each task that runs during a row adds a record. */
#define TASKS_PER_ROW 3
/* Stacks and splits take much room. Default rings keep within an unprivileged user's limit. */
#define LARGE_RING_BYTES (4U << 20)
#define LARGE_RINGS_BYTES (48U << 20)

int rawpmc_open(struct rawpmc **pmc)
{
	int fd = open(RAWPMC_DEVICE, O_RDONLY | O_CLOEXEC);

	*pmc = NULL;
	if (fd < 0)
		return -errno;
	*pmc = calloc(1, sizeof(**pmc));
	if (!*pmc) {
		close(fd);
		return -ENOMEM;
	}
	(*pmc)->fd = fd;
	return 0;
}

void rawpmc_close(struct rawpmc *pmc)
{
	if (pmc)
		close(pmc->fd);
	free(pmc);
}

static int get_pmu(struct rawpmc *pmc, unsigned int cpu, struct rawpmc_pmu_info *info, size_t size)
{
	int err = rawpmc_init_sized(info, size, sizeof(*info));

	if (err)
		return err;
	info->cpu = cpu;
	return rawpmc_ioctl(pmc->fd, RAWPMC_IOC_PMU_INFO, info);
}

int rawpmc_get_pmu(struct rawpmc *pmc, unsigned int cpu, struct rawpmc_pmu_info *info)
{
	return get_pmu(pmc, cpu, info, sizeof(*info));
}

int rawpmc_get_pmu_ext(struct rawpmc *pmc, unsigned int cpu, struct rawpmc_pmu_info_ext *info,
		       size_t size)
{
	return get_pmu(pmc, cpu, (struct rawpmc_pmu_info *)info, size);
}

uint64_t rawpmc_slots_for(const struct rawpmc_params *params, uint64_t span_ns)
{
	/* The record before the span, the slot being written, and the last record. */
	uint64_t records = 4, slots = RAWPMC_MIN_SLOTS;

	if (params->interval_ns)
		records += span_ns / params->interval_ns;
	if (params->slice_ns)
		records += 2 * (span_ns / params->slice_ns);
	if (params->period) {
		/* The event's rate is unknown; the module throttles what is too fast. */
		uint64_t gap_ns = params->flags & RAWPMC_CONFIG_FREQUENCY ?
					  1000000000 / params->period / MAX_BURST :
					  params->period / EVENTS_PER_NS;

		records +=
			span_ns /
			(gap_ns > RAWPMC_MIN_OVERFLOW_GAP_NS ? gap_ns : RAWPMC_MIN_OVERFLOW_GAP_NS);
	}
	/* Loads and stores each have the period. */
	if (params->flags & RAWPMC_CONFIG_DATA)
		records *= 2;
	if (params->flags & RAWPMC_CONFIG_SPLIT)
		records *= 1 + TASKS_PER_ROW;
	if (params->flags & (RAWPMC_CONFIG_TRACK | RAWPMC_CONFIG_SPLIT))
		records += 2ULL * RAWPMC_MARK_BURST;
	while (slots < records && slots <= UINT32_MAX)
		slots *= 2;
	return slots;
}

static uint32_t max_slots(const struct rawpmc_config *config, uint32_t bytes)
{
	uint32_t slots = RAWPMC_MIN_SLOTS;

	while (2ULL * rawpmc_slot_size(config) * slots <= bytes)
		slots *= 2;
	return slots;
}

uint32_t rawpmc_max_slots(const struct rawpmc_params *params)
{
	return max_slots(&(struct rawpmc_config){ .params = *params }, RAWPMC_MAX_RING_BYTES);
}

static uint32_t default_slots(const struct rawpmc_config *config)
{
	uint64_t slots = rawpmc_slots_for(&config->params, DEFAULT_SPAN_NS);
	struct rawpmc_config whole;
	uint32_t most, bytes = RAWPMC_MAX_RING_BYTES;

	rawpmc_copy_sized(&whole, sizeof(whole), config, config->size);
	if (config->params.flags &
	    (RAWPMC_CONFIG_STACK | RAWPMC_CONFIG_SPLIT | RAWPMC_CONFIG_DATA)) {
		bytes = LARGE_RINGS_BYTES / (config->nr_cpus ?: 1);
		/* Less the header. */
		bytes = (bytes > LARGE_RING_BYTES ? bytes : LARGE_RING_BYTES) - (64U << 10);
	}
	most = max_slots(&whole, bytes);
	slots = slots < DEFAULT_MIN_SLOTS ? DEFAULT_MIN_SLOTS : slots;
	return slots < most ? slots : most;
}

int rawpmc_configure_sized(struct rawpmc *pmc, struct rawpmc_config *config, size_t size)
{
	struct rawpmc_params *params = &config->params;
	int err;

	if (size < RAWPMC_CONFIG_SIZE_V1)
		return -EINVAL;
	if (!config->size)
		config->size = size;
	if (!params->nr_sets)
		params->nr_sets = 1;
	if (!params->nr_slots)
		params->nr_slots = default_slots(config);

	err = rawpmc_ioctl(pmc->fd, RAWPMC_IOC_CONFIGURE, config);
	if (!err)
		pmc->flags = params->flags;
	return err;
}

#undef rawpmc_configure
int rawpmc_configure(struct rawpmc *pmc, struct rawpmc_config *config)
{
	return rawpmc_configure_sized(pmc, config, RAWPMC_CONFIG_SIZE_V1);
}

int rawpmc_start(struct rawpmc *pmc)
{
	return rawpmc_ioctl(pmc->fd, RAWPMC_IOC_START, NULL);
}

int rawpmc_stop(struct rawpmc *pmc)
{
	return rawpmc_ioctl(pmc->fd, RAWPMC_IOC_STOP, NULL);
}

int rawpmc_get_status_sized(struct rawpmc *pmc, struct rawpmc_status *status, size_t size)
{
	int err = rawpmc_init_sized(status, size, RAWPMC_STATUS_SIZE_V1);

	return err ?: rawpmc_ioctl(pmc->fd, RAWPMC_IOC_STATUS, status);
}

#undef rawpmc_get_status
int rawpmc_get_status(struct rawpmc *pmc, struct rawpmc_status *status)
{
	return rawpmc_get_status_sized(pmc, status, RAWPMC_STATUS_SIZE_V1);
}

int rawpmc_next_mapping(struct rawpmc *pmc, struct rawpmc_mapping *mapping, size_t size, char *name)
{
	int err = rawpmc_init_sized(mapping, size, RAWPMC_MAPPING_SIZE_V1);

	if (err)
		return err;
	*name = '\0';
	mapping->name = (uintptr_t)name;
	return rawpmc_ioctl(pmc->fd, RAWPMC_IOC_NEXT_MAPPING, mapping);
}

int rawpmc_mappings_fd(const struct rawpmc *pmc)
{
	return pmc->fd;
}

int rawpmc_hold_idle(struct rawpmc *pmc, int wait)
{
	if (fcntl(pmc->fd, F_SETFL, wait ? 0 : O_NONBLOCK))
		return -errno;
	return rawpmc_ioctl(pmc->fd, RAWPMC_IOC_HOLD_IDLE, NULL);
}
