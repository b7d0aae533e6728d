/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From sampled addresses to functions. During a replay, addresses become locations. Those
 * are named after it, when the recording has told all it knows. Everything here lasts until
 * symbols_close(), and things that are equal are the same pointer.
 */
#ifndef CLI_SYMBOLS_H
#define CLI_SYMBOLS_H

#include "symbols/layout.h"
#include "symbols/mapping.h"

/* What stands for the file of functions that have none. */
#define KERNEL_FILE "[kernel]"
#define JIT_FILE "[jit]"

/* Code from a custom loader: an ELF file whose address 0 is at @address. */
struct placement {
	char *path;
	uint64_t address;
	bool in_enclave; /* instead: at the base of any enclave whose file was not found */
};

struct function {
	const char *name;
	const char *file;
	uintptr_t inlined; /* 0 or 1; this wide so that the key has no padding */
	size_t number; /* from 1 */
};

struct frame {
	const struct function *function;
	const struct location *location;
	const char *source; /* or NULL */
	unsigned int line;
	unsigned int first_line; /* of its function */
	const char *plain_name; /* without scope and parameters; or NULL */
	bool own; /* the user's code, and no library's */
};

enum location_kind {
	LOCATION_FILE, /* at an address that its binary states */
	LOCATION_MEMORY, /* in a process, but in no binary that can be read */
	LOCATION_KERNEL,
	LOCATION_LABEL, /* no address, but a word such as "[hidden]" */
};

struct location {
	/* Its key. */
	uint64_t address;
	uint32_t pid; /* only in memory */
	uint32_t kind;
	struct binary *binary; /* NULL outside all mappings */
	const struct function *label;

	size_t number; /* from 1 */
	bool has_layout; /* it has been looked for */
	struct frame_layout layout;
	unsigned int nr_frames;
	struct frame *frames; /* inlined ones first; the last is the function that holds them */
};

struct symbols;

/* For the whole process: whether missing files are sought on the servers in $DEBUGINFOD_URLS. */
int symbols_use_debuginfod(bool wanted);
int symbols_open(struct symbols **result, const struct address_map *addresses,
		 const struct placement *placements, size_t nr_placements);
void symbols_close(struct symbols *symbols);

/* By the mappings that the replay has come to. */
struct location *locate(struct symbols *symbols, uint32_t pid, uint64_t address);
/* The same, but NULL if no code is known to be there. */
struct location *locate_caller(struct symbols *symbols, uint32_t pid, uint64_t address);
struct location *locate_kernel(struct symbols *symbols, uint64_t address);
/* Its texts are constants. */
struct location *locate_label(struct symbols *symbols, const char *name, const char *file);

/* The binary whose image holds a data address, and the address that it states; or NULL. */
struct binary *symbols_find_image(struct symbols *symbols, uint32_t pid, uint64_t address,
				  uint64_t *stated);

/* One in a file needs nothing more from the recording. Returns whether it has its frames. */
bool symbols_name_in_file(struct symbols *symbols, struct location *location);
/* Give all new locations their frames. Only @with_source do those have lines, or are inlined. */
void symbols_name_all(struct symbols *symbols, bool with_source);
/* All of them, by their numbers. */
const GPtrArray *symbols_locations(const struct symbols *symbols);
/* The binaries that any of those is in, for the caller to unref. */
GPtrArray *symbols_binaries(const struct symbols *symbols);
/* An address that a binary states. */
struct location *locate_in_file(struct symbols *symbols, struct binary *binary, uint64_t address);
/* After that: the thread's latest name, or NULL. */
const char *symbols_thread_name(struct symbols *symbols, uint32_t tid);
const struct function *symbols_function(struct symbols *symbols, const char *name, const char *file,
					bool inlined);

/* unwind.c */
#define TRUNCATED_LABEL "[truncated]"
#define UNKNOWN_CALLER_LABEL "[unknown caller]"
#define MAX_LOCATIONS (2 * RAWPMC_MAX_STACK_DEPTH)

/*
 * Fill @stack, which has room for MAX_LOCATIONS, from the sampled address outwards. @addresses
 * may be NULL, or gets where each that is no label was in memory.
 */
size_t unwind_sample(struct symbols *symbols, const struct rawpmc_record *record,
		     const struct rawpmc_site *site, struct location **stack, uint64_t *addresses);

#endif /* CLI_SYMBOLS_H */
