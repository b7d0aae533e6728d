// SPDX-License-Identifier: GPL-2.0
/*
 * It compares counts and not shares, since one function's gain changes the share of every other.
 * Two builds may have different paths, so functions are matched by name alone.
 */
#include <math.h>

#include "profile/ranking.h"
#include "report/changes.h"
#include "util/set.h"

/* A frame explains the change if it has this share of the greatest. */
#define MOST_OF_IT (2.0 / 3)
#define SOME_OF_IT 0.25

DEFINE_KEY(changed, offsetof(struct changed, frame))

struct tally {
	struct profile_pair *pair;
	unsigned int splits;
	bool without_cleanup;
	GHashTable *known;
	GPtrArray *all;
};

/* In an interpreter, the program is the generated code and not the interpreter's own. */
static size_t find_owner(const struct frame **frames, size_t count)
{
	size_t owner = count;

	for (size_t i = 0; i < count; i++) {
		if (!strcmp(frames[i]->function->file, JIT_FILE))
			return i;
		if (frames[i]->own && owner == count)
			owner = i;
	}
	return owner < count ? owner : 0;
}

/* The two builds of the program are one file, whatever they are called. */
static const char *shared_file(const struct profile_pair *pair, const char *path)
{
	char *const *a = pair->sides[0]->info->command, *const *b = pair->sides[1]->info->command;
	const char *name = basename(path);

	return g_intern_string(a && b && !strcmp(name, basename(*a)) ? basename(*b) : name);
}

static struct changed *find_changed(struct tally *tally, const struct frame *frame,
				    const struct frame *caller)
{
	size_t in_a = tally->pair->sides[0]->nr_sums,
	       in_both = in_a + tally->pair->sides[1]->nr_sums;
	struct changed key = { .name = shared_name(tally->pair, frame) }, *changed;

	if (ranks_files(tally->splits))
		key.name = shared_file(tally->pair, frame->function->file);
	if (tally->splits & SPLIT_CALLER && caller)
		key.caller_name = shared_name(tally->pair, caller);
	if (tally->splits & SPLIT_LINE && frame->source) {
		key.source_name = g_intern_string(basename(frame->source));
		key.line = (intptr_t)frame->line - (intptr_t)frame->first_line;
	}
	changed = set_intern(tally->known, tally->all, &key, offsetof(struct changed, frame),
			     sizeof(key) + NR_EXTENTS * in_both * sizeof(double));
	for (int extent = 0; extent < NR_EXTENTS; extent++) {
		changed->sums[extent][0] = changed->room + extent * in_both;
		changed->sums[extent][1] = changed->sums[extent][0] + in_a;
	}
	changed->frame = frame;
	changed->caller = key.caller_name ? caller->function : NULL;
	changed->place = key.source_name ? frame : NULL;
	return changed;
}

static bool is_destructor(const struct function *function)
{
	return strstr(function->name, "::~") || strstr(function->name, "::drop_in_place");
}

static void add_stack(struct tally *tally, int side, const struct stack *stack)
{
	struct profile *profile = tally->pair->sides[side];
	const double *weights = stack_weights(stack);
	const struct frame **frames;
	size_t count = profile_frames(profile, stack, &frames), owner = find_owner(frames, count);

	for (size_t i = 0; i < count; i++) {
		struct changed *changed =
			find_changed(tally, frames[i], i + 1 < count ? frames[i + 1] : NULL);

		if (!i)
			add_weights(profile, changed->sums[EXTENT_SELF][side], weights);
		if (i == owner)
			add_weights(profile, changed->sums[EXTENT_OWNED][side], weights);
		/* Recursion must not add it twice. */
		if (changed->latest == stack ||
		    (tally->without_cleanup && i && is_destructor(frames[i - 1]->function)))
			continue;
		changed->latest = stack;
		add_weights(profile, changed->sums[EXTENT_TOTAL][side], weights);
		changed->depths += weights[WEIGHT_AMOUNT] * (double)(count - i);
		changed->weight += weights[WEIGHT_AMOUNT];
	}
}

static GPtrArray *add_up(struct profile_pair *pair, unsigned int splits, bool without_cleanup)
{
	g_autoptr(GHashTable) known = g_hash_table_new(changed_hash, changed_equal);
	struct tally tally = { pair, splits, without_cleanup, known,
			       g_ptr_array_new_with_free_func(free) };

	for (int side = 0; side < 2; side++)
		for (size_t i = 0; i < pair->sides[side]->stacks->len; i++)
			add_stack(&tally, side, pair->sides[side]->stacks->pdata[i]);
	return tally.all;
}

struct difference change_in(const struct changes *changes, const struct changed *changed,
			    enum extent extent)
{
	return difference_of(changes->pair, changed->sums[extent][0], WEIGHT_AMOUNT,
			     changed->sums[extent][1], WEIGHT_AMOUNT);
}

static double change_of(const struct changes *changes, const struct changed *changed,
			enum extent extent)
{
	struct difference difference = change_in(changes, changed, extent);

