// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/advice.h"
#include "output/metrics.h"
#include "output/sockets.h"
#include "output/summary.h"
#include "output/tasks.h"
#include "output/text.h"

#define WHOLE_SOCKETS "(whole sockets)"

static unsigned int nr_counted(const struct rawpmc_info *info)
{
	return info->summary->nr_runs - info->summary->nr_left_out;
}

static unsigned int nr_passes(const struct rawpmc_info *info)
{
	return nr_counted(info) < info->nr_passes ? nr_counted(info) : info->nr_passes;
}

static unsigned int nr_repeats(const struct rawpmc_info *info)
{
	return (nr_counted(info) - 1) / (info->nr_passes ?: 1) + 1;
}

static void print_heading(const struct rawpmc_info *info, struct rawpmc_value elapsed, FILE *out)
{
	unsigned int nr_cpus = 0;
	int last_cpu = 0;

	for (unsigned int i = 0; i < info->nr_cpus; i++) {
		nr_cpus += !info->scopes[i]->waiting;
		last_cpu = info->scopes[i]->waiting ? last_cpu : info->scopes[i]->cpu;
	}
	fputs("Totals", out);
	if (nr_repeats(info) > 1)
		fprintf(out, " of %u repeats", nr_repeats(info));
	if (nr_passes(info) > 1)
		fprintf(out, " from %u passes", nr_passes(info));
	if (!isnan(elapsed.real))
		fprintf(out, " over %s%s", time_text(elapsed.count).text,
			nr_counted(info) > 1 ? " each" : "");
	if (nr_cpus == 1)
		fprintf(out, " on CPU %d", last_cpu);
	else
		fprintf(out, " on %u CPUs", nr_cpus);
	if (info->params->flags & RAWPMC_CONFIG_ONE_THREAD)
		fprintf(out, ", for thread %d", info->pid);
	else if (info->params->flags & RAWPMC_CONFIG_TASK)
		fputs(", for the process tree", out);
	else if (info->nr_cgroups)
		fprintf(out, ", for %u cgroup%s", info->nr_cgroups, plural(info->nr_cgroups));
	fputs(":\n", out);
}

/* "% (across passes) +- 0.12": what follows a metric's value. */
static struct long_text metric_remark(const struct rawpmc_info *info,
				      const struct rawpmc_quantity *metric,
				      const struct rawpmc_total *total)
{
	struct long_text remark = { "" };
	char *end = remark.text;

	if (isnan(total->value.real)) {
		stpcpy(end, metric->multiplexed ? "not enough data" : "");
		return remark;
	}
	if (*metric->unit)
		end += sprintf(end, "%s ", metric->unit);
	if (metric->uncore)
		end = stpcpy(end, WHOLE_SOCKETS " ");
	if (is_inexact(metric) && !(metric->uncore && isinf(total->error)))
		end = stpcpy(put_doubt(end, metric, total->error, true), " ");
	if (total->nr_cpus < info->nr_cpus)
		end += sprintf(end, "(on %u of the CPUs) ", total->nr_cpus);
	if (total->high && !metric->bounded)
		end = stpcpy(end, "(high) ");
	if (end > remark.text)
		end[-1] = '\0';
	return remark;
}

static void add_total(struct grid *grid, const struct rawpmc_info *info,
		      const struct rawpmc_quantity *quantity, const struct rawpmc_total *total)
{
	bool has_value = !isnan(total->value.real);

	/* The tree has its own table, and that of the sets says why there is no estimate. */
	if (quantity->level || (!is_metric(quantity) && quantity->multiplexed && !has_value))
		return;
	grid_text(grid, quantity->name);
	if (nr_repeats(info) > 1)
		grid_value(grid, quantity, total->samples->min);
	grid_value(grid, quantity, total->value);
	if (nr_repeats(info) > 1)
		grid_value(grid, quantity, total->samples->max);
	if (is_metric(quantity))
		grid_text(grid, metric_remark(info, quantity, total).text);
	else
		grid_text(grid, !has_value	      ? "not measured" :
				quantity->multiplexed ? "(estimate)" :
				quantity->uncore      ? WHOLE_SOCKETS :
							"");
}

