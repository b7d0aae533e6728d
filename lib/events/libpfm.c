// SPDX-License-Identifier: MIT
/* Event names from libpfm4. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <perfmon/pfmlib.h>

#include "events/table.h"

#define NR_FIXED_CODES 7

/* Where libpfm4 4.13 differs from Intel's tables. tests/unit/linux_test.c finds these. */
static const struct correction {
	const char *name; /* a part of its full name, or of an alias that was asked for */
	uint32_t wrong;
	uint32_t right; /* with any cmask that it lacks */
	uint8_t frontend; /* the value for that register, if it needs one */
} corrections[] = {
	{ "::MACRO_INSTS:FUSIONS_DECODED:", 0x01d0, 0x01a6, 0 },
	{ "::MOVE_ELIMINATION:INT_ELIMINATED:", 0x0458, 0x0158, 0 },
	{ "::MOVE_ELIMINATION:INT_NOT_ELIMINATED:", 0x0158, 0x0458, 0 },
	{ "::L2_RQSTS:", 0x4124, 0xc124, 0 },
	{ "::L2_RQSTS:", 0x4224, 0xc224, 0 },
	{ "::L2_RQSTS:", 0x4424, 0xc424, 0 },
	{ "glm::CPU_CLK_UNHALTED:REF:", 0x0100, 0x013c, 0 },
	{ "glm::CPU_CLK_UNHALTED:CORE_P:", 0x0000, 0x003c, 0 },
	{ "::MEM_LOAD_MISC_RETIRED:UC:", 0x04c4, 0x04d4, 0 },
	{ "::TOPDOWN:BACKEND_BOUND_SLOTS:", 0x0200, 0x02a4, 0 },
	{ "::TOPDOWN:BAD_SPEC_SLOTS:", 0x0400, 0x04a4, 0 },
	{ "::TOPDOWN:BR_MISPREDICT_SLOTS:", 0x0800, 0x08a4, 0 },
	{ "::TOPDOWN:MEMORY_BOUND_SLOTS:", 0x1000, 0x10a4, 0 },
	{ "spr::MEM_TRANS_RETIRED:STORE_SAMPLE:", 0x03cd, 0x02cd, 0 },
	{ "spr::UOPS_RETIRED:MS:", 0x08c2, 0x04c2, 0x8 },
	{ "spr::INT_MISC:UNKNOWN_BRANCH_CYCLES:", 0x07ad, 0x40ad, 0x7 },
	{ "spr::ARITH:", 0x08b0, 0x10008b0, 0 },
	{ "L2_PF_HIT", 0xd824, 0xd024, 0 },
	{ "L2_PF_MISS", 0x3824, 0x3024, 0 },
	{ "ivb_ep::MEM_LOAD_UOPS_LLC_MISS_RETIRED:", 0x01d3, 0x03d3, 0 },
	{ "skl::UOPS_RETIRED:", 0x01c2, 0x02c2, 0 },
	{ "skx::UOPS_RETIRED:", 0x01c2, 0x02c2, 0 },
	{ "clx::UOPS_RETIRED:", 0x01c2, 0x02c2, 0 },
	{ "atom::BOGUS_BR:", 0x00e4, 0x01e4, 0 },
	{ "atom::CYCLES_DIV_BUSY:", 0x0014, 0x0114, 0 },
	{ "atom::HW_INT_RCV:", 0x01c8, 0x00c8, 0 },
	{ "atom::PREFETCH:", 0x0107, 0x8107, 0 },
	{ "atom::PREFETCH:", 0x0607, 0x8607, 0 },
	{ "atom::PREFETCH:", 0x0807, 0x8807, 0 },
};

static bool ready;

/*
 * Tables are chosen by name, so that a hybrid's cores and --cpu each get their own.
 * libpfm4 takes that setting only from the environment. setenv() could free the
 * array under another thread's getenv(), so it is shown a copy, which is kept for
 * the same reason. Once started, libpfm4 only reads its global state.
 */
static void initialize(void)
{
	static char **copy __attribute__((used)); /* or leak checkers would not see it kept */
	char **own = environ;
	size_t count = 0;

	while (own && own[count])
		count++;
	copy = calloc(count + 2, sizeof(*copy));
	if (!copy)
		return;
	copy[count] = "LIBPFM_ENCODE_INACTIVE=1";
	while (count--)
		copy[count] = own[count];
	__atomic_store_n(&environ, copy, __ATOMIC_RELEASE);
	ready = pfm_initialize() == PFM_SUCCESS;
	environ = own;
}

static bool start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	return !pthread_once(&once, initialize) && ready;
}

/* The index of the table's first event, or -1. */
static int first_event(const struct core *core)
{
	pfm_pmu_t pmu;

	if (!core->pfm || !start())
		return -1;
	pfm_for_all_pmus(pmu) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (pfm_get_pmu_info(pmu, &info) == PFM_SUCCESS && !strcmp(info.name, core->pfm))
			return info.first_event;
	}
	return -1;
}

