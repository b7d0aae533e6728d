// SPDX-License-Identifier: GPL-2.0
#include <math.h>

#include "profile/pair.h"
#include "symbols/binary.h"

#define RISK 0.05
/* With fewer on both sides together, the error itself is too uncertain. */
#define LEAST_SAMPLES 10
/* One run cannot show how much the next would differ, so this much is assumed. */
#define LEAST_NOISE 0.02
/* Up to this share of a run, code without names disturbs no verdict. */
#define MOST_NAMELESS 0.01

static double noise_of(const struct profile *profile)
{
	const GArray *amounts = profile->run_amounts;
	double mean = profile->all[WEIGHT_AMOUNT] / amounts->len, squares = 0;

	for (size_t i = 0; i < amounts->len; i++)
		squares += pow(g_array_index(amounts, double, i) - mean, 2);
	return fmax(sqrt(squares / (amounts->len - 1)) / mean, LEAST_NOISE);
}

static void note_inlined(struct profile_pair *pair, const struct profile *profile)
{
	const GPtrArray *locations = symbols_locations(profile->symbols);

	for (size_t i = 0; i < locations->len; i++) {
		const struct location *location = locations->pdata[i];

		for (unsigned int j = 0; j + 1 < location->nr_frames; j++)
			g_hash_table_add(pair->inlined, (char *)location->frames[j].function->name);
	}
}

static bool has_lost_file(const struct stack *stack)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (stack->locations[i]->binary && binary_is_lost(stack->locations[i]->binary))
			return true;
	return false;
}

/* Its functions would seem to have vanished. */
static int check_names(struct profile_pair *pair, const struct profile *profile)
{
	double nameless = 0;

	for (size_t i = 0; i < profile->stacks->len; i++)
		if (has_lost_file(profile->stacks->pdata[i]))
			nameless += stack_weights(profile->stacks->pdata[i])[WEIGHT_AMOUNT];
	if (nameless <= MOST_NAMELESS * profile->all[WEIGHT_AMOUNT])
		return STATUS_OK;
	pair->lacks_names = true;
	print_error(
		"%.0f%% of '%s' is in files that are gone, so no change has a verdict; put them back, or use its archive",
		100 * nameless / profile->all[WEIGHT_AMOUNT], profile->info->path);
	return STATUS_INCOMPLETE;
}

int pair_load(struct profile_pair *pair, struct rawpmc_session *const sessions[2],
	      const struct profile_request *request)
{
	struct profile_request wanted = *request;
	struct profile **sides = pair->sides;
	int status = STATUS_OK;

	*pair = (struct profile_pair){ .inlined = g_hash_table_new(NULL, NULL),
				       .names = g_hash_table_new(NULL, NULL) };
	wanted.with_lines = wanted.with_squares = true;
	/* Two builds have different names, and two runs different thread IDs. */
	wanted.by_thread = false;
	for (int side = 0; side < 2; side++) {
		status = worse(status, profile_load(&sides[side], sessions[side], &wanted));
		if (has_failed(status))
			return status;
		pair->noise[side] = noise_of(sides[side]);
		note_inlined(pair, sides[side]);
		status = worse(status, check_names(pair, sides[side]));
	}
	if (strcasecmp(sides[0]->amount_name, sides[1]->amount_name) != 0)
		return bad_usage("'%s' was sampled by %s and '%s' by %s; record both in one way",
				 sides[0]->info->path, sides[0]->amount_name, sides[1]->info->path,
				 sides[1]->amount_name);
	return status;
}

void pair_free(struct profile_pair *pair)
{
	g_clear_pointer(&pair->inlined, g_hash_table_unref);
	g_clear_pointer(&pair->names, g_hash_table_unref);
	g_clear_pointer(&pair->sides[0], profile_free);
	g_clear_pointer(&pair->sides[1], profile_free);
}

/* The compiler's own versions of a function come and go from build to build. */
const char *without_clone_suffix(const char *name)
{
	static const char *const suffixes[] = { " [clone ", ".constprop.", ".isra.",
						".part.",   ".lto_priv.",  ".llvm." };
	g_autofree char *stem = g_strdup(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (strstr(stem, suffixes[i]))
			*strstr(stem, suffixes[i]) = '\0';
	return g_intern_string(stem);
}

/* An inlined copy of a static C++ function is known only by its plain name. */
const char *shared_name(struct profile_pair *pair, const struct frame *frame)
{
	const char *name = g_hash_table_lookup(pair->names, frame->function);

	if (name)
		return name;
	if (frame->plain_name && !g_str_has_prefix(frame->plain_name, "operator") &&
	    g_hash_table_contains(pair->inlined, frame->plain_name))
		name = frame->plain_name;
	else
		name = without_clone_suffix(frame->function->name);
	g_hash_table_insert(pair->names, (void *)frame->function, (char *)name);
	return name;
}

/* Samples are taken to come as Poisson's events do, so a sum's variance is its sum of squares. */
static double in_one_run(const struct profile_pair *pair, int side, const double *sums,
			 unsigned int index, double *variance)
{
	const struct profile *profile = pair->sides[side];
	/* Every pass has time and the trigger, but a column is taken from one of them. */
	double nr_runs =
		index < WEIGHT_COUNTS ? profile->info->summary->nr_runs : profile->info->repeat + 1;
	double mean = sums[index] / nr_runs;

	*variance += sums[profile->nr_weights + index] / (nr_runs * nr_runs) +
		     pow(pair->noise[side] * mean, 2) / nr_runs;
	return mean;
}

struct difference difference_of(const struct profile_pair *pair, const double *sums_a,
				unsigned int in_a, const double *sums_b, unsigned int in_b)
{
	struct difference difference;
	double variance = 0;

	difference.a = in_one_run(pair, 0, sums_a, in_a, &variance);
	difference.b = in_one_run(pair, 1, sums_b, in_b, &variance);
	difference.error = pair->lacks_names || sums_a[WEIGHT_SAMPLES] + sums_b[WEIGHT_SAMPLES] <
							LEAST_SAMPLES ?
				   NAN :
				   sqrt(variance);
	return difference;
}

/* Bonferroni's correction. */
double critical_value(size_t nr_changes)
{
	double low = 0, high = 10;

	while (high - low > 1e-4) {
		double middle = (low + high) / 2;

		*(erfc(middle / M_SQRT2) * (double)MAX(nr_changes, 1) > RISK ? &low : &high) =
			middle;
	}
	return high;
}
