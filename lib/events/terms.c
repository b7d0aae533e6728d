// SPDX-License-Identifier: MIT
/* The fields of a selector by name: perf's terms, and libpfm4's and Intel's modifiers. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "events/spec.h"

#define HEX_DIGITS "0123456789abcdefABCDEF"
#define NOT_PROGRAMMED "rawpmc does not program it; leave it out"

static const struct field {
	const char *names[3];
	uint64_t bits;
	uint64_t high_bits; /* where the rest of a value goes, on @vendor's CPUs */
	unsigned int vendor;
} fields[] = {
	{ { "event" }, SELECT_EVENT, SELECT_AMD_EVENT_HIGH, RAWPMC_VENDOR_AMD },
	{ { "umask" }, SELECT_UMASK, SELECT_INTEL_UMASK2, RAWPMC_VENDOR_INTEL },
	{ { "umask2" }, 0, SELECT_INTEL_UMASK2, RAWPMC_VENDOR_INTEL },
	{ { "cmask", "c" }, SELECT_CMASK, 0, 0 },
	{ { "inv", "i" }, SELECT_INVERT, 0, 0 },
	{ { "edge", "e" }, SELECT_EDGE, 0, 0 },
	{ { "any", "t", "amt" }, RAWPMC_SELECT_ANY, 0, 0 },
	{ { "eq" }, 0, SELECT_INTEL_EQUAL, RAWPMC_VENDOR_INTEL },
	{ { "in_tx", "intx" }, 0, SELECT_INTEL_IN_TX, RAWPMC_VENDOR_INTEL },
	{ { "in_tx_cp", "intxcp" }, 0, SELECT_INTEL_IN_TX_CHECKPOINT, RAWPMC_VENDOR_INTEL },
	{ { "config" }, ~0ULL, 0, 0 },
};

static const char *const value_terms[] = {
	[VALUE_OFFCORE] = "offcore_rsp",
	[VALUE_FRONTEND] = "frontend",
	[VALUE_LATENCY] = "ldlat",
	[VALUE_EITHER] = "config1",
};

/* perf's other terms. Those without a reason say how to sample, and do nothing to a count. */
static const char *const other_terms[][2] = {
	{ "time" },
	{ "call-graph" },
	{ "stack-size" },
	{ "max-stack" },
	{ "nr" },
	{ "branch_type" },
	{ "metric-id" },
	{ "inherit" },
	{ "overwrite" },
	{ "no-overwrite" },
	{ "aux-sample-size" },
	{ "no-inherit", "rawpmc always counts a command's children; leave it out" },
	{ "percore", "rawpmc prints a row for each CPU; leave it out, and add " SETTING(SUM) },
	{ "cpu", "it takes cpu_core or cpu_atom; choose single CPUs with " SETTING(cpus) },
	{ "pc", NOT_PROGRAMMED },
	{ "config2", NOT_PROGRAMMED },
	{ "config3", NOT_PROGRAMMED },
	{ "snoop_rsp", NOT_PROGRAMMED },
	{ "aux-output", NOT_PROGRAMMED },
};

static bool made_of(const char *text, const char *letters)
{
	return *text && !text[strspn(text, letters)];
}

bool parse_number(const char *text, uint64_t *number)
{
	bool hex = !strncasecmp(text, "0x", 2);

	if (!(hex ? made_of(text + 2, HEX_DIGITS) : made_of(text, DIGITS)))
		return false;
	errno = 0;
	*number = strtoull(text, NULL, hex ? 16 : 10);
	return !errno;
}

bool parse_raw(const char *text, uint64_t *select)
{
	const char *digits = text + (*text == 'r' || *text == 'R');

	if (!strncasecmp(digits, "0x", 2))
		digits += 2;
	if (digits == text || !made_of(digits, HEX_DIGITS))
		return false;
	*select = strtoull(digits, NULL, 16);
	return true;
}

static const struct field *find_field(const char *name, size_t length)
{
	for (const struct field *field = fields; field < fields + ARRAY_SIZE(fields); field++)
		for (size_t i = 0; i < ARRAY_SIZE(field->names) && field->names[i]; i++)
			if (strlen(field->names[i]) == length &&
			    !strncasecmp(name, field->names[i], length))
				return field;
	return NULL;
}

static uint64_t field_max(const struct field *field)
{
	return select_max(field->bits | field->high_bits);
}

/* Fails if the field has another value already. */
static bool set_field(struct spec *spec, const struct field *field, uint64_t value)
{
	uint64_t select = select_put(value, field->bits | field->high_bits);
	uint64_t bits = field->bits ?: field->high_bits;

	if (select & field->high_bits) {
		bits |= field->high_bits;
		spec->vendor |= field->vendor;
	}
	if ((spec->select ^ select) & bits & spec->given)
		return false;
	spec->select = (spec->select & ~bits) | select;
	spec->given |= bits;
	return true;
}

bool spec_take_modifier(struct spec *spec)
{
	char *colon = strrchr(spec->name, ':');
	const struct field *field;
	const char *digits;
	uint64_t value = 1;

	if (!colon)
		return false;
	digits = colon + strcspn(colon, "=" DIGITS);
	field = find_field(colon + 1, digits - colon - 1);
	/* Intel writes a umask as ":u0x40", but ":u=1" is libpfm4's user mode. */
	if (!strncasecmp(colon, ":u0x", strlen(":u0x")))
		field = find_field("umask", strlen("umask"));
	if (!field && !strpbrk(colon, "uUkK=") && spec_take_letters(spec, colon + 1)) {
		*colon = '\0';
		return true;
	}
	if (!field || field->bits & SELECT_EVENT)
		return false;
	if (*digits ? !parse_number(digits + (*digits == '='), &value) : field_max(field) > 1)
		return false;
	if (value > field_max(field) || !set_field(spec, field, value))
		return false;
	*colon = '\0';
	return true;
}

