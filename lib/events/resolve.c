// SPDX-License-Identifier: MIT
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include "events/resolve.h"
#include "events/rules.h"

#define OFFCORE0 (1 << RAWPMC_EXTRA_OFFCORE0)
#define OFFCORE1 (1 << RAWPMC_EXTRA_OFFCORE1)
#define FRONTEND (1 << RAWPMC_EXTRA_FRONTEND)
/* The Atom line counts outstanding requests in the first offcore register only. */
#define ATOM_OUTSTANDING (1ULL << 38 | 1ULL << 63)
#define LEAST_LATENCY 3
#define ZEN_LOADS 0x0129
#define FIXED_OBEYS (SELECT_CODE | SELECT_RINGS | RAWPMC_SELECT_ANY)

static PRINTF_LIKE(2, 3) bool refuse(struct encoding *encoding, const char *format, ...)
{
	struct long_text reason;
	va_list args;

	va_start(args, format);
	vsnprintf(reason.text, sizeof(reason.text), format, args);
	va_end(args);
	rawpmc_expand_settings(encoding->reason.text, sizeof(encoding->reason.text), reason.text);
	encoding->constraint.counters = 0;
	return false;
}

static bool check_bits(const struct core *core, const struct spec *spec, struct encoding *encoding)
{
	uint64_t unknown = encoding->select & ~(core->pmu.select_mask | SELECT_RINGS);
	unsigned int vendor = core->uarch & ANY_AMD ? RAWPMC_VENDOR_AMD : RAWPMC_VENDOR_INTEL;
	const char *refusal = rules_refusal(core, encoding->select);

	if (spec->vendor & ~vendor)
		return refuse(encoding, "%s",
			      vendor == RAWPMC_VENDOR_AMD ?
				      "it has a field that is Intel's; the umask is at most 0xff" :
				      "an event code is at most 0xff; the rest goes in umask=");
	if (unknown == RAWPMC_SELECT_ANY)
		return refuse(encoding, "this CPU has no AnyThread bit");
	if (unknown)
		return refuse(encoding, "this CPU's selectors do not have the bits %#llx",
			      (unsigned long long)unknown);
	return !refusal || refuse(encoding, "%s", refusal);
}

/* A raw code keeps the register that it names. A name may move to the other one. */
static uint8_t offcore_choices(const struct core *core, const struct extra_rule *rule,
			       const struct encoding *encoding)
{
	uint8_t own = (encoding->select & SELECT_CODE) == rule->codes[0] ? OFFCORE0 : OFFCORE1;

	if (!encoding->entry.name ||
	    (core->uarch & ANY_ATOM && encoding->constraint.extra_value & ATOM_OUTSTANDING))
		return own;
	return OFFCORE0 | OFFCORE1;
}

static bool extras_by_rule(const struct core *core, bool has_value, struct encoding *encoding)
{
	/* For a CPU newer than the rules, a value shows that the code is meant as on the others. */
	uint64_t uarchs = has_value && core->uarch == OTHER_INTEL ? ANY_INTEL : core->uarch;
	const struct extra_rule *rule = rules_extra(uarchs, encoding->select);
	const char *term = rule && rule->need == NEEDS_OFFCORE ? "offcore_rsp" : "frontend";

	if (!rule)
		return !has_value || refuse(encoding, "this event takes no extra register");
	if (rule->need == NEEDS_PEBS)
		return refuse(encoding, ONLY_BY_PEBS);
	if (rule->need == NEEDS_OTHER)
		return refuse(encoding, OTHER_REGISTER);
	if (!has_value)
		return refuse(
			encoding,
			"it needs a value for its extra register: write cpu/event=%#x,umask=%#x,%s=VALUE/",
			(unsigned int)select_get(encoding->select, SELECT_EVENT),
			(unsigned int)select_get(encoding->select, SELECT_UMASK), term);
	encoding->constraint.extras =
		rule->need == NEEDS_OFFCORE ? offcore_choices(core, rule, encoding) : FRONTEND;
	memcpy(encoding->offcore_codes, rule->codes, sizeof(rule->codes));
	return true;
}

static bool samples_loads(const struct core *core, const struct spec *spec, uint64_t select)
{
	const struct extra_rule *rule = rules_extra(core->uarch, select);

	if (core->uarch & ANY_ZEN)
		return spec->sampled && (select & ~SELECT_RINGS) == ZEN_LOADS;
	return spec->sampled && rule && rule->need == NEEDS_PEBS;
}

