/* SPDX-License-Identifier: MIT */
/* What each microarchitecture asks of an event: counters, an extra register, a warning. */
#ifndef RAWPMC_EVENTS_RULES_H
#define RAWPMC_EVENTS_RULES_H

#include "events/core.h"

enum need {
	NEEDS_NOTHING,
	NEEDS_OFFCORE,
	NEEDS_FRONTEND,
	NEEDS_PEBS,
	NEEDS_OTHER /* a register that rawpmc does not program */
};

struct extra_rule {
	uint64_t uarchs;
	enum need need;
	uint16_t codes[2]; /* for the first and the second offcore register */
};

/* The general counters that count @select rightly on this microarchitecture. */
uint32_t rules_counters(const struct core *core, uint64_t select);
bool rules_needs_pair(const struct core *core, uint64_t select);

/* Why the fields of @select cannot be used together, or NULL. */
const char *rules_refusal(const struct core *core, uint64_t select);

/* The rule of any of @uarchs that covers @select, or NULL. */
const struct extra_rule *rules_extra(uint64_t uarchs, uint64_t select);

/* Why the count may not be what the user expects, in one line; empty if there is no reason. */
struct long_text rules_warning(const struct core *core, uint64_t select);

#endif /* RAWPMC_EVENTS_RULES_H */
