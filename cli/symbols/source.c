// SPDX-License-Identifier: GPL-2.0
/* Source lines and inlined functions, from DWARF. */
#include <dwarf.h>

#include "symbols/binary.h"

/* Entries by the addresses of their code. */
struct scopes {
	GArray *all; /* of Dwarf_Die */
	GArray *ranges;
};

/* libdw's own search needs .debug_aranges, which clang leaves out, and is slow in a large unit. */
struct source_index {
	Dwarf_Addr bias;
	struct scopes units;
	struct scopes *functions; /* of each unit, once it has been needed */
};

static int add_scope(Dwarf_Die *die, void *context)
{
	struct scopes *scopes = context;
	Dwarf_Addr base, start, end;

	/* The linker leaves the functions that it dropped at address 0. */
	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start)
			ranges_put(&scopes->ranges,
				   (struct range){ start, end, .index = scopes->all->len });
	g_array_append_val(scopes->all, *die);
	return DWARF_CB_OK;
}

static struct source_index *index_units(Dwfl_Module *module)
{
	struct source_index *index = g_new0(struct source_index, 1);
	Dwarf *dwarf = dwfl_module_getdwarf(module, &index->bias);
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;

	index->units.all = g_array_new(false, false, sizeof(die));
	while (dwarf && !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL))
		add_scope(&die, &index->units);
	index->functions = g_new0(struct scopes, index->units.all->len);
	return index;
}

static void free_scopes(struct scopes *scopes)
{
	g_clear_pointer(&scopes->all, g_array_unref);
	ranges_clear(&scopes->ranges);
}

void source_index_free(struct source_index *index)
{
	if (!index)
		return;
	for (size_t i = 0; i < index->units.all->len; i++)
		free_scopes(&index->functions[i]);
	free(index->functions);
	free_scopes(&index->units);
	free(index);
}

static bool find_function(struct scopes *functions, Dwarf_Die unit, uint64_t address,
			  Dwarf_Die *function)
{
	const struct range *range;
	Dwarf_Die split;
	uint8_t type;

	if (!functions->all) {
		functions->all = g_array_new(false, false, sizeof(unit));
		if (!dwarf_cu_info(unit.cu, NULL, &type, NULL, &split, NULL, NULL, NULL) &&
		    type == DW_UT_skeleton && split.cu)
			unit = split;
		dwarf_getfuncs(&unit, add_scope, functions, 0);
	}
	range = ranges_find(functions->ranges, address);
	if (range)
		*function = g_array_index(functions->all, Dwarf_Die, range->index);
	return range;
}

/* Move to the block or inlined call inside @scope that holds the address, if there is one. */
static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
	for (int end = dwarf_child(scope, scope); !end; end = dwarf_siblingof(scope, scope))
		if ((dwarf_tag(scope) == DW_TAG_inlined_subroutine ||
		     dwarf_tag(scope) == DW_TAG_lexical_block) &&
		    dwarf_haspc(scope, address) > 0)
			return true;
	return false;
}

static const char *inlined_name(Dwarf_Die *call)
{
	static const int names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;
	const char *name = NULL;

	for (size_t i = 0; !name && i < ARRAY_SIZE(names); i++)
		name = dwarf_formstring(dwarf_attr_integrate(call, names[i], &attribute));
	return name ?: "[unknown]";
}

static struct source_frame call_site(Dwarf_Die *call)
{
	struct source_frame frame = {};
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word number;
	Dwarf_Die unit;

	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &number))
		frame.line = (int)number;
	if (!dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &number) &&
	    !dwarf_getsrcfiles(dwarf_diecu(call, &unit, NULL, NULL), &files, NULL))
		frame.file = dwarf_filesrc(files, number, NULL, NULL);
	return frame;
}

static void describe_function(struct source_frame *frame, Dwarf_Die *function)
{
	Dwarf_Attribute attribute;

	frame->plain_name = dwarf_diename(function);
	dwarf_decl_line(function, &frame->first_line);
	dwarf_formflag(dwarf_attr_integrate(function, DW_AT_artificial, &attribute),
		       &frame->artificial);
}

bool binary_has_source(const struct binary *binary)
{
	return binary->source && binary->source->units.all->len;
}

unsigned int source_frames(struct binary *binary, uint64_t address,
			   struct source_frame frames[MAX_INLINED + 1])
{
	Dwarf_Die calls[MAX_INLINED], scope, holder, *unit;
	struct source_index *index;
	unsigned int nr_calls = 0;
	const struct range *range;
	Dwarf_Line *line;

	if (!binary->source)
		binary->source = index_units(binary->module);
	index = binary->source;
	address -= index->bias;
	*frames = (struct source_frame){};
	range = ranges_find(index->units.ranges, address);
	if (!range)
		return 1;

	unit = &g_array_index(index->units.all, Dwarf_Die, range->index);
	line = dwarf_getsrc_die(unit, address);
	if (line && !dwarf_lineno(line, &frames->line))
		frames->file = dwarf_linesrc(line, NULL, NULL);
	if (!find_function(&index->functions[range->index], *unit, address, &scope))
		return 1;
	holder = scope;
	while (nr_calls < MAX_INLINED && enter_scope(&scope, address))
		if (dwarf_tag(&scope) == DW_TAG_inlined_subroutine)
			calls[nr_calls++] = scope;
	for (unsigned int i = 0; i < nr_calls; i++) {
		frames[i].inlined = inlined_name(&calls[nr_calls - 1 - i]);
		describe_function(&frames[i], &calls[nr_calls - 1 - i]);
		frames[i + 1] = call_site(&calls[nr_calls - 1 - i]);
	}
	describe_function(&frames[nr_calls], &holder);
	return nr_calls + 1;
}
