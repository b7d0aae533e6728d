// SPDX-License-Identifier: GPL-2.0
#include <sys/resource.h>

#include "util/set.h"
#include "symbols/binary.h"
#include "symbols/enclave.h"
#include "symbols/jit.h"
#include "symbols/symbols.h"

/* A mapping, or a function that has only a range and a name. */
struct region {
	const char *name;
	struct binary *binary;
	uint64_t start, offset;
};

/* The ranges are indexes of regions. PID 0 has the kernel's functions. */
struct process {
	uint32_t pid;
	GArray *mappings;
	GArray *functions;
};

struct placed {
	struct binary binary;
	uint64_t address;
	bool in_enclave;
};

/* A recent answer. Most addresses come again and again. */
struct recent {
	uint64_t address;
	uint32_t pid;
	bool mapped;
	size_t nr_mappings; /* that were known then */
	struct location *location;
};

#define RECENT_BITS 15

/* The callers' texts are constants, so their addresses stand for them. */
struct known_label {
	const char *name, *file;
	struct location *location;
};

#define MAX_LABELS 8

struct symbols {
	const struct address_map *addresses;
	size_t nr_taken[NR_MAPPING_KINDS];
	GArray *regions;
	GHashTable *binaries, *processes, *locations, *functions;
	GHashTable *thread_names; /* by TID */
	GPtrArray *located; /* the locations, by their numbers */
	struct process *latest;
	size_t nr_binaries;
	size_t nr_placed;
	struct placed *placed;
	size_t nr_named; /* of the locations */
	struct known_label labels[MAX_LABELS];
	struct recent recent[1 << RECENT_BITS];
};

DEFINE_KEY(binary, offsetof(struct binary, number))
DEFINE_KEY(function, offsetof(struct function, number))
DEFINE_KEY(location, offsetof(struct location, number))

static const char *text(const char *string)
{
	return g_intern_string(string ?: "");
}

static void free_binary(void *binary)
{
	binary_close(binary);
	free(binary);
}

static void free_process(void *entry)
{
	struct process *process = entry;

	ranges_clear(&process->mappings);
	ranges_clear(&process->functions);
	free(process);
}

static void free_location(void *entry)
{
	struct location *location = entry;

	free(location->layout.rules);
	free(location->frames);
	free(location);
}