static bool take_threshold(const struct core *core, const struct spec *spec,
			   struct encoding *encoding)
{
	uint64_t *least = &encoding->constraint.extra_value;

	encoding->has_threshold = true;
	/* IBS gives no latency for a hit in the L1, which any threshold would so leave out. */
	if (*least <= LEAST_LATENCY)
		*least = core->uarch & ANY_ZEN ? 0 : LEAST_LATENCY;
	if (spec->value_term == VALUE_OFFCORE || spec->value_term == VALUE_FRONTEND)
		return refuse(encoding, "this event's extra register is set with ldlat=");
	return *least <= UINT16_MAX || refuse(encoding, "ldlat is at most %d cycles", UINT16_MAX);
}

static bool find_extras(const struct core *core, const struct spec *spec, struct encoding *encoding)
{
	const struct entry *entry = &encoding->entry;
	struct constraint *constraint = &encoding->constraint;

	constraint->extra_value = spec->value_term ? spec->value : entry->value;
	if (samples_loads(core, spec, encoding->select))
		return take_threshold(core, spec, encoding);
	if (spec->value_term == VALUE_LATENCY)
		return refuse(encoding,
			      "ldlat= is for samples of mem-loads, which 'rawpmc record' takes");
	constraint->extras = entry->extras;
	memcpy(encoding->offcore_codes, entry->offcore_codes, sizeof(entry->offcore_codes));
	if (!entry->extras && !extras_by_rule(core, spec->value_term || entry->has_value, encoding))
		return false;
	if (!constraint->extras)
		return true;

	if (spec->value_term == (constraint->extras == FRONTEND ? VALUE_OFFCORE : VALUE_FRONTEND))
		return refuse(encoding, "this event's extra register is set with %s=",
			      constraint->extras == FRONTEND ? "frontend" : "offcore_rsp");
	if (!(constraint->extras & core->pmu.extras))
		return refuse(encoding, "this CPU does not offer the %s register that it needs",
			      constraint->extras == FRONTEND ? "front-end" : "offcore-response");
	constraint->extras &= core->pmu.extras;
	return true;
}

static void find_counters(const struct core *core, const struct spec *spec,
			  struct encoding *encoding)
{
	uint64_t counters = encoding->entry.counters;
	uint64_t ruled = rules_counters(core, encoding->select) | ~GENERAL_COUNTERS;

	/* Where a table and the rules disagree altogether, the table is the later word. */
	if (counters & ruled || counters == GENERAL_COUNTERS)
		counters &= ruled;
	if (encoding->select & ~FIXED_OBEYS || spec->given & SELECT_CODE)
		counters &= GENERAL_COUNTERS;

	encoding->constraint.counters = counters & core_counters(core);
	encoding->constraint.pair = rules_needs_pair(core, encoding->select);
	/* Intel's tables mark every event of the front-end register so, and Linux's drop the mark. */
	encoding->constraint.alone =
		encoding->entry.alone || encoding->constraint.extras == FRONTEND;
	if (!counters && encoding->entry.counters & ~GENERAL_COUNTERS)
		refuse(encoding, "its fixed counter takes no cmask, inv or edge");
	else if (!counters)
		refuse(encoding, "no counter of the core can count it");
	else if (!encoding->constraint.counters && counters == GENERAL_COUNTERS)
		refuse(encoding, "there is no general counter");
	else if (!encoding->constraint.counters)
		refuse(encoding, "it needs counter %s, which %s", counters_text(counters).text,
		       core->pmu.features & RAWPMC_PMU_TSX_ERRATUM && counters & 1 << 3 ?
			       "the TSX erratum makes unusable" :
			       "this CPU does not offer");
}

/*
 * perf's :G and :H. The two together mean no filter, and the module offers neither alone.
 * Without KVM there are no guests to leave out.
 */
static bool filter_guests(const struct spec *spec, struct encoding *encoding)
{
	if (spec->virtual == SELECT_AMD_GUEST)
		return refuse(
			encoding,
			"its counters cannot tell guests from the host; count in the guest, or leave out :G");
	if (spec->virtual == SELECT_AMD_HOST && !access("/sys/class/misc/kvm", F_OK))
		return refuse(
			encoding,
			"this is a KVM host, and its counters cannot tell guests from the host; leave out :H, and count CPUs or processes that run no guest");
	return true;
}

