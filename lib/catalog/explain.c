// SPDX-License-Identifier: MIT
/* Taking an event apart: the fields of its selector, and the names that it goes by. */
#include <stdlib.h>
#include <string.h>

#include "catalog/handle.h"
#include "events/uncore.h"

#define MAX_NAMES 8

/* The fields after the event and the umask. */
static const struct {
	uint64_t uarchs;
	uint64_t bits;
	const char *name, *meaning;
} options[] = {
	{ ANY_INTEL, SELECT_INTEL_UMASK2, "umask2", "the umask's second byte" },
	{ ~0ULL, SELECT_CMASK, "cmask", "count cycles with at least this many events" },
	{ ~0ULL, SELECT_INVERT, "inv", "turn the cmask's test round" },
	{ ANY_INTEL, SELECT_INTEL_EQUAL, "eq", "test for exactly the cmask" },
	{ ~0ULL, SELECT_EDGE, "edge", "count the times that the condition begins" },
	{ ANY_INTEL, RAWPMC_SELECT_ANY, "any", "count both threads of the core" },
	{ ANY_INTEL, SELECT_INTEL_IN_TX, "in_tx", "count only inside transactions" },
	{ ANY_INTEL, SELECT_INTEL_IN_TX_CHECKPOINT, "in_tx_cp", "omit aborted transactions" },
	{ ANY_AMD, SELECT_AMD_GUEST, "guest", "count in virtual machines" },
	{ ANY_AMD, SELECT_AMD_HOST, "host", "count outside virtual machines" },
};

#define MAX_FIELDS (2 + ARRAY_SIZE(options))

/* An explanation, what it points to, and the search for its names. */
struct explainer {
	struct visitor visitor;
	struct core *core;
	const struct encoding *encoding;
	uint64_t event_bits;
	uint64_t compared; /* the bits in which a name's selector must agree */
	struct rawpmc_explanation explanation;
	struct shown_event event;
	struct long_text warning, states;
	struct {
		struct shown_event shown;
		char name[256], description[4096];
	} names[MAX_NAMES];
	const struct rawpmc_entry *name_list[MAX_NAMES + 1];
	unsigned int nr_fields;
	struct rawpmc_field fields[MAX_FIELDS];
	const struct rawpmc_field *field_list[MAX_FIELDS + 1];
};

static void add_field(struct explainer *explainer, const char *name, uint64_t bits,
		      const char *meaning)
{
	struct rawpmc_field *field = &explainer->fields[explainer->nr_fields];

	*field = (struct rawpmc_field){ name, meaning,
					select_get(explainer->encoding->select, bits) };
	explainer->field_list[explainer->nr_fields++] = field;
}

static void add_fields(struct explainer *explainer)
{
	static const char *const states[] = { "I (a miss)", "S", "E", "M" };
	uint64_t select = explainer->encoding->select;
	char *text = explainer->states.text;

	if (p6_takes_states(explainer->core, select))
		for_each_bit(bit, select_get(select, SELECT_UMASK) & 0xf)
			sprintf(strchr(text, '\0'), "%s%s", *text ? ", " : "lines in state ",
				states[bit]);
	add_field(explainer, "event", explainer->event_bits, NULL);
	add_field(explainer, "umask", SELECT_UMASK, *text ? text : NULL);
	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (options[i].uarchs & explainer->core->uarch && select & options[i].bits)
			add_field(explainer, options[i].name, options[i].bits, options[i].meaning);
}

static void add_name(struct explainer *explainer, struct entry entry)
{
	unsigned int index = explainer->explanation.nr_names++;
	typeof(*explainer->names) *name;
	struct encoding encoding;

	if (index >= MAX_NAMES)
		return;
	name = &explainer->names[index];
	/* An entry's text may last only as long as its visit. */
	snprintf(name->name, sizeof(name->name), "%s", entry.name);
	snprintf(name->description, sizeof(name->description), "%s", entry.description ?: "");
	entry.name = name->name;
	entry.description = name->description;
	resolve_entry(explainer->core, &entry, &encoding);
	show_event(&name->shown, explainer->event.entry.core, &encoding);
	explainer->name_list[index] = &name->shown.entry;
}

static bool wants_all(struct visitor *visitor, const char *name, const char *description)
{
	return true;
}

static void add_if_same(struct visitor *visitor, const struct entry *entry)
{
	struct explainer *explainer = outer(visitor, struct explainer);
	const struct encoding *encoding = explainer->encoding;
	uint64_t select = encoding->select;

	if (entry->has_value && encoding->constraint.extras & ~(1 << RAWPMC_EXTRA_FRONTEND) &&
	    (entry->select & SELECT_CODE) == encoding->offcore_codes[0])
		select = (select & ~SELECT_CODE) | encoding->offcore_codes[0];
	if ((entry->select ^ select) & explainer->compared)
		return;
	if (explainer->compared != explainer->event_bits &&
	    entry->value != encoding->constraint.extra_value)
		return;
	/* A fixed counter's pseudo-code is not that of a raw event. */
	if (entry->counters & GENERAL_COUNTERS || encoding->entry.name)
		add_name(explainer, *entry);
}

/* A bad entry elsewhere in the table ends the search, but is no fault of this event. */
static bool add_matches(struct explainer *explainer, uint64_t compared)
{
	explainer->compared = compared;
	catalog_each(explainer->core, &explainer->visitor);
	return explainer->explanation.nr_names;
}

