/*
 * Gives each distinct key a number, counting from 0 in order of arrival. A zeroed table is empty.
 * Keys are compared as bytes, so a struct that serves as one must have no padding.
 */
#pragma once

#include "base/vec.h"

#define INTERN_NONE UINT32_MAX

struct intern {
	VEC(uint8_t) bytes; /* the keys, each followed by a NUL and padded to 8 */
	VEC(struct intern_key {
		uint64_t offset : 40;
		uint64_t size : 24;
	}) keys;
	struct intern_slot {
		uint32_t hash;
		uint32_t id_plus_one;
	} * slots;
	size_t slot_count;
	bool sizes_differ;
};

/* Keys are cut to this size. */
#define INTERN_MAX_KEY_BYTES ((1U << 24) - 1)

uint32_t intern_add(struct intern *table, const void *key, size_t size);
uint32_t intern_find(const struct intern *table, const void *key, size_t size);
void intern_free(struct intern *table);

static inline uint32_t intern_count(const struct intern *table)
{
	return (uint32_t)table->keys.count;
}

/* The pointer is aligned to 8 and holds until the next intern_add. */
static inline const void *intern_key(const struct intern *table, uint32_t id)
{
	return table->bytes.items + table->keys.items[id].offset;
}

static inline size_t intern_key_size(const struct intern *table, uint32_t id)
{
	return table->keys.items[id].size;
}

static inline uint32_t intern_string(struct intern *table, const char *text)
{
	return intern_add(table, text, strlen(text));
}

static inline const char *intern_text(const struct intern *table, uint32_t id)
{
	return intern_key(table, id);
}
