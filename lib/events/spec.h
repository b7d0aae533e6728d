/* SPDX-License-Identifier: MIT */
/* Events as they are typed, taken apart without regard to any CPU. */
#ifndef RAWPMC_EVENTS_SPEC_H
#define RAWPMC_EVENTS_SPEC_H

#include "events/select.h"
#include "common/common.h"

#define MAX_SPEC_LENGTH 255

/* The kind of "uncore_imc/.../" until uncore_resolve(). Its name is then "uncore_imc/...". */
#define SPEC_UNCORE UINT8_MAX

enum core_choice {
	ANY_CORE,
	BIG_CORE,
	SMALL_CORE
};

/* Which term gave the extra register's value. */
enum value_term {
	VALUE_NONE,
	VALUE_OFFCORE,
	VALUE_FRONTEND,
	VALUE_LATENCY,
	VALUE_EITHER
};

struct spec {
	char column[RAWPMC_NAME_SIZE]; /* as typed, or what name= gave */
	char text[MAX_SPEC_LENGTH + 1]; /* all of it */
	char name[MAX_SPEC_LENGTH + 1]; /* to look up, or a kfunc's symbol; empty for a raw code */
	uint8_t kind; /* RAWPMC_EVENT_GENERAL for any hardware event */
	uint8_t flags;
	uint16_t box; /* as in struct rawpmc_event */
	enum core_choice cores;
	uint64_t rings;
	uint64_t excluded; /* the rings that u=0 and k=0 turned off */
	uint64_t select; /* the raw code, or the fields that override a name's */
	uint64_t given; /* the bits of those fields */
	uint64_t virtual; /* AMD's bits for :G and :H */
	bool pinned; /* :D */
	bool weak; /* :W, which lets its group be split */
	bool prefers_precise; /* :P */
	bool precise; /* :p, or: */
	bool of_accesses; /* it is for samples of loads or stores, and no count */
	bool sampled; /* it is a trigger, and is to be precise */
	bool has_rate; /* it has perf's period= or freq= */
	struct rawpmc_rate rate; /* all 0 if that is out of range */
	unsigned int vendor; /* that the spelling is peculiar to, or 0 */
	enum value_term value_term;
	uint64_t value;
	unsigned int group; /* the index of the first event in its braces, or its own */
};

struct spec_list {
	struct spec specs[RAWPMC_MAX_EVENTS];
	unsigned int count;
};

struct software_event {
	const char *name;
	const char *alias;
	const char *description;
	const char *symbol; /* of a kernel function that is counted machine-wide */
	uint8_t kind;
	uint8_t flags;
	bool has_rings; /* it takes :u and :k */
};

extern const struct software_event software_events[]; /* ends at one without a name */
const struct software_event *software_event_named(const char *name);

int spec_parse(struct spec *spec, const char *text);
int spec_parse_list(struct spec_list *list, const char *text);
int spec_append(struct spec_list *list, const struct spec *spec);

/* The enum core_choice that "cpu", "cpu_core" or "cpu_atom" stands for, or -1. */
int cores_named(const char *pmu);
int spec_set_cores(struct spec *spec, enum core_choice cores);

/* modifiers.c: take a word such as "u", "k=0" or perf's "uWD". */
bool spec_take_letters(struct spec *spec, const char *word);
/* Move those that cannot be umasks out of the name, wherever they stand after its first word. */
int spec_take_modes(struct spec *spec);
int spec_refuse_modifier(const struct spec *spec, const char *modifier);

/*
 * Take a modifier such as ":c=1" or ":e" off the end of the name. Some are also
 * names of umasks, so this is for when the whole name is not known.
 */
bool spec_take_modifier(struct spec *spec);

/* Whether two spell the same count. */
bool spec_equal(const struct spec *a, const struct spec *b);

static inline bool spec_is_hardware(const struct spec *spec)
{
	return spec->kind == RAWPMC_EVENT_GENERAL;
}

/* terms.c: the inside of cpu/.../, which it overwrites. */
int terms_parse(struct spec *spec, char *terms);
/* The same for the uncore, whose terms depend on the CPU: all but name= go to the end of the name. */
int terms_keep(struct spec *spec, char *terms);

/* A number in hex with 0x, or else in decimal. */
bool parse_number(const char *text, uint64_t *number);

/* A code such as 0x0f2e or r0f2e. Too many digits give all ones, which no CPU takes. */
bool parse_raw(const char *text, uint64_t *select);

#endif /* RAWPMC_EVENTS_SPEC_H */
