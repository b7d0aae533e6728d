// SPDX-License-Identifier: MIT
/* Arrays and structures that grow. */
#include <stdlib.h>
#include <string.h>

#include "common/common.h"
#include "internal.h"

int make_room(void *array, size_t count, size_t size)
{
	void *larger;

	if (count & (count - 1))
		return 0;
	memcpy(&larger, array, sizeof(larger));
	larger = reallocarray(larger, count ? 2 * count : 1, size);
	if (!larger)
		return out_of_memory();
	memcpy(array, &larger, sizeof(larger));
	return 0;
}

int take_sized(void *known, size_t size, const void *given, size_t given_size)
{
	for (size_t i = size; i < given_size; i++)
		if (((const char *)given)[i])
			return failure(-E2BIG, "the request needs a newer librawpmc; upgrade it");
	rawpmc_copy_sized(known, size, given, given_size);
	return 0;
}
