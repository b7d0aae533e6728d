// SPDX-License-Identifier: MIT
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "rows/sum.h"

static int begin_sum(struct rawpmc_sum *sum, const struct rawpmc_row *row)
{
	unsigned int count = layout_of(row)->nr_columns;

	if (!sum->counts || sum->nr_columns != count) {
		free(sum->counts);
		sum->counts = calloc(count + 1, sizeof(*sum->counts) + sizeof(*sum->coverage));
		if (!sum->counts)
			return out_of_memory();
		sum->nr_columns = count;
		sum->coverage = (struct rawpmc_coverage *)(sum->counts + count);
	}
	memset(sum->counts, 0xff, count * sizeof(*sum->counts));
	memset(sum->coverage, 0, count * sizeof(*sum->coverage));
	sum->start_ns = UINT64_MAX;
	sum->row.scope = row->scope;
	sum->row.set = row->set;
	sum->row.whole = true;
	return 0;
}

static void settle_coverage(struct rawpmc_sum *sum)
{
	for_each_bit(column, sum->covered_ns ? sum->row.scope->columns : 0) {
		sum->coverage[column].ns += sum->covered_ns;
		sum->coverage[column].all_ns += sum->covered_ns;
	}
	sum->covered_ns = 0;
}

/* What a row needs unless it is like the one before: of the same CPU, with all of its columns. */
static COLD int add_irregular(struct rawpmc_sum *sum, const struct rawpmc_row *row)
{
	struct rawpmc_row *total = &sum->row;

	if (!sum->nr_rows && begin_sum(sum, row))
		return -ENOMEM;
	settle_coverage(sum);
	if (total->scope != row->scope)
		total->scope = &layout_of(row)->all->scope;
	if (total->set != row->set)
		total->set = RAWPMC_SEVERAL_SETS;
	total->cycles += row->cycles;
	total->skewed |= row->skewed | (row->set < 0 ? 0 : layout_of(row)->skewed[row->set]);
	for_each_bit(column, row->measured & ~total->measured)
		sum->counts[column] = 0;
	total->measured |= row->measured;
	for_each_bit(column, row->scope->columns) {
		struct rawpmc_coverage *to = &sum->coverage[column];
		struct rawpmc_coverage from = { row->measured & BIT64(column) ? row->elapsed_ns : 0,
						row->elapsed_ns, 0, 0 };

		if (row->coverage)
			from = row->coverage[column];
		to->ns += from.ns;
		to->all_ns += from.all_ns;
		to->cycles += from.cycles;
		to->all_cycles += from.all_cycles;
	}
	return 0;
}

int sum_add_counts(struct rawpmc_sum *sum, const struct rawpmc_row *row)
{
	struct rawpmc_row *total = &sum->row;

	if (total->scope == row->scope && total->measured == row->measured && !row->coverage &&
	    row->measured == row->scope->columns)
		sum->covered_ns += row->elapsed_ns;
	else if (add_irregular(sum, row))
		return -ENOMEM;
	sum->nr_rows++;
	sum->start_ns = MIN(sum->start_ns, row->time_ns - row->elapsed_ns);
	total->time_ns = MAX(total->time_ns, row->time_ns);
	total->tick = MAX(total->tick, row->tick);
	total->flags |= row->flags;
	total->missed += row->missed;
	total->interrupts += row->interrupts;
	total->ended_by = row->ended_by;
	total->whole &= row->whole;
	for_each_bit(column, row->measured)
		sum->counts[column] += row->counts[column];
	return 0;
}

static int compare_tasks(const void *left, const void *right)
{
	const struct rawpmc_task *a = left, *b = right;

	return COMPARE(a->tid, b->tid)			 ?:
		       COMPARE(a->start_ns, b->start_ns) ?:
							   COMPARE(a->cgroup, b->cgroup);
}

struct rawpmc_sum *sum_part(struct rawpmc_sum *sum, const struct rawpmc_task *task)
{
	struct rawpmc_task **found = tfind(task, &sum->tree, compare_tasks);
	struct rawpmc_sum *part;