	return difference.b - difference.a;
}

static bool is_sure(const struct changes *changes, const struct changed *changed,
		    enum extent extent)
{
	struct difference difference = change_in(changes, changed, extent);

	return fabs(difference.b - difference.a) > changes->critical * difference.error;
}

static bool owns_stacks(const struct changed *changed)
{
	return changed->sums[EXTENT_OWNED][0][WEIGHT_SAMPLES] ||
	       changed->sums[EXTENT_OWNED][1][WEIGHT_SAMPLES];
}

static bool is_suspect(const struct changes *changes, const struct changed *changed)
{
	return (changed->frame->own || owns_stacks(changed)) &&
	       is_sure(changes, changed, EXTENT_TOTAL);
}

static const struct changed *find_culprit(const struct changes *changes)
{
	const struct changed *culprit = NULL;
	double greatest = 0;

	for (size_t i = 0; i < changes->all->len; i++) {
		const struct changed *changed = changes->all->pdata[i];
		double change = change_of(changes, changed, EXTENT_TOTAL);

		if (is_suspect(changes, changed) && fabs(change) > fabs(greatest))
			greatest = change;
	}
	for (size_t i = 0; greatest && i < changes->all->len; i++) {
		const struct changed *changed = changes->all->pdata[i];

		if (is_suspect(changes, changed) &&
		    change_of(changes, changed, EXTENT_TOTAL) / greatest >= MOST_OF_IT &&
		    (!culprit ||
		     changed->depths / changed->weight > culprit->depths / culprit->weight))
			culprit = changed;
	}
	/* Separate changes meet in main(), but it explains none of them. */
	if (culprit && !strcmp(culprit->name, "main") &&
	    change_of(changes, culprit, EXTENT_OWNED) / greatest < 1 - MOST_OF_IT)
		return NULL;
	return culprit;
}

/* By what it did itself, or through libraries. A mere caller's total says nothing new. */
static double size_of(const struct changes *changes, const struct changed *changed)
{
	return fabs(change_of(changes, changed, owns_stacks(changed) ? EXTENT_OWNED : EXTENT_SELF));
}

static int by_size(const void *left, const void *right, void *context)
{
	const struct changed *a = *(void *const *)left, *b = *(void *const *)right;
	const struct changes *changes = context;

	if (a == changes->culprit || b == changes->culprit)
		return COMPARE(b == changes->culprit, a == changes->culprit);
	return COMPARE(size_of(changes, b), size_of(changes, a)) ?:
		       strverscmp(a->name, b->name)		 ?:
								   COMPARE(a->line, b->line);
}

/*
 * An edit inside a function moves its later lines, which then seem to change a lot. So the line
 * to show is the one whose change is nearest to the function's, and not the greatest.
 */
static void choose_lines(const struct changes *changes, unsigned int splits, bool without_cleanup)
{
	g_autoptr(GHashTable) functions = g_hash_table_new(changed_hash, changed_equal);
	g_autoptr(GHashTable) nearest = g_hash_table_new(NULL, NULL);
	g_autoptr(GPtrArray) lines = add_up(changes->pair, splits | SPLIT_LINE, without_cleanup);

	for (size_t i = 0; i < changes->all->len; i++)
		g_hash_table_add(functions, changes->all->pdata[i]);
	for (size_t i = 0; i < lines->len; i++) {
		struct changed *line = lines->pdata[i];
		struct changed key = { .name = line->name, .caller_name = line->caller_name };
		struct changed *function = g_hash_table_lookup(functions, &key);
		const struct changed *best = g_hash_table_lookup(nearest, function);
		double whole = change_of(changes, function, EXTENT_TOTAL);

		if (!line->place || !is_sure(changes, function, EXTENT_TOTAL))
			continue;
		if (without_cleanup && change_of(changes, line, EXTENT_TOTAL) / whole < SOME_OF_IT)
			continue;
		if (best && fabs(change_of(changes, best, EXTENT_TOTAL) - whole) <=
				    fabs(change_of(changes, line, EXTENT_TOTAL) - whole))
			continue;
		g_hash_table_insert(nearest, function, line);
		function->place = line->place;
	}
}

void find_changes(struct changes *changes, struct profile_pair *pair, unsigned int splits,
		  unsigned int nr_intervals)
{
	size_t nr_judged = 0;

	*changes = (struct changes){ pair, .all = add_up(pair, splits, false) };
	for (size_t i = 0; i < changes->all->len; i++)
		nr_judged += !isnan(change_in(changes, changes->all->pdata[i], EXTENT_TOTAL).error);
	changes->critical = critical_value(nr_judged * nr_intervals);
	changes->culprit = find_culprit(changes);
	/* Destructors run where a scope ends, so the line that made the objects is the better one. */
	for (int pass = 0; pass < 2 && !(splits & SPLIT_LINE) && !ranks_files(splits); pass++)
		choose_lines(changes, splits, pass);
	g_ptr_array_sort_with_data(changes->all, by_size, changes);
}
