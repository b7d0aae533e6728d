// SPDX-License-Identifier: MIT
/* The events of JSON tables. Linux's copies have the fields of Intel's perfmon files. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "events/rules.h"
#include "events/table.h"

#define MAX_LIST 32
#define MSR_LOAD_LATENCY 0x3f6
#define USUAL_COUNTERS_WITH_SMT 4

/* A field such as "0xB7, 0xBB". One that is missing is a list of none, and reads as 0. */
struct numbers {
	uint64_t at[MAX_LIST];
	unsigned int count;
};

struct reader {
	const json_t *event;
	const char *bad_field;
};

static const char *text_of(const struct reader *reader, const char *field)
{
	return table_text(reader->event, field);
}

static bool parse_numbers(const char *text, uint64_t max, struct numbers *numbers)
{
	while (*(text += strspn(text, " \t,"))) {
		char *end;

		if (!isdigit((unsigned char)*text) || numbers->count == MAX_LIST)
			return false;
		errno = 0;
		numbers->at[numbers->count] =
			strtoull(text, &end, strncasecmp(text, "0x", 2) ? 10 : 16);
		if (errno || numbers->at[numbers->count++] > max)
			return false;
		text = end;
	}
	return true;
}

static struct numbers numbers_of(struct reader *reader, const char *field, uint64_t max)
{
	const json_t *value = json_object_get(reader->event, field);
	const char *text = text_of(reader, field);
	struct numbers numbers = { 0 };
	bool valid = !value || json_is_null(value) || json_is_string(value);

	if (text) {
		valid = parse_numbers(text, max, &numbers);
	} else if (json_is_integer(value)) {
		numbers.at[numbers.count++] = json_integer_value(value);
		valid = json_integer_value(value) >= 0 && numbers.at[0] <= max;
	}
	if (valid)
		return numbers;
	reader->bad_field = field;
	return (struct numbers){ 0 };
}

/* Lists pair up by position, and a single value goes with all. */
static uint64_t select_of(struct reader *reader, const struct core *core, unsigned int position)
{
	const struct {
		const char *name;
		uint64_t bits;
	} fields[] = {
		{ "EventCode", SELECT_EVENT | (core->uarch & ANY_AMD ? SELECT_AMD_EVENT_HIGH : 0) },
		/* Linux's tables may have the second byte in the umask itself. */
		{ "UMask", SELECT_UMASK | (core->pmu.select_mask & SELECT_INTEL_UMASK2) },
		{ "UMaskExt", SELECT_INTEL_UMASK2 },
		{ "UMask2", SELECT_INTEL_UMASK2 },
		{ "CounterMask", SELECT_CMASK },
		{ "Invert", SELECT_INVERT },
		{ "EdgeDetect", SELECT_EDGE },
		{ "AnyThread", RAWPMC_SELECT_ANY },
		{ "Equal", SELECT_INTEL_EQUAL },
	};
	uint64_t select = 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		struct numbers numbers =
			numbers_of(reader, fields[i].name, select_max(fields[i].bits));

		select |= select_put(numbers.at[position < numbers.count ? position : 0],
				     fields[i].bits);
	}
	return select;
}

/* Where the umask does not give the counter, the file is old and numbers them from 1. */
static void read_fixed(struct reader *reader, const char *text, struct entry *entry)
{
	uint64_t number = select_get(entry->select, SELECT_UMASK);

	if (!number)
		number = strtoul(text + strcspn(text, DIGITS), NULL, 10);
	if (number && number <= FIRST_FIXED)
		entry_set_fixed(entry, number - 1);
	else if (number)
		entry->refusal = METRICS_REGISTER;
	else
		reader->bad_field = "Counter";
}

static void read_counters(struct reader *reader, const struct core *core, struct entry *entry)
{
	const char *field = "Counter", *text = text_of(reader, field);
	struct numbers numbers;

	if ((text && !strncasecmp(text, "fixed", strlen("fixed"))) ||
	    (core->uarch & ANY_INTEL && entry->select & SELECT_UMASK &&
	     !(entry->select & SELECT_EVENT))) {
		read_fixed(reader, text ?: "", entry);
		return;
	}
	if (core->pmu.general >> USUAL_COUNTERS_WITH_SMT && text_of(reader, "CounterHTOff"))
		field = "CounterHTOff";
	/* Numbers from 32 on are fixed counters, whose events are read above or have a code too. */
	numbers = numbers_of(reader, field, 2 * FIRST_FIXED - 1);
	for (unsigned int i = 0; i < numbers.count; i++)
		entry->counters |= 1ULL << numbers.at[i];
	if (!numbers.count)
		entry->counters = GENERAL_COUNTERS;
}

