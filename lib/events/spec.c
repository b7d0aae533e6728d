// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "events/catalog.h"
#include "events/spec.h"
#include "events/uncore.h"
#include "events/unit.h"

#define PUNCTUATION ",:/={}"
#define KFUNC_PREFIX "kfunc:"
#define OF_ACCESSES \
	"@(mem[-_]@(loads|stores)?(:*)|*mem_*retired[.:]@(load_latency|store_latency|store_sample)*)"

/* A copy without the spaces at its ends and round its punctuation, or NULL. */
static char *squeeze(const char *text)
{
	char *copy = strdup(text), *end = copy;

	if (!copy)
		return NULL;
	while (*text) {
		size_t spaces = strspn(text, BLANKS);

		if (!spaces)
			*end++ = *text++;
		else if (end != copy && !strchr(PUNCTUATION, end[-1]) &&
			 !strchr(PUNCTUATION, text[spaces]))
			*end++ = ' ';
		text += spaces;
	}
	*end = '\0';
	return copy;
}

int cores_named(const char *pmu)
{
	static const char *const pmus[] = {
		[ANY_CORE] = "cpu", [BIG_CORE] = "cpu_core", [SMALL_CORE] = "cpu_atom"
	};

	for (int cores = 0; cores < (int)ARRAY_SIZE(pmus); cores++)
		if (same_name(pmu, pmus[cores]))
			return cores;
	return -1;
}

int spec_set_cores(struct spec *spec, enum core_choice cores)
{
	if (spec->cores && cores && spec->cores != cores)
		return bad_input("'%s' names both types of core; drop one", spec->column);
	spec->cores = spec->cores ?: cores;
	return 0;
}

/* "cpu/event=1/u", "msr/aperf/", and "cycles/period=1000/", in which an event stands first. */
static int parse_pmu_form(struct spec *spec, char *text)
{
	const char *pmu = strsep(&text, "/");
	char *terms = strsep(&text, "/"), event[2 * sizeof(spec->name) + 2];
	int err;

	if (!text)
		return bad_input("'%s' lacks its closing '/'", spec->column);
	while (text) {
		const char *word = strsep(&text, ":");

		if (*word && !spec_take_letters(spec, word))
			return spec_refuse_modifier(spec, word);
	}
	if (cores_named(pmu) < 0 && is_uncore_pmu(pmu)) {
		spec->kind = SPEC_UNCORE;
		snprintf(spec->name, sizeof(spec->name), "%s/", pmu);
		return terms_keep(spec, terms);
	}
	err = terms_parse(spec, terms) ?: spec_set_cores(spec, MAX(cores_named(pmu), ANY_CORE));
	if (err)
		return err;
	if (cores_named(pmu) < 0) {
		snprintf(event, sizeof(event), *spec->name ? "%s/%s/" : "%s", pmu, spec->name);
		if (spec->given & SELECT_EVENT || (*spec->name && !software_event_named(event)))
			return bad_input(
				"'%s': beside the cores' own PMU (cpu, cpu_core or cpu_atom), rawpmc counts only what 'rawpmc list software' and 'rawpmc list uncore' show",
				spec->column);
		snprintf(spec->name, sizeof(spec->name), "%.*s", MAX_SPEC_LENGTH, event);
	}
	if (!*spec->name && !(spec->given & SELECT_EVENT))
		return bad_input("'%s' has no event; write cpu/event=0x2e,umask=0x41/",
				 spec->column);
	return 0;
}

static int parse_kfunc(struct spec *spec, const char *symbol)
{
	size_t length = 0;

	while (isalnum((unsigned char)symbol[length]) || symbol[length] == '_' ||
	       symbol[length] == '.')
		length++;
	if (!length || symbol[length] || length >= RAWPMC_SYMBOL_SIZE)
		return bad_input(
			"'%s': kfunc: takes just the name of a kernel function, of up to %d characters",
			spec->column, RAWPMC_SYMBOL_SIZE - 1);
	spec->kind = RAWPMC_EVENT_KFUNC;
	memcpy(spec->name, symbol, length + 1);
	return 0;
}

static int become_software(struct spec *spec, const struct software_event *event)
{
	for (const char *colon; (colon = strrchr(spec->name, ':'));
	     spec->name[colon - spec->name] = '\0')
		if (!spec_take_letters(spec, colon + 1))
			return spec_refuse_modifier(spec, colon + 1);
	if (spec->cores && (event->flags & RAWPMC_EVENT_MACHINE || is_energy(event->kind)))
		return bad_input("'%s': the cores share %s; leave out the type of core",
				 spec->column, event->name);
	if (event->has_rings)
		spec->rings = spec->rings ?: SELECT_RINGS;
	else if (spec->rings && spec->rings != SELECT_RINGS)
		return bad_input("'%s': %s cannot be split by :u and :k; leave that out",
				 spec->column, event->name);
	else
		spec->rings = 0;
	spec->kind = event->kind;
	spec->flags = event->flags;
	snprintf(spec->name, sizeof(spec->name), "%s", event->symbol ?: "");
	return 0;
}