/* libdw keeps each file open, and a recording of a whole machine may have thousands. */
static void allow_many_files(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* Distributions set the variable for everyone, and it is the only switch that libdwfl has. */
int symbols_use_debuginfod(bool wanted)
{
	const char *urls = getenv("DEBUGINFOD_URLS") ?: "";

	if (!wanted && setenv("DEBUGINFOD_URLS", "", true))
		return fail("out of memory");
	if (wanted && !urls[strspn(urls, BLANKS)])
		return bad_usage("--debuginfod has no server to ask; set DEBUGINFOD_URLS");
	return STATUS_OK;
}

int symbols_open(struct symbols **result, const struct address_map *addresses,
		 const struct placement *placements, size_t nr_placements)
{
	struct symbols *symbols = g_new0(struct symbols, 1);

	allow_many_files();
	symbols->addresses = addresses;
	symbols->regions = g_array_new(false, false, sizeof(struct region));
	symbols->binaries = g_hash_table_new_full(binary_hash, binary_equal, free_binary, NULL);
	symbols->processes = g_hash_table_new_full(g_int_hash, g_int_equal, free_process, NULL);
	symbols->locations = g_hash_table_new(location_hash, location_equal);
	symbols->functions = g_hash_table_new_full(function_hash, function_equal, free, NULL);
	symbols->thread_names = g_hash_table_new(NULL, NULL);
	symbols->located = g_ptr_array_new_with_free_func(free_location);
	symbols->placed = g_new0(struct placed, nr_placements);
	for (size_t i = 0; i < nr_placements; i++) {
		struct placed *placed = &symbols->placed[symbols->nr_placed++];
		const char *reason;

		placed->address = placements[i].address;
		placed->in_enclave = placements[i].in_enclave;
		placed->binary = (struct binary){ placements[i].path, "", "",
						  .number = ++symbols->nr_binaries };
		reason = binary_open(&placed->binary);
		if (reason) {
			print_error("cannot read %s '%s': %s",
				    placed->in_enclave ? "--enclave" : "--symbols",
				    placements[i].path, reason);
			symbols_close(symbols);
			return STATUS_USAGE;
		}
	}
	*result = symbols;
	return STATUS_OK;
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	g_hash_table_unref(symbols->locations);
	g_ptr_array_unref(symbols->located);
	for (size_t i = 0; i < symbols->nr_placed; i++)
		binary_close(&symbols->placed[i].binary);
	g_hash_table_unref(symbols->binaries);
	g_hash_table_unref(symbols->processes);
	g_hash_table_unref(symbols->thread_names);
	g_hash_table_unref(symbols->functions);
	g_array_unref(symbols->regions);
	free(symbols->placed);
	free(symbols);
}

static struct process *find_process(struct symbols *symbols, uint32_t pid)
{
	if (!symbols->latest || symbols->latest->pid != pid)
		symbols->latest = set_intern(symbols->processes, NULL, &pid, sizeof(pid),
					     sizeof(struct process));
	return symbols->latest;
}

static void take_mapping(void *context, enum mapping_kind kind, struct mapping *mapping)
{
	struct symbols *symbols = context;
	struct region region = { text(mapping->name), NULL, mapping->start, mapping->offset };
	struct process *process = find_process(symbols, mapping->pid);

	if (kind == MAPPING_THREAD) {
		g_hash_table_insert(symbols->thread_names,
				    GUINT_TO_POINTER((uint32_t)mapping->start),
				    (char *)region.name);
		return;
	}
	if (kind == MAPPING_CODE) {
		const char *const key[] = { region.name, text(mapping->build_id),
					    text(mapping->stamp) };

		region.binary = set_intern(symbols->binaries, NULL, key, sizeof(key),
					   sizeof(struct binary));
	}
	ranges_put(kind == MAPPING_CODE ? &process->mappings : &process->functions,
		   (struct range){ mapping->start, mapping->end, .index = symbols->regions->len });
	g_array_append_val(symbols->regions, region);
}

static void catch_up(struct symbols *symbols, enum mapping_kind kind)
{
	const struct mappings *mappings = &symbols->addresses->kinds[kind];

	while (symbols->nr_taken[kind] < mappings->count)
		take_mapping(symbols, kind, &mappings->all[symbols->nr_taken[kind]++]);
}

static const struct region *find_region(struct symbols *symbols, const GArray *ranges,
					uint64_t address)
{
	const struct range *range = ranges_find(ranges, address);

	return range ? &g_array_index(symbols->regions, struct region, range->index) : NULL;
}

static bool is_placed(struct placed *placed, const struct region *mapping, uint64_t address,
		      struct location *key)
{
	if (placed->in_enclave && (!mapping || strcmp(mapping->name, ENCLAVE_LABEL) != 0))
		return false;
	key->binary = &placed->binary;
	key->address =
		address - (placed->in_enclave ? mapping->start - mapping->offset : placed->address);
	return binary_holds(key->binary, key->address);
}

static struct binary *open_binary(struct symbols *symbols, const struct region *mapping)
{
	if (mapping->binary->number)
		return mapping->binary;
	mapping->binary->number = ++symbols->nr_binaries;
	binary_find(mapping->binary, symbols->addresses);
	if (!strcmp(mapping->name, ENCLAVE_LABEL))
		note("the file of an enclave's code was not found; give it with --enclave FILE");
	return mapping->binary;
}

/* Fill in the key of a location. Returns whether any code is known to be there. */
static bool resolve(struct symbols *symbols, uint32_t pid, uint64_t address, struct location *key)
{
	const struct region *mapping;

	*key = (struct location){ .kind = LOCATION_FILE };
	catch_up(symbols, MAPPING_CODE);
	mapping = find_region(symbols, find_process(symbols, pid)->mappings, address);
	for (size_t i = 0; i < symbols->nr_placed; i++)
		if (is_placed(&symbols->placed[i], mapping, address, key))
			return true;
	key->binary = mapping ? open_binary(symbols, mapping) : NULL;
	if (mapping &&
	    binary_offset_to_address(key->binary, address - mapping->start + mapping->offset,
				     &key->address))
		return true;
	key->kind = LOCATION_MEMORY;
	key->address = address;
	key->pid = pid;
	return mapping;
}

static struct location *intern_location(struct symbols *symbols, const struct location *key)
{
	struct location *location = set_intern(symbols->locations, symbols->located, key,
					       offsetof(struct location, number), sizeof(*key));

	if (!location->number)
		location->number = symbols->located->len;
	return location;
}

static struct recent *find_recent(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct recent *recent = &symbols->recent[(address ^ (uint64_t)pid << 32) * GOLDEN_RATIO >>
						 (64 - RECENT_BITS)];
	size_t nr_mappings = symbols->addresses->kinds[MAPPING_CODE].count;

	if (!recent->location || recent->address != address || recent->pid != pid ||
	    recent->nr_mappings != nr_mappings)
		*recent = (struct recent){ .address = address,
					   .pid = pid,
					   .nr_mappings = nr_mappings };
	return recent;
}

struct location *locate(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct recent *recent = find_recent(symbols, pid, address);
	struct location key;

	if (!recent->location) {
		recent->mapped = resolve(symbols, pid, address, &key);
		recent->location = intern_location(symbols, &key);
	}
	return recent->location;
}

/* A broken chain has any number of wild addresses, which must not be kept. */
struct location *locate_caller(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct recent *recent = find_recent(symbols, pid, address);
	struct location key;

	if (!recent->location && resolve(symbols, pid, address, &key)) {
		recent->mapped = true;
		recent->location = intern_location(symbols, &key);
	}
	return recent->mapped ? recent->location : NULL;
}

/* A file's data lies next to its code: mostly after it, but constants may come before. */
struct binary *symbols_find_image(struct symbols *symbols, uint32_t pid, uint64_t address,
				  uint64_t *stated)
{
	const GArray *code;
	size_t above;

	catch_up(symbols, MAPPING_CODE);
	code = find_process(symbols, pid)->mappings;
	above = ranges_first_ending_after(code, address);
	for (size_t i = above - !!above; code && i <= above && i < code->len; i++) {
		const struct region *region = find_region(symbols, code, range_at(code, i)->start);
		struct binary *binary = open_binary(symbols, region);

		if (binary_code_page_address(binary, region->offset, stated)) {
			*stated += address - region->start;
			if (binary_occupies(binary, *stated))
				return binary;
		}
	}
	return NULL;
}

struct location *locate_in_file(struct symbols *symbols, struct binary *binary, uint64_t address)
{
	return intern_location(symbols, &(struct location){ address, .kind = LOCATION_FILE,
							    .binary = binary });
}

struct location *locate_kernel(struct symbols *symbols, uint64_t address)
{
	if (!address)
		return locate_label(symbols, "[hidden]", KERNEL_FILE);
	return intern_location(symbols, &(struct location){ address, .kind = LOCATION_KERNEL });
}

struct location *locate_label(struct symbols *symbols, const char *name, const char *file)
{
	struct known_label *known = symbols->labels;
	struct location key = { .kind = LOCATION_LABEL };

	for (; known->location && known < symbols->labels + MAX_LABELS - 1; known++)
		if (known->name == name && known->file == file)
			return known->location;
	key.label = symbols_function(symbols, name, file, false);
	*known = (struct known_label){ name, file, intern_location(symbols, &key) };
	return known->location;
}

const struct function *symbols_function(struct symbols *symbols, const char *name, const char *file,
					bool inlined)
{
	struct function key = { text(name), text(file), inlined, 0 };
	struct function *function = set_intern(symbols->functions, NULL, &key,
					       offsetof(struct function, number), sizeof(key));

	if (!function->number)
		function->number = g_hash_table_size(symbols->functions);
	return function;
}

static void name_in_file(struct symbols *symbols, struct location *location,
			 const struct location *place, bool with_source)
{
	struct source_frame found[MAX_INLINED + 1];
	struct binary *binary = place->binary;

	*found = (struct source_frame){};
	location->nr_frames = with_source ? source_frames(binary, place->address, found) : 1;
	location->frames = g_new0(struct frame, location->nr_frames);
	for (unsigned int i = 0; i < location->nr_frames; i++) {
		char *name = found[i].inlined ? demangled(found[i].inlined) :
						function_name(binary, place->address);

		location->frames[i] = (struct frame){
			.function = symbols_function(symbols, name, binary->path, found[i].inlined),
			.location = location,
			.source = found[i].file ? text(found[i].file) : NULL,
			.line = found[i].line,
			.first_line = found[i].first_line,
			.plain_name = found[i].plain_name ? text(found[i].plain_name) : NULL,
			.own = is_own_code(binary, name, &found[i]),
		};
		free(name);
	}
}

bool symbols_name_in_file(struct symbols *symbols, struct location *location)
{
	if (!location->frames && location->kind == LOCATION_FILE)
		name_in_file(symbols, location, location, true);
	return location->frames;
}

/* Some runtimes write their map only when asked, after the recording has ended. */
static const struct region *find_generated(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct process *process = find_process(symbols, pid);

	if (!process->functions)
		jit_read(&(struct jit_place){}, pid, symbols->addresses->realtime_ns,
			 &(struct mapping_sink){ take_mapping, symbols });
	return find_region(symbols, process->functions, address);
}

static const struct function *name_outside_files(struct symbols *symbols,
						 const struct location *place)
{
	const struct region *function;

	if (place->kind == LOCATION_LABEL)
		return place->label;
	if (place->kind == LOCATION_KERNEL) {
		function =
			find_region(symbols, find_process(symbols, 0)->functions, place->address);
		return symbols_function(symbols, function ? function->name : "[unknown]",
					KERNEL_FILE, false);
	}
	function = find_generated(symbols, place->pid, place->address);
	if (function)
		return symbols_function(symbols, function->name, JIT_FILE, false);
	if (!place->binary)
		return symbols_function(symbols, "[unmapped]", "", false);
	return symbols_function(symbols, place->binary->excuse ?: "[unknown]", place->binary->path,
				false);
}

void symbols_name_all(struct symbols *symbols, bool with_source)
{
	for (int kind = 0; kind <= MAPPING_THREAD; kind++)
		catch_up(symbols, kind);
	while (symbols->nr_named < symbols->located->len) {
		struct location *location = symbols->located->pdata[symbols->nr_named++];
		struct location place = *location;

		if (location->frames)
			continue;
		/* From /proc alone, a mapping may have been found only after the sample. */
		if (place.kind == LOCATION_MEMORY && !place.binary)
			resolve(symbols, location->pid, location->address, &place);
		if (place.kind == LOCATION_FILE) {
			name_in_file(symbols, location, &place, with_source);
			continue;
		}
		location->nr_frames = 1;
		location->frames = g_new0(struct frame, 1);
		location->frames->function = name_outside_files(symbols, &place);
		location->frames->location = location;
		location->frames->own = !strcmp(location->frames->function->file, JIT_FILE);
	}
}

const GPtrArray *symbols_locations(const struct symbols *symbols)
{
	return symbols->located;
}

GPtrArray *symbols_binaries(const struct symbols *symbols)
{
	g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
	GPtrArray *binaries = g_ptr_array_new();

	for (size_t i = 0; i < symbols->located->len; i++) {
		const struct location *location = symbols->located->pdata[i];

		if (location->binary && g_hash_table_add(known, location->binary))
			g_ptr_array_add(binaries, location->binary);
	}
	return binaries;
}

const char *symbols_thread_name(struct symbols *symbols, uint32_t tid)
{
	return g_hash_table_lookup(symbols->thread_names, GUINT_TO_POINTER(tid));
}