static int set_name(struct spec *spec, const char *name)
{
	size_t length = strlen(name);

	if (length >= 2 && strchr("'\"", *name) && name[length - 1] == *name) {
		name++;
		length -= 2;
	}
	if (!length || length >= sizeof(spec->column))
		return bad_input("name= takes 1 to %zu characters", sizeof(spec->column) - 1);
	snprintf(spec->column, sizeof(spec->column), "%.*s", (int)length, name);
	return 0;
}

/* A term without a value that is no field is the event itself: cpu_core/cycles/, cpu/r0f2e/. */
static int set_event(struct spec *spec, const char *text)
{
	uint64_t select;

	if (*spec->name || spec->given & SELECT_EVENT)
		return bad_input(
			"unknown term '%s' in '%s'; try event, umask, cmask, inv, edge or any",
			text, spec->column);
	if (parse_raw(text, &select)) {
		if ((spec->select ^ select) & spec->given && select & spec->given)
			return bad_input("'%s' gives a field two values", spec->column);
		spec->select |= select;
		spec->given |= SELECT_EVENT | (select & SELECT_UMASK ? SELECT_UMASK : 0) |
			       (select & SELECT_CMASK ? SELECT_CMASK : 0);
	} else {
		snprintf(spec->name, sizeof(spec->name), "%s", text);
	}
	return 0;
}

/* No value is refused, as the term does nothing to a count. */
static void set_rate(struct spec *spec, bool is_period, const char *text)
{
	uint64_t value;

	spec->has_rate = true;
	spec->rate = (struct rawpmc_rate){ 0 };
	if (!text || !parse_number(text, &value))
		return;
	if (is_period && value >= RAWPMC_MIN_PERIOD && value <= RAWPMC_MAX_PERIOD)
		spec->rate.period = value;
	else if (!is_period && value <= RAWPMC_MAX_FREQUENCY)
		spec->rate.frequency = value;
}

static int parse_term(struct spec *spec, const char *key, const char *text)
{
	const struct field *field = find_field(key, strlen(key));
	enum value_term term = VALUE_EITHER;
	uint64_t value = 1;

	if (!strcasecmp(key, "cpu") && text && cores_named(text) > ANY_CORE)
		return spec_set_cores(spec, cores_named(text));
	while (term && strcasecmp(key, value_terms[term]) != 0)
		term--;
	for (size_t i = 0; i < ARRAY_SIZE(other_terms); i++) {
		if (strcasecmp(key, other_terms[i][0]) != 0)
			continue;
		if (!other_terms[i][1] ||
		    (text && parse_number(text, &value) && !value && strcasecmp(key, "cpu")))
			return 0;
		return bad_input("%s in '%s': %s", key, spec->column, other_terms[i][1]);
	}
	if (!field && !term && !text)
		return set_event(spec, key);
	if (!field && !term)
		return bad_input(
			"unknown term '%s' in '%s'; try event, umask, cmask, inv, edge, any, offcore_rsp, frontend or name",
			key, spec->column);
	if (text ? !parse_number(text, &value) : !field || field_max(field) > 1)
		return bad_input("'%s': %s needs a number, such as %s=0x2e", spec->column, key,
				 key);

	if (term == VALUE_LATENCY && !value)
		return 0;
	if (term && spec->value_term && spec->value != value)
		return bad_input("'%s' gives %s two values", spec->column, key);
	if (term) {
		spec->value_term = term;
		spec->value = value;
		return 0;
	}
	if (value > field_max(field))
		return bad_input("'%s': %s is at most %#llx", spec->column, key,
				 (unsigned long long)field_max(field));
	if (!set_field(spec, field, value))
		return bad_input("'%s' gives %s two values", spec->column, key);
	return 0;
}

/* strsep() on commas, but for those inside quotes. */
static char *next_term(char **terms)
{
	char *term = *terms, *end = term + strcspn(term, ",'\"");

	if (*end && *end != ',' && strchr(end + 1, *end))
		end = strchr(end + 1, *end);
	strsep(&end, ",");
	*terms = end;
	return term;
}

int terms_parse(struct spec *spec, char *terms)
{
	const char *name = NULL;

	while (terms) {
		char *text = next_term(&terms);
		const char *key = strsep(&text, "=");
		int err = 0;

		if (!strcasecmp(key, "name"))
			name = text ?: "";
		else if (!strcasecmp(key, "period") || !strcasecmp(key, "freq"))
			set_rate(spec, !strcasecmp(key, "period"), text);
		else if (*key || text)
			err = parse_term(spec, key, text);
		if (err)
			return err;
	}
	return name ? set_name(spec, name) : 0;
}

int terms_keep(struct spec *spec, char *terms)
{
	size_t start = strlen(spec->name);
	const char *name = NULL;

	while (terms) {
		const char *term = next_term(&terms);
		size_t used = strlen(spec->name);

		if (!strncasecmp(term, "name=", strlen("name=")))
			name = term + strlen("name=");
		else if (*term)
			snprintf(spec->name + used, sizeof(spec->name) - used, "%s%s",
				 used > start ? "," : "", term);
	}
	if (!spec->name[start])
		return bad_input("'%s' has no event; 'rawpmc list uncore' shows the names",
				 spec->column);
	return name ? set_name(spec, name) : 0;
}
