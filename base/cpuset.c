// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpuset.h"

static bool take_number(const char **text, unsigned long *number)
{
	const char *start = *text + strspn(*text, BLANKS);
	char *end;

	if (!isdigit((unsigned char)*start))
		return false;
	*number = strtoul(start, &end, 10);
	*text = end + strspn(end, BLANKS);
	return true;
}

/* Returns what is wrong with the list, or NULL. */
static const char *parse_list(const char *text, struct cpuset *set)
{
	memset(set, 0, sizeof(*set));
	for (;;) {
		unsigned long first, last;

		text += strspn(text, BLANKS ",");
		if (!*text)
			return cpuset_count(set) ? NULL : "it is empty";
		if (!take_number(&text, &first))
			return "expected a CPU number";
		last = first;
		if (*text == '-') {
			text++;
			if (!take_number(&text, &last))
				return "a range has no end";
		}
		if (last < first)
			return "a range runs backwards";
		if (last >= MAX_CPUS)
			return "CPU numbers end at 8191";
		if (*text && *text != ',')
			return "expected a comma after a number or range";
		while (first <= last)
			cpuset_add(set, first++);
	}
}

bool cpuset_text_is_all(const char *text)
{
	const char *word = text + strspn(text, BLANKS);

	return !strncasecmp(word, "all", 3) && !word[3 + strspn(word + 3, BLANKS)];
}

const char *cpuset_parse(struct cpuset *set, const char *text, const struct cpuset *all)
{
	if (!cpuset_text_is_all(text))
		return parse_list(text, set);
	*set = *all;
	return NULL;
}

void cpuset_from_sysfs(struct cpuset *set, const char *name)
{
	char path[128], *line = NULL;
	size_t size = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/sys/devices/system/cpu/%s", name);
	file = fopen(path, "re");
	if (!file || getline(&line, &size, file) < 0 || parse_list(line, set))
		memset(set, 0, sizeof(*set));
	if (file)
		fclose(file);
	free(line);
}

void cpuset_add(struct cpuset *set, unsigned int cpu)
{
	CPU_SET_S(cpu, sizeof(set->bits), set->bits);
}

bool cpuset_has(const struct cpuset *set, unsigned int cpu)
{
	return CPU_ISSET_S(cpu, sizeof(set->bits), set->bits);
}

void cpuset_subtract(struct cpuset *set, const struct cpuset *other)
{
	struct cpuset both;

	CPU_AND_S(sizeof(set->bits), both.bits, set->bits, other->bits);
	CPU_XOR_S(sizeof(set->bits), set->bits, set->bits, both.bits);
}

unsigned int cpuset_count(const struct cpuset *set)
{
	return CPU_COUNT_S(sizeof(set->bits), set->bits);
}

int cpuset_next(const struct cpuset *set, int cpu)
{
	const unsigned long *words = (const unsigned long *)set->bits;

	for (; cpu < MAX_CPUS; cpu = (cpu / LONG_BIT + 1) * LONG_BIT) {
		unsigned long rest = words[cpu / LONG_BIT] >> cpu % LONG_BIT;

		if (rest)
			return cpu + __builtin_ctzl(rest);
	}
	return -1;
}

int cpuset_bind(const struct cpuset *set)
{
	return sched_setaffinity(0, sizeof(set->bits), set->bits) ? -errno : 0;
}