static void print_estimates(struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	struct grid grid;

	fprintf(out, "\nMultiplexed in %u sets%s, with 95%% intervals:\n", info->params->nr_sets,
		info->summary->nr_runs > 1 ? ", all repeats together" : "");
	grid_init(&grid, &table_format, "event,raw count,% of cycles,slices,estimate,low,high,");
	for_each_bit(column, info->multiplexed) {
		const struct rawpmc_quantity *event = info->quantities[column];
		const struct rawpmc_total *total = rawpmc_session_total(session, event);

		grid_text(&grid, event->name);
		grid_value(&grid, event, total->raw);
		grid_number(&grid, 100 * total->share, 1);
		grid_count(&grid, total->slices);
		grid_value(&grid, event, total->estimate);
		grid_value(&grid, event, total->estimate_low);
		grid_value(&grid, event, total->estimate_high);
		grid_text(&grid, isnan(total->estimate.real) ? "not enough data" : "");
	}
	grid_print(&grid, out);
}

static void print_anchor(const struct rawpmc_info *info, FILE *out)
{
	uint64_t low = info->summary->anchor_low, high = info->summary->anchor_high;
	char *name;

	if (!info->anchor || !high) {
		fputs("The passes share no event, so they cannot be compared.\n", out);
		return;
	}
	name = printable(info->anchor->name);
	if (low == high)
		fprintf(out, "The passes agree exactly on %s.\n", name);
	else
		fprintf(out, "The passes differ by %.2g%% on %s, from %s to %s.\n",
			100 * (double)(high - low) / (double)high, name, grouped(low).text,
			grouped(high).text);
	if (info->summary->anchor_missed)
		fputs("Not every pass had room for it.\n", out);
	free(name);
}

void print_totals(struct rawpmc_session *session, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	struct grid grid;

	print_heading(info, rawpmc_session_total(session, info->elapsed)->value, out);
	grid_init(&grid, &table_format,
		  nr_repeats(info) > 1 ? "event,min,median,max," : "event,total,");
	for_each_quantity(quantity, info->quantities)
		add_total(&grid, info, quantity, rawpmc_session_total(session, quantity));
	grid_print(&grid, out);
	if (info->multiplexed)
		print_estimates(session, out);
	if (nr_passes(info) > 1)
		print_anchor(info, out);
	if (info->summary->nr_left_out)
		fputs("The last run did not finish, and is left out.\n", out);
	print_sockets(session, out);
	print_topdown(session, out);
	print_tasks(session, out);
}

static void add_line(struct grid *grid, struct rawpmc_session *session,
		     const struct rawpmc_quantity *quantity)
{
	const struct rawpmc_total *total = rawpmc_session_total(session, quantity);
	const struct rawpmc_info *info = rawpmc_session_info(session);
	const struct rawpmc_samples *repeats = total->samples;
	bool has_error = is_inexact(quantity) && isfinite(total->error + total->value.real);

	grid_text(grid, quantity->name);
	grid_value(grid, quantity, total->value);
	grid_value(grid, quantity, repeats->count > 1 ? repeats->min : total->value);
	grid_value(grid, quantity, repeats->count > 1 ? repeats->max : total->value);
	grid_count(grid, is_metric(quantity) && !isnan(total->value.real) ?
				 info->summary->nr_repeats :
				 repeats->count);
	grid_boolean(grid, is_inexact(quantity));
	grid_real(grid, quantity, has_error ? total->error : NAN);
	grid_text(grid, quantity->kind == RAWPMC_QUANTITY_EVENT ? "" : quantity->unit);
	grid_text(grid, flags_text(info->summary->flags).text);
	add_no_task(grid, info);
	grid_skip(grid, counts_uncore(info));
}

static void add_socket_lines(struct grid *grid, struct rawpmc_session *session, int socket)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);

	for_each_quantity(quantity, info->quantities) {
		const struct rawpmc_total *total =
			rawpmc_session_socket_total(session, socket, quantity);

		if (!total)
			continue;
		grid_text(grid, quantity->name);
		grid_value(grid, quantity, total->value);
		grid_skip(grid, 2);
		grid_count(grid, info->summary->nr_repeats);
		grid_boolean(grid, is_inexact(quantity));
		grid_skip(grid, 1);
		grid_text(grid, is_metric(quantity) ? quantity->unit : "");
		grid_text(grid, flags_text(info->summary->flags).text);
		add_no_task(grid, info);
		grid_count(grid, socket);
	}
}

void print_totals_grid(struct rawpmc_session *session, const struct format *format, FILE *out)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	struct grid grid;

	grid_init(&grid, format, "event,value,min,max,repeats,estimate,error,unit,flags");
	add_task_titles(&grid, info);
	if (counts_uncore(info))
		grid_title(&grid, "socket");
	for_each_quantity(quantity, info->quantities)
		add_line(&grid, session, quantity);
	add_line(&grid, session, info->elapsed);
	for (int socket = next_socket(info, -1); socket >= 0; socket = next_socket(info, socket))
		add_socket_lines(&grid, session, socket);
	add_task_lines(&grid, session);
	grid_print(&grid, out);
}

