/* SPDX-License-Identifier: MIT */
/* Numbers of varying length, as recordings and protocol buffers have them. */
#ifndef RAWPMC_BASE_VARINT_H
#define RAWPMC_BASE_VARINT_H

#include <stdint.h>

#define MAX_VARINT 10

/* Small negative numbers become small positive ones. */
static inline uint64_t zigzag(int64_t value)
{
	return value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1;
}

static inline int64_t unzigzag(uint64_t value)
{
	return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}

/* Unsigned LEB128. */
static inline uint8_t *put_varint(uint8_t *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = value | 0x80;
	*to++ = value;
	return to;
}

/* It reads at most MAX_VARINT bytes. */
static inline uint64_t take_varint(const uint8_t **from)
{
	const uint8_t *byte = *from;
	uint64_t value = *byte++;

	/* Taking 1 from a byte also takes away the top bit of the one before. */
	for (unsigned int shift = 7; byte[-1] & 0x80 && shift < 64; shift += 7)
		value += (uint64_t)(*byte++ - 1) << shift;
	*from = byte;
	return value;
}

#endif /* RAWPMC_BASE_VARINT_H */
