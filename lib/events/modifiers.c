// SPDX-License-Identifier: MIT
/* The words after an event's name that choose its modes: perf's letters, and others' spellings. */
#include <string.h>

#include "events/spec.h"

/* S, I, e and b ask for what every count has or cannot have: see docs/man/rawpmc-events.7. */
#define PERF_LETTERS "ukhpGHDWSIePb"

static bool take_ring(struct spec *spec, const char *word)
{
	static const struct {
		const char *word;
		uint64_t on, off;
	} spellings[] = {
		{ "u", RAWPMC_SELECT_USR, 0 },	  { "k", RAWPMC_SELECT_OS, 0 },
		{ "uk", SELECT_RINGS, 0 },	  { "ku", SELECT_RINGS, 0 },
		{ "u=1", RAWPMC_SELECT_USR, 0 },  { "k=1", RAWPMC_SELECT_OS, 0 },
		{ "u=0", 0, RAWPMC_SELECT_USR },  { "k=0", 0, RAWPMC_SELECT_OS },
		{ "user", RAWPMC_SELECT_USR, 0 }, { "sup", RAWPMC_SELECT_OS, 0 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		if (!strcasecmp(word, spellings[i].word)) {
			spec->rings |= spellings[i].on;
			spec->excluded |= spellings[i].off;
			return true;
		}
	}
	return false;
}

bool spec_take_letters(struct spec *spec, const char *word)
{
	if (take_ring(spec, word))
		return true;
	if (!*word || word[strspn(word, PERF_LETTERS)] ||
	    (strchr(word, 'h') && !strpbrk(word, "uk")))
		return false;
	spec->rings |= (strchr(word, 'u') ? RAWPMC_SELECT_USR : 0) |
		       (strchr(word, 'k') ? RAWPMC_SELECT_OS : 0);
	spec->virtual |= (strchr(word, 'G') ? SELECT_AMD_GUEST : 0) |
			 (strchr(word, 'H') ? SELECT_AMD_HOST : 0);
	spec->pinned |= !!strchr(word, 'D');
	spec->precise |= !!strchr(word, 'p');
	spec->prefers_precise |= !!strchr(word, 'P');
	spec->weak |= !!strchr(word, 'W');
	return true;
}

/* Words such as S, HW and DP are umasks too, and have to wait until the name is looked up. */
static bool is_no_umask(const char *word)
{
	return strpbrk(word, "uUkK") || !word[strspn(word, "p")] ||
	       (strlen(word) == 1 && strchr("GHDWPb", *word));
}

int spec_take_modes(struct spec *spec)
{
	char words[sizeof(spec->name)], *rest = memcpy(words, spec->name, sizeof(words));
	char *end = stpcpy(spec->name, strsep(&rest, ":"));

	while (rest) {
		const char *word = strsep(&rest, ":");

		if (!take_ring(spec, word) && !(is_no_umask(word) && spec_take_letters(spec, word)))
			end += sprintf(end, ":%s", word);
	}
	if (spec->excluded == SELECT_RINGS)
		return bad_input(
			"'%s' turns off both user and kernel mode, so it would count nothing",
			spec->column);
	if (spec->excluded & spec->rings)
		return bad_input("'%s' turns one mode both on and off; drop a modifier",
				 spec->column);
	if (spec->excluded)
		spec->rings = SELECT_RINGS & ~spec->excluded;
	return 0;
}

int spec_refuse_modifier(const struct spec *spec, const char *modifier)
{
	bool perfs = !modifier[strspn(modifier, PERF_LETTERS "R")];

	if (perfs && strchr(modifier, 'R'))
		return bad_input(
			"'%s': rawpmc does not measure retirement latencies, so leave out the 'R'",
			spec->column);
	if (perfs && strchr(modifier, 'h'))
		return bad_input(
			"'%s' would count nothing, as x86 has no hypervisor mode to count in; use :u or :k",
			spec->column);
	if (strchr(modifier, '='))
		return bad_input(
			"bad modifier '%s' in '%s': it is unknown, out of range, or given twice",
			modifier, spec->column);
	return bad_input("unknown modifier '%s' in '%s'; use :u for user mode or :k for the kernel",
			 modifier, spec->column);
}
