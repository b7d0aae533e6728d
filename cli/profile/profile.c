// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "util/set.h"
#include "output/metrics.h"
#include "profile/profile.h"
#include "symbols/callchain.h"

/* Above this share, it is more than the dynamic linker's start-up. */
#define MUCH_TRUNCATED 0.1

static size_t key_size(size_t depth)
{
	return offsetof(struct stack, locations) + depth * sizeof(struct location *);
}

static guint stack_hash(const void *key)
{
	return hash_words(key, key_size(((const struct stack *)key)->depth));
}

static gboolean stack_equal(const void *left, const void *right)
{
	const struct stack *a = left, *b = right;

	return a->depth == b->depth && !memcmp(a, b, key_size(a->depth));
}

DEFINE_KEY(thread, offsetof(struct sampled_thread, name))

static int begin_run(void *context)
{
	struct profile *profile = context;
	const struct rawpmc_info *info = profile->info;
	int column = info->scopes[0]->trigger_column;

	if (info->params->interval_ns)
		profile->amount_name = "time_ns";
	else if (column >= 0)
		profile->amount_name = info->quantities[column]->name;
	g_array_append_val(profile->run_amounts, (double){ 0 });
	return scales_begin_run(&profile->scales, info);
}

static int add_code(void *context, const struct rawpmc_code *code)
{
	return address_map_add(&((struct profile *)context)->addresses, code);
}

static int add_sample(void *context, unsigned int index, const struct rawpmc_record *record)
{
	struct profile *profile = context;
	const struct rawpmc_site *site =
		rawpmc_record_site(record, profile->info->params->nr_events);
	struct stack *key = profile->key;

	scales_add_record(&profile->scales, index, record);
	profile->latest = NULL;
	/* When only one process counts, the times that it was not running are none of its own. */
	if (!site || (counts_only_tasks(profile->info) && !site->pid))
		return STATUS_OK;
	if (profile->request.by_thread)
		key->thread = set_intern(profile->known_threads, profile->threads,
					 (uint32_t[]){ site->pid, site->tid }, 2 * sizeof(uint32_t),
					 sizeof(*key->thread));
	key->depth = unwind_sample(profile->symbols, record, site, key->locations,
				   profile->memory_addresses);
	profile->latest =
		set_intern(profile->known_stacks, profile->stacks, key, key_size(key->depth),
			   key_size(key->depth) + profile->nr_sums * sizeof(double));
	stack_weights(profile->latest)[WEIGHT_SAMPLES]++;
	if (has_accesses(profile->info))
		profile->access = *(find_access(record) ?: &(struct rawpmc_access){});
	return STATUS_OK;
}

static void add_weight(const struct profile *profile, unsigned int index, double weight)
{
	double *sums = stack_weights(profile->latest);

	sums[index] += weight;
	if (profile->request.with_squares)
		sums[profile->nr_weights + index] += weight * weight;
}

static int add_row(void *context, const struct rawpmc_row *row)
{
	struct profile *profile = context;
	struct weight weight;
	int result = scales_add_row(&profile->scales, row, &weight);

	if (result <= 0 || !profile->latest)
		return MIN(result, 0);
	add_weight(profile, WEIGHT_AMOUNT, weight.amount);
	g_array_index(profile->run_amounts, double, profile->run_amounts->len - 1) += weight.amount;
	for_each_bit(column, row->scope->columns & profile->info->taken)
		add_weight(profile, WEIGHT_COUNTS + column, weight.counts[column]);
	if (!profile->request.take_sample)
		return STATUS_OK;
	return profile->request.take_sample(
		profile->request.context, profile,
		&(struct sample){ row, profile->latest, profile->memory_addresses, &weight,
				  profile->access.operations ? &profile->access : NULL });
}

const struct rawpmc_hooks profile_hooks = {
	.size = sizeof(profile_hooks),
	.begin_run = begin_run,
	.record = add_sample,
	.row = add_row,
	.code = add_code,
};