	if (found) {
		if (task->last_ns >= (*found)->last_ns)
			**found = *task;
		return (void *)((char *)*found - offsetof(struct rawpmc_sum, task));
	}
	if (make_room(&sum->parts, sum->row.nr_parts, sizeof(void *)))
		return NULL;
	part = calloc(1, sizeof(*part));
	if (part)
		part->task = *task;
	if (!part || !tsearch(&part->task, &sum->tree, compare_tasks)) {
		free(part);
		return NULL;
	}
	return sum->parts[sum->row.nr_parts++] = part;
}

int sum_add_parts(struct rawpmc_sum *sum, const struct rawpmc_row *row)
{
	sum->row.split |= row->split;
	for (size_t i = 0; i < row->nr_parts; i++) {
		struct rawpmc_sum *part = sum_part(sum, row->parts[i]->task);

		if (!part || sum_add_counts(part, row->parts[i]))
			return out_of_memory();
	}
	return 0;
}

int rawpmc_sum_add(struct rawpmc_sum *sum, const struct rawpmc_row *row)
{
	return sum_add_parts(sum, row) ?: sum_add_counts(sum, row);
}

void row_add_flags(struct rawpmc_row *row, unsigned int flags)
{
	row->flags |= flags;
	for (size_t i = 0; i < row->nr_parts; i++)
		outer(row->parts[i], struct rawpmc_sum)->row.flags |= flags;
}

static void name_part(struct rawpmc_row *part, const struct rawpmc_task *task)
{
	const struct run *names = layout_of(part)->names;

	part->task = task;
	part->pid = (int32_t)task->pid;
	part->tid = (int32_t)task->tid;
	part->thread = layout_of(part)->per_thread ? task->name : NULL;
	if (names->nr_cgroups)
		part->cgroup = task->cgroup < names->nr_cgroups ?
				       names->cgroups[task->cgroup].name :
				       RAWPMC_UNKNOWN_TASK;
}

void sum_hand_parts(struct rawpmc_sum *sum, struct rawpmc_row *row)
{
	row->nr_parts = sum->row.nr_parts;
	row->parts = (const struct rawpmc_row *const *)sum->parts;
	for (size_t i = 0; i < row->nr_parts; i++) {
		struct rawpmc_sum *part = sum->parts[i];
		struct rawpmc_row own = *row;

		settle_coverage(part);
		own.counts = part->counts;
		own.coverage = part->coverage;
		own.measured = part->row.measured;
		own.cycles = part->row.cycles;
		own.skewed |= part->row.skewed;
		own.split = false;
		own.nr_parts = 0;
		own.parts = NULL;
		name_part(&own, &part->task);
		part->row = own;
	}
}

const struct rawpmc_row *rawpmc_sum_row(struct rawpmc_sum *sum)
{
	if (!sum->nr_rows)
		return NULL;
	settle_coverage(sum);
	sum->row.elapsed_ns = sum->row.time_ns - sum->start_ns;
	sum->row.cpu = sum->row.scope->cpu;
	sum->row.counts = sum->counts;
	sum->row.coverage = sum->coverage;
	sum_hand_parts(sum, &sum->row);
	return &sum->row;
}

static void keep_node(void *node)
{
}

void rawpmc_sum_clear(struct rawpmc_sum *sum)
{
	tdestroy(sum->tree, keep_node);
	for (size_t i = 0; i < sum->row.nr_parts; i++) {
		free(sum->parts[i]->counts);
		free(sum->parts[i]);
	}
	free(sum->parts);
	*sum = (struct rawpmc_sum){ .nr_columns = sum->nr_columns,
				    .counts = sum->counts,
				    .coverage = sum->coverage };
}

void sum_release(struct rawpmc_sum *sum)
{
	rawpmc_sum_clear(sum);
	free(sum->counts);
	sum->counts = NULL;
}

int rawpmc_sum_new(struct rawpmc_sum **sum)
{
	*sum = calloc(1, sizeof(**sum));
	return *sum ? 0 : out_of_memory();
}

void rawpmc_sum_free(struct rawpmc_sum *sum)
{
	if (sum)
		sum_release(sum);
	free(sum);
}