static void print_dropped(uint64_t count, const char *why, FILE *out)
{
	if (count)
		fprintf(out, "%s mark%s dropped: %s.\n", grouped(count).text, plural(count), why);
}

void print_warnings(const struct rawpmc_info *info, FILE *out)
{
	const struct rawpmc_summary *summary = info->summary;
	const struct rawpmc_status *status = summary->status;

	for_each_bit(flag, summary->flags) {
		uint64_t rows = flag < RAWPMC_NR_ROW_FLAGS ? summary->flagged[flag] : 0;

		if (rows)
			fprintf(out, "%s row%s flagged", grouped(rows).text, plural(rows));
		else
			fputs("The run is flagged", out);
		fprintf(out, " %s: %s.\n", flag_name(flag), flag_meaning(flag));
	}
	if (summary->unknown_task)
		fputs("The counts under " RAWPMC_UNKNOWN_TASK
		      " lost the records that say whose they are; raise --ring.\n",
		      out);
	if (summary->suspect_since_ns)
		fprintf(out,
			"The counts are suspect since %s into the run (time_ns %" PRIu64 ").\n",
			time_text(summary->suspect_after_ns).text, summary->suspect_since_ns);
	if (status->flags & RAWPMC_STATUS_STALLED)
		fputs("A counter stood still, probably because the hypervisor's host took the hardware.\n"
		      "The fix: " STARVED_FIX ".\n",
		      out);
	if (status->flags & RAWPMC_STATUS_LOST_OVERFLOW)
		fputs("An overflow did not interrupt, so rows are late or missing; the totals are right.\n",
		      out);
	if (status->flags & RAWPMC_STATUS_CREDENTIALS)
		fputs("A thread was dropped when its credentials changed; root can follow it.\n",
		      out);
	if (status->flags & RAWPMC_STATUS_THREAD_LIMIT)
		fprintf(out, "Threads beyond the limit of %u were dropped.\n", RAWPMC_MAX_THREADS);
	if (status->flags & RAWPMC_STATUS_CPU_MISSED)
		fputs("A CPU could not be counted, as someone else held it or it came online; keep the work off it, or have it free before the run.\n",
		      out);
	if (status->flags & RAWPMC_STATUS_PEBS_STOPPED)
		fputs("Sampling was stopped, as PEBS is not safe beside a hypervisor or without perf's buffer; the totals are right.\n",
		      out);
	if (status->samples_lost)
		fprintf(out, "%s precise sample%s lost; the totals are right.\n",
			grouped(status->samples_lost).text,
			status->samples_lost == 1 ? " was" : "s were");
	if (status->uncounted_ns)
		fprintf(out, "The process also ran for %s on CPUs that were not counted.\n",
			time_text(status->uncounted_ns).text);
	print_dropped(status->marks_too_fast, "made too fast", out);
	print_dropped(status->marks_uncounted, "made on a CPU that was not counted", out);
	print_dropped(status->marks_bad_name, "a name has 1 to 255 bytes", out);
	if (!status->marks_too_fast && !status->marks_uncounted && !status->marks_bad_name)
		print_dropped(status->marks_dropped,
			      "made too fast, or on a CPU that was not counted", out);
}

void print_disturbances(const struct rawpmc_info *info, FILE *out)
{
	const struct rawpmc_summary *summary = info->summary;

	fprintf(out, "%s row%s, %s missed", grouped(summary->rows).text, plural(summary->rows),
		grouped(summary->missed).text);
	for_each_bit(flag, RAWPMC_ROW_LATE | RAWPMC_ROW_THROTTLED)
		if (summary->flagged[flag])
			fprintf(out, ", %s %s", grouped(summary->flagged[flag]).text,
				flag_name(flag));
	if (info->params->interval_ns)
		fprintf(out, "; worst lateness %s", time_text(summary->max_late_ns).text);
	fprintf(out, "; %s interrupt%s caused by rawpmc\n", grouped(summary->interrupts).text,
		plural(summary->interrupts));
	print_warnings(info, out);
}

void print_summary(struct rawpmc_session *session)
{
	if (!quiet)
		print_totals(session, stderr);
	(quiet ? print_warnings : print_disturbances)(rawpmc_session_info(session), stderr);
}