/* If the name starts with a raw code, turn it and its modifiers into fields. */
static int take_raw(struct spec *spec)
{
	uint64_t select;

	if (!parse_raw(strndupa(spec->name, strcspn(spec->name, ":")), &select))
		return 0;
	spec->select = select;
	while (strchr(spec->name, ':'))
		if (!spec_take_modifier(spec))
			return spec_refuse_modifier(spec, strrchr(spec->name, ':') + 1);
	*spec->name = '\0';
	return 0;
}

/* A whole selector word brings its own rings, and bits that are the module's to set. */
static int merge_rings(struct spec *spec)
{
	uint64_t own = spec->select & SELECT_RINGS;

	if (own && spec->rings && own != spec->rings)
		return bad_input(
			"'%s': the modifier contradicts the word's own USR and OS bits (16 and 17); drop one",
			spec->column);
	spec->rings = own ?: spec->rings ?: SELECT_RINGS;
	spec->select &= ~(SELECT_RINGS | SELECT_MODULE_OWNED);
	return 0;
}

static int parse_squeezed(struct spec *spec, char *text)
{
	const struct software_event *software;
	bool has_terms = strchr(text, '/');
	int err = 0;

	if (!strncasecmp(text, KFUNC_PREFIX, strlen(KFUNC_PREFIX)))
		return parse_kfunc(spec, text + strlen(KFUNC_PREFIX));
	if (!strncasecmp(text, "mem:", strlen("mem:")))
		return bad_input(
			"'%s': rawpmc has no breakpoints; kfunc:NAME counts the calls of a kernel function",
			text);
	if (!has_terms && strpbrk(text, " ,{}"))
		return bad_input("'%s' is not one event; separate events with commas", text);
	if (has_terms)
		err = parse_pmu_form(spec, text);
	else
		snprintf(spec->name, sizeof(spec->name), "%s", text);
	if (spec->kind == SPEC_UNCORE)
		return err;
	translate_perf_name(spec->name);
	err = err ?: spec_take_modes(spec);
	if (err)
		return err;
	/* As in PAPI itself. */
	if (!spec->rings && !strncasecmp(spec->name, "PAPI_", strlen("PAPI_")))
		spec->rings = RAWPMC_SELECT_USR;

	if (!*spec->name && !spec->given)
		return bad_input("'%s' names no event", spec->column);
	software = software_event_named(strndupa(spec->name, strcspn(spec->name, ":")));
	if (software && !spec->given)
		return become_software(spec, software);
	return take_raw(spec) ?: merge_rings(spec);
}

static bool is_plain_text(const char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			return false;
	return true;
}

/* The pattern is slow to match, and a tree of metrics has thousands of names. */
static bool names_accesses(const char *name)
{
	return strcasestr(name, "mem") && !fnmatch(OF_ACCESSES, name, FNM_EXTMATCH | FNM_CASEFOLD);
}

int spec_parse(struct spec *spec, const char *text)
{
	char *squeezed = squeeze(text);
	size_t limit;
	int err;

	if (!squeezed)
		return out_of_memory();
	limit = strcasestr(squeezed, "name=") ? MAX_SPEC_LENGTH : sizeof(spec->column) - 1;
	*spec = (struct spec){ .kind = RAWPMC_EVENT_GENERAL };
	snprintf(spec->column, sizeof(spec->column), "%s", squeezed);
	if (strlen(squeezed) > limit)
		err = bad_input("'%.40s...' is over %zu characters long", squeezed, limit);
	else if (!is_plain_text(squeezed))
		err = bad_input("'%s' has a character that is not plain ASCII; retype it",
				squeezed);
	else
		err = parse_squeezed(spec, strdupa(squeezed));
	snprintf(spec->text, sizeof(spec->text), "%s", squeezed);
	spec->of_accesses = spec->value_term == VALUE_LATENCY || names_accesses(spec->name);
	spec->precise |= spec->of_accesses;
	free(squeezed);
	return err;
}

int spec_append(struct spec_list *list, const struct spec *spec)
{
	if (list->count == ARRAY_SIZE(list->specs))
		return bad_input("too many events: at most %zu can be asked for",
				 ARRAY_SIZE(list->specs));
	list->specs[list->count] = *spec;
	list->specs[list->count].group = list->count;
	list->count++;
	return 0;
}

