// SPDX-License-Identifier: GPL-2.0
#include "util/set.h"
#include "profile/ranking.h"

DEFINE_KEY(hotspot, offsetof(struct hotspot, latest))

struct ranking {
	GPtrArray *hotspots;
	GHashTable *known;
	GHashTable *firsts; /* for each file, the function that stands for it */
};

static const struct function *first_of_file(GHashTable *firsts, const struct function *function)
{
	if (!g_hash_table_contains(firsts, function->file))
		g_hash_table_insert(firsts, (void *)function->file, (void *)function);
	return g_hash_table_lookup(firsts, function->file);
}

static void add_stack(struct ranking *ranking, struct profile *profile, const struct stack *stack,
		      unsigned int splits)
{
	size_t size = sizeof(struct hotspot) + 2 * sizeof(double) * profile->nr_sums;
	const struct frame **frames;
	size_t count = profile_frames(profile, stack, &frames);

	for (size_t i = 0; i < count; i++) {
		struct hotspot key = { .function = frames[i]->function }, *hotspot;

		if (ranks_files(splits))
			key.function = first_of_file(ranking->firsts, key.function);
		if (splits & SPLIT_CALLER && i + 1 < count)
			key.caller = frames[i + 1]->function;
		if (splits & SPLIT_ADDRESS)
			key.location = frames[i]->location;
		if (splits & SPLIT_THREAD)
			key.thread = stack->thread;
		if (splits & SPLIT_LINE) {
			key.source = frames[i]->source;
			key.line = frames[i]->line;
		}
		hotspot = set_intern(ranking->known, ranking->hotspots, &key,
				     offsetof(struct hotspot, latest), size);
		hotspot->total = hotspot->self + profile->nr_sums;
		if (!i)
			add_weights(profile, hotspot->self, stack_weights(stack));
		if (hotspot->latest != stack)
			add_weights(profile, hotspot->total, stack_weights(stack));
		hotspot->latest = stack;
	}
}

static int by_place(const struct hotspot *a, const struct hotspot *b)
{
	if (a->line != b->line)
		return COMPARE(a->line, b->line);
	if (a->location != b->location)
		return COMPARE(a->location->address, b->location->address);
	if (a->thread != b->thread)
		return COMPARE(a->thread->tid, b->thread->tid);
	return strverscmp(a->caller ? a->caller->name : "", b->caller ? b->caller->name : "");
}

static int by_heat(const void *left, const void *right)
{
	const struct hotspot *a = *(void *const *)left, *b = *(void *const *)right;

	if (a->self[WEIGHT_AMOUNT] != b->self[WEIGHT_AMOUNT])
		return COMPARE(b->self[WEIGHT_AMOUNT], a->self[WEIGHT_AMOUNT]);
	if (a->total[WEIGHT_AMOUNT] != b->total[WEIGHT_AMOUNT])
		return COMPARE(b->total[WEIGHT_AMOUNT], a->total[WEIGHT_AMOUNT]);
	if (a->function == b->function)
		return by_place(a, b);
	return strverscmp(a->function->name, b->function->name) ?:
		       strverscmp(a->function->file, b->function->file);
}

GPtrArray *rank(struct profile *profile, unsigned int splits)
{
	g_autoptr(GHashTable) known = g_hash_table_new(hotspot_hash, hotspot_equal);
	g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
	struct ranking ranking = { g_ptr_array_new_with_free_func(free), known, firsts };

	for (size_t i = 0; i < profile->stacks->len; i++)
		add_stack(&ranking, profile, profile->stacks->pdata[i], splits);
	g_ptr_array_sort(ranking.hotspots, by_heat);
	return ranking.hotspots;
}
