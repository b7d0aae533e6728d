// SPDX-License-Identifier: MIT
#include <limits.h>
#include <string.h>

#include "events/pack.h"

#define SEARCH_BUDGET 2000 /* dead ends */
#define NR_VERDICTS 1024
#define HASH_FACTOR 0x9e3779b97f4a7c15ULL

/* The items as one kind of core sees them, in a copy whose constraints can be narrowed. */
struct view {
	const struct packing *packing;
	struct constraint constraints[PACK_MAX_ITEMS];
	int budget;
};

struct search {
	struct packing *packing;
	unsigned int groups[PACK_MAX_ITEMS]; /* those to be given a set, the hardest first */
	unsigned int nr_groups;
	int budget;
	uint8_t rank[PACK_MAX_ITEMS]; /* of each item's group among those */
	uint8_t chosen[PACK_MAX_ITEMS]; /* the set of each group, up to the one at hand */
	uint64_t contents[PACK_MAX_SETS]; /* the sum of the hashes of a set's groups */
	/* Backtracking fills a set in the same way again and again. The lowest bit says if it fits. */
	uint64_t verdicts[NR_VERDICTS];
};

static void view_init(struct view *view, const struct packing *packing, unsigned int core)
{
	view->packing = packing;
	view->budget = SEARCH_BUDGET;
	for (unsigned int i = 0; i < packing->nr_items; i++)
		view->constraints[i] = packing->items[i].constraints[core];
}

static bool place_set(const struct view *view, unsigned int set, struct assignment *assignments)
{
	const struct packing *packing = view->packing;
	struct constraint constraints[PACK_MAX_ITEMS];
	struct assignment found[PACK_MAX_ITEMS];
	unsigned int count = 0;

	for (unsigned int i = 0; i < packing->nr_items; i++)
		if (packing->items[i].sets >> set & 1)
			constraints[count++] = view->constraints[i];
	if (count && !place(constraints, count, found))
		return false;
	for (unsigned int i = packing->nr_items; assignments && count && i--;)
		if (packing->items[i].sets >> set & 1)
			assignments[i] = found[--count];
	return true;
}

static bool set_fits(const struct packing *packing, unsigned int set)
{
	struct view view;

	for (unsigned int core = 0; core < packing->nr_cores; core++) {
		view_init(&view, packing, core);
		if (!place_set(&view, set, NULL))
			return false;
	}
	return true;
}

static bool all_sets_fit(const struct view *view)
{
	for (unsigned int set = 0; set < view->packing->nr_sets; set++)
		if (!place_set(view, set, NULL))
			return false;
	return true;
}

/* Narrow each item that is pinned, from @item on, to one assignment that suits all sets. */
static bool fix_pinned(struct view *view, unsigned int item)
{
	const struct packing *packing = view->packing;
	struct constraint wide;

	while (item < packing->nr_items &&
	       !(packing->items[item].pinned && view->constraints[item].counters))
		item++;
	if (item == packing->nr_items)
		return true;

	wide = view->constraints[item];
	/* With the halves swapped, fixed counters come first. */
	for_each_bit(bit, wide.counters >> FIRST_FIXED | wide.counters << FIRST_FIXED) {
		for_each_bit(extra, wide.extras ?: 1) {
			view->constraints[item].counters = 1ULL << (bit ^ FIRST_FIXED);
			view->constraints[item].extras = wide.extras & 1 << extra;
			if (view->budget > 0 && all_sets_fit(view) && fix_pinned(view, item + 1))
				return true;
			view->budget--;
		}
	}
	view->constraints[item] = wide;
	return false;
}

static bool pinned_can_stay(const struct packing *packing)
{
	struct view view;

	for (unsigned int core = 0; packing->keep_counters && core < packing->nr_cores; core++) {
		view_init(&view, packing, core);
		if (!fix_pinned(&view, 0))
			return false;
	}
	return true;
}

static void assign(struct packing *packing, unsigned int group, uint64_t sets)
{
	for (unsigned int i = 0; i < packing->nr_items; i++)
		if (packing->items[i].group == group)
			packing->items[i].sets = sets;
}

/* Give the packing the sets of the first @count groups, and none for the rest. */
static void apply_choices(const struct search *search, unsigned int count)
{
	struct packing *packing = search->packing;

	for (unsigned int i = 0; i < packing->nr_items; i++)
		if (!packing->items[i].pinned)
			packing->items[i].sets = search->rank[i] < count ?
							 1ULL << search->chosen[search->rank[i]] :
							 0;
}

/* An even number. Two rounds, as sums of mere multiples would often be equal. */
static uint64_t hash_of(unsigned int rank)
{
	uint64_t hash = (rank + 1) * HASH_FACTOR;

	hash = (hash ^ hash >> 29) * HASH_FACTOR;
	return (hash ^ hash >> 32) << 1;
}

static bool choice_fits(struct search *search, unsigned int next, uint64_t contents)
{
	uint64_t *verdict = &search->verdicts[(contents >> 32) % NR_VERDICTS];

	if ((*verdict & ~1ULL) != contents) {
		apply_choices(search, next + 1);
		*verdict = contents | set_fits(search->packing, search->chosen[next]);
	}
	return *verdict & 1;
}

