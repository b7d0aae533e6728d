// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "symbols/spaces.h"
#include "symbols/ranges.h"
#include "util/set.h"

/* Beyond this, the sink is told of a block's mapping again, which replaces the blocks in it. */
#define MAX_TOLD 4096

/* Names are interned. */
struct change {
	uint64_t time_ns;
	uint32_t type, pid, parent;
	struct range range;
};

struct space {
	uint32_t pid;
	GArray *mappings; /* ranges with names */
	GTree *blocks; /* the same, each allocated and its own key */
	GArray *told; /* what the sink knows, of both */
};

struct spaces {
	struct heap_reader *heap;
	uint64_t read_ns; /* when that was last read */
	GHashTable *all;
	GQueue changes, calls; /* from the module and from the hook, each in the order of time */
};

static int by_address(const void *left, const void *right, void *unused)
{
	const struct range *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct space *find_space(struct spaces *spaces, uint32_t pid)
{
	struct space *space = set_intern(spaces->all, NULL, &pid, sizeof(pid), sizeof(*space));

	if (!space->blocks)
		space->blocks = g_tree_new_full(by_address, NULL, free, NULL);
	return space;
}

static void free_space(void *entry)
{
	struct space *space = entry;

	ranges_clear(&space->mappings);
	ranges_clear(&space->told);
	g_tree_unref(space->blocks);
	free(space);
}

void spaces_forget(struct spaces *spaces, uint32_t pid)
{
	g_hash_table_remove(spaces->all, &pid);
}

static void free_blocks(struct space *space, const struct range *range)
{
	while (g_tree_remove(space->blocks, range))
		continue;
}

static gboolean add_block(void *range, void *unused, void *context)
{
	struct range *block = g_memdup2(range, sizeof(*block));
	struct space *space = context;

	free_blocks(space, block);
	g_tree_insert(space->blocks, block, block);
	return false;
}

/* The kernel merges a new anonymous mapping with the ones above it, and tells of the whole. */
static void add_mapping(struct space *space, struct range range)
{
	const struct range *old;

	while (!*range.name && (old = ranges_find(space->mappings, range.end - 1)) && !*old->name &&
	       old->end == range.end && old->start > range.start)
		range.end = old->start;
	ranges_put(&space->mappings, range);
}

static void apply_change(struct spaces *spaces, const struct change *change)
{
	struct space *space, *parent;

	if (change->type == RAWPMC_MAPPING_EXEC || change->type == RAWPMC_MAPPING_FORK)
		spaces_forget(spaces, change->pid);
	space = find_space(spaces, change->pid);
	if (change->type == RAWPMC_MAPPING_FORK) {
		parent = find_space(spaces, change->parent);
		space->mappings = parent->mappings ? g_array_copy(parent->mappings) : NULL;
		g_tree_foreach(parent->blocks, add_block, space);
	} else if (change->type != RAWPMC_MAPPING_EXEC) {
		add_mapping(space, change->range);
	}
}

static void apply_call(struct spaces *spaces, struct change *call)
{
	struct space *space = find_space(spaces, call->pid);

	if (call->range.name)
		add_block(&call->range, NULL, space);
	else
		free_blocks(space, &call->range);
}

static void queue_call(void *context, const struct heap_entry *entry)
{
	struct change call = { entry->time_ns, .pid = entry->pid,
			       .range = { entry->address,
					  .end = entry->address + (entry->size ?: 1) } };
	char callers[HEAP_CALLERS * sizeof("0123456789abcdef,")], *end = callers;
	struct spaces *spaces = context;

	for (size_t i = 0; i < HEAP_CALLERS && entry->callers[i]; i++)
		end += sprintf(end, "%s%" PRIx64, i ? "," : "", (uint64_t)entry->callers[i]);
	call.range.name = end > callers ? g_intern_string(callers) : NULL;
	if (call.range.start < call.range.end)
		g_queue_push_tail(&spaces->calls, g_memdup2(&call, sizeof(call)));
}

static void drop_blocks(void *space, void *same, void *unused)
{
	free_blocks(space, &(struct range){ .end = UINT64_MAX });
}

/* Without the hook, a block that has been freed would keep its name. */
static void read_heap(struct spaces *spaces)
{
	spaces->read_ns = monotonic_ns();
	if (!spaces->heap || heap_read(spaces->heap, queue_call, spaces))
		return;
	spaces->heap = NULL;
	g_queue_clear_full(&spaces->calls, free);
	g_hash_table_foreach(spaces->all, drop_blocks, NULL);
}

static void apply_until(struct spaces *spaces, uint64_t time_ns)
{
	for (;;) {
		struct change *change = g_queue_peek_head(&spaces->changes);
		struct change *call = g_queue_peek_head(&spaces->calls);
		struct change *next =
			!call || (change && change->time_ns <= call->time_ns) ? change : call;

		if (!next || next->time_ns > time_ns)
			return;
		if (next == call)
			apply_call(spaces, call);
		else
			apply_change(spaces, change);
		free(g_queue_pop_head(next == call ? &spaces->calls : &spaces->changes));
	}
}

void spaces_advance(struct spaces *spaces, uint64_t time_ns)
{
	read_heap(spaces);
	apply_until(spaces, time_ns);
}

void spaces_log(struct spaces *spaces, const struct rawpmc_mapping *entry, const char *name)
{
	struct change change = { entry->time_ns,
				 entry->type,
				 entry->pid,
				 entry->parent,
				 { entry->start, .end = entry->end } };

	if (entry->type == RAWPMC_MAPPING_NAME)
		return;
	change.range.name = g_intern_string(entry->type == RAWPMC_MAPPING_VDSO ? VDSO_NAME : name);
	g_queue_push_tail(&spaces->changes, g_memdup2(&change, sizeof(change)));
}

void spaces_add(struct spaces *spaces, const struct mapping *mapping)
{
	struct space *space = find_space(spaces, mapping->pid);

	if (!ranges_find(space->mappings, mapping->start))
		add_mapping(space, (struct range){ mapping->start, mapping->end,
						   .name = g_intern_string(mapping->name) });
}

static void tell(struct space *space, enum mapping_kind kind, const struct range *range,
		 const struct mapping_sink *sink)
{
	ranges_put(&space->told, *range);
	put_mapping(sink, kind,
		    &(struct mapping){ space->pid, range->start, range->end,
				       .name = (char *)range->name });
}

void spaces_sample(struct spaces *spaces, uint32_t pid, uint64_t address, uint64_t time_ns,
		   const struct mapping_sink *sink)
{
	const struct range *mapping, *block, *range, *told;
	struct space *space;

	if (time_ns >= spaces->read_ns)
		read_heap(spaces);
	apply_until(spaces, time_ns);
	space = find_space(spaces, pid);
	mapping = ranges_find(space->mappings, address);
	block = g_tree_lookup(space->blocks, &(struct range){ address, .end = address + 1 });
	told = ranges_find(space->told, address);
	range = block ?: mapping;
	if (!range || (told && told->name == range->name && told->start >= range->start &&
		       told->end <= range->end && (!block || told->start == block->start)))
		return;
	if (mapping && (!block || (space->told && space->told->len > MAX_TOLD)))
		tell(space, MAPPING_DATA, mapping, sink);
	if (block)
		tell(space, MAPPING_BLOCK, block, sink);
}

static void forget_told(void *space, void *same, void *unused)
{
	ranges_clear(&((struct space *)space)->told);
}

void spaces_flush(struct spaces *spaces)
{
	g_hash_table_foreach(spaces->all, forget_told, NULL);
}

struct spaces *spaces_open(struct heap_reader *heap)
{
	struct spaces *spaces = g_new0(struct spaces, 1);

	spaces->heap = heap;
	spaces->all = g_hash_table_new_full(g_int_hash, g_int_equal, free_space, NULL);
	return spaces;
}

void spaces_close(struct spaces *spaces)
{
	g_queue_clear_full(&spaces->changes, free);
	g_queue_clear_full(&spaces->calls, free);
	g_hash_table_unref(spaces->all);
	free(spaces);
}
