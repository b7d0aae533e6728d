// SPDX-License-Identifier: GPL-2.0
#include <sys/resource.h>

#include "util/collect.h"
#include "util/hash.h"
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
	struct ranges mappings;
	struct ranges functions;
};

struct thread {
	uint32_t tid;
	const char *name;
};

struct placed {
	struct binary binary;
	uint64_t address;
	bool in_enclave;
};

struct symbols {
	const struct address_map *addresses;
	size_t nr_taken[NR_MAPPING_KINDS];
	size_t nr_regions;
	struct region *regions;
	struct hash texts, binaries, processes, threads, locations, functions;
	struct process *latest;
	size_t nr_binaries;
	size_t nr_placed;
	struct placed *placed;
};

static const char *text(struct symbols *symbols, const char *string)
{
	return hash_intern_text(&symbols->texts, string ?: "");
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
	struct symbols *symbols = xcalloc(1, sizeof(*symbols));

	allow_many_files();
	symbols->addresses = addresses;
	symbols->placed = xcalloc(nr_placements, sizeof(*symbols->placed));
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

static void release_binary(void *binary)
{
	binary_close(binary);
}

static void release_process(void *process)
{
	free(((struct process *)process)->mappings.all);
	free(((struct process *)process)->functions.all);
}

static void release_location(void *location)
{
	free(((struct location *)location)->layout.rules);
	free(((struct location *)location)->frames);
}

void symbols_close(struct symbols *symbols)
{
	if (!symbols)
		return;
	hash_free(&symbols->locations, release_location);
	for (size_t i = 0; i < symbols->nr_placed; i++)
		binary_close(&symbols->placed[i].binary);
	hash_free(&symbols->binaries, release_binary);
	hash_free(&symbols->processes, release_process);
	hash_free(&symbols->threads, NULL);
	hash_free(&symbols->functions, NULL);
	hash_free(&symbols->texts, NULL);
	free(symbols->regions);
	free(symbols->placed);
	free(symbols);
}

static struct process *find_process(struct symbols *symbols, uint32_t pid)
{
	if (!symbols->latest || symbols->latest->pid != pid)
		symbols->latest =
			hash_intern(&symbols->processes, &pid, sizeof(pid), sizeof(struct process));
	return symbols->latest;
}

static struct thread *find_thread(struct symbols *symbols, uint32_t tid)
{
	return hash_intern(&symbols->threads, &tid, sizeof(tid), sizeof(struct thread));
}

static void take_mapping(void *context, enum mapping_kind kind, struct mapping *mapping)
{
	struct symbols *symbols = context;
	struct region region = { text(symbols, mapping->name), NULL, mapping->start,
				 mapping->offset };
	struct process *process = find_process(symbols, mapping->pid);

	if (kind == MAPPING_THREAD) {
		find_thread(symbols, mapping->start)->name = region.name;
		return;
	}
	if (kind == MAPPING_CODE) {
		const char *const key[] = { region.name, text(symbols, mapping->build_id),
					    text(symbols, mapping->stamp) };

		region.binary =
			hash_intern(&symbols->binaries, key, sizeof(key), sizeof(struct binary));
	}
	ranges_put(kind == MAPPING_CODE ? &process->mappings : &process->functions, mapping->start,
		   mapping->end, symbols->nr_regions);
	symbols->regions = grow(symbols->regions, symbols->nr_regions, sizeof(region));
	symbols->regions[symbols->nr_regions++] = region;
}

static void catch_up(struct symbols *symbols, enum mapping_kind kind)
{
	const struct mappings *mappings = &symbols->addresses->kinds[kind];

	while (symbols->nr_taken[kind] < mappings->count)
		take_mapping(symbols, kind, &mappings->all[symbols->nr_taken[kind]++]);
}

static const struct region *find_region(struct symbols *symbols, const struct ranges *ranges,
					uint64_t address)
{
	const struct range *range = ranges_find(ranges, address);

	return range ? &symbols->regions[range->index] : NULL;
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

/* Fill in the key of a location. Returns whether any code is known to be there. */
static bool resolve(struct symbols *symbols, uint32_t pid, uint64_t address, struct location *key)
{
	const struct region *mapping;

	*key = (struct location){ .kind = LOCATION_FILE };
	catch_up(symbols, MAPPING_CODE);
	mapping = find_region(symbols, &find_process(symbols, pid)->mappings, address);
	for (size_t i = 0; i < symbols->nr_placed; i++)
		if (is_placed(&symbols->placed[i], mapping, address, key))
			return true;
	key->binary = mapping ? mapping->binary : NULL;
	if (mapping && !key->binary->number) {
		key->binary->number = ++symbols->nr_binaries;
		binary_find(key->binary, symbols->addresses);
		if (!strcmp(mapping->name, ENCLAVE_LABEL))
			note("the file of an enclave's code was not found; give it with --enclave FILE");
	}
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
	struct location *location = hash_intern(&symbols->locations, key,
						offsetof(struct location, number), sizeof(*key));

	if (!location->number)
		location->number = symbols->locations.count;
	return location;
}

struct location *locate(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct location key;

	resolve(symbols, pid, address, &key);
	return intern_location(symbols, &key);
}

struct location *locate_caller(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct location key;

	return resolve(symbols, pid, address, &key) ? intern_location(symbols, &key) : NULL;
}

struct location *locate_kernel(struct symbols *symbols, uint64_t address)
{
	if (!address)
		return locate_label(symbols, "[hidden]", KERNEL_FILE);
	return intern_location(symbols, &(struct location){ address, .kind = LOCATION_KERNEL });
}

struct location *locate_label(struct symbols *symbols, const char *name, const char *file)
{
	return intern_location(symbols,
			       &(struct location){
				       .kind = LOCATION_LABEL,
				       .label = symbols_function(symbols, name, file, false),
			       });
}

const struct function *symbols_function(struct symbols *symbols, const char *name, const char *file,
					bool inlined)
{
	struct function key = { text(symbols, name), text(symbols, file), inlined, 0 };
	struct function *function = hash_intern(&symbols->functions, &key,
						offsetof(struct function, number), sizeof(key));

	if (!function->number)
		function->number = symbols->functions.count;
	return function;
}

static void name_in_file(struct symbols *symbols, struct location *location,
			 const struct location *place, bool with_source)
{
	struct source_frame found[MAX_INLINED + 1];
	struct binary *binary = place->binary;

	*found = (struct source_frame){};
	location->nr_frames = with_source ? source_frames(binary, place->address, found) : 1;
	location->frames = xcalloc(location->nr_frames, sizeof(*location->frames));
	for (unsigned int i = 0; i < location->nr_frames; i++) {
		char *name = found[i].inlined ? demangled(found[i].inlined) :
						function_name(binary, place->address);

		location->frames[i] = (struct frame){
			.function = symbols_function(symbols, name, binary->path, found[i].inlined),
			.location = location,
			.source = found[i].file ? text(symbols, found[i].file) : NULL,
			.line = found[i].line,
		};
		free(name);
	}
}

/* Some runtimes write their map only when asked, after the recording has ended. */
static const struct region *find_generated(struct symbols *symbols, uint32_t pid, uint64_t address)
{
	struct process *process = find_process(symbols, pid);

	if (!process->functions.count)
		jit_read(&(struct jit_place){}, pid, symbols->addresses->realtime_ns,
			 &(struct mapping_sink){ take_mapping, symbols });
	return find_region(symbols, &process->functions, address);
}

static const struct function *name_outside_files(struct symbols *symbols,
						 const struct location *place)
{
	const struct region *function;

	if (place->kind == LOCATION_LABEL)
		return place->label;
	if (place->kind == LOCATION_KERNEL) {
		function =
			find_region(symbols, &find_process(symbols, 0)->functions, place->address);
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
	for (int kind = 0; kind < NR_MAPPING_KINDS; kind++)
		catch_up(symbols, kind);
	for (size_t i = 0; i < symbols->locations.count; i++) {
		struct location *location = symbols->locations.entries[i], place = *location;

		/* From /proc alone, a mapping may have been found only after the sample. */
		if (place.kind == LOCATION_MEMORY && !place.binary)
			resolve(symbols, location->pid, location->address, &place);
		if (place.kind == LOCATION_FILE) {
			name_in_file(symbols, location, &place, with_source);
			continue;
		}
		location->nr_frames = 1;
		location->frames = xcalloc(1, sizeof(*location->frames));
		location->frames->function = name_outside_files(symbols, &place);
		location->frames->location = location;
	}
}

const char *symbols_thread_name(struct symbols *symbols, uint32_t tid)
{
	return find_thread(symbols, tid)->name;
}
