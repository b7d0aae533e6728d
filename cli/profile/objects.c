// SPDX-License-Identifier: GPL-2.0
#include <inttypes.h>

#include "profile/objects.h"
#include "output/names.h"
#include "symbols/binary.h"
#include "util/set.h"

#define HEAP_NAME "[heap]"
#define ANONYMOUS "[anonymous"
#define STACK_NAME "[stack]"

struct process {
	uint32_t pid;
	GArray *ranges; /* with indexes of the recording's data mappings */
};

static void free_process(void *process)
{
	ranges_clear(&((struct process *)process)->ranges);
	free(process);
}

static struct process *find_process(struct objects *objects, uint32_t pid)
{
	if (!objects->processes)
		objects->processes =
			g_hash_table_new_full(g_int_hash, g_int_equal, free_process, NULL);
	return set_intern(objects->processes, NULL, &pid, sizeof(pid), sizeof(struct process));
}

void objects_free(struct objects *objects)
{
	g_clear_pointer(&objects->processes, g_hash_table_unref);
}

static const struct mapping *find_mapping(struct objects *objects, const struct mappings *mappings,
					  uint32_t pid, uint64_t address)
{
	const struct range *range;

	for (; objects->nr_taken < mappings->count; objects->nr_taken++) {
		const struct mapping *mapping = &mappings->all[objects->nr_taken];

		ranges_put(&find_process(objects, mapping->pid)->ranges,
			   (struct range){ mapping->start, mapping->end,
					   .index = objects->nr_taken });
	}
	range = ranges_find(find_process(objects, pid)->ranges, address);
	return range ? &mappings->all[range->index] : NULL;
}

static char *describe_frame(const struct frame *frame)
{
	g_autofree char *function = short_name(frame->function->name);

	if (!frame->source)
		return g_strdup(function);
	return g_strdup_printf("%s (%s:%u)", function, basename(frame->source), frame->line);
}

/* The innermost of the callers that is the user's own code, or else the innermost of all. */
static char *block_name(struct symbols *symbols, uint32_t pid, const char *callers)
{
	const struct frame *innermost = NULL;
	char *end;

	for (uint64_t address; (address = strtoull(callers, &end, 16)); callers = end + !!*end) {
		struct location *caller = locate_caller(symbols, pid, address - 1);

		if (!caller || !symbols_name_in_file(symbols, caller))
			continue;
		innermost = innermost ?: caller->frames;
		for (unsigned int i = 0; i < caller->nr_frames; i++)
			if (caller->frames[i].own)
				return describe_frame(&caller->frames[i]);
	}
	return innermost ? describe_frame(innermost) : g_strdup("[unknown]");
}

bool may_hold_blocks(struct data_object object)
{
	return !strcmp(object.name, HEAP_NAME) || g_str_has_prefix(object.name, ANONYMOUS);
}

/* It frees @name. */
static struct data_object object(const char *kind, char *name)
{
	struct data_object result = { g_intern_static_string(kind), g_intern_string(name) };

	free(name);
	return result;
}

struct data_object objects_find(struct objects *objects, struct symbols *symbols,
				const struct address_map *addresses, uint32_t pid,
				const struct rawpmc_access *access)
{
	const struct mapping *mapping =
		find_mapping(objects, &addresses->kinds[MAPPING_DATA], pid, access->address);
	const char *name = mapping ? mapping->name ?: "" : NULL;
	struct binary *binary;
	uint64_t stated;

	if (is_kernel_data(access->address))
		return object("kernel", g_strdup(KERNEL_FILE));
	if (name && mapping->is_block) {
		objects->has_blocks = true;
		return object("heap", block_name(symbols, pid, name));
	}
	binary = symbols_find_image(symbols, pid, access->address, &stated);
	if (binary)
		return object("global", variable_name(binary, stated, objects->with_indexes) ?:
						g_strdup_printf("[%s]", basename(binary->path)));
	if (!name)
		return object("unknown", g_strdup("[unmapped]"));
	if (!strcmp(name, STACK_NAME) ||
	    (!*name && access->stack_pointer - mapping->start < mapping->end - mapping->start))
		return object("stack", g_strdup(STACK_NAME));
	if (*name)
		return object(strcmp(name, HEAP_NAME) ? "mapping" : "heap", g_strdup(name));
	return object("mapping", g_strdup_printf(ANONYMOUS " at %#" PRIx64 "]", mapping->start));
}
