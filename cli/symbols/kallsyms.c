// SPDX-License-Identifier: GPL-2.0
/*
 * Kernel addresses change with every boot, so a recording carries the names that it needs.
 * Each is written when it is first sampled, and so survives a recorder that is killed.
 */
#include "util/set.h"
#include "symbols/tracker.h"

/* Code that kallsyms does not list must not be given to a distant function. */
#define MAX_FUNCTION_SIZE 0x10000

struct symbol {
	uint64_t start;
	char *name; /* NULL for data, which only ends the function before it */
	size_t line;
	bool written;
};

static const char *source = KALLSYMS;
static GArray *symbols;
static GHashTable *unnamed; /* sampled addresses */

static struct symbol *symbol_in(size_t index)
{
	return &g_array_index(symbols, struct symbol, index);
}

/* Of several names for one address, the last counts: a function, and the first one listed. */
static int by_start(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	return COMPARE(!!a->name, !!b->name) ?: COMPARE(b->line, a->line);
}

/* Lines are "ADDRESS TYPE NAME", perhaps with a tab and "[MODULE]", and not in order. */
static void read_symbols(FILE *file)
{
	char *line = NULL, *rest;
	size_t size = 0;

	while (getline(&line, &size, file) > 0) {
		uint64_t start = strtoull(line, &rest, 16);
		struct symbol symbol = { start, .line = symbols->len };
		bool code = strnlen(rest, 4) == 4 && strchr("tTwW", rest[1]);

		/* The kernel hides its addresses from this user. */
		if (code && !start)
			break;
		*strchrnul(rest, '\n') = '\0';
		if (strchr(rest, '\t'))
			*strchr(rest, '\t') = ' ';
		symbol.name = code ? g_strdup(rest + 3) : NULL;
		g_array_append_val(symbols, symbol);
	}
	free(line);
}

static void reload(void)
{
	g_autoptr(FILE) file = fopen(source, "re");

	for (size_t i = 0; i < symbols->len; i++)
		free(symbol_in(i)->name);
	g_array_set_size(symbols, 0);
	if (file)
		read_symbols(file);
	g_array_sort(symbols, by_start);
}

void kallsyms_load(const char *path)
{
	source = path;
	if (symbols)
		return;
	symbols = g_array_new(false, false, sizeof(struct symbol));
	unnamed = g_hash_table_new_full(g_int64_hash, g_int64_equal, free, NULL);
	reload();
}

/* Returns whether the address is in a known function. */
static bool put_function(uint64_t address, const struct mapping_sink *sink)
{
	size_t low = 0, high = symbols->len;
	struct mapping function = {};

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbol_in(middle)->start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || !symbol_in(low - 1)->name ||
	    address - symbol_in(low - 1)->start >= MAX_FUNCTION_SIZE)
		return false;
	if (symbol_in(low - 1)->written)
		return true;
	symbol_in(low - 1)->written = true;
	function.name = symbol_in(low - 1)->name;
	function.start = symbol_in(low - 1)->start;
	function.end = function.start + MAX_FUNCTION_SIZE;
	if (low < symbols->len && symbol_in(low)->start - function.start < MAX_FUNCTION_SIZE)
		function.end = symbol_in(low)->start;
	put_mapping(sink, MAPPING_KERNEL, &function);
	return true;
}

void kallsyms_name(uint64_t address, const struct mapping_sink *sink)
{
	kallsyms_load(source);
	if (!put_function(address, sink))
		set_intern(unnamed, NULL, &address, sizeof(address), sizeof(address));
}

/* What has no name yet may be in a module or a BPF program that came during the run. */
void kallsyms_flush(const struct mapping_sink *sink)
{
	GHashTableIter addresses;
	void *address;

	if (!symbols)
		return;
	if (g_hash_table_size(unnamed))
		reload();
	g_hash_table_iter_init(&addresses, unnamed);
	while (g_hash_table_iter_next(&addresses, &address, NULL))
		put_function(*(const uint64_t *)address, sink);
	g_hash_table_remove_all(unnamed);
	for (size_t i = 0; i < symbols->len; i++)
		symbol_in(i)->written = false;
}
