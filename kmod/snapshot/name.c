// SPDX-License-Identifier: GPL-2.0
/*
 * Long names go to the ring in pieces. Room for them in every slot would double the
 * memory of all rings, for the few programs that have them.
 */
#include <linux/uaccess.h>

#include "snapshot/name.h"
#include "snapshot/snapshot.h"

/* Every slot has room for a mark. A piece starts with its offset, in one byte. */
#define PIECE_SIZE (sizeof(struct rawpmc_mark_data) - sizeof(struct rawpmc_part) - sizeof(u8))
static_assert(RAWPMC_LONG_NAME_SIZE <= 256);

int rawpmc_name_read(struct rawpmc_name *name, const char __user *text)
{
	long length = strncpy_from_user(name->text, text, sizeof(name->text));

	if (length < 0)
		return length;
	name->size = length + 1;
	return length == sizeof(name->text) ? -ENAMETOOLONG : 0;
}

unsigned int rawpmc_name_records(const struct rawpmc_name *name)
{
	return name ? DIV_ROUND_UP(name->size, PIECE_SIZE) : 0;
}

unsigned int rawpmc_name_publish(struct rawpmc_cpu *cpu, const struct rawpmc_name *name)
{
	unsigned int offset, size;

	for (offset = 0; name && offset < name->size; offset += size) {
		struct rawpmc_record *record = rawpmc_publish_begin(cpu, RAWPMC_RECORD_NAME);
		u8 *piece;

		size = min_t(size_t, name->size - offset, PIECE_SIZE);
		piece = rawpmc_record_add_part(record, RAWPMC_PART_NAME_PIECE, sizeof(u8) + size);
		piece[0] = offset;
		memcpy(piece + 1, name->text + offset, size);
		rawpmc_publish_commit(cpu);
	}
	return rawpmc_name_records(name);
}
