/* SPDX-License-Identifier: GPL-2.0 */
/* GHashTable as a set of structures that start with their key. A key must have no padding. */
#ifndef CLI_UTIL_SET_H
#define CLI_UTIL_SET_H

#include "util/util.h"

#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

/* GLib's own hash of bytes takes them one at a time, which is too slow for a call stack. */
static inline guint hash_words(const void *key, size_t size)
{
	uintptr_t word;
	uint64_t code = 0;

	for (size_t at = 0; at + sizeof(word) <= size; at += sizeof(word)) {
		memcpy(&word, (const char *)key + at, sizeof(word));
		code = (code ^ code >> 32 ^ word) * GOLDEN_RATIO;
	}
	return code >> 32;
}

/* NAME_hash() and NAME_equal(), for keys of @size bytes. */
#define DEFINE_KEY(name, size)                                     \
	static guint name##_hash(const void *key)                  \
	{                                                          \
		return hash_words(key, size);                      \
	}                                                          \
	static gboolean name##_equal(const void *a, const void *b) \
	{                                                          \
		return !memcmp(a, b, size);                        \
	}

/*
 * The entry that has @key. If there is none, one of @size bytes is added, with zeros after the
 * key. It also goes into @order, unless that is NULL: a set's own order depends on addresses.
 */
static inline void *set_intern(GHashTable *set, GPtrArray *order, const void *key, size_t key_size,
			       size_t size)
{
	void *entry = g_hash_table_lookup(set, key);

	if (entry)
		return entry;
	entry = memcpy(g_malloc0(size), key, key_size);
	g_hash_table_add(set, entry);
	if (order)
		g_ptr_array_add(order, entry);
	return entry;
}

#endif /* CLI_UTIL_SET_H */
