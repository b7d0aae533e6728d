// SPDX-License-Identifier: GPL-2.0
/*
 * Splitting a CPU's counts by thread or by cgroup. A record at each context switch would
 * flood the ring, so the CPU adds up what each task counted, and publishes those sums
 * before its next record. Only this CPU touches them, wherever the threads go meanwhile.
 */
#include <linux/hash.h>
#include <linux/slab.h>

#include "measurement_state.h"
#include "snapshot/snapshot.h"
#include "task/split.h"

#define BUCKET_BITS 9
#define NR_BUCKETS BIT(BUCKET_BITS)
/* With more tasks than this between two records, the sums are published early. */
#define MAX_SUMS (NR_BUCKETS / 2)

struct rawpmc_split {
	struct task_struct *task; /* the one on this CPU, or NULL if that is not counted */
	struct rawpmc_task key; /* its own */
	struct pid_namespace *pid_ns; /* NULL unless the counts are split by thread */
	u64 since[RAWPMC_MAX_EVENTS]; /* the CPU's totals, as far as they are in some sum */
	unsigned int nr_sums;
	u16 bucket_of[MAX_SUMS];
	struct rawpmc_sum *buckets[NR_BUCKETS];
	u64 sums[];
};

static size_t sum_size(const struct rawpmc_cpu *cpu)
{
	return sizeof(struct rawpmc_sum) + cpu->nr_events * sizeof(u64);
}

static struct rawpmc_sum *sum_at(const struct rawpmc_cpu *cpu, unsigned int index)
{
	return (void *)cpu->task.split->sums + index * sum_size(cpu);
}

static void publish_sums(struct rawpmc_cpu *cpu)
{
	struct rawpmc_split *split = cpu->task.split;
	size_t size = sum_size(cpu);
	unsigned int i;

	for (i = 0; i < split->nr_sums; i++) {
		struct rawpmc_record *record = rawpmc_publish_begin(cpu, RAWPMC_RECORD_SPLIT);
		struct rawpmc_sum *part = rawpmc_record_add_part(record, RAWPMC_PART_TASK, size);
		struct rawpmc_sum *sum = sum_at(cpu, i);

		memcpy(part, sum, size);
		/* Old kernels leave the end of a longer name behind a shorter one. */
		strscpy_pad(part->key.name, sum->key.name, sizeof(part->key.name));
		rawpmc_publish_commit(cpu);
		split->buckets[split->bucket_of[i]] = NULL;
	}
	split->nr_sums = 0;
}

static struct rawpmc_sum *find_sum(struct rawpmc_cpu *cpu, const struct rawpmc_task *key)
{
	unsigned int bucket = hash_32(key->tid ^ key->cgroup << 22, BUCKET_BITS);
	struct rawpmc_split *split = cpu->task.split;
	struct rawpmc_sum *sum;

	for (; (sum = split->buckets[bucket]); bucket = (bucket + 1) % NR_BUCKETS)
		if (sum->key.tid == key->tid && sum->key.start_ns == key->start_ns &&
		    sum->key.cgroup == key->cgroup)
			return sum;

	split->bucket_of[split->nr_sums] = bucket;
	sum = sum_at(cpu, split->nr_sums++);
	memset(sum->counts, 0, cpu->nr_events * sizeof(u64));
	split->buckets[bucket] = sum;
	return sum;
}

/* Give the running task what the CPU has counted since the last call. */
static void charge(struct rawpmc_cpu *cpu)
{
	struct rawpmc_split *split = cpu->task.split;
	struct rawpmc_sum *sum = NULL;

	/* Nothing goes before the START. */
	if (split->task && cpu->running && cpu->record.seq) {
		if (split->pid_ns)
			rawpmc_sum_identify(&split->key, split->task, split->pid_ns);
		sum = find_sum(cpu, &split->key);
		sum->key = split->key;
		sum->key.last_ns = cpu->record.time_ns;
	}
	rawpmc_sum_add(sum, split->since, cpu->totals, cpu->nr_events);
}

void rawpmc_split_switch(struct rawpmc_cpu *cpu, struct task_struct *task, u32 cgroup)
{
	struct rawpmc_split *split = cpu->task.split;

	/* A switch need not have read the clock, and the task that leaves is given the time. */
	if (cpu->running && split->task)
		cpu->record.time_ns = rawpmc_now(cpu);
	charge(cpu);
	if (split->nr_sums == MAX_SUMS)
		publish_sums(cpu);
	split->task = task;
	split->key.cgroup = cgroup;
	/* Outside the first namespace, a thread that exits has lost its IDs before it leaves. */
	if (task && split->pid_ns && split->pid_ns != &init_pid_ns) {
		split->key.pid = 0;
		split->key.tid = 0;
		rawpmc_sum_identify(&split->key, task, split->pid_ns);
	}
}

static void flush(struct rawpmc_cpu *cpu)
{
	charge(cpu);
	publish_sums(cpu);
}

int rawpmc_split_create(struct rawpmc_cpu *cpu)
{
	if (!(cpu->measurement->params.flags & RAWPMC_CONFIG_SPLIT))
		return 0;
	cpu->task.split = kvzalloc_node(sizeof(*cpu->task.split) + MAX_SUMS * sum_size(cpu),
					GFP_KERNEL_ACCOUNT, cpu_to_node(cpu->id));
	if (!cpu->task.split)
		return -ENOMEM;
	if (cpu->measurement->params.flags & RAWPMC_CONFIG_PER_THREAD)
		cpu->task.split->pid_ns = cpu->measurement->pid_ns;
	cpu->flush = flush;
	return 0;
}

void rawpmc_split_destroy(struct rawpmc_cpu *cpu)
{
	kvfree(cpu->task.split);
}
