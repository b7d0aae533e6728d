// SPDX-License-Identifier: GPL-2.0
#include <ctype.h>
#include <fnmatch.h>
#include <math.h>

#include "output/text.h"
#include "report/gate.h"

#define trip(gate, ...) add_failure(gate, g_strdup_printf(__VA_ARGS__))

static struct finding *latest_finding(const struct gate *gate)
{
	return &g_array_index(gate->findings, struct finding, gate->findings->len - 1);
}

static void add_finding(struct gate *gate, const struct change *change)
{
	struct finding finding = { .a = NAN, .b = NAN };

	if (change)
		finding = (struct finding){ g_strdup(change->region),
					    g_strdup(change->quantity->name), change->a, change->b,
					    .is_new = change->is_new };
	g_array_append_val(gate->findings, finding);
}

/* To the latest finding, which takes over @reason. */
static void add_failure(struct gate *gate, char *reason)
{
	struct finding *finding = latest_finding(gate);
	char *earlier = finding->failure;

	finding->failure = g_strjoin("; ", earlier ?: reason, earlier ? reason : NULL, NULL);
	free(earlier);
	free(reason);
}

/* Returns what follows the limit, or NULL. A name can hold commas, so its end is the '>'. */
static const char *parse_limit(struct limit *limit, const char *text)
{
	const char *sign = strchr(text, '>'), *at = sign ? memchr(text, '@', sign - text) : NULL;
	size_t length = 0;
	char *end;

	/* Columns are named without their blanks. */
	for (; sign && text < (at ?: sign) && length + 1 < sizeof(limit->name); text++)
		if (!isspace((unsigned char)*text))
			limit->name[length++] = *text;
	if (!sign || text != (at ?: sign) || !length)
		return NULL;
	limit->most = strtod(sign + 1, &end);
	if (end == sign + 1 || !isfinite(limit->most))
		return NULL;
	end += strspn(end, BLANKS);
	limit->percent = *end == '%';
	end += limit->percent;
	end += strspn(end, BLANKS);
	if (*end && *end != ',')
		return NULL;
	limit->regions = at ? g_strstrip(g_strndup(at + 1, sign - at - 1)) : NULL;
	return end + strspn(end, BLANKS ",");
}

int gate_parse(struct gate *gate, const char *text, bool is_budget)
{
	gate->is_budget = is_budget;
	gate->findings = g_array_new(false, false, sizeof(struct finding));
	for (const char *rest = text; rest && (*rest || !gate->nr_limits);) {
		struct limit limit = {};

		rest = parse_limit(&limit, rest);
		if (!rest)
			return bad_usage(
				"--fail-above '%s' is not EVENT>LIMIT; write it in quotes, like 'instructions:u>1%%' or 'cache-misses>5000'",
				text);
		gate->limits = g_realloc_n(gate->limits, gate->nr_limits + 1, sizeof(limit));
		gate->limits[gate->nr_limits++] = limit;
		if (is_budget && limit.percent)
			return bad_usage(
				"a percentage compares two recordings; add --diff AFTER, or give a count");
	}
	return STATUS_OK;
}

void gate_free(struct gate *gate)
{
	for (; gate->findings && gate->findings->len; gate->findings->len--) {
		free(latest_finding(gate)->region);
		free(latest_finding(gate)->event);
		free(latest_finding(gate)->failure);
	}
	g_clear_pointer(&gate->findings, g_array_unref);
	for (size_t i = 0; i < gate->nr_limits; i++)
		free(gate->limits[i].regions);
	g_free(gate->limits);
}

static bool applies(const struct limit *limit, const struct change *change)
{
	if (limit->regions && (!change->region || fnmatch(limit->regions, change->region, 0)))
		return false;
	return (limit->percent || !change->only_percent) &&
	       (!strcasecmp(change->quantity->name, limit->name) ||
		!strcasecmp(change->quantity->bare_name, limit->name));
}

