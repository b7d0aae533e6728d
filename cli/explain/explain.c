// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "query/query.h"
#include "commands.h"
#include "events/resolve.h"
#include "events/table.h"

#define MAX_NAMES 8

/* The entries that have an encoding's code. */
struct search {
	struct visitor visitor;
	const struct encoding *encoding;
	uint64_t event_bits;
	uint64_t compared; /* the bits in which they must agree */
	unsigned int found;
};

static void print_label(const char *label)
{
	printf("  %-10s", label);
}

static void print_line(const char *label, const char *text)
{
	print_label(label);
	print_text(text, 0);
	putchar('\n');
}

static const char *rings_text(uint64_t rings)
{
	if (rings == SELECT_RINGS)
		return "user and kernel mode";
	return rings == RAWPMC_SELECT_USR ? "user mode only" : "kernel mode only";
}

static void print_states(uint64_t umask)
{
	static const char *const states[] = { "I (a miss)", "S", "E", "M" };
	const char *lead = ": lines in state ";

	for_each_bit(bit, umask & 0xf) {
		printf("%s%s", lead, states[bit]);
		lead = ", ";
	}
}

static void print_fields(const struct core *core, uint64_t select, uint64_t event_bits)
{
	static const struct {
		uint64_t uarchs;
		uint64_t bits;
		const char *label, *meaning;
	} fields[] = {
		{ ANY_INTEL, SELECT_INTEL_UMASK2, "umask2", "the umask's second byte" },
		{ ~0ULL, SELECT_CMASK, "cmask", "count cycles with at least this many events" },
		{ ~0ULL, SELECT_INVERT, "inv", "turn the cmask's test round" },
		{ ANY_INTEL, SELECT_INTEL_EQUAL, "eq", "test for exactly the cmask" },
		{ ~0ULL, SELECT_EDGE, "edge", "count the times that the condition begins" },
		{ ANY_INTEL, RAWPMC_SELECT_ANY, "any", "count both threads of the core" },
		{ ANY_INTEL, SELECT_INTEL_IN_TX, "in_tx", "count only inside transactions" },
		{ ANY_INTEL, SELECT_INTEL_IN_TX_CHECKPOINT, "in_tx_cp",
		  "omit aborted transactions" },
		{ ANY_AMD, SELECT_AMD_GUEST, "guest", "count in virtual machines" },
		{ ANY_AMD, SELECT_AMD_HOST, "host", "count outside virtual machines" },
	};

	print_label("selector");
	printf("0x%06llx, to which the module adds the enable bit\n", (unsigned long long)select);
	print_label("event");
	printf("0x%02x\n", (unsigned int)select_get(select, event_bits));
	print_label("umask");
	printf("0x%02x", (unsigned int)select_get(select, SELECT_UMASK));
	if (p6_takes_states(core, select))
		print_states(select_get(select, SELECT_UMASK));
	putchar('\n');
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		if (!(fields[i].uarchs & core->uarch) || !(select & fields[i].bits))
			continue;
		print_label(fields[i].label);
		printf("%u: %s\n", (unsigned int)select_get(select, fields[i].bits),
		       fields[i].meaning);
	}
}

static void print_needs(const struct constraint *constraint)
{
	print_line("counters", counters_text(constraint->counters).text);
	if (constraint->pair)
		print_line("", "with the next counter too, as it can pass 15 a cycle");
	if (constraint->alone)
		print_line("", "with no other event on a general counter");
	if (!constraint->extras)
		return;
	print_label("extra");
	printf("%#llx in %s register\n", (unsigned long long)constraint->extra_value,
	       constraint->extras == 1 << RAWPMC_EXTRA_FRONTEND ? "the front-end" :
								  "an offcore-response");
}

static bool wants_all(struct visitor *visitor, const char *name, const char *description)
{
	return true;
}

static void print_name(const char *label, const struct entry *entry, bool with_code)
{
	char *text = with_code ? xasprintf("0x%04llx is %s", (unsigned long long)entry->select,
					   entry->name) :
				 xasprintf("%s: %s", entry->name, entry->description);

	print_line(label, text);
	free(text);
	if (entry->errata && !with_code)
		print_line("errata", entry->errata);
}

static void visit(struct visitor *visitor, const struct entry *entry)
{
	struct search *search = (struct search *)visitor;
	const struct encoding *encoding = search->encoding;
	bool relative = search->compared == search->event_bits;
	uint64_t select = encoding->select;

	if (entry->has_value && encoding->constraint.extras & ~(1 << RAWPMC_EXTRA_FRONTEND) &&
	    (entry->select & SELECT_CODE) == encoding->offcore_codes[0])
		select = (select & ~SELECT_CODE) | encoding->offcore_codes[0];
	if ((entry->select ^ select) & search->compared)
		return;
	if (!relative && entry->value != encoding->constraint.extra_value)
		return;
	/* A fixed counter's pseudo-code is not that of a raw event. */
	if (!(entry->counters & GENERAL_COUNTERS) && !encoding->entry.name)
		return;
	if (search->found < MAX_NAMES)
		print_name(search->found ? "" : relative ? "related" : "name", entry, relative);
	search->found++;
}

