// SPDX-License-Identifier: MIT
/* What to tell someone whose event has a name that no table knows. */
#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "events/resolve.h"

#define MAX_SUGGESTIONS 3
#define MAX_LENGTH 72
#define PUNCTUATION "._-:"
/* In a shorter word, one changed letter makes another word: L1D and L1I, LLC and MLC. */
#define MIN_WORD_TO_RESPELL 5

/* clang-format off */
/* Events of perf's that rawpmc lacks. The first pattern that matches holds. */
static const char *const perf_only[][2] = {
	{ "user_time", "count cycles:u, or run CMD under time(1)" },
	{ "system_time", "count cycles:k, or run CMD under time(1)" },
	{ "alignment_faults", "Linux never counts it on x86; leave it out" },
	{ "emulation_faults", "Linux never counts it on x86; leave it out" },
	{ "dummy", "it counts nothing; task-clock takes no counter either" },
	{ "bpf_output", "it counts nothing; leave it out" },
	{ "cgroup_switches", "context-switches counts every switch" },
	{ "topdown_*s", SETTING(topdown) " gives level 1 of the top-down method" },
	{ "topdown_*",
	  "it is read from the metrics register; " SETTING(topdown) "=2 works it out from counters" },
	{ "ibs_op", "record cycles:pp, or mem-loads and mem-stores" },
	{ "@(intel_pt|intel_bts|ibs_fetch)",
	  "rawpmc does not trace; 'rawpmc record' samples with " SETTING(ADDRESSES) },
	{ "sched.sched_switch", "count context-switches" },
	{ "sched.sched_migrate_task", "count cpu-migrations" },
	{ "exceptions.page_fault_*", "count page-faults:u or page-faults:k" },
	{ "syscalls.sys_e*", "count the calls of NAME with kfunc:__x64_sys_NAME" },
	{ "@(sched|syscalls|raw_syscalls|irq|irq_vectors|block|kmem|net|power|timer|tlb|kvm|probe*|sdt_*).*",
	  "rawpmc has no tracepoints; kfunc:NAME counts the calls of a kernel function" },
	{ "@(unc|umc|l3_lookup_state|l3_xi|dram_channel)[._]*",
	  "the uncore of this CPU has no such event; 'rawpmc list uncore' shows what it has" },
};

/* For the presets of PAPI's and the cache events of libpfm4's that have no exact equivalent. */
static const char *const nearest[][2] = {
	{ "papi_l1_i*", "L1-icache-load-misses" },
	{ "@(papi_l1_??m|perf_count_hw_cache_l1d*)", "L1-dcache-load-misses" },
	{ "papi_@(l1_*|ld_ins|lst_ins)", "L1-dcache-loads" },
	{ "papi_sr_ins", "L1-dcache-stores" },
	{ "@(papi_l[23]_??m|perf_count_hw_cache_ll*)", "cache-misses" },
	{ "papi_@(l[23]|ca|prf)_*", "cache-references" },
	{ "@(papi_tlb_im|perf_count_hw_cache_itlb*)", "iTLB-load-misses" },
	{ "@(papi_tlb_*|perf_count_hw_cache_dtlb*)", "dTLB-load-misses" },
	{ "@(papi_@(br_msp|br_prc|btac_m)|perf_count_hw_cache_bpu*)", "branch-misses" },
	{ "papi_br_*", "branches" },
	{ "papi_@(f[pmadsn]*|[sd]p_ops|vec_*)", SETTING(metrics) " flops" },
	{ "papi_@(*stl*|*stal*|ful_*|mem_*|*_idl)", SETTING(topdown) },
	{ "papi_*_cyc", "cycles" },
	{ "papi_*", "instructions" },
	{ "perf_count_hw_cache_*", "what 'rawpmc list cache' shows" },
};
/* clang-format on */

struct suggestions {
	struct visitor visitor;
	char typed[MAX_SPEC_LENGTH + 1];
	char names[MAX_SUGGESTIONS][MAX_LENGTH + 1];
	unsigned int count;
	unsigned int nr_containing;
};

static char *normalize(char *normal, const char *name, size_t size)
{
	char *end = normal;

	while (--size && *name)
		*end++ = name_normalize(*name++);
	*end = '\0';
	return normal;
}

/* The length of the run of letters round @at, or 0 if @at is not past its first. */
static size_t word_length(const char *name, const char *at)
{
	const char *first = at, *end = at;

	while (first > name && isalpha((unsigned char)first[-1]))
		first--;
	while (isalpha((unsigned char)*end))
		end++;
	return first == at ? 0 : end - first;
}

/*
 * Whether @typed is the rest of @name from @at, but for punctuation, a plural and, if
 * @may_slip, one slip of the fingers. A slip never changes a digit, a short word or the
 * start of a word, since L2 for L3, dTLB for iTLB or TAKEN for NTAKEN is another quantity.
 */
