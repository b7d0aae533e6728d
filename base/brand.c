// SPDX-License-Identifier: MIT
#include <cpuid.h>
#include <string.h>

#include "base/base.h"

#define CPUID_BRAND 0x80000002

struct long_text cpu_brand(void)
{
	unsigned int brand[13] = {};
	const char *name = (const char *)brand;
	struct long_text result;

	for (unsigned int leaf = 0, *words = brand; leaf < 3; leaf++, words += 4)
		__get_cpuid(CPUID_BRAND + leaf, &words[0], &words[1], &words[2], &words[3]);
	snprintf(result.text, sizeof(result.text), "%s", name + strspn(name, " "));
	return result;
}
