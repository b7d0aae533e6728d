// SPDX-License-Identifier: GPL-2.0
#include "util/collect.h"
#include "profile/ranking.h"

static const struct function *first_of_file(struct listing *firsts, const struct function *function)
{
	for (size_t i = 0; i < firsts->count; i++)
		if (!strcmp(((const struct function *)firsts->entries[i])->file, function->file))
			return firsts->entries[i];
	firsts->entries = grow(firsts->entries, firsts->count, sizeof(void *));
	firsts->entries[firsts->count++] = (void *)function;
	return function;
}

static void add_stack(struct hash *ranking, struct profile *profile, const struct stack *stack,
		      unsigned int splits, struct listing *firsts)
{
	size_t size = sizeof(struct hotspot) + 2 * sizeof(double) * profile->nr_weights;
	const struct frame **frames;
	size_t count = profile_frames(profile, stack, &frames);

	for (size_t i = 0; i < count; i++) {
		struct hotspot key = { .function = frames[i]->function }, *hotspot;

		if (ranks_files(splits))
			key.function = first_of_file(firsts, key.function);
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
		hotspot = hash_intern(ranking, &key, offsetof(struct hotspot, latest), size);
		hotspot->total = hotspot->self + profile->nr_weights;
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
	return strcmp(a->caller ? a->caller->name : "", b->caller ? b->caller->name : "");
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
	return strcmp(a->function->name, b->function->name) ?:
		       strcmp(a->function->file, b->function->file);
}

void rank(struct hash *ranking, struct profile *profile, unsigned int splits)
{
	struct listing firsts = {};

	for (size_t i = 0; i < profile->stacks.count; i++)
		add_stack(ranking, profile, profile->stacks.entries[i], splits, &firsts);
	free(firsts.entries);
	qsort(ranking->entries, ranking->count, sizeof(void *), by_heat);
}