static bool is_near(const char *typed, const char *name, const char *at, bool may_slip)
{
	size_t word;

	for (;; typed++, at++) {
		const char *next = at + strspn(at, PUNCTUATION);
		const char *key = typed + strspn(typed, PUNCTUATION);

		if (!*key && (!*next || !strcmp(at, "s") || !strcmp(at, "es")))
			return true;
		if (*key != *next)
			break;
		typed = key;
		at = next;
	}
	if (!may_slip)
		return false;
	if (*at && strchr(PUNCTUATION, *at) && *typed && strchr(PUNCTUATION, *typed)) {
		typed++;
		at++;
	}
	if (isalpha((unsigned char)*at) && at[1] == typed[0] && typed[0] && at[0] == typed[1])
		return is_near(typed + 2, name, at + 2, false);
	word = word_length(name, at);
	if (word < MIN_WORD_TO_RESPELL - 1)
		return false;
	if (isalpha((unsigned char)*at) && is_near(typed, name, at + 1, false))
		return true;
	if (!isalpha((unsigned char)*typed))
		return false;
	return is_near(typed + 1, name, at, false) ||
	       (word >= MIN_WORD_TO_RESPELL && isalpha((unsigned char)*at) &&
		is_near(typed + 1, name, at + 1, false));
}

static bool consider(struct visitor *visitor, const char *name, const char *description)
{
	struct suggestions *found = (struct suggestions *)visitor;
	char normal[MAX_LENGTH + 1];

	normalize(normal, name, sizeof(normal));
	found->nr_containing += !!strstr(normal, found->typed);
	if (strlen(name) > MAX_LENGTH || found->count == MAX_SUGGESTIONS ||
	    !is_near(found->typed, normal, normal, true))
		return false;
	for (unsigned int i = 0; i < found->count; i++)
		if (same_name(name, found->names[i]))
			return false;
	snprintf(found->names[found->count++], sizeof(*found->names), "%s", name);
	return false;
}

/* Whether the name is known without its last part, which is then a modifier that is not. */
static bool has_bad_modifier(struct cores *cores, const struct spec *spec)
{
	struct spec shorter = *spec;
	char *colon = strrchr(shorter.name, ':');
	struct encoding encoding;

	if (!colon || (strlen(colon) > strlen(":uppp") && !strchr(colon, '=')))
		return false;
	*colon = '\0';
	for (unsigned int i = 0; i < cores->count; i++)
		if (!resolve(&cores->kinds[i], &shorter, &encoding) && encoding.entry.name)
			return true;
	return false;
}

static int refuse_with_names(struct cores *cores, const struct spec *spec,
			     struct suggestions *found)
{
	int err = 0;

	for (const struct software_event *event = software_events; event->name; event++)
		consider(&found->visitor, event->name, event->description);
	for (unsigned int i = 0; !err && i < cores->count; i++)
		err = catalog_each(&cores->kinds[i], &found->visitor);
	if (err)
		return err;

	rawpmc_set_error("unknown event '%s' on %s; ",
			 strstr(spec->column, spec->name) ? spec->column : spec->name,
			 cores->kinds[0].title);
	for (unsigned int i = 0; i < found->count; i++)
		extend_error("%s%s%s", i ? " or " : "did you mean ", found->names[i],
			     i + 1 < found->count ? "" : "?");
	if (!found->count && found->nr_containing)
		extend_error("'rawpmc list %s' shows the names that contain it", spec->name);
	else if (!found->count)
		extend_error("'rawpmc list' shows the names");
	for (unsigned int i = 0; i < cores->count; i++) {
		struct long_text advice = catalog_advice(&cores->kinds[i]);

		if (!found->count && !strstr(rawpmc_last_error(), advice.text))
			extend_error("\n%s", advice.text);
	}
	return -EINVAL;
}

int refuse_unknown(struct cores *cores, const struct spec *spec)
{
	struct suggestions found = { .visitor.wants = consider };

	normalize(found.typed, spec->name, sizeof(found.typed));
	if (has_bad_modifier(cores, spec))
		return spec_refuse_modifier(spec, strrchr(spec->name, ':') + 1);
	for (size_t i = 0; i < ARRAY_SIZE(perf_only); i++)
		if (!fnmatch(perf_only[i][0], found.typed, FNM_EXTMATCH))
			return bad_input("cannot count perf's '%s': %s", spec->column,
					 perf_only[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(nearest); i++)
		if (!fnmatch(nearest[i][0], found.typed, FNM_EXTMATCH))
			return bad_input("'%s' has no exact equivalent on %s; the nearest is %s",
					 spec->column, cores->kinds[0].title, nearest[i][1]);
	if (!spec->name[strspn(spec->name, "0123456789abcdefABCDEF")])
		return bad_input("unknown event '%s'; a raw code is written 0x%s", spec->column,
				 spec->name);
	if (!strncasecmp(spec->name, "0x", 2))
		return bad_input("bad event '%s': a raw code has only hex digits after 0x",
				 spec->column);
	return refuse_with_names(cores, spec, &found);
}
