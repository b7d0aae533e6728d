// SPDX-License-Identifier: GPL-2.0
/* The name of the function at an address: from the symbols, the PLT or the unwind tables. */
#include <dwarf.h>
#include <inttypes.h>
/* Or libiberty declares a basename() of its own. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "symbols/binary.h"
#include "symbols/enclave.h"

/* An interrupt in an enclave is seen at the ENCLU instruction that will resume it. */
#define ENCLU "\x0f\x01\xd7"

struct symbol {
	uint64_t start, end;
	const char *name;
	bool sized; /* else it ends with its section, or at the next symbol */
	int rank; /* among the names of one function, the lowest is shown */
};

char *demangled(const char *name)
{
	char *bare = g_strndup(name, strcspn(name, "@"));
	/* Rust's older names are valid in C++ too. */
	char *plain = rust_demangle(bare, 0) ?:
			      cplus_demangle_v3(bare, DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP);

	if (!plain)
		return bare;
	free(bare);
	return plain;
}

/* "write" before "__write", and either before a local alias. */
static int rank_of(const char *name, const GElf_Sym *symbol)
{
	return (GELF_ST_BIND(symbol->st_info) == STB_LOCAL ? 1 << 16 : 0) +
	       ((int)strspn(name, "_") << 8) + (int)strnlen(name, 255);
}

static void add_symbol(GArray *symbols, Dwfl_Module *module, int index)
{
	struct symbol symbol;
	GElf_Shdr section;
	GElf_Word number;
	Dwarf_Addr bias;
	GElf_Sym entry;
	Elf *elf;

	symbol.name =
		dwfl_module_getsym_info(module, index, &entry, &symbol.start, &number, &elf, &bias);
	if (!symbol.name || !*symbol.name || !gelf_getshdr(elf_getscn(elf, number), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR))
		return;
	symbol.sized = entry.st_size;
	symbol.end = symbol.sized ? symbol.start + entry.st_size :
				    section.sh_addr + section.sh_size + bias;
	symbol.rank = rank_of(symbol.name, &entry);
	g_array_append_val(symbols, symbol);
}

/* Later ones override earlier ones. */
static int by_place(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->sized != b->sized)
		return COMPARE(a->sized, b->sized);
	return COMPARE(b->end, a->end) ?: COMPARE(b->rank, a->rank) ?: strcmp(b->name, a->name);
}

/* libdw would search all symbols for each address. */
static void read_symbols(struct binary *binary)
{
	g_autoptr(GArray) symbols = g_array_new(false, false, sizeof(struct symbol));
	int count = dwfl_module_getsymtab(binary->module);
	uint64_t function_end = 0;

	for (int i = 1; i < count; i++)
		add_symbol(symbols, binary->module, i);
	g_array_sort(symbols, by_place);
	for (size_t i = 0; i < symbols->len; i++) {
		struct symbol *symbol = &g_array_index(symbols, struct symbol, i);

		/* A label inside a function is not one of its own. */
		if (!symbol->sized && symbol->start < function_end)
			continue;
		if (!symbol->sized && i + 1 < symbols->len && symbol[1].start < symbol->end)
			symbol->end = symbol[1].start;
		if (symbol->sized && symbol->end > function_end)
			function_end = symbol->end;
		ranges_put(&binary->symbols,
			   (struct range){ symbol->start, symbol->end, .name = symbol->name });
	}
	binary->has_symbols = true;
}

const char *symbol_at(struct binary *binary, uint64_t address)
{
	const struct range *range;

	if (!binary->has_symbols)
		read_symbols(binary);
	range = ranges_find(binary->symbols, address);
	return range ? range->name : NULL;
}

/* Stripping leaves the index of the unwind tables, which lists where each function starts. */
static uint64_t function_start(struct binary *binary, uint64_t address)
{
	static const uint8_t usual[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					 DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	int32_t header[3], entry[2];
	Dwarf_Frame *rules = binary_unwind_rules(binary, address);
	uint64_t start = address;
	const uint8_t *bytes;
	size_t low = 0, high;
	GElf_Shdr index;

	if (!rules)
		return address;
	free(rules);
	if (!binary_section(binary, ".eh_frame_hdr", &index) || index.sh_size < sizeof(header))
		return address;
	bytes = binary_bytes(binary, index.sh_addr, index.sh_size);
	if (!bytes || memcmp(bytes, usual, sizeof(usual)) != 0)
		return address;
	for (high = (index.sh_size - sizeof(header)) / sizeof(entry); low < high;) {
		size_t middle = low + (high - low) / 2;

		memcpy(entry, bytes + sizeof(header) + middle * sizeof(entry), sizeof(entry));
		if (index.sh_addr + entry[0] > address) {
			high = middle;
			continue;
		}
		start = index.sh_addr + entry[0];
		low = middle + 1;
	}
	return start;
}

struct range function_range(struct binary *binary, uint64_t address)
{
	if (symbol_at(binary, address))
		return *ranges_find(binary->symbols, address);
	return (struct range){ .start = function_start(binary, address), .end = address + 1 };
}

char *function_name(struct binary *binary, uint64_t address)
{
	const uint8_t *code = binary_bytes(binary, address, strlen(ENCLU));
	const char *name = symbol_at(binary, address);
	char *target, *stub;

	if (code && !memcmp(code, ENCLU, strlen(ENCLU)))
		return g_strdup(ENCLAVE_LABEL);
	if (name)
		return demangled(name);
	name = plt_target(binary, address);
	if (!name)
		return g_strdup_printf("%s+0x%" PRIx64, basename(binary->path),
				       function_start(binary, address));
	target = demangled(name);
	stub = g_strdup_printf("%s@plt", target);
	free(target);
	return stub;
}