static bool exceeds(const struct limit *limit, double a, double growth)
{
	return limit->percent ? growth * 100 > limit->most * fabs(a) : growth > limit->most;
}

/* All those of a count, but not of a mean. */
static int digits_of(double value)
{
	return value == floor(value) ? 15 : 7;
}

/* @subject is the name, with its region. */
static bool check_limit(struct gate *gate, const struct limit *limit, const struct change *change,
			const char *subject)
{
	const char *unit = limit->percent ? "%" : "";
	double a = gate->is_budget ? 0 : change->a, b = change->b;

	if (change->is_new)
		return true;
	if (gate->is_budget && isnan(b))
		trip(gate, "there is no %s%s", subject, change->where ?: "");
	else if (isnan(a) || isnan(b))
		trip(gate, "%s has no %s%s", isnan(a) ? "A" : "B", subject, change->where ?: "");
	else if (change->obstacle)
		trip(gate, "%s cannot be compared: %s", subject, change->obstacle);
	else if (gate->is_budget && b + change->error > limit->most)
		trip(gate, "%s is %s%.*g%s, and the budget is %.15g", subject,
		     change->error ? "up to " : "", digits_of(b), b + change->error,
		     change->where ?: "", limit->most);
	else if (exceeds(limit, a, b - a))
		trip(gate, "%s went from %.*g to %.*g%s (%+.3g%%), and the limit is %+g%s", subject,
		     digits_of(a), a, digits_of(b), b, change->where ?: "", 100 * (b - a) / fabs(a),
		     limit->most, unit);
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
	bool kept = true, found = false;

	for (size_t i = 0; i < gate->nr_limits; i++) {
		struct limit *limit = &gate->limits[i];

		if (!applies(limit, change))
			continue;
		/* The mean and the total of a region come after its median, and share its finding. */
		if (!found && !change->where)
			add_finding(gate, change);
		found = true;
		limit->checked = true;
		kept &= check_limit(gate, limit, change, subject);
	}
	free(subject);
	return kept;
}

void gate_refuse(struct gate *gate, const char *reason)
{
	add_finding(gate, NULL);
	trip(gate, "%s", reason);
}

static int print_findings(const struct gate *gate)
{
	int status = STATUS_OK;

	for (size_t i = 0; i < gate->findings->len; i++) {
		const struct finding *finding = &g_array_index(gate->findings, struct finding, i);

		if (finding->is_new)
			note("%s of %s is new, and has nothing to be compared with", finding->event,
			     finding->region);
		if (finding->failure) {
			print_error("the gate fails: %s", finding->failure);
			status = STATUS_GATE;
		}
	}
	if (!status)
		note("the gate passes");
	return status;
}

int gate_verdict(struct gate *gate, unsigned int flags_a, unsigned int flags_b,
		 unsigned int spoiling)
{
	if (!gate->nr_limits)
		return (flags_a | flags_b) & spoiling ? STATUS_COMPROMISED :
							comparison_status(flags_a | flags_b);
	for (int side = 0; side < 2; side++) {
		unsigned int flags = (side ? flags_b : flags_a) & (UNCOMPARABLE_FLAGS | spoiling);

		for_each_bit(flag, flags) {
			add_finding(gate, NULL);
			trip(gate, "%s is flagged %s: %.*s",
			     gate->is_budget ? "the run" :
			     side	     ? "B" :
					       "A",
			     flag_name(flag), (int)strcspn(flag_meaning(flag), "."),
			     flag_meaning(flag));
		}
	}
	for (const struct limit *limit = gate->limits; limit < gate->limits + gate->nr_limits;
	     limit++) {
		if (limit->checked)
			continue;
		add_finding(gate, NULL);
		trip(gate, "%s recording has %s%s%s; spell it as the report does",
		     gate->is_budget ? "no part of the" : "neither", limit->name,
		     limit->regions ? " in a region " : "", limit->regions ?: "");
	}
	return print_findings(gate);
}