/* Empty sets are all alike, so only the first of them, number @used, is tried. */
static bool search_sets(struct search *search, unsigned int next, unsigned int used)
{
	uint64_t hash = hash_of(next);

	if (next == search->nr_groups) {
		apply_choices(search, next);
		return pinned_can_stay(search->packing);
	}
	for (unsigned int set = 0; set <= used && set < search->packing->nr_sets; set++) {
		search->chosen[next] = set;
		if (!choice_fits(search, next, search->contents[set] + hash))
			continue;
		search->contents[set] += hash;
		if (search_sets(search, next + 1, used + (set == used)))
			return true;
		search->contents[set] -= hash;
		if (--search->budget <= 0)
			break;
	}
	return false;
}

/* Roughly the share of a set that the group takes. */
static unsigned int weight(const struct packing *packing, unsigned int group)
{
	unsigned int sum = 0;

	for (unsigned int i = 0; i < packing->nr_items; i++) {
		for (unsigned int core = 0; core < packing->nr_cores; core++) {
			const struct constraint *constraint = &packing->items[i].constraints[core];
			unsigned int ways = __builtin_popcountll(constraint->counters);

			if (packing->items[i].group != group || !ways)
				continue;
			if (constraint->extras)
				ways = __builtin_popcount(constraint->extras);
			sum += USHRT_MAX / (constraint->alone ? 1 : ways);
		}
	}
	return sum;
}

static void order_groups(struct search *search)
{
	const struct packing *packing = search->packing;
	unsigned int weights[PACK_MAX_ITEMS];

	for (unsigned int i = 0; i < packing->nr_items; i++) {
		unsigned int group = packing->items[i].group;
		unsigned int first = 0, at, size;

		while (packing->items[first].group != group)
			first++;
		if (first != i || packing->items[i].pinned)
			continue;
		size = weight(packing, group);
		for (at = search->nr_groups++; at && weights[at - 1] < size; at--) {
			weights[at] = weights[at - 1];
			search->groups[at] = search->groups[at - 1];
		}
		weights[at] = size;
		search->groups[at] = group;
	}
	for (unsigned int i = 0; i < packing->nr_items; i++)
		while (search->rank[i] < search->nr_groups &&
		       search->groups[search->rank[i]] != packing->items[i].group)
			search->rank[i]++;
}

static uint64_t footprint(const struct constraint *constraint)
{
	return constraint->pair ? constraint->counters | constraint->counters << 1 :
				  constraint->counters;
}

/* Whether the items confined to @counters outnumber them, which no search would get round. */
static bool overbooked(const struct packing *packing, unsigned int core, uint64_t counters)
{
	unsigned int needed = 0;

	for (unsigned int i = 0; i < packing->nr_items; i++) {
		const struct pack_item *item = &packing->items[i];
		const struct constraint *constraint = &item->constraints[core];

		if (constraint->counters && !(footprint(constraint) & ~counters))
			needed += (1 + constraint->pair) * (item->pinned ? packing->nr_sets : 1);
	}
	return needed > packing->nr_sets * __builtin_popcountll(counters);
}

static bool any_overbooked(const struct packing *packing)
{
	for (unsigned int core = 0; core < packing->nr_cores; core++) {
		uint64_t all = 0;

		for (unsigned int i = 0; i < packing->nr_items; i++) {
			uint64_t counters = footprint(&packing->items[i].constraints[core]);

			all |= counters;
			if (overbooked(packing, core, counters))
				return true;
		}
		if (overbooked(packing, core, all))
			return true;
	}
	return false;
}

static void empty_sets(struct packing *packing, unsigned int nr_sets)
{
	packing->nr_sets = nr_sets;
	for (unsigned int i = 0; i < packing->nr_items; i++)
		packing->items[i].sets = packing->items[i].pinned ? ~0ULL >> (64 - nr_sets) : 0;
}

bool pack_into(struct packing *packing, unsigned int nr_sets)
{
	struct search search = { .packing = packing, .budget = SEARCH_BUDGET };

	empty_sets(packing, nr_sets);
	if (any_overbooked(packing) || !set_fits(packing, 0))
		return false;
	order_groups(&search);
	return search_sets(&search, 0, 0);
}

bool pack_fewest(struct packing *packing, unsigned int max_sets)
{
	for (unsigned int nr_sets = 1; nr_sets <= max_sets && nr_sets <= packing->nr_items;
	     nr_sets++)
		if (pack_into(packing, nr_sets))
			return true;
	return false;
}

bool pack_pin(struct packing *packing, unsigned int group)
{
	struct packing trial = *packing;

	for (unsigned int i = 0; i < trial.nr_items; i++)
		if (trial.items[i].group == group)
			trial.items[i].pinned = true;
	if (!pack_into(&trial, trial.nr_sets))
		return false;
	*packing = trial;
	return true;
}

void pack_where_room(struct packing *packing, unsigned int item)
{
	for (unsigned int set = 0; set < packing->nr_sets; set++) {
		packing->items[item].sets |= 1ULL << set;
		if (!set_fits(packing, set))
			packing->items[item].sets &= ~(1ULL << set);
	}
}

bool pack_group_fits(const struct packing *packing, unsigned int group, unsigned int core)
{
	struct packing trial = *packing;
	struct view view;

	empty_sets(&trial, 1);
	assign(&trial, group, 1);
	view_init(&view, &trial, core);
	return place_set(&view, 0, NULL);
}

void pack_assignments(const struct packing *packing, unsigned int core, unsigned int set,
		      struct assignment *assignments)
{
	struct view view;

	view_init(&view, packing, core);
	if (packing->keep_counters)
		fix_pinned(&view, 0);
	place_set(&view, set, assignments);
}
