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
	GHashTable *block_names; /* by their callers, or NULL */
	size_t nr_code_mappings; /* of the recording, when those were found */
};

static void free_process(void *entry)
{
	struct process *process = entry;

	ranges_clear(&process->ranges);
	g_clear_pointer(&process->block_names, g_hash_table_unref);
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
static char *describe_callers(struct symbols *symbols, uint32_t pid, const char *callers)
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

/* Many blocks have the same callers, whose name can change only when more code is mapped. */
static const char *block_name(struct process *process, struct symbols *symbols,
			      const struct mappings *code, const char *callers)
{
	const char *name;

	if (!process->block_names)
		process->block_names = g_hash_table_new(g_str_hash, g_str_equal);
	if (process->nr_code_mappings != code->count)
		g_hash_table_remove_all(process->block_names);
	process->nr_code_mappings = code->count;
	name = g_hash_table_lookup(process->block_names, callers);
	if (!name) {
		g_autofree char *found = describe_callers(symbols, process->pid, callers);

		name = g_intern_string(found);
		g_hash_table_insert(process->block_names, (char *)callers, (char *)name);
	}
	return name;
}

bool may_hold_blocks(struct data_object object)
{
	return !strcmp(object.name, HEAP_NAME) || g_str_has_prefix(object.name, ANONYMOUS);
}

static struct data_object object(const char *kind, const char *name)
{
	return (struct data_object){ g_intern_static_string(kind), g_intern_string(name) };
}

struct data_object objects_find(struct objects *objects, struct symbols *symbols,
				const struct address_map *addresses, uint32_t pid,
				const struct rawpmc_access *access)
{
	const struct mapping *mapping =
		find_mapping(objects, &addresses->kinds[MAPPING_DATA], pid, access->address);
	const char *name = mapping ? mapping->name ?: "" : NULL;
	g_autofree char *made = NULL;
	struct binary *binary;
	uint64_t stated;

	if (is_kernel_data(access->address))
		return object("kernel", KERNEL_FILE);
	if (name && mapping->is_block) {
		objects->has_blocks = true;
		return object("heap", block_name(find_process(objects, pid), symbols,
						 &addresses->kinds[MAPPING_CODE], name));
	}
	binary = symbols_find_image(symbols, pid, access->address, &stated);
	if (binary) {
		made = variable_name(binary, stated, objects->with_indexes) ?:
			       g_strdup_printf("[%s]", basename(binary->path));
		return object("global", made);
	}
	if (!name)
		return object("unknown", "[unmapped]");
	if (!strcmp(name, STACK_NAME) ||
	    (!*name && access->stack_pointer - mapping->start < mapping->end - mapping->start))
		return object("stack", STACK_NAME);
	if (*name)
		return object(strcmp(name, HEAP_NAME) ? "mapping" : "heap", name);
	made = g_strdup_printf(ANONYMOUS " at %#" PRIx64 "]", mapping->start);
	return object("mapping", made);
}
