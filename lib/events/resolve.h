/* SPDX-License-Identifier: MIT */
/* What a hardware event comes to on each kind of core. */
#ifndef RAWPMC_EVENTS_RESOLVE_H
#define RAWPMC_EVENTS_RESOLVE_H

#include "events/catalog.h"
#include "events/spec.h"

#define extend_error(format, ...) rawpmc_set_error("%s" format, rawpmc_last_error(), ##__VA_ARGS__)

struct encoding {
	struct entry entry; /* its name is NULL for a raw code */
	uint64_t select; /* with USR and OS */
	struct constraint constraint; /* with no counters if the core cannot count it, because: */
	struct long_text reason;
	bool pinned; /* by :D */
	bool has_threshold; /* the constraint's extra value is the least latency of a load */
	bool unknown; /* no table has the name */
	uint16_t offcore_codes[2];
};

#define OTHER_TYPE_OF_CORE "it is for the other type of core"
bool spec_excludes(const struct spec *spec, const struct core *core);

/* Fails only for a bad table. */
int resolve(struct core *core, const struct spec *typed, struct encoding *encoding);

/* The same for an entry that is in hand, with no modifiers. */
void resolve_entry(const struct core *core, const struct entry *entry, struct encoding *encoding);

/* Fills one encoding for each kind of core, and refuses an event that none can count. */
int resolve_all(struct cores *cores, const struct spec *spec, struct encoding *encodings);

/* Why the count may not be what the user expects, in one line; empty if there is no reason. */
struct long_text encoding_warning(const struct core *core, const struct encoding *encoding);

/* suggest.c: says so, with near matches and where names come from. Returns -EINVAL. */
int refuse_unknown(struct cores *cores, const struct spec *spec);

/* detail.c: add the events of perf's -d, given @level times, after its defaults if @list is empty. */
int detail_add(struct cores *cores, unsigned int level, struct spec_list *list);

/* Fill in the kind, counter, selector and extra register of @event. */
void encoding_assign(const struct encoding *encoding, struct assignment assignment,
		     struct rawpmc_event *event);

#endif /* RAWPMC_EVENTS_RESOLVE_H */
