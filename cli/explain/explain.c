// SPDX-License-Identifier: GPL-2.0
#include <stdlib.h>
#include <string.h>

#include "commands.h"
#include "query/query.h"

/* Nothing, for a @text of NULL. */
static void print_line(const char *label, const char *text)
{
	if (!text)
		return;
	printf("  %-10s", label);
	print_text(text, 0);
	putchar('\n');
}

static void print_names(const struct rawpmc_explanation *explanation)
{
	bool related = explanation->flags & RAWPMC_EXPLAIN_RELATED;
	unsigned int count;

	if (explanation->flags & RAWPMC_EXPLAIN_NO_TABLE)
		print_line(
			"name",
			"unknown, as there is no table for this CPU; see 'rawpmc tables --help'");
	if (explanation->flags & RAWPMC_EXPLAIN_UNDEFINED)
		print_line("name", "none: undefined in this CPU's tables, so it may count nothing");
	for (count = 0; explanation->names[count]; count++) {
		const struct rawpmc_entry *entry = explanation->names[count];
		char *text =
			related ? g_strdup_printf("0x%04llx is %s",
						  (unsigned long long)entry->select, entry->name) :
				  g_strdup_printf("%s: %s", entry->name, entry->description);

		print_line(count ? "" : related ? "related" : "name", text);
		print_line("errata", related ? NULL : entry->errata);
		free(text);
	}
	if (explanation->nr_names > count)
		printf("  %-10sand %u more\n", "", explanation->nr_names - count);
	if (related && explanation->flags & RAWPMC_EXPLAIN_UNDEFINED)
		print_line("", "some events let such umasks be combined");
}

static void print_fields(const struct rawpmc_explanation *explanation)
{
	if (*explanation->fields)
		printf("  %-10s0x%06llx, to which the module adds the enable bit\n", "selector",
		       (unsigned long long)explanation->event->select | explanation->rings);
	for (unsigned int i = 0; explanation->fields[i]; i++) {
		const struct rawpmc_field *field = explanation->fields[i];

		/* The event and the umask are codes, and the rest are numbers. */
		printf(i < 2 ? "  %-10s0x%02x%s%s\n" : "  %-10s%u%s%s\n", field->name, field->value,
		       field->meaning ? ": " : "", field->meaning ?: "");
	}
}

static void print_rings(uint32_t rings)
{
	if (rings == (RAWPMC_SELECT_USR | RAWPMC_SELECT_OS))
		print_line("rings", "user and kernel mode");
	else if (rings)
		print_line("rings",
			   rings == RAWPMC_SELECT_USR ? "user mode only" : "kernel mode only");
}

static void print_needs(const struct rawpmc_explanation *explanation)
{
	const struct rawpmc_entry *event = explanation->event;

	print_line("counters", event->counters);
	if (explanation->flags & RAWPMC_EXPLAIN_PAIR)
		print_line("", "with the next counter too, as it can pass 15 a cycle");
	if (explanation->flags & RAWPMC_EXPLAIN_ALONE)
		print_line("", "with no other event on a general counter");
	if (event->extras)
		printf("  %-10s%#llx in %s register\n", "extra",
		       (unsigned long long)event->extra_value,
		       event->extras == 1 << RAWPMC_EXTRA_FRONTEND ? "the front-end" :
								     "an offcore-response");
	print_line("warning", explanation->warning);
	if (event->core->advice && event->source && !strcmp(event->source, "libpfm4"))
		note("%s", event->core->advice);
}

static int print_explanation(const struct rawpmc_explanation *explanation, void *context)
{
	const struct rawpmc_entry *event = explanation->event;
	bool *printed = context;

	if (*printed && (!event->core || !event->core->index))
		putchar('\n');
	*printed = true;
	if (event->kind == RAWPMC_ENTRY_UNCORE) {
		puts(event->name);
		print_line("uncore", event->source);
		print_line("meaning", *event->description ? event->description : NULL);
		printf("  %-10s%#llx\n", "config", (unsigned long long)event->select);
		print_line("counters", event->counters);
		return 0;
	}
	if (event->kind == RAWPMC_ENTRY_SOFTWARE || !event->core) {
		puts(event->name);
		print_line("software", event->description);
		print_line("probe", explanation->symbol);
		print_rings(explanation->rings);
		print_line("counters", "none needed");
		return 0;
	}
	printf("%s on %s\n", event->name, event->core->name);
	print_names(explanation);
	print_line("source", event->select ? event->source : NULL);
	print_fields(explanation);
	print_rings(explanation->rings);
	if (event->refusal)
		print_line("refused", event->refusal);
	else
		print_needs(explanation);
	return 0;
}

static int explain_events(struct rawpmc_catalog *catalog, const struct options *options)
{
	bool printed = false;
	int err = 0;

	for (char **word = options->words; !err && *word; word++)
		err = rawpmc_catalog_explain(catalog, *word, print_explanation, &printed);
	if (!err && !printed)
		return bad_usage("explain needs an event, as in 'rawpmc explain 0x412e'");
	/* Why an event cannot be counted is part of its explanation. */
	return err == -EOPNOTSUPP ? STATUS_USAGE : explain_error(err);
}

static int run_explain(struct options *options)
{
	return run_query(options, RAWPMC_CATALOG_MODEL_OF_TABLES, explain_events);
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
