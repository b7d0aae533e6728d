// SPDX-License-Identifier: GPL-2.0
/*
 * Splitting a CPU's counts by thread or by cgroup. A record at each context switch would
 * flood the ring, so the CPU adds up what each task counted, and publishes those sums
 * before its next record. Only this CPU touches them, wherever the threads go meanwhile.
 */
#include <linux/hash.h>
#include <linux/pid_namespace.h>
#include <linux/slab.h>

#include "measurement_state.h"
#include "snapshot/snapshot.h"
#include "task/split.h"

#define BUCKET_BITS 9
#define NR_BUCKETS BIT(BUCKET_BITS)
/* With more tasks than this between two records, the sums are published early. */
#define MAX_SUMS (NR_BUCKETS / 2)

struct sum {
	unsigned int bucket;
	struct rawpmc_task task;
	u64 counts[];
};

struct rawpmc_split {
	struct task_struct *task; /* the one on this CPU, or NULL if that is not counted */
	struct rawpmc_task id; /* its own */
	u64 since[RAWPMC_MAX_EVENTS]; /* the CPU's totals, as far as they are in some sum */
	unsigned int nr_sums;
	struct sum *buckets[NR_BUCKETS];
	u64 sums[];
};

static size_t sum_size(const struct rawpmc_cpu *cpu)
{
	return sizeof(struct sum) + cpu->nr_events * sizeof(u64);
}

static struct sum *sum_at(const struct rawpmc_cpu *cpu, unsigned int index)
{
	return (void *)cpu->task.split->sums + index * sum_size(cpu);
}

/* An exec or a new name changes these. A thread that is exiting loses the IDs that it had. */
static void identify(struct rawpmc_cpu *cpu)
{
	struct pid_namespace *ns = cpu->measurement->pid_ns;
	struct task_struct *task = cpu->task.split->task;
	struct rawpmc_task *id = &cpu->task.split->id;

	if (!(cpu->measurement->params.flags & RAWPMC_CONFIG_PER_THREAD))
		return;
	if (ns == &init_pid_ns) {
		id->pid = task->tgid;
		id->tid = task->pid;
	} else if (pid_alive(task)) {
		id->pid = task_tgid_nr_ns(task, ns);
		id->tid = task_pid_nr_ns(task, ns);
	}
	id->start_ns = task->start_time;
	/* The task's lock cannot be taken here; at worst, the name is half renamed. */
	memcpy(id->name, task->comm, sizeof(id->name) - 1);
	/* The CPUs' idle tasks share their ID, so they are shown as one thread. */
	if (!task->pid) {
		id->start_ns = 0;
		strscpy(id->name, "swapper", sizeof(id->name));
	}
}

static void publish_sums(struct rawpmc_cpu *cpu)
{
	size_t size = sizeof(struct rawpmc_task) + cpu->nr_events * sizeof(u64);
	struct rawpmc_split *split = cpu->task.split;
	unsigned int i;

	for (i = 0; i < split->nr_sums; i++) {
		struct rawpmc_record *record = rawpmc_publish_begin(cpu, RAWPMC_RECORD_SPLIT);
		struct rawpmc_task *task = rawpmc_record_add_part(record, RAWPMC_PART_TASK, size);
		struct sum *sum = sum_at(cpu, i);

		*task = sum->task;
		/* Old kernels leave the end of a longer name behind a shorter one. */
		strscpy_pad(task->name, sum->task.name, sizeof(task->name));
		memcpy(task + 1, sum->counts, cpu->nr_events * sizeof(u64));
		rawpmc_publish_commit(cpu);
		split->buckets[sum->bucket] = NULL;
	}
	split->nr_sums = 0;
}

static struct sum *find_sum(struct rawpmc_cpu *cpu, const struct rawpmc_task *id)
{
	unsigned int bucket = hash_32(id->tid ^ id->cgroup << 22, BUCKET_BITS);
	struct rawpmc_split *split = cpu->task.split;
	struct sum *sum;

	for (; (sum = split->buckets[bucket]); bucket = (bucket + 1) % NR_BUCKETS)
		if (sum->task.tid == id->tid && sum->task.start_ns == id->start_ns &&
		    sum->task.cgroup == id->cgroup)
			return sum;

	sum = sum_at(cpu, split->nr_sums++);
	memset(sum->counts, 0, cpu->nr_events * sizeof(u64));
	sum->bucket = bucket;
	split->buckets[bucket] = sum;
	return sum;
}

/* Give the running task what the CPU has counted since the last call. */
static void charge(struct rawpmc_cpu *cpu)
{
	struct rawpmc_split *split = cpu->task.split;
	struct sum *sum;
	unsigned int i;

	/* Nothing goes before the START. */
	if (split->task && cpu->running && cpu->record.seq) {
		identify(cpu);
		sum = find_sum(cpu, &split->id);
		sum->task = split->id;
		sum->task.last_ns = cpu->record.time_ns;
		for (i = 0; i < cpu->nr_events; i++)
			sum->counts[i] += cpu->totals[i] - split->since[i];
	}
	memcpy(split->since, cpu->totals, cpu->nr_events * sizeof(u64));
}

void rawpmc_split_switch(struct rawpmc_cpu *cpu, struct task_struct *task, u32 cgroup)
{
	struct rawpmc_split *split = cpu->task.split;

	/* A switch need not have read the clock. */
	if (cpu->running)
		cpu->record.time_ns = rawpmc_now(cpu);
	charge(cpu);
	if (split->nr_sums == MAX_SUMS)
		publish_sums(cpu);
	split->task = task;
	split->id = (struct rawpmc_task){ .cgroup = cgroup };
	if (task)
		identify(cpu);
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
	cpu->flush = flush;
	return 0;
}

void rawpmc_split_destroy(struct rawpmc_cpu *cpu)
{
	kvfree(cpu->task.split);
}