static void apply_rules(const struct core *core, const struct spec *spec, struct encoding *encoding)
{
	encoding->select = (encoding->entry.select & ~spec->given) | spec->select | spec->rings;
	encoding->pinned = spec->pinned;
	if (encoding->entry.refusal && !samples_loads(core, spec, encoding->select))
		refuse(encoding, "%s", encoding->entry.refusal);
	else if (encoding->entry.unknown_field)
		refuse(encoding,
		       "its table has a field \"%.40s\" that rawpmc does not know; correct or delete it there, or write the raw code",
		       encoding->entry.unknown_field);
	else if (filter_guests(spec, encoding) && check_bits(core, spec, encoding) &&
		 find_extras(core, spec, encoding))
		find_counters(core, spec, encoding);
}

void resolve_entry(const struct core *core, const struct entry *entry, struct encoding *encoding)
{
	static const struct spec plain = { .rings = SELECT_RINGS };

	*encoding = (struct encoding){ .entry = *entry };
	apply_rules(core, &plain, encoding);
}

bool spec_excludes(const struct spec *spec, const struct core *core)
{
	return spec->cores == (core_is_small(core) ? BIG_CORE : SMALL_CORE);
}

int resolve(struct core *core, const struct spec *typed, struct encoding *encoding)
{
	struct spec spec = *typed;

	*encoding = (struct encoding){ .entry.counters = GENERAL_COUNTERS };
	if (spec_excludes(&spec, core)) {
		refuse(encoding, OTHER_TYPE_OF_CORE);
		return 0;
	}
	while (*spec.name) {
		int err = catalog_find(core, spec.name, &encoding->entry);

		if (err)
			return err;
		if (encoding->entry.name)
			break;
		if (!spec_take_modifier(&spec)) {
			encoding->unknown = true;
			refuse(encoding, "no event has this name there");
			return 0;
		}
	}
	apply_rules(core, &spec, encoding);
	return 0;
}

struct long_text encoding_warning(const struct core *core, const struct encoding *encoding)
{
	const struct entry *entry = &encoding->entry;
	struct long_text warning = { "" };
	size_t size = sizeof(warning.text);

	if (encoding->constraint.counters & GENERAL_COUNTERS)
		warning = rules_warning(core, encoding->select);
	if (*warning.text || !encoding->constraint.counters)
		return warning;
	if (encoding->select & ~entry->select & SELECT_EDGE && entry->name &&
	    !(encoding->select & SELECT_CMASK))
		snprintf(
			warning.text, size,
			"this counts edges, which is what :e means to rawpmc; its counters are always exclusive");
	else if (entry->errata)
		snprintf(warning.text, size, "the vendor lists errata %s", entry->errata);
	return warning;
}

int resolve_all(struct cores *cores, const struct spec *spec, struct encoding *encodings)
{
	bool counted = false, unknown = false;
	int known = -1;

	for (unsigned int i = 0; i < cores->count; i++) {
		int err = resolve(&cores->kinds[i], spec, &encodings[i]);

		if (err)
			return err;
		counted |= encodings[i].constraint.counters != 0;
		unknown |= encodings[i].unknown;
		/* The core that got furthest has the most telling reason. */
		if (encodings[i].select || encodings[i].entry.name)
			known = i;
	}
	if (counted)
		return 0;
	if (unknown && known < 0)
		return refuse_unknown(cores, spec);
	known = known < 0 ? 0 : known;
	return bad_input("cannot count '%s' on %s: %s", spec->column, cores->kinds[known].title,
			 encodings[known].reason.text);
}

void encoding_assign(const struct encoding *encoding, struct assignment assignment,
		     struct rawpmc_event *event)
{
	struct entry fixed = { .select = encoding->select };

	if (!encoding->constraint.counters) {
		event->kind = RAWPMC_EVENT_NONE;
		return;
	}
	if (assignment.counter >= FIRST_FIXED) {
		event->kind = RAWPMC_EVENT_FIXED;
		event->counter = assignment.counter - FIRST_FIXED;
		entry_set_fixed(&fixed, event->counter);
		event->select = fixed.select;
		return;
	}
	event->kind = RAWPMC_EVENT_GENERAL;
	event->counter = assignment.counter;
	event->select = encoding->select;
	event->flags |= encoding->constraint.pair ? RAWPMC_EVENT_PAIR : 0;
	event->extra = assignment.extra;
	event->extra_value = assignment.extra ? encoding->constraint.extra_value : 0;
	if (assignment.extra == RAWPMC_EXTRA_OFFCORE0 || assignment.extra == RAWPMC_EXTRA_OFFCORE1)
		event->select = (event->select & ~SELECT_CODE) |
				encoding->offcore_codes[assignment.extra - RAWPMC_EXTRA_OFFCORE0];
}