static void read_extras(struct reader *reader, const struct core *core, struct entry *entry)
{
	static const uint16_t addresses[] = {
		[RAWPMC_EXTRA_OFFCORE0] = 0x1a6,
		[RAWPMC_EXTRA_OFFCORE1] = 0x1a7,
		[RAWPMC_EXTRA_FRONTEND] = 0x3f7,
	};
	struct numbers registers = numbers_of(reader, "MSRIndex", UINT32_MAX);

	if (!registers.at[0])
		return;
	entry->has_value = true;
	entry->value = numbers_of(reader, "MSRValue", UINT64_MAX).at[0];
	for (unsigned int i = 0; i < registers.count; i++) {
		unsigned int extra = RAWPMC_EXTRA_OFFCORE0;

		while (extra < ARRAY_SIZE(addresses) && addresses[extra] != registers.at[i])
			extra++;
		if (extra == ARRAY_SIZE(addresses))
			continue;
		entry->extras |= 1 << extra;
		/* A file that names only the second register still lists both codes. */
		if (extra != RAWPMC_EXTRA_FRONTEND)
			entry->offcore_codes[extra - RAWPMC_EXTRA_OFFCORE0] =
				select_of(reader, core, extra - RAWPMC_EXTRA_OFFCORE0) &
				SELECT_CODE;
	}
	if (registers.at[0] == MSR_LOAD_LATENCY)
		entry->refusal = ONLY_BY_PEBS;
	else if (!entry->extras)
		entry->refusal = OTHER_REGISTER;
	/* Linux's tables give one code for both registers, and the rules have the other. */
	else if (entry->offcore_codes[0] && entry->offcore_codes[0] == entry->offcore_codes[1])
		entry->extras =
			rules_extra(core->uarch, entry->select) ? 0 : 1 << RAWPMC_EXTRA_OFFCORE0;
}

/* A number under a key that is new to us may be a new field of the selector. */
static const char *unknown_field(json_t *event)
{
	static const char known[] =
		" EventCode UMask UMaskExt UMask2 CounterMask Invert EdgeDetect AnyThread Equal"
		" Counter CounterHTOff MSRIndex MSRValue TakenAlone Errata EventName Deprecated"
		" SampleAfterValue PEBS PEBScounters PDISTCounter Precise PRECISE_STORE PerPkg"
		" CollectPEBSRecord Data_LA L1_Hit_Indication Offcore Offmodule Speculative ELLC"
		" Experimental RetirementLatencyMean RetirementLatencyMin RetirementLatencyMax ";
	const char *key;
	json_t *value;

	json_object_foreach(event, key, value) {
		const char *text = table_text(event, key);
		struct numbers numbers = { .at[0] = json_integer_value(value) };
		char word[64];

		snprintf(word, sizeof(word), " %s ", key);
		if (!strstr(known, word) && parse_numbers(text ?: "", UINT64_MAX, &numbers) &&
		    numbers.at[0])
			return key;
	}
	return NULL;
}

static int read_entry(const struct core *core, const struct table_item *item, struct entry *entry)
{
	struct reader reader = { .event = item->object };

	*entry = (struct entry){
		.name = item->name,
		.description = text_of(&reader, "BriefDescription") ?: "",
		.source = item->file->table,
		.errata = text_of(&reader, "Errata"),
		.unknown_field = unknown_field(item->object),
		.select = select_of(&reader, core, 0),
		.alone = numbers_of(&reader, "TakenAlone", 1).at[0],
	};
	if (entry->errata && !strcmp(entry->errata, "0"))
		entry->errata = NULL;
	read_counters(&reader, core, entry);
	read_extras(&reader, core, entry);
	if (!entry->select && core->uarch & ANY_INTEL)
		reader.bad_field = reader.bad_field ?: "EventCode";
	if (item->has_rival)
		entry->refusal = DEFINED_TWICE;
	if (!*item->name)
		reader.bad_field = "EventName";
	if (reader.bad_field)
		return bad_input("%s: entry %zu (%s) has a missing or bad \"%s\"", item->file->path,
				 item->number, *item->name ? item->name : "unnamed",
				 reader.bad_field);
	return 0;
}

int perfmon_find(const struct core *core, const char *name, struct entry *entry)
{
	struct table_item *item = table_lookup(core->table, name, ITEM_EVENT);
	int err;

	if (!item)
		return 0;
	if (item->entry) {
		*entry = *item->entry;
		return 0;
	}
	err = read_entry(core, item, entry);
	item->entry = err ? NULL : malloc(sizeof(*entry));
	if (item->entry)
		*item->entry = *entry;
	return err;
}

int perfmon_each(const struct core *core, struct visitor *visitor)
{
	const struct table *table = core->table;
	struct entry entry;

	for (size_t i = 0; i < table->nr_items; i++) {
		struct table_item *item = &table->items[i];
		int err;

		if (item->kind != ITEM_EVENT ||
		    (item->file->table != table->paths[0] &&
		     table_lookup(table, item->name, ITEM_EVENT) != item))
			continue;
		err = read_entry(core, item, &entry);
		if (err)
			return err;
		if (visitor->wants(visitor, entry.name, entry.description))
			visitor->visit(visitor, &entry);
	}
	return 0;
}