static unsigned int print_matches(struct core *core, struct search search, uint64_t compared)
{
	search.compared = compared;
	if (!catalog_each(core, &search.visitor) && search.found > MAX_NAMES) {
		print_label("");
		printf("and %u more\n", search.found - MAX_NAMES);
	}
	return search.found;
}

/* The names for the whole selector, or else for its code, or else for its event. */
static void print_names(struct core *core, const struct encoding *encoding, uint64_t event_bits)
{
	struct search search = { { wants_all, visit }, encoding, event_bits, 0, 0 };
	uint64_t code_bits = event_bits | SELECT_UMASK | SELECT_INTEL_UMASK2;

	if (print_matches(core, search, ~SELECT_RINGS))
		return;
	if (encoding->select & ~(code_bits | SELECT_RINGS) &&
	    print_matches(core, search, code_bits))
		return;
	if (encoding->entry.name) {
		print_name("name", &encoding->entry, false);
		return;
	}
	if (p6_takes_states(core, encoding->select)) {
		print_matches(core, search, event_bits);
		return;
	}
	if (!catalog_has_table(core)) {
		print_line(
			"name",
			"unknown, as there is no table for this CPU; see 'rawpmc tables --help'");
		return;
	}
	print_line("name", "none: undefined in this CPU's tables, so it may count nothing");
	if (print_matches(core, search, event_bits))
		print_line("", "some events let such umasks be combined");
}

static void explain_on(struct core *core, const struct spec *spec, const struct encoding *encoding)
{
	uint64_t event_bits = SELECT_EVENT | (core->uarch & ANY_AMD ? SELECT_AMD_EVENT_HIGH : 0);
	struct long_text warning = encoding_warning(core, encoding);

	printf("%s on %s\n", spec->column, core->title);
	if (encoding->select & ~SELECT_RINGS || (encoding->select && !encoding->entry.name)) {
		print_names(core, encoding, event_bits);
		if (encoding->entry.name)
			print_line("source", encoding->entry.source);
		if (encoding->entry.counters & GENERAL_COUNTERS)
			print_fields(core, encoding->select, event_bits);
		print_line("rings", rings_text(encoding->select & SELECT_RINGS));
	}
	if (!encoding->constraint.counters) {
		print_line("refused", encoding->reason.text);
		return;
	}
	print_needs(&encoding->constraint);
	if (*warning.text)
		print_line("warning", warning.text);
	if (encoding->entry.from_libpfm && *catalog_advice(core).text)
		note("%s", catalog_advice(core).text);
}

static void explain_software(const struct spec *spec)
{
	const struct software_event *event = software_events;

	while (event->name &&
	       (event->kind != spec->kind ||
		(event->symbol && (!spec->flags || strcmp(event->symbol, spec->name)))))
		event++;
	printf("%s\n", spec->column);
	print_line("software", event->name ? event->description : "Calls of a kernel function");
	if (*spec->name)
		print_line("probe", spec->name);
	if (spec->rings)
		print_line("rings", rings_text(spec->rings));
	print_line("counters", "none needed");
}

static int explain_hardware(struct cores *cores, const struct spec *spec)
{
	struct encoding encodings[MAX_CORE_KINDS];
	bool counted = false, known = false;

	for (unsigned int i = 0; i < cores->count; i++) {
		int err = table_load(&cores->kinds[i]) ?:
				  resolve(&cores->kinds[i], spec, &encodings[i]);

		if (err)
			return explain_error(err);
		counted |= encodings[i].constraint.counters != 0;
		known |= !encodings[i].unknown;
	}
	if (!known)
		return explain_error(refuse_unknown(cores, spec));
	for (unsigned int i = 0; i < cores->count; i++)
		explain_on(&cores->kinds[i], spec, &encodings[i]);
	return counted ? STATUS_OK : STATUS_USAGE;
}

static int explain_events(struct query *query)
{
	struct spec_list *list = xcalloc(1, sizeof(*list));
	int status = STATUS_OK;

	for (char **word = query->words; !status && *word; word++)
		status = explain_error(spec_parse_list(list, *word));
	if (!status && !list->count)
		status = bad_usage("explain needs an event, as in 'rawpmc explain 0x412e'");
	for (unsigned int i = 0; !status && i < list->count; i++) {
		fputs(i ? "\n" : "", stdout);
		if (spec_is_hardware(&list->specs[i]))
			status = explain_hardware(&query->cores, &list->specs[i]);
		else
			explain_software(&list->specs[i]);
	}
	free(list);
	return status;
}

static int run_explain(struct options *options)
{
	return run_query(options, explain_events);
}

const struct command explain_command = {
	.name = "explain",
	.summary = "decode an event",
	.arguments = "[OPTIONS] EVENT...",
	.purpose = "Decode an event's bits, name it, and say where and whether it counts.\n"
		   "Needs neither the module nor root. The status is 2 if it cannot be counted.",
	.examples = "  rawpmc explain 0x0f2e --cpu pentium-m\n"
		    "  rawpmc explain cpu/event=0x0e,umask=0x01,cmask=1,inv/u\n"
		    "  rawpmc explain mem_load_retired.l3_miss --cpu skylake\n",
	.run = run_explain,
};