static bool is_named(const struct location *location, const char *name)
{
	return !strcmp(location->frames[location->nr_frames - 1].function->name, name);
}

/*
 * The C library has no frame pointers, so a chain of them always breaks off in the function
 * that calls main() or starts a thread. Nothing of the program's is missing there.
 */
static size_t useful_depth(const struct stack *stack)
{
	struct location *const *last = stack->locations + stack->depth - 1;

	if (stack->depth < 3 || !is_named(*last, TRUNCATED_LABEL))
		return stack->depth;
	return stack->depth - (is_named(last[-1], "main") || is_named(last[-2], "main") ||
			       is_named(last[-1], "start_thread"));
}

size_t profile_frames(struct profile *profile, const struct stack *stack,
		      const struct frame ***frames)
{
	size_t count = 0, depth = useful_depth(stack);

	for (size_t i = 0; i < depth; i++) {
		const struct location *location = stack->locations[i];
		unsigned int first = profile->request.with_inlined ? 0 : location->nr_frames - 1;

		if (count + location->nr_frames > profile->max_frames) {
			profile->max_frames = 2 * (count + location->nr_frames);
			profile->frames =
				g_realloc_n(profile->frames, profile->max_frames, sizeof(void *));
		}
		while (first < location->nr_frames)
			profile->frames[count++] = &location->frames[first++];
	}
	*frames = profile->frames;
	return count;
}

/* A multiplexed event was counted in only some of the rows, and its estimate says how few. */
static void scale_estimates(struct profile *profile)
{
	for_each_bit(column, profile->info->multiplexed) {
		const struct rawpmc_total *total =
			rawpmc_session_total(profile->session, profile->info->quantities[column]);
		double factor = total->estimate.real / total->raw.real;

		if (!isfinite(factor))
			continue;
		for (size_t i = 0; i < profile->stacks->len; i++) {
			double *sum =
				stack_weights(profile->stacks->pdata[i]) + WEIGHT_COUNTS + column;

			*sum *= factor;
			if (profile->request.with_squares)
				sum[profile->nr_weights] *= factor * factor;
		}
	}
}

void profile_settle(struct profile *profile)
{
	bool sees_all = profile->info->params->flags & RAWPMC_CONFIG_ANY_TASK;

	symbols_name_all(profile->symbols,
			 profile->request.with_lines || profile->request.with_inlined);
	for (size_t i = 0; i < profile->threads->len; i++) {
		struct sampled_thread *thread = profile->threads->pdata[i];

		if (thread->pid)
			thread->name =
				symbols_thread_name(profile->symbols, thread->tid) ?: "[unnamed]";
		else
			thread->name = sees_all ? "[idle]" : "[other task]";
	}
	scale_estimates(profile);
	for (size_t i = 0; i < profile->stacks->len; i++) {
		const struct stack *stack = profile->stacks->pdata[i];
		size_t depth = useful_depth(stack);

		add_weights(profile, profile->all, stack_weights(stack));
		while (depth && !is_named(stack->locations[depth - 1], TRUNCATED_LABEL))
			depth--;
		if (depth)
			profile->truncated += stack_weights(stack)[WEIGHT_AMOUNT];
	}
}

void profile_forget(struct profile *profile)
{
	g_hash_table_remove_all(profile->known_stacks);
	g_ptr_array_set_size(profile->stacks, 0);
	memset(profile->all, 0, sizeof(profile->all));
	profile->truncated = 0;
	profile->latest = NULL;
}

