// SPDX-License-Identifier: GPL-2.0
/* The name of the variable at an address, from the symbols, and of its member, from DWARF. */
#include <dwarf.h>
#include <inttypes.h>

#include "symbols/binary.h"

/* Of scopes, and of types within types. It also ends a cycle in a damaged file. */
#define MAX_NESTING 16

struct variables {
	GArray *symbols; /* ranges with names */
	GArray *types; /* of Dwarf_Die */
	GArray *typed; /* ranges with indexes of those */
};

static bool type_of(Dwarf_Die *die, Dwarf_Die *type)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr_integrate(die, DW_AT_type, &attribute), type) &&
	       !dwarf_peel_type(type, type);
}

static bool address_of(Dwarf_Die *variable, Dwarf_Addr *address)
{
	Dwarf_Attribute location, indexed;
	Dwarf_Op *operation;
	size_t count;

	if (dwarf_getlocation(dwarf_attr(variable, DW_AT_location, &location), &operation,
			      &count) ||
	    count != 1)
		return false;
	*address = operation->number;
	return operation->atom == DW_OP_addr ||
	       (operation->atom == DW_OP_addrx &&
		!dwarf_getlocation_attr(&location, operation, &indexed) &&
		!dwarf_formaddr(&indexed, address));
}

/* NOLINTNEXTLINE(misc-no-recursion): it ends at MAX_NESTING. */
static void add_types(struct variables *variables, Dwarf_Die die, Dwarf_Addr bias, int depth)
{
	for (int end = dwarf_child(&die, &die); !end; end = dwarf_siblingof(&die, &die)) {
		int tag = dwarf_tag(&die);
		Dwarf_Addr address;
		Dwarf_Word size;
		Dwarf_Die type;

		if (depth < MAX_NESTING && (tag == DW_TAG_namespace || tag == DW_TAG_subprogram ||
					    tag == DW_TAG_lexical_block))
			add_types(variables, die, bias, depth + 1);
		/* The linker leaves the variables that it dropped at address 0. */
		if (tag != DW_TAG_variable || !address_of(&die, &address) || !address ||
		    !type_of(&die, &type) || dwarf_aggregate_size(&type, &size))
			continue;
		ranges_put(&variables->typed, (struct range){ address + bias, address + bias + size,
							      .index = variables->types->len });
		g_array_append_val(variables->types, type);
	}
}

static struct variables *read_variables(Dwfl_Module *module)
{
	struct variables *variables = g_new0(struct variables, 1);
	int count = dwfl_module_getsymtab(module);
	Dwarf_Die die, split;
	Dwarf_CU *unit = NULL;
	Dwarf_Addr bias;
	Dwarf *dwarf = dwfl_module_getdwarf(module, &bias);

	for (int i = 1; i < count; i++) {
		struct range range;
		GElf_Sym symbol;

		range.name =
			dwfl_module_getsym_info(module, i, &symbol, &range.start, NULL, NULL, NULL);
		if (!range.name || GELF_ST_TYPE(symbol.st_info) != STT_OBJECT)
			continue;
		range.end = range.start + symbol.st_size;
		ranges_put(&variables->symbols, range);
	}
	variables->types = g_array_new(false, false, sizeof(die));
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, &split))
		add_types(variables, split.cu ? split : die, bias, 0);
	return variables;
}

void variables_free(struct variables *variables)
{
	if (!variables)
		return;
	ranges_clear(&variables->symbols);
	ranges_clear(&variables->typed);
	g_array_unref(variables->types);
	free(variables);
}

/* These two move @type and @offset into the part that holds the offset, if there is one. */
static bool enter_element(Dwarf_Die *type, uint64_t *offset, bool with_index, GString *name)
{
	Dwarf_Die dimension;
	bool is_flat = !dwarf_child(type, &dimension) && dwarf_siblingof(&dimension, &dimension);
	Dwarf_Word size;

	if (!type_of(type, type) || dwarf_aggregate_size(type, &size) || !size)
		return false;
	if (with_index && is_flat)
		g_string_append_printf(name, "[%" PRIu64 "]", *offset / size);
	else
		g_string_append(name, "[]");
	*offset %= size;
	return true;
}

static bool enter_member(Dwarf_Die *type, uint64_t *offset, GString *name)
{
	Dwarf_Die member;

	for (int end = dwarf_child(type, &member); !end; end = dwarf_siblingof(&member, &member)) {
		Dwarf_Attribute attribute;
		Dwarf_Word start, size;

		if (dwarf_formudata(dwarf_attr(&member, DW_AT_data_member_location, &attribute),
				    &start) ||
		    !type_of(&member, type) || dwarf_aggregate_size(type, &size) ||
		    *offset - start >= size)
			continue;
		/* A base class has no name, and an empty one lies over the first member. */
		if (!dwarf_diename(&member) && size == 1)
			continue;
		if (dwarf_diename(&member))
			g_string_append_printf(name, ".%s", dwarf_diename(&member));
		*offset -= start;
		return true;
	}
	return false;
}

static void add_members(Dwarf_Die type, uint64_t offset, bool with_indexes, GString *name)
{
	bool deeper = true;

	for (int depth = 0; deeper && depth < MAX_NESTING; depth++) {
		int tag = dwarf_tag(&type);

		deeper = tag == DW_TAG_array_type ?
				 enter_element(&type, &offset, with_indexes, name) :
				 (tag == DW_TAG_structure_type || tag == DW_TAG_class_type) &&
					 enter_member(&type, &offset, name);
	}
}

char *variable_name(struct binary *binary, uint64_t address, bool with_indexes)
{
	const struct range *symbol, *typed;
	g_autofree char *plain = NULL;
	GString *name;

	if (!binary->variables)
		binary->variables = read_variables(binary->module);
	symbol = ranges_find(binary->variables->symbols, address);
	if (!symbol)
		return NULL;
	plain = demangled(symbol->name);
	name = g_string_new(plain);
	typed = ranges_find(binary->variables->typed, address);
	if (typed)
		add_members(g_array_index(binary->variables->types, Dwarf_Die, typed->index),
			    address - typed->start, with_indexes, name);
	return g_string_free(name, false);
}