/* The names for the whole selector, or else for its code, or else for its event. Returns flags. */
static uint32_t add_names(struct explainer *explainer)
{
	uint64_t code_bits = explainer->event_bits | SELECT_UMASK | SELECT_INTEL_UMASK2;
	const struct encoding *encoding = explainer->encoding;

	if (add_matches(explainer, ~SELECT_RINGS) ||
	    (encoding->select & ~(code_bits | SELECT_RINGS) && add_matches(explainer, code_bits)))
		return 0;
	if (encoding->entry.name) {
		add_name(explainer, encoding->entry);
		return 0;
	}
	if (!catalog_has_table(explainer->core))
		return RAWPMC_EXPLAIN_NO_TABLE;
	return (add_matches(explainer, explainer->event_bits) ? RAWPMC_EXPLAIN_RELATED : 0) |
	       (p6_takes_states(explainer->core, encoding->select) ? 0 : RAWPMC_EXPLAIN_UNDEFINED);
}

static void explain_on(struct explainer *explainer, struct core *core,
		       const struct rawpmc_core *shown, const struct encoding *encoding)
{
	struct rawpmc_explanation *explanation = &explainer->explanation;

	*explainer = (struct explainer){
		.visitor = { wants_all, add_if_same },
		.core = core,
		.encoding = encoding,
		.event_bits = SELECT_EVENT | (core->uarch & ANY_AMD ? SELECT_AMD_EVENT_HIGH : 0),
		.warning = encoding_warning(core, encoding),
	};
	show_event(&explainer->event, shown, encoding);
	*explanation = (struct rawpmc_explanation){
		.event = &explainer->event.entry,
		.names = explainer->name_list,
		.fields = explainer->field_list,
		.warning = *explainer->warning.text ? explainer->warning.text : NULL,
		.flags = (encoding->constraint.pair ? RAWPMC_EXPLAIN_PAIR : 0) |
			 (encoding->constraint.alone ? RAWPMC_EXPLAIN_ALONE : 0),
	};
	/* A name that has no code on this core leaves nothing to take apart. */
	if (!(encoding->select & ~SELECT_RINGS) && (!encoding->select || encoding->entry.name))
		return;
	explanation->flags |= add_names(explainer);
	explanation->rings = encoding->select & SELECT_RINGS;
	if (encoding->entry.counters & GENERAL_COUNTERS)
		add_fields(explainer);
}

struct walk {
	struct rawpmc_catalog *catalog;
	int (*visit)(const struct rawpmc_explanation *explanation, void *context);
	void *context;
	struct spec_list events;
	struct explainer explainer;
};

static int explain_hardware(struct walk *walk, const struct spec *spec)
{
	const struct rawpmc_core *shown[MAX_CORE_KINDS];
	struct encoding encodings[MAX_CORE_KINDS];
	struct cores *cores = &walk->catalog->cores;
	bool counted = false, known = false;
	int err = 0;

	for (unsigned int i = 0; i < cores->count; i++) {
		err = rawpmc_catalog_core(walk->catalog, i, &shown[i]);
		err = err < 0 ? err : resolve(&cores->kinds[i], spec, &encodings[i]);
		if (err)
			return err;
		counted |= encodings[i].constraint.counters != 0;
		known |= !encodings[i].unknown;
	}
	if (!known)
		return refuse_unknown(cores, spec);
	for (unsigned int i = 0; !err && i < cores->count; i++) {
		explain_on(&walk->explainer, &cores->kinds[i], shown[i], &encodings[i]);
		walk->explainer.event.entry.name = spec->column;
		err = walk->visit(&walk->explainer.explanation, walk->context);
	}
	if (err || counted)
		return err;
	/* This leaves the sentence that a session would give. */
	resolve_all(cores, spec, encodings);
	return -EOPNOTSUPP;
}

static int explain_software(struct walk *walk, const struct spec *spec)
{
	const struct software_event *event = software_events;
	struct rawpmc_entry entry = { .kind = RAWPMC_ENTRY_SOFTWARE, .name = spec->column };
	struct rawpmc_explanation explanation = {
		.event = &entry,
		.names = (const struct rawpmc_entry *[]){ NULL },
		.fields = (const struct rawpmc_field *[]){ NULL },
		.symbol = *spec->name ? spec->name : NULL,
		.rings = spec->rings,
	};

	while (event->name &&
	       (event->kind != spec->kind ||
		(event->symbol && (!spec->flags || strcmp(event->symbol, spec->name)))))
		event++;
	entry.description = event->name ? event->description : KFUNC_DESCRIPTION;
	return walk->visit(&explanation, walk->context);
}

static int explain_uncore(struct walk *walk, const struct spec *spec)
{
	struct rawpmc_entry entry = { .kind = RAWPMC_ENTRY_UNCORE,
				      .name = spec->column,
				      .description = "",
				      .select = spec->select };
	struct rawpmc_explanation explanation = {
		.event = &entry,
		.names = (const struct rawpmc_entry *[]){ NULL },
		.fields = (const struct rawpmc_field *[]){ NULL },
	};

	uncore_describe(walk->catalog->cores.kinds, spec, &entry);
	return walk->visit(&explanation, walk->context);
}

int rawpmc_catalog_explain(struct rawpmc_catalog *catalog, const char *events,
			   int (*visit)(const struct rawpmc_explanation *explanation,
					void *context),
			   void *context)
{
	struct walk *walk = calloc(1, sizeof(*walk));
	int err;

	if (!walk)
		return out_of_memory();
	walk->catalog = catalog;
	walk->visit = visit;
	walk->context = context;
	err = spec_parse_list(&walk->events, events);
	for (unsigned int i = 0; !err && i < walk->events.count; i++) {
		struct spec *spec = &walk->events.specs[i];

		err = uncore_resolve(catalog->cores.kinds, spec);
		if (!err && RAWPMC_EVENT_IS_UNCORE(spec->kind))
			err = explain_uncore(walk, spec);
		else if (!err)
			err = spec_is_hardware(spec) ? explain_hardware(walk, spec) :
						       explain_software(walk, spec);
	}
	free(walk);
	return err;
}
