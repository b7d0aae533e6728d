// SPDX-License-Identifier: MIT
#include <string.h>

#include "events/table.h"

static inline int normalized(char letter)
{
	if (letter == ':')
		return '.';
	if (letter >= 'A' && letter <= 'Z')
		return letter - 'A' + 'a';
	return letter == '-' ? '_' : (unsigned char)letter;
}

int name_normalize(char letter)
{
	return normalized(letter);
}

bool same_name(const char *a, const char *b)
{
	for (; *a == *b || normalized(*a) == normalized(*b); a++, b++)
		if (!*a)
			return true;
	return false;
}

void entry_set_fixed(struct entry *entry, unsigned int number)
{
	static const uint16_t twins[] = { 0x00c0, 0x003c };

	entry->select &= ~SELECT_CODE;
	entry->counters = FIXED_COUNTER(number);
	if (number < ARRAY_SIZE(twins)) {
		entry->select |= twins[number];
		entry->counters |= GENERAL_COUNTERS;
	} else {
		entry->select |= select_put(number + 1, SELECT_UMASK);
	}
}

/* The name without libpfm4's "skl::", or NULL if that is some other core's table. */
static const char *without_table(const struct core *core, const char *name)
{
	const char *end = strstr(name, "::");

	if (!end)
		return name;
	if (core->pfm && strlen(core->pfm) == (size_t)(end - name) &&
	    !strncasecmp(name, core->pfm, end - name))
		return end + 2;
	return NULL;
}

int catalog_find(struct core *core, const char *name, struct entry *entry)
{
	int err;

	*entry = (struct entry){ 0 };
	name = without_table(core, name);
	if (!name)
		return 0;

	/* The other two tables are slow to open. */
	generic_find(core, name, entry);
	if (!entry->name)
		cache_find(core, name, entry);
	if (!entry->name)
		p6_find(core, name, entry);
	if (!entry->name)
		papi_find(core, name, entry);
	if (entry->name)
		return 0;

	err = table_load(core) ?: perfmon_find(core, name, entry);
	if (!err && !entry->name)
		libpfm_find(core, name, entry);
	return err || entry->name ? err : likwid_find(core, name, entry);
}

int catalog_each(struct core *core, struct visitor *visitor)
{
	int err = table_load(core);

	if (err)
		return err;
	generic_each(core, visitor);
	cache_each(core, visitor);
	p6_each(core, visitor);
	err = perfmon_each(core, visitor);
	if (!err)
		libpfm_each(core, visitor);
	return err;
}

bool catalog_has_table(const struct core *core)
{
	return core->uarch & ANY_P6 || (core->table && core->table->nr_items) ||
	       libpfm_has_table(core);
}

struct long_text catalog_advice(const struct core *core)
{
	const char *fix =
		"'sudo rawpmc tables install' adds the vendor's tables; see 'rawpmc help tables'";
	struct long_text advice = { "" };

	/* No one publishes tables for the oldest CPUs. */
	if ((core->table && core->table->nr_items) ||
	    core->uarch & (UARCHS(P6, CORE2) | UARCHS(K7, BULLDOZER)))
		return advice;
	if (model_is_hidden(&core->pmu))
		fix = "give the guest the host's model and its virtual PMU (QEMU with KVM: -cpu host,pmu=on; libvirt: host-passthrough)";
	snprintf(advice.text, sizeof(advice.text), "only %s names are known for %s; %s",
		 libpfm_has_table(core) ? "libpfm4's" : "generic", core->title, fix);
	return advice;
}