int profile_open(struct profile **result, struct rawpmc_session *session,
		 const struct profile_request *request)
{
	const struct rawpmc_info *info = rawpmc_session_info(session);
	struct profile *profile = g_malloc0(sizeof(*profile));

	*result = profile;
	profile->request = *request;
	profile->session = session;
	profile->info = info;
	profile->addresses.realtime_ns = info->realtime_ns;
	profile->has_callers = has_callers(session);
	profile->amount_name = has_accesses(info) ? "accesses" : "trigger";
	profile->nr_weights = WEIGHT_COUNTS + info->nr_columns;
	profile->nr_sums = profile->nr_weights * (request->with_squares ? 2 : 1);
	profile->run_amounts = g_array_new(false, false, sizeof(double));
	profile->stacks = g_ptr_array_new_with_free_func(free);
	profile->threads = g_ptr_array_new_with_free_func(free);
	profile->known_stacks = g_hash_table_new(stack_hash, stack_equal);
	profile->known_threads = g_hash_table_new(thread_hash, thread_equal);
	profile->key = g_malloc0(key_size(MAX_LOCATIONS));
	if (request->take_sample)
		profile->memory_addresses = g_new0(uint64_t, MAX_LOCATIONS);
	if (!has_samples(session))
		return bad_usage(
			"'%s' has no addresses; record with --ip, or with -g for call stacks",
			info->path);
	return symbols_use_debuginfod(request->debuginfod) ?:
		       symbols_open(&profile->symbols, &profile->addresses, request->placements,
				    request->nr_placements);
}

int profile_load(struct profile **result, struct rawpmc_session *session,
		 const struct profile_request *request)
{
	int status = profile_open(result, session, request);

	status = status ?: replay(session, &profile_hooks, *result);
	if (has_failed(status))
		return status;
	if (!(*result)->stacks->len)
		return fail(
			"'%s' has no samples; record for longer, or with a shorter -i or --every",
			(*result)->info->path);
	profile_settle(*result);
	return status;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	symbols_close(profile->symbols);
	g_hash_table_unref(profile->known_stacks);
	g_hash_table_unref(profile->known_threads);
	g_ptr_array_unref(profile->stacks);
	g_ptr_array_unref(profile->threads);
	scales_free(&profile->scales);
	address_map_free(&profile->addresses);
	g_array_unref(profile->run_amounts);
	free(profile->memory_addresses);
	free(profile->frames);
	free(profile->key);
	free(profile);
}

double profile_metric(const struct profile *profile, const struct rawpmc_quantity *metric,
		      const double *weights)
{
	const struct rawpmc_info *info = profile->info;
	double seconds = NAN;

	if (!weights[WEIGHT_SAMPLES] || metric->uneven ||
	    metric->columns & ~info->summary->measured)
		return NAN;
	/* Between two overflows lies also the time for which the program did not run. */
	if (info->params->interval_ns)
		seconds = weights[WEIGHT_AMOUNT] / NS_PER_SEC / (info->nr_passes ?: 1);
	return rawpmc_metric_value(metric, weights + WEIGHT_COUNTS, seconds);
}

void print_sampling_warnings(const struct profile *profile, const char *side, FILE *out)
{
	if (profile->truncated)
		fprintf(out,
			"%s%.2f%% of the stacks are " TRUNCATED_LABEL
			", so outer callers' totals are too low.\n",
			side, 100 * profile->truncated / profile->all[WEIGHT_AMOUNT]);
	if (profile->truncated > MUCH_TRUNCATED * profile->all[WEIGHT_AMOUNT])
		fputs("Code without frame pointers needs --call-graph dwarf, and a deep stack fp,DEPTH or dwarf,BYTES.\n",
		      out);
	if (profile->scales.guessed)
		fputs("Throttled samples did not say what they stood for, so their functions rank too low.\n",
		      out);
}

void print_profile_warnings(const struct profile *profile, FILE *out)
{
	print_sampling_warnings(profile, "", out);
	for_each_quantity(metric, profile->info->metrics) {
		char *name = printable(metric->name);

		if (is_inexact(metric))
			fprintf(out, "%s is an estimate, from events counted at different times.\n",
				name);
		free(name);
	}
	print_warnings(profile->info, out);
}