bool libpfm_has_table(const struct core *core)
{
	return first_event(core) >= 0;
}

static void correct(struct entry *entry, const char *name, const char *full_name)
{
	/* Its defaults for the core and the agent give Intel's names other meanings. */
	if (strstr(full_name, "atom::BUS_") || strstr(full_name, "atom::SNOOP_STALL_DRV:"))
		entry->refusal =
			"libpfm4's code for it is not Intel's; 'sudo rawpmc tables install' adds Intel's";
	for (size_t i = 0; i < ARRAY_SIZE(corrections); i++) {
		const struct correction *correction = &corrections[i];

		if ((entry->select & SELECT_CODE) != correction->wrong ||
		    !(strstr(full_name, correction->name) || strcasestr(name, correction->name)))
			continue;
		entry->select = (entry->select & ~SELECT_CODE) | (correction->right & SELECT_CODE);
		/* A cmask that the user gave holds. */
		if (!(entry->select & SELECT_CMASK))
			entry->select |= correction->right & SELECT_CMASK;
		entry->has_value = correction->frontend;
		entry->value = correction->frontend;
		return;
	}
}

/* On Intel, event 0 stands for a fixed counter. */
static void take_pseudo_code(struct entry *entry)
{
	unsigned int umask = select_get(entry->select, SELECT_UMASK);

	if (umask && umask <= NR_FIXED_CODES)
		entry_set_fixed(entry, umask - 1);
	else
		entry->refusal = METRICS_REGISTER;
}

static int encode(const struct core *core, const char *name, struct entry *entry)
{
	char qualified[512], *full_name = NULL;
	pfm_pmu_encode_arg_t result = { .size = sizeof(result), .fstr = &full_name };
	pfm_event_info_t event = { .size = sizeof(event) };
	int error;

	snprintf(qualified, sizeof(qualified), "%s::%s", core->pfm, name);
	for (char *dash = qualified; (dash = strchr(dash, '-'));)
		*dash = '_';
	error = pfm_get_os_event_encoding(qualified, PFM_PLM0 | PFM_PLM3, PFM_OS_NONE, &result) ?:
			pfm_get_event_info(result.idx, PFM_OS_NONE, &event);
	if (!error) {
		*entry = (struct entry){
			.name = event.name,
			.description = event.desc,
			.source = "libpfm4",
			.from_libpfm = true,
			.select = result.codes[0] & ~(SELECT_MODULE_OWNED | SELECT_RINGS),
			.counters = GENERAL_COUNTERS,
			.has_value = result.count > 1,
			.value = result.count > 1 ? result.codes[1] : 0,
		};
		correct(entry, qualified, full_name);
		if (core->uarch & ANY_INTEL && !(entry->select & SELECT_EVENT))
			take_pseudo_code(entry);
	}
	free(result.codes);
	free(full_name);
	return error;
}

void libpfm_find(const struct core *core, const char *name, struct entry *entry)
{
	int error = core->pfm && start() ? encode(core, name, entry) : 0;

	if (error == PFM_ERR_FEATCOMB || error == PFM_ERR_ATTR_SET)
		*entry = (struct entry){ .name = "", .refusal = pfm_strerror(error) };
}

static void offer(const struct core *core, struct visitor *visitor, const char *name,
		  const char *description)
{
	struct entry entry = { 0 };

	if (!visitor->wants(visitor, name, description))
		return;
	/* An earlier table's entry hides this one. */
	p6_find(core, name, &entry);
	if (entry.name || table_lookup(core->table, name, false) || encode(core, name, &entry))
		return;
	entry.name = name;
	entry.description = description;
	visitor->visit(visitor, &entry);
}

static void offer_event(const struct core *core, struct visitor *visitor,
			const pfm_event_info_t *event)
{
	bool has_umasks = false;
	int i;

	pfm_for_each_event_attr(i, event) {
		pfm_event_attr_info_t umask = { .size = sizeof(umask) };
		char name[256], description[2048];

		if (pfm_get_event_attr_info(event->idx, i, PFM_OS_NONE, &umask) ||
		    umask.type != PFM_ATTR_UMASK)
			continue;
		has_umasks = true;
		snprintf(name, sizeof(name), "%s.%s", event->name, umask.name);
		snprintf(description, sizeof(description), "%s: %s", event->desc, umask.desc);
		offer(core, visitor, name, description);
	}
	if (!has_umasks)
		offer(core, visitor, event->name, event->desc);
}

void libpfm_each(const struct core *core, struct visitor *visitor)
{
	for (int index = first_event(core); index >= 0; index = pfm_get_event_next(index)) {
		pfm_event_info_t event = { .size = sizeof(event) };

		if (pfm_get_event_info(index, PFM_OS_NONE, &event) == PFM_SUCCESS)
			offer_event(core, visitor, &event);
	}
}
