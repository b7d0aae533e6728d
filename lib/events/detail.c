// SPDX-License-Identifier: MIT
/* The events of "perf stat --detailed". */
#include <string.h>

#include "events/resolve.h"

/* perf's default events, and what each -d adds to them. */
static const char *const levels[] = {
	"task-clock context-switches cpu-migrations page-faults cycles instructions branches branch-misses",
	"L1-dcache-loads L1-dcache-load-misses LLC-loads LLC-load-misses",
	"L1-icache-loads L1-icache-load-misses dTLB-loads dTLB-load-misses iTLB-loads iTLB-load-misses",
	"L1-dcache-prefetches L1-dcache-prefetch-misses",
};

static int add_if_countable(struct cores *cores, const char *name, struct spec_list *list,
			    char *lacking)
{
	struct encoding encodings[MAX_CORE_KINDS];
	struct spec spec;
	int err = spec_parse(&spec, name);

	if (err)
		return err;
	for (unsigned int i = 0; i < list->count; i++)
		if (spec_equal(&list->specs[i], &spec))
			return 0;
	if (!spec_is_hardware(&spec) || !resolve_all(cores, &spec, encodings))
		return spec_append(list, &spec);
	sprintf(strchr(lacking, '\0'), "%s%s", *lacking ? ", " : "", name);
	return 0;
}

int detail_add(struct cores *cores, unsigned int level, struct spec_list *list)
{
	char lacking[512] = "";
	int err = 0;

	for (unsigned int i = !!list->count; !err && i <= level && i < ARRAY_SIZE(levels); i++)
		for (char *rest = strdupa(levels[i]); !err && rest;)
			err = add_if_countable(cores, strsep(&rest, " "), list, lacking);
	if (!err && *lacking)
		err = add_note(&cores->notes, SETTING(detail) " leaves out what %s lacks: %s",
			       cores->kinds[0].title, lacking);
	return err;
}
