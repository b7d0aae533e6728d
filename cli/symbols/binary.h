/* SPDX-License-Identifier: GPL-2.0 */
/* An ELF file and its separate debug file. Addresses here are those that the file states. */
#ifndef CLI_SYMBOLS_BINARY_H
#define CLI_SYMBOLS_BINARY_H

#include <elfutils/libdwfl.h>

#include "symbols/mapping.h"
#include "symbols/ranges.h"

struct binary {
	/* As recorded. These three are its key. */
	const char *path;
	const char *build_id;
	const char *stamp;

	size_t number; /* from 1; 0 until it has been looked for */
	const char *excuse; /* the name of all its functions, if it cannot be used */
	const struct address_map *addresses; /* of its recording, or NULL */
	FILE *files[NR_FILE_ROLES]; /* that it was read from, or NULL */
	Dwfl *session;
	Dwfl_Module *module;
	Elf *elf;
	GElf_Phdr segment; /* the latest that was looked up */
	bool has_symbols; /* they have been read */
	GArray *symbols; /* ranges with names */
	struct source_index *source;
	struct variables *variables;
};

/* binary.c */
/* Find the file that was recorded, or set the excuse. */
void binary_find(struct binary *binary, const struct address_map *addresses);
/* Take whatever is at its path. Returns the reason for a failure, or NULL. */
const char *binary_open(struct binary *binary);
void binary_close(struct binary *binary);
/* The bytes of one of its files, or NULL if it has no such file. */
GMappedFile *binary_map(const struct binary *binary, enum rawpmc_file_role role);
/* Whether it was a file, which has changed or is gone. */
bool binary_is_lost(const struct binary *binary);
/* Whether the file at its path is still the one that was recorded. */
bool binary_is_in_place(const struct binary *binary);
/* These return false for a place outside the loaded segments. */
bool binary_offset_to_address(struct binary *binary, uint64_t offset, uint64_t *address);
/* For the start of an executable mapping, which may lie before its segment. */
bool binary_code_page_address(const struct binary *binary, uint64_t offset, uint64_t *address);
bool binary_holds(struct binary *binary, uint64_t address);
/* The same, with the zeros that the loader adds to a segment. */
bool binary_occupies(const struct binary *binary, uint64_t address);
/* The @size bytes at an address, or NULL. */
const uint8_t *binary_bytes(struct binary *binary, uint64_t address, size_t size);
bool binary_section(struct binary *binary, const char *name, GElf_Shdr *header);
/* How to find the caller from there, for the caller to free; or NULL. */
Dwarf_Frame *binary_unwind_rules(struct binary *binary, uint64_t address);

/* functions.c: the caller frees these names. */
char *function_name(struct binary *binary, uint64_t address);
char *demangled(const char *name);
/* The name as the file has it and keeps it, or NULL. */
const char *symbol_at(struct binary *binary, uint64_t address);
/* The code of the function at an address. Without a symbol, only its start is known. */
struct range function_range(struct binary *binary, uint64_t address);

/* variables.c: a name such as "table[].key" for the caller to free, or NULL. */
char *variable_name(struct binary *binary, uint64_t address, bool with_indexes);
void variables_free(struct variables *variables);

/* plt.c: the symbol that the stub at an address leads to, or NULL. */
const char *plt_target(struct binary *binary, uint64_t address);
/* How many words lie on top of the return address there, or -1 outside the stubs. */
int plt_pushed_words(struct binary *binary, uint64_t address);

/* source.c */
#define MAX_INLINED 64

struct source_frame {
	const char *inlined; /* the mangled name of the function, if it is inlined */
	const char *file; /* or NULL */
	int line;
	const char *plain_name; /* of the function, as its source has it; or NULL */
	int first_line; /* of the function */
	bool artificial; /* the compiler wrote it */
};

/* The innermost comes first, and the last is not inlined. Returns their number, at least 1. */
unsigned int source_frames(struct binary *binary, uint64_t address,
			   struct source_frame frames[MAX_INLINED + 1]);
void source_index_free(struct source_index *index);
/* After source_frames(): whether any of its code has a source. */
bool binary_has_source(const struct binary *binary);

/* own.c: whether a frame is in the user's code, and not in a library's or the compiler's. */
bool is_own_code(const struct binary *binary, const char *name, const struct source_frame *frame);

#endif /* CLI_SYMBOLS_BINARY_H */
