// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <math.h>

#include "output/text.h"
#include "report/gate.h"

#define trip(gate, format, ...) \
	g_string_append_printf((gate)->reasons, "the gate fails: " format "\n", ##__VA_ARGS__)

/* Returns what follows the limit, or NULL. A name can hold commas, so its end is the '>'. */
static const char *parse_limit(struct limit *limit, const char *text)
{
	const char *sign = strchr(text, '>');
	size_t length = 0;
	char *end;

	/* Columns are named without their blanks. */
	for (; sign && text < sign && length + 1 < sizeof(limit->name); text++)
		if (!isspace((unsigned char)*text))
			limit->name[length++] = *text;
	if (text != sign || !length)
		return NULL;
	limit->most = strtod(sign + 1, &end);
	if (end == sign + 1 || !isfinite(limit->most))
		return NULL;
	end += strspn(end, BLANKS);
	limit->percent = *end == '%';
	end += limit->percent;
	end += strspn(end, BLANKS);
	return !*end || *end == ',' ? end + strspn(end, BLANKS ",") : NULL;
}

int gate_parse(struct gate *gate, const char *text)
{
	gate->reasons = g_string_new("");
	for (const char *rest = text; rest && (*rest || !gate->nr_limits);) {
		struct limit limit = {};

		rest = parse_limit(&limit, rest);
		if (!rest)
			return bad_usage(
				"--fail-above '%s' is not EVENT>LIMIT; write it in quotes, like 'instructions:u>1%%' or 'cache-misses>5000'",
				text);
		gate->limits = g_realloc_n(gate->limits, gate->nr_limits + 1, sizeof(limit));
		gate->limits[gate->nr_limits++] = limit;
	}
	return STATUS_OK;
}

void gate_free(struct gate *gate)
{
	if (gate->reasons)
		g_string_free(gate->reasons, TRUE);
	g_free(gate->limits);
}

static bool is_named(const struct rawpmc_quantity *quantity, const char *name)
{
	return !strcasecmp(quantity->name, name) || !strcasecmp(quantity->bare_name, name);
}

static bool exceeds(const struct limit *limit, double a, double growth)
{
	return limit->percent ? growth * 100 > limit->most * fabs(a) : growth > limit->most;
}

/* @subject is the name, with its region. */
static bool check_limit(struct gate *gate, const struct limit *limit, const struct change *change,
			const char *subject)
{
	const char *unit = limit->percent ? "%" : "";
	double a = change->a, b = change->b;

	if (isnan(a) || isnan(b))
		trip(gate, "%s has no %s%s", isnan(a) ? "A" : "B", subject, change->where ?: "");
	else if (change->obstacle)
		trip(gate, "%s cannot be compared: %s", subject, change->obstacle);
	else if (exceeds(limit, a, b - a))
		trip(gate, "%s went from %.15g to %.15g%s (%+.3g%%), and the limit is %+g%s",
		     subject, a, b, change->where ?: "", 100 * (b - a) / fabs(a), limit->most,
		     unit);
	else if (isnan(change->error) || exceeds(limit, a, b - a + change->error))
		trip(gate,
		     "%s went from about %.6g to %.6g, which may be %.3g off and so over the limit of %+g%s; count its events together in one run",
		     subject, a, b, change->error, limit->most, unit);
	else
		return true;
	return false;
}

bool gate_check(struct gate *gate, const struct change *change)
{
	char *subject = g_strdup_printf("%s%s%s", change->quantity->name,
					change->region ? " of " : "", change->region ?: "");
	bool kept = true;

	for (size_t i = 0; i < gate->nr_limits; i++) {
		struct limit *limit = &gate->limits[i];

		if (!is_named(change->quantity, limit->name) ||
		    (change->only_percent && !limit->percent))
			continue;
		limit->checked = true;
		kept &= check_limit(gate, limit, change, subject);
	}
	free(subject);
	return kept;
}

void gate_refuse(struct gate *gate, const char *reason)
{
	trip(gate, "%s", reason);
}

int gate_verdict(struct gate *gate, unsigned int flags_a, unsigned int flags_b,
		 unsigned int spoiling)
{
	if (!gate->nr_limits)
		return (flags_a | flags_b) & spoiling ? STATUS_COMPROMISED :
							comparison_status(flags_a | flags_b);
	for (int side = 0; side < 2; side++) {
		unsigned int flags = (side ? flags_b : flags_a) & (UNCOMPARABLE_FLAGS | spoiling);

		for_each_bit(flag, flags)
			trip(gate, "%c is flagged %s: %.*s", 'A' + side, flag_name(flag),
			     (int)strcspn(flag_meaning(flag), "."), flag_meaning(flag));
	}
	for (size_t i = 0; i < gate->nr_limits; i++)
		if (!gate->limits[i].checked)
			trip(gate, "neither recording has %s; spell it as the report does",
			     gate->limits[i].name);
	if (!gate->reasons->len) {
		note("the gate passes");
		return STATUS_OK;
	}
	for (char *rest = gate->reasons->str; *rest;)
		print_error("%s", strsep(&rest, "\n"));
	return STATUS_GATE;
}
