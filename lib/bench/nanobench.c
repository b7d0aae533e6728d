// SPDX-License-Identifier: MIT
/*
 * nanoBench's event files. A line is "EVENT.UMASK NAME", with both numbers in hex, and more
 * fields after further dots. '#' starts a comment.
 */
#include <stdlib.h>
#include <string.h>

#include "bench/bench.h"
#include "events/resolve.h"

#define MAX_LINE 200

static const struct field {
	const char *name;
	const char *term; /* empty where rawpmc knows by itself, and NULL where it cannot count */
	bool has_value;
} fields[] = {
	{ "CMSK", "cmask", true },
	{ "AnyT", "any", false },
	{ "EDG", "edge", false },
	{ "INV", "inv", false },
	{ "MSR_PF", "frontend", true },
	{ "MSR_RSP0", "offcore_rsp", true },
	{ "MSR_RSP1", "offcore_rsp", true },
	{ "CTR", "", true },
	{ "TakenAlone", "", false },
	{ "MSR_3F6H", NULL, true },
};

static bool parse_code(const char *text, uint64_t *code)
{
	char prefixed[MAX_LINE + sizeof("r")];

	snprintf(prefixed, sizeof(prefixed), "r%s", text ?: "");
	return parse_raw(prefixed, code);
}

static int write_field(FILE *out, char *text)
{
	const char *name = strsep(&text, "=");
	uint64_t value = 1;

	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++) {
		if (strcasecmp(name, field->name) != 0)
			continue;
		if (field->has_value != !!text || (text && !parse_number(text, &value)))
			return bad_input("%s takes %s", field->name,
					 field->has_value ? "a number, as in =1 or =0x10" :
							    "no value");
		if (!field->term)
			return failure(-EOPNOTSUPP, "load latency needs PEBS");
		if (*field->term)
			fprintf(out, ",%s=%#llx", field->term, (unsigned long long)value);
		return 0;
	}
	return bad_input("unknown field '%s'", name);
}

/* @line has no blank at its start. */
static int write_event(FILE *out, char *line)
{
	char *rest, *code = strtok_r(line, BLANKS, &rest), *name = strtok_r(NULL, BLANKS, &rest);
	uint64_t event, umask;
	int err = 0;

	if (!parse_code(strsep(&code, "."), &event) || !parse_code(strsep(&code, "."), &umask) ||
	    !name || strtok_r(NULL, BLANKS, &rest))
		return bad_input("write a code and a name, such as 'C0.00 INST_RETIRED'");
	if (strpbrk(name, "/,{}'\""))
		return bad_input("a name cannot have any of / , { } ' \"");
	fprintf(out, "cpu/event=%#llx,umask=%#llx", (unsigned long long)event,
		(unsigned long long)umask);
	while (!err && code)
		err = write_field(out, strsep(&code, "."));
	fprintf(out, ",name=%s/", name);
	return err;
}

static int check_countable(struct cores *cores, const struct spec *spec)
{
	struct encoding encoding;
	int err = resolve(cores->kinds, spec, &encoding);

	if (!err && !encoding.constraint.counters)
		return failure(-EOPNOTSUPP, "%s", encoding.reason.text);
	return err;
}

static int add_line(FILE *list, struct cores *cores, const char *text, size_t length)
{
	char line[MAX_LINE + 1], event[4 * MAX_LINE] = "";
	FILE *out = fmemopen(event, sizeof(event), "w");
	struct spec spec;
	int err;

	if (!out)
		return out_of_memory();
	snprintf(line, sizeof(line), "%.*s", (int)length, text);
	err = length > MAX_LINE ? bad_input("it is over %d characters long", MAX_LINE) :
				  write_event(out, line);
	fclose(out);
	err = err ?: spec_parse(&spec, event);
	if (!err && cores->count)
		err = check_countable(cores, &spec);
	if (!err)
		fprintf(list, "%s%s", ftell(list) ? "," : "", event);
	return err;
}

/* Lines that follow each other and have one reason share a note. */
struct left_out {
	const char *path;
	unsigned int count, first, last;
	struct long_text reason;
};

static void note_left_out(const struct left_out *lines, char **notes)
{
	if (lines->count == 1)
		add_note(notes, "'%s': left out line %u: %s", lines->path, lines->first,
			 lines->reason.text);
	else if (lines->count)
		add_note(notes, "'%s': left out %u events in lines %u to %u: %s", lines->path,
			 lines->count, lines->first, lines->last, lines->reason.text);
}

static void leave_out(struct left_out *lines, unsigned int number, char **notes)
{
	if (strcmp(lines->reason.text, rawpmc_last_error()) != 0) {
		note_left_out(lines, notes);
		*lines = (struct left_out){ lines->path, .first = number };
		snprintf(lines->reason.text, sizeof(lines->reason.text), "%s", rawpmc_last_error());
	}
	lines->count++;
	lines->last = number;
}

static int add_lines(FILE *list, struct cores *cores, char **notes, const char *path,
		     const char *text)
{
	struct left_out left_out = { .path = path };
	unsigned int nr_events = 0;

	for (unsigned int number = 1; *text; number++) {
		const char *line = text + strspn(text, " \t");
		size_t length = strcspn(line, "#\r\n");
		int err = length ? add_line(list, cores, line, length) : 0;

		if (err && err != -EOPNOTSUPP)
			return failure(err, "'%s', line %u, '%.*s': %s", path, number,
				       (int)(length < 80 ? length : 80), line, rawpmc_last_error());
		if (err)
			leave_out(&left_out, number, notes);
		nr_events += length && !err;
		text = line + strcspn(line, "\r\n");
		text += strncmp(text, "\r\n", 2) ? !!*text : 2;
	}
	note_left_out(&left_out, notes);
	return nr_events ? 0 : bad_input("'%s' has no event that rawpmc can count", path);
}

int nanobench_parse(char **events, char **notes, const char *path, const char *text,
		    const struct rawpmc_pmu_info *pmu)
{
	struct cores cores = {};
	char *joined = NULL;
	size_t size;
	FILE *list = open_memstream(&joined, &size);
	int err;

	if (!list)
		return out_of_memory();
	fputs(*events ?: "", list);
	err = pmu ? cores_add(&cores, pmu) : 0;
	err = err < 0 ? err : add_lines(list, &cores, notes, path, skip_byte_order_mark(text));
	cores_free(&cores);
	if (fclose(list) && !err)
		err = out_of_memory();
	free(*events);
	*events = joined;
	return err;
}