/* Up to the next comma or brace that is not between slashes. */
static size_t event_length(const char *text)
{
	bool inside = false;
	size_t length;

	for (length = 0; text[length] && (inside || !strchr(",{}", text[length])); length++)
		inside ^= text[length] == '/';
	return length;
}

static int append_text(struct spec_list *list, const char *text, size_t length, const char *suffix)
{
	char whole[MAX_SPEC_LENGTH + 2]; /* one too many, for spec_parse() to refuse */
	struct spec spec;

	snprintf(whole, sizeof(whole), "%.*s%s", (int)length, text, suffix);
	return length ? spec_parse(&spec, whole) ?: spec_append(list, &spec) : 0;
}

/* A trigger is made from the text, so the letter goes there. The column keeps its name. */
static void prefer_precise(struct spec *spec)
{
	size_t used = strlen(spec->text);

	if (!spec->prefers_precise && used + strlen(":P") < sizeof(spec->text))
		memcpy(spec->text + used, ":P", sizeof(":P"));
	spec->prefers_precise = true;
}

/* "{a,b}", or "{a,b}:u" for "{a:u,b:u}". Moves @text to what follows. */
static int parse_group(struct spec_list *list, const char **text)
{
	const char *member = *text + 1, *close = member + event_length(member);
	unsigned int first = list->count;
	struct spec whole = { 0 };
	size_t suffix_length;
	const char *suffix;

	while (*close == ',')
		close += 1 + event_length(close + 1);
	if (*close != '}')
		return bad_input("'%s': a '{' needs its '}', and groups do not nest", *text);
	suffix_length = close[1] == ':' ? event_length(close + 1) : 0;
	suffix = strndupa(close + 1, MIN(suffix_length, MAX_SPEC_LENGTH));
	/* Letters that are about the group, such as S and W, are no part of its members. */
	if (*suffix && strpbrk(suffix, "SWDe") && spec_take_letters(&whole, suffix + 1) &&
	    !whole.virtual && !whole.precise)
		suffix = whole.rings == RAWPMC_SELECT_USR ? ":u" :
			 whole.rings == RAWPMC_SELECT_OS  ? ":k" :
							    "";
	for (; member < close; member += event_length(member) + 1) {
		int err = append_text(list, member, event_length(member), suffix);

		if (err)
			return err;
	}
	for (unsigned int i = first; i < list->count; i++) {
		list->specs[i].group = first;
		list->specs[i].weak = whole.weak;
		list->specs[i].pinned |= whole.pinned;
		if (whole.prefers_precise)
			prefer_precise(&list->specs[i]);
	}
	*text = close + 1 + suffix_length;
	return 0;
}

int spec_parse_list(struct spec_list *list, const char *text)
{
	char *squeezed = squeeze(text);
	const char *next = squeezed;
	int err = squeezed ? 0 : out_of_memory();

	while (!err && *(next += strspn(next, ","))) {
		/* perf lets a group have a name, which it shows nowhere that matters. */
		if (next[strcspn(next, PUNCTUATION " ")] == '{')
			next = strchr(next, '{');
		if (*next == '{') {
			err = parse_group(list, &next);
		} else {
			err = append_text(list, next, event_length(next), "");
			next += event_length(next);
		}
		if (!err && *next && *next != ',')
			err = bad_input("unexpected '%c' in '%s'; a group is written {a,b},c",
					*next, squeezed);
	}
	free(squeezed);
	return err;
}

bool spec_equal(const struct spec *a, const struct spec *b)
{
	return a->kind == b->kind && same_name(a->name, b->name) && a->cores == b->cores &&
	       a->rings == b->rings && a->select == b->select && a->value == b->value &&
	       a->given == b->given && a->virtual == b->virtual && a->box == b->box;
}

int rawpmc_find_first(const char *events, char *first, size_t size)
{
	struct spec_list *list = calloc(1, sizeof(*list));
	int err = list ? spec_parse_list(list, events) : out_of_memory();

	if (size)
		*first = '\0';
	for (unsigned int i = 0; !err && size && !*first && i < list->count; i++)
		if (!same_name(list->specs[i].name, RAWPMC_DURATION_NAME))
			snprintf(first, size, "%s", list->specs[i].text);
	free(list);
	return err;
}

int rawpmc_find_rate(const char *events, struct rawpmc_rate *rate)
{
	struct spec_list *list = calloc(1, sizeof(*list));
	int err = list ? spec_parse_list(list, events ?: "") : out_of_memory();
	int count = 0;

	*rate = (struct rawpmc_rate){ 0 };
	for (unsigned int i = 0; !err && i < list->count; i++) {
		if (list->specs[i].has_rate) {
			*rate = list->specs[i].rate;
			count++;
		}
	}
	free(list);
	return err ?: count;
}
